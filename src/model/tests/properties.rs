//! What holds for any spec, tried on seeded random ones.

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use super::*;
use crate::model::credentials::{Credentials, Step};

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

fn any_realm(rng: &mut StdRng) -> Wanted {
    let settings = json!({"displayName": any_text(rng), "accessTokenLifespan": rng.random_range(0..3), "attributes": {"a": any_text(rng)}});
    let scopes = some_of(rng, &["own", "email"], |rng, name| json!({"name": name, "description": any_text(rng)}));
    let spec =
        json!({"settings": settings, "roles": any_roles(rng), "groups": any_groups(rng, 3), "clientScopes": scopes});
    Wanted::realm(&serde_json::from_value(spec).unwrap()).unwrap()
}

fn any_client(rng: &mut StdRng) -> Wanted {
    let spec = json!({
        "realmRef": {"name": "shop"},
        "name": any_text(rng),
        "fullScopeAllowed": rng.random_bool(0.5).then(|| rng.random_bool(0.5)),
        "redirectUris": any_names(rng, &["https://a", "https://b"]),
        "defaultClientScopes": rng.random_bool(0.8).then(|| any_names(rng, &["email", "profile"])),
        "roles": any_roles(rng),
    });
    Wanted::client("web", &serde_json::from_value(spec).unwrap()).unwrap()
}

#[test]
fn any_series_of_specs_converges_in_one_round_each_with_no_drift() {
    for seed in 0..100 {
        let mut rng = StdRng::seed_from_u64(seed);
        let (mut live, mut ledgers) = (Live::new("shop", fresh_realm("shop")), [Ledger::default(), Ledger::default()]);
        for _ in 0..5 {
            for (wanted, ledger) in [any_realm(&mut rng), any_client(&mut rng)].iter().zip(&mut ledgers) {
                assert!(converge(wanted, ledger, &mut live).iter().all(|change| !change.drift), "seed {seed}");
            }
        }
    }
}

#[test]
fn an_empty_spec_after_any_other_leaves_the_realm_as_it_was() {
    for seed in 0..100 {
        let (mut live, mut ledger) = (Live::new("shop", fresh_realm("shop")), Ledger::default());
        live.objects.insert(Address::top(Kind::Role, "by hand"), Fields::new());
        let before = live.objects.clone();
        converge(&any_realm(&mut StdRng::seed_from_u64(seed)), &mut ledger, &mut live);
        converge(&Wanted::realm(&Default::default()).unwrap(), &mut ledger, &mut live);
        live.objects
            .values_mut()
            .for_each(|fields| fields.retain(|field, value| value != "" || field.contains("Policy")));
        let mut before = before;
        before.values_mut().for_each(|fields| fields.retain(|field, value| value != "" || field.contains("Policy")));
        assert!(live.objects == before, "seed {seed}");
        assert_eq!(ledger.0.len(), 1);
    }
}

#[test]
fn whatever_is_undone_in_keycloak_comes_back_as_drift() {
    for seed in 0..100 {
        let (mut live, mut ledger) = (Live::new("shop", fresh_realm("shop")), Ledger::default());
        let (before, wanted) = (live.objects.clone(), any_realm(&mut StdRng::seed_from_u64(seed)));
        let first = converge(&wanted, &mut ledger, &mut live);
        live.objects = before;
        let second = converge(&wanted, &mut ledger, &mut live);
        assert!(second.iter().all(|change| change.drift));
        assert!(first.iter().map(Change::to_string).eq(second.iter().map(Change::to_string)), "seed {seed}");
    }
}

#[test]
fn the_held_secret_works_after_every_step_of_a_rotation_however_long_the_operator_is_away() {
    let (client, rotation) = (Address::top(Kind::Client, "web"), json!({"period": "100s", "overlap": "30s"}));
    for seed in 0..200 {
        let (mut rng, mut live, mut now) = (StdRng::seed_from_u64(seed), Live::new("shop", Value::Null), 1000);
        live.objects.insert(client.clone(), [("secret".to_owned(), json!("first"))].into());
        let mut credentials = Credentials { held: None, rotation: serde_json::from_value(rotation.clone()).unwrap() };
        let mut replaced = Vec::new();
        for step in 0..60 {
            match credentials.step(&client, &live, now, format!("secret {step}")) {
                Step::Publish(secret) => replaced.extend(
                    credentials.held.replace(secret.clone()).filter(|old| *old != secret).map(|old| (old, now)),
                ),
                Step::Write(change) | Step::Stage(change) => apply(&mut live, &change),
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
