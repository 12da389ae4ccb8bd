//! A client. It is the root of a KeycloakClient.

use super::prelude::*;
use super::scope_list;
use crate::engine::model::{body, is_masked};
use std::collections::BTreeSet;

/// An edit of this ends the token with which a client that has registered itself can read its secret.
pub const REGISTRATION_TOKEN: &str = "registrationAccessToken";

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
    destroys,
    fields: &[
        ("authenticationFlowBindingOverrides.*", Handling::NamesFlow),
        ("attributes.login_theme", Handling::NamesTheme("login")),
        ("clientAuthenticatorType", Handling::NamesProvider(&["client-authenticator"])),
        ("secret", Handling::NeverReset),
        (REGISTRATION_TOKEN, Handling::Directive),
        // Authorization services are turned off by removing `authorization`, not by a reset.
        ("authorizationServicesEnabled", Handling::NeverReset),
        ("secret", Handling::Generated),
        ("attributes.saml.signing.*", Handling::Generated),
        ("webOrigins", Handling::Generated),
        ("adminUrl", Handling::Follows),
        ("redirectUris", Handling::Follows),
        ("webOrigins", Handling::Follows),
        ("access.*", Handling::Derived),
        ("serviceAccountUserId", Handling::Derived),
        ("attributes.realm_client", Handling::Derived),
        ("attributes.saml.artifact.binding.identifier", Handling::Derived),
    ],
    quirks: Quirks { filled_in, removes_displaced: true, defaults, built_in, displaces, is_derived, ..Quirks::NONE },
};

fn defaults(_: &Live, _: &Address) -> Value {
    json!({
        "enabled": true,
        "protocol": "openid-connect",
        "clientAuthenticatorType": "client-secret",
        "standardFlowEnabled": true,
        // Given a protocol but not these two fields, Keycloak makes a public client that takes passwords.
        "publicClient": false,
        "directAccessGrantsEnabled": false,
        "fullScopeAllowed": true,
        "nodeReRegistrationTimeout": -1,
    })
}

fn filled_in(live: &Live, client: &Address) -> Value {
    let mut fields = of_protocol(text(live.value(client, "protocol")));
    if let Some(root) = live.text(client, "rootUrl").filter(|_| live.value(client, "protocol") != "saml") {
        set(&mut fields, "adminUrl", root);
        set(&mut fields, "redirectUris", [format!("{}/*", root.trim_end_matches('/'))]);
    }
    let urls = texts(live.value(client, "redirectUris")).filter(|uri| uri.starts_with("http"));
    let origins = BTreeSet::from_iter(urls.map(|url| Vec::from_iter(url.splitn(4, '/').take(3)).join("/")));
    set(&mut fields, "webOrigins", Vec::from_iter(origins));
    fields
}

fn of_protocol(protocol: &str) -> Value {
    if protocol != "saml" {
        return json!({
        "attributes.backchannel.logout.session.required": "true",
        "attributes.backchannel.logout.revoke.offline.tokens": "false",
        });
    }
    json!({
    "frontchannelLogout": true,
    "attributes.saml.server.signature": "true",
    "attributes.saml.client.signature": "true",
    "attributes.saml.signature.algorithm": "RSA_SHA256",
    "attributes.saml_signature_canonicalization_method": "http://www.w3.org/2001/10/xml-exc-c14n#",
    "attributes.saml.authnstatement": "true",
    "attributes.saml.force.post.binding": "true",
    "attributes.saml_name_id_format": "username",
    "attributes.saml_force_name_id_format": "false",
    "attributes.saml.allow.ecp.flow": "false",
    })
}

fn destroys(live: &Live, client: &Address) -> Vec<Loss> {
    let grants = ["attributes.oauth2.device.authorization.grant.enabled", "attributes.oidc.ciba.grant.enabled"];
    let asks_for_consent =
        live.value(client, "consentRequired") == true || grants.iter().any(|it| live.value(client, it) == "true");
    let mut losses = Loss::users("offline user", live.path(client), "offline-sessions");
    losses.extend(asks_for_consent.then(|| Loss::Consents(client.clone())));
    losses
}

/// The built-in clients that a new realm lacks, such as the master realm's client for each realm.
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

/// Returns what the change destroys: the service account, and authorization services, which need it and a secret.
fn displaces(_: &Live, change: &Change) -> Vec<Address> {
    let turns_on = |field| change.value(field).is_some_and(|value| value == true);
    let drops_account = change.value("serviceAccountsEnabled").is_some_and(|enabled| enabled != true);
    let displaced = [
        (Kind::ServiceAccount, drops_account),
        (Kind::Authorization, drops_account || turns_on("publicClient") || turns_on("bearerOnly")),
    ];
    displaced
        .into_iter()
        .filter(|(_, is_displaced)| *is_displaced)
        .map(|(kind, _)| change.address.child(kind, ""))
        .collect()
}

fn write<'a>(context: WriteContext<'a>, change: &'a Change) -> Script<'a> {
    let (live, address) = (context.live, &change.address);
    match change.action {
        Action::Create => {
            let client = with_parts(context, change, body::new(live, change));
            Ok(vec![Request::post(live.collection(address)?, with_flow_ids(live, change, client))])
        }
        Action::Update => {
            let edit = move |stored| {
                with_flow_ids(live, change, body::changed(with_protocol_defaults(change, stored), change))
            };
            let path = live.path(address)?;
            // Replace the registration token first, since the old token could read the new secret.
            let new_token = change
                .value(REGISTRATION_TOKEN)
                .map(|_| Request::post(path.at("registration-access-token"), json!({})));
            Ok(new_token.into_iter().chain([Request::modify(path, edit)]).collect())
        }
        Action::Rename | Action::Remove => request::standard(context, change),
    }
}

/// Adds a new protocol's defaults, as Keycloak only does for new clients. Without them, SAML would sign nothing.
fn with_protocol_defaults(change: &Change, mut client: Value) -> Value {
    for (field, value) in change.value("protocol").into_iter().flat_map(|protocol| entries(of_protocol(text(protocol))))
    {
        if field.strip_prefix("attributes.").is_some_and(|name| client["attributes"][name].is_null()) {
            put(&mut client, &field, Some(value));
        }
    }
    client
}

/// Replaces flow aliases with ids, by which a client names its flows.
fn with_flow_ids(live: &Live, change: &Change, mut client: Value) -> Value {
    for edit in change.edits.iter().filter(|edit| Kind::Client.handles(&edit.field, Handling::NamesFlow)) {
        let id = live.text(&Address::top(Kind::Flow, text(&edit.new)), "id");
        put(&mut client, &edit.field, Some(id.unwrap_or_default().into()));
    }
    client
}

/// Adds a new client's mappers and scopes. Given one list of scopes, Keycloak empties the other, so both are sent.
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
