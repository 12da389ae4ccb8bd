//! The binary, where it needs no cluster.

use std::io::Write;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

const FILE: &str = include_str!("data/exports/config-cli.yaml");

/// The exit code, stdout and stderr.
fn run(line: &str, variables: &[(&str, &str)], input: &[u8]) -> (i32, String, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_keycloak-operator"));
    command.args(line.split_whitespace()).env_clear().env("KUBECONFIG", "/nonexistent").envs(variables.iter().copied());
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let _ = child.stdin.take().unwrap().write_all(input);
    let output = child.wait_with_output().unwrap();
    (
        output.status.code().unwrap(),
        String::from_utf8(output.stdout).unwrap(),
        String::from_utf8(output.stderr).unwrap(),
    )
}

#[track_caller]
fn assert_mentions(text: &str, parts: &[&str]) {
    assert!(parts.iter().all(|part| text.contains(part)), "{text} does not mention all of {parts:?}");
}

#[test]
fn a_file_is_converted_with_references_for_placeholders_and_a_note_for_all_that_is_left_out() {
    let (code, out, err) = run("export --file - --instance sso", &[], FILE.as_bytes());
    assert_eq!(code, 0, "{err}");
    let manifests: Vec<Value> = serde_saphyr::from_multiple(&out).unwrap();
    let names: Vec<_> = manifests.iter().map(|manifest| manifest["metadata"]["name"].as_str().unwrap()).collect();
    assert_eq!(names, ["shop", "shop-my-app", "shop-my-app-2", "old"]);
    let realm = json!({
        "instanceRef": {"name": "sso"}, "realmName": "Shop", "adopt": true,
        "settings": {"smtpServer": {"host": "mail"}},
        "smtpPasswordSecretRef": {"name": "shop-secrets", "key": "SMTP_PASSWORD"},
        "roles": [{"name": "customer", "description": "${role_customer}"}],
        "identityProviders": [{"alias": "github", "providerId": "github", "config": {"clientId": "x"}}],
        "users": [{"username": "robot", "adopt": true, "roles": {"realm": ["customer"]}}],
    });
    assert_eq!(manifests[0]["spec"], realm);
    assert_eq!(manifests[1]["spec"]["clientSecretRef"]["key"], "APP_SECRET");
    assert_eq!(manifests[1]["spec"]["redirectUris"], json!(["https://a/*", "https://b/*"]));
    assert_eq!(manifests[2]["spec"]["serviceAccountRoles"], json!({"realm": ["customer"]}));
    assert_eq!(manifests[3]["spec"]["defaultRoles"], json!({"realm": ["user"]}));
    assert_mentions(
        &err,
        &["placeholder TITLE", "notBefore", "config.clientSecret", "credentials", "social", "privateKey"],
    );
    assert!(!(out + &err).contains("hunter2"));
}

/// The specs, and the notes.
fn export(options: &str, variables: &[(&str, &str)], file: &str) -> (Vec<Value>, String) {
    let (code, out, err) = run(&format!("export --file - {options}"), variables, file.as_bytes());
    assert_eq!(code, 0, "{err}");
    let manifests: Vec<Value> = serde_saphyr::from_multiple(&out).unwrap();
    (manifests.into_iter().map(|mut manifest| manifest["spec"].take()).collect(), err)
}

#[test]
fn keycloaks_placeholders_are_filled_on_request_and_else_named() {
    let file = r#"{"realm": "a", "roles": {"realm": [{"name": "r", "description": "${role_admin}"}]}, "clients": [{
        "clientId": "b", "rootUrl": "${APP_URL}/x", "baseUrl": "${HOME_URL:http://localhost}", "secret": "${APP_SECRET}",
        "consentRequired": ${CONSENT:true}}]}"#;
    let variables = [("APP_URL", "https://app"), ("APP_SECRET", "hunter2")];
    let fields = |specs: &[Value]| json!([specs[1]["rootUrl"], specs[1]["baseUrl"], specs[1]["consentRequired"]]);
    let (specs, notes) = export("", &variables, file);
    assert_eq!(fields(&specs), json!([null, null, null]));
    assert_mentions(&notes, &["APP_URL", "HOME_URL", "CONSENT", "--fill-placeholders"]);

    let (filled, _) = export("--fill-placeholders", &variables, file);
    assert_eq!(fields(&filled), json!(["https://app/x", "http://localhost", true]));
    for specs in [specs, filled] {
        assert_eq!(specs[0]["roles"][0]["description"], "${role_admin}");
        assert_eq!(specs[1]["clientSecretRef"], json!({"name": "a-secrets", "key": "APP_SECRET"}));
    }
}

#[test]
fn the_placeholders_of_a_realm_import_become_references_to_their_secrets() {
    let (specs, notes) = export(
        "",
        &[],
        "
        kind: KeycloakRealmImport
        spec:
          placeholders: {id: {secret: {name: s, key: i}}, pass: {secret: {name: s, key: p}}}
          realm:
            realm: a
            displayName: ${id}
            identityProviders: [{alias: g, providerId: github, config: {clientId: '${id}', clientSecret: '${pass}'}}]",
    );
    let expected = json!({"clientId": {"name": "s", "key": "i"}, "clientSecret": {"name": "s", "key": "p"}});
    assert_eq!(specs[0]["identityProviders"][0]["secretConfig"], expected);
    assert_mentions(&notes, &["displayName holds the placeholder id"]);
}

#[test]
fn several_files_of_one_realm_add_up_as_if_applied_in_order() {
    let (specs, _) = export(
        "",
        &[],
        "{realm: a, supportedLocales: [en], clients: [{clientId: app, publicClient: true}]}\n---\n\
        {realm: a, supportedLocales: [de], clients: [{clientId: app, redirectUris: [/cb]}, {clientId: other}]}",
    );
    assert_eq!(specs[0]["settings"]["supportedLocales"], json!(["de"]));
    assert_eq!((&specs[1]["publicClient"], &specs[1]["redirectUris"], specs.len()), (&json!(true), &json!(["/cb"]), 3));
}

#[test]
fn what_keycloak_reads_in_a_file_is_kept() {
    let (specs, notes) = export("", &[], "
        realm: a
        webAuthnPolicyPasswordlessPasskeysEnabled: true
        messageBundles: {de: {hello: Hallo}}
        groups: [{name: robots}]
        users: [{username: service-account-api, serviceAccountClientId: api, attributes: {tier: [gold]}, groups: [/robots]}]
        clients: [{clientId: api, authorizationSettings: {resources: [{name: r, uri: /a}]}}]");
    assert!(!notes.contains("left out"), "{notes}");
    assert_eq!(specs[0]["settings"], json!({"webAuthnPolicyPasswordlessPasskeysEnabled": true}));
    assert_eq!(specs[0]["localizations"], json!([{"locale": "de", "texts": {"hello": "Hallo"}}]));
    assert_eq!(specs[1]["serviceAccount"], json!({"attributes": {"tier": ["gold"]}, "groups": ["/robots"]}));
    assert_eq!(specs[1]["authorization"]["resources"], json!([{"name": "r", "uris": ["/a"]}]));
}

#[test]
fn what_only_keycloaks_import_would_do_is_followed_or_named() {
    let (specs, notes) = export(
        "",
        &[],
        "
        realm: a
        defaultRole: {name: everyone}
        groups: [{name: g, realmRoles: [everyone, unlisted], clientRoles: {realm-management: [made-up]}}]
        users: [{username: ann, attributes: {shoe: ['9']}}]
        clientScopes: [{name: own}]
        identityProviders: [{alias: p, providerId: oidc, config: {hideOnLoginPage: 'true'}}]",
    );
    assert_eq!(specs[0]["groups"][0]["roles"], json!({"realm": ["default-roles-a", "unlisted"]}));
    assert_eq!((&specs[0]["roles"], specs.len()), (&json!([{"name": "unlisted"}]), 1));
    assert_eq!(specs[0]["identityProviders"], json!([{"alias": "p", "providerId": "oidc", "hideOnLogin": true}]));
    assert_mentions(
        &notes,
        &["everyone", "made-up", "attributes.shoe", "ann\": enabled", "as in a new realm", "default roles and groups"],
    );
}

#[test]
fn a_new_realm_is_exported_as_its_name_and_the_settings_that_guard_a_login() {
    let (_, out, err) = run("export --file src/engine/model/fresh-realm.json", &[], b"");
    let spec = json!({"instanceRef": {"name": "keycloak"}, "realmName": "fresh-realm", "settings": {
        "sslRequired": "external", "bruteForceProtected": false, "registrationAllowed": false, "resetPasswordAllowed": false,
        "verifyEmail": false, "duplicateEmailsAllowed": false, "browserFlow": "browser", "directGrantFlow": "direct grant",
        "registrationFlow": "registration", "resetCredentialsFlow": "reset credentials"}, "adopt": true});
    assert_eq!((&serde_saphyr::from_str::<Value>(&out).unwrap()["spec"], err.lines().count()), (&spec, 1));
    assert_mentions(&err, &["adminEvents"]);
}

#[test]
fn every_spelling_of_a_file_gives_the_same_manifests() {
    let expected = run("export --file -", &[], FILE.as_bytes());
    let documents: Vec<Value> = serde_saphyr::from_multiple(FILE).unwrap();
    let utf16: Vec<u8> = format!("\u{feff}{FILE}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let texts = [
        format!("\u{feff}{}", FILE.replace('\n', "\r\n")),
        format!("---\n# Source: chart\n---\n{FILE}...\n"),
        json!(documents).to_string(),
        format!("{:#}", json!({"apiVersion": "v1", "kind": "List", "items": documents})),
    ];
    for spelling in texts.map(String::into_bytes).into_iter().chain([utf16]) {
        assert_eq!(run("export --file -", &[], &spelling), expected);
    }
    assert_eq!(run("export --file tests/data/exports", &[], b""), expected);
}

#[test]
fn an_error_exits_with_1_and_names_its_cause() {
    for (line, input, says) in [
        ("export --file -", "realm: a\nsecret: [hunter2\n", &["stdin", "line"][..]),
        ("export --file -", "{realm: a, clients: [{clientId: b, redirectUris: 3}]}", &["stdin", "a-b", "redirectUris"]),
        ("export --file - --realm b", "realm: a", &["no realm \"b\""]),
        ("export --file missing.json", "", &["missing.json"]),
        ("export --url http://127.0.0.1:1 --realm a", "", &["KEYCLOAK_USER"]),
        ("plan", "", &["--filename"]),
        ("plan -f -", "", &["KUBECONFIG"]),
    ] {
        let (code, out, err) = run(line, &[], input.as_bytes());
        assert_mentions(&err, says);
        assert!(code == 1 && out.is_empty() && !err.contains("hunter2"), "{line}");
    }
    assert_mentions(&run("", &[("DRIFT_INTERVAL", "soon")], b"").2, &["soon", "drift-interval"]);
    assert_mentions(&run("--version", &[], b"").1, &[env!("CARGO_PKG_VERSION")]);
}

#[test]
fn a_server_that_only_answers_404_gets_a_hint_at_the_cause() {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let as_keycloak = axum::routing::any(async || (reqwest::StatusCode::NOT_FOUND, r#"{"error": "No such resource"}"#));
    let routes = axum::Router::new().route("/realms/{*path}", as_keycloak);
    std::thread::spawn(move || runtime.block_on(async { axum::serve(listener, routes).await }));

    let kubeconfig = tempfile::NamedTempFile::new().unwrap();
    let config = json!({
        "clusters": [{"name": "empty", "cluster": {"server": url}}],
        "contexts": [{"name": "empty", "context": {"cluster": "empty"}}],
        "current-context": "empty",
    });
    std::fs::write(&kubeconfig, config.to_string()).unwrap();
    assert_mentions(&run("status", &[("KUBECONFIG", kubeconfig.path().to_str().unwrap())], b"").2, &["CRDs"]);

    let login = [("KEYCLOAK_USER", "admin"), ("KEYCLOAK_PASSWORD", "secret")];
    assert_mentions(&run(&format!("export --url {url} --realm shop"), &login, b"").2, &["404", "the URL's path"]);
}

#[test]
fn a_manifest_that_is_too_large_for_a_plain_apply_gets_a_note() {
    for (count, is_noted) in [(10, false), (5000, true)] {
        let roles = Value::from_iter(
            (0..count).map(|number| json!({"name": number.to_string(), "description": "x".repeat(50)})),
        );
        let file = json!({"realm": "large", "roles": {"realm": roles}}).to_string();
        let (code, _, err) = run("export --file - --instance sso", &[], file.as_bytes());
        assert_eq!((code, err.contains("--server-side")), (0, is_noted), "{err}");
    }
}

#[test]
fn a_name_that_looks_like_a_number_is_read_as_it_is_written() {
    let file =
        "{realm: 2024, roles: {client: {10001: [{name: 1.10}]}}, groups: [{name: 007, clientRoles: {10001: ['1.10']}}],
    clients: [{clientId: 10001}, {clientId: 10002, description: true}]}";
    let (specs, _) = export("", &[], file);
    assert_eq!(
        json!([specs[0]["realmName"], specs[0]["groups"][0]["name"], specs[1]["roles"]]),
        json!(["2024", "007", [{"name": "1.10"}]])
    );
    assert_eq!(
        json!([specs[1]["clientId"], specs[2]["clientId"], specs[2]["description"]]),
        json!(["10001", "10002", "true"])
    );
}

#[test]
fn a_file_from_an_older_keycloak_is_migrated_or_refused() {
    let file = |version| {
        format!("{{realm: a, keycloakVersion: {version}, attributes: {{_browser_header.xFrameOptions: DENY}},
    requiredActions: [{{alias: terms_and_conditions, enabled: true}}],
    clients: [{{clientId: admin-cli, fullScopeAllowed: false}}, {{clientId: web, defaultClientScopes: [role_list, email]}}]}}")
    };
    let (specs, _) = export("", &[], &file("20.0.5"));
    assert_eq!(specs[0]["requiredActions"], json!([{"alias": "TERMS_AND_CONDITIONS", "enabled": true}]));
    assert_eq!(
        (specs.len(), &specs[1]["defaultClientScopes"], &specs[0]["settings"]),
        (2, &json!(["basic", "email"]), &Value::Null)
    );
    assert_eq!(export("", &[], &file("26.0.0")).0[1]["fullScopeAllowed"], false);
    let (code, _, err) = run("export --file -", &[], file("4.2.1.Final").as_bytes());
    assert_eq!(code, 1);
    assert_mentions(&err, &["4.2.1.Final", "Import it into a current Keycloak", "--url"]);
}

#[test]
fn many_documents_users_and_anchors_are_read_and_a_limit_is_named() {
    let clients =
        String::from_iter((0..1100).map(|number| format!("---\n{{realm: a, clients: [{{clientId: c{number}}}]}}\n")));
    assert_eq!(run("export --file -", &[], clients.as_bytes()).1.matches("kind: KeycloakClient").count(), 1100);
    let users = String::from_iter((0..30_000).map(|number| format!("- {{username: u{number}, groups: *groups}}\n")));
    let (_, notes) = export("", &[], &format!("realm: a\ndefaultGroups: &groups [a, b, c, d, e]\nusers:\n{users}"));
    assert_mentions(&notes, &["users are left out"]);

    let doubled = String::from_iter((1..40).map(|level| format!("l{level}: &l{level} [*l{0}, *l{0}]\n", level - 1)));
    let dense = format!("[{}]", "{a: 1},".repeat(200_000));
    for file in [format!("l0: &l0 [a]\n{doubled}"), dense, "[".repeat(200) + &"]".repeat(200)] {
        let (code, _, err) = run("export --file -", &[], file.as_bytes());
        assert!(code == 1 && err.contains("the limit"), "{err}");
    }
}

#[test]
fn what_keycloak_keeps_as_text_stays_as_it_is_written() {
    let file = "realm: shop\ndisplayName: Größe\nsmtpServer: {port: 25, user: &user 007}
groups: [{name: g, attributes: {codes: [0420, +4930123, 1.10, 0x1F, no, *user]}}]
identityProviders: [{alias: p, providerId: github, config: {clientId: 123456789012.1234567890123}}]";
    let realm = &export("--instance sso", &[], file).0[0];
    assert_eq!(realm["settings"]["smtpServer"]["user"], "007");
    assert_eq!(realm["groups"][0]["attributes"]["codes"], json!(["0420", "+4930123", "1.10", "0x1F", "no", "007"]));
    assert_eq!(realm["identityProviders"][0]["config"]["clientId"], "123456789012.1234567890123");

    let badly_converted = "{\"realm\": \"shop\", \"displayName\": \"O\u{92}Neil\u{7f}\"}";
    assert_eq!(export("--instance sso", &[], badly_converted).0[0]["settings"]["displayName"], "O\u{92}Neil\u{7f}");
}
