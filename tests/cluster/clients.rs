//! Clients on a real Keycloak.

use reqwest::Method;

use crate::support::*;

const WHOLE: &str = r#"
clientId: "my app/ü%"
name: Web
description: The shop
serviceAccountsEnabled: true
directAccessGrantsEnabled: true
fullScopeAllowed: false
rootUrl: https://shop.example.com
redirectUris: ["https://z.example.com/*", "https://a.example.com/*"]
webOrigins: ["+"]
attributes: {pkce.code.challenge.method: S256, access.token.lifespan: 90}
authenticationFlowBindingOverrides: {direct_grant: direct grant}
protocolMappers:
  - {name: team, protocolMapper: oidc-hardcoded-claim-mapper, config: {claim.name: team, claim.value: shop, access.token.claim: true}}
defaultClientScopes: [roles, email]
roles: [{name: editor, composites: {realm: [customer]}}]
serviceAccountRoles: {realm: [customer], client: {realm-management: [view-users]}}
scopeMappings: {realm: [customer]}
"#;

#[test]
fn a_client_that_comes_before_its_realm_gets_a_secret_that_works_and_every_edit_is_undone() {
    let shop = Shop::new("client");
    shop.client_says("web", WHOLE, &["Pending/WaitingForRealm", "does not exist"]);
    shop.realm("roles: [{name: customer}]");
    let id = shop.until_says("kcc", "web", SYNCED)["status"]["id"].text().to_owned();
    assert_eq!(shop.warnings(), [""; 0]);
    let [client_id, secret, issuer] =
        ["client-id", "client-secret", "issuer-url"].map(|key| shop.secret("web-credentials", key));
    let token = || Admin::new(&shop.proxy.url, "", "").client_token(&shop.namespace, &client_id, &secret);
    let claims = token().unwrap();
    assert_eq!((claims["iss"].text(), claims["team"].text()), (issuer.as_str(), "shop"));
    assert_eq!(claims["realm_access"]["roles"], json!(["customer"]));
    assert!(claims["sub"].is_string() && claims["resource_access"]["realm-management"].is_null());
    shop.assert_at_rest();

    let path = format!("/clients/{id}");
    let whole = || {
        let mut client = shop.console.get(&path);
        for list in ["redirectUris", "defaultClientScopes", "optionalClientScopes"] {
            client[list] = json!(names(&client[list]));
        }
        client["protocolMappers"] = client["protocolMappers"].with("name", "team")["config"]["claim.value"].clone();
        client
    };
    let before = whole();
    for edit in [
        "{name: x, description: x, rootUrl: 'https://x', redirectUris: ['https://x'], webOrigins: ['*']}",
        "{directAccessGrantsEnabled: false, fullScopeAllowed: true, attributes: {access.token.lifespan: '5'}}",
        "{authenticationFlowBindingOverrides: {direct_grant: ''}, protocolMappers: [], secret: other}",
        "serviceAccountsEnabled: false",
    ] {
        shop.console.edit(&path, edit);
        shop.force("kcc", "web");
        until(&format!("{edit} is undone"), || {
            whole() == before && token().is_some_and(|now| now["realm_access"] == claims["realm_access"])
        });
    }
    until("an Event names the field", || shop.events("web", "DriftRepaired").concat().contains("redirectUris"));
    shop.console.delete(&path);
    until("it is back with the same secret", || {
        token().is_some_and(|now| now["realm_access"] == claims["realm_access"])
    });
}

#[test]
fn scopes_attributes_and_mappers_follow_the_spec_and_those_of_others_stay() {
    let shop = Shop::new("scopes");
    shop.realm("{}");
    let mapper = "protocolMappers: [{name: mine, protocolMapper: oidc-full-name-mapper}]";
    let client = shop
        .client("web", &format!("{{defaultClientScopes: [email], attributes: {{a: 1}}, description: x, {mapper}}}"));
    assert_eq!(names(&client["defaultClientScopes"]), ["basic", "email"]);
    assert!(names(&client["optionalClientScopes"]).contains(&"phone"));
    let path = format!("/clients/{}", client["id"].text());
    shop.console.edit(&path, "{attributes: {b: '2'}, adminUrl: 'https://admin'}");
    shop.console.post(
        &format!("{path}/protocol-mappers/models"),
        yaml("{name: theirs, protocol: openid-connect, protocolMapper: oidc-full-name-mapper}"),
    );

    let client = shop.client(
        "web",
        "{defaultClientScopes: [profile, phone], optionalClientScopes: [email], serviceAccountsEnabled: true}",
    );
    assert_eq!(names(&client["defaultClientScopes"]), ["basic", "phone", "profile", "service_account"]);
    assert_eq!(
        (names(&client["optionalClientScopes"]), names(&client["protocolMappers"])),
        (vec!["email"], vec!["theirs"])
    );
    let kept = [&client["attributes"]["a"], &client["description"], &client["attributes"]["b"], &client["adminUrl"]];
    assert_eq!(kept.map(Json::text), ["", "", "2", "https://admin"]);
    shop.assert_at_rest();

    // A scope leaves the list that is not declared, and the realm's come back when none is.
    let lists =
        |client: Value| ["defaultClientScopes", "optionalClientScopes"].map(|list| names(&client[list]).join(" "));
    let usual = lists(shop.client("usual", "{}"));
    assert_eq!(lists(shop.client("usual", "defaultClientScopes: [email, phone]"))[0], "basic email phone");
    assert_eq!(lists(shop.client("usual", "optionalClientScopes: [profile]"))[1], "profile");
    assert_eq!(lists(shop.client("usual", "{}")), usual);
    shop.assert_at_rest();

    // What Keycloak fills in for a new client follows an edit, so the old host is allowed no longer.
    let at = |host: &str, is_in_tokens: bool| {
        let config = format!("{{id.token.claim: {is_in_tokens}, access.token.claim: {is_in_tokens}}}");
        let mapper = format!("{{name: m, protocolMapper: oidc-full-name-mapper, config: {config}}}");
        format!("{{rootUrl: 'https://{host}', protocolMappers: [{mapper}]}}")
    };
    let filled_in = |client: Value| {
        let mappers = shop.console.get(&format!("/clients/{}/protocol-mappers/models", client["id"].text()));
        json!([client["adminUrl"], client["redirectUris"], client["webOrigins"], mappers[0]["config"]])
    };
    assert_eq!(shop.client("moved", &at("old", true))["webOrigins"], json!(["https://old"]));
    assert_eq!(filled_in(shop.client("moved", &at("new", false))), filled_in(shop.client("new", &at("new", false))));
    shop.assert_at_rest();

    for (spec, says) in [
        ("defaultClientScopes: [nope]", &["MissingReference", r#"clientScope "nope" does not exist"#][..]),
        ("authenticationFlowBindingOverrides: {browser: nope}", &["MissingReference", r#"flow "nope""#]),
        ("scopeMappings: {client: {account: [nope]}}", &["MissingReference", r#"client "account" > role "nope""#]),
        (
            "protocolMappers: [{name: m, protocolMapper: nope}]",
            &["InvalidSpec", r#"mapper "m""#, "oidc-full-name-mapper"],
        ),
        ("secretRotation: {period: 1h, overlap: 2h}", &["InvalidSpec", "overlap is longer than period"]),
        ("attributes: {k8s.bnerd.com/owner: a/b}", &["InvalidSpec", "the operator keeps"]),
        ("redirectUris: ['https://a b']", &["Refused", "redirectUris"]),
    ] {
        shop.client_says("web", spec, says);
    }

    let saml = "{protocol: saml, clientId: 'https://sp.example.com/metadata', redirectUris: ['https://sp.example.com/acs'],
        attributes: {saml.client.signature: false}, defaultClientScopes: [role_list],
        protocolMappers: [{name: mail, protocolMapper: saml-user-property-mapper, config: {user.attribute: email, attribute.name: mail}}]}";
    let client = shop.client("sp", saml);
    assert_eq!(
        (client["protocolMappers"][0]["protocol"].text(), names(&client["defaultClientScopes"])),
        ("saml", vec!["role_list"])
    );
    assert_eq!(client["attributes"]["saml.client.signature"], "false");
    assert!(shop.client_secret("sp").is_empty() && shop.secret("sp-credentials", "login-url").ends_with("/saml"));
}

#[test]
fn the_credentials_secret_takes_any_shape_is_restored_and_takes_nothing_over() {
    let shop = Shop::new("secret");
    shop.realm("settings: {attributes: {frontendUrl: 'https://login.example.com'}}");
    shop.put_secret("app", &[("theirs", "x")]);
    let spec = |secret: &str| format!("{{serviceAccountsEnabled: true, credentialsSecret: {secret}}}");
    let shaped = spec(
        "{name: app, labels: {a: b}, annotations: {c: d}, template: {LOGIN: '${client-id}:${client-secret}', PORT: 80}}",
    );
    shop.client_says("web", &shaped, &["Failed/Conflict", "The Secret app exists"]);
    assert!(shop.live_client("web").is_null());
    shop.kubectl("annotate secret app k8s.bnerd.com/client=web");
    shop.until_says("kcc", "web", SYNCED);
    let secret = shop.secret("app", "client-secret");
    assert_eq!(
        ["LOGIN", "PORT", "theirs"].map(|key| shop.secret("app", key)),
        [format!("web:{secret}").as_str(), "80", "x"]
    );
    assert_eq!(shop.token("web", &secret).unwrap()["iss"], shop.secret("app", "issuer-url"));
    assert!(shop.secret("app", "issuer-url").starts_with("https://login.example.com/"));

    shop.patch("secret", "app", "{stringData: {client-secret: edited, PORT: '1'}, metadata: {labels: {a: x}}}");
    until("the edit is undone", || shop.secret("app", "client-secret") == secret && shop.secret("app", "PORT") == "80");
    shop.kubectl("delete secret app");
    until("it is refilled", || shop.secret("app", "client-secret") == secret);
    assert_eq!(shop.get("secrets", "app")["metadata"]["labels"]["a"], "b");
    shop.client("web", &spec("{name: app}"));
    assert!(shop.secret("app", "PORT").is_empty() && shop.get("secrets", "app")["metadata"]["labels"]["a"].is_null());
    shop.client("web", &spec("{}"));
    assert!(shop.get("secrets", "app").is_null() && shop.client_secret("web") == secret);

    let own = "{serviceAccountsEnabled: true, driftPolicy: Report, clientSecretRef: {name: own, key: value}}";
    shop.client_says("own", own, &["Pending/MissingSecret", "The Secret own does not exist"]);
    for value in ["first +&%", "second"] {
        shop.put_secret("own", &[("value", value)]);
        until("the value works", || shop.token("own", value).is_some() && shop.client_secret("own") == value);
    }
    assert!(!shop.operator_log().contains(&secret));
}

#[test]
fn later_claims_conflict_get_no_secret_and_delete_nothing() {
    let shop = Shop::new("claims");
    shop.realm("{}");
    let id = shop.client("web", "{}")["id"].clone();
    shop.console.post("/clients", yaml("{clientId: legacy, secret: as-before, description: kept}"));
    shop.client_says(
        "twin",
        "{clientId: web, adopt: true, deletionPolicy: Delete}",
        &["Failed/Conflict", "belongs to"],
    );
    shop.client_says("admin", "{clientId: realm-management, deletionPolicy: Delete}", &["Failed/Conflict"]);
    shop.client_says("legacy", "{}", &["Failed/Conflict", "spec.adopt"]);
    assert_eq!(shop.list("secrets", "app.kubernetes.io/managed-by=keycloak-operator").len(), 1);
    assert_eq!(shop.client("legacy", "adopt: true")["description"], "kept");
    assert_eq!(shop.client_secret("legacy"), "as-before");
    shop.kubectl("delete kcc twin admin legacy");
    assert_eq!(shop.live_client("web")["id"], id);
    assert!(shop.live_client("realm-management").is_object() && shop.live_client("legacy").is_object());
}

#[test]
fn a_new_client_costs_one_write_and_a_drift_check_or_a_restart_a_few_reads() {
    let shop = Shop::in_pod("cost", "operator: {driftInterval: 1h}");
    shop.realm("{}");
    shop.proxy.reset();
    let before = shop.operator_writes().len();
    let spec = "{redirectUris: ['https://b', 'https://a'], defaultClientScopes: [email],
        protocolMappers: [{name: site, protocolMapper: oidc-usermodel-attribute-mapper, config: {claim.name: site}}]}";
    shop.apply(list_of((0..50).map(|number| client_manifest(&format!("app-{number}"), spec))));
    until("all are ready", || shop.list("kcc", "").iter().filter(|client| client.is("Ready")).count() == 50);
    shop.run_reconciles(1);
    assert_eq!(shop.proxy.writes(), vec![format!("POST /auth/admin/realms/{}/clients", shop.namespace); 50]);
    let written = shop.operator_writes().len();
    assert_eq!(written - before, 4 * 50, "a finalizer, a Secret, an Event and a status for each");

    shop.helm("replicaCount: 0");
    until("the operator is gone", || shop.operator_pods().is_empty());
    shop.proxy.reset();
    shop.helm("operator: {driftInterval: 1h}");
    until("it has gone on to watch the events", || {
        shop.proxy.count("admin-events") > shop.proxy.count("partial-export")
    });
    let (reads, logins) = (shop.proxy.count("") - shop.proxy.count("admin-events"), shop.proxy.count("/token"));
    assert!(reads <= 7 && logins == 1 && shop.proxy.writes().is_empty(), "{:?}", shop.proxy.requests());
    assert_eq!(shop.operator_writes().len(), written);
    let scope = shop.console.get("/client-scopes").with("name", "profile")["id"].clone();
    shop.console.call(
        Method::PUT,
        &format!("/clients/{}/default-client-scopes/{}", shop.live_client("app-7")["id"].text(), scope.text()),
        Value::Null,
    );
    until("a scope added by hand is gone", || {
        names(&shop.live_client("app-7")["defaultClientScopes"]) == ["basic", "email"]
    });
}

#[test]
fn clients_beyond_the_first_page_are_seen() {
    let shop = Shop::new("pages");
    shop.realm("{}");
    let others: Vec<_> = (0..260).map(|number| json!({"clientId": format!("other-{number}")})).collect();
    shop.console.post("/partialImport", json!({"clients": others}));
    // Keycloak lists them by name.
    let path = format!("/clients/{}", shop.client("web", "name: Declared")["id"].text());
    shop.console.edit(&path, "name: By hand");
    until("the edit is undone", || shop.console.get(&path)["name"] == "Declared");
    shop.apply(client_manifest("other-99", "{}"));
    shop.until_says("kcc", "other-99", &["Conflict"]);
}

#[test]
fn one_edit_is_written_before_the_realm_is_read_and_forgets_nothing_else() {
    let shop = Shop::with_flags("head-start", "--drift-interval 1h");
    shop.realm("settings: {adminEventsEnabled: false}");
    let id = shop.client("web", "{name: Before, roles: [{name: reader}]}")["id"].text().to_owned();
    shop.proxy.reset();
    assert_eq!(shop.client("web", "name: After")["name"], "After");
    let requests = shop.proxy.requests();
    // An earlier pass may still have been reading. Without the head start, one round would make both writes.
    let first = |method: &str| requests.iter().position(|request| request.starts_with(method)).unwrap();
    let between = &requests[first("PUT")..first("DELETE")];
    assert!(between.iter().any(|request| request.contains("partial-export")), "{requests:?}");
    assert_eq!(shop.console.get(&format!("/clients/{id}/roles")), json!([]));
}
