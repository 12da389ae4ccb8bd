//! Keycloak only gives a realm's partial export to an account with `manage-realm`. For one with less, this puts the same
//! document together from what it may view.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;

use serde_json::{Value, json};

use super::pages::{self, PAGE};
use crate::engine::model::json::{column, entries, items, push, set, slot, take, take_list, text};
use crate::engine::model::kind::Kind;
use crate::engine::model::live::Unseen;
use crate::engine::model::selection::Selection;
use crate::keycloak::{Error, Path, Server};

/// Limits on the work that a misbehaving server can cause.
const MAX_REQUESTS: usize = 100_000;
const MAX_DEPTH: usize = 64;

pub struct Assembled {
    pub export: Value,
    pub unseen: Unseen,
    pub requests: usize,
}

struct Reader<'a> {
    server: &'a Server,
    realm: Path,
    /// The clientId of each client, by its id.
    client_ids: HashMap<String, String>,
    unseen: RefCell<Unseen>,
    requests: Cell<usize>,
}

/// Builds the export from single requests. `clients` is Keycloak's list of all the realm's clients.
pub async fn export(
    server: &Server,
    realm: &str,
    selection: &Selection,
    clients: Vec<Value>,
) -> Result<Assembled, Error> {
    let client_ids = clients.iter().map(|it| (text(&it["id"]).to_owned(), text(&it["clientId"]).to_owned())).collect();
    let reader =
        Reader { server, realm: Path::realm(realm), client_ids, unseen: RefCell::default(), requests: Cell::new(0) };
    let mut export = reader.get(reader.realm.clone()).await?;
    if export["id"].is_null() {
        // Keycloak shows little more than the name to those who may only manage something in the realm.
        return Err(Error::forbidden("view-realm"));
    }
    reader.add_roles_and_groups(&mut export).await?;
    reader.add_client_scopes(&mut export, selection).await?;
    reader.add_flows(&mut export, selection).await?;
    reader.add_providers(&mut export, selection).await?;
    for mut client in clients {
        let has_parts = selection.wants_parts_of(text(&client["clientId"]));
        if has_parts {
            reader.add_parts(&mut export, &mut client).await?;
        }
        if selection.wants_client_parts() {
            push(&mut export, "clients", client);
        }
    }
    Ok(Assembled { export, unseen: reader.unseen.into_inner(), requests: reader.requests.get() })
}

impl Reader<'_> {
    fn count(&self) -> Result<(), Error> {
        self.requests.set(self.requests.get() + 1);
        if self.requests.get() > MAX_REQUESTS { Err(Error::too_large()) } else { Ok(()) }
    }

    async fn get(&self, path: Path) -> Result<Value, Error> {
        self.count()?;
        self.server.get(&path).await
    }

    async fn list(&self, path: Path) -> Result<Vec<Value>, Error> {
        self.count()?;
        pages::parsed(pages::all(self.server, &path.with("briefRepresentation", "false"), PAGE).await?)
    }

    /// Turns a 403 into `None`, and records that the account needs `role` to view `kinds`.
    fn if_allowed<T>(&self, read: Result<T, Error>, kinds: &[Kind], role: &'static str) -> Result<Option<T>, Error> {
        match read {
            Err(error) if error.is_status(403) => {
                self.unseen.borrow_mut().extend(kinds.iter().map(|&kind| (kind, role)));
                Ok(None)
            }
            read => read.map(Some),
        }
    }

    async fn add_roles_and_groups(&self, export: &mut Value) -> Result<(), Error> {
        set(slot(export, "roles"), "realm", self.roles(&self.realm).await?);
        // With `query-groups` alone, the list of groups is empty and not refused.
        let users = self.get(self.realm.at("users/count")).await;
        let kinds = [Kind::Group, Kind::RoleMapping, Kind::ServiceAccountRole, Kind::Membership, Kind::User];
        if self.if_allowed(users, &kinds, "view-users")?.is_some() {
            set(export, "groups", self.groups(self.realm.at("groups"), 0).await?);
        }
        Ok(())
    }

    async fn roles(&self, owner: &Path) -> Result<Vec<Value>, Error> {
        let mut roles = self.list(owner.at("roles")).await?;
        for role in roles.iter_mut().filter(|role| role["composite"] == true) {
            let parts = self.get(self.realm.at("roles-by-id").item(text(&role["id"])).at("composites")).await?;
            for part in items(&parts) {
                let composites = slot(role, "composites");
                match self.client_ids.get(text(&part["containerId"])) {
                    Some(client) => push(slot(composites, "client"), client, part["name"].clone()),
                    None if part["clientRole"] == true => {}
                    None => push(composites, "realm", part["name"].clone()),
                }
            }
        }
        Ok(roles)
    }

    async fn groups(&self, list: Path, depth: usize) -> Result<Vec<Value>, Error> {
        let mut groups = if depth < MAX_DEPTH { self.list(list).await? } else { return Err(Error::too_large()) };
        for group in &mut groups {
            take(group, "access");
            if take(group, "subGroupCount") != 0 {
                let children = self.realm.at("groups").item(text(&group["id"])).at("children");
                set(group, "subGroups", Box::pin(self.groups(children, depth + 1)).await?);
            }
        }
        Ok(groups)
    }

    async fn add_client_scopes(&self, export: &mut Value, selection: &Selection) -> Result<(), Error> {
        let lists = [
            ("defaultDefaultClientScopes", "default-default-client-scopes"),
            ("defaultOptionalClientScopes", "default-optional-client-scopes"),
        ];
        for (field, list) in lists {
            set(export, field, column(&self.get(self.realm.at(list)).await?, "name"));
        }
        let scopes = self.get(self.realm.at("client-scopes")).await?;
        for scope in items(&scopes).iter().filter(|_| selection.realm_parts) {
            let path = self.realm.at("client-scopes").item(text(&scope["id"]));
            self.add_scope_mappings(export, &path, json!({"clientScope": scope["name"]})).await?;
        }
        set(export, "clientScopes", scopes);
        Ok(())
    }

    async fn add_scope_mappings(&self, export: &mut Value, path: &Path, object: Value) -> Result<(), Error> {
        let (of_realm, of_clients) = role_names(self.get(path.at("scope-mappings")).await?);
        let entry = |roles: Value| {
            let mut entry = object.clone();
            set(&mut entry, "roles", roles);
            entry
        };
        if !items(&of_realm).is_empty() {
            push(export, "scopeMappings", entry(of_realm));
        }
        entries(of_clients)
            .for_each(|(client, roles)| push(slot(export, "clientScopeMappings"), &client, entry(roles)));
        Ok(())
    }

    /// Without `realm_parts`, reads only the flows' names and top-level steps, which is all that a client needs.
    async fn add_flows(&self, export: &mut Value, selection: &Selection) -> Result<(), Error> {
        let authentication = self.realm.at("authentication");
        for mut flow in items(&self.get(authentication.at("flows")).await?).iter().cloned() {
            if selection.realm_parts {
                let steps = self.get(authentication.at("flows").item(text(&flow["alias"])).at("executions")).await?;
                for step in items(&steps) {
                    if let Some(id) = step["flowId"].as_str() {
                        push(export, "authenticationFlows", self.get(authentication.at("flows").item(id)).await?);
                    }
                    if let Some(id) = step["authenticationConfig"].as_str() {
                        push(export, "authenticatorConfig", self.get(authentication.at("config").item(id)).await?);
                    }
                }
            } else {
                let steps = take_list(&mut flow, "authenticationExecutions").into_iter();
                let plain = steps.filter(|step| step["flowAlias"].is_null() && step["authenticatorConfig"].is_null());
                set(&mut flow, "authenticationExecutions", Value::from_iter(plain));
            }
            push(export, "authenticationFlows", flow);
        }
        if selection.realm_parts {
            set(export, "requiredActions", self.get(authentication.at("required-actions")).await?);
        }
        Ok(())
    }

    async fn add_providers(&self, export: &mut Value, selection: &Selection) -> Result<(), Error> {
        let components = self.get(self.realm.at("components")).await?;
        let nested = nest(items(&components), &export["id"], 0);
        set(export, "components", nested);
        let instances = self.realm.at("identity-provider/instances");
        let kinds = [Kind::IdentityProvider, Kind::ProviderMapper];
        let providers = self.if_allowed(self.list(instances.clone()).await, &kinds, "view-identity-providers")?;
        let mut mappers = Vec::new();
        for provider in providers.iter().flatten().filter(|_| selection.realm_parts) {
            mappers.extend_from_slice(items(&self.get(instances.item(text(&provider["alias"])).at("mappers")).await?));
        }
        set(export, "identityProviders", providers.unwrap_or_default());
        set(export, "identityProviderMappers", mappers);
        if selection.realm_parts {
            let localization = self.realm.at("localization");
            for locale in items(&self.get(localization.clone()).await?).iter().map(text) {
                set(slot(export, "localizationTexts"), locale, self.get(localization.item(locale)).await?);
            }
        }
        Ok(())
    }

    async fn add_parts(&self, export: &mut Value, client: &mut Value) -> Result<(), Error> {
        let (path, name) = (self.realm.at("clients").item(text(&client["id"])), client["clientId"].clone());
        set(slot(slot(export, "roles"), "client"), text(&name), self.roles(&path).await?);
        self.add_scope_mappings(export, &path, json!({"client": name})).await?;
        if client["serviceAccountsEnabled"] == true {
            push(export, "users", self.service_account(&path, client).await?);
        }
        if client["authorizationServicesEnabled"] == true {
            let settings = self.get(path.at("authz/resource-server/settings")).await;
            let kinds = [Kind::Authorization, Kind::Scope, Kind::Resource, Kind::Policy, Kind::Permission];
            set(client, "authorizationSettings", self.if_allowed(settings, &kinds, "manage-clients")?);
        }
        Ok(())
    }

    async fn service_account(&self, path: &Path, client: &Value) -> Result<Value, Error> {
        // Keycloak 27 names the user in a field of the client. Earlier versions have an endpoint for it.
        let mut user = match client["serviceAccountUserId"].as_str() {
            Some(id) if self.unseen.borrow().contains_key(&Kind::User) => json!({"id": id}),
            Some(id) => self.get(self.realm.at("users").item(id)).await?,
            None => self.get(path.at("service-account-user")).await?,
        };
        set(&mut user, "serviceAccountClientId", client["clientId"].clone());
        if !self.unseen.borrow().contains_key(&Kind::User) {
            let path = self.realm.at("users").item(text(&user["id"]));
            let (of_realm, of_clients) = role_names(self.get(path.at("role-mappings")).await?);
            set(&mut user, "realmRoles", of_realm);
            set(&mut user, "clientRoles", of_clients);
            set(&mut user, "groups", column(&self.list(path.at("groups")).await?.into(), "path"));
        }
        Ok(user)
    }
}

/// Returns the names of the realm roles, and of each client's roles, in a reply with role mappings.
fn role_names(mut mappings: Value) -> (Value, Value) {
    let of_clients =
        entries(take(&mut mappings, "clientMappings")).map(|(client, it)| (client, column(&it["mappings"], "name")));
    (column(&mappings["realmMappings"], "name"), Value::Object(of_clients.collect()))
}

/// Groups the components of `parent` by type, as an export does. Two levels reach a directory's mappers.
fn nest(components: &[Value], parent: &Value, depth: usize) -> Value {
    let mut by_type = json!({});
    for mut component in components.iter().filter(|it| it["parentId"] == *parent && depth < 2).cloned() {
        let (kind, inner) = (take(&mut component, "providerType"), nest(components, &component["id"], depth + 1));
        take(&mut component, "parentId");
        set(&mut component, "subComponents", inner);
        push(&mut by_type, text(&kind), component);
    }
    by_type
}
