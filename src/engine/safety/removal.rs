//! What may go, and when.
//!
//! An object is removed without confirmation only if the old spec would bring back all that the removal destroys, and
//! nothing names the object. Otherwise the removal is held, and only the access that the object gives ends. Removals
//! come last, and are not made while any write has a problem.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::api::managed::Removals;
use crate::engine::model::address::Address;
use crate::engine::model::change::{Action, Change, Edit};
use crate::engine::model::descriptor::Rename;
use crate::engine::model::desired::Desired;
use crate::engine::model::inventory::{Inventory, digest};
use crate::engine::model::kind::Kind;
use crate::engine::model::live::Live;
use crate::engine::model::problem::{Cause, Problem, list};
use crate::engine::model::{Fields, marks, names};
use crate::engine::safety::conditions::Conditions;

/// The changes of a diff, in the stages in which to make them.
#[derive(Default)]
pub struct Schedule {
    pub writes: Vec<Change>,
    /// Removals that stand in the way of a write, and then those writes.
    pub replacements: Vec<Change>,
    /// Writes that need what a replacement makes.
    pub afterwards: Vec<Change>,
    pub removals: Vec<Change>,
    /// A problem for each removal that is held.
    pub held: Vec<Problem>,
}

/// What the removals of one resource are judged by.
#[derive(Clone, Copy)]
pub struct Judge<'a> {
    pub rules: &'a Removals,
    pub desired: &'a Desired,
    pub inventory: &'a Inventory,
    pub live: &'a Live,
    /// The realm as it will be at the removals. Only in a plan does that differ from `live`.
    pub by_then: &'a Live,
}

impl Judge<'_> {
    pub fn schedule(self, writes: Vec<Change>, removals: Vec<Change>) -> Schedule {
        let (mut schedule, live) = (Schedule::default(), self.live);
        let due: BTreeSet<_> = removals.iter().map(|removal| removal.address.clone()).collect();
        let named_by = named_by(self.by_then, &due);
        let (mut held, mut unconfirmed, mut allowed) = (BTreeSet::new(), BTreeSet::new(), Vec::new());
        for mut removal in removals {
            let namers = named_by.get(&removal.address).map_or(&[][..], Vec::as_slice);
            let Some(problem) = self.hold(&mut removal, namers) else {
                allowed.push(removal);
                continue;
            };
            schedule.held.push(problem);
            if removal.address.kind() == Kind::Client {
                allowed.extend(marks::disable(live, &removal.address));
            } else if !self.desired.has(&removal.address) {
                let changes = end_access(live, self.inventory, &removal.address).into_iter();
                allowed.extend(changes.map(|change| Change { is_undeclared: removal.is_undeclared, ..change }));
            }
            // If a removal is only held because something names the object, the write that changes the name may go on.
            if !removal.destroys.is_empty() && !self.rules.confirms(&removal.address.label()) {
                unconfirmed.insert(removal.address.clone());
            }
            held.insert(removal.address);
        }
        let obstacles = |write: &Change| -> Vec<Address> {
            let own = (write.action != Action::Update).then(|| write.address.clone());
            let displaced = (write.address.kind().descriptor().quirks.displaces)(live, write).into_iter().chain(own);
            displaced.filter(|it| live.has(it)).filter_map(|it| it.ancestors().find(|it| due.contains(it))).collect()
        };
        let is_blocked = |write: &Change| obstacles(write).iter().any(|it| held.contains(it));
        let (mut in_the_way, mut replacing) = (BTreeSet::new(), Vec::<Change>::new());
        let (mut free, mut not_made) = (Vec::new(), Vec::new());
        for mut write in writes {
            if write.action == Action::Update && is_blocked(&write) {
                write
                    .edits
                    .retain(|edit| !is_blocked(&Change::new(Action::Update, &write.address, vec![edit.clone()])));
                if write.edits.is_empty() {
                    continue;
                }
            }
            let obstacles = obstacles(&write);
            if is_blocked(&write) || self.swaps_a_name(&write, &unconfirmed) {
                not_made.extend((write.action != Action::Update).then_some(write.address));
            } else if obstacles.is_empty() {
                free.push(write);
            } else {
                in_the_way.extend(obstacles);
                replacing.push(write);
            }
        }
        free.retain(|write| !not_made.iter().any(|it| write.address.needs(it)));
        let needs_replacement = |write: &Change| {
            replacing.iter().any(|other| other.action == Action::Create && write.address.needs(&other.address))
        };
        (schedule.afterwards, schedule.writes) = free.into_iter().partition(needs_replacement);
        let is_in_the_way = |it: &Change| it.action == Action::Remove && in_the_way.contains(&it.address);
        (schedule.replacements, schedule.removals) = allowed.into_iter().partition(is_in_the_way);
        schedule.replacements.extend(replacing);
        schedule
    }

    /// Whether `write` replaces the name of a role or group whose removal is held. If the replacement was meant as a
    /// rename, no user has it yet, and a condition on it would match nobody.
    fn swaps_a_name(self, write: &Change, held: &BTreeSet<Address>) -> bool {
        if held.is_empty() || write.action != Action::Update || write.is_undeclared {
            return false;
        }
        let targets = |fields: &Fields| {
            BTreeSet::from_iter(names::references(self.live, &write.address, fields).into_iter().map(|it| it.target))
        };
        let mut fields = self.live.get(&write.address).cloned().unwrap_or_default();
        let before = targets(&fields);
        fields.extend(write.edits.iter().map(|edit| (edit.field.clone(), edit.new.clone())));
        let after = targets(&fields);
        let has_users = |it: &&Address| matches!(it.kind(), Kind::Role | Kind::Group) && held.contains(it);
        before
            .difference(&after)
            .filter(has_users)
            .any(|old| after.difference(&before).any(|new| new.kind() == old.kind()))
    }

    /// Returns why `removal` is held, or `None` if it may go ahead.
    fn hold(self, removal: &mut Change, namers: &[Address]) -> Option<Problem> {
        let (old, desired) = (&removal.address, self.desired);
        let (label, comes_back) = (old.label(), desired.has(old));
        // No client can keep the realm's owner from removing something.
        let can_be_overruled = |it: &&Address| comes_back || (desired.root == Address::REALM && it.is_of_client());
        let (overruled, binding): (Vec<_>, Vec<_>) = namers.iter().partition(can_be_overruled);
        let undeclared = overruled.into_iter().filter(|it| !(comes_back && desired.has(it)));
        removal.destroys.extend(undeclared.map(|it| format!("its use in the {it}")));
        let keep = format!("To leave it in Keycloak, no longer managed, add {label:?} to spec.removals.released.");
        let remove = format!("To remove it, add {label:?} to spec.removals.confirmed.");
        let why = if removal.action != Action::Remove {
            return None;
        } else if !removal.destroys.is_empty() && !self.rules.confirms(&label) {
            let ways = if comes_back {
                format!("Keycloak can only make this change by removing it and creating it anew. {remove}")
            } else if desired.groups_of_all.contains(old) {
                "Another resource declares it now. A client in the realm's namespace takes it over with spec.adopt."
                    .to_owned()
            } else if old.kind() == Kind::ServiceAccount {
                format!("{remove} To keep it, set serviceAccountsEnabled: true.")
            } else {
                format!("{remove} {keep}{}", rename_hint(old))
            };
            format!("This removal is held, since it destroys data: {}. {ways}", removal.loss())
        } else if binding.is_empty() {
            return None;
        } else {
            let namers = list(&Vec::from_iter(binding.iter().map(ToString::to_string)), ", ");
            format!(
                "The removal of {label} is held, since {namers} still names it. To remove it, take it out there. {keep}"
            )
        };
        Some(Problem::new(Cause::RemovalHeld, why))
    }
}

fn rename_hint(old: &Address) -> String {
    let former = match old.kind().descriptor().rename {
        Rename::InPlace => old.name().to_owned(),
        Rename::InPlaceOrMove => old.path(),
        Rename::Refused(_) | Rename::Nameless => return String::new(),
    };
    format!(" If it has a new name, set renamedFrom: {former:?} there.")
}

/// Returns, for each of `removed`, the objects outside it that name it or something in it.
pub fn named_by(live: &Live, removed: &BTreeSet<Address>) -> BTreeMap<Address, Vec<Address>> {
    let mut named_by = BTreeMap::<_, Vec<_>>::new();
    for (namer, fields) in removed.first().into_iter().flat_map(|_| live.namers()) {
        let references = names::references(live, namer, fields).into_iter().filter(|it| live.has(&it.target));
        let targets = BTreeSet::from_iter(references.flat_map(|it| it.target.ancestors()));
        for target in targets.into_iter().filter(|it| removed.contains(it) && !namer.is_within(it)) {
            named_by.entry(target).or_default().push(namer.clone());
        }
    }
    named_by
}

/// Returns the changes that end the access of an object that stays: it is disabled, and loses its roles, groups and
/// attributes. What a login condition names stays, since users without it might skip a second factor.
pub fn end_access(live: &Live, inventory: &Inventory, staying: &Address) -> Vec<Change> {
    let (mut changes, conditions) = (Vec::new(), Conditions::of(live));
    // The digest makes the next spec that declares the object switch it on again.
    if let Some((field, off)) = staying.kind().descriptor().quirks.off.map(|(field, off)| (field, off())) {
        let old = live.value(staying, field).clone();
        let edit = (old != off).then(|| Edit { old, digest: Some(digest(&off)), ..Edit::set(field, off) });
        changes.extend(edit.map(|edit| Change::new(Action::Update, staying, vec![edit])));
    }
    for (address, entry) in inventory.within(staying).filter(|(it, entry)| live.has(it) && !entry.was_found) {
        // Mappers take the attributes of a group for those of its members.
        let is_given = |field: &&String| {
            field
                .strip_prefix("attributes.")
                .is_some_and(|it| !marks::is_reserved(it) && !conditions.ask_for_attribute(it))
                && !live.value(address, field).is_null()
        };
        let edits: Vec<_> = entry.digests.keys().filter(is_given).map(|field| Edit::set(field, Value::Null)).collect();
        match address.kind() {
            _ if address.target().is_some_and(|target| conditions.depend_on(&target)) => {}
            Kind::RoleMapping | Kind::Composite | Kind::Membership => changes.push(Change::remove(address)),
            Kind::Group if !edits.is_empty() => changes.push(Change::new(Action::Update, address, edits)),
            _ => {}
        }
    }
    changes
}

impl Schedule {
    /// Adds to `problems` the removals that are held, and the removals that other problems delay.
    pub fn report(&self, problems: &mut Vec<Problem>) {
        let waiting: Vec<_> = self.replacements.iter().chain(&self.removals).map(Change::to_string).collect();
        let least = problems.iter().map(|problem| problem.cause).min().filter(|_| !waiting.is_empty());
        problems.extend(self.held.iter().cloned());
        problems.extend(
            least.map(|cause| Problem::new(cause, format!("Until then, this waits: {}.", list(&waiting, "; ")))),
        );
    }
}
