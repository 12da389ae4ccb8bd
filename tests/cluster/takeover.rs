//! Moving in: a Keycloak that runs already is taken over under load.

use crate::support::*;

#[test]
fn a_helm_release_is_taken_over_with_no_login_lost_and_can_then_be_uninstalled() {
    let (_cores, sandbox) = (Cores::take(), Sandbox::new("takeover"));
    let (workload, service) = ("statefulset/login-keycloakx", "login-keycloakx-http");
    sandbox.install_with("helm", &sandbox.old_workload("keycloakx"));
    let admin = sandbox.old_admin(workload, "http://login-keycloakx-http.NS.svc/auth");
    let (people, before) = (People::create(&admin), sandbox.face_of(service));
    assert_mentions(&sandbox.export_workload(workload).1, &["roll: New pods join the cluster"]);

    let variables = format!("OLD={workload} PATH={}:$PATH", binary_directory());
    assert_no_request_fails(&admin, || {
        assert_no_login_is_lost(&people, || sandbox.follow("moving-in", "Move", &variables));
    });
    assert_eq!(sandbox.get("statefulsets", "login-keycloakx")["spec"]["replicas"], 0);
    assert_eq!((sandbox.face_of(service), sandbox.events(KC, "Stopping")), (before.clone(), Vec::new()));
    until("the operator has logged in", || sandbox.instance().is("AdminAccess"));

    let pods = sandbox.pod_ids();
    sandbox.kubectl(&format!("patch {workload} --field-manager=argocd-controller -p {{\"spec\":{{\"replicas\":1}}}}"));
    until("the status says who", || {
        let instance = sandbox.instance();
        instance.is("TakenOver") && instance.condition("TakenOver")["message"].text().contains("by argocd-controller")
    });
    let written = sandbox.operator_writes();
    sandbox.force("kci", KC);
    stays("nothing is written", 2, || sandbox.operator_writes() == written);

    // The upgrade fails on the fields that the operator has changed, and yet stores a revision without the marks.
    let helm = |line: &str| try_run("helm", &words(&format!("{line} -n {}", sandbox.namespace)), "");
    helm(&format!("upgrade old {}/chart-{}", *CLUSTER_STATE, sandbox.namespace)).unwrap_err();
    until("the new revision is marked", || helm("get manifest old --revision 2").unwrap().contains("resource-policy"));

    run("helm", &["uninstall", "old", "-n", &sandbox.namespace]);
    assert!(sandbox.get("statefulsets", "login-keycloakx").is_null());
    assert!(sandbox.get("services", "login-keycloakx-headless").is_null());
    until("the old workload is forgotten", || sandbox.instance().condition("TakenOver").is_null());
    sandbox.until_ready("26.6.4");
    assert_eq!((sandbox.face_of(service), sandbox.pod_ids(), people.log_in()), (before, pods, Ok(())));
    assert!(sandbox.get("serviceaccounts", "login-keycloakx").is_object());
}

#[test]
fn nothing_is_touched_while_the_takeover_would_cost_requests() {
    let sandbox = Sandbox::new("no-takeover");
    sandbox.apply(sandbox.old_workload("keycloakx").replace("replicas: 1", "replicas: 0"));
    let versions = || sandbox.kubectl("get service,statefulset -o jsonpath={.items[*].spec}");
    let before = versions();
    let spec = "{database: {existingVersion: 26.6.4}, takeOver: {kind: StatefulSet, name: login-keycloakx}}";
    sandbox.apply(stand_in("27.0.0", spec));
    sandbox.until_instance(&["Failed/Conflict", "spec.service.name"]);
    sandbox.edit("{service: {name: login-keycloakx-http}}");
    sandbox.until_instance(&["Failed/Conflict", "port 80", "spec.service.httpPort"]);
    sandbox.edit("{service: {httpPort: 80}}");
    sandbox.until_instance(&["Failed/InvalidSpec", "would migrate", "spec.backup"]);
    sandbox.edit("{takeOver: {name: mistyped}}");
    sandbox.until_instance(&["Failed/Conflict", "login-keycloakx-http exists"]);
    assert_eq!(versions(), before);
}
