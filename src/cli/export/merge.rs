//! Joins the files of one realm, as applying them in order would.

use std::collections::HashMap;

use serde_json::{Value, json};

/// The fields that identify an item of a list. The first that it has counts.
const KEYS: [&str; 6] = ["clientId", "username", "alias", "name", "client", "clientScope"];

/// Objects are merged by name. Any other value, a list of texts too, is replaced.
pub fn merge(whole: &mut Value, part: Value) {
    match (whole, part) {
        (Value::Array(whole), Value::Array(part)) if whole.iter().chain(&part).all(|item| identity(item).is_some()) => {
            let mut places: HashMap<_, _> = whole.iter().map(identity).zip(0..).collect();
            for item in part {
                let place = *places.entry(identity(&item)).or_insert(whole.len());
                match whole.get_mut(place) {
                    Some(known) => merge(known, item),
                    None => whole.push(item),
                }
            }
        }
        (Value::Object(whole), Value::Object(part)) => {
            part.into_iter().for_each(|(field, value)| merge(whole.entry(field).or_insert(Value::Null), value));
        }
        (_, Value::Null) => {}
        (whole, part) => *whole = part,
    }
}

fn identity(item: &Value) -> Option<String> {
    let key = KEYS.into_iter().find(|key| item[key].is_string())?;
    // These tell apart what may share a name.
    Some(json!([key, item[key], item["identityProviderAlias"], item["subType"]]).to_string())
}
