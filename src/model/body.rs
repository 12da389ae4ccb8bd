//! The bodies of writes, in the forms that Keycloak takes.

use serde_json::{Value, json};

use super::address::{Address, Kind};
use super::change::{Action, Change, Edit};
use super::diff::is_note;
use super::live::Live;
use super::reshape::{FEDERATION, FEDERATION_MAPPER, KEY_PROVIDER, each, push};
use super::shape::put;
use super::wanted::{INITIAL_PASSWORD, Wanted};
use super::{defaults, items, scopes};

pub fn new(live: &Live, change: &Change) -> Value {
    let (address, kind) = (&change.address, change.address.kind());
    let mut body = json!({kind.key(): address.name()});
    for (field, value) in defaults::of_kind(kind) {
        put(&mut body, &field, Some(value));
    }
    match kind {
        Kind::Realm => body["realm"] = json!(live.realm),
        Kind::RequiredAction => return json!({"providerId": address.name(), "name": address.name()}),
        Kind::ProviderMapper => body["identityProviderAlias"] = json!(address.parent().name()),
        Kind::Federation => body["providerType"] = json!(FEDERATION),
        Kind::KeyProvider => body["providerType"] = json!(KEY_PROVIDER),
        Kind::FederationMapper => {
            (body["providerType"], body["parentId"]) =
                (json!(FEDERATION_MAPPER), live.value(&address.parent(), "id").clone());
        }
        _ => {}
    }
    if let Some(password) = change.value(INITIAL_PASSWORD) {
        let temporary = change.value("temporaryPassword").is_some_and(|temporary| temporary == true);
        body["credentials"] = json!([{"type": "password", "value": password, "temporary": temporary}]);
    }
    overlay(live, kind, body, &change.edits)
}

/// Most updates reset what they leave out, so `body` must be the whole object as it is now.
pub fn overlay(live: &Live, kind: Kind, mut body: Value, edits: &[Edit]) -> Value {
    for edit in edits.iter().filter(|edit| !is_note(kind, &edit.field)) {
        let value = match &edit.new {
            Value::Null => cleared(kind, edit),
            Value::String(alias) if kind == Kind::Client && kind.binds_flow(&edit.field) => {
                Some(live.value(&Address::top(Kind::Flow, alias), "id").clone())
            }
            value => Some(value.clone()),
        };
        put(&mut body, &edit.field, value);
    }
    body
}

/// What clears a field: leaving it out where Keycloak replaces, an empty value where it merges.
fn cleared(kind: Kind, edit: &Edit) -> Option<Value> {
    let merges = match kind {
        Kind::Client | Kind::ClientScope | Kind::Federation | Kind::FederationMapper | Kind::KeyProvider => true,
        Kind::UserProfile => false,
        _ => !edit.field.contains('.'),
    };
    merges.then(|| match edit.old {
        Value::Bool(_) => json!(false),
        Value::Number(_) => json!(0),
        Value::Array(_) => json!([]),
        _ => json!(""),
    })
}

/// Whether the write that creates a client can carry this too.
pub fn rides_along(live: &Live, change: &Change) -> bool {
    let is_part = matches!(change.address.kind(), Kind::Mapper | Kind::DefaultScope | Kind::OptionalScope);
    is_part && change.action == Action::Create && change.address.target().is_none_or(|scope| live.has(&scope))
}

/// Given one list of scopes, Keycloak leaves the other empty, so the realm's is spelled out.
pub fn add_riders(live: &Live, wanted: &Wanted, riders: &[Change], client: &mut Value) {
    for mapper in riders.iter().filter(|rider| rider.address.kind() == Kind::Mapper) {
        push(&mut client["protocolMappers"], new(live, mapper));
    }
    if wanted.exclusive.is_empty() {
        return;
    }
    let lists = [(Kind::DefaultScope, "defaultClientScopes"), (Kind::OptionalScope, "optionalClientScopes")];
    for (kind, field) in lists {
        let declared = riders.iter().map(|rider| &rider.address).filter(|link| link.kind() == kind);
        let mut inherited = scopes::of_realm(live, kind, &client["protocol"]);
        inherited.retain(|scope| {
            let is_declared =
                lists.iter().any(|(kind, _)| wanted.objects.contains_key(&wanted.root.link(*kind, scope)));
            let is_asked =
                !wanted.exclusive.contains(&kind) || defaults::comes_with_parent(&wanted.root.link(kind, scope));
            is_asked && !is_declared
        });
        client[field] = declared.chain(&inherited).map(Address::name).collect();
    }
}

/// A whole scope, resource or policy.
pub fn authorization(live: &Live, change: &Change) -> Value {
    let (address, kind) = (&change.address, change.address.kind());
    let mut object = whole(live, address, new(live, &Change::new(Action::Create, address, Vec::new())));
    object = overlay(live, kind, object, &change.edits);
    each(&mut object, "scopes").for_each(|scope| *scope = json!({"name": scope}));
    for value in object.get_mut("config").and_then(Value::as_object_mut).into_iter().flat_map(|map| map.values_mut()) {
        if !value.is_string() {
            *value = json!(value.to_string());
        }
    }
    object
}

/// Client profiles and policies are only written as the whole list.
pub fn replace_in_list(live: &Live, change: &Change, list: &Value) -> Value {
    let mut list = items(list).to_vec();
    let place = list.iter().position(|item| item["name"] == change.address.name());
    match (change.action, place) {
        (Action::Remove, _) => list.retain(|item| item["name"] != change.address.name()),
        (_, Some(place)) => list[place] = overlay(live, change.address.kind(), list[place].take(), &change.edits),
        (_, None) => list.push(new(live, change)),
    }
    list.into()
}

/// `body` with the live fields of `address`.
pub fn whole(live: &Live, address: &Address, mut body: Value) -> Value {
    for (field, value) in live.get(address).into_iter().flatten() {
        put(&mut body, field, Some(value.clone()));
    }
    body
}
