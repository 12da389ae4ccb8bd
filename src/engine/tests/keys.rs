//! Rotation of a realm's keys.

use super::simulation::{Simulation, realm_declaration};
use super::*;

const DAY: i64 = 86_400;
const HOUR: i64 = 3600;

/// Makes the steps that are due at `now`. Returns the keys that sign or verify.
fn keys_at(realm: &mut Simulation, spec: &str, request: &str, now: i64) -> Vec<String> {
    let mut declaration = realm_declaration(spec);
    declaration.keys.request = Some(request.to_owned()).filter(|it| !it.is_empty());
    for round in 0.. {
        let Some(step) = declaration.key_steps(&realm.live, now).into_iter().next() else { break };
        assert!(round < 20, "{step}");
        realm.store(&step);
        apply(&mut realm.live, &step);
    }
    let providers = realm.live.children(&Address::REALM, Kind::KeyProvider).map(Address::name);
    let signing = providers.filter(|name| !name.contains("enc") && !name.contains("aes"));
    signing.map(|name| Vec::from_iter(name.trim_start_matches("k8s.bnerd.com-").split(' ').take(3)).join(" ")).collect()
}

#[test]
fn a_key_is_published_then_signs_and_the_old_one_verifies_until_all_that_it_signed_has_expired() {
    let mut realm = Simulation::new("clients: [{clientId: web, attributes: {access.token.lifespan: '172800'}}]");
    let mut at = |now| keys_at(&mut realm, "keyRotation: {period: 10d}", "", now)[1..].join(", ");
    assert_eq!(at(0), "RS256 since 0");
    assert_eq!(at(10 * DAY - 2 * HOUR - 1), "RS256 since 0");
    assert_eq!(at(10 * DAY - 2 * HOUR), "RS256 from 864000, RS256 since 0");
    assert_eq!(at(10 * DAY), "RS256 since 864000, RS256 until 1036800");
    assert_eq!(at(12 * DAY), "RS256 since 864000");
    // An operator that was away gives consumers their time all the same.
    assert_eq!(at(100 * DAY), "RS256 from 8647200, RS256 since 864000");
}

#[test]
fn a_request_rotates_once_and_a_revocation_leaves_no_old_key() {
    let mut realm = Simulation::new("");
    assert_eq!(keys_at(&mut realm, "", "", 0), ["hmac-generated-hs512", "rsa-generated"]);
    assert_eq!(keys_at(&mut realm, "", "a", 0)[1..], ["RS256 from 7200", "RS256 since 0"]);
    assert_eq!(keys_at(&mut realm, "", "a", DAY)[1..], ["RS256 since 86400", "RS256 until 122400"]);
    for now in [DAY + 1, DAY + 2] {
        assert_eq!(keys_at(&mut realm, "", "revoke", now), ["HS512 since 86401", "RS256 since 86401"]);
    }
}

#[test]
fn a_declared_key_and_one_that_saml_may_pin_stay() {
    let untouched = ["hmac-generated-hs512", "rsa-generated"];
    let declared = "keyRotation: {period: 1d}, keyProviders: [{name: rsa-generated, providerId: rsa-generated}]";
    assert_eq!(keys_at(&mut Simulation::new(""), declared, "a", 0), untouched);
    for saml in ["clients: [{clientId: a, protocol: saml}]", "identityProviders: [{alias: a, providerId: saml}]"] {
        let mut realm = Simulation::new(saml);
        assert_eq!(keys_at(&mut realm, "keyRotation: {period: 1d}", "a", 0), untouched);
        let allowed = keys_at(&mut realm, "keyRotation: {includeSaml: true}", "a", 0);
        assert_eq!(allowed[1..], ["RS256 from 7200", "RS256 since 0"]);
    }
}
