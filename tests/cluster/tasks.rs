//! The manifests in `docs/tasks.md`, each with what the page says that it does.

use crate::support::*;

/// Adds the realm's fields under `heading` to `spec`, as the page tells people to.
fn add(shop: &Shop, spec: &mut Value, heading: &str, local: &[(&str, &str)]) {
    let more = merged(manifests("tasks", heading, local)[0]["spec"].clone(), "instanceRef: null");
    *spec = merged(spec.take(), &more.to_string());
    shop.realm(&spec.to_string());
}

#[test]
fn the_tasks_of_a_realm_add_up() {
    let (shop, mail, ldap) = (Shop::new("realm-tasks"), Mail::start(), Ldap::start("ldap-s3cret"));
    shop.put_secret("smtp", &[("password", "smtp-s3cret")]);
    shop.put_secret("ldap", &[("password", "ldap-s3cret")]);
    shop.put_secret("brokers", &[("github", "one"), ("company", "two")]);
    let (spec, port) = (&mut json!({"deletionPolicy": "Delete"}), mail.port.to_string());
    add(&shop, spec, "Send mail", &[("mail.example.com", NODE), ("587", &port), ("starttls: true", "starttls: false")]);
    add(&shop, spec, "Users from LDAP", &[("ldaps://ldap.example.com", &ldap.url)]);
    let company = format!("{}/realms/master", shop.console.url);
    for heading in ["Password rules", "Passkeys", "Log in with GitHub"] {
        add(&shop, spec, heading, &[("https://login.example.com", &company)]);
    }
    shop.assert_at_rest();

    assert_eq!(shop.console.get("/users?username=lena")[0]["email"], "lena@example.com");
    shop.console.post("/users", yaml("{username: new, email: new@example.com, enabled: true}"));
    let user = shop.console.get("/users?username=new")[0].clone();
    assert_eq!(names(&user["requiredActions"]), ["CONFIGURE_TOTP"]);
    shop.console.call(reqwest::Method::PUT, &format!("/users/{}/send-verify-email", user["id"].text()), Value::Null);
    assert_eq!(mail.passwords.recv().unwrap(), "smtp-s3cret");

    shop.client("web", "redirectUris: ['https://shop/*']");
    let login = format!(
        "{}/realms/{}/protocol/openid-connect/auth?client_id=web&response_type=code&redirect_uri=https://shop/",
        shop.console.url, shop.namespace
    );
    assert_mentions(
        &HTTP.get(login).send().unwrap().text().unwrap(),
        &["Forgot Password?", "GitHub", "Company account", "webauthn"],
    );
    assert_mentions(shop.console.get("")["passwordPolicy"].text(), &["length(12)"]);
}

#[test]
fn the_tasks_of_clients_give_what_the_page_says() {
    let shop = Shop::new("client-tasks");
    shop.realm("{}");
    for client in ["An API", "Permissions"].into_iter().flat_map(|heading| manifests("tasks", heading, &[])) {
        shop.apply(&client);
        shop.until_says("kcc", client["metadata"]["name"].text(), SYNCED);
    }
    let token = shop.token("reports", &shop.client_secret("reports")).unwrap();
    assert_eq!((&token["aud"], &token["resource_access"]["orders"]["roles"]), (&json!("orders"), &json!(["read"])));

    shop.kubectl(&blocks("tasks", "Let a team manage its clients", "sh")[0].replace("kubectl -n storefront ", ""));
    shop.kubectl("create rolebinding viewers --clusterrole view --group viewers");
    shop.kubectl("create rolebinding admins --clusterrole admin --group admins");
    let may = |group, what| {
        shop.try_kubectl(&words(&format!("auth can-i {what} --as someone --as-group {group}")), "").is_ok()
    };
    until("each may do its part", || {
        may("storefront-team", "create kcc") && may("admins", "delete kcr") && may("viewers", "list kci")
    });
    assert!(!may("viewers", "create kcc") && !may("admins", "update kcc --subresource status"));
}

#[test]
fn admins_workflows_registrations_and_organizations_do_what_the_page_says() {
    let shop = Shop::new("administration");
    let spec = &mut json!({"deletionPolicy": "Delete", "settings": {"adminPermissionsEnabled": true}});
    for heading in ["Let a team manage its own people", "Disable people", "Let applications register", "Organizations"]
    {
        add(&shop, spec, heading, &[]);
    }
    shop.assert_at_rest();
    let (console, realm) = (&shop.console, &shop.namespace);
    let person = |name: &str, group: &str| {
        let fields = format!(
            "{{username: {name}, enabled: true, email: {name}@acme.example, firstName: A, lastName: B, groups: [{group}]}}"
        );
        console.post("/users", merged(yaml(&fields), "credentials: [{type: password, value: pw}]"));
        console.get(&format!("/users?username={name}"))[0]["id"].text().to_owned()
    };
    let [_, member, other] =
        [("lead", "/leads"), ("member", "/support"), ("other", "")].map(|(name, group)| person(name, group));
    let log_in = |client, name, scope| {
        let form = [
            ("grant_type", "password"),
            ("client_id", client),
            ("username", name),
            ("password", "pw"),
            ("scope", scope),
        ];
        console.grant(realm, &form).unwrap()
    };
    shop.client("portal", "{publicClient: true, directAccessGrantsEnabled: true}");
    let admin_console = format!("/clients/{}", shop.live_client("security-admin-console")["id"].text());
    console.edit(&admin_console, "directAccessGrantsEnabled: true");
    let read = |client, path: &str| {
        let token = log_in(client, "lead", "openid")["access_token"].text().to_owned();
        HTTP.get(format!("{}/admin/realms/{realm}/users{path}", console.url)).bearer_auth(&token).send().unwrap()
    };
    let asked = [("security-admin-console", &member), ("security-admin-console", &other), ("portal", &member)];
    assert_eq!(asked.map(|(client, user)| read(client, &format!("/{user}")).status()), [200, 403, 403]);
    assert_mentions(&read("security-admin-console", "").text().unwrap(), &[&member]);
    console.edit(&admin_console, "directAccessGrantsEnabled: false");

    until("the workflow has begun", || !console.get(&format!("/workflows/scheduled/{member}")).items().is_empty());

    let initial = console.post("/clients-initial-access", yaml("count: 2"))["token"].text().to_owned();
    let register = |uri: &str, token: Option<&str>| {
        let request = HTTP.post(format!("{}/realms/{realm}/clients-registrations/openid-connect", console.url));
        token
            .into_iter()
            .fold(request, |it, token| it.bearer_auth(token))
            .json(&json!({"redirect_uris": [uri]}))
            .send()
            .unwrap()
            .status()
    };
    let (own, token) = ("https://tools.example.com/back", Some(initial.as_str()));
    assert_eq!(
        [register(own, token), register("https://else.example/back", token), register(own, None)],
        [201, 403, 403]
    );

    let organization = format!("/organizations/{}", console.get("/organizations")[0]["id"].text());
    let group = console.get(&format!("{organization}/groups?search=emea"))[0]["id"].text().to_owned();
    console.post(&format!("{organization}/members"), json!(member));
    console.call(reqwest::Method::PUT, &format!("{organization}/groups/{group}/members/{member}"), Value::Null);
    assert_mentions(
        &claims(&log_in("portal", "member", "organization"))["organization"].to_string(),
        &["/purchasing/emea", "buyer"],
    );

    let login = [("KEYCLOAK_USER", "admin"), ("KEYCLOAK_PASSWORD", &console.password)];
    let exported = command(&format!("export --url {} --realm {realm}", console.url), &login, "").out;
    let exported = yaml(exported.split("---\n").nth(1).unwrap());
    for field in ["adminPermissions", "workflows", "authenticatedRegistrationPolicies"] {
        assert_eq!(names(&exported["spec"][field]), names(&spec[field]));
    }
    let exported = merged(exported["spec"].clone(), "external: null").to_string();
    let plan = command(&format!("plan -n {realm} -f - -o json"), &[], &shop.realm_manifest(&exported).to_string());
    // A list that the export spells out in full is written once more.
    let planned = yaml(&plan.out)["resources"][0]["changes"].clone();
    let is_idle = |change: &Value| {
        change["action"] == "update" && change["fields"].items().iter().all(|it| it["old"] == it["new"])
    };
    assert!(plan.code != 1 && planned.items().iter().all(is_idle), "{}{}", plan.out, plan.err);

    let before = comparable(&console.everything());
    console.delete(&format!("/workflows/{}", console.get("/workflows")[0]["id"].text()));
    console.edit(&format!("{organization}/groups/{group}"), "description: Edited");
    console.delete(&format!("/groups/{}", console.get("/group-by-path/support")["id"].text()));
    until("the drift is undone", || {
        !shop.events(SHOP, "DriftRepaired").is_empty() && console.get("/workflows") != json!([])
    });
    shop.until_says("kcr", SHOP, SYNCED);
    shop.assert_at_rest();
    let lasting = |all: Value| merged(all, "users: null");
    let changed = differences("", &lasting(before), &lasting(comparable(&console.everything())));
    // The permission names the group that was made anew.
    assert!(changed.len() == 1 && changed[0].contains("config.resources"), "{changed:?}");
}

#[test]
fn a_broker_is_declared_from_its_metadata_and_logs_a_user_in() {
    let (shop, partner) = (Shop::new("metadata"), Shop::new("partner"));
    let [home, away] = [&shop, &partner].map(|it| format!("{}/realms/{}", it.console.url, it.namespace));
    partner.realm("deletionPolicy: Delete");
    let person = "{username: sam, enabled: true, email: sam@example.com, firstName: S, lastName: M, credentials: [{type: password, value: pw}]}";
    partner.console.post("/users", yaml(person));
    partner.client("shop", &format!("redirectUris: ['{home}/*']"));
    shop.put_secret("brokers", &[("github", "one"), ("company", &partner.client_secret("shop"))]);
    let spec = &mut json!({"deletionPolicy": "Delete"});
    add(&shop, spec, "Log in with GitHub", &[("https://login.example.com", &away)]);
    shop.client("web", &format!("redirectUris: ['{home}/done']"));
    let start =
        format!("{home}/protocol/openid-connect/auth?client_id=web&response_type=code&redirect_uri={home}/done");
    assert_mentions(&browser_login(&format!("{start}&kc_idp_hint=company"), "sam", "pw"), &["/done?", "code="]);

    let metadata = |url: &str| HTTP.get(url).send().unwrap().text().unwrap();
    let saml = json!({"alias": "saml", "providerId": "saml", "metadata": metadata(&format!("{away}/protocol/saml/descriptor"))});
    shop.realm(&json!({"deletionPolicy": "Delete", "identityProviders": [spec["identityProviders"][1], saml], "roles": spec["roles"]}).to_string());
    partner.client_says(
        "saml",
        &json!({"samlMetadata": metadata(&format!("{home}/broker/saml/endpoint/descriptor"))}).to_string(),
        SYNCED,
    );
    partner.console.post("/users", merged(yaml(person), "{username: kim, email: kim@example.com}"));
    let browser = Curl::default();
    let forward = |page: String, field: &str| {
        let value = |name: &str| {
            format!("{name}={}", attribute(page.split_once(&format!("\"{name}\"")).expect(&page).1, "value"))
        };
        browser.visit(&[
            "--data-urlencode",
            &value(field),
            "--data-urlencode",
            &value("RelayState"),
            &attribute(&page, "action"),
        ])
    };
    let page = forward(browser.visit(&[&format!("{start}&kc_idp_hint=saml")]), "SAMLRequest");
    let page = forward(browser.visit(&["-d", "username=kim&password=pw", &attribute(&page, "action")]), "SAMLResponse");
    assert_mentions(&page, &["Update Account Information"]);
    shop.assert_at_rest();

    let before = shop.console.get("/identity-provider/instances/company");
    spec["identityProviders"][1]["metadataUrl"] = json!(format!("{away}/nothing"));
    shop.realm_says(&spec.to_string(), &["MissingReference", "metadataUrl"]);
    assert_eq!(shop.console.get("/identity-provider/instances/company"), before);
}
