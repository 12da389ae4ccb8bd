//! What a realm contains that no resource declares and that a new realm would not have. Users are left out.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde_json::Value;

use crate::engine::client::kubernetes_login;
use crate::engine::kinds::{flow, realm};
use crate::engine::model::address::Address;
use crate::engine::model::desired::Desired;
use crate::engine::model::inventory::{Inventory, Note};
use crate::engine::model::json::{text, texts};
use crate::engine::model::kind::Kind;
use crate::engine::model::live::Live;
use crate::engine::model::marks;
use crate::engine::safety::{loss, weakening};

/// Keycloak keeps these up to date itself. To reset `notBefore` would bring revoked tokens back.
const BOOKKEEPING: [&str; 3] = ["notBefore", "registeredNodes.", "registrationAccessToken"];

/// The realm's defaults before Keycloak 26.7, where they differ. An upgrade leaves them as they are.
const EARLIER_DEFAULTS: [(&str, &str); 1] = [("webAuthnPolicyPasswordlessRequireResidentKey", "Yes")];
/// Keycloak shows the setting `otpPolicyCodeReusable` a second time under this name.
const REUSABLE_CODES: &str = "attributes.realmReusableOtpCode";

/// An object, or one field of an object that is declared or is Keycloak's own. An object that does not exist was deleted.
#[derive(Clone, Debug, PartialEq)]
pub struct Undeclared {
    pub address: Address,
    pub field: Option<String>,
    /// How it weakens security, if it does.
    pub risk: Option<String>,
}

/// What resources declare, or have declared and are still to remove.
#[derive(Default)]
pub struct Declared {
    fields: BTreeMap<Address, BTreeSet<String>>,
    /// Objects that are left alone on purpose, with all that is in them.
    left_alone: BTreeSet<Address>,
    /// Clients that have a resource of their own. Their contents are checked separately.
    clients: BTreeSet<Address>,
    released_labels: BTreeSet<String>,
}

impl Declared {
    pub fn add_inventory(&mut self, inventory: &Inventory) {
        for (address, entry) in &inventory.0 {
            self.fields.entry(address.clone()).or_default().extend(entry.digests.keys().cloned());
            self.left_alone.extend((entry.note == Some(Note::Released)).then(|| address.clone()));
        }
    }

    pub fn add_desired(&mut self, desired: &Desired) {
        for (address, fields) in &desired.objects {
            self.fields.entry(address.clone()).or_default().extend(fields.keys().cloned());
        }
        // Leave alone the objects whose desired state is unknown, and those about to be renamed.
        self.left_alone.extend(desired.unknown.keys().chain(desired.renamed_from.values()).cloned());
        self.released_labels.extend(desired.released.iter().cloned());
    }

    pub fn add_client(&mut self, root: &Address) {
        self.clients.insert(root.clone());
    }

    pub fn has_client(&self, root: &Address) -> bool {
        self.clients.contains(root)
    }

    fn leaves_out(&self, address: &Address) -> bool {
        let is_left_out = |it: Address| {
            it.kind() == Kind::User
                || (it.kind() != Kind::Client && !it.kind().is_link() && it.name().starts_with(marks::OWN_NAMES))
                || self.left_alone.contains(&it)
                || self.clients.contains(&it)
                || (!self.released_labels.is_empty() && self.released_labels.contains(&it.label()))
        };
        address.ancestors().any(is_left_out)
            || address.target().is_some_and(|it| self.left_alone.contains(&it) && it.kind() != Kind::Client)
    }

    /// What is undeclared in the client at `root`. For the realm, all but its clients. Of an undeclared object, the inside is
    /// not listed.
    pub fn find(&self, live: &Live, root: &Address) -> Vec<Undeclared> {
        let objects = BTreeSet::from_iter(live.within(root).filter(|it| it.is_of_client() == root.is_of_client()));
        let mut found: Vec<Undeclared> = Vec::new();
        for address in objects.into_iter().filter(|it| !self.leaves_out(it) && !may_be_applications(live, it)) {
            if found.last().is_some_and(|last| last.field.is_none() && address.is_within(&last.address)) {
                continue;
            }
            let declared = self.fields.get(address);
            if declared.is_none() && *address != Address::REALM && !is_keycloaks(live, address) {
                found.push(Undeclared {
                    address: address.clone(),
                    field: None,
                    risk: weakening::of_object(live, address),
                });
                continue;
            }
            let fields = live
                .get(address)
                .into_iter()
                .flatten()
                .filter(|(field, _)| declared.is_none_or(|it| !it.contains(*field)));
            for (field, value) in fields.filter(|(field, value)| is_set_by_someone(live, address, field, value)) {
                let risk = weakening::of_field(live, address, field, &live.original(address, field), value);
                found.push(Undeclared { address: address.clone(), field: Some(field.clone()), risk });
            }
        }
        found.extend(self.deleted_host_policy(live).filter(|_| *root == Address::REALM));
        found
    }

    /// Returns Keycloak's own policy that refuses anonymous registrations, if it is gone and no other has its place.
    fn deleted_host_policy(&self, live: &Live) -> Option<Undeclared> {
        let address = Address::top(Kind::AnonymousRegistrationPolicy, "Trusted Hosts");
        let is_replaced =
            live.children(&Address::REALM, address.kind()).any(|it| live.value(it, "providerId") == "trusted-hosts");
        let is_deleted = live.has(&Address::REALM)
            && !is_replaced
            && !self.fields.contains_key(&address)
            && !self.leaves_out(&address);
        let risk = Some("it has been deleted, so anyone can register a client".to_owned());
        is_deleted.then_some(Undeclared { address, field: None, risk })
    }
}

/// Whether an application may have made this at run time, through the Protection API.
fn may_be_applications(live: &Live, address: &Address) -> bool {
    matches!(address.kind(), Kind::Resource | Kind::Scope)
        && live.value(&address.parent(), "allowRemoteResourceManagement") != false
}

/// Whether Keycloak makes the object by itself, in this or another version.
fn is_keycloaks(live: &Live, address: &Address) -> bool {
    let is_of_master =
        |it: &Address| it.ancestors().any(|it| it.kind() == Kind::Client && it.name().ends_with("-realm"));
    let is_in_master = live.realm == "master"
        && match address.target() {
            Some(target) => {
                address.parent().kind() == Kind::Role
                    && is_keycloaks(live, &address.parent())
                    && is_keycloaks(live, &target)
            }
            None => is_of_master(address),
        };
    match address.kind() {
        _ if is_in_master || live.is_built_in(address) => true,
        _ if address
            .ancestors()
            .any(|it| it.kind() == Kind::Client && live.is_built_in(&it) && !live.fresh().contains_key(&it)) =>
        {
            true
        }
        Kind::Flow => live.value(address, "builtIn") == true,
        // A client keeps the scopes that it got from the realm, also when the realm's lists change.
        Kind::DefaultScope | Kind::OptionalScope if address.is_of_client() => {
            let of_realm = Address::REALM.link(address.kind(), &address.target().unwrap_or_default());
            live.has(&of_realm) || live.fresh().contains_key(&of_realm)
        }
        Kind::RequiredAction => live.value(address, "defaultAction") != true,
        // Keycloak makes one when a client first asks for an algorithm.
        Kind::KeyProvider => address.name().starts_with("fallback-"),
        kind => (kind.descriptor().quirks.comes_with_parent)(live, address),
    }
}

fn is_set_by_someone(live: &Live, address: &Address, field: &str, value: &Value) -> bool {
    let is_known = live.fresh().contains_key(address);
    let is_the_operators = value == kubernetes_login::FLOW
        || (field == "attributes.frontendUrl" && live.value(address, "attributes.k8s.bnerd.com/frontend-url") == value);
    match (address.kind(), field) {
        _ if is_the_operators || BOOKKEEPING.iter().any(|start| field.starts_with(start)) => false,
        // A built-in object that `fresh` lacks has no known defaults to compare with.
        _ if !is_known && is_keycloaks(live, address) && address.kind() != Kind::ServiceAccount => false,
        (Kind::Realm, _) if !realm::is_setting(live, field) || field == REUSABLE_CODES => false,
        (Kind::Realm, _) if EARLIER_DEFAULTS.contains(&(field, text(value))) => false,
        // The origins of the redirect URIs do not count, and `+` stands for those.
        (Kind::Client, "webOrigins") => {
            let usual = live.original(address, field);
            texts(value).any(|origin| origin != "+" && texts(&usual).all(|it| it != origin))
        }
        (Kind::Flow, "executions") if is_known => {
            let original = live.original(address, field);
            flow::outline(&original) == flow::outline(value)
                && flow::requirements(&original) != flow::requirements(value)
        }
        _ => !loss::is_keycloaks_value(live, address, field, value),
    }
}

impl fmt::Display for Undeclared {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.address)?;
        self.field.iter().try_for_each(|field| write!(f, " ({field})"))?;
        self.risk.iter().try_for_each(|risk| write!(f, ": {risk}"))
    }
}
