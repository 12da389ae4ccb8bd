//! Keycloak 26.8 and 27, with replies shaped by their source.

use super::simulation::requests;
use super::*;
use crate::engine::model::descriptor::Listing;
use crate::engine::model::selection::Selection;
use crate::engine::safety::warnings;
use crate::keycloak::Path;

fn sent(live: &Live, desired: &Desired, stored: &str) -> Vec<(String, Value)> {
    let mut writes = diff(desired, &mut Inventory::default(), live).writes.into_iter();
    let change = writes.find(|write| write.address != Address::REALM).unwrap();
    requests(live, desired, &change, |_| yaml(stored)).unwrap()
}

#[test]
fn a_list_of_scopes_does_not_lock_a_client_out_of_the_admin_api() {
    let live = shop(
        "clientScopes: [{name: kc-admin-api}], clients: [{clientId: web, defaultClientScopes: [kc-admin-api, email]}]",
    );
    assert_eq!(
        after(live, [client("defaultClientScopes: []")]),
        ["remove client web > defaultScope > clientScope email"]
    );
}

#[test]
fn a_provider_is_found_in_each_of_its_organizations() {
    let Listing::Requests(fetch) = Kind::OrganizationProvider.descriptor().listing else { panic!() };
    let mut export: Value = yaml("organizations: [{id: a, alias: a}, {id: b, alias: b}, {id: c, alias: c}]");
    let reply =
        yaml("[{alias: p, organizationLinks: [{organizationId: a, autoMembership: true}, {organizationId: b}]}]");
    (fetch(&Path::realm("shop"), &export, &Selection::everything(&[])).remove(0).merge)(&mut export, reply);
    let spec =
        "organizations: [{alias: a, name: a, identityProviders: [p]}, {alias: b, name: b, identityProviders: [p]}]";
    let changes = after(Live::new("shop", export), [realm(spec)]);
    assert!(changes.iter().all(|change| change.starts_with("update organization")), "{changes:?}");
}

#[test]
fn a_domain_keeps_its_routing_and_only_gets_one_after_the_link() {
    let stored =
        "{id: o1, alias: o, name: O, domains: [{name: a.example, identityProviderAlias: p, autoRedirect: true}]}";
    let desired = realm(
        "settings: {organizationsEnabled: true}, organizations: [{alias: o, name: O, domains: [{name: a.example}, {name: b.example}]}]",
    );
    let update = sent(&shop(&format!("organizations: [{stored}]")), &desired, stored);
    assert_eq!(update[0].1["domains"], json!([yaml::<Value>(stored)["domains"][0], {"name": "b.example"}]));

    let desired = realm(
        "settings: {organizationsEnabled: true}, organizations: [{alias: o, name: O, domains: [{name: a.example, identityProviderAlias: p}]}]",
    );
    let create = sent(&shop(""), &desired, "{}");
    let steps: Vec<_> = create.iter().map(|(line, body)| (line.as_str(), body.to_string().contains("\"p\""))).collect();
    assert_eq!(
        steps,
        [
            ("POST organizations", false),
            ("POST organizations/new/identity-providers", true),
            ("PUT organizations/new", true)
        ]
    );
}

#[test]
fn a_providers_secret_is_sent_again_with_its_new_address() {
    let stored = "{alias: p, providerId: oidc, config: {tokenUrl: old, clientSecret: '**********'}}";
    let spec = |url| {
        let secret = "secretConfig: {clientSecret: {name: s, key: k}}";
        with_secrets(
            realm(&format!(
                "identityProviders: [{{alias: p, providerId: oidc, config: {{tokenUrl: {url}}}, {secret}}}]"
            )),
            "s3cret",
        )
    };
    let (live, mut inventory) = (shop(&format!("identityProviders: [{stored}]")), Inventory::default());
    diff(&spec("old"), &mut inventory, &live).writes.iter().for_each(|write| inventory.record(write));
    let change = diff(&spec("new"), &mut inventory, &live).writes.remove(0);
    let body = requests(&live, &spec("new"), &change, |_| yaml(stored)).unwrap().remove(0).1;
    assert_eq!((change.edits.len(), &body["config"]), (1, &json!({"tokenUrl": "new", "clientSecret": "s3cret"})));
}

#[test]
fn a_setting_that_has_moved_and_a_server_that_is_too_old_get_a_warning() {
    let desired = realm("identityProviders: [{alias: p, providerId: oidc, config: {kc.org.domain: a.example}}]");
    let said = |version| warnings::all(&desired, &shop(&format!("keycloakVersion: {version}"))).concat();
    assert!(said("26.8.0").contains("identityProviderAlias") && said("26.4.7").contains("older than 26.5.0"));
    assert_eq!(said("26.5.0"), "");
}
