//! The manifests in `docs/tasks.md`, each with what the page says that it does.

use crate::support::*;

/// Under `heading`, with each text replaced by another.
fn manifests(heading: &str, local: &[(&str, &str)]) -> Vec<Value> {
    let text =
        local.iter().fold(blocks("tasks", heading, "yaml").join("---\n"), |text, (old, new)| text.replace(old, new));
    text.split("---\n").map(yaml).collect()
}

/// Adds the realm's fields under `heading` to `spec`, as the page tells people to.
fn add(shop: &Shop, spec: &mut Value, heading: &str, local: &[(&str, &str)]) {
    let more = merged(manifests(heading, local)[0]["spec"].clone(), "instanceRef: null");
    *spec = merged(spec.take(), &more.to_string());
    shop.realm(&spec.to_string());
}

#[test]
fn the_tasks_of_a_realm_add_up() {
    let (shop, mail, ldap) = (Shop::new("realm-tasks"), Mail::start(), Ldap::start("ldap-s3cret"));
    shop.put_secret("smtp", &[("password", "smtp-s3cret")]);
    shop.put_secret("ldap", &[("password", "ldap-s3cret")]);
    shop.put_secret("brokers", &[("github", "one"), ("company", "two")]);
    let (spec, port) = (&mut json!({"deletionPolicy": "Delete"}), mail.port.to_string());
    add(&shop, spec, "Send mail", &[("mail.example.com", NODE), ("587", &port), ("starttls: true", "starttls: false")]);
    add(&shop, spec, "Users from LDAP", &[("ldaps://ldap.example.com", &ldap.url)]);
    for heading in ["Password rules", "Passkeys", "Log in with GitHub"] {
        add(&shop, spec, heading, &[]);
    }
    shop.assert_at_rest();

    assert_eq!(shop.console.get("/users?username=lena")[0]["email"], "lena@example.com");
    shop.console.post("/users", yaml("{username: new, email: new@example.com, enabled: true}"));
    let user = shop.console.get("/users?username=new")[0].clone();
    assert_eq!(names(&user["requiredActions"]), ["CONFIGURE_TOTP"]);
    shop.console.call(reqwest::Method::PUT, &format!("/users/{}/send-verify-email", user["id"].text()), Value::Null);
    assert_eq!(mail.passwords.recv().unwrap(), "smtp-s3cret");

    shop.client("web", "redirectUris: ['https://shop/*']");
    let login = format!(
        "{}/realms/{}/protocol/openid-connect/auth?client_id=web&response_type=code&redirect_uri=https://shop/",
        shop.console.url, shop.namespace
    );
    assert_mentions(
        &HTTP.get(login).send().unwrap().text().unwrap(),
        &["Forgot Password?", "GitHub", "Company account", "webauthn"],
    );
    assert_mentions(shop.console.get("")["passwordPolicy"].text(), &["length(12)"]);
}

#[test]
fn the_tasks_of_clients_give_what_the_page_says() {
    let shop = Shop::new("client-tasks");
    shop.realm("{}");
    for client in ["A SAML", "An API", "Permissions"].into_iter().flat_map(|heading| manifests(heading, &[])) {
        shop.apply(&client);
        shop.until_says("kcc", client["metadata"]["name"].text(), SYNCED);
    }
    let token = shop.token("reports", &shop.client_secret("reports")).unwrap();
    assert_eq!((&token["aud"], &token["resource_access"]["orders"]["roles"]), (&json!("orders"), &json!(["read"])));
    let metadata = HTTP.get(format!("{}/realms/{}/protocol/saml/descriptor", shop.console.url, shop.namespace));
    assert_mentions(&metadata.send().unwrap().text().unwrap(), &["X509Certificate", "SingleSignOnService"]);

    shop.apply(list_of(manifests("Let a team", &[])));
    let may = |what| {
        shop.try_kubectl(&words(&format!("auth can-i {what} --as someone --as-group storefront-team")), "").is_ok()
    };
    until("the team may create clients", || may("create kcc"));
    assert!(!may("create kcr") && !may("update kcc --subresource status"));
}

#[test]
fn a_routine_backup_can_be_restored() {
    let sandbox = Sandbox::new("routine");
    sandbox.add_backup_claim();
    let (name, database) = (sandbox.database(), sandbox.create_database("secret"));
    let as_owner = |statement: &str| sql(&name, &format!("set role {name}; {statement}"));
    as_owner("create table migration_model as select 'a' as id, '27.0.0' as version, 1 as update_time");
    let (host, own_name) = (format!("value: {NODE}}}"), format!("value: {name}}}"));
    let local = [
        ("postgres:17", POSTGRES),
        ("keycloak-backups", "backups"),
        ("value: pg}", &host),
        ("value: keycloak}", &own_name),
    ];
    sandbox.apply(&manifests("Routine backups", &local)[0]);
    sandbox.kubectl("create job now --from cronjob/keycloak-backup");
    sandbox.kubectl("wait job now --for condition=Complete --timeout 5m");

    as_owner("drop table migration_model");
    let file = sandbox.kubectl("logs job/now");
    let database = merged(yaml(&database), &format!("restoreFrom: {}", file.trim().trim_start_matches("/backup/")));
    sandbox.apply(stand_in(
        "27.0.0",
        &format!("{{database: {database}, upgrade: {{backup: {{image: '{POSTGRES}', claimName: backups}}}}}}"),
    ));
    sandbox.until_ready("27.0.0");
    assert_eq!(as_owner("select id from migration_model"), "a");
}
