//! Cuts a spec into the objects that it asks for.

use serde_json::{Value, json};
use strum::IntoEnumIterator;

use super::scope_lists;
use crate::api::realm::RealmSpec;
use crate::api::reference::SecretKeyRef;
use crate::engine::model::address::Address;
use crate::engine::model::descriptor::{Masked, Rename};
use crate::engine::model::desired::{
    Desired, DesiredFields, DesiredValue, Metadata, is_mask, is_secret_config, is_vault_reference,
};
use crate::engine::model::json::{take, text};
use crate::engine::model::kind::Kind;
use crate::engine::model::problem::Problem;
use crate::engine::model::{Fields, Objects, marks, normalize};

/// Fields of a spec that speak to the operator, not to Keycloak.
const REALM_CONTROLS: &[&str] = &[
    "instanceRef",
    "external",
    "realmName",
    "manage",
    "adopt",
    "deletionPolicy",
    "driftPolicy",
    "removals",
    "clientGrants",
    "keyRotation",
];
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

impl Desired {
    pub fn realm(spec: &RealmSpec) -> Result<Self, Problem> {
        Self::new(Address::REALM, json!(spec), REALM_CONTROLS)
    }

    /// `document` is the spec of a client, with what follows from it filled in.
    pub fn of_client(client_id: &str, document: Value) -> Result<Self, Problem> {
        let root = Address::top(Kind::Client, client_id);

        let mut desired = Self::new(root.clone(), document, CLIENT_CONTROLS)?;
        for (address, fields) in &mut desired.objects {
            let mark = marks::client_mark(address.kind(), &root);
            fields.extend(mark.map(|(field, value)| (field.to_owned(), DesiredValue::Plain(value))));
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
            Some(("attributes", key)) if marks::is_reserved(key) => {
                return Err(Problem::invalid(format!("the operator keeps {field} itself. Remove it.")));
            }
            Some((_, key)) if key.chars().count() > 255 => {
                return Err(Problem::invalid(format!("the name of {field} is over the limit of 255 characters.")));
            }
            Some(("config" | "smtpServer", _)) if crate::engine::model::is_masked(&value) => {
                return Err(is_mask().at(field));
            }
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
