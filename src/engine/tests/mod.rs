//! The engine against a Keycloak that keeps whatever it is told.

mod bodies;
mod changes;
mod converging;
mod flows;
mod input;
mod keys;
mod layers;
mod names;
mod next_keycloak;
mod ownership;
mod properties;
mod reading;
mod removals;
mod secrets;
mod simulation;
mod teams;
mod tenants;
mod undeclared;

use serde_json::{Value, json};

use crate::api::Key;
use crate::engine::model::Fields;
use crate::engine::model::address::Address;
use crate::engine::model::change::{Action, Change, Edit};
use crate::engine::model::desired::{Desired, SecretValue};
use crate::engine::model::fresh::export as fresh;
use crate::engine::model::inventory::Inventory;
use crate::engine::model::kind::Kind;
use crate::engine::model::live::Live;
use crate::engine::model::problem::{Cause, Problem};
use crate::engine::reconcile::declaration::{Declaration, Past};
use crate::engine::sync::diff::{Diff, diff};

const NONE: [&str; 0] = [];

#[track_caller]
fn yaml<T: serde::de::DeserializeOwned>(text: &str) -> T {
    serde_json::from_value(serde_saphyr::from_str(text).unwrap()).unwrap()
}

fn web() -> Address {
    Address::top(Kind::Client, "web")
}

fn realm(spec: &str) -> Desired {
    Desired::realm(&yaml(&format!("{{{spec}}}"))).unwrap()
}

fn client_spec(spec: &str) -> crate::api::client::ClientSpec {
    yaml(&format!("{{realmRef: {{name: shop, namespace: shop}}, {spec}}}"))
}

fn client(spec: &str) -> Desired {
    Desired::client("web", &client_spec(spec)).unwrap()
}

/// The resource shop/web.
fn declaration(spec: &str) -> Declaration {
    Declaration::client(&Key::new("shop", "web"), &client_spec(spec), &Default::default(), Past::default()).unwrap()
}

/// Every Secret holds `text`.
fn with_secrets(mut desired: Desired, text: &str) -> Desired {
    desired.secrets().for_each(|(_, value)| *value = Ok(SecretValue { text: text.into(), version: text.into() }));
    desired
}

/// A new realm, and `more` in the format of an export.
fn shop(more: &str) -> Live {
    let mut live = Live::new("shop", fresh("shop"));
    for (address, fields) in Live::new("shop", yaml(&format!("{{{more}}}"))).objects {
        live.objects.entry(address).or_default().extend(fields);
    }
    live
}

impl Diff {
    fn changes(self) -> Vec<Change> {
        self.writes.into_iter().chain(self.removals).collect()
    }
}

fn lines(changes: &[Change]) -> Vec<String> {
    let line = |change: &Change| {
        let edits: String = change.edits.iter().map(|edit| format!(" {}={}", edit.field, edit.new)).collect();
        let drift = if change.drift { "drift: " } else { "" };
        format!("{drift}{} {}{edits}", change.action, change.address).replace('"', "")
    };
    changes.iter().map(line).collect()
}

/// The changes for the last of `specs`, once the others have been applied in turn.
fn after<const N: usize>(mut live: Live, specs: [Desired; N]) -> Vec<String> {
    let (mut inventory, (last, earlier)) = (Inventory::default(), specs.split_last().unwrap());
    for desired in earlier {
        converge(desired, &mut inventory, &mut live);
    }
    lines(&diff(last, &mut inventory, &live).changes())
}

#[track_caller]
fn assert_refused<T>(outcome: Result<T, Problem>, cause: Cause, part: &str) {
    let problem = outcome.err().unwrap_or_else(|| panic!("nothing says {part:?}"));
    assert!(problem.cause == cause && problem.message.contains(part), "{problem:?} lacks {part:?}");
}

fn apply(live: &mut Live, change: &Change) {
    if change.action == Action::Remove {
        live.objects.retain(|address, _| !address.is_within(&change.address));
        return;
    }
    let fields = live.objects.entry(change.address.clone()).or_default();
    fields.extend(change.edits.iter().map(|edit| (edit.field.clone(), edit.new.clone())));
    fields.retain(|_, value| !value.is_null());
}

/// Returns the changes of the first round, after which there must be none.
fn converge(desired: &Desired, inventory: &mut Inventory, live: &mut Live) -> Vec<Change> {
    let changes = diff(desired, inventory, live).changes();
    for change in &changes {
        apply(live, change);
        inventory.record(change);
    }
    let again: Vec<_> = diff(desired, inventory, live).changes().iter().map(Change::to_string).collect();
    assert_eq!(again, [""; 0]);
    *inventory = serde_json::from_value(json!(inventory)).unwrap();
    changes
}
