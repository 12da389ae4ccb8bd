//! A role, of the realm or of a client.

use super::prelude::*;
use crate::engine::model::fresh;

pub static DESCRIPTOR: Descriptor = Descriptor {
    parents: &[(Kind::Realm, "roles"), (Kind::Client, "roles")],
    shape: Shape::List { key: "name" },
    listing: Listing::Export,
    normalize,
    collection: |live, address| Ok(live.path(&address.parent())?.at("roles")),
    path: |live, role| Ok(live.at("roles-by-id").item(live.id(role)?)),
    write: request::standard,
    clearing: Clearing::EmptyValueOutsideMaps,
    rename: Rename::InPlace,
    masked: Masked::None,
    destroys,
    fields: &[("containerId", Handling::Derived), ("composite", Handling::Derived), ("clientRole", Handling::Derived)],
    quirks: Quirks { built_in, ..Quirks::NONE },
};

/// The name of the role that contains the realm's default roles.
pub(super) fn of_everyone(export: &Value) -> String {
    export["defaultRole"]["name"]
        .as_str()
        .map_or_else(|| fresh::usual_default_role(text(&export["realm"])), str::to_owned)
}

/// Takes the roles of a group or a user out of an export's two fields, as a `RoleSet`.
pub(super) fn take_roles(object: &mut Value, except: &str) -> Value {
    let realm: Value = take_list(object, "realmRoles").into_iter().filter(|role| role != except).collect();
    json!({"realm": realm, "client": take(object, "clientRoles")})
}

fn normalize(export: &mut Value) {
    // Before Keycloak 13, a list of names.
    let mut default_roles = json!({"realm": take(export, "defaultRoles")});
    let (of_everyone, mut roles) = (of_everyone(export), take(export, "roles"));
    for mut role in take_list(&mut roles, "realm") {
        if role["name"] == of_everyone {
            default_roles = take(&mut role, "composites");
        }
        push(export, "roles", role);
    }
    set(export, "defaultRoles", default_roles);
    let of_clients = entries(take(&mut roles, "client")).filter(|(_, roles)| !items(roles).is_empty());
    distribute(export, ("clients", "clientId"), of_clients, |client, roles| set(client, "roles", roles));
}

fn built_in(live: &Live, role: &Address) -> Option<Value> {
    let names: &[&str] = match role.is_of_client() {
        true => &["uma_protection"],
        false if live.realm == "master" => &["admin", "create-realm"],
        false => &[],
    };
    let default_role =
        live.text(&Address::REALM, "defaultRole.name").map_or(fresh::usual_default_role(&live.realm), str::to_owned);
    (names.contains(&role.name()) || *role == Address::top(Kind::Role, &default_role)).then_some(Value::Null)
}

fn destroys(live: &Live, role: &Address) -> Vec<Loss> {
    Loss::users("user", by_name(live, role), "users")
}
