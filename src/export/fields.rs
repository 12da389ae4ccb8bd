//! Which fields of an object go into its spec.

use serde_json::{Value, json};

use super::Walk;
use crate::model::address::{Address, Kind};
use crate::model::settings::NOT_SETTINGS;
use crate::model::shape::{put, steps};
use crate::model::wanted::{SECRET_CONFIG, is_vault_reference, takes_secrets};
use crate::model::{MASK, items, mark, same, text};

/// Ids, and what follows from other fields.
const DERIVED: &[&str] = &[
    "id",
    "_id",
    "internalId",
    "containerId",
    "parentId",
    "composite",
    "clientRole",
    "path",
    "subGroupCount",
    "builtIn",
    "topLevel",
    "identityProviderAlias",
    "types",
    "organizationId",
    "createdTimestamp",
    "totp",
    "disableableCredentialTypes",
    "access",
    "userProfileMetadata",
    "attributes.realm_client",
    "attributes.saml.artifact.binding.identifier",
    "serviceAccount.id",
    "serviceAccount.username",
    "serviceAccount.enabled",
    "serviceAccount.createdTimestamp",
    "config.lastSync",
    "config.kid",
];
/// Settings that a new realm does not show.
const UNSET_SETTINGS: &[&str] = &[
    "displayName",
    "displayNameHtml",
    "passwordPolicy",
    "loginTheme",
    "accountTheme",
    "adminTheme",
    "emailTheme",
    "defaultLocale",
    "supportedLocales",
    "eventsExpiration",
    "smtpServer",
];

pub fn required(kind: Kind) -> &'static [&'static str] {
    match kind {
        Kind::Mapper => &["protocolMapper"],
        Kind::KeyProvider => &["providerId"],
        Kind::Flow => &["executions"],
        _ => &[],
    }
}

impl Walk<'_> {
    /// Those that differ from the default. `None` if the object cannot be declared.
    pub(super) fn fields(&mut self, address: &Address) -> Option<Value> {
        let (live, kind) = (self.live, address.kind());
        if kind == Kind::Flow && live.value(address, "builtIn") == true && !self.has_usual_steps(address) {
            self.notes.push(format!("{address} is Keycloak's own, with the steps of another version; it is left out"));
            return None;
        }
        if kind == Kind::User && live.text(address, "federationLink").is_some() {
            self.notes.push(format!("{address} comes from a directory, and is left out"));
            return None;
        }
        let (mut object, mut settings) = (json!({}), Value::Null);
        for (field, value) in live.get(address)? {
            let default = live.default(address, field).unwrap_or_default();
            let is_default =
                same(kind, field, value, &default) && (default.is_null() || same(kind, field, &default, value));
            let place = format!("{address}: {field}");
            if (is_default && !is_masked(value) && !is_set_to_zero(kind, field, value, &default))
                || self.is_derived(address, field)
            {
                continue;
            } else if is_secret(kind, field, value) {
                self.secret(address, field, value, &mut object);
            } else if value.to_string().contains("$(") {
                self.notes.push(format!("{place} holds a placeholder, and is left out: {value}"));
            } else if kind != Kind::Realm {
                put(&mut object, field, Some(self.without_secrets(&place, without_blanks(value.clone()))));
            } else if self.is_setting(field) {
                put(&mut settings, field, Some(sorted(value.clone())));
            } else {
                self.notes.push(format!("{place} is no setting of current versions, and is left out"));
            }
        }
        if address.name().contains("$(") {
            self.notes.push(format!("{address} has a placeholder in its name. Replace it"));
        }
        for list in ["redirectUris", "webOrigins", "uris", "scopes"] {
            object.get_mut(list).into_iter().for_each(|value| *value = sorted(value.take()));
        }
        if !settings.is_null() {
            object["settings"] = settings;
        }
        Some(object)
    }

    fn has_usual_steps(&self, flow: &Address) -> bool {
        let outline = |fields: Option<&crate::model::Fields>| {
            let flow = json!({"executions": fields?.get("executions")});
            Some(steps(&flow).iter().map(|step| json!([step["authenticator"], step["subFlow"]])).collect::<Vec<_>>())
        };
        outline(self.live.get(flow)) == outline(self.live.fresh().get(flow))
    }

    fn is_setting(&self, field: &str) -> bool {
        let (name, fresh) = (field.split('.').next().unwrap_or_default(), &self.live.fresh()[&Address::REALM]);
        UNSET_SETTINGS.contains(&name) || fresh.keys().any(|known| known.split('.').next() == Some(name))
    }

    fn is_derived(&self, address: &Address, field: &str) -> bool {
        let (live, attribute) = (self.live, field.strip_prefix("attributes."));
        let of_kind = match address.kind() {
            // Keycloak shows some settings as attributes too.
            Kind::Realm => {
                NOT_SETTINGS.contains(&field.split('.').next().unwrap_or_default())
                    || attribute.is_some_and(|name| live.fresh()[address].contains_key(name))
            }
            Kind::RequiredAction => field == "providerId",
            Kind::Mapper => field == "protocol" && live.text(address, field) == live.text(&address.parent(), field),
            Kind::Client => match field {
                "secret" => is_masked(live.value(address, field)),
                "attributes.backchannel.logout.session.required" => live.value(address, field) == "true",
                "attributes.backchannel.logout.revoke.offline.tokens" => live.value(address, field) == "false",
                _ => false,
            },
            Kind::KeyProvider => {
                let is_key = matches!(field, "config.privateKey" | "config.certificate" | "config.secret")
                    || field.ends_with("Key") && !field.contains("Curve");
                is_key && text(live.value(address, "providerId")).ends_with("-generated")
            }
            _ => false,
        };
        of_kind || DERIVED.contains(&field) || attribute.is_some_and(mark::is_reserved)
    }

    /// A placeholder becomes a reference. A value is never printed: left undeclared, it stays as it is in Keycloak.
    fn secret(&mut self, address: &Address, field: &str, value: &Value, object: &mut Value) {
        let value = value[0].get("value").or(value.get(0)).unwrap_or(value);
        let home = match (address.kind(), field) {
            (Kind::Realm, "smtpServer.password") => "smtpPasswordSecretRef".to_owned(),
            (Kind::Client, "secret") => "clientSecretRef".to_owned(),
            (Kind::User, "credentials") => "initialPasswordSecretRef".to_owned(),
            (kind, _) if takes_secrets(kind) => field.replacen("config.", "secretConfig.", 1),
            _ => {
                return self
                    .notes
                    .push(format!("{address}: {field} is a secret that cannot be declared, and is left out"));
            }
        };
        let Some(placeholder) = text(value).strip_prefix("$(").and_then(|rest| rest.strip_suffix(')')) else {
            return self
                .notes
                .push(format!("{address}: {field} is a secret, and is left out. To manage it, set {home}"));
        };
        // What follows `:-` is a default, and so a secret.
        let variable = placeholder.split(":-").next().and_then(|name| name.rsplit(':').next()).unwrap_or_default();
        let is_key = !variable.is_empty() && variable.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
        let key = if is_key { variable.to_owned() } else { self.secret_keys.unique(variable) };
        let name = format!("{}-secrets", self.resource);
        self.notes.push(format!("{address}: {field} needs the key {key} in the Secret {name}"));
        put(object, &home, Some(json!({"name": name, "key": key})));
    }

    /// For the configs inside a flow's steps.
    fn without_secrets(&mut self, place: &str, mut value: Value) -> Value {
        for step in value.as_array_mut().into_iter().flatten().filter(|step| step.get("requirement").is_some()) {
            step.get_mut("config").and_then(Value::as_object_mut).into_iter().for_each(|config| {
                config.retain(|key, value| {
                    let secret =
                        is_masked(value) || ["secret", "api.key"].iter().any(|word| key.to_lowercase().contains(word));
                    self.notes.extend(
                        secret.then(|| format!("{place}: {key} is a secret that cannot be declared, and is left out")),
                    );
                    !secret
                });
            });
            step.get_mut("executions").into_iter().for_each(|inner| *inner = self.without_secrets(place, inner.take()));
        }
        value
    }
}

/// In a list of settings, zero and false can differ from a default that is absent.
fn is_set_to_zero(kind: Kind, field: &str, value: &Value, default: &Value) -> bool {
    matches!(kind, Kind::Policy | Kind::Permission) && field.starts_with("config.") && default.is_null() && value != ""
}

fn is_masked(value: &Value) -> bool {
    value == MASK || value[0] == MASK
}

fn is_secret(kind: Kind, field: &str, value: &Value) -> bool {
    let named = match field.split_once('.') {
        Some(("config", key)) => takes_secrets(kind) && SECRET_CONFIG.contains(&key),
        Some(("smtpServer", key)) => matches!(key, "password" | "authTokenClientSecret"),
        Some(("attributes", key)) => key.ends_with("private.key"),
        _ => matches!(field, "secret" | "credentials" | "registrationAccessToken" | "privateKey" | "codeSecret"),
    };
    (named && !is_vault_reference(value)) || is_masked(value)
}

pub fn without_blanks(value: Value) -> Value {
    match value {
        Value::Array(items) => items.into_iter().map(without_blanks).collect(),
        Value::Object(map) => {
            let kept =
                map.into_iter().filter(|(field, value)| !(value.is_null() || (field == "description" && value == "")));
            kept.map(|(field, value)| (field, without_blanks(value))).collect()
        }
        value => value,
    }
}

/// Keycloak keeps these as sets, in no fixed order.
fn sorted(mut value: Value) -> Value {
    if items(&value).iter().all(Value::is_string) {
        value.as_array_mut().into_iter().for_each(|items| items.sort_by_key(ToString::to_string));
    }
    value
}
