//! What a client from another namespace, a tenant, may have in a realm. The same rules judge its spec, a client that it
//! wants to adopt, and what it already has.

mod attributes;
mod entries;
mod mappers;

use serde_json::json;

use crate::api::client::Share;
use crate::api::realm::Grant;
use crate::engine::client::{kubernetes_login, sharing};
use crate::engine::model::address::Address;
use crate::engine::model::change::{Action, Change, Edit};
use crate::engine::model::descriptor::Handling;
use crate::engine::model::desired::{Desired, DesiredValue};
use crate::engine::model::inventory::Inventory;
use crate::engine::model::json::text;
use crate::engine::model::kind::Kind;
use crate::engine::model::live::Live;
use crate::engine::model::marks;
use crate::engine::model::problem::{Cause, Problem};
use crate::engine::model::{Fields, normalize};
use crate::engine::safety::ownership::Claim;
use serde_json::Value;

pub use self::entries::Grants;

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

/// Turns full scope off by default, unless granted, and lets the service account's roles into tokens instead.
pub fn narrow_defaults(grant: &Grant, desired: &mut Desired) {
    if grant.allow_full_scope != Some(true) {
        let client = desired.objects.entry(desired.root.clone()).or_default();
        client.entry(FULL_SCOPE.to_owned()).or_insert(DesiredValue::Plain(json!(false)));
        let roles =
            desired.objects.keys().filter(|link| link.kind() == Kind::ServiceAccountRole).filter_map(Address::target);
        // A client's own roles always reach its tokens.
        for role in Vec::from_iter(roles.filter(|role| !role.is_within(&desired.root))) {
            desired.objects.entry(desired.root.link(Kind::ScopeMapping, &role)).or_default();
        }
    }
}

pub struct Tenant<'a> {
    pub grants: &'a Grants,
    /// Whether the client has a `serviceAccountRef`.
    pub has_login: bool,
    pub claim: &'a Claim,
    pub live: &'a Live,
}

impl Tenant<'_> {
    pub fn check(&self, desired: &Desired, inventory: &Inventory) -> Result<(), Problem> {
        let (live, root) = (self.live, &self.claim.root);
        if live.is_built_in(root) {
            return Err(refusal(format!("The {root} is Keycloak's own. Only the realm's namespace can declare it.")));
        }
        // Keycloak drops a backslash in `resource_access.${client_id}`, so the claim would name another client.
        if root.name().contains('\\') {
            return Err(refusal("A clientId from another namespace cannot hold a backslash.".to_owned()));
        }
        let is_own = self.claim.is_of_namespace(live);
        if !is_own && !self.grants.may_take_client_id(root.name()) {
            return Err(self.grants.misnamed("clientIds"));
        }
        if self.claim.adopt && live.has(root) && !is_own && self.grants.allowed.allow_adopt != Some(true) {
            return Err(refusal(format!("spec.adopt needs {}", in_grant("allowAdopt"))));
        }
        if let Some(role) =
            desired.objects.keys().find(|it| self.is_namesake(it) && (!live.has(it) || self.reaches_assertions()))
        {
            return Err(refusal(format!(
                "In a SAML assertion, {role} would pass for another role of that name. Choose another name, such as {:?}.",
                distinct_name(role)
            )));
        }
        // The name of a group or a scope goes into tokens, and other applications trust it.
        let is_misnamed = |it: &&Address| {
            let exists = live.has(it) && inventory.has(it) && it.name().starts_with(&self.claim.key.namespace);
            matches!(it.kind(), Kind::Group | Kind::ClientScope) && !self.grants.may_take(it.name()) && !exists
        };
        // Also check what `renamedFrom` would take over, such as a group left by a former client with this clientId.
        let taken_over = desired.renamed_from.values().filter(|it| live.has(it) && !inventory.has(it));
        if let Some(misnamed) = desired.objects.keys().chain(taken_over).find(is_misnamed) {
            return Err(self.grants.misnamed("names").at(misnamed));
        }
        if let Some(Ok(secret)) = desired.edit(root, "secret")
            && names_vault(&secret.new)
        {
            return Err(refusal(
                "Keycloak would look this secret up in its vault. Choose one without ${vault.".to_owned(),
            ));
        }
        let mut declared =
            desired.objects.keys().flat_map(|address| self.offences(address, &desired.plain_fields(address)));
        if let Some(offence) = declared.next() {
            return Err(offence.refusal(""));
        }
        // Full scope does not prevent an adoption, since the first write turns it off.
        let adopted = if is_own { Vec::new() } else { self.live_offences(&Inventory::default()) };
        let offence = adopted.into_iter().find(|it| it.field.as_deref() != Some(FULL_SCOPE));
        offence.map_or(Ok(()), |offence| Err(offence.refusal("Adopting a client that has ")))
    }

    /// Takes away what this resource has put in place and the grant does not allow, or no longer does.
    pub fn revocations(&self, inventory: &Inventory) -> Vec<Change> {
        let revoke = |Offence { address, field, .. }| {
            let entry = inventory.0.get(&address)?;
            let Some(field) = field else { return Some(Change::remove(&address)) };
            // Only revoke declared fields, and full scope, which Keycloak turns on by default.
            if field != FULL_SCOPE && !entry.digests.contains_key(&field) {
                return None;
            }
            // Disable the client: falling back to the realm's flow might let in more people.
            if address.kind().handles(&field, Handling::NamesFlow) {
                return marks::disable(self.live, &address);
            }
            let clear = Edit { old: self.live.value(&address, &field).clone(), ..Edit::set(&field, json!(null)) };
            Some(Change::new(Action::Update, &address, vec![clear]))
        };
        // Rename a clashing role instead of removing it, so that its users keep it.
        let rename = |role: &Address| {
            let new = role.parent().child(Kind::Role, &distinct_name(role));
            Change { from: Some(role.clone()), ..Change::new(Action::Rename, &new, Vec::new()) }
        };
        let namesakes =
            inventory.0.keys().filter(|it| self.live.has(it) && self.is_namesake(it) && self.reaches_assertions());
        let mut changes: Vec<_> =
            self.live_offences(inventory).into_iter().filter_map(revoke).chain(namesakes.map(rename)).collect();
        changes.dedup_by_key(|change| change.to_string());
        changes
    }

    /// Whether the client has a flow in Keycloak that its grant does not allow.
    pub fn has_other_flow(&self) -> bool {
        let root = &self.claim.root;
        let offences = self.live.get(root).into_iter().flat_map(|fields| self.offences(root, fields));
        offences.filter_map(|it| it.field).any(|field| Kind::Client.handles(&field, Handling::NamesFlow))
    }

    /// Whether the realm or another's SAML client has a role of this name. An assertion lists roles by name alone.
    fn is_namesake(&self, role: &Address) -> bool {
        let mut others =
            self.live.saml_clients().iter().filter(|client| !self.owns(client)).cloned().chain([Address::REALM]);
        let is_alike = |other: &Address| other.name().trim().to_lowercase() == role.name().trim().to_lowercase();
        role.kind() == Kind::Role
            && !self.live.is_built_in(role)
            && others.any(|other| self.live.children(&other, Kind::Role).any(is_alike))
    }

    /// Whether any SAML application is told of this client's roles.
    fn reaches_assertions(&self) -> bool {
        self.live.saml_clients().iter().any(|it| *it == self.claim.root || self.live.value(it, FULL_SCOPE) == true)
    }

    /// Returns the offences in Keycloak's client, and in the client scopes and groups that `inventory` lists.
    fn live_offences(&self, inventory: &Inventory) -> Vec<Offence> {
        let is_own = |it: &&Address| marks::client_of(self.live, it).as_ref() == Some(&self.claim.root);
        let objects = self
            .live
            .within(&self.claim.root)
            .chain(inventory.0.keys().filter(is_own))
            .filter_map(|address| Some((address, self.live.get(address)?)));
        // Drop duplicates: an opened client is in both layers of `live`.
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
        let of_fields = fields
            .iter()
            .filter_map(|(field, value)| Some(offence(Some(field), self.field_needs(address, field, value)?)));
        whole.map(|needs| offence(None, needs)).into_iter().chain(of_fields).collect()
    }

    fn field_needs(&self, address: &Address, field: &str, value: &Value) -> Option<String> {
        let (grant, kind) = (&self.grants.allowed, address.kind());
        if names_vault(value) {
            return Some("a value without ${vault., which Keycloak would look up.".to_owned());
        }
        if field == FULL_SCOPE {
            return (value == true && grant.allow_full_scope != Some(true)).then(|| in_grant("allowFullScope"));
        }
        if kind.handles(field, Handling::NamesFlow) {
            // A login by any flow leaves a cookie that all other clients accept.
            let usual = if field.ends_with(".browser") { "browserFlow" } else { "directGrantFlow" };
            let is_allowed = value == ""
                || self.live.value(&Address::REALM, usual) == value
                || lists(&grant.allow_flows, text(value));
            return (!is_allowed).then(|| in_grant(&format!("allowFlows: [{}]", text(value))));
        }
        let name = field.strip_prefix("attributes.").filter(|name| !marks::is_reserved(name))?;
        match kind {
            // Mappers take the attributes of a group for those of its members.
            Kind::ServiceAccount | Kind::Group => {
                (!lists(&grant.allow_attributes, name)).then(|| in_grant(&format!("allowAttributes: [{name}]")))
            }
            Kind::Client | Kind::ClientScope => self.attribute_needs(address, field, name, text(value)),
            _ => None,
        }
    }

    fn attribute_needs(&self, address: &Address, field: &str, name: &str, value: &str) -> Option<String> {
        let grant = &self.grants.allowed;
        let is_allowed = match name {
            _ if attributes::is_harmless(name, value) => true,
            "jwt.credential.sub" if kubernetes_login::service_account(value).is_some() => {
                let why = "a ServiceAccount of this namespace. Use spec.serviceAccountRef.";
                let is_own = kubernetes_login::service_account(value)
                    .is_some_and(|(namespace, _)| namespace == self.claim.key.namespace);
                return (!is_own).then(|| why.to_owned());
            }
            // This attribute lets a client give a weak login the name of a strong one.
            "acr.loa.map" => return (!lists(&grant.allow_claims, "acr")).then(|| in_grant("allowClaims: [acr]")),
            "jwt.credential.issuer" => {
                let provider = Address::top(Kind::IdentityProvider, value);
                self.has_login
                    && (value.starts_with(marks::OWN_NAMES) || self.live.value(&provider, "providerId") == "kubernetes")
            }
            // These two are names by which the whole realm finds a client.
            "saml_idp_initiated_sso_url_name" => self.grants.may_take_client_id(value),
            "saml.artifact.binding.identifier" => self.live.value(address, field) == value,
            _ => false,
        };
        (!is_allowed && !lists(&grant.allow_client_attributes, name))
            .then(|| in_grant(&format!("allowClientAttributes: [{name}]")))
    }

    fn link_needs(&self, target: &Address) -> Option<String> {
        let (grant, name) = (&self.grants.allowed, target.name());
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
            || normalize::roles(&json!(self.grants.allowed.allow_roles)).contains(role)
    }

    fn is_shared(&self, client: &Address, allows: impl Fn(&Share) -> bool) -> bool {
        // A grant that has been withdrawn names no namespace.
        sharing::is_shared(self.live, client, &self.grants.allowed.namespace, allows)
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

    /// Whether a scope needs no grant: every client gets it, or it is built in and brings no role beyond the grant. Any
    /// other scope's name goes into tokens, where an API may trust it.
    fn is_free_scope(&self, scope: &Address) -> bool {
        let live = self.live;
        let is_of_everyone =
            [Kind::DefaultScope, Kind::OptionalScope].iter().any(|list| live.has(&Address::REALM.link(*list, scope)));
        let brings_role = |part: &Address| match part.target() {
            Some(role) => !live.is_built_in(part) && !self.may_have_role(&role),
            None => mappers::invents_roles(text(live.value(part, "protocolMapper"))),
        };
        // A scope that does not exist yet is checked again once it does.
        let is_harmless = !live.has(scope) || (live.is_built_in(scope) && !live.within(scope).any(brings_role));
        scope.name() != crate::keycloak::ADMIN_API_SCOPE && (is_of_everyone || is_harmless)
    }
}

fn names_vault(value: &Value) -> bool {
    value.to_string().contains("${vault.")
}

fn distinct_name(role: &Address) -> String {
    format!("{}-{}", role.parent().name(), role.name())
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
