//! `plan` on what is deleted, refused or misspelt, and with no more rights than the chart's role gives.

use crate::support::*;

#[track_caller]
fn assert_plans(sandbox: &Sandbox, options: &str, manifests: &[Value], code: i32, parts: &[&str]) -> String {
    let line = format!("plan -n {} -f - {options}", sandbox.namespace);
    let ran = command(&line, &[("KUBECONFIG", &kubeconfig(sandbox))], &list_of(manifests.to_vec()).to_string());
    assert_mentions(&format!("{}{}", ran.out, ran.err), parts);
    assert_eq!(ran.code, code, "{}{}", ran.out, ran.err);
    ran.out
}

/// That of a pipeline which is set up as the manual says.
fn kubeconfig(sandbox: &Sandbox) -> String {
    let (namespace, file) = (&sandbox.namespace, format!("{}/{}.conf", *CLUSTER_STATE, sandbox.namespace));
    if !std::fs::exists(&file).unwrap() {
        for line in blocks("export-and-plan", "Plan in a pipeline", "sh")[0].lines() {
            run("kubectl", &words(&line.replace("kubectl ", "").replace("login", namespace)));
        }
        let mut config = yaml(&run("kubectl", &words("config view --raw -o json")));
        config["users"][0]["user"] = json!({"token": sandbox.kubectl("create token plan").trim()});
        std::fs::write(&file, config.to_string()).unwrap();
        let may =
            |what: &str| sandbox.try_kubectl(&words(&format!("--kubeconfig {file} auth can-i {what}")), "").is_ok();
        until("the roles are bound", || may("list kcc") && may("get kcvm"));
        assert!(["create kcc", "patch kci", "create pods", "list secrets"].iter().all(|what| !may(what)));
    }
    file
}

#[test]
fn a_plan_shows_what_is_deleted_and_what_others_would_lose() {
    let shop = Shop::new("prune");
    let realm = |spec| shop.realm_manifest(&format!("{{deletionPolicy: Delete, {spec}}}"));
    let api =
        client_manifest("api", "{roles: [{name: read}], groups: [{name: readers}], clientScopes: [{name: orders}]}");
    let web = client_manifest("web", "scopeMappings: {realm: [clerk], client: {api: [read]}}");
    let all = [realm("roles: [{name: clerk}]"), api, web];
    shop.apply(list_of(all.clone()));
    ["api", "web"].iter().for_each(|client| drop(shop.until_says("kcc", client, SYNCED)));
    shop.console.post("/users", yaml("{username: sam, groups: [/readers]}"));
    let [clerks, api, web] = all.clone();

    assert_plans(&shop, "--prune", &all, 0, &["With changes: 0"]);
    let elsewhere = command(&format!("plan -f - --prune --prune-namespace {}", shop.namespace), &[], "");
    assert_mentions(&elsewhere.out, &["web (deleted)"]);
    assert_plans(&shop, "--prune -l team=other", &[], 0, &["Resources: 0"]);
    let gone = [
        "api (deleted)",
        "is disabled, and stays",
        "- clientScope \"orders\"",
        "readers stays",
        "- Secret api-credentials",
    ];
    assert_plans(
        &shop,
        "--prune",
        &[clerks.clone(), web.clone()],
        1,
        &[&gone[..], &["role \"read\" does not exist"]].concat(),
    );
    let renamed = merged(web.clone(), "{metadata: {name: renamed}, spec: {clientId: web}}");
    assert_plans(&shop, "--prune", &[clerks, api.clone(), renamed], 2, &["- client \"web\"", "+ client \"web\""]);
    assert_plans(&shop, "--prune -o markdown", &[], 2, &["```diff\n@@ KeycloakRealm", "\n- realm\n", "Users: 1"]);
    assert_plans(&shop, "--prune", &[api], 1, &["still names it", "it would be deleted"]);

    let lost = format!("{}/web would still name it", shop.namespace);
    assert_plans(&shop, "", &[realm("")], 1, &["This removal is held", "role clerk"]);
    assert_plans(&shop, "", &[realm("removals: {confirmed: [role clerk]}")], 1, &["- role \"clerk\"", &lost]);
    assert_plans(&shop, "", &[client_manifest("api", "removals: {confirmed: [role read]}"), web.clone()], 1, &[&lost]);
    let astray = client_manifest("new", "realmRef: {name: shpo}");
    let edited = merged(web.clone(), "spec: {name: Web}");
    assert_plans(
        &shop,
        "",
        &[astray, edited],
        1,
        &["shpo: it is neither", "name: null -> \"Web\"", "With problems: 1"],
    );
    for (spec, why) in [("clientId: other", "cannot change"), ("serviceAccountRoles: {}", "serviceAccountsEnabled")] {
        let manifest = merged(web.clone(), &format!("spec: {{{spec}}}"));
        assert_mentions(&shop.try_kubectl(&words("apply -f -"), &manifest.to_string()).unwrap_err(), &[why]);
        assert_plans(&shop, "", &[manifest], 1, &["would refuse", why]);
    }
}

#[test]
fn a_slip_is_named_with_the_right_form_in_the_plan_and_in_the_status() {
    let shop = Shop::new("slips");
    shop.realm("settings: {bruteForceProtected: true}");
    let flow = "authenticationFlows: [{alias: f, executions: [{authenticator: auth-otp-from, requirement: REQUIRED}]}]";
    let settings = "settings: {bruteForceProtection: true, passwordPolicy: 'length(12) and digit(1)'}";
    let spec = format!("{{{settings}, requiredActions: [{{alias: CONFIGURE_OTP}}], {flow}}}");
    let meant = ["bruteForceProtected", "digits", "CONFIGURE_TOTP", "auth-otp-form"]
        .map(|it| format!("Did you mean \"{it}\"?"));
    let meant = meant.each_ref().map(String::as_str);
    assert_plans(&shop, "", &[shop.realm_manifest(&spec)], 1, &meant);
    shop.realm_says(&spec, &meant);
    assert_eq!(shop.console.get("")["bruteForceProtected"], true);

    let realm = "settings: {smtpServer: {host: mail, from: a@example.com, startTls: true, username: sso}, otpPolicyAlgorithm: SHA256}";
    let client = "{redirectUris: [app.example/cb], webOrigins: ['https://app.example/'], credentialsSecret: {template: {A: '${client_secret}'}},
        attributes: {access.token.lifespan: 5m, post.logout.redirect.uris: ['https://a/', 'https://b/']}}";
    let of_realm = ["Write starttls.", "Write user.", "Write HmacSHA256."];
    let of_client =
        ["\"https://app.example/cb\"", "Write \"https://app.example\"", "Write 300.", "Write ${client-secret}."];
    assert_plans(
        &shop,
        "",
        &[shop.realm_manifest(realm), client_manifest("web", client)],
        2,
        &[&of_realm[..], &of_client].concat(),
    );
    assert_mentions(shop.realm(realm).condition("Warning")["message"].text(), &of_realm);
    assert_mentions(shop.client_says("web", client, SYNCED).condition("Warning")["message"].text(), &of_client);
    assert_eq!(shop.live_client("web")["attributes"]["post.logout.redirect.uris"], "https://a/##https://b/");

    let user = "{settings: {passwordPolicy: length(12)}, roles: [{name: r}],
        users: [{username: sam, roles: {realm: [r]}, initialPasswordSecretRef: {name: sam, key: password}}]}";
    for cause in ["does not exist. Create it", "passwordPolicy"] {
        shop.realm_says(user, &["Secret sam", cause]);
        let said = shop.get("kcr", SHOP).says();
        assert!(said.matches("user \"sam\"").count() == 1 && !said.contains("spec"), "{said}");
        shop.put_secret("sam", &[("password", "short")]);
    }
}

#[test]
fn a_plan_reads_the_version_map_beside_it_and_names_another_database() {
    let sandbox = running("planned", "27.0.0", "database: {name: sso}");
    let mut map = resource(
        "KeycloakVersionMap",
        "default",
        api_get("/apis/k8s.bnerd.com/v1alpha1/keycloakversionmaps/default")["spec"].clone(),
    );
    map["spec"]["versions"]["27.1.0"] = json!({"image": "localhost/stand-in:27.1.0"});
    let next = stand_in("27.0.0", "{image: null, version: 27.1.0, database: {name: sso}}");
    assert_plans(&sandbox, "", std::slice::from_ref(&next), 1, &["blocked"]);
    assert_plans(&sandbox, "", &[map, next], 2, &["versions.27.1.0.image: null ->", "drain:"]);
    assert_plans(
        &sandbox,
        "",
        &[stand_in("27.0.0", "database: {name: sso2}")],
        2,
        &["database.name: \"sso\" -> \"sso2\"", "another database"],
    );
    assert_plans(&sandbox, "--prune", &[], 2, &["kc (deleted)", "Every login"]);
    let unquoted = stand_in("27.0.0", "version: 26.7").to_string();
    assert_mentions(&sandbox.try_kubectl(&words("apply -f -"), &unquoted).unwrap_err(), &["in quotes"]);
    sandbox.edit("{database: {credentialsSecretRef: {name: pg}}}");
    sandbox.until_instance(&["SecretMissing", "keys password and username"]);

    let realm = resource(
        "KeycloakRealm",
        "master",
        yaml("{instanceRef: {name: kc}, adopt: true, settings: {displayName: Ours}}"),
    );
    assert_plans(&SHARED.0, "", &[realm], 2, &["\"Keycloak\" -> \"Ours\""]);
}

#[test]
fn a_change_is_promoted_from_staging_to_production() {
    let shop = Shop::new("promotion");
    let built = |overlay: &str| {
        let text = run("kubectl", &["kustomize", &format!("examples/promotion/{overlay}")]);
        let here = |manifest: Value| match manifest["kind"].text() {
            "KeycloakRealm" => shop.realm_manifest(&merged(manifest["spec"].clone(), "instanceRef: null").to_string()),
            _ => merged(manifest, "metadata: {namespace: null}"),
        };
        Vec::from_iter(text.split("---\n").map(yaml).map(here))
    };
    shop.apply(list_of(built("production")));
    shop.until_says("kcc", "web", SYNCED);
    assert_plans(&shop, "--prune", &built("production"), 0, &[]);
    assert_plans(
        &shop,
        "--prune",
        &built("staging"),
        2,
        &["PasskeysEnabled: null -> true", "shop.staging.example.com"],
    );
}
