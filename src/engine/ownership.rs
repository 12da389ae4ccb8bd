//! The attributes by which a realm or a client in Keycloak says whose it is.

use super::address::Address;
use super::change::Edit;
use super::inventory::Inventory;
use super::live::Live;
use super::problem::{Cause, Problem};
use crate::api::Key;

const OWNER: &str = "attributes.k8s.bnerd.com/owner";
/// `created` or `adopted`.
const ORIGIN: &str = "attributes.k8s.bnerd.com/origin";
const INVENTORY: &str = "attributes.k8s.bnerd.com/declared";

pub fn is_reserved(attribute: &str) -> bool {
    attribute.starts_with("k8s.bnerd.com/") || attribute.starts_with("client.secret.")
}

pub fn owner(live: &Live, root: &Address) -> Option<Key> {
    live.text(root, OWNER)?.split_once('/').map(|(namespace, name)| Key::new(namespace, name))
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
        inventory
            .0
            .retain(|address, _| address.is_within(&self.root) && address.is_of_client() == self.root.is_of_client());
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
            Edit::set(INVENTORY, serde_json::json!(inventory).to_string()),
        ]
    }
}
