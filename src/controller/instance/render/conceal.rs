//! Digests of secret values, in the form that may stand on a pod or in a status.

use std::collections::BTreeMap;
use std::num::NonZeroU32;

use aws_lc_rs::pbkdf2::{self, PBKDF2_HMAC_SHA256};
use parking_lot::Mutex;

const PREFIX: &str = "pbkdf2-";
const ROUNDS: NonZeroU32 = NonZeroU32::new(100_000).expect("it is not zero");
const REMEMBERED: usize = 4096;

/// Hashes an already salted digest slowly, like a password, so that guessing the secret is expensive. A digest that is
/// already concealed is returned unchanged.
pub fn conceal(digest: &str) -> String {
    static KNOWN: Mutex<BTreeMap<String, String>> = Mutex::new(BTreeMap::new());
    if digest.is_empty() || digest.starts_with(PREFIX) {
        return digest.to_owned();
    }
    let mut known = KNOWN.lock();
    if known.len() >= REMEMBERED {
        known.clear();
    }
    let derive = || {
        let mut key = [0; 8];
        pbkdf2::derive(PBKDF2_HMAC_SHA256, ROUNDS, PREFIX.as_bytes(), digest.as_bytes(), &mut key);
        format!("{PREFIX}{}", hex::encode(key))
    };
    known.entry(digest.to_owned()).or_insert_with(derive).clone()
}
