//! A client. It is the root of a KeycloakClient.

use super::prelude::*;
use super::scope_list;
use crate::engine::model::{body, is_masked};

pub static DESCRIPTOR: Descriptor = Descriptor {
    parents: &[(Kind::Realm, "clients")],
    shape: Shape::List { key: "clientId" },
    listing: Listing::WithClient,
    normalize: already_in_shape,
    collection: |live, _| Ok(live.at("clients")),
    path: by_id,
    write,
    clearing: Clearing::EmptyValue,
    rename: Rename::Nameless,
    masked: Masked::Field { field: "secret", reference: "clientSecretRef" },
    destroys: nothing,
    fields: &[
        ("authenticationFlowBindingOverrides.*", Handling::NamesFlow),
        ("attributes.login_theme", Handling::NamesTheme("login")),
        ("clientAuthenticatorType", Handling::NamesProvider(&["client-authenticator"])),
        ("secret", Handling::NeverReset),
        // Turning it off is the removal of `authorization`.
        ("authorizationServicesEnabled", Handling::NeverReset),
        ("access", Handling::Derived),
        ("serviceAccountUserId", Handling::Derived),
        ("attributes.realm_client", Handling::Derived),
        ("attributes.saml.artifact.binding.identifier", Handling::Derived),
    ],
    quirks: Quirks { defaults, built_in, displaces, is_derived, ..Quirks::NONE },
};

fn defaults(_: &Live, _: &Address) -> Value {
    json!({
        "enabled": true,
        "protocol": "openid-connect",
        "clientAuthenticatorType": "client-secret",
        "standardFlowEnabled": true,
        // Told the protocol and not these, Keycloak makes a public client that takes passwords.
        "publicClient": false,
        "directAccessGrantsEnabled": false,
        "fullScopeAllowed": true,
        "nodeReRegistrationTimeout": -1,
    })
}

/// Besides those of a new realm. The master realm has one for each realm.
fn built_in(live: &Live, client: &Address) -> Option<Value> {
    let of_master = live.realm == "master" && client.name().ends_with("-realm");
    (of_master || [super::admin_policy::CLIENT, "_system"].contains(&client.name())).then_some(Value::Null)
}

fn is_derived(live: &Live, client: &Address, field: &str) -> bool {
    let value = live.value(client, field);
    match field {
        "secret" => is_masked(value),
        "attributes.backchannel.logout.session.required" => value == "true",
        "attributes.backchannel.logout.revoke.offline.tokens" => value == "false",
        _ => false,
    }
}

/// Authorization services need a confidential client with a service account.
fn displaces(_: &Live, change: &Change) -> Vec<Address> {
    let turns_on = |field| change.value(field).is_some_and(|value| value == true);
    let drops_account = change.value("serviceAccountsEnabled").is_some_and(|enabled| enabled != true);
    let is_displaced = drops_account || turns_on("publicClient") || turns_on("bearerOnly");
    Vec::from_iter(is_displaced.then(|| change.address.child(Kind::Authorization, "")))
}

fn write<'a>(context: WriteContext<'a>, change: &'a Change) -> Script<'a> {
    let (live, address) = (context.live, &change.address);
    match change.action {
        Action::Create => {
            let client = with_parts(context, change, body::new(live, change));
            Ok(vec![Request::post(live.collection(address)?, with_flow_ids(live, change, client))])
        }
        Action::Update => {
            let edit = move |stored| with_flow_ids(live, change, body::changed(stored, change));
            Ok(vec![Request::modify(live.path(address)?, edit)])
        }
        Action::Rename | Action::Remove => request::standard(context, change),
    }
}

/// A client alone names flows by id.
fn with_flow_ids(live: &Live, change: &Change, mut client: Value) -> Value {
    for edit in change.edits.iter().filter(|edit| Kind::Client.handles(&edit.field, Handling::NamesFlow)) {
        let id = live.text(&Address::top(Kind::Flow, text(&edit.new)), "id");
        put(&mut client, &edit.field, Some(id.unwrap_or_default().into()));
    }
    client
}

/// Given one list of scopes, Keycloak leaves the other empty, so the realm's is spelled out.
fn with_parts(WriteContext { live, desired, .. }: WriteContext, change: &Change, mut client: Value) -> Value {
    let parts = |kind| change.parts.iter().filter(move |part| part.address.kind() == kind);
    parts(Kind::Mapper).for_each(|mapper| push(&mut client, "protocolMappers", body::new(live, mapper)));
    for (list, field) in scope_list::LISTS.into_iter().filter(|_| !desired.exclusive.is_empty()) {
        let mut inherited = scope_list::of_realm(live, list, &client["protocol"]);
        inherited.retain(|scope| {
            let is_declared = scope_list::LISTS.iter().any(|(any, _)| desired.has(&change.address.link(*any, scope)));
            !is_declared && (!desired.exclusive.contains(&list) || live.is_built_in(&change.address.link(list, scope)))
        });
        let names = parts(list).map(|link| &link.address).chain(&inherited).map(Address::name);
        set(&mut client, field, names.collect::<Value>());
    }
    client
}
