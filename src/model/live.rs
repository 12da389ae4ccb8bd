//! What a realm holds in Keycloak.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::rc::Rc;

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::address::{Address, Kind};
use super::reshape::{entries, reshape, take};
use super::{Fields, Objects, defaults, mark, shape, text};

#[derive(Default)]
pub struct Live {
    pub realm: String,
    /// Empty if the realm does not exist.
    pub objects: Objects,
    /// Clients as Keycloak lists them. As objects they take five times the room, so they are opened one at a time.
    folded: HashMap<String, Box<RawValue>>,
    /// The rest of the realm, if `objects` is one opened client.
    around: Option<Rc<Live>>,
    fresh: OnceCell<Objects>,
}

impl Live {
    /// `export` is null if the realm does not exist.
    pub fn new(realm: &str, export: Value) -> Self {
        Self { realm: realm.to_owned(), objects: objects(export), ..Default::default() }
    }

    /// Adds a client, of which only the id, the reserved attributes and the flows show until it is opened.
    pub fn fold_in(&mut self, client: Box<RawValue>) -> serde_json::Result<()> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Outline {
            id: Value,
            client_id: String,
            #[serde(default)]
            attributes: Fields,
            #[serde(default, rename = "authenticationFlowBindingOverrides")]
            flows: Fields,
        }
        let Outline { id, client_id, mut attributes, mut flows } = serde_json::from_str(client.get())?;
        attributes.retain(|name, _| mark::is_reserved(name));
        for id in flows.values_mut() {
            if let Some(flow) = self.children(&Address::REALM, Kind::Flow).find(|flow| self.value(flow, "id") == id) {
                *id = json!(flow.name());
            }
        }
        let outline = json!({"id": id, "attributes": attributes, "authenticationFlowBindingOverrides": flows});
        let fields = self.objects.entry(Address::top(Kind::Client, &client_id)).or_default();
        fields.extend(shape::fields(entries(outline).collect()));
        self.folded.insert(client_id, client);
        Ok(())
    }

    /// The objects of the folded client at `root`, if there is one.
    pub fn unfold(&self, root: &Address) -> Objects {
        let client = self.folded.get(root.name()).filter(|_| root.kind() == Kind::Client);
        let Some(client) = client.and_then(|client| serde_json::from_str(client.get()).ok()) else {
            return Objects::new();
        };
        let mut objects = Objects::new();
        shape::flatten(root, client, &mut objects);
        objects.entry(root.clone()).or_default().extend(self.get(root).cloned().into_iter().flatten());
        objects
    }

    /// The same realm, with the client at `root` in full.
    pub fn open(self: &Rc<Self>, root: &Address) -> Self {
        Self { realm: self.realm.clone(), objects: self.unfold(root), around: Some(self.clone()), ..Default::default() }
    }

    pub fn get(&self, address: &Address) -> Option<&Fields> {
        self.objects.get(address).or_else(|| self.around.as_ref()?.get(address))
    }

    pub fn has(&self, address: &Address) -> bool {
        self.get(address).is_some()
    }

    pub fn value(&self, address: &Address, field: &str) -> &Value {
        self.get(address).and_then(|fields| fields.get(field)).unwrap_or(&Value::Null)
    }

    /// Keycloak does not tell an empty text from none.
    pub fn text(&self, address: &Address, field: &str) -> Option<&str> {
        Some(text(self.value(address, field))).filter(|text| !text.is_empty())
    }

    /// The objects of one kind that `holder` holds itself.
    pub fn children<'a>(&'a self, holder: &Address, kind: Kind) -> impl Iterator<Item = &'a Address> + use<'a> {
        let (holder, first) = (holder.clone(), holder.child(kind, ""));
        let from_first = move |layer: &'a Self| {
            let (addresses, first) = (layer.objects.range(&first..).map(|(address, _)| address), first.clone());
            addresses.take_while(move |address| address.is_in_list_of(&first))
        };
        let layers = [self].into_iter().chain(self.around.as_deref());
        layers.flat_map(from_first).filter(move |address| address.parent() == holder)
    }

    /// The fields, anywhere in the realm, that name the flow with this alias.
    pub fn bindings<'a>(&'a self, alias: &'a str) -> impl Iterator<Item = (&'a Address, &'a str)> {
        self.outermost().objects.iter().flat_map(move |(address, fields)| {
            let bound = fields.iter().filter(move |(field, value)| *value == alias && address.kind().binds_flow(field));
            bound.map(move |(field, _)| (address, field.as_str()))
        })
    }

    fn outermost(&self) -> &Self {
        self.around.as_deref().unwrap_or(self)
    }

    /// What a new realm of this name holds.
    pub fn fresh(&self) -> &Objects {
        self.outermost().fresh.get_or_init(|| objects(defaults::fresh_realm(&self.realm)))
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
