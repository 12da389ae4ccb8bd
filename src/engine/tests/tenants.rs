//! What a client from another namespace may have.

use super::simulation::{Simulation, assert_says, messages};
use super::*;

const REALM: &str = "groups: [{name: g}], roles: {realm: [{name: admin}], client: {api: [{name: r}], old: [{name: r}]}},
    clientScopes: [{name: admins}, {name: hr, protocolMappers: [{name: m, protocolMapper: oidc-usermodel-attribute-mapper,
      config: {claim.name: grade, user.attribute: grade}},
      {name: r, protocolMapper: oidc-usermodel-client-role-mapper, config: {claim.name: rights, usermodel.clientRoleMapping.clientId: api}}]}],
    scopeMappings: [{clientScope: admins, roles: [admin]}],
    users: [{serviceAccountClientId: strong, realmRoles: [admin]}],
    clients: [{clientId: own, attributes: {k8s.bnerd.com/owner: team/own}}, {clientId: api}, {clientId: weak, fullScopeAllowed: true}]";

/// The resource team/web, in a realm with this grant for it.
pub fn tenant(spec: &str, grant: &str) -> Declaration {
    try_tenant(spec, &format!("{{namespace: team, {grant}}}"), None).unwrap()
}

fn try_tenant(spec: &str, grants: &str, id: Option<&str>) -> Result<Declaration, Problem> {
    let past = Past { id: id.map(Into::into), was_in_step: false };
    Declaration::client(&Key::new("team", "web"), &client_spec(spec), &yaml(&format!("clientGrants: [{grants}]")), past)
}

fn assess(spec: &str, grant: &str) -> Result<Diff, Problem> {
    tenant(spec, grant).assess(&shop(REALM), |_| true, 0)
}

fn mapper(kind: &str, config: &str) -> String {
    format!("protocolMappers: [{{name: m, protocolMapper: {kind}-mapper, config: {{{config}}}}}]")
}

#[test]
fn what_reaches_beyond_the_namespace_needs_its_entry_in_the_grant() {
    for (spec, needs) in [
        ("adopt: true", "allowAdopt: true"),
        ("fullScopeAllowed: true", "allowFullScope: true"),
        ("scopeMappings: {realm: [admin]}", "allowRoles: {realm: [admin]}"),
        ("serviceAccountRoles: {client: {api: [r]}}", "allowRoles: {client: {api: [r]}}"),
        ("roles: [{name: a, composites: {realm: [admin]}}]", "allowRoles: {realm: [admin]}"),
        ("optionalClientScopes: [admins]", "allowClientScopes: [admins]"),
        ("serviceAccount: {groups: [g]}", "allowGroups: [/g]"),
        ("serviceAccount: {attributes: {grade: '1'}}", "allowAttributes: [grade]"),
        (r#"attributes: {acr.loa.map: '{"gold":0}'}"#, "allowClaims: [acr]"),
        (&mapper("oidc-hardcoded-claim", ""), "allowMappers: [oidc-hardcoded-claim-mapper]"),
        (&mapper("of-an-extension", ""), "allowMappers: [of-an-extension-mapper]"),
        (&mapper("saml-user-attribute-nameid", ""), "allowMappers: [saml-user-attribute-nameid-mapper]"),
        (&mapper("oidc-audience", "included.client.audience: api"), "allowMappers: [oidc-audience-mapper]"),
    ] {
        assert_refused(assess(spec, ""), Cause::NotGranted, needs.split(':').next().unwrap());
        assert_eq!(assess(spec, needs).err(), None, "{spec}");
    }
}

#[test]
fn a_claim_that_others_trust_is_known_however_it_is_spelled() {
    for (kind, config, claim) in [
        ("oidc-usermodel-client-role", r"claim.name: 'realm\_access.roles'", "realm_access"),
        ("oidc-usermodel-client-role", r"claim.name: '\r\e\s\ource_access.realm-management.roles'", "resource_access"),
        ("oidc-usermodel-client-role", "claim.name: '${client_id}'", "${client_id}"),
        ("oidc-usermodel-client-role", "claim.name: Groupſ", "groups"),
        (
            "oidc-usermodel-realm-role",
            "claim.name: realm_access.roles, usermodel.realmRoleMapping.rolePrefix: x",
            "realm_access",
        ),
        ("oidc-usermodel-attribute", "claim.name: email, user.attribute: firstName", "email"),
        ("oidc-usermodel-attribute", "claim.name: grade, user.attribute: firstName", "grade"),
        ("oidc-usermodel-client-role", "claim.name: rights, usermodel.clientRoleMapping.clientId: web", "rights"),
        ("oidc-usermodel-client-role", "claim.name: name", "name"),
        ("oidc-usersessionmodel-note", "claim.name: sub, user.session.note: client_id", "sub"),
        ("saml-user-property", "attribute.name: Role, user.attribute: firstName", "role"),
        (
            "saml-user-attribute",
            "attribute.name: 'http://schemas.xmlsoap.org/claims/Group', user.attribute: a",
            "group",
        ),
        ("saml-role-list", "attribute.name: a, friendly.name: memberOf", "memberof"),
    ] {
        assert_refused(assess(&mapper(kind, config), ""), Cause::NotGranted, &format!("allowClaims: [{claim}]"));
        assert_eq!(assess(&mapper(kind, config), &format!("allowClaims: ['{claim}']")).err(), None);
    }
}

#[test]
fn ordinary_mappers_scopes_and_roles_need_nothing() {
    for spec in [
        &mapper("oidc-usermodel-attribute", "claim.name: team.department, user.attribute: department"),
        &mapper("oidc-usermodel-attribute", r"claim.name: 'realm_access\.roles', user.attribute: a"),
        &mapper("oidc-usermodel-attribute", "claim.name: grade, user.attribute: grade"),
        &mapper("oidc-usermodel-property", "claim.name: email, user.attribute: email"),
        &mapper("oidc-group-membership", "claim.name: groups"),
        &mapper("oidc-usermodel-client-role", "claim.name: 'resource_access.${client_id}.roles'"),
        &mapper("oidc-audience", "included.client.audience: web"),
        &mapper("saml-user-property", "attribute.name: 'urn:oid:1.2.840.113549.1.9.1', user.attribute: email"),
        &mapper("oidc-audience", "included.client.audience: later"),
        &mapper("oidc-full-name", ""),
        &mapper("saml-role-list", "attribute.name: Role"),
        "defaultClientScopes: [hr, offline_access], scopeMappings: {client: {own: [r], later: [r]}}",
    ] {
        assert_eq!(lines(&assess(spec, "").unwrap().writes)[0], "create client web fullScopeAllowed=false", "{spec}");
    }
}

#[test]
fn no_grant_gives_keycloaks_own_clients_or_one_that_holds_more_than_it_allows() {
    for (spec, cause) in [
        ("clientId: realm-management, adopt: true", "Keycloak's own"),
        ("clientId: admin-cli, adopt: true", "Keycloak's own"),
        ("clientId: strong, adopt: true", "Adopting a client that has"),
        (r"clientId: 'realm\-management'", "backslash"),
        ("protocol: saml, roles: [{name: admin}]", "would pass for the realm's role"),
    ] {
        assert_refused(assess(spec, "allowAdopt: true"), Cause::NotGranted, cause);
    }
    assert_eq!(
        lines(&assess("clientId: weak, adopt: true", "allowAdopt: true").unwrap().writes),
        ["update client weak fullScopeAllowed=false"]
    );
    assert_refused(
        try_tenant("", "{namespace: team, clientIdPrefix: team-}", None),
        Cause::NotGranted,
        r#"start with "team-""#,
    );
    assert_refused(try_tenant("", "", None), Cause::NotGranted, "does not list the namespace team");
}

#[test]
fn what_a_grant_no_longer_allows_is_taken_away() {
    let spec =
        format!("fullScopeAllowed: true, scopeMappings: {{realm: [admin]}}, {}", mapper("oidc-hardcoded-role", ""));
    for (later, more) in
        [("{namespace: team}", ""), ("", ""), ("{namespace: team}", "attributes: {client.secret.a: b}")]
    {
        let mut keycloak = Simulation::new(REALM);
        let wide = "allowFullScope: true, allowRoles: {realm: [admin]}, allowMappers: [oidc-hardcoded-role-mapper]";
        assert_eq!(messages(&keycloak.reconcile(tenant(&spec, wide))), "");
        assert_says(
            &messages(&keycloak.reconcile(try_tenant(&format!("{spec}, {more}"), later, Some("c1")).unwrap())),
            &[if more.is_empty() { "NotGranted" } else { "InvalidSpec" }],
        );
        let expected = [
            "update client web (fullScopeAllowed)",
            "remove client web > mapper m",
            "remove client web > scopeMapping > role admin",
        ];
        assert_eq!(keycloak.log, expected);
    }
}
