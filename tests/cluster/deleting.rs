//! Deleting realms and clients.

use crate::support::*;

#[test]
fn a_realm_goes_only_if_it_is_empty() {
    let shop = Shop::new("empty");
    for (path, object, why) in [
        ("/users", "username: ann", "it has users"),
        ("/clients", "clientId: by-hand", r#"client "by-hand""#),
        (
            "/components",
            "{name: krb, providerId: kerberos, providerType: org.keycloak.storage.UserStorageProvider}",
            r#"federation "krb""#,
        ),
    ] {
        shop.realm("{}");
        shop.console.post(path, yaml(object));
        shop.kubectl("delete kcr shop");
        assert_mentions(&shop.events(SHOP, "LeftInKeycloak").concat(), &[why]);
        shop.realm("deletionPolicy: Delete");
        shop.kubectl("delete kcr shop");
        assert!(shop.console.get("").is_null());
    }
    shop.realm("{}");
    shop.client("web", "serviceAccountsEnabled: true");
    shop.kubectl("delete kcr shop");
    assert!(shop.console.get("").is_null());
    shop.until_says("kcc", "web", &["Pending/WaitingForRealm"]);
    shop.kubectl("delete kcc web");
    until("its Secret is collected", || shop.get("secrets", "web-credentials").is_null());
}

#[test]
fn a_realm_that_goes_with_its_clients_stays_only_for_one_that_is_retained() {
    let shop = Shop::new("together");
    for (policy, stays) in [("Delete", false), ("Retain", true)] {
        shop.realm("{}");
        shop.client("web", "{}");
        shop.client("api", &format!("deletionPolicy: {policy}"));
        // So that one reconcile finds all three deleted.
        shop.stop();
        shop.kubectl("delete kcc,kcr --all --wait=false");
        shop.start("");
        until("the realm's resource has gone", || shop.get("kcr", SHOP).is_null());
        assert_eq!(shop.console.get("").is_object(), stays, "{policy}");
    }
    assert!(shop.live_client("web").is_null() && shop.live_client("api").is_object());
}

#[test]
fn renaming_the_resource_keeps_the_users_in_either_order_and_while_paused() {
    let shop = Shop::new("rename");
    let named =
        |name: &str| shop.apply(merged(shop.realm_manifest("adopt: true"), &format!("metadata: {{name: {name}}}")));
    shop.realm("{}");
    shop.console.post("/users", yaml("username: ann"));
    named("second");
    shop.until_says("kcr", "second", &["Failed/Conflict"]);
    shop.kubectl("delete kcr shop");
    shop.until_says("kcr", "second", SYNCED);
    shop.patch("kcr", "second", "spec: {deletionPolicy: DeleteIfEmpty}");
    shop.start("--pause-realms");
    shop.kubectl("delete kcr second");
    named("third");
    shop.until_says("kcr", "third", &["Paused"]);
    shop.start("");
    shop.until_says("kcr", "third", SYNCED);
    assert_eq!(shop.console.get("/users")[0]["username"], "ann");
}

#[test]
fn a_deletion_waits_for_a_server_that_is_down_and_makes_nothing_again() {
    let shop = Shop::with_flags("down", "--drift-interval 1h");
    shop.realm("settings: {adminEventsEnabled: false}");
    for name in ["web", "api"] {
        shop.client(name, "{}");
    }
    shop.client("kept", "deletionPolicy: Retain");
    shop.proxy.set(Line::Down);
    shop.kubectl("delete kcc kept");
    shop.kubectl("delete kcc/web secret/web-credentials --wait=false");
    shop.until_says("kcc", "web", &["Degraded/Unreachable", "The deletion waits"]);
    shop.proxy.set(Line::Open);
    until("it has gone", || shop.get("kcc", "web").is_null());
    assert!(shop.live_client("web").is_null() && shop.live_client("kept").is_object());
    assert!(shop.get("secrets", "kept-credentials").is_object());

    shop.until_says("kcr", SHOP, SYNCED);
    shop.start("--pause-realms");
    shop.console.delete("");
    shop.proxy.reset();
    shop.kubectl("delete kcc/api kcr/shop");
    assert_eq!(shop.proxy.writes().len(), 0);
}

#[test]
fn the_master_realm_is_never_deleted() {
    let shop = Shop::new("master");
    shop.realm("{realmName: master, adopt: true, deletionPolicy: Delete}");
    shop.kubectl("delete kcr shop");
    assert_mentions(&shop.events(SHOP, "LeftInKeycloak").concat(), &["never deleted"]);
    assert_eq!(shop.proxy.count("DELETE"), 0);
    SHARED.1.edit("/master", "attributes: {k8s.bnerd.com/owner: null}");
}

/// The instance's Service leads to the shared Keycloak, which spares seven starts.
#[test]
fn an_instance_its_realm_and_its_client_go_in_any_order_or_with_their_namespace() {
    let (shop, doomed) = (Shop::new("orders"), Sandbox::without_operator("doomed"));
    shop.start_with(&[&doomed]);
    let (instance, realm, client) = ("kci/kc", "kcr/shop", "kcc/web");
    let orders = [[instance, realm, client], [instance, client, realm], [realm, instance, client]];
    for order in orders.into_iter().flat_map(|[first, second, third]| [[first, second, third], [third, second, first]])
    {
        stand_up(&doomed, &shop);
        for resource in order {
            doomed.kubectl(&format!("delete {resource} --cascade=foreground --timeout=2m"));
        }
        assert_eq!(
            shop.console.get("").is_null(),
            order.iter().position(|it| *it == realm) < order.iter().position(|it| *it == instance)
        );
    }
    stand_up(&doomed, &shop);
    doomed.kubectl(&format!("delete namespace {} --timeout=3m", doomed.namespace));
}

fn stand_up(sandbox: &Sandbox, shop: &Shop) {
    Shop::add_instance(sandbox);
    let realm = resource("KeycloakRealm", SHOP, json!({"instanceRef": {"name": KC}, "realmName": shop.namespace}));
    sandbox.apply(list_of([realm, client_manifest("web", "{}")]));
    sandbox.until_says("kcc", "web", SYNCED);
}
