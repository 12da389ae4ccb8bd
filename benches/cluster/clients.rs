//! Clients through the operator, beside the same calls made straight to a warm Keycloak.

use std::mem::ManuallyDrop;
use std::time::{Duration, Instant};

use reqwest::Method;
use reqwest::blocking::Client;

use crate::support::*;
use crate::usage::cpu_of;
use crate::{median, row};

const THREADS: usize = 8;

fn timed(work: impl FnOnce()) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_secs_f64()
}

fn in_threads(count: usize, work: impl Fn(usize) + Sync) {
    std::thread::scope(|threads| {
        for first in 0..THREADS {
            let work = &work;
            threads.spawn(move || (first..count).step_by(THREADS).for_each(work));
        }
    });
}

fn empty_realm() -> Admin {
    let realm = format!("floor-{}", rand::random::<u32>());
    SHARED.1.post("", json!({"realm": realm, "enabled": true, "adminEventsEnabled": true}));
    SHARED.1.within(&realm)
}

fn post_client(console: &Admin, number: usize) {
    let client = json!({"clientId": format!("app-{number}"), "redirectUris": ["https://app/*"], "publicClient": false});
    console.post("/clients", client);
}

fn floor(count: usize) -> (f64, Admin) {
    let console = empty_realm();
    (timed(|| in_threads(count, |number| post_client(&console, number))), console)
}

fn manifest(number: usize) -> Value {
    client_manifest(&format!("app-{number}"), "redirectUris: ['https://app/*']")
}

/// What no operator can do without: the resource, its finalizer, the client, its Secret and the status.
fn writes_alone(count: usize) -> f64 {
    // It stays, since removing it would take the cores from what is measured next.
    let sandbox = ManuallyDrop::new(Sandbox::lasting(&format!("writes-{count}")));
    let (namespace, console) = (&sandbox.namespace, empty_realm());
    let grant = format!("create rolebinding writer --clusterrole cluster-admin --serviceaccount {namespace}:default");
    sandbox.kubectl(&grant);
    let token = sandbox.kubectl("create token default");
    // Straight to the API server and over lasting connections, as an operator goes.
    let http = Client::builder().no_proxy().tls_danger_accept_invalid_certs(true).build().unwrap();
    let send = |method, path: &str, body: &Value| -> Value {
        let request = http.request(method, format!("https://{NODE}:6443{path}")).bearer_auth(token.trim());
        request.json(body).send().unwrap().error_for_status().unwrap().json().unwrap()
    };
    let (clients, secrets) = (sandbox.path("kcc"), format!("/api/v1/namespaces/{namespace}/secrets"));
    let write = |number| {
        let name = format!("app-{number}");
        let mut resource = send(Method::POST, &clients, &manifest(number));
        resource["metadata"]["finalizers"] = json!(["k8s.bnerd.com/keycloak"]);
        resource = send(Method::PUT, &format!("{clients}/{name}"), &resource);
        post_client(&console, number);
        send(Method::POST, &secrets, &json!({"metadata": {"name": name}, "stringData": {"client-secret": name}}));
        resource["status"] = json!({"phase": "Ready"});
        send(Method::PUT, &format!("{clients}/{name}/status"), &resource);
    };
    timed(|| in_threads(count, write))
}

/// Applies `count` clients, and waits until all are Ready.
fn fill(shop: &Shop, count: usize) {
    let url = format!("{API}{}", shop.path("kcc"));
    in_threads(count, |number| {
        drop(HTTP.post(&url).json(&manifest(number)).send().unwrap().error_for_status().unwrap())
    });
    shop.until_all_ready("kcc", count);
}

pub fn run() {
    // Until the JVM has compiled its paths, for a write and for a read.
    for _ in 0..8 {
        floor(500).1.get("/clients?max=250");
    }
    let [few, _, many] = [200, 1000, 2000].map(at_once);
    row(
        "The operator's CPU for ten times the clients",
        &format!("{:.1} times ({many:.2} s and {few:.2} s)", many / few),
    );
}

/// Returns the operator's CPU time.
fn at_once(count: usize) -> f64 {
    let shop = Shop::in_pod(&format!("clients-{count}"), "operator: {driftInterval: 1h}");
    if count == 200 {
        row("Resident memory, empty", &shop.operator_memory());
    }
    // Keycloak's cache is full of the realms of earlier runs.
    SHARED.1.post("/master/clear-realm-cache", Value::Null);
    shop.realm("deletionPolicy: Retain");
    let (before, written, used) = (floor(count).0, shop.operator_writes().len(), shop.operator_cpu());
    shop.proxy.reset();
    let servers = || [cpu_of(&["kube-apiserver", "etcd"]), cpu_of(&["java", "postgres"])];
    let (earlier, seconds, later) = (servers(), timed(|| fill(&shop, count)), servers());
    let (cpu, requests, writes) = (shop.operator_cpu() - used, shop.proxy.count(""), shop.proxy.writes().len());
    let (logins, floor) = (shop.proxy.count("/token"), before.min(floor(count).0));
    row(
        &format!("{count} clients at once, until all are Ready"),
        &format!("{seconds:.1} s, {:.1} times the floor of {floor:.1} s", seconds / floor),
    );
    let [cluster, keycloak] = [0, 1].map(|server| later[server] - earlier[server]);
    row(
        "CPU time for that",
        &format!("API server and etcd {cluster:.1} s, Keycloak and PostgreSQL {keycloak:.1} s, operator {cpu:.1} s"),
    );
    let totals = [writes, requests - writes - logins, logins, shop.operator_writes().len() - written];
    let [writes, reads, logins, to_cluster] = totals.map(|total| total as f64 / count as f64);
    row(
        "Requests for each of those",
        &format!(
            "Keycloak: {writes:.2} writes, {reads:.2} reads, {logins:.3} logins. Kubernetes: {to_cluster:.2} writes"
        ),
    );
    let alone = writes_alone(count);
    row("The same writes with no operator", &format!("{alone:.1} s, {:.1} times the floor", alone / floor));
    row(&format!("Resident memory with {count} clients"), &shop.operator_memory());
    if count == 2000 {
        in_a_large_realm(&shop);
    }

    let seconds = timed(|| {
        let url = format!("{API}{}", shop.path("kcc"));
        in_threads(count, |number| drop(HTTP.delete(format!("{url}/app-{number}")).send().unwrap()));
        until("all are gone", || api_get(&format!("{}?limit=1", shop.path("kcc")))["items"] == json!([]));
    });
    row(&format!("Deleting the {count}"), &format!("{seconds:.1} s"));
    cpu
}

fn in_a_large_realm(shop: &Shop) {
    let path = format!("/clients/{}", shop.get("kcc", "app-7")["status"]["id"].text());
    let until_named = |name: &str| {
        while shop.console.get(&path)["name"] != name {
            std::thread::sleep(Duration::from_millis(100));
        }
    };
    // By the time in Keycloak's admin event, because polling would slow what it measures.
    let until_stored = |edit: &dyn Fn()| {
        let start = jiff::Timestamp::now().as_millisecond();
        edit();
        (shop.console.get("/admin-events?max=1")[0]["time"].as_i64().unwrap() - start) as f64
    };
    let both_ways = |round: usize| {
        let direct = until_stored(&|| shop.console.edit(&path, &format!("description: edit {round}")));
        let through = until_stored(&|| {
            let patch = HTTP.patch(format!("{API}{}/app-7", shop.path("kcc")));
            let patch = patch.header("content-type", "application/merge-patch+json");
            patch.body(json!({"spec": {"name": format!("edit {round}")}}).to_string()).send().unwrap();
            std::thread::sleep(Duration::from_secs(1));
            shop.until_says("kcc", "app-7", SYNCED);
        });
        until_named(&format!("edit {round}"));
        (direct, through)
    };
    let (direct, through) = (0..9).map(both_ways).unzip();
    row(
        "One edit among 2000 clients, until Keycloak has it",
        &format!("{} ms; a direct edit takes {} ms", median(through), median(direct)),
    );
    let repair = |_| {
        shop.console.edit(&path, "name: by hand");
        timed(|| until_named("edit 8"))
    };
    let repairs: Vec<_> = (0..3).map(repair).collect();
    row(
        "A console edit among 2000 clients, until repaired",
        &format!("{:.1} s at worst of 3", repairs.into_iter().fold(0.0, f64::max)),
    );

    shop.helm("replicaCount: 0");
    until("the operator is gone", || shop.operator_pods().is_empty());
    let written = shop.operator_writes().len();
    shop.proxy.reset();
    shop.helm("operator: {driftInterval: 1h}");
    until("it has gone on to watch the events", || {
        shop.proxy.count("admin-events") > shop.proxy.count("partial-export") + 1
    });
    let writes = shop.proxy.writes().len() + shop.operator_writes().len() - written;
    row("A restart with 2000 clients", &format!("{writes} writes, and {} requests to Keycloak", shop.proxy.count("")));
}
