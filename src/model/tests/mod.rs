//! The model against a Keycloak that keeps whatever it is told.

mod bodies;
mod changes;
mod input;
mod ownership;
mod properties;
mod reading;
mod secrets;

use serde_json::{Value, json};

use super::Fields;
use super::address::{Address, Kind};
use super::change::{Action, Change, Edit};
use super::defaults::fresh_realm;
use super::diff::diff;
use super::ledger::Ledger;
use super::live::Live;
use super::problem::{Problem, Reason};
use super::subject::{Past, Subject};
use super::wanted::{SecretValue, Wanted};
use crate::api::Key;

const NONE: [&str; 0] = [];

#[track_caller]
fn yaml<T: serde::de::DeserializeOwned>(text: &str) -> T {
    serde_json::from_value(serde_saphyr::from_str(text).unwrap()).unwrap()
}

fn web() -> Address {
    Address::top(Kind::Client, "web")
}

fn realm(spec: &str) -> Wanted {
    Wanted::realm(&yaml(&format!("{{{spec}}}"))).unwrap()
}

fn client_spec(spec: &str) -> crate::api::client::ClientSpec {
    yaml(&format!("{{realmRef: {{name: shop, namespace: shop}}, {spec}}}"))
}

fn client(spec: &str) -> Wanted {
    Wanted::client("web", &client_spec(spec)).unwrap()
}

/// The resource shop/web.
fn subject(spec: &str) -> Subject {
    Subject::client(&Key::new("shop", "web"), &client_spec(spec), &Default::default(), Past::default()).unwrap()
}

/// Every Secret holds `text`.
fn with_secrets(mut wanted: Wanted, text: &str) -> Wanted {
    wanted.secrets().for_each(|(_, value)| *value = Ok(SecretValue { text: text.into(), version: text.into() }));
    wanted
}

/// A new realm, and `more` in the format of an export.
fn shop(more: &str) -> Live {
    let mut live = Live::new("shop", fresh_realm("shop"));
    for (address, fields) in Live::new("shop", yaml(&format!("{{{more}}}"))).objects {
        live.objects.entry(address).or_default().extend(fields);
    }
    live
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
fn after<const N: usize>(mut live: Live, specs: [Wanted; N]) -> Vec<String> {
    let (mut ledger, (last, earlier)) = (Ledger::default(), specs.split_last().unwrap());
    for wanted in earlier {
        converge(wanted, &mut ledger, &mut live);
    }
    lines(&diff(last, &mut ledger, &live).changes)
}

#[track_caller]
fn assert_refused<T>(outcome: Result<T, Problem>, reason: Reason, part: &str) {
    let problem = outcome.err().unwrap_or_else(|| panic!("nothing says {part:?}"));
    assert!(problem.reason == reason && problem.message.contains(part), "{problem:?} lacks {part:?}");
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
fn converge(wanted: &Wanted, ledger: &mut Ledger, live: &mut Live) -> Vec<Change> {
    let changes = diff(wanted, ledger, live).changes;
    for change in &changes {
        apply(live, change);
        ledger.record(change);
    }
    let again: Vec<_> = diff(wanted, ledger, live).changes.iter().map(Change::to_string).collect();
    assert_eq!(again, [""; 0]);
    *ledger = serde_json::from_value(json!(ledger)).unwrap();
    changes
}
