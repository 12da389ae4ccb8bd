//! The diagrams in the docs, and the runbook's table of steps. `UPDATE=1 cargo test` rewrites them.

use std::collections::{BTreeMap, BTreeSet};
use std::{env, fs};

use states::{Place, State, StateGroup, Step, Transition};
use strum::{EnumMessage, IntoEnumIterator};

const STATES: &str = "```mermaid\nstateDiagram-v2\n";
const STEPS: &str = "```mermaid\n%% The steps of a full stop\nstateDiagram-v2\n";
const TABLE: &str = "| Step | What happens | The old version | Ways out |\n|---|---|---|---|\n";

fn name(place: Place) -> String {
    match place {
        Place::State(state) => state.to_string(),
        Place::Step(step) => step.to_string(),
        Place::Group(group) => group.to_string(),
    }
}

fn arrows(transitions: impl Iterator<Item = Transition>) -> String {
    let mut causes = BTreeMap::<_, BTreeSet<_>>::new();
    transitions.for_each(|it| causes.entry((it.from, it.to)).or_default().extend([it.because]));
    let arrow =
        |((from, to), causes)| format!("  {} --> {}: {}\n", name(from), name(to), Vec::from_iter(causes).join(",<br>"));
    causes.into_iter().map(arrow).collect()
}

/// The transitions between the eight states. A step counts as the state that users see.
fn between_states(transitions: &BTreeSet<Transition>) -> impl Iterator<Item = Transition> {
    let shown = |place: Place| place.state().map_or(place, Place::State);
    let named = |it: &Transition| {
        if it.to == Place::Step(Step::WaitingForWindow) { "waits for the window" } else { it.because }
    };
    let all =
        transitions.iter().map(move |it| Transition { from: shown(it.from), to: shown(it.to), because: named(it) });
    all.filter(|it| it.from != it.to)
}

fn all_states(transitions: &BTreeSet<Transition>) -> String {
    let group = |group| {
        let states: String =
            State::iter().filter(|state| state.group() == group).map(|state| format!("    {state}\n")).collect();
        format!("  state {group} {{\n{states}  }}\n")
    };
    StateGroup::iter().map(group).collect::<String>() + &arrows(between_states(transitions))
}

/// The ways into and out of one state.
fn around(state: State, transitions: &BTreeSet<Transition>) -> String {
    let here = Place::State(state);
    assert!(between_states(transitions).any(|it| it.to == here), "{state} is never reached");
    arrows(between_states(transitions).filter_map(|it| match it.from {
        from if from == Place::Group(state.group()) && it.to != here => Some(Transition { from: here, ..it }),
        from => (it.to == here || from == here).then_some(it),
    }))
}

fn all_steps(transitions: &BTreeSet<Transition>) -> String {
    let is_step = |place| matches!(place, Place::Step(_));
    arrows(transitions.iter().copied().filter(|it| is_step(it.from) || is_step(it.to)))
}

fn table(transitions: &BTreeSet<Transition>) -> String {
    let row = |step: Step| {
        let ways_out = transitions.iter().filter(|it| it.from == Place::Step(step));
        let mut ways_out: Vec<_> = ways_out.map(|it| format!("{}: {}", it.because, name(it.to))).collect();
        assert!(!ways_out.is_empty(), "{step} is never left");
        ways_out.sort_by_key(|way| way.ends_with("Failed"));
        let (what, old) =
            (step.get_documentation().unwrap(), if step.is_before_the_stop() { "serves" } else { "is stopped" });
        format!("| {step} | {what} | {old} | {} |\n", ways_out.join("<br>"))
    };
    Step::iter().map(row).collect()
}

/// What follows `start` in `file`, up to a blank line or the end of a block.
fn assert_part(file: &str, start: &str, text: &str) {
    let path = format!("{}/../{file}", env!("CARGO_MANIFEST_DIR"));
    let page = fs::read_to_string(&path).unwrap();
    let (before, rest) = page.split_once(start).unwrap();
    let old: usize = rest.split_inclusive('\n').take_while(|line| !["\n", "```\n"].contains(line)).map(str::len).sum();
    if env::var_os("UPDATE").is_some() {
        fs::write(&path, format!("{before}{start}{text}{}", &rest[old..])).unwrap();
    } else {
        assert_eq!(&rest[..old], text, "{file} is stale: run `make generate`");
    }
}

pub fn assert_current(transitions: &BTreeSet<Transition>) {
    for file in ["README.md", "docs/states.md"] {
        assert_part(file, STATES, &all_states(transitions));
    }
    for state in State::iter() {
        assert_part(&format!("docs/states/{state}.md"), STATES, &around(state, transitions));
    }
    assert_part("docs/states.md", STEPS, &all_steps(transitions));
    assert_part("docs/states/Draining.md", TABLE, &table(transitions));
}
