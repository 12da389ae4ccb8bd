//! The workloads in `tests/data/workloads`, without a cluster.

use serde_json::{Value, json};
use states::Release;

use super::draft::Draft;
use super::found::{Found, leading_to, with_address};
use super::print;
use crate::api::Key;
use crate::controller::instance::render::Instance;
use crate::old_workload::{Settings, Source, Sources, Workload, selector_of, selects, server_in};

fn yaml(text: &str) -> Value {
    serde_saphyr::from_str(text).unwrap()
}

fn found(shape: &str, edits: &[(&str, &str)]) -> Found {
    let text = std::fs::read_to_string(format!("tests/data/workloads/{shape}.yaml")).unwrap();
    let text = edits.iter().fold(text, |text, (old, new)| text.replace(old, new));
    let objects = Vec::from_iter(text.split("\n---\n").map(yaml));
    let of_kind = |kind: &str| Value::from_iter(objects.iter().filter(|it| it["kind"] == kind).cloned());
    let source = |object: &Value| {
        let name = object["metadata"]["name"].as_str()?.to_owned();
        let (source, data) = match object["kind"].as_str()? {
            "Secret" => (Source::Secret(name), "stringData"),
            _ => (Source::ConfigMap(name), "data"),
        };
        Some((source, serde_json::from_value(object[data].clone()).ok()?))
    };
    let workload: Workload = serde_json::from_value(objects[0].clone()).unwrap();
    let sources = Sources(objects.iter().filter_map(source).collect());
    let services: Vec<_> = serde_json::from_value(of_kind("Service")).unwrap();
    Found {
        version: Release::of_image(&server_in(&workload.pod()).image.unwrap(), None, false).version.unwrap(),
        services_with_address: with_address(&workload, &services),
        services: leading_to(&workload, &Settings::of(&workload.pod(), &sources), services, None).unwrap(),
        network_policies: serde_json::from_value(of_kind("NetworkPolicy")).unwrap(),
        autoscalers: Vec::new(),
        pinned_image: None,
        stable: Some("26.6.4".into()),
        workload,
        sources,
    }
}

struct Exported {
    spec: Value,
    /// The other manifests.
    before: String,
    warnings: String,
    why_not_join: Option<String>,
}

/// Also checks that the operator takes the instance, and that the old Service does not select its pods.
fn export(shape: &str, edits: &[(&str, &str)]) -> Exported {
    let found = found(shape, edits);
    let draft = Draft::of(&found, None).unwrap();
    let text = print(&draft, "login").unwrap();
    let (before, instance) = text.rsplit_once("---\n").unwrap();
    let spec = yaml(instance)["spec"].clone();
    let typed = serde_json::from_value(spec.clone()).unwrap();
    let key = Key::new("login", &draft.name);
    let instance = Instance { key, uid: String::new(), spec: &typed, assigned_ids: false, stateless_by_default: false };
    let pod = instance.server_pod();
    assert!(!pod.containers.is_empty() && !selects(&selector_of(&found.services[0]), &instance.pod_labels()), "{text}");
    let [old, new] = [found.workload.pod(), pod].map(|pod| Settings::of(&pod, &found.sources));
    Exported { spec, before: before.into(), warnings: draft.warnings.join("\n"), why_not_join: old.why_not_join(&new) }
}

#[track_caller]
fn assert_mentions(text: &str, parts: &[&str]) {
    assert!(parts.iter().all(|part| text.contains(part)), "{text}\nlacks some of {parts:?}");
}

#[test]
fn keycloakx_keeps_its_secret_and_a_literal_password_becomes_one() {
    let exported = export("keycloakx", &[]);
    let own_pods = "{matchLabels: {k8s.bnerd.com/instance: login-keycloakx-managed, k8s.bnerd.com/role: server}}";
    let expected = format!(
        "image: quay.io/keycloak/keycloak:26.6.4
replicas: 1
proxyHeaders: forwarded
database: {{vendor: postgres, host: DB-HOST, port: 5432, name: DB-NAME, username: DB-NAME, existingVersion: 26.6.4,
  credentialsSecretRef: {{name: login-keycloakx-database, passwordKey: password}}}}
admin: {{username: root, credentialsSecretRef: {{name: login-keycloakx-managed-settings, passwordKey: bootstrap-admin-password}}}}
options: [{{name: hostname-strict, value: 'false'}}, {{name: http-relative-path, value: /auth}}, {{name: metrics-enabled, value: 'true'}}]
env: [{{name: JAVA_OPTS_APPEND, value: '-XX:TieredStopAtLevel=1'}}]
resources: {{requests: {{cpu: 100m, memory: 700Mi}}, limits: {{memory: 1500Mi}}}}
service: {{name: login-keycloakx-http, type: NodePort, httpPort: 80}}
podAnnotations: {{prometheus.io/scrape: 'true'}}
affinity:
  podAntiAffinity:
    preferredDuringSchedulingIgnoredDuringExecution:
      - {{weight: 100, podAffinityTerm: {{topologyKey: topology.kubernetes.io/zone, labelSelector: {own_pods}}}}}
podTemplate:
  metadata: {{labels: {{team: identity}}}}
  spec: {{serviceAccountName: login-keycloakx, securityContext: {{fsGroup: 1000, seccompProfile: {{type: RuntimeDefault}}}}}}
takeOver: {{kind: StatefulSet, name: login-keycloakx}}"
    );
    assert_eq!(exported.spec, yaml(&expected));
    assert_mentions(&exported.before, &["Do not commit", "bootstrap-admin-password: as before"]);
    assert_mentions(&exported.warnings, &["do not commit"]);
    assert_eq!(exported.why_not_join, None);
}

#[test]
fn the_official_operators_workload_needs_no_new_secret() {
    let Exported { spec, before, warnings, why_not_join } = export("official", &[]);
    assert_eq!((before.as_str(), why_not_join), ("", None));
    assert_eq!(
        json!([
            spec["tls"],
            spec["service"],
            spec["hostname"],
            spec["features"],
            spec["database"]["credentialsSecretRef"]
        ]),
        yaml(
            "[{secretRef: {name: sso-tls}}, {name: sso-service, httpsPort: 8443}, 'https://sso.example.com',
              {enabled: [docker, token-exchange]}, {name: sso-db, usernameKey: user, passwordKey: password}]"
        )
    );
    assert_eq!(spec["env"][2]["valueFrom"]["fieldRef"]["fieldPath"], "spec.nodeName");
    let volumes = &spec["podTemplate"]["spec"]["volumes"];
    assert_eq!((&volumes[0]["name"], &volumes[1]), (&json!("truststore-secret-sso-tls"), &Value::Null));
    assert_mentions(&warnings, &["sso-network-policy", "kube-root-ca.crt"]);
}

#[test]
fn bitnamis_variables_and_files_are_translated_and_a_server_that_is_too_old_is_upgraded_after_a_backup() {
    let Exported { spec, before, warnings, why_not_join } = export("bitnami", &[]);
    assert_eq!(
        json!([spec["version"], spec["backup"], spec["database"], spec["admin"], spec["features"], spec["env"]]),
        yaml(
            "[26.6.4, {claimName: keycloak-managed-backups},
              {vendor: postgres, host: DB-HOST, port: 5432, name: DB-NAME, username: DB-NAME, existingVersion: 26.4.7,
               credentialsSecretRef: {name: keycloak-postgresql, passwordKey: password}},
              {username: root, credentialsSecretRef: {name: keycloak, passwordKey: admin-password}}, {enabled: [docker]},
              [{name: JAVA_OPTS_APPEND, value: '-XX:TieredStopAtLevel=1 -Dfile.encoding=UTF-8'}]]"
        )
    );
    let pod = &spec["podTemplate"]["spec"];
    assert_eq!(
        pod["containers"][0]["volumeMounts"],
        yaml("[{name: theme, mountPath: /opt/keycloak/themes/shop/login}]")
    );
    assert!(pod["initContainers"].is_null() && before.contains("PersistentVolumeClaim") && why_not_join.is_some());
    assert_mentions(
        &warnings,
        &["KEYCLOAK_DAEMON_USER", "cache-stack=kubernetes", "upgrade to 26.6.4", "does more than start"],
    );

    let current = export("bitnami", &[("quay.io/keycloak/keycloak:26.4.7", "bitnami/keycloak:26.5.6-debian-12-r0")]);
    assert_eq!(current.spec["image"], "quay.io/keycloak/keycloak:26.5.6");
    assert_mentions(&current.warnings, &["in place of bitnami/keycloak"]);
}

#[test]
fn options_are_found_wherever_a_plain_manifest_has_them() {
    let Exported { spec, before, why_not_join, .. } = export("plain", &[]);
    assert_eq!(
        json!([spec["database"], spec["admin"]["credentialsSecretRef"], spec["options"], spec["labels"]]),
        yaml(
            "[{vendor: postgres, url: 'jdbc:postgresql://DB-HOST/DB-NAME', username: DB-NAME, existingVersion: 26.6.4,
               credentialsSecretRef: {name: postgres, passwordKey: password}},
              {name: admin, usernameKey: KEYCLOAK_ADMIN, passwordKey: KEYCLOAK_ADMIN_PASSWORD},
              [{name: hostname-strict, value: 'false'}, {name: log-level, value: info},
               {name: spi-mail--relay--api-key, secretKeyRef: {name: keycloak-managed-settings, key: spi-mail--relay--api-key}}],
              {app.kubernetes.io/name: keycloak-managed}]"
        )
    );
    assert_mentions(&before, &["spi-mail--relay--api-key: a$b", "copy-2.GIT_TOKEN: t0ken"]);
    let pod = &spec["podTemplate"]["spec"];
    assert_eq!((&pod["volumes"], why_not_join), (&yaml("[{name: data-2, emptyDir: {}}]"), None));
    assert!(pod["hostAliases"].is_array() && spec["tolerations"].is_array() && !spec.to_string().contains("t0ken"));
}

#[test]
fn a_password_inside_a_url_stays_out_of_the_instance() {
    for url in ["DB-NAME?password=$(PGPASSWORD)", "DB-NAME?password=${PGPASSWORD}", "DB-NAME?password=secret"] {
        let exported = export("plain", &[("$(PGHOST)/DB-NAME", &format!("pg/{url}"))]);
        assert_eq!(exported.spec["database"]["urlSecretRef"]["key"], "db-url");
        assert_mentions(&exported.before, &["jdbc:postgresql://pg/DB-NAME?password=secret"]);
    }
}

#[test]
fn pods_cannot_join_where_the_caches_differ() {
    let why = |old, new| export("plain", &[(old, new)]).why_not_join;
    assert_mentions(&why("kc.sh start ", "kc.sh start --cache-stack=kubernetes ").unwrap(), &["cache-stack"]);
    assert_mentions(&why("kc.sh start ", "kc.sh start-dev ").unwrap(), &["local"]);
    assert_eq!(why("kc.sh start ", "kc.sh start --features=multi-site "), None);
}

#[test]
fn an_embedded_database_is_refused_with_the_way_on() {
    let error = Draft::of(&found("keycloakx", &[("value: postgres", "value: dev-file")]), None).err().unwrap();
    assert_mentions(&error.to_string(), &["StatefulSet login-keycloakx", "export --url"]);
}

#[test]
fn bitnamis_configuration_file_is_read_where_its_chart_mounts_it() {
    let mount = "{name: theme, mountPath: /bitnami/keycloak/conf/keycloak.conf, subPath: keycloak.conf}";
    let Exported { spec, .. } = export(
        "bitnami",
        &[
            ("{name: theme, mountPath: /opt/bitnami/keycloak/themes/shop/login}", mount),
            ("theme.properties: parent=keycloak.v2", "keycloak.conf: db-pool-max-size=7"),
        ],
    );
    assert_eq!(spec["options"][0], yaml("{name: db-pool-max-size, value: '7'}"));
    assert!(spec["podTemplate"]["spec"]["volumes"].is_null());
}

#[test]
fn bitnamis_directories_are_still_prepared_for_another_init_container() {
    let fetch = "        - {name: fetch, image: curl, volumeMounts: [{name: empty-dir, mountPath: /emptydir}]}\n      containers:";
    let Exported { spec, .. } = export("bitnami", &[("      containers:", fetch)]);
    let pod = &spec["podTemplate"]["spec"];
    assert_eq!([&pod["initContainers"][0]["name"], &pod["initContainers"][1]["name"]], ["prepare-write-dirs", "fetch"]);
    assert_eq!(pod["containers"][0]["volumeMounts"][0]["mountPath"], "/opt/keycloak/providers");
}

#[test]
fn a_password_on_the_command_line_of_another_container_stays_out_of_the_instance() {
    let command = r#"[bash, -c, "echo 'parent=keycloak.v2' >/theme/theme.properties"]"#;
    for words in [
        "[git, clone, 'https://ci:hunter2@git/theme']",
        "[sh, -c, 'curl -u ci:hunter2 repo/a.jar']",
        "[curl, -u, 'ci:hunter2']",
        "[proxy, --client-secret=hunter2]",
        "[proxy, --password, hunter2]",
    ] {
        let Exported { spec, before, .. } = export("plain", &[(command, words)]);
        assert!(before.contains("hunter2") && !spec.to_string().contains("hunter2"), "{words}");
        assert_mentions(&spec.to_string(), &["$(SECRET_ARGUMENT_1)", "copy-2.SECRET_ARGUMENT_1"]);
    }
}

#[test]
fn a_server_without_a_memory_limit_is_not_limited_to_a_small_request() {
    let resources = "{limits: {memory: 1500Mi}, requests: {memory: 700Mi}}";
    for (request, limit) in [("512Mi", "2Gi"), ("1.5G", "2Gi"), ("3Gi", "3Gi")] {
        let exported = export("bitnami", &[(resources, &format!("{{requests: {{memory: {request}}}}}"))]);
        assert_eq!(exported.spec["resources"]["limits"]["memory"], limit);
        assert_mentions(&exported.warnings, &["no memory limit", limit]);
    }
}

#[test]
fn development_mode_leaves_no_local_cache() {
    assert!(!export("plain", &[("kc.sh start ", "kc.sh start-dev ")]).spec["options"].to_string().contains("local"));
}

#[test]
fn what_may_stop_working_is_named() {
    let metrics = ("clusterIP: None", "type: ClusterIP");
    let port = ("[{name: http, port: 80, targetPort: http}]", "[{name: metrics, port: 9000}]");
    let exported = export("keycloakx", &[metrics, port, ("quay.io/keycloak/keycloak", "corp/keycloak")]);
    assert_mentions(&exported.warnings, &["login-keycloakx-headless is not taken over", "spec.features"]);
}
