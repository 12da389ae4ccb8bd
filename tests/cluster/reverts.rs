//! For any spec A, any use of the realm and any edit B with no confirmation, A then B then A loses nothing.

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use reqwest::Method;

use crate::support::*;

/// Each of `names` by chance.
fn some(rng: &mut StdRng, names: &[&str], mut make: impl FnMut(&mut StdRng, &str) -> Value) -> Value {
    let chosen: Vec<_> = names.iter().filter(|_| rng.random_bool(0.6)).collect();
    chosen.into_iter().map(|name| make(rng, name)).collect()
}

fn some_names(rng: &mut StdRng, list: &Value) -> Value {
    some(rng, &names(list), |_, name| json!(name))
}

fn maybe(rng: &mut StdRng, values: &str) -> Value {
    [&[Value::Null], yaml(values).items()].concat().choose(rng).unwrap().clone()
}

/// The realm's spec, and that of the client `api`, which is null if it has no resource. `theirs` is made in the console.
fn any_specs(rng: &mut StdRng, is_edit: bool) -> [Value; 2] {
    let all = |own: &[&'static str]| [own, if is_edit { &["theirs"] } else { &[] }].concat();
    let roles =
        some(rng, &all(&["a", "b", "c"]), |rng, name| json!({"name": name, "description": maybe(rng, "[one, two]")}));
    let groups = some(rng, &all(&["g", "h"]), |rng, name| {
        let inner =
            some(rng, &["x", "y"], |rng, name| json!({"name": name, "roles": {"realm": some_names(rng, &roles)}}));
        json!({"name": name, "attributes": maybe(rng, "[{tier: gold}]"), "roles": {"realm": some_names(rng, &roles)}, "subGroups": inner})
    });
    let scopes = some(rng, &all(&["s"]), |rng, name| json!({"name": name, "description": maybe(rng, "[one]")}));
    let providers = some(rng, &all(&["p"]), |rng, name| {
        let mappers = some(
            rng,
            &names(&roles),
            |_, role| json!({"name": role, "identityProviderMapper": "oidc-hardcoded-role-idp-mapper", "config": {"role": role}}),
        );
        json!({"alias": name, "providerId": "github", "displayName": maybe(rng, "[one, two]"), "mappers": mappers})
    });
    let organizations = some(rng, &["o"], |rng, name| {
        let sales = maybe(
            rng,
            "[[{name: east, subGroups: [{name: sales}]}], [{name: east}, {name: west, subGroups: [{name: sales}]}]]",
        );
        json!({"alias": name, "name": name, "groups": sales})
    });
    let client = json!({
        "roles": some(rng, &["r", "w"], |_, name| json!({"name": name})),
        "serviceAccountsEnabled": maybe(rng, "[true, true]"),
        "defaultClientScopes": maybe(rng, "[[email], [phone, roles]]"),
    });
    let realm = json!({
        "deletionPolicy": "Delete",
        "settings": {"organizationsEnabled": true},
        "defaultDefaultClientScopes": maybe(rng, "[[address]]"),
        "roles": roles, "groups": groups, "clientScopes": scopes, "identityProviders": providers, "organizations": organizations,
    });
    [realm, if is_edit && rng.random_bool(0.3) { Value::Null } else { client }]
}

/// Renames one role that `before` has, if the edit has dropped it.
fn rename_a_role(before: &Value, edit: &mut Value) {
    let dropped = names(&before["roles"]).into_iter().find(|name| edit["roles"].with("name", name).is_null());
    edit["roles"].as_array_mut().unwrap().extend(dropped.map(|name| json!({"name": "renamed", "renamedFrom": name})));
}

/// What admins and users do. Each thing happens by chance.
fn use_realm(shop: &Shop, rng: &mut StdRng) {
    let console = &shop.console;
    console.post("/roles", yaml("{name: theirs, description: by hand}"));
    console.post("/groups", yaml("{name: theirs, attributes: {tier: [tin]}}"));
    console.post("/client-scopes", yaml("{name: theirs, protocol: openid-connect}"));
    console.post("/identity-provider/instances", yaml("{alias: theirs, providerId: github, displayName: by hand}"));
    let (ann, export) = (shop.add_user("ann", "{}"), shop.export());
    let client = format!("/clients/{}", shop.live_client("api")["id"].text());
    let mut chance = |work: &dyn Fn()| rng.random_bool(0.5).then(work);
    let put = |path: String| drop(console.call(Method::PUT, &path, Value::Null));
    for role in export["roles"]["realm"].items().iter().filter(|role| !role["description"].text().starts_with("${")) {
        chance(&|| drop(console.post(&format!("{ann}/role-mappings/realm"), json!([role]))));
    }
    for role in export["roles"]["client"]["api"].items() {
        chance(&|| drop(console.post(&format!("{ann}/role-mappings{client}"), json!([role]))));
    }
    for group in export["groups"].items().iter().flat_map(|top| top["subGroups"].items().iter().chain([top])) {
        let path = format!("/groups/{}", group["id"].text());
        chance(&|| put(format!("{ann}{path}")));
        chance(&|| console.edit(&path, "description: by hand"));
        chance(&|| drop(console.post(&format!("{path}/children"), yaml("name: by-hand"))));
    }
    for alias in export["identityProviders"].items().iter().map(|provider| provider["alias"].text()) {
        chance(&|| drop(console.post(&format!("{ann}/federated-identity/{alias}"), yaml("{userId: a, userName: a}"))));
    }
    for scope in ["s", "theirs"]
        .map(|name| &export["clientScopes"].with("name", name)["id"])
        .into_iter()
        .filter(|id| id.is_string())
    {
        chance(&|| put(format!("{client}/optional-client-scopes/{}", scope.text())));
    }
    if export["users"].items().iter().any(|user| user["serviceAccountClientId"] == "api") {
        let roles = format!("{}/role-mappings/realm", shop.user_path("service-account-api"));
        chance(&|| drop(console.post(&roles, json!([console.get("/roles/theirs")]))));
    }
    for organization in console.get("/organizations").items() {
        let (path, id) = (format!("/organizations/{}", organization["id"].text()), ann.trim_start_matches("/users/"));
        console.post(&format!("{path}/members"), json!(id));
        for group in console.get(&format!("{path}/groups?search=sales")).items() {
            chance(&|| put(format!("{path}/groups/{}/members/{id}", group["id"].text())));
        }
    }
}

/// All that the realm holds. An object that is made anew has other ids, and a new client another secret.
fn contents(shop: &Shop) -> Value {
    let (console, ann) = (&shop.console, shop.user_path("ann"));
    let mut all = console.everything();
    all["links"] = console.get(&format!("{ann}/federated-identity"));
    all["groupsOfAnn"] = console.get(&format!("{ann}/groups"));
    for organization in console.get("/organizations").items() {
        let member =
            format!("/organizations/{}/members{}", organization["id"].text(), ann.trim_start_matches("/users"));
        all["organizationGroups"] = console.get(&format!("{member}/groups"));
    }
    without_blanks(comparable(&all))
}

/// A removal that is held may leave a resource Failed, and so may a client's link to what the realm has dropped.
fn apply(shop: &Shop, [realm, client]: &[Value; 2]) {
    shop.realm_says(&realm.to_string(), &["/"]);
    if client.is_null() {
        shop.kubectl("delete kcc api");
    } else {
        shop.client_says("api", &client.to_string(), &["/"]);
    }
}

#[test]
fn an_edit_and_its_revert_lose_nothing() {
    let seeds = std::env::var("SEEDS").map_or(6, |count| count.parse().unwrap());
    for seed in 0..seeds {
        let (shop, mut rng) = (Shop::new(&format!("revert-{seed}")), StdRng::seed_from_u64(seed));
        let (first, mut edit) = (any_specs(&mut rng, false), any_specs(&mut rng, true));
        if seed % 2 == 1 {
            rename_a_role(&first[0], &mut edit[0]);
        }
        shop.realm(&first[0].to_string());
        shop.client("api", &first[1].to_string());
        use_realm(&shop, &mut rng);
        let before = contents(&shop);
        apply(&shop, &edit);
        apply(&shop, &first);
        shop.run_reconciles(0);
        let said = [("kcr", SHOP), ("kcc", "api")].map(|(kind, name)| shop.get(kind, name).says());
        let lost = differences("", &before, &contents(&shop));
        assert!(
            lost.is_empty() && said.iter().all(|it| it.starts_with("Ready")),
            "seed {seed}: {said:?} {lost:#?}\n{}\n{}",
            json!(first),
            json!(edit)
        );
    }
}
