//! The state diagram in the docs. `UPDATE=1 cargo test` rewrites it.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::{env, fs};

use states::{Source, State, StateGroup, Transition};
use strum::IntoEnumIterator;

const START: &str = "```mermaid\nstateDiagram-v2\n";

/// The whole machine, or the ways into and out of one state.
fn mermaid(transitions: &BTreeSet<Transition>, focus: Option<State>) -> Result<String, std::fmt::Error> {
    let mut text = String::new();
    for group in StateGroup::iter().filter(|_| focus.is_none()) {
        writeln!(text, "  state {group} {{")?;
        for state in State::iter().filter(|state| state.group() == group) {
            assert!(transitions.iter().any(|edge| edge.to == state), "{state} is never reached");
            writeln!(text, "    {state}")?;
        }
        writeln!(text, "  }}")?;
    }
    let in_focus = |edge: &Transition| match focus {
        Some(state) if edge.from == Source::Group(state.group()) && edge.to != state => {
            Some(Transition { from: Source::State(state), ..*edge })
        }
        Some(state) => (edge.to == state || edge.from == Source::State(state)).then_some(*edge),
        None => Some(*edge),
    };
    let mut edges = BTreeMap::<_, BTreeSet<_>>::new();
    transitions
        .iter()
        .filter_map(in_focus)
        .for_each(|edge| edges.entry((edge.from, edge.to)).or_default().extend([edge.because]));
    for ((from, to), causes) in edges {
        let from = match from {
            Source::State(state) => state.to_string(),
            Source::Group(group) => group.to_string(),
        };
        writeln!(text, "  {from} --> {to}: {}", Vec::from_iter(causes).join(",<br>"))?;
    }
    Ok(text)
}

pub fn assert_current(transitions: &BTreeSet<Transition>) {
    let pages = State::iter().map(|state| (format!("docs/states/{state}.md"), Some(state)));
    for (file, focus) in ["README.md", "docs/states.md"].map(|file| (file.to_owned(), None)).into_iter().chain(pages) {
        let path = format!("{}/../{file}", env!("CARGO_MANIFEST_DIR"));
        let page = fs::read_to_string(&path).unwrap();
        let (before, rest) = page.split_once(START).unwrap();
        let current =
            format!("{before}{START}{}{}", mermaid(transitions, focus).unwrap(), &rest[rest.find("```").unwrap()..]);
        if env::var_os("UPDATE").is_some() {
            fs::write(&path, current).unwrap();
        } else {
            assert!(page == current, "the diagram in {file} is stale: run `make generate`");
        }
    }
}
