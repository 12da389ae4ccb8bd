//! What a client declares beside itself, and how it logs in.

use super::simulation::{Simulation, assert_says, messages};
use super::tenants::tenant;
use super::*;
use crate::engine::kubernetes_login::{PROVIDER, SUBJECT};
use crate::engine::saml;

const PREFIX: &str = "clientIdPrefix: we";

#[test]
fn a_teams_scopes_and_groups_are_held_to_its_grant() {
    let forged = "{name: m, protocolMapper: oidc-usermodel-client-role-mapper, config: {claim.name: groups}}";
    let mut keycloak = Simulation::new("roles: {realm: [{name: admin}]}");
    for (spec, needs) in [
        ("groups: [{name: web-a, subGroups: [{name: admins}]}]", "names that start with we"),
        ("clientScopes: [{name: billing}]", "names that start with we"),
        ("groups: [{name: web-a, roles: {realm: [admin]}}]", "allowRoles"),
        ("groups: [{name: web-a, attributes: {tier: gold}}]", "allowAttributes: [tier]"),
        ("clientScopes: [{name: web-a, scopeMappings: {realm: [admin]}}]", "allowRoles"),
        (&format!("clientScopes: [{{name: web-a, protocolMappers: [{forged}]}}]"), "allowClaims: [groups]"),
    ] {
        assert_says(&messages(&keycloak.reconcile(tenant(spec, PREFIX))), &["NotGranted", needs]);
    }
    assert_says(&messages(&keycloak.reconcile(tenant("groups: [{name: web-a}]", ""))), &["start with team"]);

    let spec = format!(
        "clientScopes: [{{name: web-a, protocolMappers: [{forged}]}}], groups: [{{name: web-a, roles: {{realm: [admin]}}}}]"
    );
    let wide = format!("{PREFIX}, allowClaims: [groups], allowRoles: {{realm: [admin]}}");
    assert_eq!(messages(&keycloak.reconcile(tenant(&spec, &wide))), "");
    keycloak.reconcile(tenant(&spec, PREFIX));
    assert_eq!(keycloak.log, ["remove group web-a > roleMapping > role admin", "remove clientScope web-a > mapper m"]);
}

#[test]
fn a_scope_or_a_group_is_changed_by_its_owner_alone() {
    let mut keycloak = Simulation::new("groups: [{name: web-old}]");
    let taking =
        "groups: [{name: web-old}, {name: web-new, renamedFrom: web-old}], clientScopes: [{name: web-origins}]";
    assert_eq!(messages(&keycloak.reconcile(tenant(taking, PREFIX))).matches("Conflict").count(), 2);
    assert_eq!(keycloak.log, ["create client web"]);
    keycloak.reconcile(tenant("groups: [{name: web-a}]", PREFIX));
    assert_says(&keycloak.realm("groups: [{name: web-a}]"), &["belongs to the client web"]);
    assert_eq!((keycloak.realm(""), keycloak.log.len()), (String::new(), 0));
    keycloak.reconcile(tenant("", PREFIX));
    assert_eq!(keycloak.log, ["remove group web-a"]);
}

#[test]
fn a_realm_hands_a_group_over_to_a_client_that_adopts_it() {
    let mut keycloak = Simulation::new("");
    keycloak.realm("groups: [{name: staff}]");
    assert_eq!(messages(&keycloak.reconcile(declaration("adopt: true, groups: [{name: staff}]"))), "");
    assert_eq!((keycloak.realm(""), keycloak.log.len()), (String::new(), 0));
}

#[test]
fn a_login_uses_the_realms_provider_for_this_cluster_and_no_other() {
    let assessed = |issuer: &str| {
        let live = shop(&format!(
            "identityProviders: [{{alias: theirs, providerId: kubernetes, config: {{issuer: {issuer}}}}}]"
        ));
        let mut client = declaration("serviceAccountRef: {name: job}");
        client.login.as_mut().unwrap().issuer = "here".into();
        let create = client.assess(&live, |_| true, 0).unwrap().writes.remove(0);
        assert_eq!(create.value(SUBJECT).unwrap(), "system:serviceaccount:shop:job");
        (create.value(PROVIDER).unwrap() == "theirs", client.realm_changes(&live).unwrap().len())
    };
    assert_eq!([assessed("here"), assessed("elsewhere")], [(true, 0), (false, 1)]);
}

#[test]
fn saml_metadata_is_read_with_any_prefix_and_the_spec_wins() {
    let metadata = "\u{feff}\n<?xml version='1.0'?><md:EntitiesDescriptor xmlns:md='m' xmlns:ds='d'><md:EntityDescriptor entityID='a&amp;b'>
        <md:SPSSODescriptor AuthnRequestsSigned='1'><md:KeyDescriptor><ds:X509Certificate> MI\n IC </ds:X509Certificate></md:KeyDescriptor>
        <md:AssertionConsumerService Binding='b:HTTP-POST' Location='first'/>
        <md:AssertionConsumerService Binding='b:HTTP-POST' Location='usual' isDefault='true'/>
        </md:SPSSODescriptor></md:EntityDescriptor></md:EntitiesDescriptor>";
    let mut spec = json!({"attributes": {"saml.assertion.signature": "true"}});
    saml::fill_in(&mut spec, metadata).unwrap();
    let expected: Value = yaml(
        "{protocol: saml, redirectUris: [first, usual], attributes: {saml.assertion.signature: 'true',
          saml.client.signature: 'true', saml.signing.certificate: MIIC, saml_assertion_consumer_url_post: usual}}",
    );
    assert_eq!((spec, saml::entity_id(metadata).unwrap()), (expected, "a&b".to_owned()));
    for (text, why) in [
        ("https://a/metadata", "not XML"),
        ("<!DOCTYPE a [<!ENTITY b 'c'>]><a/>", "not XML"),
        ("<a/>", "0 service providers"),
    ] {
        assert_refused(saml::fill_in(&mut json!({}), text), Cause::InvalidSpec, why);
    }
}
