//! Reads a realm in a few requests, however much it contains.

use futures::StreamExt;
use reqwest::Method;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};
use strum::IntoEnumIterator;

use super::absence::unless_realm_is_gone;
use super::pace::paced;
pub use super::pages::PAGE;
use super::{assemble, pages};
use crate::engine::model::descriptor::Listing;
use crate::engine::model::json::{items, set, text};
use crate::engine::model::kind::Kind;
use crate::engine::model::live::{Live, Unseen};
use crate::engine::model::selection::{Fetch, Selection};
use crate::engine::reconcile::declaration::Declaration;
use crate::keycloak::{Error, MAX_REPLY_BYTES, Path, Server};

/// Far more than any issuer's URL, which goes into a status and into Secrets.
const MAX_ISSUER_BYTES: usize = 4096;
const MAX_CERTIFICATE_BYTES: usize = 64 << 10;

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
    "REQUIRED_ACTION_CONFIG",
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
    let events = unless_realm_is_gone(server, realm, server.get::<Vec<Value>>(&newest).await).await?;
    Ok(events.map(|events| events.first().map_or("", |event| text(&event["id"])).to_owned()))
}

/// Reads the objects that the specs declare or once declared. Also returns what that read costs in requests.
pub async fn for_declarations(
    server: &Server,
    realm: &str,
    declarations: &[&Declaration],
    page: usize,
    whole_export: bool,
) -> Result<(Live, usize), Error> {
    let widened = |selection: &Selection| if whole_export { selection.with_whole_export() } else { selection.clone() };
    let mut selection = Selection::default();
    declarations.iter().for_each(|declaration| selection.add_desired(declaration));
    let covered = widened(&selection);
    let first = selected(server, realm, &covered, page).await?;
    declarations.iter().for_each(|declaration| selection.add_dropped(declaration, &first.0));
    let selection = widened(&selection);
    if selection == covered {
        return Ok(first);
    }
    drop(first);
    selected(server, realm, &selection, page).await
}

/// Reads `selection`, and counts the requests. Clients come from their list, since an export masks their secrets.
pub async fn selected(
    server: &Server,
    realm: &str,
    selection: &Selection,
    page: usize,
) -> Result<(Live, usize), Error> {
    #[derive(Deserialize)]
    struct PartialExport {
        #[serde(default)]
        clients: Vec<Box<RawValue>>,
        #[serde(flatten)]
        rest: Map<String, Value>,
    }
    #[derive(Deserialize, Serialize)]
    #[serde(rename_all = "camelCase")]
    struct NotListed {
        client_id: String,
        authorization_settings: Option<Value>,
    }
    let list = Path::realm(realm).at("clients");
    let read = async {
        let listed = if selection.clients { pages::all(server, &list, page).await? } else { Vec::new() };
        let export = export(server, realm, selection, selection.clients.then_some(&listed)).await?;
        Ok((listed, export))
    };
    let Some((mut listed, (PartialExport { clients: exported, rest }, mut unseen, requests))) =
        unless_realm_is_gone(server, realm, read.await).await?
    else {
        return Ok((Live::new(realm, Value::Null), 1));
    };
    let mut document = Value::Object(rest);
    let clients = exported.iter().map(|client| serde_json::from_str::<NotListed>(client.get()));
    let clients = clients.filter(|client| !matches!(client, Ok(NotListed { authorization_settings: None, .. })));
    let clients = clients.collect::<Result<Vec<_>, _>>().map_err(|_| Error::unexpected_reply())?;
    set(&mut document, "clients", json!(clients));
    let requests = requests + listed.len().div_ceil(PAGE);
    listed.extend(exported.into_iter().filter(|_| !selection.clients));
    let cost = requests + complete(server, realm, &mut document, selection, &mut unseen).await?;
    let (mut live, mut listed) = (parse(realm, document)?, paced(listed));
    live.unseen = unseen;
    while let Some(client) = listed.next().await {
        live.fold_in(client).ok_or_else(Error::unexpected_reply)?;
    }
    Ok((live, cost))
}

/// Parses an export, and refuses a reply that is not this realm's: the realm would seem to have lost all its contents.
pub(super) fn parse(realm: &str, export: Value) -> Result<Live, Error> {
    // MySQL finds a realm by its name in any case.
    let is_that_realm = text(&export["realm"]).to_lowercase() == realm.to_lowercase();
    if is_that_realm { Ok(Live::new(realm, export)) } else { Err(Error::unexpected_reply()) }
}

/// Returns the whole realm in the format of Keycloak's export, with masked secrets. `None` if it does not exist.
pub async fn document(server: &Server, realm: &str, users: &[String]) -> Result<Option<(Value, Unseen)>, Error> {
    let selection = Selection::everything(users);
    // An export cannot be paged, so first bring the clients into Keycloak's cache by listing them.
    let listed = pages::all(server, &Path::realm(realm).at("clients"), PAGE).await.map(drop);
    if unless_realm_is_gone(server, realm, listed).await?.is_none() {
        return Ok(None);
    }
    let (mut document, mut unseen, _) = export(server, realm, &selection, None).await?;
    complete(server, realm, &mut document, &selection, &mut unseen).await?;
    Ok(Some((document, unseen)))
}

/// Returns the export, the kinds that the account may not view, and the request count. `clients` saves a second list.
async fn export<T: DeserializeOwned>(
    server: &Server,
    realm: &str,
    selection: &Selection,
    clients: Option<&Vec<Box<RawValue>>>,
) -> Result<(T, Unseen, usize), Error> {
    let path = Path::realm(realm).at("partial-export").with("exportGroupsAndRoles", "true");
    let path = path.with("exportClients", &selection.wants_client_parts().to_string());
    match server.call(Method::POST, &path, None).await {
        Err(error) if error.is_status(403) => {}
        reply => return Ok((reply?.json()?, Unseen::new(), 1)),
    }
    let clients = match clients {
        Some(listed) => listed.clone(),
        None => pages::all(server, &Path::realm(realm).at("clients"), PAGE).await?,
    };
    let assembled = Box::pin(assemble::export(server, realm, selection, pages::parsed(clients)?)).await?;
    let export = serde_json::from_value(assembled.export).map_err(|_| Error::unexpected_reply())?;
    Ok((export, assembled.unseen, assembled.requests))
}

/// Adds the kinds that an export lacks, and returns the number of requests that this took.
async fn complete(
    server: &Server,
    realm: &str,
    export: &mut Value,
    selection: &Selection,
    unseen: &mut Unseen,
) -> Result<usize, Error> {
    let (mut requests, mut bytes) = (0, 0);
    for kind in Kind::iter() {
        let Listing::Requests(fetches) = kind.descriptor().listing else { continue };
        for Fetch { path, paged, optional, merge } in fetches(&Path::realm(realm), export, selection) {
            let reply = match paged {
                true => pages::all(server, &path, PAGE).await.and_then(pages::parsed).map(Value::from),
                false => server.get(&path).await,
            };
            let reply = match reply {
                Err(Error::Refused { .. }) if optional && !paged => Value::Null,
                Err(error) if error.is_status(403) => {
                    unseen.insert(kind, path.role_to_call(&Method::GET));
                    break;
                }
                reply => reply?,
            };
            (requests, bytes) = (requests + 1, bytes + reply.to_string().len());
            if bytes > MAX_REPLY_BYTES {
                return Err(Error::too_large());
            }
            merge(export, reply);
        }
    }
    Ok(requests)
}

/// The `iss` of the realm's tokens. `None` if the realm will not say, as over HTTP when it requires TLS.
pub async fn issuer(server: &Server, realm: &str) -> Result<Option<String>, Error> {
    match server.get::<Value>(&Path::public(realm).at(".well-known/openid-configuration")).await {
        Ok(discovery) => {
            Ok(discovery["issuer"].as_str().filter(|url| url.len() <= MAX_ISSUER_BYTES).map(str::to_owned))
        }
        Err(Error::Refused { .. }) => Ok(None),
        Err(error) => Err(error),
    }
}

/// Counts the users, without service accounts. A count of 0 is confirmed by listing them.
pub async fn count_users(server: &Server, realm: &str) -> Result<usize, Error> {
    let users = Path::realm(realm).at("users");
    match server.get(&users.at("count")).await? {
        0 => Ok(server.get::<Vec<IgnoredAny>>(&users.with("max", "1")).await?.len()),
        count => Ok(count),
    }
}

/// Returns the certificate of the key with which the realm signs SAML documents, in base64.
pub async fn saml_certificate(server: &Server, realm: &str) -> Result<Option<String>, Error> {
    let keys: Value = server.get(&Path::realm(realm).at("keys")).await?;
    let active = items(&keys["keys"]).iter().find(|key| key["kid"] == keys["active"]["RS256"]);
    Ok(active
        .and_then(|key| key["certificate"].as_str())
        .filter(|it| it.len() <= MAX_CERTIFICATE_BYTES)
        .map(Into::into))
}
