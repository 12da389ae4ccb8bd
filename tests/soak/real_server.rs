//! Real Keycloak, in stories that start it too often for `make test`.

use std::thread::sleep;
use std::time::Duration;

use crate::support::*;

#[test]
fn guards_stop_a_bad_upgrade_and_one_commit_leads_back_from_a_good_one() {
    let (_cores, sandbox) = (Cores::take(), Sandbox::new("guarded"));
    let database = sandbox.create_database(AWKWARD_PASSWORD);
    sandbox.add_backup_claim();
    let upgrade =
        format!("{{rehearsal: {{image: '{POSTGRES}'}}, backup: {{image: '{POSTGRES}', claimName: backups}}}}");
    // Only the URL names the schema. A rehearsal in another one would find no damage.
    let name = sandbox.database();
    sql(&name, &format!("create schema login authorization {name}"));
    let sql = |database: &str, statement: &str| sql(database, &format!("set search_path to login; {statement}"));
    let url = format!("{{host: null, name: null, url: 'jdbc:postgresql://{NODE}/{name}?currentSchema=login'}}");
    let database = merged(yaml(&database), &url);
    sandbox.apply(keycloak(&format!("{{version: 26.6.4, database: {database}, upgrade: {upgrade}}}")));
    sandbox.until_ready("26.6.4");
    sandbox.apply(resource("KeycloakRealm", SHOP, yaml("instanceRef: {name: kc}")));
    let (admin, pods) = (sandbox.admin(), sandbox.pod_ids());
    let password = json!([{"type": "password", "value": "early-password"}]);
    admin.post("/master/users", json!({"username": "early", "enabled": true, "credentials": password}));
    let versions = || sql(&sandbox.database(), "select string_agg(version, ' ' order by version) from migration_model");

    let failures = || {
        sandbox.edit("{version: 26.7.0, features: {enabled: [no-such-feature]}}");
        sandbox.until_instance(&["Failed/PreflightFailed", "no-such-feature"]);
        // Liquibase refuses a database whose applied changes differ from its own.
        sql(&sandbox.database(), "update databasechangelog set md5sum = translate(md5sum, 'ab', 'ba'), tag = 'x'");
        sandbox.edit("{features: null}");
        sandbox.until_instance(&["Failed/RehearsalFailed", "exits with code", "changesets check sum"]);
    };
    let answers = meanwhile(failures, || {
        sleep(Duration::from_millis(200));
        HTTP.get(format!("{}/realms/master", admin.url)).send().is_ok_and(|reply| reply.status().is_success())
    });
    assert!(answers.iter().all(|ok| *ok));
    assert_eq!((versions().as_str(), &sandbox.pod_ids()[0]), ("26.6.4", &pods[0]));

    sql(&sandbox.database(), "update databasechangelog set md5sum = translate(md5sum, 'ab', 'ba'), tag = null");
    admin.edit("/shop", "{loginTheme: brand}");
    sql(&sandbox.database(), "insert into realm_events_listeners select id, 'greeter' from realm where name = 'shop'");
    sandbox.force("kci", KC);
    sandbox.until_instance(&[
        "Failed/RehearsalFailed",
        "The realm shop has the login theme brand",
        "event listener greeter",
    ]);
    admin.edit("/shop", "{loginTheme: keycloak}");
    sql(&sandbox.database(), "delete from realm_events_listeners where value = 'greeter'");
    sandbox.force("kci", KC);
    let past = sandbox.until_ready("26.7.0")["status"]["upgrades"][0].clone();
    assert_eq!((past["result"].text(), past["strategy"].text()), ("Succeeded", "Recreate"));
    assert!(["rehearsal", "backup", "outage"].iter().all(|field| past[field].is_string()), "{past}");
    assert_eq!(versions(), "26.6.4 26.7.0");

    sandbox.apply(client_manifest("late", "serviceAccountsEnabled: true"));
    sandbox.until_says("kcc", "late", SYNCED);
    let secret = sandbox.secret("late-credentials", "client-secret");
    sandbox.follow("going-back", "Restore a backup", "OLD=26.6.4");
    sandbox.until_ready("26.6.4");
    until("a client from after the backup works again", || admin.client_token(SHOP, "late", &secret).is_some());
    sandbox.kubectl("delete kcc,kcr --all");
    assert_eq!(versions(), "26.6.4");
    assert!(Admin::new(&admin.url, "early", "early-password").log_in().is_some());
}

#[test]
fn an_embedded_instance_renews_its_certificate_and_outlives_its_resource() {
    let (_cores, sandbox) = (Cores::take(), Sandbox::new("embedded"));
    sandbox.add_volume("data");
    let renew = || {
        let (certificate, key) = certificate("auth.example.com");
        sandbox.put_secret("serving", &[("tls.crt", &certificate), ("tls.key", &key)]);
        certificate
    };
    renew();
    sandbox.put_secret("private-ca", &[("ca.crt", &certificate("ldap.example.com").0)]);
    let instance = keycloak(&format!(
        "{{version: latest, hostname: auth.example.com, tls: {{secretRef: {{name: serving}}}}, storage: {{storageClassName: {}}},
           truststores: [{{secretRef: {{name: private-ca}}}}], options: [{{name: http-relative-path, value: /auth}}]}}",
        sandbox.namespace
    ));
    sandbox.apply(&instance);
    sandbox.until_ready("26.7.4");
    let admin = sandbox.admin();
    admin.post("", json!({"realm": "kept"}));
    let discovery: Value = HTTP
        .get(format!("{}/realms/master/.well-known/openid-configuration", admin.url))
        .send()
        .unwrap()
        .json()
        .unwrap();
    assert_eq!(discovery["issuer"], "https://auth.example.com/auth/realms/master");
    assert_eq!(sandbox.get("services", KC)["spec"]["ports"].items().len(), 1);
    assert_mentions(&sandbox.kubectl("logs kc-0 -c keycloak"), &["truststores/0"]);

    let (pods, renewed) = (sandbox.pod_ids(), renew());
    let connect = format!("s_client -connect kc.{}.svc:8443", sandbox.namespace);
    until("the new certificate is served", || {
        sleep(Duration::from_secs(2));
        try_run("openssl", &words(&connect), "").is_ok_and(|shown| shown.contains(&renewed))
    });
    assert_eq!(sandbox.pod_ids(), pods);

    sandbox.kubectl("delete kci kc --cascade=foreground");
    sandbox.apply(&instance);
    sandbox.until_ready("26.7.4");
    assert_eq!(sandbox.admin().get("/kept")["realm"], "kept");

    sandbox.kubectl("delete secret kc-admin");
    until("the lockout shows", || sandbox.events(KC, "LockedOut").concat().contains("bootstrap-admin"));
    until("the operator has its access back", || sandbox.instance().is("AdminAccess"));
    sandbox.follow(
        "runbook",
        "Lost admin credentials",
        &format!(r#"KEYCLOAK={}; curl() {{ command curl -k "$@"; }}"#, admin.url),
    );
    let rescuer =
        Admin::new(&admin.url, &sandbox.secret("kc-admin", "username"), &sandbox.secret("kc-admin", "password"));
    assert_eq!(rescuer.get("/kept")["realm"], "kept");
}

#[test]
fn a_database_that_ran_elsewhere_is_taken_over_and_may_restart() {
    let (_cores, sandbox) = (Cores::take(), Sandbox::new("takeover"));
    let database = sandbox.create_database(AWKWARD_PASSWORD);
    sandbox.put_secret("kc-admin", &[("username", "root"), ("password", AWKWARD_PASSWORD)]);
    let own_admin = sandbox.get("secrets", "kc-admin");
    let spec = format!(
        "{{image: 'quay.io/keycloak/keycloak:26.5.6', database: {database}, admin: {{credentialsSecretRef: {{name: kc-admin}}}}}}"
    );
    sandbox.apply(keycloak(&spec));
    let admin = Admin::new(sandbox.until_ready("26.5.6")["status"]["url"].text(), "root", AWKWARD_PASSWORD);

    // Leave nothing of the operator: not in the cluster, and not in the database.
    sandbox.helm("replicaCount: 0");
    admin.delete(&format!(
        "/master/clients/{}",
        admin.get("/master/clients?clientId=keycloak-operator")[0]["id"].text()
    ));
    sandbox.kubectl("delete kci/kc configmap/kc-versions secret/kc-operator");
    until("its pod is gone", || sandbox.pods().is_empty());
    sandbox.helm("{}");

    sandbox.apply(merged(keycloak(&spec), "spec: {database: {existingVersion: 26.5.7}}"));
    sandbox.until_instance(&["Failed/VersionDowngradeBlocked", "26.5.7"]);
    sandbox.edit("{database: {existingVersion: 26.5.6}}");
    sandbox.until_ready("26.5.6");
    let secret = sandbox.secret("kc-operator", "client-secret");
    let form = [("grant_type", "client_credentials"), ("client_id", "keycloak-operator"), ("client_secret", &secret)];
    until("the service client is made", || admin.grant("master", &form).is_some());
    assert_eq!(sandbox.get("secrets", "kc-admin"), own_admin);

    let (pods, name) = (sandbox.pod_ids(), sandbox.database());
    let disconnect = format!("select pg_terminate_backend(pid) from pg_stat_activity where datname = '{name}'");
    sql("postgres", &format!("alter database {name} allow_connections false; {disconnect}"));
    sandbox.until_instance(&["Pending/PodsNotReady", "Check the database"]);
    sql("postgres", &format!("alter database {name} allow_connections true"));
    sandbox.until_ready("26.5.6");
    assert_eq!(sandbox.pod_ids(), pods);
}

#[test]
fn the_rehearsal_runs_with_features_that_reach_beyond_the_database_and_a_cache_file_is_never_rolled() {
    let (_cores, sandbox) = (Cores::take(), Sandbox::new("features"));
    let database = sandbox.create_database("secret");
    let cache_file = |comment: &str| {
        let file = format!(
            "<infinispan><!-- {comment} --><cache-container name='keycloak'><transport/></cache-container></infinispan>"
        );
        sandbox.apply(json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "cache"}, "data": {"cache.xml": file}}));
    };
    cache_file("first");
    sandbox.apply(keycloak(&format!(
        "{{version: 26.7.0, database: {database}, features: {{enabled: [stateless]}}, upgrade: {{rehearsal: {{image: '{POSTGRES}'}}}},
           options: [{{name: cache-config-file, value: own/cache.xml}}],
           podTemplate: {{spec: {{volumes: [{{name: cache, configMap: {{name: cache}}}}],
             containers: [{{name: keycloak, volumeMounts: [{{name: cache, mountPath: /opt/keycloak/conf/own}}]}}]}}}}}}"
    )));
    until("what runs is described", || {
        sandbox.get("configmaps", "kc-versions")["data"]["record.json"].text().contains("configFile")
    });
    cache_file("second");
    let never = "window: {schedule: '0 0 29 2 *', duration: 1s}";
    sandbox.edit(&format!("{{labels: {{a: b}}, upgrade: {{{never}}}}}"));
    sandbox.until_instance(&["WaitingForWindow"]);
    assert_mentions(&sandbox.events(KC, "CannotRoll").concat(), &["configFile"]);

    // No such server exists, so a rehearsal that called it would fail.
    sandbox.edit("{features: {enabled: [multi-site]}, podTemplate: null,
        options: [{name: cache-remote-host, value: infinispan}, {name: cache-remote-username, value: a}, {name: cache-remote-password, value: b}]}");
    sandbox.until_instance(&["Rehearsing"]);
    sandbox.until_instance(&["WaitingForWindow"]);
}

#[test]
fn a_certificate_logs_a_client_in_and_the_admin_credentials_are_replaced_on_request() {
    let (_cores, sandbox) = (Cores::take(), Sandbox::new("mutual"));
    let ((serving, serving_key), (own, own_key)) = (certificate("sso.example.com"), certificate("till"));
    sandbox.put_secret("sso-tls", &[("tls.crt", &serving), ("tls.key", &serving_key)]);
    sandbox.put_secret("client-authority", &[("ca.crt", &own)]);
    let here = format!("namespace: {}", sandbox.namespace);
    let [client, instance] =
        manifests("teams", "Log in with a client certificate", &[("namespace: login", &here)]).try_into().unwrap();
    let server =
        format!("{{version: latest, hostname: sso.example.com, database: {}}}", sandbox.create_database("secret"));
    sandbox.apply(keycloak(&merged(instance["spec"].clone(), &server).to_string()));
    sandbox.apply(list_of([resource("KeycloakRealm", SHOP, yaml("instanceRef: {name: kc}")), client]));
    sandbox.until_says("kcc", "storefront-till", SYNCED);
    let (admin, file) = (sandbox.admin(), format!("{}/{}.pem", *CLUSTER_STATE, sandbox.namespace));
    std::fs::write(&file, own + &own_key).unwrap();
    let request = format!(
        "-k -d grant_type=client_credentials&client_id=storefront-till {}/realms/shop/protocol/openid-connect/token",
        admin.url
    );
    let token = |more: &str| yaml(&Curl::default().visit(&words(&format!("{request} {more}"))));
    assert_eq!(claims(&token(&format!("--cert {file}")))["azp"], "storefront-till");
    assert_eq!(token("")["error"], "invalid_client");

    let (pods, value) = (sandbox.pod_ids(), |key| sandbox.secret("kc-admin", key));
    let works = |secret: &str| admin.client_token("master", "keycloak-operator", secret).is_some();
    let (secret, rotations) = (value("client-secret"), || sandbox.events(KC, "SecretRotated"));
    sandbox.kubectl(
        &blocks("tasks", "Replace the operator", "sh")[0]
            .replace("kubectl ", "")
            .replace("my-keycloak", KC)
            .replace("$(date +%s)", "1"),
    );
    until("it is rotated", || rotations().len() == 1);
    assert!(!works(&secret) && works(&value("client-secret")));
    assert!(admin.log_in().is_none() && sandbox.admin().log_in().is_some());

    // As if the operator had stopped between its write to Keycloak and the one to the Secret.
    let (console, password) = (sandbox.admin().within("master"), value("password"));
    sandbox.helm("replicaCount: 0");
    until("the operator is away", || sandbox.operator_pods().is_empty());
    sandbox.patch("secret", "kc-admin", "stringData: {next-client-secret: next, next-password: unused}");
    console.edit(
        &format!("/clients/{}", console.get("/clients?clientId=keycloak-operator")[0]["id"].text()),
        "secret: next",
    );
    let reset = format!("/users/{}/reset-password", console.get("/users?username=admin")[0]["id"].text());
    console.call(reqwest::Method::PUT, &reset, json!({"value": "chosen"}));
    sandbox.helm("{}");
    until("it is finished", || rotations().len() == 2);
    assert_mentions(&rotations().concat(), &["and a new password", "password is as it was"]);
    assert_eq!([value("client-secret"), value("password"), value("next-password")], ["next", &password, ""]);
    sandbox.patch("kcr", SHOP, "spec: {settings: {displayName: Later}}");
    sandbox.until_says("kcr", SHOP, SYNCED);
    assert!(sandbox.pod_ids() == pods && sandbox.events(KC, "LockedOut").is_empty());
}
