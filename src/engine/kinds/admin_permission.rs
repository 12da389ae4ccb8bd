//! What the admins who meet some policies may do, and to which users, groups, clients, roles or organizations.

use std::collections::{BTreeSet, HashMap};

use super::admin_policy::{self, CLIENT};
use super::prelude::*;
use crate::engine::model::Fields;
use crate::engine::model::body;

pub static DESCRIPTOR: Descriptor = Descriptor {
    parents: &[(Kind::Realm, "adminPermissions")],
    listing: Listing::Requests(fetch),
    normalize,
    collection: |live, _| Ok(admin_policy::resource_server(live)?.at("permission/scope")),
    write,
    fields: &[("resourceType", Handling::Recreates)],
    quirks: Quirks { names: NAMES, prepare, defaults: |_, _| Value::Null, ..admin_policy::DESCRIPTOR.quirks },
    ..admin_policy::DESCRIPTOR
};

const NAMES: &[Name] = &[
    Name::new("policies", &[], Spelling::Top(Kind::AdminPolicy)).stored_as_id(),
    Name::new("resources", &[], Spelling::GroupPath).stored_as_id().only_if(|it| is_about(it, "Groups")),
    Name::new("resources", &[], Spelling::Role('/')).stored_as_id().only_if(|it| is_about(it, "Roles")),
    Name::new("resources", &[], Spelling::Top(Kind::Client)).stored_as_id().only_if(|it| is_about(it, "Clients")),
    Name::new("resources", &[], Spelling::Top(Kind::Organization))
        .stored_as_id()
        .only_if(|it| is_about(it, "Organizations")),
    Name::new("resources", &[], Spelling::Top(Kind::User))
        .stored_as_id()
        .optional()
        .only_if(|it| is_about(it, "Users")),
];

fn is_about(permission: &Fields, resource_type: &str) -> bool {
    permission.get("resourceType").is_some_and(|it| it == resource_type)
}

/// Where `fetch` leaves the names that the export lacks, by id.
const FETCHED_NAMES: &str = "adminResourceNames";

/// A permission names its resources by id.
fn fetch(realm: &Path, export: &Value, selection: &Selection) -> Vec<Fetch> {
    let client = items(&export["clients"]).iter().find(|client| client["clientId"] == CLIENT);
    let permissions = client.into_iter().flat_map(|client| items(&client["authorizationSettings"]["policies"]));
    let mut unnamed = BTreeSet::new();
    for config in permissions.filter(|_| selection.has(Kind::AdminPermission)).map(|it| &it["config"]) {
        let (list, key) = match text(&config["defaultResourceType"]) {
            "Users" => ("users", "username"),
            "Clients" => ("clients", "clientId"),
            _ => continue,
        };
        let ids: Vec<String> = serde_json::from_str(text(&config["resources"])).unwrap_or_default();
        unnamed.extend(ids.into_iter().filter(|id| config["defaultResourceType"] != **id).map(|id| (list, key, id)));
    }
    let read = |(list, key, id): (&'static str, &'static str, String)| {
        let path = realm.at(list).item(&id);
        // A user can leave a directory without Keycloak's knowledge.
        Fetch {
            optional: true,
            ..Fetch::one(path, move |export, found| set(slot(export, FETCHED_NAMES), &id, found[key].clone()))
        }
    };
    unnamed.into_iter().map(read).collect()
}

fn normalize(export: &mut Value) {
    let (fetched, permissions) = (take(export, FETCHED_NAMES), take_list(export, "adminPermissions"));
    let names = if permissions.is_empty() { HashMap::new() } else { names_by_id(export) };
    let flat = |permission: &Value| {
        let (config, resource_type) = (&permission["config"], &permission["config"]["defaultResourceType"]);
        let name = |id: &str| names.get(id).map_or(fetched[id].as_str().unwrap_or(id), String::as_str).to_owned();
        let resources: Vec<_> = texts(&config["resources"]).filter(|id| resource_type != id).map(name).collect();
        json!({
            "name": permission["name"],
            "description": permission["description"],
            "resourceType": resource_type,
            "resources": (!resources.is_empty()).then_some(resources),
            "scopes": config["scopes"],
            "policies": config["applyPolicies"],
        })
    };
    set(export, "adminPermissions", Value::from_iter(permissions.iter().map(flat)));
}

fn names_by_id(export: &Value) -> HashMap<String, String> {
    fn groups(list: &Value, above: &Address) -> Vec<(String, String)> {
        let with_inner = |group: &Value| {
            let address = above.child(Kind::Group, text(&group["name"]));
            [vec![(text(&group["id"]).to_owned(), address.path())], groups(&group["subGroups"], &address)].concat()
        };
        items(list).iter().flat_map(with_inner).collect()
    }
    let mut names = HashMap::from_iter(groups(&export["groups"], &Address::REALM));
    let mut add = |list: &Value, prefix: &str, key: &str| {
        names.extend(items(list).iter().map(|it| (text(&it["id"]).to_owned(), format!("{prefix}{}", text(&it[key])))));
    };
    for (list, key) in [("roles", "name"), ("organizations", "alias"), ("users", "username"), ("clients", "clientId")] {
        add(&export[list], "", key);
    }
    for client in items(&export["clients"]) {
        add(&client["roles"], &format!("{}/", text(&client["clientId"])), "name");
    }
    names
}

fn prepare(spec: &mut Value) -> Result<(), Problem> {
    for permission in each(spec, "adminPermissions") {
        let spell: fn(&str) -> String = match text(&permission["resourceType"]) {
            "Groups" => |path| Address::group(path).path(),
            "Users" => str::to_lowercase,
            _ => continue,
        };
        each(permission, "resources").for_each(|name| *name = spell(text(name)).into());
    }
    Ok(())
}

fn write<'a>(WriteContext { live, .. }: WriteContext<'a>, change: &'a Change) -> Script<'a> {
    let mut permission =
        if change.action == Action::Create { body::new(live, change) } else { body::whole(live, change) };
    let resource_type = text(&permission["resourceType"]);
    let resources = texts(&permission["resources"]).filter(|_| change.action != Action::Remove);
    let ids: Vec<_> = resources.map(|name| id(live, resource_type, name)).collect::<Result<_, _>>()?;
    let policies = Value::from(items(&permission["policies"]));
    for policy in texts(&policies).map(|name| Address::top(Kind::AdminPolicy, name)) {
        live.path(&policy)?;
    }
    // Keycloak keeps a list that is left out.
    set(&mut permission, "resources", ids);
    set(&mut permission, "policies", policies);
    admin_policy::send(live, change, permission)
}

fn id(live: &Live, resource_type: &str, name: &str) -> Result<String, Problem> {
    let address = match resource_type {
        "Groups" => Address::group(name),
        "Organizations" => Address::top(Kind::Organization, name),
        "Clients" => Address::top(Kind::Client, name),
        "Roles" => {
            // Both a clientId and a role's name can hold a slash.
            let of_client = |(at, _)| Address::top(Kind::Client, &name[..at]).child(Kind::Role, &name[at + 1..]);
            name.match_indices('/').map(of_client).find(|role| live.has(role)).unwrap_or(Address::top(Kind::Role, name))
        }
        // Keycloak takes a username too.
        _ => return Ok(name.to_owned()),
    };
    live.id(&address).map(str::to_owned)
}
