//! Writes a flow. One whose steps change is built whole beside the old one and then swapped in, so that no login sees
//! half of it.

use std::collections::BTreeSet;

use super::{for_each_step, looks_secret, nested_key, outline, requirements, steps};
use crate::engine::kinds::prelude::*;
use crate::engine::model::{MASK, body, desired};

/// The suffix for the aliases of a flow that is being built, since aliases are unique in a realm.
pub const DRAFT: &str = " ~next";

pub fn write<'a>(context: WriteContext<'a>, change: &'a Change) -> Script<'a> {
    let (live, address) = (context.live, &change.address);
    let is_description = |field: &str| field == "description";
    match change.action {
        Action::Remove => match live.bindings(address.name()).next() {
            Some((bound, field)) => {
                Err(Problem::invalid(format!("it is still bound, as {field} of the {bound}. Change that first.")))
            }
            None => request::standard(context, change),
        },
        Action::Rename => request::standard(context, change),
        Action::Update if change.edits.iter().all(|edit| is_description(&edit.field)) => {
            request::standard(context, change)
        }
        Action::Update if change.is_undeclared => Ok(vec![edit_steps(live, change)]),
        Action::Update if live.value(address, "builtIn") == true => adjust(context, change),
        Action::Create | Action::Update => replace(context, change),
    }
}

/// The flow as it is to be, with the values of its secrets. Its steps never come from `live`, which has masks.
fn desired_flow(WriteContext { live, desired, inventory }: WriteContext, change: &Change) -> Result<Value, Problem> {
    let address = &change.address;
    let mut executions = change.value("executions").unwrap_or(desired.plain(address, "executions")).clone();
    let declared_before = inventory.0.get(address).into_iter().flat_map(|entry| entry.digests.keys());
    let was_declared: BTreeSet<_> = declared_before.filter_map(|field| nested_key(field)).collect();
    if let Some((authenticator, key)) = forgotten_secret(live.value(address, "executions"), &executions, &was_declared)
    {
        let why = format!(
            "the step {authenticator:?} has the secret {key} in Keycloak, which this write would lose. \
             Name a Secret in its secretConfig, or set it to \"\" in its config."
        );
        return Err(Problem::invalid(why));
    }
    let (mut number, mut unread) = (0, None);
    for_each_step(&mut executions, &mut |step| {
        number += 1;
        let config = step.get_mut("config").and_then(Value::as_object_mut).into_iter().flatten();
        for (key, value) in config.filter(|(_, value)| *value == MASK) {
            match desired.edit(address, &format!("config.{number}.{key}")).unwrap_or_else(|| Err(desired::is_mask())) {
                Ok(secret) => *value = secret.new,
                Err(problem) => unread = Some(problem),
            }
        }
    });
    let mut flow = body::whole(live, change);
    set(&mut flow, "executions", executions);
    unread.map_or(Ok(flow), Err)
}

/// Returns the step and the key of a secret that was set in the console, and that this write would lose.
fn forgotten_secret<'a>(live: &'a Value, desired: &Value, was_declared: &BTreeSet<&str>) -> Option<(&'a str, &'a str)> {
    steps(live).into_iter().find_map(|step| {
        let alike: Vec<_> =
            steps(desired).into_iter().filter(|own| own["authenticator"] == step["authenticator"]).collect();
        let is_forgotten = |key: &str| {
            looks_secret(key)
                && !was_declared.contains(key)
                && !alike.is_empty()
                && alike.iter().all(|own| own["config"][key].is_null())
        };
        Some((text(&step["authenticator"]), step["config"].as_object()?.keys().find(|key| is_forgotten(key))?.as_str()))
    })
}

fn executions_of(live: &Live, alias: &str) -> Path {
    live.at("authentication/flows").item(alias).at("executions")
}

fn replace<'a>(context: WriteContext<'a>, change: &'a Change) -> Script<'a> {
    let (live, flow) = (context.live, desired_flow(context, change)?);
    let (draft, flows) =
        (Address::top(Kind::Flow, &format!("{}{DRAFT}", change.address.name())), live.at("authentication/flows"));
    let mut requests = Vec::new();
    // A draft that an earlier attempt has bound is complete. An unbound draft may not be, so build it again.
    if live.bindings(draft.name()).next().is_none() {
        requests.extend(live.path(&draft).map(Request::delete));
        requests.push(build(live, draft.name(), flow.clone()));
    }
    requests.extend(free_aliases(context, change, &flow));
    requests.push(Request::get(flows, move |listed| {
        let built = items(&listed).iter().find(|listed| listed["alias"] == draft.name());
        swap(
            live,
            change,
            draft.name(),
            built.and_then(|built| built["id"].as_str()).ok_or_else(|| Problem::missing(&draft))?,
        )
    }));
    Ok(requests)
}

fn build<'a>(live: &'a Live, alias: &str, flow: Value) -> Request<'a> {
    let top = json!({"alias": alias, "description": text(&flow["description"]), "providerId": flow["providerId"], "topLevel": true});
    let mut contents = add_steps(live, alias, &flow["executions"]);
    contents.push(configure(live, alias, flow, DRAFT));
    let flows = live.at("authentication/flows");
    Request { undo_at: Some(flows.clone()), ..Request::post(flows, top).then(|_| Ok(contents)) }
}

fn add_steps<'a>(live: &Live, alias: &str, executions: &Value) -> Vec<Request<'a>> {
    let (path, mut requests) = (executions_of(live, alias), Vec::new());
    for step in items(executions) {
        let provider = &step["authenticator"];
        let Some(name) = step["subFlow"].as_str() else {
            requests.push(Request::post(path.at("execution"), json!({"provider": provider})).about(text(provider)));
            continue;
        };
        let (inner, kind) = (format!("{name}{DRAFT}"), if provider.is_null() { "basic-flow" } else { "form-flow" });
        let sub_flow =
            json!({"alias": inner, "type": kind, "provider": provider, "description": text(&step["description"])});
        requests.push(Request::post(path.at("flow"), sub_flow).about(name));
        requests.extend(add_steps(live, &inner, &step["executions"]));
    }
    requests
}

/// The alias of a step's config, by the step's index.
fn config_alias(flow: &Value, index: usize, step: &Value) -> Option<String> {
    let made = || format!("{} {}", text(&flow["alias"]), index + 1);
    step["config"].is_object().then(|| step["configAlias"].as_str().map_or_else(made, str::to_owned))
}

/// Sets the requirements, descriptions and configs of a flow that has the steps of `flow`.
fn configure<'a>(live: &'a Live, alias: &str, flow: Value, suffix: &'static str) -> Request<'a> {
    let path = executions_of(live, alias);
    Request::get(path.clone(), move |listed| {
        let mut requests = Vec::new();
        for (index, (execution, step)) in items(&listed).iter().zip(steps(&flow["executions"])).enumerate() {
            requests.extend(set_requirement(&path, execution, &step["requirement"]));
            if let Some((id, description)) = execution["flowId"].as_str().zip(step["description"].as_str())
                && text(&execution["description"]) != description
            {
                requests.push(set_field(
                    live.at("authentication/flows").item(id),
                    "description",
                    description.to_owned(),
                ));
            }
            let id = &execution["authenticationConfig"];
            let config = config_alias(&flow, index, step)
                .map(|alias| json!({"id": id, "alias": format!("{alias}{suffix}"), "config": step["config"]}));
            let of_step = || live.at("authentication/executions").item(text(&execution["id"])).at("config");
            requests.extend(match (id.as_str().map(|id| live.at("authentication/config").item(id)), config) {
                (Some(stored), Some(config)) => Some(Request::put(stored, config)),
                (Some(stored), None) => Some(Request::delete(stored)),
                (None, config) => config.map(|config| Request::post(of_step(), config)),
            });
        }
        Ok(requests)
    })
}

fn set_requirement<'a>(executions: &Path, execution: &Value, requirement: &Value) -> Option<Request<'a>> {
    let mut changed = execution.clone();
    set(&mut changed, "requirement", requirement.clone());
    (changed != *execution).then(|| Request::put(executions.clone(), changed))
}

/// Edits a flow for which there may be no spec: either its requirements are put back, or its configs follow a rename.
fn edit_steps<'a>(live: &'a Live, change: &'a Change) -> Request<'a> {
    let wanted = requirements(change.value("executions").unwrap_or(&Value::Null));
    if wanted == requirements(live.value(&change.address, "executions")) {
        return follow_rename(live, change);
    }
    let path = executions_of(live, change.address.name());
    Request::get(path.clone(), move |listed| {
        Ok(items(&listed)
            .iter()
            .zip(wanted)
            .filter_map(|(execution, wanted)| set_requirement(&path, execution, wanted))
            .collect())
    })
}

/// Writes only the configs that differ, in place. So the other steps keep their secrets.
fn follow_rename<'a>(live: &'a Live, change: &'a Change) -> Request<'a> {
    let (before, after) =
        (live.value(&change.address, "executions"), change.value("executions").unwrap_or(&Value::Null));
    Request::get(executions_of(live, change.address.name()), move |listed| {
        let steps = items(&listed).iter().zip(steps(before).into_iter().zip(steps(after)));
        let changed = steps.filter(|(_, (before, after))| before["config"] != after["config"]);
        let write = |(execution, (_, after)): (&Value, (_, &Value))| {
            let (path, config) = (
                live.at("authentication/config").item(text(&execution["authenticationConfig"])),
                after["config"].clone(),
            );
            Request::modify(path, |mut stored| {
                set(&mut stored, "config", config);
                stored
            })
        };
        Ok(changed.map(write).collect())
    })
}

fn inner_aliases(flow: &Value) -> BTreeSet<String> {
    let steps = steps(&flow["executions"]).into_iter().enumerate();
    steps
        .flat_map(|(index, step)| [step["subFlow"].as_str().map(str::to_owned), config_alias(flow, index, step)])
        .flatten()
        .collect()
}

/// Moves aside the sub-flows and configs of this resource's other flows whose aliases the spec now gives to `flow`.
fn free_aliases<'a>(
    WriteContext { live, inventory, .. }: WriteContext<'a>,
    change: &Change,
    flow: &Value,
) -> Vec<Request<'a>> {
    let needed = inner_aliases(flow);
    let clashes = |other: &&Address| {
        let is_ours = **other != change.address && inventory.has(other) && !live.is_built_in(other);
        is_ours && !inner_aliases(&json!({"executions": live.value(other, "executions")})).is_disjoint(&needed)
    };
    let move_aside = |other: &Address| {
        let needed = needed.clone();
        change_inner_aliases(live, other.name(), move |alias, id| {
            needed.contains(alias).then(|| format!("{alias} ~{id:.8}"))
        })
    };
    live.children(&Address::REALM, Kind::Flow).filter(clashes).map(move_aside).collect()
}

/// `renamed` gets the alias and the id of each sub-flow and config.
fn change_inner_aliases<'a>(
    live: &'a Live,
    flow: &str,
    renamed: impl Fn(&str, &str) -> Option<String> + Clone + 'a,
) -> Request<'a> {
    let rename = move |(list, id): (&'static str, &str)| {
        let (path, renamed) = (live.at(list).item(id), renamed.clone());
        Request::get(path.clone(), move |mut stored| {
            let Some(alias) = renamed(text(&stored["alias"]), text(&stored["id"])) else { return Ok(Vec::new()) };
            set(&mut stored, "alias", alias);
            Ok(vec![Request::put(path, stored)])
        })
    };
    Request::get(executions_of(live, flow), move |listed| {
        let places = [("authentication/config", "authenticationConfig"), ("authentication/flows", "flowId")];
        let parts = items(&listed).iter().flat_map(|step| places.map(|(list, id)| Some((list, step[id].as_str()?))));
        Ok(parts.flatten().map(rename).collect())
    })
}

fn set_field<'a>(path: Path, field: &'a str, value: String) -> Request<'a> {
    Request::modify(path, move |mut stored| {
        put(&mut stored, field, Some(value.into()));
        stored
    })
}

/// Binds the draft in place of the old flow. Its own alias changes last, so that a later attempt still finds it.
fn swap<'a>(live: &'a Live, change: &'a Change, draft: &str, id: &str) -> Script<'a> {
    let (address, mut requests) = (&change.address, Vec::new());
    // An earlier change of this round may have bound the old flow again.
    for (bound, field) in live.bindings(address.name()).chain(live.bindings(draft)) {
        requests.push(set_field(
            live.path(bound)?,
            field,
            if bound.kind() == Kind::Client { id } else { draft }.to_owned(),
        ));
    }
    requests.extend(live.path(address).map(Request::delete));
    requests.push(change_inner_aliases(live, draft, |alias, _| alias.strip_suffix(DRAFT).map(str::to_owned)));
    requests.push(set_field(live.at("authentication/flows").item(id), "alias", address.name().to_owned()));
    Ok(requests)
}

/// Updates a built-in flow in place, since it cannot be replaced, or gain or lose a step.
fn adjust<'a>(context: WriteContext<'a>, change: &'a Change) -> Script<'a> {
    let (live, address, mut flow) = (context.live, &change.address, desired_flow(context, change)?);
    let (now, fresh) = (live.value(address, "executions"), live.default(address, "executions").unwrap_or_default());
    if outline(&flow["executions"]) != outline(now) {
        let why = "Keycloak's own flows keep their steps; only requirements and configs can change. Declare a copy under another alias.";
        return Err(Problem::invalid(why));
    }
    // A step with no config gets Keycloak's own, which is only known for the steps of the version that we have.
    let mut before = steps(now).into_iter().zip(steps(if outline(&fresh) == outline(now) { &fresh } else { now }));
    for_each_step(slot(&mut flow, "executions"), &mut |step| {
        let Some((now, original)) = before.next() else { return };
        for (field, fallback) in [("config", original), ("configAlias", now)] {
            if step[field].is_null() {
                set(step, field, fallback[field].clone());
            }
        }
    });
    let mut requests = vec![configure(live, address.name(), flow, "")];
    if let Some(description) = change.value("description") {
        requests.push(set_field(live.path(address)?, "description", text(description).to_owned()));
    }
    Ok(requests)
}
