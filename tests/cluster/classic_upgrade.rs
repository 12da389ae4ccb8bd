//! Real Keycloak. Each start is costly, so a test follows one server through several situations.
//! These are the longest tests, and the name of this file makes them start early.

use std::collections::{BTreeMap, BTreeSet};
use std::thread::sleep;
use std::time::Duration;

use crate::support::*;

/// The production example, with the realm `before`.
fn start_production(sandbox: &Sandbox, version: &str) -> Admin {
    sandbox.create_database(AWKWARD_PASSWORD);
    let example = yaml(&std::fs::read_to_string("examples/instance-production.yaml").unwrap());
    let local = format!(
        "{{version: {version}, upgrade: null, backup: null, database: {{host: {NODE}, name: {}}}}}",
        sandbox.database()
    );
    sandbox.apply(keycloak(&merged(example["spec"].clone(), &local).to_string()));
    sandbox.until_ready(version);
    let admin = sandbox.admin();
    admin.post("", json!({"realm": "before", "enabled": true}));
    admin
}

#[test]
fn a_production_instance_goes_through_a_minor() {
    let (_cores, sandbox) = (Cores::take(), Sandbox::new("production"));
    let history = sandbox.record_history();
    let admin = start_production(&sandbox, "26.6.4");

    let session = admin.log_in().unwrap();
    sandbox.apply(list_of([
        resource("KeycloakRealm", SHOP, yaml("instanceRef: {name: kc}")),
        client_manifest("web", "serviceAccountsEnabled: true"),
    ]));
    sandbox.until_says("kcc", "web", SYNCED);

    minors_never_share_the_database_though_the_operator_is_killed(&sandbox, &history);
    sandbox.until_says("kcc", "web", SYNCED);
    let token = admin.client_token(SHOP, "web", &sandbox.secret("web-credentials", "client-secret")).unwrap();
    assert_eq!(
        (token["iss"].text(), sandbox.warnings().len()),
        (sandbox.secret("web-credentials", "issuer-url").as_str(), 0)
    );
    sandbox.kubectl("delete kcc/web kcr/shop");
    let refresh = [
        ("grant_type", "refresh_token"),
        ("client_id", "admin-cli"),
        ("refresh_token", session["refresh_token"].text()),
    ];
    assert!(admin.grant("master", &refresh).is_some());
    assert_eq!(admin.get("/before")["realm"], "before");
    let health = HTTP.get(format!("http://{}:9000/metrics", sandbox.get("pods", "kc-0")["status"]["podIP"].text()));
    let metrics = health.send().unwrap().text().unwrap();
    assert!(metrics.lines().any(|line| line.starts_with("vendor_cluster_size") && line.ends_with(" 2.0")));
}

fn minors_never_share_the_database_though_the_operator_is_killed(sandbox: &Sandbox, history: &History) {
    let upgrade = || {
        sandbox.edit("{version: 26.7.0, upgrade: {holdTimeout: 4m}}");
        sandbox.until_instance(&["UpgradeInProgress/Stopping"]);
        sandbox.kill_operator();
        sandbox.until_ready("26.7.0");
    };
    let query = "select distinct host(client_addr) from pg_stat_activity where datname = current_database()";
    let (url, secret) = (sandbox.admin().url, sandbox.secret("kc-admin", "client-secret"));
    let under_load =
        || traffic(upgrade, |client| token_request(client, &url, &secret)).iter().for_each(Traffic::assert_none_failed);
    let samples = meanwhile(under_load, || {
        sleep(Duration::from_millis(400));
        sql(&sandbox.database(), query)
    });
    let pods = history.moments().into_iter().flat_map(|at| at.pods.into_values());
    let minors: BTreeMap<_, _> =
        pods.map(|pod| (pod["status"]["podIP"].text().to_owned(), minor_of(&pod["spec"]))).collect();
    let guards = history.moments().into_iter().flat_map(|at| at.guards.into_values());
    let checks = guards.filter(|pod| guard_of(pod) == Some("database-check"));
    let checks: BTreeSet<_> = checks.map(|pod| pod["status"]["podIP"].text().to_owned()).collect();
    let holders = |sample: &String| {
        Vec::from_iter(BTreeSet::from_iter(
            words(sample).iter().filter(|ip| !checks.contains(**ip)).map(|ip| minors[*ip].clone()),
        ))
    };
    let mut seen: Vec<_> = samples.iter().map(holders).filter(|holders| !holders.is_empty()).collect();
    seen.dedup();
    assert_eq!(seen, [["26.6"], ["26.7"]]);
    history.assert_minors_never_met();
    assert_eq!(history.states().iter().filter(|state| *state == "Draining").count(), 1);
}

#[test]
fn a_full_stop_loses_no_login_of_a_stateless_instance() {
    let (_cores, sandbox) = (Cores::take(), Sandbox::new("stateless"));
    let (database, upgrade) = (sandbox.create_database("secret"), "{strategy: Recreate, holdTimeout: 3m}");
    sandbox.apply(keycloak(&format!(
        "{{version: 26.7.0, database: {database}, features: {{enabled: [stateless]}}, upgrade: {upgrade}}}"
    )));
    assert_no_login_is_lost(&People::create(&sandbox.admin()), || {
        sandbox.edit("{image: 'quay.io/keycloak/keycloak:26.7.3'}");
        until("the new version serves", || sandbox.instance()["status"]["servingVersion"] == "26.7.3");
        let log = sandbox.kubectl("logs --selector=k8s.bnerd.com/guard=preflight --tail=-1");
        assert_mentions(&log, &["The server has started early", "Listening on"]);
        assert!(sandbox.until_ready("26.7.3").is("LoginsSurviveFullStop"));
    });
}

/// One roll brings both, and the database takes the password late.
#[test]
fn a_patch_and_a_new_database_password_cost_no_request() {
    let (_cores, sandbox) = (Cores::take(), Sandbox::new("new-password"));
    let admin = start_production(&sandbox, "26.7.0");
    let roll = || {
        sandbox.put_secret("pg-app", &[("username", &sandbox.database()), ("password", "second-password")]);
        sandbox.edit("{image: 'quay.io/keycloak/keycloak:26.7.3'}");
        assert!(sandbox.until_instance(&["RollingUpdate", "password authentication failed"]).is("Available"));
        sql("postgres", &format!("alter role {} password 'second-password'", sandbox.database()));
        sandbox.until_ready("26.7.3");
    };
    let answers = meanwhile(roll, || {
        sleep(Duration::from_millis(50));
        let reply = HTTP.get(format!("{}/realms/before/.well-known/openid-configuration", admin.url)).send();
        reply.and_then(|reply| reply.error_for_status()?.bytes()).map(drop).map_err(|error| format!("{error:?}"))
    });
    assert!(answers.len() > 100);
    assert_eq!(answers.into_iter().filter_map(Result::err).collect::<Vec<_>>(), [""; 0]);

    let pods = sandbox.pod_ids();
    sandbox.edit("{image: null}");
    sandbox.until_instance(&["Failed/VersionDowngradeBlocked", "26.7.3"]);
    assert_eq!(sandbox.pod_ids(), pods);
    assert!(!(sandbox.operator_log() + &sandbox.kubectl("describe kci")).contains("second-password"));
}
