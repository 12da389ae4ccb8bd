//! Which entries of a realm's `clientGrants` apply to a client, and which names they give its namespace.

use super::refusal;
use crate::api::realm::Grant;
use crate::engine::model::problem::Problem;

/// The grants that apply to one tenant. Empty for a namespace that has no grant.
#[derive(Default)]
pub struct Grants {
    /// All that any of the entries for this client allows.
    pub allowed: Grant,
    /// What the namespace's names start with.
    prefixes: Vec<String>,
    /// Other namespaces' prefixes that begin with one of `prefixes`, as `shop-eu-` does with `shop-`.
    longer_prefixes: Vec<String>,
}

fn prefix(grant: &Grant) -> String {
    grant.client_id_prefix.clone().unwrap_or_else(|| format!("{}-", grant.namespace))
}

impl Grants {
    pub fn of(all: &[Grant], namespace: &str, client_id: &str) -> Result<Self, Problem> {
        let (own, others): (Vec<_>, Vec<_>) = all.iter().partition(|grant| grant.namespace == namespace);
        if own.is_empty() {
            return Err(refusal(format!(
                "The realm does not list the namespace {namespace} in spec.clientGrants. Ask its owner."
            )));
        }
        let prefixes: Vec<_> = own.iter().map(|grant| prefix(grant)).collect();
        let is_longer = |other: &String| prefixes.iter().any(|own| other.starts_with(own) && other != own);
        let longer_prefixes = others.into_iter().map(prefix).filter(is_longer).collect();
        let mut covering: Vec<_> = own.iter().filter(|grant| client_id.starts_with(&prefix(grant))).collect();
        if covering.is_empty() {
            // The default prefix only binds new clients, so a grant without a prefix still applies.
            covering.extend(own.iter().filter(|grant| grant.client_id_prefix.is_none()));
        }
        let allowed = covering.iter().map(|grant| (**grant).clone()).reduce(union);
        let grants = Self { allowed: allowed.unwrap_or_default(), prefixes, longer_prefixes };
        if covering.is_empty() { Err(grants.misnamed("clientIds")) } else { Ok(grants) }
    }

    /// Whether the namespace may use this clientId. If several prefixes match, the longest wins.
    pub fn may_take_client_id(&self, name: &str) -> bool {
        let longest = |prefixes: &[String]| prefixes.iter().filter(|it| name.starts_with(*it)).map(String::len).max();
        longest(&self.prefixes).is_some_and(|own| Some(own) >= longest(&self.longer_prefixes))
    }

    /// Whether the namespace may use this name for a group or a scope. An empty prefix is not enough: tokens carry it.
    pub fn may_take(&self, name: &str) -> bool {
        self.may_take_client_id(name) && self.name_prefixes().any(|prefix| name.starts_with(&prefix))
    }

    fn name_prefixes(&self) -> impl Iterator<Item = String> {
        self.prefixes.iter().map(|it| if it.is_empty() { format!("{}-", self.allowed.namespace) } else { it.clone() })
    }

    pub fn misnamed(&self, what: &str) -> Problem {
        let quoted = |prefixes: &[String]| Vec::from_iter(prefixes.iter().map(|it| format!("{it:?}"))).join(" or ");
        let own = quoted(&Vec::from_iter(self.name_prefixes()));
        let others = quoted(&self.longer_prefixes);
        let except = if others.is_empty() { others } else { format!(", and not with {others}") };
        refusal(format!("The realm allows this namespace only {what} that start with {own}{except}."))
    }
}

fn union(one: Grant, other: Grant) -> Grant {
    let both = |one: Option<Vec<String>>, other: Option<Vec<String>>| {
        Some([one, other].into_iter().flatten().flatten().collect())
    };
    let (mut roles, more) = (one.allow_roles.unwrap_or_default(), other.allow_roles.unwrap_or_default());
    roles.realm = both(roles.realm, more.realm);
    for (client, names) in more.client.into_iter().flatten() {
        roles.client.get_or_insert_default().entry(client).or_default().extend(names);
    }
    Grant {
        namespace: one.namespace,
        client_id_prefix: None,
        allow_roles: Some(roles),
        allow_mappers: both(one.allow_mappers, other.allow_mappers),
        allow_claims: both(one.allow_claims, other.allow_claims),
        allow_client_scopes: both(one.allow_client_scopes, other.allow_client_scopes),
        allow_groups: both(one.allow_groups, other.allow_groups),
        allow_attributes: both(one.allow_attributes, other.allow_attributes),
        allow_client_attributes: both(one.allow_client_attributes, other.allow_client_attributes),
        allow_flows: both(one.allow_flows, other.allow_flows),
        allow_session_notes: both(one.allow_session_notes, other.allow_session_notes),
        allow_full_scope: one.allow_full_scope.max(other.allow_full_scope),
        allow_adopt: one.allow_adopt.max(other.allow_adopt),
    }
}
