//! One write to Keycloak.

use std::fmt;

use serde::Serialize;
use serde_json::Value;

use super::address::Address;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Action {
    Create,
    Update,
    Remove,
}

// No `Debug`: edits hold secrets.
#[derive(Clone)]
pub struct Change {
    pub action: Action,
    pub address: Address,
    pub edits: Vec<Edit>,
    /// It undoes what someone did in Keycloak; the spec is as it was.
    pub drift: bool,
}

#[derive(Clone)]
pub struct Edit {
    pub field: String,
    pub old: Value,
    /// Null clears the field.
    pub new: Value,
    pub secret: bool,
    /// What the ledger holds once the edit is made.
    pub stamp: Option<String>,
}

impl Change {
    pub fn new(action: Action, address: &Address, edits: Vec<Edit>) -> Self {
        Self { action, address: address.clone(), edits, drift: false }
    }

    pub fn value(&self, field: &str) -> Option<&Value> {
        self.edits.iter().find(|edit| edit.field == field).map(|edit| &edit.new)
    }

    /// The object and the fields, with no value.
    pub fn place(&self) -> String {
        let fields: Vec<_> = self.edits.iter().map(|edit| edit.field.as_str()).collect();
        match self.action {
            Action::Update if !fields.is_empty() => format!("{} ({})", self.address, fields.join(", ")),
            _ => self.address.to_string(),
        }
    }
}

impl Edit {
    /// One that the ledger does not follow.
    pub fn set(field: &str, new: impl Into<Value>) -> Self {
        Self { field: field.to_owned(), old: Value::Null, new: new.into(), secret: false, stamp: None }
    }
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.action, self.place())
    }
}
