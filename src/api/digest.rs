//! Short digests, to tell later whether something has changed.

use serde::Serialize;
use sha2::{Digest, Sha256};

/// Stored in the cluster, so the way it is made must never change.
pub fn digest(value: &impl Serialize) -> String {
    let json = serde_json::to_vec(value).expect("what is digested has only text keys");
    hex::encode(&Sha256::digest(json)[..8])
}
