//! What a realm contains in Keycloak.

use std::cell::OnceCell;
use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::engine::model::address::Address;
use crate::engine::model::descriptor::Handling;
use crate::engine::model::fresh;
use crate::engine::model::json::{entries, take, text};
use crate::engine::model::kind::Kind;
use crate::engine::model::marks;
use crate::engine::model::names;
use crate::engine::model::normalize;
use crate::engine::model::normalize::normalize;
use crate::engine::model::problem::Problem;
use crate::engine::model::{Fields, Objects};
use crate::keycloak::Path;

/// The kinds that the account may not view, each with the role that it lacks.
pub type Unseen = BTreeMap<Kind, &'static str>;

#[derive(Default)]
pub struct Live {
    pub realm: String,
    /// Empty if the realm does not exist.
    pub objects: Objects,
    pub unseen: Unseen,
    /// Clients as raw JSON, by clientId. Parsed, they take five times the memory, so `open` parses one at a time.
    folded: HashMap<String, Box<RawValue>>,
    /// The rest of the realm, if `objects` is one opened client.
    around: Option<Rc<Live>>,
    fresh: OnceCell<Objects>,
    saml_clients: OnceCell<Vec<Address>>,
}

impl Live {
    /// `export` is null if the realm does not exist.
    pub fn new(realm: &str, export: Value) -> Self {
        Self { realm: realm.to_owned(), objects: objects(export), ..Default::default() }
    }

    /// Adds a client as raw JSON, and parses only the fields that other resources need. `None` if the JSON is no
    /// client.
    pub fn fold_in(&mut self, client: Box<RawValue>) -> Option<()> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Outline {
            id: Value,
            client_id: String,
            #[serde(default)]
            attributes: Fields,
            #[serde(default, rename = "authenticationFlowBindingOverrides")]
            flows: Fields,
            #[serde(default)]
            protocol_mappers: Vec<Value>,
            #[serde(flatten)]
            rest: Fields,
        }
        let Outline { id, client_id, mut attributes, mut flows, protocol_mappers, mut rest } =
            serde_json::from_str(client.get()).ok()?;
        attributes.retain(|name, _| {
            marks::is_reserved(name) || name.starts_with("jwt.credential.") || name == "access.token.lifespan"
        });
        for id in flows.values_mut() {
            if let Some(flow) = self.children(&Address::REALM, Kind::Flow).find(|flow| self.value(flow, "id") == id) {
                *id = json!(flow.name());
            }
        }
        let outline = json!({"id": id, "attributes": attributes, "authenticationFlowBindingOverrides": flows});
        let (root, is_saml) =
            (Address::top(Kind::Client, &client_id), rest.get("protocol").is_some_and(|it| it == "saml"));
        rest.retain(|field, value| match field.as_str() {
            "protocol" | "fullScopeAllowed" => is_saml,
            "enabled" => value == false,
            "consentRequired" | "serviceAccountsEnabled" | "authorizationServicesEnabled" => value == true,
            _ => false,
        });
        let fields = self.objects.entry(root.clone()).or_default();
        fields.extend(normalize::fields(entries(outline).collect()).into_iter().chain(rest));
        for mapper in protocol_mappers.into_iter().filter(|mapper| mapper["config"]["role"].is_string()) {
            normalize::flatten(&root.child(Kind::Mapper, text(&mapper["name"])), mapper, &mut self.objects);
        }
        self.folded.insert(client_id, client);
        Some(())
    }

    /// Parses the raw JSON of the client at `root` into objects. Empty if there is no such client.
    pub fn unfold(&self, root: &Address) -> Objects {
        let client = self.outermost().folded.get(root.name()).filter(|_| root.kind() == Kind::Client);
        let Some(client) = client.and_then(|client| serde_json::from_str(client.get()).ok()) else {
            return Objects::new();
        };
        let mut objects = Objects::new();
        normalize::flatten(root, client, &mut objects);
        objects.entry(root.clone()).or_default().extend(self.get(root).cloned().into_iter().flatten());
        objects
    }

    /// The same realm, with the client at `root` in full.
    pub fn open(self: &Rc<Self>, root: &Address) -> Self {
        Self { realm: self.realm.clone(), objects: self.unfold(root), around: Some(self.clone()), ..Default::default() }
    }

    pub fn remove(&mut self, object: &Address) {
        self.objects.retain(|address, _| !address.needs(object));
        self.folded.retain(|client_id, _| *object != Address::top(Kind::Client, client_id));
    }

    /// Moves an object, with all that is in it or links to it.
    pub fn rename(&mut self, old: &Address, new: &Address) {
        let moved: Vec<_> = self.objects.extract_if(.., |address, _| address.needs(old)).collect();
        self.objects.extend(moved.into_iter().map(|(address, fields)| (address.moved(old, new), fields)));
    }

    pub fn get(&self, address: &Address) -> Option<&Fields> {
        self.objects.get(address).or_else(|| self.around.as_ref()?.get(address))
    }

    /// Returns the role that the account lacks to see whether there is an object at `address`.
    pub fn role_to_see(&self, address: &Address) -> Option<&'static str> {
        let mut involved = address.ancestors().chain(address.target());
        involved.find_map(|it| self.outermost().unseen.get(&it.kind()).copied())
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

    pub fn id(&self, address: &Address) -> Result<&str, Problem> {
        self.text(address, "id").ok_or_else(|| Problem::missing(address))
    }

    /// A fixed part of the admin API, below this realm.
    pub fn at(&self, part: &'static str) -> Path {
        Path::realm(&self.realm).at(part)
    }

    pub fn path(&self, address: &Address) -> Result<Path, Problem> {
        if self.has(address) {
            (address.kind().descriptor().path)(self, address)
        } else {
            Err(Problem::missing(address))
        }
    }

    pub fn collection(&self, address: &Address) -> Result<Path, Problem> {
        (address.kind().descriptor().collection)(self, address)
    }

    /// Returns the objects from `first` on, for as long as `belongs` is true.
    fn range<F>(&self, first: Address, belongs: F) -> impl Iterator<Item = &Address> + use<'_, F>
    where
        F: Fn(&Address, &Address) -> bool + Copy,
    {
        [self].into_iter().chain(self.around.as_deref()).flat_map(move |layer| {
            let (addresses, first) = (layer.objects.range(&first..).map(|(address, _)| address), first.clone());
            addresses.take_while(move |address| belongs(address, &first))
        })
    }

    /// Returns the objects of one kind directly inside `parent`.
    pub fn children<'a>(&'a self, parent: &Address, kind: Kind) -> impl Iterator<Item = &'a Address> + use<'a> {
        let parent = parent.clone();
        self.range(parent.child(kind, ""), Address::is_in_list_of).filter(move |address| address.parent() == parent)
    }

    /// `parent`, and all that is inside it.
    pub fn within<'a>(&'a self, parent: &Address) -> impl Iterator<Item = &'a Address> + use<'a> {
        self.range(parent.clone(), Address::is_within)
    }

    /// The fields, anywhere in the realm, that name the flow with this alias.
    pub fn bindings<'a>(&'a self, alias: &str) -> impl Iterator<Item = (&'a Address, &'a str)> {
        self.outermost().objects.iter().flat_map(move |(address, fields)| {
            let binds = move |field: &str| address.kind().handles(field, Handling::NamesFlow);
            let bound = fields.iter().filter(move |(field, value)| *value == alias && binds(field));
            bound.map(move |(field, _)| (address, field.as_str()))
        })
    }

    /// The objects, anywhere in the realm, that can name others in their fields.
    pub fn namers(&self) -> impl Iterator<Item = (&Address, &Fields)> {
        self.outermost().objects.iter().filter(|(address, _)| names::can_name(address.kind()))
    }

    pub fn saml_clients(&self) -> &[Address] {
        let all = self.outermost();
        let is_saml = |client: &&Address| all.value(client, "protocol") == "saml";
        all.saml_clients.get_or_init(|| all.children(&Address::REALM, Kind::Client).filter(is_saml).cloned().collect())
    }

    fn outermost(&self) -> &Self {
        self.around.as_deref().unwrap_or(self)
    }

    /// What a new realm of this name holds.
    pub fn fresh(&self) -> &Objects {
        self.outermost().fresh.get_or_init(|| objects(fresh::export(&self.realm)))
    }

    /// Whether Keycloak creates the object itself. Such objects can be changed, and are never removed.
    pub fn is_built_in(&self, address: &Address) -> bool {
        (address.kind().descriptor().quirks.built_in)(self, address).is_some() || self.fresh().contains_key(address)
    }

    /// The value of a field that nobody has set. `None` if it is then absent.
    pub fn default(&self, address: &Address, field: &str) -> Option<Value> {
        match self.fresh().get(address) {
            Some(fields) => fields.get(field).cloned(),
            None => (address.kind().descriptor().quirks.defaults)(self, address).get(field).cloned(),
        }
    }

    /// What a field goes back to when the spec drops it: the value that it has in a new object.
    pub fn original(&self, address: &Address, field: &str) -> Value {
        let quirks = &address.kind().descriptor().quirks;
        let given = (quirks.built_in)(self, address).unwrap_or_default();
        let filled_in = || (quirks.filled_in)(self, address).get(field).cloned();
        let given = normalize::fields(entries(given).collect()).remove(field);
        given.or_else(|| self.default(address, field)).or_else(filled_in).unwrap_or_default()
    }
}

fn objects(export: Value) -> Objects {
    let mut objects = Objects::new();
    if export.is_object() {
        let mut document = normalize(export);
        take(&mut document, "components");
        normalize::flatten(&Address::REALM, document, &mut objects);
    }
    objects
}
