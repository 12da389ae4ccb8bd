//! What the resources of one realm have to know of each other.

use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use crate::api::Key;
use crate::engine::model::address::Address;
use crate::engine::model::kind::Kind;
use crate::engine::model::live::Live;
use crate::engine::model::marks;
use crate::engine::model::problem::{Cause, Problem};
use crate::engine::reconcile::declaration::Declaration;
use crate::engine::reconcile::everything::{self, Claims};
use crate::engine::safety::ownership::Claim;
use crate::engine::sync::diff::Diff;
use crate::engine::sync::rename;
use crate::engine::sync::rename::DeclaredRename;

/// Tells each resource of one realm what the others rename, and what they declare.
pub fn introduce(mut declarations: Vec<&mut Declaration>, live: &Live, claims: Claims) {
    for Declaration { claim, desired, .. } in declarations.iter_mut() {
        // Few inventories note a rename, and reading them all would take long.
        if live.text(&claim.root, marks::INVENTORY).is_some_and(|stored| stored.contains("\"@was\"")) {
            rename::note_reverts(desired, &claim.inventory(live).unwrap_or_default());
        }
    }
    everything::introduce(&mut declarations, live, claims);
    let renames = declarations.iter().flat_map(|Declaration { claim, desired, .. }| {
        let nameable = desired.renamed_from.iter().filter(|(new, _)| new.kind().can_be_named());
        nameable.map(|(new, old)| DeclaredRename {
            by: claim.key.clone(),
            root: claim.root.clone(),
            old: old.clone(),
            new: new.clone(),
        })
    });
    let renames: Rc<[_]> = renames.collect();
    let objects = declarations.iter().flat_map(|declaration| declaration.desired.objects.keys());
    let groups = Rc::new(BTreeSet::from_iter(objects.filter(|it| it.kind() == Kind::Group).cloned()));
    for declaration in declarations {
        (declaration.renames, declaration.desired.groups_of_all) = (renames.clone(), groups.clone());
    }
}

/// Assesses the resources of one realm in turn. Of several that claim one object, the first wins.
///
/// `claims` says whether the resource with a key exists and asks for that object.
pub fn assessor(
    realm: &Claim,
    claims: impl Fn(&Key, &Address) -> bool,
    now: i64,
) -> impl FnMut(&mut Declaration, &Live) -> Result<Diff, Problem> {
    let (mut taken, mut subjects) = (HashMap::new(), HashMap::new());
    move |declaration, live| {
        let root = declaration.claim.root.clone();
        if root != Address::REALM && !(live.has(&Address::REALM) && (realm.is_guest || realm.owns(live))) {
            let why = format!("The KeycloakRealm {} is not in Keycloak yet. See its status.", realm.key);
            return Err(Problem::new(Cause::WaitingForRealm, why));
        }
        let diff = declaration.assess(live, |key| claims(key, &root), now)?;
        if let Some(login) = declaration.login.as_ref().filter(|_| declaration.refusal.is_none()) {
            let first = subjects.entry(login.subject.clone()).or_insert_with(|| root.clone());
            if *first != root {
                return Err(login.taken_by(first));
            }
        }
        match taken.entry(root.clone()).or_insert_with(|| declaration.claim.key.clone()) {
            first if *first == declaration.claim.key => Ok(diff),
            first => Err(Problem::new(
                Cause::Conflict,
                format!("{first} claims the {root} too. Delete one of the two resources."),
            )),
        }
    }
}
