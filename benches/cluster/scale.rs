//! Many realms, many instances, and many Secrets that are none of the operator's business.

use std::thread::sleep;
use std::time::{Duration, Instant};

use crate::row;
use crate::support::*;

fn post_all(sandbox: &Sandbox, kind: &str, count: usize, object: impl Fn(usize) -> Value) {
    let url = format!("{API}{}", sandbox.path(kind));
    (0..count)
        .for_each(|number| drop(HTTP.post(&url).json(&object(number)).send().unwrap().error_for_status().unwrap()));
}

pub fn run() {
    secrets();
    instances();
}

fn secrets() {
    let sandbox = Sandbox::without_operator("secrets");
    post_all(
        &sandbox,
        "secrets",
        10_000,
        |number| json!({"metadata": {"name": format!("other-{number}")}, "stringData": {"key": "x".repeat(2000)}}),
    );
    sandbox.helm("{}");
    sleep(Duration::from_secs(30));
    row("Resident memory beside 10,000 unrelated Secrets", &sandbox.operator_memory());
}

fn instances() {
    let sandbox = Sandbox::new("instances");
    let start = Instant::now();
    // With a preflight, the StatefulSet would wait for a database check that no node takes either.
    let spec = "{nodeSelector: {no: node}, upgrade: {preflight: false}}";
    post_all(&sandbox, "kci", 500, |number| {
        merged(stand_in("27.0.0", spec), &format!("metadata: {{name: kc-{number}}}"))
    });
    until("each has its StatefulSet", || {
        sleep(Duration::from_secs(1));
        let page = api_get(&format!("{}?limit=1", sandbox.path("statefulsets")));
        page["metadata"]["remainingItemCount"] == 499
    });
    row(
        "500 instances that no node takes, until each has its StatefulSet",
        &format!("{:.0} s; {}", start.elapsed().as_secs_f64(), sandbox.operator_memory()),
    );
}

pub fn realms() {
    let shop = Shop::in_pod("realms", "{}");
    let start = Instant::now();
    let named = |number| {
        format!(
            "{{metadata: {{name: r{number}}}, spec: {{realmName: {}-{number}, deletionPolicy: Retain}}}}",
            shop.namespace
        )
    };
    post_all(&shop, "kcr", 150, |number| merged(shop.realm_manifest("{}"), &named(number)));
    shop.until_all_ready("kcr", 150);
    let seconds = start.elapsed().as_secs_f64();
    sleep(Duration::from_secs(10));
    shop.proxy.reset();
    sleep(Duration::from_secs(120));
    let rate = shop.proxy.count("") as f64 / 120.0;
    row(
        "150 realms on one server, until all are Ready",
        &format!("{seconds:.0} s; then {rate:.1} requests a second when idle; {}", shop.operator_memory()),
    );
}
