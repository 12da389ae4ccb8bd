//! The other shapes of workload, the takeovers that need a full stop, and the way back.

use crate::support::*;

#[test]
fn two_replicas_of_a_deployment_join_lose_no_login_and_are_handed_back() {
    let (_cores, sandbox) = (Cores::take(), Sandbox::new("move-plain"));
    // A tag that tells no version.
    run("ctr", &words("-n k8s.io images tag --force quay.io/keycloak/keycloak:26.6.4 quay.io/keycloak/keycloak:26.6"));
    sandbox.apply(sandbox.old_workload("plain").replace("replicas: 2", "replicas: 1").replace(":26.6.4", ":26.6"));
    let admin = sandbox.old_admin("deployment/keycloak", "http://keycloak.NS.svc");
    sandbox.kubectl("scale deployment/keycloak --replicas 2");
    sandbox.kubectl("rollout status deployment/keycloak --timeout=9m");
    let (people, before) = (People::create(&admin), sandbox.get("services", "keycloak")["spec"].clone());
    let (manifests, plan) = sandbox.export_workload("deploy/keycloak");
    assert_mentions(&(plan + &manifests), &["roll:", r#"imageVersion: "26.6.4""#]);
    assert_no_request_fails(&admin, || {
        assert_no_login_is_lost(&people, || {
            sandbox.apply(&manifests);
            until("it is taken over", || sandbox.instance().is("TakenOver") && sandbox.instance().is("Ready"));
        });
    });
    assert_eq!(sandbox.events(KC, "Stopping"), [""; 0]);

    sandbox.follow("moving-in", "Go back", "");
    assert_eq!((sandbox.pods().len(), sandbox.get("services", "keycloak")["spec"].clone()), (0, before));
    sandbox.kubectl("delete kci kc --cascade=foreground");
    assert_eq!(sandbox.kubectl("get deployment keycloak -o jsonpath={.spec.replicas}"), "2");
    until("people log in again", || people.log_in().is_ok());
}

#[test]
fn a_server_that_is_too_old_is_upgraded_after_a_backup_while_requests_wait() {
    let (_cores, sandbox) = (Cores::take(), Sandbox::new("move-bitnami"));
    sandbox.install_with(&helm3(), &sandbox.old_workload("bitnami"));
    let admin = sandbox.old_admin("statefulset/keycloak", "http://keycloak.NS.svc");
    let (people, before) = (People::create(&admin), sandbox.face_of("keycloak"));
    let (manifests, plan) = sandbox.export_workload("sts/keycloak");
    assert_mentions(&plan, &["drain:", "requests wait", "26.4.7"]);
    sandbox.add_volume("backups");
    assert_no_request_fails(&admin, || {
        sandbox.apply(
            manifests
                .replace("  accessModes:", &format!("  storageClassName: {}\n  accessModes:", sandbox.namespace))
                .replace("10Gi", "1Gi"),
        );
        sandbox.until_ready("26.6.4");
    });
    assert_mentions(&sandbox.instance()["status"]["backups"].to_string(), &["26.4.7"]);

    sandbox.edit("{takeOver: {handBack: true}}");
    sandbox.until_instance(&["Failed/VersionDowngradeBlocked", "handBack"]);
    sandbox.edit("{takeOver: {handBack: false}}");
    let backup = sandbox.instance()["status"]["backups"].with("version", "26.4.7")["name"].clone();
    sandbox.edit(&format!("{{image: 'quay.io/keycloak/keycloak:26.4.7', database: {{restoreFrom: {backup}}}}}"));
    sandbox.until_ready("26.4.7");
    sandbox.follow("moving-in", "Go back", "");
    until("people log in to the old workload", || people.log_in().is_ok());

    sandbox.edit("{image: null, takeOver: {handBack: false}}");
    sandbox.until_ready("26.6.4");
    run(&helm3(), &["uninstall", "old", "-n", &sandbox.namespace]);
    sandbox.edit("{takeOver: null}");
    sandbox.until_ready("26.6.4");
    assert_eq!((sandbox.face_of("keycloak"), people.log_in()), (before, Ok(())));
    assert!(sandbox.get("configmaps", "theme").is_object());
}

#[test]
fn the_official_operator_must_be_paused_and_pods_behind_its_policy_are_stopped_first() {
    let (_alone, sandbox) = Sandbox::exclusive("move-official");
    sandbox.helm("{}");
    let version = "{name: v2alpha1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}";
    sandbox.apply(yaml(&format!(
        "{{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {{name: keycloaks.k8s.keycloak.org}},
          spec: {{group: k8s.keycloak.org, scope: Namespaced, names: {{kind: Keycloak, plural: keycloaks}}, versions: [{version}]}}}}"
    )));
    sandbox.kubectl("wait crd/keycloaks.k8s.keycloak.org --for condition=Established");
    let mut owner = json!({"apiVersion": "k8s.keycloak.org/v2alpha1", "kind": "Keycloak", "metadata": {"name": "sso"}});
    sandbox.apply(&owner);
    owner["uid"] = sandbox.kubectl("get keycloaks.k8s.keycloak.org sso -o jsonpath={.metadata.uid}").into();
    sandbox.apply(sandbox.old_workload("official"));
    let owned = json!({"metadata": {"ownerReferences": [merged(owner, "{name: sso, metadata: null}")]}});
    sandbox.patch("statefulset", "sso", &owned.to_string());
    let admin = sandbox.old_admin("statefulset/sso", "https://sso-service.NS.svc:8443");
    let _firewall = Firewall::start();
    let (manifests, plan) = sandbox.export_workload("statefulset/sso");
    assert_mentions(&plan, &["operator.keycloak.org/pause=true"]);

    assert_no_request_fails(&admin, || {
        sandbox.apply(&manifests);
        let advice = sandbox.until_instance(&["Failed/Conflict", "Pause it: "]).says();
        run("bash", &["-c", advice.split("Pause it: ").nth(1).unwrap()]);
        sandbox.until_ready("26.6.4");
    });
    assert_mentions(&sandbox.events(KC, "CannotRoll").concat(), &["JGROUPS_PING"]);
    until("the operator has logged in", || sandbox.instance().is("AdminAccess"));
}
