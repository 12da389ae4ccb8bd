//! One real Keycloak goes through a rehearsed upgrade, the way back, and the loss of everything but its bucket.

use std::collections::BTreeSet;
use std::net::TcpListener;
use std::sync::Arc;
use std::thread::sleep;
use std::time::Duration;

use parking_lot::Mutex;

use crate::support::*;

const NEVER: &str = "{schedule: '0 0 29 2 *', duration: 1s}";

/// The example of the docs.
fn instance(sandbox: &Sandbox, bucket: &Bucket, more: &str) -> Value {
    let example = &manifests("backups", "# Backups", &[("https://s3.example.com", &bucket.endpoint)])[0];
    let local = format!("{{version: 26.6.4, database: {{host: {NODE}, name: {}}}}}", sandbox.database());
    keycloak(&merged(merged(example["spec"].clone(), &local), more).to_string())
}

fn until_backed_up(sandbox: &Sandbox, count: usize) -> Value {
    until_some("the backups are verified", || {
        let instance = sandbox.instance();
        let backups = instance["status"]["backups"].items();
        (instance.is("BackedUp") && backups.len() >= count && backups[0]["verified"] == true).then_some(instance)
    })
}

#[test]
fn an_upgrade_is_rehearsed_and_taken_back_and_a_disaster_is_survived() {
    let (_cores, sandbox) = (Cores::take(), Sandbox::new("bucket"));
    let bucket = Bucket::start(&sandbox);
    sandbox.create_database(AWKWARD_PASSWORD);
    sql(&sandbox.database(), "create extension pg_trgm; create extension pg_stat_statements");
    sandbox.apply(instance(&sandbox, &bucket, "{}"));
    sandbox.apply(list_of([
        resource("KeycloakRealm", SHOP, yaml("instanceRef: {name: kc}")),
        client_manifest("web", "serviceAccountsEnabled: true"),
    ]));
    sandbox.until_says("kcc", "web", SYNCED);
    let (admin, password) = (sandbox.admin(), json!([{"type": "password", "value": "her-password"}]));
    let ann = json!({"username": "ann", "enabled": true, "email": "a@example.com", "firstName": "A", "lastName": "N", "credentials": password});
    admin.post("/shop/users", ann);
    admin.post("/shop/users", json!({"username": "bob", "enabled": true}));
    let first = until_backed_up(&sandbox, 1)["status"]["backups"][0].clone();
    assert!(first["version"] == "26.6.4" && first["size"].as_u64() > Some(100_000) && first["time"].is_string());

    the_rehearsal_reaches_nothing_and_the_upgrade_waits(&sandbox, &admin);
    sandbox.edit("{upgrade: {window: null}}");
    let past = sandbox.until_ready("26.7.0")["status"]["upgrades"][0].clone();
    assert!(["rehearsal", "backup"].iter().all(|field| past[field].is_string()), "{past}");

    what_was_revoked_does_not_come_back_with_the_old_version(&sandbox, &admin);
    until_backed_up(&sandbox, 4);
    sandbox.kubectl("annotate kci kc k8s.bnerd.com/backup=now");
    until_backed_up(&sandbox, 5);
    let secret = sandbox.secret("web-credentials", "client-secret");

    // The operator lives in this namespace, so that stays.
    sandbox.kubectl("delete kci kc --cascade=foreground");
    sandbox.kubectl("delete kcc,kcr --all");
    sandbox.kubectl("delete secret/kc-admin configmap/kc-versions");
    sandbox.drop_database();
    sandbox.create_database("another password");
    let recovery =
        merged(yaml(&blocks("runbook", "After a disaster", "yaml")[0])["spec"].clone(), "upgrade: {preflight: false}");
    sandbox.apply(instance(&sandbox, &bucket, &recovery.to_string()));
    sandbox.apply(list_of([
        resource("KeycloakRealm", SHOP, yaml("instanceRef: {name: kc}")),
        client_manifest("web", "serviceAccountsEnabled: true"),
    ]));
    sandbox.follow("runbook", "After a disaster", "");
    sandbox.until_says("kcc", "web", SYNCED);
    assert!(sandbox.admin().log_in().is_some() && admin.user_token(SHOP, "admin-cli", "ann", "her-password").is_some());
    assert_eq!(sandbox.secret("web-credentials", "client-secret"), secret);
    sandbox.kubectl("delete kcc,kcr --all");
}

fn the_rehearsal_reaches_nothing_and_the_upgrade_waits(sandbox: &Sandbox, admin: &Admin) {
    let (directory, callers) = (TcpListener::bind((NODE, 0)).unwrap(), Arc::new(Mutex::new(BTreeSet::new())));
    let (url, noted) = (format!("ldap://{}", directory.local_addr().unwrap()), callers.clone());
    std::thread::spawn(move || {
        while let Ok((_, caller)) = directory.accept() {
            noted.lock().insert(caller.ip().to_string());
        }
    });
    let config = json!({
        "connectionUrl": [url], "fullSyncPeriod": ["1"], "editMode": ["READ_ONLY"], "vendor": ["other"], "authType": ["none"],
        "usersDn": ["ou=people"], "usernameLDAPAttribute": ["uid"], "rdnLDAPAttribute": ["uid"], "uuidLDAPAttribute": ["entryUUID"],
        "userObjectClasses": ["person"],
    });
    admin.post("", json!({"realm": "staff", "enabled": true, "sslRequired": "all", "loginTheme": "keycloak"}));
    let provider = json!({"name": "people", "providerId": "ldap", "providerType": "org.keycloak.storage.UserStorageProvider", "config": config});
    admin.post("/staff/components", provider);

    sandbox.edit(&format!("{{version: 26.7.0, upgrade: {{rehearsal: {{image: '{POSTGRES}'}}, window: {NEVER}}}}}"));
    sandbox.until_instance(&["WaitingForWindow"]);
    let rehearsal = sandbox.guard_pod("rehearsal").unwrap();
    assert_mentions(&sandbox.kubectl(&format!("logs {} -c keycloak", rehearsal["metadata"]["name"].text())), &["LDAP"]);
    assert_eq!(*callers.lock(), [sandbox.get("pods", "kc-0")["status"]["podIP"].text().to_owned()].into());
    admin.delete("/staff");
}

fn what_was_revoked_does_not_come_back_with_the_old_version(sandbox: &Sandbox, admin: &Admin) {
    let secret = || sandbox.secret("web-credentials", "client-secret");
    let leaked = secret();
    sandbox.kubectl("annotate kcc web k8s.bnerd.com/rotate=revoke-1");
    let new = until_some("it is revoked", || Some(secret()).filter(|now| *now != leaked));
    let [ann, bob] = ["ann", "bob"]
        .map(|name| format!("/shop/users/{}", admin.get(&format!("/shop/users?username={name}"))[0]["id"].text()));
    admin.edit(&ann, "enabled: false");
    admin.delete(&bob);

    sandbox.edit("{upgrade: {preflight: false}}");
    let go_back = || sandbox.follow("going-back", "Restore a backup", "OLD=26.6.4");
    let answers = meanwhile(go_back, || {
        sleep(Duration::from_millis(300));
        admin.client_token(SHOP, "web", &leaked).is_some()
    });
    assert!(!answers.contains(&true));
    assert_mentions(sandbox.until_ready("26.6.4").condition("Restored")["message"].text(), &["are back: bob."]);
    assert!(admin.user_token(SHOP, "admin-cli", "ann", "her-password").is_none());
    admin.edit(&ann, "enabled: true");
    sandbox.until_says("kcc", "web", SYNCED);
    assert!(secret() == new && admin.client_token(SHOP, "web", &new).is_some());
    let leftovers = "select count(*) from pg_namespace where nspname like '%k8s%'";
    until("what was replaced is dropped", || sql(&sandbox.database(), leftovers) == "0");
}

#[test]
fn a_backup_that_fails_is_told_and_stops_no_server() {
    let sandbox = Sandbox::new("failing-backup");
    let (database, bucket) = (sandbox.create_database("secret"), Bucket::start(&sandbox));
    sandbox.add_migration("27.0.0");
    let store =
        format!("{{url: 's3://mistyped', endpoint: '{}', credentialsSecretRef: {{name: s3}}}}", bucket.endpoint);
    let spec =
        format!("{{database: {database}, resources: {{limits: {{memory: 256Mi}}}}, backup: {{objectStore: {store}}}}}");
    sandbox.apply(stand_in("27.0.0", &spec));
    until("it has failed", || sandbox.instance().condition("BackedUp")["message"].text().contains("NoSuchBucket"));
    let pods = sandbox.pod_ids();
    sandbox.set_tag("27.1.0");
    sandbox.until_instance(&["Failed/PreflightFailed", "NoSuchBucket"]);
    assert_eq!((sandbox.events(KC, "BackupFailed").len(), sandbox.pod_ids()), (1, pods));

    sandbox.edit(
        "{image: 'localhost/stand-in:27.0.0', backup: {schedule: '* * * * *', objectStore: {url: 's3://vault'}}}",
    );
    until_backed_up(&sandbox, 2);
    let metrics = format!("http://{}:8080/metrics", sandbox.operator_pods()[0]["status"]["podIP"].text());
    assert_mentions(
        &HTTP.get(metrics).send().unwrap().text().unwrap(),
        &["instance_backup_state{", "instance_last_backup_timestamp_seconds{"],
    );
}
