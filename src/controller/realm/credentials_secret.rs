//! The Secret from which an application reads its client's credentials.

use std::collections::BTreeMap;

use jiff::Timestamp;
use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::Secret;
use kube::api::{DeleteParams, ObjectMeta, Patch, PatchParams};
use kube::{Resource, ResourceExt};
use serde_json::json;

use super::restart;
use crate::api::client::{ClientSpec, CredentialsSecret, KeycloakClient};
use crate::api::digest::digest;
use crate::api::managed::Protocol;
use crate::api::spelling::nearest;
use crate::api::stored::Stored;
use crate::api::{Key, secrets};
use crate::api::{MANAGED_BY, OPERATOR};
use crate::engine::declaration::client_id;
use crate::engine::problem::{Cause, Problem};
use crate::runtime::Context;
use crate::runtime::cluster::ignore_missing;
use crate::runtime::queue::Task;

/// The name of the KeycloakClient. Unlike an owner reference, it survives a restore.
const CLIENT: &str = "k8s.bnerd.com/client";
/// Tells a secret that the operator wrote from one that was edited. Only a generated secret has it.
const CHECKSUM: &str = "k8s.bnerd.com/checksum";
/// Changes when a key, a label or an annotation is dropped from the spec.
const LAYOUT: &str = "k8s.bnerd.com/layout";
/// The time of a change for which the workloads are yet to be restarted.
const RESTART_DUE: &str = "k8s.bnerd.com/restart-due";
const CLIENT_SECRET: &str = "client-secret";
const KEYS: [&str; 6] = ["client-id", "issuer-url", CLIENT_SECRET, "metadata-url", "login-url", "certificate"];
const MAX_NAME_LENGTH: usize = 253;

pub struct Content<'a> {
    pub secret: Option<&'a str>,
    pub issuer: &'a str,
    pub saml_certificate: Option<&'a str>,
    /// Whether the Secret goes when the resource does.
    pub owned: bool,
}

pub fn key(client: &Stored<KeycloakClient>) -> Key {
    let named = client.spec.as_ref().ok().and_then(|spec| spec.credentials_secret.as_ref()?.name.clone());
    Key::of(client).sibling(&named.unwrap_or_else(|| default_name(&client.name_any())))
}

/// One that would be too long keeps its beginning, and gets a digest of the whole.
fn default_name(client: &str) -> String {
    let name = format!("{client}-credentials");
    if name.len() <= MAX_NAME_LENGTH {
        return name;
    }
    let end = format!("-{}-credentials", digest(&client));
    format!("{}{end}", client[..client.floor_char_boundary(MAX_NAME_LENGTH - end.len())].trim_end_matches(['.', '-']))
}

/// Keeps the Secret from going with its resource, even if no reconcile has seen that the client is to stay.
pub async fn retain(context: &Context, client: &Stored<KeycloakClient>) -> kube::Result<()> {
    let Some(name) = &client.status.secret_name else { return Ok(()) };
    let patch = json!({"metadata": {"ownerReferences": [{"$patch": "delete", "uid": client.uid()}]}});
    match context
        .cluster
        .api::<Secret>(&Key::of(client))
        .patch(name, &PatchParams::default(), &Patch::Strategic(patch))
        .await
    {
        // As in a namespace that is being deleted.
        Err(kube::Error::Api(refusal)) if refusal.code == 403 => Ok(()),
        patched => ignore_missing(patched),
    }
}

/// The generated secret in `secret`, unless it was edited.
pub fn held(client: &Stored<KeycloakClient>, secret: Option<&Secret>) -> Result<Option<String>, Problem> {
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
    Ok(value.filter(|value| secret.annotations().get(CHECKSUM) == Some(&digest(value))))
}

/// Returns the Secret's name, if the client is to have one.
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
        let workloads = spec.credentials_secret.as_ref().and_then(|it| it.restart.as_deref()).unwrap_or_default();
        // Pods cannot have started without the very first one.
        let is_changed = live.as_ref().map_or(client.status.secret_name.is_some(), |live| !holds_data(live, &desired));
        let mut due = live.as_ref().and_then(|live| live.annotations().get(RESTART_DUE).cloned());
        if is_changed && !workloads.is_empty() {
            let mut marked = desired.clone();
            marked.annotations_mut().insert(RESTART_DUE.to_owned(), due.insert(Timestamp::now().to_string()).clone());
            write(marked).await?;
        }
        if let Some(time) = &due {
            restart::roll(context, client, workloads, time).await?;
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

fn render(client: &Stored<KeycloakClient>, spec: &ClientSpec, content: &Content) -> Secret {
    let (own, key) = (Key::of(client), key(client));
    let CredentialsSecret { labels, annotations, template, .. } = spec.credentials_secret.clone().unwrap_or_default();
    let saml = |part| is_saml(spec).then(|| format!("{}/protocol/saml{part}", content.issuer));
    let values = [
        Some(client_id(&own, spec)),
        Some(content.issuer.to_owned()),
        content.secret.map(str::to_owned),
        saml("/descriptor"),
        saml(""),
        content.saml_certificate.filter(|_| is_saml(spec)).map(pem),
    ];
    let values: BTreeMap<_, _> =
        KEYS.into_iter().zip(&values).filter_map(|(key, it)| Some((key, it.as_deref()?))).collect();
    let mut data: BTreeMap<_, _> =
        template.into_iter().flatten().map(|(key, text)| (key, expand(&text.0, &values))).collect();
    for (key, value) in &values {
        // A template may have a key of its own with the name of one for SAML.
        if KEYS[..3].contains(key) || !data.contains_key(*key) {
            data.insert((*key).to_owned(), (*value).to_owned());
        }
    }

    let (mut labels, mut annotations) = (labels.unwrap_or_default(), annotations.unwrap_or_default());
    labels.insert(MANAGED_BY.to_owned(), OPERATOR.to_owned());
    annotations.insert(CLIENT.to_owned(), own.name);
    annotations.extend(
        content
            .secret
            .filter(|_| spec.client_secret_ref.is_none())
            .map(|secret| (CHECKSUM.to_owned(), digest(&secret))),
    );
    let layout = digest(&([&data, &labels, &annotations].map(|map| map.keys().collect::<Vec<_>>()), content.owned));
    annotations.insert(LAYOUT.to_owned(), layout);
    Secret {
        metadata: ObjectMeta {
            name: Some(key.name),
            labels: Some(labels),
            annotations: Some(annotations),
            owner_references: client.controller_owner_ref(&()).filter(|_| content.owned).map(|mut owner| {
                owner.block_owner_deletion = None;
                vec![owner]
            }),
            ..ObjectMeta::default()
        },
        data: Some(data.into_iter().map(|(key, value)| (key, ByteString(value.into_bytes()))).collect()),
        ..Secret::default()
    }
}

fn is_saml(spec: &ClientSpec) -> bool {
    spec.protocol == Some(Protocol::Saml) || spec.saml_metadata.is_some()
}

fn pem(base64: &str) -> String {
    let lines: Vec<_> = base64.as_bytes().chunks(64).map(String::from_utf8_lossy).collect();
    format!("-----BEGIN CERTIFICATE-----\n{}\n-----END CERTIFICATE-----\n", lines.join("\n"))
}

pub fn misspelt_placeholders(spec: &ClientSpec) -> Vec<String> {
    let mut warnings = Vec::new();
    for (key, text) in spec.credentials_secret.iter().flat_map(|secret| secret.template.iter().flatten()) {
        for (name, _) in text.0.split("${").skip(1).filter_map(|piece| piece.split_once('}')) {
            let meant = nearest(name, KEYS).filter(|meant| *meant != name);
            warnings.extend(meant.map(|meant| {
                format!("credentialsSecret.template.{key}: ${{{name}}} is not replaced. Write ${{{meant}}}.")
            }));
        }
    }
    warnings
}

/// In one pass, so that a value is never taken for a placeholder. Any other `${…}` stays as it is.
fn expand(template: &str, values: &BTreeMap<&str, &str>) -> String {
    let mut pieces = template.split("${");
    let head = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(head, |text, piece| {
        match piece.split_once('}').and_then(|(name, rest)| Some((values.get(name)?, rest))) {
            Some((value, rest)) => text + value + rest,
            None => text + "${" + piece,
        }
    })
}

fn holds_data(live: &Secret, desired: &Secret) -> bool {
    let data = secrets::data(live);
    secrets::data(desired).iter().all(|(key, value)| data.get(key) == Some(value))
}

/// What others have added may stay.
fn holds(live: &Secret, desired: &Secret) -> bool {
    let within = |all: &BTreeMap<String, String>, some: &BTreeMap<String, String>| {
        some.iter().all(|(key, value)| all.get(key) == Some(value))
    };
    holds_data(live, desired)
        && within(live.labels(), desired.labels())
        && within(live.annotations(), desired.annotations())
        && desired.owner_references().iter().all(|owner| live.owner_references().contains(owner))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_template_replaces_only_its_own_placeholders_and_only_once() {
        let values = BTreeMap::from([("client-id", "${client-secret}"), ("client-secret", "s")]);
        assert_eq!(
            expand("id=${client-id};${client-secret} ${HOME} $x ${", &values),
            "id=${client-secret};s ${HOME} $x ${"
        );
    }
}
