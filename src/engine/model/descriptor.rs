//! What the engine has to know about a kind of Keycloak object. Each file in `kinds` fills one in.

use serde_json::Value;

use crate::engine::model::address::Address;
use crate::engine::model::change::Change;
use crate::engine::model::inventory::Entry;
use crate::engine::model::kind::Kind;
use crate::engine::model::live::Live;

use super::desired::Desired;
use super::names::Name;
use crate::engine::model::problem::Problem;
use crate::engine::model::request::{Script, WriteContext};
use crate::engine::model::selection::{Fetch, Selection};
use crate::keycloak::Path;

/// Returns a path in the admin API. The error names the object that must exist first.
pub type Locate = fn(&Live, &Address) -> Result<Path, Problem>;
pub type Write = for<'a> fn(WriteContext<'a>, &'a Change) -> Script<'a>;

pub struct Descriptor {
    /// The kinds that contain this kind, each with the spec field that lists it.
    pub parents: &'static [(Kind, &'static str)],
    pub shape: Shape,
    pub listing: Listing,
    /// Moves this kind's objects within a realm's export to where a spec has them. Runs in the order of `Kind`.
    pub normalize: fn(&mut Value),
    /// The path to which a new object is sent.
    pub collection: Locate,
    /// The path of an existing object.
    pub path: Locate,
    pub write: Write,
    pub clearing: Clearing,
    pub rename: Rename,
    pub masked: Masked,
    /// Returns what removing an object destroys that no spec can bring back.
    pub destroys: fn(&Live, &Address) -> Vec<Loss>,
    /// The fields that are not plain values. A name that ends in `*` is a prefix.
    pub fields: &'static [(&'static str, Handling)],
    pub quirks: Quirks,
}

pub enum Loss {
    /// A loss that is known without asking Keycloak.
    Certain(&'static str),
    /// The users that `list` returns. `noun` is what messages call one of them, such as "member".
    Users { noun: &'static str, list: Path },
    /// What users have agreed to, for this client or client scope.
    Consents(Address),
}

impl Loss {
    /// The users at `part` below an object.
    pub fn users(noun: &'static str, object: Result<Path, Problem>, part: &'static str) -> Vec<Self> {
        Vec::from_iter(object.map(|object| Self::Users { noun, list: object.at(part) }))
    }
}

/// How objects of a kind appear in a spec.
#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    /// A list of objects, each with its name under `key`.
    List {
        key: &'static str,
    },
    Single,
    /// Links to the roles of a `RoleSet`.
    Roles,
    /// Links to top-level objects of this kind, by name.
    Names(Kind),
    /// Links to groups, by path.
    Paths,
}

#[derive(Clone, Copy)]
pub enum Listing {
    /// In the realm's partial export, which is never paged.
    Export,
    /// Like `Export`, but a client's objects come with the list of clients, and can be sent with a new client.
    WithClient,
    /// By requests of its own, given the realm's path and its export with all earlier kinds.
    Requests(fn(&Path, &Value, &Selection) -> Vec<Fetch>),
}

/// How an update takes a field away.
#[derive(Clone, Copy)]
pub enum Clearing {
    /// Keycloak merges, so it takes an empty value.
    EmptyValue,
    /// Keycloak merges the object's own fields, and replaces a map such as `config` whole.
    EmptyValueOutsideMaps,
    /// Keycloak replaces the object whole.
    Omission,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Rename {
    InPlace,
    /// Also to another parent, by path.
    InPlaceOrMove,
    /// Keycloak cannot rename the object. The text says why, and what to do.
    Refused(&'static str),
    /// The object has no name of its own, or Keycloak chooses the name.
    Nameless,
}

/// What Keycloak masks, and so what comes from Secrets.
#[derive(Clone, Copy, PartialEq)]
pub enum Masked {
    None,
    /// One field, for which the spec names a Secret under `reference`.
    Field {
        field: &'static str,
        reference: &'static str,
    },
    /// Entries of `config`, for which the spec names Secrets in `secretConfig`.
    Config,
    /// Like `Config`, but each entry is a list.
    ListConfig,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Handling {
    /// The alias of a flow, which must exist.
    NamesFlow,
    /// A theme of this type, or a provider of one of these SPIs. Keycloak may store an unknown one, and fail later.
    NamesTheme(&'static str),
    NamesProvider(&'static [&'static str]),
    /// Keycloak would refuse an unknown name too, in words that help less.
    CheckedByKeycloak,
    /// A list of objects whose order counts.
    Ordered,
    /// The field can only change by removing the object and creating it again.
    Recreates,
    /// Like `Recreates`, but the old object is renamed and stays until others no longer point at it.
    Replaces,
    /// A change is refused, for this reason.
    Fixed(&'static str),
    /// The field has no default to go back to when the spec drops it.
    NeverReset,
    /// Tells the operator what to do. Keycloak does not keep it.
    Directive,
    /// Only used when the object is created.
    Initial,
    /// A secret that Keycloak keeps inside another field.
    NestedSecret,
    /// Keycloak computes the field, so `keycloak-operator export` leaves it out.
    Derived,
    /// Keycloak generates the field for a new object, so it does not count as something that a person has added.
    Generated,
    /// Keycloak fills the field in from others, and the operator keeps it in step with them. List such a field after
    /// those that it depends on.
    Follows,
    /// A spec must have the field.
    Required,
}

/// Special cases that few kinds need.
#[derive(Clone, Copy)]
pub struct Quirks {
    /// Checks these objects in a spec, and spells them as Keycloak reads them back.
    pub prepare: fn(&mut Value) -> Result<(), Problem>,
    /// Returns the fields of a new object, where they are not simply empty.
    pub defaults: fn(&Live, &Address) -> Value,
    /// Returns the initial fields of an object that Keycloak creates along with its parent. `None` for other objects.
    pub built_in: fn(&Live, &Address) -> Option<Value>,
    /// The object is never created: it exists as soon as it has a field, or its parent has a flag.
    pub implicit: bool,
    /// An object that someone else made is a conflict, unless the spec adopts it.
    pub needs_adoption: bool,
    /// Whether an object that leaves the spec is disabled instead of removed.
    pub is_disabled_when_dropped: fn(&Entry) -> bool,
    /// The field and the value that switch the object off.
    pub off: Option<Switch>,
    /// Returns the fields that Keycloak fills in when it creates an object.
    pub filled_in: fn(&Live, &Address) -> Value,
    /// Keycloak may leave those fields out of an export, and fill them in when the object is read for an update.
    pub is_filled_in_late: bool,
    /// Whether Keycloak adds this object to a new parent, although it can be removed.
    pub comes_with_parent: fn(&Live, &Address) -> bool,
    /// The places in its fields that name other objects.
    pub names: &'static [Name],
    /// Refuses a declared object that the rest of the realm rules out.
    pub check: fn(&Live, &Desired, &Address) -> Result<(), Problem>,
    /// Explains a refusal of this change, where Keycloak's own message would mislead.
    pub explain: fn(&Desired, &Change, &str) -> Option<String>,
    /// Whether what `displaces` names is removed even if the spec never declared it.
    pub removes_displaced: bool,
    /// Returns the objects that must be gone before Keycloak accepts this change.
    pub displaces: fn(&Live, &Change) -> Vec<Address>,
    /// Whether Keycloak shows this field when it is zero or false.
    pub shows_zero: fn(&str) -> bool,
    /// Like `Handling::Derived`, where that depends on the values.
    pub is_derived: fn(&Live, &Address, &str) -> bool,
    /// The names in the value of a field of `Handling::NamesProvider`.
    pub providers_in: for<'a> fn(&str, &'a Value) -> Vec<&'a str>,
    /// The kind belongs to the realm, but only an export that includes the clients shows it.
    pub needs_clients: bool,
}

/// A field, and the value with which it switches its object off.
pub type Switch = (&'static str, fn() -> Value);

pub const NOT_ENABLED: Option<Switch> = Some(("enabled", || false.into()));
/// Like `NOT_ENABLED`, for a component such as a directory or a key.
pub const COMPONENT_NOT_ENABLED: Option<Switch> = Some(("config.enabled", || ["false"].into()));

impl Quirks {
    pub const NONE: Self = Self {
        prepare: |_| Ok(()),
        defaults: |_, _| Value::Null,
        built_in: |_, _| None,
        implicit: false,
        needs_adoption: false,
        is_disabled_when_dropped: |_| false,
        off: None,
        filled_in: |_, _| Value::Null,
        is_filled_in_late: false,
        comes_with_parent: |_, _| false,
        names: &[],
        check: |_, _, _| Ok(()),
        explain: |_, _, _| None,
        removes_displaced: false,
        displaces: |_, _| Vec::new(),
        shows_zero: |_| false,
        is_derived: |_, _, _| false,
        providers_in: |_, value| crate::engine::model::json::texts(value).chain(value.as_str()).collect(),
        needs_clients: false,
    };
}

impl Descriptor {
    /// Describes a kind of link, which has no fields, no name and no data. `list` locates the links of one object.
    pub const fn link(parents: &'static [(Kind, &'static str)], shape: Shape, list: Locate, write: Write) -> Self {
        Self {
            parents,
            shape,
            listing: Listing::Export,
            normalize: already_in_shape,
            collection: list,
            path: list,
            write,
            clearing: Clearing::Omission,
            rename: Rename::Nameless,
            masked: Masked::None,
            destroys: nothing,
            fields: &[],
            quirks: Quirks::NONE,
        }
    }
}

pub fn already_in_shape(_: &mut Value) {}

pub fn nothing(_: &Live, _: &Address) -> Vec<Loss> {
    Vec::new()
}

pub fn by_id(live: &Live, address: &Address) -> Result<Path, Problem> {
    Ok(live.collection(address)?.item(live.id(address)?))
}

pub fn by_name(live: &Live, address: &Address) -> Result<Path, Problem> {
    Ok(live.collection(address)?.item(address.name()))
}
