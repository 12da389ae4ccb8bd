//! The values in Secrets.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::Secret;
use rand::distr::{Alphanumeric, SampleString};

use super::reference::SecretKeyRef;

/// The error is a message for people.
pub fn value<'a>(secret: Option<&'a Secret>, at: &SecretKeyRef) -> Result<&'a [u8], String> {
    let SecretKeyRef { name, key } = at;
    let data = data(secret.ok_or_else(|| format!("The Secret {name} does not exist. Create it, with the key {key}."))?);
    data.get(key.as_str()).copied().ok_or_else(|| {
        let keys = data.keys().copied().collect::<Vec<_>>().join(", ");
        format!("The Secret {name} has no key {key}. Add it, or name one of its keys: {keys}.")
    })
}

/// Without the line break that `echo` or an editor leaves at the end.
pub fn line(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).trim_end_matches(['\r', '\n']).to_owned()
}

pub fn data(secret: &Secret) -> BTreeMap<&str, &[u8]> {
    secret.data.iter().flatten().map(|(key, value)| (key.as_str(), value.0.as_slice())).collect()
}

/// About 190 bits, in characters that need no escaping anywhere.
pub fn generate() -> String {
    Alphanumeric.sample_string(&mut rand::rng(), 32)
}
