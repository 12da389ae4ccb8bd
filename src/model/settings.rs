//! Checks a realm's `settings`, where Keycloak would answer 500, ignore a value or take nonsense.

use serde_json::{Map, Value, json};

use super::address::Kind;
use super::problem::Problem;
use super::{defaults, text};

/// Parts of a realm's export that an update of the realm ignores, or that would rename it.
pub const NOT_SETTINGS: &[&str] = &[
    "id",
    "realm",
    "keycloakVersion",
    "defaultRole",
    "components",
    "scopeMappings",
    "clientScopeMappings",
    "identityProviderMappers",
    "authenticatorConfig",
    "localizationTexts",
    "otpSupportedApplications",
    "requiredCredentials",
    "adminPermissionsClient",
];

/// Returns them as Keycloak reads them back.
pub fn checked(mut settings: Map<String, Value>) -> Result<Map<String, Value>, Problem> {
    let fresh = defaults::fresh_realm("");
    settings.retain(|_, value| !value.is_null());
    for (name, value) in &mut settings {
        check(name, value, &fresh[name]).map_err(|why| Problem::invalid(why).at(format!("spec.settings.{name}")))?;
    }
    Ok(settings)
}

fn check(name: &str, value: &mut Value, usual: &Value) -> Result<(), &'static str> {
    if Kind::Realm.parts().iter().any(|(part, _)| *part == name) {
        return Err("this is not a setting. Declare it directly under spec, or clients as KeycloakClients.");
    }
    if NOT_SETTINGS.contains(&name) {
        return Err("this is not a setting that can be changed. Remove it.");
    }
    if let (Value::Bool(_) | Value::Number(_), Ok(unquoted)) = (usual, text(value).parse()) {
        *value = unquoted;
    }
    match usual {
        Value::Bool(_) if !value.is_boolean() => return Err("write true or false."),
        Value::Number(_) if value.as_u64().is_none_or(|number| number > i32::MAX as u64) => {
            return Err(
                "write a whole number that is not negative; for a time, in the unit that Keycloak uses (seconds).",
            );
        }
        Value::Array(_) if !value.is_array() => return Err("write a list."),
        Value::Object(_) if !value.is_object() => return Err("write a map."),
        _ => {}
    }
    match name {
        "sslRequired" => {
            *value = json!(text(value).to_lowercase());
            if !matches!(text(value), "all" | "external" | "none") {
                return Err("write all, external or none.");
            }
        }
        "passwordPolicy" => *value = json!(text(value).split_whitespace().collect::<Vec<_>>().join(" ")),
        "smtpServer" if !value["password"].is_null() => {
            return Err("name a Secret in spec.smtpPasswordSecretRef for the password.");
        }
        "adminEventsExpiration" | "frontendUrl" => {
            return Err("Keycloak keeps this in settings.attributes. Move it there.");
        }
        _ => {}
    }
    Ok(())
}
