//! One real Keycloak that all tests of realms and clients share. Each has its own realm and controllers.

use std::ops::Deref;
use std::sync::LazyLock;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;

use super::*;
use parking_lot::Mutex;

/// The name of each test's KeycloakRealm.
pub const SHOP: &str = "shop";
pub const SYNCED: &[&str] = &["Ready/Synced"];

pub static VERSION: LazyLock<String> = LazyLock::new(|| std::env::var("KEYCLOAK_VERSION").unwrap_or("26.7.3".into()));

/// It has a path prefix and no hostname, so its issuer follows the address that it is asked at.
pub static SHARED: LazyLock<(Sandbox, Admin)> = LazyLock::new(|| {
    let sandbox = Sandbox::lasting(&format!("shared-{}", VERSION.replace('.', "-")));
    if sandbox.instance().is_null() {
        sandbox.helm("{}");
        let database = sandbox.create_database("secret");
        let options = "options: [{name: http-relative-path, value: /auth}]";
        // A benchmark wants the JVM's best code, not its quickest start.
        let env = if std::env::var_os("FULL_JIT").is_some() { ", env: null" } else { "" };
        // Most tests wait for it, so servers that start beside it must not starve it.
        let resources = "resources: {requests: {cpu: 500m, memory: 1Gi}, limits: {memory: 2Gi}}";
        sandbox.apply(keycloak(&format!(
            "{{image: 'quay.io/keycloak/keycloak:{}', database: {database}, {resources}, {options}{env}}}",
            *VERSION
        )));
    }
    let admin = sandbox.admin();
    (sandbox, admin)
});

/// A namespace whose operator reaches the shared Keycloak as an external one, through a proxy.
pub struct Shop {
    pub sandbox: Sandbox,
    pub proxy: Proxy,
    /// Below `/admin/realms/<this test's realm>`, and past the proxy.
    pub console: Admin,
    /// `None` while they are stopped, or if the operator runs in a pod.
    controllers: Mutex<Option<Controllers>>,
    log: Log,
}

impl Deref for Shop {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.sandbox
    }
}

impl Shop {
    pub fn new(name: &str) -> Self {
        Self::with_flags(name, "")
    }

    pub fn with_flags(name: &str, flags: &str) -> Self {
        LazyLock::force(&SHARED);
        let shop = Self::within(Sandbox::without_operator(name));
        shop.start(flags);
        shop
    }

    /// Starts the controllers anew, with these flags.
    pub fn start(&self, flags: &str) {
        self.stop();
        let flags = format!("--watch-namespaces {} {flags}", self.namespace);
        *self.controllers.lock() = Some(Controllers::start(&flags, &self.log));
    }

    pub fn start_with(&self, others: &[&Sandbox]) {
        let all = others.iter().fold(self.namespace.clone(), |all, other| format!("{all},{}", other.namespace));
        self.start(&format!("--watch-namespaces {all}"));
    }

    pub fn stop(&self) {
        self.controllers.lock().take();
    }

    pub fn operator_log(&self) -> String {
        self.log.text() + &self.sandbox.operator_log()
    }

    /// For a test of the process itself: its memory, its metrics or its requests.
    pub fn in_pod(name: &str, values: &str) -> Self {
        LazyLock::force(&SHARED);
        let shop = Self::within(Sandbox::without_operator(name));
        shop.helm(values);
        shop
    }

    /// With no operator yet.
    pub fn within(sandbox: Sandbox) -> Self {
        let (home, admin) = &*SHARED;
        let credentials = ["client-id", "client-secret"].map(|key| (key, home.secret("kc-admin", key)));
        sandbox.put_secret("sso", &credentials.each_ref().map(|(key, value)| (*key, value.as_str())));
        let (proxy, console) = (Proxy::to(&admin.url), admin.within(&sandbox.namespace));
        Self { proxy, console, sandbox, controllers: Mutex::default(), log: Log::default() }
    }

    /// Gives `sandbox` an instance with no pods, whose Service leads to the shared Keycloak. Returns its URL.
    pub fn add_instance(sandbox: &Sandbox) -> String {
        let credentials =
            ["client-id", "client-secret", "username", "password"].map(|key| (key, SHARED.0.secret("kc-admin", key)));
        sandbox.put_secret("kc-admin", &credentials.each_ref().map(|(key, value)| (*key, value.as_str())));
        sandbox.apply(stand_in("27.0.0", "{replicas: 0, options: [{name: http-relative-path, value: /auth}]}"));
        let address = SHARED.0.pods()[0]["status"]["podIP"].clone();
        let port = &until_some("the Service is there", || Some(sandbox.get("services", KC)).filter(Value::is_object))["spec"]
            ["ports"][0];
        sandbox.apply(json!({
            "apiVersion": "discovery.k8s.io/v1", "kind": "EndpointSlice", "addressType": "IPv4",
            "metadata": {"name": "shared", "labels": {"kubernetes.io/service-name": KC}},
            "endpoints": [{"addresses": [address]}], "ports": [{"name": port["name"], "port": 8080}],
        }));
        format!("http://{KC}.{}.svc:8080/auth", sandbox.namespace)
    }

    pub fn realm_manifest(&self, spec: &str) -> Value {
        let external = json!({"url": self.proxy.url, "credentialsSecretRef": {"name": "sso"}});
        resource("KeycloakRealm", SHOP, merged(json!({"external": external, "realmName": self.namespace}), spec))
    }

    /// Applies the realm, and waits until it is in step.
    #[track_caller]
    pub fn realm(&self, spec: &str) -> Value {
        self.apply(self.realm_manifest(spec));
        self.until_says("kcr", SHOP, SYNCED)
    }

    #[track_caller]
    pub fn realm_says(&self, spec: &str, parts: &[&str]) {
        self.apply(self.realm_manifest(spec));
        self.until_says("kcr", SHOP, parts);
    }

    /// Applies a client, waits until it is in step, and returns it as Keycloak has it.
    #[track_caller]
    pub fn client(&self, name: &str, spec: &str) -> Value {
        let resource = self.client_says(name, spec, SYNCED);
        self.console.get(&format!("/clients/{}", resource["status"]["id"].text()))
    }

    #[track_caller]
    pub fn client_says(&self, name: &str, spec: &str, parts: &[&str]) -> Value {
        self.apply(client_manifest(name, spec));
        self.until_says("kcc", name, parts)
    }

    /// Null if Keycloak has none.
    pub fn live_client(&self, client_id: &str) -> Value {
        self.console.get("/clients").with("clientId", client_id).clone()
    }

    pub fn user_path(&self, name: &str) -> String {
        format!("/users/{}", self.console.get(&format!("/users?username={name}&exact=true"))[0]["id"].text())
    }

    /// Adds a user whose password is `pw`, with the `more` of a UserRepresentation. Returns the user's path.
    pub fn add_user(&self, name: &str, more: &str) -> String {
        let usual = format!(
            "{{username: {name}, enabled: true, email: {name}@example.com, firstName: A, lastName: B, credentials: [{{type: password, value: pw}}]}}"
        );
        self.console.post("/users", merged(yaml(&usual), more));
        self.user_path(name)
    }

    pub fn client_secret(&self, name: &str) -> String {
        self.secret(&format!("{name}-credentials"), "client-secret")
    }

    pub fn token(&self, client_id: &str, secret: &str) -> Option<Value> {
        self.console.client_token(&self.namespace, client_id, secret)
    }

    /// Runs reconciles, and waits until the last has ended.
    pub fn run_reconciles(&self, count: usize) {
        for _ in 0..=count {
            let before = self.proxy.count("partial-export");
            self.force("kcr", SHOP);
            until("a reconcile has begun", || self.proxy.count("partial-export") > before);
        }
    }

    #[track_caller]
    pub fn assert_at_rest(&self) {
        self.proxy.reset();
        self.run_reconciles(2);
        assert_eq!(self.proxy.writes(), [""; 0]);
    }

    /// Like `assert_at_rest`, for a realm that is not reached through the proxy.
    #[track_caller]
    pub fn assert_no_admin_events(&self) {
        let newest = || self.console.get("/admin-events?max=1");
        let before = newest();
        // Each new generation shows that a reconcile has ended.
        for policy in ["Report", "Repair"] {
            self.patch("kcr", SHOP, &format!("spec: {{driftPolicy: {policy}}}"));
            self.until_says("kcr", SHOP, SYNCED);
        }
        assert_eq!((newest(), before.items().len()), (before.clone(), 1));
    }

    pub fn export(&self) -> Value {
        self.console.post("/partial-export?exportClients=true&exportGroupsAndRoles=true", Value::Null)
    }
}

impl Drop for Shop {
    /// The finalizers go first, since the operator and the proxy go with the test.
    fn drop(&mut self) {
        if !std::thread::panicking() {
            self.proxy.set(Line::Open);
            let _ = self.try_kubectl(&words("delete kcc,kcr --all --timeout=60s"), "");
        } else {
            let log = self.log.text();
            println!("--- the controllers' log\n{}", &log[log.ceil_char_boundary(log.len().saturating_sub(5000))..]);
        }
    }
}

impl Admin {
    /// The claims of the token that the client credentials grant gives.
    pub fn client_token(&self, realm: &str, client_id: &str, secret: &str) -> Option<Value> {
        let form = [("grant_type", "client_credentials"), ("client_id", client_id), ("client_secret", secret)];
        self.grant(realm, &form).as_ref().map(claims)
    }

    pub fn user_token(&self, realm: &str, client_id: &str, username: &str, password: &str) -> Option<Value> {
        let form =
            [("grant_type", "password"), ("client_id", client_id), ("username", username), ("password", password)];
        self.grant(realm, &form).as_ref().map(claims)
    }
}

pub fn claims(reply: &Value) -> Value {
    let payload = reply["access_token"].text().split('.').nth(1).unwrap();
    serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(payload).unwrap()).unwrap()
}

pub fn client_manifest(name: &str, spec: &str) -> Value {
    resource("KeycloakClient", name, merged(json!({"realmRef": {"name": SHOP}}), spec))
}

pub fn list_of(items: impl IntoIterator<Item = Value>) -> Value {
    json!({"apiVersion": "v1", "kind": "List", "items": items.into_iter().collect::<Vec<_>>()})
}

/// The texts in a list, or the `name`s of its objects, sorted.
pub fn names(list: &Value) -> Vec<&str> {
    let mut names: Vec<_> = list.items().iter().map(|item| item.as_str().unwrap_or(item["name"].text())).collect();
    names.sort_unstable();
    names
}
