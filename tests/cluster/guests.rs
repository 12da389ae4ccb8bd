//! A realm that someone else owns, with an account that has few rights in it.

use crate::support::*;

/// Makes a client in the shop's realm with these roles, and the Secret of the same name.
fn add_account(shop: &Shop, name: &str, roles: &[&str]) {
    shop.console.post("/clients", json!({"clientId": name, "secret": name, "serviceAccountsEnabled": true}));
    shop.put_secret(name, &[("client-id", name), ("client-secret", name)]);
    grant(shop, name, roles);
}

fn grant(shop: &Shop, name: &str, roles: &[&str]) {
    let [client, management] = [name, "realm-management"].map(|it| shop.live_client(it)["id"].text().to_owned());
    let user = shop.console.get(&format!("/clients/{client}/service-account-user"));
    let roles = roles.iter().map(|role| shop.console.get(&format!("/clients/{management}/roles/{role}"))).collect();
    shop.console.post(&format!("/users/{}/role-mappings/clients/{management}", user["id"].text()), roles);
}

fn as_guest(shop: &Shop, account: &str) -> String {
    let external = json!({"loginRealm": shop.namespace, "credentialsSecretRef": {"name": account}});
    json!({"manage": "Clients", "external": external}).to_string()
}

#[test]
fn clients_are_served_with_two_roles_and_the_realm_is_never_written() {
    let shop = Shop::new("guest");
    shop.realm_says("manage: Clients", &["Pending/MissingReference", "none is created"]);
    SHARED.1.post("", json!({"realm": shop.namespace, "enabled": true, "roles": {"realm": [{"name": "customer"}]}}));
    add_account(&shop, "guest", &["manage-clients", "view-realm"]);
    let before = shop.console.get("");
    shop.realm(&as_guest(&shop, "guest"));

    let spec = "{serviceAccountsEnabled: true, defaultClientScopes: [basic, web-orders], clientScopes: [{name: web-orders}],
        roles: [{name: reader}],  authenticationFlowBindingOverrides: {browser: browser},
        protocolMappers: [{name: audience, protocolMapper: oidc-audience-mapper, config: {included.custom.audience: api, access.token.claim: true}}]}";
    let path = format!("/clients/{}", shop.client("web", spec)["id"].text());
    assert_mentions(&shop.token("web", &shop.client_secret("web")).unwrap()["aud"].to_string(), &["api"]);
    shop.console.edit(&path, "serviceAccountsEnabled: false");
    shop.force("kcc", "web");
    until("drift is repaired", || shop.console.get(&path)["serviceAccountsEnabled"] == true);
    shop.assert_at_rest();

    let with = |more: &str| merged(yaml(spec), more).to_string();
    shop.client_says("web", &with("roles: []"), &["RemovalHeld", "view-users"]);
    shop.client_says(
        "web",
        &with("serviceAccountRoles: {realm: [customer]}"),
        &["Denied", "view-users", "manage-users"],
    );
    shop.client("web", &with("secretRotation: {period: 90d, overlap: 1d}"));
    assert_mentions(shop.get("kcc", "web").condition("Warning")["message"].text(), &["overlap", "manage-realm"]);
    shop.client_says(
        "web",
        &with("secretRotation: {period: 10s, overlap: 5s}"),
        &["RotationUnavailable", "manage-realm"],
    );
    shop.client_says("web", &with("scopeMappings: {realm: [customer]}"), &["Denied", "manage-realm"]);
    shop.client("spa", "{publicClient: true}");
    shop.kubectl("delete kcc spa");
    assert!(shop.live_client("spa").is_null());

    grant(&shop, "guest", &["manage-realm"]);
    shop.client("web", &with("scopeMappings: {realm: [customer]}"));

    let settings = merged(shop.realm_manifest(&as_guest(&shop, "guest")), "spec: {settings: {displayName: Mine}}");
    assert_mentions(&shop.try_kubectl(&words("apply -f -"), &settings.to_string()).unwrap_err(), &["manage: Clients"]);
    shop.realm_says("{}", &["Failed/Conflict", "adopt"]);
    shop.realm("manage: Clients");
    shop.kubectl("delete kcc,kcr --all");
    assert_eq!(shop.console.get(""), before);
}

#[test]
fn export_and_plan_need_only_the_rights_to_view() {
    let shop = Shop::new("viewer");
    shop.whole_realm("ldap://localhost:1");
    add_account(&shop, "viewer", &["view-realm", "view-clients"]);
    let export = format!("export --url {} --realm {} --instance kc", shop.proxy.url, shop.namespace);
    let as_viewer = || {
        let login = [("KEYCLOAK_CLIENT_ID", "viewer"), ("KEYCLOAK_CLIENT_SECRET", "viewer")];
        let ran = command(&format!("{export} --login-realm {}", shop.namespace), &login, "");
        assert_eq!(ran.code, 0, "{}", ran.err);
        ran
    };
    assert_mentions(&as_viewer().err, &["role view-users", "group", "role view-identity-providers"]);

    grant(&shop, "viewer", &["view-users", "view-identity-providers"]);
    let admin = [("KEYCLOAK_USER", shop.console.username.as_str()), ("KEYCLOAK_PASSWORD", &shop.console.password)];
    let documents = |ran: Ran| Value::from_iter(ran.out.split("---\n").skip(1).map(yaml));
    // Keycloak shows these two only to those who may change them.
    let seen = as_viewer();
    assert_mentions(&seen.err, &["role manage-realm", "organization", "role manage-clients", "authorization"]);
    let mut lacking = differences("", &documents(seen), &documents(command(&export, &admin, "")));
    lacking.retain(|it| !it.contains(".spec.organizations:") && !it.contains(".spec.authorization."));
    assert_eq!(lacking, [""; 0]);

    shop.client("portal", "{}");
    shop.stop();
    shop.proxy.reset();
    let client = client_manifest("portal", "{description: Planned}");
    let manifests = list_of([shop.realm_manifest(&as_guest(&shop, "viewer")), client]);
    let plan = command(&format!("plan -n {} -f -", shop.namespace), &[], &manifests.to_string());
    assert!(plan.code == 2 && plan.out.contains("Planned") && !plan.out.contains("+ "), "{}{}", plan.out, plan.err);
    shop.start("");
}
