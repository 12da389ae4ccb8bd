//! The client in the master realm that the operator logs in with.

use reqwest::Method;
use serde_json::{Value, json};

use super::{Error, Path, Server};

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
    let found: Value = admin.get(&clients.clone().with("clientId", client_id)).await?;
    let id = match found[0]["id"].as_str() {
        Some(id) => admin.call(Method::PUT, &clients.item(id), Some(&client)).await.map(|_| id.to_owned())?,
        None => admin.call(Method::POST, &clients, Some(&client)).await?.created.unwrap_or_default(),
    };
    let user: Value = admin.get(&clients.item(&id).at("service-account-user")).await?;
    let role: Value = admin.get(&master.at("roles/admin")).await?;
    let mappings = master.at("users").item(user["id"].as_str().unwrap_or_default()).at("role-mappings/realm");
    admin.call(Method::POST, &mappings, Some(&json!([role]))).await.map(drop)
}

/// From the master realm, if it is there.
pub async fn remove_client(admin: &Server, client_id: &str) -> Result<(), Error> {
    let clients = Path::realm("master").at("clients");
    let found: Value = admin.get(&clients.clone().with("clientId", client_id)).await?;
    match found[0]["id"].as_str() {
        Some(id) => admin.call(Method::DELETE, &clients.item(id), None).await.map(drop),
        None => Ok(()),
    }
}
