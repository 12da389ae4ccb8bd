//! Whether a resource owns a realm or a client in Keycloak.

use serde_json::json;

use crate::engine::model::address::Address;
use crate::engine::model::change::Edit;
use crate::engine::model::inventory::Inventory;

use crate::api::Key;
use crate::engine::model::live::Live;
use crate::engine::model::marks::{self, INVENTORY, ORIGIN, OWNER, owner, was_created};
use crate::engine::model::problem::{Cause, Problem};

/// A resource's claim to a realm or a client.
pub struct Claim {
    pub key: Key,
    pub root: Address,
    pub adopt: bool,
    /// The id in the resource's status. It still proves ownership if someone has erased the owner attribute.
    pub known_id: Option<String>,
    /// The realm is someone else's, and the resource only adds clients to it.
    pub is_guest: bool,
}

impl Claim {
    pub fn owns(&self, live: &Live) -> bool {
        match owner(live, &self.root) {
            _ if self.is_guest => false,
            Some(owner) => owner == self.key,
            None => self.known_id.is_some() && self.known_id.as_deref() == live.text(&self.root, "id"),
        }
    }

    /// Fails if the resource may not own the object. `claims` says whether another resource exists and asks for it too.
    pub fn check(&self, live: &Live, claims: impl Fn(&Key) -> bool) -> Result<(), Problem> {
        let root = &self.root;
        let why = match owner(live, root) {
            _ if !live.has(root) || self.owns(live) => return Ok(()),
            Some(owner) if claims(&owner) => format!("The {root} belongs to {owner}. Delete one of the two resources."),
            _ if self.adopt => return Ok(()),
            Some(owner) => format!("The {root} belonged to {owner}. Set spec.adopt: true to take it over."),
            None => {
                format!("The {root} exists in Keycloak, and no resource made it. Set spec.adopt: true to take it over.")
            }
        };
        Err(Problem::new(Cause::Conflict, why))
    }

    /// Reads the stored inventory. It is empty for an object being adopted, so that an adoption removes nothing.
    pub fn inventory(&self, live: &Live) -> Result<Inventory, Problem> {
        if self.owns(live) { marks::read_inventory(live, &self.root) } else { Ok(Inventory::default()) }
    }

    pub fn owner_edit(&self) -> Edit {
        Edit::set(OWNER, self.key.to_string())
    }

    /// Returns the edits for the owner, origin, inventory and seal, which every write of the root includes.
    pub fn attributes(&self, live: &Live, inventory: &Inventory) -> Vec<Edit> {
        let created = !live.has(&self.root) || (self.owns(live) && was_created(live, &self.root));
        let seal = marks::seal(live, &self.root, &self.key);
        let edits = [
            self.owner_edit(),
            Edit::set(ORIGIN, if created { "created" } else { "adopted" }),
            Edit::set(INVENTORY, json!(inventory).to_string()),
        ];
        let is_new_realm = self.root == Address::REALM && owner(live, &self.root).is_none() && !self.owns(live);
        let seals =
            [seal.map(|seal| Edit::set(marks::SEAL, seal)), is_new_realm.then(|| Edit::set(marks::ALL_SEALED, "true"))];
        edits.into_iter().chain(seals.into_iter().flatten()).collect()
    }

    /// Whether the root has to be written for its attributes alone.
    pub fn is_outdated(&self, live: &Live, inventory: &Inventory) -> bool {
        let matters = |edit: &&Edit| edit.field != marks::SEAL || marks::needs_seals(live);
        !self.is_guest
            && self
                .attributes(live, inventory)
                .iter()
                .filter(matters)
                .any(|edit| *live.value(&self.root, &edit.field) != edit.new)
    }

    /// Whether a resource in the same namespace owns the object, this resource included.
    pub fn is_of_namespace(&self, live: &Live) -> bool {
        self.owns(live) || owner(live, &self.root).is_some_and(|owner| owner.namespace == self.key.namespace)
    }
}
