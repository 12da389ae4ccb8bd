//! What is sent to Keycloak.

use super::simulation::{Simulation, requests};
use super::*;
use crate::engine::model::body;
use crate::engine::model::descriptor::Handling;

fn change(action: Action, address: &Address, fields: &str) -> Change {
    let edits = yaml::<Fields>(fields).into_iter().map(|(field, value)| Edit::set(&field, value));
    Change::new(action, address, edits.collect())
}

/// The body of the last request, where each read gets `stored`.
fn sent(live: &Live, change: &Change, stored: &str) -> Value {
    requests(live, &Desired::default(), change, |_| yaml(stored)).unwrap().pop().unwrap().1
}

#[test]
fn a_new_object_carries_what_keycloak_asks_of_its_kind() {
    let live = shop(
        "components: {org.keycloak.storage.UserStorageProvider: [{name: d, id: d1}]}, identityProviders: [{alias: a}]",
    );
    let top = |kind| Address::top(kind, "a");
    for (address, expected) in [
        (Address::REALM, "realm: shop"),
        (top(Kind::ClientScope), "{name: a, protocol: openid-connect}"),
        (top(Kind::Organization), "{alias: a, enabled: true}"),
        (top(Kind::IdentityProvider).child(Kind::ProviderMapper, "m"), "{name: m, identityProviderAlias: a}"),
        (top(Kind::Federation), "{name: a, providerType: org.keycloak.storage.UserStorageProvider}"),
        (top(Kind::KeyProvider), "{name: a, providerType: org.keycloak.keys.KeyProvider}"),
        (
            Address::top(Kind::Federation, "d").child(Kind::FederationMapper, "m"),
            "{name: m, parentId: d1, providerType: org.keycloak.storage.ldap.mappers.LDAPStorageMapper}",
        ),
    ] {
        assert_eq!(sent(&live, &change(Action::Create, &address, "{}"), "{}"), yaml::<Value>(expected));
    }
}

#[test]
fn a_new_user_gets_its_password_and_none_of_the_notes() {
    for temporary in [true, false] {
        let fields = format!("{{initialPassword: p, temporaryPassword: {temporary}, removalPolicy: Delete}}");
        let body = sent(&shop(""), &change(Action::Create, &Address::top(Kind::User, "ann"), &fields), "{}");
        let credentials = json!([{"type": "password", "value": "p", "temporary": temporary}]);
        assert_eq!(body, json!({"username": "ann", "enabled": true, "credentials": credentials}));
    }
}

#[test]
fn a_field_is_cleared_by_an_empty_value_where_keycloak_merges_and_else_left_out() {
    for (kind, field, old, expected) in [
        (Kind::Client, "attributes.a", "x", "attributes: {a: ''}"),
        (Kind::Realm, "attributes.a", "x", "attributes: {}"),
        (Kind::Realm, "a", "true", "a: false"),
        (Kind::Realm, "a", "1", "a: 0"),
        (Kind::Realm, "a", "[x]", "a: []"),
        (Kind::UserProfile, "a", "x", "{}"),
    ] {
        let (mut now, edit) = (json!({}), Edit { old: yaml(old), ..Edit::set(field, Value::Null) });
        crate::engine::model::json::put(&mut now, field, Some(yaml(old)));
        assert_eq!(body::overlay(kind, now, &[edit]), yaml::<Value>(expected));
    }
}

#[test]
fn a_client_names_a_flow_by_id_and_a_realm_by_alias() {
    let live = shop("authenticationFlows: [{alias: own, id: f1, topLevel: true}], clients: [{clientId: web, id: c1}]");
    let sent =
        |address, field| sent(&live, &change(Action::Update, &address, &format!("{field}: own")), "{}").to_string();
    assert!(sent(web(), "authenticationFlowBindingOverrides.browser").contains("f1"));
    assert!(sent(web(), "name").contains("own") && sent(Address::REALM, "browserFlow").contains("own"));
    let fields = ["browserFlow", "attributes.myFlow", "accessTokenLifespanForImplicitFlow", "displayName"];
    assert_eq!(fields.map(|field| Kind::Realm.handles(field, Handling::NamesFlow)), [true, false, false, false]);
}

#[test]
fn one_write_makes_a_client_with_its_mappers_and_the_scopes_that_exist() {
    let body = |spec| {
        let mut keycloak = Simulation::new("");
        keycloak.reconcile(declaration(spec));
        keycloak.bodies.remove(0)
    };
    let plain = body("protocol: saml, roles: [{name: r}], protocolMappers: [{name: m, protocolMapper: p}]");
    assert_eq!(plain["protocolMappers"], yaml::<Value>("[{name: m, protocolMapper: p, protocol: saml}]"));
    assert_eq!((&plain["publicClient"], &plain["nodeReRegistrationTimeout"]), (&json!(false), &json!(-1)));
    assert!(plain["defaultClientScopes"].is_null());

    let scoped = body("defaultClientScopes: [phone, missing]");
    assert_eq!(scoped["defaultClientScopes"], json!(["phone", "basic"]));
    assert_eq!(
        scoped["optionalClientScopes"],
        json!(["address", "microprofile-jwt", "offline_access", "organization"])
    );
}

#[test]
fn a_resource_or_a_policy_is_sent_whole_and_a_dropped_list_is_sent_empty() {
    let settings = r#"{resources: [{name: r, scopes: [{name: s}]}], policies: [{name: p, type: group, config: {a: '["x"]', b: t}}]}"#;
    let live = shop(&format!("clients: [{{clientId: web, id: c1, authorizationSettings: {settings}}}]"));
    let update =
        |kind, name| change(Action::Update, &web().child(Kind::Authorization, "").child(kind, name), "type: new");
    let resource = sent(&live, &update(Kind::Resource, "r"), "{_id: r1}");
    assert_eq!(resource, yaml::<Value>("{name: r, type: new, scopes: [{name: s}]}"));
    let mut update = update(Kind::Policy, "p");
    let policy = r#"{name: p, type: new, logic: POSITIVE, decisionStrategy: UNANIMOUS, config: {a: '["x"]', b: t}}"#;
    assert_eq!(sent(&live, &update, "{}")["policies"][0], yaml::<Value>(policy));
    update.edits.push(Edit { old: json!(["x"]), ..Edit::set("config.a", Value::Null) });
    assert_eq!(sent(&live, &update, "{}")["policies"][0]["config"]["a"], "[]");
}

#[test]
fn a_list_of_profiles_keeps_the_others() {
    for (action, name, expected) in [
        (Action::Remove, "b", "[{name: a}]"),
        (Action::Update, "b", "[{name: a}, {name: b, old: 1, new: 2}]"),
        (Action::Create, "c", "[{name: a}, {name: b, old: 1}, {name: c, new: 2}]"),
    ] {
        let change = change(action, &Address::top(Kind::ClientProfile, name), "new: 2");
        assert_eq!(
            sent(&shop(""), &change, "profiles: [{name: a}, {name: b, old: 1}]")["profiles"],
            yaml::<Value>(expected)
        );
    }
}

#[test]
fn a_reply_that_is_no_object_is_never_sent_back() {
    let update = change(Action::Update, &Address::REALM, "displayName: a");
    assert_refused(
        requests(&shop(""), &Desired::default(), &update, |_| json!([])),
        Cause::Unreachable,
        "not the JSON expected",
    );
}
