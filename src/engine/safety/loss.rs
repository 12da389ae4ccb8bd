//! What a removal takes with it that no spec can bring back.

use std::collections::{BTreeMap, BTreeSet};

use crate::engine::model::address::Address;
use crate::engine::model::change::Action;
use crate::engine::model::desired::Desired;
use crate::engine::model::inventory::Inventory;
use crate::engine::model::kind::Kind;
use crate::engine::model::live::Live;
use crate::engine::sync::diff::Diff;

use crate::engine::model::descriptor::Loss;
use crate::keycloak::Path;

/// Counting stops here.
pub const MAX_COUNTED: usize = 10_000;

/// What one removal would destroy, as far as that is known without asking Keycloak.
#[derive(Default)]
pub struct Exposure {
    pub losses: Vec<Loss>,
    /// Objects in it, and links to it, that this resource does not declare.
    pub undeclared: BTreeSet<Address>,
    /// The users whose link to it this resource declares.
    pub declared_users: BTreeSet<String>,
}

/// The usernames at the list of a `Loss::Users`. `None` if Keycloak would not tell, as when a directory is down.
pub type Usernames = Option<Vec<String>>;

/// One for each removal of an object.
pub fn exposures(diff: &Diff, desired: &Desired, inventory: &Inventory, live: &Live) -> BTreeMap<Address, Exposure> {
    let removed = diff.removals.iter().filter(|it| it.action == Action::Remove && !it.address.kind().is_link());
    let mut exposures: BTreeMap<_, _> = removed.map(|removal| (removal.address.clone(), Exposure::default())).collect();
    let moving: Vec<_> = diff.writes.iter().filter_map(|write| write.from.as_ref()).collect();
    let stays = |address: &Address| moving.iter().any(|from| address.is_within(from));
    let is_undeclared =
        |address: &Address| !inventory.has(address) && !desired.has(address) && !live.is_built_in(address);
    for (removed, exposure) in &mut exposures {
        for address in live.within(removed).filter(|address| !stays(address)) {
            exposure.losses.extend((address.kind().descriptor().destroys)(live, address));
            exposure.undeclared.extend(is_undeclared(address).then(|| address.clone()));
        }
    }
    if !exposures.keys().any(|address| address.kind().is_linked_to()) {
        return exposures;
    }
    // Clients in their list only link to the realm's own objects.
    let clients = live.children(&Address::REALM, Kind::Client).filter(|_| !exposures.keys().all(Address::is_of_client));
    let of_clients = Vec::from_iter(clients).into_iter().flat_map(|client| live.unfold(client).into_keys());
    for link in live.within(&Address::REALM).filter(|it| it.kind().is_link()).cloned().chain(of_clients) {
        let Some(target) = link.target().filter(|target| !stays(target)) else { continue };
        for holder in target.ancestors() {
            match exposures.get_mut(&holder) {
                Some(exposure) if link.parent().kind() == Kind::User => {
                    exposure.declared_users.extend(inventory.has(&link).then(|| link.parent().name().to_owned()));
                }
                Some(exposure) if is_undeclared(&link) => drop(exposure.undeclared.insert(link.clone())),
                Some(_) | None => {}
            }
        }
    }
    exposures
}

impl Exposure {
    pub fn lists(&self) -> impl Iterator<Item = &Path> {
        self.losses.iter().filter_map(|loss| match loss {
            Loss::Users { list, .. } => Some(list),
            Loss::Certain(_) => None,
        })
    }

    /// In words, given what each of `lists` holds. Empty if nothing is lost.
    pub fn describe(&self, listed: Vec<Usernames>) -> Vec<String> {
        let (mut words, mut users, mut listed) = (Vec::new(), BTreeMap::<_, BTreeSet<_>>::new(), listed.into_iter());
        for loss in &self.losses {
            match loss {
                Loss::Certain(what) => words.push((*what).to_owned()),
                Loss::Users { noun, .. } => match listed.next().flatten() {
                    Some(names) => users.entry(*noun).or_default().extend(names),
                    None => words.push(format!("its {noun}s, whom Keycloak cannot list")),
                },
            }
        }
        for (noun, names) in users {
            // Service accounts are counted by their links.
            let is_lost =
                |name: &&String| !self.declared_users.contains(*name) && !name.starts_with("service-account-");
            let at_least = if names.len() >= MAX_COUNTED { "at least " } else { "" };
            words.extend(count(names.iter().filter(is_lost).count(), noun).map(|count| format!("{at_least}{count}")));
        }
        if let Some((first, count)) = self.undeclared.first().zip(count(self.undeclared.len(), "object")) {
            words.push(format!("{count} that this spec does not declare, such as {first}"));
        }
        words.dedup();
        words
    }
}

fn count(number: usize, noun: &str) -> Option<String> {
    (number > 0).then(|| format!("{number} {noun}{}", if number == 1 { "" } else { "s" }))
}
