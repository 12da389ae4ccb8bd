//! What the cluster tests share.

mod admin;
mod admission;
mod commands;
mod controllers;
mod history;
mod instances;
mod ldap;
mod logins;
mod mail;
#[allow(dead_code, reason = "for `make soak`")]
mod mariadb;
#[allow(dead_code, reason = "for `make soak`")]
mod network;
mod old_workloads;
mod postgres;
mod programs;
mod proxy;
mod realms;
mod sandbox;
mod traffic;
mod whole;

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{scope, sleep};
use std::time::{Duration, Instant};

pub use admin::*;
pub use commands::*;
pub use controllers::*;
pub use history::*;
pub use instances::*;
pub use ldap::*;
pub use logins::*;
pub use mail::*;
pub use old_workloads::*;
pub use postgres::*;
pub use programs::*;
pub use proxy::*;
pub use realms::*;
pub use sandbox::*;
pub use serde_json::{Value, json};
pub use traffic::*;
pub use whole::*;
#[allow(unused_imports, reason = "for `make soak`")]
pub use {mariadb::*, network::*};

/// One wait may span several starts of Keycloak on busy cores. It only bounds how long a failing test takes.
const PATIENCE: Duration = Duration::from_secs(900);

/// Polls until `check` has an answer.
#[track_caller]
pub fn until_some<T>(what: &str, mut check: impl FnMut() -> Option<T>) -> T {
    let patience = std::env::var("PATIENCE").map_or(PATIENCE, |seconds| Duration::from_secs(seconds.parse().unwrap()));
    let (deadline, mut notice) = (Instant::now() + patience, Some(Instant::now() + Duration::from_mins(1)));
    loop {
        if let Some(answer) = check() {
            return answer;
        }
        if notice.take_if(|time| Instant::now() > *time).is_some() {
            tell_what_is_not_ready(what);
        }
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        sleep(Duration::from_millis(300));
    }
}

/// Unlike `eprintln`, this is not held back until the test has failed.
fn tell(news: &str) {
    let line = format!("{} {news}\n", std::thread::current().name().unwrap_or_default());
    let _ = std::io::Write::write_all(&mut std::io::stderr(), line.as_bytes());
}

fn tell_what_is_not_ready(what: &str) {
    let states = sandbox::OF_THIS_TEST.with_borrow(|namespaces| {
        let line = |namespace: &String, plural| {
            let list = api_get(&format!("/apis/k8s.bnerd.com/v1alpha1/namespaces/{namespace}/{plural}"));
            String::from_iter(
                list["items"]
                    .items()
                    .iter()
                    .take(5)
                    .map(|it| format!("\n  {} {}", it["metadata"]["name"].text(), it.says())),
            )
        };
        let kinds = ["keycloakinstances", "keycloakrealms", "keycloakclients"];
        String::from_iter(namespaces.iter().flat_map(|namespace| kinds.map(|plural| line(namespace, plural))))
    });
    tell(&format!("still waits until {what}{states}"));
}

#[track_caller]
pub fn until(what: &str, mut check: impl FnMut() -> bool) {
    until_some(what, || check().then_some(()));
}

/// For what must not happen: gives it time to.
#[track_caller]
pub fn stays(what: &str, seconds: u64, mut check: impl FnMut() -> bool) {
    let end = Instant::now() + Duration::from_secs(seconds);
    while Instant::now() < end {
        assert!(check(), "it did not stay true that {what}");
        sleep(Duration::from_millis(300));
    }
}

/// Calls `sample` over and over for as long as `work` takes.
pub fn meanwhile<T: Send>(work: impl FnOnce(), sample: impl Fn() -> T + Sync) -> Vec<T> {
    struct Stop<'a>(&'a AtomicBool);
    impl Drop for Stop<'_> {
        fn drop(&mut self) {
            self.0.store(true, Ordering::Relaxed);
        }
    }
    let done = AtomicBool::new(false);
    scope(|threads| {
        let sampler = threads.spawn(|| std::iter::from_fn(|| (!done.load(Ordering::Relaxed)).then(&sample)).collect());
        let stop = Stop(&done);
        work();
        drop(stop);
        sampler.join().unwrap()
    })
}

#[track_caller]
pub fn assert_mentions(text: &str, parts: &[&str]) {
    assert!(parts.iter().all(|part| text.contains(part)), "{text:?} does not mention all of {parts:?}");
}

pub trait Json {
    /// Empty if it is no text.
    fn text(&self) -> &str;
    /// Empty if it is no list.
    fn items(&self) -> &[Value];
    /// The item of a list whose `field` is `value`; null if there is none.
    fn with(&self, field: &str, value: &str) -> &Value;
    fn condition(&self, kind: &str) -> &Value;
    fn is(&self, condition: &str) -> bool;
    /// The reason and the message of `Ready`, if they are about the present spec.
    fn says(&self) -> String;
}

impl Json for Value {
    fn text(&self) -> &str {
        self.as_str().unwrap_or_default()
    }

    fn items(&self) -> &[Value] {
        self.as_array().map_or(&[], Vec::as_slice)
    }

    fn with(&self, field: &str, value: &str) -> &Value {
        self.items().iter().find(|item| item[field] == value).unwrap_or(&Value::Null)
    }

    fn condition(&self, kind: &str) -> &Value {
        self["status"]["conditions"].with("type", kind)
    }

    fn is(&self, condition: &str) -> bool {
        self.condition(condition)["status"] == "True"
    }

    fn says(&self) -> String {
        if self["status"]["observedGeneration"] != self["metadata"]["generation"] {
            return String::new();
        }
        let ready = self.condition("Ready");
        format!("{}/{}: {}", self["status"]["phase"].text(), ready["reason"].text(), ready["message"].text())
    }
}

/// As a JSON merge patch does, with a patch that is written in YAML.
pub fn merged(mut base: Value, patch: &str) -> Value {
    json_patch::merge(&mut base, &yaml(patch));
    base
}

pub fn yaml(text: &str) -> Value {
    serde_saphyr::from_str(text).unwrap()
}

/// The code in this language, in each section of a page in `docs/` whose heading begins so.
pub fn blocks(page: &str, heading: &str, language: &str) -> Vec<String> {
    let (page, start) = (std::fs::read_to_string(format!("docs/{page}.md")).unwrap(), format!("```{language}\n"));
    let sections = page.split("\n## ").filter(|section| section.starts_with(heading));
    sections
        .flat_map(|section| section.split(&start).skip(1))
        .map(|block| block.split("```").next().unwrap().to_owned())
        .collect()
}

/// The manifests under `heading`, with each text replaced by another.
pub fn manifests(page: &str, heading: &str, local: &[(&str, &str)]) -> Vec<Value> {
    let text =
        local.iter().fold(blocks(page, heading, "yaml").join("---\n"), |text, (old, new)| text.replace(old, new));
    text.split("---\n").map(yaml).collect()
}
