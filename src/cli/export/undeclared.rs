//! Prints what no resource declares, as the parts to add to the specs.

use serde_json::{Value, json};

use super::drafts::Exporter;
use super::placeholders::Placeholders;
use super::{RealmSource, document, print};
use crate::api::Key;
use crate::api::client::ClientSpec;
use crate::engine::model::address::Address;
use crate::engine::model::json::{take, text};
use crate::engine::model::kind::Kind;
use crate::engine::safety::undeclared::Undeclared;

/// Returns the YAML that would declare `found`, with the values from `export`. Empty if nothing was found.
pub fn undeclared(realm: &Key, export: Value, found: &[Undeclared]) -> anyhow::Result<String> {
    if found.is_empty() {
        return Ok(String::new());
    }
    let mut exporter = Exporter::new(json!({}));
    exporter.only = Some(found.to_vec());
    let source =
        RealmSource { origin: realm.to_string(), is_file: false, export, placeholders: Placeholders::default() };
    let (mut of_realm, clients) = exporter.export(source);
    let mut parts = String::new();
    ["realmName", "adopt"].iter().for_each(|field| drop(take(&mut of_realm.spec, field)));
    if of_realm.spec != json!({}) {
        parts += &format!("# Add to the KeycloakRealm {realm}:\n{}", document(&json!({"spec": of_realm.spec}))?);
    }
    for mut client in clients {
        let root = Address::top(Kind::Client, text(&client.spec["clientId"]));
        client.spec["realmRef"] = json!({"name": realm.name});
        if found.iter().any(|it| it.address == root && it.field.is_none()) {
            parts +=
                &format!("# A new resource:\n{}", print::<ClientSpec>("KeycloakClient", &client, &mut exporter.notes)?);
        } else {
            ["clientId", "realmRef", "adopt"].iter().for_each(|field| drop(take(&mut client.spec, field)));
            let heading = format!("# Add to the KeycloakClient of the {root}, or to a new one with adopt: true:");
            parts += &format!("{heading}\n{}", document(&json!({"spec": client.spec}))?);
        }
    }
    let listed = found.iter().map(|it| format!("{} {it}", if it.risk.is_some() { '!' } else { '?' }));
    let comments = listed.chain(exporter.notes.iter().map(|note| format!("note: {note}")));
    let comments = String::from_iter(comments.map(|line| format!("# {}\n", line.replace(['\n', '\r'], " "))));
    Ok(format!("# Not declared in the KeycloakRealm {realm}. A line with ! weakens security.\n{comments}{parts}"))
}
