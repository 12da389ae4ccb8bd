//! The requests that change a flow.

use super::simulation::{assert_says, requests};
use super::*;

/// The bound flow `own`, with one step whose secret Keycloak masks.
fn with_flow() -> Live {
    shop(
        "browserFlow: own, authenticatorConfig: [{alias: c, config: {site: s, secret.key: '**********'}}],
        authenticationFlows: [{alias: own, id: f1, topLevel: true, providerId: basic-flow,
          authenticationExecutions: [{authenticator: captcha, requirement: REQUIRED, authenticatorConfig: c}]}]",
    )
}

fn flow(description: &str, step: &str) -> Desired {
    let step = format!("{{authenticator: captcha, requirement: REQUIRED, {step}}}");
    realm(&format!("authenticationFlows: [{{alias: own, description: '{description}', executions: [{step}]}}]"))
}

/// The writes for `now`, in a realm where `before` is in place.
fn writes(before: Desired, now: Desired) -> Result<Vec<(String, Value)>, Problem> {
    let (live, mut inventory) = (with_flow(), Inventory::default());
    inventory.record_creation(&Address::top(Kind::Flow, "own"));
    diff(&before, &mut inventory, &live).changes().iter().for_each(|change| inventory.record(change));
    let Some(change) = diff(&now, &mut inventory, &live).changes().pop() else { return Ok(Vec::new()) };
    requests(&live, &now, &change, |path| match path {
        "authentication/flows" => json!([{"alias": "own ~next", "id": "f2"}]),
        _ if path.ends_with("executions") => json!([{"id": "e1", "requirement": "DISABLED"}]),
        _ => json!({}),
    })
}

fn config_of(writes: &[(String, Value)]) -> &Value {
    &writes.iter().find(|(request, _)| request.ends_with("/config")).unwrap().1["config"]
}

#[test]
fn new_steps_are_built_whole_and_bound_before_the_old_flow_goes() {
    let writes = writes(flow("", "config: {secret.key: one}"), flow("", "config: {secret.key: two}")).unwrap();
    let expected = [
        "POST authentication/flows",
        "POST authentication/flows/own ~next/executions/execution",
        "PUT authentication/flows/own ~next/executions",
        "POST authentication/executions/e1/config",
        "PUT /admin/realms/shop",
        "DELETE authentication/flows/f1",
        "PUT authentication/flows/f2",
    ];
    assert_eq!(Vec::from_iter(writes.iter().map(|(request, _)| request)), expected);
    assert_eq!((config_of(&writes), &writes[4].1["browserFlow"]), (&json!({"secret.key": "two"}), &json!("own ~next")));
}

#[test]
fn a_new_description_leaves_the_steps_alone() {
    let writes = writes(flow("a", "config: {site: s}"), flow("b", "config: {site: s}")).unwrap();
    assert_eq!(writes, [("PUT authentication/flows/f1".to_owned(), json!({"description": "b"}))]);
}

#[test]
fn a_steps_secret_is_written_when_its_secret_changes() {
    let from_secret = |text| with_secrets(flow("", "secretConfig: {secret.key: {name: s, key: k}}"), text);
    assert_eq!(writes(from_secret("one"), from_secret("one")).unwrap(), []);
    assert_eq!(config_of(&writes(from_secret("one"), from_secret("two")).unwrap()), &json!({"secret.key": "two"}));
}

#[test]
fn a_secret_from_the_console_is_not_lost_unasked() {
    let refusal = writes(flow("", "config: {site: s}"), flow("", "config: {site: t}")).unwrap_err();
    assert_says(&refusal.message, &["secret.key", "secretConfig"]);
    assert!(writes(flow("", "config: {site: s}"), flow("", "config: {site: t, secret.key: ''}")).is_ok());
}

#[test]
fn the_mask_is_refused_as_a_value_and_a_bound_flow_is_not_removed() {
    let masked = "authenticationFlows: [{alias: f, executions: [{authenticator: a, requirement: REQUIRED, config: {k: '**********'}}]}]";
    assert_refused(Desired::realm(&yaml(masked)), Cause::InvalidSpec, "in place of a secret");
    assert_refused(writes(flow("", ""), realm("")), Cause::InvalidSpec, "still bound, as browserFlow");
}
