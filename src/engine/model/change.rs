//! One change to an object in Keycloak.

use std::fmt;

use serde::Serialize;
use serde_json::Value;

use crate::engine::model::address::Address;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Action {
    Create,
    Update,
    Rename,
    Remove,
}

// No `Debug`: edits hold secrets.
#[derive(Clone)]
pub struct Change {
    pub action: Action,
    pub address: Address,
    pub edits: Vec<Edit>,
    /// The change undoes what someone did in Keycloak, and does not come from an edit of the spec.
    pub drift: bool,
    /// For a rename, where the object is now.
    pub from: Option<Address>,
    /// For a removal, what goes with it that no spec can bring back: `412 members`.
    pub destroys: Vec<String>,
    /// For a new client, what the same request creates in it.
    pub parts: Vec<Change>,
    /// The change writes something that the spec does not declare, so the inventory does not record it.
    pub is_undeclared: bool,
}

#[derive(Clone)]
pub struct Edit {
    pub field: String,
    pub old: Value,
    /// Null clears the field.
    pub new: Value,
    pub secret: bool,
    /// The digest that the inventory stores for the field once the edit is made.
    pub digest: Option<String>,
}

impl Change {
    pub fn new(action: Action, address: &Address, edits: Vec<Edit>) -> Self {
        let address = address.clone();
        Self {
            action,
            address,
            edits,
            drift: false,
            from: None,
            destroys: Vec::new(),
            parts: Vec::new(),
            is_undeclared: false,
        }
    }

    pub fn undeclared(self) -> Self {
        Self { is_undeclared: true, ..self }
    }

    pub fn remove(address: &Address) -> Self {
        Self::new(Action::Remove, address, Vec::new())
    }

    /// Where the object is before the change.
    pub fn source(&self) -> &Address {
        self.from.as_ref().unwrap_or(&self.address)
    }

    pub fn value(&self, field: &str) -> Option<&Value> {
        self.edits.iter().find(|edit| edit.field == field).map(|edit| &edit.new)
    }

    /// The object and the fields, with no value.
    pub fn place(&self) -> String {
        let fields: Vec<_> = self.edits.iter().map(|edit| edit.field.as_str()).collect();
        match &self.from {
            Some(from) => format!("{from} to {}", self.address),
            None if self.action == Action::Update && !fields.is_empty() => {
                format!("{} ({})", self.address, fields.join(", "))
            }
            None => self.address.to_string(),
        }
    }

    /// Says what a removal destroys, such as `group staff: 412 members`.
    pub fn loss(&self) -> String {
        let separator = if self.destroys.is_empty() { "" } else { ": " };
        format!("{}{separator}{}", self.address.label(), self.destroys.join(", "))
    }
}

impl Edit {
    /// Returns an edit without a digest, which the inventory therefore does not track.
    pub fn set(field: &str, new: impl Into<Value>) -> Self {
        Self { field: field.to_owned(), old: Value::Null, new: new.into(), secret: false, digest: None }
    }
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.action, self.place())
    }
}
