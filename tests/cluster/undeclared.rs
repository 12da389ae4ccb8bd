//! What someone adds in the console, and no resource declares.

use reqwest::Method;

use crate::support::*;

const REALM: &str = "{groups: [{name: staff}], roles: [{name: clerk}]}";
const WEB: &str = "redirectUris: ['https://shop.example.com/*']";

/// Four changes that weaken security, and two that do not.
fn meddle(shop: &Shop) {
    let console = &shop.console;
    let management = shop.live_client("realm-management")["id"].text().to_owned();
    let admin = console.get(&format!("/clients/{management}/roles/realm-admin"));
    let staff = console.get("/group-by-path/staff");
    console.post(&format!("/groups/{}/role-mappings/clients/{management}", staff["id"].text()), json!([admin]));
    console.edit("", "{sslRequired: none, displayName: By hand}");
    console.edit(&format!("/clients/{}", shop.live_client("web")["id"].text()), "implicitFlowEnabled: true");
    console.post("/clients", json!({"clientId": "stray", "redirectUris": ["*"]}));
    console.post("/roles", json!({"name": "extra"}));
    shop.add_user("kim", "groups: [/staff]");
}

fn undeclared(shop: &Shop, manifests: Value) -> Ran {
    command(&format!("plan --undeclared -n {} -f -", shop.namespace), &[], &manifests.to_string())
}

#[test]
fn it_is_reported_at_no_cost_and_printed_as_yaml_that_declares_it() {
    let shop = Shop::new("undeclared");
    shop.realm(REALM);
    shop.client("web", WEB);
    let given = || list_of([shop.realm_manifest(REALM), client_manifest("web", WEB)]);
    let clean = undeclared(&shop, given());
    assert_eq!((clean.code, clean.out.as_str()), (0, ""), "{}", clean.err);
    shop.run_reconciles(2);
    assert_eq!(shop.get("kcr", SHOP).condition("Undeclared"), &Value::Null);

    meddle(&shop);
    let risks = ["realm-admin", "sslRequired", "implicitFlowEnabled", "stray"];
    until("the condition has it all", || {
        shop.get("kcr", SHOP).condition("Undeclared")["message"].text().contains("stray")
    });
    let realm = shop.get("kcr", SHOP);
    assert_eq!(realm.condition("Undeclared")["reason"], "WeakensSecurity");
    assert_mentions(realm.condition("Undeclared")["message"].text(), &risks);
    assert_mentions(realm.condition("Ready")["message"].text(), &["weakens security"]);
    until("a Warning tells of it", || !shop.events(SHOP, "WeakensSecurity").is_empty());
    let status = command(&format!("status -n {}", shop.namespace), &[], "");
    assert_mentions(&status.out, &["Realms: 1 of 1 Ready", "Undeclared", "Clients: 1 of 1 Ready"]);

    let Ran { code, out, err } = undeclared(&shop, given());
    assert!(code == 2 && !out.contains("kim"), "{out}{err}");
    let weakening = Vec::from_iter(out.lines().filter(|line| line.starts_with("# !"))).join("\n");
    assert_mentions(&weakening, &risks);
    let parts = Vec::from_iter(out.split("---\n").skip(1).map(yaml));
    let [of_realm, stray, of_web] = &parts[..] else { panic!("{out}") };
    let expected = "{settings: {displayName: By hand, sslRequired: none}, roles: [{name: extra}],
        groups: [{name: staff, roles: {client: {realm-management: [realm-admin]}}}]}";
    assert_eq!((&of_realm["spec"], &of_web["spec"]), (&yaml(expected), &yaml("implicitFlowEnabled: true")), "{out}");

    shop.apply(stray);
    shop.client("web", &merged(yaml(WEB), &of_web["spec"].to_string()).to_string());
    shop.realm(&merged(of_realm["spec"].clone(), "roles: [{name: clerk}, {name: extra}]").to_string());
    until("all is declared", || !shop.get("kcr", SHOP).is("Undeclared"));
}

#[test]
fn a_realm_that_manages_everything_undoes_it_under_the_rule_for_removals() {
    let shop = Shop::new("everything");
    shop.realm(REALM);
    shop.client("web", WEB);
    meddle(&shop);
    shop.console.post("/groups", json!({"name": "guests"}));
    shop.add_user("lee", "groups: [/guests]");
    let with =
        |removals: &str| merged(yaml(REALM), &format!("{{manage: Everything, removals: {{{removals}}}}}")).to_string();

    let plan = command(&format!("plan -n {} -f -", shop.namespace), &[], &shop.realm_manifest(&with("")).to_string());
    assert_mentions(
        &plan.out,
        &["- role \"extra\"", "sslRequired: \"none\" -> \"external\"", "client stray", "1 member"],
    );
    assert!(!plan.out.contains("\"web\""), "{}", plan.out);
    shop.realm_says(&with(""), &["Failed/RemovalHeld", "client stray", "group guests: 1 member"]);
    let staff = format!("/groups/{}", shop.console.get("/group-by-path/staff")["id"].text());
    assert_eq!(shop.console.get(&format!("{staff}/role-mappings")), json!({}));
    assert_eq!(
        (&shop.console.get("")["sslRequired"], shop.console.get("/roles/extra")),
        (&json!("external"), Value::Null)
    );
    assert_eq!(shop.live_client("stray")["enabled"], false);
    until("the client is put back too", || shop.live_client("web")["implicitFlowEnabled"] == false);

    shop.realm(&with("confirmed: [client stray], released: [group guests]"));
    assert!(shop.live_client("stray").is_null() && shop.console.get("/group-by-path/guests").is_object());
    assert_eq!(shop.console.get(&format!("{staff}/members"))[0]["username"], "kim");
    shop.assert_at_rest();
    assert!(!shop.get("kcr", SHOP).is("Undeclared"));
}

#[test]
fn a_realm_with_every_kind_has_nothing_undeclared() {
    let shop = Shop::new("all-declared");
    shop.whole_realm("ldap://localhost:1");
    shop.run_reconciles(2);
    assert_eq!(shop.get("kcr", SHOP).condition("Undeclared"), &Value::Null);
    let ran =
        command(&format!("plan --undeclared -n {} -f -", shop.namespace), &[], &shop.kubectl("get kcr,kcc -o json"));
    assert_eq!((ran.code, ran.out.as_str()), (0, ""), "{}", ran.err);

    shop.proxy.reset();
    shop.patch("kcr", SHOP, "spec: {manage: Everything}");
    shop.until_says("kcr", SHOP, SYNCED);
    shop.run_reconciles(2);
    assert_eq!(shop.proxy.writes(), [""; 0]);
}

#[test]
fn keycloaks_own_guards_are_put_back_and_what_git_never_had_is_kept() {
    let shop = Shop::new("put-back");
    shop.realm(REALM);
    shop.client("web", "{serviceAccountsEnabled: true, authorization: {}}");
    let (console, steps) = (&shop.console, "/authentication/flows/browser/executions");
    let second_factor = || console.get(steps).with("requirement", "CONDITIONAL").clone();
    let step = second_factor();
    console.call(Method::PUT, steps, merged(step.clone(), "requirement: DISABLED"));
    let host_policy = || console.get("/components").with("providerId", "trusted-hosts").clone();
    console.delete(&format!("/components/{}", host_policy()["id"].text()));
    let email = console.get("/client-scopes").with("name", "email")["id"].text().to_owned();
    console.delete(&format!("/default-default-client-scopes/{email}"));
    let resources = format!("/clients/{}/authz/resource-server/resource", shop.live_client("web")["id"].text());
    console.post(&resources, json!({"name": "document 1", "scopes": [{"name": "read"}]}));
    console.post("/clients", json!({"clientId": "stray"}));
    console.post("/groups", json!({"name": "guests"}));
    let roles = format!("/groups/{}/role-mappings/realm", console.get("/group-by-path/guests")["id"].text());
    console.post(&roles, json!([console.get("/roles/clerk")]));
    shop.add_user("lee", "groups: [/guests]");

    let with = |released: &str| {
        let more = format!(
            "{{manage: Everything, settings: {{otpPolicyCodeReusable: true}}, removals: {{released: [{released}]}}}}"
        );
        merged(yaml(REALM), &more).to_string()
    };
    shop.realm_says(&with(""), &["Failed/RemovalHeld", "client stray", "group guests"]);
    shop.realm(&with("client stray, group guests"));
    shop.assert_at_rest();
    assert_eq!(console.get(steps).with("id", step["id"].text())["requirement"], "CONDITIONAL");
    assert_eq!(host_policy()["subType"], "anonymous");
    assert_mentions(&shop.live_client("web")["defaultClientScopes"].to_string(), &["email"]);
    assert!(console.get(&resources).with("name", "document 1").is_object());
    assert_eq!(
        (&shop.live_client("stray")["enabled"], &console.get(&roles)[0]["name"]),
        (&json!(true), &json!("clerk"))
    );
}
