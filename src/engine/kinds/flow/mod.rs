//! A top-level authentication flow. Its steps, with those of its sub-flows, are the one field `executions`.

mod write;

use std::collections::{BTreeSet, HashMap};

use super::prelude::*;
use crate::engine::model::{MASK, MAX_NAME_BYTES, desired};

pub static DESCRIPTOR: Descriptor = Descriptor {
    parents: &[(Kind::Realm, "authenticationFlows")],
    shape: Shape::List { key: "alias" },
    listing: Listing::Export,
    normalize,
    collection: |live, _| Ok(live.at("authentication/flows")),
    path: by_id,
    write: write::write,
    clearing: Clearing::EmptyValueOutsideMaps,
    rename: Rename::InPlace,
    masked: Masked::Config,
    destroys: nothing,
    fields: &[
        ("executions", Handling::Ordered),
        ("executions", Handling::Required),
        ("executions", Handling::CheckedByKeycloak),
        (
            "executions",
            Handling::NamesProvider(&["authenticator", "client-authenticator", "form-action", "form-authenticator"]),
        ),
        // `config.2.secret.key` is the entry `secret.key` of the second step.
        ("config.*", Handling::NestedSecret),
        ("builtIn", Handling::Derived),
        ("topLevel", Handling::Derived),
    ],
    quirks: Quirks {
        names: NAMES,
        prepare,
        defaults: |_, _| json!({"providerId": "basic-flow"}),
        providers_in,
        ..Quirks::NONE
    },
};

const NAMES: &[Name] = &[
    Name::new("executions", &["config", "condUserRole"], Spelling::Role('.')),
    Name::new("executions", &["config", "forceOtpRole"], Spelling::Role('.')),
    Name::new("executions", &["config", "skipOtpRole"], Spelling::Role('.')),
    Name::new("executions", &["config", "client_scope"], Spelling::Top(Kind::ClientScope)),
    Name::new("executions", &["config", "defaultProvider"], Spelling::Top(Kind::IdentityProvider)),
];

const MAX_DEPTH: usize = 16;
/// How many steps may share one config. It bounds what a reply can grow to.
const MAX_CONFIG_USES: usize = 32;

/// All steps of a list of executions, in the order in which Keycloak lists them.
pub fn steps(executions: &Value) -> Vec<&Value> {
    items(executions).iter().flat_map(|step| [step].into_iter().chain(steps(&step["executions"]))).collect()
}

fn providers_in<'a>(_: &str, executions: &'a Value) -> Vec<&'a str> {
    steps(executions).into_iter().filter_map(|step| step["authenticator"].as_str()).collect()
}

/// Calls `visit` for each of `steps`, in that order.
pub fn for_each_step(executions: &mut Value, visit: &mut impl FnMut(&mut Value)) {
    for step in executions.as_array_mut().into_iter().flatten() {
        visit(step);
        step.get_mut("executions").into_iter().for_each(|inner| for_each_step(inner, visit));
    }
}

/// Returns the steps' names, which is the part that cannot change in a built-in flow.
pub fn outline(executions: &Value) -> Vec<[&str; 2]> {
    steps(executions).into_iter().map(|step| ["authenticator", "subFlow"].map(|field| text(&step[field]))).collect()
}

pub fn requirements(executions: &Value) -> Vec<&Value> {
    steps(executions).into_iter().map(|step| &step["requirement"]).collect()
}

/// Returns `executions` with the requirements of `other`, which has the same steps.
pub fn with_requirements_of(executions: &Value, other: &Value) -> Value {
    let (mut executions, mut requirements) = (executions.clone(), requirements(other).into_iter());
    for_each_step(&mut executions, &mut |step| {
        set(step, "requirement", requirements.next().cloned().unwrap_or_default())
    });
    executions
}

/// Whether `live` is the flow that was being built for `desired`, when a reconcile was cut off.
pub fn is_draft_of(live: &Value, desired: &Value) -> bool {
    text(live).strip_suffix(write::DRAFT) == Some(text(desired))
}

/// Whether a key of a step's config looks like a secret's. Not every version of Keycloak masks those values.
pub fn looks_secret(key: &str) -> bool {
    let key = key.to_lowercase().replace(['.', '-', '_'], "");
    ["secret", "secretkey", "apikey", "privatekey", "password"].iter().any(|end| key.ends_with(end))
}

/// The entry of a step's config that a field of `Handling::NestedSecret` stands for.
fn nested_key(field: &str) -> Option<&str> {
    field.strip_prefix("config.")?.split_once('.').map(|(_, key)| key)
}

/// Hides the secrets in a list of executions, for a plan.
pub fn mask_secrets(executions: &mut Value, nested_secrets: &[String]) {
    let is_secret = |key: &str| looks_secret(key) || nested_secrets.iter().any(|field| nested_key(field) == Some(key));
    for_each_step(executions, &mut |step| {
        let config = step.get_mut("config").and_then(Value::as_object_mut).into_iter().flatten();
        config.filter(|(key, _)| is_secret(key)).for_each(|(_, value)| *value = MASK.into());
    });
}

fn prepare(spec: &mut Value) -> Result<(), Problem> {
    let mut aliases: BTreeSet<_> = texts(&column(&spec["authenticationFlows"], "alias")).map(str::to_owned).collect();
    for flow in each(spec, "authenticationFlows") {
        let address = Address::top(Kind::Flow, text(&flow["alias"]));
        steps(&flow["executions"])
            .into_iter()
            .try_for_each(|step| check(step, &mut aliases))
            .map_err(|problem| problem.at(address))?;
        lift_secrets(flow);
    }
    Ok(())
}

fn check(step: &Value, aliases: &mut BTreeSet<String>) -> Result<(), Problem> {
    if step["config"].as_object().is_some_and(|config| config.values().any(|value| value == MASK)) {
        return Err(desired::is_mask());
    }
    match step["subFlow"].as_str() {
        Some(alias) if !aliases.insert(alias.to_owned()) => {
            Err(Problem::invalid(format!("the alias {alias:?} is taken by another flow or sub-flow. Choose another.")))
        }
        None if !step["authenticator"].is_string() || !step["executions"].is_null() => {
            Err(Problem::invalid("each execution needs an authenticator, or a subFlow with executions."))
        }
        Some(_) | None => Ok(()),
    }
}

/// Moves each step's `secretConfig` to the flow, and leaves the mask in its place.
fn lift_secrets(flow: &mut Value) {
    let (mut secrets, mut number) = (Value::Null, 0);
    for_each_step(slot(flow, "executions"), &mut |step| {
        number += 1;
        for (key, reference) in entries(take(step, "secretConfig")) {
            set(slot(step, "config"), &key, MASK);
            set(&mut secrets, &format!("{number}.{key}"), reference);
        }
    });
    set(flow, "secretConfig", secrets);
}

/// Each top-level flow becomes a tree, and clients name flows by alias.
fn normalize(export: &mut Value) {
    let (flows, configs) = (take_list(export, "authenticationFlows"), take_list(export, "authenticatorConfig"));
    let (top_level, inner): (Vec<_>, Vec<_>) = flows.iter().partition(|flow| flow["topLevel"] == true);
    let mut parts = FlowParts {
        sub_flows: inner.into_iter().map(|flow| (text(&flow["alias"]), flow)).collect(),
        configs: configs.iter().map(|config| (text(&config["alias"]), (config, MAX_CONFIG_USES))).collect(),
    };
    for flow in top_level {
        let mut tree = flow.clone();
        take(&mut tree, "authenticationExecutions");
        set(&mut tree, "executions", parts.executions(flow, MAX_DEPTH));
        push(export, "authenticationFlows", tree);
    }
    let aliases: HashMap<_, _> =
        flows.iter().filter_map(|flow| Some((flow["id"].as_str()?, text(&flow["alias"])))).collect();
    for id in each(export, "clients").flat_map(|client| each_value(client, "authenticationFlowBindingOverrides")) {
        if let Some(alias) = aliases.get(text(id)).filter(|alias| alias.len() <= MAX_NAME_BYTES) {
            *id = (*alias).into();
        }
    }
}

/// Sub-flows and configs by alias. Each sub-flow is used once, so that flows which name each other do not blow up.
struct FlowParts<'a> {
    sub_flows: HashMap<&'a str, &'a Value>,
    configs: HashMap<&'a str, (&'a Value, usize)>,
}

impl FlowParts<'_> {
    fn executions(&mut self, flow: &Value, depth: usize) -> Value {
        let mut executions: Vec<_> = items(&flow["authenticationExecutions"]).iter().collect();
        executions.sort_by_key(|execution| execution["priority"].as_i64());
        executions.into_iter().map(|execution| self.step(execution, depth)).collect()
    }

    fn step(&mut self, execution: &Value, depth: usize) -> Value {
        let mut step = json!({"authenticator": execution["authenticator"], "requirement": execution["requirement"]});
        if let Some((config, uses_left @ 1..)) =
            execution["authenticatorConfig"].as_str().and_then(|alias| self.configs.get_mut(alias))
        {
            *uses_left -= 1;
            (step["configAlias"], step["config"]) = (config["alias"].clone(), config["config"].clone());
        }
        if let Some(inner) =
            execution["flowAlias"].as_str().filter(|_| depth > 0).and_then(|alias| self.sub_flows.remove(alias))
        {
            (step["subFlow"], step["description"]) = (inner["alias"].clone(), inner["description"].clone());
            step["executions"] = self.executions(inner, depth - 1);
        }
        step
    }
}
