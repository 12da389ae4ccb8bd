//! Rebuilding from Git and a database, and moving in from elsewhere. Both start servers of their own.

use crate::support::*;

#[test]
fn manifests_a_dump_and_the_admin_secret_bring_back_every_client_secret() {
    let _cores = Cores::take();
    let deploy = |sandbox: &Sandbox, database: &str, more: &str| {
        sandbox.put_secret("root", &[("username", "root"), ("password", "kept in the vault")]);
        let spec = format!(
            "{{image: 'quay.io/keycloak/keycloak:{}', database: {database}, admin: {{credentialsSecretRef: {{name: root}}}}}}",
            *VERSION
        );
        let realm = resource("KeycloakRealm", SHOP, yaml("{instanceRef: {name: kc}, roles: [{name: customer}]}"));
        let clients = ["web", "api"].map(|name| client_manifest(name, "serviceAccountsEnabled: true"));
        sandbox.apply(list_of([merged(keycloak(&spec), more), realm].into_iter().chain(clients)));
        ["web", "api"].map(|name| {
            sandbox.until_says("kcc", name, SYNCED);
            sandbox.secret(&format!("{name}-credentials"), "client-secret")
        })
    };
    let lost = Sandbox::new("disaster");
    let secrets = deploy(&lost, &lost.create_database("one"), "{}");
    assert_eq!(lost.warnings(), [""; 0]);
    let (name, dump) = (lost.database(), run("pg_dump", &["--no-owner", &lost.database()]));
    lost.kubectl("delete kci kc");
    // The operator lives in this namespace, so its finalizers go first.
    lost.kubectl("delete kcc,kcr --all");
    lost.kubectl(&format!("delete namespace {}", lost.namespace));
    lost.drop_database();

    // The new server also has a private CA, and lacks the feature that an overlap needs.
    let sandbox = Sandbox::new("disaster");
    let database = sandbox.create_database("two");
    sql(&name, &format!("set role {name};\n{dump}"));
    let (certificate, key) = certificate(&format!("kc.{}.svc", sandbox.namespace));
    sandbox.put_secret("tls", &[("tls.crt", &certificate), ("tls.key", &key)]);
    let more = "spec: {tls: {secretRef: {name: tls}}, features: {disabled: [client-secret-rotation]}}";
    assert_eq!(deploy(&sandbox, &database, more), secrets);
    let url = sandbox.instance()["status"]["url"].text().to_owned();
    let admin = Admin::new(&url, "root", "kept in the vault");
    assert_eq!(
        admin.client_token(SHOP, "web", &secrets[0]).unwrap()["iss"],
        sandbox.secret("web-credentials", "issuer-url")
    );

    sandbox.patch("kcc", "web", "spec: {secretRotation: {period: 10s, overlap: 5s}}");
    sandbox.until_says("kcc", "web", &["Failed/RotationUnavailable", "client-secret-rotation"]);
    assert_eq!(sandbox.secret("web-credentials", "client-secret"), secrets[0]);

    let external = json!({"external": {"url": url, "credentialsSecretRef": {"name": "root"}}});
    sandbox.apply(resource("KeycloakRealm", "outside", external));
    sandbox.until_says("kcr", "outside", &["Degraded/Unreachable", "certificate"]);
    sandbox.patch("kcr", "outside", "spec: {external: {caSecretRef: {name: tls, key: tls.crt}}}");
    sandbox.until_says("kcr", "outside", SYNCED);
    sandbox.kubectl("delete kcc,kcr --all");
}
