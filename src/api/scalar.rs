//! Values that people type with or without quotes.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, de};
use serde_json::Value;

/// Text, which may be written as a bare `true` or `10`.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Scalar(pub String);

impl<'de> Deserialize<'de> for Scalar {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Value::deserialize(deserializer)? {
            Value::String(text) => Ok(Self(text)),
            bare @ (Value::Bool(_) | Value::Number(_)) => Ok(Self(bare.to_string())),
            _ => Err(de::Error::custom("write text, a number or a boolean")),
        }
    }
}

impl JsonSchema for Scalar {
    fn schema_name() -> Cow<'static, str> {
        "Scalar".into()
    }

    // A CRD has no union types. These limits refuse lists and maps, and let every scalar through.
    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"x-kubernetes-preserve-unknown-fields": true, "maxItems": 0, "maxProperties": 0})
    }
}

/// Also takes a bare `26`. A bare `26.10` is refused: YAML has already made it 26.1.
pub fn version_name(_: &mut SchemaGenerator) -> Schema {
    json_schema!({"x-kubernetes-int-or-string": true, "minLength": 1, "maxLength": 64})
}

/// An object that the operator checks, since its schema would be too large or is Keycloak's.
pub fn free_form(_: &mut SchemaGenerator) -> Schema {
    json_schema!({"type": "object", "x-kubernetes-preserve-unknown-fields": true})
}
