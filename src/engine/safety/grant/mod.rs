//! What a client from another namespace, a tenant, may have in a realm. The same rules judge its spec, a client that it
//! wants to adopt, and what it already has.

mod mappers;

use serde_json::json;

use crate::api::client::Share;
use crate::api::realm::Grant;
use crate::engine::client::{kubernetes_login, sharing};
use crate::engine::model::address::Address;
use crate::engine::model::change::{Action, Change, Edit};
use crate::engine::model::desired::{Desired, DesiredValue};
use crate::engine::model::inventory::Inventory;
use crate::engine::model::json::text;
use crate::engine::model::kind::Kind;
use crate::engine::model::live::Live;
use crate::engine::model::marks;
use crate::engine::model::problem::{Cause, Problem};
use crate::engine::model::{Fields, normalize};
use crate::engine::safety::ownership::Claim;

const FULL_SCOPE: &str = "fullScopeAllowed";

/// An object, or one field of it, that the grant does not allow.
struct Offence {
    address: Address,
    field: Option<String>,
    /// What would allow it, as the end of a sentence.
    needs: String,
}

fn refusal(why: String) -> Problem {
    Problem::new(Cause::NotGranted, why)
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

/// Keycloak's default lets all of a user's roles into a token. In its place come those of the service account.
pub fn narrow_defaults(grant: &Grant, desired: &mut Desired) {
    if grant.allow_full_scope != Some(true) {
        let client = desired.objects.entry(desired.root.clone()).or_default();
        client.entry(FULL_SCOPE.to_owned()).or_insert(DesiredValue::Plain(json!(false)));
        let held =
            desired.objects.keys().filter(|link| link.kind() == Kind::ServiceAccountRole).filter_map(Address::target);
        // A client's own roles always reach its tokens.
        for role in Vec::from_iter(held.filter(|role| !role.is_within(&desired.root))) {
            desired.objects.entry(desired.root.link(Kind::ScopeMapping, &role)).or_default();
        }
    }
}

pub struct Tenant<'a> {
    pub grant: &'a Grant,
    pub claim: &'a Claim,
    pub live: &'a Live,
}

impl Tenant<'_> {
    pub fn check(&self, desired: &Desired) -> Result<(), Problem> {
        let (live, root) = (self.live, &self.claim.root);
        if live.is_built_in(root) {
            return Err(refusal(format!("The {root} is Keycloak's own. Only the realm's namespace can declare it.")));
        }
        // In `resource_access.${client_id}`, Keycloak drops it and so names another client.
        if root.name().contains('\\') {
            return Err(refusal("A clientId from another namespace cannot hold a backslash.".to_owned()));
        }
        if self.claim.adopt && self.grant.allow_adopt != Some(true) {
            return Err(refusal(format!("spec.adopt needs {}", in_grant("allowAdopt"))));
        }
        let is_saml = desired.plain(root, "protocol") == "saml" || live.value(root, "protocol") == "saml";
        let is_namesake =
            |role: &&Address| role.kind() == Kind::Role && live.has(&Address::top(Kind::Role, role.name()));
        if let Some(role) = desired.objects.keys().filter(|_| is_saml).find(is_namesake) {
            return Err(refusal(format!(
                "In an assertion, {role} would pass for the realm's role. Choose another name."
            )));
        }
        // The name of a group or a scope goes into tokens, and other applications trust it.
        let prefix =
            self.grant.client_id_prefix.as_ref().filter(|it| !it.is_empty()).unwrap_or(&self.claim.key.namespace);
        let is_misnamed =
            |it: &&Address| matches!(it.kind(), Kind::Group | Kind::ClientScope) && !it.name().starts_with(prefix);
        let declared_before = std::cell::LazyCell::new(|| marks::inventory_of(live, root));
        // Such as a group that a former client with this clientId has left behind.
        let taken_over = desired.renamed_from.values().filter(|it| live.has(it) && !declared_before.has(it));
        if let Some(misnamed) = desired.objects.keys().chain(taken_over).find(is_misnamed) {
            return Err(refusal(format!(
                "{misnamed}: the realm allows this namespace only names that start with {prefix:?}."
            )));
        }
        let mut declared =
            desired.objects.keys().flat_map(|address| self.offences(address, &desired.plain_fields(address)));
        if let Some(offence) = declared.next() {
            return Err(offence.refusal(""));
        }
        let is_adopting = marks::owner(live, root).as_ref() != Some(&self.claim.key);
        // The first write turns that off.
        let held = self
            .live_offences(&Inventory::default())
            .into_iter()
            .filter(|_| is_adopting)
            .find(|it| it.field.as_deref() != Some(FULL_SCOPE));
        held.map_or(Ok(()), |offence| Err(offence.refusal("Adopting a client that has ")))
    }

    /// Takes away what this resource has put in place and the grant does not allow, or no longer does.
    pub fn revocations(&self, inventory: &Inventory) -> Vec<Change> {
        let revoke = |Offence { address, field, .. }| {
            let entry = inventory.0.get(&address)?;
            let Some(field) = field else { return Some(Change::remove(&address)) };
            // A client that does not declare it has it by Keycloak's default.
            (field == FULL_SCOPE || entry.digests.contains_key(&field)).then(|| {
                let clear = Edit { old: self.live.value(&address, &field).clone(), ..Edit::set(&field, json!(null)) };
                Change::new(Action::Update, &address, vec![clear])
            })
        };
        self.live_offences(inventory).into_iter().filter_map(revoke).collect()
    }

    /// In the client, and in the client scopes and groups that `inventory` lists.
    fn live_offences(&self, inventory: &Inventory) -> Vec<Offence> {
        let is_own = |it: &&Address| marks::client_of(self.live, it).as_ref() == Some(&self.claim.root);
        let objects = self
            .live
            .within(&self.claim.root)
            .chain(inventory.0.keys().filter(is_own))
            .filter_map(|address| Some((address, self.live.get(address)?)));
        // A client that is opened is in both layers of `live`.
        let objects: std::collections::BTreeMap<_, _> = objects.collect();
        objects.into_iter().flat_map(|(address, fields)| self.offences(address, fields)).collect()
    }

    fn offences(&self, address: &Address, fields: &Fields) -> Vec<Offence> {
        let offence =
            |field: Option<&String>, needs| Offence { address: address.clone(), field: field.cloned(), needs };
        let whole = match address.target() {
            Some(target) => self.link_needs(&target),
            None => (address.kind() == Kind::Mapper).then(|| mappers::needs(self, fields)).flatten(),
        };
        let of_fields = fields.iter().filter_map(|(field, value)| {
            let attribute = field.strip_prefix("attributes.");
            // Mappers take the attributes of a group for those of its members.
            let needs = if matches!(address.kind(), Kind::ServiceAccount | Kind::Group) {
                attribute
                    .filter(|name| !lists(&self.grant.allow_attributes, name) && !marks::is_reserved(name))
                    .map(|name| in_grant(&format!("allowAttributes: [{name}]")))
            } else if address.kind() != Kind::Client {
                None
            } else if field == FULL_SCOPE {
                (value == true && self.grant.allow_full_scope != Some(true)).then(|| in_grant("allowFullScope"))
            } else if field == kubernetes_login::SUBJECT {
                let is_foreign = |(namespace, _)| namespace != self.claim.key.namespace;
                let why = "a ServiceAccount of this namespace. Use spec.serviceAccountRef.";
                kubernetes_login::service_account(text(value)).is_some_and(is_foreign).then(|| why.to_owned())
            } else {
                // It lets a client give a weak login the name of a strong one.
                let renames_levels = attribute == Some("acr.loa.map") && !["", "{}"].contains(&text(value));
                (renames_levels && !lists(&self.grant.allow_claims, "acr")).then(|| in_grant("allowClaims: [acr]"))
            };
            Some(offence(Some(field), needs?))
        });
        whole.map(|needs| offence(None, needs)).into_iter().chain(of_fields).collect()
    }

    fn link_needs(&self, target: &Address) -> Option<String> {
        let (grant, name) = (self.grant, target.name());
        if target.kind() == Kind::Role {
            (!self.may_have_role(target)).then(|| self.in_grant_or_shared("that role in allowRoles", &target.parent()))
        } else if target.kind() == Kind::Group {
            let is_allowed = grant.allow_groups.iter().flatten().any(|path| Address::group(path) == *target);
            (!is_allowed).then(|| in_grant(&format!("allowGroups: [{}]", target.path())))
        } else if target.kind() == Kind::ClientScope {
            let client = marks::client_of(self.live, target);
            let is_free = match &client {
                Some(client)
                    if !self.live.has(client)
                        && *client != self.claim.root
                        && !lists(&grant.allow_client_scopes, name) =>
                {
                    return Some(format!("the {client} that it belongs to, which is gone. Ask its owner."));
                }
                Some(client) => self.owns(client) || self.is_shared(client, |share| lists(&share.client_scopes, name)),
                None => self.is_free_scope(target),
            };
            (!lists(&grant.allow_client_scopes, name) && !is_free)
                .then(|| self.in_grant_or_shared(&format!("allowClientScopes: [{name}]"), &client.unwrap_or_default()))
        } else {
            Some("an entry that no grant has.".to_owned())
        }
    }

    fn may_have_role(&self, role: &Address) -> bool {
        // A client that is not there yet has no role to give. It is checked again when it is.
        let is_open = |client: Address| {
            self.owns(&client)
                || !self.live.has(&client)
                || self.is_shared(&client, |share| lists(&share.roles, role.name()))
        };
        (role.is_of_client() && is_open(role.parent()))
            || normalize::roles(&json!(self.grant.allow_roles)).contains(role)
    }

    fn is_shared(&self, client: &Address, allows: impl Fn(&Share) -> bool) -> bool {
        // A grant that has been withdrawn names no namespace.
        sharing::is_shared(self.live, client, &self.grant.namespace, allows)
    }

    fn in_grant_or_shared(&self, entry: &str, client: &Address) -> String {
        match marks::owner(self.live, client).filter(|_| client.is_of_client()) {
            Some(owner) => format!("spec.sharedWith on the KeycloakClient {owner}, or {}", in_grant(entry)),
            None => in_grant(entry),
        }
    }

    fn owns(&self, client: &Address) -> bool {
        *client == self.claim.root
            || marks::owner(self.live, client).is_some_and(|owner| owner.namespace == self.claim.key.namespace)
    }

    /// One that every client gets, or that brings no role beyond the grant.
    fn is_free_scope(&self, scope: &Address) -> bool {
        let live = self.live;
        let is_of_everyone =
            [Kind::DefaultScope, Kind::OptionalScope].iter().any(|list| live.has(&Address::REALM.link(*list, scope)));
        let brings_role = |part: &Address| match part.target() {
            Some(role) => !live.is_built_in(part) && !self.may_have_role(&role),
            None => mappers::invents_roles(text(live.value(part, "protocolMapper"))),
        };
        is_of_everyone || !live.within(scope).any(brings_role)
    }
}

fn lists(allowed: &Option<Vec<String>>, name: &str) -> bool {
    allowed.iter().flatten().any(|allowed| allowed == name)
}

fn in_grant(entry: &str) -> String {
    format!("{entry} in the realm's grant. Ask its owner.")
}

impl Offence {
    fn refusal(&self, lead: &str) -> Problem {
        let field = self.field.as_ref().map(|field| format!(" ({field})")).unwrap_or_default();
        refusal(format!("{lead}{}{field} needs {}", self.address, self.needs))
    }
}
