//! The chart's life in a cluster.

use crate::support::*;

const CRD: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/keycloakinstances.k8s.bnerd.com";

fn helm(action: &str, values: &str) {
    run("helm", &words(&format!("{action} {MAIN_RELEASE} {values} --wait")));
}

#[test]
fn upgrades_and_a_reinstall_keep_what_people_made() {
    let (_alone, sandbox) = Sandbox::exclusive("chart");
    let map = || api_get("/apis/k8s.bnerd.com/v1alpha1/keycloakversionmaps/default")["spec"].clone();
    helm("upgrade", "--set replicaCount=1");
    sandbox.patch("kcvm", "default", "spec: {versions: {27.0.2: {image: 'localhost/stand-in:27.0.2'}}}");
    sandbox.apply(stand_in("", "{image: null, version: 27.0.2}"));
    sandbox.until_ready("27.0.2");
    let pods = sandbox.pod_ids();

    // A later chart, with one more field.
    let later = format!("{}/later-chart", *CLUSTER_STATE);
    run("cp", &["-rT", CHART, &later]);
    let file = format!("{later}/files/crds/keycloakinstances.yaml");
    let mut crd = yaml(&std::fs::read_to_string(&file).unwrap());
    let fields = "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties";
    crd.pointer_mut(fields).unwrap()["later"] = json!({"type": "string"});
    std::fs::write(file, crd.to_string()).unwrap();
    let values = r"--set operator.reconciliation.pause.keycloak=true,versionMap.versions.27\.2\.0.image=localhost/stand-in:27.2.0";
    run("helm", &words(&format!("upgrade {} {values} --wait", MAIN_RELEASE.replace(CHART, &later))));
    sandbox.until_instance(&["Paused/"]);
    assert_eq!(api_get(CRD).pointer(fields).unwrap()["later"]["type"], "string");
    assert!(["26.6.4", "27.0.2", "27.2.0"].iter().all(|version| map()["versions"][version].is_object()));

    run("helm", &words("uninstall keycloak-operator -n keycloak-operator --wait"));
    helm("install", "--set replicaCount=1");
    sandbox.until_ready("27.0.2");
    assert_eq!(sandbox.pod_ids(), pods);
    assert!(map()["versions"]["27.0.2"].is_object());
    stop_the_main_release();
    assert_edits_and_values_both_count("helm");
}

#[test]
fn the_packaged_chart_and_the_plain_manifest_each_run_an_instance() {
    let (_alone, sandbox) = Sandbox::exclusive("dist");
    let dist = format!("{}/dist", *CLUSTER_STATE);
    run("dist", &[&dist, "keycloak-operator", "dev"]);
    let run_as = |tag: &str| {
        sandbox.apply(stand_in(tag, "{}"));
        sandbox.until_ready(tag);
    };
    run("helm", &words("uninstall keycloak-operator -n keycloak-operator --wait"));
    for file in ["keycloak-operator", "versionmap-default"] {
        run("kubectl", &["apply", "-f", &format!("{dist}/{file}.yaml")]);
    }
    run_as("27.0.0");

    let pods = sandbox.pod_ids();
    let only_the_operator = "-l app.kubernetes.io/name=keycloak-operator --cascade=foreground";
    run("kubectl", &words(&format!("delete -f {dist}/keycloak-operator.yaml {only_the_operator}")));
    assert_eq!(api_get("/api/v1/namespaces/keycloak-operator/pods")["items"], json!([]));
    assert!(api_get(CRD)["metadata"]["deletionTimestamp"].is_null() && sandbox.pod_ids() == pods);
    let package = format!("{dist}/keycloak-operator-{}.tgz", env!("CARGO_PKG_VERSION"));
    let take_over = "--take-ownership --force-conflicts --server-side=true";
    run("helm", &words(&format!("install keycloak-operator {package} -n keycloak-operator {take_over}")));
    run_as("27.0.1");
    stop_the_main_release();
}

fn stop_the_main_release() {
    helm("upgrade", "--set replicaCount=0");
    until("it has stopped", || api_get("/api/v1/namespaces/keycloak-operator/pods")["items"] == json!([]));
}

#[test]
fn the_default_map_is_the_example() {
    let rendered = run("helm", &["template", CHART, "--show-only", "templates/versionmap.yaml"]);
    let example = std::fs::read_to_string("examples/versionmap-default.yaml").unwrap();
    assert_eq!(yaml(&rendered)["spec"], yaml(&example)["spec"]);
    // Argo CD renders like this, and does not compare hooks.
    assert!(!rendered.contains("helm.sh/hook"), "{rendered}");
}

#[test]
fn a_misspelt_or_malformed_value_is_refused() {
    for (value, named) in
        [("operator.reconciliation.pause.realm=true", "realm"), ("operator.reconciliation.jitter=soon", "jitter")]
    {
        assert_mentions(&try_run("helm", &["template", CHART, "--set", value], "").unwrap_err(), &[named]);
    }
}
