//! The way back, by `restoreFrom` and by `onFailure: Restore`.

use states::Reason::*;
use states::{Guard, Record, State};

use crate::cluster::{Event, Role};
use crate::world::{World, assert_says};

const GUARDS: &[Guard] = &[Guard::Preflight, Guard::DatabaseCheck, Guard::BackupTrial, Guard::Rehearsal, Guard::Backup];

fn upgrading() -> World {
    let mut world = World::running("26.6.4", 2);
    world.edit(|wish| (wish.guards, wish.standby) = (GUARDS, true)).set_version("26.7.0");
    world
}

fn going_back(version: &'static str, backup: &'static str) -> World {
    let mut world = upgrading();
    world.settle();
    world.edit(|wish| (wish.restore_from, wish.window_closed) = (backup, true)).set_version(version);
    world
}

#[test]
fn a_restore_backs_up_lowers_the_floor_and_never_happens_again() {
    let mut world = going_back("26.6.4", "26.6.4");
    assert_eq!(world.reasons(), [Preflight, Stopping, BackingUp, Restoring, Recreating, Converged]);
    assert_eq!((world.truth.database, world.serving()), ("26.6.4", vec!["26.6.4"; 2]));
    assert_eq!(world.record.floor.lowest(), states::Version::parse("26.6.4"));
    assert_eq!(world.erase_status().reasons(), [Converged]);

    world.edit(|wish| wish.window_closed = false).set_version("26.7.0").settle();
    world.record = Record::default();
    assert!(!world.erase_status().reasons().contains(&Stopping), "the database remembers");
    assert_eq!(world.truth.database, "26.7.0");
}

#[test]
fn a_backup_that_the_target_cannot_read_is_refused_while_the_server_runs() {
    let mut world = going_back("26.6.3", "26.6.4");
    assert_says(&world.settle(), RestoreFailed, &["from Keycloak 26.6.4", "26.6.3 cannot read"]);
    assert_eq!(world.serving(), ["26.7.0"; 2]);
}

#[test]
fn after_a_restore_that_fails_the_version_that_ran_comes_back() {
    for guard in [Guard::RestoreTrial, Guard::Restore] {
        let mut world = going_back("26.6.4", "26.6.4");
        world.failing.1 = Some(guard);
        assert_says(&world.settle(), RestoreFailed, &["was not put in place"]);
        assert_eq!((world.truth.database, world.serving()), ("26.7.0", vec!["26.7.0"; 2]));
    }
}

#[test]
fn no_server_starts_on_a_database_that_format_2_left_half_restored() {
    let mut world = going_back("26.6.4", "26.6.4");
    world.run_until(Restoring);
    (world.failing.1, world.record.half_restored) = (Some(Guard::Restore), true);
    assert_eq!((world.settle().report.reason, world.cluster.servers().count()), (RestoreFailed, 0));
    let mut given_up = world.clone();
    assert_says(
        &given_up.edit(|wish| wish.restore_from = "").set_version("26.7.0").settle(),
        RestoreFailed,
        &["lack tables"],
    );
    assert_eq!(given_up.edit(|wish| wish.allow_downgrade = true).settle().report.reason, Converged);

    world.failing.1 = None;
    world.edit(|wish| wish.force += 1).settle();
    assert_eq!((world.serving(), world.record.half_restored), (vec!["26.6.4"; 2], false));
}

#[test]
fn an_obstacle_after_the_restore_does_not_let_the_newer_version_migrate_again() {
    let mut world = going_back("26.6.4", "26.6.4");
    world.run_until(Restoring);
    world.edit(|wish| wish.secret_missing = true);
    world.happen(Event::Pass(world.cluster.pods.iter().position(|pod| pod.is_restoring()).unwrap()));
    assert_eq!((world.settle().report.reason, world.truth.database), (SecretMissing, "26.6.4"));
    world.edit(|wish| wish.secret_missing = false).settle();
    assert_eq!(world.serving(), ["26.6.4"; 2]);
}

fn overdue(restore_on_failure: bool) -> World {
    let mut world = upgrading();
    world.edit(|wish| wish.restore_on_failure = restore_on_failure).failing.0 = Some("26.7.0");
    world.settle();
    world.happen(Event::Linger(world.cluster.pods.iter().position(|pod| pod.role == Role::Standby).unwrap()));
    world
}

#[test]
fn a_version_that_never_serves_is_rolled_back_only_on_request() {
    let mut world = overdue(false);
    assert_eq!(world.settle().report.reason, StartTimeout);
    assert_says(
        &world.edit(|wish| wish.restore_on_failure = true).settle(),
        RolledBack,
        &["Keycloak 26.6.4 runs again"],
    );
    assert_eq!(
        (world.status.state, world.truth.database, world.serving()),
        (State::Failed, "26.6.4", vec!["26.6.4"; 2])
    );
    assert_eq!(world.edit(|wish| wish.replicas = 3).erase_status().settle().report.reason, RolledBack);

    assert_eq!(world.clone().set_version("26.6.4").reasons(), [Converged]);
    world.failing.0 = None;
    world.edit(|wish| wish.force += 1).settle();
    assert_eq!((world.serving(), world.record.rollback), (vec!["26.7.0"; 3], None));
}

#[test]
fn a_version_that_comes_up_before_its_stop_stays() {
    let mut world = overdue(true);
    assert!(world.whole_pass().record.rollback.unwrap().after.is_some());
    world.failing.0 = None;
    assert_eq!((world.settle().report.reason, world.truth.database), (Converged, "26.7.0"));
}

#[test]
fn a_rollback_that_failed_is_tried_again_on_request() {
    let mut world = overdue(true);
    world.failing.1 = Some(Guard::Restore);
    assert_eq!(world.settle().report.reason, RestoreFailed);
    world.failing.1 = None;
    world.edit(|wish| wish.force += 1).settle();
    world.happen(Event::Linger(0));
    assert_eq!(world.settle().report.reason, RolledBack);
}

#[test]
fn no_way_back_is_kept_across_a_change_of_database() {
    let mut world = upgrading();
    assert!(world.clone().run_until(Recreating).record.rollback.is_some());
    assert_eq!(world.edit(|wish| wish.build.unrollable = 1).run_until(Recreating).record.rollback, None);
}

#[test]
fn a_backup_after_a_migration_that_failed_halfway_is_not_one_of_the_old_version() {
    let mut world = upgrading();
    world.run_until(BackingUp);
    world.happen(Event::Pass(world.cluster.pods.iter().position(|pod| pod.guard() == Some(Guard::Backup)).unwrap()));
    for started in ["26.6.4", "26.7.0"].map(states::Version::parse) {
        let mut observed = world.observed();
        observed.record.floor.started = started;
        assert_eq!(states::step(State::Draining, &observed).1.record.backups[0].version, started);
    }
}

#[test]
fn a_database_that_cannot_be_backed_up_is_restored_and_its_tables_are_kept() {
    for failing in [None, Some(Guard::BackupTrial), Some(Guard::Backup)] {
        let mut world = going_back("26.6.4", "26.6.4");
        world.failing.1 = failing;
        let created: Vec<_> = world.plans().into_iter().filter_map(|plan| plan.create_guard).collect();
        let restore = created.iter().find(|pod| pod.guard == Guard::Restore).unwrap();
        assert_eq!((restore.keeps_replaced, world.serving()), (failing == Some(Guard::Backup), vec!["26.6.4"; 2]));
        assert_eq!((created.last().unwrap().guard, world.record.needs_cleanup), (Guard::RestoreCleanup, false));
    }
}

#[test]
fn a_recovery_from_the_backup_of_an_earlier_minor_waits_for_no_window() {
    for (database, ends_with) in [("", Converged), ("26.6.4", WaitingForWindow)] {
        let mut world = World::default();
        world.edit(|wish| (wish.replicas, wish.restore_from, wish.guards) = (1, states::LATEST, GUARDS));
        (world.truth.database, world.truth.newest_backup) = (database, "26.6.4");
        world.edit(|wish| wish.window_closed = true).set_version("26.7.0");
        assert_eq!(world.settle().report.reason, ends_with);
    }
}

#[test]
fn latest_only_fills_an_empty_database() {
    for guards in [GUARDS, &[Guard::Backup]] {
        for (database, backup, restored) in [("", "26.6.3", true), ("", "", false), ("26.6.4", "26.6.3", false)] {
            let mut world = World::default();
            world.edit(|wish| (wish.replicas, wish.restore_from, wish.guards) = (1, states::LATEST, guards));
            (world.truth.database, world.truth.newest_backup) = (database, backup);
            assert_eq!(world.set_version("26.6.4").reasons().contains(&Restoring), restored);
            assert_eq!(
                world.record.last_restore.as_ref().map(|note| note.restored),
                database.is_empty().then_some(restored)
            );
            world.edit(|wish| wish.replicas = 0).settle();
            assert!(!world.edit(|wish| wish.replicas = 1).reasons().contains(&Restoring));
            assert_eq!(world.serving(), ["26.6.4"]);
        }
    }
}

#[test]
fn a_downgrade_at_zero_replicas_stays_refused_while_latest_is_in_the_spec() {
    for guards in [GUARDS, &[Guard::Backup]] {
        let mut world = World::running("26.7.0", 1);
        world.edit(|wish| (wish.replicas, wish.restore_from, wish.guards) = (0, states::LATEST, guards)).settle();
        world.edit(|wish| wish.replicas = 1).set_version("26.6.4").truth.newest_backup = "26.6.4";
        assert_eq!((world.reasons(), world.truth.database), (vec![VersionDowngradeBlocked], "26.7.0"));
    }
}
