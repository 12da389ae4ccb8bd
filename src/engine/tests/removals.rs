//! Renames, and removals that wait.

use super::simulation::{Simulation, assert_says, messages, realm_declaration};
use super::*;
use crate::engine::reconcile::plan;
use crate::engine::safety::references::ServerInfo;

/// With three users in everything.
fn with(spec: &str) -> Simulation {
    let mut keycloak = Simulation { users: 3, ..Simulation::new("editUsernameAllowed: true") };
    assert_eq!(keycloak.realm(spec), "");
    keycloak
}

/// Each has `@` for its name.
const WITH_DATA: [(&str, &str, &str); 7] = [
    ("role", "roles: [{name: @}]", "3 holders"),
    ("group", "groups: [{name: @}]", "3 members"),
    ("federation", "userFederation: [{providerId: ldap, name: @}]", "the users that were imported"),
    ("keyProvider", "keyProviders: [{providerId: rsa-generated, name: @}]", "its key"),
    ("user", "users: [{removalPolicy: Delete, username: @}]", "the account"),
    ("identityProvider", "identityProviders: [{providerId: oidc, alias: @}]", "3 linked accounts"),
    ("organization", "organizations: [{name: O, alias: @}]", "3 members"),
];

#[test]
fn a_new_name_alone_is_held_until_it_is_a_rename_or_confirmed() {
    for (kind, spec, toll) in WITH_DATA {
        let (mut keycloak, new) = (with(&spec.replace('@', "old")), spec.replace('@', "new"));
        assert_says(
            &keycloak.realm(&new),
            &["RemovalHeld", &format!("{kind} old: {toll}"), "renamedFrom", "spec.removals.confirmed"],
        );
        assert_eq!(keycloak.log, NONE);
        let findings = keycloak.reconcile(realm_declaration(&format!("{new}, removals: {{confirmed: [{kind} old]}}")));
        assert_eq!((messages(&findings), keycloak.log.len()), (String::new(), 2));
        assert_says(&findings.destroyed[0], &[toll]);
    }
}

#[test]
fn renamed_from_renames_in_place_or_is_refused_and_is_harmless_afterwards() {
    for (kind, spec, _) in WITH_DATA {
        let (mut keycloak, new) = (with(&spec.replace('@', "old")), spec.replace('@', "new, renamedFrom: old"));
        let problems = keycloak.realm(&new);
        if matches!(kind, "identityProvider" | "organization") {
            assert_says(&problems, &["InvalidSpec", "Keycloak cannot change"]);
            assert_eq!(keycloak.log, NONE);
        } else {
            assert_eq!((problems, &keycloak.log), (String::new(), &vec![format!("rename {kind} old to {kind} new")]));
            assert_eq!((keycloak.realm(&new), keycloak.log.len()), (String::new(), 0));
        }
        assert_eq!(with(&new).log, [format!("create {kind} new")]);
    }
}

#[test]
fn a_group_moves_with_what_is_in_it_even_out_of_one_that_goes() {
    let mut keycloak = with(
        "roles: [{name: r}], groups: [{name: a, subGroups: [{name: b, roles: {realm: [r]}}]}], defaultGroups: [/a/b]",
    );
    let moved = "roles: [{name: r}], defaultGroups: [/c/d], groups: [{name: c, subGroups: [{name: d, renamedFrom: /a/b, roles: {realm: [r]}}]}]";
    assert_says(&keycloak.realm(moved), &["group a: 3 members"]);
    assert_eq!(keycloak.realm(&format!("{moved}, removals: {{confirmed: [group a]}}")), "");
    assert_eq!(keycloak.log, ["create group c", "rename group a > group b to group c > group d", "remove group a"]);
}

#[test]
fn a_plain_drop_removes_unless_the_realm_asks_for_confirmation() {
    let (mut keycloak, careful) =
        (with("groups: [{name: a}, {name: b}], clientScopes: [{name: s}]"), "removals: {requireConfirmation: true}");
    keycloak.realm("groups: [{name: a}], clientScopes: [{name: s}]");
    assert_eq!(keycloak.log, ["remove group b"]);
    assert_says(&keycloak.realm(careful), &["RemovalHeld", "group a: 3 members"]);
    assert_eq!(keycloak.log, ["remove clientScope s"]);
    keycloak.users = 0;
    assert_eq!((keycloak.realm(careful), keycloak.log.len()), (String::new(), 1));
}

#[test]
fn removals_wait_while_any_write_is_held_back() {
    let unread = "identityProviders: [{alias: new, providerId: oidc, secretConfig: {clientSecret: {name: s, key: k}}}]";
    for spec in [unread, "roles: [{name: refused}]", "defaultGroups: [/missing]"] {
        let mut keycloak = Simulation {
            refused: vec!["create role"],
            users: 0,
            ..with("identityProviders: [{alias: old, providerId: oidc}]")
        };
        assert_says(&keycloak.realm(spec), &["Until then, this waits: remove identityProvider old"]);
        assert_eq!(keycloak.log, NONE);
    }
}

#[test]
fn what_keycloak_only_takes_anew_follows_the_rules_for_removals() {
    let spec = |provider| {
        format!(
            "identityProviders: [{{alias: p, providerId: {provider}, mappers: [{{name: m, identityProviderMapper: x}}]}}]"
        )
    };
    let mut keycloak = with(&spec("oidc"));
    assert_says(&keycloak.realm(&spec("saml")), &["3 linked accounts", "removing it and creating it anew"]);
    let findings = keycloak
        .reconcile(realm_declaration(&format!("{}, removals: {{confirmed: [identityProvider p]}}", spec("saml"))));
    assert_eq!(
        keycloak.log,
        ["remove identityProvider p", "create identityProvider p", "create identityProvider p > providerMapper m"]
    );
    assert_eq!((messages(&findings), findings.repaired), Default::default());
}

#[test]
fn a_scope_leaves_one_list_before_it_joins_the_other() {
    let mut keycloak = Simulation::new("");
    keycloak.realm("defaultDefaultClientScopes: [phone]");
    assert_eq!(keycloak.log, ["remove optionalScope > clientScope phone", "create defaultScope > clientScope phone"]);
}

#[test]
fn a_plan_shows_a_rename_and_what_follows_it() {
    let mut live = with("groups: [{name: old, subGroups: [{name: b}]}], roles: [{name: r}]").live;
    let declarations =
        &mut [realm_declaration("groups: [{name: new, renamedFrom: old, description: d, subGroups: [{name: b}]}]")];
    let compared = plan::compare(&mut live, &realm_declaration("").claim, declarations, |_, _| true, 0);
    let run = plan::conclude(&live, declarations, compared, &ServerInfo::default()).remove(0);
    assert_eq!(lines(&run.changes), ["rename group new", "update group new description=d", "remove role r"]);
}

#[test]
fn a_link_to_what_another_resource_has_renamed_stays_and_can_still_be_removed() {
    let (mut keycloak, renamed) = (with("roles: [{name: old}]"), "roles: [{name: new, renamedFrom: old}]");
    let holder = "scopeMappings: {realm: [old]}";
    keycloak.reconcile(declaration(holder));
    keycloak.realm(renamed);
    for (spec, writes) in [(holder, &[][..]), ("", &["remove client web > scopeMapping > role new"])] {
        let mut client = declaration(spec);
        crate::engine::reconcile::neighbours::introduce(vec![&mut realm_declaration(renamed), &mut client]);
        assert_eq!(messages(&keycloak.reconcile(client)), "");
        assert_eq!(keycloak.log, writes);
    }
}

#[test]
fn a_former_name_that_is_in_use_again_is_harmless_on_a_new_realm() {
    let keycloak = with("groups: [{name: a}, {name: b, subGroups: [{name: c, renamedFrom: /a}]}]");
    assert_eq!(keycloak.log, ["create group a", "create group b", "create group b > group c"]);
}

#[test]
fn a_policy_that_a_permission_applies_is_neither_removed_nor_made_anew() {
    let spec = |policies| {
        declaration(&format!(
            "authorization: {{policies: [{policies}], permissions: [{{name: q, type: scope, config: {{applyPolicies: [p]}}}}]}}"
        ))
    };
    let mut keycloak = Simulation::new(
        "clients: [{clientId: web, attributes: {k8s.bnerd.com/owner: shop/web}, authorizationSettings: {}}]",
    );
    assert_eq!(messages(&keycloak.reconcile(spec("{name: p, type: role}"))), "");
    for policies in ["{name: p, type: time}", ""] {
        assert_says(&messages(&keycloak.reconcile(spec(policies))), &["permission q still applies it"]);
        assert_eq!(keycloak.log, NONE);
    }
}

#[test]
fn a_disabled_user_is_read_for_as_long_as_one_of_its_links_is_to_go() {
    let mut keycloak = with("users: [{username: ann, enabled: false, roles: {realm: [offline_access]}}]");
    assert_says(&keycloak.realm("defaultGroups: [/missing]"), &["this waits: remove user ann > roleMapping"]);
    let mut selection = crate::engine::model::selection::Selection::default();
    selection.add_dropped(&realm_declaration(""), &keycloak.live);
    assert_eq!(Vec::from_iter(selection.names(Kind::User)), ["ann"]);
}
