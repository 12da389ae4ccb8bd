//! The guards around a drain, with a real PostgreSQL behind the stand-in.

use std::fs;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};

use crate::support::*;

fn window(opens_in: SignedDuration, duration: &str) -> String {
    let zone = "Asia/Kolkata";
    let schedule = (Timestamp::now() + opens_in).in_tz(zone).unwrap().strftime("%-M %-H * * *").to_string();
    format!("{{schedule: '{schedule}', duration: {duration}, timeZone: {zone}}}")
}

#[test]
fn a_failed_preflight_stops_nothing_and_going_back_is_no_downgrade() {
    let sandbox = running("preflight", "27.0.0", "{}");
    let (history, pods) = (sandbox.record_history(), sandbox.pod_ids());
    sandbox.set_tag("27.9.0");
    assert!(
        sandbox.until_instance(&["Failed/PreflightFailed", "cannot pull localhost/stand-in:27.9.0"]).is("Available")
    );
    sandbox.edit("{image: 'localhost/stand-in:27.1.0', env: [{name: STAND_IN, value: no-build}]}");
    sandbox.until_instance(&["Failed/PreflightFailed", "container build: no such feature"]);

    sandbox.edit("{image: 'localhost/stand-in:27.0.0', env: null}");
    let instance = sandbox.until_ready("27.0.0");
    until("the guard's pod is gone", || sandbox.pods().len() == 1);
    assert_eq!(sandbox.pod_ids(), pods);
    assert_eq!(history.fewest_serving(), 1);
    let results: Vec<_> = instance["status"]["upgrades"].items().iter().map(|past| past["result"].text()).collect();
    assert_eq!(results, ["Failed", "Failed"]);
}

#[test]
fn without_room_for_the_preflight_the_status_names_the_way_round() {
    let sandbox = running("no-room", "27.0.0", "{}");
    sandbox.kubectl("create quota two --hard=pods=2");
    sandbox.set_tag("27.1.0");
    assert!(sandbox.until_instance(&["NoRoom", "exceeded quota", "preflight: false"]).is("Available"));
    sandbox.kubectl("delete quota two");
    sandbox.edit("{image: 'localhost/stand-in:27.2.0', nodeSelector: {no: where}}");
    sandbox.until_instance(&["NoRoom", "cannot be scheduled"]);
    sandbox.edit("{nodeSelector: null, upgrade: {preflight: false}}");
    sandbox.until_ready("27.2.0");
}

#[test]
fn the_stop_waits_for_the_window_while_scaling_and_secrets_reach_the_old_version() {
    let sandbox = Sandbox::new("window");
    sandbox.put_secret("level", &[("value", "info")]);
    let closed = window(SignedDuration::from_hours(5), "1h");
    let options = "[{name: log-level, secretKeyRef: {name: level, key: value}}]";
    sandbox.apply(stand_in("27.0.0", &format!("{{options: {options}, upgrade: {{window: {closed}}}}}")));
    sandbox.until_ready("27.0.0");
    sandbox.set_tag("27.0.1");
    sandbox.until_ready("27.0.1");

    let (history, first) = (sandbox.record_history(), sandbox.pod_ids().remove(0));
    sandbox.edit("{image: 'localhost/stand-in:27.1.0', replicas: 2, service: {httpPort: 80}}");
    assert!(sandbox.until_instance(&["Pending/WaitingForWindow", "IST"])["status"]["url"].text().ends_with(":8080"));
    sandbox.put_secret("level", &[("value", "debug")]);
    until("both old pods have the new Secret", || {
        let status = &sandbox.instance()["status"];
        !sandbox.pod_ids().contains(&first) && status["readyReplicas"] == 2 && status["servingVersion"] == "27.0.1"
    });

    sandbox.edit(&format!("{{upgrade: {{window: {}}}}}", window(SignedDuration::from_mins(-1), "1h")));
    assert!(sandbox.until_ready("27.1.0")["status"]["url"].text().ends_with(":80"));
    history.assert_minors_never_met();
    let serving: Vec<_> = history.moments().iter().map(|at| at.serving() > 0).collect();
    assert_eq!(serving.windows(2).filter(|pair| pair[0] && !pair[1]).count(), 1, "the handover left a second gap");

    sandbox.edit("{upgrade: {window: {timeZone: Berlin}}}");
    sandbox.until_instance(&["Failed/InvalidSpec", "Europe/Berlin"]);
}

#[test]
fn the_old_version_comes_back_while_the_upgrade_waits() {
    let sandbox =
        running("lost-pod", "27.0.0", &format!("upgrade: {{window: {}}}", window(SignedDuration::from_hours(5), "1h")));
    sandbox.edit("{image: 'localhost/stand-in:27.1.0', service: {httpPort: 80}}");
    sandbox.until_instance(&["WaitingForWindow"]);
    let (history, url) = (sandbox.record_history(), format!("http://kc.{}.svc:8080/name", sandbox.namespace));
    sandbox.kubectl("delete pod/kc-0 service/kc");
    until("the old version serves", || HTTP.get(&url).timeout(Duration::from_secs(2)).send().is_ok());
    sandbox.edit("{upgrade: {window: {timeZone: Nowhere}}}");
    sandbox.until_instance(&["Failed/InvalidSpec"]);
    sandbox.kubectl("delete service kc");
    until("it is reachable again", || HTTP.get(&url).timeout(Duration::from_secs(2)).send().is_ok());
    sandbox.edit("{upgrade: {window: {timeZone: Asia/Kolkata}}}");
    sandbox.kubectl("scale kci kc --replicas=0");
    sandbox.until_instance(&["ScaledToZero"]);
    sandbox.kubectl("scale kci kc --replicas=1");
    // The stand-in's database is empty, as after a restore by hand, so nothing may start on it.
    sandbox.until_instance(&["WaitingForWindow", "Nothing serves", "remove window"]);
    assert!(history.moments().iter().flat_map(|at| at.pods.values()).all(|pod| minor_of(&pod["spec"]) == "27.0"));
}

#[test]
fn the_backup_is_made_between_the_versions_from_a_url_with_its_login_inside() {
    let sandbox = Sandbox::new("backup");
    let (name, files) = (sandbox.database(), sandbox.add_backup_claim());
    sandbox.create_database("p&ss w%rd");
    sql(&name, &format!("set role {name}; create table kept as select 'evidence' as what"));
    let url = format!("jdbc:postgresql://{NODE}:1,{NODE}/{name}?user={name}&password=p%26ss+w%25rd&sslmode=disable");
    sandbox.put_secret("jdbc", &[("url", &url)]);
    sandbox.add_migration("27.0.0");
    let upgrade = format!("{{backup: {{image: '{POSTGRES}', claimName: missing}}}}");
    let database = "{host: null, urlSecretRef: {name: jdbc, key: url}}";
    sandbox.apply(stand_in(
        "27.0.0",
        &format!("{{database: {database}, upgrade: {upgrade}, resources: {{limits: {{memory: 256Mi}}}}}}"),
    ));
    sandbox.until_ready("27.0.0");

    let history = sandbox.record_history();
    sandbox.set_tag("27.1.0");
    sandbox.until_instance(&["Failed/PreflightFailed", "\"missing\" not found"]);
    assert_eq!(history.fewest_serving(), 1);
    sandbox.edit("{upgrade: {backup: {claimName: backups}}}");
    let past = sandbox.until_ready("27.1.0")["status"]["upgrades"][0].clone();

    let dump = format!("{}.dump", past["backup"].text());
    assert_eq!(fs::read_dir(&files).unwrap().count(), 2);
    assert_mentions(&run("pg_restore", &["-f", "-", &format!("{files}/{dump}")]), &["evidence"]);
    let backing_up = |pod: &Value| {
        guard_of(pod) == Some("backup") && pod["status"]["containerStatuses"][0]["state"]["terminated"].is_null()
    };
    assert!(history.moments().iter().all(|at| at.pods.is_empty() || !at.guards.values().any(backing_up)));
    until("the guards are gone", || sandbox.pods().len() == 1);
}

#[test]
fn after_a_failed_backup_the_old_version_comes_back_and_stays() {
    let container = format!("{{image: '{POSTGRES}', command: [sh, -c, 'echo no space for $BACKUP_NAME; exit 3']}}");
    let sandbox = running("bad-backup", "27.0.0", &format!("{{upgrade: {{backup: {{container: {container}}}}}}}"));
    sandbox.set_tag("27.1.0");
    sandbox.until_instance(&["Failed/BackupFailed", "no space for kc-backup-2"]);
    let old_serves = || sandbox.instance()["status"]["servingVersion"] == "27.0.0";
    until("the old version is back", old_serves);
    sandbox.kill_operator();
    stays("the old version serves", 5, old_serves);

    sandbox.edit("{upgrade: {backup: {container: {command: [sleep, '0']}}}}");
    sandbox.until_ready("27.1.0");
}

#[test]
fn a_start_that_takes_too_long_fails_and_its_pod_is_left_running() {
    let sandbox = running("timeout", "27.0.0", "{}");
    let upgrade = "{preflight: false, startTimeout: 5s}";
    sandbox.edit(&format!(
        "{{image: 'localhost/stand-in:27.1.0', env: [{{name: STAND_IN, value: hang}}], upgrade: {upgrade}}}"
    ));
    assert!(sandbox.until_instance(&["Failed/StartTimeout"]).is("Stalled"));
    let pods = sandbox.pod_ids();
    stays("the pod is left alone", 3, || pods.len() == 1 && sandbox.pod_ids() == pods);
}
