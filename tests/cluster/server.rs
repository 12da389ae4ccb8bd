//! The objects around a server, and what the status says when a pod does not come up.

use crate::support::*;

#[test]
fn an_unready_pod_is_named_and_a_fix_does_not_take_the_good_one_first() {
    let sandbox = Sandbox::new("unready");
    sandbox.apply(stand_in("27.0.0", "{replicas: 2, env: [{name: STAND_IN_UNREADY, value: kc-1}]}"));
    assert!(sandbox.until_instance(&["Pending/", "1 of 2", "Pod kc-1"]).is("Available"));
    let history = sandbox.record_history();
    sandbox.edit("{env: null}");
    sandbox.until_ready("27.0.0");
    assert_eq!(history.fewest_serving(), 1);
}

#[test]
fn the_status_quotes_why_a_pod_does_not_come_up() {
    let sandbox = Sandbox::new("pod-causes");
    let unmountable = "podTemplate: {spec: {volumes: [{name: a, configMap: {name: absent}}],
        containers: [{name: keycloak, volumeMounts: [{name: a, mountPath: /a}]}]}}";
    let causes = [
        ("unplaced", "{nodeSelector: {disk: none}}", "didn't match Pod's node affinity/selector"),
        ("greedy", "{env: [{name: STAND_IN, value: oom}]}", "OOMKilled"),
        ("crashing", "{env: [{name: STAND_IN, value: crash}]}", "code 1 in container keycloak: no such database"),
        ("privileged", "{podTemplate: {spec: {hostPID: true}}}", "violates PodSecurity"),
        ("unmounted", unmountable, "configmap \"absent\" not found"),
        ("mapless", "{truststores: [{configMapRef: {name: absent}}]}", "ConfigMapMissing: The ConfigMap absent"),
        ("secretless", "{database: {credentialsSecretRef: {name: absent}}}", "SecretMissing: The Secret absent"),
        ("misspelt", "{podTemplate: {spec: {hostAlias: []}}}", "InvalidSpec: spec.podTemplate.spec.hostAlias"),
        ("invalid", "{labels: {team: 'a b'}}", "Failed/InvalidSpec"),
        ("fighting", "{env: [{name: KC_DB, value: mysql}]}", "KC_DB: use spec.database"),
    ];
    for (name, spec, _) in causes {
        sandbox.apply(merged(stand_in("27.0.0", spec), &format!("metadata: {{name: {name}}}")));
    }
    for (name, _, cause) in causes {
        until(&format!("{name} says {cause}"), || {
            // The causes that are only told in Events would wait for the next periodic look.
            let said = sandbox.get("kci", name).says().contains(cause);
            if !said && name == "unmounted" {
                sandbox.force("kci", name);
            }
            said
        });
    }
    stays("a bad label is the spec's fault", 3, || sandbox.get("kci", "invalid").says().contains("InvalidSpec"));
    assert!(!sandbox.get("configmaps", "invalid-versions").is_null());
}

#[test]
fn a_stateful_set_or_service_of_someone_else_is_left_alone() {
    let sandbox = Sandbox::new("conflict");
    sandbox.kubectl("create service clusterip kc --tcp=80");
    sandbox.apply(
        "{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: kc}, spec: {replicas: 0, selector: {matchLabels: {a: b}},
          template: {metadata: {labels: {a: b}}, spec: {containers: [{name: a, image: a}]}}}}",
    );
    let service = sandbox.get("services", KC);
    sandbox.apply(stand_in("27.0.0", "{}"));
    sandbox.until_instance(&["Failed/Conflict", "StatefulSet kc"]);
    assert_eq!(sandbox.get("statefulsets", KC)["metadata"]["generation"], 1);

    sandbox.kubectl("delete statefulset kc");
    sandbox.force("kci", KC);
    sandbox.until_instance(&["Failed/Conflict", "Service kc"]);
    sandbox.edit("{service: {name: other}}");
    sandbox.until_ready("27.0.0");
    assert_eq!(sandbox.get("services", KC), service);
}

#[test]
fn only_a_change_to_a_used_secret_value_restarts_pods_and_only_once() {
    let sandbox = Sandbox::new("secrets");
    sandbox.put_secret("settings", &[("used", "one"), ("unused", "one")]);
    sandbox.apply(stand_in("27.0.0", "{options: [{name: spi-a--b--key, secretKeyRef: {name: settings, key: used}}]}"));
    sandbox.until_ready("27.0.0");
    let (first, history) = (sandbox.pod_ids(), sandbox.record_history());

    sandbox.put_secret("settings", &[("used", "one"), ("unused", "two")]);
    sandbox.kubectl("label secret settings team=a");
    sandbox.edit("{service: {name: login, type: NodePort, httpPort: 80, annotations: {team: a}}}");
    sandbox.until_ready("27.0.0");
    until("the Service is renamed", || sandbox.get("services", KC).is_null());
    assert_eq!(sandbox.get("services", "login")["spec"]["ports"][0]["port"], 80);
    sandbox.edit("{service: {type: null, annotations: null}}");
    until("the annotation is gone", || sandbox.get("services", "login")["metadata"]["annotations"]["team"].is_null());
    sandbox.kubectl("delete service login");
    until("the Service is back", || sandbox.get("services", "login")["spec"]["type"] == "ClusterIP");
    assert_eq!(sandbox.pod_ids(), first);

    sandbox.put_secret("settings", &[("used", "two"), ("unused", "two")]);
    until("the pod is replaced", || sandbox.pod_ids() != first);
    sandbox.until_ready("27.0.0");
    assert_eq!(history.states(), ["Ready", "RollingUpdate", "Ready"]);
}
