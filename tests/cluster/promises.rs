//! What an earlier version stored, this one goes on from, and it restarts no pod for that.
//!
//! `tests/data/stored/VERSION.json` is written once for each release, by `make record`, and never changed.
//! The oldest file has the name of its commit.

use std::fs;

use crate::support::*;

/// Digests and marks hold the namespace.
const NAMESPACE: &str = "stored";

fn files() -> Vec<Vec<Value>> {
    let read = |file: fs::DirEntry| serde_json::from_slice(&fs::read(file.path()).unwrap()).unwrap();
    fs::read_dir("tests/data/stored").unwrap().flatten().map(read).collect()
}

/// Real objects, with an instance in each state that is named after it.
pub fn recorded() -> Vec<Value> {
    files().remove(0)
}

fn is_ours(object: &Value) -> bool {
    object["kind"].text().starts_with("Keycloak")
}

#[test]
fn it_goes_on_from_what_each_release_stored() {
    let files = files();
    assert!(!files.is_empty());
    for mut objects in files {
        let _ = try_run("kubectl", &["delete", "namespace", NAMESPACE], "");
        let shop = Shop::within(Sandbox::lasting(NAMESPACE));
        let realm = objects.pop().unwrap();
        SHARED.1.post("", realm);
        for object in &objects {
            let mut object = merged(object.clone(), "metadata: {ownerReferences: null}");
            if object["kind"] == "KeycloakRealm" {
                object["spec"]["external"]["url"] = json!(shop.proxy.url);
            }
            shop.apply(&object);
            if is_ours(&object) {
                let (kind, name) = (object["kind"].text(), object["metadata"]["name"].text());
                let status = json!({"status": object["status"]}).to_string();
                shop.try_kubectl(&["patch", kind, name, "--subresource=status", "--type=merge", "-p", &status], "")
                    .unwrap();
            }
        }
        let pod = || shop.get("pods", "ready-0");
        until("the stored StatefulSet has its pod", || pod().is("Ready"));
        let (before, secret) = (pod()["metadata"]["uid"].clone(), shop.client_secret("web"));
        // Eight instances upgrade at once, which is more work than a sandbox's usual request covers.
        shop.helm("resources: {requests: {cpu: 150m}}");

        shop.run_reconciles(1);
        shop.until_says("kcc", "web", SYNCED);
        assert_eq!((shop.proxy.writes(), shop.warnings()), (vec![], vec![]));
        assert!(shop.client_secret("web") == secret && shop.token("web", &secret).is_some());

        for (name, outcome) in [
            ("ready", "Converged: Keycloak 27.0.0"),
            ("paused", "Converged: Keycloak 27.0.1"),
            ("draining", "Converged: Keycloak 27.1.0"),
            ("pending", "Pending/WaitingForWindow"),
            ("failed", "Failed/VersionDowngradeBlocked"),
            ("version-resolution-pending", "Pending/VersionResolutionPending"),
        ] {
            shop.patch("kci", name, "metadata: {labels: {seen: again}}");
            shop.until_says("kci", name, &[outcome]);
        }
        assert_eq!(pod()["metadata"]["uid"], before);
        let instances = shop.list("kci", "");
        let names = || instances.iter().map(|instance| instance["metadata"]["name"].text());
        let later = "spec: {image: 'localhost/stand-in:27.1.0', imageVersion: null, env: null, upgrade: null}";
        names().for_each(|name| shop.patch("kci", name, later));
        names().for_each(|name| drop(shop.until_says("kci", name, &["Ready/Converged", "27.1.0"])));
        shop.kubectl("delete kcc,kcr --all");
    }
}

#[test]
#[ignore = "`make record` runs it for a release"]
fn record() {
    let shop = Shop::within(Sandbox::lasting(NAMESPACE));
    shop.helm("{}");
    shop.realm("{settings: {displayName: Shop}, roles: [{name: customer}], groups: [{name: staff}]}");
    let client =
        shop.client("web", "{serviceAccountsEnabled: true, redirectUris: ['https://shop/*'], roles: [{name: reader}]}");

    let hang = "env: [{name: STAND_IN, value: hang}]";
    let [patch, minor] = ["27.0.1", "27.1.0"].map(|tag| format!("image: 'localhost/stand-in:{tag}'"));
    let ways = [
        ("ready", String::new(), "Ready/"),
        (
            "pending",
            format!("{minor}, upgrade: {{window: {{schedule: '0 0 29 2 *', duration: 1m}}}}"),
            "WaitingForWindow",
        ),
        ("version-resolution-pending", "image: null, version: 27.9.9".to_owned(), "VersionResolutionPending"),
        ("rolling-update", format!("{patch}, {hang}"), "RollingUpdate/"),
        ("draining", minor.clone(), "Stopping"),
        ("recreating", format!("{minor}, {hang}, upgrade: {{preflight: false}}"), "UpgradeInProgress/Recreating"),
        ("failed", "image: a, imageVersion: 26.7.0".to_owned(), "Failed/"),
        ("paused", String::new(), "Ready/"),
    ];
    for (name, change, outcome) in ways {
        shop.apply(merged(stand_in("27.0.0", "{}"), &format!("metadata: {{name: {name}}}")));
        shop.until_says("kci", name, &["Ready/"]);
        if name == "draining" {
            shop.patch("pod", "draining-0", "metadata: {finalizers: [example.com/hold]}");
        }
        shop.patch("kci", name, &format!("spec: {{{change}}}"));
        shop.until_says("kci", name, &[outcome]);
    }
    let read = |what: &str| yaml(&shop.kubectl(&format!("get {what} -o json")))["items"].items().to_vec();
    let mut objects = [
        read("kci,kcr,kcc"),
        read("secret,configmap,service,statefulset -l app.kubernetes.io/managed-by=keycloak-operator"),
    ]
    .concat();
    shop.helm("operator: {reconciliation: {pause: {keycloak: true}}}");
    shop.patch("kci", "paused", &format!("spec: {{{patch}}}"));
    objects.retain(|object| !(is_ours(object) && object["metadata"]["name"] == "paused"));
    objects.push(shop.until_says("kci", "paused", &["Paused/"]));
    shop.patch("pod", "draining-0", "metadata: {finalizers: null}");

    let of_this_cluster = "metadata: {uid: null, resourceVersion: null, managedFields: null, annotations: {kubectl.kubernetes.io/last-applied-configuration: null}}";
    let mut objects: Vec<_> = objects.into_iter().map(|object| merged(object, of_this_cluster)).collect();
    for service in objects.iter_mut().filter(|object| object["kind"] == "Service") {
        *service = merged(service.take(), "spec: {clusterIP: null, clusterIPs: null}");
    }
    let export =
        shop.export().to_string().replace("\"secret\":\"**********\"", &format!("\"secret\":{}", client["secret"]));
    let lines: Vec<_> = objects.iter().map(Value::to_string).chain([export]).collect();
    let file = format!("tests/data/stored/{}.json", env!("CARGO_PKG_VERSION"));
    fs::write(file, format!("[\n{}\n]\n", lines.join(",\n"))).unwrap();
    shop.kubectl("delete kcc,kcr --all");
}
