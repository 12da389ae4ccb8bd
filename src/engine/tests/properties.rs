//! What holds for any spec, tried on seeded random ones.

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use strum::IntoEnumIterator;

use super::simulation::requests;
use super::*;
use crate::engine::client::rotation::{ClientSecret, SecretStep};
use crate::engine::model::descriptor::Listing;
use crate::engine::model::selection::Selection;
use crate::engine::safety::loss;
use crate::keycloak::Path;

fn some_of(rng: &mut StdRng, names: &[&str], mut make: impl FnMut(&mut StdRng, &str) -> Value) -> Value {
    let chosen: Vec<_> = names.iter().filter(|_| rng.random_bool(0.5)).collect();
    chosen.into_iter().map(|name| make(rng, name)).collect()
}

fn any_names(rng: &mut StdRng, names: &[&str]) -> Value {
    some_of(rng, names, |_, name| json!(name))
}

fn any_text(rng: &mut StdRng) -> Value {
    [json!(null), json!(""), json!("a"), json!("ü/%.")][rng.random_range(0..4)].clone()
}

fn any_roles(rng: &mut StdRng) -> Value {
    some_of(
        rng,
        &["a", "b/c", "offline_access"],
        |rng, name| json!({"name": name, "description": any_text(rng), "composites": {"realm": any_names(rng, &["x", "y"])}}),
    )
}

fn any_groups(rng: &mut StdRng, depth: u8) -> Value {
    some_of(rng, &["g", "h/i"][..2 * usize::from(depth > 0)], |rng, name| {
        let roles = json!({"client": {"account": any_names(rng, &["view-profile"])}});
        json!({"name": name, "attributes": {"k.l": any_names(rng, &["1", "2"])}, "roles": roles, "subGroups": any_groups(rng, depth - 1)})
    })
}

fn any_realm(rng: &mut StdRng) -> Desired {
    let settings = json!({"displayName": any_text(rng), "accessTokenLifespan": rng.random_range(0..3), "attributes": {"a": any_text(rng)}});
    let scopes = some_of(rng, &["own", "email"], |rng, name| json!({"name": name, "description": any_text(rng)}));
    let spec =
        json!({"settings": settings, "roles": any_roles(rng), "groups": any_groups(rng, 3), "clientScopes": scopes});
    Desired::realm(&serde_json::from_value(spec).unwrap()).unwrap()
}

fn any_client(rng: &mut StdRng) -> Desired {
    let spec = json!({
        "realmRef": {"name": "shop"},
        "name": any_text(rng),
        "fullScopeAllowed": rng.random_bool(0.5).then(|| rng.random_bool(0.5)),
        "redirectUris": any_names(rng, &["https://a", "https://b"]),
        "defaultClientScopes": rng.random_bool(0.8).then(|| any_names(rng, &["email", "profile"])),
        "roles": any_roles(rng),
    });
    Desired::client("web", &serde_json::from_value(spec).unwrap()).unwrap()
}

#[test]
fn any_series_of_specs_converges_in_one_round_each_with_no_drift() {
    for seed in 0..100 {
        let mut rng = StdRng::seed_from_u64(seed);
        let (mut live, mut inventorys) =
            (Live::new("shop", fresh("shop")), [Inventory::default(), Inventory::default()]);
        for _ in 0..5 {
            for (desired, inventory) in [any_realm(&mut rng), any_client(&mut rng)].iter().zip(&mut inventorys) {
                assert!(converge(desired, inventory, &mut live).iter().all(|change| !change.drift), "seed {seed}");
            }
        }
    }
}

#[test]
fn an_empty_spec_after_any_other_leaves_the_realm_as_it_was() {
    for seed in 0..100 {
        let (mut live, mut inventory) = (Live::new("shop", fresh("shop")), Inventory::default());
        live.objects.insert(Address::top(Kind::Role, "by hand"), Fields::new());
        let before = live.objects.clone();
        converge(&any_realm(&mut StdRng::seed_from_u64(seed)), &mut inventory, &mut live);
        converge(&Desired::realm(&Default::default()).unwrap(), &mut inventory, &mut live);
        live.objects
            .values_mut()
            .for_each(|fields| fields.retain(|field, value| value != "" || field.contains("Policy")));
        let mut before = before;
        before.values_mut().for_each(|fields| fields.retain(|field, value| value != "" || field.contains("Policy")));
        assert!(live.objects == before, "seed {seed}");
        assert_eq!(inventory.0.len(), 1);
    }
}

#[test]
fn whatever_is_undone_in_keycloak_comes_back_as_drift() {
    for seed in 0..100 {
        let (mut live, mut inventory) = (shop("roles: {realm: [{name: x}, {name: 'y'}]}"), Inventory::default());
        let (before, desired) = (live.objects.clone(), any_realm(&mut StdRng::seed_from_u64(seed)));
        let first = converge(&desired, &mut inventory, &mut live);
        live.objects = before;
        let second = converge(&desired, &mut inventory, &mut live);
        assert!(second.iter().all(|change| change.drift));
        assert!(first.iter().map(Change::to_string).eq(second.iter().map(Change::to_string)), "seed {seed}");
    }
}

/// Any JSON, with the names that Keycloak's has.
fn any_json(rng: &mut StdRng, names: &[String], depth: u8) -> Value {
    let name = |rng: &mut StdRng| names[rng.random_range(0..names.len())].clone();
    match rng.random_range(0..if depth == 0 { 4 } else { 7 }) {
        0 => Value::Null,
        1 => json!(rng.random_bool(0.5)),
        2 => json!([i64::MIN, -1, 0, i64::MAX][rng.random_range(0..4)].to_string()),
        3 => json!(name(rng)),
        4 => (0..rng.random_range(0..4)).map(|_| any_json(rng, names, depth - 1)).collect(),
        _ => (0..rng.random_range(0..6)).map(|_| (name(rng), any_json(rng, names, depth - 1))).collect(),
    }
}

/// Replaces some parts of `value`, at any depth.
fn damage(rng: &mut StdRng, names: &[String], value: &mut Value) {
    match value {
        _ if rng.random_bool(0.06) => *value = any_json(rng, names, 3),
        Value::Array(items) => items.iter_mut().for_each(|item| damage(rng, names, item)),
        Value::Object(map) => map.values_mut().for_each(|item| damage(rng, names, item)),
        _ => {}
    }
}

#[test]
fn no_reply_panics_a_reader_a_comparison_or_a_write() {
    let sound: Value = yaml(include_str!("every-kind.yaml"));
    let names: Vec<_> = sound.to_string().split('"').skip(1).step_by(2).map(str::to_owned).collect();
    let realm_spec = yaml(include_str!("../../../tests/data/whole-realm.yaml"));
    let client_spec =
        yaml(&format!("realmRef: {{name: shop}}\n{}", include_str!("../../../tests/data/whole-client.yaml")));
    let mut scripts = 0;
    for seed in 0..200 {
        let (mut rng, mut export, selection) =
            (StdRng::seed_from_u64(seed), sound.clone(), Selection::everything(&["ann".into()]));
        damage(&mut rng, &names, &mut export);
        for kind in Kind::iter() {
            let Listing::Requests(fetches) = kind.descriptor().listing else { continue };
            for fetch in fetches(&Path::realm("shop"), &export, &selection).into_iter().filter(|_| seed % 2 == 0) {
                (fetch.merge)(&mut export, any_json(&mut rng, &names, 4));
            }
        }
        let mut live = Live::new("shop", export);
        live.fold_in(serde_json::value::to_raw_value(&any_json(&mut rng, &names, 3)).unwrap());
        for desired in [Desired::realm(&realm_spec), Desired::client("web", &client_spec)] {
            let desired = with_secrets(desired.unwrap(), "s");
            let mut inventory =
                Inventory(live.objects.keys().map(|address| (address.clone(), Default::default())).collect());
            let found = diff(&desired, &mut inventory, &live);
            loss::exposures(&found, &desired, &inventory, &live);
            for change in found.changes() {
                scripts += usize::from(requests(&live, &desired, &change, |_| any_json(&mut rng, &names, 3)).is_ok());
            }
        }
    }
    assert!(scripts > 5000, "only {scripts} writes were tried");
}

#[test]
fn the_held_secret_works_after_every_step_of_a_rotation_however_long_the_operator_is_away() {
    let (client, rotation) = (Address::top(Kind::Client, "web"), json!({"period": "100s", "overlap": "30s"}));
    for seed in 0..200 {
        let (mut rng, mut live, mut now) = (StdRng::seed_from_u64(seed), Live::new("shop", Value::Null), 1000);
        live.objects.insert(client.clone(), [("secret".to_owned(), json!("first"))].into());
        let mut credentials =
            ClientSecret { rotation: serde_json::from_value(rotation.clone()).unwrap(), ..ClientSecret::default() };
        let mut replaced = Vec::new();
        for step in 0..60 {
            match credentials.step(&client, &live, now, format!("secret {step}")) {
                SecretStep::Publish(secret) => replaced.extend(
                    credentials.held.replace(secret.clone()).filter(|old| *old != secret).map(|old| (old, now)),
                ),
                SecretStep::Write(change) | SecretStep::Stage(change) => apply(&mut live, &change),
            }
            if live.text(&client, "attributes.k8s.bnerd.com/rotating").is_none() {
                live.objects
                    .values_mut()
                    .for_each(|fields| fields.retain(|field, _| !field.contains("client.secret.rotated")));
            }
            now += [0, 1, 29, 500][rng.random_range(0..4)];
            let until = live
                .text(&client, "attributes.client.secret.rotated.expiration.time")
                .map_or(0, |time| time.parse().unwrap());
            let second = live.text(&client, "attributes.client.secret.rotated").filter(|_| now <= until);
            let works = |secret: &str| [live.text(&client, "secret"), second].contains(&Some(secret));
            assert!(works(credentials.held.as_ref().unwrap()), "seed {seed}");
            assert!(replaced.iter().all(|(old, since)| now > since + 30 || works(old)), "seed {seed}");
        }
        assert!(replaced.len() > 2);
    }
}

#[test]
fn each_request_brings_one_new_secret_and_a_revoked_one_never_works_again() {
    for seed in 0..500 {
        let (client, mut rng, mut live) = (web(), StdRng::seed_from_u64(seed), Live::new("shop", Value::Null));
        live.objects.insert(client.clone(), [("secret".to_owned(), json!("first"))].into());
        let (mut credentials, mut dead) =
            (ClientSecret { held: Some("first".into()), ..Default::default() }, Vec::new());
        let mut fresh = (0..).map(|number| format!("secret {number}"));
        for round in 0..6 {
            let (revokes, before) = (rng.random_bool(0.5), credentials.held.clone().unwrap());
            credentials.request = Some(format!("{}{round}", if revokes { "revoke-" } else { "" }));
            let valid = |live: &Live| {
                ["secret", "attributes.client.secret.rotated"].map(|it| live.text(&client, it).map(str::to_owned))
            };
            dead.extend(valid(&live).into_iter().flatten().filter(|_| revokes));
            // Another request may come before this one is done.
            let (steps, mut published) = ([1, 2, 9, 9][rng.random_range(0..4)], vec![before.clone()]);
            for _ in 0..steps {
                match credentials.step(&client, &live, 1000, fresh.next().unwrap()) {
                    SecretStep::Publish(secret) => published.push(credentials.held.insert(secret).clone()),
                    SecretStep::Write(change) | SecretStep::Stage(change) => apply(&mut live, &change),
                }
                assert!(valid(&live).iter().flatten().all(|secret| !dead.contains(secret)), "seed {seed}");
                let held = credentials.held.as_ref().unwrap();
                assert!(valid(&live).contains(&credentials.held) || dead.contains(held), "seed {seed}");
            }
            published.dedup();
            if steps == 9 {
                assert_eq!(
                    credentials.fulfilled_request(&client, &live),
                    credentials.request.as_deref(),
                    "seed {seed}"
                );
                assert_eq!(published.len(), 2, "seed {seed}");
                for restored in dead.iter().rev().take(3).cloned() {
                    let from_backup = ClientSecret { held: Some(restored), ..Default::default() };
                    let step = from_backup.step(&client, &live, 1000, String::new());
                    assert!(matches!(step, SecretStep::Publish(secret) if secret == published[1]), "seed {seed}");
                }
            }
        }
    }
}
