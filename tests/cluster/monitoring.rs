//! What Prometheus, Grafana and Argo CD make of the operator.

use std::collections::BTreeSet;
use std::fs;

use crate::support::*;

fn alerts() -> Vec<Value> {
    yaml(&fs::read_to_string(format!("{CHART}/files/alerts.yaml")).unwrap())["groups"][0]["rules"].items().to_vec()
}

#[test]
fn the_alerts_fire_when_they_should_and_link_to_a_section_of_the_docs() {
    run("promtool", &words("test rules tests/data/alerts-test.yaml"));
    for alert in alerts() {
        let link = alert["annotations"]["runbook_url"]
            .text()
            .replace("DOCS", "docs")
            .replace("{{ $labels.state }}", "Draining");
        let (page, section) = link.split_once('#').unwrap_or((&link, ""));
        assert_mentions(
            &fs::read_to_string(page).unwrap().to_lowercase(),
            &[&format!("# {}", section.replace('-', " "))],
        );
    }
}

#[test]
fn every_panel_and_alert_finds_its_series_in_a_real_scrape() {
    let shop = Shop::in_pod("metrics", "{}");
    let (folder, port) = (format!("{}/{}", *CLUSTER_STATE, shop.namespace), free_port());
    let target = format!("{}:8080", shop.operator_pods()[0]["status"]["podIP"].text());
    let job = json!({"job_name": "operator", "scrape_interval": "1s", "static_configs": [{"targets": [target]}]});
    fs::write(format!("{folder}.yaml"), json!({"scrape_configs": [job]}).to_string()).unwrap();
    let arguments =
        format!("--config.file={folder}.yaml --storage.tsdb.path={folder} --web.listen-address=127.0.0.1:{port}");
    let _prometheus = Program::start("prometheus", &arguments);
    let value = |query: &str| {
        let reply = HTTP.post(format!("http://127.0.0.1:{port}/api/v1/query")).form(&[("query", query)]).send();
        let reply: Value = reply.ok()?.json().ok()?;
        reply["data"]["result"][0]["value"][1].text().parse::<f64>().ok()
    };

    shop.apply(stand_in("27.0.0", "{}"));
    shop.realm("{}");
    shop.client("web", "{name: Web, secretRotation: {period: 10s, overlap: 0s}}");
    for (name, policy) in [("mended", "Repair"), ("left", "Report")] {
        let client = shop.client(name, &format!("{{name: Web, driftPolicy: {policy}}}"));
        shop.console.edit(&format!("/clients/{}", client["id"].text()), "name: by hand");
    }
    shop.until_ready("27.0.0");
    shop.set_tag("27.1.0");
    shop.until_ready("27.1.0");
    for truth in [
        r#"keycloak_operator_leader == 1"#,
        r#"keycloak_operator_instance_info{name="kc", serving_version="27.1.0"} == 1"#,
        r#"count(keycloak_operator_instance_state) == count(keycloak_operator_instance_state{state="Ready"})"#,
        r#"keycloak_operator_upgrades_total{strategy="Recreate", result="Succeeded"} == 1"#,
        r#"keycloak_operator_resources{kind="KeycloakClient", phase="Ready"} == 3"#,
        r#"keycloak_operator_drifted_resources{kind="KeycloakClient"} == 1"#,
        r#"keycloak_operator_drift_repairs_total == 1"#,
        r#"keycloak_operator_rotations_total > 0"#,
        r#"abs(keycloak_operator_next_rotation_timestamp_seconds - time()) < 30"#,
    ] {
        until(truth, || value(truth).is_some());
    }

    shop.edit("{backup: {claimName: backups}}");
    let dashboard = yaml(&fs::read_to_string(format!("{CHART}/files/dashboard.json")).unwrap());
    let panels = dashboard["panels"].items().iter().map(|panel| panel["targets"][0]["expr"].text().to_owned());
    let expressions: String = alerts().iter().map(|alert| format!("{} ", alert["expr"].text())).collect();
    let names =
        expressions.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| word.starts_with("keycloak_"));
    for query in panels.chain(names.map(str::to_owned)) {
        until(&query, || value(&query).is_some());
    }
}

fn as_lua(value: &Value) -> String {
    let table = |fields: Vec<String>| format!("{{{}}}", fields.join(","));
    match value {
        Value::Null => "nil".to_owned(),
        Value::Array(items) => table(items.iter().map(as_lua).collect()),
        Value::Object(fields) => {
            table(fields.iter().map(|(name, field)| format!("[{name:?}]={}", as_lua(field))).collect())
        }
        plain => plain.to_string(),
    }
}

fn health(resource: &Value) -> String {
    let map = yaml(&fs::read_to_string("examples/argocd-health.yaml").unwrap());
    let check = yaml(map["data"]["resource.customizations"].text())["k8s.bnerd.com/Keycloak*"]["health.lua"].clone();
    let script = format!("obj = {}\nio.write((function() {} end)().status)", as_lua(resource), check.text());
    try_run("lua5.1", &["-"], &script).unwrap()
}

#[test]
fn argo_cd_reads_each_status_as_people_would() {
    let stored = crate::promises::recorded();
    let read = |resource: &Value| (resource["metadata"]["name"].text().to_owned(), health(resource));
    let ours = stored.iter().filter(|resource| resource["kind"].text().starts_with("Keycloak"));
    let expected = [
        ("draining", "Progressing"),
        ("failed", "Degraded"),
        ("paused", "Suspended"),
        // It waits for its window.
        ("pending", "Healthy"),
        ("ready", "Healthy"),
        ("recreating", "Progressing"),
        ("rolling-update", "Progressing"),
        ("version-resolution-pending", "Progressing"),
        ("shop", "Healthy"),
        ("web", "Healthy"),
    ];
    assert_eq!(ours.map(read).collect::<BTreeSet<_>>(), expected.map(|(name, is)| (name.into(), is.into())).into());

    let sandbox = Sandbox::without_operator("argo");
    sandbox.apply(client_manifest("web", "{}"));
    assert_eq!(health(&sandbox.get("kcc", "web")), "Progressing");
    assert_eq!(health(&api_get("/apis/k8s.bnerd.com/v1alpha1/keycloakversionmaps/default")), "Healthy");
}
