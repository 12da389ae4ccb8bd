//! Puts a realm's export in the shape of the specs, and cuts either into objects.

use serde_json::{Map, Value};
use strum::IntoEnumIterator;

use crate::engine::model::address::Address;
use crate::engine::model::descriptor::Shape;
use crate::engine::model::json::{text, texts};
use crate::engine::model::kind::Kind;
use crate::engine::model::{Fields, MAX_NAME_BYTES, Objects};

/// What Keycloak lists apart moves to the object that it belongs to. Other kinds of component stay in `components`.
pub fn normalize(mut export: Value) -> Value {
    Kind::iter().for_each(|kind| (kind.descriptor().normalize)(&mut export));
    export
}

/// Cuts `document` up into `objects`, and returns the addresses that it lists twice.
pub fn flatten(address: &Address, document: Value, objects: &mut Objects) -> Vec<Address> {
    let Value::Object(mut document) = document else { return Vec::new() };
    let mut repeated = Vec::new();
    for &(field, kind) in address.kind().parts() {
        let value = document.remove(field).unwrap_or_default();
        let targets = match kind.descriptor().shape {
            Shape::List { key } => {
                let Value::Array(children) = value else { continue };
                for child in children {
                    repeated.extend(flatten(&address.child(kind, text(&child[key])), child, objects));
                }
                continue;
            }
            Shape::Single => {
                repeated.extend(flatten(&address.child(kind, ""), value, objects));
                continue;
            }
            Shape::Roles => roles(&value),
            Shape::Names(target) => texts(&value).map(|name| Address::top(target, name)).collect(),
            Shape::Paths => texts(&value).map(Address::group).collect(),
        };
        objects.extend(targets.iter().map(|target| (address.link(kind, target), Fields::new())));
    }
    address.kind().key().map(|key| document.remove(key));
    if objects.insert(address.clone(), fields(document)).is_some() {
        repeated.push(address.clone());
    }
    repeated
}

pub fn fields(document: Map<String, Value>) -> Fields {
    let spread = |(field, value): (String, Value)| match value {
        Value::Object(map) if field.len() <= MAX_NAME_BYTES => {
            map.into_iter().map(|(key, value)| (format!("{field}.{key}"), value)).collect()
        }
        value => vec![(field, value)],
    };
    document.into_iter().flat_map(spread).filter(|(_, value)| !value.is_null()).collect()
}

/// The addresses in a `RoleSet`.
pub fn roles(set: &Value) -> Vec<Address> {
    let clients = set["client"].as_object().into_iter().flatten();
    let owners = clients.map(|(client, roles)| (Address::top(Kind::Client, client), roles));
    let owners = [(Address::REALM, &set["realm"])].into_iter().chain(owners);
    owners.flat_map(|(owner, roles)| texts(roles).map(move |name| owner.child(Kind::Role, name))).collect()
}
