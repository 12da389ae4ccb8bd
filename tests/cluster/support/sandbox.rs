//! A namespace for one test, with an operator of its own.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::{LazyLock, Once};
use std::thread::ThreadId;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use parking_lot::{Mutex, RwLock, RwLockReadGuard, RwLockWriteGuard};

use super::*;

pub const CHART: &str = "charts/keycloak-operator";
/// The release that owns the CRDs and the version map. It has no pods, except in an exclusive test.
pub const MAIN_RELEASE: &str = "keycloak-operator charts/keycloak-operator -n keycloak-operator --set image.tag=dev";

thread_local! {
    /// The namespaces that this thread has made.
    pub static OF_THIS_TEST: RefCell<Vec<String>> = RefCell::default();
}

static CLUSTER: RwLock<()> = RwLock::new(());
/// Keeps names apart when a cluster is used again.
pub static RUN: LazyLock<String> = LazyLock::new(|| format!("{:03x}", rand::random_range(0..4096)));

/// The first install is the default one, in one command.
fn install_crds() {
    static INSTALL: Once = Once::new();
    INSTALL.call_once(|| {
        if api_get("/api/v1/namespaces/keycloak-operator").is_null() {
            run("helm", &words(&format!("install {MAIN_RELEASE} --create-namespace --wait")));
            assert!(!api_get("/apis/k8s.bnerd.com/v1alpha1/keycloakversionmaps/default").is_null());
        }
        run("helm", &words(&format!("upgrade --install {MAIN_RELEASE} --set replicaCount=0")));
        until("the main release has no pods", || {
            api_get("/api/v1/namespaces/keycloak-operator/pods")["items"] == json!([])
        });
    });
}

/// Moves an alias and adds a version with kubectl, and others by two upgrades of the main release.
pub fn assert_edits_and_values_both_count(helm: &str) {
    let edit = json!({"spec": {"aliases": {"stable": "26.7.0"}, "versions": {"26.7.8": {"image": "edited"}}}});
    run("kubectl", &["patch", "kcvm", "default", "--type=merge", "-p", &edit.to_string()]);
    for version in ["26.5.7", "26.6.4"] {
        run(helm, &words(&format!("upgrade {MAIN_RELEASE} --set replicaCount=0,versionMap.aliases.chosen={version}")));
        let map = api_get("/apis/k8s.bnerd.com/v1alpha1/keycloakversionmaps/default")["spec"].clone();
        assert_eq!(
            [&map["aliases"]["chosen"], &map["aliases"]["stable"], &map["versions"]["26.7.8"]["image"]],
            [version, "26.7.0", "edited"]
        );
    }
    let undo = json!({"spec": {"aliases": {"stable": null}}});
    run("kubectl", &["patch", "kcvm", "default", "--type=merge", "-p", &undo.to_string()]);
    run(helm, &words(&format!("upgrade {MAIN_RELEASE} --set replicaCount=0")));
    assert_eq!(
        api_get("/apis/k8s.bnerd.com/v1alpha1/keycloakversionmaps/default")["spec"]["aliases"]["stable"],
        "26.6.4"
    );
}

pub struct Sandbox {
    pub namespace: String,
    _shared: Option<RwLockReadGuard<'static, ()>>,
}

impl Sandbox {
    pub fn new(name: &str) -> Self {
        let sandbox = Self::without_operator(name);
        sandbox.helm("{}");
        sandbox
    }

    pub fn without_operator(name: &str) -> Self {
        static OWNERS: Mutex<BTreeMap<String, ThreadId>> = Mutex::new(BTreeMap::new());
        let test = std::thread::current().id();
        assert!(
            *OWNERS.lock().entry(name.to_owned()).or_insert(test) == test,
            "another test has a sandbox named {name}"
        );
        let shared = CLUSTER.read_recursive();
        Self { _shared: Some(shared), namespace: Self::create(format!("{name}-{}", *RUN)) }
    }

    /// For a test that changes what all namespaces see. It waits until no other test runs.
    pub fn exclusive(name: &str) -> (RwLockWriteGuard<'static, ()>, Self) {
        (CLUSTER.write(), Self::lasting(&format!("{name}-{}", *RUN)))
    }

    /// For what several tests share, over several runs too. It does not keep an exclusive test waiting.
    pub fn lasting(name: &str) -> Self {
        Self { _shared: None, namespace: Self::create(name.to_owned()) }
    }

    fn create(name: String) -> String {
        install_crds();
        OF_THIS_TEST.with_borrow_mut(|namespaces| namespaces.push(name.clone()));
        let labels = json!({"pod-security.kubernetes.io/enforce": "restricted"});
        let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels}});
        try_run("kubectl", &words("apply -f -"), &namespace.to_string()).unwrap();
        name
    }

    /// Installs or upgrades this namespace's operator with `values`, and waits until only that one runs.
    pub fn helm(&self, values: &str) {
        self.helm_from(CHART, values);
    }

    pub fn helm_from(&self, chart: &str, values: &str) {
        let usual = json!({
            "image": {"tag": "dev"},
            "replicaCount": 1,
            // Many share the node. With much less, it loses its Lease while a Keycloak is busy.
            "resources": {"requests": {"cpu": "30m"}},
            "crds": {"install": false},
            "versionMap": {"installDefault": false},
            "operator": {"watchNamespaces": [self.namespace], "logFormat": "text"},
        });
        let command = format!("upgrade --install keycloak-operator {chart} -n {} -f -", self.namespace);
        try_run("helm", &words(&command), &merged(usual, values).to_string()).unwrap();
        self.kubectl("rollout status deployment/keycloak-operator --timeout=5m");
    }

    pub fn try_kubectl(&self, arguments: &[&str], input: &str) -> Result<String, String> {
        try_run("kubectl", &[&["-n", &self.namespace], arguments].concat(), input)
    }

    #[track_caller]
    pub fn kubectl(&self, line: &str) -> String {
        self.try_kubectl(&words(line), "").unwrap()
    }

    #[track_caller]
    pub fn apply(&self, manifest: impl ToString) {
        self.try_kubectl(&words("apply -f -"), &manifest.to_string()).unwrap();
    }

    /// A merge patch, written in YAML.
    #[track_caller]
    pub fn patch(&self, kind: &str, name: &str, patch: &str) {
        self.try_kubectl(&["patch", kind, name, "--type=merge", "-p", &yaml(patch).to_string()], "").unwrap();
    }

    pub fn path(&self, kind: &str) -> String {
        let ours = "apis/k8s.bnerd.com/v1alpha1";
        let (group, plural) = match kind {
            "kci" => (ours, "keycloakinstances"),
            "kcr" => (ours, "keycloakrealms"),
            "kcc" => (ours, "keycloakclients"),
            "statefulsets" => ("apis/apps/v1", kind),
            "leases" => ("apis/coordination.k8s.io/v1", kind),
            _ => ("api/v1", kind),
        };
        format!("/{group}/namespaces/{}/{plural}", self.namespace)
    }

    /// Null if there is none.
    pub fn get(&self, kind: &str, name: &str) -> Value {
        api_get(&format!("{}/{name}", self.path(kind)))
    }

    pub fn list(&self, kind: &str, labels: &str) -> Vec<Value> {
        api_get(&format!("{}?labelSelector={labels}", self.path(kind)))["items"].items().to_vec()
    }

    /// Waits until [`Json::says`] holds every part, and returns the resource.
    #[track_caller]
    pub fn until_says(&self, kind: &str, name: &str, parts: &[&str]) -> Value {
        let (what, mut told) = (format!("{kind}/{name} says {parts:?}"), String::new());
        until_some(&what, || {
            let found = self.get(kind, name);
            let is_awaited = parts.iter().all(|part| found.says().contains(part));
            // It waits for a person, so this may well be the end.
            if !is_awaited && found.is("Stalled") && !["", &told].contains(&found.says().as_str()) {
                told = found.says();
                tell(&format!("waits until {what}, and sees {told}"));
            }
            is_awaited.then_some(found)
        })
    }

    pub fn put_secret(&self, name: &str, values: &[(&str, &str)]) {
        let data: serde_json::Map<_, _> = values.iter().map(|(key, value)| (key.to_string(), json!(value))).collect();
        self.apply(json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "stringData": data}));
    }

    /// Empty if there is none.
    pub fn secret(&self, name: &str, key: &str) -> String {
        String::from_utf8(BASE64_STANDARD.decode(self.get("secrets", name)["data"][key].text()).unwrap()).unwrap()
    }

    /// The messages of the Events with this reason about the resources of this name.
    pub fn events(&self, name: &str, reason: &str) -> Vec<String> {
        let about =
            api_get(&format!("{}?fieldSelector=involvedObject.name={name},reason={reason}", self.path("events")));
        about["items"].items().iter().map(|event| event["message"].text().to_owned()).collect()
    }

    /// The messages of the Warnings about realms and clients.
    /// Without timeouts, which only tell of a busy machine.
    pub fn warnings(&self) -> Vec<String> {
        let all = api_get(&format!("{}?fieldSelector=type=Warning", self.path("events")));
        let is_ours =
            |event: &&Value| ["KeycloakRealm", "KeycloakClient"].contains(&event["involvedObject"]["kind"].text());
        let messages = all["items"].items().iter().filter(is_ours).map(|event| event["message"].text().to_owned());
        messages.filter(|message| !message.contains("operation timed out")).collect()
    }

    pub fn operator_pods(&self) -> Vec<Value> {
        self.list("pods", "app.kubernetes.io/name=keycloak-operator")
    }

    pub fn operator_log(&self) -> String {
        self.try_kubectl(&words("logs -l app.kubernetes.io/name=keycloak-operator --tail=-1"), "").unwrap_or_default()
    }

    /// With no chance to clean up. The kubelet starts it again.
    pub fn kill_operator(&self) {
        self.operator_pods().iter().for_each(|pod| signal(pod, "KILL"));
    }

    /// From the API server's audit log.
    pub fn operator_requests(&self) -> Vec<Value> {
        let user = format!("system:serviceaccount:{}:keycloak-operator", self.namespace);
        let log =
            try_run("grep", &["-hF", &user, &format!("{}/log/audit.jsonl", *CLUSTER_STATE)], "").unwrap_or_default();
        log.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
    }

    /// What this namespace's operator has written to the API server, its Lease aside.
    pub fn operator_writes(&self) -> Vec<String> {
        let requests = self.operator_requests().into_iter();
        let writes = requests.filter(|request| !["get", "list", "watch"].contains(&request["verb"].text()));
        let writes = writes.filter(|request| request["objectRef"]["resource"] != "leases");
        writes.map(|request| format!("{} {}", request["verb"].text(), request["requestURI"].text())).collect()
    }

    /// Runs the commands under a heading of a page in `docs/`, with `variables` in place of the block that sets them.
    pub fn follow(&self, page: &str, heading: &str, variables: &str) {
        let commands: String =
            blocks(page, heading, "sh").into_iter().filter(|block| !block.starts_with("NS=")).collect();
        assert!(!commands.is_empty());
        let script = format!("cd {}; NS={} NAME={KC} {variables}\n{commands}", *CLUSTER_STATE, self.namespace);
        run("bash", &["-euxo", "pipefail", "-c", &script]);
    }

    fn print_diagnosis(&self) {
        let columns = "custom-columns=KIND:.kind,NAME:.metadata.name,PHASE:.status.phase,WHY:.status.conditions[?(@.type==\"Ready\")].message";
        for line in [
            "get pods",
            &format!("get keycloak -o {columns}"),
            "logs -l app.kubernetes.io/name!=keycloak-operator --tail=15",
        ] {
            println!("--- kubectl {line}\n{}", self.try_kubectl(&words(line), "").unwrap_or_else(|error| error));
        }
        let log = self.operator_log();
        println!("--- the operator's log\n{}", &log[log.ceil_char_boundary(log.len().saturating_sub(5000))..]);
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.print_diagnosis();
        }
        let _ = try_run("kubectl", &["delete", "namespace", &self.namespace, "--wait=false"], "");
    }
}
