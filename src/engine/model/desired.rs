//! What a spec asks for.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use serde_json::{Value, json};

use super::address::Address;
use super::change::Edit;
use super::descriptor::Masked;
use super::inventory::digest;
use super::json::{entries, text};
use super::kind::Kind;
use super::problem::Problem;
use super::{Fields, MASK};
use crate::api::reference::SecretKeyRef;

/// Entries of `config` that Keycloak treats as secrets.
const SECRET_CONFIG: &[&str] =
    &["clientSecret", "bindCredential", "privateKey", "secret", "keystorePassword", "keyPassword"];

#[derive(Default)]
pub struct Desired {
    pub root: Address,
    pub objects: BTreeMap<Address, DesiredFields>,
    /// The kinds of link whose list on the root is exact: undeclared links of these kinds are removed.
    pub exclusive: Vec<Kind>,
    /// For each object with `renamedFrom`, where it was.
    pub renamed_from: BTreeMap<Address, Address>,
    /// The entries of `renamed_from` that undo an earlier rename, and have no `renamedFrom` in the spec.
    pub reverted: BTreeSet<Address>,
    /// The objects with `adopt: true`.
    pub adopted: BTreeSet<Address>,
    /// Whether the root is being adopted. All that the spec declares then counts as its own.
    pub is_adopting: bool,
    /// The labels in `removals.released`.
    pub released: Vec<String>,
    /// The identity providers whose `config` is yet to be filled in.
    pub metadata: BTreeMap<Address, Metadata>,
    /// Objects that are left as they are, since it is not known what they should be.
    pub unknown: BTreeMap<Address, Problem>,
    /// The groups that the realm or any of its clients declares.
    pub groups_of_all: Rc<BTreeSet<Address>>,
}

#[derive(serde::Serialize)]
pub enum Metadata {
    Url(String),
    Document(String),
}

pub type DesiredFields = BTreeMap<String, DesiredValue>;

pub enum DesiredValue {
    Plain(Value),
    /// A value from a Secret. The caller fills it in through `Desired::secrets`.
    Secret(Box<SecretKeyRef>, Box<Result<SecretValue, Problem>>),
}

pub struct SecretValue {
    pub text: String,
    /// Changes with the Secret. A digest of the value itself would let readers of the inventory guess it.
    pub version: String,
}

impl Desired {
    pub fn set(&mut self, address: &Address, field: &str, value: Value) {
        self.objects.entry(address.clone()).or_default().insert(field.to_owned(), DesiredValue::Plain(value));
    }

    /// Adds the config that Keycloak parsed from a provider's metadata. The spec's own entries win.
    pub fn add_config(&mut self, provider: &Address, config: Result<Value, Problem>) {
        let config = match config {
            Ok(config) => entries(config).filter(|(key, value)| !text(value).is_empty() && key != "hideOnLoginPage"),
            Err(problem) => return drop(self.unknown.insert(provider.clone(), problem.at(provider))),
        };
        let fields = self.objects.entry(provider.clone()).or_default();
        for (key, value) in config {
            fields.entry(format!("config.{key}")).or_insert(DesiredValue::Plain(value));
        }
    }

    pub fn has(&self, address: &Address) -> bool {
        self.objects.contains_key(address)
    }

    /// Returns each Secret reference, with the slot in which the caller puts the value.
    pub fn secrets(&mut self) -> impl Iterator<Item = (&SecretKeyRef, &mut Result<SecretValue, Problem>)> {
        self.objects.values_mut().flat_map(BTreeMap::values_mut).filter_map(|value| match value {
            DesiredValue::Secret(reference, value) => Some((&**reference, &mut **value)),
            DesiredValue::Plain(_) => None,
        })
    }

    /// The inventory's entries for the lists in `exclusive`.
    pub fn lists(&self) -> impl Iterator<Item = Address> {
        self.exclusive.iter().map(|kind| self.root.child(*kind, ""))
    }

    pub fn plain(&self, address: &Address, field: &str) -> &Value {
        match self.objects.get(address).and_then(|fields| fields.get(field)) {
            Some(DesiredValue::Plain(value)) => value,
            Some(DesiredValue::Secret(..)) | None => &Value::Null,
        }
    }

    /// Returns an object's declared fields, with null for those that come from Secrets.
    pub fn plain_fields(&self, address: &Address) -> Fields {
        let names = self.objects.get(address).into_iter().flat_map(BTreeMap::keys);
        names.map(|field| (field.clone(), self.plain(address, field).clone())).collect()
    }

    /// The edit that sets one declared field. It fails if the value is in a Secret that cannot be read.
    pub fn edit(&self, address: &Address, field: &str) -> Option<Result<Edit, Problem>> {
        let secret = match self.objects.get(address)?.get(field)? {
            DesiredValue::Plain(value) => {
                return Some(Ok(Edit { digest: Some(digest(value)), ..Edit::set(field, value.clone()) }));
            }
            DesiredValue::Secret(_, secret) => match &**secret {
                Ok(secret) if secret.text == MASK => Err(is_mask()),
                Ok(secret) => Ok(secret),
                Err(problem) => Err(problem.clone()),
            },
        };
        let edit = secret.map(|secret| {
            let is_list = address.kind().descriptor().masked == Masked::ListConfig;
            let value = if is_list { json!([secret.text]) } else { json!(secret.text) };
            Edit { secret: true, digest: Some(digest(&json!(secret.version))), ..Edit::set(field, value) }
        });
        Some(edit.map_err(|problem| problem.at(format!("{address} ({field})"))))
    }
}

pub fn is_mask() -> Problem {
    Problem::invalid(format!("{MASK} is what Keycloak shows in place of a secret. Give the value itself, in a Secret."))
}

pub fn is_secret_config(masked: Masked, key: &str) -> bool {
    matches!(masked, Masked::Config | Masked::ListConfig) && SECRET_CONFIG.contains(&key)
}

pub fn is_vault_reference(value: &Value) -> bool {
    value.as_str().or(value[0].as_str()).is_some_and(|text| text.starts_with("${vault."))
}
