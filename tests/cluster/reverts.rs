//! For any spec A, any use of the realm and any edit B with no confirmation, A then B then A loses nothing.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::test_runner::RngSeed;
use reqwest::Method;

use crate::support::*;

fn some_names(names: &[&str]) -> impl Strategy<Value = Vec<String>> + use<> {
    subsequence(Vec::from_iter(names.iter().map(|name| name.to_string())), 0..=names.len())
}

/// Objects with some of these names under `key`, and any `fields`.
fn some<S: Strategy<Value = Value>>(
    key: &'static str,
    names: &[&str],
    fields: S,
) -> impl Strategy<Value = Value> + use<S> {
    (some_names(names), vec(fields, names.len())).prop_map(move |(names, mut objects)| {
        names.iter().zip(&mut objects).for_each(|(name, object)| object[key] = json!(name));
        json!(objects[..names.len()])
    })
}

/// An object whose field has one of these values, or none.
fn maybe(field: &'static str, values: &str) -> impl Strategy<Value = Value> + use<> {
    select([&[Value::Null], yaml(values).items()].concat()).prop_map(move |value| json!({field: value}))
}

/// The realm's spec, and that of the client `api`, which is null if it has no resource. `theirs` is made in the console.
fn any_specs(is_edit: bool) -> impl Strategy<Value = [Value; 2]> {
    let all = move |own: &[&'static str]| [own, if is_edit { &["theirs"] } else { &[] }].concat();
    let realm = some("name", &all(&["a", "b", "c"]), maybe("description", "[one, two]")).prop_flat_map(move |roles| {
        let with_roles = || some_names(&names(&roles)).prop_map(|roles| json!({"roles": {"realm": roles}}));
        let group = (with_roles(), maybe("attributes", "[{tier: gold}]"), some("name", &["x", "y"], with_roles()))
            .prop_map(|(roles, attributes, inner)| joined([roles, attributes, json!({"subGroups": inner})]));
        let provider = (some_names(&names(&roles)), maybe("displayName", "[one, two]")).prop_map(|(roles, name)| {
            let mapper = |role| json!({"name": role, "identityProviderMapper": "oidc-hardcoded-role-idp-mapper", "config": {"role": role}});
            joined([name, json!({"providerId": "github", "mappers": Value::from_iter(roles.iter().map(mapper))})])
        });
        let sales = "[[{name: east, subGroups: [{name: sales}]}], [{name: east}, {name: west, subGroups: [{name: sales}]}]]";
        let parts = (
            some("name", &all(&["g", "h"]), group),
            some("name", &all(&["s"]), maybe("description", "[one]")),
            some("alias", &all(&["p"]), provider),
            some("alias", &["o"], maybe("groups", sales).prop_map(|groups| joined([groups, json!({"name": "o"})]))),
            maybe("defaultDefaultClientScopes", "[[address]]"),
        );
        parts.prop_map(move |(groups, scopes, providers, organizations, defaults)| {
            let realm = json!({
                "deletionPolicy": "Delete",
                "settings": {"organizationsEnabled": true},
                "roles": roles, "groups": groups, "clientScopes": scopes, "identityProviders": providers, "organizations": organizations,
            });
            joined([realm, defaults])
        })
    });
    let roles = some("name", &["r", "w"], Just(json!({}))).prop_map(|roles| json!({"roles": roles}));
    let client = (
        roles,
        maybe("serviceAccountsEnabled", "[true, true]"),
        maybe("defaultClientScopes", "[[email], [phone, roles]]"),
    );
    (realm, client, proptest::bool::weighted(0.3)).prop_map(move |(realm, client, is_deleted)| {
        [realm, if is_edit && is_deleted { Value::Null } else { joined(client.into()) }]
    })
}

fn joined<const N: usize>(objects: [Value; N]) -> Value {
    objects.iter().flat_map(|object| object.as_object().unwrap().clone()).collect()
}

/// Renames one role that `before` has, if the edit has dropped it.
fn rename_a_role(before: &Value, edit: &mut Value) {
    let dropped = names(&before["roles"]).into_iter().find(|name| edit["roles"].with("name", name).is_null());
    edit["roles"].as_array_mut().unwrap().extend(dropped.map(|name| json!({"name": "renamed", "renamedFrom": name})));
}

/// What admins and users do. Each thing happens if the next of `chances` says so.
fn use_realm(shop: &Shop, chances: &[bool]) {
    let console = &shop.console;
    console.post("/roles", yaml("{name: theirs, description: by hand}"));
    console.post("/groups", yaml("{name: theirs, attributes: {tier: [tin]}}"));
    console.post("/client-scopes", yaml("{name: theirs, protocol: openid-connect}"));
    console.post("/identity-provider/instances", yaml("{alias: theirs, providerId: github, displayName: by hand}"));
    let (ann, export) = (shop.add_user("ann", "{}"), shop.export());
    let client = format!("/clients/{}", shop.live_client("api")["id"].text());
    let mut chances = chances.iter().cycle();
    let mut chance = |work: &dyn Fn()| chances.next().unwrap().then(work);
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
    let cases = std::env::var("CASES").map_or(6, |count| count.parse().unwrap());
    // Each case takes a realm of its own, so none is shrunk.
    let config = ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(1),
        max_shrink_iters: 0,
        failure_persistence: None,
        ..Default::default()
    };
    let count = std::cell::Cell::new(0);
    proptest!(config, |(first in any_specs(false), edit in any_specs(true), renames: bool, chances: [bool; 32])| {
        let (shop, mut edit) = (Shop::new(&format!("revert-{}", count.replace(count.get() + 1))), edit);
        if renames {
            rename_a_role(&first[0], &mut edit[0]);
        }
        shop.realm(&first[0].to_string());
        shop.client("api", &first[1].to_string());
        use_realm(&shop, &chances);
        let before = contents(&shop);
        apply(&shop, &edit);
        apply(&shop, &first);
        shop.run_reconciles(0);
        let said = [("kcr", SHOP), ("kcc", "api")].map(|(kind, name)| shop.get(kind, name).says());
        let lost = differences("", &before, &contents(&shop));
        assert!(lost.is_empty() && said.iter().all(|it| it.starts_with("Ready")), "{said:?} {lost:#?}");
    });
}
