//! Values that people type with or without quotes.

use std::borrow::Cow;
use std::time::Duration;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use serde_json::{Value, json};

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

/// One value or a list of them, where Keycloak keeps a list.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Scalars(pub Vec<Scalar>);

impl<'de> Deserialize<'de> for Scalars {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        serde_with::As::<serde_with::OneOrMany<serde_with::Same>>::deserialize(deserializer).map(Self)
    }
}

impl JsonSchema for Scalars {
    fn schema_name() -> Cow<'static, str> {
        "Scalars".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"x-kubernetes-preserve-unknown-fields": true, "maxProperties": 0})
    }
}

/// One value or a list of them, where Keycloak keeps a list as one text.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(from = "Scalars")]
#[schemars(with = "Scalars", description = "")]
pub struct Joined(pub String);

impl From<Scalars> for Joined {
    fn from(Scalars(values): Scalars) -> Self {
        Self(Vec::from_iter(values.into_iter().map(|value| value.0)).join("##"))
    }
}

/// An object in Keycloak's own format, which Keycloak checks.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
pub struct Document(pub serde_json::Map<String, Value>);

impl JsonSchema for Document {
    fn schema_name() -> Cow<'static, str> {
        "Document".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        free_form(generator)
    }
}

/// Also takes a bare `26`. A bare `26.10` is refused: YAML has already made it 26.1.
pub fn version_name(_: &mut SchemaGenerator) -> Schema {
    // A wrong type keeps CEL rules from running, so the advice can only reach the message as a supported value.
    let advice = json!({"anyOf": [{"enum": ["a version in quotes, such as '26.7'"]}, {"multipleOf": 1}]});
    json_schema!({"x-kubernetes-int-or-string": true, "minLength": 1, "maxLength": 64, "allOf": [advice]})
}

/// An object that the operator checks, since its schema would be too large or is Keycloak's.
pub fn free_form(_: &mut SchemaGenerator) -> Schema {
    json_schema!({"type": "object", "x-kubernetes-preserve-unknown-fields": true})
}

/// A length of time, as people write it: `90s`, `1h30m`, `90d`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span(pub Duration);

impl Serialize for Span {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (minutes, seconds) = (self.0.as_secs() / 60, self.0.as_secs() % 60);
        serializer.serialize_str(&if minutes == 0 { format!("{seconds}s") } else { format!("{minutes}m{seconds}s") })
    }
}

impl<'de> Deserialize<'de> for Span {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        humantime::parse_duration(&String::deserialize(deserializer)?).map(Self).map_err(de::Error::custom)
    }
}

impl JsonSchema for Span {
    fn schema_name() -> Cow<'static, str> {
        "Span".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        let spelling =
            super::rule("self.matches('^([0-9]{1,7}[dhms]){1,4}$')", "write a time such as 90s, 30m, 1h30m or 90d");
        json_schema!({"type": "string", "maxLength": 32, "x-kubernetes-validations": [spelling]})
    }
}
