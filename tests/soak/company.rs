//! Real Keycloak on MariaDB, under enforced network policies, and on other networks.

use crate::support::*;

#[test]
fn mariadb_is_upgraded_after_a_rehearsal_and_a_backup_and_is_restored() {
    let (_cores, sandbox) = (Cores::take(), Sandbox::new("mariadb"));
    let (database, files) = (MariaDb::start(&sandbox), sandbox.add_backup_claim());
    let upgrade = format!("{{rehearsal: {{image: '{MARIADB}'}}, backup: {{image: '{MARIADB}', claimName: backups}}}}");
    sandbox.apply(keycloak(&format!("{{version: 26.6.4, database: {}, upgrade: {upgrade}}}", database.database())));
    let admin = sandbox.admin();
    admin.post("", json!({"realm": "before", "displayName": "Größe ✓"}));
    let versions = || database.sql("select group_concat(VERSION order by VERSION) from MIGRATION_MODEL");

    sandbox.edit("{version: 26.7.0}");
    let status = sandbox.until_ready("26.7.0")["status"].clone();
    assert!(status["upgrades"][0]["rehearsal"].is_string());
    assert_eq!((versions().as_str(), status["backups"][0]["version"].text()), ("26.6.4,26.7.0", "26.6.4"));
    admin.post("", json!({"realm": "after"}));

    let backup = status["backups"][0]["name"].text();
    let mut damaged = std::fs::read(format!("{files}/{backup}.dump")).unwrap();
    damaged[5000] ^= 1;
    std::fs::write(format!("{files}/damaged.dump"), damaged).unwrap();
    sandbox.edit("{version: 26.6.4, database: {restoreFrom: damaged}}");
    sandbox.until_instance(&["Failed/RestoreFailed", "damaged"]);
    sandbox.edit(&format!("{{database: {{restoreFrom: {backup}}}}}"));
    sandbox.until_ready("26.6.4");
    assert_eq!((versions().as_str(), admin.get("/after")), ("26.6.4", Value::Null));
    assert_eq!(admin.get("/before")["displayName"], "Größe ✓");
    assert_eq!(sandbox.events(KC, "CheckSkipped"), [""; 0]);
}

#[test]
fn the_holder_and_the_guards_work_where_all_other_traffic_is_denied() {
    let (_alone, sandbox) = Sandbox::exclusive("denied");
    sandbox.helm("operator: {assignedUserIds: true}");
    sandbox.enforce_company_policies("quay.io/keycloak/|localhost/|keycloak-operator:");
    let _firewall = Firewall::start();
    sandbox.apply("{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: deny},
        spec: {podSelector: {matchExpressions: [{key: k8s.bnerd.com/instance, operator: Exists}]}, policyTypes: [Ingress, Egress]}}");
    sandbox.add_backup_claim();
    let database = sandbox.create_database("secret");
    let upgrade =
        format!("{{rehearsal: {{image: '{POSTGRES}'}}, backup: {{image: '{POSTGRES}', claimName: backups}}}}");
    sandbox.apply(keycloak(&format!("{{version: 26.6.4, database: {database}, upgrade: {upgrade}}}")));
    sandbox.until_instance(&["Pending/", "exits with code 1", "refused"]);
    sandbox.apply(std::fs::read_to_string("examples/network-policies.yaml").unwrap().replace("my-keycloak", KC));
    let (url, secret) = (sandbox.admin().url, sandbox.secret("kc-admin", "client-secret"));

    let upgrade = || {
        sandbox.edit("{version: 26.7.0, upgrade: {holdTimeout: 4m}}");
        sandbox.until_ready("26.7.0");
    };
    traffic(upgrade, |client| token_request(client, &url, &secret)).iter().for_each(Traffic::assert_none_failed);
    assert_eq!([sandbox.events(KC, "HolderFailed"), sandbox.events(KC, "CheckSkipped")].concat(), [""; 0]);

    // The instance's own policy opens the web port to a pod of anyone, and no other.
    let other = Sandbox::lasting(&format!("neighbour-{}", *RUN));
    other.helm("{}");
    other.apply(stand_in("27.0.0", "{}"));
    other.until_ready("27.0.0");
    let address = sandbox.get("pods", "kc-0")["status"]["podIP"].text().to_owned();
    let reaches = |port| {
        other
            .try_kubectl(&words(&format!("exec kc-0 -c keycloak -- busybox nc -w 2 {address} {port} -e sleep 0")), "")
            .is_ok()
    };
    assert!(!reaches(8080));
    sandbox.edit("{networkPolicy: true}");
    until("the web port is open", || reaches(8080));
    assert!(!reaches(7800));
}

/// `make soak` also runs this with `NETWORK=shared` and `NETWORK=ipv6`.
#[test]
fn the_main_job_works_on_this_network_and_behind_a_proxy() {
    let (_cores, sandbox) = (Cores::take(), Sandbox::without_operator("network"));
    let proxy = ForwardProxy::start();
    sandbox.helm(&format!("env: [{{name: HTTP_PROXY, value: '{0}'}}, {{name: HTTPS_PROXY, value: '{0}'}}]", proxy.url));
    let database = merged(yaml(&sandbox.create_database("secret")), &format!("host: '{}'", node_host()));
    sandbox.apply(list_of([
        keycloak(&format!("{{version: 26.6.4, database: {database}}}")),
        resource("KeycloakRealm", SHOP, yaml("{instanceRef: {name: kc}, settings: {sslRequired: none}}")),
        client_manifest("web", "serviceAccountsEnabled: true"),
    ]));
    sandbox.until_says("kcc", "web", SYNCED);
    let (issuer, secret) =
        (sandbox.secret("web-credentials", "issuer-url"), sandbox.secret("web-credentials", "client-secret"));
    let form = [("grant_type", "client_credentials"), ("client_id", "web"), ("client_secret", &secret)];
    let upgrade = || {
        sandbox.edit("{version: 26.7.0}");
        sandbox.until_ready("26.7.0");
    };
    traffic(upgrade, |client| client.post(format!("{issuer}/protocol/openid-connect/token")).form(&form))
        .iter()
        .for_each(Traffic::assert_none_failed);
    assert_eq!((sandbox.events(KC, "CheckSkipped"), proxy.targets()), (Vec::new(), Vec::new()));

    let plan = format!(
        "HTTPS_PROXY={0} HTTP_PROXY={0} NO_PROXY= no_proxy= {1} plan -n {2} -f -",
        proxy.url,
        env!("CARGO_BIN_EXE_keycloak-operator"),
        sandbox.namespace
    );
    let said =
        try_run("env", &words(&plan), &client_manifest("web", "serviceAccountsEnabled: true").to_string()).unwrap();
    assert_mentions(&said, &["With changes: 0"]);
    assert!(
        !proxy.targets().is_empty()
            && proxy.targets().iter().all(|target| target.starts_with("CONNECT") && target.contains(":6443"))
    );
    sandbox.kubectl("delete kcc,kcr --all");
}

#[test]
fn helm_3_applies_changes_to_the_version_map_and_keeps_edits() {
    let (_alone, _sandbox) = Sandbox::exclusive("helm3");
    let helm3 = helm3();
    let start_afresh = |helm: &str| {
        run("helm", &words("uninstall keycloak-operator -n keycloak-operator --wait"));
        run("kubectl", &words("delete crd keycloakversionmaps.k8s.bnerd.com"));
        run("rm", &["-rf", &format!("{}/kubectl", *CLUSTER_STATE)]);
        run(helm, &words(&format!("install {MAIN_RELEASE} --set replicaCount=0")));
    };
    start_afresh(&helm3);
    assert_edits_and_values_both_count(&helm3);
    start_afresh("helm");
}
