//! The jobs in `docs/teams.md`, each from a namespace with a plain grant, and each to its token.

use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD};

use crate::support::*;

struct Teams {
    shop: Shop,
    storefront: Sandbox,
    reports: Sandbox,
}

impl Teams {
    fn new(name: &str, realm: &str) -> Self {
        let shop = Shop::within(Sandbox::without_operator(name));
        let [storefront, reports] = ["a", "b"].map(|team| Sandbox::without_operator(&format!("{name}-{team}")));
        let (a, b) = (&storefront.namespace, &reports.namespace);
        shop.start_with(&[&storefront, &reports]);
        let grants = [(a, "storefront-"), (a, "https://wiki.example.com/"), (b, "reports-")];
        let grants = grants.map(|(namespace, prefix)| json!({"namespace": namespace, "clientIdPrefix": prefix}));
        shop.realm(&merged(json!({"deletionPolicy": "Delete", "clientGrants": grants}), realm).to_string());
        Self { shop, storefront, reports }
    }

    fn manifests(&self, heading: &str, local: &[(&str, &str)]) -> Vec<Value> {
        let [login, reports] = [&self.shop.namespace, &self.reports.namespace].map(|it| format!("namespace: {it}"));
        manifests(
            "teams",
            heading,
            &[&[("namespace: login", &*login), ("namespace: reports", &reports)], local].concat(),
        )
    }

    fn token_for(&self, assertion: &str) -> Option<Value> {
        let kind = ("client_assertion_type", "urn:ietf:params:oauth:client-assertion-type:jwt-bearer");
        let form = [("grant_type", "client_credentials"), kind, ("client_assertion", assertion)];
        self.shop.console.grant(&self.shop.namespace, &form).as_ref().map(claims)
    }

    fn issuer(&self) -> String {
        format!("{}/realms/{}", self.shop.console.url, self.shop.namespace)
    }
}

impl Drop for Teams {
    fn drop(&mut self) {
        for team in [&self.storefront, &self.reports].into_iter().filter(|_| !std::thread::panicking()) {
            let _ = team.try_kubectl(&words("delete kcc --all --timeout=60s"), "");
        }
    }
}

#[track_caller]
fn applied(team: &Sandbox, client: &Value, parts: &[&str]) -> Value {
    team.apply(client);
    team.until_says("kcc", client["metadata"]["name"].text(), parts)
}

#[test]
fn a_service_account_and_a_signed_jwt_log_in_with_no_secret() {
    let mut teams = Teams::new("no-secret", "{}");
    // In another cluster, the same issuer would vouch for a ServiceAccount of the same name.
    let worker = teams.manifests("Log in with no secret", &[]).remove(1);
    applied(&teams.storefront, &worker, &["Failed/InvalidSpec", "external Keycloak", "kubernetes.default.svc"]);
    assert!(teams.shop.live_client("storefront-worker").is_null());
    teams.shop.console.url = Shop::add_instance(&teams.shop);
    teams.shop.patch("kcr", SHOP, "spec: {external: null, instanceRef: {name: kc}}");
    let (Teams { shop, storefront, reports }, issuer) = (&teams, teams.issuer());
    let local =
        [("https://sso.example.com/realms/shop", &*issuer), ("example.com/worker", "localhost/stand-in:27.0.0")];
    let [account, client, mut pod] = teams.manifests("Log in with no secret", &local).try_into().unwrap();
    storefront.apply(&account);
    let status = applied(storefront, &client, SYNCED)["status"].clone();
    assert_eq!(status["audience"], shop.get("kcr", SHOP)["status"]["issuerUrl"]);
    assert!(storefront.list("secrets", "app.kubernetes.io/managed-by=keycloak-operator").is_empty());

    pod["spec"]["securityContext"] = yaml("{runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}");
    let container =
        "{command: [sleep, '600'], securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}}";
    pod["spec"]["containers"][0] = merged(pod["spec"]["containers"][0].take(), container);
    storefront.apply(pod);
    storefront.kubectl("wait pod worker --for condition=Ready --timeout 5m");
    let projected = storefront.kubectl("exec worker -- cat /var/run/keycloak/token");
    assert_eq!(teams.token_for(&projected).unwrap()["azp"], "storefront-worker");
    reports.apply(&account);
    assert!(teams.token_for(reports.kubectl(&format!("create token worker --audience {issuer}")).trim()).is_none());
    assert!(teams.token_for(storefront.kubectl("create token worker").trim()).is_none());

    applied(
        storefront,
        &merged(client.clone(), "metadata: {name: storefront-second}"),
        &["Conflict", "storefront-worker"],
    );
    let subject = format!("{{jwt.credential.sub: 'system:serviceaccount:{}:worker'}}", storefront.namespace);
    let forged =
        format!("{{metadata: {{name: reports-thief}}, spec: {{serviceAccountRef: null, attributes: {subject}}}}}");
    applied(reports, &merged(client, &forged), &["NotGranted", "jwt.credential.sub"]);
    shop.assert_no_admin_events();

    let key = format!("{}/{}.key", *CLUSTER_STATE, shop.namespace);
    let pem = run("openssl", &words(&format!("req -x509 -newkey rsa:2048 -nodes -keyout {key} -subj /CN=partner")));
    let certificate: String = pem.lines().filter(|line| !line.starts_with('-')).collect();
    applied(storefront, &teams.manifests("Log in with a signed JWT", &[("MIIC...", &certificate)])[0], SYNCED);
    let (id, now) = ("storefront-partner", jiff::Timestamp::now().as_second());
    let parts = [
        json!({"alg": "RS256"}),
        json!({"iss": id, "sub": id, "aud": issuer, "jti": "1", "iat": now, "exp": now + 60}),
    ];
    let signed = parts.map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
    try_run("openssl", &words(&format!("dgst -sha256 -sign {key} -out {key}.signature")), &signed).unwrap();
    let signature = BASE64_URL_SAFE_NO_PAD.encode(std::fs::read(format!("{key}.signature")).unwrap());
    assert_eq!(teams.token_for(&format!("{signed}.{signature}")).unwrap()["azp"], id);
}

#[test]
fn a_realm_from_before_such_logins_gets_the_step_that_they_need() {
    let mut shop = Shop::new("older-realm");
    shop.console.url = Shop::add_instance(&shop);
    let steps = ["client-secret", "client-jwt"].map(|it| json!({"authenticator": it, "requirement": "ALTERNATIVE"}));
    let flow = json!({"alias": "clients", "providerId": "client-flow", "topLevel": true, "builtIn": true, "authenticationExecutions": steps});
    SHARED.1.post("", json!({"realm": shop.namespace, "enabled": true, "authenticationFlows": [flow]}));
    shop.realm("{adopt: true, deletionPolicy: Delete, external: null, instanceRef: {name: kc}, settings: {adminEventsEnabled: true}}");
    shop.client("web", "serviceAccountsEnabled: true");
    shop.client("job", "serviceAccountRef: {name: default}");
    assert_eq!(shop.console.get("")["clientAuthenticationFlow"], "k8s.bnerd.com-clients");
    let token =
        shop.kubectl(&format!("create token default --audience {}/realms/{}", shop.console.url, shop.namespace));
    let kind = ("client_assertion_type", "urn:ietf:params:oauth:client-assertion-type:jwt-bearer");
    let form = [("grant_type", "client_credentials"), kind, ("client_assertion", token.trim())];
    assert!(
        shop.console.grant(&shop.namespace, &form).is_some() && shop.token("web", &shop.client_secret("web")).is_some()
    );
    shop.assert_no_admin_events();
}

#[test]
fn a_leaked_secret_is_dead_in_one_command_and_its_reader_is_restarted_once() {
    let teams = Teams::new("leak", "{}");
    let Teams { shop, storefront, .. } = &teams;
    let client = applied(storefront, &teams.manifests("Replace a leaked", &[])[0], SYNCED);
    assert_mentions(client.condition("Warning")["message"].text(), &["Deployment web does not exist"]);
    storefront.kubectl("create deployment web --image none --replicas 0");
    let deployment = || api_get(&format!("/apis/apps/v1/namespaces/{}/deployments/web", storefront.namespace));
    let secret = || storefront.secret("storefront-web-credentials", "client-secret");
    let works =
        |secrets: &[String]| Vec::from_iter(secrets.iter().map(|it| shop.token("storefront-web", it).is_some()));
    let mut secrets = vec![secret()];
    for (request, expected) in
        [("1", &[true, true][..]), ("2", &[false, true, true]), ("Revoke-1", &[false, false, false, true])]
    {
        for line in
            blocks("teams", "Replace a leaked", "sh")[0].replace("$now", request).replace('\'', "").lines().skip(1)
        {
            storefront.kubectl(&line.replace("kubectl ", "").replace("wait ", "wait --timeout=5m "));
        }
        secrets.push(secret());
        assert_eq!((&works(&secrets)[..], &deployment()["metadata"]["generation"]), (expected, &json!(secrets.len())));
    }
    let managers = storefront.kubectl("get deployment web --show-managed-fields -o jsonpath={..manager}");
    assert_mentions(&managers, &["keycloak-operator"]);

    // As a tool does that replaces the whole object.
    storefront.patch("deployment", "web", "spec: {template: {metadata: {annotations: null}}}");
    storefront.kubectl("patch kcc storefront-web --subresource=status --type=merge -p {\"status\":null}");
    shop.assert_at_rest();
    assert_eq!(
        (secret(), &deployment()["spec"]["template"]["metadata"]["annotations"]),
        (secrets[3].clone(), &Value::Null)
    );
    assert!(storefront.warnings().len() == 1 && !storefront.get("kcc", "storefront-web").is("Warning"));
}

#[test]
fn two_teams_connect_with_no_edit_of_the_realm() {
    let teams = Teams::new("own-api", "groups: [{name: storefront-taken}]");
    let Teams { shop, storefront, reports } = &teams;
    let [api, job] = teams.manifests("Own an API", &[]).try_into().unwrap();
    let (closed, with) = (merged(api.clone(), "spec: {sharedWith: null}"), |it: &Value, spec: &str| {
        merged(it.clone(), &format!("spec: {spec}"))
    });
    let plan = |api: &Value| {
        let placed = [(api, storefront), (&job, reports)]
            .map(|(it, team)| merged(it.clone(), &format!("metadata: {{namespace: {}}}", team.namespace)));
        command("plan -f -", &[], &list_of(placed).to_string()).code
    };
    assert_eq!([plan(&closed), plan(&api)], [1, 2]);
    applied(storefront, &closed, SYNCED);
    applied(reports, &job, &["NotGranted", "spec.sharedWith", "storefront-orders"]);
    applied(storefront, &api, SYNCED);
    reports.until_says("kcc", "reports-job", SYNCED);
    let token = || shop.token("reports-job", &reports.secret("reports-job-credentials", "client-secret")).unwrap();
    let expected = yaml("[storefront-orders, storefront-orders-read, {storefront-orders: {roles: [read]}}]");
    assert_eq!(json!(["aud", "scope", "resource_access"].map(|claim| token()[claim].clone())), expected);
    let audience = "{included.client.audience: storefront-orders, access.token.claim: true}";
    let mapper = format!("[{{name: api, protocolMapper: oidc-audience-mapper, config: {audience}}}]");
    let by_mapper = format!("{{serviceAccountRoles: null, defaultClientScopes: null, protocolMappers: {mapper}}}");
    applied(reports, &with(&job, &by_mapper), SYNCED);
    assert_eq!(token()["aud"], "storefront-orders");
    applied(reports, &with(&job, "{serviceAccountRoles: {client: {storefront-orders: [refund]}}}"), &["NotGranted"]);
    applied(reports, &with(&job, "{defaultClientScopes: [roles]}"), SYNCED);
    assert_eq!(token()["resource_access"]["storefront-orders"]["roles"], json!(["read"]));
    shop.assert_at_rest();

    let login = [("KEYCLOAK_USER", "admin"), ("KEYCLOAK_PASSWORD", &shop.console.password)];
    let exported = command(&format!("export --url {} --realm {}", shop.console.url, shop.namespace), &login, "").out;
    let exported = exported.split("---\n").find(|it| it.contains("clientId: storefront-orders")).map(yaml).unwrap();
    for field in ["groups", "sharedWith"] {
        assert_eq!(exported["spec"][field], api["spec"][field]);
    }
    let realm = shop.get("kcr", SHOP)["spec"].clone();
    let narrower = shop.realm_manifest(
        &merged(realm.clone(), &json!({"clientGrants": [realm["clientGrants"][0]]}).to_string()).to_string(),
    );
    for (team, manifest) in [(&shop.sandbox, &narrower), (storefront, &closed)] {
        let plan = command(&format!("plan -n {} -f -", team.namespace), &[], &manifest.to_string());
        assert_mentions(&plan.out, &["/reports-job", "- client \"reports-job\" > serviceAccountRole"]);
    }
    shop.apply(narrower);
    reports.until_says("kcc", "reports-job", &["NotGranted"]);
    assert!(!token().to_string().contains("storefront-orders"));
    shop.realm(&realm.to_string());
    reports.until_says("kcc", "reports-job", SYNCED);

    let group = shop.console.get("/group-by-path/storefront-support")["id"].text().to_owned();
    shop.console.edit(&format!("/groups/{group}"), "name: renamed");
    until("the drift is undone", || shop.console.get("/group-by-path/storefront-support").is_object());
    shop.console.delete(&format!("/groups/{group}"));

    applied(storefront, &with(&api, "{groups: [{name: admins}]}"), &["NotGranted", "start with \"storefront-\""]);
    applied(storefront, &with(&api, "{groups: [{name: storefront-taken}]}"), &["Conflict", "did not make it"]);
    applied(storefront, &closed, SYNCED);
    reports.until_says("kcc", "reports-job", &["NotGranted"]);
    assert!(!token().to_string().contains("storefront-orders"));

    shop.console.post("/users", yaml("{username: sam, groups: [/storefront-support]}"));
    storefront.kubectl("delete kcc storefront-orders");
    assert_mentions(
        &storefront.events("storefront-orders", "LeftInKeycloak").concat(),
        &["storefront-support", "1 member"],
    );
    assert!(shop.console.get("/client-scopes").with("name", "storefront-orders-read").is_null());
    applied(storefront, &api, SYNCED);
    let sam = shop.console.get("/users?username=sam")[0]["id"].text().to_owned();
    let client = shop.live_client("storefront-orders")["id"].text().to_owned();
    assert_eq!(
        names(&shop.console.get(&format!("/users/{sam}/role-mappings/clients/{client}/composite"))),
        ["read", "refund"]
    );
}

#[test]
fn a_saml_application_gets_an_assertion_that_its_secret_can_check() {
    let teams = Teams::new("saml", "{}");
    let Teams { shop, storefront, .. } = &teams;
    let wiki = teams.manifests("A SAML", &[]).remove(0);
    applied(storefront, &wiki, SYNCED);
    let person = "{username: sam, enabled: true, email: sam@example.com, firstName: S, lastName: M, credentials: [{type: password, value: pw}]}";
    shop.console.post("/users", yaml(person));
    let value = |key| storefront.secret("wiki-credentials", key);
    let certificate: String = value("certificate").lines().filter(|line| !line.starts_with('-')).collect();
    try_run("openssl", &["x509"], &value("certificate")).unwrap();
    assert_mentions(
        &HTTP.get(value("metadata-url")).send().unwrap().text().unwrap(),
        &[&certificate, &value("login-url")],
    );

    let request = format!(
        r#"<AuthnRequest xmlns="urn:oasis:names:tc:SAML:2.0:protocol" ID="a1" Version="2.0" IssueInstant="{}"><Issuer
        xmlns="urn:oasis:names:tc:SAML:2.0:assertion">{}</Issuer></AuthnRequest>"#,
        jiff::Timestamp::now(),
        value("client-id")
    );
    let (browser, request) = (Curl::default(), format!("SAMLRequest={}", BASE64_STANDARD.encode(request)));
    let page = browser.visit(&["--data-urlencode", &request, &value("login-url")]);
    let page = browser.visit(&["-d", "username=sam&password=pw", &attribute(&page, "action")]);
    assert_eq!(attribute(&page, "action"), "https://wiki.example.com/saml/acs");
    let response = attribute(page.split_once("SAMLResponse").unwrap().1, "value");
    assert_mentions(
        &String::from_utf8(BASE64_STANDARD.decode(response).unwrap()).unwrap(),
        &[">sam@example.com<", &certificate],
    );
    shop.assert_at_rest();
    let refusal =
        storefront.try_kubectl(&words("apply -f -"), &wiki.to_string().replace("/saml\\\"", "/other\\\"")).unwrap_err();
    assert_mentions(&refusal, &["entityID", "cannot change"]);
}
