//! Replaces the credentials in the admin Secret, once for each value of the annotation.
//!
//! The next values go into the Secret first, then to Keycloak, and only then take the place of the old ones. So one of
//! the two always works, wherever the operator stops.

use std::sync::Arc;

use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::Secret;
use kube::ResourceExt;
use kube::api::PostParams;

use super::access;
use super::render::Instance;
use crate::api::instance::KeycloakInstance;
use crate::api::stored::Stored;
use crate::api::{ROTATE, secrets};
use crate::keycloak::{self, Credentials, Endpoint, Error, Server};
use crate::runtime::Context;
use crate::runtime::queue::Task;

/// On the Secret: the value of the instance's annotation that has been carried out.
const ROTATED_FOR: &str = "k8s.bnerd.com/rotated-for";
const NEXT_SECRET: &str = "next-client-secret";
const NEXT_PASSWORD: &str = "next-password";

/// Rotates the credentials if asked to. Returns whether a rotation is unfinished, as when the operator has no access.
pub async fn rotate(
    context: &Context,
    stored: &Stored<KeycloakInstance>,
    instance: &Instance<'_>,
) -> kube::Result<bool> {
    let (key, reader) = (instance.key.sibling(&instance.admin_secret_name()), Task::Instance(instance.key.clone()));
    let Some(mut secret) = context.secrets.get(&key, &reader).await? else { return Ok(false) };
    let store = async |secret: &Secret| {
        let written = context.cluster.api(&key).replace(&key.name, &PostParams::default(), secret).await;
        context.secrets.forget(&key);
        written
    };
    let request = stored.annotations().get(ROTATE).filter(|it| secret.annotations().get(ROTATED_FOR) != Some(it));
    if !secrets::data(&secret).contains_key(NEXT_PASSWORD) {
        let Some(request) = request else { return Ok(false) };
        let next = [NEXT_SECRET, NEXT_PASSWORD].map(|key| (key.to_owned(), ByteString(secrets::generate().into())));
        secret.data.get_or_insert_default().extend(next);
        secret.annotations_mut().insert(ROTATED_FOR.to_owned(), request.clone());
        secret = store(&secret).await?;
    }
    let endpoint = access::endpoint(context, instance, &reader).await?;
    let mut is_new = false;
    for (next, current) in [(NEXT_SECRET, "client-secret"), (NEXT_PASSWORD, "password")] {
        let login = Login { context, endpoint: &endpoint, secret: &secret };
        let written = match next {
            _ if !secrets::data(&secret).contains_key(next) => continue,
            NEXT_SECRET => login.write_client_secret().await.map(|()| true),
            _ if instance.spec.admin.is_some() => Ok(false),
            _ => login.write_password().await,
        };
        is_new = match written {
            Ok(is_new) => is_new,
            Err(error) => {
                tracing::warn!(instance = %instance.key, %error, "the admin credentials are not rotated yet");
                return Ok(true);
            }
        };
        let data = secret.data.get_or_insert_default();
        let value = data.remove(next).filter(|_| is_new);
        data.extend(value.map(|value| (current.to_owned(), value)));
        secret = store(&secret).await?;
    }
    let password = if is_new { " and a new password" } else { ". The admin's password is as it was" };
    let message = format!("The Secret {} holds a new client secret{password}.", key.name);
    context.cluster.emit_event(stored, false, "SecretRotated", &message).await;
    Ok(request.is_some_and(|request| secret.annotations().get(ROTATED_FOR) != Some(request)))
}

/// The logins that the admin Secret contains.
struct Login<'a> {
    context: &'a Context,
    endpoint: &'a Endpoint,
    secret: &'a Secret,
}

impl Login<'_> {
    fn value(&self, key: &str) -> String {
        secrets::line(secrets::data(self.secret).get(key).copied().unwrap_or_default())
    }

    fn as_client(&self, key: &str) -> Result<Arc<Server>, Error> {
        let credentials = Credentials::Client { id: self.value("client-id"), secret: self.value(key).into() };
        self.context.servers.get(self.endpoint, credentials)
    }

    async fn admin_has(&self, key: &str) -> Result<bool, Error> {
        let credentials = Credentials::Password { username: self.value("username"), password: self.value(key).into() };
        keycloak::can_log_in(self.endpoint, credentials).await
    }

    async fn write_client_secret(&self) -> Result<(), Error> {
        let server = self.as_client("client-secret")?;
        match keycloak::ensure_service_client(&server, &self.value("client-id"), &self.value(NEXT_SECRET)).await {
            // Denied may mean that an earlier attempt has already set the next secret, so try that secret.
            Ok(()) | Err(Error::Denied(_)) => keycloak::check_access(&*self.as_client(NEXT_SECRET)?).await,
            Err(error) => Err(error),
        }
    }

    /// Returns whether the admin now has the next password. A password that a person has chosen is left alone.
    async fn write_password(&self) -> Result<bool, Error> {
        let (server, username) = (self.as_client("client-secret")?, self.value("username"));
        if self.admin_has("password").await? {
            match keycloak::set_password(&server, &username, &self.value(NEXT_PASSWORD)).await {
                // The password policy refuses the new password.
                Err(Error::Refused { status: 400, .. }) => return Ok(false),
                written => written?,
            }
        } else if !self.admin_has(NEXT_PASSWORD).await? {
            return Ok(false);
        }
        keycloak::log_out(&server, &username).await.map(|()| true)
    }
}
