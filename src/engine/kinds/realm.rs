//! The realm itself. Its fields are the `settings` of the spec.

use serde_json::Map;

use super::prelude::*;
use crate::api::spelling::nearest;
use crate::engine::model::fresh;
use crate::engine::model::marks;

pub static DESCRIPTOR: Descriptor = Descriptor {
    parents: &[],
    shape: Shape::List { key: "realm" },
    listing: Listing::Export,
    normalize: already_in_shape,
    collection: |_, _| Ok(Path::realms()),
    path: |live, _| Ok(Path::realm(&live.realm)),
    write: request::standard,
    clearing: Clearing::EmptyValueOutsideMaps,
    rename: Rename::Nameless,
    masked: Masked::Field { field: "smtpServer.password", reference: "smtpPasswordSecretRef" },
    destroys: nothing,
    fields: &[
        ("browserFlow", Handling::NamesFlow),
        ("registrationFlow", Handling::NamesFlow),
        ("directGrantFlow", Handling::NamesFlow),
        ("resetCredentialsFlow", Handling::NamesFlow),
        ("clientAuthenticationFlow", Handling::NamesFlow),
        ("dockerAuthenticationFlow", Handling::NamesFlow),
        ("firstBrokerLoginFlow", Handling::NamesFlow),
        ("loginTheme", Handling::NamesTheme("login")),
        ("accountTheme", Handling::NamesTheme("account")),
        ("adminTheme", Handling::NamesTheme("admin")),
        ("emailTheme", Handling::NamesTheme("email")),
        ("eventsListeners", Handling::NamesProvider(&["eventsListener"])),
        ("passwordPolicy", Handling::NamesProvider(&["password-policy"])),
        ("passwordPolicy", Handling::CheckedByKeycloak),
    ],
    quirks: Quirks {
        prepare,
        defaults: |live, _| json!({"realm": live.realm}),
        built_in: |live, realm| marks::was_created(live, realm).then(|| json!(of_the_operator())),
        displaces,
        shows_zero: |field| field != "eventsExpiration",
        is_derived,
        providers_in,
        ..Quirks::NONE
    },
};

/// The fields of Keycloak's RealmRepresentation that a new realm does not show.
const UNSET_SETTINGS: &[&str] = &[
    "displayName",
    "displayNameHtml",
    "passwordPolicy",
    "loginTheme",
    "accountTheme",
    "adminTheme",
    "emailTheme",
    "defaultLocale",
    "supportedLocales",
    "eventsExpiration",
    "smtpServer",
    "webAuthnPolicyPasswordlessPasskeysEnabled",
    "webAuthnPolicyPasswordlessMediation",
];

/// Parts of a realm's export that an update of the realm ignores, or that would rename it.
const NOT_SETTINGS: &[&str] = &[
    "id",
    "realm",
    "keycloakVersion",
    "defaultRole",
    "components",
    "scopeMappings",
    "clientScopeMappings",
    "identityProviderMappers",
    "authenticatorConfig",
    "localizationTexts",
    "otpSupportedApplications",
    "requiredCredentials",
    "adminPermissionsClient",
];

/// What a realm that the operator creates has unless its spec says otherwise. Admin events bring drift checks forward,
/// and a week of them is enough to look back after an incident.
pub fn of_the_operator() -> Map<String, Value> {
    entries(json!({"enabled": true, "adminEventsEnabled": true, "attributes": {"adminEventsExpiration": "604800"}}))
        .collect()
}

/// Whether current versions of Keycloak have this field.
pub fn is_setting(live: &Live, field: &str) -> bool {
    settings(live).any(|known| known == setting_of(field))
}

/// Whether `spec.settings` can change this field of Keycloak's RealmRepresentation.
pub fn can_be_set(field: &str) -> bool {
    is_setting(&Live::new("", Value::Null), field) && !NOT_SETTINGS.contains(&field)
}

fn settings(live: &Live) -> impl Iterator<Item = &str> {
    let shown = live.fresh().get(&Address::REALM).into_iter().flat_map(|fields| fields.keys());
    shown.map(|field| setting_of(field)).chain(UNSET_SETTINGS.iter().copied())
}

/// Returns the realm setting that is nearest to `field`, if neither this server nor a current one knows `field`.
pub fn meant_by<'a>(live: &'a Live, field: &str) -> Option<&'a str> {
    let of_server = || live.get(&Address::REALM).into_iter().flat_map(|fields| fields.keys()).map(|it| setting_of(it));
    let known = || settings(live).chain(of_server());
    known().all(|known| known != setting_of(field)).then(|| nearest(setting_of(field), known()))?
}

fn providers_in<'a>(field: &str, value: &'a Value) -> Vec<&'a str> {
    if field != "passwordPolicy" {
        return texts(value).collect();
    }
    text(value).split(" and ").map(|rule| rule.split('(').next().unwrap_or_default().trim()).collect()
}

fn setting_of(field: &str) -> &str {
    field.split_once('.').map_or(field, |(map, _)| map)
}

fn is_derived(live: &Live, realm: &Address, field: &str) -> bool {
    // Keycloak shows some settings as attributes too.
    let is_mirror =
        |name: &str| !name.contains('.') && (live.default(realm, name).is_some() || UNSET_SETTINGS.contains(&name));
    NOT_SETTINGS.contains(&setting_of(field)) || field.strip_prefix("attributes.").is_some_and(is_mirror)
}

/// Returns the objects that must be removed before their setting is turned off, which makes them unreachable.
fn displaces(live: &Live, change: &Change) -> Vec<Address> {
    let dependent = [
        ("organizationsEnabled", Kind::Organization),
        ("adminPermissionsEnabled", Kind::AdminPolicy),
        ("adminPermissionsEnabled", Kind::AdminPermission),
    ];
    let turned_off =
        dependent.into_iter().filter(|(setting, _)| change.value(setting).is_some_and(|enabled| enabled != true));
    turned_off.flat_map(|(_, kind)| live.children(&Address::REALM, kind)).cloned().collect()
}

/// Refuses settings to which Keycloak would answer 500, or that it would ignore or take as nonsense.
fn prepare(spec: &mut Value) -> Result<(), Problem> {
    let usual = std::cell::LazyCell::new(|| fresh::export(""));
    for (name, mut value) in entries(take(spec, "settings")).filter(|(_, value)| !value.is_null()) {
        check_setting(&name, &mut value, &usual[&name])
            .map_err(|why| Problem::invalid(why).at(format!("spec.settings.{name}")))?;
        set(spec, &name, value);
    }
    Ok(())
}

fn check_setting(name: &str, value: &mut Value, usual: &Value) -> Result<(), &'static str> {
    if Kind::Realm.parts().iter().any(|(part, _)| *part == name) {
        return Err("this is not a setting. Declare it directly under spec, or clients as KeycloakClients.");
    }
    if NOT_SETTINGS.contains(&name) {
        return Err("this is not a setting that can be changed. Remove it.");
    }
    if let (Value::Bool(_) | Value::Number(_), Ok(unquoted)) = (usual, text(value).parse()) {
        *value = unquoted;
    }
    match usual {
        Value::Bool(_) if !value.is_boolean() => return Err("write true or false."),
        Value::Number(_) if value.as_u64().is_none_or(|number| number > i32::MAX as u64) => {
            return Err(
                "write a whole number that is not negative; for a time, in the unit that Keycloak uses (seconds).",
            );
        }
        Value::Array(_) if !value.is_array() => return Err("write a list."),
        Value::Object(_) if !value.is_object() => return Err("write a map."),
        _ => {}
    }
    match name {
        "sslRequired" => {
            *value = json!(text(value).to_lowercase());
            if !matches!(text(value), "all" | "external" | "none") {
                return Err("write all, external or none.");
            }
        }
        "passwordPolicy" => *value = json!(text(value).split_whitespace().collect::<Vec<_>>().join(" ")),
        "smtpServer" if !value["password"].is_null() => {
            return Err("name a Secret in spec.smtpPasswordSecretRef for the password.");
        }
        "adminEventsExpiration" | "frontendUrl" => {
            return Err("Keycloak keeps this in settings.attributes. Move it there.");
        }
        _ => {}
    }
    Ok(())
}
