//! What a resource has declared and seen in place. It is kept in Keycloak, so that it follows a restore.
//!
//! It tells what to remove when a spec shrinks, a changed spec from drift, and when a masked secret is outdated.
//! For a secret it has the version of its Secret, and never a digest of its value.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_with::{serde_as, skip_serializing_none};

use super::Fields;
use crate::engine::model::address::Address;
use crate::engine::model::change::{Action, Change};

#[serde_as]
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
pub struct Inventory(#[serde_as(as = "Vec<(_, _)>")] pub BTreeMap<Address, Entry>);

#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
pub struct Entry {
    /// For each declared field, the digest of the value that was last in place.
    #[serde(flatten)]
    pub digests: BTreeMap<String, String>,
    /// Why the object may be absent, or other than declared, with no drift.
    #[serde(rename = "@note")]
    pub note: Option<Note>,
    /// A digest of Keycloak's id, which tells our object from someone else's with the same name.
    #[serde(rename = "@id")]
    pub identity: Option<String>,
    /// Someone else made the object, so it stays when the spec drops it.
    #[serde(rename = "@found", default, skip_serializing_if = "std::ops::Not::not")]
    pub was_found: bool,
    /// What someone else had set before the spec declared those fields. A mask stands for a secret.
    #[serde(rename = "@before", default, skip_serializing_if = "Fields::is_empty")]
    pub before: Fields,
    /// Where the object was before a rename, for as long as the spec has that `renamedFrom`.
    #[serde(rename = "@was")]
    pub former: Option<Address>,
    /// The last read lacked the object, or we have just removed it. The entry goes if the next read lacks it too.
    #[serde(skip)]
    pub seems_gone: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Note {
    /// Stored before the object is created, so that it is known as ours however the reconcile ends.
    Creating,
    /// A link that was in place, until someone else removed or renamed its target.
    TargetGone,
    /// The object has left the spec and was disabled. The spec may declare it again.
    Disabled,
    /// The object has left the spec and stays as it is. A tenant's grant still limits it.
    Released,
}

impl Entry {
    /// Whether this entry must be stored before a write, since it records overwritten values that `stored` lacks.
    pub fn has_news<'a>(&self, stored: impl FnOnce() -> Option<&'a Self>) -> bool {
        let mut unwritten = self.digests.iter().filter(|(_, digest)| *digest == UNWRITTEN).peekable();
        (unwritten.peek().is_some() || !self.before.is_empty())
            && stored().is_none_or(|stored| {
                stored.before != self.before || unwritten.any(|(field, _)| !stored.digests.contains_key(field))
            })
    }

    /// Whether the object has left the spec, and nothing more is to be done about it.
    pub fn is_settled(&self) -> bool {
        matches!(self.note, Some(Note::Disabled | Note::Released))
    }
}

/// The digest of a field that is about to be written. With it, the field can be reset even after a crash.
pub const UNWRITTEN: &str = "";

pub fn digest(value: &Value) -> String {
    crate::api::digest::digest(value)[..8].to_owned()
}

impl Inventory {
    pub fn has(&self, address: &Address) -> bool {
        self.0.contains_key(address)
    }

    pub fn note(&self, address: &Address) -> Option<Note> {
        self.0.get(address)?.note
    }

    /// Whether applying the last spec again would make the object.
    pub fn declares(&self, address: &Address) -> bool {
        self.0.get(address).is_some_and(|entry| !entry.is_settled())
    }

    /// The entries of `parent`, and of all that is inside it.
    pub fn within<'a>(&'a self, parent: &'a Address) -> impl Iterator<Item = (&'a Address, &'a Entry)> {
        self.0.range(parent..).take_while(|(address, _)| address.is_within(parent))
    }

    /// Marks the entries of a removed object. They are only dropped once a read confirms that it is gone.
    pub fn expect_gone(&mut self, removed: &Address) {
        let within = self.0.range_mut(removed..).take_while(|(address, _)| address.is_within(removed));
        within.for_each(|(_, entry)| entry.seems_gone = true);
    }

    /// Whether the inventory records that the object has existed.
    pub fn has_seen(&self, address: &Address) -> bool {
        self.has(address) && self.note(address) != Some(Note::Creating)
    }

    /// Whether an object that is found at `address` from now on counts as ours.
    pub fn is_recorded(&self, address: &Address) -> bool {
        let needs_note = address.kind().descriptor().quirks.needs_adoption;
        if needs_note { self.note(address) == Some(Note::Creating) } else { self.has(address) }
    }

    pub fn record_creation(&mut self, address: &Address) {
        if !self.is_recorded(address) {
            self.0.insert(address.clone(), Entry { note: Some(Note::Creating), ..Entry::default() });
        }
    }

    /// Undoes `record_creation` for objects that were not created, or someone else's could count as ours. True if any were.
    pub fn withdraw(&mut self, was_not_created: impl Fn(&Address) -> bool) -> bool {
        let is_open = |address: &Address, entry: &mut Entry| {
            entry.note == Some(Note::Creating)
                && address.kind().descriptor().quirks.needs_adoption
                && was_not_created(address)
        };
        self.0.extract_if(.., is_open).count() > 0
    }

    /// Takes note of a change that was made. A rename shows in the next comparison.
    pub fn record(&mut self, change: &Change) {
        match change.action {
            _ if change.is_undeclared => {}
            Action::Remove => {
                let within: Vec<_> = self.within(&change.address).map(|(address, _)| address.clone()).collect();
                within.iter().for_each(|address| drop(self.0.remove(address)));
            }
            Action::Rename => {}
            Action::Create | Action::Update => {
                if change.action == Action::Create || change.edits.iter().any(|edit| edit.digest.is_some()) {
                    self.0.entry(change.address.clone()).or_default();
                }
                let Some(entry) = self.0.get_mut(&change.address) else { return };
                if change.action == Action::Create && std::mem::take(&mut entry.was_found) {
                    entry.before.clear();
                }
                for edit in &change.edits {
                    match &edit.digest {
                        Some(digest) => entry.digests.insert(edit.field.clone(), digest.clone()),
                        None => entry.digests.remove(&edit.field),
                    };
                }
                change.parts.iter().for_each(|part| self.record(part));
            }
        }
    }

    /// Follows an object that has been renamed, with all that is in it or links to it.
    pub fn rename(&mut self, old: &Address, new: &Address) {
        let moved: Vec<_> = self.0.extract_if(.., |address, _| address.needs(old)).collect();
        self.0.extend(moved.into_iter().map(|(address, entry)| (address.moved(old, new), entry)));
        self.0.get_mut(new).into_iter().for_each(|entry| entry.former = Some(old.clone()));
    }
}
