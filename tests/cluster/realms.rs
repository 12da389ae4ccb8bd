//! Realms on a real Keycloak.

use crate::support::*;

const WHOLE: &str = r#"
settings:
  displayName: Shop
  registrationAllowed: true
  accessTokenLifespan: "120"
  sslRequired: NONE
  passwordPolicy: length(8)  and digits(1)
  otpPolicyDigits: 8
  internationalizationEnabled: true
  supportedLocales: [fr, de, en]
  attributes: {team: shop, level: 3}
  browserSecurityHeaders: {xFrameOptions: DENY}
roles:
  - {name: customer, description: Buys, attributes: {tier: [a, b], floor: 1}}
  - {name: "a/b c%ü", composites: {realm: [customer], client: {account: [view-profile]}}}
defaultRoles: {realm: [customer]}
groups:
  - name: staff
    attributes: {site: hq}
    roles: {realm: [customer]}
    subGroups:
      - {name: in/out, subGroups: [{name: nächte, roles: {client: {web: [editor]}}}]}
defaultGroups: ["/staff/in~/out"]
clientScopes:
  - name: groups
    attributes: {include.in.token.scope: true}
    protocolMappers: [{name: groups, protocolMapper: oidc-group-membership-mapper, config: {claim.name: groups, access.token.claim: true}}]
    scopeMappings: {realm: [customer]}
  - name: profile
    protocolMappers: [{name: site, protocolMapper: oidc-usermodel-attribute-mapper, config: {user.attribute: site, claim.name: site}}]
defaultOptionalClientScopes: [groups]
"#;

#[test]
fn what_is_declared_appears_and_goes_again_and_the_rest_stays() {
    let shop = Shop::new("realm");
    shop.realm_says(WHOLE, &["Pending/MissingReference", r#"client "web" > role "editor" does not exist"#]);
    shop.client("web", "roles: [{name: editor}]");
    shop.until_says("kcr", SHOP, SYNCED);
    let made = shop.export();
    assert_eq!(
        [&made["displayName"], &made["accessTokenLifespan"], &made["otpPolicyDigits"]],
        [&json!("Shop"), &json!(120), &json!(8)]
    );
    assert_eq!((&made["attributes"]["level"], &made["adminEventsEnabled"]), (&json!("3"), &json!(true)));
    assert_eq!(made["attributes"]["adminEventsExpiration"], "604800");
    assert_eq!(
        made["roles"]["realm"].with("name", "a/b c%ü")["composites"],
        yaml("{realm: [customer], client: {account: [view-profile]}}")
    );
    assert_eq!(made["groups"][0]["subGroups"][0]["subGroups"][0]["clientRoles"], yaml("web: [editor]"));
    assert_eq!(made["defaultGroups"], json!(["/staff/in/out"]));
    assert!(names(&made["defaultOptionalClientScopes"]).contains(&"groups"));
    assert_eq!(made["scopeMappings"].with("clientScope", "groups")["roles"], json!(["customer"]));
    shop.assert_at_rest();

    shop.console.post("/roles", yaml("name: by-hand"));
    shop.console.post("/groups", yaml("name: by-hand"));
    shop.console.edit("", "{rememberMe: true, attributes: {other: x}}");
    // The client got it from the realm, and would not get it again.
    shop.realm_says("roles: [{name: customer}]", &["RemovalHeld", "clientScope groups", r#"client "web""#]);
    shop.realm("{roles: [{name: customer}], removals: {confirmed: [clientScope groups]}}");
    let left = shop.export();
    let default_role = format!("default-roles-{}", shop.namespace);
    assert_eq!(
        names(&left["roles"]["realm"]),
        ["by-hand", "customer", &default_role, "offline_access", "uma_authorization"]
    );
    assert_eq!(left["roles"]["realm"].with("name", "customer")["attributes"], json!({}));
    assert_eq!(
        names(&left["roles"]["realm"].with("name", &default_role)["composites"]["realm"]),
        ["offline_access", "uma_authorization"]
    );
    assert_eq!(names(&left["groups"]), ["by-hand"]);
    assert!(left["clientScopes"].with("name", "groups").is_null());
    let profile = names(&left["clientScopes"].with("name", "profile")["protocolMappers"]);
    assert!(profile.contains(&"username") && !profile.contains(&"site"));
    assert_eq!(
        [&left["accessTokenLifespan"], &left["registrationAllowed"], &left["rememberMe"]],
        [&json!(300), &json!(false), &json!(true)]
    );
    assert_eq!(
        (left["displayName"].text(), left["attributes"]["team"].text(), left["attributes"]["other"].text()),
        ("", "", "x")
    );
    assert_eq!(left["browserSecurityHeaders"]["xFrameOptions"], "SAMEORIGIN");
    shop.assert_at_rest();
}

#[test]
fn a_bad_setting_is_named_and_nothing_is_lost() {
    let shop = Shop::new("bad-realm");
    shop.realm("roles: [{name: kept}]");
    for (spec, says) in [
        ("settings: {registrationAlowed: false}", &["Failed/Refused", "registrationAlowed"][..]),
        ("settings: {accessTokenLifespan: -5}", &["Failed/InvalidSpec", "spec.settings.accessTokenLifespan"]),
        ("settings: {sslRequired: sometimes}", &["Failed/InvalidSpec", "all, external or none"]),
        ("settings: {browserFlow: nope}", &["MissingReference", "browserFlow", r#"flow "nope""#]),
        ("settings: {loginTheme: nope}", &["Failed/InvalidSpec", "loginTheme", "keycloak.v2"]),
        ("settings: {eventsListeners: [nope]}", &["Failed/InvalidSpec", "eventsListeners", "jboss-logging"]),
        ("settings: {passwordPolicy: nope(1)}", &["Failed/Refused", "passwordPolicy"]),
        ("settings: {smtpServer: {password: hunter2}}", &["Failed/InvalidSpec", "smtpPasswordSecretRef"]),
        ("settings: {duplicateEmailsAllowed: true, loginWithEmailAllowed: true}", &["Failed/NotKept", "Allowed"]),
        ("groups: [{name: a, subGroups: [{nam: b}]}]", &["Failed/InvalidSpec", "subGroups[0]", "nam"]),
        ("groups: [{name: a}, {name: a}]", &["Failed/InvalidSpec", r#"group "a" is declared twice"#]),
        ("defaultRoles: {realm: [nope]}", &["MissingReference", r#"role "nope" does not exist"#]),
    ] {
        shop.realm_says(&format!("{spec}\nroles: [{{name: kept}}]"), says);
    }
    assert!(!shop.console.get("/roles/kept").is_null());
    shop.realm("{}");
    assert!(!shop.operator_log().contains("hunter2"));
}

#[test]
fn the_smtp_password_costs_one_write_and_survives_others() {
    let (shop, mail) = (Shop::new("smtp"), Mail::start());
    let spec = |name: &str| {
        let server = format!("{{host: {NODE}, port: {}, from: shop@example.com, auth: true, user: shop}}", mail.port);
        format!(
            "{{settings: {{displayName: {name}, smtpServer: {server}}}, smtpPasswordSecretRef: {{name: smtp, key: password}}}}"
        )
    };
    shop.realm_says(&spec("One"), &["Pending/MissingSecret", "smtpServer.password", "The Secret smtp does not exist"]);
    shop.put_secret("smtp", &[("password", "first\n")]);
    shop.until_says("kcr", SHOP, SYNCED);
    shop.console.post("/users", yaml("{username: ann, email: ann@example.com, enabled: true}"));
    let send = format!("/users/{}/send-verify-email", shop.console.get("/users")[0]["id"].text());
    let password_in_use = || {
        shop.console.call(reqwest::Method::PUT, &send, Value::Null);
        mail.passwords.recv().unwrap()
    };
    assert_eq!(password_in_use(), "first");
    shop.proxy.reset();
    shop.run_reconciles(10);
    assert_eq!(shop.proxy.writes().len(), 0);

    shop.put_secret("smtp", &[("password", "second")]);
    until("the new password is sent", || password_in_use() == "second");
    shop.realm(&spec("Two"));
    shop.run_reconciles(1);
    assert_eq!((shop.proxy.writes().len(), password_in_use().as_str()), (2, "second"));
    assert!(!format!("{}{}", shop.operator_log(), shop.get("kcr", SHOP)).contains("second"));
}

#[test]
fn a_write_that_is_overwritten_before_it_is_read_back_is_made_again() {
    let shop = Shop::with_flags("overwritten", "--drift-interval 1h");
    shop.realm("{}");

    shop.proxy.set(Line::Swallow);
    shop.realm("settings: {displayName: Shop}");
    assert_eq!(shop.console.get("")["displayName"], "Shop");
    until("the realm was taken for not kept", || !shop.events(SHOP, "NotKept").is_empty());

    shop.proxy.set(Line::Swallow);
    assert_eq!(shop.client("web", "name: Web")["name"], "Web");
    until("the client was taken for not kept", || !shop.events("web", "NotKept").is_empty());
}

#[test]
fn drift_is_repaired_through_events_or_the_drift_check_or_only_reported() {
    let shop = Shop::with_flags("drift", "--drift-interval 1h");
    let spec = |more: &str| merged(yaml("{settings: {displayName: Shop}, roles: [{name: a}]}"), more).to_string();
    shop.realm(&spec("{}"));
    shop.console.edit("", "displayName: Edited");
    shop.console.delete("/roles/a");
    until("both are repaired", || {
        shop.console.get("")["displayName"] == "Shop" && !shop.console.get("/roles/a").is_null()
    });
    until("Events name them", || {
        let events = shop.events(SHOP, "DriftRepaired").concat();
        events.contains("realm (displayName)") && events.contains(r#"role "a""#)
    });

    shop.realm(&spec("driftPolicy: Report"));
    shop.proxy.reset();
    shop.console.edit("", "displayName: Edited");
    until("it is reported", || {
        shop.get("kcr", SHOP).condition("Drifted")["message"].text().contains("realm (displayName)")
    });
    assert_eq!(shop.proxy.writes().len(), 0);
    assert!(shop.realm(&spec("{driftPolicy: Report, settings: {rememberMe: true}}")).is("Drifted"));
    assert_eq!(
        (&shop.console.get("")["displayName"], &shop.console.get("")["rememberMe"]),
        (&json!("Edited"), &json!(true))
    );

    assert!(!shop.realm(&spec("settings: {adminEventsEnabled: false}")).is("Drifted"));
    shop.proxy.reset();
    shop.start("--drift-interval 3s");
    until("the new operator has compared twice", || shop.proxy.count("partial-export") > 1);
    shop.console.call(reqwest::Method::PUT, "", yaml("{displayName: Edited, attributes: {}}"));
    until("the drift check has put back the name and the erased owner", || {
        let realm = shop.console.get("");
        realm["displayName"] == "Shop"
            && realm["attributes"]["k8s.bnerd.com/owner"] == format!("{}/shop", shop.namespace)
    });
}

#[test]
fn an_existing_realm_is_a_conflict_until_adopted_and_is_then_retained() {
    let shop = Shop::new("adopt");
    SHARED.1.post("", json!({"realm": shop.namespace, "enabled": true, "displayName": "Old"}));
    shop.apply(client_manifest("web", "{}"));
    shop.realm_says("settings: {displayName: New}", &["Failed/Conflict", "spec.adopt"]);
    shop.until_says("kcc", "web", &["Pending/WaitingForRealm"]);
    assert_eq!(shop.proxy.writes().len(), 0);
    shop.realm("{adopt: true, settings: {displayName: New}}");
    shop.until_says("kcc", "web", SYNCED);

    shop.apply(merged(shop.realm_manifest("{adopt: true, deletionPolicy: Delete}"), "metadata: {name: rival}"));
    shop.until_says("kcr", "rival", &["Failed/Conflict", &format!("belongs to {}/shop", shop.namespace)]);
    shop.kubectl("delete kcr/rival");
    shop.kubectl("delete kcc/web kcr/shop");
    assert_eq!(shop.console.get("")["displayName"], "New");
}

#[test]
fn a_dead_server_degrades_its_own_realms_and_delays_no_other() {
    let shop = Shop::new("health");
    shop.realm("{}");
    shop.client("web", "{}");
    shop.proxy.set(Line::Down);
    shop.until_says("kcr", SHOP, &["Degraded/Unreachable", "Keycloak does not answer"]);
    shop.until_says("kcc", "web", &["Degraded/Unreachable"]);

    shop.proxy.set(Line::Silent);
    shop.proxy.reset();
    until("a request hangs", || shop.proxy.count("") > 0);
    let admin = &SHARED.1;
    shop.put_secret("person", &[("login", &admin.username), ("password", &admin.password)]);
    let name = format!("{} ü%.x", shop.namespace);
    let external =
        json!({"url": format!("{}/", admin.url), "credentialsSecretRef": {"name": "person", "usernameKey": "login"}});
    shop.apply(resource("KeycloakRealm", "other", json!({"external": external, "realmName": name})));
    shop.until_says("kcr", "other", SYNCED);
    assert!(admin.get("?briefRepresentation=true").with("realm", &name).is_object());

    shop.proxy.set(Line::Open);
    shop.until_says("kcc", "web", SYNCED);
    let secret = shop.secret("sso", "client-secret");
    shop.put_secret("sso", &[("client-id", "keycloak-operator"), ("client-secret", "wrong")]);
    shop.until_says("kcr", SHOP, &["Degraded/Denied", "refuses the login"]);
    shop.put_secret("sso", &[("client-id", "keycloak-operator"), ("client-secret", &secret)]);
    shop.until_says("kcr", SHOP, SYNCED);

    shop.kubectl("label secret person k8s.bnerd.com/instance=kc");
    shop.until_says("kcr", "other", &["Failed/InvalidSpec", "sent to no other server"]);
    shop.kubectl("label secret person k8s.bnerd.com/instance-");
    shop.until_says("kcr", "other", SYNCED);
}
