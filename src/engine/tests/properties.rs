//! What holds for any spec, tried on seeded random ones.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select, subsequence};
use proptest::test_runner::RngSeed;
use strum::IntoEnumIterator;

use super::simulation::requests;
use super::*;
use crate::engine::client::rotation::{ClientSecret, SecretStep};
use crate::engine::model::descriptor::Listing;
use crate::engine::model::selection::Selection;
use crate::engine::safety::loss;
use crate::keycloak::Path;

fn cases(cases: u32) -> ProptestConfig {
    ProptestConfig { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() }
}

fn any_names(names: &'static [&'static str]) -> impl Strategy<Value = Vec<&'static str>> {
    subsequence(names, 0..=names.len())
}

/// Objects with some of these names, and any `fields`.
fn some_of(names: &'static [&'static str], fields: impl Strategy<Value = Value>) -> impl Strategy<Value = Value> {
    (any_names(names), vec(fields, names.len())).prop_map(|(names, mut objects)| {
        names.iter().zip(&mut objects).for_each(|(name, object)| object["name"] = json!(name));
        json!(objects[..names.len()])
    })
}

fn any_text() -> impl Strategy<Value = Value> {
    select(vec![json!(null), json!(""), json!("a"), json!("ü/%.")])
}

fn any_roles() -> impl Strategy<Value = Value> {
    let role = (any_text(), any_names(&["x", "y"]))
        .prop_map(|(text, parts)| json!({"description": text, "composites": {"realm": parts}}));
    some_of(&["a", "b/c", "offline_access"], role)
}

fn any_groups(depth: u8) -> BoxedStrategy<Value> {
    let Some(below) = depth.checked_sub(1) else { return Just(json!([])).boxed() };
    let group = (any_names(&["view-profile"]), any_names(&["1", "2"]), any_groups(below)).prop_map(|(roles, values, groups)| {
        json!({"attributes": {"k.l": values}, "roles": {"client": {"account": roles}}, "subGroups": groups})
    });
    some_of(&["g", "h/i"], group).boxed()
}

fn any_realm() -> impl Strategy<Value = Value> {
    let settings = (any_text(), 0..3, any_text())
        .prop_map(|(name, lifespan, text)| json!({"displayName": name, "accessTokenLifespan": lifespan, "attributes": {"a": text}}));
    let scopes = some_of(&["own", "email"], any_text().prop_map(|text| json!({"description": text})));
    (settings, any_roles(), any_groups(3), scopes)
        .prop_map(|(settings, roles, groups, scopes)| json!({"settings": settings, "roles": roles, "groups": groups, "clientScopes": scopes}))
}

fn any_client() -> impl Strategy<Value = Value> {
    let (uris, scopes) =
        (any_names(&["https://a", "https://b"]), proptest::option::weighted(0.8, any_names(&["email", "profile"])));
    (any_text(), any::<Option<bool>>(), uris, scopes, any_roles()).prop_map(|(name, is_full, uris, scopes, roles)| {
        json!({"realmRef": {"name": "shop"}, "name": name, "fullScopeAllowed": is_full, "redirectUris": uris, "defaultClientScopes": scopes, "roles": roles})
    })
}

fn desired_realm(spec: Value) -> Desired {
    Desired::realm(&serde_json::from_value(spec).unwrap()).unwrap()
}

#[test]
fn any_series_of_specs_converges_in_one_round_each_with_no_drift() {
    proptest!(cases(100), |(series in vec((any_realm(), any_client()), 5))| {
        let (mut live, mut inventories) = (Live::new("shop", fresh("shop")), [Inventory::default(), Inventory::default()]);
        for (realm, client) in series {
            let client = Desired::client("web", &serde_json::from_value(client).unwrap()).unwrap();
            for (desired, inventory) in [desired_realm(realm), client].iter().zip(&mut inventories) {
                prop_assert!(converge(desired, inventory, &mut live).iter().all(|change| !change.drift));
            }
        }
    });
}

#[test]
fn an_empty_spec_after_any_other_leaves_the_realm_as_it_was() {
    proptest!(cases(100), |(spec in any_realm())| {
        let (mut live, mut inventory) = (Live::new("shop", fresh("shop")), Inventory::default());
        live.objects.insert(Address::top(Kind::Role, "by hand"), Fields::new());
        let mut before = live.objects.clone();
        converge(&desired_realm(spec), &mut inventory, &mut live);
        converge(&desired_realm(json!({})), &mut inventory, &mut live);
        for fields in live.objects.values_mut().chain(before.values_mut()) {
            fields.retain(|field, value| value != "" || field.contains("Policy"));
        }
        prop_assert!(live.objects == before && inventory.0.len() == 1);
    });
}

#[test]
fn whatever_is_undone_in_keycloak_comes_back_as_drift() {
    proptest!(cases(100), |(spec in any_realm())| {
        let (mut live, mut inventory) = (shop("roles: {realm: [{name: x}, {name: 'y'}]}"), Inventory::default());
        let (before, desired) = (live.objects.clone(), desired_realm(spec));
        let first = converge(&desired, &mut inventory, &mut live);
        live.objects = before;
        let second = converge(&desired, &mut inventory, &mut live);
        prop_assert!(second.iter().all(|change| change.drift));
        prop_assert!(first.iter().map(Change::to_string).eq(second.iter().map(Change::to_string)));
    });
}

/// Any JSON, with the names that Keycloak's has.
fn any_json(sound: &Value) -> impl Strategy<Value = Value> + use<> {
    let name = select(Vec::from_iter(sound.to_string().split('"').skip(1).step_by(2).map(str::to_owned)));
    let number = select(vec![i64::MIN, -1, 0, i64::MAX]).prop_map(|number| number.to_string());
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map_into(),
        number.prop_map_into(),
        name.clone().prop_map_into()
    ];
    leaf.prop_recursive(4, 64, 5, move |inner| {
        prop_oneof![
            vec(inner.clone(), 0..4).prop_map_into(),
            vec((name.clone(), inner), 0..6).prop_map(Value::from_iter)
        ]
    })
}

/// The JSON pointer of every part of `value`.
fn pointers(value: &Value) -> Vec<String> {
    let items = value.as_array().into_iter().flatten().enumerate().map(|(index, item)| (index.to_string(), item));
    let fields = value.as_object().into_iter().flatten().map(|(name, item)| (name.replace('/', "~1"), item));
    let below = items
        .chain(fields)
        .flat_map(|(step, item)| pointers(item).into_iter().map(move |rest| format!("/{step}{rest}")));
    below.chain([String::new()]).collect()
}

#[test]
fn no_reply_panics_a_reader_a_comparison_or_a_write() {
    let sound: Value = yaml(include_str!("every-kind.yaml"));
    let realm_spec = yaml(include_str!("../../../tests/data/whole-realm.yaml"));
    let client_spec =
        yaml(&format!("realmRef: {{name: shop}}\n{}", include_str!("../../../tests/data/whole-client.yaml")));
    let (places, scripts) = (pointers(&sound), std::cell::Cell::new(0));
    proptest!(cases(200), |(damage in vec(any::<Index>(), 0..30), replies in vec(any_json(&sound), 50), fetches_more: bool)| {
        let (mut export, selection) = (sound.clone(), Selection::everything(&["ann".into()]));
        let mut replies = replies.into_iter().cycle();
        let mut reply = || replies.next().unwrap();
        for place in damage {
            export.pointer_mut(place.get::<String>(&places)).into_iter().for_each(|part| *part = reply());
        }
        for kind in Kind::iter().filter(|_| fetches_more) {
            let Listing::Requests(fetches) = kind.descriptor().listing else { continue };
            for fetch in fetches(&Path::realm("shop"), &export, &selection) {
                (fetch.merge)(&mut export, reply());
            }
        }
        let mut live = Live::new("shop", export);
        live.fold_in(serde_json::value::to_raw_value(&reply()).unwrap());
        for desired in [Desired::realm(&realm_spec), Desired::client("web", &client_spec)] {
            let desired = with_secrets(desired.unwrap(), "s");
            let mut inventory = Inventory(live.objects.keys().map(|it| (it.clone(), Default::default())).collect());
            let found = diff(&desired, &mut inventory, &live);
            loss::exposures(&found, &desired, &inventory, &live);
            for change in found.changes() {
                scripts.set(scripts.get() + usize::from(requests(&live, &desired, &change, |_| reply()).is_ok()));
            }
        }
    });
    assert!(scripts.get() > 5000, "only {scripts:?} writes were tried");
}

#[test]
fn the_held_secret_works_after_every_step_of_a_rotation_however_long_the_operator_is_away() {
    let (client, rotation) = (Address::top(Kind::Client, "web"), json!({"period": "100s", "overlap": "30s"}));
    proptest!(cases(200), |(pauses in vec(select(vec![0, 1, 29, 500]), 60))| {
        let (mut live, mut now) = (Live::new("shop", Value::Null), 1000);
        live.objects.insert(client.clone(), [("secret".to_owned(), json!("first"))].into());
        let mut credentials =
            ClientSecret { rotation: serde_json::from_value(rotation.clone()).unwrap(), ..ClientSecret::default() };
        let mut replaced = Vec::new();
        for (step, pause) in pauses.into_iter().enumerate() {
            match credentials.step(&client, &live, now, format!("secret {step}")) {
                SecretStep::Publish(secret) => replaced.extend(
                    credentials.published.replace(secret.clone()).filter(|old| *old != secret).map(|old| (old, now)),
                ),
                SecretStep::Write(change) | SecretStep::Stage(change) => apply(&mut live, &change),
            }
            if live.text(&client, "attributes.k8s.bnerd.com/rotating").is_none() {
                live.objects
                    .values_mut()
                    .for_each(|fields| fields.retain(|field, _| !field.contains("client.secret.rotated")));
            }
            now += pause;
            let until = live
                .text(&client, "attributes.client.secret.rotated.expiration.time")
                .map_or(0, |time| time.parse().unwrap());
            let second = live.text(&client, "attributes.client.secret.rotated").filter(|_| now <= until);
            let works = |secret: &str| [live.text(&client, "secret"), second].contains(&Some(secret));
            assert!(works(credentials.published.as_ref().unwrap()));
            assert!(replaced.iter().all(|(old, since)| now > since + 30 || works(old)));
        }
        assert!(replaced.len() > 2);
    });
}

#[test]
fn each_request_brings_one_new_secret_and_a_revoked_one_never_works_again() {
    // Another request may come before the last one is done.
    proptest!(cases(500), |(rounds in vec((any::<bool>(), select(vec![1, 2, 9, 9])), 6))| {
        let (client, mut live) = (web(), Live::new("shop", Value::Null));
        live.objects.insert(client.clone(), [("secret".to_owned(), json!("first"))].into());
        let (mut credentials, mut dead) =
            (ClientSecret { published: Some("first".into()), ..Default::default() }, Vec::new());
        let mut fresh = (0..).map(|number| format!("secret {number}"));
        for (round, (revokes, steps)) in rounds.into_iter().enumerate() {
            let before = credentials.published.clone().unwrap();
            credentials.request = Some(format!("{}{round}", if revokes { "revoke-" } else { "" }));
            let valid = |live: &Live| {
                ["secret", "attributes.client.secret.rotated"].map(|it| live.text(&client, it).map(str::to_owned))
            };
            dead.extend(valid(&live).into_iter().flatten().filter(|_| revokes));
            let mut history = vec![before.clone()];
            for _ in 0..steps {
                match credentials.step(&client, &live, 1000, fresh.next().unwrap()) {
                    SecretStep::Publish(secret) => history.push(credentials.published.insert(secret).clone()),
                    SecretStep::Write(change) | SecretStep::Stage(change) => apply(&mut live, &change),
                }
                assert!(valid(&live).iter().flatten().all(|secret| !dead.contains(secret)));
                let published = credentials.published.as_ref().unwrap();
                assert!(valid(&live).contains(&credentials.published) || dead.contains(published));
            }
            history.dedup();
            if steps == 9 {
                assert_eq!(credentials.fulfilled_request(&client, &live), credentials.request.as_deref());
                assert_eq!(history.len(), 2);
                for restored in dead.iter().rev().take(3).cloned() {
                    let from_backup = ClientSecret { published: Some(restored), ..Default::default() };
                    let step = from_backup.step(&client, &live, 1000, String::new());
                    assert!(matches!(step, SecretStep::Publish(secret) if secret == history[1]));
                }
            }
        }
    });
}
