//! The guards around a drain, and the standby.

use std::time::Duration;

use states::Reason::*;
use states::{Guard, Observation, Outcome, Plan, State, step};

use crate::cluster::{Event, Role};
use crate::world::{World, assert_says};

const ALL: &[Guard] = &[Guard::Preflight, Guard::BackupTrial, Guard::Rehearsal, Guard::Backup];

fn upgrading() -> World {
    let mut world = World::running("26.6.4", 2);
    world.edit(|wish| (wish.guards, wish.standby) = (ALL, true)).set_version("26.7.0");
    world
}

/// The plan, if the pod that runs for `guard` were `age` seconds old and had this outcome.
fn with_outcome(guard: Guard, outcome: Outcome, age: u64) -> Plan {
    let mut world = upgrading();
    assert!((0..40).any(|_| world.round().create_guard.is_some_and(|created| created.guard == guard)));
    let mut observed = world.observed();
    let pod = observed.guards.iter_mut().find(|pod| pod.guard == guard).unwrap();
    (pod.outcome, pod.age) = (outcome, Duration::from_secs(age));
    step(State::Draining, &observed).1
}

#[test]
fn the_order_is_preflight_rehearsal_window_stop_backup() {
    let mut world = upgrading();
    assert_eq!(world.edit(|wish| wish.window_closed = true).reasons(), [Preflight, Rehearsing, WaitingForWindow]);
    let plan = world.settle();
    assert_says(&plan, WaitingForWindow, &["26.7.0 waits until Saturday"]);
    assert_eq!((plan.recheck, plan.report.rehearsal), (Duration::from_secs(9), Some(Duration::from_secs(7))));
    assert_eq!((world.status.state, world.serving()), (State::Pending, vec!["26.6.4"; 2]));

    world.edit(|wish| wish.window_closed = false);
    assert_eq!(world.clone().run_until(Recreating).report.backup.as_deref(), Some("26.6.4"));
    assert_eq!(world.reasons(), [Stopping, BackingUp, Recreating, Converged]);
    assert_eq!(world.cluster.pods.len(), 2);
}

#[test]
fn a_window_that_closes_holds_the_stop_but_not_one_that_has_begun() {
    let mut world = upgrading();
    world.run_until(Rehearsing);
    assert_eq!(world.edit(|wish| wish.window_closed = true).reasons(), [WaitingForWindow]);
    world.edit(|wish| wish.window_closed = false).run_until(Stopping);
    assert_eq!(world.edit(|wish| wish.window_closed = true).whole_pass().report.reason, Stopping);
    assert_eq!(world.settle().report.reason, Converged);
}

#[test]
fn a_scale_up_that_was_cut_off_at_the_point_of_no_return_waits_for_no_window() {
    let mut world = World::running("26.6.4", 1);
    world.edit(|wish| wish.replicas = 0).set_version("26.7.0").settle();
    world.edit(|wish| wish.replicas = 1);
    let before = world.cluster.clone();
    world.run_until(Recreating);
    world.cluster = before;
    assert_eq!(world.edit(|wish| wish.window_closed = true).reasons(), [Recreating, Converged]);
}

#[test]
fn a_roll_ignores_the_window_and_the_guards() {
    let mut world = upgrading();
    let reasons =
        world.edit(|wish| (wish.window_closed, wish.build.secrets) = (true, 1)).set_version("26.6.4").reasons();
    assert_eq!(reasons, [RollingUpdate, Converged]);
}

#[test]
fn scaling_and_changed_secrets_reach_the_old_version_until_the_stop() {
    let mut world = upgrading();
    world.edit(|wish| wish.window_closed = true).settle();
    world.edit(|wish| (wish.replicas, wish.build.secrets) = (3, 1)).settle();
    assert_eq!(world.serving(), ["26.6.4"; 3]);
    assert!(world.cluster.servers().all(|pod| pod.build.secrets == 1));
}

#[test]
fn a_failed_guard_leaves_the_old_version_serving_until_it_is_forced() {
    let reasons = [PreflightFailed, PreflightFailed, RehearsalFailed, BackupFailed];
    for (&guard, reason) in ALL.iter().zip(reasons) {
        let mut world = upgrading();
        world.failing.1 = Some(guard);
        assert_says(&world.settle(), reason, &[&format!("Pod kc-{guard} crashes. Correct"), "reconcile-force"]);
        assert_eq!(world.cluster.pods.iter().filter_map(|pod| pod.guard()).collect::<Vec<_>>(), [guard]);
        world.failing.1 = None;
        world.edit(|wish| wish.replicas = 3).erase_status().settle();
        assert_eq!((world.status.state, world.serving()), (State::Failed, vec!["26.6.4"; 3]));

        assert_eq!(world.clone().set_version("26.6.4").settle().report.reason, Converged);
        world.edit(|wish| wish.force += 1).settle();
        assert_eq!(world.serving(), ["26.7.0"; 3]);
    }
}

#[test]
fn a_guard_that_cannot_begin_or_never_ends_fails_in_time() {
    let stuck = || Outcome::NoImage("cannot pull x".to_owned());
    assert_says(&with_outcome(Guard::Preflight, stuck(), 29), Preflight, &["cannot pull x"]);
    let failed = with_outcome(Guard::Preflight, stuck(), 30);
    assert_says(&failed, PreflightFailed, &["cannot pull x"]);
    assert_eq!((failed.record.failure, failed.delete_pods), (None, Vec::new()), "the kubelet may yet pull it");
    assert!(with_outcome(Guard::Backup, stuck(), 30).record.failure.is_some());
    assert_says(&with_outcome(Guard::Rehearsal, Outcome::Running, 1799), Rehearsing, &[]);
    assert_says(&with_outcome(Guard::Rehearsal, Outcome::Running, 1800), RehearsalFailed, &["startTimeout"]);
}

#[test]
fn with_no_room_the_preflight_waits_and_the_backup_fails() {
    let no_room = || Outcome::NoRoom("cannot be scheduled".to_owned());
    assert_says(&with_outcome(Guard::Preflight, no_room(), 9999), NoRoom, &["preflight: false", "scheduled"]);
    assert_says(&with_outcome(Guard::Backup, no_room(), 29), NoRoom, &["remove backup"]);
    assert_says(&with_outcome(Guard::Backup, no_room(), 30), BackupFailed, &["scheduled"]);

    let mut world = upgrading();
    let refusals = Vec::from_iter(ALL.iter().map(|&guard| (guard, "quota".to_owned())));
    let refused =
        |world: &World| step(State::Draining, &Observation { refusals: refusals.clone(), ..world.observed() }).1;
    assert_says(&refused(&world), NoRoom, &["preflight: false", "quota"]);
    assert_eq!(refused(&world).create_guard, None);
    world.run_until(BackingUp);
    world.cluster.pods.retain(|pod| pod.guard() != Some(Guard::Backup));
    assert_says(&refused(&world), BackupFailed, &["quota"]);
}

#[test]
fn the_standby_starts_alone_and_hands_over_with_no_second_gap() {
    let mut world = upgrading();
    let start = world.run_until(Recreating);
    assert_eq!((start.start_standby.as_deref(), start.workload.unwrap().replicas), (Some("kc-preflight"), 0));
    assert_eq!(world.whole_pass().workload.unwrap().replicas, 0);
    assert!(world.plans().iter().all(|plan| plan.report.serving_version.as_deref() == Some("26.7.0")));
}

#[test]
fn without_a_standby_or_with_a_broken_one_the_stateful_set_starts() {
    let start = upgrading().edit(|wish| wish.standby = false).run_until(Recreating);
    assert_eq!((start.start_standby, start.workload.unwrap().replicas), (None, 1));

    let mut world = upgrading();
    world.run_until(Recreating);
    world.happen(Event::Fail(world.cluster.pods.iter().position(|pod| pod.role == Role::Standby).unwrap()));
    assert_eq!(world.reasons(), [Recreating, Converged]);
}

#[test]
fn after_a_restore_the_newer_version_is_never_started_again() {
    let mut world = upgrading();
    world.settle();
    world.edit(|wish| wish.replicas = 0).settle();
    world
        .edit(|wish| (wish.allow_downgrade, wish.replicas, wish.window_closed) = (true, 2, true))
        .set_version("26.6.4");
    assert_eq!(world.clone().reasons(), [Preflight, BackingUp, Recreating, Converged]);
    world.failing.1 = Some(Guard::Backup);
    assert_eq!((world.settle().report.reason, world.cluster.servers().count()), (BackupFailed, 0));
}

#[test]
fn a_database_that_is_taken_over_from_an_earlier_minor_is_backed_up_first() {
    let mut world = World::default();
    world.edit(|wish| (wish.replicas, wish.existing_version, wish.guards) = (1, "26.6.4", ALL));
    assert_eq!(world.clone().set_version("26.6.9").reasons(), [Starting, Converged]);
    assert_eq!(world.set_version("26.7.0").reasons(), [Preflight, Rehearsing, BackingUp, Recreating, Converged]);
}

fn waiting_for_saturday() -> World {
    let mut world = upgrading();
    world.edit(|wish| (wish.replicas, wish.window_closed) = (1, true)).settle();
    world
}

#[test]
fn whatever_takes_the_old_version_down_it_comes_back_and_the_upgrade_goes_on_waiting() {
    let mishaps: [fn(&mut World); 3] = [
        |world| world.happen(Event::Evict(0)),
        |world| {
            world.edit(|wish| wish.replicas = 0).settle();
            world.edit(|wish| wish.replicas = 1);
        },
        |world| {
            world.cluster.pods.clear();
            world.erase_status();
        },
    ];
    for mishap in mishaps {
        let mut world = waiting_for_saturday();
        mishap(&mut world);
        assert_eq!(
            (world.settle().report.reason, world.serving(), world.truth.database),
            (WaitingForWindow, vec!["26.6.4"], "26.6.4")
        );
    }
}

#[test]
fn if_the_old_version_cannot_come_back_the_status_names_the_way_on() {
    let mut world = waiting_for_saturday();
    world.failing.0 = Some("26.6.4");
    world.happen(Event::Fail(0));
    assert_says(&world.settle(), WaitingForWindow, &["26.6.4 does not come back", "kc-0 crashes", "remove window"]);
    assert_eq!(world.edit(|wish| wish.window_closed = false).settle().report.reason, Converged);
}

#[test]
fn a_database_that_was_put_back_by_hand_is_not_migrated_past_the_guards() {
    let mut world = World::running("26.7.0", 1);
    world.edit(|wish| (wish.replicas, wish.guards) = (0, &[Guard::DatabaseCheck, Guard::Backup])).settle();
    world.truth.database = "26.6.4";
    assert_eq!(world.edit(|wish| wish.replicas = 1).reasons(), [Preflight, BackingUp, Recreating, Converged]);
}
