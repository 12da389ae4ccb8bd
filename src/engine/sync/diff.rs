//! The changes between what is desired and what is live.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::engine::kinds::flow;
use crate::engine::model::MASK;
use crate::engine::model::address::Address;
use crate::engine::model::change::{Action, Change, Edit};
use crate::engine::model::compare::{is_behind_mask, same};
use crate::engine::model::descriptor::Handling;
use crate::engine::model::desired::Desired;
use crate::engine::model::inventory::UNWRITTEN;
use crate::engine::model::inventory::{Entry, Inventory, Note, digest};
use crate::engine::model::is_masked;
use crate::engine::model::kind::Kind;
use crate::engine::model::live::Live;
use crate::engine::model::marks;
use crate::engine::model::problem::{Cause, Problem};
use crate::engine::sync::following;
use crate::engine::sync::rename;
use crate::engine::sync::rename::PendingRename;
use crate::engine::sync::scope_lists;

#[derive(Default)]
pub struct Diff {
    /// Creates, updates and renames, in the order in which to make them.
    pub writes: Vec<Change>,
    /// Removals of objects that the spec has dropped, or that must be created again.
    pub removals: Vec<Change>,
    /// Why some writes cannot be made.
    pub problems: Vec<Problem>,
    /// Links that were in place, and whose target someone else has taken away.
    pub lost: Vec<Problem>,
    /// An object seems gone. The realm must be read once more before the inventory forgets the object.
    pub is_in_doubt: bool,
}

/// Returns the changes that bring `live` to `desired`. Also updates `inventory` with what is in place or gone.
pub fn diff(desired: &Desired, inventory: &mut Inventory, live: &Live) -> Diff {
    let mut differ = Differ { desired, live, diff: Diff::default(), frozen: Vec::new(), removed: BTreeSet::new() };
    for (address, problem) in &desired.unknown {
        differ.diff.problems.push(problem.clone());
        differ.frozen.push(address.clone());
    }
    for rename in rename::pending(desired, inventory, live) {
        differ.rename(rename, inventory);
    }
    for address in desired.objects.keys() {
        differ.compare(address, inventory);
    }
    let lists = scope_lists::compare(desired, inventory, live, &mut differ.diff);
    inventory
        .0
        .retain(|address, entry| desired.has(address) || lists.contains(address) || differ.retire(address, entry));
    make_way(live, &mut differ.diff);
    let references = rename::update_references(desired, inventory, live, &differ.diff.writes);
    differ.diff.writes.extend(references);
    differ.diff
}

/// Adds a removal for each object that a write displaces, so that the safety checks on removals see it.
pub fn make_way(live: &Live, diff: &mut Diff) {
    for write in &diff.writes {
        let quirks = &write.address.kind().descriptor().quirks;
        for other in if quirks.removes_displaced { (quirks.displaces)(live, write) } else { Vec::new() } {
            if live.has(&other) && diff.removals.iter().all(|removal| removal.address != other) {
                diff.removals.push(Change { drift: write.drift, ..Change::remove(&other) });
            }
        }
    }
}

struct Differ<'a> {
    desired: &'a Desired,
    live: &'a Live,
    diff: Diff,
    /// Objects to skip, with all that depends on them: they are being renamed, cannot be made, or are someone else's.
    frozen: Vec<Address>,
    removed: BTreeSet<Address>,
}

impl Differ<'_> {
    fn is_frozen(&self, address: &Address) -> bool {
        self.frozen.iter().any(|frozen| address.needs(frozen))
    }

    /// Whether this resource owns the object, by its mark or its id. True for kinds that have no such check.
    fn is_ours(&self, address: &Address, entry: Option<&Entry>) -> bool {
        let is_same = |entry: &Entry| entry.identity.is_none() || entry.identity == self.identity(address);
        if address.can_belong_to_client() {
            return marks::client_of(self.live, address).unwrap_or_default() == self.desired.root;
        }
        !address.kind().descriptor().quirks.needs_adoption || entry.is_some_and(is_same)
    }

    fn identity(&self, address: &Address) -> Option<String> {
        address.kind().descriptor().quirks.needs_adoption.then(|| digest(self.live.value(address, "id")))
    }

    fn conflict(&mut self, address: &Address) {
        let foreign = "it exists in Keycloak, and this resource did not make it. Choose another name";
        let why = match marks::client_of(self.live, address) {
            Some(client) => format!("it belongs to the {client}. Choose another name."),
            None if address.can_belong_to_client() => format!("{foreign}."),
            None => format!("{foreign}, or set adopt: true on it if you trust whoever has its password."),
        };
        self.diff.problems.push(Problem::new(Cause::Conflict, why).at(address));
        self.frozen.push(address.clone());
    }

    fn rename(&mut self, PendingRename { from, to, change }: PendingRename, inventory: &Inventory) {
        let is_foreign = |ancestor: &Address| {
            ancestor.can_belong_to_client()
                && self.live.has(ancestor)
                && !self.is_ours(ancestor, None)
                && !self.desired.adopted.contains(ancestor)
        };
        match change {
            // A move into someone else's group would grant that group's roles. `compare` reports the conflict.
            _ if to.ancestors().any(|ancestor| is_foreign(&ancestor)) => {}
            _ if !self.is_ours(&from, inventory.0.get(&from)) && !self.desired.adopted.contains(&to) => {
                self.conflict(&from)
            }
            Ok(change) => {
                // An object with the new name was created before `renamedFrom` was set, and must make way.
                self.diff.removals.extend(self.live.has(&to).then(|| Change::remove(&to)));
                self.diff.writes.push(change);
            }
            Err(problem) => self.diff.problems.push(problem),
        }
        self.frozen.extend([to].into_iter().chain((!self.desired.has(&from)).then_some(from)));
    }

    fn compare(&mut self, address: &Address, inventory: &mut Inventory) {
        let (live, known) = (self.live, inventory.0.get(address));
        if self.is_frozen(address) {
            return;
        }
        if let Err(problem) = (address.kind().descriptor().quirks.check)(live, self.desired, address) {
            self.diff.problems.push(problem.at(address));
            return self.frozen.push(address.clone());
        }
        if !live.has(address) && !address.kind().descriptor().quirks.implicit {
            return self.absent(address, inventory);
        }
        let is_ours = self.is_ours(address, known);
        if !is_ours && !self.desired.adopted.contains(address) {
            return self.conflict(address);
        }
        let new_entry = || Entry { was_found: self.is_someone_elses(address), ..Entry::default() };
        let entry = inventory.0.entry(address.clone()).or_insert_with(new_entry);
        if entry.note.take().is_some() || !is_ours {
            entry.identity = self.identity(address);
        }
        entry
            .former
            .take_if(|_| !self.desired.renamed_from.contains_key(address) || self.desired.reverted.contains(address));
        if let Some(aside) = self.update(address, entry) {
            let entry = Entry { note: None, ..entry.clone() };
            inventory.0.insert(aside, entry);
        }
    }

    /// Whether a newly declared object was made by someone else, and so must stay when the spec drops it.
    fn is_someone_elses(&self, address: &Address) -> bool {
        let (desired, live) = (self.desired, self.live);
        // A client resource owns its scopes and groups, which bear its mark, and every entry of its scope lists.
        let is_own = *address == desired.root
            || (desired.root.is_of_client() && address.parent() == Address::REALM)
            || desired.exclusive.contains(&address.kind());
        live.has(address)
            && !is_own
            && !desired.is_adopting
            && !desired.adopted.contains(address)
            && !live.is_built_in(address)
    }

    /// Whether the value that a newly declared field overwrites is to come back once the spec drops that field.
    fn is_someone_elses_value(&self, address: &Address, entry: &Entry, edit: &Edit) -> bool {
        let (live, kind) = (self.live, address.kind());
        let is_not_ours = if *address == self.desired.root {
            marks::was_adopted(live, address)
        } else {
            entry.was_found || live.is_built_in(address)
        };
        // A value that already matches the spec may be our own unrecorded write. Not so for the realm, whose fields and
        // inventory are written together.
        let is_from_console = (kind == Kind::Realm || !same(kind, &edit.field, &edit.new, &edit.old))
            && live.has(address)
            && edit.old != live.original(address, &edit.field);
        (is_not_ours || is_from_console) && !self.desired.is_adopting
    }

    fn absent(&mut self, address: &Address, inventory: &mut Inventory) {
        let gone = address.target().filter(|target| !self.live.has(target) && !self.desired.has(target));
        match (inventory.0.get_mut(address), gone) {
            (Some(entry), Some(target)) if entry.note != Some(Note::Creating) => {
                entry.note = Some(Note::TargetGone);
                self.diff.lost.push(Problem::missing(&target).at(address));
            }
            (entry, _) => {
                let can_be_made = self.create(address, entry.as_deref());
                self.frozen.extend((!can_be_made).then(|| address.clone()));
            }
        }
    }

    /// Plans the object's creation. Returns false if a value that it needs, such as a secret, is missing.
    fn create(&mut self, address: &Address, entry: Option<&Entry>) -> bool {
        let before = self.diff.problems.len();
        let edits = self.edits(address, |_| true);
        // Without its secret an object would only be half made.
        let is_whole = self.diff.problems.len() == before;
        if is_whole {
            let as_before =
                |entry: &Entry| edits.iter().all(|edit| entry.digests.get(&edit.field) == edit.digest.as_ref());
            let drift = entry.is_some_and(|entry| entry.note.is_none() && as_before(entry));
            self.diff.writes.push(Change { drift, ..Change::new(Action::Create, address, edits) });
        }
        is_whole
    }

    fn edits(&mut self, address: &Address, include: impl Fn(&str) -> bool) -> Vec<Edit> {
        let fields = self.desired.objects.get(address).into_iter().flat_map(|fields| fields.keys());
        let edits = fields.filter(|field| include(field)).filter_map(|field| self.desired.edit(address, field));
        edits.filter_map(|edit| edit.map_err(|problem| self.diff.problems.push(problem)).ok()).collect()
    }

    /// Plans the object's updates. If a new object must replace it, returns the address that the old one is renamed to.
    fn update(&mut self, address: &Address, entry: &mut Entry) -> Option<Address> {
        let (kind, live) = (address.kind(), self.live);
        let declared = self.desired.objects.get(address);
        let known_fields = entry.digests.keys().chain(declared.into_iter().flat_map(|fields| fields.keys()));
        let nested_secrets: Vec<_> =
            known_fields.filter(|field| kind.handles(field, Handling::NestedSecret)).cloned().collect();
        let (mut changed, mut drifted) = (Vec::new(), Vec::new());
        for mut edit in self.edits(address, |field| !kind.handles(field, Handling::Initial)) {
            let field = &edit.field;
            edit.old =
                if live.has(address) { live.value(address, field).clone() } else { live.original(address, field) };
            let fixed =
                kind.handling(field).find_map(|it| if let Handling::Fixed(why) = it { Some(why) } else { None });
            let overwrites = !entry.digests.contains_key(field) && self.is_someone_elses_value(address, entry, &edit);
            if overwrites {
                remember(&edit, live.original(address, field), entry);
            }
            if is_in_place(kind, &edit, entry) {
                entry.digests.extend(edit.digest.map(|digest| (edit.field, digest)));
            } else if let Some(why) = fixed {
                self.diff.problems.push(Problem::invalid(format!("changing {field} {why}")).at(address));
            } else if kind.handles(field, Handling::Recreates) && !live.is_built_in(address) {
                if self.create(address, Some(entry)) {
                    let drift = self.diff.writes.last().is_some_and(|create| create.drift);
                    self.diff.removals.push(Change { drift, ..Change::remove(address) });
                }
                self.frozen.push(address.clone());
                return None;
            } else if kind.handles(field, Handling::Replaces) {
                let aside = address.parent().child(kind, &format!("{} ~old", address.name()));
                self.diff
                    .writes
                    .push(Change { from: Some(address.clone()), ..Change::new(Action::Rename, &aside, Vec::new()) });
                self.frozen.extend([address.clone(), aside.clone()]);
                return Some(aside);
            } else if entry.digests.get(field) == edit.digest.as_ref() && !flow::is_draft_of(&edit.old, &edit.new) {
                drifted.push(edit);
            } else {
                entry.digests.extend(overwrites.then(|| (field.clone(), UNWRITTEN.to_owned())));
                changed.push(edit);
            }
        }
        entry.digests.retain(|field, _| {
            let is_declared = declared.is_some_and(|fields| fields.contains_key(field));
            let reset = if is_declared { None } else { reset(address, field, entry.before.get(field), live) };
            // Keep a nested secret's digest until the update is written: it tells which value to mask in a plan.
            let is_hiding = nested_secrets.contains(field) && !changed.is_empty();
            changed.extend(reset.clone());
            is_declared || is_hiding || reset.is_some()
        });
        // A link keeps `before`, which records the list that its scope came from.
        entry.before.retain(|field, _| {
            kind.is_link() || entry.digests.contains_key(field) || declared.is_some_and(|it| it.contains_key(field))
        });
        for (mut edits, drift) in [(changed, false), (drifted, true)].into_iter().filter(|(edits, _)| !edits.is_empty())
        {
            // An object that someone else has made must be left as it was when the spec drops it.
            if !entry.was_found && !live.is_built_in(address) {
                let is_set =
                    |field: &str| declared.is_some_and(|it| it.contains_key(field)) || entry.before.contains_key(field);
                following::adjust(live, address, is_set, &mut edits);
            }
            edits.iter_mut().for_each(|edit| flow::mask_secrets(&mut edit.old, &nested_secrets));
            self.diff.writes.push(Change { drift, ..Change::new(Action::Update, address, edits) });
        }
        None
    }

    /// Plans what happens to an object that is no longer declared. Returns whether its inventory entry must stay.
    fn retire(&mut self, address: &Address, entry: &mut Entry) -> bool {
        let live = self.live;
        if entry.is_settled() || self.is_frozen(address) {
            return true;
        }
        if !live.has(address) {
            // A single reply from Keycloak may be wrong, so forget the object only when a second read lacks it too.
            let is_confirmed = std::mem::replace(&mut entry.seems_gone, true);
            self.diff.is_in_doubt |= !is_confirmed;
            return !is_confirmed;
        }
        entry.seems_gone = false;
        if !self.is_ours(address, Some(entry)) {
            return false;
        }
        let is_released =
            |ancestor: Address| !self.desired.has(&ancestor) && self.desired.released.contains(&ancestor.label());
        if address.ancestors().any(is_released) {
            entry.note = Some(Note::Released);
            return true;
        }
        let takes_it_along =
            |write: &Change| (write.address.kind().descriptor().quirks.displaces)(live, write).contains(address);
        let goes_with_a_write = address.kind() == Kind::ServiceAccount && self.diff.writes.iter().any(takes_it_along);
        if goes_with_a_write || address.ancestors().any(|ancestor| self.removed.contains(&ancestor)) {
            return true;
        }
        // Reset the fields instead of removing the object. For a localization, that removes all that it declared.
        if entry.was_found || live.is_built_in(address) || address.kind() == Kind::Localization {
            let before = self.diff.writes.len();
            self.update(address, entry);
            return self.diff.writes.len() > before;
        }
        if !(address.kind().descriptor().quirks.is_disabled_when_dropped)(entry) {
            self.diff.removals.push(Change::remove(address));
            self.removed.insert(address.clone());
        } else if live.value(address, "enabled") == true {
            let disable = Edit { old: json!(true), ..Edit::set("enabled", false) };
            self.diff.removals.push(Change::new(Action::Update, address, vec![disable]));
        } else {
            *entry = Entry { note: Some(Note::Disabled), identity: self.identity(address), ..Entry::default() };
        }
        true
    }
}

fn is_in_place(kind: Kind, Edit { field, old, new, secret, digest }: &Edit, entry: &Entry) -> bool {
    let before = entry.digests.get(field);
    if kind.handles(field, Handling::NestedSecret) {
        return before == digest.as_ref();
    }
    // `same` cannot see a change to a masked value, or a key dropped from a nested object. The digest can.
    let is_unseen = || *secret || is_behind_mask(new, old) || (new[0].is_object() && before.is_some());
    kind.handles(field, Handling::Directive)
        || (same(kind, field, new, old) && (before == digest.as_ref() || !is_unseen()))
}

/// Saves the value that `edit` overwrites, for a later reset, unless it is the default. Secrets are masked.
fn remember(edit: &Edit, original: Value, entry: &mut Entry) {
    let mut hidden = edit.old.clone();
    flow::mask_secrets(&mut hidden, &[]);
    let is_secret = edit.secret || edit.field.ends_with("private.key") || hidden.to_string().contains(MASK);
    if edit.old != original {
        entry.before.entry(edit.field.clone()).or_insert(if is_secret { MASK.into() } else { hidden });
    }
}

/// Returns the edit, if any, that puts a field that is no longer declared back to `before`, or else to its default.
pub fn reset(address: &Address, field: &str, before: Option<&Value>, live: &Live) -> Option<Edit> {
    let (kind, old) = (address.kind(), live.value(address, field));
    let new = before.cloned().unwrap_or_else(|| live.original(address, field));
    let is_fixed =
        |it| matches!(it, Handling::NeverReset | Handling::Fixed(_) | Handling::Recreates | Handling::Replaces);
    let stays =
        new == MASK || kind.handling(field).any(is_fixed) || (new.is_null() && kind.handles(field, Handling::Required));
    // `same` accepts extra entries in Keycloak's value, so a saved value is compared in both directions.
    let is_in_place =
        *old == new || (same(kind, field, &new, old) && before.is_none_or(|_| same(kind, field, old, &new)));
    (!stays && !is_in_place).then(|| Edit { old: old.clone(), secret: is_masked(old), ..Edit::set(field, new) })
}
