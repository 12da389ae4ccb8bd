//! Upgrades, on a real StatefulSet and kubelet. The stand-in plays versions that do not exist yet.

use crate::support::*;

#[test]
fn three_replicas_drain_before_the_next_minor_and_one_starts_first() {
    let sandbox = Sandbox::new("drain");
    let history = sandbox.record_history();
    sandbox.apply(stand_in("27.0.0", "{replicas: 3}"));
    sandbox.until_ready("27.0.0");
    sandbox.set_tag("27.1.0");
    sandbox.until_ready("27.1.0");

    history.assert_minors_never_met();
    assert_eq!(history.states(), ["Pending", "Ready", "Draining", "Recreating", "Ready"]);
    for pair in history.moments().windows(2) {
        assert!(pair[1].pods.len() <= pair[0].pods.len().max(1) || pair[0].serving() > 0, "a second pod did not wait");
    }
    let down = |at: &Moment| at.instance.is("UpgradeInProgress") && at.instance["status"]["servingVersion"].is_null();
    assert!(history.moments().iter().any(down));
    until("the end is announced", || sandbox.events(KC, "UpgradeCompleted").len() == 1);
    let table = sandbox.kubectl("get kci -o wide");
    let row = format!("kc Ready kc.{}.svc 27.1.0", sandbox.namespace);
    assert_mentions(
        &words(&table).join(" "),
        &["NAME PHASE HOST VERSION AGE STATE READY TARGET", &row, "Ready 3 27.1.0"],
    );
}

#[test]
fn a_pod_that_cannot_terminate_holds_the_drain_and_is_named() {
    let sandbox = running("stuck", "27.0.0", "{}");
    let history = sandbox.record_history();
    sandbox.patch("pod", "kc-0", "metadata: {finalizers: [example.com/hold]}");
    sandbox.set_tag("27.1.0");
    sandbox.until_instance(&["UpgradeInProgress/Stopping", "kc-0", "node node", "example.com/hold"]);

    // The target changes again on the way.
    sandbox.set_tag("27.2.0");
    sandbox.until_instance(&["UpgradeInProgress/Stopping", "27.2.0"]);
    sandbox.patch("pod", "kc-0", "metadata: {finalizers: null}");
    sandbox.until_ready("27.2.0");
    history.assert_minors_never_met();
}

#[test]
fn a_patch_whose_image_is_missing_leaves_a_healthy_pod_and_recovers_when_corrected() {
    let sandbox = running("typo", "27.0.0", "{replicas: 2}");
    let history = sandbox.record_history();
    sandbox.set_tag("27.0.9");
    let instance = sandbox.until_instance(&["RollingUpdate", "cannot pull localhost/stand-in:27.0.9"]);
    assert!(instance.is("Available"));
    sandbox.set_tag("27.0.1");
    sandbox.until_ready("27.0.1");
    assert_eq!(history.fewest_serving(), 1);
}

#[test]
fn a_version_that_never_became_ready_still_blocks_the_way_back() {
    let sandbox = running("floor", "27.0.0", "{}");
    sandbox.edit("{image: 'localhost/stand-in:27.1.0', env: [{name: STAND_IN, value: hang}]}");
    sandbox.until_instance(&["UpgradeInProgress/Recreating", "is starting"]);
    sandbox.edit("{image: 'localhost/stand-in:27.0.0', env: null}");
    let blocked = ["Failed/VersionDowngradeBlocked", "27.1.0", "allow-downgrade"];
    assert!(sandbox.until_instance(&blocked).is("Stalled"));

    sandbox.erase_status();
    sandbox.until_instance(&blocked);
    sandbox.kubectl("delete configmap kc-versions");
    until("the record is restored", || !sandbox.get("configmaps", "kc-versions").is_null());
    sandbox.kubectl("delete kci kc --cascade=foreground");
    sandbox.apply(stand_in("27.0.0", "{}"));
    sandbox.until_instance(&blocked);
    sandbox.set_tag("nightly");
    sandbox.until_instance(&["Failed/VersionDowngradeBlocked", "imageVersion"]);

    sandbox.set_tag("27.0.0");
    sandbox.kubectl("annotate kci kc k8s.bnerd.com/allow-downgrade=true");
    assert!(sandbox.until_ready("27.0.0").is("DowngradeAllowed"));
}

#[test]
fn a_cold_option_drains_and_a_memory_limit_rolls() {
    let sandbox = running("cold", "27.0.0", "{replicas: 2}");
    let history = sandbox.record_history();
    sandbox.edit("{resources: {limits: {memory: 80Mi}}}");
    sandbox.until_ready("27.0.0");
    assert_eq!(history.fewest_serving(), 1);
    sandbox.edit("{features: {disabled: [persistent-user-sessions]}}");
    sandbox.until_ready("27.0.0");
    assert_eq!(history.states(), ["Ready", "RollingUpdate", "Ready", "Draining", "Recreating", "Ready"]);
}

#[test]
fn at_zero_replicas_a_new_version_waits_for_the_scale_up() {
    let sandbox = running("zero", "27.0.0", "{}");
    sandbox.edit("{replicas: 0}");
    sandbox.until_instance(&["Ready/ScaledToZero"]);
    sandbox.set_tag("27.1.0");
    let instance = sandbox.until_instance(&["Ready/ScaledToZero"]);
    assert!(!instance.is("Available"));
    assert_eq!(instance["status"]["observedVersion"], "27.0.0");
    sandbox.edit("{replicas: 1}");
    sandbox.until_ready("27.1.0");
}

#[test]
fn editing_the_map_moves_no_instance_until_its_spec_changes() {
    let sandbox = Sandbox::new("alias");
    let alias = &sandbox.namespace;
    let point_at = |tag: &str| {
        let entry = format!("{tag}: {{image: 'localhost/stand-in:{tag}'}}");
        sandbox.patch("kcvm", "default", &format!("spec: {{versions: {{{entry}}}, aliases: {{{alias}: {tag}}}}}"));
    };
    sandbox.apply(stand_in("", &format!("{{image: null, version: {alias}}}")));
    sandbox.until_instance(&["Pending/VersionResolutionPending", "26.6.4"]);
    point_at("27.0.0");
    sandbox.until_ready("27.0.0");
    let first = sandbox.pod_ids();

    point_at("27.0.1");
    until("the next version shows", || sandbox.instance()["status"]["nextVersion"] == "27.0.1");
    sandbox.edit("{replicas: 2}");
    sandbox.until_ready("27.0.0");
    assert_eq!(sandbox.pod_ids()[0], first[0]);
    sandbox.edit("{labels: {team: a}}");
    sandbox.until_ready("27.0.1");
}

#[test]
fn a_mistyped_existing_version_can_be_corrected() {
    let sandbox = Sandbox::new("existing");
    sandbox.apply(stand_in("27.0.0", "database: {existingVersion: 27.1.0}"));
    sandbox.until_instance(&["Failed/VersionDowngradeBlocked", "27.1.0"]);
    sandbox.edit("{database: {existingVersion: 27.0.0}}");
    sandbox.until_ready("27.0.0");
}

#[test]
fn a_patch_in_the_map_is_told_of_and_on_request_applied_or_taken_back() {
    let sandbox = Sandbox::new("patches");
    let add = |version: &str, tag: &str| {
        sandbox.patch(
            "kcvm",
            "default",
            &format!("spec: {{versions: {{{version}: {{image: 'localhost/stand-in:{tag}'}}}}}}"),
        );
    };
    let news = || sandbox.instance().condition("PatchAvailable")["message"].text().to_owned();
    sandbox.patch("kcvm", "default", "spec: {outOfSupport: {'28.0': true}, versions: {28.0.1: null, 28.0.2: null}}");
    add("28.0.0", "27.0.0");
    sandbox.apply(stand_in("", "{image: null, version: 28.0.0}"));
    sandbox.until_ready("28.0.0");
    let pods = sandbox.pod_ids();
    add("28.0.1", "27.0.1");
    until("the status tells of it", || news().contains("28.0.1"));
    assert!(sandbox.instance().is("OutOfSupport"));
    stays("nothing moves", 2, || sandbox.pod_ids() == pods);

    sandbox.edit("{upgrade: {automatic: Patches}}");
    assert_eq!(sandbox.until_ready("28.0.1")["spec"]["version"], "28.0.0");
    let pods = sandbox.pod_ids();
    sandbox.edit("{upgrade: {startTimeout: 10s}}");
    add("28.0.2", "missing");
    until("it is taken back", || news().contains("28.0.2 was taken back"));
    sandbox.edit("{upgrade: {automatic: null}}");
    sandbox.until_ready("28.0.1");
    assert_eq!((sandbox.pod_ids(), sandbox.events(KC, "PatchFailed").len()), (pods, 1));
}
