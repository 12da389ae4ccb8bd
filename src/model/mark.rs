//! The attributes by which a realm or a client in Keycloak says whose it is.

use super::address::Address;
use super::change::Edit;
use super::ledger::Ledger;
use super::live::Live;
use super::problem::{Problem, Reason};
use crate::api::Key;

const OWNER: &str = "attributes.k8s.bnerd.com/owner";
/// `created` or `adopted`.
const ORIGIN: &str = "attributes.k8s.bnerd.com/origin";
const LEDGER: &str = "attributes.k8s.bnerd.com/declared";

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
    /// The id in the resource's status. It outlasts a mark that someone has erased.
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
        Err(Problem::new(Reason::Conflict, why))
    }

    /// Empty for what is being adopted: that loses nothing.
    pub fn ledger(&self, live: &Live) -> Ledger {
        let stored = live.text(&self.root, LEDGER).filter(|_| self.holds(live));
        let mut ledger: Ledger = stored.and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default();
        // Whoever can edit one client must not be able to have other things removed.
        ledger.0.retain(|address, _| address.is_within(&self.root));
        ledger
    }

    /// Every write of the root carries these.
    pub fn marks(&self, live: &Live, ledger: &Ledger) -> Vec<Edit> {
        let created = !live.has(&self.root) || (self.holds(live) && was_created(live, &self.root));
        vec![
            Edit::set(OWNER, self.key.to_string()),
            Edit::set(ORIGIN, if created { "created" } else { "adopted" }),
            Edit::set(LEDGER, serde_json::json!(ledger).to_string()),
        ]
    }
}
