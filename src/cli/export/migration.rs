//! Brings a file from an older Keycloak up to date, as Keycloak's own import does.

use anyhow::ensure;
use serde_json::{Value, json};

use crate::engine::model::fresh;
use crate::engine::model::json::{each, each_value, items, push, set, slot, take, text};

/// Before this, the changes are too many to follow.
const OLDEST_MAJOR: u32 = 18;

type Migration = fn(&mut Value);

/// Each migration, with the major and minor version of Keycloak that introduced it.
const MIGRATIONS: &[([u32; 2], Migration)] = &[
    ([21, 0], |realm| drop_theme(realm, "adminTheme", &["keycloak", "rh-sso"])),
    ([22, 0], |realm| {
        ["loginTheme", "emailTheme"].iter().for_each(|field| drop_theme(realm, field, &["rh-sso"]));
        drop_theme(realm, "accountTheme", &["keycloak", "rh-sso", "rh-sso.v2"]);
    }),
    ([23, 0], drop_profile_step),
    ([23, 0], join_user_profile),
    ([24, 0], allow_any_user_attribute),
    ([24, 0], always_use_truststore),
    ([25, 0], add_basic_scope),
    ([25, 0], |realm| drop_theme(realm, "accountTheme", &["keycloak.v2"])),
    ([26, 0], open_admin_clients),
    ([26, 2], |realm| drop(take(slot(realm, "browserSecurityHeaders"), "xXSSProtection"))),
];

/// A file that names no version is taken for a current one.
pub fn migrate(realm: &mut Value) -> anyhow::Result<()> {
    let name = text(&realm["keycloakVersion"]).to_owned();
    let mut numbers = name.split(['.', '-']).map(str::parse::<u32>);
    if let Some(Ok(major)) = numbers.next() {
        ensure!(
            major >= OLDEST_MAJOR,
            "the file is from Keycloak {name}, and only those from {OLDEST_MAJOR} on can be migrated. \
             Import it into a current Keycloak, and export the live realm with --url"
        );
        let version = [major, numbers.next().and_then(Result::ok).unwrap_or_default()];
        MIGRATIONS.iter().filter(|(since, _)| version < *since).for_each(|(_, migration)| migration(realm));
    }
    tidy(realm);
    Ok(())
}

/// What the import mends or ignores in a file of any version.
fn tidy(realm: &mut Value) {
    if let Some(attributes) = realm.get_mut("attributes").and_then(Value::as_object_mut) {
        attributes.retain(|name, _| !name.starts_with("_browser_header."));
    }
    for action in each(realm, "requiredActions").filter(|action| action["alias"] == "terms_and_conditions") {
        ["alias", "providerId"].iter().for_each(|field| set(action, field, "TERMS_AND_CONDITIONS"));
    }
    // A client only gets the scopes of its own protocol.
    let usual = fresh::export("");
    let scopes = [&realm["clientScopes"], &usual["clientScopes"]].into_iter().flat_map(items);
    let saml: Vec<_> = scopes.filter(|scope| scope["protocol"] == "saml").map(|scope| scope["name"].clone()).collect();
    for client in each(realm, "clients") {
        let is_saml = client["protocol"] == "saml";
        for list in ["defaultClientScopes", "optionalClientScopes"] {
            let scopes = client.get_mut(list).and_then(Value::as_array_mut);
            scopes.into_iter().for_each(|scopes| scopes.retain(|scope| saml.contains(scope) == is_saml));
        }
    }
}

fn drop_theme(realm: &mut Value, field: &str, gone: &[&str]) {
    if gone.contains(&text(&realm[field])) {
        take(realm, field);
    }
}

fn drop_profile_step(realm: &mut Value) {
    for steps in
        each(realm, "authenticationFlows").filter_map(|flow| flow.get_mut("authenticationExecutions")?.as_array_mut())
    {
        steps.retain(|step| step["authenticator"] != "registration-profile-action");
    }
}

const PROFILE: &str = "org.keycloak.userprofile.UserProfileProvider";

fn join_user_profile(realm: &mut Value) {
    for config in each(slot(realm, "components"), PROFILE).filter_map(|profile| profile.get_mut("config")) {
        let pieces = (0..).map_while(|number| config[format!("config-piece-{number}")][0].as_str());
        *config = json!({"kc.user.profile.config": [String::from_iter(pieces)]});
    }
}

/// Before Keycloak 24, a realm had no user profile unless it asked for one.
fn allow_any_user_attribute(realm: &mut Value) {
    let has_profile = take(slot(realm, "attributes"), "userProfileEnabled");
    if has_profile != "true" && has_profile != true {
        take(slot(realm, "components"), PROFILE);
        set(realm, "userProfile", json!({"unmanagedAttributePolicy": "ENABLED"}));
    }
}

fn always_use_truststore(realm: &mut Value) {
    for component in each_value(realm, "components").filter_map(Value::as_array_mut).flatten() {
        if component["config"]["useTruststoreSpi"] == json!(["ldapsOnly"]) {
            set(slot(component, "config"), "useTruststoreSpi", ["always"]);
        }
    }
}

/// The scope `basic` contains the claims that every token had before Keycloak 25.
fn add_basic_scope(realm: &mut Value) {
    for client in each(realm, "clients").filter(|it| it["protocol"] != "saml" && it["defaultClientScopes"].is_array()) {
        push(client, "defaultClientScopes", "basic");
    }
}

/// Gives the admin clients full scope and lightweight tokens. Otherwise the realm's admins get 403.
fn open_admin_clients(realm: &mut Value) {
    let is_for_admins =
        |client: &&mut Value| matches!(text(&client["clientId"]), "admin-cli" | "security-admin-console");
    for client in each(realm, "clients").filter(is_for_admins) {
        set(client, "fullScopeAllowed", true);
        set(slot(client, "attributes"), "client.use.lightweight.access.token.enabled", "true");
    }
}
