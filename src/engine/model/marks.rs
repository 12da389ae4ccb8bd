//! The attributes by which an object in Keycloak says whose it is.

use serde_json::{Value, json};

use super::address::Address;
use super::inventory::Inventory;
use super::kind::Kind;
use super::live::Live;
use super::problem::{Cause, Problem};
use crate::api::Key;
use crate::api::digest::digest;
use crate::engine::model::change::Action;
use crate::engine::model::change::Change;
use crate::engine::model::change::Edit;
use crate::engine::model::compare::is_blank;

pub const OWNER: &str = "attributes.k8s.bnerd.com/owner";
/// `created` or `adopted`.
pub const ORIGIN: &str = "attributes.k8s.bnerd.com/origin";
pub const INVENTORY: &str = "attributes.k8s.bnerd.com/declared";
/// On a client scope or a group: the clientId of the client that it belongs to.
const CLIENT: &str = "attributes.k8s.bnerd.com/client";
/// On a client: a digest that proves that the operator wrote `OWNER`.
pub const SEAL: &str = "attributes.k8s.bnerd.com/seal";
/// On a realm in which every client of the operator has a seal.
pub const ALL_SEALED: &str = "attributes.k8s.bnerd.com/sealed";
/// On a client that the operator has disabled: whether it was enabled before.
pub const WAS_ENABLED: &str = "attributes.k8s.bnerd.com/was-enabled";

/// The prefix of the names of objects that the operator adds to a realm for its clients.
pub const OWN_NAMES: &str = "k8s.bnerd.com-";

pub fn is_reserved(attribute: &str) -> bool {
    attribute.starts_with("k8s.bnerd.com/") || attribute.starts_with("client.secret.")
}

pub fn owner(live: &Live, root: &Address) -> Option<Key> {
    let (namespace, name) = live.text(root, OWNER)?.split_once('/')?;
    let owner = Key::new(namespace, name);
    // Whoever registers a client chooses its attributes, and so could forge the owner.
    let may_be_planted =
        needs_seals(live) && seal(live, root, &owner).is_some_and(|seal| *live.value(root, SEAL) != seal);
    (!may_be_planted).then_some(owner)
}

/// Returns the value for `SEAL`, or `None` for a realm. Its key is the default role's id, which strangers cannot read.
pub fn seal(live: &Live, root: &Address, owner: &Key) -> Option<String> {
    let key = live.text(&Address::REALM, "defaultRole.id").filter(|_| root.is_of_client())?;
    Some(digest(&(key, root.name(), owner.to_string())))
}

/// The clients of a realm from format 2 have no seals. They only get them where strangers can register.
pub fn needs_seals(live: &Live) -> bool {
    live.text(&Address::REALM, ALL_SEALED).is_some() || takes_anonymous_clients(live)
}

/// Whether strangers may register clients. A new realm refuses them by an empty list of trusted hosts.
fn takes_anonymous_clients(live: &Live) -> bool {
    !live.children(&Address::REALM, Kind::AnonymousRegistrationPolicy).any(|policy| {
        live.value(policy, "providerId") == "trusted-hosts"
            && is_blank(live.value(policy, "config.trusted-hosts"))
            && live.value(policy, "config.host-sending-registration-request-must-match")[0] != "false"
    })
}

/// Returns the change that disables a client and records whether it was enabled. `None` if that has been done.
pub fn disable(live: &Live, client: &Address) -> Option<Change> {
    // A client that is not parsed in full only has the field if it is false.
    let is_enabled = live.value(client, "enabled") != false;
    let edits = vec![
        Edit { old: is_enabled.into(), ..Edit::set("enabled", false) },
        Edit::set(WAS_ENABLED, is_enabled.to_string()),
    ];
    (is_enabled || was_enabled(live, client).is_none()).then(|| Change::new(Action::Update, client, edits).undeclared())
}

/// Whether the client was enabled before the operator disabled it. `None` if the operator has not.
pub fn was_enabled(live: &Live, client: &Address) -> Option<bool> {
    live.text(client, WAS_ENABLED)?.parse().ok()
}

pub fn was_adopted(live: &Live, root: &Address) -> bool {
    live.text(root, ORIGIN) == Some("adopted")
}

/// The field by which a client scope or a group says that it belongs to `client`.
pub fn client_mark(kind: Kind, client: &Address) -> Option<(&'static str, Value)> {
    match kind {
        Kind::ClientScope => Some((CLIENT, json!(client.name()))),
        Kind::Group => Some((CLIENT, json!([client.name()]))),
        _ => None,
    }
}

/// The client that a client scope or a group belongs to, with all that is in it.
pub fn client_of(live: &Live, address: &Address) -> Option<Address> {
    let marked = |ancestor: Address| live.value(&ancestor, CLIENT)[0].as_str().or(live.text(&ancestor, CLIENT));
    let ancestors = address.ancestors().filter(|ancestor| ancestor.can_belong_to_client());
    ancestors.filter_map(marked).last().map(|client_id| Address::top(Kind::Client, client_id))
}

/// Whether the operator created the object. Without the mark it counts as adopted, so a deletion keeps it.
pub fn was_created(live: &Live, root: &Address) -> bool {
    live.text(root, ORIGIN) == Some("created")
}

/// What the owner of `root` has declared, as far as that can be read.
pub fn inventory_of(live: &Live, root: &Address) -> Inventory {
    owner(live, root).and_then(|_| read_inventory(live, root).ok()).unwrap_or_default()
}

pub fn read_inventory(live: &Live, root: &Address) -> Result<Inventory, Problem> {
    let Some(stored) = live.text(root, INVENTORY) else { return Ok(Inventory::default()) };
    let mut inventory: Inventory = serde_json::from_str(stored).map_err(|error| {
        let why = format!(
            "The {INVENTORY} of the {} cannot be read (column {}), so nothing is written. If a later operator \
             wrote it, run that again. Else restore it, or delete it to forget what earlier specs declared.",
            root,
            error.column()
        );
        Problem::new(Cause::InventoryUnreadable, why)
    })?;
    // Ignore entries outside `root`: whoever can edit one client must not be able to have other objects removed.
    inventory.0.retain(|address, _| {
        let is_inside = address.is_within(root) && address.is_of_client() == root.is_of_client();
        is_inside || (address.can_belong_to_client() && client_of(live, address).is_none_or(|it| it == *root))
    });
    Ok(inventory)
}
