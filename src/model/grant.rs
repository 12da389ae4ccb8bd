//! What a client from another namespace may do in a realm.

use serde_json::json;

use super::address::{Address, Kind};
use super::live::Live;
use super::problem::{Problem, Reason};
use super::wanted::{Want, Wanted};
use super::{mark, shape, text};
use crate::api::realm::Grant;

/// Parts of the names of mappers that put in a token what its user does not have.
const FORGING_MAPPERS: &[&str] = &["hardcode", "audience-mapper", "role-name-mapper", "script"];
/// Claims that say who a token is for, and what it may do.
const GUARDED_CLAIMS: &[&str] = &["aud", "azp", "iss", "sub", "realm_access", "resource_access"];

pub fn refusal(why: String) -> Problem {
    Problem::new(Reason::NotGranted, why)
}

/// The grant that covers this client.
pub fn find<'a>(grants: &'a [Grant], namespace: &str, client_id: &str) -> Result<&'a Grant, Problem> {
    let mut own = grants.iter().filter(|grant| grant.namespace == namespace);
    let prefix = |grant: &Grant| grant.client_id_prefix.clone().unwrap_or_default();
    own.clone().find(|grant| client_id.starts_with(&prefix(grant))).ok_or_else(|| {
        refusal(match own.next() {
            Some(grant) => {
                format!("The realm allows this namespace only clientIds that start with {:?}.", prefix(grant))
            }
            None => format!("The realm does not list the namespace {namespace} in spec.clientGrants. Ask its owner."),
        })
    })
}

/// Narrows the defaults of `wanted`, and refuses what needs no look at Keycloak.
pub fn confine(grant: &Grant, wanted: &mut Wanted, adopt: bool) -> Result<(), Problem> {
    let needs =
        |what: String, field: &str| Err(refusal(format!("{what} needs {field} in the realm's grant. Ask its owner.")));
    if adopt && grant.allow_adopt != Some(true) {
        return needs("spec.adopt".to_owned(), "allowAdopt");
    }
    if grant.allow_full_scope != Some(true) {
        if wanted.plain(&wanted.root, "fullScopeAllowed") == true {
            return needs("spec.fullScopeAllowed".to_owned(), "allowFullScope");
        }
        let root = wanted.objects.entry(wanted.root.clone()).or_default();
        root.insert("fullScopeAllowed".to_owned(), Want::Plain(json!(false)));
    }
    for mapper in wanted.objects.keys().filter(|address| address.kind() == Kind::Mapper) {
        let kind = text(wanted.plain(mapper, "protocolMapper"));
        let claim = text(wanted.plain(mapper, "config.claim.name")).split('.').next().unwrap_or_default();
        let forges = FORGING_MAPPERS.iter().any(|part| kind.contains(part)) || GUARDED_CLAIMS.contains(&claim);
        if forges && !grant.allow_mappers.iter().flatten().any(|allowed| allowed == kind) {
            return needs(mapper.to_string(), &format!("allowMappers: [{kind}]"));
        }
    }
    Ok(())
}

/// The first role that `wanted` links to and may not have. Those of the namespace's own clients are free.
pub fn check_roles(grant: &Grant, wanted: &Wanted, live: &Live) -> Result<(), Problem> {
    let allowed = shape::roles(&json!(grant.allow_roles));
    let is_own = |client: &Address| {
        // A client that is not there yet has no role to give. It is checked again when it is.
        client.kind() == Kind::Client
            && (*client == wanted.root
                || !live.has(client)
                || mark::owner(live, client).is_some_and(|owner| owner.namespace == grant.namespace))
    };
    let mut roles = wanted.objects.keys().filter_map(Address::target).filter(|target| target.kind() == Kind::Role);
    match roles.find(|role| !allowed.contains(role) && !is_own(&role.parent())) {
        Some(role) => Err(refusal(format!("{role} is not in allowRoles of the realm's grant. Ask its owner."))),
        None => Ok(()),
    }
}
