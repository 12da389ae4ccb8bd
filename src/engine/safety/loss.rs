//! What a removal takes with it that applying the old spec again would not bring back.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::engine::model::address::Address;
use crate::engine::model::change::{Action, Change};
use crate::engine::model::compare::same;
use crate::engine::model::descriptor::{Handling, Loss};
use crate::engine::model::desired::Desired;
use crate::engine::model::inventory::Inventory;
use crate::engine::model::kind::Kind;
use crate::engine::model::live::Live;
use crate::engine::model::marks;
use crate::engine::sync::diff::Diff;

/// Counting stops here.
pub const MAX_COUNTED: usize = 10_000;

/// What one removal would destroy, as far as that is known without asking Keycloak.
#[derive(Default)]
pub struct Exposure {
    /// Each loss, with the object that it comes from.
    losses: Vec<(Address, Loss)>,
    /// Objects inside the removed object, and links to it, that this resource does not declare.
    undeclared: BTreeSet<Address>,
    /// Fields of the removed objects that someone has set and this resource does not declare.
    settings: Vec<String>,
    /// The users whose link to an object needs no counting: it is declared, or is among `undeclared`.
    known_users: BTreeSet<(Address, String)>,
}

/// The users whom a `Loss` concerns. `None` if Keycloak would not tell, as when a directory is down.
pub type Usernames = Option<Vec<String>>;

/// Returns what each removal in `diff` would destroy. Links destroy nothing, and are left out.
pub fn exposures(diff: &Diff, desired: &Desired, inventory: &Inventory, live: &Live) -> BTreeMap<Address, Exposure> {
    let removed = diff.removals.iter().filter(|it| it.action == Action::Remove && !it.address.kind().is_link());
    let mut exposures: BTreeMap<_, _> = removed.map(|removal| (removal.address.clone(), Exposure::default())).collect();
    let moving: Vec<_> = diff.writes.iter().filter_map(|write: &Change| write.from.as_ref()).collect();
    let stays = |address: &Address| moving.iter().any(|from| address.is_within(from));
    let is_undeclared = |it: &Address| !inventory.declares(it) && !desired.has(it) && !live.is_built_in(it);
    // `manage: Everything` removes these objects for being undeclared, so that does not count as a loss.
    let never_declared = BTreeSet::from_iter(diff.removals.iter().filter(|it| it.is_undeclared).map(|it| &it.address));
    let mut can_be_linked_to = false;
    for (removed, exposure) in &mut exposures {
        for address in contents(live, removed).into_iter().filter(|address| !stays(address)) {
            let descriptor = address.kind().descriptor();
            can_be_linked_to |= address.kind().is_linked_to();
            exposure.losses.extend((descriptor.destroys)(live, address).into_iter().map(|it| (address.clone(), it)));
            exposure.losses.extend(unseen_loss(live, address).map(|it| (address.clone(), Loss::Certain(it))));
            if never_declared.contains(removed) {
                continue;
            }
            if !is_undeclared(address) {
                exposure.settings.extend(undeclared_fields(live, inventory, address));
            } else if !(descriptor.quirks.comes_with_parent)(live, address) {
                exposure.undeclared.insert(address.clone());
            }
        }
    }
    if !can_be_linked_to {
        return exposures;
    }
    // Unopened clients only link to the realm's own objects, so skip them if only parts of clients are removed.
    let clients = live.children(&Address::REALM, Kind::Client).filter(|_| !exposures.keys().all(Address::is_of_client));
    let of_clients = Vec::from_iter(clients).into_iter().flat_map(|client| live.unfold(client).into_keys());
    for link in live.within(&Address::REALM).filter(|it| it.kind().is_link()).cloned().chain(of_clients) {
        let Some(target) = link.target().filter(|target| !stays(target)) else { continue };
        for ancestor in target.ancestors() {
            let Some(exposure) = exposures.get_mut(&ancestor) else { continue };
            if never_declared.contains(&ancestor) {
                let is_from_outside = !link.is_within(&ancestor) && link.parent().kind() != Kind::User;
                exposure.losses.extend(is_from_outside.then(|| (ancestor.clone(), Loss::Certain("the links to it"))));
                continue;
            }
            if link.parent().kind() == Kind::User {
                exposure
                    .known_users
                    .extend(inventory.declares(&link).then(|| (target.clone(), link.parent().name().to_owned())));
                continue;
            }
            if matches!(link.kind(), Kind::ServiceAccountRole | Kind::Membership) {
                let account = link
                    .ancestors()
                    .find(|it| it.kind() == Kind::Client)
                    .unwrap_or_default()
                    .child(Kind::ServiceAccount, "");
                exposure
                    .known_users
                    .extend(live.text(&account, "username").map(|name| (target.clone(), name.to_owned())));
            }
            exposure.undeclared.extend(is_undeclared(&link).then(|| link.clone()));
        }
    }
    exposures
}

/// Returns a loss that the account cannot rule out, since it may not view what depends on the object.
fn unseen_loss(live: &Live, address: &Address) -> Option<&'static str> {
    let is_unseen = |kind| live.role_to_see(&Address::top(kind, "")).is_some();
    match address.kind() {
        Kind::ServiceAccount if is_unseen(Kind::ServiceAccountRole) => {
            Some("a service account whose roles only view-users shows")
        }
        Kind::Role if is_unseen(Kind::User) => Some("possible grants that only view-users shows"),
        Kind::Role | Kind::Group | Kind::Flow if is_unseen(Kind::IdentityProvider) => {
            Some("possible uses that only view-identity-providers shows")
        }
        _ => None,
    }
}

/// `removed`, and all that goes with it.
fn contents<'a>(live: &'a Live, removed: &Address) -> BTreeSet<&'a Address> {
    let client = removed.parent();
    let of_account =
        live.children(&client, Kind::ServiceAccountRole).chain(live.within(&client.child(Kind::Authorization, "")));
    live.within(removed).chain(of_account.filter(|_| removed.kind() == Kind::ServiceAccount)).collect()
}

/// Whether the field has this value without a person having set it.
pub fn is_keycloaks_value(live: &Live, address: &Address, field: &str, value: &Value) -> bool {
    let kind = address.kind();
    field == "id"
        || field.strip_prefix("attributes.").is_some_and(marks::is_reserved)
        || kind.handling(field).any(|it| matches!(it, Handling::Derived | Handling::Generated))
        || (kind.descriptor().quirks.is_derived)(live, address, field)
        || same(kind, field, &live.original(address, field), value)
}

fn undeclared_fields(live: &Live, inventory: &Inventory, address: &Address) -> Vec<String> {
    let entry = inventory.0.get(address);
    let is_declared = |field: &str| entry.is_some_and(|entry| entry.digests.contains_key(field));
    let fields = live.get(address).into_iter().flatten();
    let undeclared =
        fields.filter(|(field, value)| !is_declared(field) && !is_keycloaks_value(live, address, field, value));
    undeclared.map(|(field, _)| format!("{field} of {}", address.label().trim_end())).collect()
}

impl Exposure {
    /// The losses whose size only Keycloak knows.
    pub fn questions(&self) -> impl Iterator<Item = &Loss> {
        self.losses.iter().map(|(_, loss)| loss).filter(|loss| !matches!(loss, Loss::Certain(_)))
    }

    /// Describes the losses, given the answer to each of `questions`. Empty if nothing is lost.
    pub fn describe(&self, answers: Vec<Usernames>) -> Vec<String> {
        let (mut words, mut users, mut answers) = (Vec::new(), BTreeMap::<_, BTreeSet<_>>::new(), answers.into_iter());
        for (object, loss) in &self.losses {
            let noun = match loss {
                Loss::Certain(what) => {
                    words.push((*what).to_owned());
                    continue;
                }
                Loss::Users { noun, .. } => noun,
                Loss::Consents(_) => "consent",
            };
            let is_lost = |name: &String| !self.known_users.contains(&(object.clone(), name.clone()));
            match answers.next().flatten() {
                Some(names) => users.entry(noun).or_default().extend(names.into_iter().filter(is_lost)),
                None => words.push(format!("its {noun}s, which Keycloak cannot list")),
            }
        }
        for (noun, names) in users {
            let at_least = if names.len() >= MAX_COUNTED { "at least " } else { "" };
            words.extend(count(names.len(), noun).map(|count| format!("{at_least}{count}")));
        }
        // Beside a certain loss, the many settings that Keycloak fills in would only distract.
        let is_certain = self.losses.iter().any(|(_, loss)| matches!(loss, Loss::Certain(_)));
        let examples = [
            (self.undeclared.first().map(Address::to_string), count(self.undeclared.len(), "object")),
            (self.settings.first().filter(|_| !is_certain).cloned(), count(self.settings.len(), "setting")),
        ];
        for (first, count) in examples.into_iter().filter_map(|(first, count)| first.zip(count)) {
            words.push(format!("{count} that this spec does not declare, such as {first}"));
        }
        words.dedup();
        words
    }
}

fn count(number: usize, noun: &str) -> Option<String> {
    (number > 0).then(|| format!("{number} {noun}{}", if number == 1 { "" } else { "s" }))
}
