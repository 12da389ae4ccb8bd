//! What the owner of a client lets other namespaces use. It is kept on the client, where their grants are checked.

use crate::api::client::Share;
use crate::engine::model::address::Address;
use crate::engine::model::live::Live;

pub const SHARED_WITH: &str = "attributes.k8s.bnerd.com/shared-with";

pub fn shares(live: &Live, client: &Address) -> Vec<Share> {
    serde_json::from_str(live.text(client, SHARED_WITH).unwrap_or_default()).unwrap_or_default()
}

pub fn is_shared(live: &Live, client: &Address, namespace: &str, allows: impl Fn(&Share) -> bool) -> bool {
    shares(live, client).iter().any(|share| share.namespace == namespace && allows(share))
}
