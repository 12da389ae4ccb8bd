//! Taking over from a workload that ran Keycloak before.

use states::Reason::*;
use states::{Effect, Guard, ServiceTarget, State, Version, forecast};

use crate::cluster::{Event, Phase};
use crate::old_workload::Old;
use crate::world::{World, assert_says};

pub const JOINING: &[Guard] = &[Guard::DatabaseCheck, Guard::Holder];
pub const MIGRATING: &[Guard] = &[Guard::Preflight, Guard::DatabaseCheck, Guard::Holder, Guard::Backup];

/// The old workload runs 26.6.3, and the instance has just been applied.
pub fn taking_over(replicas: u32, target: &'static str, guards: &'static [Guard]) -> World {
    let mut world = World::default();
    world.edit(|wish| (wish.replicas, wish.guards, wish.standby) = (replicas, guards, true));
    world.edit(|wish| wish.existing_version = "26.6.3").set_version(target);
    (world.cluster.old, world.truth.database) = (Some(Old::running("26.6.3", replicas)), "26.6.3");
    world
}

pub fn walled_off() -> World {
    let mut world = taking_over(1, "26.6.3", JOINING);
    old(&mut world).is_walled_off = true;
    world
}

fn old(world: &mut World) -> &mut Old {
    world.cluster.old.as_mut().unwrap()
}

#[test]
fn pods_that_can_join_start_beside_the_old_ones_which_then_leave_one_by_one() {
    let mut world = taking_over(2, "26.6.3", JOINING);
    assert_eq!(forecast(&world.observed()).effect, Effect::Roll);
    assert_eq!(world.clone().reasons(), [Preflight, TakingOver, Converged]);
    let mut steps = Vec::from_iter(world.plans().iter().filter_map(|plan| plan.takeover));
    steps.dedup();
    let steps = Vec::from_iter(steps.iter().map(|step| (step.replicas, step.selects_own_pods)));
    assert_eq!(steps, [(2, false), (2, true), (1, true), (0, true)]);
}

#[test]
fn a_pod_that_a_scale_down_is_about_to_remove_does_not_take_over() {
    let mut world = taking_over(2, "26.6.3", JOINING);
    world.run_until(TakingOver);
    [Event::Observe, Event::Manage].into_iter().for_each(|event| world.happen(event));
    world.edit(|wish| wish.replicas = 1).whole_pass();
    world.happen(Event::Observe);
    world.cluster.pods.retain(|pod| pod.name() == "kc-1");
    world.cluster.pods[0].phase = Phase::Ready;
    world.whole_pass();
    assert_eq!(old(&mut world).service, ServiceTarget::OldPods);
}

#[test]
fn pods_that_cannot_join_start_after_a_full_stop_and_the_forecast_says_so() {
    let mut world = taking_over(2, "26.6.3", JOINING);
    old(&mut world).has_other_cache = true;
    let told = forecast(&world.observed());
    assert!(told.effect == Effect::Drain && told.why.contains("requests wait") && told.why.contains("cache-stack"));
    assert_eq!(world.reasons(), [Preflight, StartingHolder, Stopping, Recreating, Converged]);
}

#[test]
fn old_pods_that_turn_out_to_be_unreachable_are_stopped_first_and_one_event_says_why() {
    let events = Vec::from_iter(walled_off().plans().into_iter().flat_map(|plan| plan.events));
    let told = Vec::from_iter(events.iter().filter(|event| event.reason == CannotRoll));
    assert!(matches!(told[..], [event] if event.message.contains("JGROUPS_PING")), "{told:?}");
    assert!(events.iter().any(|event| event.reason == Stopping));
}

#[test]
fn a_migration_needs_a_backup_and_one_that_fails_brings_the_old_workload_back() {
    assert_says(&taking_over(2, "26.7.0", JOINING).settle(), InvalidSpec, &["spec.backup"]);

    let mut world = World { failing: (None, Some(Guard::Backup)), ..taking_over(2, "26.7.0", MIGRATING) };
    assert_says(&world.settle(), BackupFailed, &[]);
    assert_eq!(*old(&mut world), Old::running("26.6.3", 2));
    assert!(world.cluster.pods.iter().all(|pod| pod.guard() == Some(Guard::Backup)));
}

#[test]
fn an_empty_database_is_not_the_old_workloads() {
    let mut world = taking_over(1, "26.6.3", JOINING);
    world.truth.database = "";
    assert_says(&world.settle(), PreflightFailed, &["The database is empty"]);
    assert_eq!(*old(&mut world), Old::running("26.6.3", 1));
}

#[test]
fn it_is_handed_back_and_taken_over_again_until_the_first_upgrade() {
    let mut world = taking_over(2, "26.6.3", MIGRATING);
    world.settle();
    assert_eq!(world.edit(|wish| wish.hand_back = true).reasons(), [HandingBack, HandedBack]);
    assert_eq!((*old(&mut world), world.cluster.pods.len()), (Old::running("26.6.3", 2), 0));
    assert_says(&world.edit(|wish| wish.hand_back = false).settle(), Converged, &[]);

    world.set_version("26.7.0").settle();
    assert_says(&world.edit(|wish| wish.hand_back = true).settle(), VersionDowngradeBlocked, &["handBack"]);
    assert_eq!((world.serving(), old(&mut world).service), (vec!["26.7.0"; 2], ServiceTarget::OwnPods));
}

#[test]
fn an_old_workload_that_is_scaled_up_again_goes_back_to_zero_and_stops_no_server() {
    let mut world = taking_over(2, "26.7.0", MIGRATING);
    world.settle();
    world.scale_old_up();
    assert!(world.plans().iter().all(|plan| plan.workload.as_ref().is_none_or(|set| set.replicas == 2)));
    assert_eq!((world.status.state, old(&mut world).has_pods()), (State::Ready, false));
}

#[test]
fn a_scale_up_past_the_point_of_no_return_is_undone_while_the_instance_is_blocked() {
    let mut world = taking_over(1, "26.7.0", MIGRATING);
    world.run_until(BackingUp);
    // The operator stored the new floor, and crashed before it wrote the StatefulSet.
    world.record.floor.started = Version::parse("26.7.0");
    world.scale_old_up();
    assert_says(&world.edit(|wish| wish.secret_missing = true).settle(), SecretMissing, &[]);
    assert!(!old(&mut world).has_pods());
}

#[test]
fn a_lost_record_does_not_undo_a_takeover() {
    let mut world = taking_over(2, "26.6.3", JOINING);
    world.settle();
    world.erase_status().record = states::Record::default();
    world.happen(crate::cluster::Event::Fail(0));
    assert_eq!(world.whole_pass().takeover.map(|plan| (plan.replicas, plan.selects_own_pods)), Some((0, true)));
}
