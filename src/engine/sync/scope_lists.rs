//! Keeps the lists of scopes that a client declares exact.

use serde_json::Value;

use crate::engine::kinds::scope_list::{LISTS, of_realm, opposite};
use crate::engine::model::address::Address;
use crate::engine::model::change::{Action, Change};
use crate::engine::model::desired::Desired;
use crate::engine::model::inventory::Entry;
use crate::engine::model::inventory::Inventory;
use crate::engine::model::inventory::Note;
use crate::engine::model::json::texts;
use crate::engine::model::kind::Kind;
use crate::engine::model::live::Live;
use crate::engine::sync::diff::Diff;
use std::collections::BTreeSet;

/// The lists that a client's spec declares. Those are exact.
pub fn declared(root: &Address, spec: &Value) -> Vec<Kind> {
    LISTS.into_iter().filter(|(_, field)| root.is_of_client() && spec[field].is_array()).map(|(kind, _)| kind).collect()
}

/// Keys of `Entry::before`: a list's scopes before it was declared, and that a link's scope was in the other list.
const SCOPES: &str = "scopes";
const DISPLACED: &str = "displaced";

/// Puts a scope back in the list that it had to leave, once the spec no longer wants it in the other.
fn restore_displaced(desired: &Desired, inventory: &mut Inventory, live: &Live, diff: &mut Diff) {
    for link in diff
        .writes
        .iter()
        .filter(|write| !write.drift && !inventory.has(&write.address))
        .map(|it| it.address.clone())
        .collect::<Vec<_>>()
    {
        if opposite(&link).is_some_and(|other| live.has(&other) && !inventory.has(&other)) {
            let before = [(DISPLACED.to_owned(), true.into())].into();
            inventory.0.insert(link, Entry { note: Some(Note::Creating), before, ..Entry::default() });
        }
    }
    let dropped = inventory.0.iter().filter(|(link, entry)| entry.before.contains_key(DISPLACED) && !desired.has(link));
    let is_due = |other: &Address| {
        !live.has(other)
            && !desired.has(other)
            && !desired.exclusive.contains(&other.kind())
            && other.target().is_some_and(|it| live.has(&it))
    };
    for other in dropped.filter_map(|(link, _)| opposite(link)).filter(is_due) {
        restore(&other, diff);
    }
}

fn restore(link: &Address, diff: &mut Diff) {
    if diff.writes.iter().all(|write| write.address != *link) {
        diff.writes.push(Change::new(Action::Create, link, Vec::new()).undeclared());
    }
}

/// Keeps declared lists exact, and gives a list that has left the spec its former scopes again. Returns the lists
/// that the inventory must still hold.
pub fn compare(desired: &Desired, inventory: &mut Inventory, live: &Live, diff: &mut Diff) -> Vec<Address> {
    restore_displaced(desired, inventory, live, diff);
    let mut lists: Vec<_> = desired.lists().collect();
    for list in &lists {
        remove_others(list, desired, inventory, live, diff);
    }
    let undeclared: Vec<_> =
        LISTS.map(|(kind, _)| kind).into_iter().filter(|kind| !desired.exclusive.contains(kind)).collect();
    for list in undeclared.iter().map(|kind| desired.root.child(*kind, "")) {
        let Some(before) = inventory.0.get(&list).map(|entry| entry.before.get(SCOPES).cloned()) else { continue };
        let links = |kind: &Kind| {
            let scopes = match before.as_ref().filter(|_| *kind == list.kind()) {
                Some(names) => {
                    texts(names).map(|it| Address::top(Kind::ClientScope, it)).filter(|it| live.has(it)).collect()
                }
                None => of_realm(live, *kind, live.value(&desired.root, "protocol")),
            };
            scopes.iter().map(|scope| desired.root.link(*kind, scope)).collect::<Vec<_>>()
        };
        let was_displaced = |own: &Address| {
            let Some(other) = opposite(own).filter(|other| !desired.has(other)) else { return false };
            own.kind() == list.kind() || inventory.has(own) || inventory.has(&other)
        };
        for link in undeclared.iter().flat_map(links).filter(was_displaced).collect::<Vec<_>>() {
            if live.has(&link) {
                inventory.0.remove(&link);
            } else {
                restore(&link, diff);
                lists.push(list.clone());
            }
        }
    }
    lists
}

/// Removes the undeclared scopes from `list`. Once the list has been exact, an extra scope counts as drift.
fn remove_others(list: &Address, desired: &Desired, inventory: &mut Inventory, live: &Live, diff: &mut Diff) {
    let is_other = |link: &&Address| !desired.has(link) && !inventory.has(link) && !live.is_built_in(link);
    let others: Vec<_> = live.children(&desired.root, list.kind()).filter(is_other).collect();
    if !inventory.has(list) && live.has(&desired.root) {
        let usual = of_realm(live, list.kind(), live.value(&desired.root, "protocol"));
        let was_moved = |scope: &&Address| {
            opposite(&desired.root.link(list.kind(), scope)).is_some_and(|it| inventory.has_seen(&it))
        };
        let now = live.children(&desired.root, list.kind()).filter_map(Address::target);
        let now = BTreeSet::from_iter(now.chain(usual.iter().filter(was_moved).cloned()));
        let is_usual = usual.iter().all(|it| now.contains(it))
            && now.iter().all(|it| usual.contains(it) || live.is_built_in(&desired.root.link(list.kind(), it)));
        let before =
            (!is_usual && !desired.is_adopting).then(|| (SCOPES.to_owned(), now.iter().map(Address::name).collect()));
        inventory.0.insert(
            list.clone(),
            Entry { note: Some(Note::Creating), before: before.into_iter().collect(), ..Entry::default() },
        );
    }
    if others.is_empty() {
        inventory.0.entry(list.clone()).or_default().note = None;
    }
    // Remove nothing while a declared scope is missing: an undeclared scope may be that one, renamed.
    let mut declared = desired.objects.keys().filter(|link| link.kind() == list.kind()).filter_map(Address::target);
    if declared.all(|scope| live.has(&scope)) {
        let drift = inventory.has_seen(list);
        diff.removals.extend(others.into_iter().map(|link| Change { drift, ..Change::remove(link) }));
    }
}
