//! Turns a realm export into specs that hold only what people have set. No I/O happens here.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::fields::without_blanks;
use super::names::Names;
use super::placeholders::Placeholders;
use super::{RealmSource, import};
use crate::api::realm::MAX_USERS;
use crate::engine::client::{kubernetes_login, sharing};
use crate::engine::model::address::Address;
use crate::engine::model::compare::same;
use crate::engine::model::descriptor::{Handling, Shape};
use crate::engine::model::fresh;
use crate::engine::model::json::{entries, items, push, put, slot, take, take_list, text};
use crate::engine::model::kind::Kind;
use crate::engine::model::live::Live;
use crate::engine::model::marks;
use crate::engine::model::normalize::flatten;
use crate::engine::model::normalize::normalize;
use crate::engine::safety::undeclared::Undeclared;

/// The admin API lets nobody change this client, or its roles.
pub const REALM_MANAGEMENT: &str = "realm-management";

pub struct Draft {
    pub name: String,
    pub spec: Value,
}

pub struct Exporter {
    /// `instanceRef` or `external`.
    server: Value,
    realm_names: Names,
    client_names: Names,
    /// Notes for the user about what the drafts leave out.
    pub notes: Vec<String>,
    /// If set, the drafts contain only these objects and fields.
    pub only: Option<Vec<Undeclared>>,
}

/// The work on one realm.
pub(super) struct Walk<'a> {
    pub live: &'a Live,
    pub placeholders: &'a Placeholders,
    /// The KeycloakRealm's name.
    pub resource: &'a str,
    pub only: Option<&'a [Undeclared]>,
    pub secret_keys: Names,
    pub notes: Vec<String>,
}

impl Exporter {
    pub fn new(server: Value) -> Self {
        Self { server, realm_names: Names::default(), client_names: Names::default(), notes: Vec::new(), only: None }
    }

    /// The realm, and its clients.
    pub fn export(&mut self, source: RealmSource) -> (Draft, Vec<Draft>) {
        let RealmSource { export, placeholders, is_file, .. } = source;
        let realm = text(&export["realm"]).to_owned();
        let name = self.realm_names.unique(&realm);
        // The export can be large, so it is turned into objects without a copy.
        let (excerpt, mut normalized) = (import::excerpt(&export), normalize(export));
        let components = take(&mut normalized, "components");
        let lists_scopes =
            |client: &&Value| client["defaultClientScopes"].is_array() || client["optionalClientScopes"].is_array();
        let with_scopes = BTreeSet::from_iter(
            items(&normalized["clients"]).iter().filter(lists_scopes).map(|it| text(&it["clientId"]).to_owned()),
        );
        let mut live = Live::new(&realm, Value::Null);
        flatten(&Address::REALM, normalized, &mut live.objects);
        let notes = if is_file { import::simulate(&mut live, &excerpt) } else { Vec::new() };
        let mut walk = Walk {
            live: &live,
            placeholders: &placeholders,
            resource: &name,
            only: self.only.as_deref(),
            secret_keys: Names::default(),
            notes,
        };
        if walk.only.is_none() {
            walk.note_components(&components);
            walk.note_removed_links();
        }
        let mut spec = walk.object(&Address::REALM).unwrap_or_else(|| json!({}));
        let mut belongings = take_belongings(&live, &mut spec);
        let clients = take_list(&mut spec, "clients").into_iter().map(|mut client| {
            let client_id = text(&client["clientId"]).to_owned();
            entries(take(&mut belongings, &client_id)).for_each(|(field, list)| client[field] = list);
            walk.finish_client(&Address::top(Kind::Client, &client_id), with_scopes.contains(&client_id), &mut client);
            (client["realmRef"], client["adopt"]) = (json!({"name": name}), json!(true));
            Draft { name: self.client_names.unique(&format!("{name}-{client_id}")), spec: client }
        });
        let clients = clients.collect();
        let orphans = entries(belongings)
            .map(|(client, _)| format!("what belongs to the client {client:?}, which is gone, is left out"));
        walk.notes.extend(orphans);
        entries(self.server.clone()).for_each(|(field, value)| spec[field] = value);
        (spec["realmName"], spec["adopt"]) = (json!(realm), json!(true));

        self.notes.extend(walk.notes.iter().map(|note| format!("{realm}: {note}")));
        (Draft { name, spec }, clients)
    }
}

/// The client scopes and groups that belong to clients, by clientId.
fn take_belongings(live: &Live, realm: &mut Value) -> Value {
    let mut belongings = Value::Null;
    for (field, kind) in [("clientScopes", Kind::ClientScope), ("groups", Kind::Group)] {
        for object in take_list(realm, field) {
            match marks::client_of(live, &Address::top(kind, text(&object["name"]))) {
                Some(client) => push(slot(&mut belongings, client.name()), field, object),
                None => push(realm, field, object),
            }
        }
    }
    belongings
}

impl Walk<'_> {
    /// Whether all of the object is asked for, or else this field of it.
    pub fn is_asked_for(&self, address: &Address, field: Option<&str>) -> bool {
        let covers = |it: &Undeclared| match &it.field {
            Some(own) => it.address == *address && field == Some(own),
            None => address.is_within(&it.address),
        };
        self.only.is_none_or(|only| only.iter().any(covers))
    }

    /// Returns an object's part of the spec. `None` if it is left out, such as an unchanged built-in object.
    fn object(&mut self, address: &Address) -> Option<Value> {
        let (live, kind) = (self.live, address.kind());
        if !self.is_asked_for(address, None) && self.only.into_iter().flatten().all(|it| !it.address.is_within(address))
        {
            return None;
        }
        let is_fresh = live.fresh().contains_key(address);
        let is_keycloaks_alone = live.is_built_in(address) && !is_fresh && matches!(kind, Kind::Client | Kind::Role);
        if is_keycloaks_alone && kind == Kind::Client && address.name() == "_system" {
            self.notes.push(format!("{address} is managed by Keycloak itself, and is left out with all that is in it"));
        }
        if is_keycloaks_alone || (kind != Kind::Client && address.name().starts_with(marks::OWN_NAMES)) {
            return None;
        }
        let mut object = self.fields(address)?;
        for &(field, part) in kind.parts() {
            let value = self.part(address, part);
            if !value.is_null() {
                object[field] = value;
            }
        }
        let is_there_anyway = is_fresh || kind == Kind::ServiceAccount;
        if is_there_anyway && object == json!({}) && !(kind == Kind::Client && self.scopes_differ(address)) {
            return None;
        }
        if *address == Address::top(Kind::Client, REALM_MANAGEMENT) {
            self.notes.push(format!(
                "{address} differs from that of a new realm, and is left out since Keycloak lets nobody change it"
            ));
            return None;
        }
        for (field, _) in kind.descriptor().fields.iter().filter(|(_, handling)| *handling == Handling::Required) {
            if object[field].is_null() {
                object[field] = without_blanks(live.value(address, field).clone());
            }
        }
        if let Some(key) = kind.key().filter(|_| kind != Kind::Realm) {
            object[key] = json!(address.name());
        }
        if kind.descriptor().quirks.needs_adoption {
            object["adopt"] = json!(true);
        }
        Some(object)
    }

    fn part(&mut self, parent: &Address, kind: Kind) -> Value {
        let live = self.live;
        let children = live.children(parent, kind);
        let links = live.children(parent, kind).filter(|link| !live.is_built_in(link) && self.is_asked_for(link, None));
        let targets = Vec::from_iter(links.filter_map(Address::target)).into_iter();
        let list = |items: Vec<Value>| if items.is_empty() { Value::Null } else { items.into() };
        match kind.descriptor().shape {
            Shape::List { .. } if kind == Kind::User && live.children(parent, kind).count() > MAX_USERS => {
                self.notes
                    .push(format!("users are left out: there are more than the {MAX_USERS} that a spec can hold"));
                Value::Null
            }
            Shape::List { .. } => list(children.filter_map(|child| self.object(child)).collect()),
            Shape::Single => children.take(1).find_map(|child| self.object(child)).unwrap_or_default(),
            Shape::Roles => targets.fold(Value::Null, |mut set, role| {
                match role.is_of_client() {
                    true => push(slot(&mut set, "client"), role.parent().name(), role.name()),
                    false => push(&mut set, "realm", role.name()),
                }
                set
            }),
            // A client's lists of scopes are whole or absent: see `finish_client`.
            Shape::Names(_) if parent.kind() == Kind::Client => Value::Null,
            Shape::Names(_) => list(targets.map(|target| target.name().into()).collect()),
            Shape::Paths => list(targets.map(|group| group.path().into()).collect()),
        }
    }

    /// Returns the client's scopes of this kind, and the scopes that it would get by default.
    fn scopes(&self, client: &Address, kind: Kind) -> [BTreeSet<String>; 2] {
        let live = self.live;
        let of_protocol = |parent: &Address| {
            let in_fresh = || live.fresh().get(parent)?.get("protocol")?.as_str();
            live.text(parent, "protocol").or_else(in_fresh).unwrap_or("openid-connect")
        };
        let fresh = |parent| live.fresh().keys().filter(move |link| link.kind() == kind && link.parent() == parent);
        let usual: Vec<_> = if live.fresh().contains_key(client) {
            fresh(client.clone()).collect()
        } else {
            let fits = |link: &&Address| link.target().is_some_and(|scope| of_protocol(&scope) == of_protocol(client));
            live.children(&Address::REALM, kind).chain(fresh(Address::REALM)).filter(fits).collect()
        };
        [live.children(client, kind).collect(), usual].map(|links| {
            links.iter().map(|link| link.name().to_owned()).filter(|scope| scope != "service_account").collect()
        })
    }

    fn scopes_differ(&self, client: &Address) -> bool {
        let lists = [Kind::DefaultScope, Kind::OptionalScope].map(|kind| self.scopes(client, kind));
        lists.iter().any(|[own, _]| !own.is_empty()) && lists.iter().any(|[own, usual]| own != usual)
    }

    /// Spells out what a new client would get wrong if it were left out.
    fn finish_client(&mut self, client: &Address, lists_scopes: bool, spec: &mut Value) {
        let live = self.live;
        self.name_service_account(client, spec);
        if let shares @ [_, ..] = &sharing::shares(self.live, client)[..] {
            spec["sharedWith"] = json!(shares);
        }
        for (kind, field) in
            [(Kind::DefaultScope, "defaultClientScopes"), (Kind::OptionalScope, "optionalClientScopes")]
        {
            let [own, usual] = self.scopes(client, kind);
            // A declared list is exact, so print the usual scopes too, or a person who starts the list would drop them.
            let is_whole_client = self.is_asked_for(client, None) && !live.fresh().contains_key(client);
            if lists_scopes && (own != usual || is_whole_client) {
                spec[field] = json!(own);
            }
        }
        if *live.value(client, "webOrigins") == json!([]) && spec["redirectUris"].is_array() {
            spec["webOrigins"] = json!([]);
        }
        if live.value(client, "protocol") == "saml" && live.value(client, "frontchannelLogout") == false {
            spec["frontchannelLogout"] = json!(false);
        }
        if take(spec, "authorizationServicesEnabled") == true && spec["authorization"].is_null() {
            spec["authorization"] = json!({});
        }
        if ["authorization", "serviceAccountRoles", "serviceAccount"].iter().any(|field| spec[field].is_object()) {
            spec["serviceAccountsEnabled"] = json!(true);
        }
    }

    fn name_service_account(&mut self, client: &Address, spec: &mut Value) {
        use kubernetes_login::{AUTHENTICATOR, PROVIDER, SUBJECT, service_account};
        let [provider, subject] = [PROVIDER, SUBJECT].map(|field| self.live.text(client, field).unwrap_or_default());
        let is_ours = provider.starts_with(marks::OWN_NAMES) && spec["clientAuthenticatorType"] == AUTHENTICATOR;
        let Some((namespace, name)) = service_account(subject).filter(|_| is_ours) else { return };
        [PROVIDER, SUBJECT, "clientAuthenticatorType"].iter().for_each(|field| put(spec, field, None));
        spec["serviceAccountRef"] = json!({"name": name});
        spec["serviceAccountsEnabled"] = json!(spec["serviceAccountsEnabled"] == true);
        self.notes.push(format!("{client} logs in as a ServiceAccount of the namespace {namespace}. Apply it there"));
    }

    fn note_components(&mut self, components: &Value) {
        let fresh = normalize(fresh::export(&self.live.realm));
        for (kind, list) in entries(components.clone()) {
            let is_usual = |component: &Value| {
                items(&fresh["components"][&kind]).iter().any(|usual| same(Kind::KeyProvider, "", usual, component))
            };
            for component in items(&list).iter().filter(|component| !is_usual(component)) {
                self.notes
                    .push(format!("the component {} ({kind}) cannot be declared, and is left out", component["name"]));
            }
        }
    }

    /// Notes the links that a new realm has and this one lacks. Only a whole export shows that they were removed.
    fn note_removed_links(&mut self) {
        let live = self.live;
        let is_removed = |link: &&Address| {
            let of_client_scopes =
                link.parent().kind() == Kind::Client && matches!(link.kind(), Kind::DefaultScope | Kind::OptionalScope);
            !of_client_scopes
                && !live.has(link)
                && live.has(&link.parent())
                && link.target().is_some_and(|target| live.has(&target))
        };
        for link in
            live.fresh().keys().filter(|_| live.text(&Address::REALM, "keycloakVersion").is_some()).filter(is_removed)
        {
            self.notes.push(format!("a new realm has {link} and this one does not; a spec cannot remove it"));
        }
    }
}
