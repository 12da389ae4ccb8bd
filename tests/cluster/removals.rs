//! What a removal may destroy, and what follows a rename, on a real Keycloak.

use reqwest::Method;

use crate::support::*;

#[test]
fn an_unused_object_of_any_kind_goes_unasked() {
    let (shop, kinds) = (Shop::new("unused"), yaml(include_str!("../data/kinds.yaml")));
    shop.realm(&kinds["realmSpec"].to_string());
    shop.client("api", &kinds["clientSpec"].to_string());
    shop.client("api", "{}");
    shop.client(
        "whole",
        &merged(kinds["clientSpec"].clone(), "{rootUrl: 'https://a', roles: [{name: r}]}").to_string(),
    );
    shop.client("saml", "{protocol: saml, protocolMappers: [{name: m, protocolMapper: saml-role-list-mapper}]}");
    shop.client(
        "web",
        "{redirectUris: ['https://a/*'], protocolMappers: [{name: m, protocolMapper: oidc-usermodel-attribute-mapper,
        config: {claim.name: a, user.attribute: a, id.token.claim: true, access.token.claim: true}}]}",
    );
    shop.kubectl("delete kcc --all");
    assert_eq!(shop.warnings(), [""; 0]);
    // Keycloak cannot show that these are unused.
    shop.realm("removals: {confirmed: [federation the-directory, keyProvider the-key, workflow the-workflow]}");
    shop.assert_at_rest();
}

#[test]
fn a_client_that_holds_what_git_cannot_restore_is_disabled_and_comes_back_whole() {
    let shop = Shop::new("kept");
    shop.realm("deletionPolicy: Delete");
    let ann = shop.add_user("ann", "{}");
    let spec =
        "{roles: [{name: r}], directAccessGrantsEnabled: true, redirectUris: ['*'], serviceAccountsEnabled: true";
    for (name, more, why) in
        [("held", "", "1 user"), ("offline", "", "1 offline user"), ("agreed", "consentRequired: true", "1 consent")]
    {
        let spec = format!("{spec}, clientId: {name}, {more}");
        let before = shop.client(name, &format!("{spec}}}"));
        let (id, secret) = (before["id"].text(), before["secret"].text());
        match name {
            "held" => drop(shop.console.post(
                &format!("{ann}/role-mappings/clients/{id}"),
                json!([shop.console.get(&format!("/clients/{id}/roles/r"))]),
            )),
            "offline" => {
                let login =
                    [("grant_type", "password"), ("username", "ann"), ("password", "pw"), ("scope", "offline_access")];
                shop.console
                    .grant(&shop.namespace, &[&login[..], &[("client_id", name), ("client_secret", secret)]].concat())
                    .unwrap();
            }
            _ => agree(&shop, name),
        }
        for (resource, adopt) in [(name.to_owned(), false), (format!("{name}-renamed"), true)] {
            shop.kubectl("delete kcc --all");
            assert_mentions(&shop.events(name, "LeftInKeycloak").concat(), &["disabled", why]);
            assert!(shop.token(name, secret).is_none());
            let again = shop.client(&resource, &format!("{}, adopt: {adopt}}}", spec.trim_end_matches(", ")));
            assert_eq!((&again["id"], shop.client_secret(&resource).as_str()), (&before["id"], secret));
            assert!(shop.token(name, secret).is_some());
        }
    }
    assert_mentions(&shop.console.get(&format!("{ann}/role-mappings")).to_string(), &["held"]);
}

/// Logs in as ann, and accepts the page that asks for her consent.
fn agree(shop: &Shop, client: &str) {
    let (browser, realm) = (Curl::default(), format!("{}/realms/{}", shop.console.url, shop.namespace));
    let start =
        format!("{realm}/protocol/openid-connect/auth?client_id={client}&response_type=code&redirect_uri={realm}");
    let page = browser.visit(&["-d", "username=ann&password=pw", &attribute(&browser.visit(&[&start]), "action")]);
    let code = attribute(page.split_once("name=\"code\"").unwrap().1, "value");
    let action = reqwest::Url::parse(&realm).unwrap().join(&attribute(&page, "action")).unwrap();
    browser.visit(&["-d", &format!("code={code}&accept=Yes"), action.as_str()]);
}

#[test]
fn what_an_application_or_an_admin_has_added_to_a_client_holds_its_removal() {
    let shop = Shop::new("added");
    shop.realm("{deletionPolicy: Delete, roles: [{name: given}]}");
    let whole = "{serviceAccountsEnabled: true, authorization: {}}";
    let path = format!("/clients/{}", shop.client("api", whole)["id"].text());
    shop.console.post(&format!("{path}/authz/resource-server/resource"), yaml("name: of-the-application"));
    let roles = format!("{}/role-mappings/realm", shop.user_path("service-account-api"));
    shop.console.post(&roles, json!([shop.console.get("/roles/given")]));
    let secret = shop.client_secret("api");

    shop.client_says(
        "api",
        "name: Renamed",
        &["Failed/RemovalHeld", "of-the-application", "serviceAccount: 2 objects"],
    );
    assert!(shop.token("api", &secret).is_none() && shop.live_client("api")["name"] == "Renamed");
    shop.client("api", whole);
    assert_mentions(&shop.token("api", &secret).unwrap().to_string(), &["given"]);
    assert!(
        shop.console
            .get(&format!("{path}/authz/resource-server/resource"))
            .with("name", "of-the-application")
            .is_object()
    );
    let client = shop.client("api", "removals: {confirmed: [authorization, serviceAccount]}");
    assert_eq!(client["serviceAccountsEnabled"], false);
}

#[test]
fn a_renamed_role_keeps_its_second_factor_its_mappers_and_its_policies() {
    let shop = Shop::new("second-factor");
    let flow = |alias: &str| {
        format!(
            "{{alias: {alias}, executions: [{{authenticator: direct-grant-validate-username, requirement: REQUIRED}},
            {{subFlow: {alias}-otp, requirement: CONDITIONAL, executions: [
              {{authenticator: conditional-user-role, requirement: REQUIRED, config: {{condUserRole: boss}}}},
              {{authenticator: direct-grant-validate-otp, requirement: REQUIRED}}]}}]}}"
        )
    };
    let spec = |role: &str, more: &str| {
        format!("{{deletionPolicy: Delete, roles: [{role}], settings: {{directGrantFlow: own}}, authenticationFlows: [{}, {more}],
            identityProviders: [{{alias: p, providerId: github, mappers: [{{name: m, identityProviderMapper: oidc-hardcoded-role-idp-mapper, config: {{role: boss}}}}]}}]}}", flow("own"))
    };
    shop.realm(&spec("{name: boss}", &flow("console")));
    let released = |role| merged(yaml(&spec(role, "")), "removals: {released: [flow console]}").to_string();
    shop.realm(&released("{name: boss}"));
    let api = |kind: &str, config: &str| {
        format!("{{serviceAccountsEnabled: true, authorization: {{resources: [{{name: r}}], policies: [{{name: p, type: {kind}, logic: NEGATIVE, config: {config}}}],
            permissions: [{{name: q, type: resource, config: {{resources: [r], applyPolicies: [p]}}}}]}}}}")
    };
    shop.client("api", &api("role", "{roles: [{id: boss}]}"));
    shop.console
        .post(&format!("{}/role-mappings/realm", shop.add_user("ann", "{}")), json!([shop.console.get("/roles/boss")]));
    shop.add_user("bob", "{}");
    let gets_in = |name| shop.console.user_token(&shop.namespace, "admin-cli", name, "pw").is_some();

    for (role, name, former) in
        [("{name: chief, renamedFrom: boss}", "chief", "boss"), ("{name: boss}", "boss", "chief")]
    {
        shop.realm(&released(role));
        shop.assert_at_rest();
        assert_eq!(["ann", "bob"].map(gets_in), [false, true]);
        let export =
            merged(comparable(&shop.export()), "{attributes: null, roles: null, eventsListeners: null}").to_string();
        // Two flows, the mapper and the policy.
        assert_eq!((export.matches(name).count(), export.matches(former).count()), (4, 0));
        assert!(shop.get("kcc", "api").is("Ready"));
    }

    let timed = api("time", "{hour: '1'}");
    let plan = command(&format!("plan -n {} -f -", shop.namespace), &[], &client_manifest("api", &timed).to_string());
    assert_mentions(&plan.out, &["renamed from", r#"+ client "api" > authorization > policy "p""#, "With problems: 0"]);
    shop.client("api", &timed);
    let policies = shop.export()["clients"].with("clientId", "api")["authorizationSettings"]["policies"].clone();
    assert_eq!(
        (&policies.with("name", "p")["type"], &policies.with("name", "q")["config"]["applyPolicies"]),
        (&json!("time"), &json!(r#"["p"]"#))
    );
    assert!(!policies.to_string().contains("~old") && shop.warnings().is_empty());
}

#[test]
fn a_dropped_field_gets_the_value_that_a_new_object_has() {
    let shop = Shop::new("fresh");
    let scopes = |attributes: &str| format!("clientScopes: [{{name: s, attributes: {{{attributes}}}}}]");
    shop.realm(&scopes("include.in.token.scope: false"));
    shop.realm(&scopes(""));
    shop.client("scoped", "{serviceAccountsEnabled: true, defaultClientScopes: [s]}");
    assert_eq!(shop.token("scoped", &shop.client_secret("scoped")).unwrap()["scope"], "s");

    for protocol in ["saml", "openid-connect"] {
        let bare = format!("protocol: {protocol}");
        let settings = |client: Value| {
            let mut client = comparable(&merged(client, "{clientId: null, secret: null}"));
            client["attributes"]
                .as_object_mut()
                .unwrap()
                .retain(|name, _| !name.contains("signing.") && !name.ends_with("identifier"));
            client
        };
        let (name, new) = (format!("edited-{protocol}"), settings(shop.client(protocol, &bare)));
        let flip = |value: &Value| value.as_bool().or(value.text().parse().ok()).map(|it| json!(!it));
        let flipped = |fields: &Value| {
            let is_free =
                |name: &str| !["realm_client", "surrogateAuthRequired", "bearerOnly", "publicClient"].contains(&name);
            let fields = fields.as_object().unwrap().iter().filter(|(name, _)| is_free(name));
            Value::from_iter(fields.filter_map(|(name, value)| Some((name.clone(), flip(value)?))))
        };
        let mut spec = merged(flipped(&new), &bare);
        (spec["attributes"], spec["serviceAccountsEnabled"]) = (flipped(&new["attributes"]), json!(false));
        shop.client(&name, &bare);
        shop.client(&name, &spec.to_string());
        assert_eq!(differences("", &new, &settings(shop.client(&name, &bare))), [""; 0]);
    }
    assert_eq!(shop.client("openid-connect", "protocol: saml")["attributes"]["saml.server.signature"], "true");
}

#[test]
fn an_edit_that_keycloak_cannot_take_names_its_cause_in_the_plan_too() {
    let shop = Shop::new("causes");
    shop.realm("{}");
    let steps = "[{authenticator: auth-cookie, requirement: REQUIRED}]";
    for (spec, cause) in [
        (
            "{settings: {registrationEmailAsUsername: true}, users: [{username: kim, email: kim@example.com}]}",
            "registrationEmailAsUsername",
        ),
        (&format!("authenticationFlows: [{{alias: browser, executions: {steps}}}]"), "keep their steps"),
    ] {
        let plan = command(&format!("plan -n {} -f -", shop.namespace), &[], &shop.realm_manifest(spec).to_string());
        assert!(plan.code == 1 && plan.out.contains(cause), "{}", plan.out);
        shop.realm_says(spec, &["Failed/InvalidSpec", cause]);
    }
    for slip in ["apiVersion: k8s.bnerd.com/v1", "kind: Keycloakrealm"] {
        let plan = command("plan -f -", &[], &merged(shop.realm_manifest("{}"), slip).to_string());
        assert!(plan.code == 1 && plan.out.contains("the cluster has no kind"), "{}{}", plan.out, plan.err);
    }

    let new_key = || shop.put_secret("key", &[("pem", &run("openssl", &words("genrsa -traditional 2048")))]);
    new_key();
    shop.realm("keyProviders: [{name: own, providerId: rsa, secretConfig: {privateKey: {name: key, key: pem}}}]");
    new_key();
    shop.until_says("kcr", SHOP, &["Failed/Refused", "add a provider with a higher priority"]);
}

#[test]
fn saml_metadata_is_read_as_by_keycloaks_own_converter() {
    let shop = Shop::new("converter");
    shop.realm("{}");
    let key = |purpose: &str| {
        let base64: String = certificate("sp").0.lines().filter(|line| !line.starts_with('-')).collect();
        format!(
            r#"<KeyDescriptor use="{purpose}"><KeyInfo xmlns="http://www.w3.org/2000/09/xmldsig#"><X509Data><X509Certificate>{base64}</X509Certificate></X509Data></KeyInfo></KeyDescriptor>"#
        )
    };
    let endpoint = |(index, (service, binding, more)): (usize, (&str, &str, &str))| {
        let index = if service.starts_with("Single") { String::new() } else { format!(r#"index="{}""#, 9 - index) };
        format!(
            r#"<{service} {index} {more} Binding="urn:oasis:names:tc:SAML:2.0:bindings:{binding}" Location="https://sp/{}"/>"#,
            rand::random::<u32>()
        )
    };
    let (resolve, logout, consume) = ("ArtifactResolutionService", "SingleLogoutService", "AssertionConsumerService");
    let endpoints = [
        (resolve, "SOAP", ""),
        (resolve, "SOAP", ""),
        (logout, "HTTP-POST", ""),
        (logout, "HTTP-POST", ""),
        (logout, "SOAP", ""),
        (consume, "HTTP-POST", ""),
        (consume, "HTTP-POST", r#"isDefault="true""#),
        (consume, "HTTP-Artifact", ""),
    ];
    let metadata = format!(
        r#"<EntityDescriptor xmlns="urn:oasis:names:tc:SAML:2.0:metadata" entityID="sp"><SPSSODescriptor protocolSupportEnumeration="urn:oasis:names:tc:SAML:2.0:protocol">{}{}</SPSSODescriptor></EntityDescriptor>"#,
        ["signing", "signing", "encryption", "encryption"].map(key).concat(),
        String::from_iter(endpoints.into_iter().enumerate().map(endpoint)),
    );
    let ours = shop.client("sp", &json!({"samlMetadata": metadata}).to_string());
    let url = format!("{}/admin/realms/{}/client-description-converter", shop.console.url, shop.namespace);
    let token = shop.console.log_in().unwrap()["access_token"].text().to_owned();
    let request = HTTP.request(Method::POST, url).bearer_auth(token).header("content-type", "application/xml");
    let theirs: Value = request.body(metadata).send().unwrap().json().unwrap();
    for (name, value) in theirs["attributes"].as_object().unwrap() {
        assert!(
            ours["attributes"][name] == *value || (value == "false" && ours["attributes"][name].is_null()),
            "{name}"
        );
    }
    assert!(theirs["redirectUris"].items().iter().all(|uri| ours["redirectUris"].items().contains(uri)));
}
