//! Which fields of an object go into its spec.

use serde_json::{Value, json};

use super::drafts::Walk;
use crate::engine::client::kubernetes_login;
use crate::engine::kinds::{flow, realm};
use crate::engine::model::address::Address;
use crate::engine::model::compare::same;
use crate::engine::model::descriptor::{Handling, Masked};
use crate::engine::model::desired::{is_secret_config, is_vault_reference};
use crate::engine::model::is_masked;
use crate::engine::model::json::{entries, items, put, take, text};
use crate::engine::model::kind::Kind;
use crate::engine::model::marks;

/// These guard a login. They are written even with their default values, so that a change to them is drift.
const GUARDS: [(Kind, &[&str]); 2] = [
    (
        Kind::Realm,
        &[
            "sslRequired",
            "bruteForceProtected",
            "registrationAllowed",
            "resetPasswordAllowed",
            "verifyEmail",
            "duplicateEmailsAllowed",
            "browserFlow",
            "directGrantFlow",
            "registrationFlow",
            "resetCredentialsFlow",
        ],
    ),
    (
        Kind::Client,
        &[
            "publicClient",
            "standardFlowEnabled",
            "implicitFlowEnabled",
            "directAccessGrantsEnabled",
            "serviceAccountsEnabled",
            "fullScopeAllowed",
            "redirectUris",
            "webOrigins",
        ],
    ),
];

impl Walk<'_> {
    /// Returns the fields that differ from the default or guard a login. `None` if the object cannot be declared.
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
        let mut object = json!({});
        let is_keycloaks_client = kind == Kind::Client && live.is_built_in(address);
        let guards = GUARDS.iter().find(|guards| guards.0 == kind && !is_keycloaks_client).map_or(&[][..], |it| it.1);
        for (field, value) in live.get(address)? {
            let is_worth_it = guards.contains(&field.as_str()) || !self.is_default(address, field, value);
            if is_worth_it && !self.is_derived(address, field) && self.is_asked_for(address, Some(field)) {
                self.add_field(address, field, unquoted(field, value), &mut object);
            }
        }
        if self.placeholders.find(address.name()).is_some() {
            self.notes.push(format!("{address} has a placeholder in its name. Replace it, or use --fill-placeholders"));
        }
        for list in ["redirectUris", "webOrigins", "uris", "scopes"] {
            object.get_mut(list).into_iter().for_each(|value| *value = sorted(value.take()));
        }
        Some(object)
    }

    fn add_field(&mut self, address: &Address, field: &str, mut value: Value, object: &mut Value) {
        let (kind, place) = (address.kind(), format!("{address}: {field}"));
        let is_from_secret =
            self.placeholders.find_in(&value).is_some_and(|it| self.placeholders.secrets.contains_key(it.variable));
        if is_secret(kind, field, &value) || (is_from_secret && home_of_secret(kind, field).is_some()) {
            return self.add_secret(&place, &value, home_of_secret(kind, field), object);
        }
        if kind == Kind::Flow {
            flow::for_each_step(&mut value, &mut |step| self.move_secrets(&place, step));
        }
        if let Some(found) = self.placeholders.find_in(&value).or(self.placeholders.find(field)) {
            let variable = found.variable;
            self.notes
                .push(format!("{place} holds the placeholder {variable}, and is left out. See --fill-placeholders"));
        } else if kind != Kind::Realm {
            put(object, field, Some(without_blanks(value)));
        } else if realm::is_setting(self.live, field) {
            put(&mut object["settings"], field, Some(sorted(value)));
        } else {
            self.notes.push(format!("{place} is no setting of current versions, and is left out"));
        }
    }

    fn is_default(&self, address: &Address, field: &str, value: &Value) -> bool {
        let (kind, default) = (address.kind(), self.live.default(address, field).unwrap_or_default());
        // In a list of settings, zero and false can differ from a default that is absent.
        let is_set_to_zero = matches!(kind, Kind::Policy | Kind::Permission | Kind::AdminPolicy)
            && field.starts_with("config.")
            && default.is_null()
            && value != "";
        same(kind, field, value, &default)
            && (default.is_null() || same(kind, field, &default, value))
            && !is_masked(value)
            && !is_set_to_zero
    }

    fn has_usual_steps(&self, flow: &Address) -> bool {
        let usual = self.live.fresh().get(flow).and_then(|fields| fields.get("executions"));
        usual.is_some_and(|usual| flow::outline(usual) == flow::outline(self.live.value(flow, "executions")))
    }

    fn is_derived(&self, address: &Address, field: &str) -> bool {
        field == "id"
            || (address.kind() == Kind::Realm && self.live.value(address, field) == kubernetes_login::FLOW)
            || address.kind().handles(field, Handling::Derived)
            || (address.kind().descriptor().quirks.is_derived)(self.live, address, field)
            || field.strip_prefix("attributes.").is_some_and(marks::is_reserved)
// The operator has disabled this client, and enables it again for a resource that leaves the field out.
|| (field == "enabled" && marks::was_enabled(self.live, address) == Some(true))
    }

    /// A placeholder becomes a reference. A value is never printed: left undeclared, it stays as it is in Keycloak.
    fn add_secret(&mut self, place: &str, value: &Value, home: Option<String>, object: &mut Value) {
        let value = text(value[0].get("value").or(value.get(0)).unwrap_or(value));
        let Some(home) = home else {
            return self.notes.push(format!("{place} is a secret that cannot be declared, and is left out"));
        };
        let Some(variable) =
            self.placeholders.find(value).filter(|it| it.place.len() == value.len()).map(|it| it.variable)
        else {
            return self.notes.push(format!("{place} is a secret, and is left out. To manage it, set {home}"));
        };
        let reference = self.placeholders.secrets.get(variable).cloned().unwrap_or_else(|| {
            let variable = variable.rsplit(':').next().unwrap_or_default();
            let is_key =
                !variable.is_empty() && variable.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
            let key = if is_key { variable.to_owned() } else { self.secret_keys.unique(variable) };
            let name = format!("{}-secrets", self.resource);
            self.notes.push(format!("{place} needs the key {key} in the Secret {name}"));
            json!({"name": name, "key": key})
        });
        put(object, &home, Some(reference));
    }

    /// Moves the secrets in a flow step's `config` to its `secretConfig`.
    fn move_secrets(&mut self, place: &str, step: &mut Value) {
        let config = take(step, "config");
        if config.is_object() {
            put(step, "config", Some(json!({})));
        }
        for (key, value) in entries(config) {
            if is_masked(&value)
                || (flow::looks_secret(&key) && !is_vault_reference(&value))
                || self.placeholders.find_in(&value).is_some()
            {
                self.add_secret(&format!("{place}: {key}"), &value, Some(format!("secretConfig.{key}")), step);
            } else {
                put(step, &format!("config.{key}"), Some(value));
            }
        }
    }
}

/// Returns the spec field that names the Secret for `field`.
fn home_of_secret(kind: Kind, field: &str) -> Option<String> {
    match kind.descriptor().masked {
        Masked::None => None,
        // A file has a user's password among the credentials.
        Masked::Field { field: own, reference } => {
            (field == own || field == "credentials").then(|| reference.to_owned())
        }
        Masked::Config | Masked::ListConfig => field.strip_prefix("config.").map(|key| format!("secretConfig.{key}")),
    }
}

fn is_secret(kind: Kind, field: &str, value: &Value) -> bool {
    let named = match field.split_once('.') {
        Some(("config", key)) => is_secret_config(kind.descriptor().masked, key),
        Some(("smtpServer", key)) => matches!(key, "password" | "authTokenClientSecret"),
        Some(("attributes", key)) => key.ends_with("private.key"),
        _ => matches!(field, "secret" | "credentials" | "registrationAccessToken" | "privateKey" | "codeSecret"),
    };
    (named && !is_vault_reference(value)) || is_masked(value)
}

/// Unquotes flags and priorities. Keycloak accepts them in quotes, and a filled placeholder leaves them so.
fn unquoted(field: &str, value: &Value) -> Value {
    let is_text = field.contains('.') || field == "description" || field.to_lowercase().ends_with("name");
    match text(value).parse() {
        Ok(flag @ Value::Bool(_)) if !is_text => flag,
        Ok(number @ Value::Number(_)) if field == "priority" => number,
        _ => value.clone(),
    }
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

/// Sorts a list of texts, which Keycloak keeps as a set in no fixed order.
fn sorted(mut value: Value) -> Value {
    if items(&value).iter().all(Value::is_string) {
        value.as_array_mut().into_iter().for_each(|items| items.sort_by_key(ToString::to_string));
    }
    value
}
