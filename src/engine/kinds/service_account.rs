//! The user that Keycloak makes for a client with `serviceAccountsEnabled`.

use super::prelude::*;

pub static DESCRIPTOR: Descriptor = Descriptor {
    parents: &[(Kind::Client, "serviceAccount")],
    shape: Shape::Single,
    listing: Listing::Export,
    normalize,
    collection: |live, _| Ok(live.at("users")),
    path: by_id,
    write,
    clearing: Clearing::EmptyValueOutsideMaps,
    rename: Rename::Nameless,
    masked: Masked::None,
    destroys: nothing,
    fields: &[
        ("createdTimestamp", Handling::Derived),
        ("totp", Handling::Derived),
        ("disableableCredentialTypes", Handling::Derived),
        ("access.*", Handling::Derived),
    ],
    quirks: Quirks { off: NOT_ENABLED, defaults, implicit: true, built_in: |_, _| Some(Value::Null), ..Quirks::NONE },
};

fn defaults(_: &Live, account: &Address) -> Value {
    json!({"username": format!("service-account-{}", account.parent().name().to_lowercase()), "enabled": true})
}

pub(super) fn is_service_account(user: &Value) -> bool {
    !user["serviceAccountClientId"].is_null()
}

fn normalize(export: &mut Value) {
    let (accounts, people): (Vec<_>, Vec<_>) = take_list(export, "users").into_iter().partition(is_service_account);
    set(export, "users", people);
    let by_client =
        accounts.into_iter().map(|mut user| (text(&take(&mut user, "serviceAccountClientId")).to_owned(), user));
    distribute(export, ("clients", "clientId"), by_client, |client, mut user| {
        set(client, "serviceAccountRoles", take(&mut user, "roles"));
        set(client, "serviceAccount", user);
    });
}

/// A removal also turns off authorization services, which would bring the service account back.
fn write<'a>(context: WriteContext<'a>, change: &'a Change) -> Script<'a> {
    if change.action != Action::Remove {
        return request::standard(context, change);
    }
    Ok(vec![Request::modify(context.live.path(&change.address.parent())?, |mut client| {
        ["serviceAccountsEnabled", "authorizationServicesEnabled"]
            .iter()
            .for_each(|field| set(&mut client, field, false));
        client
    })])
}
