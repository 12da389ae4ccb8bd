//! The authorization services of a client, and what the kinds inside them have in common.

use super::prelude::*;

pub static DESCRIPTOR: Descriptor = Descriptor {
    parents: &[(Kind::Client, "authorization")],
    shape: Shape::Single,
    listing: Listing::Export,
    normalize,
    collection: |live, address| Ok(live.path(&address.parent())?.at("authz/resource-server")),
    path: Live::collection,
    write,
    clearing: Clearing::EmptyValueOutsideMaps,
    rename: Rename::Nameless,
    masked: Masked::None,
    destroys: nothing,
    fields: &[("clientId", Handling::Derived), ("name", Handling::Derived)],
    quirks: Quirks { prepare, defaults, implicit: true, ..Quirks::NONE },
};

fn defaults(_: &Live, _: &Address) -> Value {
    json!({"policyEnforcementMode": "ENFORCING", "decisionStrategy": "UNANIMOUS", "allowRemoteResourceManagement": true})
}

fn prepare(spec: &mut Value) -> Result<(), Problem> {
    if spec["authorization"].is_object() {
        set(spec, "authorizationServicesEnabled", true);
    }
    Ok(())
}

fn normalize(export: &mut Value) {
    for client in each(export, "clients").filter(|client| client["authorizationSettings"].is_object()) {
        let settings = take(client, "authorizationSettings");
        set(client, "authorization", settings);
    }
}

pub(super) fn each_in(export: &mut Value) -> impl Iterator<Item = &mut Value> {
    each(export, "clients").filter_map(|client| client.get_mut("authorization"))
}

fn write<'a>(context: WriteContext<'a>, change: &'a Change) -> Script<'a> {
    if change.action != Action::Remove {
        return request::standard(context, change);
    }
    Ok(vec![Request::modify(context.live.path(&change.address.parent())?, |mut client| {
        set(&mut client, "authorizationServicesEnabled", false);
        client
    })])
}

/// Writes a scope, a resource or a policy. `whole` is the object with the change, and `list` its field in an import.
pub(super) fn write_part<'a>(live: &'a Live, change: &'a Change, list: &'static str, whole: Value) -> Script<'a> {
    let (address, all) = (&change.address, live.collection(&change.address)?);
    // The import takes references by name, but skips a resource that exists. It also overwrites the settings of the
    // resource server, so read those and send them back.
    if change.action == Action::Create || (change.action == Action::Update && address.kind() != Kind::Resource) {
        let resource_server = live.path(&address.parent())?;
        return Ok(vec![Request::get(resource_server.clone(), move |stored| {
            let mut import = request::object(stored)?;
            set(&mut import, list, [whole]);
            Ok(vec![Request::post(resource_server.at("import"), import)])
        })]);
    }
    // Search by name, since an export lacks the ids of these objects.
    Ok(vec![Request::get(all.at("search").with("name", change.source().name()), move |mut stored| {
        let Some(path) = stored["id"].as_str().or(stored["_id"].as_str()).map(|id| all.item(id)) else {
            return Ok(Vec::new());
        };
        set(&mut stored, "name", address.name());
        Ok(vec![match change.action {
            Action::Remove => Request::delete(path),
            Action::Rename => Request::put(path, stored),
            Action::Create | Action::Update => Request::put(path, whole),
        }])
    })])
}

/// What some versions of Keycloak put into new authorization services.
pub(super) fn is_default(_: &Live, address: &Address) -> bool {
    matches!(address.name(), "Default Resource" | "Default Policy" | "Default Permission")
}
