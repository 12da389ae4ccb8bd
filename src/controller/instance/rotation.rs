//! Replaces the credentials in the admin Secret, once for each value of the annotation.
//!
//! The next values go into the Secret first, then to Keycloak, and only then take the place of the old ones. So one of
//! the two always works, wherever the operator stops.

use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::Secret;
use kube::ResourceExt;
use kube::api::PostParams;

use super::access;
use super::render::Instance;
use crate::api::instance::KeycloakInstance;
use crate::api::stored::Stored;
use crate::api::{ROTATE, secrets};
use crate::keycloak::{self, Credentials, Endpoint, Error};
use crate::runtime::Context;
use crate::runtime::queue::Task;

/// On the Secret: the value of the instance's annotation that has been carried out.
const ROTATED_FOR: &str = "k8s.bnerd.com/rotated-for";
const NEXT_SECRET: &str = "next-client-secret";
const NEXT_PASSWORD: &str = "next-password";

/// Says whether a rotation is left to finish. It waits while the operator has no access.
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
    if !secrets::data(&secret).contains_key(NEXT_SECRET) {
        let Some(request) = request else { return Ok(false) };
        let next = [NEXT_SECRET, NEXT_PASSWORD].map(|key| (key.to_owned(), ByteString(secrets::generate().into())));
        secret.data.get_or_insert_default().extend(next);
        secret.annotations_mut().insert(ROTATED_FOR.to_owned(), request.clone());
        secret = store(&secret).await?;
    }
    let endpoint = access::endpoint(context, instance, &reader).await?;
    let has_new_password = match write(context, &endpoint, &secret, instance.spec.admin.is_none()).await {
        Ok(has_new_password) => has_new_password,
        Err(error) => {
            tracing::warn!(instance = %instance.key, %error, "the admin credentials are not rotated yet");
            return Ok(true);
        }
    };
    let data = secret.data.get_or_insert_default();
    for (next, current, is_in_use) in
        [(NEXT_SECRET, "client-secret", true), (NEXT_PASSWORD, "password", has_new_password)]
    {
        let value = data.remove(next).filter(|_| is_in_use);
        data.extend(value.map(|value| (current.to_owned(), value)));
    }
    store(&secret).await?;
    let password = if has_new_password { " and a new password" } else { ". The admin's password is as it was" };
    let message = format!("The Secret {} holds a new client secret{password}.", key.name);
    context.cluster.announce(stored, false, "SecretRotated", &message).await;
    Ok(request.is_some_and(|request| secret.annotations().get(ROTATED_FOR) != Some(request)))
}

/// Says whether the admin now has the next password. One that a person has chosen is left alone.
async fn write(context: &Context, endpoint: &Endpoint, secret: &Secret, is_own_admin: bool) -> Result<bool, Error> {
    let value = |key| secrets::line(secrets::data(secret).get(key).copied().unwrap_or_default());
    let (id, username) = (value("client-id"), value("username"));
    let client = |key| context.servers.get(endpoint, Credentials::Client { id: id.clone(), secret: value(key).into() });
    let has_password = async |key| {
        let credentials = Credentials::Password { username: username.clone(), password: value(key).into() };
        keycloak::can_log_in(endpoint, credentials).await
    };
    match keycloak::ensure_service_client(&*client("client-secret")?, &id, &value(NEXT_SECRET)).await {
        // An earlier attempt has come this far, or else the next line fails too.
        Ok(()) | Err(Error::Denied(_)) => {}
        Err(error) => return Err(error),
    }
    let server = client(NEXT_SECRET)?;
    keycloak::check_access(&server).await?;
    if is_own_admin && has_password("password").await? {
        return match keycloak::set_password(&server, &username, &value(NEXT_PASSWORD)).await {
            // By the password policy.
            Err(Error::Refused { status: 400, .. }) => Ok(false),
            written => written.map(|()| true),
        };
    }
    Ok(is_own_admin && has_password(NEXT_PASSWORD).await?)
}
