//! A client's two lists of scopes, of which a scope can be in only one.

use serde_json::Value;

use super::address::{Address, Kind};
use super::change::{Action, Change};
use super::ledger::Ledger;
use super::live::Live;
use super::wanted::Wanted;

const LISTS: [Kind; 2] = [Kind::DefaultScope, Kind::OptionalScope];

/// The link to the same scope in the other list.
fn opposite(link: &Address) -> Option<Address> {
    let other = LISTS.into_iter().find(|list| LISTS.contains(&link.kind()) && *list != link.kind())?;
    Some(link.parent().link(other, &link.target()?))
}

/// The scopes that the realm gives to a new client, in one of its lists.
pub fn of_realm(live: &Live, list: Kind, protocol: &Value) -> Vec<Address> {
    let scopes = live.children(&Address::REALM, list).filter_map(Address::target);
    scopes.filter(|scope| live.value(scope, "protocol") == protocol).collect()
}

/// The links that a client gets back from its realm because the spec has ceased to declare `list`.
pub fn inherited(list: Kind, wanted: &Wanted, ledger: &Ledger, live: &Live) -> Vec<Address> {
    let (root, undeclared) = (&wanted.root, LISTS.into_iter().filter(|kind| !wanted.exclusive.contains(kind)));
    let links =
        |kind| of_realm(live, kind, live.value(root, "protocol")).into_iter().map(move |to| root.link(kind, &to));
    let was_displaced = |own: &Address| {
        let Some(other) = opposite(own).filter(|other| !wanted.objects.contains_key(other)) else { return false };
        own.kind() == list || [own, &other].iter().any(|link| ledger.0.contains_key(link))
    };
    undeclared.flat_map(links).filter(was_displaced).collect()
}

/// The lists that the ledger holds and the spec no longer declares.
pub fn released(wanted: &Wanted, ledger: &Ledger) -> Vec<Address> {
    let undeclared = LISTS.into_iter().filter(|kind| !wanted.exclusive.contains(kind));
    undeclared.map(|kind| wanted.root.child(kind, "")).filter(|list| ledger.0.contains_key(list)).collect()
}

/// Keycloak ignores a default scope that is still optional, and the reverse. So that link goes, and goes first.
pub fn make_way(changes: &mut Vec<Change>, live: &Live) {
    let removal = |change: &Change| {
        let other = opposite(&change.address).filter(|other| change.action == Action::Create && live.has(other))?;
        let is_new = changes.iter().all(|planned| planned.address != other);
        is_new.then(|| Change { drift: change.drift, ..Change::new(Action::Remove, &other, Vec::new()) })
    };
    let removals: Vec<_> = changes.iter().filter_map(removal).collect();
    changes.extend(removals);
    changes.sort_by_key(|change| match change.action {
        Action::Remove if LISTS.contains(&change.address.kind()) => 0,
        Action::Remove => 2,
        _ => 1,
    });
}
