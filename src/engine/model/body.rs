//! The bodies of writes, in the forms that Keycloak takes.

use serde_json::{Value, json};

use crate::engine::model::address::Address;
use crate::engine::model::change::{Change, Edit};
use crate::engine::model::descriptor::{Clearing, Handling};
use crate::engine::model::json::{put, set};
use crate::engine::model::kind::Kind;
use crate::engine::model::live::Live;

pub fn new(live: &Live, change: &Change) -> Value {
    let (address, kind) = (&change.address, change.address.kind());
    let mut body = (kind.descriptor().quirks.defaults)(live, address);
    if let Some(key) = kind.key().filter(|_| kind != Kind::Realm) {
        set(&mut body, key, address.name());
    }
    overlay(kind, body, &change.edits)
}

/// The object as it is in `live`, with the change.
pub fn whole(live: &Live, change: &Change) -> Value {
    let mut body = new(live, &Change::remove(&change.address));
    for (field, value) in live.get(change.source()).into_iter().flatten() {
        put(&mut body, field, Some(value.clone()));
    }
    overlay(change.address.kind(), body, &change.edits)
}

/// Most updates reset what they leave out, so `stored` must be the whole object as it is now.
pub fn changed(mut stored: Value, change: &Change) -> Value {
    if let Some(key) = change.address.kind().key().filter(|_| change.from.is_some()) {
        set(&mut stored, key, change.address.name());
    }
    overlay(change.address.kind(), stored, &change.edits)
}

pub fn overlay(kind: Kind, mut body: Value, edits: &[Edit]) -> Value {
    let is_apart = |it| matches!(it, Handling::Directive | Handling::Initial | Handling::NestedSecret);
    for edit in edits.iter().filter(|edit| !kind.handling(&edit.field).any(is_apart)) {
        put(&mut body, &edit.field, if edit.new.is_null() { cleared(kind, edit) } else { Some(edit.new.clone()) });
    }
    body
}

fn cleared(kind: Kind, edit: &Edit) -> Option<Value> {
    let merges = match kind.descriptor().clearing {
        Clearing::EmptyValue => true,
        Clearing::EmptyValueOutsideMaps => !edit.field.contains('.'),
        Clearing::Omission => false,
    };
    merges.then(|| match edit.old {
        Value::Bool(_) => json!(false),
        Value::Number(_) => json!(0),
        Value::Array(_) => json!([]),
        Value::Null | Value::String(_) | Value::Object(_) => json!(""),
    })
}

/// A reference to a role, as the lists of mappings take it.
pub fn role(live: &Live, role: &Address) -> Result<Value, crate::engine::model::problem::Problem> {
    Ok(json!([{"id": live.id(role)?, "name": role.name()}]))
}
