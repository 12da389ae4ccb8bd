//! Rotation of client secrets, on a real Keycloak.

use crate::support::*;

const ROTATED_AT: &str = "attributes: {k8s.bnerd.com/rotated-at: '1000'}";

/// Moves the last rotation far into the past.
fn make_due(shop: &Shop) {
    shop.console.edit(&format!("/clients/{}", shop.live_client("web")["id"].text()), ROTATED_AT);
    shop.force("kcc", "web");
}

#[test]
fn the_secret_and_within_the_overlap_the_one_before_always_work() {
    let shop = Shop::new("rotate");
    shop.realm("clientPolicies: [{name: mine}]");
    shop.client("web", "{serviceAccountsEnabled: true, secretRotation: {period: 15s, overlap: 12s}}");
    let mut seen = vec![shop.client_secret("web")];
    until("it has rotated twice", || {
        let secret = shop.client_secret("web");
        assert!(shop.token("web", &secret).is_some());
        if seen.last() != Some(&secret) {
            assert!(shop.token("web", seen.last().unwrap()).is_some());
            seen.push(secret);
        }
        seen.len() == 3
    });
    assert!(shop.token("web", &seen[0]).is_none());
    let status = shop.get("kcc", "web")["status"].clone();
    let [last, next] =
        ["lastRotation", "nextRotation"].map(|field| status[field].text().parse::<jiff::Timestamp>().unwrap());
    assert_eq!(next.as_second() - last.as_second(), 15);
    assert_eq!(
        names(&shop.console.get("/client-policies/policies")["policies"]),
        ["k8s.bnerd.com-secret-rotation", "mine"]
    );

    shop.client("web", "{serviceAccountsEnabled: true, secretRotation: {period: 90d, overlap: 0s}}");
    until("the overlap is closed", || shop.live_client("web")["attributes"]["client.secret.rotated"].is_null());
    let before = shop.client_secret("web");
    make_due(&shop);
    until("it has cut over", || shop.token("web", &before).is_none());
    assert!(shop.token("web", &shop.client_secret("web")).is_some());
    assert!(shop.live_client("web")["attributes"]["client.secret.expiration.time"].is_null());
    assert!(!shop.events("web", "SecretRotated").is_empty() && shop.events("web", "DriftRepaired").is_empty());
}

#[test]
fn a_rotation_that_is_cut_off_after_any_write_leaves_a_secret_that_works_and_goes_on() {
    let shop = Shop::new("cut-off");
    shop.realm("{}");
    shop.client("web", "{serviceAccountsEnabled: true, secretRotation: {period: 90d, overlap: 1s}}");
    for _write in ["profile", "policy", "second secret", "swap", "end of the overlap"] {
        shop.proxy.set(Line::DownAfter(1));
        if shop.live_client("web")["attributes"]["k8s.bnerd.com/rotating"].is_null() {
            make_due(&shop);
        }
        until("the line is cut", || shop.proxy.line() == Line::Down);
        shop.until_says("kcc", "web", &["Degraded"]);
        stays("the Secret works", 3, || shop.token("web", &shop.client_secret("web")).is_some());
    }
    shop.proxy.set(Line::Open);
    shop.until_says("kcc", "web", SYNCED);
    let client = shop.live_client("web");
    assert_eq!(client["secret"], shop.client_secret("web"));
    assert_ne!(client["attributes"]["k8s.bnerd.com/rotated-at"], "1000");
    assert!(client["attributes"]["k8s.bnerd.com/rotating"].is_null());
}

#[test]
fn a_revocation_is_not_lost_and_ends_the_registration_token_too() {
    let shop = Shop::new("revoke");
    shop.realm("{}");
    let client = shop.client("web", "serviceAccountsEnabled: true");
    let (leaked, path) =
        (shop.client_secret("web"), format!("/clients/{}/registration-access-token", client["id"].text()));
    let token = shop.console.post(&path, Value::Null)["registrationAccessToken"].text().to_owned();
    let endpoint = format!("{}/realms/{}/clients-registrations/default/web", shop.console.url, shop.namespace);
    let can_read = || HTTP.get(&endpoint).bearer_auth(&token).send().unwrap().status() == 200;
    assert!(can_read());

    shop.stop();
    let annotate =
        |value| shop.try_kubectl(&words(&format!("annotate --overwrite kcc web k8s.bnerd.com/rotate{value}")), "");
    annotate("=revoke-1").unwrap();
    for later in ["=2", "-"] {
        assert_mentions(&annotate(later).unwrap_err(), &["revocation", "not done yet"]);
    }
    // Not even a spec that cannot be used keeps it waiting.
    shop.patch("kcc", "web", "spec: {attributes: {k8s.bnerd.com/owner: me}}");
    shop.start("");
    shop.until_says("kcc", "web", &["Failed/InvalidSpec"]);
    assert!(shop.token("web", &leaked).is_none() && !can_read());
    shop.patch("kcc", "web", "spec: {attributes: null}");
    until("it is done", || shop.get("kcc", "web")["status"]["rotatedFor"] == "revoke-1");
    assert!(shop.token("web", &shop.client_secret("web")).is_some());
    annotate("=2").unwrap();
}

#[test]
fn a_secret_is_not_handed_to_the_client_of_another_realm_and_an_expiry_is_announced() {
    let shop = Shop::new("other-realm");
    let periods = "{expiration-period: 86400, rotated-expiration-period: 0, remaining-rotation-period: 0}";
    shop.realm("deletionPolicy: Delete");
    shop.client("web", "deletionPolicy: Retain");
    let first = shop.client_secret("web");
    shop.kubectl("delete kcc web");
    let second = format!("{{realmName: {}-2, clientProfiles: [{{name: p, executors: [{{executor: secret-rotation, configuration: {periods}}}]}}],
    clientPolicies: [{{name: p, profiles: [p], conditions: [{{condition: any-client, configuration: {{}}}}]}}]}}", shop.namespace);
    shop.apply(merged(shop.realm_manifest(&second), "metadata: {name: second}"));
    shop.until_says("kcr", "second", SYNCED);
    let client = shop.client_says("web", "realmRef: {name: second}", SYNCED);
    assert_ne!(shop.client_secret("web"), first);
    assert_mentions(client.condition("Warning")["message"].text(), &["secret-rotation", "expire"]);
}
