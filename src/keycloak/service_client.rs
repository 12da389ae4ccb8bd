//! The client in the master realm that the operator logs in with.

use reqwest::Method;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::{Credentials, Endpoint, Error, Path, Server};

/// From Keycloak 26.8.2 on, the admin API takes no token without this client scope.
pub const ADMIN_API_SCOPE: &str = "kc-admin-api";

pub async fn check_access(server: &Server) -> Result<(), Error> {
    server.get::<IgnoredAny>(&Path::realm("master").at("roles/admin")).await.map(drop)
}

pub async fn can_log_in(endpoint: &Endpoint, credentials: Credentials) -> Result<bool, Error> {
    match check_access(&Server::new(endpoint, credentials)?).await {
        Ok(()) | Err(Error::Refused { .. }) => Ok(true),
        Err(Error::Denied(_)) => Ok(false),
        Err(error) => Err(error),
    }
}

/// Creates the client, or restores its secret and its rights.
pub async fn ensure_service_client(admin: &Server, client_id: &str, secret: &str) -> Result<(), Error> {
    let master = Path::realm("master");
    let client = json!({
        "clientId": client_id,
        "secret": secret,
        "description": "The Kubernetes operator logs in with this client.",
        "enabled": true,
        "publicClient": false,
        "clientAuthenticatorType": "client-secret",
        "serviceAccountsEnabled": true,
        "standardFlowEnabled": false,
        "fullScopeAllowed": true,
        // An ordinary token grows with every realm, and is not valid for realms made after it.
        "attributes": {"client.use.lightweight.access.token.enabled": "true"},
    });
    let clients = master.at("clients");
    let path = match find_client(admin, client_id).await? {
        Some(path) => admin.call(Method::PUT, &path, Some(&client)).await.map(|_| path)?,
        None => clients.item(&admin.call(Method::POST, &clients, Some(&client)).await?.created.unwrap_or_default()),
    };
    let scopes: Vec<Value> = admin.get(&master.at("client-scopes")).await?;
    if let Some(id) = scopes.iter().find(|scope| scope["name"] == ADMIN_API_SCOPE).and_then(|it| it["id"].as_str()) {
        // Keycloak ignores a default scope that is still optional.
        admin.call(Method::DELETE, &path.at("optional-client-scopes").item(id), None).await?;
        admin.call(Method::PUT, &path.at("default-client-scopes").item(id), None).await?;
    }
    // Keycloak 27 names the user in a field of the client. Earlier versions have an endpoint for it.
    let user = match admin.get::<Value>(&path).await?["serviceAccountUserId"].as_str() {
        Some(id) => id.to_owned(),
        None => id_of(&admin.get(&path.at("service-account-user")).await?).to_owned(),
    };
    let role: Value = admin.get(&master.at("roles/admin")).await?;
    let mappings = master.at("users").item(&user).at("role-mappings/realm");
    admin.call(Method::POST, &mappings, Some(&json!([role]))).await.map(drop)
}

/// Removes a client from the master realm, if it is there.
pub async fn remove_client(admin: &Server, client_id: &str) -> Result<(), Error> {
    match find_client(admin, client_id).await? {
        Some(path) => admin.call(Method::DELETE, &path, None).await.map(drop),
        None => Ok(()),
    }
}

pub async fn set_password(admin: &Server, username: &str, password: &str) -> Result<(), Error> {
    let (user, credential) = (find_user(admin, username).await?, json!({"type": "password", "value": password}));
    admin.call(Method::PUT, &user.at("reset-password"), Some(&credential)).await.map(drop)
}

pub async fn log_out(admin: &Server, username: &str) -> Result<(), Error> {
    admin.call(Method::POST, &find_user(admin, username).await?.at("logout"), None).await.map(drop)
}

async fn find_user(admin: &Server, username: &str) -> Result<Path, Error> {
    let users = Path::realm("master").at("users");
    let found: Value = admin.get(&users.clone().with("username", username).with("exact", "true")).await?;
    Ok(users.item(id_of(&found[0])))
}

async fn find_client(admin: &Server, client_id: &str) -> Result<Option<Path>, Error> {
    let clients = Path::realm("master").at("clients");
    let found: Value = admin.get(&clients.clone().with("clientId", client_id)).await?;
    Ok(found[0]["id"].as_str().map(|id| clients.item(id)))
}

fn id_of(object: &Value) -> &str {
    object["id"].as_str().unwrap_or_default()
}
