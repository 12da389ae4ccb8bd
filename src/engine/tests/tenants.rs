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

/// The resource team/web, in a realm with this grant for it. Unless the grant has a prefix, it allows any clientId.
pub fn tenant(spec: &str, grant: &str) -> Declaration {
    let grant =
        if grant.contains("clientIdPrefix") { grant.to_owned() } else { format!("clientIdPrefix: '', {grant}") };
    with_grants(spec, &format!("{{namespace: team, {grant}}}"))
}

fn with_grants(spec: &str, grants: &str) -> Declaration {
    Declaration::client(
        &Key::new("team", "web"),
        &client_spec(spec),
        &yaml(&format!("clientGrants: [{grants}]")),
        Past::default(),
    )
    .unwrap()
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
        ("clientId: weak, adopt: true", "allowAdopt: true"),
        ("defaultClientScopes: [hr]", "allowClientScopes: [hr]"),
        ("defaultClientScopes: [kc-admin-api]", "allowClientScopes: [kc-admin-api]"),
        ("authenticationFlowBindingOverrides: {browser: registration}", "allowFlows: [registration]"),
        ("attributes: {external.token.enabled: true}", "allowClientAttributes: [external.token.enabled]"),
        ("attributes: {jwt.credential.sub: someone}", "allowClientAttributes: [jwt.credential.sub]"),
        ("attributes: {of.the.next.version: a}", "allowClientAttributes: [of.the.next.version]"),
        (
            "clientScopes: [{name: team-a, attributes: {is.dynamic.scope: true}}]",
            "allowClientAttributes: [is.dynamic.scope]",
        ),
        (
            &mapper("oidc-usersessionmodel-note", "claim.name: a, user.session.note: FEDERATED_ACCESS_TOKEN"),
            "allowSessionNotes: [FEDERATED_ACCESS_TOKEN]",
        ),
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
        &mapper("oidc-usersessionmodel-note", "claim.name: host, user.session.note: clientHost"),
        "attributes: {pkce.code.challenge.method: S256, oidc.ciba.grant.enabled: false}",
        &mapper("saml-role-list", "attribute.name: Role"),
        "defaultClientScopes: [acr, offline_access], scopeMappings: {client: {own: [r], later: [r]}}",
    ] {
        assert_says(&lines(&assess(spec, "").unwrap().writes)[0], &["create client web", "fullScopeAllowed=false"]);
    }
}

#[test]
fn no_grant_gives_keycloaks_own_clients_or_one_that_holds_more_than_it_allows() {
    for (spec, cause) in [
        ("clientId: realm-management, adopt: true", "Keycloak's own"),
        ("clientId: admin-cli, adopt: true", "Keycloak's own"),
        ("clientId: strong, adopt: true", "Adopting a client that has"),
        (r"clientId: 'realm\-management'", "backslash"),
        ("protocol: saml, roles: [{name: admin}]", "would pass for another role"),
    ] {
        assert_refused(assess(spec, "allowAdopt: true"), Cause::NotGranted, cause);
    }
    assert_eq!(
        lines(&assess("clientId: weak, adopt: true", "allowAdopt: true").unwrap().writes),
        ["update client weak fullScopeAllowed=false"]
    );
}

fn verdict(spec: &str, grants: &str, keycloak: &mut Simulation) -> String {
    messages(&keycloak.reconcile(with_grants(spec, grants)))
}

#[test]
fn a_new_name_starts_with_the_namespace_and_a_client_that_exists_keeps_its_own() {
    let (mut keycloak, plain) = (Simulation::new(""), "{namespace: team}, {namespace: team-eu}");
    assert_says(&verdict("", "", &mut keycloak), &["does not list the namespace team"]);
    for name in ["web", "teammate", "team-eu-web"] {
        assert_says(
            &verdict(&format!("clientId: {name}"), plain, &mut keycloak),
            &["start with team-, and not with team-eu-"],
        );
    }
    assert_eq!(verdict("clientId: team-web", plain, &mut keycloak), "");
    assert_eq!(verdict("", "{namespace: team, clientIdPrefix: ''}", &mut keycloak), "");
    assert_eq!((verdict("", plain, &mut keycloak), keycloak.log.len()), (String::new(), 0));
    assert_says(&verdict("", "{namespace: team, clientIdPrefix: team-}", &mut keycloak), &["start with team-"]);
}

#[test]
fn of_two_grants_any_that_allows_it_counts() {
    let grants = "{namespace: team}, {namespace: team, allowFullScope: true}, {namespace: team, clientIdPrefix: x, allowFlows: [registration]}";
    let verdict = |spec| verdict(&format!("clientId: team-web, {spec}"), grants, &mut Simulation::new(""));
    assert_eq!(verdict("fullScopeAllowed: true"), "");
    assert_says(&verdict("authenticationFlowBindingOverrides: {browser: registration}"), &["allowFlows"]);
}

#[test]
fn a_secret_that_keycloak_would_look_up_is_refused() {
    let mut client = tenant("clientSecretRef: {name: s, key: k}", "");
    client.desired = with_secrets(client.desired, "${vault.ldap}");
    assert_refused(client.assess(&shop(""), |_| true, 0), Cause::NotGranted, "vault");
}

#[test]
fn a_client_whose_flow_is_no_longer_granted_is_disabled_until_it_drops_that() {
    let (mut keycloak, spec) =
        (Simulation::new(""), "enabled: true, authenticationFlowBindingOverrides: {browser: registration}");
    let is_enabled = |keycloak: &Simulation| keycloak.live.value(&web(), "enabled") == true;
    keycloak.reconcile(tenant(spec, "allowFlows: [registration]"));
    assert_says(&messages(&keycloak.reconcile(tenant(spec, ""))), &["allowFlows"]);
    assert!(!is_enabled(&keycloak));
    assert_eq!(messages(&keycloak.reconcile(tenant("enabled: true", ""))), "");
    assert!(is_enabled(&keycloak) && keycloak.log[0].contains("authenticationFlowBindingOverrides"));
}

#[test]
fn a_role_that_the_realm_gets_later_is_renamed_once_an_assertion_could_carry_it() {
    let (mut keycloak, spec) = (Simulation::new(""), "roles: [{name: Admin}]");
    keycloak.reconcile(tenant(spec, ""));
    keycloak.realm("roles: [{name: admin}]");
    assert_eq!(messages(&keycloak.reconcile(tenant(spec, ""))), "");
    let saml = vec![Edit::set("protocol", "saml"), Edit::set("fullScopeAllowed", true)];
    keycloak.store(&Change::new(Action::Create, &Address::top(Kind::Client, "wiki"), saml));
    assert_says(&messages(&keycloak.reconcile(tenant(spec, ""))), &["NotGranted", "web-Admin"]);
    assert_eq!(keycloak.log, ["rename client web > role Admin to client web > role web-Admin"]);
}

#[test]
fn neither_releasing_nor_a_new_resource_takes_anything_out_of_the_grants_reach() {
    let (wide, mapped) = ("allowRoles: {realm: [admin]}", "scopeMappings: {realm: [admin]}");
    for (name, later) in
        [("web", "removals: {released: [scopeMapping admin]}"), ("renamed", "clientId: web, adopt: true")]
    {
        let mut keycloak = Simulation::new(REALM);
        keycloak.reconcile(tenant(mapped, wide));
        for grant in [wide, ""] {
            let mut client = tenant(later, grant);
            client.claim.key.name = name.into();
            keycloak.is_claimed = false;
            assert_eq!(messages(&keycloak.reconcile(client)), "");
        }
        assert!(!keycloak.live.has(&web().link(Kind::ScopeMapping, &Address::top(Kind::Role, "admin"))), "{later}");
    }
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
            &messages(&keycloak.reconcile(with_grants(&format!("{spec}, {more}"), later))),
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
