//! The rest of a realm: providers, flows, components, users and authorization, on a real Keycloak.

use reqwest::Method;

use crate::support::*;

const NO_LDAP: &str = "ldap://10.244.0.1:1";

#[test]
fn people_log_in_through_a_broker_a_directory_and_an_initial_password() {
    let (shop, ldap) = (Shop::new("logins"), Ldap::start("ldap-s3cret"));
    shop.whole_realm(&ldap.url);
    let (url, realm) = (&shop.console.url, &shop.namespace);
    shop.client("app", "{publicClient: true, directAccessGrantsEnabled: true, redirectUris: ['*']}");
    let roles = |user, password| {
        shop.console.user_token(realm, "app", user, password).map(|token| token["realm_access"]["roles"].clone())
    };
    assert!(names(&roles("lena", "from-ldap").unwrap()).contains(&"clerk"));

    let partner = "{users: [{username: pia, email: pia@example.com, firstName: P, lastName: T, initialPasswordSecretRef: {name: values, key: robot}}]}";
    let manifest = merged(
        shop.realm_manifest(partner),
        &format!("{{metadata: {{name: partner}}, spec: {{realmName: {realm}-partner}}}}"),
    );
    let broker = client_manifest(
        "whole",
        "{realmRef: {name: partner}, redirectUris: ['*'], clientSecretRef: {name: values, key: broker}}",
    );
    shop.apply(list_of([manifest, broker]));
    shop.until_says("kcc", "whole", SYNCED);
    let start = format!(
        "{url}/realms/{realm}/protocol/openid-connect/auth?client_id=app&response_type=code&redirect_uri={url}/done"
    );
    assert_mentions(
        &browser_login(&format!("{start}&kc_idp_hint=partner"), "pia", "robot-s3cret"),
        &["/done?", "&code="],
    );
    let pia = shop.console.get("/users?username=pia&exact=true")[0]["id"].clone();
    assert!(names(&shop.console.get(&format!("/users/{}/role-mappings/realm", pia.text()))).contains(&"clerk"));
    assert_mentions(&browser_login(&start, "robot", "robot-s3cret"), &["/done?", "&code="]);

    let robot = shop.console.get("/users?username=robot&exact=true")[0]["id"].clone();
    shop.console.call(
        Method::PUT,
        &format!("/users/{}/reset-password", robot.text()),
        yaml("{type: password, value: chosen}"),
    );
    shop.put_secret("values", &[SECRET_VALUES[0], SECRET_VALUES[1], ("robot", "later")]);
    shop.realm(&shop.whole_spec(&ldap.url, "settings: {displayName: Renamed}"));
    assert!(roles("robot", "chosen").is_some() && roles("lena", "from-ldap").is_some());

    let form = [
        ("grant_type", "urn:ietf:params:oauth:grant-type:uma-ticket"),
        ("client_id", "api"),
        ("client_secret", &shop.client_secret("api")),
        ("audience", "api"),
    ];
    let may = |permission| shop.console.grant(realm, &[&form[..], &[("permission", permission)]].concat()).is_some();
    assert_eq!([may("orders#read"), may("orders#write")], [true, false]);
    assert!(!shop.operator_log().contains("s3cret"));
}

fn everything(shop: &Shop) -> Value {
    comparable(&shop.console.everything())
}

#[test]
fn every_kind_of_object_is_made_repaired_changed_and_removed_and_rests_in_between() {
    let (shop, ldap) = (Shop::new("whole"), Ldap::start("ldap-s3cret"));
    shop.whole_realm(&ldap.url);
    shop.assert_at_rest();
    let (console, before) = (&shop.console, everything(&shop));
    let id = |list: &str, key: &str, name: &str| console.get(list).with(key, name)["id"].text().to_owned();
    let key = || console.get("/keys")["keys"].with("algorithm", "ES256")["kid"].clone();
    let (first_key, authz) = (key(), format!("/clients/{}/authz/resource-server", id("/clients", "clientId", "api")));

    shop.proxy.set(Line::Down);
    console.edit("/identity-provider/instances/partner", "{displayName: x, config: {clientId: x}}");
    console.delete(&format!(
        "/identity-provider/instances/partner/mappers/{}",
        id("/identity-provider/instances/partner/mappers", "name", "clerks")
    ));
    console.delete(&format!(
        "/authentication/executions/{}",
        id("/authentication/flows/guarded/executions", "providerId", "auth-otp-form")
    ));
    console.edit("/authentication/required-actions/TERMS_AND_CONDITIONS", "enabled: false");
    console.edit(&format!("/components/{}", id("/components", "name", "people")), "config: {usersDn: [dc=x]}");
    console.edit(&format!("/components/{}", id("/components", "name", "curve")), "config: {priority: ['1']}");
    console.edit("/users/profile", "unmanagedAttributePolicy: ENABLED");
    console.delete(&format!("/organizations/{}", id("/organizations", "alias", "acme")));
    console.call(Method::PUT, "/client-policies/policies", yaml("policies: []"));
    console.post("/localization/de", yaml("loginTitle: x"));
    let robot = format!("/users/{}", id("/users?username=robot&exact=true", "username", "robot"));
    console.edit(&robot, "{email: x@example.com, enabled: false}");
    console.delete(&format!("{robot}/groups/{}", id(&format!("{robot}/groups"), "name", "night")));
    console.delete(&format!("{authz}/policy/{}", id(&format!("{authz}/policy"), "name", "read orders")));
    console.edit(&authz, "decisionStrategy: UNANIMOUS");
    shop.until_says("kcr", SHOP, &["Degraded"]);
    shop.proxy.set(Line::Open);
    shop.until_says("kcr", SHOP, SYNCED);
    shop.until_says("kcc", "api", SYNCED);
    assert_eq!(differences("", &before, &everything(&shop)), [""; 0]);
    assert_eq!(key(), first_key);

    let resized = shop.whole_spec(&ldap.url, "{}").replace("P-256", "P-384");
    shop.realm_says(&resized, &["Failed/InvalidSpec", "would replace the key"]);
    assert_eq!(key(), first_key);
    let changes = [
        ("Partner", "Friend"),
        ("FORCE", "IMPORT"),
        ("\"max\":20", "\"max\":30"),
        ("Acme", "Apex"),
        ("Willkommen", "Hallo"),
        ("\"hq\"", "\"annex\""),
        ("[\"strict\"]", "[\"stern\"]"),
        ("\"priority\":50", "\"priority\":51"),
        ("READ_ONLY", "UNSYNCED"),
    ];
    shop.realm(&changes.iter().fold(shop.whole_spec(&ldap.url, "{}"), |spec, (old, new)| spec.replace(old, new)));
    shop.client("api", &WHOLE_CLIENT.replace("/orders/*", "/v2/*").replace("required: true", "required: false"));
    assert_mentions(
        &everything(&shop).to_string(),
        &["Friend", "IMPORT", "\"max\":30", "Apex", "Hallo", "annex", "stern", "\"51\"", "UNSYNCED", "/v2/*"],
    );
    shop.assert_at_rest();

    shop.client("api", "{serviceAccountsEnabled: true, authorization: {scopes: [{name: read}]}}");
    assert_eq!(names(&console.get(&format!("{authz}/scope"))), ["read"]);
    assert!(!console.get(&format!("{authz}/settings")).to_string().contains("orders"));
    shop.client("api", "{}");
    shop.realm("{settings: {organizationsEnabled: true}, removals: {confirmed: [federation people, keyProvider curve, user temp]}}");
    let left = shop.export().to_string();
    let gone = [
        "partner",
        "guarded",
        "passwords",
        "people",
        "curve",
        "pkce\"",
        "Hallo",
        "\"site\"",
        "ADMIN_EDIT",
        "authorizationSettings",
    ];
    assert_eq!(gone.into_iter().filter(|word| left.contains(word)).collect::<Vec<_>>(), [""; 0]);
    assert_eq!(console.get("/organizations"), json!([]));
    assert_eq!(console.get("/authentication/required-actions/TERMS_AND_CONDITIONS")["enabled"], false);
    let users = console.get("/users");
    assert_eq!((users.items().len(), &users[0]["username"], &users[0]["enabled"]), (1, &json!("robot"), &json!(false)));
    shop.assert_at_rest();
}

#[test]
fn a_bound_flow_is_whole_after_every_write_of_its_change() {
    let shop = Shop::new("flows");
    let spec = |last: &str| {
        let steps = format!("[{{authenticator: direct-grant-validate-username, requirement: REQUIRED}}, {{subFlow: inner, requirement: REQUIRED, executions: [
            {{authenticator: direct-grant-validate-password, requirement: REQUIRED}}, {last}]}}]");
        let user = "{username: uma, email: u@example.com, firstName: U, lastName: U, initialPasswordSecretRef: {name: values, key: robot}}";
        format!(
            "{{settings: {{directGrantFlow: mine}}, authenticationFlows: [{{alias: mine, executions: {steps}}}], users: [{user}]}}"
        )
    };
    shop.put_secret("values", &SECRET_VALUES);
    shop.realm(&spec(""));
    shop.client("own", "{publicClient: true, directAccessGrantsEnabled: true, authenticationFlowBindingOverrides: {direct_grant: mine}}");
    let is_whole = || {
        let logs_in = |client, password| shop.console.user_token(&shop.namespace, client, "uma", password).is_some();
        ["admin-cli", "own"].into_iter().all(|client| logs_in(client, "robot-s3cret") && !logs_in(client, "wrong"))
    };
    shop.realm_says(
        // The server has it, and refuses it outside a form.
        &spec("{authenticator: registration-user-creation, requirement: REQUIRED}"),
        &["Failed/Refused", r#"flow "mine""#, "registration-user-creation", "Keycloak answers"],
    );
    assert!(is_whole());

    // A draft that is cut off is built again, so each attempt is given one write more.
    let changed = spec("{authenticator: direct-grant-validate-otp, requirement: DISABLED, config: {a: b}}");
    shop.proxy.set(Line::Down);
    shop.realm_says(&changed, &["Degraded"]);
    for writes in (2..30).step_by(2) {
        shop.proxy.set(Line::DownAfter(writes));
        shop.force("kcr", SHOP);
        until("the line is cut, or the change is made", || {
            shop.proxy.line() == Line::Down || shop.get("kcr", SHOP).is("Ready")
        });
        assert!(is_whole(), "after {writes} writes");
        if shop.get("kcr", SHOP).is("Ready") {
            break;
        }
    }
    assert!(shop.get("kcr", SHOP).is("Ready"));
    shop.proxy.set(Line::Open);
    shop.until_says("kcc", "own", SYNCED);
    let tells_of_the_cut = |line: &str| line.contains("may have written") && line.contains("mine");
    assert!(shop.operator_log().lines().any(tells_of_the_cut));
    let export = shop.export();
    assert_eq!(export["authenticationFlows"].with("alias", "inner")["authenticationExecutions"].items().len(), 2);
    assert!(export["directGrantFlow"] == "mine" && !export.to_string().contains("~next"));
    assert_eq!(shop.events(SHOP, "DriftRepaired"), [""; 0]);

    // A client that no resource declares is bound anew too.
    shop.patch("kcc", "own", "spec: {deletionPolicy: Retain}");
    shop.kubectl("delete kcc own");
    shop.realm(&spec(""));
    assert!(is_whole());
}

#[test]
fn an_export_changes_nothing_where_it_came_from_and_makes_the_same_realm_elsewhere() {
    let (shop, ldap) = (Shop::new("round-trip"), Ldap::start("ldap-s3cret"));
    shop.whole_realm(&ldap.url);
    let (console, secret) = (&shop.console, shop.client_secret("api"));
    // What people do in the console, also to Keycloak's own objects.
    console.post(
        "/clients",
        yaml("{clientId: 'https://sp/x', protocol: saml, attributes: {saml.client.signature: 'false'}}"),
    );
    console.post("/clients", yaml("{clientId: Spa, protocol: openid-connect, publicClient: true, redirectUris: ['https://a/*'], webOrigins: [], defaultClientScopes: [basic]}"));
    console.edit(&format!("/clients/{}", shop.live_client("account")["id"].text()), "description: Ours");
    console.edit("/roles/offline_access", "description: Ours");
    let otp = console.get("/authentication/flows/browser/executions").with("providerId", "auth-spnego").clone();
    console.call(Method::PUT, "/authentication/flows/browser/executions", merged(otp, "requirement: ALTERNATIVE"));
    shop.patch("kcr", SHOP, "spec: {deletionPolicy: Retain}");
    shop.patch("kcc", "api", "spec: {deletionPolicy: Retain}");
    shop.kubectl("delete kcc/api kcr/shop secret/api-credentials");
    let before = everything(&shop);

    let login = [("KEYCLOAK_USER", console.username.as_str()), ("KEYCLOAK_PASSWORD", &console.password)];
    let export = || {
        command(
            &format!("export --url {} --realm {} --user robot --user temp", shop.proxy.url, shop.namespace),
            &login,
            "",
        )
    };
    let Ran { code, out, err } = export();
    assert_eq!(code, 0, "{err}");
    assert_mentions(
        &err,
        &["config.clientSecret is a secret", "config.bindCredential is a secret", "users are left out"],
    );
    assert!(
        !out.contains(MASK)
            && !out.contains("s3cret")
            && !out.contains(&secret)
            && !out.contains("k8s.bnerd.com/declared")
    );
    assert!(out.lines().count() < 520, "{out}");
    assert_eq!(out, export().out);

    let apply = || {
        shop.apply(&out);
        until("all is in step", || {
            ["kcr", "kcc"].iter().flat_map(|kind| shop.list(kind, "")).all(|resource| resource.is("Ready"))
        });
    };
    shop.put_secret("keycloak-admin", &[("username", &console.username), ("password", &console.password)]);
    let plan = command(&format!("plan -n {} -f - -o json", shop.namespace), &[], &out);
    assert_eq!(
        plan.out.matches("\"field\"").count(),
        plan.out.matches("k8s.bnerd.com/owner").count(),
        "{}{}",
        plan.out,
        plan.err
    );
    apply();
    assert_eq!(differences("", &before, &everything(&shop)), [""; 0]);
    assert_eq!(shop.live_client("api")["secret"], secret);

    shop.kubectl("delete kcc,kcr --all");
    console.delete("");
    // The two secrets that the export has listed as left out.
    let with_secrets = out
        .replace("alias: partner\n", "alias: partner\n    secretConfig: {clientSecret: {name: values, key: broker}}\n")
        .replace("name: people\n", "name: people\n    secretConfig: {bindCredential: {name: values, key: ldap}}\n");
    shop.apply(with_secrets);
    until("all is in step", || {
        ["kcr", "kcc"].iter().flat_map(|kind| shop.list(kind, "")).all(|resource| resource.is("Ready"))
    });
    assert_eq!(differences("", &before, &everything(&shop)), [""; 0]);
}

const MASK: &str = "**********";

#[test]
fn the_plan_is_what_is_then_done() {
    let shop = Shop::new("plan");
    let values = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "values"}, "stringData": {"broker": "a-s3cret", "ldap": "b-s3cret", "robot": "c-s3cret"}});
    let whole = shop.whole_spec(NO_LDAP, "{userFederation: null}");
    let smaller = shop
        .whole_spec(NO_LDAP, "{userFederation: null, organizations: null, users: null, settings: {displayName: Less}, removals: {confirmed: [user temp]}}");
    let plan = |options: &str, manifests: &Value| {
        command(&format!("plan -n {} -f - {options}", shop.namespace), &[], &manifests.to_string())
    };

    for (realm, client, shows) in [
        (&whole, WHOLE_CLIENT, &["+ realm\n", "+ flow \"guarded\"", "config.clientSecret: \"**********\""][..]),
        (
            &smaller,
            &WHOLE_CLIENT.replace("api.example", "v2.example"),
            &["displayName: \"Whole\" -> \"Less\"", "- organization \"acme\"", "enabled: true -> false"],
        ),
    ] {
        let manifests = list_of([values.clone(), shop.realm_manifest(realm), client_manifest("api", client)]);
        let (logged, _) = (shop.operator_log().len(), shop.proxy.reset());
        let (text, data) = (plan("", &manifests), plan("--output json", &manifests));
        assert_eq!((text.code, shop.proxy.writes().len()), (2, 0), "{}{}", text.out, text.err);
        assert_mentions(&text.out, shows);
        assert!(!text.out.contains('\x1b') && !(text.out + &data.out).contains("s3cret"));

        shop.apply(&manifests);
        shop.until_says("kcr", SHOP, SYNCED);
        shop.until_says("kcc", "api", SYNCED);
        let report = yaml(&data.out);
        let changes = report["resources"].items().iter().flat_map(|resource| resource["changes"].items());
        let planned = changes.flat_map(|change| {
            let fields = change["fields"]
                .items()
                .iter()
                .filter(|_| change["action"] == "update")
                .map(|field| field["field"].text());
            fields.chain([""]).map(|field| format!("{} {} {field}", change["action"].text(), change["object"].text()))
        });
        let log = shop.operator_log();
        let done = log[logged..].lines().filter_map(|line| line.split_once(" change=")).flat_map(|(_, quoted)| {
            let change: String = serde_json::from_str(quoted).unwrap();
            let (object, fields) =
                change.strip_suffix(')').and_then(|change| change.rsplit_once(" (")).unwrap_or((&change, ""));
            fields.split(", ").chain([""]).map(|field| format!("{object} {field}")).collect::<Vec<_>>()
        });
        let [planned, done] = [planned.collect::<std::collections::BTreeSet<_>>(), done.collect()];
        assert_eq!(planned.symmetric_difference(&done).collect::<Vec<_>>(), [""; 0]);
        assert_eq!(plan("", &manifests).code, 0);
    }
    let broken = plan("", &client_manifest("new", "defaultClientScopes: [nope]"));
    assert!(broken.code == 1 && broken.out.contains(r#"clientScope "nope" does not exist"#));
}

#[test]
fn the_plan_reaches_an_instance_by_port_forward_and_says_what_a_version_would_do() {
    let home = &SHARED.0;
    let instance = |spec: &str| resource("KeycloakInstance", KC, merged(home.instance()["spec"].clone(), spec));
    let plan = |manifest: Value| command(&format!("plan -n {} -f -", home.namespace), &[], &manifest.to_string());
    let series = VERSION.rsplit_once('.').unwrap().0;
    for (spec, code, says) in [
        ("{}".to_owned(), 0, ["none:", VERSION.as_str()]),
        (format!("image: keycloak:{series}.99"), 2, ["roll:", ".99 can run beside"]),
        ("image: keycloak:27.0.0".to_owned(), 2, ["drain:", "version: 27.0.0"]),
        ("image: keycloak:26.0.0".to_owned(), 1, ["blocked:", "26.0.0 is below"]),
        ("replicas: 3".to_owned(), 2, ["scale:", "becomes 3"]),
    ] {
        let ran = plan(instance(&spec));
        assert_mentions(&(ran.out + &ran.err), &says);
        assert_eq!(ran.code, code);
    }
    let ran = plan(resource(
        "KeycloakRealm",
        "master",
        yaml("{instanceRef: {name: kc}, adopt: true, settings: {displayName: Ours}}"),
    ));
    assert_mentions(&(ran.out + &ran.err), &[r#"displayName: "Keycloak" -> "Ours""#]);
}
