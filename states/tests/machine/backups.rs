//! Scheduled backups, and the copy before a stop.

use std::time::Duration;

use states::Reason::*;
use states::{Guard, Plan, State, step};

use crate::cluster::Event;
use crate::world::{World, assert_says};

fn created(plans: &[Plan], guard: Guard) -> usize {
    plans.iter().filter(|plan| plan.create_guard.as_ref().is_some_and(|pod| pod.guard == guard)).count()
}

fn has_pod(world: &World, guard: Guard) -> bool {
    world.cluster.pods.iter().any(|pod| pod.guard() == Some(guard))
}

#[test]
fn each_run_is_made_once_also_while_an_upgrade_waits_or_is_blocked() {
    let mut world = World::running("26.6.4", 1);
    for (run, version) in [(1, "26.6.4"), (2, "26.7.0"), (3, "26.5.7"), (4, "unknown")] {
        let plans = world.edit(|wish| (wish.backup_run, wish.window_closed) = (run, true)).set_version(version).plans();
        assert_eq!((created(&plans, Guard::ScheduledBackup), world.cluster.pods.len()), (1, 1), "{version}");
    }
    assert_eq!(created(&world.erase_status().plans(), Guard::ScheduledBackup), 0);
    assert_eq!(
        created(&world.edit(|wish| (wish.backup_run, wish.paused) = (5, true)).plans(), Guard::ScheduledBackup),
        0
    );
}

#[test]
fn one_that_fails_stops_nothing_is_told_once_and_is_tried_again() {
    let mut world = World::running("26.6.4", 1);
    world.edit(|wish| wish.backup_run = 1).failing.1 = Some(Guard::ScheduledBackup);
    let plans = world.plans();
    assert_eq!(plans.iter().flat_map(|plan| &plan.events).filter(|event| event.reason == BackupFailed).count(), 1);
    assert!(plans.iter().all(|plan| plan.report.ready));

    let mut later = world.observed();
    later.guards[0].age = Duration::from_mins(5);
    assert_eq!(step(State::Ready, &later).1.delete_pods, ["kc-scheduled-backup"]);
    world.edit(|wish| wish.backup_run = 2).failing.1 = None;
    assert_eq!(world.settle().record.scheduled.unwrap().failure, None);
}

#[test]
fn a_migration_never_waits_for_one() {
    for version in ["26.6.4", "26.7.0"] {
        let mut world = World::running("26.6.3", 1);
        world.edit(|wish| wish.backup_run = 1).whole_pass();
        assert!(world.set_version(version).whole_pass().delete_pods.contains(&"kc-scheduled-backup".into()));
        assert_eq!(created(&world.plans(), Guard::ScheduledBackup), 1);
    }
}

#[test]
fn a_pod_with_the_wrong_tools_is_replaced_and_proves_nothing() {
    let mut world = World::running("26.6.4", 1);
    world.edit(|wish| wish.guards = &[Guard::BackupTrial]).set_version("26.7.0").whole_pass();
    world.happen(Event::Pass(1));
    let mut observed = world.observed();
    observed.guards[0].findings.needs_image = Some("postgres:15".into());
    let plan = step(State::Draining, &observed).1;
    assert_eq!((plan.report.reason, &plan.delete_pods[..]), (Preflight, &["kc-backup-trial".into()][..]));
    assert_eq!(plan.record.database_image.as_deref(), Some("postgres:15"));
}

#[test]
fn the_copy_is_made_in_the_window_and_its_pod_finishes_the_backup() {
    let mut world = World::running("26.6.4", 1);
    world.edit(|wish| wish.guards = &[Guard::BackupCopy, Guard::Backup]).set_version("26.7.0").whole_pass();
    assert!(has_pod(&world, Guard::BackupCopy));
    world.edit(|wish| wish.window_closed = true).settle();
    assert!(!has_pod(&world, Guard::BackupCopy));
    let backup = world.edit(|wish| wish.window_closed = false).run_until(BackingUp).create_guard.unwrap();
    assert_eq!(backup.input.as_deref(), Some("kc-backup-copy"));
}

#[test]
fn a_wait_that_would_pass_the_hold_timeout_is_announced_before_the_stop() {
    let mut world = World::running("26.6.4", 1);
    world.edit(|wish| (wish.guards, wish.window_closed) = (&[Guard::Rehearsal, Guard::Holder, Guard::Backup], true));
    assert!(!world.set_version("26.7.0").settle().report.message.contains("holdTimeout"));
    world.record.backup_wait_seconds = Some(54);
    assert_says(&world.settle(), WaitingForWindow, &["wait for 60s", "to take 61s", "holdTimeout"]);
    let starting = world.edit(|wish| wish.window_closed = false).run_until(StartingHolder);
    assert!(starting.events.iter().any(|event| event.reason == LongWaitExpected && event.warning));
}

#[test]
fn a_restore_marks_the_backup_before_it_and_is_followed_by_another() {
    let mut world = World::running("26.7.0", 1);
    world.edit(|wish| (wish.backup_run, wish.guards) = (1, &[Guard::Backup])).settle();
    let plans = world.edit(|wish| wish.restore_from = "26.6.4").set_version("26.6.4").plans();
    assert!(
        plans.iter().flat_map(|plan| &plan.create_guard).any(|pod| pod.guard == Guard::Backup && pod.is_before_restore)
    );
    assert_eq!(created(&plans, Guard::ScheduledBackup), 1);
}
