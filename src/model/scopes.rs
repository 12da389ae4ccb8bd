//! A client's two lists of scopes, of which a scope can be in only one.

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

/// The links that a client gets back from its realm because the spec has ceased to declare `list`.
pub fn inherited(list: Kind, wanted: &Wanted, ledger: &Ledger, live: &Live) -> Vec<Address> {
    let of_realm = LISTS.into_iter().filter(|kind| !wanted.exclusive.contains(kind));
    let of_realm = of_realm.flat_map(|kind| live.children(&Address::REALM, kind));
    let links = of_realm.filter_map(|link| {
        let scope = link.target()?;
        let own = wanted.root.link(link.kind(), &scope);
        let (other, protocol) = (opposite(&own)?, live.value(&wanted.root, "protocol"));
        let was_displaced = own.kind() == list || [&own, &other].iter().any(|link| ledger.0.contains_key(link));
        (was_displaced && !wanted.objects.contains_key(&other) && live.value(&scope, "protocol") == protocol)
            .then_some(own)
    });
    links.collect()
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
