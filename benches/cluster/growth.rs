//! A realm at the usual size and at ten times that, and many realms on one server.

use std::time::Instant;

use crate::row;
use crate::support::*;

pub fn run() {
    large_realms();
    many_realms(300);
}

fn many_realms(count: usize) {
    let shop = Shop::in_pod("many-realms", "{}");
    let name = |number: usize| format!("{}-{number}", shop.namespace);
    let manifest = |number| {
        let spec = format!("{{realmName: {}, deletionPolicy: Retain, settings: {{displayName: Shop}}}}", name(number));
        merged(shop.realm_manifest(&spec), &format!("metadata: {{name: {}}}", name(number)))
    };
    let start = Instant::now();
    for first in (0..count).step_by(10) {
        shop.apply(list_of((first..first + 10).map(manifest)));
        (first..first + 10).for_each(|number| drop(shop.until_says("kcr", &name(number), SYNCED)));
    }
    let created = start.elapsed().as_secs_f64();
    let consoles = Vec::from_iter((0..count).step_by(count / 10).map(|number| shop.console.within(&name(number))));
    consoles.iter().for_each(|console| console.edit("", "displayName: Edited"));
    let start = Instant::now();
    for console in consoles {
        until("the edit is undone", || console.get("")["displayName"] == "Shop");
    }
    let (repaired, memory) = (start.elapsed().as_secs_f64(), shop.operator_memory());
    row(
        &format!("{count} realms on one server"),
        &format!("all Ready in {created:.0} s; the last of 10 console edits undone after {repaired:.0} s; {memory}"),
    );
}

fn large_realms() {
    for times in [1, 10] {
        let shop = Shop::in_pod(&format!("growth-{times}"), "{}");
        let list = |count: usize, item: &dyn Fn(usize) -> Value| Value::from_iter((0..count * times).map(item));
        let mapper =
            json!({"name": "m", "protocolMapper": "oidc-group-membership-mapper", "config": {"claim.name": "teams"}});
        let spec = json!({
            "deletionPolicy": "Retain",
            "roles": list(500, &|number| json!({"name": format!("role-{number}"), "description": "One of many"})),
            "groups": list(300, &|number| json!({"name": format!("group-{number}"), "roles": {"realm": [format!("role-{number}")]}})),
            "clientScopes": list(50, &|number| json!({"name": format!("scope-{number}"), "protocolMappers": [mapper]})),
        });
        let (manifest, start) = (shop.realm_manifest(&spec.to_string()).to_string(), Instant::now());
        shop.try_kubectl(&words("apply --server-side -f -"), &manifest).unwrap();
        shop.until_says("kcr", SHOP, SYNCED);
        let (seconds, memory) = (start.elapsed().as_secs_f64(), shop.operator_memory());
        let inventory = shop.console.get("")["attributes"]["k8s.bnerd.com/declared"].text().len();
        row(
            &format!(
                "A realm with {} roles, {} groups and {} scopes, until it is Ready",
                500 * times,
                300 * times,
                50 * times
            ),
            &format!(
                "{seconds:.0} s; {memory}; manifest {} kB, inventory {} kB",
                manifest.len() / 1000,
                inventory / 1000
            ),
        );
    }
}
