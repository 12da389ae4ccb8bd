//! How long one team waits while another applies many clients to the same realm.

use std::thread::{scope, sleep};
use std::time::{Duration, Instant};

use crate::row;
use crate::support::*;

const CLIENTS: usize = 150;

pub fn run() {
    let [busy, quiet] = ["busy", "quiet"].map(Sandbox::without_operator);
    let shop = Shop::in_pod("neighbours", "{}");
    shop.helm(&format!("operator: {{watchNamespaces: [{}, {}, {}]}}", shop.namespace, busy.namespace, quiet.namespace));
    let grants = [(&busy, "busy-"), (&quiet, "quiet-")]
        .map(|(team, prefix)| json!({"namespace": team.namespace, "clientIdPrefix": prefix}));
    shop.realm(&json!({"deletionPolicy": "Retain", "clientGrants": grants}).to_string());
    let spec = format!(
        "{{realmRef: {{namespace: {}}}, deletionPolicy: Retain, serviceAccountsEnabled: true}}",
        shop.namespace
    );
    quiet.apply(client_manifest("quiet-web", &spec));
    let path = format!("/clients/{}", quiet.until_says("kcc", "quiet-web", SYNCED)["status"]["id"].text());
    // From the API server's answer until Keycloak has the new value.
    let time = |field: &str, patch: Value| {
        let (before, url) = (shop.console.get(&path)[field].clone(), format!("{API}{}/quiet-web", quiet.path("kcc")));
        HTTP.patch(url).header("content-type", "application/merge-patch+json").body(patch.to_string()).send().unwrap();
        let start = Instant::now();
        while shop.console.get(&path)[field] == before {
            assert!(start.elapsed() < Duration::from_mins(2));
            sleep(Duration::from_millis(50));
        }
        start.elapsed().as_secs_f64()
    };
    let (mut edits, mut revocations) = (Vec::new(), Vec::new());
    for round in 0..3 {
        let clients = list_of((0..CLIENTS).map(|number| client_manifest(&format!("busy-{round}-{number}"), &spec)));
        scope(|threads| {
            threads.spawn(|| busy.apply(clients));
            sleep(Duration::from_secs(2 + round));
            edits.push(time("description", json!({"spec": {"description": format!("edit {round}")}})));
            revocations.push(time(
                "secret",
                json!({"metadata": {"annotations": {"k8s.bnerd.com/rotate": format!("revoke-{round}")}}}),
            ));
        });
        assert!(busy.list("kcc", "").iter().any(|it| !it.is("Ready")), "the other team was no longer busy");
        busy.until_all_ready("kcc", CLIENTS * (round as usize + 1));
    }
    row(&format!("An edit, while another team applies {CLIENTS} clients"), &format!("{edits:.1?} s"));
    row("A revocation, in the same time", &format!("{revocations:.1?} s"));
    // The operator goes first, and nothing would remove the finalizers after that.
    for team in [&busy, &quiet] {
        team.kubectl("delete kcc --all --wait=false");
        until("its clients are gone", || team.list("kcc", "").is_empty());
    }
}
