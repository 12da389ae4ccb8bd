//! Keeps the lists of scopes that a client declares exact.

use serde_json::Value;

use crate::engine::kinds::scope_list::{LISTS, of_realm, opposite};
use crate::engine::model::address::Address;
use crate::engine::model::change::{Action, Change};
use crate::engine::model::desired::Desired;
use crate::engine::model::inventory::Inventory;
use crate::engine::model::kind::Kind;
use crate::engine::model::live::Live;
use crate::engine::sync::diff::Diff;

/// The lists that a client's spec declares. Those are exact.
pub fn declared(root: &Address, spec: &Value) -> Vec<Kind> {
    LISTS.into_iter().filter(|(_, field)| root.is_of_client() && spec[field].is_array()).map(|(kind, _)| kind).collect()
}

/// Removes a scope from one list when it is to join the other, whoever put it there.
pub fn make_way(live: &Live, diff: &mut Diff) {
    for write in &diff.writes {
        if let Some(other) = opposite(&write.address)
            && live.has(&other)
            && diff.removals.iter().all(|removal| removal.address != other)
        {
            diff.removals.push(Change { drift: write.drift, ..Change::remove(&other) });
        }
    }
}

/// Keeps declared lists exact, and gives a list that has left the spec the realm's scopes again. Returns the lists
/// that the inventory must still hold.
pub fn compare(desired: &Desired, inventory: &mut Inventory, live: &Live, diff: &mut Diff) -> Vec<Address> {
    let mut lists: Vec<_> = desired.lists().collect();
    for list in &lists {
        remove_others(list, desired, inventory, live, diff);
    }
    let undeclared: Vec<_> =
        LISTS.map(|(kind, _)| kind).into_iter().filter(|kind| !desired.exclusive.contains(kind)).collect();
    for list in undeclared.iter().map(|kind| desired.root.child(*kind, "")) {
        if !inventory.has(&list) {
            continue;
        }
        let links = |kind: &Kind| {
            let scopes = of_realm(live, *kind, live.value(&desired.root, "protocol"));
            scopes.iter().map(|scope| desired.root.link(*kind, scope)).collect::<Vec<_>>()
        };
        let was_displaced = |own: &Address| {
            let Some(other) = opposite(own).filter(|other| !desired.has(other)) else { return false };
            own.kind() == list.kind() || inventory.has(own) || inventory.has(&other)
        };
        for link in undeclared.iter().flat_map(links).filter(was_displaced).collect::<Vec<_>>() {
            if live.has(&link) {
                inventory.0.remove(&link);
            } else if diff.writes.iter().all(|write| write.address != link) {
                diff.writes.push(Change::new(Action::Create, &link, Vec::new()));
                lists.push(list.clone());
            }
        }
    }
    lists
}

/// The inventory holds `list` from the time that it is first seen with no others.
fn remove_others(list: &Address, desired: &Desired, inventory: &mut Inventory, live: &Live, diff: &mut Diff) {
    let is_other = |link: &&Address| !desired.has(link) && !inventory.has(link) && !live.is_built_in(link);
    let others: Vec<_> = live.children(&desired.root, list.kind()).filter(is_other).collect();
    if others.is_empty() {
        inventory.0.entry(list.clone()).or_default();
    }
    // If the realm has renamed a scope, one of the others is that scope.
    let mut declared = desired.objects.keys().filter(|link| link.kind() == list.kind()).filter_map(Address::target);
    if declared.all(|scope| live.has(&scope)) {
        let drift = inventory.has(list);
        diff.removals.extend(others.into_iter().map(|link| Change { drift, ..Change::remove(link) }));
    }
}
