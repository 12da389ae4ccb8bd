//! The state diagram in the docs. `UPDATE=1 cargo test` rewrites it.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::{env, fs};

use states::{Group, Source, State, Transition};
use strum::IntoEnumIterator;

const START: &str = "```mermaid\nstateDiagram-v2\n";

fn mermaid(transitions: &BTreeSet<Transition>) -> Result<String, std::fmt::Error> {
    let mut text = String::new();
    for group in Group::iter() {
        writeln!(text, "  state {group} {{")?;
        for state in State::iter().filter(|state| state.group() == group) {
            assert!(transitions.iter().any(|edge| edge.to == state), "{state} is never reached");
            writeln!(text, "    {state}")?;
        }
        writeln!(text, "  }}")?;
    }
    let mut edges = BTreeMap::<_, Vec<_>>::new();
    transitions.iter().for_each(|edge| edges.entry((edge.from, edge.to)).or_default().push(edge.because));
    for ((from, to), causes) in edges {
        let from = match from {
            Source::State(state) => state.to_string(),
            Source::Group(group) => group.to_string(),
        };
        writeln!(text, "  {from} --> {to}: {}", causes.join(",<br>"))?;
    }
    Ok(text)
}

pub fn assert_current(transitions: &BTreeSet<Transition>) {
    for file in ["README.md", "docs/states.md"] {
        let path = format!("{}/../{file}", env!("CARGO_MANIFEST_DIR"));
        let page = fs::read_to_string(&path).unwrap();
        let (before, rest) = page.split_once(START).unwrap();
        let current = format!("{before}{START}{}{}", mermaid(transitions).unwrap(), &rest[rest.find("```").unwrap()..]);
        if env::var_os("UPDATE").is_some() {
            fs::write(&path, current).unwrap();
        } else {
            assert!(page == current, "the diagram in {file} is stale: run `make generate`");
        }
    }
}
