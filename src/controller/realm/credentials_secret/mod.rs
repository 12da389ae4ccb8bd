//! The Secret from which an application reads its client's credentials.

mod render;
mod restart;

use std::collections::BTreeMap;

use jiff::Timestamp;
use k8s_openapi::api::core::v1::Secret;
use kube::ResourceExt;
use kube::api::{DeleteParams, Patch, PatchParams};
use serde_json::json;

pub use self::render::{Content, misspelt_placeholders};
use self::render::{is_saml, render};
pub use self::restart::missing_workloads;
use crate::api::client::{ClientSpec, KeycloakClient};
use crate::api::digest::digest;
use crate::api::stored::Stored;
use crate::api::{Key, OPERATOR, secrets};
use crate::engine::model::problem::{Cause, Problem};
use crate::runtime::Context;
use crate::runtime::cluster::ignore_missing;
use crate::runtime::queue::Task;

/// The name of the KeycloakClient. Unlike an owner reference, it survives a restore.
const CLIENT: &str = "k8s.bnerd.com/client";
/// Tells a secret that the operator wrote from one that was edited. Only a generated secret has it.
const CHECKSUM: &str = "k8s.bnerd.com/checksum";
/// The time of a change for which the workloads are yet to be restarted.
const RESTART_DUE: &str = "k8s.bnerd.com/restart-due";
const CLIENT_SECRET: &str = "client-secret";
const MAX_NAME_LENGTH: usize = 253;

pub fn key(client: &Stored<KeycloakClient>) -> Key {
    let named = client.spec.as_ref().ok().and_then(|spec| spec.credentials_secret.as_ref()?.name.clone());
    Key::of(client).sibling(&named.unwrap_or_else(|| default_name(&client.name_any())))
}

/// Returns `<client>-credentials`. A name that would be too long is cut, and gets a digest of the client's name.
fn default_name(client: &str) -> String {
    let name = format!("{client}-credentials");
    if name.len() <= MAX_NAME_LENGTH {
        return name;
    }
    let end = format!("-{}-credentials", digest(&client));
    format!("{}{end}", client[..client.floor_char_boundary(MAX_NAME_LENGTH - end.len())].trim_end_matches(['.', '-']))
}

/// Removes the Secret's owner reference, in case no reconcile ran between setting `Retain` and the deletion.
pub async fn retain(context: &Context, client: &Stored<KeycloakClient>) -> kube::Result<()> {
    let Some(name) = &client.status.secret_name else { return Ok(()) };
    let patch = json!({"metadata": {"ownerReferences": [{"$patch": "delete", "uid": client.uid()}]}});
    match context
        .cluster
        .api::<Secret>(&Key::of(client))
        .patch(name, &PatchParams::default(), &Patch::Strategic(patch))
        .await
    {
        // Ignore a 403, as in a namespace that is being deleted.
        Err(kube::Error::Api(refusal)) if refusal.code == 403 => Ok(()),
        patched => ignore_missing(patched),
    }
}

/// Returns the generated client secret in `secret`, unless someone edited it. Fails for someone else's Secret.
pub fn published(client: &Stored<KeycloakClient>, secret: Option<&Secret>) -> Result<Option<String>, Problem> {
    let Some(secret) = secret else { return Ok(None) };
    if !is_of(client, secret) {
        let (name, client) = (secret.name_any(), client.name_any());
        let why = format!(
            "The Secret {name} exists and is not this client's. Choose another spec.credentialsSecret.name, \
             or hand it over: kubectl annotate --overwrite secret {name} {CLIENT}={client}"
        );
        return Err(Problem::new(Cause::Conflict, why));
    }
    let value = secrets::data(secret).get(CLIENT_SECRET).map(|bytes| secrets::line(bytes));
    // Refuse `${` too: anyone can compute the checksum, and Keycloak would look `${vault.x}` up.
    Ok(value.filter(|value| secret.annotations().get(CHECKSUM) == Some(&digest(value)) && !value.contains("${")))
}

/// Writes the client's Secret, and restarts its workloads after a change. Returns its name, if the client has one.
pub async fn publish(
    context: &Context,
    client: &Stored<KeycloakClient>,
    content: &Content<'_>,
) -> kube::Result<Option<String>> {
    let (key, reader) = (key(client), Task::Realm(super::realm_key(client)));
    let api = context.cluster.api::<Secret>(&key);
    let has_secret =
        |spec: &&ClientSpec| content.secret.is_some() || spec.credentials_secret.is_some() || is_saml(spec);
    let spec = client.spec.as_ref().ok().filter(has_secret);
    if let Some(spec) = spec {
        let live = context.secrets.get(&key, &reader).await?;
        let desired = render(client, spec, content);
        let write = async |secret: Secret| {
            let written = api.patch(&key.name, &PatchParams::apply(OPERATOR).force(), &Patch::Apply(secret)).await;
            context.secrets.forget(&key);
            written.map(|written| context.secrets.remember(written))
        };
        // The first Secret needs no restart, since pods cannot have started without it.
        let is_changed = live.as_ref().map_or(client.status.secret_name.is_some(), |live| !holds_data(live, &desired));
        let mut due = live.as_ref().and_then(|live| live.annotations().get(RESTART_DUE).cloned());
        if is_changed && !restart::workloads(client).is_empty() {
            let mut marked = desired.clone();
            marked.annotations_mut().insert(RESTART_DUE.to_owned(), due.insert(Timestamp::now().to_string()).clone());
            write(marked).await?;
        }
        if let Some(time) = &due {
            restart::roll(context, client, time).await?;
        }
        if due.is_some() || !live.is_some_and(|live| holds(&live, &desired)) {
            write(desired).await?;
        }
    }
    let name = spec.map(|_| key.name.clone());
    if let Some(former) = client.status.secret_name.as_ref().filter(|former| Some(*former) != name.as_ref())
        && api.get_opt(former).await?.is_some_and(|secret| is_of(client, &secret))
    {
        ignore_missing(api.delete(former, &DeleteParams::default()).await)?;
    }
    Ok(name)
}

fn is_of(client: &Stored<KeycloakClient>, secret: &Secret) -> bool {
    match secret.annotations().get(CLIENT) {
        Some(name) => *name == client.name_any(),
        None => secret.owner_references().iter().any(|owner| Some(&owner.uid) == client.metadata.uid.as_ref()),
    }
}

fn holds_data(live: &Secret, desired: &Secret) -> bool {
    let data = secrets::data(live);
    secrets::data(desired).iter().all(|(key, value)| data.get(key) == Some(value))
}

/// Whether `live` has all that `desired` has. What others have added may stay.
fn holds(live: &Secret, desired: &Secret) -> bool {
    let within = |all: &BTreeMap<String, String>, some: &BTreeMap<String, String>| {
        some.iter().all(|(key, value)| all.get(key) == Some(value))
    };
    holds_data(live, desired)
        && within(live.labels(), desired.labels())
        && within(live.annotations(), desired.annotations())
        && desired.owner_references().iter().all(|owner| live.owner_references().contains(owner))
}
