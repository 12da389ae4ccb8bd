//! Renames, and removals that wait.

use super::simulation::{Simulation, assert_says, messages, realm_declaration};
use super::*;
use crate::engine::reconcile::plan;
use crate::engine::safety::references::ServerInfo;

/// With three users in everything.
fn with(spec: &str) -> Simulation {
    let mut keycloak =
        Simulation { users: 3, ..Simulation::new("editUsernameAllowed: true, organizationsEnabled: true") };
    assert_eq!(keycloak.realm(spec), "");
    keycloak
}

/// Each has `@` for its name.
const WITH_DATA: [(&str, &str, &str); 7] = [
    ("role", "roles: [{name: @}]", "3 users"),
    ("group", "groups: [{name: @}]", "3 members"),
    ("federation", "userFederation: [{providerId: ldap, name: @}]", "the users that were imported"),
    ("keyProvider", "keyProviders: [{providerId: rsa-generated, name: @}]", "its key"),
    ("user", "users: [{removalPolicy: Delete, username: @}]", "the account"),
    ("identityProvider", "identityProviders: [{providerId: oidc, alias: @}]", "3 linked accounts"),
    ("organization", "organizations: [{name: O, alias: @}]", "3 members"),
];

#[test]
fn what_holds_data_stays_until_it_is_confirmed_or_released_and_the_rest_converges() {
    for (kind, spec, loss) in WITH_DATA {
        for way in ["confirmed", "released"] {
            let (mut keycloak, new) =
                (with(&spec.replace('@', "old")), spec.replace("name: O", "name: P").replace('@', "new"));
            assert_says(
                &keycloak.realm(&new),
                &["RemovalHeld", &format!("{kind} old: {loss}"), "removals.confirmed", "removals.released"],
            );
            assert_eq!(keycloak.log[0], format!("create {kind} new"));
            assert!(keycloak.log[1..].iter().all(|it| it.ends_with("enabled)")), "{:?}", keycloak.log);
            let findings = keycloak.reconcile(realm_declaration(&format!("{new}, removals: {{{way}: [{kind} old]}}")));
            let removed = Vec::from_iter((way == "confirmed").then(|| format!("remove {kind} old")));
            assert_eq!((messages(&findings), &keycloak.log), (String::new(), &removed));
            assert_eq!(findings.destroyed.concat().contains(loss), way == "confirmed");
            assert_eq!((keycloak.realm(&new), keycloak.log.len()), (String::new(), 0));
        }
    }
}

#[test]
fn while_a_removal_is_held_its_access_ends_and_the_old_spec_brings_that_back() {
    let spec = "roles: [{name: r, composites: {realm: [offline_access]}}], groups: [{name: g, roles: {realm: [r]}}],
    identityProviders: [{alias: p, providerId: oidc}], userFederation: [{name: d, providerId: ldap}]";
    let mut keycloak = with(spec);
    let without_marks = |keycloak: &Simulation| Vec::from_iter(keycloak.live.objects.clone().into_iter().skip(1));
    let before = without_marks(&keycloak);
    assert_eq!(keycloak.realm("").matches("RemovalHeld").count(), 4);
    let expected = [
        "update federation d (config.enabled)",
        "update identityProvider p (enabled)",
        "remove group g > roleMapping > role r",
        "remove role r > composite > role offline_access",
    ];
    assert_eq!(keycloak.log, expected);
    assert_eq!((keycloak.realm(spec), keycloak.log.len()), (String::new(), 4));
    let without_ids = |mut objects: Vec<(Address, Fields)>| {
        objects.iter_mut().for_each(|(address, fields)| {
            fields.retain(|field, value| !address.kind().is_link() && (field != "enabled" || value != true))
        });
        objects
    };
    assert!(without_ids(without_marks(&keycloak)) == without_ids(before));
}

#[test]
fn a_setting_from_the_console_holds_the_removal_of_its_object() {
    let mut keycloak = with("clientScopes: [{name: s}]");
    keycloak.store(&Change::new(
        Action::Update,
        &Address::top(Kind::ClientScope, "s"),
        vec![Edit::set("description", "by hand")],
    ));
    assert_says(&keycloak.realm(""), &["RemovalHeld", "1 setting", "description of clientScope s"]);
}

#[test]
fn what_keycloak_fills_in_on_a_provider_holds_no_removal() {
    for (kind, filled_in) in [
        ("google", Edit::set("config.issuer", "https://accounts.google.com")),
        ("kubernetes", Edit::set("hideOnLogin", true)),
    ] {
        let mut keycloak = Simulation::new("");
        assert_eq!(keycloak.realm(&format!("identityProviders: [{{alias: p, providerId: {kind}}}]")), "");
        keycloak.store(&Change::new(Action::Update, &Address::top(Kind::IdentityProvider, "p"), vec![filled_in]));
        assert_eq!(keycloak.realm(""), "");
        assert_eq!(keycloak.log, ["remove identityProvider p"]);
    }
}

#[test]
fn what_a_spec_only_extended_is_left_as_it_was() {
    let mut keycloak = Simulation::new(
        "groups: [{name: company, description: theirs, realmRoles: [offline_access], subGroups: [{name: sales}]}]",
    );
    let extended = "groups: [{name: company, description: ours, attributes: {a: b}, roles: {realm: [offline_access, uma_authorization]},
    subGroups: [{name: new-team}]}], defaultDefaultClientScopes: [phone]";
    let contents = |keycloak: &Simulation| {
        let objects = keycloak.live.objects.iter().skip(1);
        Vec::from_iter(
            objects
                .map(|(address, fields)| (address.clone(), Some(fields.clone()).filter(|_| !address.kind().is_link()))),
        )
    };
    let before = contents(&keycloak);
    // Also if the operator stops after any write.
    for writes in 1..12 {
        keycloak.writes_left = writes;
        keycloak.realm(extended);
        keycloak.writes_left = usize::MAX;
        assert_eq!(keycloak.realm(""), "");
        assert!(contents(&keycloak) == before, "after {writes} writes");
    }
}

#[test]
fn what_was_declared_at_an_adoption_counts_as_ours() {
    let mut keycloak = Simulation::new("groups: [{name: old}]");
    keycloak.live.objects.get_mut(&Address::REALM).unwrap().remove("attributes.k8s.bnerd.com/owner");
    keycloak.realm("adopt: true, groups: [{name: old}]");
    keycloak.realm("adopt: true");
    assert_eq!(keycloak.log, ["remove group old"]);
}

#[test]
fn a_rename_can_be_declared_late_and_a_revert_undoes_it() {
    let mut keycloak = with("roles: [{name: old}]");
    let id = |keycloak: &Simulation, name| keycloak.live.value(&Address::top(Kind::Role, name), "id").clone();
    let first = id(&keycloak, "old");
    assert_says(&keycloak.realm("roles: [{name: new}]"), &["RemovalHeld", "renamedFrom: old"]);
    let renamed = "roles: [{name: new, renamedFrom: old}]";
    assert_says(&keycloak.realm(renamed), &["RemovalHeld", "role new: 3 users"]);
    keycloak.users = 0;
    assert_eq!((keycloak.realm(renamed), id(&keycloak, "new")), (String::new(), first.clone()));
    keycloak.users = 3;
    assert_eq!((keycloak.realm("roles: [{name: old}]"), id(&keycloak, "old")), (String::new(), first));
}

#[test]
fn an_object_is_only_forgotten_once_two_reads_lack_it() {
    let (mut live, mut inventory) = (shop(""), Inventory::default());
    converge(&realm("roles: [{name: a}]"), &mut inventory, &mut live);
    assert!(diff(&realm(""), &mut inventory, &shop("")).is_in_doubt);
    assert_eq!(lines(&diff(&realm(""), &mut inventory, &live).changes()), ["remove role a"]);
    (0..2).for_each(|_| drop(diff(&realm(""), &mut inventory, &shop(""))));
    assert_eq!(inventory.0.len(), 1);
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
    assert_eq!(keycloak.log, ["create group c", "rename group a > group b to group c > group d"]);
    assert_eq!(keycloak.realm(&format!("{moved}, removals: {{confirmed: [group a]}}")), "");
    assert_eq!(keycloak.log, ["remove group a"]);
}

#[test]
fn a_plain_drop_removes_what_is_empty_and_the_rest_only_if_the_realm_asks_for_no_confirmation() {
    let mut keycloak = with("groups: [{name: a}, {name: b}], clientScopes: [{name: s}]");
    keycloak.realm("groups: [{name: a}], clientScopes: [{name: s}], removals: {requireConfirmation: false}");
    assert_eq!(keycloak.log, ["remove group b"]);
    assert_says(&keycloak.realm(""), &["RemovalHeld", "group a: 3 members"]);
    assert_eq!(keycloak.log, ["remove clientScope s"]);
    keycloak.users = 0;
    assert_eq!((keycloak.realm(""), keycloak.log.len()), (String::new(), 1));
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
    let mapping = "scopeMappings: {realm: [old]}";
    keycloak.reconcile(declaration(mapping));
    keycloak.realm(renamed);
    for (spec, writes) in [(mapping, &[][..]), ("", &["remove client web > scopeMapping > role new"])] {
        assert_eq!(messages(&keycloak.reconcile_beside(declaration(spec), vec![realm_declaration(renamed)])), "");
        assert_eq!(keycloak.log, writes);
    }
}

#[test]
fn a_former_name_that_is_in_use_again_is_harmless_on_a_new_realm() {
    let keycloak = with("groups: [{name: a}, {name: b, subGroups: [{name: c, renamedFrom: /a}]}]");
    assert_eq!(keycloak.log, ["create group a", "create group b", "create group b > group c"]);
}

#[test]
fn a_policy_that_a_permission_applies_is_not_removed() {
    let spec = |policies| {
        declaration(&format!(
            "authorization: {{policies: [{policies}], permissions: [{{name: q, type: scope, config: {{applyPolicies: [p]}}}}]}}"
        ))
    };
    let mut keycloak = Simulation::new(
        "clients: [{clientId: web, attributes: {k8s.bnerd.com/owner: shop/web}, authorizationSettings: {}}]",
    );
    assert_eq!(messages(&keycloak.reconcile(spec("{name: p, type: role}"))), "");
    assert_says(&messages(&keycloak.reconcile(spec(""))), &["RemovalHeld", "permission q still names it"]);
    assert_eq!(keycloak.log, NONE);
}

#[test]
fn a_disabled_user_is_read_for_as_long_as_one_of_its_links_is_to_go() {
    let mut keycloak = with("users: [{username: ann, enabled: false, roles: {realm: [offline_access]}}]");
    assert_says(&keycloak.realm("defaultGroups: [/missing]"), &["this waits: remove user ann > roleMapping"]);
    let mut selection = crate::engine::model::selection::Selection::default();
    selection.add_dropped(&realm_declaration(""), &keycloak.live);
    assert_eq!(Vec::from_iter(selection.names(Kind::User)), ["ann"]);
}
