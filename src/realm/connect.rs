//! The way to a realm's server.

use std::sync::Arc;

use kube::ResourceExt;

use crate::api::instance::KeycloakInstance;
use crate::api::realm::External;
use crate::api::reference::SecretKeyRef;
use crate::api::stored::Stored;
use crate::api::{Key, secrets};
use crate::instance::render::{INSTANCE_LABEL, Instance};
use crate::keycloak::{Credentials, Endpoint, Server, Trust};
use crate::model::problem::{Problem, Reason};
use crate::runtime::Context;
use crate::runtime::queue::Task;

pub struct Connection {
    pub server: Arc<Server>,
    /// Where applications reach the server.
    pub public_url: String,
}

pub async fn to_instance(
    context: &Context,
    realm: &Key,
    name: &str,
    stored: Option<&Stored<KeycloakInstance>>,
) -> kube::Result<Result<Connection, Problem>> {
    let waiting = |why: &str| Problem::new(Reason::WaitingForInstance, format!("The KeycloakInstance {name} {why}"));
    let instance = match stored.filter(|stored| stored.metadata.deletion_timestamp.is_none()).map(Instance::of) {
        Some(Ok(instance)) => instance,
        Some(Err(_)) => return Ok(Err(waiting("cannot be read. See its status."))),
        None => return Ok(Err(waiting("does not exist. Create it, or correct spec.instanceRef."))),
    };
    let server =
        crate::instance::connect(context, &instance, instance.internal_url(), &Task::Realm(realm.clone())).await?;
    let public_url = instance.public_url().unwrap_or_else(|| instance.internal_url());
    Ok(server
        .map(|server| Connection { server, public_url })
        .map_err(|_| waiting("has no admin Secret yet. See its status.")))
}

pub async fn to_external(
    context: &Context,
    realm: &Key,
    external: &External,
) -> kube::Result<Result<Connection, Problem>> {
    let (reader, login) = (Task::Realm(realm.clone()), &external.credentials_secret_ref);
    let name = &login.name;
    let secret = context.secrets.get(&realm.sibling(name), &reader).await?;
    let mut trust = Ok(Trust::System);
    if let Some(ca) = &external.ca_secret_ref {
        let at = SecretKeyRef::new(&ca.name, ca.key.as_deref().unwrap_or("ca.crt"));
        trust = context.secrets.text(realm, &at, &reader).await?.map(|pem| Trust::Only { pem, public_host: None });
    }
    let missing = |why| Problem::new(Reason::MissingSecret, why);
    let value = |at| secrets::value(secret.as_ref(), &at).map(secrets::line).map_err(missing);
    let connect = || {
        if let Some(instance) = secret.as_ref().and_then(|secret| secret.labels().get(INSTANCE_LABEL)) {
            let why = format!(
                "The Secret {name} opens the KeycloakInstance {instance}, and is sent to no other server. Use spec.instanceRef."
            );
            return Err(Problem::invalid(why));
        }
        let credentials = match value(SecretKeyRef::new(name, "client-id")) {
            Ok(id) => Credentials::Client { id, secret: value(SecretKeyRef::new(name, "client-secret"))?.into() },
            Err(_) => {
                Credentials::Password { username: value(login.username())?, password: value(login.password())?.into() }
            }
        };
        let endpoint = Endpoint { url: external.url.trim_end_matches('/').to_owned(), trust: trust.map_err(missing)? };
        Ok(Connection { server: context.servers.get(&endpoint, credentials)?, public_url: endpoint.url })
    };
    Ok(connect())
}
