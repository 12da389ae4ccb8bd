//! How much of a realm has to be read.

use std::collections::BTreeSet;

use serde_json::Value;

use super::address::Address;
use super::declaration::Declaration;
use super::descriptor::Listing;
use super::inventory::Note;
use super::kinds::Kind;
use super::live::Live;
use super::ownership::{Claim, owner};
use crate::keycloak::Path;

/// What is read besides the realm's partial export.
#[derive(Clone, Default, PartialEq)]
pub struct Selection {
    pub clients: bool,
    /// Their roles, service accounts and authorization.
    pub client_parts: bool,
    /// Objects of the kinds that take requests of their own.
    objects: BTreeSet<Address>,
}

/// One of those requests.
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

    pub fn clients_in_full() -> Self {
        Self { client_parts: true, ..Self::clients() }
    }

    /// All that a spec can hold, with these users.
    pub fn everything(users: &[String]) -> Self {
        let whole = <Kind as strum::IntoEnumIterator>::iter()
            .filter(|kind| *kind != Kind::User)
            .map(|kind| Address::top(kind, ""));
        let objects = whole.chain(users.iter().map(|name| Address::top(Kind::User, &name.to_lowercase()))).collect();
        Self { clients: true, client_parts: true, objects }
    }

    pub fn names(&self, kind: Kind) -> impl Iterator<Item = &str> {
        self.objects.iter().filter(move |address| address.kind() == kind).map(Address::name)
    }

    pub fn has(&self, kind: Kind) -> bool {
        self.names(kind).next().is_some()
    }

    pub fn add_desired(&mut self, declaration: &Declaration) {
        let desired = &declaration.desired;
        desired.objects.keys().chain(desired.renamed_from.values()).for_each(|address| self.add(address));
    }

    /// Adds what was declared before and no longer is.
    pub fn add_dropped(&mut self, declaration: &Declaration, live: &Live) {
        // If it cannot be read, the comparison says so.
        for (address, entry) in declaration.claim.inventory(live).unwrap_or_default().0 {
            if !declaration.desired.has(&address) && entry.note != Some(Note::Disabled) {
                self.add(&address);
                // A link is only read with its holder, which may have been disabled since.
                self.add(&address.parent());
                // Any client may link to it.
                self.client_parts |= address.kind().is_linked_to();
            }
        }
        // An adoption is judged by all that the client holds.
        let Claim { key, root, adopt, .. } = &declaration.claim;
        let is_adopting =
            live.has(root) && owner(live, root).as_ref() != Some(key) && (*adopt || declaration.claim.holds(live));
        self.client_parts |= declaration.is_of_tenant() && is_adopting;
        self.clients |= self.client_parts;
    }

    fn add(&mut self, address: &Address) {
        let of_client = address.is_of_client()
            || address.kind().descriptor().quirks.needs_clients
            || address.target().is_some_and(|target| target.is_of_client());
        // Any client may be bound to a flow.
        self.clients |= of_client || address.kind() == Kind::Flow;
        match address.kind().descriptor().listing {
            Listing::WithClient => {}
            Listing::Export => self.client_parts |= of_client,
            Listing::Requests(_) => {
                self.client_parts |= of_client;
                self.objects.extend((!address.kind().is_link()).then(|| address.clone()));
            }
        }
    }
}
