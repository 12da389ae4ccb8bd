//! An external server whose replies are not Keycloak's.

use crate::support::*;

#[test]
fn no_reply_stops_the_operator_or_another_realm_or_brings_a_write() {
    let shop = Shop::with_flags("bad-replies", "--drift-interval 1h");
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
        shop.proxy.set(Line::AnswerAt("", path, 200, body));
        shop.force("kcr", SHOP);
        shop.until_says("kcr", SHOP, &["Degraded/Unreachable", says]);
        shop.patch("kcr", "other", &format!("spec: {{settings: {{displayName: n{}}}}}", rand::random::<u32>()));
        shop.until_says("kcr", "other", SYNCED);
        shop.proxy.set(Line::Open);
        shop.until_says("kcr", SHOP, SYNCED);
        assert_eq!(shop.proxy.writes(), [""; 0], "{path}");
    }

    assert!(!shop.operator_log().contains("panic"));
}

#[test]
fn one_wrong_reply_destroys_nothing_and_lets_nothing_be_forgotten() {
    let shop = Shop::with_flags("wrong-404", "--drift-interval 1h");
    let as_keycloak = r#"{"error": "Not Found"}"#;
    shop.realm("{deletionPolicy: Delete, groups: [{name: staff}], roles: [{name: unused}]}");
    shop.add_user("ann", "groups: [/staff]");
    for (body, says) in [(r#"{"status": 404, "error": "Not Found"}"#, "Unreachable"), (as_keycloak, "RemovalHeld")] {
        shop.proxy.set(Line::AnswerAt("GET", "/members", 404, body));
        shop.realm_says("{deletionPolicy: Delete, roles: [{name: unused}]}", &[says]);
        assert!(shop.console.get("/group-by-path/staff").is_object());
    }
    shop.proxy.set(Line::AnswerAt("DELETE", "", 404, as_keycloak));
    shop.realm_says("{deletionPolicy: Delete, groups: [{name: staff}]}", &["Failed/Refused", "404"]);
    shop.proxy.set(Line::Open);
    shop.force("kcr", SHOP);
    until("the role is still removed", || shop.console.get("/roles/unused").is_null());

    for line in [
        Line::AnswerAt("DELETE", "", 404, as_keycloak),
        Line::AnswerAt("DELETE", "", 200, ""),
        Line::AnswerAt("GET", "/clients", 404, as_keycloak),
        Line::AnswerAt("first=", "/clients", 200, "[]"),
        Line::AnswerAt("POST", "/partial-export", 404, as_keycloak),
    ] {
        shop.client("web", "{}");
        shop.proxy.set(line);
        shop.kubectl("delete kcc web --wait=false");
        until("the deletion waits or has worked", || {
            let resource = shop.get("kcc", "web");
            resource.is_null() || resource.says().contains("The deletion waits")
        });
        shop.proxy.set(Line::Open);
        until("it has gone", || shop.get("kcc", "web").is_null());
        assert!(shop.live_client("web").is_null());
    }
}

#[test]
fn a_realm_whose_writes_hang_leaves_its_neighbour_alone_and_retry_after_is_followed() {
    let shop = Shop::with_flags("hanging", "--drift-interval 1h");
    shop.realm("{deletionPolicy: Delete, settings: {adminEventsEnabled: false}}");
    let other = format!("{{realmName: other-{}, settings: {{adminEventsEnabled: false}}}}", shop.namespace);
    shop.apply(merged(shop.realm_manifest(&other), "metadata: {name: other}"));
    shop.until_says("kcr", "other", SYNCED);
    let write = format!("POST /auth/admin/realms/{}/clients", shop.namespace).leak();
    shop.proxy.set(Line::SilentAt(write));
    shop.stop();
    shop.apply(list_of((0..12).map(|number| client_manifest(&format!("c{number}"), "{}"))));
    shop.start("--drift-interval 1h");
    until("its writes hang", || shop.proxy.count(write) >= 4);
    shop.patch("kcr", "other", "spec: {settings: {displayName: Edited}}");
    shop.until_says("kcr", "other", SYNCED);
    // Had it waited for one of those to time out, a fifth would have begun.
    assert_eq!(shop.proxy.count(write), 4);

    shop.stop();
    shop.proxy.set(Line::Busy(12));
    shop.proxy.reset();
    shop.start("--drift-interval 1h");
    shop.until_says("kcr", "other", &["Degraded/Unreachable", "12 s"]);
    shop.proxy.set(Line::Open);
    let asked = shop.proxy.count("");
    stays("no request is sent", 4, || shop.proxy.count("") == asked);
    shop.until_says("kcc", "c11", SYNCED);
}

#[test]
fn an_edit_and_a_revocation_overtake_the_clients_of_a_busy_tenant() {
    let (shop, busy) = (Shop::new("overtake"), Sandbox::without_operator("overtake-busy"));
    shop.realm(&format!(
        "{{deletionPolicy: Delete, clientGrants: [{{namespace: {}, clientIdPrefix: c}}]}}",
        busy.namespace
    ));
    shop.client("web", "serviceAccountsEnabled: true");
    let (leaked, many) = (shop.client_secret("web"), 100);
    shop.stop();
    let spec = format!("{{realmRef: {{namespace: {}}}, deletionPolicy: Retain}}", shop.namespace);
    busy.apply(list_of((0..many).map(|number| client_manifest(&format!("c{number}"), &spec))));
    shop.patch("kcc", "web", "{metadata: {annotations: {k8s.bnerd.com/rotate: revoke}}, spec: {roles: [{name: new}]}}");
    shop.start_with(&[&busy]);
    until("all are ready", || busy.list("kcc", "").iter().all(|it| it.is("Ready")));
    shop.until_says("kcc", "web", SYNCED);
    assert!(shop.token("web", &leaked).is_none() && shop.token("web", &shop.client_secret("web")).is_some());
    let log = shop.operator_log();
    let ahead = |part| log[..log.find(part).unwrap()].matches(r#"create client \"c"#).count();
    assert!(
        ahead("revoked the secret") == 0
            && ahead(r#"role \"new\""#) < many / 2
            && log.contains(r#"create client \"c0"#),
        "{log}"
    );
    assert_eq!(shop.warnings(), [""; 0]);
    busy.kubectl("delete kcc --all");
}
