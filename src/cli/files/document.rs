//! Turns YAML, and so JSON, into values. It reads a name as text however it is written, and keeps memory in bounds.

use std::borrow::Cow;
use std::cell::{Cell, RefCell};
use std::fmt;

use serde::de::{self, DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};
use serde_saphyr::{DuplicateKeyPolicy, Error, Spanned};

use crate::api::realm::MAX_USERS;

/// The values of a file may take this much memory, and five times the size of the file.
const SPARE_BYTES: usize = 64 << 20;
/// About what a map takes, and each value in a map or a list, besides its text.
const MAP_BYTES: usize = 640;
const VALUE_BYTES: usize = 64;
const MAX_DEPTH: usize = 100;
/// All that aliases repeat, in one document.
const MAX_REPEATED_VALUES: usize = 10_000_000;

/// The fields of a realm file that hold text, also where that looks like a number.
const TEXT_FIELDS: &[&str] = &[
    "alias",
    "authenticatorConfig",
    "clientId",
    "clientScope",
    "description",
    "displayName",
    "email",
    "firstName",
    "flowAlias",
    "identityProviderAlias",
    "keycloakVersion",
    "lastName",
    "name",
    "renamedFrom",
    "secret",
    "serviceAccountClientId",
    "username",
];

/// What is being read.
#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Any,
    /// A document of a realm file, or a list of those.
    Realm,
    /// That of a KeycloakRealmImport.
    Spec,
    /// Anything in a realm that has Keycloak's own field names.
    Part,
    /// A map whose keys people choose, and whose values are parts.
    ByName,
    Users,
    Text,
    /// A value that Keycloak keeps as text, or a map or a list of such. `0012` and `no` stay as they are written.
    Setting,
}

thread_local! {
    /// Thread-local, since the parser cannot pass state to each document of a file.
    static FIRST_PLACE: Cell<Place> = const { Cell::new(Place::Any) };
    static SOURCE: RefCell<String> = const { RefCell::new(String::new()) };
    static BYTES_LEFT: Cell<usize> = const { Cell::new(0) };
}

pub fn read_all(text: &str, place: Place) -> Result<Vec<Value>, String> {
    struct Document(Value);
    impl<'de> Deserialize<'de> for Document {
        fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
            FIRST_PLACE.get().deserialize(deserializer).map(Self)
        }
    }
    let text = &*escape_controls(text);
    SOURCE.set(if place == Place::Any { String::new() } else { text.to_owned() });
    FIRST_PLACE.set(place);
    BYTES_LEFT.set(SPARE_BYTES + 5 * text.len());
    let any = usize::MAX;
    let options = serde_saphyr::options! {
        budget: serde_saphyr::budget! {
            max_depth: MAX_DEPTH, max_events: any, max_nodes: any, max_documents: any, max_aliases: any, max_anchors: any,
            max_merge_keys: any, max_total_scalar_bytes: any, max_total_comment_bytes: any, enforce_alias_anchor_ratio: false,
        },
        alias_limits: serde_saphyr::alias_limits! { max_total_replayed_events: MAX_REPEATED_VALUES },
        // Keycloak's import takes the last of two equal keys, and kubectl refuses them.
        duplicate_keys: if place == Place::Any { DuplicateKeyPolicy::Error } else { DuplicateKeyPolicy::PassThrough },
    };
    let documents: Result<Vec<Document>, _> = serde_saphyr::from_multiple_with_options(text, options);
    SOURCE.take();
    Ok(documents.map_err(explain)?.into_iter().map(|document| document.0).collect())
}

/// JSON allows these in a string as they are, and YAML only as escapes. Badly converted names have them.
fn escape_controls(text: &str) -> Cow<'_, str> {
    let is_control = |c: char| matches!(c, '\u{7f}'..='\u{9f}' | '\u{fffe}' | '\u{ffff}');
    if !text.trim_start().starts_with(['{', '[']) || !text.contains(is_control) {
        return text.into();
    }
    let escaped = |piece: &str| match piece.chars().next_back().filter(|last| is_control(*last)) {
        Some(last) => format!("{}\\u{:04x}", &piece[..piece.len() - last.len_utf8()], u32::from(last)),
        None => piece.to_owned(),
    };
    text.split_inclusive(is_control).map(escaped).collect()
}

fn read_setting<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Value, D::Error> {
    struct Setting(Value);
    impl<'de> Deserialize<'de> for Setting {
        fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
            deserializer.deserialize_any(Place::Setting).map(Self)
        }
    }
    let Spanned { value: Setting(value), defined, .. } = Spanned::deserialize(deserializer)?;
    let place =
        defined.span().byte_offset().zip(defined.span().byte_len()).filter(|_| value.is_number() || value.is_boolean());
    let written = place.and_then(|(start, length)| {
        SOURCE.with_borrow(|source| source.get(start as usize..(start + length) as usize).map(str::to_owned))
    });
    Ok(written.filter(|written| !written.eq_ignore_ascii_case(&value.to_string())).map_or(value, Value::String))
}

/// Describes a parse error without quoting the line, which could contain a secret.
fn explain(error: Error) -> String {
    let mut cause = error.without_snippet();
    while let Error::AliasError { error, .. } = cause {
        cause = error.without_snippet();
    }
    match cause {
        Error::Budget { .. } => format!(
            "it is nested deeper than the limit of {MAX_DEPTH} levels, or its anchors hold more than that of 500,000 values"
        ),
        Error::AliasReplayLimitExceeded { .. } => {
            "its aliases repeat more than the limit of 10 million values".to_owned()
        }
        cause => cause.to_string(),
    }
}

fn spend<E: de::Error>(bytes: usize) -> Result<(), E> {
    let why = "its values would take more than the limit: 64 MiB of memory and five times the size of the file";
    BYTES_LEFT.set(BYTES_LEFT.get().checked_sub(bytes).ok_or_else(|| E::custom(why))?);
    Ok(())
}

impl Place {
    /// `None` for what is not needed.
    fn of_field(self, field: &str) -> Option<Self> {
        Some(match (self, field) {
            (Self::Any | Self::Text, _) | (Self::Spec, "placeholders") => Self::Any,
            (Self::Setting, _) => Self::Setting,
            (Self::ByName, _) => Self::Part,
            (Self::Spec, "realm") | (Self::Realm, "items") => Self::Realm,
            (Self::Spec, _) | (Self::Realm, "metadata" | "data" | "stringData" | "status") => return None,
            (Self::Realm, "spec") => Self::Spec,
            (Self::Realm, "users" | "federatedUsers") => Self::Users,
            (Self::Realm, "realm") => Self::Text,
            // Here it is the list of configs, and in a step the alias of one.
            (Self::Realm, "authenticatorConfig") => Self::Part,
            (_, "client" | "clientRoles" | "clientScopeMappings" | "components" | "subComponents") => Self::ByName,
            (_, "attributes" | "config" | "localizationTexts" | "messageBundles" | "smtpServer") => Self::Setting,
            (_, "configuration" | "userProfile") => Self::Any,
            _ if TEXT_FIELDS.contains(&field) => Self::Text,
            _ => Self::Part,
        })
    }
}

impl<'de> DeserializeSeed<'de> for Place {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        let value = match self {
            Self::Text => Option::<String>::deserialize(deserializer)?.into(),
            Self::Setting => read_setting(deserializer)?,
            _ => deserializer.deserialize_any(self)?,
        };
        spend(VALUE_BYTES + value.as_str().map_or(0, str::len))?;
        Ok(if self == Self::ByName { as_name(value) } else { value })
    }
}

fn as_name(value: Value) -> Value {
    if value.is_number() { value.to_string().into() } else { value }
}

macro_rules! scalars {
    ($($visit:ident: $type:ty),*) => {
        $(fn $visit<E>(self, value: $type) -> Result<Value, E> { Ok(value.into()) })*
    };
}

impl<'de> Visitor<'de> for Place {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a value")
    }

    scalars!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64, visit_str: &str);

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_none<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Value, A::Error> {
        let (mut items, mut people) = (Vec::new(), 0);
        loop {
            let before = BYTES_LEFT.get();
            let Some(item) = list.next_element_seed(if self == Self::Users { Self::Part } else { self })? else {
                break;
            };
            // One more than a spec can hold shows that there are too many. The others are not kept.
            let is_person = self == Self::Users && item["serviceAccountClientId"].is_null();
            people += usize::from(is_person);
            if is_person && people > MAX_USERS + 1 {
                BYTES_LEFT.set(before);
            } else {
                // No list of a realm holds numbers.
                items.push(if self == Self::Part { as_name(item) } else { item });
            }
        }
        items.shrink_to_fit();
        Ok(items.into())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Value, A::Error> {
        let mut map = Map::new();
        while let Some(field) = entries.next_key::<String>()? {
            spend(field.len() + if map.is_empty() { MAP_BYTES } else { 0 })?;
            match self.of_field(&field) {
                Some(place) => drop(map.insert(field, entries.next_value_seed(place)?)),
                None => drop(entries.next_value::<IgnoredAny>()?),
            }
        }
        Ok(map.into())
    }
}
