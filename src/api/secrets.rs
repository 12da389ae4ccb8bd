//! The values in Secrets.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::Secret;
use rand::distr::{Alphanumeric, SampleString};

use super::reference::SecretKeyRef;

/// The error is a message for people.
pub fn value<'a>(secret: Option<&'a Secret>, at: &SecretKeyRef) -> Result<&'a [u8], String> {
    secret.and_then(|secret| data(secret).remove(at.key.as_str())).ok_or_else(|| lack(secret, &at.name, &[&at.key]))
}

/// Says that a Secret is missing, or that these keys of it are.
pub fn lack(secret: Option<&Secret>, name: &str, keys: &[&str]) -> String {
    let (noun, pronoun) = if keys.len() == 1 { ("key", "it") } else { ("keys", "them") };
    let (keys, present) =
        (keys.join(" and "), secret.map(|secret| Vec::from_iter(data(secret).into_keys()).join(", ")));
    match present {
        Some(present) => {
            format!("The Secret {name} has no {noun} {keys}. Add {pronoun}, or name one of its keys: {present}.")
        }
        None if keys.is_empty() => format!("The Secret {name} does not exist. Create it."),
        None => format!("The Secret {name} does not exist. Create it, with the {noun} {keys}."),
    }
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
