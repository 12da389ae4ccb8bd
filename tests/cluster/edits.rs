//! Edits that could lose data, or leave access that the spec no longer grants.

use reqwest::Method;

use crate::support::*;

#[test]
fn a_new_name_is_held_until_it_is_a_rename_and_users_then_keep_all_they_had() {
    let (shop, ldap) = (Shop::new("renames"), Ldap::start("ldap-s3cret"));
    let (console, whole) = (&shop.console, yaml(&shop.whole_spec(&ldap.url, "{}")));
    let spec = |names: &str, more: &str| {
        let named = |object: &Value| json!([merged(object.clone(), names)]);
        let directory = named(&merged(whole["userFederation"][0].clone(), "mappers: null"));
        let brokers = yaml("[{alias: old, providerId: github}]");
        let spec = json!({"roles": named(&json!({})), "groups": named(&json!({})), "userFederation": directory, "identityProviders": brokers});
        merged(spec, more).to_string()
    };
    shop.put_secret("values", &SECRET_VALUES);
    shop.realm(&spec("name: old", "{}"));
    console.post(
        "/users",
        yaml("{username: ann, groups: [/old], federatedIdentities: [{identityProvider: old, userId: a, userName: a}]}"),
    );
    let (ann, lena) = (shop.user_path("ann"), shop.user_path("lena"));
    console.post(&format!("{ann}/role-mappings/realm"), json!([console.get("/roles/old")]));

    let losses = ["role old: 1 user", "group old: 1 member", "federation old: the users that were imported"];
    shop.realm_says(
        &spec("name: new", "{}"),
        &[&["Failed/RemovalHeld", "renamedFrom", "spec.removals.confirmed"], &losses[..]].concat(),
    );
    assert!(console.get("/roles/new").is_object() && console.get("/roles/old").is_object());

    // The new ones make way for the old. Nobody can tell whom the new directory has imported.
    shop.realm_says(&spec("{name: new, renamedFrom: old}", "{}"), &["Failed/RemovalHeld", "federation new"]);
    shop.realm(&spec("{name: new, renamedFrom: old}", "removals: {confirmed: [federation new]}"));
    let renamed = "{name: new, renamedFrom: old}";
    shop.realm(&spec(renamed, "{}"));
    assert_eq!(names(&console.get(&format!("{ann}/groups"))), ["new"]);
    assert!(names(&console.get(&format!("{ann}/role-mappings/realm"))).contains(&"new"));
    assert_eq!(shop.user_path("lena"), lena);
    let moved = "groups: [{name: top, subGroups: [{name: inner, renamedFrom: /new}]}]";
    shop.realm(&spec(renamed, moved));
    assert_eq!(console.get(&format!("{ann}/groups"))[0]["path"], "/top/inner");
    shop.assert_at_rest();

    let with_broker = |broker: &str| {
        spec(renamed, &format!("{{{moved}, identityProviders: [{{providerId: github, alias: new, {broker}}}]}}"))
    };
    shop.realm_says(&with_broker(""), &["RemovalHeld", "identityProvider old: 1 linked account"]);
    shop.realm_says(&with_broker("renamedFrom: old"), &["InvalidSpec", "Keycloak cannot change an alias"]);
    shop.realm_says(
        &with_broker("secretConfig: {clientSecret: {name: nope, key: k}}"),
        &["RemovalHeld", "The Secret nope does not exist"],
    );
    assert_eq!(console.get(&format!("{ann}/federated-identity"))[0]["identityProvider"], "old");

    let careful = |confirmed| spec(renamed, &format!("{{groups: null, removals: {{confirmed: [{confirmed}]}}}}"));
    shop.realm_says(&careful(""), &["RemovalHeld", "group top: 1 member"]);
    let plan = command(
        &format!("plan -n {} -f -", shop.namespace),
        &[],
        &shop.realm_manifest(&careful("group top")).to_string(),
    );
    assert_mentions(&plan.out, &["- group \"top\"", "destroys 1 member"]);
    shop.realm(&careful("group top"));
    assert_eq!(shop.events(SHOP, "Removed")[1..], ["Removed group top: 1 member."]);
    assert_eq!(shop.events(SHOP, "DriftRepaired"), [""; 0]);
}

#[test]
fn a_declared_user_takes_over_no_account_and_one_that_is_refused_is_named() {
    let shop = Shop::new("users");
    shop.realm("{}");
    shop.console.post("/users", yaml("{username: ops, enabled: true}"));
    let ops = |more| {
        format!(
            "users: [{{username: ops, removalPolicy: Delete, roles: {{client: {{realm-management: [realm-admin]}}}}, {more}}}]"
        )
    };
    let is_admin =
        || shop.console.get(&format!("{}/role-mappings", shop.user_path("ops"))).to_string().contains("realm-admin");
    shop.proxy.reset();
    shop.realm_says(&ops(""), &["Failed/Conflict", r#"user "ops""#, "adopt: true"]);
    shop.realm("{}");
    assert_eq!((shop.proxy.writes().len(), is_admin()), (0, false));
    shop.realm(&ops("adopt: true"));
    assert!(is_admin());
    shop.realm_says("{}", &["Failed/RemovalHeld", "user ops: the account"]);
    assert!(!is_admin() && shop.console.get(&shop.user_path("ops"))["enabled"] == false);
    shop.realm("removals: {confirmed: [user ops]}");

    let users = "users: [{username: good, removalPolicy: Delete}, {username: 'b<d', email: nonsense}]";
    shop.realm_says(users, &["Failed/Refused", r#"user "b<d""#, "invalid-email"]);
    shop.realm("removals: {confirmed: [user good]}");
    assert_eq!(shop.console.get("/users"), json!([]));

    let emails = |ann, bob| {
        format!("users: [{{username: ann, email: {ann}@example.com}}, {{username: bob, email: {bob}@example.com}}]")
    };
    shop.realm(&emails("a", "b"));
    shop.realm(&emails("b", "a"));
    assert_eq!(shop.console.get(&shop.user_path("ann"))["email"], "b@example.com");
}

#[test]
fn a_policy_that_leaves_a_permission_no_longer_grants() {
    let shop = Shop::new("permission");
    shop.realm("{}");
    let spec = |applied: &str| {
        format!("{{serviceAccountsEnabled: true, authorization: {{scopes: [{{name: see}}], resources: [{{name: r, scopes: [see]}}],
            policies: [{{name: p, type: client, config: {{clients: [api]}}}}],
            permissions: [{{name: q, type: scope, config: {{scopes: [see], {applied}}}}}]}}}}")
    };
    let may_see = |applied| {
        shop.client("api", &spec(applied));
        let (grant, secret) =
            (("grant_type", "urn:ietf:params:oauth:grant-type:uma-ticket"), shop.client_secret("api"));
        let form =
            [grant, ("client_id", "api"), ("client_secret", &secret), ("audience", "api"), ("permission", "r#see")];
        shop.console.grant(&shop.namespace, &form).is_some()
    };
    assert_eq!(["applyPolicies: [p]", ""].map(may_see), [true, false]);
    shop.assert_at_rest();
    assert_eq!(shop.client("api", "publicClient: true")["publicClient"], true);
}

#[test]
fn a_field_that_leaves_a_directorys_own_mapper_goes_back_to_keycloaks_value() {
    let shop = Shop::new("ldap-mappers");
    let directory = yaml(&shop.whole_spec("ldap://10.244.0.1:1", "{}"))["userFederation"][0].clone();
    let with = |mappers: Value| {
        json!({"userFederation": [merged(directory.clone(), &json!({"mappers": mappers}).to_string())]}).to_string()
    };
    let mappers = || {
        let directory = &shop.export()["components"]["org.keycloak.storage.UserStorageProvider"][0];
        directory["subComponents"]["org.keycloak.storage.ldap.mappers.LDAPStorageMapper"].clone()
    };
    shop.put_secret("values", &SECRET_VALUES);
    shop.realm(&with(json!([])));
    let before = mappers();
    let changed = before.items().iter().map(|mapper| {
        let flip = |value: &Value| match value[0].text() {
            "true" => "false",
            "false" => "true",
            _ => "other",
        };
        let config: Value =
            mapper["config"].as_object().unwrap().iter().map(|(key, value)| (key.clone(), flip(value))).collect();
        json!({"name": mapper["name"], "providerId": mapper["providerId"], "config": config})
    });
    shop.realm(&with(changed.collect()));
    assert_eq!(mappers().with("name", "email")["config"]["ldap.attribute"], json!(["other"]));
    shop.realm(&with(json!([])));
    assert_eq!(differences("", &comparable(&before), &comparable(&mappers())), [""; 0]);
}

#[test]
fn an_organization_sees_every_broker_and_takes_changes_in_the_order_that_keycloak_wants() {
    let shop = Shop::new("brokers");
    let brokers: Value =
        (1..=260).map(|number| json!({"alias": format!("b{number:03}"), "providerId": "github"})).collect();
    let spec = |one: &str, other: &str| {
        format!(
            "{{settings: {{organizationsEnabled: true}}, identityProviders: {brokers}, organizations: [{{alias: a, {one}}}, {{alias: b, {other}}}]}}"
        )
    };
    let holders = || {
        let all = shop.console.get("/organizations");
        let id = shop.console.get("/identity-provider/instances/b260")["organizationId"].clone();
        all.with("id", id.text())["alias"].text().to_owned()
    };
    let (first, second) = ("name: One, domains: [{name: one.example}]", "name: Two, domains: [{name: two.example}]");
    let linked = format!("{first}, identityProviders: [b260]");
    shop.realm(&spec(&linked, second));
    assert_eq!(holders(), "a");
    shop.realm(&spec(second, &linked));
    assert_eq!(
        (holders().as_str(), &shop.console.get("/organizations").with("alias", "b")["name"]),
        ("b", &json!("One"))
    );
    // Keycloak only takes the provider's domain once it has moved.
    let routed = |spec: String, domain: &str| {
        spec.replace(r#""alias":"b260""#, &format!(r#""alias":"b260","config":{{"kc.org.domain":"{domain}"}}"#))
    };
    shop.realm(&routed(spec(second, &linked), "one.example"));
    shop.realm(&routed(spec(&format!("{second}, identityProviders: [b260]"), first), "two.example"));
    assert_eq!(holders(), "a");
    shop.realm(&spec(second, first));
    assert_eq!(holders(), "");
    assert_eq!(shop.warnings(), [""; 0]);
}

#[test]
fn awkward_names_work_or_are_refused_at_apply_time() {
    let shop = Shop::new("names");
    let groups =
        "groups: [{name: sky/team}, {name: sky, subGroups: [{name: team}]}], localizations: [{locale: de, texts: {}}]";
    for (path, name) in [("/sky~/team", "sky/team"), ("/sky/team", "team")] {
        shop.realm(&format!("{{{groups}, defaultGroups: [{path}], users: [{{username: ann, groups: [{path}]}}]}}"));
        shop.client("api", &format!("{{serviceAccountsEnabled: true, serviceAccount: {{groups: [{path}]}}}}"));
        let lists = ["ann", "service-account-api"].map(|user| format!("{}/groups", shop.user_path(user)));
        for list in lists.into_iter().chain(["/default-groups".to_owned()]) {
            assert_eq!(names(&shop.console.get(&list)), [name], "{list}");
        }
    }
    shop.assert_at_rest();
    assert_eq!(shop.warnings(), [""; 0]);

    let dots = shop.realm_manifest("identityProviders: [{alias: '..', providerId: github}]");
    assert_mentions(&shop.try_kubectl(&words("apply -f -"), &dots.to_string()).unwrap_err(), &["a URL cannot name"]);
    let longest = "a".repeat(253);
    let client = shop.client_says(&longest, "{clientId: long, serviceAccountsEnabled: true}", SYNCED);
    assert!(shop.token("long", &shop.secret(client["status"]["secretName"].text(), "client-secret")).is_some());
}

#[test]
fn a_role_that_a_client_renames_leaves_the_realm_ready_and_its_return_is_no_drift() {
    let shop = Shop::new("lost-role");
    shop.apply(client_manifest("api", "roles: [{name: read}]"));
    shop.realm("groups: [{name: staff, roles: {client: {api: [read]}}}]");
    shop.client("app", "scopeMappings: {client: {api: [read]}}");
    for roles in ["{name: look, renamedFrom: read}", "{name: read, renamedFrom: look}"] {
        shop.client("api", &format!("roles: [{roles}]"));
        shop.assert_at_rest();
        assert!(shop.get("kcc", "app").is("Ready") && !shop.get("kcr", SHOP).is("ReferencesLost"));
    }
    let renamed = "{roles: [{name: view}], removals: {confirmed: [role read]}}";
    shop.client_says(
        "api",
        "roles: [{name: view}]",
        &["Failed/RemovalHeld", "role read: 2 objects that this spec does not declare"],
    );
    shop.client("api", renamed);
    shop.until_says("kcc", "app", &["Pending/MissingReference", r#"role "read""#]);
    let realm = shop.until_says("kcr", SHOP, &["Ready/Synced", "ReferencesLost"]);
    assert_mentions(realm.condition("ReferencesLost")["message"].text(), &[r#"group "staff""#, r#"role "read""#]);

    shop.client("api", "roles: [{name: read}]");
    shop.until_says("kcc", "app", SYNCED);
    until("the realm has its mapping again", || !shop.get("kcr", SHOP).is("ReferencesLost"));
    assert_eq!(shop.export()["groups"][0]["clientRoles"], yaml("api: [read]"));
    assert_eq!([SHOP, "api", "app"].map(|name| shop.events(name, "DriftRepaired")).concat(), [""; 0]);
}

#[test]
fn a_steps_secret_is_never_replaced_by_its_mask() {
    let shop = Shop::new("masks");
    let spec = |description: &str, config: &str| {
        let step = format!("{{authenticator: registration-recaptcha-action, requirement: REQUIRED, {config}}}");
        let form = format!(
            "{{subFlow: form, authenticator: registration-page-form, requirement: REQUIRED, executions: [{step}]}}"
        );
        format!("authenticationFlows: [{{alias: join, description: {description}, executions: [{form}]}}]")
    };
    // The admin API would show the mask in any case.
    let stored = || {
        let config = shop.console.get("/authentication/flows/join/executions")[1]["authenticationConfig"].clone();
        let entry = format!("name = 'secret.key' and authenticator_id = '{}'", config.text());
        sql(&SHARED.0.database(), &format!("select value from authenticator_config_entry where {entry}"))
    };
    for (description, value) in [("one", "first"), ("two", "first"), ("two", "second")] {
        shop.realm(&spec(description, &format!("config: {{site.key: a, secret.key: {value}}}")));
        assert_eq!(stored(), value);
    }
    shop.realm_says(&spec("two", "config: {site.key: b}"), &["Failed/InvalidSpec", "secret.key", "would lose"]);
    shop.put_secret("captcha", &[("key", "third-s3cret")]);
    shop.realm(&spec("two", "config: {site.key: b}, secretConfig: {secret.key: {name: captcha, key: key}}"));
    assert_eq!(stored(), "third-s3cret");
    shop.put_secret("captcha", &[("key", "fourth-s3cret")]);
    until("the new value is written", || stored() == "fourth-s3cret");
    shop.run_reconciles(1);
    shop.assert_at_rest();

    // The same sub-flow under another flow, with no renamedFrom.
    shop.realm(&spec("two", "config: {site.key: b}").replace("alias: join", "alias: other"));
    assert!(shop.console.get("/authentication/flows").with("alias", "join").is_null());
    assert!(!shop.operator_log().contains("s3cret"));
}

#[test]
fn a_damaged_inventory_stops_the_writes_until_it_is_mended() {
    let shop = Shop::new("inventory");
    shop.realm("roles: [{name: a}]");
    let whole = shop.console.get("");
    shop.console.edit("", "attributes: {k8s.bnerd.com/declared: '[[[[\"ro'}");
    shop.realm_says("roles: [{name: b}]", &["Failed/InventoryUnreadable"]);
    assert!(shop.console.get("/roles/b").is_null());
    shop.console.call(Method::PUT, "", whole);
    shop.until_says("kcr", SHOP, SYNCED);
    assert!(shop.console.get("/roles/a").is_null());
}
