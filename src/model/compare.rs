//! Whether a value in Keycloak is the one that was asked for, however Keycloak spells it.

use serde_json::Value;

use super::address::Kind;
use super::{MASK, items};

pub fn same(kind: Kind, field: &str, wanted: &Value, live: &Value) -> bool {
    // A realm shows every flag and number that it knows, so one that is absent is misspelt.
    let shows_zero = kind == Kind::Realm && field != "eventsExpiration";
    if live.is_null() && shows_zero && (wanted.is_boolean() || wanted.is_number()) {
        return false;
    }
    covers(wanted, live, matches!(kind, Kind::Flow | Kind::UserProfile))
}

/// Keycloak may add entries to an object.
fn covers(wanted: &Value, live: &Value, ordered: bool) -> bool {
    match (wanted, live) {
        (Value::Null, _) | (_, Value::Null) if is_blank(wanted) && is_blank(live) => true,
        (_, Value::String(mask)) if mask == MASK => !is_blank(wanted),
        (Value::Object(wanted), _) => wanted.iter().all(|(key, value)| covers(value, &live[key], ordered)),
        (Value::Array(wanted), Value::Array(live)) if ordered && wanted.iter().any(Value::is_object) => {
            wanted.len() == live.len() && wanted.iter().zip(live).all(|(wanted, live)| covers(wanted, live, ordered))
        }
        (Value::Array(wanted), Value::Array(_)) => {
            wanted.iter().all(|wanted| items(live).iter().any(|live| covers(wanted, live, ordered)))
                && items(live).iter().all(|live| wanted.iter().any(|wanted| covers(wanted, live, ordered)))
        }
        (Value::String(text), bare @ (Value::Bool(_) | Value::Number(_)))
        | (bare @ (Value::Bool(_) | Value::Number(_)), Value::String(text)) => {
            text.parse::<Value>().is_ok_and(|parsed| parsed == *bare)
        }
        _ => wanted == live,
    }
}

fn is_blank(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::Bool(truth) => !truth,
        Value::Number(number) => number.as_i64() == Some(0),
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.iter().all(|item| item == ""),
        Value::Object(map) => map.is_empty(),
    }
}
