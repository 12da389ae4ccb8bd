//! What a realm holds in Keycloak.

use std::cell::OnceCell;

use serde_json::Value;

use super::address::{Address, Kind};
use super::reshape::{reshape, take};
use super::{Fields, Objects, defaults, shape, text};

pub struct Live {
    pub realm: String,
    /// Empty if the realm does not exist.
    pub objects: Objects,
    fresh: OnceCell<Objects>,
}

impl Live {
    /// `export` is null if the realm does not exist.
    pub fn new(realm: &str, export: Value) -> Self {
        Self { realm: realm.to_owned(), objects: objects(export), fresh: OnceCell::new() }
    }

    pub fn get(&self, address: &Address) -> Option<&Fields> {
        self.objects.get(address)
    }

    pub fn has(&self, address: &Address) -> bool {
        self.objects.contains_key(address)
    }

    pub fn value(&self, address: &Address, field: &str) -> &Value {
        self.get(address).and_then(|fields| fields.get(field)).unwrap_or(&Value::Null)
    }

    /// Keycloak does not tell an empty text from none.
    pub fn text(&self, address: &Address, field: &str) -> Option<&str> {
        Some(text(self.value(address, field))).filter(|text| !text.is_empty())
    }

    /// The objects of one kind that `holder` holds itself.
    pub fn children(&self, holder: &Address, kind: Kind) -> impl Iterator<Item = &Address> + use<'_> {
        let holder = holder.clone();
        let from = self.objects.range(holder.child(kind, "")..).map(|(address, _)| address);
        let within = holder.clone();
        from.take_while(move |address| address.is_within(&within))
            .filter(move |address| address.kind() == kind && address.parent() == holder)
    }

    /// What a new realm of this name holds.
    pub fn fresh(&self) -> &Objects {
        self.fresh.get_or_init(|| objects(defaults::fresh_realm(&self.realm)))
    }

    /// Keycloak makes these itself. They can be changed, and are never removed.
    pub fn is_built_in(&self, address: &Address) -> bool {
        let of_master = match address.kind() {
            Kind::Client => address.name().ends_with("-realm"),
            Kind::Role => address.parent() == Address::REALM && matches!(address.name(), "admin" | "create-realm"),
            _ => false,
        };
        (of_master && self.realm == "master")
            || defaults::comes_with_parent(address)
            || self.fresh().contains_key(address)
    }

    /// The value of a field that nobody has set. `None` if it is then absent.
    pub fn default(&self, address: &Address, field: &str) -> Option<Value> {
        match self.fresh().get(address) {
            Some(fields) => fields.get(field).cloned(),
            None => defaults::of_kind(address.kind()).remove(field),
        }
    }
}

fn objects(export: Value) -> Objects {
    let mut objects = Objects::new();
    if export.is_object() {
        let mut document = reshape(export);
        take(&mut document, "components");
        shape::flatten(&Address::REALM, document, &mut objects);
    }
    objects
}
