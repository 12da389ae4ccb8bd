//! Mimics what Keycloak's own import adds to a realm file. Where the specs cannot do the same, a note says so.

use serde_json::{Value, json};

use super::drafts::REALM_MANAGEMENT;
use crate::engine::model::address::Address;
use crate::engine::model::fresh;
use crate::engine::model::json::{items, text, texts};
use crate::engine::model::kind::Kind;
use crate::engine::model::live::Live;
use crate::engine::model::problem::list;

/// Returns the parts of a realm file that `follow` needs and that `Live` does not keep.
pub fn excerpt(file: &Value) -> Value {
    ["users", "defaultGroups"].into_iter().map(|field| (field, file[field].clone())).collect()
}

/// Changes `live` as Keycloak's import would, and returns notes on what differs. `file` comes from `excerpt`.
pub fn simulate(live: &mut Live, file: &Value) -> Vec<String> {
    let mut notes = Vec::from_iter(users_without_defaults(live, file));
    notes.extend(use_usual_default_role(live));
    add_roles_that_are_only_named(live);
    notes.extend(drop_further_admin_roles(live));

    notes.extend(defaults_of_new_objects(live));
    add_logout_redirects(live);
    notes.extend(drop_attributes_outside_profile(live));
    notes.extend(own_objects_differ(live));
    let is_silent = |address: &&Address| {
        matches!(address.kind(), Kind::Realm | Kind::User) && live.value(address, "enabled").is_null()
    };
    notes.extend(live.objects.keys().filter(is_silent).map(|address| {
        format!("{address}: enabled is not set. Keycloak's import takes that for false, and the operator for true")
    }));
    let setting = |field| live.value(&Address::REALM, field);
    if setting("adminEventsEnabled") != true || setting("attributes.adminEventsExpiration").is_null() {
        notes.push("realm: adminEvents are recorded, for a week, if the operator creates it".to_owned());
    }
    notes
}

fn users_without_defaults(live: &Live, file: &Value) -> Option<String> {
    let role =
        live.text(&Address::REALM, "defaultRole.name").map_or(fresh::usual_default_role(&live.realm), str::to_owned);
    let lacks_some = |user: &Value| {
        texts(&user["realmRoles"]).all(|own| own != role)
            || texts(&file["defaultGroups"]).any(|group| texts(&user["groups"]).all(|own| own != group))
    };
    let note = "users that the operator creates get the realm's default roles and groups, unlike some in this file";
    items(&file["users"]).iter().any(lacks_some).then(|| note.to_owned())
}

fn use_usual_default_role(live: &mut Live) -> Option<String> {
    let usual = Address::top(Kind::Role, &fresh::usual_default_role(&live.realm));
    let own =
        Address::top(Kind::Role, live.text(&Address::REALM, "defaultRole.name").filter(|name| *name != usual.name())?);
    live.rename(&own, &usual);
    live.objects.entry(Address::REALM).or_default().insert("defaultRole.name".to_owned(), json!(usual.name()));
    Some(format!("the {own} holds the default roles. A new realm calls that {:?}, and so do the specs", usual.name()))
}

/// Keycloak's import creates any missing role that a user, a group or a scope names.
fn add_roles_that_are_only_named(live: &mut Live) {
    let exists = |address: &Address| live.has(address) || live.fresh().contains_key(address);
    let named = live.objects.keys().filter(|link| link.kind() != Kind::Composite).filter_map(Address::target);
    let missing: Vec<_> =
        named.filter(|role| role.kind() == Kind::Role && !exists(role) && exists(&role.parent())).collect();
    for address in missing.iter().flat_map(Address::ancestors) {
        live.objects.entry(address).or_default();
    }
}

fn drop_further_admin_roles(live: &mut Live) -> Vec<String> {
    let admin_roles = live.children(&Address::top(Kind::Client, REALM_MANAGEMENT), Kind::Role);
    let further: Vec<_> = admin_roles.filter(|role| !live.is_built_in(role)).cloned().collect();
    live.objects.retain(|address, _| !further.iter().any(|role| address.needs(role)));
    further
        .iter()
        .map(|role| format!("{role} cannot be created through the admin API. It is left out wherever it is named"))
        .collect()
}

fn is_of_another_version(live: &Live) -> bool {
    let version = live.text(&Address::REALM, "keycloakVersion");
    version.is_some() && live.default(&Address::REALM, "keycloakVersion") != Some(json!(version))
}

/// Returns a note for each object that gets defaults from the admin API, which Keycloak's import would not add.
fn defaults_of_new_objects(live: &Live) -> Vec<String> {
    let is_bare = |client: &&Address| {
        let is_saml = live.value(client, "protocol") == "saml";
        let usual =
            if is_saml { "attributes.saml.allow.ecp.flow" } else { "attributes.backchannel.logout.session.required" };
        let basic = client.link(Kind::DefaultScope, &Address::top(Kind::ClientScope, "basic"));
        let lacks_basic = !is_saml && !live.has(&basic) && live.children(client, Kind::DefaultScope).next().is_some();
        !live.is_built_in(client) && (live.value(client, usual).is_null() || lacks_basic)
    };
    let clients = live
        .children(&Address::REALM, Kind::Client)
        .filter(is_bare)
        .map(|client| (client, "attributes, the scope basic"));
    let directories = live.children(&Address::REALM, Kind::Federation).map(|directory| (directory, "mappers"));
    let note =
        |(address, what)| format!("{address} gets the {what} and defaults of a new one where the file is silent");
    clients.chain(directories).map(note).collect()
}

fn add_logout_redirects(live: &mut Live) {
    let clients: Vec<_> =
        live.children(&Address::REALM, Kind::Client).filter(|client| !live.is_built_in(client)).cloned().collect();
    for client in clients {
        live.objects
            .entry(client)
            .or_default()
            .entry("attributes.post.logout.redirect.uris".to_owned())
            .or_insert(json!("+"));
    }
}

/// The import stores any attribute of a user. The admin API only takes those that the user profile allows.
fn drop_attributes_outside_profile(live: &mut Live) -> Vec<String> {
    let profile = Address::top(Kind::UserProfile, "");
    if matches!(live.text(&profile, "unmanagedAttributePolicy"), Some("ENABLED" | "ADMIN_EDIT")) {
        return Vec::new();
    }
    let allowed: Vec<_> = items(live.value(&profile, "attributes"))
        .iter()
        .map(|it| format!("attributes.{}", text(&it["name"])))
        .collect();
    let mut notes = Vec::new();
    for (user, fields) in live.objects.iter_mut().filter(|(address, _)| address.kind() == Kind::User) {
        let dropped = fields.extract_if(.., |field, _| field.starts_with("attributes.") && !allowed.contains(field));
        notes.extend(dropped.map(|(field, _)| format!("{user}: {field} is not in the user profile, and is left out")));
    }
    notes
}

/// Returns a note if Keycloak's built-in objects will differ from an import's. An import skips them for each kind that
/// the file lists, and migrates those of an older version.
fn own_objects_differ(live: &Live) -> Option<String> {
    let is_lacking = |(address, fields): &(&Address, &crate::engine::model::Fields)| match live.get(address) {
        Some(own) => {
            **address != Address::REALM && fields.keys().any(|field| field.contains('.') && !own.contains_key(field))
        }
        None => address.kind() != Kind::Client && live.children(&address.parent(), address.kind()).next().is_some(),
    };
    let lacking: Vec<_> = live.fresh().iter().filter(is_lacking).map(|(address, _)| address.to_string()).collect();
    let examples = if lacking.is_empty() { String::new() } else { format!(", such as {}", list(&lacking, ", ")) };
    (is_of_another_version(live) || !lacking.is_empty())
        .then(|| format!("where the file is silent, Keycloak's own objects are as in a new realm{examples}"))
}
