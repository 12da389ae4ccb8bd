//! The attributes by which a realm or a client in Keycloak says whose it is.

use serde_json::{Value, json};

use super::address::Address;
use super::change::Edit;
use super::inventory::Inventory;
use super::kinds::Kind;
use super::live::Live;
use super::problem::{Cause, Problem};
use crate::api::Key;

const OWNER: &str = "attributes.k8s.bnerd.com/owner";
/// `created` or `adopted`.
const ORIGIN: &str = "attributes.k8s.bnerd.com/origin";
const INVENTORY: &str = "attributes.k8s.bnerd.com/declared";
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

/// What the owner of `root` has declared, as far as that can be read.
pub fn inventory_of(live: &Live, root: &Address) -> Inventory {
    let claim = |key| Claim { key, root: root.clone(), adopt: false, known_id: None };
    owner(live, root).and_then(|key| claim(key).inventory(live).ok()).unwrap_or_default()
}

/// When in doubt it counts as adopted, since those are kept on deletion.
pub fn was_created(live: &Live, root: &Address) -> bool {
    live.text(root, ORIGIN) == Some("created")
}

/// A resource's claim to a realm or a client.
pub struct Claim {
    pub key: Key,
    pub root: Address,
    pub adopt: bool,
    /// The id in the resource's status. It outlasts an owner that someone has erased.
    pub known_id: Option<String>,
}

impl Claim {
    pub fn holds(&self, live: &Live) -> bool {
        match owner(live, &self.root) {
            Some(owner) => owner == self.key,
            None => self.known_id.is_some() && self.known_id.as_deref() == live.text(&self.root, "id"),
        }
    }

    /// `claims` says whether the resource with that key exists and asks for the same object.
    pub fn check(&self, live: &Live, claims: impl Fn(&Key) -> bool) -> Result<(), Problem> {
        let root = &self.root;
        let why = match owner(live, root) {
            _ if !live.has(root) || self.holds(live) => return Ok(()),
            Some(owner) if claims(&owner) => format!("The {root} belongs to {owner}. Delete one of the two resources."),
            _ if self.adopt => return Ok(()),
            Some(owner) => format!("The {root} belonged to {owner}. Set spec.adopt: true to take it over."),
            None => {
                format!("The {root} exists in Keycloak, and no resource made it. Set spec.adopt: true to take it over.")
            }
        };
        Err(Problem::new(Cause::Conflict, why))
    }

    /// Empty for what is being adopted: that loses nothing.
    pub fn inventory(&self, live: &Live) -> Result<Inventory, Problem> {
        let Some(stored) = live.text(&self.root, INVENTORY).filter(|_| self.holds(live)) else {
            return Ok(Inventory::default());
        };
        let mut inventory: Inventory = serde_json::from_str(stored).map_err(|error| {
            let why = format!(
                "The {INVENTORY} of the {} cannot be read (column {}), so nothing is written. If a later operator \
                 wrote it, run that again. Else restore it, or delete it to forget what earlier specs declared.",
                self.root,
                error.column()
            );
            Problem::new(Cause::InventoryUnreadable, why)
        })?;
        // Whoever can edit one client must not be able to have other things removed.
        inventory.0.retain(|address, _| {
            let is_inside = address.is_within(&self.root) && address.is_of_client() == self.root.is_of_client();
            is_inside || (address.can_belong_to_client() && client_of(live, address).is_none_or(|it| it == self.root))
        });
        Ok(inventory)
    }

    pub fn owner_edit(&self) -> Edit {
        Edit::set(OWNER, self.key.to_string())
    }

    /// Every write of the root carries these.
    pub fn attributes(&self, live: &Live, inventory: &Inventory) -> [Edit; 3] {
        let created = !live.has(&self.root) || (self.holds(live) && was_created(live, &self.root));
        [
            self.owner_edit(),
            Edit::set(ORIGIN, if created { "created" } else { "adopted" }),
            Edit::set(INVENTORY, json!(inventory).to_string()),
        ]
    }
}
