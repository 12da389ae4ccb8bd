//! One realm or client resource, on its way to being in step.

use super::address::Kind;
use super::change::{Action, Change, Edit};
use super::credentials::{self, Credentials, Step};
use super::diff::{Diff, diff};
use super::grant;
use super::ledger::Ledger;
use super::live::Live;
use super::mark::Claim;
use super::problem::{Problem, Reason};
use super::wanted::{Want, Wanted};
use crate::api::Key;
use crate::api::client::ClientSpec;
use crate::api::managed::DriftPolicy;
use crate::api::realm::{Grant, RealmSpec};

/// A week: enough to look back after an incident, and bounded.
const ADMIN_EVENTS_KEPT_SECONDS: &str = "604800";

/// What the resource's status remembers.
#[derive(Default)]
pub struct Past {
    pub id: Option<String>,
    /// Whether this generation of the spec has been in step.
    pub was_in_step: bool,
}

pub struct Subject {
    pub claim: Claim,
    pub wanted: Wanted,
    pub drift_policy: DriftPolicy,
    pub credentials: Credentials,
    /// Read from Keycloak once, and then kept up to date with each write.
    pub ledger: Option<Ledger>,
    grant: Option<Grant>,
    was_in_step: bool,
}

pub fn realm_name<'a>(key: &'a Key, spec: &'a RealmSpec) -> &'a str {
    spec.realm_name.as_deref().unwrap_or(&key.name)
}

pub fn client_id<'a>(key: &'a Key, spec: &'a ClientSpec) -> &'a str {
    spec.client_id.as_deref().unwrap_or(&key.name)
}

pub fn realm_of(key: &Key, spec: &ClientSpec) -> Key {
    Key::new(spec.realm_ref.namespace.as_deref().unwrap_or(&key.namespace), &spec.realm_ref.name)
}

impl Subject {
    pub fn realm(key: &Key, spec: &RealmSpec, past: Past) -> Result<Self, Problem> {
        Ok(Self::new(key, Wanted::realm(spec)?, spec.adopt, spec.drift_policy, past))
    }

    pub fn client(key: &Key, spec: &ClientSpec, realm: &RealmSpec, past: Past) -> Result<Self, Problem> {
        let mut wanted = Wanted::client(client_id(key, spec), spec)?;
        spec.secret_rotation.iter().try_for_each(credentials::check)?;
        let mut grant = None;
        if realm_of(key, spec).namespace != key.namespace {
            let grants = realm.client_grants.as_deref().unwrap_or_default();
            let found = grant.insert(grant::find(grants, &key.namespace, client_id(key, spec))?.clone());
            grant::confine(found, &mut wanted, spec.adopt == Some(true))?;
        }
        let credentials = Credentials { held: None, rotation: spec.secret_rotation };
        Ok(Self { credentials, grant, ..Self::new(key, wanted, spec.adopt, spec.drift_policy, past) })
    }

    fn new(key: &Key, wanted: Wanted, adopt: Option<bool>, drift_policy: Option<DriftPolicy>, past: Past) -> Self {
        Self {
            claim: Claim { key: key.clone(), root: wanted.root.clone(), adopt: adopt == Some(true), known_id: past.id },
            wanted,
            drift_policy: drift_policy.unwrap_or_default(),
            credentials: Credentials { held: None, rotation: None },
            ledger: None,
            grant: None,
            was_in_step: past.was_in_step,
        }
    }

    /// The changes that are due. An error means that nothing may be written.
    pub fn assess(&mut self, live: &Live, claims: impl Fn(&Key) -> bool, now: i64) -> Result<Diff, Problem> {
        self.claim.check(live, claims)?;
        self.grant.iter().try_for_each(|grant| grant::check_roles(grant, &self.wanted, live))?;
        if self.credentials.rotation.is_some() && !credentials::has_secret(&self.wanted, live) {
            return Err(Problem::invalid("spec.secretRotation needs a client that logs in with a secret."));
        }
        if live.has(&self.claim.root) {
            let ledger = self.ledger.get_or_insert_with(|| self.claim.ledger(live));
            return Ok(diff(&self.wanted, ledger, live));
        }
        let mut diff = diff(&self.wanted, self.ledger.insert(Ledger::default()), live);
        let first_edits = self.first_edits(live, now);
        if self.claim.root.kind() == Kind::Realm {
            // Keycloak names a bad setting only in an update, and the rest depends on what a new realm holds.
            diff = Diff {
                changes: vec![Change::new(Action::Create, &self.claim.root, first_edits)],
                problems: Vec::new(),
            };
        } else if let Some(create) = diff.changes.first_mut().filter(|change| change.address == self.claim.root) {
            create.edits.extend(first_edits);
        } else {
            diff.changes.clear();
        }
        diff.changes.iter_mut().for_each(|change| change.drift = self.was_in_step);
        Ok(diff)
    }

    /// What the spec changes in the client itself, if that can be told from a `live` that holds nothing else.
    pub fn own_fields_change(&mut self, live: &Live) -> Option<Change> {
        // A grant cannot be checked without the other clients.
        let diff = (self.claim.holds(live) && self.grant.is_none()).then(|| self.assess(live, |_| true, 0).ok())??;
        // The comparison has struck out what it did not see.
        self.ledger = Some(self.claim.ledger(live));
        let change = diff.changes.into_iter().find(|change| change.address == self.claim.root && !change.drift)?;
        change.edits.iter().all(|edit| !Kind::Client.binds_flow(&edit.field)).then_some(change)
    }

    fn first_edits(&self, live: &Live, now: i64) -> Vec<Edit> {
        if self.claim.root.kind() == Kind::Realm {
            let declared = |field| self.wanted.plain(&self.claim.root, field).as_bool().unwrap_or(true);
            let flags = ["enabled", "adminEventsEnabled"].map(|field| Edit::set(field, declared(field)));
            flags
                .into_iter()
                .chain([Edit::set("attributes.adminEventsExpiration", ADMIN_EVENTS_KEPT_SECONDS)])
                .collect()
        } else if self.own_secret().is_none() && credentials::has_secret(&self.wanted, live) {
            self.credentials.first_edits(now)
        } else {
            Vec::new()
        }
    }

    fn own_secret(&self) -> Option<&Want> {
        self.wanted.objects.get(&self.claim.root)?.get("secret")
    }

    /// What is due for the secret of a client that exists.
    pub fn credentials_step(&self, live: &Live, now: i64, fresh: String) -> Option<Step> {
        let root = &self.claim.root;
        if root.kind() != Kind::Client || !live.has(root) || !credentials::has_secret(&self.wanted, live) {
            return None;
        }
        match self.own_secret() {
            Some(Want::Secret(_, own)) => {
                let own = (**own).as_ref().ok()?;
                (live.text(root, "secret")? == own.text).then(|| Step::Publish(own.text.clone()))
            }
            _ => Some(self.credentials.step(root, live, now, fresh)),
        }
    }

    pub fn only_reports(&self, change: &Change) -> bool {
        change.drift && self.drift_policy == DriftPolicy::Report
    }

    pub fn rival(&self, other: &Key) -> Problem {
        Problem::new(
            Reason::Conflict,
            format!("{other} claims the {} too. Delete one of the two resources.", self.claim.root),
        )
    }
}
