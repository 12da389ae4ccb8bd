//! Single steps, from moments that last too briefly for a story to stop at them.

use std::time::Duration;

use states::Reason::*;
use states::{Guard, Observation, Obstacle, Plan, State, Upgrade, Workload, step};

use crate::cluster::{Event, Phase};
use crate::world::World;

fn set(observed: &mut Observation) -> &mut Workload {
    observed.workload.as_mut().unwrap()
}

/// The plan for two ready pods of 26.6.4, but for `change`.
fn running_but(change: impl FnOnce(&mut Observation)) -> Plan {
    let mut observed = World::running("26.6.4", 2).observed();
    change(&mut observed);
    step(State::Ready, &observed).1
}

fn upgrading(guards: &'static [Guard]) -> World {
    let mut world = World::running("26.6.4", 2);
    world.edit(|wish| (wish.guards, wish.standby) = (guards, true)).set_version("26.7.0");
    world
}

#[test]
fn any_one_sign_of_unfinished_work_keeps_an_instance_from_being_ready() {
    let signs: [fn(&mut Observation); 6] = [
        |observed| set(observed).observed = false,
        |observed| set(observed).revisions_agree = false,
        |observed| set(observed).replicas = 3,
        |observed| set(observed).updated_replicas = 1,
        |observed| observed.pods[0].current = false,
        |observed| observed.pods[0].server.config.template = "earlier".into(),
    ];
    assert!(running_but(|_| {}).report.ready);
    assert_eq!(signs.map(|sign| running_but(sign).report.ready), [false; 6]);
}

#[test]
fn a_template_that_no_pod_has_run_does_not_raise_the_floor() {
    let plan = running_but(|observed| {
        (observed.spec.replicas, set(observed).replicas, observed.pods) = (0, 0, Vec::new());
        set(observed).template.release.version = states::Version::parse("26.7.0");
    });
    assert_eq!(plan.record.floor.converged, states::Version::parse("26.6.4"));
}

#[test]
fn it_is_scaling_while_there_are_too_many_replicas_or_pods() {
    assert_eq!(running_but(|observed| set(observed).replicas = 3).report.reason, Scaling);
    assert_eq!(running_but(|observed| observed.pods.push(observed.pods[0].clone())).report.reason, Scaling);
    assert_eq!(running_but(|observed| observed.pods[0].ready = false).report.reason, Starting);
}

#[test]
fn a_pod_is_replaced_only_once_the_controller_is_held_and_has_caught_up() {
    let plan = |on_delete, is_observed, replicas| {
        running_but(|observed| {
            (observed.pods[0].current, observed.pods[0].ready) = (false, false);
            (set(observed).on_delete, set(observed).observed, set(observed).replicas) =
                (on_delete, is_observed, replicas);
        })
    };
    assert_eq!(plan(true, true, 2).delete_pods, ["kc-0"]);
    for waiting in [plan(false, true, 2), plan(true, false, 2), plan(true, true, 3)] {
        assert_eq!((waiting.delete_pods, waiting.workload.unwrap().on_delete), (Vec::new(), true));
    }
}

#[test]
fn a_missing_secret_does_not_keep_pods_from_stopping_but_holds_a_new_instance() {
    let mut world = World::running("26.6.4", 2);
    world.edit(|wish| (wish.secret_missing, wish.replicas) = (true, 0));
    assert_eq!(world.reasons(), [Scaling, ScaledToZero]);
    assert_eq!(World::default().edit(|wish| wish.secret_missing = true).reasons(), [SecretMissing]);
    assert_eq!(World::default().set_version("26.6.4").reasons(), [ScaledToZero]);
}

#[test]
fn pods_whose_stateful_set_is_gone_are_stopped_by_the_operator() {
    let plan = running_but(|observed| {
        (observed.workload, observed.spec.replicas, observed.pods[0].terminating) = (None, 0, true)
    });
    assert_eq!(plan.delete_pods, ["kc-1"]);
}

#[test]
fn a_drain_waits_until_the_controller_has_seen_zero_replicas() {
    let mut observed = upgrading(&[]).observed();
    observed.pods.clear();
    for (replicas, is_observed, reason) in [(2, true, Stopping), (0, false, Stopping), (0, true, Recreating)] {
        (set(&mut observed).replicas, set(&mut observed).observed) = (replicas, is_observed);
        assert_eq!(step(State::Draining, &observed).1.report.reason, reason);
    }
}

#[test]
fn only_a_version_that_was_running_is_marked_as_drained() {
    let mut observed = upgrading(&[]).observed();
    for (replicas, mark) in [(2, Some(Upgrade::Draining)), (0, None)] {
        set(&mut observed).replicas = replicas;
        assert_eq!(step(State::Ready, &observed).1.workload.unwrap().upgrade, mark);
    }
}

#[test]
fn a_stop_that_has_begun_goes_on_for_a_patch_and_is_cancelled_for_the_old_version() {
    let mut world = upgrading(&[]);
    world.run_until(Stopping);
    assert_eq!(world.clone().whole_pass().events, []);
    assert_eq!(world.clone().set_version("corp/kc:26.6.5").whole_pass().report.reason, Stopping);
    assert_eq!(world.set_version("26.6.4").whole_pass().events[0].reason, DrainCancelled);
}

#[test]
fn a_second_drain_being_prepared_leaves_the_first_ones_mark() {
    let mut world = upgrading(&[]);
    world.run_until(Recreating);
    let plan = world.edit(|wish| wish.guards = &[Guard::Preflight]).set_version("26.8.0").whole_pass();
    assert_eq!((plan.report.reason, plan.workload.unwrap().upgrade), (Preflight, Some(Upgrade::Recreating)));
}

#[test]
fn children_wait_for_a_drain_while_the_old_version_may_come_back() {
    let plans = upgrading(&[Guard::Backup]).plans();
    assert!(plans.iter().all(|plan| plan.only_add == matches!(plan.report.reason, Stopping | BackingUp)));
    assert_eq!([&plans[0], plans.last().unwrap()].map(|plan| plan.recheck), [5, 120].map(Duration::from_secs));
}

#[test]
fn a_guards_pod_stays_while_it_runs_is_paused_or_is_needed_for_the_start() {
    let mut world = upgrading(&[Guard::Preflight, Guard::Backup]);
    world.whole_pass();
    assert_eq!(world.whole_pass().delete_pods, [""; 0]);
    assert_eq!(world.clone().edit(|wish| wish.paused = true).whole_pass().delete_pods, [""; 0]);
    assert_eq!(world.run_until(Recreating).delete_pods, [""; 0]);
}

#[test]
fn a_backup_goes_when_a_server_appears_after_it_and_every_guard_when_they_are_tried_again() {
    let mut world = upgrading(&[Guard::Preflight, Guard::Backup]);
    world.run_until(BackingUp);
    world.cluster.pods.iter_mut().for_each(|pod| pod.phase = Phase::Ready);
    let mut observed = world.observed();
    observed.pods = World::running("26.6.4", 1).observed().pods;
    assert_eq!(step(State::Draining, &observed).1.delete_pods, ["kc-backup"]);

    observed.record.failure =
        Some(states::Failure { attempt: "earlier".into(), guard: Guard::Backup, cause: "".into(), downgrade: false });
    assert_eq!(step(State::Draining, &observed).1.delete_pods, ["kc-backup", "kc-preflight"]);
}

#[test]
fn the_standby_is_not_started_once_the_stateful_set_may_start_a_pod() {
    let mut world = upgrading(&[Guard::Preflight]);
    world.edit(|wish| wish.standby = false).run_until(Recreating);
    assert_eq!(world.edit(|wish| wish.standby = true).whole_pass().start_standby, None);
}

#[test]
fn an_edit_is_a_roll_only_if_something_serves() {
    let mut world = World::running("26.6.3", 1);
    assert_eq!(step(State::Pending, &world.set_version("26.6.4").observed()).0, State::RollingUpdate);
    world.happen(Event::Fail(0));
    assert_eq!(step(State::Pending, &world.observed()).0, State::Pending);
}

#[test]
fn one_obstacle_gives_way_to_the_next() {
    let mut observed = World::running("26.6.4", 1).set_version("unknown").observed();
    assert_eq!(step(State::Failed, &observed).0, State::VersionResolutionPending);
    observed.config = Err(Obstacle::new(SecretMissing, ""));
    assert_eq!(step(State::Failed, &observed).0, State::Pending);
}

#[test]
fn a_version_is_called_by_its_key_in_the_map() {
    let mut observed = World::default().edit(|wish| wish.replicas = 1).set_version("26.6.4").observed();
    observed.map.as_mut().unwrap().versions.get_mut("26.6.4").unwrap().image = "corp/kc:a1b2c3".into();
    assert_eq!(step(State::Pending, &observed).1.report.target_version.as_deref(), Some("26.6.4"));
}
