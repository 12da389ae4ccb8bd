//! Which write comes next for one resource, and what its result means.
//!
//! A reconcile goes in rounds: read everything, write what differs, and read again. A write that needs the id of
//! something new waits for the next round. The last round writes nothing, so it has seen every write hold.

use std::collections::{BTreeMap, BTreeSet, HashSet, VecDeque};

use crate::api::digest::digest;
use crate::engine::model::address::Address;
use crate::engine::model::change::{Action, Change};
use crate::engine::model::descriptor::Listing;
use crate::engine::model::inventory::Inventory;
use crate::engine::model::kind::Kind;
use crate::engine::model::live::Live;
use crate::engine::model::problem::{Cause, Problem};
use crate::engine::model::request;
use crate::engine::model::request::WriteContext;
use crate::engine::reconcile::declaration::Declaration;
use crate::engine::safety::references;
use crate::engine::safety::references::ServerInfo;
use crate::engine::safety::removal::Schedule;
use crate::engine::safety::undeclared::Undeclared;
use crate::engine::sync::diff::Diff;

/// One resource, through the rounds of one reconcile.
pub struct Convergence {
    pub declaration: Declaration,
    pub findings: Findings,
    /// The writes that were made, and the writes that lost a race. If either set grows, another round is needed.
    made: HashSet<String>,
    raced: HashSet<String>,
    /// The objects that had drifted before this reconcile first removed or renamed anything (`has_restructured`).
    drifted: BTreeSet<Address>,
    has_restructured: bool,
    /// Why each object that needs adoption could not be created.
    refusals: BTreeMap<Address, Problem>,
}

/// What goes into the status and the Events.
#[derive(Default)]
pub struct Findings {
    /// Whether the resource may write its object in Keycloak.
    pub admitted: bool,
    /// Whether Keycloak failed before the last round.
    pub was_interrupted: bool,
    pub problems: Vec<Problem>,
    /// A realm's links whose target someone else has taken away. For a client those are `problems`.
    pub lost: Vec<String>,
    /// Drift that is only reported, and drift that was undone.
    pub reported: Vec<String>,
    pub repaired: Vec<String>,
    /// Each removal that destroyed data, with what was lost.
    pub destroyed: Vec<String>,
    /// What was written for the spec, and for a rotation of the realm's keys.
    pub applied: Vec<String>,
    pub key_steps: Vec<String>,
    /// For a realm: what no resource declares. `None` if that was not looked for.
    pub undeclared: Option<Result<Vec<Undeclared>, Problem>>,
    pub rotated: bool,
    pub warnings: Vec<String>,
}

/// What is left to do in one round.
pub struct Round {
    schedule: Schedule,
    lost: Vec<Problem>,
    stage: RoundStage,
    queue: VecDeque<Change>,
    progress_before: usize,
    is_in_doubt: bool,
}

/// The stages of a round, in order. The first stage that changes anything ends the round.
#[derive(Clone, Copy, PartialEq)]
enum RoundStage {
    Start,
    Renames,
    Writes,
    Replacements,
    Removals,
}

/// A change on its way to Keycloak.
pub struct Attempt {
    pub change: Change,
    /// Describes the change for the log, without values. `None` if only the inventory is written.
    pub description: Option<String>,
    place: String,
    name: String,
}

/// Why a change was not made, when others may still work.
pub struct Refusal {
    pub problem: Problem,
    /// Someone else has written since the realm was read.
    pub is_race: bool,
}

impl Convergence {
    pub fn new(declaration: Declaration) -> Self {
        let (findings, made, raced, drifted, refusals) = Default::default();
        Self { declaration, findings, made, raced, drifted, has_restructured: false, refusals }
    }

    pub fn context<'a>(&'a self, live: &'a Live) -> WriteContext<'a> {
        WriteContext { live, desired: &self.declaration.desired, inventory: &self.declaration.inventory }
    }

    /// Records a problem that keeps this round from writing anything.
    pub fn block(&mut self, problem: Problem) {
        let findings = &mut self.findings;
        (findings.admitted, findings.problems, findings.reported) = (false, vec![problem], Vec::new());
    }

    pub fn interrupt(&mut self, problem: Problem) {
        self.block(problem);
        self.findings.was_interrupted = true;
    }

    /// Schedules the changes in `diff`. Its removals must already have `destroys` filled in.
    pub fn start_round(&mut self, mut diff: Diff, live: &Live, server: &ServerInfo) -> Round {
        for change in diff.writes.iter_mut().chain(&mut diff.removals).filter(|change| change.drift) {
            // An object that went missing through our own removal or rename is not drift.
            change.drift = !self.has_restructured || self.drifted.contains(&change.address);
            self.drifted.extend(change.drift.then(|| change.address.clone()));
        }
        let reported = screen(&self.declaration, &mut diff, live, server);
        let Diff { writes, removals, problems, lost, is_in_doubt } = diff;
        (self.findings.admitted, self.findings.problems, self.findings.reported) = (true, problems, reported);
        if live.has(&Address::REALM) {
            self.findings.warnings = self.declaration.all_warnings(live);
        }
        let schedule = self.declaration.judge(live, live).schedule(writes, removals);
        let (stage, progress_before) = (RoundStage::Start, self.progress());
        Round { schedule, lost, stage, queue: VecDeque::new(), progress_before, is_in_doubt }
    }

    fn progress(&self) -> usize {
        self.made.len() + self.raced.len()
    }

    /// Whether another round is needed.
    pub fn needs_another(&self, round: &Round) -> bool {
        self.has_moved(round) || round.is_in_doubt
    }

    /// Whether the round has written anything.
    pub fn has_moved(&self, round: &Round) -> bool {
        self.progress() > round.progress_before
    }

    pub fn next_change(&mut self, round: &mut Round, live: &Live) -> Option<Change> {
        while round.queue.is_empty() && !self.has_moved(round) {
            let (is_clear, schedule) = (self.findings.problems.is_empty(), &mut round.schedule);
            let changes;
            (round.stage, changes) = match round.stage {
                RoundStage::Start if !live.has(&self.declaration.claim.root) => {
                    round.stage = RoundStage::Removals;
                    return self.root_creation(std::mem::take(&mut schedule.writes), live);
                }
                RoundStage::Start => {
                    // Update references to a renamed object in the same stage as the rename, not after the next read.
                    let follows = |it: &Change| {
                        it.is_undeclared && it.action == Action::Update && it.address.kind() != Kind::Client
                    };
                    (
                        RoundStage::Renames,
                        schedule.writes.extract_if(.., |it| it.action == Action::Rename || follows(it)).collect(),
                    )
                }
                RoundStage::Renames => (RoundStage::Writes, std::mem::take(&mut schedule.writes)),
                // Links are replaced despite problems: they contain no data, and a refused write may need the move.
                RoundStage::Writes
                    if is_clear || schedule.replacements.iter().all(|it| it.address.kind().is_link()) =>
                {
                    (RoundStage::Replacements, std::mem::take(&mut schedule.replacements))
                }
                // Remove in reverse order, so that an object goes before what it depends on.
                RoundStage::Replacements if is_clear => {
                    (RoundStage::Removals, schedule.removals.drain(..).rev().collect())
                }
                RoundStage::Writes | RoundStage::Replacements | RoundStage::Removals => return None,
            };
            round.queue = self.with_inventory_first(changes, live);
        }
        round.queue.pop_front()
    }

    /// Returns the change that creates the root (a client with its mappers and scopes), and records the rest.
    fn root_creation(&mut self, mut writes: Vec<Change>, live: &Live) -> Option<Change> {
        let Declaration { claim, desired, inventory, .. } = &mut self.declaration;
        let mut create = writes.extract_if(.., |write| write.address == claim.root).next()?;
        for write in writes.into_iter().filter(|write| write.action == Action::Create) {
            let is_part = write.address.is_of_client()
                && matches!(write.address.kind().descriptor().listing, Listing::WithClient);
            if is_part && write.address.target().is_none_or(|target| live.has(&target)) {
                create.parts.push(write);
            } else {
                inventory.record_creation(&write.address);
            }
        }
        inventory.0.extend(desired.lists().map(|list| (list, Default::default())));
        Some(create)
    }

    /// Returns `changes`, preceded if need be by a write of the inventory that names all that they create. So the new
    /// objects are known as ours even after a crash.
    fn with_inventory_first(&mut self, changes: Vec<Change>, live: &Live) -> VecDeque<Change> {
        let stored = std::cell::LazyCell::new(|| self.declaration.claim.inventory(live).unwrap_or_default());
        let (mut queue, mut new, mut is_news) = (VecDeque::new(), Vec::new(), false);
        let mut refused = Vec::new();
        for change in changes {
            let address = &change.address;
            if refused.iter().any(|parent| address.is_within(parent)) {
                continue;
            }
            // Record even a create that cannot be sent yet, so that it is not later taken for a rename.
            let has_former_name = self.declaration.desired.renamed_from.contains_key(address);
            is_news |=
                change.action == Action::Rename && self.declaration.inventory.has(address) && !stored.has(address);
            if change.action == Action::Create
                && !change.is_undeclared
                && (has_former_name || request::script(self.context(live), &change).is_ok())
            {
                let is_recorded = stored.is_recorded(address);
                // Do not retry a refused create, or each round would record and withdraw it.
                if let Some(refusal) = self.refusals.get(address).filter(|_| !is_recorded) {
                    self.findings.problems.push(refusal.clone());
                    refused.push(address.clone());
                    continue;
                }
                is_news |= !is_recorded;
                new.push(address.clone());
            }
            queue.push_back(change);
        }
        // Values about to be overwritten are stored first too. A write of the root includes the inventory anyway.
        let mut entries =
            self.declaration.inventory.0.iter().filter(|(address, _)| **address != self.declaration.claim.root);
        is_news |= !queue.is_empty() && entries.any(|(address, entry)| entry.has_news(|| stored.0.get(address)));
        new.iter().for_each(|address| self.declaration.inventory.record_creation(address));
        if is_news {
            queue.push_front(self.inventory_change());
        }
        queue
    }

    fn inventory_change(&self) -> Change {
        Change::new(Action::Update, &self.declaration.claim.root, Vec::new())
    }

    /// Reports the removals that were not made. In the last round, returns the write of an outdated inventory.
    pub fn finish_round(&mut self, round: &mut Round, live: &Live) -> Option<Change> {
        let Declaration { claim, inventory, .. } = &self.declaration;
        round.schedule.report(&mut self.findings.problems);
        // A client must not make the whole realm unready by dropping one of its roles.
        if claim.root == Address::REALM {
            self.findings.lost = round.lost.drain(..).map(|problem| problem.message).collect();
        }
        self.findings.problems.append(&mut round.lost);
        if self.needs_another(round) || !live.has(&claim.root) {
            return None;
        }
        let mut inventory = inventory.clone();
        inventory.withdraw(|address| !live.has(address));
        let is_outdated = claim.is_outdated(live, &inventory);
        self.declaration.inventory = inventory;
        is_outdated.then(|| self.inventory_change())
    }

    /// Prepares `change` for sending. `None`, with the problem NotKept, if this reconcile has already made it: Keycloak
    /// has dropped it, or someone has overwritten it.
    pub fn attempt(&mut self, mut change: Change, live: &Live) -> Option<Attempt> {
        let Declaration { claim, inventory, .. } = &self.declaration;
        let (is_root, place) = (change.address == claim.root, change.place());
        let description = (change.action != Action::Update || !change.edits.is_empty()).then(|| change.to_string());
        let name = match &description {
            // Several renames may each update the same field, so the values tell those updates apart.
            Some(description) if change.is_undeclared => {
                digest(&(description, Vec::from_iter(change.edits.iter().map(|it| &it.new))))
            }
            Some(description) => description.clone(),
            None => digest(&(inventory, claim.inventory(live).ok())),
        };
        if self.made.contains(&name) {
            self.findings.repaired.retain(|repaired| *repaired != place);
            let why =
                "Keycloak accepts this and does not keep it. Check the spelling, and what other settings rule out.";
            self.findings.problems.push(Problem::new(Cause::NotKept, why).at(place));
            return None;
        }
        if is_root {
            let mut afterwards: Inventory = inventory.clone();
            afterwards.record(&change);
            change.edits.extend(claim.attributes(live, &afterwards));
        }
        Some(Attempt { change, description, place, name })
    }

    pub fn record(&mut self, attempt: Attempt, result: Result<(), Refusal>, round: &mut Round) {
        let (Attempt { change, description, place, name }, inventory) = (attempt, &mut self.declaration.inventory);
        let Err(Refusal { problem, is_race }) = result else {
            if change.action == Action::Remove && !self.declaration.desired.has(&change.address) {
                inventory.expect_gone(&change.address);
            } else {
                inventory.record(&change);
            }
            self.has_restructured |= matches!(change.action, Action::Remove | Action::Rename);
            self.findings.repaired.extend(change.drift.then_some(place));
            self.findings.destroyed.extend((!change.destroys.is_empty()).then(|| change.loss()));
            self.made.insert(name);
            return;
        };
        let explain = change.address.kind().descriptor().quirks.explain;
        let why = explain(&self.declaration.desired, &change, &problem.message).unwrap_or(problem.message);
        let problem = Problem::new(problem.cause, why).at(place);
        if change.action == Action::Rename {
            round.queue.retain(|later| !later.is_undeclared);
        }
        if change.action == Action::Create && !is_race {
            // Skip the changes inside the object, which would only report that it does not exist.
            round.queue.retain(|later| !later.address.is_within(&change.address));
        }
        if description.is_none() {
            // The inventory was not written, so skip the creates that it would have recorded.
            let (dropped, kept): (VecDeque<_>, _) =
                round.queue.drain(..).partition(|change| change.action == Action::Create);
            inventory.withdraw(|address| dropped.iter().any(|change| change.address == *address));
            round.queue = kept;
        } else if change.action == Action::Remove && round.stage == RoundStage::Replacements {
            // The object was not removed, so skip the writes that were to replace it.
            round.queue.retain(|change| change.action == Action::Remove);
        } else if change.action == Action::Create && inventory.withdraw(|address| *address == change.address) {
            self.refusals.insert(change.address, problem.clone());
        }
        self.raced.extend(is_race.then_some(name));
        let is_lost = change.drift && problem.cause == Cause::MissingReference;
        if is_lost { &mut round.lost } else { &mut self.findings.problems }.push(problem);
    }

    /// Takes note that the client's Secret now holds `secret`.
    pub fn record_published(&mut self, secret: Option<String>) {
        let own = &mut self.declaration.secret;
        let before = std::mem::replace(&mut own.published, secret);
        if (own.rotation.is_some() || own.request.is_some()) && before != own.published {
            self.findings.rotated |= before.is_some();
            self.made.insert(format!("publish {}", before.is_some()));
        }
    }
}

/// Takes out of `diff` what names something unknown, and the drift that is only reported. Returns that drift.
pub fn screen(declaration: &Declaration, diff: &mut Diff, live: &Live, server: &ServerInfo) -> Vec<String> {
    let lists = [&mut diff.writes, &mut diff.removals].into_iter();
    let reported = lists.flat_map(|changes| changes.extract_if(.., |change| declaration.only_reports(change)));
    let reported = reported.map(|change| change.place()).collect();
    diff.writes.retain_mut(|change| {
        let mut problems = Vec::new();
        let is_due = references::check(change, live, server, &mut problems);
        // Someone else removed an object that the change names. As with a lost link, other changes go on.
        diff.lost.extend(problems.extract_if(.., |it| change.drift && it.cause == Cause::MissingReference));
        diff.problems.extend(problems);
        is_due
    });
    // Do not remove an object in order to recreate it if the create cannot be made.
    diff.removals.retain(|removal| {
        !declaration.desired.has(&removal.address) || diff.writes.iter().any(|write| write.address == removal.address)
    });
    reported
}
