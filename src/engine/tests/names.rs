//! Names of other objects inside fields.

use super::simulation::{Simulation, assert_says};
use super::*;
use crate::engine::model::names;

/// Each names the role `@`, or the group or scope of that name.
const NAMERS: [(&str, &str); 9] = [
    (
        "roles",
        "authenticationFlows: [{alias: f, executions: [{subFlow: s, requirement: CONDITIONAL, executions: [{authenticator: conditional-user-role, requirement: REQUIRED, config: {condUserRole: @}}]}]}]",
    ),
    (
        "roles",
        "identityProviders: [{alias: p, providerId: oidc, mappers: [{name: m, identityProviderMapper: x, config: {role: @}}]}]",
    ),
    (
        "groups",
        "identityProviders: [{alias: p, providerId: oidc, mappers: [{name: m, identityProviderMapper: x, config: {group: /@}}]}]",
    ),
    ("roles", "userFederation: [{name: d, providerId: ldap, mappers: [{name: m, providerId: x, config: {role: @}}]}]"),
    (
        "roles",
        "workflows: [{name: w, if: 'has-role(@) and not has-role(offline_access)', steps: [{uses: disable-user}]}]",
    ),
    ("groups", "workflows: [{name: w, steps: [{uses: join-group, with: {group: /@}}]}]"),
    (
        "roles",
        "clientPolicies: [{name: p, conditions: [{condition: client-updater-source-roles, configuration: {roles: [@]}}]}]",
    ),
    (
        "clientScopes",
        "clientPolicies: [{name: p, conditions: [{condition: client-scopes, configuration: {scopes: [@]}}]}]",
    ),
    ("clientScopes", "userProfile: {attributes: [{name: a, selector: {scopes: [@]}}]}"),
];

fn named(keycloak: &Simulation) -> Vec<String> {
    let live = &keycloak.live;
    let all = live.namers().flat_map(|(object, fields)| names::references(live, object, fields));
    all.map(|it| it.target.name().to_owned()).filter(|name| ["boss", "chief"].contains(&name.as_str())).collect()
}

#[test]
fn a_name_is_checked_follows_a_rename_and_keeps_what_it_names() {
    for (list, namer) in NAMERS {
        let (mut keycloak, namer) = (Simulation::new(""), namer.replace('@', "boss"));
        assert_says(&keycloak.realm(&namer), &["MissingReference", "boss does not exist"]);
        assert_eq!(keycloak.realm(&format!("{list}: [{{name: boss}}], {namer}")), "");
        assert_says(
            &keycloak.realm(&format!("removals: {{requireConfirmation: false}}, {namer}")),
            &["RemovalHeld", "still names it"],
        );
        assert_eq!(keycloak.realm(&format!("{list}: [{{name: chief, renamedFrom: boss}}], {namer}")), "");
        assert_eq!(named(&keycloak), ["chief"], "{namer}");
        assert_eq!(keycloak.realm(&format!("{list}: [{{name: boss}}], {namer}")), "");
        assert_eq!(named(&keycloak), ["boss"], "{namer}");
    }
}

#[test]
fn a_name_that_someone_else_wrote_follows_too_even_after_a_stop() {
    for writes in [1, 2, 9] {
        let mut keycloak =
            Simulation::new("identityProviderMappers: [{name: m, identityProviderAlias: p, config: {role: boss}}]");
        keycloak.realm("roles: [{name: boss}]");
        for writes_left in [writes, usize::MAX] {
            keycloak.writes_left = writes_left;
            keycloak.realm("roles: [{name: chief, renamedFrom: boss}]");
        }
        assert_eq!(named(&keycloak), ["chief"]);
    }
}

#[test]
fn a_condition_stays_with_the_role_that_has_the_holders_until_that_is_settled() {
    let spec = |role| format!("roles: [{{name: {role}}}], {}", NAMERS[0].1.replace('@', role));
    let mut keycloak = Simulation { users: 2, ..Simulation::new("") };
    keycloak.realm(&spec("boss"));
    assert_says(&keycloak.realm(&spec("chief")), &["RemovalHeld", "role boss: 2 users"]);
    assert_eq!(named(&keycloak), ["boss"]);
    assert_eq!(keycloak.realm(&format!("{}, removals: {{confirmed: [role boss]}}", spec("chief"))), "");
    assert_eq!(named(&keycloak), ["chief"]);
}

#[test]
fn a_role_is_read_as_keycloak_reads_it() {
    let live = shop("clients: [{clientId: my.app}]");
    let target = |role: &str| {
        let fields = [("config.role".to_owned(), json!(role))].into();
        let mapper = Address::top(Kind::IdentityProvider, "p").child(Kind::ProviderMapper, "m");
        names::references(&live, &mapper, &fields).remove(0).target.to_string().replace('"', "")
    };
    assert_eq!(["my.app.a.b", "other.a"].map(target), ["client my.app > role a.b", "role other.a"]);
}

#[test]
fn a_removal_that_is_held_spares_nobody_a_second_factor() {
    let step =
        |authenticator, config| format!("{{authenticator: {authenticator}, requirement: REQUIRED, config: {config}}}");
    let steps = [
        step("conditional-user-role", "{condUserRole: boss}"),
        step("conditional-user-attribute", "{attribute_name: mfa}"),
    ];
    let flow = format!("authenticationFlows: [{{alias: f, executions: [{}]}}]", steps.join(", "));
    let staying = "{name: boss}, {name: clerk}, {name: director, composites: {realm: [boss]}}";
    let mut keycloak = Simulation::new("");
    let dropped = "{name: senior, composites: {realm: [boss, clerk]}}";
    let group = "{name: staff, roles: {realm: [director, clerk]}, attributes: {mfa: 'yes', floor: '3'}}";
    assert_eq!(keycloak.realm(&format!("roles: [{staying}, {dropped}], groups: [{group}], {flow}")), "");
    keycloak.users = 1;
    assert_says(&keycloak.realm(&format!("roles: [{staying}], {flow}")), &["RemovalHeld"]);

    let (live, staff) = (&keycloak.live, Address::group("/staff"));
    let links = live
        .children(&staff, Kind::RoleMapping)
        .chain(live.children(&Address::top(Kind::Role, "senior"), Kind::Composite));
    assert_eq!(Vec::from_iter(links.map(|link| link.target().unwrap().name().to_owned())), ["director", "boss"]);
    assert_eq!(["mfa", "floor"].map(|name| live.value(&staff, &format!("attributes.{name}")).is_null()), [false, true]);
}

#[test]
fn a_revert_gives_back_what_was_set_in_the_console_on_our_own_objects() {
    let mut keycloak = Simulation::new("");
    assert_eq!(keycloak.realm("roles: [{name: clerk}]"), "");
    let edits = vec![Edit::set("bruteForceProtected", true), Edit::set("passwordPolicy", "length(14)")];
    apply(&mut keycloak.live, &Change::new(Action::Update, &Address::REALM, edits));
    let clerk = Address::top(Kind::Role, "clerk");
    apply(&mut keycloak.live, &Change::new(Action::Update, &clerk, vec![Edit::set("description", "by hand")]));
    let settings = "settings: {bruteForceProtected: true, passwordPolicy: length(16), registrationAllowed: true}";
    assert_eq!(keycloak.realm(&format!("roles: [{{name: clerk, description: declared}}], {settings}")), "");
    assert_eq!(keycloak.realm("roles: [{name: clerk}]"), "");
    let settings = ["bruteForceProtected", "passwordPolicy", "registrationAllowed"]
        .map(|it| keycloak.live.value(&Address::REALM, it));
    assert_eq!(
        (json!(settings), keycloak.live.value(&clerk, "description")),
        (json!([true, "length(14)", false]), &json!("by hand"))
    );
}
