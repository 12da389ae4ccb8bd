//! Peers that fail, a leader that freezes, and objects that come back under an old name.

use crate::start_operator;
use crate::support::*;

#[test]
fn a_drain_outlasts_an_outage_of_the_api_server() {
    let (sandbox, api) = (Sandbox::without_operator("no-api"), Proxy::to(API));
    let mut operator = start_operator(&sandbox.namespace, &api);
    sandbox.apply(stand_in("27.0.0", "{replicas: 2}"));
    sandbox.until_ready("27.0.0");
    let history = sandbox.record_history();
    for (tag, line, seconds) in [("27.1.0", Line::Down, 20), ("27.2.0", Line::Silent, 100)] {
        sandbox.set_tag(tag);
        until("the stop has begun", || sandbox.get("statefulsets", KC)["spec"]["replicas"] == 0);
        api.set(line);
        stays("the operator lives", seconds, || operator.0.try_wait().unwrap().is_none());
        api.set(Line::Open);
        sandbox.until_ready(tag);
    }
    history.assert_minors_never_met();
}

#[test]
fn a_keycloak_that_hangs_or_answers_nonsense_degrades_and_loses_nothing() {
    let shop = Shop::new("nonsense");
    shop.realm("roles: [{name: kept}]");
    let (id, secret) = (shop.client("web", "{}")["id"].clone(), shop.client_secret("web"));
    let page = "<html><body>Maintenance</body></html>";
    let answers = [(429, "{}"), (500, r#"{"error":"unknown_error"}"#), (502, page), (200, page), (404, page)];
    let lines = answers.into_iter().map(|(status, body)| Line::Answer(status, body)).chain([Line::Silent]);
    for (round, line) in lines.enumerate() {
        shop.proxy.set(line);
        let resource = shop.client_says("web", &format!("name: round {round}"), &["Degraded/"]);
        assert!(!resource.says().contains("<html>"), "{}", resource.says());
        shop.proxy.set(Line::Open);
        shop.until_says("kcc", "web", SYNCED);
        let client = shop.live_client("web");
        assert_eq!((&client["id"], client["name"].text()), (&id, format!("round {round}").as_str()));
    }
    assert_eq!(shop.client_secret("web"), secret);

    // A proxy's "not found" is not Keycloak's, and must not pass for a finished deletion.
    shop.proxy.set(Line::Answer(404, page));
    shop.kubectl("delete kcc web --wait=false");
    stays("the resource waits", 10, || !shop.get("kcc", "web").is_null());
    shop.proxy.set(Line::Open);
    until("the client is gone", || shop.live_client("web").is_null());
}

#[test]
fn a_leader_that_wakes_after_its_lease_writes_nothing() {
    let sandbox = Sandbox::without_operator("frozen");
    sandbox.helm("replicaCount: 2");
    // The kubelet would end the frozen leader after 30 s, before a busy machine gets to wake it.
    let no_probe = json!([{"op": "remove", "path": "/spec/template/spec/containers/0/livenessProbe"}]);
    sandbox.kubectl(&format!("patch deployment keycloak-operator --type=json -p {no_probe}"));
    sandbox.kubectl("rollout status deployment/keycloak-operator --timeout=5m");
    until("the earlier pods are gone", || sandbox.operator_pods().len() == 2);
    sandbox.apply(stand_in("27.0.0", "{}"));
    sandbox.until_ready("27.0.0");
    let holder = sandbox.get("leases", "keycloak-operator")["spec"]["holderIdentity"].clone();
    let name = holder.text().split('_').next().unwrap();
    let leader = || sandbox.get("pods", name);
    let successor = sandbox.operator_pods().into_iter().find(|pod| pod["metadata"]["name"] != name).unwrap();
    signal(&leader(), "STOP");
    sandbox.edit("{replicas: 2}");
    sandbox.until_ready("27.0.0");
    // What it has missed would make it work at once. The new leader is stopped, so any write is the old one's.
    signal(&successor, "STOP");
    sandbox.edit("{replicas: 1}");
    let written = sandbox.operator_writes();
    signal(&leader(), "CONT");
    until("it has ended", || {
        let end = &leader()["status"]["containerStatuses"][0]["lastState"]["terminated"];
        end["message"].text().contains("could not be renewed")
    });
    assert_eq!(sandbox.operator_writes(), written);
    signal(&successor, "CONT");
    assert_eq!(sandbox.until_ready("27.0.0")["status"]["readyReplicas"], 1);
}

#[test]
fn objects_that_are_deleted_and_made_again_at_once_start_afresh_but_keep_the_floor() {
    let shop = Shop::new("again");
    shop.apply(stand_in("27.1.0", "{}"));
    shop.until_ready("27.1.0");
    let history = shop.record_history();
    for round in 0..3 {
        shop.realm(&format!("roles: [{{name: round-{round}}}]"));
        let client = shop.client("web", "serviceAccountsEnabled: true");
        assert!(client["secret"] == shop.client_secret("web") && shop.token("web", client["secret"].text()).is_some());
        assert_eq!(names(&shop.console.get("/roles?search=round")), [format!("round-{round}")]);
        shop.kubectl("delete kci/kc kcc/web kcr/shop");
        shop.apply(stand_in("27.0.0", "{}"));
        shop.until_instance(&["Failed/VersionDowngradeBlocked"]);
    }
    shop.kubectl("delete kci kc");
    shop.apply(stand_in("27.2.0", "{}"));
    shop.until_ready("27.2.0");
    assert!(history.moments().iter().all(|at| at.pods.values().all(|pod| minor_of(&pod["spec"]) != "27.0")));
}
