//! Where each kind of object is in the admin API.

use serde_json::{Value, json};

use crate::keycloak::Path;
use crate::model::address::{Address, Kind};
use crate::model::live::Live;
use crate::model::problem::Problem;

/// An error names what must exist first.
type Found<T> = Result<T, Problem>;

pub fn id<'a>(live: &'a Live, address: &Address, field: &str) -> Found<&'a str> {
    live.text(address, field).ok_or_else(|| Problem::missing(address))
}

/// Where a new one is posted.
pub fn collection(live: &Live, address: &Address) -> Found<Path> {
    if address.kind() == Kind::Realm {
        return Ok(Path::realms());
    }
    let (realm, parent) = (Path::realm(&live.realm), item(live, &address.parent())?);
    Ok(match address.kind() {
        Kind::Client => realm.at("clients"),
        Kind::Role => parent.at("roles"),
        Kind::Group if address.parent().kind() == Kind::Group => parent.at("children"),
        Kind::Group => realm.at("groups"),
        Kind::ClientScope => realm.at("client-scopes"),
        Kind::Mapper => parent.at("protocol-mappers/models"),
        Kind::Flow => realm.at("authentication/flows"),
        Kind::RequiredAction => realm.at("authentication/register-required-action"),
        Kind::IdentityProvider => realm.at("identity-provider/instances"),
        Kind::ProviderMapper => parent.at("mappers"),
        Kind::Federation | Kind::FederationMapper | Kind::KeyProvider => realm.at("components"),
        Kind::UserProfile => realm.at("users/profile"),
        Kind::Organization => realm.at("organizations"),
        Kind::ClientProfile => realm.at("client-policies/profiles"),
        Kind::ClientPolicy => realm.at("client-policies/policies"),
        Kind::Localization => realm.at("localization"),
        Kind::User => realm.at("users"),
        Kind::Authorization => parent.at("authz/resource-server"),
        Kind::Scope => parent.at("scope"),
        Kind::Resource => parent.at("resource"),
        Kind::Policy | Kind::Permission => parent.at("policy"),
        _ => parent,
    })
}

pub fn item(live: &Live, address: &Address) -> Found<Path> {
    if !live.has(address) {
        return Err(Problem::missing(address));
    }
    let realm = Path::realm(&live.realm);
    Ok(match address.kind() {
        Kind::Realm => realm,
        Kind::Role => realm.at("roles-by-id").item(id(live, address, "id")?),
        Kind::Group => realm.at("groups").item(id(live, address, "id")?),
        Kind::RequiredAction => realm.at("authentication/required-actions").item(address.name()),
        Kind::IdentityProvider | Kind::Localization => collection(live, address)?.item(address.name()),
        Kind::UserProfile | Kind::Authorization => collection(live, address)?,
        _ => collection(live, address)?.item(id(live, address, "id")?),
    })
}

/// A link with a body is made by POST, one without by PUT. DELETE takes the same path and body.
pub fn link(live: &Live, address: &Address, target: &Address) -> Found<(Path, Option<Value>)> {
    let holder = address.parent();
    let (realm, path) = (Path::realm(&live.realm), item(live, &holder)?);
    item(live, target)?;
    if address.kind() == Kind::OrganizationProvider {
        return Ok((path.at("identity-providers"), Some(json!(target.name()))));
    }
    let target_id = id(live, target, "id")?;
    let roles = |path| Ok((path, Some(json!([{"id": target_id, "name": target.name()}]))));
    let mappings = |path: Path| match target.parent() {
        client if client.kind() == Kind::Client => roles(path.at("clients").item(id(live, &client, "id")?)),
        _ => roles(path.at("realm")),
    };
    let list = match (address.kind(), holder.kind()) {
        (Kind::Composite, _) => return roles(path.at("composites")),
        (Kind::DefaultRole, _) => {
            return roles(realm.at("roles-by-id").item(id(live, &holder, "defaultRole.id")?).at("composites"));
        }
        (Kind::RoleMapping, _) => return mappings(path.at("role-mappings")),
        (Kind::ScopeMapping, _) => return mappings(path.at("scope-mappings")),
        (Kind::ServiceAccountRole, _) => {
            return mappings(realm.at("users").item(id(live, &holder, "serviceAccount.id")?).at("role-mappings"));
        }
        (Kind::DefaultScope, Kind::Realm) => "default-default-client-scopes",
        (Kind::OptionalScope, Kind::Realm) => "default-optional-client-scopes",
        (Kind::DefaultScope, _) => "default-client-scopes",
        (Kind::OptionalScope, _) => "optional-client-scopes",
        (Kind::DefaultGroup, _) => "default-groups",
        _ => "groups",
    };
    Ok((path.at(list).item(target_id), None))
}
