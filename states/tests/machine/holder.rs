//! Requests are held through a drain, and a single replica is rolled beside a second pod.

use std::time::Duration;

use states::Reason::*;
use states::{Guard, Holding, Observation, State, step};

use crate::cluster::{Event, Role};
use crate::world::World;

fn upgrading(target: &'static str) -> World {
    let mut world = World::running("26.6.3", 1);
    world.edit(|wish| (wish.guards, wish.standby) = (&[Guard::Preflight, Guard::Holder], true)).set_version(target);
    world
}

fn has_holder(world: &World) -> bool {
    world.observed().guards.iter().any(|pod| pod.guard == Guard::Holder && !pod.terminating)
}

#[test]
fn the_holder_comes_after_the_window_and_goes_with_the_first_answer() {
    let mut world = upgrading("26.7.0");
    assert_eq!(world.edit(|wish| wish.window_closed = true).reasons(), [Preflight, WaitingForWindow]);
    assert!(!has_holder(&world));
    world.edit(|wish| wish.window_closed = false);
    assert_eq!(world.clone().reasons(), [StartingHolder, Stopping, Recreating, Converged]);
    assert_eq!(world.run_until(Recreating).report.holding, Holding::Yes);
    let first_answer = world.round();
    assert_eq!((first_answer.report.serving_replicas, first_answer.delete_pods), (1, vec!["kc-holder".to_owned()]));
}

#[test]
fn a_holder_that_fails_hangs_or_is_refused_lets_the_drain_go_on() {
    let mut world = upgrading("26.7.0");
    world.run_until(StartingHolder);
    let mut hanging = world.observed();
    hanging.guards.iter_mut().for_each(|pod| pod.age = Duration::from_mins(6));
    let mut refused = Observation { refusals: vec![(Guard::Holder, "quota".into())], ..world.observed() };
    refused.guards.retain(|pod| pod.guard != Guard::Holder);
    world.failing.1 = Some(Guard::Holder);
    let plans = [world.round(), step(State::Draining, &hanging).1, step(State::Draining, &refused).1];
    for (plan, cause) in plans.into_iter().zip(["crashes", "not ready after six minutes", "quota"]) {
        assert_eq!(plan.report.reason, Stopping);
        assert!(matches!(&plan.report.holding, Holding::Failed(why) if why.contains(cause)), "{plan:?}");
    }
    assert_eq!(world.settle().report.reason, Converged);
}

#[test]
fn a_slow_holder_outlasts_a_second_database_check() {
    let mut world = upgrading("26.7.0");
    world.edit(|wish| wish.guards = &[Guard::DatabaseCheck, Guard::Holder]).run_until(StartingHolder);
    let mut observed = world.observed();
    observed.guards.iter_mut().for_each(|pod| pod.age = Duration::from_mins(5));
    let plan = step(State::Draining, &observed).1;
    assert!(has_holder(&world) && plan.report.reason == Preflight, "{plan:?}");
    assert!(!plan.delete_pods.contains(&"kc-holder".to_owned()), "{plan:?}");
}

#[test]
fn it_stays_for_a_slow_start_and_for_a_failed_backup_but_not_for_a_crash() {
    let mut world = upgrading("26.7.0");
    world.failing.0 = Some("26.7.0");
    world.settle();
    assert!(has_holder(&world));
    world.happen(Event::Fail(world.cluster.pods.iter().position(|pod| pod.role == Role::Standby).unwrap()));
    world.whole_pass();
    assert!(!has_holder(&world));

    let mut world = upgrading("26.7.0");
    world.edit(|wish| wish.guards = &[Guard::Holder, Guard::Backup]).failing.1 = Some(Guard::Backup);
    world.run_until(BackupFailed);
    assert!(has_holder(&world));
    world.settle();
    assert_eq!((has_holder(&world), world.serving()), (false, vec!["26.6.3"]));
}

#[test]
fn one_replica_is_rolled_beside_a_second_pod() {
    let mut world = upgrading("26.6.4");
    let plans = world.plans();
    assert!(plans.iter().all(|plan| plan.report.serving_replicas > 0));
    assert_eq!((world.serving(), world.cluster.set.unwrap().spec.replicas), (vec!["26.6.4"], 1));

    let mut world = upgrading("26.6.4");
    world.failing.0 = Some("26.6.4");
    world.settle();
    assert_eq!(world.serving(), ["26.6.3"]);
    world.set_version("26.6.3").settle();
    assert_eq!((world.status.state, world.cluster.pods.len()), (State::Ready, 1));
}

/// A roll of one replica meets a stop, which is cancelled before any pod has gone for it.
fn cancelled_stop(second_pod_serves: bool) -> World {
    let mut world = upgrading("26.6.4");
    world.edit(|wish| wish.guards = &[Guard::Holder]).whole_pass();
    if second_pod_serves {
        [Event::Observe, Event::Manage, Event::Ready(1)].into_iter().for_each(|event| world.happen(event));
    }
    world.set_version("26.7.0").whole_pass();
    world.happen(Event::Pass(world.cluster.pods.iter().position(|pod| pod.guard().is_some()).unwrap()));
    assert_eq!(world.whole_pass().report.reason, Stopping);
    assert_eq!(world.edit(|wish| wish.secret_missing = true).whole_pass().report.reason, SecretMissing);
    world
}

#[test]
fn a_cancelled_stop_spares_the_pod_that_a_roll_had_yet_to_replace() {
    let mut world = cancelled_stop(false);
    world.settle();
    assert_eq!(world.serving(), ["26.6.3"]);
}

#[test]
fn it_stays_after_a_cancelled_stop_while_only_the_second_pod_serves() {
    let mut world = cancelled_stop(true);
    world.happen(Event::Observe);
    world.whole_pass();
    assert!(has_holder(&world));
    world.settle();
    assert_eq!((has_holder(&world), world.serving()), (false, vec!["26.6.4"]));
}

#[test]
fn a_changed_secret_does_not_undo_the_stop_of_a_standby() {
    let mut world = upgrading("26.7.0");
    world.run_until(Recreating);
    world.set_version("26.8.0").whole_pass();
    world.cluster.progress().into_iter().for_each(|event| world.happen(event));
    assert_eq!(world.whole_pass().report.reason, Stopping);
    let plan = world.edit(|wish| wish.build.secrets = 1).whole_pass();
    assert_eq!(
        (plan.report.reason, plan.workload.unwrap().replicas, world.observed().standby.is_some()),
        (Preflight, 0, true)
    );
}

#[test]
fn with_no_room_for_the_second_pod_the_one_replica_is_replaced_in_place() {
    let mut world = upgrading("26.6.4");
    world.failing.0 = Some("26.6.4");
    world.settle();
    let (mut unplaced, mut refused) = (world.observed(), world.observed());
    (unplaced.pods[1].crowded_out, unplaced.pods[1].age) = (true, Duration::from_secs(30));
    refused.pods.pop();
    refused.workload.as_mut().unwrap().over_quota = true;
    for observed in [unplaced, refused] {
        let plan = step(State::RollingUpdate, &observed).1;
        assert_eq!((plan.delete_pods, plan.workload.unwrap().replicas), (vec!["kc-0".to_owned()], 1));
    }
}

/// Whether the next pass takes a pod away, before and after a balancer has had time to find the pods that are ready.
fn removals(world: &World) -> [bool; 2] {
    [true, false].map(|awaits_balancer| {
        let mut observed = world.observed();
        observed
            .pods
            .iter_mut()
            .chain(&mut observed.standby)
            .for_each(|pod| pod.awaits_balancer = awaits_balancer && pod.ready);
        let plan = step(world.status.state, &observed).1;
        let serves = |name: &String| {
            name == "kc-holder" || name == "kc-standby" || observed.pods.iter().any(|pod| pod.name == *name)
        };
        plan.delete_pods.iter().any(serves) || plan.workload.unwrap().replicas < observed.workload.unwrap().replicas
    })
}

#[test]
fn nothing_goes_until_a_balancer_has_found_what_takes_over() {
    for (target, reason) in [("26.7.0", Recreating), ("26.6.4", RollingUpdate)] {
        let (mut world, mut hand_overs) = (upgrading(target), 0);
        world.run_until(reason);
        while world.status.state != State::Ready {
            [Event::Observe, Event::Manage].into_iter().for_each(|event| world.happen(event));
            world.cluster.progress().into_iter().rev().for_each(|event| world.happen(event));
            let [early, in_time] = removals(&world);
            assert!(!early);
            hand_overs += u32::from(in_time);
            world.whole_pass();
        }
        assert_eq!(hand_overs, 2, "{target}");
    }
}
