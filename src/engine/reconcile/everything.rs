//! What no resource declares: finding it in a whole realm, and undoing it under `manage: Everything`.

use std::collections::HashMap;
use std::rc::Rc;

use states::Version;

use crate::api::Key;
use crate::engine::kinds::flow;
use crate::engine::model::address::Address;
use crate::engine::model::change::{Action, Change, Edit};
use crate::engine::model::descriptor::Handling;
use crate::engine::model::desired::Desired;
use crate::engine::model::kind::Kind;
use crate::engine::model::live::Live;
use crate::engine::model::{fresh, is_masked, marks};
use crate::engine::reconcile::declaration::Declaration;
use crate::engine::safety::conditions::Conditions;
use crate::engine::safety::undeclared::{Declared, Undeclared};
use crate::engine::safety::weakening;
use crate::engine::sync::diff::{self, Diff};

/// Says whether the resource with a key exists and asks for that client.
pub type Claims<'a> = &'a dyn Fn(&Key, &Address) -> bool;

/// Returns all that a realm's resources declare outside their clients, from their specs and stored inventories.
fn declared_in_realm(live: &Live, declarations: &[&Declaration], claims: Claims) -> Declared {
    let mut declared = Declared::default();
    declared.add_inventory(&marks::inventory_of(live, &Address::REALM));
    for root in live.children(&Address::REALM, Kind::Client).filter(|root| is_claimed(live, root, claims)) {
        let mut inventory = marks::inventory_of(live, root);
        inventory.0.retain(|address, _| !address.is_of_client());
        declared.add_inventory(&inventory);
        declared.add_client(root);
    }
    for Declaration { claim, desired, .. } in declarations {
        if claim.root == Address::REALM || desired.objects.keys().any(|address| !address.is_of_client()) {
            declared.add_desired(desired);
        }
        if claim.root.is_of_client() {
            declared.add_client(&claim.root);
        }
    }
    declared
}

/// Tells a realm that manages everything what the other resources declare.
pub fn introduce(declarations: &mut [&mut Declaration], live: &Live, claims: Claims) {
    let is_it = |it: &&mut Declaration| it.claim.root == Address::REALM && it.manages_everything;
    if let Some(realm) = declarations.iter().position(is_it) {
        let declared = declared_in_realm(live, &Vec::from_iter(declarations.iter().map(|it| &**it)), claims);
        declarations[realm].declared_in_realm = Some(Box::new(declared));
    }
}

fn is_claimed(live: &Live, root: &Address, claims: Claims) -> bool {
    marks::owner(live, root).is_some_and(|owner| claims(&owner, root))
}

fn declared_in_client(live: &Live, root: &Address, declaration: Option<&Declaration>) -> Declared {
    let mut declared = Declared::default();
    declared.add_inventory(&marks::inventory_of(live, root));
    declaration.iter().for_each(|declaration| declared.add_desired(&declaration.desired));
    declared
}

/// Returns all that is undeclared, security risks first. `live` must have been read with all clients and their parts.
pub fn find(live: &Rc<Live>, declarations: &[&Declaration], claims: Claims) -> Vec<Undeclared> {
    let in_realm = declared_in_realm(live, declarations, claims);
    let by_root = HashMap::<_, _>::from_iter(declarations.iter().map(|it| (&it.claim.root, *it)));
    let mut found = in_realm.find(live, &Address::REALM);
    for root in live.children(&Address::REALM, Kind::Client) {
        let (opened, declaration) = (live.open(root), by_root.get(root).copied());
        found.extend(match declaration.is_some() || is_claimed(live, root, claims) {
            true => declared_in_client(live, root, declaration).find(&opened, root),
            false => in_realm.find(&opened, root),
        });
    }
    found.sort_by_key(|it| it.risk.is_none());
    found
}

/// Adds to `diff` the changes that undo the undeclared. A realm resource covers the realm and the unowned clients, and
/// a client resource its client. Keycloak's own clients are left to a resource that adopts them.
pub fn undo(declaration: &Declaration, live: &Live, diff: &mut Diff) {
    let root = &declaration.claim.root;
    let found = match &declaration.declared_in_realm {
        _ if root.is_of_client() => declared_in_client(live, root, Some(declaration)).find(live, root),
        Some(in_realm) => {
            let in_clients = live.children(root, Kind::Client).flat_map(|client| in_realm.find(live, client));
            let clients = in_clients.filter(|it| it.address.kind() == Kind::Client && it.field.is_none());
            in_realm.find(live, root).into_iter().chain(clients).collect()
        }
        None => return,
    };
    let mut own = Diff::default();
    if let Some(in_realm) = declaration.declared_in_realm.as_ref().filter(|_| !root.is_of_client()) {
        diff.writes.extend(enable_released_clients(&declaration.desired, in_realm, live));
    }
    for Undeclared { address, field, .. } in found {
        let Some(field) = field else {
            match live.has(&address) {
                true => own.removals.extend(removals(live, &address)),
                false => own.writes.push(creation(live, &address)),
            }
            continue;
        };
        // The field that it follows may be about to change.
        if address.kind().handles(&field, Handling::Follows) && diff.writes.iter().any(|it| it.address == address) {
            continue;
        }
        let edit = reset(live, &address, &field);
        match own.writes.last_mut().filter(|write| write.address == address) {
            Some(write) => write.edits.extend(edit),
            None => own.writes.extend(edit.map(|edit| Change::new(Action::Update, &address, vec![edit]))),
        }
    }
    diff::make_way(live, &mut own);
    own.removals.retain(|removal| diff.removals.iter().all(|other| other.address != removal.address));
    let as_drift = |change: Change| Change { drift: true, ..change.undeclared() };
    diff.writes.extend(own.writes.into_iter().map(as_drift));
    diff.removals.extend(
        own.removals
            .into_iter()
            .map(|removal| Change { destroys: own_loss(live, &removal.address), ..as_drift(removal) }),
    );
}

/// Removes the object. Its links to an admin's rights are removed separately, so that those end even if the removal of the
/// object is held. Its other links wait with it, since Git could not bring them back.
fn removals(live: &Live, address: &Address) -> Vec<Change> {
    let conditions = Conditions::of(live);
    let goes_at_once = |link: &&Address| {
        matches!(link.kind(), Kind::RoleMapping | Kind::Composite)
            && *link != address
            && address.kind() != Kind::Client
            && weakening::of_object(live, link).is_some()
            && !link.target().is_some_and(|target| conditions.depend_on(&target))
    };
    [address].into_iter().chain(live.within(address).filter(goes_at_once)).map(Change::remove).collect()
}

/// Creates one of Keycloak's own objects again.
fn creation(live: &Live, address: &Address) -> Change {
    let fields = live.fresh().get(address).into_iter().flatten();
    Change::new(Action::Create, address, fields.map(|(field, value)| Edit::set(field, value.clone())).collect())
}

fn reset(live: &Live, address: &Address, field: &str) -> Option<Edit> {
    let mut edit = diff::reset(address, field, None, live).filter(|edit| !is_masked(&edit.old))?;
    if (address.kind(), field) == (Kind::Flow, "executions") {
        // Only the requirements go back. The configs stay, since they may have secrets.
        edit.new = flow::with_requirements_of(&edit.old, &edit.new);
    }
    Some(edit)
}

/// Enables the clients again that were disabled while their removal was held, and that the spec now releases.
fn enable_released_clients(desired: &Desired, in_realm: &Declared, live: &Live) -> Vec<Change> {
    let is_released = |it: &&Address| desired.released.contains(&it.label()) && !in_realm.has_client(it);
    let enable = |client: &Address| {
        let edits = vec![Edit::set("enabled", marks::was_enabled(live, client)?), Edit::set(marks::WAS_ENABLED, "")];
        Some(Change::new(Action::Update, client, edits).undeclared())
    };
    live.children(&Address::REALM, Kind::Client).filter(is_released).filter_map(enable).collect()
}

/// Returns what removing an undeclared object destroys that nobody could type in again.
fn own_loss(live: &Live, address: &Address) -> Vec<String> {
    let version = live.text(&Address::REALM, "keycloakVersion").and_then(Version::parse);
    let may_be_keycloaks = version.is_none_or(|version| version.series() > fresh::VERSION.series())
        && address
            .ancestors()
            .any(|it| matches!(it.kind(), Kind::ClientScope | Kind::Client) && !address.is_of_client());
    let has_secret = live.get(address).is_some_and(|fields| fields.values().any(is_masked));
    let losses = [
        (address.kind() == Kind::Client, "its id and its credentials"),
        (has_secret && address.kind() != Kind::Client, "a secret"),
        (
            address.is_of_client() && matches!(address.kind(), Kind::DefaultScope | Kind::OptionalScope),
            "a scope that the realm may have given the client",
        ),
        (may_be_keycloaks, "what may be Keycloak's own in this version"),
        (
            address.kind().is_link() && address.target().is_some_and(|target| Conditions::of(live).depend_on(&target)),
            "what a condition of a login depends on",
        ),
    ];
    losses.into_iter().filter(|(applies, _)| *applies).map(|(_, loss)| loss.to_owned()).collect()
}
