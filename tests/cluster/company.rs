//! Clusters as companies have them: policies, sidecars, proxies, other tools, and nodes that die.

use crate::support::*;

#[test]
fn upgrades_and_restores_pass_policies_that_assign_ids_and_inject_a_sidecar() {
    let sandbox = Sandbox::without_operator("policies");
    sandbox.helm("operator: {assignedUserIds: true}");
    sandbox.enforce_company_policies("localhost/|keycloak-operator:");
    sandbox.add_backup_claim();
    let database = sandbox.create_database("secret");
    sandbox.add_migration("27.0.0");
    let spec = format!(
        "{{database: {database}, providers: [{{image: 'localhost/provider:test', path: /providers}}], resources: {{limits: {{memory: 256Mi}}}},
           backup: {{image: '{POSTGRES}', claimName: backups}}, upgrade: {{holdTimeout: 10m}}}}"
    );
    sandbox.apply(stand_in("27.0.0", &spec));
    sandbox.until_ready("27.0.0");

    until("a backup is verified", || sandbox.instance().is("BackedUp"));
    let pods = sandbox.pod_ids();
    sandbox.edit("{image: 'elsewhere/keycloak:27.1.0'}");
    sandbox.until_instance(&["Failed/InvalidSpec", "company's registry"]);
    assert_eq!(sandbox.pod_ids(), pods);
    sandbox.set_tag("27.1.0");
    let backup = sandbox.until_ready("27.1.0")["status"]["backups"][0]["name"].clone();
    sandbox.edit(&format!("{{image: 'localhost/stand-in:27.0.0', database: {{restoreFrom: {backup}}}}}"));
    sandbox.until_ready("27.0.0");
    assert_eq!([sandbox.events(KC, "HolderFailed"), sandbox.events(KC, "CheckSkipped")].concat(), [""; 0]);
}

#[test]
fn an_image_that_can_be_pulled_later_lets_the_upgrade_go_on() {
    let sandbox = running("late-image", "27.0.0", "{}");
    let tag = format!("27.1.0-{}", *RUN);
    sandbox.set_tag(&tag);
    sandbox.until_instance(&["Failed/PreflightFailed", "cannot pull"]);
    run("ctr", &words(&format!("-n k8s.io images tag localhost/stand-in:27.1.0 localhost/stand-in:{tag}")));
    sandbox.until_ready(&tag);
}

#[test]
fn other_tools_find_what_they_need_and_keep_what_they_add() {
    let spec = "{hostname: auth.example.com, ingress: {hideAdmin: true}, podAnnotations: {traffic.sidecar.istio.io/excludeOutboundPorts: '1'}}";
    let sandbox = running("tools", "27.0.0", spec);
    let annotations = sandbox.get("pods", "kc-0")["metadata"]["annotations"].clone();
    assert_eq!(annotations["cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes"], "data,tmp,build");
    assert_eq!(
        ["Inbound", "Outbound"].map(|side| annotations[format!("traffic.sidecar.istio.io/exclude{side}Ports")].text()),
        ["7800,57800", "1"]
    );

    let options = "argocd.argoproj.io/sync-options";
    sandbox.kubectl(&format!("annotate secret/kc-admin configmap/kc-versions {options}-"));
    until("Argo CD is told again", || {
        [("secrets", "kc-admin"), ("configmaps", "kc-versions")].iter().all(|(kind, name)| {
            sandbox.get(kind, name)["metadata"]["annotations"][options].text().contains("Prune=false")
        })
    });

    let paths = || {
        let ingress = yaml(&sandbox.kubectl("get ingress kc -o json"));
        Vec::from_iter(
            ingress["spec"]["rules"][0]["http"]["paths"]
                .items()
                .iter()
                .map(|it| format!("{} {}", it["pathType"].text(), it["path"].text())),
        )
    };
    assert_eq!(
        paths(),
        ["Prefix /realms/master/", "Prefix /realms/", "Prefix /resources/", "ImplementationSpecific /.well-known/"]
    );
    let solver = json!({"service": {"name": "solver", "port": {"number": 8089}}});
    let challenge = json!({"path": "/.well-known/acme-challenge/token", "pathType": "Exact", "backend": solver});
    let patch = json!([{"op": "add", "path": "/spec/rules/0/http/paths/0", "value": challenge}]).to_string();
    sandbox.try_kubectl(&["patch", "ingress", KC, "--type=json", "-p", &patch], "").unwrap();
    sandbox.edit("{ingress: {hideAdmin: false}}");
    until("the challenge outlasts a change", || paths() == ["Exact /.well-known/acme-challenge/token", "Prefix /"]);
}

#[test]
fn a_namespace_without_its_role_gets_one_message_and_few_requests() {
    let (sandbox, other) = (Sandbox::without_operator("roles"), Sandbox::without_operator("roleless"));
    other.apply(stand_in("27.0.0", "{}"));
    let values = format!(
        "operator: {{watchNamespaces: [{}, {}], reconciliation: {{pause: {{keycloak: true}}}}}}",
        sandbox.namespace, other.namespace
    );
    sandbox.helm(&values);
    other.kubectl("delete rolebinding --all");
    sandbox.kubectl("set env deployment/keycloak-operator RECONCILE_PAUSE_KEYCLOAK=false");
    sandbox.apply(stand_in("27.0.0", "{}"));
    sandbox.until_ready("27.0.0");
    assert_eq!(
        sandbox.operator_log().matches(&format!("lacks its role in the namespace {}", other.namespace)).count(),
        1
    );

    let refused =
        || sandbox.operator_requests().iter().filter(|request| request["responseStatus"]["code"] == 403).count();
    let (before, since) = (refused(), std::time::Instant::now());
    std::thread::sleep(std::time::Duration::from_secs(10));
    // One for each kind, and two for the instance, every 30 s.
    assert!(refused() - before <= 14 * (1 + since.elapsed().as_secs() as usize / 30));
}

struct SecondNode(Program);

impl SecondNode {
    fn start() -> Self {
        let node = Self(Program::start("second-node", ""));
        until("the second node is ready", || api_get("/api/v1/nodes/second").is("Ready"));
        node
    }

    /// Its pods run on, as they do when a node is cut off.
    fn cut_off(&self) {
        let init = run("pgrep", &["-P", &self.0.0.id().to_string()]);
        run("pkill", &["-STOP", "-x", "-P", init.trim(), "kubelet"]);
    }
}

impl Drop for SecondNode {
    fn drop(&mut self) {
        let _ = try_run("kubectl", &words("delete node second"), "");
    }
}

#[test]
fn a_dead_node_never_costs_more_than_one_start() {
    let prefers_it = "tolerations: [{key: second, operator: Exists}], affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution:
        [{weight: 100, preference: {matchFields: [{key: metadata.name, operator: In, values: [second]}]}}]}}";
    let [before, during, guarded] = ["dead-before", "dead-during", "dead-guard"].map(Sandbox::new);
    let unheld = "upgrade: {holdRequests: false, preflight: false}";
    guarded.apply(stand_in("27.0.0", "{}"));
    guarded.until_ready("27.0.0");
    let node = SecondNode::start();
    for sandbox in [&before, &during] {
        sandbox.apply(stand_in("27.0.0", &format!("{{{prefers_it}, {unheld}}}")));
        sandbox.until_ready("27.0.0");
        assert_eq!(sandbox.get("pods", "kc-0")["spec"]["nodeName"], "second");
    }
    node.cut_off();
    during.set_tag("27.1.0");
    during.until_instance(&["Stopping"]);
    guarded.edit(&format!("{{image: 'localhost/stand-in:27.1.0', {prefers_it}}}"));
    until("the preflight is on the second node", || {
        guarded.guard_pod("preflight").is_some_and(|pod| pod["spec"]["nodeName"] == "second")
    });

    let lost = ["Failed/NodeLost", "kc-0 on node second", "out-of-service"];
    during.until_instance(&lost);
    until("the old version serves again", || during.instance()["status"]["servingVersion"] == "27.0.0");
    guarded.until_ready("27.1.0");

    until("a healthy pod serves", || before.get("pods", "kc-1").is("Ready"));
    let (history, pods) = (before.record_history(), before.pod_ids());
    before.set_tag("27.1.0");
    assert!(before.until_instance(&lost).is("Available"));
    stays("nothing is stopped", 3, || before.pod_ids() == pods && before.get("pods", "kc-1").is("Ready"));

    run("kubectl", &words("taint node second node.kubernetes.io/out-of-service:NoExecute"));
    for sandbox in [&before, &during] {
        sandbox.until_ready("27.1.0");
    }
    history.assert_minors_never_met();
}
