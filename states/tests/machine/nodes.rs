//! Nodes that stop answering. Their pods may still run.

use states::Reason::*;
use states::{Guard, State};

use crate::cluster::{Phase, Role};
use crate::world::{World, assert_says};

fn upgrading(replicas: u32) -> World {
    let mut world = World::running("26.6.4", replicas);
    world.edit(|wish| (wish.guards, wish.standby) = (&[Guard::Preflight], true)).set_version("26.7.0");
    world
}

fn lose(world: &mut World, role: Role) {
    let pod = world.cluster.pods.iter_mut().find(|pod| pod.role == role).unwrap();
    (pod.lost, pod.phase) = (true, if pod.guard().is_none() { Phase::Failed } else { pod.phase });
}

fn take_out_of_service(world: &mut World) {
    world.cluster.pods.retain(|pod| !pod.lost);
}

#[test]
fn a_stop_that_cannot_finish_is_not_begun() {
    let mut world = upgrading(2);
    lose(&mut world, Role::Ordinal(1));
    assert_eq!(world.clone().reasons(), [NodeLost]);
    assert_says(&world.settle(), NodeLost, &["Pod kc-1 on node node-a is lost."]);
    assert_eq!((world.status.state, world.serving()), (State::Failed, vec!["26.6.4"]));
    take_out_of_service(&mut world);
    world.settle();
    assert_eq!(world.serving(), ["26.7.0"; 2]);
}

#[test]
fn after_a_node_dies_in_the_stop_the_old_version_serves_again() {
    for (replicas, ordinal) in [(1, 0), (2, 0), (2, 1)] {
        let mut world = upgrading(replicas);
        world.run_until(Stopping);
        lose(&mut world, Role::Ordinal(ordinal));
        assert_eq!((world.settle().report.reason, world.serving()), (NodeLost, vec!["26.6.4"]));
        take_out_of_service(&mut world);
        world.settle();
        assert_eq!(world.serving(), vec!["26.7.0"; replicas as usize]);
    }
}

#[test]
fn a_guard_or_a_standby_on_a_dead_node_is_replaced() {
    for (moment, role) in [(Preflight, Role::Guard(Guard::Preflight)), (Recreating, Role::Standby)] {
        let mut world = upgrading(1);
        world.run_until(moment);
        lose(&mut world, role);
        world.settle();
        assert_eq!(world.serving(), ["26.7.0"]);
    }
}

#[test]
fn a_lost_pod_gets_a_second_beside_it_and_a_verdict_outlasts_the_wait() {
    let mut world = World::running("26.6.4", 1);
    world.edit(|wish| (wish.guards, wish.standby) = (&[Guard::CompatibilityCheck], true));
    lose(&mut world, Role::Ordinal(0));
    assert_eq!((world.settle().report.reason, world.serving()), (RollingUpdate, vec!["26.6.4"]));
    assert_eq!(world.edit(|wish| wish.build.cache_file = 1).settle().report.reason, NodeLost);
}
