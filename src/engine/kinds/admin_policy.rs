//! A condition of fine-grained admin permissions. Keycloak keeps those in a client that only it may change.

use super::policy;
use super::prelude::*;

pub static DESCRIPTOR: Descriptor = Descriptor {
    parents: &[(Kind::Realm, "adminPolicies")],
    normalize,
    collection: |live, _| Ok(resource_server(live)?.at("policy")),
    write,
    quirks: Quirks { prepare, displaces, needs_clients: true, ..policy::DESCRIPTOR.quirks },
    ..policy::DESCRIPTOR
};

pub const CLIENT: &str = "admin-permissions";

pub(super) fn resource_server(live: &Live) -> Result<Path, Problem> {
    let is_on = live.value(&Address::REALM, "adminPermissionsEnabled") == true;
    let id = live.text(&Address::REALM, "adminPermissionsClient.id").filter(|_| is_on);
    let id = id.ok_or_else(|| Problem::invalid("it needs settings.adminPermissionsEnabled to be true."))?;
    Ok(live.at("clients").item(id).at("authz/resource-server"))
}

fn prepare(spec: &mut Value) -> Result<(), Problem> {
    let is_used = ["adminPolicies", "adminPermissions"].iter().any(|list| !items(&spec[list]).is_empty());
    if is_used && spec["adminPermissionsEnabled"].is_null() {
        set(spec, "adminPermissionsEnabled", true);
    }
    Ok(())
}

fn normalize(export: &mut Value) {
    let client = each(export, "clients").find(|client| client["clientId"] == CLIENT);
    let mut settings = client.map(|client| take(client, "authorization")).unwrap_or_default();
    set(export, "adminPolicies", take(&mut settings, "policies"));
    set(export, "adminPermissions", take(&mut settings, "permissions"));
}

/// Policies and permissions share their names.
fn displaces(_: &Live, change: &Change) -> Vec<Address> {
    let namesakes = [Kind::AdminPolicy, Kind::AdminPermission].map(|kind| Address::top(kind, change.address.name()));
    namesakes.into_iter().filter(|other| *other != change.address).collect()
}

fn write<'a>(WriteContext { live, .. }: WriteContext<'a>, change: &'a Change) -> Script<'a> {
    let mut body = policy::body(live, change);
    if body["type"] == "aggregate" {
        let applied = serde_json::from_str(text(&body["config"]["applyPolicies"])).unwrap_or(json!([]));
        set(&mut body, "policies", applied);
    }
    send(live, change, body)
}

/// Sends the change. An existing object is first searched by name, since an export lacks its id.
pub(super) fn send<'a>(live: &Live, change: &'a Change, body: Value) -> Script<'a> {
    let (list, policies) = (live.collection(&change.address)?, resource_server(live)?.at("policy"));
    if change.action == Action::Create {
        return Ok(vec![Request::post(list, body)]);
    }
    Ok(vec![Request::get(policies.at("search").with("name", change.source().name()), move |stored| {
        let request =
            |path| if change.action == Action::Remove { Request::delete(path) } else { Request::put(path, body) };
        Ok(Vec::from_iter(stored["id"].as_str().map(|id| request(list.item(id)))))
    })])
}
