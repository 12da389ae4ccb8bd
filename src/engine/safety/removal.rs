//! What may go, and when.
//!
//! Removals come last, and wait while a write is held back. One that destroys data also waits for confirmation, if it
//! looks like a rename or the realm asks for that.

use std::collections::BTreeSet;

use crate::api::managed::Removals;
use crate::engine::model::address::Address;
use crate::engine::model::change::{Action, Change};
use crate::engine::model::descriptor::Rename;
use crate::engine::model::desired::Desired;
use crate::engine::model::live::Live;
use crate::engine::model::problem::{Cause, Problem, list};

/// The changes of a diff, in the stages in which to make them.
#[derive(Default)]
pub struct Schedule {
    pub writes: Vec<Change>,
    /// Removals that stand in the way of a write, and then those writes.
    pub replacements: Vec<Change>,
    /// Writes that need what a replacement makes.
    pub afterwards: Vec<Change>,
    pub removals: Vec<Change>,
    /// One for each removal that waits for confirmation.
    pub held: Vec<Problem>,
    /// Whether a write waits along with one of those.
    pub holds_a_write: bool,
}

pub fn schedule(
    writes: Vec<Change>,
    removals: Vec<Change>,
    rules: &Removals,
    desired: &Desired,
    live: &Live,
) -> Schedule {
    let mut schedule = Schedule::default();
    let due: BTreeSet<_> = removals.iter().map(|removal| removal.address.clone()).collect();
    let (mut held_removals, mut held_writes) = (BTreeSet::new(), Vec::new());
    let is_confirmed =
        |removal: &Change| rules.confirmed.iter().flatten().any(|it| it.trim() == removal.address.label());
    for removal in removals.iter().filter(|removal| !removal.destroys.is_empty() && !is_confirmed(removal)) {
        // They wait too. Once made, they could no longer take the old object's place.
        let successors: Vec<_> =
            writes.iter().filter(|write| could_succeed(write, removal)).map(|it| &it.address).collect();
        if let Some(problem) = hold(removal, &successors, rules, desired) {
            schedule.held.push(problem);
            held_removals.insert(&removal.address);
            held_writes.extend(successors.into_iter().cloned());
        }
    }

    let obstacles = |write: &Change| -> Vec<Address> {
        let own = (write.action == Action::Create && live.has(&write.address)).then(|| write.address.clone());
        let displaced = (write.address.kind().descriptor().quirks.displaces)(live, write).into_iter().chain(own);
        displaced.filter(|it| live.has(it)).filter_map(|it| it.ancestors().find(|it| due.contains(it))).collect()
    };
    let (mut in_the_way, mut replacing) = (BTreeSet::new(), Vec::<Change>::new());
    let mut free = Vec::new();
    for write in writes {
        let obstacles = obstacles(&write);
        if held_writes.contains(&write.address) || obstacles.iter().any(|it| held_removals.contains(it)) {
            schedule.holds_a_write = true;
            held_writes.extend((write.action == Action::Create).then_some(write.address));
        } else if obstacles.is_empty() {
            free.push(write);
        } else {
            in_the_way.extend(obstacles);
            replacing.push(write);
        }
    }
    free.retain(|write| !held_writes.iter().any(|held| write.address.needs(held)));
    let needs_replacement = |write: &Change| {
        replacing.iter().any(|other| other.action == Action::Create && write.address.needs(&other.address))
    };
    (schedule.afterwards, schedule.writes) = free.into_iter().partition(needs_replacement);
    let allowed = removals.iter().filter(|removal| !held_removals.contains(&removal.address)).cloned();
    (schedule.replacements, schedule.removals) = allowed.partition(|removal| in_the_way.contains(&removal.address));
    schedule.replacements.extend(replacing);
    schedule
}

/// Whether `write` makes what could be the removed object under a new name.
fn could_succeed(write: &Change, removal: &Change) -> bool {
    let (new, old) = (&write.address, &removal.address);
    let is_near = new.parent() == old.parent() || old.kind().descriptor().rename == Rename::InPlaceOrMove;
    write.action == Action::Create && new.kind() == old.kind() && (new == old || (is_near && !write.drift))
}

fn hold(removal: &Change, successors: &[&Address], rules: &Removals, desired: &Desired) -> Option<Problem> {
    let (old, label) = (&removal.address, removal.address.label());
    let renamed = desired.renamed_from.iter().find(|(_, former)| *former == old).map(|(new, _)| new.label());
    let situation = match (successors, renamed) {
        (_, _) if successors.contains(&old) => {
            "Keycloak can only make this change by removing it and creating it anew.".to_owned()
        }
        (_, _) if desired.groups_of_all.contains(old) => {
            "Another resource declares it now. A client in the realm's namespace takes it over with spec.adopt."
                .to_owned()
        }
        (_, Some(new)) => format!("It cannot be renamed, since {new} exists too."),
        ([], None) if rules.require_confirmation == Some(true) => "The spec has dropped it.".to_owned(),
        ([], None) => return None,
        ([new, ..], None) => {
            let names: Vec<_> = successors.iter().map(|new| new.label()).collect();
            let former = if new.parent() == old.parent() { old.name().to_owned() } else { old.path() };
            let remedy = match old.kind().descriptor().rename {
                Rename::InPlace | Rename::InPlaceOrMove => format!("To rename it, set renamedFrom: {former:?} there."),
                Rename::Refused(_) | Rename::Nameless => {
                    "Keycloak cannot rename it, so renamedFrom will not help: to keep it, restore its name.".to_owned()
                }
            };
            format!("Beside the new {}, that looks like a rename. {remedy}", list(&names, ", "))
        }
    };
    let why = format!(
        "This removal is held, since it destroys data: {}. {situation} To remove it, add {label:?} to spec.removals.confirmed.",
        removal.toll()
    );
    Some(Problem::new(Cause::RemovalHeld, why))
}

impl Schedule {
    /// Whether the removals may go ahead, given what has kept other writes back.
    pub fn is_clear(&self, problems: &[Problem]) -> bool {
        problems.is_empty() && !self.holds_a_write
    }

    /// Adds to `problems` the removals that wait.
    pub fn report(&self, problems: &mut Vec<Problem>) {
        let is_clear = self.is_clear(problems);
        problems.extend(self.held.iter().cloned());
        let waiting: Vec<_> = self.replacements.iter().chain(&self.removals).map(Change::to_string).collect();
        let least = problems.iter().map(|problem| problem.cause).min().filter(|_| !is_clear && !waiting.is_empty());
        problems.extend(
            least.map(|cause| Problem::new(cause, format!("Until then, this waits: {}.", list(&waiting, "; ")))),
        );
    }
}
