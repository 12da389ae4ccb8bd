//! A condition in the authorization services of a client.

use super::authorization;
use super::prelude::*;
use crate::engine::model::body;

pub static DESCRIPTOR: Descriptor = Descriptor {
    parents: &[(Kind::Authorization, "policies")],
    shape: Shape::List { key: "name" },
    listing: Listing::Export,
    normalize,
    collection: |live, address| Ok(live.path(&address.parent())?.at("policy")),
    path: Live::collection,
    write,
    clearing: Clearing::EmptyValueOutsideMaps,
    rename: Rename::InPlace,
    masked: Masked::None,
    destroys: nothing,
    fields: &[("type", Handling::Recreates), ("type", Handling::NamesProvider(&["policy"]))],
    quirks: Quirks {
        defaults: |_, _| json!({"logic": "POSITIVE", "decisionStrategy": "UNANIMOUS"}),
        displaces,
        ..Quirks::NONE
    },
};

/// Keycloak keeps permissions among the policies, and the lists in their `config` as text.
fn normalize(export: &mut Value) {
    for settings in authorization::each_in(export) {
        for mut policy in take_list(settings, "policies") {
            for value in each_value(&mut policy, "config") {
                if let Ok(list @ Value::Array(_)) = serde_json::from_str(text(value)) {
                    *value = list;
                }
            }
            let is_permission = matches!(text(&policy["type"]), "resource" | "scope");
            push(settings, if is_permission { "permissions" } else { "policies" }, policy);
        }
    }
}

/// Policies and permissions share their names.
fn displaces(_: &Live, change: &Change) -> Vec<Address> {
    let namesakes =
        [Kind::Policy, Kind::Permission].map(|kind| change.address.parent().child(kind, change.address.name()));
    namesakes.into_iter().filter(|other| *other != change.address).collect()
}

fn write<'a>(WriteContext { live, .. }: WriteContext<'a>, change: &'a Change) -> Script<'a> {
    authorization::write_part(live, change, "policies", body(live, change)?)
}

pub(super) fn body(live: &Live, change: &Change) -> Result<Value, Problem> {
    let applies_it = |other: &&Address| {
        let mut applied = ["config.applyPolicies", "policies"].into_iter().flat_map(|it| texts(live.value(other, it)));
        other.parent() == change.address.parent() && applied.any(|name| name == change.address.name())
    };
    // Keycloak would take it out of that one, which could then grant more.
    if let Some(other) =
        live.within(&change.address.parent()).filter(|_| change.action == Action::Remove).find(applies_it)
    {
        let why = format!(
            "{} still applies it. Take it out there; for another type, declare a policy with a new name.",
            other.label()
        );
        return Err(Problem::invalid(why));
    }
    let mut policy = if change.action == Action::Create { body::new(live, change) } else { body::whole(live, change) };
    // Keycloak keeps a list that is left out, and would go on granting by it.
    for edit in change.edits.iter().filter(|edit| edit.new.is_null() && edit.old.is_array()) {
        put(&mut policy, &edit.field, Some(json!([])));
    }
    each_value(&mut policy, "config")
        .filter(|value| !value.is_string())
        .for_each(|value| *value = value.to_string().into());
    Ok(policy)
}
