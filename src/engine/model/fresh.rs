//! What a new realm holds.

use serde_json::{Value, json};

/// The export of a new realm on Keycloak 26.7 (Apache-2.0), without ids and with its user profile.
const FRESH: &str = include_str!("fresh-realm.json");

pub fn usual_default_role(realm: &str) -> String {
    format!("default-roles-{}", realm.to_lowercase())
}

pub fn export(name: &str) -> Value {
    let escaped = |text: &str| json!(text).to_string()[1..].strip_suffix('"').unwrap_or_default().to_owned();
    let export = FRESH.replace("default-roles-fresh-realm", &escaped(&usual_default_role(name)));
    serde_json::from_str(&export.replace("fresh-realm", &escaped(name))).unwrap_or_default()
}
