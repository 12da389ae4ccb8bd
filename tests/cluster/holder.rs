//! Requests through a drain and a roll, by the real Service and the real holder, to the stand-in.

use std::collections::VecDeque;
use std::thread::sleep;
use std::time::{Duration, Instant};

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

#[test]
fn it_runs_under_a_limit_range_and_where_every_node_has_a_server_that_repels_others() {
    let sandbox = Sandbox::new("crowded");
    let repelled =
        "{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app.kubernetes.io/instance: kc}}}";
    sandbox.apply(stand_in(
        "27.0.0",
        &format!("{{affinity: {{podAntiAffinity: {{requiredDuringSchedulingIgnoredDuringExecution: [{repelled}]}}}}}}"),
    ));
    sandbox.until_ready("27.0.0");
    sandbox.apply("{apiVersion: v1, kind: LimitRange, metadata: {name: small}, spec: {limits: [{type: Container, max: {memory: 64Mi}}]}}");
    let (url, history) = (url(&sandbox), sandbox.record_history());
    let upgrade = || {
        sandbox.set_tag("27.1.0");
        sandbox.until_ready("27.1.0");
    };
    traffic(upgrade, |client| client.get(&url)).iter().for_each(Traffic::assert_none_failed);

    let pods = Vec::from_iter(
        history.moments().into_iter().flat_map(|at| at.guards.into_values().chain(at.pods.into_values())),
    );
    let last =
        |guard: &str| pods.iter().rfind(|pod| pod["metadata"]["labels"]["k8s.bnerd.com/guard"] == guard).unwrap();
    for pod in [last("holder"), last("preflight")] {
        assert_eq!(pod["metadata"]["annotations"]["karpenter.sh/do-not-disrupt"], "true");
    }
    assert_mentions(&last("holder")["spec"]["containers"][0]["args"].to_string(), &["--timeout=60s"]);
    let has_token = |guard| last(guard)["spec"]["automountServiceAccountToken"] == true;
    assert_eq!(["preflight", "holder", "database-check"].map(has_token), [true, false, false]);
}

/// HAProxy has no health checks and no retries here, so each address that it is told too late would fail requests.
#[test]
fn no_request_fails_behind_a_balancer_that_follows_the_endpoints_30_seconds_late() {
    const SLOTS: usize = 6;
    let sandbox = running("late-balancer", "27.0.0", "{replicas: 2, hostname: sso.example.com, podTemplate: null}");
    let (port, admin_port, file) = (free_port(), free_port(), format!("{}/haproxy-{}.cfg", *CLUSTER_STATE, *RUN));
    let settings = format!(
        "global\n stats socket 127.0.0.1:{admin_port} level admin\n maxconn 100\nlisten keycloak\n bind 127.0.0.1:{port}\n mode http\n \
         retries 0\n balance roundrobin\n timeout connect 5s\n timeout client 2m\n timeout server 2m\n \
         server-template pod 1-{SLOTS} 127.0.0.1:8080 disabled\n"
    );
    std::fs::write(&file, settings).unwrap();
    let _haproxy = Program::start("haproxy", &format!("-db -f {file}"));
    let endpoints = || {
        let slices = api_get(&format!("/apis/discovery.k8s.io/v1/namespaces/{}/endpointslices", sandbox.namespace));
        let all = slices["items"].items().iter().flat_map(|slice| slice["endpoints"].items());
        Vec::from_iter(
            all.filter(|it| it["conditions"]["ready"] == true).map(|it| it["addresses"][0].text().to_owned()),
        )
    };
    let send_to = |addresses: &[String]| {
        let command = |slot: usize| match addresses.get(slot - 1) {
            Some(address) => {
                format!("set server keycloak/pod{slot} addr {address}; enable server keycloak/pod{slot}; ")
            }
            None => format!("disable server keycloak/pod{slot}; "),
        };
        try_run(
            "socat",
            &["-", &format!("TCP:127.0.0.1:{admin_port}")],
            &(String::from_iter((1..=SLOTS).map(command)) + "\n"),
        )
    };
    until("HAProxy knows the servers", || endpoints().len() == 2 && send_to(&endpoints()).is_ok());

    let changes = parking_lot::Mutex::new(VecDeque::<(Instant, Vec<String>)>::new());
    let follow = || {
        let (mut changes, now) = (changes.lock(), endpoints());
        if changes.back().is_none_or(|(_, last)| *last != now) {
            changes.push_back((Instant::now() + Duration::from_secs(30), now));
        }
        if let Some((_, addresses)) = changes.pop_front_if(|(due, _)| *due < Instant::now()) {
            send_to(&addresses).unwrap();
        }
        sleep(Duration::from_millis(300));
    };
    let upgrade = || {
        sandbox.set_tag("27.1.0");
        sandbox.until_instance(&["Stopping", "is terminating"]);
        stays("the old pods count as serving during the delay", 15, || sandbox.instance().is("Available"));
        sandbox.until_ready("27.1.0");
        until_only_servers_are_left(&sandbox);
    };
    let url = format!("http://127.0.0.1:{port}/name");
    meanwhile(|| traffic(upgrade, |client| client.get(&url)).iter().for_each(Traffic::assert_none_failed), follow);
}
