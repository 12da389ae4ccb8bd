//! One realm or client resource, as the engine sees it.

use std::rc::Rc;

use serde_json::Value;

use crate::api::client::ClientSpec;
use crate::api::managed::{DriftPolicy, Removals};
use crate::api::realm::RealmSpec;
use crate::api::{Key, ROTATE};
use crate::engine::client::kubernetes_login::KubernetesLogin;
use crate::engine::client::kubernetes_login::SUBJECT;
use crate::engine::client::rotation;
use crate::engine::client::rotation::{ClientSecret, SecretStep};
use crate::engine::client::saml;
use crate::engine::client::sharing::SHARED_WITH;
use crate::engine::kinds::realm;
use crate::engine::model::address::Address;
use crate::engine::model::change::{Action, Change, Edit};
use crate::engine::model::descriptor::Handling;
use crate::engine::model::desired::{Desired, DesiredValue};
use crate::engine::model::inventory::Inventory;
use crate::engine::model::json::text;
use crate::engine::model::kind::Kind;
use crate::engine::model::live::Live;
use crate::engine::model::marks;
use crate::engine::model::normalize;
use crate::engine::model::problem::{Cause, Problem, list};
use crate::engine::reconcile::everything;
use crate::engine::reconcile::keys::{self, RealmKeys};
use crate::engine::safety::grant;
use crate::engine::safety::grant::Grants;
use crate::engine::safety::grant::Tenant;
use crate::engine::safety::ownership::Claim;
use crate::engine::safety::removal::Judge;
use crate::engine::safety::undeclared::Declared;
use crate::engine::safety::warnings;
use crate::engine::sync::diff::{Diff, diff};
use crate::engine::sync::rename;
use crate::engine::sync::rename::DeclaredRename;

/// What the resource's status remembers.
#[derive(Default)]
pub struct Past {
    pub id: Option<String>,
    /// Whether this generation of the spec has been in step.
    pub was_in_step: bool,
}

pub struct Declaration {
    pub claim: Claim,
    pub desired: Desired,
    pub drift_policy: DriftPolicy,
    pub removals: Removals,
    pub secret: ClientSecret,
    pub keys: RealmKeys,
    pub login: Option<Box<KubernetesLogin>>,
    /// Warnings about the parts of the resource that do not go to Keycloak.
    pub warnings: Vec<String>,
    /// Read from Keycloak once, and then kept up to date with each write.
    pub inventory: Inventory,
    is_inventory_read: bool,
    /// The grant of a tenant, which is a client from another namespace. Empty if the grant has been withdrawn.
    grant: Option<Box<Grants>>,
    /// Why nothing is done for this tenant, except to take away what its grant does not allow.
    pub refusal: Option<Problem>,
    /// What the realm and its clients rename.
    pub(super) renames: Rc<[DeclaredRename]>,
    was_in_step: bool,
    /// Whether this is a client whose realm has `manage: Clients`.
    is_in_others_realm: bool,
    /// Whether the realm, or this client's realm, has `manage: Everything`.
    pub manages_everything: bool,
    /// What all resources declare in the realm. Only the realm's resource has it, and only if it manages everything.
    pub(super) declared_in_realm: Option<Box<Declared>>,
}

pub fn realm_name<'a>(key: &'a Key, spec: &'a RealmSpec) -> &'a str {
    spec.realm_name.as_deref().unwrap_or(&key.name)
}

pub fn client_id(key: &Key, spec: &ClientSpec) -> String {
    let of_metadata = || saml::entity_id(spec.saml_metadata.as_ref()?);
    spec.client_id.clone().or_else(of_metadata).unwrap_or_else(|| key.name.clone())
}

pub fn realm_of(key: &Key, spec: &ClientSpec) -> Key {
    Key::new(spec.realm_ref.namespace.as_deref().unwrap_or(&key.namespace), &spec.realm_ref.name)
}

impl Declaration {
    pub fn realm(key: &Key, spec: &RealmSpec, past: Past) -> Result<Self, Problem> {
        let removals = spec.removals.clone().unwrap_or_default();
        let mut realm = Self::new(key, Desired::realm(spec)?, removals, spec.adopt, spec.drift_policy, past);
        spec.key_rotation.iter().try_for_each(keys::check)?;
        (realm.keys.rotation, realm.manages_everything) = (spec.key_rotation, spec.manages_everything());
        if spec.manages_only_clients() {
            (realm.claim.is_guest, realm.desired) = (true, Desired::default());
        }
        Ok(realm)
    }

    pub fn client(key: &Key, spec: &ClientSpec, realm: &RealmSpec, past: Past) -> Result<Self, Problem> {
        let (id, grants) = (&client_id(key, spec), realm.client_grants.as_deref().unwrap_or_default());
        let is_tenant = realm_of(key, spec).namespace != key.namespace;
        let found = is_tenant.then(|| Grants::of(grants, &key.namespace, id)).transpose();
        let (grant, found) = match found {
            Ok(grant) => (grant.map(Box::new), Ok(())),
            Err(problem) => (Some(Box::default()), Err(problem)),
        };
        let checked = found.and_then(|()| spec.secret_rotation.iter().try_for_each(rotation::check));
        let (mut desired, refusal) = match checked.and_then(|()| Desired::client(id, spec)) {
            Ok(desired) => (desired, None),
            Err(problem) => (
                Desired::client(id, &ClientSpec { shared_with: spec.shared_with.clone(), ..ClientSpec::default() })?,
                Some(problem),
            ),
        };
        grant.iter().for_each(|grant| grant::narrow_defaults(&grant.allowed, &mut desired));
        let mut removals = spec.removals.clone().unwrap_or_default();
        let of_realm = realm.removals.as_ref().and_then(|removals| removals.require_confirmation);
        removals.require_confirmation = removals.require_confirmation.max(of_realm);
        let secret = ClientSecret { rotation: spec.secret_rotation, ..ClientSecret::default() };
        let login = spec
            .service_account_ref
            .as_ref()
            .map(|it| KubernetesLogin::new(&key.namespace, &it.name, realm.external.is_some()).into());
        let client = Self {
            secret,
            login,
            grant,
            is_in_others_realm: realm.manages_only_clients(),
            manages_everything: realm.manages_everything(),
            ..Self::new(key, desired, removals, spec.adopt, spec.drift_policy, past)
        };
        match refusal {
            Some(problem) => client.refused(problem),
            None => Ok(client),
        }
    }

    /// Fails with `problem`, except for a tenant: a broken resource must still lose what its grant has withdrawn.
    pub fn refused(self, problem: Problem) -> Result<Self, Problem> {
        if self.is_of_tenant() { Ok(Self { refusal: self.refusal.or(Some(problem)), ..self }) } else { Err(problem) }
    }

    fn new(
        key: &Key,
        mut desired: Desired,
        removals: Removals,
        adopt: Option<bool>,
        drift_policy: Option<DriftPolicy>,
        past: Past,
    ) -> Self {
        desired.released = removals.released.iter().flatten().map(|label| label.trim().to_owned()).collect();
        Self {
            claim: Claim {
                key: key.clone(),
                root: desired.root.clone(),
                adopt: adopt == Some(true),
                known_id: past.id,
                is_guest: false,
            },
            desired,
            drift_policy: drift_policy.unwrap_or_default(),
            removals,
            secret: ClientSecret::default(),
            login: None,
            warnings: Vec::new(),
            inventory: Inventory::default(),
            is_inventory_read: false,
            grant: None,
            refusal: None,
            renames: Rc::default(),
            was_in_step: past.was_in_step,
            is_in_others_realm: false,
            manages_everything: false,
            declared_in_realm: None,
            keys: RealmKeys::default(),
        }
    }

    pub fn is_of_tenant(&self) -> bool {
        self.grant.is_some()
    }

    /// Reads the inventory. A tenant that adopts its namespace's client inherits it, so that the grant still applies.
    pub fn stored_inventory(&self, live: &Live) -> Result<Inventory, Problem> {
        if self.takes_over(live) { marks::read_inventory(live, &self.claim.root) } else { self.claim.inventory(live) }
    }

    fn takes_over(&self, live: &Live) -> bool {
        self.is_of_tenant() && self.claim.adopt && self.claim.is_of_namespace(live)
    }

    pub fn judge<'a>(&'a self, live: &'a Live, by_then: &'a Live) -> Judge<'a> {
        Judge { rules: &self.removals, desired: &self.desired, inventory: &self.inventory, live, by_then }
    }

    /// The changes that are due. An error means that nothing may be written.
    pub fn assess(&mut self, live: &Live, claims: impl Fn(&Key) -> bool, now: i64) -> Result<Diff, Problem> {
        let exists = live.has(&self.claim.root);
        if self.claim.is_guest {
            let why = format!(
                "Keycloak has no realm {:?}, and with manage: Clients none is created. Ask its owner, or correct spec.realmName.",
                live.realm
            );
            return exists.then(Diff::default).ok_or(Problem::new(Cause::MissingReference, why));
        }
        if !exists || !self.is_inventory_read {
            (self.inventory, self.is_inventory_read) = (self.stored_inventory(live)?, true);
        }
        self.check_visible(live)?;
        self.desired.is_adopting |= exists && !self.claim.owns(live) && !self.takes_over(live);
        rename::update_declaration(&self.renames, &mut self.desired, &mut self.inventory, live);
        // Clear the sharing if the spec has none, even if a former owner set it.
        if live.text(&self.claim.root, SHARED_WITH).is_some()
            && self.desired.plain(&self.claim.root, SHARED_WITH).is_null()
        {
            self.desired.set(&self.claim.root, SHARED_WITH, "".into());
        }
        let login = self.login.as_ref().map_or(Ok(()), |login| login.declare(&mut self.desired, live));
        let claim = self.claim.check(live, claims);
        // Revoke nothing from a client that another resource owns. That resource's own grant applies.
        let is_ours = self.claim.owns(live) || claim.is_ok();
        if let Some(revocations) = self.check_grant(live, is_ours)? {
            return Ok(revocations);
        }
        claim.and(login)?;
        if let Some(Err(problem)) = self.login.as_ref().map(|login| login.check_issuer()) {
            return self.end_login(live, problem);
        }
        if self.claim.adopt && self.claim.root.is_of_client() && !self.is_of_tenant() {
            let is_free = |it: &&Address| {
                let is_keycloaks =
                    it.ancestors().any(|ancestor| ancestor != Address::REALM && live.is_built_in(&ancestor));
                it.can_belong_to_client() && marks::client_of(live, it).is_none() && !is_keycloaks
            };
            self.desired.adopted = self.desired.objects.keys().filter(is_free).cloned().collect();
        }
        if self.secret.rotation.is_some() && !rotation::has_secret(&self.desired, live) {
            return Err(Problem::invalid("spec.secretRotation needs a client that logs in with a secret."));
        }
        if self.claim.root == Address::REALM && !exists {
            return Ok(self.for_new_root(Diff::default(), live, now));
        }
        let mut diff = diff(&self.desired, &mut self.inventory, live);
        self.enable_again(&mut diff, live);
        if self.manages_everything && exists && self.claim.owns(live) {
            everything::undo(self, live, &mut diff);
        }
        Ok(if exists { diff } else { self.for_new_root(diff, live, now) })
    }

    /// Fails if the account may not view a declared object, which would otherwise look missing or already removed.
    fn check_visible(&self, live: &Live) -> Result<(), Problem> {
        let root = &self.claim.root;
        let provider = self.login.as_ref().map(|_| Address::top(Kind::IdentityProvider, ""));
        // A tenant's adoption is judged by all that the client has, including its service account's roles.
        let is_adopted = self.is_of_tenant() && self.claim.adopt && live.has(root) && !self.claim.is_of_namespace(live);
        let account_roles = is_adopted.then(|| root.child(Kind::ServiceAccountRole, ""));
        let declared =
            self.desired.objects.keys().chain(self.inventory.0.keys()).chain(&provider).chain(&account_roles);
        let mut unseen = declared.filter_map(|address| Some(Problem::unseen(address, live.role_to_see(address)?)));
        unseen.next().map_or(Ok(()), Err)
    }

    /// A client may need something of its realm. With `manage: Clients`, the realm's owner has to add that.
    pub fn may_change_realm(&self, changes: &[Change]) -> Result<(), Problem> {
        if changes.is_empty() || !self.is_in_others_realm {
            return Ok(());
        }
        let needed = list(&Vec::from_iter(changes.iter().map(Change::place)), " and ");
        let role = if self.login.is_some() { "manage-identity-providers and manage-realm" } else { "manage-realm" };
        let why =
            format!("The realm needs {needed}, and manage: Clients writes nothing to it. Ask someone with {role}.");
        Err(Problem::new(Cause::Refused, why))
    }

    fn end_login(&mut self, live: &Live, problem: Problem) -> Result<Diff, Problem> {
        let root = &self.claim.root;
        if !self.claim.owns(live) || live.text(root, SUBJECT).is_none() {
            return Err(problem);
        }
        self.refusal = Some(problem.clone());
        let clear = Edit { old: live.value(root, SUBJECT).clone(), ..Edit::set(SUBJECT, "") };
        Ok(Diff {
            writes: vec![Change::new(Action::Update, root, vec![clear])],
            problems: vec![problem],
            ..Diff::default()
        })
    }

    /// Enables a client again that the operator disabled, after a deletion or for a flow outside its grant.
    fn enable_again(&self, diff: &mut Diff, live: &Live) {
        let root = &self.claim.root;
        let Some(was_enabled) = marks::was_enabled(live, root) else { return };
        diff.writes.retain_mut(|write| {
            let is_update = write.address == *root && write.action == Action::Update;
            write.edits.retain(|edit| !is_update || edit.field != "enabled");
            !is_update || !write.edits.is_empty()
        });
        if self.tenant(live).is_none_or(|tenant| !tenant.has_other_flow()) {
            let is_dropped = self.inventory.0.get(root).is_some_and(|entry| entry.digests.contains_key("enabled"));
            let enabled = self.desired.plain(root, "enabled").as_bool().unwrap_or(was_enabled || is_dropped);
            let edits = vec![
                Edit { old: live.value(root, "enabled").clone(), ..Edit::set("enabled", enabled) },
                Edit::set(marks::WAS_ENABLED, ""),
            ];
            diff.writes.push(Change::new(Action::Update, root, edits).undeclared());
        }
    }

    fn tenant<'a>(&'a self, live: &'a Live) -> Option<Tenant<'a>> {
        Some(Tenant { grants: self.grant.as_ref()?, has_login: self.login.is_some(), claim: &self.claim, live })
    }

    pub fn all_warnings(&self, live: &Live) -> Vec<String> {
        let is_generated = self.own_secret().is_none() && rotation::has_secret(&self.desired, live);
        let in_vain =
            format!("The annotation {ROTATE} does nothing, since the operator generates no secret for this client.");
        let in_vain = (self.secret.request.is_some() && !is_generated).then_some(in_vain);
        let others = [self.warnings.clone(), self.keys.warnings(&self.desired, live)].concat();
        // Say it now, since the first rotation may be months away.
        let overlaps = self.secret.rotation.is_some_and(|rotation| !rotation.overlap.0.is_zero());
        let no_overlap = overlaps.then(|| self.may_change_realm(&rotation::policy(live))).and_then(Result::err);
        let no_overlap = no_overlap.map(|problem| rotation::unavailable(problem).message);
        warnings::all(&self.desired, live).into_iter().chain(others).chain(in_vain).chain(no_overlap).collect()
    }

    /// What the realm lacks for this client's login.
    pub fn realm_changes(&self, live: &Live) -> Result<Vec<Change>, Problem> {
        self.login.as_ref().filter(|_| self.refusal.is_none()).map_or(Ok(Vec::new()), |login| login.realm_changes(live))
    }

    /// Checks a tenant's grant. Returns the changes that take away what the grant forbids, which go before any other.
    fn check_grant(&self, live: &Live, is_ours: bool) -> Result<Option<Diff>, Problem> {
        let Some(tenant) = self.tenant(live) else { return Ok(None) };
        let verdict = self.refusal.clone().map_or_else(|| tenant.check(&self.desired, &self.inventory), Err);
        // A stored owner mark can name a tenant on a built-in client such as `admin-cli`. Revoke nothing from those.
        let root = &self.claim.root;
        let mut writes =
            if live.is_built_in(root) || !is_ours { Vec::new() } else { tenant.revocations(&self.inventory) };
        // A tenant can take back what it has shared, whatever else is refused.
        let is_outdated = |edit: &Edit| text(&edit.new) != text(live.value(root, SHARED_WITH));
        let share = self.desired.edit(root, SHARED_WITH).and_then(Result::ok).filter(is_outdated);
        let share = share.filter(|_| verdict.is_err() && self.claim.owns(live));
        writes.extend(share.map(|edit| Change::new(Action::Update, root, vec![edit])));
        if writes.is_empty() {
            return verdict.map(|()| None);
        }
        Ok(Some(Diff { writes, problems: Vec::from_iter(verdict.err()), ..Diff::default() }))
    }

    fn for_new_root(&self, mut diff: Diff, live: &Live, now: i64) -> Diff {
        let (root, first_edits) = (&self.claim.root, self.first_edits(live, now));
        if root.kind() == Kind::Realm {
            // Create the bare realm first: Keycloak names a bad setting only in an update, and the rest needs a read.
            diff = Diff { writes: vec![Change::new(Action::Create, root, first_edits)], ..Diff::default() };
        } else if let Some(create) = diff.writes.first_mut().filter(|change| change.address == *root) {
            create.edits.extend(first_edits);
        } else {
            diff.writes.clear();
        }
        diff.writes.iter_mut().for_each(|change| change.drift = self.was_in_step);
        diff
    }

    /// Returns the update of the client's own fields, if that can be decided from a `live` with only this client.
    pub fn own_fields_change(&mut self, live: &Live) -> Option<Change> {
        // Neither a grant nor a login can be checked without the rest of the realm.
        let diff = (self.claim.owns(live) && !self.is_of_tenant() && self.login.is_none())
            .then(|| self.assess(live, |_| true, 0).ok())??;
        // The comparison took every unread object for gone, so keep only its entry for the client itself.
        let own = self.inventory.0.remove_entry(&self.claim.root);
        self.inventory = self.claim.inventory(live).ok()?;
        self.inventory.0.extend(own);
        // Keycloak makes some objects for a field of the client. Unless the inventory has them first, they would later
        // count as someone else's, and stay when the spec drops them.
        if self.desired.objects.keys().any(|it| it.kind().descriptor().quirks.implicit && !self.inventory.has(it)) {
            return None;
        }
        let change = diff
            .writes
            .into_iter()
            .find(|change| change.address == self.claim.root && !change.drift && !change.is_undeclared)?;
        let names_flow = change.edits.iter().any(|edit| Kind::Client.handles(&edit.field, Handling::NamesFlow));
        (!names_flow && (Kind::Client.descriptor().quirks.displaces)(live, &change).is_empty()).then_some(change)
    }

    fn first_edits(&self, live: &Live, now: i64) -> Vec<Edit> {
        if self.claim.root.kind() == Kind::Realm {
            let first = |(field, usual): (String, Value)| {
                Edit::set(&field, self.desired.plain(&Address::REALM, &field).as_bool().map_or(usual, Value::from))
            };
            normalize::fields(realm::of_the_operator()).into_iter().map(first).collect()
        } else if self.own_secret().is_none() && rotation::has_secret(&self.desired, live) {
            self.secret.first_edits(now)
        } else {
            Vec::new()
        }
    }

    fn own_secret(&self) -> Option<&DesiredValue> {
        self.desired.objects.get(&self.claim.root)?.get("secret")
    }

    /// What is due for the secret of a client that exists.
    pub fn secret_step(&self, live: &Live, now: i64, fresh: String) -> Option<SecretStep> {
        let root = &self.claim.root;
        if root.kind() != Kind::Client || !live.has(root) || !rotation::has_secret(&self.desired, live) {
            return None;
        }
        match self.own_secret() {
            Some(DesiredValue::Secret(_, own)) => {
                let own = (**own).as_ref().ok()?;
                (live.text(root, "secret")? == own.text).then(|| SecretStep::Publish(own.text.clone()))
            }
            Some(DesiredValue::Plain(_)) | None => Some(self.secret.step(root, live, now, fresh)),
        }
    }

    /// What is due for the keys of a realm that exists.
    pub fn key_steps(&self, live: &Live, now: i64) -> Vec<Change> {
        let has_keys = self.claim.root == Address::REALM && self.claim.owns(live) && !self.claim.is_guest;
        if has_keys { self.keys.steps(&self.desired, live, now) } else { Vec::new() }
    }

    /// When a rotation needs its next step.
    pub fn wake_at(&self, live: &Live) -> Option<i64> {
        match self.claim.root == Address::REALM {
            true => self.keys.wake_at(&self.desired, live).filter(|_| !self.claim.is_guest),
            false => self.secret.wake_at(&self.claim.root, live),
        }
    }

    pub fn only_reports(&self, change: &Change) -> bool {
        change.drift && self.drift_policy == DriftPolicy::Report
    }
}
