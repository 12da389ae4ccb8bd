//! Specs that are refused, and specs that are tidied.

use strum::IntoEnumIterator;

use super::*;

#[test]
fn a_realm_that_keycloak_would_misread_is_refused_with_its_cause() {
    let too_long = format!("settings: {{attributes: {{{}: a}}}}", "a".repeat(256));
    for (spec, cause) in [
        ("settings: {roles: []}", "spec.settings.roles: this is not a setting."),
        ("settings: {realm: other}", "not a setting that can be changed"),
        ("settings: {rememberMe: maybe}", "true or false"),
        ("settings: {accessTokenLifespan: 5m}", "whole number"),
        ("settings: {accessTokenLifespan: 2147483648}", "whole number"),
        ("settings: {eventsListeners: email}", "a list"),
        ("settings: {attributes: a}", "a map"),
        ("settings: {sslRequired: some}", "all, external or none"),
        ("settings: {smtpServer: {password: p}}", "smtpPasswordSecretRef"),
        ("settings: {frontendUrl: u}", "settings.attributes"),
        ("settings: {attributes: {k8s.bnerd.com/owner: a}}", "the operator keeps"),
        ("settings: {attributes: {client.secret.rotated: a}}", "the operator keeps"),
        (&too_long, "255 characters"),
        ("roles: [{name: a}, {name: a}]", r#"role "a" is declared twice"#),
        ("identityProviders: [{alias: a, providerId: p, config: {clientSecret: s}}]", "secretConfig.clientSecret"),
        ("authenticationFlows: [{alias: f, executions: [{requirement: REQUIRED}]}]", r#"flow "f": each execution"#),
    ] {
        assert_refused(Desired::realm(&yaml(spec)), Cause::InvalidSpec, cause);
    }
    let both = client_spec("defaultClientScopes: [a, b], optionalClientScopes: [b]");
    assert_refused(Desired::client("web", &both), Cause::InvalidSpec, r#""b" is in"#);
}

#[test]
fn what_is_at_a_limit_or_only_looks_like_a_secret_is_taken() {
    let longest = "a".repeat(255);
    for spec in [
        &format!("settings: {{accessTokenLifespan: 2147483647, attributes: {{{longest}: a}}}}"),
        "settings: {eventsListeners: [email], smtpServer: {host: h}}",
        "identityProviders: [{alias: a, providerId: p, config: {clientId: i, clientSecret: '${vault.a}'}}]",
        "userFederation: [{name: a, providerId: p, config: {bindCredential: ['${vault.a}']}}]",
        "clientScopes: [{name: a, protocolMappers: [{name: m, protocolMapper: p, config: {secret: s}}]}]",
        "authenticationFlows: [{alias: f, executions: [{requirement: REQUIRED, authenticator: a}]}]",
    ] {
        assert_eq!(Desired::realm(&yaml(spec)).err(), None);
    }
}

#[test]
fn settings_are_spelled_as_keycloak_reads_them_back() {
    let typed = "rememberMe: 'true', sslRequired: ALL, passwordPolicy: ' a  and b', verifyEmail: null";
    let changes = after(shop(""), [realm(&format!("adopt: true, settings: {{{typed}}}"))]);
    assert_eq!(changes, ["update realm passwordPolicy=a and b rememberMe=true sslRequired=all"]);
}

#[test]
fn a_realm_is_named_as_its_resource_unless_the_spec_says_otherwise() {
    for (spec, name) in [("{}", "shop"), ("realmName: Store", "Store")] {
        assert_eq!(crate::engine::reconcile::declaration::realm_name(&Key::new("login", "shop"), &yaml(spec)), name);
    }
}

#[test]
fn every_reason_is_explained_in_the_docs() {
    let page = include_str!("../../../docs/realms.md");
    assert_eq!(Cause::iter().filter(|reason| !page.contains(&format!("| `{reason}` |"))).collect::<Vec<_>>(), []);
}

#[test]
fn the_stored_form_of_an_inventory_is_pinned() {
    let stored = r#"[[[["client","web"]],{"name":"6350f0c2"}],[[["client","web"],["defaultScope",""]],{}],[[["client","web"],["defaultScope",""],["clientScope","email"]],{}]]"#;
    let spec = json!({"realmRef": {"name": "shop"}, "name": "Web", "defaultClientScopes": ["email"]});
    let (desired, mut inventory) =
        (Desired::client("web", &serde_json::from_value(spec).unwrap()).unwrap(), Inventory::default());
    converge(&desired, &mut inventory, &mut Live::new("shop", fresh("shop")));
    assert_eq!(json!(inventory).to_string(), stored);
    assert_eq!(serde_json::from_str::<Inventory>(stored).unwrap(), inventory);
}
