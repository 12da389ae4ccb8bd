//! Reconciles from start to end, and cut short.

use super::simulation::{Simulation, assert_says, messages, realm_declaration};
use super::*;

const SPEC: &str = "roles: [{name: r}], groups: [{name: a, subGroups: [{name: b, roles: {realm: [r]}}]}],
    users: [{username: ann, groups: [/a/b]}]";

#[test]
fn what_needs_an_id_waits_for_it_and_a_second_reconcile_writes_nothing() {
    let mut keycloak = Simulation::new("");
    assert_eq!(keycloak.realm(SPEC), "");
    assert_eq!(keycloak.log[..4], ["create role r", "create group a", "create user ann", "create group a > group b"]);
    keycloak.writes_left = 1;
    assert_eq!((keycloak.realm(SPEC), keycloak.writes_left), (String::new(), 1));
}

#[test]
fn after_a_stop_at_any_write_all_that_was_made_is_known_as_ours() {
    for writes in 1..12 {
        for next in [SPEC, ""] {
            let mut keycloak = Simulation::new("");
            let before: Vec<_> = keycloak.live.objects.keys().cloned().collect();
            keycloak.writes_left = writes;
            keycloak.realm(SPEC);
            keycloak.writes_left = usize::MAX;
            let findings = keycloak.reconcile(realm_declaration(next));
            assert_eq!((messages(&findings), findings.repaired), Default::default(), "after {writes} writes");
            keycloak.realm("");
            let is_active =
                |address: &&Address| !before.contains(address) && keycloak.live.value(address, "enabled") != false;
            assert_eq!(keycloak.live.objects.keys().find(is_active), None, "after {writes} writes");
        }
    }
}

#[test]
fn a_user_that_someone_else_made_is_a_conflict_until_it_is_adopted() {
    let mut keycloak = Simulation::new("users: [{username: ops, enabled: true}]");
    let spec = |adopt| format!("users: [{{username: ops, adopt: {adopt}, roles: {{realm: [offline_access]}}}}]");
    assert_says(&keycloak.realm(&spec(false)), &["Conflict: user ops", "adopt: true"]);
    assert_eq!(keycloak.log, NONE);
    assert_eq!((keycloak.realm(""), keycloak.log.len()), (String::new(), 0));
    keycloak.realm(&spec(true));
    assert_eq!(keycloak.log, ["create user ops > roleMapping > role offline_access"]);
}

#[test]
fn a_name_that_we_failed_to_take_or_have_lost_is_not_ours_when_someone_else_takes_it() {
    let (spec, ops) = ("users: [{username: ops}]", Address::top(Kind::User, "ops"));
    for refused in [vec!["create user"], Vec::new()] {
        let mut keycloak = Simulation { refused, ..Simulation::new("") };
        assert_eq!(keycloak.realm(spec).contains("Refused: user ops"), !keycloak.refused.is_empty());
        keycloak.store(&Change::new(Action::Create, &ops, vec![Edit::set("enabled", true)]));
        assert_says(&keycloak.realm(spec), &["Conflict"]);
        assert_eq!((keycloak.realm(""), keycloak.log.len()), (String::new(), 0));
    }
}

#[test]
fn a_user_that_was_dropped_can_be_declared_again() {
    let mut keycloak = Simulation::new("");
    for spec in ["users: [{username: ann}]", "", "users: [{username: ann}]"] {
        let findings = keycloak.reconcile(realm_declaration(spec));
        assert_eq!((messages(&findings), findings.repaired), Default::default());
    }
    assert_eq!(keycloak.log, ["update user ann (enabled)"]);
}

#[test]
fn a_role_that_its_client_takes_away_is_reported_and_its_return_is_no_drift() {
    let (mut keycloak, role) = (
        Simulation::new("clients: [{clientId: web}], roles: {client: {web: [{name: r}]}}"),
        web().child(Kind::Role, "r"),
    );
    let spec = "groups: [{name: g, roles: {client: {web: [r]}}}]";
    keycloak.realm(&format!("{spec}, roles: [{{name: old}}]"));
    keycloak.store(&Change::remove(&role));
    let findings = keycloak.reconcile(realm_declaration(spec));
    assert_eq!(
        (findings.problems.len(), findings.lost.len(), &keycloak.log[..]),
        (0, 1, &["remove role old".to_owned()][..])
    );
    keycloak.store(&Change::new(Action::Create, &role, Vec::new()));
    let findings = keycloak.reconcile(realm_declaration(spec));
    assert_eq!((findings.lost.len(), findings.repaired.len(), keycloak.log.len()), (0, 0, 1));
}
