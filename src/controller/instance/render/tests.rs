use serde_json::{Value, json};
use states::{Release, Version};

use super::*;

/// A pod restarts when its template or one of these digests changes. So a new version of the operator must render
/// each pinned spec as before: add cases to that file, and change none.
#[test]
fn the_pod_template_and_its_digests_are_as_released() {
    let pinned: Vec<Value> =
        serde_json::from_str(include_str!("../../../../tests/data/pinned-templates.json")).unwrap();
    assert!(!pinned.is_empty());
    for mut case in pinned {
        for of_secrets in &mut case["digests"].as_array_mut().unwrap()[2..] {
            *of_secrets = json!(conceal(of_secrets.as_str().unwrap()));
        }
        let spec = serde_json::from_value(case["spec"].clone()).unwrap();
        let instance = Instance { key: Key::new("login", "kc"), uid: String::new(), spec: &spec, assigned_ids: false };
        let data = json!({"username": "YQ==", "password": "Yg==", "tls.crt": "Yw==", "tls.key": "ZA=="});
        let inputs = Inputs {
            secrets: [("secret".into(), typed(json!({"data": data})))].into(),
            config_maps: [("files".into(), "digest".into())].into(),
        };
        let config = instance.config(&inputs).unwrap();
        let release = Release::of_image("keycloak", Version::parse(case["version"].as_str().unwrap()), spec.optimized);
        let template = instance.pod_template(&release).unwrap();
        let digests = [instance.spec_digest(), config.template, config.secrets, config.unrollable];
        let found = json!({"version": case["version"], "spec": case["spec"], "digests": digests, "template": template});
        assert!(found == case, "it now renders\n{found}");
    }
}

fn config_of(spec: Value, secret: Value) -> Result<states::Config, states::Obstacle> {
    let spec = serde_json::from_value(spec).unwrap();
    let secrets = [("secret".into(), typed(json!({"data": secret})))].into();
    Instance { key: Key::default(), uid: String::new(), spec: &spec, assigned_ids: false }
        .config(&Inputs { secrets, ..Inputs::default() })
}

fn with_server(fields: Value) -> Value {
    let mut server = fields;
    server["name"] = json!(SERVER);
    json!({"database": {"host": "pg"}, "podTemplate": {"spec": {"containers": [server]}}})
}

#[test]
fn an_option_from_a_whole_secret_drains_like_any_other() {
    let spec = with_server(json!({"envFrom": [{"prefix": "KC_", "secretRef": {"name": "secret"}}]}));
    let unrollable = |secret| config_of(spec.clone(), secret).unwrap().unrollable;
    assert_ne!(unrollable(json!({"CACHE_STACK": "YQ=="})), unrollable(json!({"CACHE_STACK": "Yg=="})));
    assert_eq!(unrollable(json!({"LOG_LEVEL": "YQ=="})), unrollable(json!({"LOG_LEVEL": "Yg=="})));
}

#[test]
fn an_option_that_the_operator_reads_must_be_in_plain_sight() {
    let at = json!({"name": "secret", "key": "a"});
    for spec in [
        json!({"options": [{"name": "http-relative-path", "secretKeyRef": at}]}),
        json!({"env": [{"name": "KCRAW_CACHE", "valueFrom": {"secretKeyRef": at}}]}),
        with_server(json!({"env": [{"name": "KC_CACHE", "value": "local"}]})),
    ] {
        assert!(config_of(spec, json!({"a": "YQ=="})).unwrap_err().message.contains("has to know the option"));
    }
}

/// Stored on pods, so the way it is made must never change.
#[test]
fn a_digest_of_secrets_is_stored_as_a_slow_hash() {
    assert_eq!(conceal("0123456789abcdef"), "pbkdf2-3bac5bb9bdc74575");
    let config = config_of(
        json!({"env": [{"name": "A", "valueFrom": {"secretKeyRef": {"name": "secret", "key": "a"}}}]}),
        json!({"a": "YQ=="}),
    );
    assert!(
        config.is_ok_and(|config| [config.secrets, config.unrollable].iter().all(|mark| mark.starts_with("pbkdf2-")))
    );
}
