//! What a new realm contains.

use serde_json::{Value, json};
use states::Version;

pub const VERSION: Version = Version::new(26, 7, 0);
/// The export of a new realm on that version of Keycloak (Apache-2.0), without ids and with its user profile.
const FRESH: &str = include_str!("fresh-realm.json");

pub fn usual_default_role(realm: &str) -> String {
    format!("default-roles-{}", realm.to_lowercase())
}

pub fn export(name: &str) -> Value {
    let escaped = |text: &str| json!(text).to_string()[1..].strip_suffix('"').unwrap_or_default().to_owned();
    let export = FRESH.replace("default-roles-fresh-realm", &escaped(&usual_default_role(name)));
    serde_json::from_str(&export.replace("fresh-realm", &escaped(name))).unwrap_or_default()
}
