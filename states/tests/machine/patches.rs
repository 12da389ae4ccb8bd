//! Automatic patches.

use states::Reason::*;
use states::{
    Effect, FailedPatch, Guard, MapEntry, Observation, Release, State, Strategy, VersionRequest, forecast, step,
};

use crate::cluster::Event;
use crate::world::{World, assert_says};

/// 26.6.3 runs. The newest patch is 26.6.4, which rolls, or else 26.6.9, which needs a full stop.
pub fn following(rolls: bool, guards: &'static [Guard]) -> World {
    let mut world = World::running("26.6.3", 2);
    world.edit(|wish| (wish.automatic, wish.guards, wish.unlisted) = (true, guards, if rolls { "26.6.9" } else { "" }));
    world
}

fn failed_patch(world: &World) -> String {
    world.record.failed_patch.as_ref().unwrap().to_string()
}

#[test]
fn a_patch_waits_for_the_window_and_stays_within_the_minor() {
    let mut world = following(true, &[Guard::DatabaseCheck]);
    assert_eq!(world.edit(|wish| wish.window_closed = true).settle().report.reason, Converged);
    assert_eq!(world.serving(), ["26.6.3"; 2]);
    assert_eq!(
        world.edit(|wish| wish.window_closed = false).reasons(),
        [Converged, Preflight, RollingUpdate, Converged]
    );
    assert_eq!((world.serving(), world.settle().report.next_version), (vec!["26.6.4"; 2], None));
    assert!(world.edit(|wish| wish.unlisted = "").reasons().contains(&Stopping));
    assert_eq!(world.serving(), ["26.6.9"; 2]);
}

#[test]
fn no_edit_takes_a_patched_instance_for_a_downgrade_until_a_person_asks_for_one() {
    let mut world = following(true, &[]);
    world.settle();
    world.erase_status().edit(|wish| wish.build.unrollable = 1).settle();
    assert_eq!(world.edit(|wish| wish.automatic = false).settle().report.reason, Converged);
    assert_eq!(world.serving(), ["26.6.4"; 2]);
    assert_eq!(world.clone().set_version("26.5.7").settle().report.reason, VersionDowngradeBlocked);
    world.edit(|wish| wish.allow_downgrade = true).settle();
    assert_eq!(world.serving(), ["26.6.3"; 2]);
}

#[test]
fn a_patch_stands_in_for_no_other_image_and_follows_the_map_to_a_mirror() {
    let mut world = following(true, &[]);
    world.settle();
    let mut observed = world.observed();
    observed.spec.digest = "edited".into();
    let image = |observed: &Observation| {
        observed.spec.resolution(observed.map.as_ref(), &observed.record).unwrap().release.image
    };
    for (name, entry) in &mut observed.map.as_mut().unwrap().versions {
        entry.image = format!("mirror/keycloak:{name}");
    }
    assert_eq!(image(&observed), "mirror/keycloak:26.6.4");
    observed.spec.automatic_patches = false;
    observed.spec.request = VersionRequest::Image(Release::of_image("corp/keycloak:26.6.3", None, false));
    assert_eq!(image(&observed), "corp/keycloak:26.6.3");
}

#[test]
fn a_refused_edit_and_its_revert_keep_the_patch() {
    let mut world = following(true, &[]);
    world.settle();
    assert_eq!(world.set_version("26.5.7").settle().report.reason, VersionDowngradeBlocked);
    assert_eq!(world.set_version("26.6.3").settle().report.reason, Converged);
    world.edit(|wish| (wish.build.version, wish.window_closed) = ("26.7.0", true)).settle();
    assert_eq!(world.set_version("26.6.3").settle().report.reason, Converged);
    assert_eq!(world.serving(), ["26.6.4"; 2]);
}

#[test]
fn a_new_instance_begins_with_the_newest_patch_and_so_opens_a_database_that_was_patched() {
    let mut world = World::default();
    world.edit(|wish| (wish.replicas, wish.automatic, wish.guards) = (1, true, &[Guard::DatabaseCheck]));
    world.set_version("26.6.3").truth.database = "26.6.9";
    assert_says(&world.settle(), Converged, &["26.6.9"]);
}

#[test]
fn a_patch_whose_pod_crashes_is_taken_back_and_only_a_later_one_is_tried() {
    let mut world = following(true, &[]);
    world.failing.0 = Some("26.6.4");
    world.settle();
    world.happen(Event::Fail(world.cluster.pods.iter().position(|pod| pod.build.version == "26.6.4").unwrap()));
    assert!(world.plans().iter().all(|plan| plan.report.serving_replicas > 0));
    assert_eq!((world.status.state, world.serving()), (State::Ready, vec!["26.6.3"; 2]));
    assert!(failed_patch(&world).contains("26.6.4 was taken back. Pod kc-1 crashes."));

    world.failing.0 = None;
    world.edit(|wish| (wish.force, wish.build.unrollable) = (1, 1)).settle();
    assert_eq!(world.serving(), ["26.6.3"; 2]);
    assert_says(&world.clone().set_version("26.6.4").settle(), Converged, &["26.6.4"]);
    assert_says(&world.edit(|wish| wish.unlisted = "").settle(), Converged, &["26.6.9"]);
}

#[test]
fn a_patch_that_fails_a_guard_is_not_tried_again() {
    for guard in [Guard::Rehearsal, Guard::Backup] {
        let mut world = following(false, &[Guard::Rehearsal, Guard::Backup]);
        world.failing.1 = Some(guard);
        assert_says(&world.settle(), Converged, &["26.6.3"]);
        assert!(failed_patch(&world).contains(&format!("The {guard} failed")));
        world.failing.1 = None;
        assert_says(&world.edit(|wish| wish.force = 1).settle(), Converged, &["26.6.3"]);
    }
}

#[test]
fn past_the_point_of_no_return_only_a_backup_takes_a_patch_back() {
    for restores in [false, true] {
        let mut world = following(false, &[Guard::BackupTrial, Guard::Backup]);
        world.edit(|wish| wish.restore_on_failure = restores).failing.0 = Some("26.6.9");
        world.settle();
        world.happen(Event::Fail(world.cluster.pods.iter().position(|pod| pod.guard().is_none()).unwrap()));
        world.settle();
        assert_eq!(
            (world.serving().first() == Some(&"26.6.3"), world.record.failed_patch.is_some()),
            (restores, restores)
        );
        if restores {
            world.failing.0 = None;
            let mut observed = world.observed();
            let entry = MapEntry { image: "kc:26.6.10".into(), ..MapEntry::default() };
            observed.map.as_mut().unwrap().versions.insert("26.6.10".into(), entry);
            for _ in 0..2 {
                observed.record = step(State::Ready, &observed).1.record;
            }
            assert_eq!(observed.record.resolution.unwrap().release.name, "26.6.10");
        }
    }
}

#[test]
fn another_build_or_a_release_candidate_is_not_followed() {
    let mut observed = following(true, &[]).observed();
    let versions = &mut observed.map.as_mut().unwrap().versions;
    for (key, optimized) in [("26.6.5-corp.1", false), ("26.6.6-rc1", false), ("26.6.7", true)] {
        versions.insert(key.into(), MapEntry { image: format!("kc:{key}"), optimized, recreate: false });
    }
    versions.insert("26.6.8".into(), MapEntry { image: "kc:5000/corp:26.6.8".into(), ..MapEntry::default() });
    assert_eq!(step(State::Ready, &observed).1.record.resolution.unwrap().release.name, "26.6.4");
}

#[test]
fn an_alias_does_not_lead_to_a_patch_that_has_failed() {
    let mut world = following(false, &[Guard::Rehearsal]);
    world.failing.1 = Some(Guard::Rehearsal);
    world.edit(|wish| wish.stable = "26.6.3").set_version("stable").settle();
    assert!(failed_patch(&world).contains("26.6.9"));
    world.failing.1 = None;
    assert_says(
        &world.edit(|wish| (wish.stable, wish.build.unrollable) = ("26.6.9", 1)).settle(),
        Converged,
        &["26.6.3"],
    );
}

#[test]
fn a_patch_that_was_cancelled_waits_for_the_next_window() {
    let mut world = following(true, &[]);
    world.failing.0 = Some("26.6.4");
    world.settle();
    assert_says(&world.edit(|wish| wish.automatic = false).settle(), Converged, &["26.6.3"]);
    world.failing.0 = None;
    world.edit(|wish| (wish.automatic, wish.window_closed) = (true, true));
    assert_says(&world.settle(), Converged, &["26.6.3"]);
    assert_says(&world.edit(|wish| wish.window_closed = false).settle(), Converged, &["26.6.4"]);
}

#[test]
fn a_forecast_tells_of_the_patch_that_is_due() {
    for (rolls, effect, patch) in [(true, Effect::Roll, "26.6.4"), (false, Effect::Drain, "26.6.9")] {
        let mut world = following(rolls, &[]);
        let told = forecast(&world.observed());
        assert_eq!((told.effect, told.target.unwrap().name.as_str()), (effect, patch));
        let after_an_edit = forecast(&world.clone().edit(|wish| wish.build.unrollable = 1).observed()).why;
        assert!(after_an_edit.ends_with(&format!("patch to {patch} follows.")), "{after_an_edit}");
        assert_eq!(forecast(&world.edit(|wish| wish.window_closed = true).observed()).effect, Effect::None);
    }
    let mut observed = following(true, &[]).observed();
    observed.spec.strategy = Strategy::Recreate;
    assert!(forecast(&observed).why.ends_with("the strategy is Recreate. No backup is made, so there is no way back."));
}

#[test]
fn a_failed_patch_of_another_build_holds_none_back() {
    let mut observed = following(true, &[]).observed();
    let release = Release::of_image("corp/keycloak:26.6.8", None, false);
    observed.record.failed_patch = Some(FailedPatch { release, cause: String::new() });
    assert_eq!(step(State::Ready, &observed).1.record.resolution.unwrap().release.name, "26.6.4");
}
