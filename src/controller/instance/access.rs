//! The operator's own way in to an instance: the admin Secret and the service client.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::Secret;
use kube::api::PostParams;
use secrecy::ExposeSecret;
use states::{Obstacle, Reason, Record, Recovery};

use super::render::{Instance, SecretValues};
use super::{forward, migration};
use crate::api::OPERATOR;
use crate::api::reference::SecretKeyRef;
use crate::api::secrets;
use crate::keycloak::{self, Credentials, Endpoint, Server, Trust, Tunnel};
use crate::runtime::Context;
use crate::runtime::queue::Task;

pub const LOCKED_OUT: &str = "LockedOut";

pub struct AccessProblem {
    pub reason: &'static str,
    pub message: String,
    pub retry: Duration,
}

/// Returns fresh values for the keys that the admin Secret lacks.
fn missing_values(instance: &Instance, secret: Option<&Secret>) -> BTreeMap<String, ByteString> {
    let client = [("client-id", OPERATOR.to_owned()), ("client-secret", secrets::generate())];
    let user =
        instance.spec.admin.is_none().then(|| [("username", "admin".to_owned()), ("password", secrets::generate())]);
    let present = secret.map(secrets::data).unwrap_or_default();
    let missing = client.into_iter().chain(user.into_iter().flatten()).filter(|(key, _)| !present.contains_key(key));
    missing.map(|(key, value)| (key.to_owned(), ByteString(value.into_bytes()))).collect()
}

/// Returns an obstacle if the admin Secret is someone else's and incomplete. A complete one may come from a restore.
pub fn conflict(instance: &Instance, values: &SecretValues) -> Option<Obstacle> {
    let name = instance.admin_secret_name();
    let secret = values.get(&name)?;
    let message = format!(
        "The Secret {name} exists and is not this instance's. \
         If it holds your admin, name it in spec.admin.credentialsSecretRef; otherwise remove it."
    );
    let foreign = !instance.owns(&secret.metadata) && !missing_values(instance, Some(secret)).is_empty();
    foreign.then(|| Obstacle::new(Reason::Conflict, message))
}

pub async fn provide_secret(context: &Context, instance: &Instance<'_>) -> kube::Result<()> {
    let key = instance.key.sibling(&instance.admin_secret_name());
    let live = context.secrets.get(&key, &Task::Instance(instance.key.clone())).await?;
    let missing = missing_values(instance, live.as_ref());
    if let Some(complete) = live.as_ref().filter(|_| missing.is_empty()) {
        return migration::keep_from_pruning(context, instance, complete).await;
    }
    let (api, params) = (context.cluster.api::<Secret>(&key), PostParams::default());
    let mut secret = live.clone().unwrap_or(Secret { metadata: instance.lasting(&key.name), ..Secret::default() });
    secret.data.get_or_insert_default().extend(missing);
    let written = if live.is_some() {
        api.replace(&key.name, &params, &secret).await
    } else {
        api.create(&params, &secret).await
    };
    context.secrets.forget(&key);
    written.map(drop)
}

/// Connects to the server at `url` as the operator's service client. The inner error is a message for people.
pub async fn connect(
    context: &Context,
    instance: &Instance<'_>,
    url: String,
    reader: &Task,
) -> kube::Result<Result<Arc<Server>, String>> {
    let credentials = pair(context, instance, instance.service_client(), reader).await?;
    let endpoint = Endpoint { url, ..endpoint(context, instance, reader).await? };
    Ok(credentials.and_then(|[id, secret]| {
        let credentials = Credentials::Client { id, secret: secret.into() };
        context.servers.get(&endpoint, credentials).map_err(|error| error.to_string())
    }))
}

/// Logs in as the service client. If that is refused, repairs it as the temporary admin of a recovery, or as the admin.
pub async fn check(
    context: &Context,
    instance: &Instance<'_>,
    record: &Record,
) -> kube::Result<Result<(), AccessProblem>> {
    let (recovery, was_restored) =
        (record.recovery.as_ref(), record.last_restore.as_ref().is_some_and(|it| it.restored));
    let reader = Task::Instance(instance.key.clone());
    let waiting = |message| AccessProblem { reason: "Unreachable", message, retry: Duration::from_secs(5) };
    let client = pair(context, instance, instance.service_client(), &reader).await?;
    let username = match instance.admin_name() {
        Some(name) => Ok(name.clone()),
        None => context.secrets.text(&instance.key, &instance.admin().username(), &reader).await?,
    };
    let password = context.secrets.text(&instance.key, &instance.admin().password(), &reader).await?;
    let admin = username.and_then(|username| Ok([username, password?]));
    let ([id, secret], [username, password]) = match (client, admin) {
        (Ok(client), Ok(admin)) => (client, admin),
        (Err(message), _) | (_, Err(message)) => return Ok(Err(waiting(message))),
    };
    let endpoint = endpoint(context, instance, &reader).await?;
    let secret: secrecy::SecretString = secret.into();
    let log_in =
        |id: &String| context.servers.get(&endpoint, Credentials::Client { id: id.clone(), secret: secret.clone() });
    let temporary = recovery.and_then(|recovery| recovery.client.as_ref().ok());
    let attempt = async {
        let server = log_in(&id)?;
        match keycloak::check_access(&server).await {
            Err(keycloak::Error::Denied(_) | keycloak::Error::Refused { status: 403, .. }) => {
                let person = Credentials::Password { username: username.clone(), password: password.clone().into() };
                let admin = temporary.map_or_else(|| context.servers.get(&endpoint, person), log_in)?;
                // After a restore into a new cluster, the Secret has a new password, which the restored admin must get.
                if temporary.is_some() && was_restored && instance.spec.admin.is_none() {
                    match keycloak::set_password(&admin, &username, &password).await {
                        // The admin user is gone, or the password policy refuses the password.
                        Err(error @ keycloak::Error::Refused { .. }) => {
                            tracing::warn!(%error, "the admin's password is as it was")
                        }
                        outcome => outcome?,
                    }
                }
                keycloak::ensure_service_client(&admin, &id, secret.expose_secret()).await?;
                server.forget_failure();
                keycloak::check_access(&server).await?;
            }
            other => other?,
        }
        if let Some(temporary) = temporary {
            keycloak::remove_client(&server, temporary).await?;
        }
        keycloak::set_master_url(&server, instance.master_realm_url().as_deref()).await
    };
    Ok(attempt.await.map_err(|error| match error {
        keycloak::Error::Denied(_) | keycloak::Error::Refused { status: 401 | 403, .. } => {
            locked_out(instance, &error, recovery)
        }
        _ => waiting(error.to_string()),
    }))
}

fn locked_out(instance: &Instance, error: &keycloak::Error, recovery: Option<&Recovery>) -> AccessProblem {
    let (own, admin) = (instance.admin_secret_name(), instance.admin().name);
    let remedy = "Restore the Secret, or name a working admin in spec.admin.credentialsSecretRef. \
                  To try bootstrap-admin again, change the annotation k8s.bnerd.com/reconcile-force.";
    let (next, retry) = match recovery.map(|recovery| &recovery.client) {
        None => ("The operator gets its access back with Keycloak's bootstrap-admin.".to_owned(), 15),
        Some(Ok(_)) => (format!("Nor can the temporary admin that bootstrap-admin made. {remedy}"), 60),
        Some(Err(cause)) => (format!("bootstrap-admin failed. {}. {remedy}", cause.trim_end_matches('.')), 60),
    };
    let message = format!(
        "Neither the client in the Secret {own} nor the admin in {admin} can administer this server ({error}). {next}"
    );
    AccessProblem { reason: LOCKED_OUT, message, retry: Duration::from_secs(retry) }
}

async fn pair(
    context: &Context,
    instance: &Instance<'_>,
    [first, second]: [SecretKeyRef; 2],
    reader: &Task,
) -> kube::Result<Result<[String; 2], String>> {
    let first = context.secrets.text(&instance.key, &first, reader).await?;
    let second = context.secrets.text(&instance.key, &second, reader).await?;
    Ok(first.and_then(|first| Ok([first, second?])))
}

pub async fn endpoint(context: &Context, instance: &Instance<'_>, reader: &Task) -> kube::Result<Endpoint> {
    let mut pem = String::new();
    if let Some(tls) = &instance.spec.tls {
        for key in ["tls.crt", "ca.crt"] {
            let at = SecretKeyRef::new(&tls.secret_ref.name, key);
            pem += &(context.secrets.text(&instance.key, &at, reader).await?.unwrap_or_default() + "\n");
        }
    }
    let (pods, selector, port) =
        (context.cluster.api(&instance.key), instance.server_selector_text(), instance.container_port());
    let tunnel: Tunnel = Arc::new(move || forward::open(pods.clone(), selector.clone(), port).boxed());
    let trust = Trust::Only { pem, public_host: instance.public_host() };
    Ok(Endpoint { url: instance.internal_url(), login_realm: None, trust, tunnel: Some(tunnel) })
}
