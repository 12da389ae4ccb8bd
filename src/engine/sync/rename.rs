//! `renamedFrom`: which objects are still under their former name, and what has to follow them to the new one.

use crate::api::Key;
use crate::engine::model::Fields;
use crate::engine::model::address::Address;
use crate::engine::model::change::Edit;
use crate::engine::model::change::{Action, Change};
use crate::engine::model::descriptor::Rename;
use crate::engine::model::desired::Desired;
use crate::engine::model::inventory::Inventory;
use crate::engine::model::live::Live;
use crate::engine::model::marks;
use crate::engine::model::names;
use crate::engine::model::problem::Problem;

/// An object that the spec wants at `to`, and that Keycloak has at `from`.
pub struct PendingRename {
    pub from: Address,
    pub to: Address,
    pub change: Result<Change, Problem>,
}

/// Returns the renames that are due. Also moves inventory entries to the new name once Keycloak shows it, so that a
/// crash right after a rename loses nothing.
pub fn pending(desired: &Desired, inventory: &mut Inventory, live: &Live) -> Vec<PendingRename> {
    let mut pending = Vec::new();
    for (to, former) in &desired.renamed_from {
        // The object's parent may have been renamed first.
        let via_others = desired.renamed_from.iter().filter(|(other, old)| *other != to && former.is_within(old));
        let places: Vec<_> =
            [former.clone()].into_iter().chain(via_others.map(|(new, old)| former.moved(old, new))).collect();
        let known = places.iter().find(|place| inventory.has(place) && !desired.has(place));
        let can_be_replaced = |old: &&Address| {
            let is_ours = inventory.0.get(to).is_some_and(|entry| !entry.was_found);
            is_ours && inventory.declares(old) && live.has(old) && live.has(to)
        };
        if let Some(from) = known.filter(can_be_replaced) {
            let change = check(desired, live, from, to).map_err(|problem| problem.at(to));
            pending.push(PendingRename { from: from.clone(), to: to.clone(), change });
            continue;
        }
        if inventory.has_seen(to) || (inventory.has(to) && desired.has(former)) {
            continue;
        }
        if live.has(to) {
            known.filter(|old| !live.has(old)).into_iter().for_each(|old| inventory.rename(old, to));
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

/// Renames an object back if the commit that renamed it is reverted.
pub fn note_reverts(desired: &mut Desired, inventory: &Inventory) {
    for (address, former) in inventory.0.iter().filter_map(|(address, entry)| Some((address, entry.former.as_ref()?))) {
        if desired.has(former) && !desired.has(address) && !desired.renamed_from.values().any(|old| old == address) {
            desired.renamed_from.entry(former.clone()).or_insert(address.clone());
            desired.reverted.insert(former.clone());
        }
    }
}

/// Whether to believe a `renamedFrom`. Outside its own client a resource could claim any name, so `former` must agree.
fn is_trusted(root: &Address, inventory: &Inventory, old: &Address, new: &Address) -> bool {
    new.is_within(root) || inventory.0.get(new).is_some_and(|entry| entry.former.as_ref() == Some(old))
}

/// Updates one resource's links and names after a rename, so that they still match Keycloak and can still be removed.
pub fn update_declaration(renames: &[DeclaredRename], desired: &mut Desired, inventory: &mut Inventory, live: &Live) {
    for DeclaredRename { by, root, old, new } in renames {
        let is_done = marks::owner(live, root).as_ref() == Some(by) && !live.has(old) && live.has(new);
        if !is_done || desired.has(old) {
            continue;
        }
        let is_own = *root == desired.root;
        let is_trusted = is_own || new.is_within(root) || is_trusted(root, &marks::inventory_of(live, root), old, new);
        let follows = |link: &Address| link.needs(old) && (is_trusted || live.has(&link.moved(old, new)));
        // For the resource that made the rename, `pending` moves the entries.
        let entries: Vec<_> = inventory.0.extract_if(.., |link, _| !is_own && follows(link)).collect();
        inventory.0.extend(entries.into_iter().map(|(link, entry)| (link.moved(old, new), entry)));
        let links: Vec<_> = desired.objects.extract_if(.., |link, _| follows(link)).collect();
        desired.objects.extend(links.into_iter().map(|(link, fields)| (link.moved(old, new), fields)));
        let namers = desired.objects.keys().filter(|object| is_trusted && names::can_name(object.kind()));
        for object in Vec::from_iter(namers.cloned()) {
            for (field, value) in names::renamed(live, (&object, &desired.plain_fields(&object)), (old, new), |_| true)
            {
                desired.set(&object, &field, value);
            }
        }
    }
}

/// Changes the former name wherever Keycloak has it as text, whoever wrote it there. Otherwise a condition on a role
/// would match nobody, and the step behind it would be skipped.
pub fn update_references(desired: &Desired, inventory: &Inventory, live: &Live, writes: &[Change]) -> Vec<Change> {
    let due = writes.iter().filter(|it| !live.has(&it.address)).filter_map(|it| Some((it.from.as_ref()?, &it.address)));
    let done = desired.renamed_from.iter().map(|(new, old)| (old, new));
    let done = done.filter(|(old, new)| {
        !live.has(old) && !desired.has(old) && live.has(new) && is_trusted(&desired.root, inventory, old, new)
    });
    let renames: Vec<_> = due.chain(done).filter(|(old, _)| old.kind().can_be_named()).collect();
    let follow = |(object, before): (&Address, &Fields)| {
        let mut fields = before.clone();
        for rename in &renames {
            fields.extend(names::renamed(live, (object, &fields), *rename, |name| !name.is_stored_as_id));
        }
        let changed = fields.into_iter().filter(|(field, value)| before[field] != *value);
        let edits: Vec<_> =
            changed.map(|(field, new)| Edit { old: before[&field].clone(), ..Edit::set(&field, new) }).collect();
        (!edits.is_empty()).then(|| Change::new(Action::Update, object, edits).undeclared())
    };
    if renames.is_empty() { Vec::new() } else { live.namers().filter_map(follow).collect() }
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
