//! Requests through a drain and a roll, by the real Service and the real holder, to the stand-in.

use crate::support::*;

const PAUSE: &str = "operator: {reconciliation: {pause: {keycloak: true}}}";

fn url(sandbox: &Sandbox) -> String {
    let url = format!("{}/name", sandbox.instance()["status"]["url"].text());
    until("the Service leads to it", || HTTP.get(&url).send().is_ok());
    url
}

fn until_only_servers_are_left(sandbox: &Sandbox) {
    until("the holder is gone", || sandbox.pods().iter().all(|pod| guard_of(pod).is_none()));
}

#[test]
fn no_request_fails_though_the_operator_is_killed_and_paused_in_the_middle() {
    let sandbox = running("held", "27.0.0", "{replicas: 2, upgrade: {holdTimeout: 10m}}");
    let (url, history) = (url(&sandbox), sandbox.record_history());
    let upgrade = || {
        sandbox.patch("pod", "kc-0", "metadata: {finalizers: [example.com/hold]}");
        sandbox.set_tag("27.1.0");
        assert!(sandbox.until_instance(&["Stopping"]).is("RequestsHeld"));
        // The status is written first.
        until("the stop has begun", || sandbox.get("statefulsets", KC)["spec"]["replicas"] == 0);
        sandbox.kill_operator();
        sandbox.helm(PAUSE);
        sandbox.until_instance(&["Paused/", "nothing serves"]);
        sandbox.patch("pod", "kc-0", "metadata: {finalizers: null}");
        sandbox.helm("{}");
        sandbox.until_ready("27.1.0");
        until_only_servers_are_left(&sandbox);
    };
    traffic(upgrade, |client| client.get(&url)).iter().for_each(Traffic::assert_none_failed);
    assert!(sandbox.instance().condition("RequestsHeld").is_null());
    history.assert_minors_never_met();
}

#[test]
fn one_replica_rolls_with_no_failed_request() {
    let sandbox = running("spare", "27.0.0", "podTemplate: null");
    let (url, history) = (url(&sandbox), sandbox.record_history());
    let roll = || {
        sandbox.set_tag("27.0.1");
        sandbox.until_ready("27.0.1");
    };
    traffic(roll, |client| client.get(&url)).iter().for_each(Traffic::assert_none_failed);
    assert_eq!((history.fewest_serving(), sandbox.pod_ids().len()), (1, 1));
}

#[test]
fn with_no_room_for_a_second_pod_one_replica_is_replaced_in_place() {
    let sandbox = running("no-spare", "27.0.0", "{}");
    sandbox.kubectl("create quota two --hard=pods=2");
    until("the quota counts", || sandbox.get("resourcequotas", "two")["status"]["used"]["pods"] == "2");
    sandbox.set_tag("27.0.1");
    sandbox.until_instance(&["NoRoom", "database-check", "exceeded quota", "preflight: false"]);
    sandbox.edit("{upgrade: {preflight: false}}");
    sandbox.until_ready("27.0.1");
}

#[test]
fn past_the_timeout_and_after_a_crash_callers_are_refused() {
    for (name, fault, timeout) in [("too-long", "hang", "5s"), ("crashed", "crash", "4m")] {
        let sandbox = running(name, "27.0.0", &format!("upgrade: {{holdTimeout: {timeout}}}"));
        let url = url(&sandbox);
        sandbox.edit(&format!("{{image: 'localhost/stand-in:27.1.0', env: [{{name: STAND_IN, value: {fault}}}]}}"));
        let refusal = until_some("a request fails", || HTTP.get(&url).send().err());
        assert!(!refusal.is_timeout());
        let held = || sandbox.instance().condition("RequestsHeld").clone();
        match fault {
            "hang" => until("the status says why", || held()["message"].text().contains("holdTimeout (5s)")),
            _ => until("the holder has left", || held().is_null() && sandbox.events(KC, "HolderFailed").is_empty()),
        }
    }
}

#[test]
fn without_a_holder_the_upgrade_goes_on_and_says_why() {
    let sandbox = running("unheld", "27.0.0", "options: [{name: proxy-trusted-addresses, value: 10.0.0.1}]");
    let says = |tag, part| {
        sandbox.set_tag(tag);
        assert_mentions(sandbox.until_ready(tag).condition("RequestsHeld")["message"].text(), &[part]);
        assert_mentions(&sandbox.events(KC, "HolderFailed").concat(), &[part]);
    };
    says("27.1.0", "proxy-trusted-addresses");

    // As a policy would, which lets only the ingress controller in.
    sandbox.edit("{upgrade: {holdRequests: true}}");
    sandbox.until_ready("27.1.0");
    let server = sandbox.get("pods", "kc-0")["status"]["podIP"].text().to_owned();
    let rule =
        |action| run("iptables", &words(&format!("-w {action} FORWARD -d {server} -p tcp --dport 8080 -j DROP")));
    rule("-I");
    says("27.2.0", "network policies");
    rule("-D");

    sandbox.edit(
        "{image: 'localhost/stand-in:27.2.0', upgrade: {holdRequests: false, strategy: Recreate}, labels: {a: b}}",
    );
    until_only_servers_are_left(&sandbox);
    let history = sandbox.record_history();
    assert!(sandbox.until_ready("27.2.0").condition("RequestsHeld").is_null());
    assert!(history.moments().iter().all(|at| at.guards.values().all(|pod| guard_of(pod) != Some("holder"))));
}
