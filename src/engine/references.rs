//! Checks the names in a change: flows in the realm, and themes and providers on the server.

use std::collections::{BTreeMap, HashMap};

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::address::Address;
use super::change::{Action, Change, Edit};
use super::descriptor::Handling;
use super::json::{text, texts};
use super::kinds::Kind;
use super::live::Live;
use super::problem::Problem;

/// What the server has. With an empty one, every name passes.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ServerInfo {
    themes: HashMap<String, Vec<InstalledTheme>>,
    providers: HashMap<String, Spi>,
}

#[derive(Deserialize)]
struct InstalledTheme {
    name: String,
}

#[derive(Deserialize)]
struct Spi {
    providers: BTreeMap<String, IgnoredAny>,
}

/// It is large, so it is only read for changes that name something in it.
pub fn need_server_info(changes: &[Change]) -> bool {
    changes.iter().any(|change| {
        let mut handling = change.edits.iter().flat_map(|edit| change.address.kind().handling(&edit.field));
        handling.any(|it| matches!(it, Handling::NamesTheme(_) | Handling::NamesProvider(_)))
    })
}

/// Takes out the edits that name something unknown. False if that leaves nothing to write.
pub fn check(change: &mut Change, live: &Live, server: &ServerInfo, problems: &mut Vec<Problem>) -> bool {
    let (address, count) = (&change.address, change.edits.len());
    change.edits.retain(|edit| {
        let problem = address.kind().handling(&edit.field).find_map(|handling| unknown(handling, edit, live, server));
        problem.map(|problem| problems.push(problem.at(format!("{address} ({})", edit.field)))).is_none()
    });
    // Something new waits whole: a client without its flow would let in those whom the flow keeps out.
    change.edits.len() == count || (change.action == Action::Update && !change.edits.is_empty())
}

fn unknown(handling: Handling, edit: &Edit, live: &Live, server: &ServerInfo) -> Option<Problem> {
    let mut names = texts(&edit.new).chain([text(&edit.new)]).filter(|name| !name.is_empty());
    let known: Vec<&str> = match handling {
        Handling::NamesFlow => {
            let mut flows = names.map(|alias| Address::top(Kind::Flow, alias));
            return flows.find(|flow| !live.has(flow)).map(|flow| Problem::missing(&flow));
        }
        Handling::NamesTheme(kind) => server.themes.get(kind)?.iter().map(|theme| &*theme.name).collect(),
        Handling::NamesProvider(spi) => server.providers.get(spi)?.providers.keys().map(String::as_str).collect(),
        Handling::Ordered
        | Handling::Recreates
        | Handling::Fixed(_)
        | Handling::NeverReset
        | Handling::Directive
        | Handling::Initial
        | Handling::NestedSecret
        | Handling::Derived
        | Handling::Required => return None,
    };
    let name = names.find(|name| !known.contains(name))?;
    Some(Problem::invalid(format!("the server has no {name:?}. It has: {}.", known.join(", "))))
}
