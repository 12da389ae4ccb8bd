//! Rotation of a realm's signing keys, with real tokens.

use aws_lc_rs::signature::{RSA_PKCS1_2048_8192_SHA256, RsaPublicKeyComponents};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};

use crate::support::*;

fn decoded(text: &str) -> Vec<u8> {
    BASE64_URL_SAFE_NO_PAD.decode(text).unwrap()
}

fn published_keys(shop: &Shop) -> Value {
    let url = format!("{}/realms/{}/protocol/openid-connect/certs", shop.console.url, shop.namespace);
    HTTP.get(url).send().unwrap().json().unwrap()
}

fn key_id(tokens: &Value) -> Value {
    let header = decoded(tokens["access_token"].text().split('.').next().unwrap());
    serde_json::from_slice::<Value>(&header).unwrap()["kid"].clone()
}

/// As an API does, with the keys that it has fetched.
fn verifies(keys: &Value, tokens: &Value) -> bool {
    let (signed, signature) = tokens["access_token"].text().rsplit_once('.').unwrap();
    keys["keys"].items().iter().filter(|key| key["kid"] == key_id(tokens)).any(|key| {
        let key = RsaPublicKeyComponents { n: decoded(key["n"].text()), e: decoded(key["e"].text()) };
        key.verify(&RSA_PKCS1_2048_8192_SHA256, signed.as_bytes(), &decoded(signature)).is_ok()
    })
}

fn refreshed(shop: &Shop, tokens: &Value) -> Option<Value> {
    let token = ("refresh_token", tokens["refresh_token"].text());
    shop.console.grant(&shop.namespace, &[("grant_type", "refresh_token"), ("client_id", "admin-cli"), token])
}

fn log_in(shop: &Shop) -> Value {
    let form = [("grant_type", "password"), ("client_id", "admin-cli"), ("username", "kim"), ("password", "pw")];
    shop.console.grant(&shop.namespace, &form).unwrap()
}

fn ask(shop: &Shop, request: &str) {
    shop.kubectl(&format!("annotate --overwrite kcr {SHOP} k8s.bnerd.com/rotate={request}"));
}

#[test]
fn a_rotation_that_is_cut_off_after_each_write_logs_nobody_out_and_a_revocation_does() {
    let shop = Shop::new("keys");
    shop.realm("keyRotation: {period: 90d, publishAhead: 2s, overlap: 20s}");
    shop.add_user("kim", "{}");
    let (first, mut fetched) = (log_in(&shop), published_keys(&shop));
    assert!(shop.get("kcr", SHOP)["status"]["nextKeyRotation"].is_string());

    let stored = || [shop.console.get("/components"), shop.console.get("")];
    let mut before = stored();
    shop.proxy.set(Line::DownAfter(1));
    ask(&shop, "now");
    for write in ["publish", "note the request", "sign", "retire"] {
        until(write, || shop.proxy.line() == Line::Down && stored() != before);
        shop.stop();
        before = stored();
        let tokens = refreshed(&shop, &first).expect(write);
        assert!(verifies(&fetched, &tokens), "after {write}, a key signs that was not published before");
        fetched = published_keys(&shop);
        assert!(verifies(&fetched, &first), "{write}");
        shop.proxy.set(if write == "retire" { Line::Open } else { Line::DownAfter(1) });
        shop.start("");
    }
    let second = refreshed(&shop, &first).unwrap();
    assert_ne!(key_id(&second), key_id(&first));
    until("the overlap has ended", || !verifies(&published_keys(&shop), &first));
    assert!(refreshed(&shop, &first).is_some() && verifies(&published_keys(&shop), &second));
    shop.assert_at_rest();

    ask(&shop, "revoke-1");
    until("it is done", || shop.get("kcr", SHOP)["status"]["rotatedFor"] == "revoke-1");
    assert!(!verifies(&published_keys(&shop), &second) && refreshed(&shop, &second).is_none());
    assert!(verifies(&published_keys(&shop), &log_in(&shop)));
    shop.assert_at_rest();
    assert_mentions(&shop.events(SHOP, "KeysChanged").concat(), &["a new key (RS256)", "is withdrawn"]);
    assert!(!shop.get("kcr", SHOP).is("Undeclared"));
}

#[test]
fn the_key_that_a_saml_application_may_pin_is_only_rotated_when_asked() {
    let shop = Shop::new("saml-keys");
    shop.realm("{}");
    shop.console.post("/clients", json!({"clientId": "wiki", "protocol": "saml"}));
    let signing = || shop.console.get("/keys")["active"]["RS256"].clone();
    let before = signing();
    let realm = shop.realm_manifest("keyRotation: {period: 10s, publishAhead: 9s}");
    shop.apply(&realm);
    until("it says why not", || shop.get("kcr", SHOP).condition("Warning")["message"].text().contains("includeSaml"));
    shop.assert_at_rest();
    assert_eq!(signing(), before);
    shop.apply(merged(realm, "spec: {keyRotation: {includeSaml: true}}"));
    until("another key signs", || signing() != before);
}
