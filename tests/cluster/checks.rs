//! What the real database and real Keycloak answer. One server is followed through several situations.

use std::net::TcpListener;

use crate::support::*;

#[test]
fn the_database_and_keycloak_are_asked_and_lost_access_comes_back() {
    let (_cores, sandbox) = (Cores::take(), Sandbox::new("asked"));
    let (name, database) = (sandbox.database(), sandbox.create_database(AWKWARD_PASSWORD));
    sandbox.trust_postgres();
    let tls = "options: [{name: db-tls-mode, value: verify-server}], truststores: [{secretRef: {name: pg-ca}}]";
    let instance = |version| keycloak(&format!("{{version: {version}, database: {database}, {tls}}}"));

    // As another installation leaves a database, with a server that runs and one that has crashed.
    let server = TcpListener::bind((NODE, 0)).unwrap();
    sql(&name, &format!(
        "set role {name}; create table migration_model as select '26.7.0' as version; create table jgroups_ping (name text, ip text);
         insert into jgroups_ping values ('old-0-1', '{}'), ('old-1-2', '{NODE}:1')",
        server.local_addr().unwrap()
    ));
    sql(&name, "alter table migration_model owner to keycloak");
    sandbox.apply(instance("26.6.4"));
    sandbox.until_instance(&["Pending/DatabaseNotAnswering", "permission denied", "preflight: false"]);
    sql(&name, &format!("alter table migration_model owner to {name}"));
    sandbox.until_instance(&["Failed/VersionDowngradeBlocked", "migrated by Keycloak 26.7.0"]);
    sql(&name, "update migration_model set version = '26.6.4'");
    sandbox.edit("{version: 26.7.0, upgrade: {holdRequests: true}}");
    sandbox.until_instance(&["Failed/PreflightFailed", &format!("use it: old-0-1 at {NODE}. Stop")]);
    assert!(sandbox.get("statefulsets", KC).is_null());
    sql(&name, "drop table migration_model, jgroups_ping");
    sandbox.force("kci", KC);
    let (admin, history) = (sandbox.admin(), sandbox.record_history());

    // Only Keycloak knows that this cannot roll.
    let secret = sandbox.secret("kc-admin", "client-secret");
    let change = || {
        sandbox.edit("{options: [{name: spi-cache-embedded--default--action-tokens-owners, value: 3}]}");
        sandbox.until_ready("26.7.0");
    };
    traffic(change, |client| token_request(client, &admin.url, &secret)).iter().for_each(Traffic::assert_none_failed);
    assert_mentions(&sandbox.events(KC, "CannotRoll").concat(), &["actionTokensOwners"]);
    assert_eq!((history.fewest_serving(), sandbox.events(KC, "CheckSkipped")), (0, Vec::new()));

    let pods = sandbox.pod_ids();
    sandbox.kubectl("delete secret kc-admin");
    until("the lockout shows", || !sandbox.events(KC, "LockedOut").is_empty());
    until("access is back", || sandbox.instance().is("AdminAccess"));
    assert!(
        token_request(&HTTP, &admin.url, &sandbox.secret("kc-admin", "client-secret"))
            .send()
            .unwrap()
            .status()
            .is_success()
    );
    assert_eq!(admin.get("/master/clients?clientId=recovery&search=true"), json!([]));
    assert_eq!(sandbox.pod_ids(), pods);
}
