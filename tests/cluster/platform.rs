//! What surrounds the servers: routes, policies, scaling, providers, themes and traces.

use std::io::{BufRead, BufReader};
use std::net::TcpListener;

use crate::support::*;

const CHILDREN: &str = "ingress,httproute,networkpolicy,pdb,servicemonitor,service";

fn children(sandbox: &Sandbox) -> Vec<String> {
    let names = sandbox.kubectl(&format!("get {CHILDREN} -l app.kubernetes.io/instance=kc -o name"));
    names.lines().map(|line| line.split(['.', '/']).next().unwrap().to_owned()).collect()
}

fn child(sandbox: &Sandbox, kind: &str) -> Value {
    yaml(&sandbox.kubectl(&format!("get {kind} kc -o json --ignore-not-found")))
}

#[test]
fn each_child_comes_with_its_field_is_repaired_and_goes_with_it() {
    let sandbox = Sandbox::new("children");
    install_crds_of("gateway");
    run("kubectl", &["delete", "--ignore-not-found", "-f", &crds_of("prometheus")]);
    sandbox.apply(stand_in(
        "27.0.0",
        "{replicas: 2, hostname: auth.example.com, networkPolicy: true, serviceMonitor: {labels: {release: main}},
          ingress: {className: a, tlsSecretRef: {name: tls}, annotations: {a: b}}, httpRoute: {parentRefs: [{name: edge}]}}",
    ));
    let instance = sandbox.until_ready("27.0.0");
    assert_mentions(instance.condition("ApiMissing")["message"].text(), &["ServiceMonitor", "monitoring.coreos.com"]);
    install_crds_of("prometheus");
    until("the API is found", || !sandbox.instance().is("ApiMissing") && children(&sandbox).len() == 8);
    let monitor = child(&sandbox, "servicemonitor");
    assert_eq!(monitor["metadata"]["labels"]["release"], "main");
    let selected = monitor["spec"]["selector"]["matchLabels"].as_object().unwrap().iter();
    let selected: Vec<_> = selected.map(|(label, value)| format!("{label}={}", value.text())).collect();
    let [service] = &sandbox.list("services", &selected.join(","))[..] else { panic!("not one Service") };
    assert_eq!(service["spec"]["ports"].with("name", monitor["spec"]["endpoints"][0]["port"].text())["port"], 9000);
    assert_eq!(child(&sandbox, "httproute")["spec"]["rules"][0]["timeouts"]["request"], "360s");
    assert_eq!(
        child(&sandbox, "ingress")["metadata"]["annotations"]["nginx.ingress.kubernetes.io/proxy-read-timeout"],
        "360"
    );
    let policy = child(&sandbox, "networkpolicy")["spec"].clone();
    let [open, closed] = [0, 1].map(|rule| &policy["ingress"][rule]);
    let ports = |rule: &Value| json!(rule["ports"].items().iter().map(|port| &port["port"]).collect::<Vec<_>>());
    assert_eq!((ports(open), ports(closed)), (json!([8080, 8443, 9000]), json!([7800, 57800])));
    assert_eq!(closed["from"], json!([{"podSelector": policy["podSelector"]}]));

    // The chart's own monitoring needs the same CRDs.
    sandbox.helm("monitoring: {serviceMonitor: true, alerts: true, dashboard: true, docsUrl: 'https://docs/'}");
    let made = sandbox.kubectl("get servicemonitor,prometheusrule,configmap keycloak-operator -o yaml");
    assert_mentions(&made, &["honorLabels", "https://docs/states/Failed.md", "grafana_dashboard"]);

    let pods = sandbox.pod_ids();
    sandbox.kubectl("delete ingress,networkpolicy,pdb kc");
    until("they are back", || children(&sandbox).len() == 8);
    sandbox.kubectl("label service kc k8s.bnerd.com/instance-");
    until("the label is back", || sandbox.list("services", "k8s.bnerd.com/instance").len() == 3);
    sandbox.edit("{ingress: {className: null, tlsSecretRef: null, annotations: null}}");
    until("the fields are gone", || child(&sandbox, "ingress")["spec"].as_object().unwrap().len() == 1);
    assert!(child(&sandbox, "ingress")["metadata"]["annotations"]["a"].is_null());
    let written = sandbox.operator_writes();
    sandbox.force("kci", KC);
    stays("nothing is written", 3, || sandbox.operator_writes() == written);
    assert_eq!(sandbox.pod_ids(), pods);

    sandbox.edit("{hostname: 'example.com/auth'}");
    sandbox.until_instance(&["Failed/InvalidSpec", "http-relative-path"]);
    sandbox.edit(
        "{ingress: null, httpRoute: null, networkPolicy: null, serviceMonitor: null, podDisruptionBudget: false}",
    );
    until("only the Service is left", || children(&sandbox) == ["service"]);
}

#[test]
fn evictions_take_one_pod_at_a_time_and_an_autoscaler_cannot_undo_a_drain() {
    let sandbox = running("scale", "27.0.0", "{}");
    let history = sandbox.record_history();
    assert_eq!(sandbox.kubectl("get pdb -o name"), "");
    sandbox.kubectl("autoscale kci kc --min=2 --max=3");
    until("the autoscaler has acted", || sandbox.instance()["status"]["readyReplicas"] == 2);
    let scale = sandbox.get("kci", "kc/scale")["status"].clone();
    assert_eq!((&scale["replicas"], sandbox.list("pods", scale["selector"].text()).len()), (&json!(2), 2));

    let evict = |pod: &str| {
        let eviction = json!({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pod}});
        HTTP.post(format!("{API}{}/{pod}/eviction", sandbox.path("pods"))).json(&eviction).send().unwrap().status()
    };
    sandbox.patch("pod", "kc-0", "metadata: {finalizers: [example.com/hold]}");
    until("one may be evicted", || evict("kc-0").is_success());
    assert_eq!(evict("kc-1"), 429);

    sandbox.set_tag("27.1.0");
    until("the stop has begun", || sandbox.get("statefulsets", KC)["spec"]["replicas"] == 0);
    sandbox.kubectl("scale kci kc --replicas=3");
    sandbox.until_instance(&["UpgradeInProgress/Stopping"]);
    stays("the stop goes on", 3, || sandbox.get("statefulsets", KC)["spec"]["replicas"] == 0);
    sandbox.patch("pod", "kc-0", "metadata: {finalizers: null}");
    assert_eq!(sandbox.until_ready("27.1.0")["status"]["readyReplicas"], 3);
    history.assert_minors_never_met();

    sandbox.apply(merged(stand_in("27.0.0", "{database: null}"), "metadata: {name: embedded}"));
    let refusal = sandbox.try_kubectl(&words("scale kci embedded --replicas=2"), "").unwrap_err();
    assert_mentions(&refusal, &["the embedded database serves one replica"]);
}

#[test]
fn a_changed_config_map_rolls_the_pods_that_copy_from_it() {
    let sandbox = Sandbox::new("files");
    sandbox.apply(stand_in("27.0.0", "{replicas: 2, providers: [{configMapRef: {name: jars}}]}"));
    sandbox.until_instance(&["Pending/ConfigMapMissing", "jars"]);
    sandbox.kubectl("create configmap jars --from-literal=a.jar=first");
    sandbox.until_ready("27.0.0");
    let read = |pod: &str| {
        let command = format!("exec {pod} -c keycloak -- busybox cat /opt/keycloak/providers/a.jar");
        sandbox.try_kubectl(&words(&command), "").unwrap_or_default()
    };
    assert_eq!(read("kc-0"), "first");
    let history = sandbox.record_history();
    sandbox.patch("configmap", "jars", "data: {a.jar: second}");
    until("both have it", || read("kc-0") == "second" && read("kc-1") == "second");
    sandbox.until_ready("27.0.0");
    assert_eq!(
        (history.states(), history.fewest_serving()),
        (["Ready", "RollingUpdate", "Ready"].map(String::from).into(), 1)
    );
}

#[test]
fn what_is_meant_for_a_new_version_waits_with_its_drain() {
    let sandbox = Sandbox::new("waits");
    sandbox.kubectl("create configmap jars --from-literal=a.jar=first");
    sandbox.apply(stand_in("27.0.0", "providers: [{configMapRef: {name: jars}}]"));
    sandbox.until_ready("27.0.0");
    let (pod, port) = (sandbox.pod_ids().remove(0), || sandbox.get("services", KC)["spec"]["ports"][0]["port"].clone());
    let never = "upgrade: {window: {schedule: '0 0 29 2 *', duration: 1s}}";
    sandbox.edit(&format!("{{image: 'localhost/stand-in:27.1.0', service: {{httpPort: 80}}, {never}}}"));
    sandbox.until_instance(&["WaitingForWindow"]);
    sandbox.patch("configmap", "jars", "data: {a.jar: second}");
    stays("the old version is left alone", 6, || port() == 8080 && sandbox.pods()[0]["metadata"]["uid"] == pod);
    sandbox.edit("{upgrade: null}");
    sandbox.until_ready("27.1.0");
    assert_eq!(port(), 80);
}

#[test]
fn a_browser_logs_in_through_traefik_with_a_theme_a_provider_and_traces() {
    let (_cores, sandbox) = (Cores::take(), Sandbox::new("browser"));
    install_crds_of("gateway");
    let (secure, plain, collector) = (free_port(), free_port(), TcpListener::bind((NODE, 0)).unwrap());
    let public = format!("https://auth.example.com:{secure}");
    let console = format!("https://admin.example.com:{secure}");
    let (certificate, key) = certificate("auth.example.com");
    sandbox.put_secret("auth-tls", &[("tls.crt", &certificate), ("tls.key", &key)]);
    let example = std::fs::read_to_string("examples/instance-platform.yaml").unwrap();
    let (instance, theme) = example.split_once("\n---\n").unwrap();
    let local = json!({
        "replicas": 1,
        "database": yaml(&sandbox.create_database("secret")),
        "hostname": public,
    "adminHostname": console,
    "adminIngress": {"className": null, "annotations": {"traefik.ingress.kubernetes.io/router.entrypoints": "secure"}},
        "ingress": {"annotations": {"traefik.ingress.kubernetes.io/router.entrypoints": "secure"}},
        "httpRoute": {"parentRefs": [{"name": "edge"}]},
        "tracing": {"endpoint": format!("http://{}", collector.local_addr().unwrap()), "protocol": "http/protobuf", "samplerRatio": 1},
        "providers": [{"image": "localhost/provider:test", "path": "/providers"}],
    });
    let listener = json!({"name": "plain", "port": plain, "protocol": "HTTP"});
    let gateway = |kind, spec| merged(resource(kind, "edge", spec), "apiVersion: gateway.networking.k8s.io/v1");
    let realm = "{instanceRef: {name: kc}, settings: {loginTheme: shop, eventsListeners: [greeter]}}";
    sandbox.apply(list_of([
        yaml(theme),
        keycloak(&merged(yaml(instance)["spec"].clone(), &local.to_string()).to_string()),
        gateway("GatewayClass", json!({"controllerName": "traefik.io/gateway-controller"})),
        gateway("Gateway", json!({"gatewayClassName": "edge", "listeners": [listener]})),
        resource("KeycloakRealm", SHOP, yaml(realm)),
        client_manifest("web", &format!("redirectUris: ['{public}/realms/shop']")),
    ]));
    let providers = ["kubernetesingress", "kubernetesgateway"]
        .map(|name| format!("--providers.{name}.namespaces={}", sandbox.namespace));
    let doors = format!(
        "--entrypoints.secure.address=:{secure} --entrypoints.secure.http.tls --entrypoints.plain.address=:{plain}"
    );
    let _traefik =
        Program::start("traefik", &format!("--global.checknewversion=false {doors} {}", providers.join(" ")));
    sandbox.until_says("kcc", "web", SYNCED);
    let (admin, issuer) = (sandbox.admin(), format!("{public}/realms/shop"));
    assert_eq!(sandbox.secret("web-credentials", "issuer-url"), issuer);
    let user = "{username: visitor, enabled: true, firstName: A, lastName: B, email: a@example.com, credentials: [{type: password, value: open}]}";
    admin.post("/shop/users", yaml(user));

    let status = |door: String, path: &str| {
        HTTP.get(format!("{door}{path}"))
            .header("host", "auth.example.com")
            .send()
            .map_or(0, |reply| reply.status().as_u16())
    };
    let by_ingress = |path| status(format!("https://{NODE}:{secure}"), path);
    let by_route = |path| status(format!("http://{NODE}:{plain}"), path);
    until("both routes lead to it", || by_ingress("/realms/shop") == 200 && by_route("/realms/shop") == 200);
    let master = "/realms/master/.well-known/openid-configuration";
    assert_eq!(
        [by_ingress("/admin/realms"), by_route("/admin/realms"), by_ingress(master), by_route(master)],
        [404, 404, 502, 502]
    );
    sandbox.edit("{httpRoute: {hideAdmin: false}}");
    until("the route has them on request", || by_route("/admin/realms") == 401 && by_route(master) == 200);

    let browser = Browser::start();
    browser
        .open(&format!("{issuer}/protocol/openid-connect/auth?client_id=web&response_type=code&redirect_uri={issuer}"));
    assert_mentions(&browser.evaluate("document.body.innerText"), &["Welcome to the shop"]);
    assert_eq!(
        browser.evaluate("getComputedStyle(document.querySelector('#kc-login')).backgroundColor"),
        "rgb(0, 128, 128)"
    );
    browser.type_into("#username", "visitor");
    browser.type_into("#password", "open\n");
    let parameter = |name: &str| browser.evaluate(&format!("new URL(location).searchParams.get('{name}')"));
    until("the login leads back", || !parameter("code").is_empty());
    assert_eq!(parameter("iss"), issuer);
    let (code, secret) = (parameter("code"), sandbox.secret("web-credentials", "client-secret"));
    let client = [("grant_type", "authorization_code"), ("client_id", "web"), ("client_secret", &secret)];
    assert!(admin.grant(SHOP, &[&client[..], &[("code", &code), ("redirect_uri", &issuer)]].concat()).is_some());
    assert_mentions(&sandbox.kubectl("logs kc-0 -c keycloak"), &["The greeter saw LOGIN"]);

    browser.open(&format!("{console}/admin/master/console/"));
    until("the console asks for a login", || {
        browser.evaluate("String(!!document.querySelector('#password'))") == "true"
    });
    browser.type_into("#username", "admin");
    browser.type_into("#password", &format!("{}\n", admin.password));
    until("the console is open", || browser.evaluate("document.body.innerText").contains("Realm settings"));

    collector.set_nonblocking(true).unwrap();
    let (traces, _) = until_some("a trace arrives", || collector.accept().ok());
    assert_mentions(&BufReader::new(traces).lines().next().unwrap().unwrap(), &["POST /v1/traces"]);
    sandbox.kubectl("delete kcc,kcr --all");
}
