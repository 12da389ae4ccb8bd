//! Checks the names in a change: other objects of the realm, and themes and providers on the server.

use std::collections::{BTreeMap, HashMap};

use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::api::spelling::nearest;
use crate::engine::client::kubernetes_login;
use crate::engine::kinds::realm;
use crate::engine::model::Fields;
use crate::engine::model::address::Address;
use crate::engine::model::change::{Action, Change, Edit};
use crate::engine::model::descriptor::Handling;
use crate::engine::model::json::text;
use crate::engine::model::kind::Kind;
use crate::engine::model::live::Live;
use crate::engine::model::names;
use crate::engine::model::names::Reference;
use crate::engine::model::problem::{Cause, Problem};

/// The server's themes and providers. If this is empty, every name passes.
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

/// Whether a change names a theme or a provider. The server info is large, so it is only read then.
pub fn need_server_info(changes: &[Change]) -> bool {
    changes.iter().any(|change| {
        let (kind, name) = (change.address.kind(), new_name(change));
        let mut handling = change.edits.iter().chain(&name).flat_map(|edit| kind.handling(&edit.field));
        handling.any(|it| matches!(it, Handling::NamesTheme(_) | Handling::NamesProvider(_)))
    })
}

/// Returns a new object's name as an edit to check, since some kinds are named after a provider.
fn new_name(change: &Change) -> Option<Edit> {
    let key = change.address.kind().key().filter(|_| change.action == Action::Create)?;
    Some(Edit::set(key, change.address.name()))
}

/// Takes out the edits that name something unknown. False if that leaves nothing to write.
pub fn check(change: &mut Change, live: &Live, server: &ServerInfo, problems: &mut Vec<Problem>) -> bool {
    if change.is_undeclared {
        return true;
    }
    let (name, address, count) = (new_name(change), &change.address, change.edits.len());
    let mut fields = live.get(address).filter(|_| names::can_name(address.kind())).cloned().unwrap_or_default();
    fields.extend(change.edits.iter().map(|edit| (edit.field.clone(), edit.new.clone())));
    let missing = missing(live, address, &fields);
    let mut is_known = |edit: &Edit| {
        let kind = address.kind();
        let problem = missing.iter().find(|it| it.field == edit.field).map(|it| {
            live.role_to_see(&it.target)
                .map_or_else(|| Problem::missing(&it.target), |role| Problem::unseen(&it.target, role))
        });
        let problem =
            problem.or_else(|| kind.handling(&edit.field).find_map(|handling| unknown(kind, handling, edit, server)));
        let misspelt = || {
            realm::meant_by(live, &edit.field)
                .map(|meant| not_on_server(Cause::Refused, "such setting", Some(meant), &[]))
        };
        let problem = problem.or_else(|| (kind == Kind::Realm && !edit.new.is_null()).then(misspelt)?);
        problem.map(|problem| problems.push(problem.at(format!("{address} ({})", edit.field)))).is_none()
    };
    if !name.iter().all(&mut is_known) {
        return false;
    }
    change.edits.retain(is_known);
    if change.edits.len() < count {
        // A misspelt field looks like a dropped one, which must not go back to its default meanwhile.
        change.edits.retain(|edit| edit.digest.is_some());
    }
    // A create or a policy is written whole or not at all: a client without its flow, or half a policy, may allow more.
    let can_go_in_parts = change.action == Action::Update && matches!(address.kind(), Kind::Realm | Kind::Client);
    change.edits.len() == count || (can_go_in_parts && !change.edits.is_empty())
}

/// The names in `fields` that lead nowhere.
pub fn missing(live: &Live, object: &Address, fields: &Fields) -> Vec<Reference> {
    let mut references = names::references(live, object, fields);
    references.retain(|it| it.name.is_required && !live.has(&it.target));
    references
}

fn unknown(kind: Kind, handling: Handling, edit: &Edit, server: &ServerInfo) -> Option<Problem> {
    let names = match handling {
        Handling::NamesProvider(_) => (kind.descriptor().quirks.providers_in)(&edit.field, &edit.new),
        _ => vec![text(&edit.new)],
    };
    let mut names = names.into_iter().filter(|name| !name.is_empty());
    let known: Vec<&str> = match handling {
        Handling::NamesTheme(kind) => server.themes.get(kind)?.iter().map(|theme| &*theme.name).collect(),
        Handling::NamesProvider(spis) => {
            server.providers.get(*spis.first()?)?;
            let spis = spis.iter().filter_map(|spi| server.providers.get(*spi));
            spis.flat_map(|spi| spi.providers.keys()).map(String::as_str).collect()
        }
        _ => return None,
    };
    let name = names.find(|name| !known.contains(name))?;
    if name == kubernetes_login::AUTHENTICATOR {
        return Some(Problem::invalid("a login with a ServiceAccount's token needs Keycloak 26.6 or later."));
    }
    let cause =
        if kind.handles(&edit.field, Handling::CheckedByKeycloak) { Cause::Refused } else { Cause::InvalidSpec };
    Some(not_on_server(cause, &format!("{name:?}"), nearest(name, known.iter().copied()), &known))
}

fn not_on_server(cause: Cause, what: &str, meant: Option<&str>, known: &[&str]) -> Problem {
    let help = meant.map_or_else(|| format!("It has: {}.", known.join(", ")), |it| format!("Did you mean {it:?}?"));
    Problem::new(cause, format!("the server has no {what}. {help}"))
}
