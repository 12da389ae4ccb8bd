//! What a resource has declared and seen in place. It is kept in Keycloak, so that it follows a restore.
//!
//! It tells what to remove when a spec shrinks, a changed spec from drift, and when a masked secret is outdated.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_with::serde_as;

use super::address::Address;
use super::change::{Action, Change};

/// A digest for each field.
pub type Stamps = BTreeMap<String, String>;

#[serde_as]
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
pub struct Ledger(#[serde_as(as = "Vec<(_, _)>")] pub BTreeMap<Address, Stamps>);

impl Ledger {
    /// Takes note of a change that was made.
    pub fn record(&mut self, change: &Change) {
        if change.action == Action::Remove {
            self.0.retain(|address, _| !address.is_within(&change.address));
            return;
        }
        for edit in change.edits.iter().filter(|edit| edit.stamp.is_none()) {
            self.0.get_mut(&change.address).map(|stamps| stamps.remove(&edit.field));
        }
        let stamped: Stamps =
            change.edits.iter().filter_map(|edit| Some((edit.field.clone(), edit.stamp.clone()?))).collect();
        if change.action == Action::Create || !stamped.is_empty() {
            self.0.entry(change.address.clone()).or_default().extend(stamped);
        }
    }
}
