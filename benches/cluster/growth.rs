//! A realm at the usual size, and at ten times that.

use std::time::Instant;

use crate::row;
use crate::support::*;

pub fn run() {
    for times in [1, 10] {
        let shop = Shop::new(&format!("growth-{times}"));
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
