//! Renders a client's Secret. Pure.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::Secret;
use kube::Resource;
use kube::api::ObjectMeta;

use super::{CHECKSUM, CLIENT, CLIENT_SECRET, key};
use crate::api::client::{ClientSpec, CredentialsSecret, KeycloakClient};
use crate::api::digest::digest;
use crate::api::managed::Protocol;
use crate::api::spelling::nearest;
use crate::api::stored::Stored;
use crate::api::{Key, MANAGED_BY, OPERATOR};
use crate::engine::reconcile::declaration::client_id;

/// Changes when a key, a label or an annotation is dropped from the spec.
const LAYOUT: &str = "k8s.bnerd.com/layout";
const KEYS: [&str; 6] = ["client-id", "issuer-url", CLIENT_SECRET, "metadata-url", "login-url", "certificate"];

pub struct Content<'a> {
    pub secret: Option<&'a str>,
    pub issuer: &'a str,
    pub saml_certificate: Option<&'a str>,
    /// Whether the Secret goes when the resource does.
    pub owned: bool,
}

pub fn render(client: &Stored<KeycloakClient>, spec: &ClientSpec, content: &Content) -> Secret {
    let (own, key) = (Key::of(client), key(client));
    let CredentialsSecret { labels, annotations, template, .. } = spec.credentials_secret.clone().unwrap_or_default();
    let saml = |part| is_saml(spec).then(|| format!("{}/protocol/saml{part}", content.issuer));
    let values = [
        Some(client_id(&own, spec)),
        Some(content.issuer.to_owned()),
        content.secret.map(str::to_owned),
        saml("/descriptor"),
        saml(""),
        content.saml_certificate.filter(|_| is_saml(spec)).and_then(as_pem),
    ];
    let values: BTreeMap<_, _> =
        KEYS.into_iter().zip(&values).filter_map(|(key, it)| Some((key, it.as_deref()?))).collect();
    let mut data: BTreeMap<_, _> =
        template.into_iter().flatten().map(|(key, text)| (key, expand(&text.0, &values))).collect();
    for (key, value) in &values {
        // A template's key wins over a SAML key of the same name, but not over the first three keys.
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

pub fn is_saml(spec: &ClientSpec) -> bool {
    spec.protocol == Some(Protocol::Saml) || spec.saml_metadata.is_some()
}

fn as_pem(base64: &str) -> Option<String> {
    let certificate = pem::Pem::new("CERTIFICATE", BASE64_STANDARD.decode(base64).ok()?);
    Some(pem::encode_config(&certificate, pem::EncodeConfig::new().set_line_ending(pem::LineEnding::LF)))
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

/// Fills the placeholders in one pass, so that a value is never taken for one. Any other `${…}` stays as it is.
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
