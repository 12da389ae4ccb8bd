//! What the database and Keycloak say about a change, and getting the operator's access back.

use std::time::Duration;

use states::Reason::*;
use states::{Guard, Plan, State, step};

use crate::cluster::{Event, Phase};
use crate::world::{World, assert_says};

const CHECKS: &[Guard] = &[Guard::DatabaseCheck, Guard::CompatibilityCheck];

fn taking_over(database: &'static str, target: &'static str) -> World {
    let mut world = World::default();
    world.edit(|wish| (wish.replicas, wish.guards) = (1, &[Guard::DatabaseCheck, Guard::Backup])).set_version(target);
    world.truth.database = database;
    world
}

fn running(version: &'static str) -> World {
    let mut world = World::running(version, 2);
    world.edit(|wish| wish.guards = CHECKS);
    world
}

fn created(plans: &[Plan]) -> Vec<String> {
    let guards = plans.iter().filter_map(|plan| plan.create_guard.as_ref());
    guards.map(|run| format!("{} {}", run.guard, run.server.release.name)).collect()
}

#[test]
fn a_database_that_is_taken_over_is_its_own_floor() {
    for target in ["26.5.7", "26.6.3"] {
        let mut world = taking_over("26.6.4", target);
        assert_says(&world.settle(), VersionDowngradeBlocked, &["migrated by Keycloak 26.6.4"]);
        assert_eq!((world.cluster.set, world.record.floor.lowest()), (None, None));
        assert_eq!(world.edit(|wish| wish.allow_downgrade = true).settle().report.reason, Converged);
    }
    assert_eq!(taking_over("26.6.4", "26.6.4").reasons(), [Preflight, Starting, Converged]);
    assert_eq!(taking_over("26.6.4", "26.7.0").reasons(), [Preflight, BackingUp, Recreating, Converged]);
}

#[test]
fn a_database_that_was_replaced_by_a_newer_one_blocks_a_scale_up_a_roll_and_a_drain() {
    for (replicas, target) in [(0, "26.6.3"), (2, "26.6.4"), (2, "26.7.0")] {
        let mut world = running("26.6.3");
        world.edit(|wish| wish.replicas = replicas).settle();
        (world.truth.database, world.truth.downgrade_was_allowed) = ("26.8.0", true);
        assert_says(
            &world.edit(|wish| wish.replicas = 2).set_version(target).settle(),
            VersionDowngradeBlocked,
            &["26.8.0"],
        );
        assert_eq!(world.serving(), vec!["26.6.3"; replicas as usize]);
    }
}

#[test]
fn servers_of_others_block_a_migration_and_no_start_on_their_own_minor() {
    for (target, reason) in [("26.7.0", PreflightFailed), ("26.6.9", Starting)] {
        let mut world = taking_over("26.6.4", target);
        world.whole_pass();
        world.happen(Event::Pass(0));
        let mut observed = world.observed();
        observed.guards[0].findings.other_servers = vec!["old-0 at 10.0.0.1".into()];
        let plan = step(State::Pending, &observed).1;
        assert_eq!((plan.report.reason, plan.report.message.contains("old-0")), (reason, reason == PreflightFailed));
    }
}

#[test]
fn keycloak_is_asked_before_a_roll_and_its_recreate_wins() {
    let mut world = running("26.6.3");
    let plans = world.set_version("26.6.4").plans();
    assert_eq!(created(&plans), ["database-check 26.6.4", "compatibility-check 26.6.3", "compatibility-check 26.6.4"]);
    assert!(plans.iter().all(|plan| !plan.report.upgrading));
    assert_eq!(created(&world.edit(|wish| wish.build.secrets = 1).plans()), [""; 0]);

    let plans = world.edit(|wish| wish.build.cache_file = 1).plans();
    assert_eq!(created(&plans), ["compatibility-check 26.6.4", "database-check 26.6.4"]);
    let told: Vec<_> = plans.iter().flat_map(|plan| &plan.events).filter(|event| event.reason == CannotRoll).collect();
    assert!(told.len() == 1 && told[0].message.contains("configFile"));
    assert!(plans.iter().any(|plan| plan.report.reason == Stopping));
    assert_eq!(world.record.metadata.len(), 1);
}

#[test]
fn keycloak_is_asked_though_the_old_pods_are_only_starting_but_not_if_they_are_broken() {
    for (phase, is_stopped) in
        [(Some(Phase::Starting), true), (Some(Phase::Terminating), true), (None, true), (Some(Phase::Failed), false)]
    {
        let mut world = running("26.6.4");
        world.edit(|wish| wish.build.cache_file = 1).truth.had_fault = !is_stopped;
        world.cluster.pods.retain_mut(|pod| phase.inspect(|&phase| pod.phase = phase).is_some());
        let mut plans = vec![world.whole_pass()];
        plans.extend(world.plans());
        assert_eq!(plans.iter().any(|plan| plan.report.reason == Stopping), is_stopped, "{phase:?}");
    }
}

#[test]
fn a_cache_file_is_described_as_soon_as_it_is_in_use() {
    let mut world = World::default();
    world.edit(|wish| (wish.replicas, wish.guards, wish.build.cache_file) = (1, CHECKS, 1)).set_version("26.6.4");
    assert_eq!(world.reasons(), [Preflight, Starting, Converged]);
    assert_eq!((world.record.metadata.len(), world.cluster.pods.len()), (1, 1));
}

#[test]
fn without_an_answer_from_keycloak_the_operators_own_rules_decide_and_that_is_told_once() {
    let mut world = running("26.6.3");
    world.failing.1 = Some(Guard::CompatibilityCheck);
    let plans = world.set_version("26.6.4").plans();
    assert_eq!(plans.iter().flat_map(|plan| &plan.events).filter(|event| event.reason == CheckSkipped).count(), 1);
    assert_eq!(world.serving(), ["26.6.4"; 2]);
}

#[test]
fn without_an_answer_from_the_database_nothing_starts_and_the_old_version_serves() {
    for (mut world, serving) in [
        (taking_over("", "26.6.4"), 0),
        (running("26.6.3").set_version("26.6.4").clone(), 2),
        (running("26.6.3").set_version("26.7.0").clone(), 2),
    ] {
        world.failing.1 = Some(Guard::DatabaseCheck);
        assert_says(&world.settle(), DatabaseNotAnswering, &["is refused", "preflight: false"]);
        assert_eq!(world.serving(), vec!["26.6.3"; serving]);
        let mut much_later = world.observed();
        much_later.guards[0].age = Duration::from_hours(24);
        assert_eq!(step(world.status.state, &much_later).1.report.reason, DatabaseNotAnswering);
        much_later.guards[0].outcome = states::Outcome::NoImage("cannot pull x".to_owned());
        let report = step(world.status.state, &much_later).1.report;
        assert!(report.reason == Preflight && report.message.contains("pull x. It goes on trying: correct the cause."));
        assert_eq!(world.edit(|wish| wish.guards = &[]).settle().report.reason, Converged);
    }
}

#[test]
fn lost_access_is_recovered_beside_the_servers_or_else_with_them_stopped() {
    for (embedded, reasons) in [(false, &[Converged][..]), (true, &[Stopping, RecoveringAccess, Recreating, Converged])]
    {
        let mut world = World::running("26.6.4", 1);
        (world.wish.embedded_database, world.status.has_access) = (embedded, Some(false));
        assert_eq!(world.reasons(), reasons);
        assert_eq!((world.status.has_access, world.record.recovery), (Some(true), None));
    }
}

#[test]
fn a_login_is_tried_before_anything_stops_for_a_lockout() {
    let mut world = World::running("26.6.4", 1);
    (world.wish.embedded_database, world.status.has_access) = (true, Some(false));
    assert!(world.whole_pass().check_access);
}

#[test]
fn a_recovery_that_fails_is_only_tried_again_on_request() {
    let mut world = World::running("26.6.4", 1);
    (world.wish.embedded_database, world.status.has_access) = (true, Some(false));
    world.failing.1 = Some(Guard::AdminRecovery);
    assert_eq!(created(&world.plans()), ["admin-recovery 26.6.4"]);
    assert_eq!(world.serving(), ["26.6.4"]);
    world.failing.1 = None;
    world.edit(|wish| wish.force += 1).settle();
    assert_eq!(world.status.has_access, Some(true));
}
