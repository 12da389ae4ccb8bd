//! The three switches, in all eight settings.

use crate::support::*;

const SERVICE: &str = "serviceAccountsEnabled: true, secretRotation: {period: 90d, overlap: 0s}";

#[test]
fn each_switch_stops_its_own_kind_and_no_deletion() {
    let shop = Shop::in_pod("switches", "{}");
    let values = |[keycloak, realms, clients]: [bool; 3]| {
        let pause = json!({"keycloak": keycloak, "realms": realms, "clients": clients, "message": "Window 7"});
        json!({"operator": {"driftInterval": "1s", "reconciliation": {"pause": pause}}}).to_string()
    };
    let phase = |kind, name: &str| shop.get(kind, name)["status"]["phase"].clone();
    shop.realm("settings: {displayName: Shop}");
    shop.client("web", &format!("{{name: Web, {SERVICE}}}"));
    shop.apply(stand_in("27.0.0", "replicas: 0"));
    shop.apply(list_of((0..8).map(|round| client_manifest(&format!("old-{round}"), "{}"))));
    shop.until_says("kcc", "old-7", SYNCED);
    let web = format!("/clients/{}", shop.live_client("web")["id"].text());

    for round in (0..8).rev() {
        let switches @ [keycloak, realms, clients] = [round & 1 != 0, round & 2 != 0, round & 4 != 0];
        shop.helm(&values(switches));
        until("only the new operator runs, and the phases follow the switches", || {
            let phases = [phase("kci", KC), phase("kcr", SHOP), phase("kcc", "web")];
            shop.operator_pods().len() == 1 && phases.map(|phase| phase == "Paused") == [keycloak, realms, clients]
        });
        if round == 7 {
            assert!(shop.get("kcc", "web").is("Ready") && shop.get("kcc", "web").is("ReconciliationPaused"));
        }
        shop.kubectl(&format!("delete kcc old-{round}"));
        assert!(shop.live_client(&format!("old-{round}")).is_null());

        // Drift, a rotation that is due, an update and a creation.
        let (secret, new) = (shop.client_secret("web"), format!("new-{round}"));
        shop.proxy.reset();
        shop.console.edit("", "displayName: Edited");
        shop.console.edit(&web, "{name: Edited, attributes: {k8s.bnerd.com/rotated-at: '1000'}}");
        shop.patch("kcr", SHOP, &format!("spec: {{roles: [{{name: {new}}}]}}"));
        shop.patch("kcc", "web", &format!("spec: {{description: {new}}}"));
        shop.apply(client_manifest(&new, "{}"));
        for (kind, name, paused) in [("kcr", SHOP, realms), ("kcc", "web", clients), ("kcc", &new, clients)] {
            let resource = shop.until_says(kind, name, if paused { &["Paused/Paused: Window 7"] } else { SYNCED });
            assert_eq!(resource.is("Ready"), !paused);
        }
        let as_switched = || {
            let client = shop.console.get(&web);
            let realm_work =
                [shop.console.get("")["displayName"] == "Shop", shop.console.get(&format!("/roles/{new}")).is_object()];
            let client_work = [
                client["name"] == "Web",
                client["description"] == new,
                client["secret"] != secret,
                shop.live_client(&new).is_object(),
            ];
            realm_work == [!realms; 2] && client_work == [!clients; 4]
        };
        until("the work follows the switches", as_switched);

        shop.proxy.set(Line::Down);
        let expected = [realms, clients].map(|paused| if paused { "Paused" } else { "Degraded" });
        until("health follows the switches", || [phase("kcr", SHOP), phase("kcc", "web")] == expected);
        stays("what is paused is left alone", 2, as_switched);
        assert_eq!(shop.proxy.count("") == 0, realms && clients);
        shop.proxy.set(Line::Open);
    }
}
