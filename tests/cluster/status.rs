//! What people are told: `kubectl keycloak status`, Events, and advice.

use std::process::{Command, Stdio};

use crate::support::*;

#[test]
fn the_plugin_shows_what_blocks_and_follows_an_upgrade() {
    let sandbox = running("plugin", "27.0.0", "{}");
    let directory = format!("{}/{}-plugin", *CLUSTER_STATE, sandbox.namespace);
    std::fs::create_dir(&directory).unwrap();
    for name in ["kubectl-keycloak", "kubectl_complete-keycloak"] {
        std::os::unix::fs::symlink(env!("CARGO_BIN_EXE_keycloak-operator"), format!("{directory}/{name}")).unwrap();
    }
    let kubectl = |line: &str| {
        let mut command = Command::new("kubectl");
        command.args(words(line)).env("PATH", format!("{directory}:{}", std::env::var("PATH").unwrap()));
        command
    };
    let printed = |line: &str| {
        let output = kubectl(line).output().unwrap();
        (output.status.code().unwrap(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
    };
    let status = format!("keycloak -n {} status", sandbox.namespace);
    let (code, screen) = printed(&status);
    assert!(code == 0 && screen.contains("27.0.0 on 1 of 1 pods"), "{screen}");
    assert_mentions(&printed("__complete keycloak sta").1, &["status"]);
    assert_mentions(&printed(&format!("{status} --as nobody")).1, &["nobody"]);

    let log = format!("{directory}/watched");
    let watch = kubectl(&format!("{status} --watch")).stdout(Stdio::from(std::fs::File::create(&log).unwrap())).spawn();
    let (mut watch, watched) = (watch.unwrap(), || std::fs::read_to_string(&log).unwrap());
    until("it has begun", || watched().contains("Clients:"));
    sandbox.set_tag("27.1.0");
    until("the upgrade is followed", || watched().contains("Ready (Converged), serving 27.1.0"));
    watch.kill().and_then(|()| watch.wait()).unwrap();
    assert_mentions(&watched(), &["Draining (Stopping)", "Recreating"]);

    sandbox.set_tag("27.0.0");
    sandbox.apply(client_manifest("web", "{}"));
    sandbox.until_instance(&["Failed/VersionDowngradeBlocked"]);
    sandbox.until_says("kcc", "web", &["WaitingForRealm"]);
    let (code, screen) = printed(&status);
    assert_eq!(code, 2);
    assert_mentions(&screen, &["Blocked", "Serving  27.1.0", "Backup   none", "web WaitingForRealm"]);
}

#[test]
fn a_mistyped_realm_can_be_corrected_and_each_change_leaves_one_event() {
    let shop = Shop::new("told");
    shop.realm("{}");
    shop.client_says("web", "realmRef: {name: shpo}", &["WaitingForRealm"]);
    shop.client("web", "{}");
    let moved = client_manifest("web", "realmRef: {name: other}").to_string();
    assert_mentions(&shop.try_kubectl(&words("apply -f -"), &moved).unwrap_err(), &["realmRef cannot change"]);

    let event = |name: &str, part: &str| {
        until_some(part, || Some(shop.events(name, "Applied")).filter(|all| all.iter().any(|it| it.contains(part))))
    };
    shop.client("web", "description: Edited");
    assert_eq!(event("web", "update client \"web\" (description)").len(), 2);
    shop.realm("{settings: {smtpServer: {host: mail, from: a@example.com}}, roles: [{name: clerk}]}");
    let events = event(SHOP, "create role \"clerk\"");
    assert!(
        events.len() == 2 && events.iter().any(|it| it.contains("clerk") && it.contains("smtpServer.host")),
        "{events:?}"
    );
}
