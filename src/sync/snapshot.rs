//! Reads a realm in a few requests, however much it holds.

use std::collections::BTreeSet;

use futures::{StreamExt, TryStreamExt};
use reqwest::Method;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use super::pace::paced;
use crate::keycloak::{Error, Path, Server};
use crate::model::address::{Address, Kind};
use crate::model::live::Live;
use crate::model::reshape::{column, each, push};
use crate::model::subject::Subject;
use crate::model::text;

/// For clients that are not in its cache, Keycloak takes a time that grows with the square of the page:
/// a minute for 1,500.
pub const PAGE: usize = 250;
const PAGES_AT_ONCE: usize = 3;

/// What is only read if something is declared that needs it.
#[derive(Clone, Default, PartialEq)]
pub struct Extras {
    pub clients: bool,
    /// Their roles, role mappings and authorization.
    pub client_parts: bool,
    pub user_profile: bool,
    pub organizations: bool,
    pub users: BTreeSet<String>,
}

impl Extras {
    fn cover<'a>(&mut self, addresses: impl IntoIterator<Item = &'a Address>) {
        for address in addresses {
            let is_listed =
                matches!(address.kind(), Kind::Client | Kind::Mapper | Kind::DefaultScope | Kind::OptionalScope);
            let of_client = address.is_of_client() || address.target().is_some_and(|target| target.is_of_client());
            self.clients |= of_client;
            self.client_parts |= of_client && !is_listed;
            match address.kind() {
                // Any client may be bound to it.
                Kind::Flow => self.clients = true,
                Kind::UserProfile => self.user_profile = true,
                Kind::Organization => self.organizations = true,
                Kind::User => drop(self.users.insert(address.name().to_owned())),
                _ => {}
            }
        }
    }

    /// About how many requests a sweep takes, with the newest event, the export and the issuer.
    fn cost(&self, live: &Live) -> usize {
        3 + live.children(&Address::REALM, Kind::Client).count().div_ceil(PAGE)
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

/// Reads what `subjects` declare, and what they have declared before. Also says what that costs in requests.
pub async fn read_for(
    server: &Server,
    realm: &str,
    subjects: &[&Subject],
    page: usize,
) -> Result<(Live, usize), Error> {
    let mut extras = Extras::default();
    extras.cover(subjects.iter().flat_map(|subject| subject.wanted.objects.keys()));
    loop {
        let (live, covered) = (read(server, realm, &extras, page).await?, extras.clone());
        subjects.iter().for_each(|subject| extras.cover(subject.claim.ledger(&live).0.keys()));
        if extras == covered {
            let cost = extras.cost(&live);
            return Ok((live, cost));
        }
    }
}

/// The clients come from their list, in pages of `page`, since an export masks their secrets.
pub async fn read(server: &Server, realm: &str, extras: &Extras, page: usize) -> Result<Live, Error> {
    #[derive(Deserialize)]
    struct Export {
        #[serde(default)]
        clients: Vec<NotListed>,
        #[serde(flatten)]
        rest: Map<String, Value>,
    }
    #[derive(Deserialize, Serialize)]
    #[serde(rename_all = "camelCase")]
    struct NotListed {
        client_id: String,
        authorization_settings: Option<Value>,
    }
    let listed = if extras.clients { list_clients(server, realm, page).await? } else { Vec::new() };
    let Some(Export { mut clients, rest }) = export(server, realm, extras).await? else {
        return Ok(Live::new(realm, Value::Null));
    };
    let mut document = Value::Object(rest);
    clients.retain(|client| client.authorization_settings.is_some());
    document["clients"] = json!(clients);
    complete(server, &mut document, extras).await?;
    let mut live = Live::new(realm, document);
    let mut listed = paced(listed);
    while let Some(client) = listed.next().await {
        live.fold_in(client).map_err(|_| Error::unexpected_reply())?;
    }
    Ok(live)
}

/// In the format of Keycloak's export, with masked secrets. `None` if the realm does not exist.
pub async fn document(server: &Server, realm: &str, users: BTreeSet<String>) -> Result<Option<Value>, Error> {
    let extras = Extras { clients: true, client_parts: true, user_profile: true, organizations: true, users };
    // An export cannot be paged. This brings the clients into Keycloak's cache.
    list_clients(server, realm, PAGE).await?;
    let Some(mut document) = export(server, realm, &extras).await? else { return Ok(None) };
    complete(server, &mut document, &extras).await?;
    Ok(Some(document))
}

async fn export<T: DeserializeOwned>(server: &Server, realm: &str, extras: &Extras) -> Result<Option<T>, Error> {
    let path = Path::realm(realm).at("partial-export").with("exportGroupsAndRoles", "true");
    let path = path.with("exportClients", &extras.client_parts.to_string());
    found(server.call(Method::POST, &path, None).await)?.map(|reply| reply.json()).transpose()
}

async fn list_clients(server: &Server, realm: &str, page: usize) -> Result<Vec<Box<RawValue>>, Error> {
    // Pages overlap, so that a client does not slip between two when another is deleted meanwhile.
    let max = page + 1;
    let read = async |number: usize| {
        let path = Path::realm(realm).at("clients").with("first", &(number * page).to_string());
        found(server.get::<Vec<_>>(&path.with("max", &max.to_string())).await).map(Option::unwrap_or_default)
    };
    let (mut further, mut clients) = (paced(1..).map(&read).buffered(PAGES_AT_ONCE), read(0).await?);
    let mut last = clients.len();
    while last == max {
        let next = further.try_next().await?.unwrap_or_default();
        last = next.len();
        clients.extend(next);
    }
    Ok(clients)
}

async fn complete(server: &Server, export: &mut Value, extras: &Extras) -> Result<(), Error> {
    let Some(realm) = export["realm"].as_str().map(Path::realm) else { return Ok(()) };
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
