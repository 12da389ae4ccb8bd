//! Whether a value in Keycloak is the one that was asked for, however Keycloak spells it.

use serde_json::Value;

use crate::engine::model::MASK;
use crate::engine::model::descriptor::Handling;
use crate::engine::model::kind::Kind;

/// Whether Keycloak's value matches the desired value. A masked value matches any that is not blank.
pub fn same(kind: Kind, field: &str, desired: &Value, live: &Value) -> bool {
    // For some fields Keycloak shows even false and 0, so an absent field must be misspelt.
    let is_unknown =
        live.is_null() && (desired.is_boolean() || desired.is_number()) && (kind.descriptor().quirks.shows_zero)(field);
    !is_unknown
        && Comparison { ordered: kind.handles(field, Handling::Ordered), mask_matches: true }.covers(desired, live)
}

/// For two values that `same` accepts: whether they only match because Keycloak masks a secret.
pub fn is_behind_mask(desired: &Value, live: &Value) -> bool {
    !Comparison { ordered: false, mask_matches: false }.covers(desired, live)
}

#[derive(Clone, Copy)]
struct Comparison {
    ordered: bool,
    mask_matches: bool,
}

impl Comparison {
    /// Whether `live` has all that `desired` asks for. An object may have extra entries, which Keycloak adds.
    fn covers(self, desired: &Value, live: &Value) -> bool {
        match (desired, live) {
            (Value::Null, _) | (_, Value::Null) if is_blank(desired) && is_blank(live) => true,
            // A mask in `desired` stands for a secret that is compared separately.
            (Value::String(mask), _) if mask == MASK => !is_blank(live),
            (_, Value::String(mask)) if mask == MASK => self.mask_matches && !is_blank(desired),
            (Value::Object(desired), _) => desired.iter().all(|(key, value)| self.covers(value, &live[key])),
            (Value::Array(desired), Value::Array(live)) if self.ordered && desired.iter().any(Value::is_object) => {
                desired.len() == live.len() && desired.iter().zip(live).all(|(own, live)| self.covers(own, live))
            }
            (Value::Array(desired), Value::Array(live)) => {
                // Keycloak drops an empty text from a list.
                desired.iter().all(|own| own == "" || live.iter().any(|live| self.covers(own, live)))
                    && live.iter().all(|live| desired.iter().any(|own| self.covers(own, live)))
            }
            (Value::String(text), bare @ (Value::Bool(_) | Value::Number(_)))
            | (bare @ (Value::Bool(_) | Value::Number(_)), Value::String(text)) => {
                text.parse::<Value>().is_ok_and(|parsed| parsed == *bare)
            }
            _ => desired == live,
        }
    }
}

pub fn is_blank(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::Bool(truth) => !truth,
        Value::Number(number) => number.as_i64() == Some(0),
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.iter().all(|item| item == ""),
        Value::Object(map) => map.is_empty(),
    }
}
