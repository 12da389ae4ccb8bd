//! The operator's own binary under faults, every field in turn, and long stories on real Keycloak. `make soak` runs these.

mod company;
mod cuts;
mod fields;
mod kinds;
mod logins;
mod outages;
mod production;
mod real_server;
mod realm_files;
mod recovery;
mod releases;
#[allow(dead_code, unused_imports, reason = "the cluster tests use the rest")]
#[path = "../cluster/support/mod.rs"]
mod support;
mod takeover;
mod tutorial;

use support::*;

/// The operator as a process on the node, which reaches the API server through `api`.
fn start_operator(namespace: &str, api: &Proxy) -> Program {
    let file = format!("{}/kubeconfig-{namespace}", *CLUSTER_STATE);
    let config = json!({
        "clusters": [{"name": "proxy", "cluster": {"server": api.url}}],
        "contexts": [{"name": "proxy", "context": {"cluster": "proxy"}}],
        "current-context": "proxy",
    });
    std::fs::write(&file, config.to_string()).unwrap();
    let settings =
        format!("WATCH_NAMESPACES={namespace} LEADER_ELECTION=false HTTP_ADDRESS=127.0.0.1:0 LOG_FORMAT=text");
    Program::start("env", &format!("KUBECONFIG={file} {settings} {}", env!("CARGO_BIN_EXE_keycloak-operator")))
}
