//! Rolls, drains, the floor and the pause.

use std::time::Duration;

use states::Reason::*;
use states::{Obstacle, Plan, State, Strategy, step};

use crate::cluster::{Event, Phase};
use crate::world::{Status, World, assert_says};

const DRAIN: [states::Reason; 3] = [Stopping, Recreating, Converged];
const ROLL: [states::Reason; 2] = [RollingUpdate, Converged];

fn events(plans: &[Plan]) -> Vec<(states::Reason, bool)> {
    plans.iter().flat_map(|plan| &plan.events).map(|event| (event.reason, event.warning)).collect()
}

#[test]
fn a_patch_rolls_and_all_but_one_pod_serve_throughout() {
    let plans = World::running("26.6.3", 3).set_version("26.6.4").plans();
    assert_eq!(plans.iter().map(|plan| plan.report.serving_replicas).min(), Some(2));
    assert_eq!(events(&plans), [(RollingUpdate, false), (Converged, false)]);
    let half_way = plans.iter().rfind(|plan| !plan.delete_pods.is_empty()).unwrap();
    assert_eq!(half_way.report.serving_version.as_deref(), Some("26.6.3"));
    assert!(!half_way.report.upgrading && half_way.provide);
}

#[test]
fn a_minor_drains_and_one_pod_starts_before_the_others() {
    let plans = World::running("26.6.4", 3).set_version("26.7.0").plans();
    let mut replicas: Vec<_> = plans.iter().filter_map(|plan| Some(plan.workload.as_ref()?.replicas)).collect();
    replicas.dedup();
    assert_eq!(replicas, [0, 1, 3]);
    assert_eq!(events(&plans), [Stopping, Recreating, UpgradeCompleted, Converged].map(|reason| (reason, false)));
    assert!(plans.iter().all(|plan| plan.report.upgrading != plan.report.ready));
    assert!(plans.iter().all(|plan| plan.report.target_version.as_deref() == Some("26.7.0")));
}

#[test]
fn a_marked_patch_the_recreate_strategy_and_a_cold_option_drain() {
    assert_eq!(World::running("26.6.4", 2).set_version("26.6.9").reasons(), DRAIN);
    assert_eq!(World::running("26.6.4", 2).edit(|wish| wish.build.unrollable = 1).reasons(), DRAIN);
    assert_eq!(World::running("26.6.9", 2).edit(|wish| wish.build.secrets = 1).reasons(), ROLL);
    let mut world = World::running("26.6.3", 2);
    assert_eq!(world.edit(|wish| wish.strategy = Strategy::Recreate).set_version("26.6.4").reasons(), DRAIN);
}

#[test]
fn a_roll_never_crosses_a_marked_patch() {
    for (from, to, drains) in [((26, 6, 4), (26, 6, 11), true), ((26, 6, 9), (26, 6, 11), false)] {
        let mut observed = World::running("26.6.4", 1).observed();
        let version = |(major, minor, patch)| Some(states::Version::new(major, minor, patch));
        observed.pods[0].server.release.version = version(from);
        observed.workload.as_mut().unwrap().template.release.version = version(from);
        observed.record.resolution.as_mut().unwrap().release.version = version(to);
        assert_eq!(step(State::Ready, &observed).0, if drains { State::Draining } else { State::RollingUpdate });
    }
}

#[test]
fn each_kind_of_image_is_classed_and_none_gets_round_the_floor() {
    for (image, outcome) in [
        ("corp/kc:26.6.4-corp.7", &ROLL[..]),
        ("registry:5000/kc:26.7.0", &DRAIN),
        ("corp/kc:26.6.3@sha256:abc", &[VersionDowngradeBlocked]),
        ("corp/kc:a1b2c3", &[VersionDowngradeBlocked]),
        ("corp/kc@sha256:abc", &[VersionDowngradeBlocked]),
        ("registry:5000/kc", &[VersionDowngradeBlocked]),
    ] {
        assert_eq!(World::running("26.6.4", 1).set_version(image).reasons(), outcome, "{image}");
    }
}

#[test]
fn an_unknown_version_drains_and_may_then_stay() {
    assert_eq!(World::running("corp/kc:nightly", 1).set_version("corp/kc:next").reasons(), DRAIN);
    let mut world = World::running("26.6.4", 1);
    assert_says(&world.set_version("corp/kc:nightly").settle(), VersionDowngradeBlocked, &["imageVersion"]);
    assert_eq!(world.edit(|wish| wish.allow_downgrade = true).reasons(), DRAIN);
    assert_eq!(world.edit(|wish| (wish.allow_downgrade, wish.build.secrets) = (false, 1)).reasons(), ROLL);
    assert_eq!(world.set_version("26.6.3").reasons(), [VersionDowngradeBlocked]);
}

#[test]
fn a_version_that_was_only_started_blocks_lower_minors_also_after_the_status_is_erased() {
    let mut world = World::running("26.6.4", 2);
    world.failing.0 = Some("26.7.0");
    assert_says(&world.set_version("26.7.0").settle(), Recreating, &["0 of 2", "Pod kc-0 is starting."]);
    let plans = world.set_version("26.6.4").erase_status().plans();
    assert_says(&plans[0], VersionDowngradeBlocked, &["26.7.0", "may have migrated", "allow-downgrade"]);
    assert_eq!(events(&plans), [(VersionDowngradeBlocked, true)]);
}

#[test]
fn an_allowed_downgrade_drains_and_lowers_the_floor() {
    let mut world = World::running("26.6.4", 2);
    assert_says(&world.set_version("26.6.3").settle(), VersionDowngradeBlocked, &["below 26.6.4, which has run"]);
    assert_eq!(world.edit(|wish| wish.allow_downgrade = true).reasons(), DRAIN);
    assert_eq!(world.edit(|wish| wish.allow_downgrade = false).settle().report.reason, Converged);
}

#[test]
fn a_patch_that_never_converged_can_be_taken_back() {
    let mut world = World::running("26.6.3", 2);
    world.failing.0 = Some("26.6.4");
    world.set_version("26.6.4").settle();
    assert_eq!(world.serving(), ["26.6.3"]);
    let plans = world.set_version("26.6.3").plans();
    assert!(plans.iter().all(|plan| plan.report.serving_replicas >= 1));
    assert_eq!(world.serving(), ["26.6.3"; 2]);
}

#[test]
fn a_blocked_or_unresolved_target_cancels_a_drain() {
    for (target, reason) in [("26.5.7", VersionDowngradeBlocked), ("unknown", VersionResolutionPending)] {
        let mut world = World::running("26.6.4", 2);
        world.set_version("26.7.0").run_until(Stopping);
        assert_eq!(events(&world.set_version(target).plans()), [(DrainCancelled, false), (reason, true)]);
        assert_eq!(world.serving(), ["26.6.4"; 2]);
        assert_eq!(world.cluster.set.unwrap().upgrade, None);
    }
}

fn with_old_pod_terminating() -> World {
    let mut world = World::running("26.6.4", 1);
    world.set_version("26.7.0").whole_pass();
    world.happen(Event::Observe);
    world.happen(Event::Manage);
    world
}

#[test]
fn a_pod_that_does_not_terminate_holds_the_drain_and_is_named() {
    let mut world = with_old_pod_terminating();
    assert_says(&world.whole_pass(), Stopping, &["Pod kc-0 on node node-a is terminating."]);
}

#[test]
fn a_terminating_pod_is_reported_as_serving_while_it_is_ready() {
    let world = with_old_pod_terminating();
    for (ready, version) in [(true, Some("26.6.4")), (false, None)] {
        let mut observed = world.observed();
        observed.pods[0].ready = ready;
        let report = step(State::Draining, &observed).1.report;
        assert_eq!((report.reason, report.serving_version.as_deref()), (Stopping, version));
    }
}

#[test]
fn a_long_migration_is_left_alone_and_timed_and_then_reported() {
    let mut world = World::running("26.6.4", 1);
    world.failing.0 = Some("26.7.0");
    world.set_version("26.7.0").settle();
    let mut observed = world.observed();
    observed.pods[0].age = Duration::from_mins(15);
    assert_says(&step(State::Recreating, &observed).1, Recreating, &["still starting, after 15m"]);

    world.happen(Event::Linger(0));
    assert_says(&world.settle(), StartTimeout, &["startTimeout", "after 30m"]);
    assert_eq!((world.status.state, world.cluster.pods[0].phase), (State::Failed, Phase::Overdue));
    world.failing.0 = None;
    assert_eq!(world.settle().report.reason, Converged);
}

#[test]
fn a_moved_alias_waits_for_a_change_in_more_than_replicas() {
    let mut world = World::running("stable", 1);
    let report = world.edit(|wish| (wish.stable, wish.replicas) = ("26.7.0", 2)).settle().report;
    assert_eq!((world.serving(), report.next_version.as_deref()), (vec!["26.6.4"; 2], Some("26.7.0")));
    assert_eq!(world.edit(|wish| wish.build.unrollable = 1).settle().report.next_version, None);
    assert_eq!(world.serving(), ["26.7.0"; 2]);
}

#[test]
fn a_missing_version_or_map_is_tried_again_after_30_seconds() {
    let mut world = World::running("26.6.4", 1);
    let plan = world.set_version("26.6").settle();
    assert_says(&plan, VersionResolutionPending, &["\"26.6\"", "26.6.4", "stable"]);
    assert_eq!((plan.recheck, plan.provide && plan.only_add), (Duration::from_secs(30), true));
    let observed = states::Observation { map: None, ..world.observed() };
    assert_says(&step(State::Ready, &observed).1, VersionResolutionPending, &["no KeycloakVersionMap"]);
}

#[test]
fn at_zero_replicas_the_version_and_the_floor_wait() {
    let mut world = World::running("26.6.4", 2);
    assert_eq!(world.edit(|wish| wish.replicas = 0).reasons(), [Scaling, ScaledToZero]);
    let (floor, plan) = (world.record.floor.clone(), world.set_version("26.7.0").settle());
    assert_eq!((plan.report.converged_version, plan.report.serving_version, plan.record.floor), (None, None, floor));
    assert_eq!(world.edit(|wish| wish.replicas = 1).reasons(), [Recreating, Converged]);
}

#[test]
fn scaling_and_a_broken_pod_are_told_apart() {
    let mut world = World::running("26.6.4", 3);
    assert_eq!(world.edit(|wish| wish.replicas = 2).reasons(), [Scaling, Converged]);
    assert_eq!(world.edit(|wish| wish.replicas = 3).reasons(), [Starting, Converged]);
    world.happen(Event::Fail(1));
    let plan = world.whole_pass();
    assert_says(&plan, PodsNotReady, &["2 of 3 pods are ready. Pod kc-1 crashes."]);
    assert_eq!(events(&[plan]), [(PodsNotReady, true)]);
}

#[test]
fn a_roll_takes_a_broken_pod_before_a_healthy_one() {
    let mut world = World::running("26.6.3", 2);
    world.happen(Event::Fail(0));
    world.set_version("26.6.4").whole_pass();
    world.happen(Event::Observe);
    assert_eq!(world.whole_pass().delete_pods, ["kc-0"]);
}

#[test]
fn the_existing_version_is_the_floor_until_one_is_stored() {
    let mut world = World::default();
    world.edit(|wish| (wish.replicas, wish.existing_version) = (1, "26.6.4")).set_version("26.6.3");
    assert_eq!(world.reasons(), [VersionDowngradeBlocked]);
    assert_eq!(world.edit(|wish| wish.existing_version = "26.6.3").reasons(), [Starting, Converged]);
    assert_eq!(world.edit(|wish| wish.existing_version = "26.7.0").settle().report.reason, Converged);
}

#[test]
fn an_obstacle_is_reported_in_the_state_that_fits_it() {
    let world = World::running("26.6.4", 1);
    for (reason, state) in [(SecretMissing, State::Pending), (Conflict, State::Failed), (InvalidSpec, State::Failed)] {
        let observed = states::Observation { config: Err(Obstacle::new(reason, "Why.")), ..world.observed() };
        let (next, plan) = step(State::Ready, &observed);
        assert_says(&plan, reason, &["Why."]);
        assert_eq!((next, plan.workload, plan.provide), (state, None, false));
    }
}

#[test]
fn a_pause_keeps_ready_until_the_spec_changes_and_says_when_nothing_serves() {
    let mut world = World::running("26.6.4", 1);
    let report = world.edit(|wish| wish.paused = true).settle().report;
    assert_eq!((report.ready, report.message.as_str()), (true, "Maintenance"));
    assert!(!world.set_version("26.7.0").settle().report.ready);
    world.edit(|wish| wish.paused = false).run_until(Stopping);
    let plan = world.edit(|wish| wish.paused = true).settle();
    assert_says(&plan, Paused, &["nothing serves: the pause has frozen an upgrade"]);
    assert!(plan.report.upgrading);
    assert_eq!(world.edit(|wish| wish.paused = false).reasons(), [Recreating, Converged]);
}

#[test]
fn any_stored_state_leads_to_the_same_decision() {
    let mut world = World::running("26.6.4", 2);
    let expected = world.set_version("26.7.0").clone().whole_pass().workload;
    for state in <State as strum::IntoEnumIterator>::iter() {
        let mut world = World { status: Status { state, ..Status::default() }, ..world.clone() };
        assert_eq!((world.whole_pass().workload, world.status.state), (expected.clone(), State::Draining));
    }
}

#[test]
fn providers_with_an_optimized_image_are_refused_before_anything_stops() {
    let mut observed = World::running("26.6.4", 1).set_version("26.7.0").observed();
    observed.spec.needs_build = true;
    assert_ne!(step(State::Ready, &observed).1.report.reason, InvalidSpec);
    observed.spec.request = states::VersionRequest::Image(states::Release::of_image("built:26.7.0", None, true));
    let (state, plan) = step(State::Ready, &observed);
    assert_says(&plan, InvalidSpec, &["spec.providers"]);
    assert_eq!((state, plan.workload), (State::Failed, None));
}
