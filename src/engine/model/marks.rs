//! The attributes by which an object in Keycloak says whose it is.

use serde_json::{Value, json};

use super::address::Address;
use super::inventory::Inventory;
use super::kind::Kind;
use super::live::Live;
use super::problem::{Cause, Problem};
use crate::api::Key;

pub const OWNER: &str = "attributes.k8s.bnerd.com/owner";
/// `created` or `adopted`.
pub const ORIGIN: &str = "attributes.k8s.bnerd.com/origin";
pub const INVENTORY: &str = "attributes.k8s.bnerd.com/declared";
/// On a client scope or a group: the clientId of the client that it belongs to.
const CLIENT: &str = "attributes.k8s.bnerd.com/client";
/// Begins the name of what the operator adds to a realm for its clients.
pub const OWN_NAMES: &str = "k8s.bnerd.com-";

pub fn is_reserved(attribute: &str) -> bool {
    attribute.starts_with("k8s.bnerd.com/") || attribute.starts_with("client.secret.")
}

pub fn owner(live: &Live, root: &Address) -> Option<Key> {
    live.text(root, OWNER)?.split_once('/').map(|(namespace, name)| Key::new(namespace, name))
}

/// The field by which a client scope or a group says that it belongs to `client`.
pub fn client_mark(kind: Kind, client: &Address) -> Option<(&'static str, Value)> {
    match kind {
        Kind::ClientScope => Some((CLIENT, json!(client.name()))),
        Kind::Group => Some((CLIENT, json!([client.name()]))),
        _ => None,
    }
}

/// The client that a client scope or a group belongs to, with all that is in it.
pub fn client_of(live: &Live, address: &Address) -> Option<Address> {
    let marked = |holder: Address| live.value(&holder, CLIENT)[0].as_str().or(live.text(&holder, CLIENT));
    let holders = address.ancestors().filter(|holder| holder.can_belong_to_client());
    holders.filter_map(marked).last().map(|client_id| Address::top(Kind::Client, client_id))
}

/// When in doubt it counts as adopted, since those are kept on deletion.
pub fn was_created(live: &Live, root: &Address) -> bool {
    live.text(root, ORIGIN) == Some("created")
}

/// What the owner of `root` has declared, as far as that can be read.
pub fn inventory_of(live: &Live, root: &Address) -> Inventory {
    owner(live, root).and_then(|_| read_inventory(live, root).ok()).unwrap_or_default()
}

pub fn read_inventory(live: &Live, root: &Address) -> Result<Inventory, Problem> {
    let Some(stored) = live.text(root, INVENTORY) else { return Ok(Inventory::default()) };
    let mut inventory: Inventory = serde_json::from_str(stored).map_err(|error| {
        let why = format!(
            "The {INVENTORY} of the {} cannot be read (column {}), so nothing is written. If a later operator \
             wrote it, run that again. Else restore it, or delete it to forget what earlier specs declared.",
            root,
            error.column()
        );
        Problem::new(Cause::InventoryUnreadable, why)
    })?;
    // Whoever can edit one client must not be able to have other things removed.
    inventory.0.retain(|address, _| {
        let is_inside = address.is_within(root) && address.is_of_client() == root.is_of_client();
        is_inside || (address.can_belong_to_client() && client_of(live, address).is_none_or(|it| it == *root))
    });
    Ok(inventory)
}
