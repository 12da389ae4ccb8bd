//! A user that the spec declares. No others are read.

use super::prelude::*;
use super::role;
use crate::engine::model::body;
use crate::engine::model::desired::DesiredValue;
use crate::engine::model::inventory::digest;

pub static DESCRIPTOR: Descriptor = Descriptor {
    parents: &[(Kind::Realm, "users")],
    shape: Shape::List { key: "username" },
    listing: Listing::Requests(fetch),
    normalize,
    collection: |live, _| Ok(live.at("users")),
    path: by_id,
    write,
    clearing: Clearing::EmptyValueOutsideMaps,
    rename: Rename::InPlace,
    masked: Masked::Field { field: "initialPassword", reference: "initialPasswordSecretRef" },
    destroys: |_, _| vec![Loss::Certain("the account, with its password and its id")],
    fields: &[
        ("initialPassword", Handling::Initial),
        ("temporaryPassword", Handling::Directive),
        ("removalPolicy", Handling::Directive),
        ("createdTimestamp", Handling::Derived),
        ("totp", Handling::Derived),
        ("disableableCredentialTypes", Handling::Derived),
        ("access.*", Handling::Derived),
        ("userProfileMetadata.*", Handling::Derived),
    ],
    quirks: Quirks {
        check,
        explain,
        off: NOT_ENABLED,
        prepare,
        defaults: |_, _| json!({"enabled": true}),
        needs_adoption: true,
        is_disabled_when_dropped: |entry| entry.digests.get("removalPolicy") != Some(&digest(&json!("Delete"))),
        displaces: with_same_email,
        ..Quirks::NONE
    },
};

fn fetch(realm: &Path, _: &Value, selection: &Selection) -> Vec<Fetch> {
    let search = |name: &str| {
        let path = realm.at("users").with("username", name).with("exact", "true").with("briefRepresentation", "false");
        Fetch::one(path, |export, found| {
            items(&found).iter().take(1).for_each(|user| push(export, "users", user.clone()))
        })
    };
    selection.names(Kind::User).map(search).collect()
}

/// Returns one request for each of the export's users that `include` picks. Each reply is merged into that user.
pub(super) fn fetch_each(
    export: &Value,
    include: impl Fn(&Value) -> bool,
    fetch: impl Fn(&str) -> Fetch,
) -> Vec<Fetch> {
    let users = items(&export["users"]).iter().enumerate().filter(|(_, user)| include(user));
    let of_user = |(place, user): (usize, &Value)| {
        let Fetch { path, paged, optional, merge } = fetch(text(&user["id"]));
        let merge = move |export: &mut Value, reply| {
            if let Some(user) = each(export, "users").nth(place) {
                merge(user, reply);
            }
        };
        Fetch { path, paged, optional, merge: Box::new(merge) }
    };
    users.map(of_user).collect()
}

fn normalize(export: &mut Value) {
    let of_everyone = role::of_everyone(export);
    for user in each(export, "users") {
        let roles = role::take_roles(user, &of_everyone);
        set(user, "roles", roles);
    }
}

fn prepare(spec: &mut Value) -> Result<(), Problem> {
    for user in each(spec, "users") {
        set(user, "enabled", user["enabled"] != false);
        for field in ["username", "renamedFrom", "email"] {
            set(user, field, user[field].as_str().map(str::to_lowercase));
        }
    }
    Ok(())
}

fn with_same_email(live: &Live, change: &Change) -> Vec<Address> {
    let Some(email) = change.value("email").filter(|email| !text(email).is_empty()) else { return Vec::new() };
    live.children(&Address::REALM, Kind::User).filter(|other| live.value(other, "email") == email).cloned().collect()
}

fn write<'a>(context @ WriteContext { live, desired, .. }: WriteContext<'a>, change: &'a Change) -> Script<'a> {
    match change.action {
        Action::Create => {
            let mut user = body::new(live, change);
            if let Some(password) = change.value("initialPassword") {
                let temporary = change.value("temporaryPassword").is_some_and(|temporary| temporary == true);
                push(&mut user, "credentials", json!({"type": "password", "value": password, "temporary": temporary}));
            }
            Ok(vec![Request::post(live.collection(&change.address)?, user)])
        }
        Action::Rename if live.value(&Address::REALM, "editUsernameAllowed") != true => {
            Err(Problem::invalid("Keycloak only renames a user while settings.editUsernameAllowed is true."))
        }
        Action::Update | Action::Rename | Action::Remove => {
            let gives_way =
                |other: &Address| desired.has(other) && change.value("email") != Some(desired.plain(other, "email"));
            let is_swap = with_same_email(live, change).iter().any(gives_way);
            request::with_unique(context, change, is_swap, |stored, _| set(stored, "email", ""))
        }
    }
}

fn check(live: &Live, desired: &Desired, user: &Address) -> Result<(), Problem> {
    const SETTING: &str = "registrationEmailAsUsername";
    let is_on =
        desired.plain(&Address::REALM, SETTING).as_bool().unwrap_or(live.value(&Address::REALM, SETTING) == true);
    match desired.plain(user, "email").as_str() {
        Some(email) if is_on && email != user.name() => Err(Problem::invalid(format!(
            "with settings.{SETTING}, Keycloak takes the email for the username. Write username: {email}."
        ))),
        _ => Ok(()),
    }
}

/// A password that Keycloak refuses is mended in its Secret, and not in the spec.
fn explain(desired: &Desired, change: &Change, refusal: &str) -> Option<String> {
    let DesiredValue::Secret(at, _) = desired.objects.get(&change.address)?.get("initialPassword")? else {
        return None;
    };
    (change.action == Action::Create && refusal.contains("assword")).then(|| {
        format!(
            "The key {} of the Secret {} does not meet the realm's passwordPolicy. Change it there.",
            at.key, at.name
        )
    })
}
