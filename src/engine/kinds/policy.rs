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
    fields: &[("type", Handling::Replaces), ("type", Handling::NamesProvider(&["policy"]))],
    quirks: Quirks {
        comes_with_parent: authorization::is_default,
        names: NAMES,
        defaults: |_, _| json!({"logic": "POSITIVE", "decisionStrategy": "UNANIMOUS"}),
        displaces,
        ..Quirks::NONE
    },
};

const NAMES: &[Name] = &[
    Name::new("config.roles", &["id"], Spelling::Role('/')).stored_as_id(),
    Name::new("config.groups", &["path"], Spelling::GroupPath).stored_as_id(),
    Name::new("config.clientScopes", &["id"], Spelling::Top(Kind::ClientScope)).stored_as_id(),
    Name::new("config.clients", &[], Spelling::Top(Kind::Client)).stored_as_id(),
    // Only declared users are read.
    Name::new("config.users", &[], Spelling::Top(Kind::User)).stored_as_id().optional(),
    Name::new("config.resources", &[], Spelling::Sibling(Kind::Resource)).stored_as_id(),
    Name::new("config.scopes", &[], Spelling::Sibling(Kind::Scope)).stored_as_id().optional(),
    // A policy names policies, and an admin policy names admin policies. Keycloak refuses a missing one.
    Name::new("config.applyPolicies", &[], Spelling::Sibling(Kind::Policy)).stored_as_id().optional(),
    Name::new("config.applyPolicies", &[], Spelling::Sibling(Kind::AdminPolicy)).stored_as_id().optional(),
];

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
    authorization::write_part(live, change, "policies", body(live, change))
}

pub(super) fn body(live: &Live, change: &Change) -> Value {
    let mut policy = if change.action == Action::Create { body::new(live, change) } else { body::whole(live, change) };
    // Keycloak keeps a list that is left out, and would go on granting by it.
    for edit in change.edits.iter().filter(|edit| edit.new.is_null() && edit.old.is_array()) {
        put(&mut policy, &edit.field, Some(json!([])));
    }
    each_value(&mut policy, "config")
        .filter(|value| !value.is_string())
        .for_each(|value| *value = value.to_string().into());
    policy
}
