//! An external server whose replies are not Keycloak's.

use crate::support::*;

#[test]
fn no_reply_stops_the_operator_or_another_realm_or_brings_a_write() {
    let shop = Shop::with_values("bad-replies", "operator: {driftInterval: 1h}");
    let spec = "{roles: [{name: a}], users: [{username: ann}]}";
    shop.realm(spec);
    shop.client("web", "{}");
    let direct = format!(
        "{{metadata: {{name: other}}, spec: {{realmName: {}-other, external: {{url: '{}'}}}}}}",
        shop.namespace, SHARED.1.url
    );
    shop.apply(merged(shop.realm_manifest("{}"), &direct));
    shop.until_says("kcr", "other", SYNCED);

    let one_page = Value::from_iter((0..251).map(|number| json!({"id": number, "clientId": format!("c{number}")})));
    let many_values = format!("[{}0]", "0,".repeat(2_000_000));
    for (path, body, says) in [
        ("/partial-export", "[]", "not the JSON expected"),
        ("/partial-export", r#"{"realm": "another", "roles": 3}"#, "not the JSON expected"),
        ("/partial-export", "<html>", "not the JSON expected"),
        ("/partial-export", many_values.leak(), "over the limit"),
        ("/admin-events", "7", "not the JSON expected"),
        ("/clients", "[1, null]", "not the JSON expected"),
        ("/clients", one_page.to_string().leak(), "repeats its pages"),
        ("/groups", "{}", "not the JSON expected"),
    ] {
        shop.proxy.reset();
        shop.proxy.set(Line::AnswerAt(path, body));
        shop.force("kcr", SHOP);
        shop.until_says("kcr", SHOP, &["Degraded/Unreachable", says]);
        shop.patch("kcr", "other", &format!("spec: {{settings: {{displayName: n{}}}}}", rand::random::<u32>()));
        shop.until_says("kcr", "other", SYNCED);
        shop.proxy.set(Line::Open);
        shop.until_says("kcr", SHOP, SYNCED);
        assert_eq!(shop.proxy.writes(), [""; 0], "{path}");
    }
    assert_eq!(shop.operator_pods()[0]["status"]["containerStatuses"][0]["restartCount"], 0);
    assert!(!shop.operator_log().contains("panic"));
}
