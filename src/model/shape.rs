//! How each kind of object is keyed, and which of its fields hold other objects.

use serde_json::Value;

use super::address::{Address, Kind};
use super::{Fields, Objects, items, text};

#[derive(Clone, Copy)]
pub enum Part {
    List(Kind),
    Single(Kind),
    /// Links to the roles of a `RoleSet`.
    Roles(Kind),
    /// Links to top-level objects of the second kind, by name.
    Names(Kind, Kind),
    /// Links to groups, by path.
    Paths(Kind),
}

impl Kind {
    /// The field that holds the name.
    pub fn key(self) -> &'static str {
        match self {
            Self::Realm => "realm",
            Self::Client => "clientId",
            Self::Flow | Self::RequiredAction | Self::IdentityProvider | Self::Organization => "alias",
            Self::Localization => "locale",
            Self::User => "username",
            _ => "name",
        }
    }

    pub fn parts(self) -> &'static [(&'static str, Part)] {
        use Part::{List, Names, Paths, Roles, Single};
        match self {
            Self::Realm => &[
                ("clients", List(Self::Client)),
                ("roles", List(Self::Role)),
                ("defaultRoles", Roles(Self::DefaultRole)),
                ("groups", List(Self::Group)),
                ("defaultGroups", Paths(Self::DefaultGroup)),
                ("clientScopes", List(Self::ClientScope)),
                ("defaultDefaultClientScopes", Names(Self::DefaultScope, Self::ClientScope)),
                ("defaultOptionalClientScopes", Names(Self::OptionalScope, Self::ClientScope)),
                ("identityProviders", List(Self::IdentityProvider)),
                ("authenticationFlows", List(Self::Flow)),
                ("requiredActions", List(Self::RequiredAction)),
                ("userFederation", List(Self::Federation)),
                ("keyProviders", List(Self::KeyProvider)),
                ("userProfile", Single(Self::UserProfile)),
                ("organizations", List(Self::Organization)),
                ("clientProfiles", List(Self::ClientProfile)),
                ("clientPolicies", List(Self::ClientPolicy)),
                ("localizations", List(Self::Localization)),
                ("users", List(Self::User)),
            ],
            Self::Client => &[
                ("protocolMappers", List(Self::Mapper)),
                ("defaultClientScopes", Names(Self::DefaultScope, Self::ClientScope)),
                ("optionalClientScopes", Names(Self::OptionalScope, Self::ClientScope)),
                ("roles", List(Self::Role)),
                ("serviceAccountRoles", Roles(Self::ServiceAccountRole)),
                ("scopeMappings", Roles(Self::ScopeMapping)),
                ("authorization", Single(Self::Authorization)),
            ],
            Self::Role => &[("composites", Roles(Self::Composite))],
            Self::Group => &[("roles", Roles(Self::RoleMapping)), ("subGroups", List(Self::Group))],
            Self::ClientScope => {
                &[("protocolMappers", List(Self::Mapper)), ("scopeMappings", Roles(Self::ScopeMapping))]
            }
            Self::IdentityProvider => &[("mappers", List(Self::ProviderMapper))],
            Self::Federation => &[("mappers", List(Self::FederationMapper))],
            Self::Organization => &[("identityProviders", Names(Self::OrganizationProvider, Self::IdentityProvider))],
            Self::User => &[("roles", Roles(Self::RoleMapping)), ("groups", Paths(Self::Membership))],
            Self::Authorization => &[
                ("scopes", List(Self::Scope)),
                ("resources", List(Self::Resource)),
                ("policies", List(Self::Policy)),
                ("permissions", List(Self::Permission)),
            ],
            _ => &[],
        }
    }

    /// Whether `field` holds the alias of a flow.
    pub fn binds_flow(self, field: &str) -> bool {
        match self {
            Self::Realm => field.ends_with("Flow") && !field.contains('.') && !field.starts_with("accessToken"),
            Self::Client => field.starts_with("authenticationFlowBindingOverrides."),
            Self::IdentityProvider => field.ends_with("FlowAlias"),
            _ => false,
        }
    }
}

/// Cuts `document` up into `objects`, and returns the addresses that it lists twice.
pub fn flatten(address: &Address, document: Value, objects: &mut Objects) -> Vec<Address> {
    let Value::Object(mut document) = document else { return Vec::new() };
    let kind = address.kind();
    let mut repeated = Vec::new();
    for (field, part) in kind.parts() {
        let value = document.remove(*field).unwrap_or_default();
        let (link, targets) = match *part {
            Part::List(kind) => {
                let Value::Array(children) = value else { continue };
                for child in children {
                    repeated.extend(flatten(&address.child(kind, text(&child[kind.key()])), child, objects));
                }
                continue;
            }
            Part::Single(kind) => {
                repeated.extend(flatten(&address.child(kind, ""), value, objects));
                continue;
            }
            Part::Roles(link) => (link, roles(&value)),
            Part::Names(link, kind) => (link, names(&value).map(|name| Address::top(kind, name)).collect()),
            Part::Paths(link) => (link, names(&value).map(Address::group).collect()),
        };
        objects.extend(targets.iter().map(|target| (address.link(link, target), Fields::new())));
    }
    document.remove(kind.key());
    if objects.insert(address.clone(), fields(document)).is_some() {
        repeated.push(address.clone());
    }
    repeated
}

pub fn fields(document: serde_json::Map<String, Value>) -> Fields {
    let spread = |(field, value)| match value {
        Value::Object(map) => map.into_iter().map(|(key, value)| (format!("{field}.{key}"), value)).collect(),
        value => vec![(field, value)],
    };
    document.into_iter().flat_map(spread).filter(|(_, value)| !value.is_null()).collect()
}

/// The reverse of `fields`, for one field. `None` takes it out.
pub fn put(document: &mut Value, field: &str, value: Option<Value>) {
    let (holder, key) = match field.split_once('.') {
        Some((map, key)) => (&mut document[map], key),
        None => (document, field),
    };
    if !holder.is_object() {
        *holder = Value::Object(serde_json::Map::new());
    }
    match value {
        Some(value) => holder[key] = value,
        None => drop(holder.as_object_mut().map(|map| map.remove(key))),
    }
}

/// The addresses in a `RoleSet`.
pub fn roles(set: &Value) -> Vec<Address> {
    let clients = set["client"].as_object().into_iter().flatten();
    let owners = clients.map(|(client, roles)| (Address::top(Kind::Client, client), roles));
    let owners = [(Address::REALM, &set["realm"])].into_iter().chain(owners);
    owners.flat_map(|(owner, roles)| names(roles).map(move |name| owner.child(Kind::Role, name))).collect()
}

fn names(list: &Value) -> impl Iterator<Item = &str> {
    items(list).iter().map(text)
}

/// All executions of a flow, in the order in which Keycloak lists them.
pub fn steps(flow: &Value) -> Vec<&Value> {
    items(&flow["executions"]).iter().flat_map(|step| [step].into_iter().chain(steps(step))).collect()
}
