//! What no resource declares, and what weakens a login.

use super::simulation::{Simulation, assert_says, realm_declaration};
use super::*;
use crate::engine::reconcile::{everything, plan};
use crate::engine::safety::references::ServerInfo;
use crate::engine::safety::undeclared::Declared;
use crate::engine::safety::{warnings, weakening};

#[test]
fn everything_leaves_alone_what_a_spec_links_to_and_what_has_users() {
    let mut realm = Simulation::new("roles: {realm: [{name: linked}, {name: idle}]}");
    let spec = "manage: Everything, groups: [{name: staff, roles: {realm: [linked]}}]";
    realm.users = 1;
    assert_says(&realm.realm(spec), &["RemovalHeld", "role idle: 1 user"]);
    realm.users = 0;
    assert_says(&realm.realm(spec), &["RemovalHeld", "role linked: the links to it"]);
    assert_eq!(realm.log, ["remove role idle"]);
}

#[test]
fn an_origin_is_undeclared_unless_a_redirect_uri_has_it() {
    for (origins, is_found) in
        [("'https://a'", false), ("+", false), ("'https://a', 'https://old'", true), ("'*'", true)]
    {
        let live =
            shop(&format!("clients: [{{clientId: web, redirectUris: ['https://a/*'], webOrigins: [{origins}]}}]"));
        let mut declared = Declared::default();
        declared.add_desired(&client("redirectUris: ['https://a/*']"));
        let found = declared.find(&live, &web());
        assert_eq!(found.iter().any(|it| it.field.as_deref() == Some("webOrigins")), is_found, "{origins}");
    }
}

#[test]
fn everything_takes_no_origin_from_a_redirect_uri_that_it_undoes() {
    let live = shop("clients: [{clientId: web, redirectUris: ['https://console/cb'], webOrigins: ['https://a']}]");
    let declaration = declaration("redirectUris: ['https://a/cb']");
    let mut changes = diff(&declaration.desired, &mut Inventory::default(), &live);
    everything::undo(&declaration, &live, &mut changes);
    let changes = lines(&changes.changes()).concat();
    assert!(changes.contains("redirectUris=[https://a/cb]") && !changes.contains("console"), "{changes}");
}

#[test]
fn a_flow_is_weaker_if_it_lets_a_user_in_with_less() {
    let flow = |forms: &str| {
        let steps = forms.split(' ').map(|step| step.split_once('=').unwrap_or((step, "REQUIRED")));
        let steps = Value::from_iter(steps.map(|(name, is)| json!({"authenticator": name, "requirement": is})));
        json!([{"authenticator": "auth-cookie", "requirement": "ALTERNATIVE"},
            {"subFlow": "forms", "requirement": "ALTERNATIVE", "executions": steps}])
    };
    let why =
        |old, new| weakening::of_field(&shop(""), &Address::top(Kind::Flow, "a"), "executions", &flow(old), &flow(new));
    for weaker in
        ["password", "password otp=DISABLED", "password otp=ALTERNATIVE", "password=ALTERNATIVE otp=ALTERNATIVE"]
    {
        assert_says(&why("password otp", weaker).expect(weaker), &["without"]);
    }
    assert_eq!([why("password", "password otp"), why("password otp", "otp password")], [None, None]);
}

#[test]
fn a_key_or_a_value_that_keycloak_would_ignore_gets_its_right_form() {
    let spec = "attributes: {pkce.code.challenge.method: s256},
        protocolMappers: [{name: a, protocolMapper: oidc-hardcoded-claim-mapper, config: {claim-name: b, claim.value: c}}]";
    let found = warnings::all(&client(spec), &shop(""));
    assert_eq!(found.len(), 2);
    assert_says(&found.concat(), &["Write S256", "Write claim.name"]);
}

#[test]
fn a_plan_warns_when_the_stronger_flow_is_dropped_and_when_keys_are_revoked() {
    let steps = "[{authenticator: auth-username-password-form, requirement: REQUIRED}, {authenticator: auth-otp-form, requirement: REQUIRED}]";
    let mut realm = Simulation::new("");
    assert_eq!(
        realm.realm(&format!(
            "settings: {{browserFlow: mfa}}, authenticationFlows: [{{alias: mfa, executions: {steps}}}]"
        )),
        ""
    );
    let declarations = &mut [realm_declaration("settings: {browserFlow: browser}")];
    declarations[0].keys.request = Some("revoke-1".into());
    let compared = plan::compare(&mut realm.live, &realm_declaration("").claim, declarations, |_, _| true, 0);
    let run = plan::conclude(&realm.live, declarations, compared, &ServerInfo::default()).remove(0);
    assert_says(&run.warnings.concat(), &["Security gets weaker", "auth-otp-form", "everyone is logged out"]);
}

#[test]
fn a_setting_is_weaker_only_in_one_direction() {
    let (realm, web) = (Address::REALM, Address::top(Kind::Client, "web"));
    let totp = Address::top(Kind::RequiredAction, "CONFIGURE_TOTP");
    let is_weaker =
        |address, field, old: &Value, new: &Value| weakening::of_field(&shop(""), address, field, old, new).is_some();
    let pkce = "attributes.pkce.code.challenge.method";
    for (address, field, strong, weak) in [
        (&realm, "browserSecurityHeaders.xFrameOptions", json!("SAMEORIGIN"), json!("")),
        (&realm, "accessTokenLifespan", json!(300), json!(86400)),
        (&web, "attributes.access.token.lifespan", Value::Null, json!("7200")),
        (&web, pkce, json!("S256"), Value::Null),
        (&totp, "enabled", json!(true), json!(false)),
    ] {
        assert!(is_weaker(address, field, &strong, &weak) && !is_weaker(address, field, &weak, &strong), "{field}");
    }
    assert!(!is_weaker(&web, pkce, &Value::Null, &json!("s256")));
    assert!(shop("").original(&realm, "browserSecurityHeaders.xFrameOptions") == "SAMEORIGIN");
}

#[test]
fn a_released_client_is_enabled_again_unless_a_resource_still_declares_it() {
    let marks = "k8s.bnerd.com/owner: shop/app, k8s.bnerd.com/was-enabled: 'true'";
    for is_claimed in [false, true] {
        let mut realm = Simulation::new(&format!(
            "clients: [{{clientId: 'https://app/saml', enabled: false, attributes: {{{marks}}}}}]"
        ));
        realm.is_claimed = is_claimed;
        assert_eq!(realm.realm("manage: Everything, removals: {released: ['client https://app/saml']}"), "");
        assert_eq!(realm.live.value(&Address::top(Kind::Client, "https://app/saml"), "enabled") == false, is_claimed);
    }
}
