//! The instance of `docs/production.md`, with the commands of that page.

use std::fs;

use crate::support::*;

const SSO: &str = "sso";

fn verified_backups(sandbox: &Sandbox) -> Vec<Value> {
    let instance = sandbox.get("kci", SSO);
    instance["status"]["backups"].items().iter().filter(|backup| backup["verified"] == true).cloned().collect()
}

#[test]
fn the_production_instance_is_backed_up_on_schedule_and_restored_from_an_encrypted_backup() {
    let (_cores, sandbox) = (Cores::take(), Sandbox::new("production"));
    let bucket = Bucket::start(&sandbox);
    sandbox.create_database("password");
    let in_namespace = format!(r#"kubectl() {{ command kubectl -n {} "$@"; }}"#, sandbox.namespace);
    sandbox.follow("production", "Before you start", &format!("; rm -f key.txt; {in_namespace}"));

    let recipient = run("age-keygen", &["-y", &format!("{}/key.txt", *CLUSTER_STATE)]);
    let example = manifests("production", "The instance", &[("age1…", recipient.trim())]).remove(0);
    let local = json!({"spec": {
        "database": {"host": NODE, "name": sandbox.database()},
        "backup": {"objectStore": {"endpoint": bucket.endpoint}},
    }});
    let manifest = merged(example, &local.to_string());
    fs::write(format!("{}/sso.yaml", *CLUSTER_STATE), manifest.to_string()).unwrap();
    sandbox.follow("production", "Check it", &format!("; {in_namespace}"));
    assert_eq!(sandbox.get("kci", SSO)["status"]["readyReplicas"], 2);

    sandbox.patch("kci", SSO, "spec: {backup: {schedule: '* * * * *'}}");
    until("the schedule brings a second backup", || verified_backups(&sandbox).len() > 1);
    let files = run("find", &[&format!("{}/volumes/{}-s3", *CLUSTER_STATE, sandbox.namespace), "-name", "*.dump*"]);
    assert!(!files.is_empty() && files.lines().all(|file| file.contains(".dump.age")), "{files}");

    let lifespan = || sql(&sandbox.database(), "select access_token_lifespan from realm");
    let before = lifespan();
    let backup = verified_backups(&sandbox).remove(0)["name"].clone();
    sql(&sandbox.database(), "update realm set access_token_lifespan = 123");
    assert_ne!(lifespan(), before);
    let restore = json!({"spec": {"backup": {"schedule": null}, "database": {"restoreFrom": backup}}});
    sandbox.patch("kci", SSO, &restore.to_string());
    until("the backup is restored", || {
        let instance = sandbox.get("kci", SSO);
        instance.is("Restored") && instance.is("Ready")
    });
    assert_eq!(lifespan(), before);

    the_manifest_and_the_bucket_bring_it_back(&sandbox, manifest);
}

fn the_manifest_and_the_bucket_bring_it_back(sandbox: &Sandbox, manifest: Value) {
    // An empty database would give the admin a new id.
    let users = || sql(&sandbox.database(), "select id from user_entity order by id");
    let before = users();
    sandbox.kubectl("delete kci sso --cascade=foreground");
    sandbox.kubectl("delete secret/sso-admin configmap/sso-versions");
    sandbox.drop_database();

    sandbox.create_database("another password");
    sandbox.apply(merged(manifest, &blocks("runbook", "After a disaster", "yaml")[0]));
    sandbox.follow("runbook", "After a disaster", &format!("NAME={SSO}"));
    let after = users();
    assert!(!before.is_empty() && before.lines().all(|id| after.contains(id)), "{before} and {after}");
}
