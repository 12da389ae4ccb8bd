use k8s_openapi::api::core::v1::PodTemplateSpec;
use serde_json::{Value, json};
use states::{Release, Revision, Version};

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
        let instance = instance_of(&spec);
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

fn instance_of(spec: &InstanceSpec) -> Instance<'_> {
    Instance {
        key: Key::new("login", "kc"),
        uid: String::new(),
        spec,
        assigned_ids: false,
        stateless_by_default: false,
    }
}

fn config_of(spec: Value, secret: Value) -> Result<states::Config, states::Obstacle> {
    let spec = serde_json::from_value(spec).unwrap();
    let secrets = [("secret".into(), typed(json!({"data": secret})))].into();
    instance_of(&spec).config(&Inputs { secrets, ..Inputs::default() })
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

fn release(version: &str) -> Release {
    Release::of_image(&format!("keycloak:{version}"), None, false)
}

/// The template that a spec gets on a version, where `running` is what its pods have.
fn template(spec: &Value, version: &str, running: Option<&PodTemplateSpec>) -> PodTemplateSpec {
    let spec = serde_json::from_value(spec.clone()).unwrap();
    let (instance, release) = (instance_of(&spec), release(version));
    let running = running.and_then(|template| template.spec.as_ref());
    let instance = Instance { stateless_by_default: instance.gets_stateless(Some(&release), running), ..instance };
    instance.template_of(&Revision { release, ..Revision::default() }, &[]).unwrap()
}

#[test]
fn only_an_instance_that_begins_on_a_version_that_supports_it_is_stateless_by_default() {
    let usual = json!({"database": {"host": "pg"}});
    let is_on = |spec: &Value, version, running| is_stateless(template(spec, version, running).spec.as_ref());
    let [old, new] = ["26.7.0", "26.8.0"].map(|version| template(&usual, version, None));
    assert_eq!([&old, &new].map(|it| is_stateless(it.spec.as_ref())), [false, true]);
    assert_eq!([&old, &new].map(|running| is_on(&usual, "26.9.0", Some(running))), [false, true]);
    for other in [
        json!({}),
        json!({"database": {"host": "pg", "existingVersion": "26.8.0"}}),
        json!({"database": {"host": "pg"}, "features": {"disabled": ["stateless"]}}),
        json!({"database": {"host": "pg"}, "features": {"disabled": ["persistent-user-sessions"]}}),
        json!({"database": {"host": "pg"}, "features": {"enabled": ["multi-site:v1"]}}),
        json!({"database": {"host": "pg"}, "options": [{"name": "feature-stateless", "value": "disabled"}]}),
        json!({"database": {"host": "pg"}, "options": [{"name": "cache", "value": "local"}]}),
    ] {
        assert!(!is_on(&other, "26.8.0", None), "{other}");
    }
}

#[test]
fn a_stateless_server_gets_the_cluster_name_that_its_version_insists_on() {
    let name = |spec: &Value, version| {
        let variables = server_in(template(spec, version, None).spec.as_ref()).unwrap().env.clone().unwrap();
        Vec::from_iter(variables.into_iter().filter(|it| it.name.ends_with("CLUSTER_NAME")).filter_map(|it| it.value))
    };
    let mut spec = json!({"database": {"host": "pg"}, "features": {"enabled": ["stateless"]}});
    assert_eq!([name(&spec, "26.7.0"), name(&spec, "26.8.0")], [vec![], vec!["login.kc"]]);
    spec["options"] = json!([{"name": "cache-embedded-cluster-name", "value": "own"}]);
    assert_eq!(name(&spec, "26.8.0"), ["own"]);
}

#[test]
fn a_pod_that_leaves_serves_for_as_long_as_a_balancer_may_send_to_it() {
    let leaving = |more: Value| {
        let mut spec = json!({"database": {"host": "pg"}, "replicas": 2, "hostname": "sso.example.com"});
        json_patch::merge(&mut spec, &more);
        let pod = json!(template(&spec, "26.7.0", None).spec);
        json!([
            pod["containers"][0]["lifecycle"]["preStop"]["exec"]["command"][1],
            pod["terminationGracePeriodSeconds"]
        ])
    };
    assert_eq!(leaving(json!({})), json!(["50", 75]));
    assert_eq!(leaving(json!({"podTemplate": {"spec": {"terminationGracePeriodSeconds": 60}}})), json!(["35", 60]));
    assert_eq!(leaving(json!({"replicas": 1, "service": {"balancerDelay": "2m"}})), json!(["125", 150]));
    for at_once in [json!({"replicas": 1}), json!({"hostname": null}), json!({"upgrade": {"holdRequests": false}})] {
        assert_eq!(leaving(at_once), json!(["5", null]));
    }
}
