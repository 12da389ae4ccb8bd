//! What a spec asks for.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use serde_json::{Value, json};
use strum::IntoEnumIterator;

use super::address::Address;
use super::change::Edit;
use super::descriptor::{Masked, Rename};
use super::inventory::digest;
use super::json::{entries, set, take, text};
use super::kinds::Kind;
use super::problem::Problem;
use super::{Fields, MASK, Objects, normalize, ownership, saml, scope_lists, sharing};
use crate::api::client::ClientSpec;
use crate::api::realm::RealmSpec;
use crate::api::reference::SecretKeyRef;

/// Fields of a spec that speak to the operator, not to Keycloak.
const REALM_CONTROLS: &[&str] =
    &["instanceRef", "external", "realmName", "adopt", "deletionPolicy", "driftPolicy", "removals", "clientGrants"];
const CLIENT_CONTROLS: &[&str] = &[
    "realmRef",
    "adopt",
    "deletionPolicy",
    "driftPolicy",
    "removals",
    "credentialsSecret",
    "secretRotation",
    "serviceAccountRef",
    "samlMetadata",
    "sharedWith",
];

/// Entries of `config` that Keycloak treats as secrets.
const SECRET_CONFIG: &[&str] =
    &["clientSecret", "bindCredential", "privateKey", "secret", "keystorePassword", "keyPassword"];

#[derive(Default)]
pub struct Desired {
    pub root: Address,
    pub objects: BTreeMap<Address, DesiredFields>,
    /// The root's kinds of link of which no others may exist.
    pub exclusive: Vec<Kind>,
    /// For each object with `renamedFrom`, where it was.
    pub renamed_from: BTreeMap<Address, Address>,
    /// The objects with `adopt: true`.
    pub adopted: BTreeSet<Address>,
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
    /// The value is there once it has been put in through `Desired::secrets`.
    Secret(Box<SecretKeyRef>, Box<Result<SecretValue, Problem>>),
}

pub struct SecretValue {
    pub text: String,
    /// Changes with the Secret. A digest of the value itself would let readers of the inventory guess it.
    pub version: String,
}

impl Desired {
    pub fn realm(spec: &RealmSpec) -> Result<Self, Problem> {
        Self::new(Address::REALM, json!(spec), REALM_CONTROLS)
    }

    pub fn client(client_id: &str, spec: &ClientSpec) -> Result<Self, Problem> {
        let (root, mut document) = (Address::top(Kind::Client, client_id), json!(spec));
        spec.saml_metadata.iter().try_for_each(|metadata| saml::fill_in(&mut document, metadata))?;
        if spec.service_account_ref.is_some() && spec.service_accounts_enabled.is_none() {
            set(&mut document, "serviceAccountsEnabled", true);
        }
        let mut desired = Self::new(root.clone(), document, CLIENT_CONTROLS)?;
        for (address, fields) in &mut desired.objects {
            let mark = ownership::client_mark(address.kind(), &root);
            fields.extend(mark.map(|(field, value)| (field.to_owned(), DesiredValue::Plain(value))));
        }
        if let Some(shares) = &spec.shared_with {
            desired.set(&root, sharing::SHARED_WITH, json!(shares).to_string().into());
        }
        Ok(desired)
    }

    fn new(root: Address, mut spec: Value, controls: &[&str]) -> Result<Self, Problem> {
        controls.iter().for_each(|field| drop(take(&mut spec, field)));
        Kind::iter().try_for_each(|kind| (kind.descriptor().quirks.prepare)(&mut spec))?;
        let (exclusive, mut objects) = (scope_lists::declared(&root, &spec), Objects::new());
        let mut repeated = Vec::new();
        if root.is_of_client() {
            let of_realm =
                json!({"clientScopes": take(&mut spec, "clientScopes"), "groups": take(&mut spec, "groups")});
            repeated = normalize::flatten(&Address::REALM, of_realm, &mut objects);
            objects.remove(&Address::REALM);
        }
        repeated.extend(normalize::flatten(&root, spec, &mut objects));
        if let Some(repeated) = repeated.first() {
            return Err(Problem::invalid(format!("{repeated} is declared twice. Keep one.")));
        }
        let mut desired = Self { root, exclusive, ..Self::default() };
        for (address, fields) in objects {
            desired.add(&address, fields).map_err(|problem| problem.at(&address))?;
        }
        Ok(desired)
    }

    fn add(&mut self, address: &Address, mut fields: Fields) -> Result<(), Problem> {
        let (kind, descriptor) = (address.kind(), address.kind().descriptor());
        if let Some(Value::String(former)) = fields.remove("renamedFrom") {
            let is_path = descriptor.rename == Rename::InPlaceOrMove && former.starts_with('/');
            let former = if is_path { Address::group(&former) } else { address.parent().child(kind, &former) };
            if address.is_within(&former) && *address != former {
                return Err(Problem::invalid("renamedFrom names what holds it. It cannot move into itself."));
            }
            self.renamed_from.extend((former != *address).then(|| (address.clone(), former)));
        }
        if descriptor.quirks.needs_adoption && fields.remove("adopt") == Some(json!(true)) {
            self.adopted.insert(address.clone());
        }
        if kind == Kind::IdentityProvider {
            let metadata = match ["metadataUrl", "metadata"].map(|field| fields.remove(field)) {
                [Some(_), Some(_)] => return Err(Problem::invalid("it has metadataUrl and metadata. Keep one.")),
                [Some(url), None] => Some(Metadata::Url(text(&url).to_owned())),
                [None, document] => document.map(|document| Metadata::Document(text(&document).to_owned())),
            };
            self.metadata.extend(metadata.map(|metadata| (address.clone(), metadata)));
        }
        self.objects.insert(address.clone(), desired_fields(descriptor.masked, fields)?);
        Ok(())
    }

    pub fn set(&mut self, address: &Address, field: &str, value: Value) {
        self.objects.entry(address.clone()).or_default().insert(field.to_owned(), DesiredValue::Plain(value));
    }

    /// Takes what Keycloak has made of a provider's metadata. What the spec says itself wins.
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

    /// The places that wait for the value of a Secret.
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

    /// Without those that come from Secrets.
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

fn desired_fields(masked: Masked, mut fields: Fields) -> Result<DesiredFields, Problem> {
    let (mut references, mut desired) = (Vec::new(), DesiredFields::new());
    if let Masked::Field { field, reference } = masked {
        let [name, key] = ["name", "key"].map(|part| fields.remove(&format!("{reference}.{part}")));
        references.extend(name.map(|name| (field.to_owned(), json!({"name": name, "key": key}))));
    }
    for (field, value) in fields {
        match field.split_once('.') {
            Some(("secretConfig", key)) => references.push((format!("config.{key}"), value)),
            Some(("config", key)) if is_secret_config(masked, key) && !is_vault_reference(&value) => {
                return Err(Problem::invalid(format!("{field} is a secret. Name a Secret in secretConfig.{key}.")));
            }
            Some(("attributes", key)) if ownership::is_reserved(key) => {
                return Err(Problem::invalid(format!("the operator keeps {field} itself. Remove it.")));
            }
            Some((_, key)) if key.chars().count() > 255 => {
                return Err(Problem::invalid(format!("the name of {field} is over the limit of 255 characters.")));
            }
            Some(("config" | "smtpServer", _)) if super::is_masked(&value) => return Err(is_mask().at(field)),
            _ => drop(desired.insert(field, DesiredValue::Plain(value))),
        }
    }
    for (field, reference) in references {
        let reference = SecretKeyRef::new(text(&reference["name"]), text(&reference["key"]));
        let unread = Err(Problem::invalid("the Secret was not read."));
        desired.insert(field, DesiredValue::Secret(reference.into(), unread.into()));
    }
    Ok(desired)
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
