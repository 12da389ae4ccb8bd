//! Reads a whole realm in a few requests, however much it holds.

use std::collections::{BTreeSet, HashMap};

use reqwest::Method;
use serde_json::{Value, json};

use crate::keycloak::{Error, Path, Server};
use crate::model::address::{Address, Kind};
use crate::model::reshape::{column, each, push, take};
use crate::model::text;

/// What an export leaves out or masks, and costs further requests.
#[derive(Default)]
pub struct Extras {
    pub client_secrets: bool,
    pub user_profile: bool,
    pub organizations: bool,
    pub users: BTreeSet<String>,
}

impl Extras {
    pub fn cover<'a>(&mut self, addresses: impl IntoIterator<Item = &'a Address>) {
        for address in addresses {
            match address.kind() {
                Kind::Client => self.client_secrets = true,
                Kind::UserProfile => self.user_profile = true,
                Kind::Organization => self.organizations = true,
                Kind::User => drop(self.users.insert(address.name().to_owned())),
                _ => {}
            }
        }
    }

    /// About how many requests a sweep takes, with the newest event, the export and the issuer.
    pub fn cost(&self) -> usize {
        3 + usize::from(self.client_secrets)
            + usize::from(self.user_profile)
            + 2 * usize::from(self.organizations)
            + 3 * self.users.len()
    }
}

/// Events about users and sessions are left out: in a busy realm they never cease.
const EVENT_TYPES: &[&str] = &[
    "REALM",
    "REALM_ROLE",
    "REALM_ROLE_MAPPING",
    "REALM_SCOPE_MAPPING",
    "AUTH_FLOW",
    "AUTH_EXECUTION_FLOW",
    "AUTH_EXECUTION",
    "AUTHENTICATOR_CONFIG",
    "REQUIRED_ACTION",
    "IDENTITY_PROVIDER",
    "IDENTITY_PROVIDER_MAPPER",
    "PROTOCOL_MAPPER",
    "GROUP",
    "CLIENT",
    "CLIENT_ROLE",
    "CLIENT_ROLE_MAPPING",
    "CLIENT_SCOPE",
    "CLIENT_SCOPE_MAPPING",
    "CLIENT_SCOPE_CLIENT_MAPPING",
    "COMPONENT",
    "AUTHORIZATION_RESOURCE_SERVER",
    "AUTHORIZATION_RESOURCE",
    "AUTHORIZATION_SCOPE",
    "AUTHORIZATION_POLICY",
    "USER_PROFILE",
    "ORGANIZATION",
];

/// The id of the newest admin event, or an empty text. `None` if the realm does not exist.
pub async fn newest_event(server: &Server, realm: &str) -> Result<Option<String>, Error> {
    let newest = Path::realm(realm).at("admin-events").with("max", "1");
    let newest = EVENT_TYPES.iter().fold(newest, |path, kind| path.with("resourceTypes", kind));
    Ok(found(server.get::<Value>(&newest).await)?.map(|events| text(&events[0]["id"]).to_owned()))
}

/// In the format of Keycloak's export. Null if the realm does not exist.
pub async fn export(server: &Server, realm: &str) -> Result<Value, Error> {
    let path =
        Path::realm(realm).at("partial-export").with("exportClients", "true").with("exportGroupsAndRoles", "true");
    found(server.call(Method::POST, &path, None).await)?.map_or(Ok(Value::Null), |reply| reply.json())
}

pub async fn complete(server: &Server, export: &mut Value, extras: &Extras) -> Result<(), Error> {
    let Some(realm) = export["realm"].as_str().map(Path::realm) else { return Ok(()) };
    if extras.client_secrets {
        let unmasked: Vec<Value> = server.get(&realm.at("clients")).await?;
        let mut unmasked: HashMap<_, _> =
            unmasked.into_iter().map(|client| (text(&client["id"]).to_owned(), client)).collect();
        for client in each(export, "clients") {
            let mut listed = unmasked.remove(text(&client["id"])).unwrap_or_default();
            (client["secret"], client["attributes"]) = (take(&mut listed, "secret"), take(&mut listed, "attributes"));
        }
    }
    if extras.user_profile {
        export["userProfile"] = server.get(&realm.at("users/profile")).await?;
    }
    if extras.organizations && export["organizationsEnabled"] == true {
        let all = realm.at("organizations").with("briefRepresentation", "false").with("max", "-1");
        export["organizations"] = server.get(&all).await?;
        let providers: Vec<Value> = server.get(&realm.at("identity-provider/instances")).await?;
        for organization in each(export, "organizations") {
            let own = providers.iter().filter(|provider| provider["organizationId"] == organization["id"]);
            organization["identityProviders"] = own.cloned().collect();
        }
    }
    for name in &extras.users {
        let search =
            realm.at("users").with("username", name).with("exact", "true").with("briefRepresentation", "false");
        for user in server.get::<Vec<Value>>(&search).await? {
            push(&mut export["users"], with_links(server, &realm, user).await?);
        }
    }
    Ok(())
}

async fn with_links(server: &Server, realm: &Path, mut user: Value) -> Result<Value, Error> {
    let path = realm.at("users").item(text(&user["id"]));
    let roles: Value = server.get(&path.at("role-mappings")).await?;
    user["realmRoles"] = column(&roles["realmMappings"], "name");
    for (client, held) in roles["clientMappings"].as_object().into_iter().flatten() {
        user["clientRoles"][client] = column(&held["mappings"], "name");
    }
    user["groups"] = column(&server.get(&path.at("groups")).await?, "path");
    Ok(user)
}

/// The `iss` of the realm's tokens. `None` if the realm will not say, as over HTTP when it requires TLS.
pub async fn issuer(server: &Server, realm: &str) -> Result<Option<String>, Error> {
    match server.get::<Value>(&Path::public(realm).at(".well-known/openid-configuration")).await {
        Ok(discovery) => Ok(discovery["issuer"].as_str().map(str::to_owned)),
        Err(Error::Refused { .. }) => Ok(None),
        Err(error) => Err(error),
    }
}

/// Service accounts do not count.
pub async fn has_users(server: &Server, realm: &str) -> Result<bool, Error> {
    Ok(server.get::<Value>(&Path::realm(realm).at("users/count")).await? != json!(0))
}

pub fn found<T>(reply: Result<T, Error>) -> Result<Option<T>, Error> {
    match reply {
        Err(error) if error.is_status(404) => Ok(None),
        reply => reply.map(Some),
    }
}
