//! Every order of passes, crashes, pod events, faults and edits, up to a number of the last two.
//! `make soak` raises those numbers through `MODEL_DEPTH`, except for two runs that would take tens of millions of states.

use std::collections::{BTreeSet, HashSet};
use std::sync::{Arc, Mutex};

use stateright::{Checker, HasDiscoveries, Model, Property};
use states::{Guard, LATEST, Reason, Transition};

use crate::cluster::Event;
use crate::operator::Flaw;
use crate::takeover::{self, taking_over};
use crate::world::World;
use crate::{diagram, rules};

/// What an instance with a database gets unless its spec says otherwise.
const DEFAULT: &[Guard] = &[Guard::Preflight, Guard::DatabaseCheck, Guard::CompatibilityCheck, Guard::Holder];
/// What the docs advise, together with a window and `onFailure: Restore`.
const PRODUCTION: &[Guard] = &[
    Guard::Preflight,
    Guard::DatabaseCheck,
    Guard::CompatibilityCheck,
    Guard::BackupTrial,
    Guard::Rehearsal,
    Guard::BackupCopy,
    Guard::Holder,
    Guard::Backup,
];
const BACKUPS: &[Guard] = &[Guard::BackupTrial, Guard::Backup];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Action {
    Step,
    Crash,
    Cluster(Event),
    OpenWindow,
    TakeNodeOutOfService,
    Disturb(Disturbance),
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Disturbance {
    Fault(Event),
    EraseStatus,
    Version(&'static str),
    Replicas(u32),
    ChangeSecret,
    ToggleSecretMissing,
    TogglePause,
    CloseWindow,
    AllowDowngrade,
    Force,
    ToggleRestore,
    ToggleHandBack,
    ScaleOldUp,
}

struct Exploration {
    start: World,
    disturbances: u8,
    transitions: Arc<Mutex<BTreeSet<Transition>>>,
    /// The hashes of worlds that are known to come to rest, and to serve while they wait.
    known: [Mutex<HashSet<u64>>; 2],
}

impl Model for Exploration {
    /// With the number of disturbances that are left.
    type State = (World, u8);
    type Action = Action;

    fn init_states(&self) -> Vec<Self::State> {
        vec![(self.start.clone(), self.disturbances)]
    }

    fn actions(&self, (world, left): &Self::State, actions: &mut Vec<Action>) {
        use Disturbance::*;
        actions.push(Action::Step);
        actions.extend(world.pass.is_some().then_some(Action::Crash));
        actions.extend(world.wish.window_closed.then_some(Action::OpenWindow));
        actions.extend(world.cluster.pods.iter().any(|pod| pod.lost).then_some(Action::TakeNodeOutOfService));
        actions.extend(
            [Event::Observe, Event::Manage].into_iter().chain(world.cluster.ordered_progress()).map(Action::Cluster),
        );
        if *left > 0 {
            let versions = ["26.6.3", "26.6.4", "26.7.0", "26.8.0", "unknown"].map(Version);
            let others =
                [EraseStatus, ChangeSecret, ToggleSecretMissing, TogglePause, CloseWindow, AllowDowngrade, Force];
            actions.extend(world.wish.guards.contains(&Guard::BackupTrial).then_some(Action::Disturb(ToggleRestore)));
            actions.extend(world.cluster.old.iter().flat_map(|_| [ToggleHandBack, ScaleOldUp].map(Action::Disturb)));
            let loses_nodes = world.wish.guards.starts_with(&DEFAULT[..2]);
            let first_server = world.cluster.pods.iter().position(|pod| pod.guard().is_none()).filter(|_| loses_nodes);
            let faults = world.cluster.faults().into_iter().chain(first_server.map(Event::Lose)).map(Fault);
            actions.extend(faults.chain(versions).chain([0, 1, 2].map(Replicas)).chain(others).map(Action::Disturb));
        }
    }

    fn next_state(&self, (before, left): &Self::State, action: Action) -> Option<Self::State> {
        let mut world = before.clone();
        match action {
            Action::Step => {
                let path = world.advance_pass().map(|plan| plan.path).unwrap_or_default();
                self.transitions.lock().unwrap().extend(path);
            }
            Action::Crash => world.pass = None,
            Action::Cluster(event) => world.happen(event),
            Action::OpenWindow => world.wish.window_closed = false,
            Action::TakeNodeOutOfService => world.cluster.pods.retain(|pod| !pod.lost),
            Action::Disturb(disturbance) => disturb(&mut world, disturbance),
        }
        match action {
            Action::Disturb(_) => (world != *before).then(|| (world, left - 1)),
            _ => Some((world, *left)),
        }
    }

    fn properties(&self) -> Vec<Property<Self>> {
        vec![
            Property::always("safety", |_, (world, _): &Self::State| world.truth.broken_rule.is_none()),
            // Not `eventually`, which misses loops.
            Property::always(rules::REST, |model: &Self, (world, _): &Self::State| {
                !is_judged(world, rules::REST) || world.comes_to_rest(&mut model.known[0].lock().unwrap())
            }),
            Property::always(rules::COMES_BACK, |model: &Self, (world, _): &Self::State| {
                !is_judged(world, rules::COMES_BACK) || world.serves_while_it_waits(&mut model.known[1].lock().unwrap())
            }),
        ]
    }
}

/// For the rules that let the world run on. A pass under way can always crash, so it adds nothing.
fn is_judged(world: &World, rule: &str) -> bool {
    world.pass.is_none() && world.truth.only_rule.is_none_or(|only| only == rule)
}

fn disturb(world: &mut World, disturbance: Disturbance) {
    world.edit(|wish| match disturbance {
        Disturbance::Version(version) => wish.build.version = version,
        Disturbance::Replicas(replicas) => wish.replicas = replicas,
        Disturbance::ChangeSecret => wish.build.secrets += 1,
        Disturbance::ToggleSecretMissing => wish.secret_missing ^= true,
        Disturbance::TogglePause => wish.paused ^= true,
        Disturbance::CloseWindow => wish.window_closed = true,
        Disturbance::AllowDowngrade => wish.allow_downgrade = true,
        Disturbance::Force => wish.force += 1,
        Disturbance::ToggleRestore => wish.restore_from = if wish.restore_from.is_empty() { "26.6.3" } else { "" },
        Disturbance::ToggleHandBack => wish.hand_back ^= true,
        Disturbance::Fault(_) | Disturbance::EraseStatus | Disturbance::ScaleOldUp => {}
    });
    match disturbance {
        Disturbance::Fault(event) => world.happen(event),
        Disturbance::EraseStatus => drop(world.erase_status()),
        Disturbance::ScaleOldUp => world.scale_old_up(),
        _ => {}
    }
}

/// 26.6.3 runs, and the spec has just changed to `target`.
fn upgrading(replicas: u32, target: &'static str, guards: &'static [Guard]) -> World {
    let mut world = World::running("26.6.3", replicas);
    world.edit(|wish| (wish.build.version, wish.guards, wish.standby) = (target, guards, true));
    world
}

/// The upgrade waits for its window.
fn in_production(replicas: u32) -> World {
    let mut world = upgrading(replicas, "26.7.0", PRODUCTION);
    world.edit(|wish| (wish.window_closed, wish.restore_on_failure) = (true, true));
    world
}

/// The version was changed at zero replicas.
fn scaling_up() -> World {
    let mut world = in_production(1);
    world.edit(|wish| wish.replicas = 0).settle();
    world.edit(|wish| wish.replicas = 1);
    world
}

/// 26.7.0 runs, and the spec has just asked for 26.6.3 and its backup.
fn restoring() -> World {
    let mut world = World::running("26.7.0", 1);
    world.edit(|wish| (wish.build.version, wish.restore_from, wish.guards) = ("26.6.3", "26.6.3", BACKUPS));
    world
}

/// 26.7.0 has just been started, after a backup.
fn may_roll_back() -> World {
    let mut world = upgrading(1, "26.7.0", BACKUPS);
    world.edit(|wish| wish.restore_on_failure = true).run_until(Reason::Recreating);
    world
}

fn changing_the_cache_file() -> World {
    let mut world = upgrading(2, "26.6.4", &[Guard::DatabaseCheck, Guard::CompatibilityCheck]);
    world.wish.build.cache_file = 1;
    world
}

/// The transitions that were taken, or the rule that was broken.
fn explore(start: World, disturbances: u8) -> Result<BTreeSet<Transition>, &'static str> {
    let transitions = Arc::default();
    let model = Exploration { start, disturbances, transitions: Arc::clone(&transitions), known: Default::default() };
    let checker = model.checker().finish_when(HasDiscoveries::Any).spawn_bfs().join();
    println!("{} states", checker.unique_state_count());
    match checker.discoveries().into_iter().max_by_key(|(name, _)| *name) {
        Some((name, path)) => {
            let rule = path.last_state().0.truth.broken_rule.unwrap_or(name);
            print_story(path.into_vec().into_iter().map(|((world, _), action)| (world, action)));
            Err(rule)
        }
        None => Ok(transitions.lock().unwrap().clone()),
    }
}

/// Each action of a counterexample, and the cluster whenever it has changed.
fn print_story(path: impl Iterator<Item = (World, Option<Action>)>) {
    let mut last = String::new();
    for (world, action) in path {
        let set = world.cluster.set.map(|set| (set.spec, set.upgrade, set.observed));
        let pods: Vec<_> = world.cluster.pods.iter().map(|pod| (pod.name(), pod.build.version, pod.phase)).collect();
        let now = format!("\n  {:?}, {set:?}\n  {pods:?}\n  {:?}", world.status.reason, world.cluster.old);
        if now != last {
            println!("{now}");
            last = now;
        }
        action.inspect(|action| print!("{action:?} "));
    }
}

fn depth() -> u8 {
    std::env::var("MODEL_DEPTH").map_or(1, |depth| depth.parse().unwrap())
}

#[test]
fn the_rules_hold_through_a_plain_drain() {
    explore(upgrading(2, "26.7.0", &[]), depth() + 1).unwrap();
}

#[test]
fn the_rules_hold_through_a_roll() {
    explore(upgrading(2, "26.6.4", &[]), depth() + 1).unwrap();
}

#[test]
fn the_rules_hold_through_a_standby() {
    explore(upgrading(1, "26.7.0", &[Guard::Preflight]), 2).unwrap();
}

#[test]
fn the_rules_hold_with_the_default_guards() {
    explore(upgrading(2, "26.7.0", DEFAULT), depth()).unwrap();
}

#[test]
fn the_rules_hold_through_a_recovery_from_the_latest_backup() {
    let mut start = World::default();
    start.edit(|wish| (wish.replicas, wish.restore_from, wish.guards) = (1, LATEST, &[Guard::DatabaseCheck]));
    start.set_version("26.6.4").truth.newest_backup = "26.6.3";
    explore(start, depth()).unwrap();
}

#[test]
fn the_rules_hold_through_a_scale_up() {
    explore(scaling_up(), depth() - 1).unwrap();
}

#[test]
fn the_rules_hold_through_a_roll_of_one_replica() {
    explore(upgrading(1, "26.6.4", &[Guard::Holder]), depth()).unwrap();
}

#[test]
fn the_rules_hold_through_an_automatic_patch() {
    for rolls in [true, false] {
        explore(crate::patches::following(rolls, &[Guard::DatabaseCheck]), depth()).unwrap();
    }
}

#[test]
fn the_rules_hold_through_a_takeover_in_one_cluster() {
    explore(taking_over(2, "26.6.3", takeover::JOINING), depth()).unwrap();
}

#[test]
fn the_rules_hold_through_a_takeover_with_a_full_stop() {
    for start in [takeover::walled_off(), taking_over(1, "26.7.0", takeover::MIGRATING)] {
        explore(start, depth()).unwrap();
    }
}

#[test]
fn the_rules_hold_through_the_checks() {
    explore(changing_the_cache_file(), depth()).unwrap();
}

#[test]
fn the_rules_hold_through_a_recovery() {
    for embedded_database in [false, true] {
        let mut start = World::running("26.6.3", 1);
        (start.wish.embedded_database, start.status.has_access) = (embedded_database, Some(false));
        explore(start, depth()).unwrap();
    }
}

#[test]
fn the_rules_hold_in_production_and_on_the_way_back_and_the_diagrams_show_each_transition() {
    let mut replaced_by_hand = upgrading(1, "26.7.0", &[Guard::DatabaseCheck]);
    (replaced_by_hand.truth.database, replaced_by_hand.truth.downgrade_was_allowed) = ("26.8.0", true);
    let deepened = [restoring(), may_roll_back(), World::running("26.6.3", 1)].map(|it| (it, depth()));
    let starts = deepened.into_iter().chain([(in_production(1), 1), (replaced_by_hand, 0)]);
    let explored = starts.map(|(start, depth)| explore(start, depth).unwrap());
    diagram::assert_current(&explored.flatten().collect());
}

#[test]
fn every_rule_fails_when_what_keeps_it_is_taken_away() {
    let minor = |replicas, guards| upgrading(replicas, "26.7.0", guards);
    let failing_backup = World { failing: (None, Some(Guard::Backup)), ..minor(1, &[Guard::Backup]) };
    let mut newer_database = World::default();
    newer_database.edit(|wish| (wish.replicas, wish.guards) = (1, &[Guard::DatabaseCheck])).set_version("26.6.4");
    newer_database.truth.database = "26.7.0";
    // The last of each is the number of disturbances that it takes.
    let cases = [
        (rules::ONE_MINOR, Flaw::TheControllerIsAssumedUpToDate, minor(2, &[Guard::Preflight]), 2),
        (rules::ONE_MINOR, Flaw::TheAnswersAreIgnored, changing_the_cache_file(), 0),
        (rules::ONE_CLUSTER, Flaw::TheOldPodsAreIgnored, takeover::walled_off(), 0),
        (rules::ONE_CLUSTER, Flaw::TheOldPodsAreAssumedReachable, takeover::walled_off(), 0),
        (rules::HELD, Flaw::TheServiceSwitchesAtOnce, taking_over(1, "26.6.3", takeover::JOINING), 0),
        (rules::FLOOR, Flaw::TheFloorIsNotStored, minor(1, &[]), 2),
        (rules::FLOOR, Flaw::TheAnswersAreIgnored, newer_database, 0),
        (rules::PAUSE, Flaw::ThePauseIsIgnored, minor(1, &[]), 1),
        (rules::HOLD, Flaw::EveryStatefulSetCountsAsDrained, minor(1, &[]), 1),
        (rules::CONVERGENCE, Flaw::TerminatingPodsAreIgnored, minor(1, &[]), 2),
        (rules::CONVERGENCE, Flaw::PodsComeFromACache, minor(1, &[]), 2),
        (rules::CONVERGENCE, Flaw::TheStandbyIsIgnored, minor(1, &[Guard::Preflight]), 2),
        (rules::KSTATUS, Flaw::ReadyOutlastsAnEdit, minor(1, &[]), 1),
        (rules::GUARDED, Flaw::TheWindowIsIgnored, minor(1, &[]), 1),
        (rules::PROVEN, Flaw::GuardsAreSkippedWhileNothingServes, in_production(1), 1),
        (rules::PROVEN, Flaw::GuardsAreSkippedWhileNothingServes, scaling_up(), 0),
        (rules::PROVEN, Flaw::ADatabaseCheckThatFailsIsSkipped, minor(1, &[Guard::DatabaseCheck]), 1),
        (rules::COMES_BACK, Flaw::TheOldVersionStaysAtZero, scaling_up(), 0),
        (rules::BACKUP, Flaw::AGuardPassesWhenItStarts, minor(1, &[Guard::Backup]), 0),
        (rules::ALONE, Flaw::TerminatingPodsAreIgnored, minor(1, &[Guard::Preflight]), 0),
        (rules::HELD, Flaw::AGuardPassesWhenItStarts, minor(1, &[Guard::Holder]), 0),
        (rules::HELD, Flaw::TheHolderGoesWithTheOldPods, minor(1, &[Guard::Holder]), 0),
        (rules::RESTORE_ALONE, Flaw::ARestoreThatIsDeletedIsIgnored, restoring(), 2),
        (rules::RESTORE_ONCE, Flaw::ARestoreIsNotNoted, restoring(), 0),
        (rules::ROLLBACK, Flaw::ItIsForgottenThatAPodServed, may_roll_back(), 1),
        (rules::REST, Flaw::AnOldBackupCounts, minor(1, &[Guard::Backup]), 2),
        (rules::REST, Flaw::AFailureIsNotStored, failing_backup, 0),
    ];
    assert_eq!(rules::ALL.iter().find(|rule| cases.iter().all(|(shown, ..)| shown != *rule)), None);
    for (rule, flaw, mut start, disturbances) in cases {
        (start.flaw, start.truth.only_rule) = (Some(flaw), Some(rule));
        assert_eq!(explore(start, disturbances).map(drop), Err(rule), "{flaw:?}");
    }
}
