//! `renamedFrom`: which objects are still under their former name.

use crate::api::Key;
use crate::engine::model::address::Address;
use crate::engine::model::change::{Action, Change};
use crate::engine::model::descriptor::Rename;
use crate::engine::model::desired::Desired;
use crate::engine::model::inventory::Inventory;
use crate::engine::model::live::Live;
use crate::engine::model::marks;
use crate::engine::model::problem::Problem;

/// An object that the spec wants at `to`, and that Keycloak has at `from`.
pub struct PendingRename {
    pub from: Address,
    pub to: Address,
    pub change: Result<Change, Problem>,
}

/// Also moves what `inventory` holds under a former name to the new one, once Keycloak has it there. So no record is
/// needed of the write itself, and a crash after it loses nothing.
pub fn pending(desired: &Desired, inventory: &mut Inventory, live: &Live) -> Vec<PendingRename> {
    let mut pending = Vec::new();
    for (to, former) in &desired.renamed_from {
        // What held it may have been renamed first.
        let via_others = desired.renamed_from.iter().filter(|(other, old)| *other != to && former.is_within(old));
        let places: Vec<_> =
            [former.clone()].into_iter().chain(via_others.map(|(new, old)| former.moved(old, new))).collect();
        let known = places.iter().find(|place| inventory.has(place) && !desired.has(place));
        if inventory.has_seen(to) || (inventory.has(to) && desired.has(former)) {
            continue;
        }
        if live.has(to) {
            known.filter(|old| !live.has(old)).into_iter().for_each(|old| inventory.follow(old, to));
            continue;
        }
        // A move and a new name are two writes.
        let halfway = known.map(|old| to.parent().child(to.kind(), old.name())).filter(|place| !desired.has(place));
        if let Some(from) = places.iter().chain(&halfway).find(|place| live.has(place)) {
            let change = check(desired, live, from, to).map_err(|problem| problem.at(to));
            pending.push(PendingRename { from: from.clone(), to: to.clone(), change });
        }
    }
    pending
}

/// A `renamedFrom`, with the resource that declares it.
pub struct DeclaredRename {
    pub by: Key,
    pub root: Address,
    pub old: Address,
    pub new: Address,
}

/// Points the links of one resource at what other resources have renamed. So they stay in place, and can still be
/// removed.
pub fn follow_others(renames: &[DeclaredRename], desired: &mut Desired, inventory: &mut Inventory, live: &Live) {
    for DeclaredRename { by, root, old, new } in renames {
        let is_done = marks::owner(live, root).as_ref() == Some(by) && !live.has(old) && live.has(new);
        if !is_done || *root == desired.root || desired.has(old) {
            continue;
        }
        // A client could claim any former name in the realm. So there, only what is already in place follows.
        let is_trusted = new.is_within(root);
        let follows = |link: &Address| link.needs(old) && (is_trusted || live.has(&link.moved(old, new)));
        let entries: Vec<_> = inventory.0.extract_if(.., |link, _| follows(link)).collect();
        inventory.0.extend(entries.into_iter().map(|(link, entry)| (link.moved(old, new), entry)));
        let links: Vec<_> = desired.objects.extract_if(.., |link, _| follows(link)).collect();
        desired.objects.extend(links.into_iter().map(|(link, fields)| (link.moved(old, new), fields)));
    }
}

fn check(desired: &Desired, live: &Live, from: &Address, to: &Address) -> Result<Change, Problem> {
    let why = match to.kind().descriptor().rename {
        Rename::Refused(why) => why,
        Rename::Nameless => "it has no name to change. Remove renamedFrom.",
        _ if desired.has(from) => "renamedFrom names something that is still declared. Drop one of the two.",
        _ if live.is_built_in(from) => "renamedFrom names one of Keycloak's own objects, and those keep their names.",
        Rename::InPlace | Rename::InPlaceOrMove => {
            return Ok(Change { from: Some(from.clone()), ..Change::new(Action::Rename, to, Vec::new()) });
        }
    };
    Err(Problem::invalid(why))
}
