//! A client's secret, step by step.

use super::*;
use crate::engine::client::rotation;
use crate::engine::client::rotation::SecretStep;

const ROTATION: &str = "secretRotation: {period: 100s, overlap: 30s}";
const AT_ONCE: &str = "secretRotation: {period: 100s, overlap: 0s}";

/// A client whose secret is `one` and was rotated at the second 1000.
fn rotated(attributes: &str) -> Live {
    let attributes = attributes.replace("until", "client.secret.rotated.expiration.time");
    shop(&format!(
        "clients: [{{clientId: web, secret: one, attributes: {{k8s.bnerd.com/rotated-at: '1000', {attributes}}}}}]"
    ))
}

fn step(spec: &str, held: Option<&str>, live: &Live, now: i64) -> String {
    let mut declaration = declaration(spec);
    (declaration.desired, declaration.secret.published) =
        (with_secrets(declaration.desired, "own"), held.map(Into::into));
    let said = match declaration.secret_step(live, now, "fresh".into()) {
        None => return "nothing".into(),
        Some(SecretStep::Publish(secret)) => return format!("publish {secret}"),
        Some(SecretStep::Write(change) | SecretStep::Stage(change)) => {
            assert!(
                change.edits.iter().all(|edit| edit.secret == ["one", "two", "fresh"].iter().any(|it| edit.new == *it))
            );
            lines(&[change]).remove(0)
        }
    };
    let noise = ["update client web ", "attributes.", "k8s.bnerd.com/", "client.secret."];
    noise.iter().fold(said, |said, noise| said.replace(noise, ""))
}

#[test]
fn keycloak_follows_the_secret_that_is_held_and_an_empty_one_follows_keycloak() {
    assert_eq!(step("", None, &rotated(""), 0), "publish one");
    assert_eq!(step("", Some("two"), &rotated(""), 0), "drift: secret=two");
    assert_eq!(step("", None, &shop("clients: [{clientId: web}]"), 0), "secret=fresh");
    assert_eq!(step("", Some("one"), &shop("clients: [{clientId: web, secret: one}]"), 0), "publish one");
    assert_eq!(step("", None, &shop(""), 0), "nothing");
    for spec in ["publicClient: true", "bearerOnly: true", "protocol: saml", "clientAuthenticatorType: client-jwt"] {
        assert_eq!(step(spec, None, &rotated(""), 0), "nothing");
    }
    assert_eq!(step("", None, &shop("clients: [{clientId: web, publicClient: true}]"), 0), "nothing");
}

#[test]
fn a_secret_of_ones_own_is_published_once_keycloak_has_it() {
    let spec = "clientSecretRef: {name: s, key: k}";
    assert_eq!(step(spec, None, &rotated(""), 0), "nothing");
    assert_eq!(step(spec, None, &shop("clients: [{clientId: web, secret: own}]"), 0), "publish own");
}

#[test]
fn a_rotation_stages_publishes_swaps_and_tidies_up_each_at_its_time() {
    let staged = rotated("k8s.bnerd.com/rotating: 'true', client.secret.rotated: two, until: '2147483647'");
    let overlapping = rotated("k8s.bnerd.com/rotating: 'true', client.secret.rotated: two, until: '1100'");
    let second = |secret, since, until| {
        format!("rotating=true rotated={secret} rotated.creation.time={since} rotated.expiration.time={until}")
    };
    let swap = |now, until| format!("secret=two rotated-at={now} {}", second("one", now, until));
    for (spec, held, live, now, expected) in [
        (ROTATION, "one", &shop("clients: [{clientId: web, secret: one}]"), 7, "rotated-at=7"),
        (ROTATION, "one", &rotated(""), 1099, "publish one"),
        (ROTATION, "one", &rotated(""), 1100, &second("fresh", 1100, 2147483647)),
        (ROTATION, "one", &staged, 1100, "publish two"),
        (ROTATION, "two", &staged, 1200, &swap(1200, 1230)),
        (ROTATION, "two", &staged, 2147483640, &swap(2147483640, 2147483646)),
        (ROTATION, "one", &overlapping, 1100, "publish one"),
        (ROTATION, "one", &overlapping, 1101, "rotating="),
        (ROTATION, "one", &rotated("until: '1100'"), 1101, &second("fresh", 1101, 2147483647)),
        ("", "one", &staged, 1100, "rotating="),
        (AT_ONCE, "one", &rotated(""), 1099, "publish one"),
        (AT_ONCE, "one", &rotated(""), 1100, "publish fresh"),
        (AT_ONCE, "two", &rotated(""), 1100, "secret=two rotated-at=1100"),
    ] {
        assert_eq!(step(spec, Some(held), live, now), expected);
    }
    let wake_at = |live: &Live| declaration(ROTATION).secret.wake_at(&web(), live);
    assert_eq!([&staged, &overlapping, &shop("")].map(wake_at), [Some(1100), Some(1101), None]);
}

#[test]
fn a_client_is_made_with_the_secret_that_is_held_and_the_time() {
    let first = |spec, text: Option<&str>| {
        let mut declaration = declaration(spec);
        declaration.secret.published = Some("held".into());
        if let Some(text) = text {
            declaration.desired = with_secrets(declaration.desired, text);
        }
        lines(&declaration.assess(&shop(""), |_| true, 7).unwrap().changes())
    };
    assert_eq!(first(ROTATION, None), ["create client web secret=held attributes.k8s.bnerd.com/rotated-at=7"]);
    assert_eq!(first("publicClient: true", None), ["create client web publicClient=true"]);
    assert_eq!(first("clientSecretRef: {name: s, key: k}", Some("own")), ["create client web secret=own"]);
    assert_eq!(first("clientSecretRef: {name: missing, key: k}, roles: [{name: r}]", None), NONE);
}

#[test]
fn a_rotation_that_cannot_work_is_refused() {
    let check = |period, overlap| rotation::check(&yaml(&format!("{{period: {period}, overlap: {overlap}}}")));
    assert_eq!([check("10s", "10s"), check("3650d", "0s")], [Ok(()), Ok(())]);
    assert_refused(check("9s", "0s"), Cause::InvalidSpec, "from 10s");
    assert_refused(check("3651d", "0s"), Cause::InvalidSpec, "to 3650d");
    assert_refused(check("10s", "11s"), Cause::InvalidSpec, "longer than period");
    let saml = declaration(&format!("protocol: saml, {ROTATION}")).assess(&shop(""), |_| true, 0);
    assert_refused(saml, Cause::InvalidSpec, "logs in with a secret");
}

#[test]
fn the_rotation_policy_is_written_until_it_is_in_place() {
    let mut live = shop("");
    for left in [2, 1] {
        let changes = rotation::policy(&live);
        assert_eq!(changes.len(), left);
        apply(&mut live, &changes[0]);
    }
    assert!(rotation::policy(&live).is_empty());
}
