//! The way to a realm's server.

use std::sync::Arc;

use kube::ResourceExt;

use super::Realms;
use crate::api::instance::KeycloakInstance;
use crate::api::realm::{External, KeycloakRealm, RealmSpec};
use crate::api::reference::SecretKeyRef;
use crate::api::stored::Stored;
use crate::api::{Key, secrets};
use crate::controller::instance;
use crate::controller::instance::render::{INSTANCE_LABEL, Instance};
use crate::engine::model::problem::{Cause, Problem};
use crate::engine::reconcile::declaration::realm_name;
use crate::keycloak::{Credentials, Endpoint, Server, Trust};
use crate::runtime::Context;
use crate::runtime::queue::Task;

pub struct Connection {
    pub server: Arc<Server>,
    /// Where applications reach the server.
    pub public_url: String,
}

/// A realm's resource and the way to its server.
pub struct Place<'a> {
    pub realm: &'a Stored<KeycloakRealm>,
    pub spec: &'a RealmSpec,
    pub name: &'a str,
    pub connection: Connection,
}

pub fn no_realm(key: &Key, why: &str) -> Problem {
    Problem::new(Cause::WaitingForRealm, format!("The KeycloakRealm {key} {why}"))
}

impl Realms<'_> {
    pub(super) async fn locate<'r>(
        &self,
        key: &'r Key,
        realm: Option<&'r Stored<KeycloakRealm>>,
    ) -> kube::Result<Result<Place<'r>, Problem>> {
        let (realm, spec) = match realm.map(|realm| (realm, &realm.spec)) {
            Some((realm, Ok(spec))) => (realm, spec),
            Some(_) => return Ok(Err(no_realm(key, "cannot be read. See its status."))),
            None if self.context.settings.watch_namespaces.include(&key.namespace) => {
                return Ok(Err(no_realm(key, "does not exist. Create it, or correct spec.realmRef.")));
            }
            None => return Ok(Err(no_realm(key, "is in a namespace that this operator does not watch."))),
        };
        let connection = if let Some(external) = &spec.external {
            to_external(self.context, key, external).await
        } else {
            let name = spec.instance_ref.as_ref().map_or("", |instance| &instance.name);
            to_instance(self.context, key, name, self.instances.get(&key.sibling(name)).as_deref()).await
        };
        match connection {
            // A 403, as in a namespace that is being deleted, must not keep the resources from being deleted.
            Err(kube::Error::Api(refusal)) if refusal.code == 403 => {
                Ok(Err(Problem::new(Cause::ApiError, refusal.message)))
            }
            connection => {
                Ok(connection?.map(|connection| Place { realm, spec, name: realm_name(key, spec), connection }))
            }
        }
    }

    /// Returns a warning for a client with `serviceAccountRef` if Keycloak's pods have no ServiceAccount token.
    pub(super) fn lack_of_cluster_token(&self, place: &Place) -> Option<String> {
        let key = Key::of(place.realm).sibling(&place.spec.instance_ref.as_ref()?.name);
        (self.instances.get(&key)?.status.has_cluster_token == Some(false)).then(|| {
            format!(
                "The pods of the KeycloakInstance {key} have no token to read the cluster's keys with. Unless those \
                 are public, no login works until it has podTemplate.spec.automountServiceAccountToken: true."
            )
        })
    }

    /// Turns Unreachable into WaitingForInstance while the instance is starting or being upgraded.
    pub(super) fn unless_down_on_purpose(&self, place: &Place, problem: Problem) -> Problem {
        let key = place.spec.instance_ref.as_ref().map(|named| Key::of(place.realm).sibling(&named.name));
        let is_down = |key: &Key| self.instances.get(key).is_some_and(|it| instance::is_down_on_purpose(&it));
        match key.filter(|key| problem.cause == Cause::Unreachable && is_down(key)) {
            Some(key) => Problem::new(
                Cause::WaitingForInstance,
                format!("The KeycloakInstance {} is starting or being upgraded.", key.name),
            ),
            None => problem,
        }
    }
}

async fn to_instance(
    context: &Context,
    realm: &Key,
    name: &str,
    stored: Option<&Stored<KeycloakInstance>>,
) -> kube::Result<Result<Connection, Problem>> {
    let waiting = |why: &str| Problem::new(Cause::WaitingForInstance, format!("The KeycloakInstance {name} {why}"));
    let instance = match stored.filter(|stored| stored.metadata.deletion_timestamp.is_none()).map(Instance::of) {
        Some(Ok(instance)) => instance,
        Some(Err(_)) => return Ok(Err(waiting("cannot be read. See its status."))),
        None => return Ok(Err(waiting("does not exist. Create it, or correct spec.instanceRef."))),
    };
    let server = instance::connect(context, &instance, instance.internal_url(), &Task::Realm(realm.clone())).await?;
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
    let missing = |why| Problem::new(Cause::MissingSecret, why);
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
        let endpoint = Endpoint {
            url: external.url.trim_end_matches('/').to_owned(),
            login_realm: external.login_realm.clone(),
            trust: trust.map_err(missing)?,
            tunnel: None,
        };
        Ok(Connection { server: context.servers.get(&endpoint, credentials)?, public_url: endpoint.url })
    };
    Ok(connect())
}
