//! The changes between what is wanted and what is live.

use std::collections::BTreeMap;

use serde_json::json;

use super::address::{Address, Kind};
use super::change::{Action, Change, Edit};
use super::compare::same;
use super::ledger::{Ledger, Stamps};
use super::live::Live;
use super::problem::Problem;
use super::scopes;
use super::wanted::{INITIAL_PASSWORD, Want, Wanted, stamp};

const REMOVAL_POLICY: &str = "removalPolicy";
/// Keycloak answers a change of these with a new key, and every token signed with the old one is void.
const SHAPES_KEY: &[&str] = &[
    "config.keySize",
    "config.secretSize",
    "config.ecdsaEllipticCurveKey",
    "config.eddsaEllipticCurveKey",
    "config.ecdhEllipticCurveKey",
];

#[derive(Default)]
pub struct Diff {
    /// In the order in which to make them.
    pub changes: Vec<Change>,
    pub problems: Vec<Problem>,
}

/// Also notes in `ledger` what is found in place, and forgets what is gone.
pub fn diff(wanted: &Wanted, ledger: &mut Ledger, live: &Live) -> Diff {
    let mut diff = Diff::default();
    for (address, wants) in &wanted.objects {
        if live.has(address) {
            diff.update(address, wants, ledger.0.entry(address.clone()).or_default(), live);
        } else if address.kind() == Kind::Authorization {
            // It comes with a flag of its client, and is then changed like anything that is there.
            let mut edits: Vec<_> = wants.iter().filter_map(|(field, want)| diff.edit(address, field, want)).collect();
            edits.retain(|edit| live.default(address, &edit.field).as_ref() != Some(&edit.new));
            diff.changes.extend((!edits.is_empty()).then(|| Change::new(Action::Update, address, edits)));
        } else {
            diff.create(address, wants, ledger.0.get(address), address.kind() == Kind::Realm);
        }
    }
    let mut lists: Vec<_> = wanted.lists().collect();
    for list in &lists {
        diff.remove_others(list, wanted, ledger, live);
    }
    for list in scopes::released(wanted, ledger) {
        for link in scopes::inherited(list.kind(), wanted, ledger, live) {
            ledger.0.remove(&link);
            if !live.has(&link) && diff.changes.iter().all(|change| change.address != link) {
                diff.changes.push(Change::new(Action::Create, &link, Vec::new()));
                lists.push(list.clone());
            }
        }
    }
    ledger.0.retain(|address, stamps| {
        wanted.objects.contains_key(address)
            || lists.contains(address)
            || (live.has(address) && diff.retire(address, stamps, live))
    });
    scopes::make_way(&mut diff.changes, live);
    diff
}

impl Diff {
    fn create(&mut self, address: &Address, wants: &BTreeMap<String, Want>, stamps: Option<&Stamps>, is_realm: bool) {
        let edits: Vec<_> = wants.iter().filter_map(|(field, want)| self.edit(address, field, want)).collect();
        // Without its secret an object would only be half made. A realm is of use without mail.
        if edits.len() == wants.len() || is_realm {
            let drift =
                stamps.is_some_and(|stamps| edits.iter().all(|edit| stamps.get(&edit.field) == edit.stamp.as_ref()));
            self.changes.push(Change { drift, ..Change::new(Action::Create, address, edits) });
        }
    }

    fn update(&mut self, address: &Address, wants: &BTreeMap<String, Want>, stamps: &mut Stamps, live: &Live) {
        let kind = address.kind();
        let (mut changed, mut drifted) = (Vec::new(), Vec::new());
        for (field, want) in wants.iter().filter(|(field, _)| *field != INITIAL_PASSWORD) {
            let Some(mut edit) = self.edit(address, field, want) else { continue };
            edit.old = live.value(address, field).clone();
            let as_before = stamps.get(field) == edit.stamp.as_ref();
            // A comparison sees neither behind a mask, nor that an entry has left a nested object.
            let unseen = edit.secret || (edit.new[0].is_object() && stamps.contains_key(field));
            if is_note(kind, field) || (same(kind, field, &edit.new, &edit.old) && (as_before || !unseen)) {
                stamps.extend(edit.stamp.map(|stamp| (field.clone(), stamp)));
            } else if kind == Kind::KeyProvider && (SHAPES_KEY.contains(&field.as_str()) || field == "providerId") {
                let why =
                    format!("changing {field} would replace the key. Add a provider with a higher priority instead.");
                self.problems.push(Problem::invalid(why).at(address));
            } else if as_before {
                drifted.push(edit);
            } else {
                changed.push(edit);
            }
        }
        stamps.retain(|field, _| {
            let reset = if wants.contains_key(field) { return true } else { reset(address, field, live) };
            changed.extend(reset.clone());
            reset.is_some()
        });
        for (edits, drift) in [(changed, false), (drifted, true)].into_iter().filter(|(edits, _)| !edits.is_empty()) {
            self.changes.push(Change { drift, ..Change::new(Action::Update, address, edits) });
        }
    }

    fn edit(&mut self, address: &Address, field: &str, want: &Want) -> Option<Edit> {
        let secret = match want {
            Want::Plain(value) => return Some(Edit { stamp: Some(stamp(value)), ..Edit::set(field, value.clone()) }),
            Want::Secret(_, secret) => &**secret,
        };
        match secret {
            Ok(secret) => {
                let is_component = matches!(address.kind(), Kind::Federation | Kind::KeyProvider);
                let value = if is_component { json!([secret.text]) } else { json!(secret.text) };
                Some(Edit { secret: true, stamp: Some(stamp(&json!(secret.version))), ..Edit::set(field, value) })
            }
            Err(problem) => {
                self.problems.push(problem.clone().at(format!("{address} ({field})")));
                None
            }
        }
    }

    /// The ledger holds `list` from the time that it is first seen with no others.
    fn remove_others(&mut self, list: &Address, wanted: &Wanted, ledger: &mut Ledger, live: &Live) {
        let is_other = |link: &&Address| {
            !wanted.objects.contains_key(link) && !ledger.0.contains_key(link) && !live.is_built_in(link)
        };
        let others: Vec<_> = live.children(&wanted.root, list.kind()).filter(is_other).collect();
        if others.is_empty() {
            ledger.0.entry(list.clone()).or_default();
        }
        let drift = ledger.0.contains_key(list);
        self.changes
            .extend(others.into_iter().map(|link| Change { drift, ..Change::new(Action::Remove, link, Vec::new()) }));
    }

    /// For an object that is no longer declared. Says whether anything is left to do.
    fn retire(&mut self, address: &Address, stamps: &mut Stamps, live: &Live) -> bool {
        let count = self.changes.len();
        let goes_with_parent = |change: &Change| change.action == Action::Remove && address.is_within(&change.address);
        if self.changes.iter().any(goes_with_parent) {
            return true;
        } else if live.is_built_in(address) {
            self.update(address, &BTreeMap::new(), stamps, live);
        } else if address.kind() != Kind::User || stamps.get(REMOVAL_POLICY) == Some(&stamp(&json!("Delete"))) {
            self.changes.push(Change::new(Action::Remove, address, Vec::new()));
        } else if live.value(address, "enabled") == true {
            let disable = Edit { old: json!(true), ..Edit::set("enabled", false) };
            self.changes.push(Change::new(Action::Update, address, vec![disable]));
        }
        self.changes.len() > count
    }
}

/// Fields of a user that tell the operator what to do, and that Keycloak does not keep.
pub fn is_note(kind: Kind, field: &str) -> bool {
    kind == Kind::User && matches!(field, REMOVAL_POLICY | INITIAL_PASSWORD | "temporaryPassword")
}

/// Puts a field that is no longer declared back to its default, unless it is there.
fn reset(address: &Address, field: &str, live: &Live) -> Option<Edit> {
    let (kind, old) = (address.kind(), live.value(address, field));
    let new = live.default(address, field).unwrap_or_default();
    // These have no default to go back to.
    let stays = SHAPES_KEY.contains(&field)
        || matches!(field, "providerId" | "secret")
        || (kind == Kind::FederationMapper && live.is_built_in(address));
    let secret = old == super::MASK || old[0] == super::MASK;
    (!stays && !same(kind, field, &new, old)).then(|| Edit { old: old.clone(), secret, ..Edit::set(field, new) })
}
