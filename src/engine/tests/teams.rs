//! What a client declares beside itself, and how it logs in.

use super::simulation::{Simulation, assert_says, messages, realm_declaration};
use super::tenants::tenant;
use super::*;
use crate::engine::client::kubernetes_login::{PROVIDER, SUBJECT};
use crate::engine::client::{saml, sharing};
use crate::engine::model::marks;
use crate::engine::safety::removal;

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
          saml.client.signature: 'true', saml.signing.certificate: MIIC, saml_assertion_consumer_url_post: first}}",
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

#[test]
fn a_rename_reaches_nothing_that_is_not_the_teams() {
    let left_behind = "{name: other-a, attributes: {k8s.bnerd.com/client: [web]}}";
    let mut keycloak = Simulation::new(&format!("groups: [{{name: web-admins}}, {{name: admins}}, {left_behind}]"));
    keycloak.reconcile(tenant("groups: [{name: web-a}]", PREFIX));
    for (groups, why) in [
        ("{name: web-admins, subGroups: [{name: web-a, renamedFrom: /web-a}]}", "Conflict"),
        ("{name: web-a}, {name: web-b, renamedFrom: /other-a}", "NotGranted"),
    ] {
        assert_says(&messages(&keycloak.reconcile(tenant(&format!("groups: [{groups}]"), PREFIX))), &[why]);
        assert_eq!(keycloak.log, NONE);
    }
    let liar = tenant("groups: [{name: admins, renamedFrom: /later}]", PREFIX);
    assert_says(
        &messages(&keycloak.reconcile_beside(realm_declaration("defaultGroups: [/later]"), vec![liar])),
        &["group later does not exist"],
    );
}

#[test]
fn a_group_with_members_is_not_removed_while_another_resource_declares_it() {
    let mut keycloak = Simulation { users: 2, ..Simulation::new("") };
    keycloak.realm("groups: [{name: web-a}]");
    let client = tenant("groups: [{name: web-a}]", PREFIX);
    assert_says(
        &messages(&keycloak.reconcile_beside(realm_declaration(""), vec![client])),
        &["RemovalHeld", "Another resource declares it"],
    );
}

#[test]
fn a_share_can_be_taken_back_by_a_tenant_that_is_refused() {
    let mut keycloak = Simulation::new("");
    keycloak.reconcile(tenant("sharedWith: [{namespace: other}]", ""));
    assert_eq!(sharing::shares(&keycloak.live, &web()).len(), 1);
    assert_says(&messages(&keycloak.reconcile(tenant("fullScopeAllowed: true", ""))), &["NotGranted"]);
    assert!(sharing::shares(&keycloak.live, &web()).is_empty());
}

#[test]
fn a_group_that_outlives_its_client_loses_what_the_client_gave_it() {
    let mut keycloak = Simulation::new("roles: {realm: [{name: admin}]}");
    keycloak.reconcile(declaration("groups: [{name: a, attributes: {tier: gold}, roles: {realm: [admin]}}]"));
    let changes =
        removal::end_access(&keycloak.live, &marks::inventory_of(&keycloak.live, &web()), &Address::group("a"));
    assert_eq!(lines(&changes), ["update group a attributes.tier=null", "remove group a > roleMapping > role admin"]);
}

#[test]
fn a_permission_whose_group_someone_has_removed_holds_back_no_removal() {
    let mut keycloak =
        Simulation::new("adminPermissionsEnabled: true, adminPermissionsClient: {id: c}, groups: [{name: g}]");
    let permission = "adminPermissions: [{name: p, resourceType: Groups, resources: [g], scopes: [view]}]";
    keycloak.realm(&format!("{permission}, roles: [{{name: r}}]"));
    keycloak.live.remove(&Address::group("g"));
    keycloak.live.remove(&Address::top(Kind::AdminPermission, "p"));
    let findings = keycloak.reconcile(realm_declaration(permission));
    assert_eq!(
        (messages(&findings), findings.lost.len(), keycloak.log),
        (String::new(), 1, vec!["remove role r".to_owned()])
    );
}
