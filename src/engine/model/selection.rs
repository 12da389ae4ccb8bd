//! How much of a realm has to be read.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::engine::model::address::Address;

use super::kind::Kind;
use crate::engine::model::descriptor::Listing;
use crate::keycloak::Path;

/// What is read besides the realm's partial export.
#[derive(Clone, Default, PartialEq)]
pub struct Selection {
    pub clients: bool,
    /// Whether to read the clients' roles, service accounts and authorization.
    pub client_parts: bool,
    /// Like `client_parts`, for these clients alone. This only saves requests where the account may not export.
    parts_of: BTreeSet<String>,
    /// All that the export has of the realm's own objects, and not only what clients refer to.
    pub realm_parts: bool,
    /// Objects of the kinds that take requests of their own.
    objects: BTreeSet<Address>,
}

/// A request for objects that the export lacks.
pub struct Fetch {
    pub path: Path,
    /// Whether it is a list that takes `first` and `max`.
    pub paged: bool,
    /// Whether the realm can be read without it, if Keycloak refuses.
    pub optional: bool,
    /// Puts the reply in the export.
    pub merge: Box<Merge>,
}

type Merge = dyn FnOnce(&mut Value, Value);

impl Fetch {
    pub fn one(path: Path, merge: impl FnOnce(&mut Value, Value) + 'static) -> Self {
        Self { path, paged: false, optional: false, merge: Box::new(merge) }
    }

    pub fn list(path: Path, merge: impl FnOnce(&mut Value, Value) + 'static) -> Self {
        Self { paged: true, ..Self::one(path, merge) }
    }
}

impl Selection {
    pub fn clients() -> Self {
        Self { clients: true, ..Self::default() }
    }

    /// Selects all that is needed to judge a removal.
    pub fn for_removals() -> Self {
        let mut selection = Self::default();
        selection.add_all_that_points();
        selection
    }

    /// Adds the objects that store the names of others as text.
    pub fn add_namers(&mut self) {
        (self.clients, self.realm_parts) = (true, true);
        self.objects.extend([Kind::Workflow, Kind::UserProfile].map(|kind| Address::top(kind, "")));
    }

    /// Adds every object that can refer to another: by name, by link or by id.
    pub fn add_all_that_points(&mut self) {
        self.add_namers();
        self.client_parts = true;
        let kinds = [Kind::Organization, Kind::OrganizationGroup, Kind::AdminPermission];
        self.objects.extend(kinds.map(|kind| Address::top(kind, "")));
    }

    /// Selects all that a spec can declare, with these users.
    pub fn everything(users: &[String]) -> Self {
        let objects = users.iter().map(|name| Address::top(Kind::User, &name.to_lowercase())).collect();
        let mut selection = Self { objects, ..Self::default() };
        selection.add_all_but_users();
        selection
    }

    pub fn add_all_but_users(&mut self) {
        let kinds = <Kind as strum::IntoEnumIterator>::iter().filter(|kind| *kind != Kind::User);
        self.objects.extend(kinds.map(|kind| Address::top(kind, "")));
        (self.clients, self.client_parts, self.realm_parts) = (true, true, true);
    }

    /// Returns this selection, widened to all that an export can contain.
    pub fn with_whole_export(&self) -> Self {
        Self { client_parts: true, realm_parts: true, ..self.clone() }
    }

    pub fn names(&self, kind: Kind) -> impl Iterator<Item = &str> {
        self.objects.iter().filter(move |address| address.kind() == kind).map(Address::name)
    }

    pub fn has(&self, kind: Kind) -> bool {
        self.names(kind).next().is_some()
    }

    pub fn wants_client_parts(&self) -> bool {
        self.client_parts || !self.parts_of.is_empty()
    }

    pub fn wants_parts_of(&self, client_id: &str) -> bool {
        self.client_parts || self.parts_of.contains(client_id)
    }

    pub fn add(&mut self, address: &Address) {
        let descriptor = address.kind().descriptor();
        let ends = [Some(address.clone()), address.target()].into_iter().flatten();
        let clients = Vec::from_iter(ends.filter_map(|end| end.ancestors().find(|it| it.kind() == Kind::Client)));
        // Any client may be bound to a flow.
        self.clients |= !clients.is_empty() || descriptor.quirks.needs_clients || address.kind() == Kind::Flow;
        self.realm_parts |= !address.is_of_client();
        if !matches!(descriptor.listing, Listing::WithClient) {
            self.client_parts |= descriptor.quirks.needs_clients;
            self.parts_of.extend(clients.iter().map(|client| client.name().to_owned()));
        }
        if matches!(descriptor.listing, Listing::Requests(_)) && !address.kind().is_link() {
            self.objects.insert(address.clone());
        }
    }
}
