//! Manifests as people type them.

use crate::support::*;

fn try_apply(sandbox: &Sandbox, kind: &str, name: &str, spec: &str) -> Result<String, String> {
    let manifest =
        format!("apiVersion: k8s.bnerd.com/v1alpha1\nkind: {kind}\nmetadata: {{name: {name}}}\nspec: {spec}");
    sandbox.try_kubectl(&words("apply --dry-run=server -f -"), &manifest)
}

#[test]
fn bad_input_is_refused_at_apply_time_with_what_to_write() {
    let sandbox = Sandbox::without_operator("refused");
    for (spec, advice) in [
        ("{}", "set version"),
        ("{version: 26.6}", "must be of type integer,string"),
        ("{version: v26.7.0}", "without the leading v"),
        ("{version: stable, replicas: 2}", "the embedded database serves one replica"),
        ("{version: stable, replica: 2}", "unknown field"),
        ("{version: stable, hostname: 'auth example.com'}", "write a host"),
        ("{version: stable, ingress: {}}", "spec.hostname: set that"),
        ("{version: stable, providers: [{image: a}]}", "image with the path"),
        ("{version: stable, themes: [{name: ../a, configMapRef: {name: a}}]}", "spec.themes[0].name"),
        ("{image: a, optimized: true, providers: [{image: a, path: /a}]}", "build them into the image"),
        ("{version: stable, tracing: {endpoint: 'collector:4317'}}", "https?://"),
        ("{image: a, imageVersion: '26.6'}", "all three numbers"),
        ("{version: stable, database: {host: 'pg:5432'}}", "the port goes in port"),
        ("{version: stable, database: {url: 'postgres://pg/db'}}", "JDBC URL"),
        ("{version: stable, database: {vendor: postgresql, host: pg}}", "\"postgres\""),
        ("{version: stable, options: [{name: db-password, value: x}]}", "db-password: use spec.database"),
        ("{version: stable, options: [{name: KC_LOG_LEVEL, value: x}]}", "such as log-level"),
        ("{version: stable, options: [{name: log-level}]}", "value"),
        ("{version: stable, options: [{name: log, value: [a]}]}", "at most 0 items"),
        ("{version: stable, options: [{name: log, value: a}, {name: log, value: b}]}", "Duplicate"),
    ] {
        assert_mentions(&try_apply(&sandbox, "KeycloakInstance", KC, spec).expect_err(spec), &[advice]);
    }
    let named = |length| try_apply(&sandbox, "KeycloakInstance", &"k".repeat(length), "{version: stable}");
    assert_mentions(&named(53).unwrap_err(), &["at most 52"]);
    named(52).unwrap();
    let dangling = "{versions: {26.6.4: {image: a}, 26.7.0: {image: b}}, aliases: {stable: 26.6.5}}";
    assert_mentions(&try_apply(&sandbox, "KeycloakVersionMap", "other", dangling).unwrap_err(), &["26.6.4", "26.7.0"]);
}

#[test]
fn a_bad_realm_or_client_is_refused_at_apply_time() {
    let sandbox = Sandbox::without_operator("bad-client");
    let long = format!("redirectUris: ['https://{}']", "a".repeat(248));
    for (spec, advice) in [
        (long.as_str(), &["spec.redirectUris[0]", "255"][..]),
        ("redirectUri: x", &["unknown field"]),
        ("protocol: oidc", &["openid-connect"]),
        ("secretRotation: {period: 3 months, overlap: 1h}", &["spec.secretRotation.period", "such as 90s"]),
        ("publicClient: true, serviceAccountsEnabled: true", &["has no secret"]),
        ("serviceAccountRoles: {realm: [a]}", &["need serviceAccountsEnabled"]),
        ("clientSecretRef: {name: a, key: b, namespace: other}", &["unknown field"]),
    ] {
        let spec = format!("{{realmRef: {{name: shop}}, {spec}}}");
        assert_mentions(&try_apply(&sandbox, "KeycloakClient", "web", &spec).expect_err(&spec), advice);
    }
    for (spec, advice) in [
        ("{}", "exactly one of instanceRef and external"),
        ("{external: {url: sso.example.com, credentialsSecretRef: {name: a}}}", "write a URL"),
        ("{instanceRef: {name: kc}, realmName: a/b}", "slash"),
    ] {
        assert_mentions(&try_apply(&sandbox, "KeycloakRealm", SHOP, spec).expect_err(spec), &[advice]);
    }
    sandbox.apply(list_of([
        client_manifest("web", "{}"),
        resource("KeycloakRealm", SHOP, yaml("instanceRef: {name: kc}")),
    ]));
    for (kind, name, spec) in [
        ("KeycloakClient", "web", "{realmRef: {name: shop}, clientId: other}"),
        ("KeycloakRealm", SHOP, "{instanceRef: {name: kc}, realmName: other}"),
    ] {
        assert_mentions(&try_apply(&sandbox, kind, name, spec).expect_err(spec), &["cannot change"]);
    }
}

#[test]
fn bare_numbers_and_booleans_work_like_quoted_ones() {
    let sandbox = Sandbox::new("typed");
    sandbox.apply(
        "{apiVersion: k8s.bnerd.com/v1alpha1, kind: KeycloakInstance, metadata: {name: kc}, spec: {
            version: 26, hostname: 'https://Auth.example.com/', nodeSelector: {never: scheduled},
            options: [{name: metrics-enabled, value: true}, {name: db-pool-max-size, value: 10}]}}",
    );
    let pod = until_some("there is a pod", || sandbox.pods().pop());
    let server = &pod["spec"]["containers"][0];
    assert_eq!(server["image"], "quay.io/keycloak/keycloak:26.6.4");
    for (name, value) in
        [("KC_METRICS_ENABLED", "true"), ("KC_DB_POOL_MAX_SIZE", "10"), ("KC_HOSTNAME", "https://auth.example.com")]
    {
        assert_eq!(server["env"].with("name", name)["value"], value);
    }
    assert_eq!(sandbox.instance()["status"]["host"], "auth.example.com");
}

#[test]
fn one_malformed_object_stops_no_other() {
    let sandbox = Sandbox::without_operator("malformed");
    sandbox.apply(merged(stand_in("27.0.0", "{podTemplate: {spec: {containers: 3}}}"), "metadata: {name: bad}"));
    sandbox.apply(merged(stand_in("27.0.0", "{}"), "metadata: {name: lost}"));
    sandbox.kubectl("create configmap lost-versions --from-literal=record.json=nonsense");
    sandbox.apply(stand_in("27.0.0", "{}"));
    sandbox.helm("{}");
    sandbox.until_says("kci", "bad", &["Failed/", "spec.podTemplate.spec.containers"]);
    sandbox.until_says("kci", "lost", &["Failed/Unreadable", "lost-versions"]);
    sandbox.until_ready("27.0.0");
}

#[test]
fn every_example_is_accepted() {
    let sandbox = Sandbox::without_operator("examples");
    ["argo", "cnpg"].into_iter().for_each(install_crds_of);
    let examples: Vec<_> = std::fs::read_dir("examples").unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(!examples.is_empty());
    for example in examples.iter().filter(|example| example.is_file()) {
        let manifest = std::fs::read_to_string(example).unwrap().replace("  namespace: argocd\n", "");
        sandbox.try_kubectl(&words("apply --dry-run=server -f -"), &manifest).unwrap();
    }
}
