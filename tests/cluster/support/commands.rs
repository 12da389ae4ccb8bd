//! Commands and requests, all inside the test cluster.

use std::io::Write;
use std::process::{Command, Stdio};
use std::sync::LazyLock;
use std::time::Duration;

use reqwest::blocking::Client;

use super::{Json, Value};

pub const API: &str = "http://127.0.0.1:8001";
/// The node's address, as pods see it.
pub const NODE: &str = "10.244.0.1";

/// Only `tests/scripts/cluster run` sets it, so nothing here can reach another cluster.
pub static CLUSTER_STATE: LazyLock<String> =
    LazyLock::new(|| std::env::var("CLUSTER_STATE").expect("run these tests with `make test`"));

pub static HTTP: LazyLock<Client> = LazyLock::new(|| {
    let client =
        Client::builder().no_proxy().http1_only().tls_danger_accept_invalid_certs(true).pool_max_idle_per_host(0);
    client.timeout(Duration::from_secs(300)).build().unwrap()
});

/// The output, or the error text.
pub fn try_run(program: &str, arguments: &[&str], input: &str) -> Result<String, String> {
    LazyLock::force(&CLUSTER_STATE);
    let mut command = Command::new("timeout");
    let mut child = command
        .args(["--verbose", "20m", program])
        .args(arguments)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let _ = child.stdin.take().unwrap().write_all(input.as_bytes());
    let output = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    if output.status.success() { Ok(text(&output.stdout)) } else { Err(text(&output.stderr)) }
}

#[track_caller]
pub fn run(program: &str, arguments: &[&str]) -> String {
    match try_run(program, arguments, "") {
        Ok(output) => output,
        Err(error) => panic!("{program} {arguments:?}: {error}"),
    }
}

/// Null if there is no such object.
pub fn api_get(path: &str) -> Value {
    LazyLock::force(&CLUSTER_STATE);
    let reply = HTTP.get(format!("{API}{path}")).send().unwrap();
    if reply.status() == 404 { Value::Null } else { reply.error_for_status().unwrap().json().unwrap() }
}

#[allow(dead_code, reason = "for `make soak`")]
pub fn helm3() -> String {
    format!("{}/../../helm3/bin/helm", *CLUSTER_STATE)
}

/// The arguments of a command line that needs no quoting.
pub fn words(line: &str) -> Vec<&str> {
    line.split_whitespace().collect()
}

/// Of the pod's first container.
pub fn container_id(pod: &Value) -> &str {
    pod["status"]["containerStatuses"][0]["containerID"].text().trim_start_matches("containerd://")
}

pub fn signal(pod: &Value, name: &str) {
    run("ctr", &["-n", "k8s.io", "tasks", "kill", "--signal", name, container_id(pod)]);
}
