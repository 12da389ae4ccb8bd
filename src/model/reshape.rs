//! Puts a realm export in the shape of the specs: what Keycloak lists apart moves to the object that it belongs to.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::{items, text};

pub const FEDERATION: &str = "org.keycloak.storage.UserStorageProvider";
pub const FEDERATION_MAPPER: &str = "org.keycloak.storage.ldap.mappers.LDAPStorageMapper";
pub const KEY_PROVIDER: &str = "org.keycloak.keys.KeyProvider";
const USER_PROFILE: &str = "org.keycloak.userprofile.UserProfileProvider";
const MAX_FLOW_DEPTH: usize = 16;

/// Other kinds of component stay in `components`.
pub fn reshape(mut realm: Value) -> Value {
    let usual = format!("default-roles-{}", text(&realm["realm"]).to_lowercase());
    let default_role = realm["defaultRole"]["name"].as_str().map_or(usual, str::to_owned);
    roles(&mut realm, &default_role);
    groups(&mut realm, &default_role);
    scope_mappings(&mut realm);
    flows(&mut realm);
    components(&mut realm);
    for mapper in take_list(&mut realm, "identityProviderMappers") {
        let alias = mapper["identityProviderAlias"].clone();
        push(&mut entry(&mut realm, "identityProviders", "alias", &alias)["mappers"], mapper);
    }
    for organization in each(&mut realm, "organizations") {
        organization["identityProviders"] = column(&organization["identityProviders"], "alias");
    }
    realm["clientProfiles"] = take(&mut take(&mut realm, "clientProfiles"), "profiles");
    realm["clientPolicies"] = take(&mut take(&mut realm, "clientPolicies"), "policies");
    for (locale, texts) in entries(take(&mut realm, "localizationTexts")) {
        push(&mut realm["localizations"], json!({"locale": locale, "texts": texts}));
    }
    each(&mut realm, "clients").for_each(authorization);
    realm
}

fn roles(realm: &mut Value, default_role: &str) {
    // Before Keycloak 13, a list of names.
    realm["defaultRoles"] = json!({"realm": take(realm, "defaultRoles")});
    let mut roles = take(realm, "roles");
    for mut role in take_list(&mut roles, "realm") {
        if role["name"] == default_role {
            realm["defaultRoles"] = take(&mut role, "composites");
        } else {
            push(&mut realm["roles"], role);
        }
    }
    for (client, roles) in entries(take(&mut roles, "client")).filter(|(_, roles)| !items(roles).is_empty()) {
        entry(realm, "clients", "clientId", &json!(client))["roles"] = roles;
    }
}

/// Groups and users, with their roles as a `RoleSet`. A service account's go to its client.
fn groups(realm: &mut Value, default_role: &str) {
    // Keycloak's paths leave a slash in a name as it is.
    fn walk(holder: &mut Value, field: &str, above: &str, paths: &mut HashMap<String, String>) {
        for group in each(holder, field) {
            let path = format!("{above}/{}", text(&group["name"]).replace('/', "~/"));
            group["roles"] = role_set(group, "");
            walk(group, "subGroups", &path, paths);
            paths.insert(text(&group["path"]).to_owned(), path);
        }
    }
    let mut paths = HashMap::new();
    walk(realm, "groups", "", &mut paths);
    let respell = |path: &mut Value| *path = paths.get(text(path)).map_or(path.clone(), |path| json!(path));
    each(realm, "defaultGroups").for_each(respell);

    for mut user in take_list(realm, "users") {
        user["roles"] = role_set(&mut user, default_role);
        each(&mut user, "groups").for_each(respell);
        match take(&mut user, "serviceAccountClientId") {
            Value::Null => push(&mut realm["users"], user),
            client_id => {
                let client = entry(realm, "clients", "clientId", &client_id);
                client["serviceAccountRoles"] = take(&mut user, "roles");
                client["serviceAccount"] = user;
            }
        }
    }
}

fn role_set(holder: &mut Value, except: &str) -> Value {
    let realm: Value = take_list(holder, "realmRoles").into_iter().filter(|role| role != except).collect();
    json!({"realm": realm, "client": take(holder, "clientRoles")})
}

fn scope_mappings(realm: &mut Value) {
    let of_realm = (None, take(realm, "scopeMappings"));
    let of_clients = entries(take(realm, "clientScopeMappings")).map(|(client, mappings)| (Some(client), mappings));
    for (owner, mappings) in of_clients.chain([of_realm]) {
        for mapping in items(&mappings) {
            let holder = match &mapping["client"] {
                Value::Null => entry(realm, "clientScopes", "name", &mapping["clientScope"]),
                client => entry(realm, "clients", "clientId", client),
            };
            let set = &mut holder["scopeMappings"];
            match &owner {
                Some(client) => set["client"][client] = mapping["roles"].clone(),
                None => set["realm"] = mapping["roles"].clone(),
            }
        }
    }
}

/// Each top-level flow becomes a tree, and clients name flows by alias.
fn flows(realm: &mut Value) {
    // Each sub-flow is used once, so a file whose flows name each other does not blow up.
    fn steps(flow: &Value, unused: &mut Vec<&Value>, configs: &[Value], depth: usize) -> Value {
        let mut executions = items(&flow["authenticationExecutions"]).to_vec();
        executions.sort_by_key(|execution| execution["priority"].as_i64());
        let step = |execution: Value| {
            let mut step =
                json!({"authenticator": execution["authenticator"], "requirement": execution["requirement"]});
            if let Some(config) = configs.iter().find(|config| config["alias"] == execution["authenticatorConfig"]) {
                (step["configAlias"], step["config"]) = (config["alias"].clone(), config["config"].clone());
            }
            if let Some(index) = unused.iter().position(|flow| depth > 0 && flow["alias"] == execution["flowAlias"]) {
                let inner = unused.remove(index);
                (step["subFlow"], step["description"]) = (inner["alias"].clone(), inner["description"].clone());
                step["executions"] = steps(inner, unused, configs, depth - 1);
            }
            step
        };
        executions.into_iter().map(step).collect()
    }
    let (flows, configs) = (take_list(realm, "authenticationFlows"), take_list(realm, "authenticatorConfig"));
    for flow in flows.iter().filter(|flow| flow["topLevel"] == true) {
        let mut tree = flow.clone();
        take(&mut tree, "authenticationExecutions");
        tree["executions"] = steps(flow, &mut flows.iter().collect(), &configs, MAX_FLOW_DEPTH);
        push(&mut realm["authenticationFlows"], tree);
    }
    let overrides = each(realm, "clients").filter_map(|client| client.get_mut("authenticationFlowBindingOverrides"));
    for id in overrides.filter_map(Value::as_object_mut).flat_map(|overrides| overrides.values_mut()) {
        if let Some(flow) = flows.iter().find(|flow| flow["id"] == *id) {
            *id = flow["alias"].clone();
        }
    }
}

fn components(realm: &mut Value) {
    let mut components = take(realm, "components");
    realm["keyProviders"] = take(&mut components, KEY_PROVIDER);
    realm["userFederation"] = take(&mut components, FEDERATION);
    for directory in each(realm, "userFederation") {
        directory["mappers"] = take(&mut take(directory, "subComponents"), FEDERATION_MAPPER);
    }
    let profile = take(&mut components, USER_PROFILE);
    if let Ok(profile) = serde_json::from_str(text(&profile[0]["config"]["kc.user.profile.config"][0])) {
        realm["userProfile"] = profile;
    }
    realm["components"] = components;
}

fn authorization(client: &mut Value) {
    let mut settings = take(client, "authorizationSettings");
    for resource in each(&mut settings, "resources") {
        resource["scopes"] = column(&resource["scopes"], "name");
    }
    for mut policy in take_list(&mut settings, "policies") {
        for value in
            policy.get_mut("config").and_then(Value::as_object_mut).into_iter().flat_map(|map| map.values_mut())
        {
            if let Ok(list @ Value::Array(_)) = serde_json::from_str(text(value)) {
                *value = list;
            }
        }
        let list = if matches!(text(&policy["type"]), "resource" | "scope") { "permissions" } else { "policies" };
        push(&mut settings[list], policy);
    }
    client["authorization"] = settings;
}

pub fn take(holder: &mut Value, field: &str) -> Value {
    holder.as_object_mut().and_then(|map| map.remove(field)).unwrap_or_default()
}

pub fn take_list(holder: &mut Value, field: &str) -> Vec<Value> {
    if let Value::Array(list) = take(holder, field) { list } else { Vec::new() }
}

pub fn each<'a>(holder: &'a mut Value, field: &str) -> impl Iterator<Item = &'a mut Value> + use<'a> {
    holder.get_mut(field).and_then(Value::as_array_mut).into_iter().flatten()
}

pub fn entries(map: Value) -> impl Iterator<Item = (String, Value)> {
    (if let Value::Object(map) = map { map } else { serde_json::Map::new() }).into_iter()
}

pub fn column(list: &Value, field: &str) -> Value {
    items(list).iter().map(|item| item[field].clone()).collect()
}

pub fn push(list: &mut Value, item: Value) {
    match list {
        Value::Array(items) => items.push(item),
        _ => *list = json!([item]),
    }
}

/// A file that is written by hand may refer to an object that it does not list.
fn entry<'a>(holder: &'a mut Value, field: &str, key: &str, name: &Value) -> &'a mut Value {
    let list = &mut holder[field];
    let index = items(list).iter().position(|item| item[key] == *name).unwrap_or_else(|| {
        push(list, json!({key: name}));
        items(list).len() - 1
    });
    &mut list[index]
}
