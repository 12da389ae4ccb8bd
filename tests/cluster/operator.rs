//! The operator as a process: the pause, leadership, and rest.

use crate::support::*;

const PAUSE: &str =
    "operator: {reconciliation: {pause: {keycloak: true, message: 'Database work, $(HOME) until 10:00'}}}";

#[test]
fn a_pause_freezes_a_drain_and_resuming_finishes_it() {
    let sandbox = Sandbox::new("pause");
    sandbox.apply(stand_in("27.0.0", "{}"));
    sandbox.until_ready("27.0.0");
    let history = sandbox.record_history();
    sandbox.helm(PAUSE);
    let instance = sandbox.until_instance(&["Paused/Paused: Database work, $(HOME) until 10:00"]);
    assert!(instance.is("Ready") && instance.is("ReconciliationPaused"));

    let pods = sandbox.pod_ids();
    sandbox.patch("pod", "kc-0", "metadata: {finalizers: [example.com/hold]}");
    sandbox.set_tag("27.1.0");
    sandbox.force("kci", KC);
    assert!(!sandbox.until_instance(&["Paused/"]).is("Ready"));
    assert_eq!((sandbox.pod_ids(), sandbox.pods()[0].is("Ready")), (pods, true));

    sandbox.helm("operator: {reconciliation: {jitter: 1s}}");
    until("the stop has begun", || sandbox.get("statefulsets", KC)["spec"]["replicas"] == 0);
    sandbox.helm(PAUSE);
    sandbox.patch("pod", "kc-0", "metadata: {finalizers: null}");
    sandbox.until_instance(&["Paused/", "nothing serves"]);
    stays("no new pod starts", 4, || sandbox.get("statefulsets", KC)["spec"]["replicas"] == 0);

    sandbox.helm("{}");
    sandbox.until_ready("27.1.0");
    history.assert_minors_never_met();
}

#[test]
fn a_paused_instance_is_not_created_but_can_be_deleted() {
    let sandbox = Sandbox::without_operator("unseen");
    sandbox.apply(stand_in("27.0.0", "{}"));
    assert_eq!(sandbox.instance()["status"], json!({"observedGeneration": -1}));
    assert!(sandbox.try_kubectl(&words("wait --for=condition=Ready kci/kc --timeout=1s"), "").is_err());

    sandbox.helm(PAUSE);
    sandbox.until_instance(&["Paused/"]);
    sandbox.kubectl("delete kci kc");
    assert!(sandbox.operator_writes().iter().all(|write| write.contains("/status") || write.contains("/events")));
}

#[test]
fn at_rest_or_restarted_it_writes_nothing_but_its_lease() {
    let sandbox = Sandbox::new("idle");
    sandbox.apply(stand_in("27.0.0", "{replicas: 2}"));
    sandbox.until_ready("27.0.0");
    until("the roll's last write", || {
        sandbox.get("statefulsets", KC)["spec"]["updateStrategy"]["type"] == "RollingUpdate"
    });
    std::thread::sleep(std::time::Duration::from_secs(6));
    let before = sandbox.operator_writes();
    sandbox.helm("podAnnotations: {restart: now}");
    until("it leads again", || sandbox.operator_log().contains("leading"));
    sandbox.force("kci", KC);
    stays("nothing is written", 8, || sandbox.operator_writes() == before);
}

#[test]
fn a_leader_that_is_cut_off_stops_before_the_standby_starts() {
    let sandbox = Sandbox::without_operator("leader");
    sandbox.helm("replicaCount: 2");
    let lease = || sandbox.get("leases", "keycloak-operator")["spec"].clone();
    let leader = || lease()["holderIdentity"].text().split('_').next().unwrap().to_owned();
    until("one leads", || !leader().is_empty());
    let first = leader();

    let address = sandbox.get("pods", &first)["status"]["podIP"].text().to_owned();
    let rule = |action| run("iptables", &words(&format!("-w {action} INPUT -s {address} -p tcp --dport 6443 -j DROP")));
    rule("-I");
    until("the standby leads", || leader() != first);
    rule("-D");
    let end = until_some("the old leader's end shows", || {
        let end = sandbox.get("pods", &first)["status"]["containerStatuses"][0]["lastState"]["terminated"].clone();
        (!end.is_null()).then_some(end)
    });
    assert_mentions(end["message"].text(), &["the Lease could not be renewed"]);
    assert!(end["finishedAt"].text() < lease()["acquireTime"].text());

    // A clean stop hands the Lease over.
    let second = leader();
    sandbox.kubectl(&format!("delete pod {second}"));
    assert_ne!(leader(), second);
    sandbox.apply(stand_in("27.0.0", "{}"));
    sandbox.until_ready("27.0.0");
}
