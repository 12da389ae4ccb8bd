//! A user directory, such as LDAP.

use super::prelude::*;

pub static DESCRIPTOR: Descriptor = Descriptor {
    parents: &[(Kind::Realm, "userFederation")],
    shape: Shape::List { key: "name" },
    listing: Listing::Export,
    normalize,
    collection: |live, _| Ok(live.at("components")),
    path: by_id,
    write: request::standard,
    clearing: Clearing::EmptyValue,
    rename: Rename::InPlace,
    masked: Masked::ListConfig,
    destroys: |_, _| vec![Loss::Certain("the users that were imported from it")],
    fields: &[
        ("providerId", Handling::Recreates),
        ("parentId", Handling::Derived),
        ("config.lastSync*", Handling::Derived),
        ("config.lastSync*", Handling::NeverReset),
    ],
    quirks: Quirks {
        prepare,
        off: COMPONENT_NOT_ENABLED,
        defaults: |_, _| json!({"providerType": PROVIDER_TYPE}),
        filled_in,
        ..Quirks::NONE
    },
};

const PROVIDER_TYPE: &str = "org.keycloak.storage.UserStorageProvider";

fn filled_in(live: &Live, directory: &Address) -> Value {
    let attribute = match live.value(directory, "config.vendor")[0].as_str() {
        _ if live.value(directory, "providerId") != "ldap" => return Value::Null,
        Some("ad") => "userPrincipalName",
        Some("rhds") => "krbPrincipalName",
        _ => "krb5PrincipalName",
    };
    json!({"config.krbPrincipalAttribute": [attribute]})
}

fn normalize(export: &mut Value) {
    let directories = take(slot(export, "components"), PROVIDER_TYPE);
    set(export, "userFederation", directories);
}

/// The times of the last syncs are Keycloak's, even if a spec has them from an export.
fn prepare(spec: &mut Value) -> Result<(), Problem> {
    for config in each(spec, "userFederation").filter_map(|directory| directory.get_mut("config")?.as_object_mut()) {
        config.retain(|key, _| !key.starts_with("lastSync"));
    }
    Ok(())
}
