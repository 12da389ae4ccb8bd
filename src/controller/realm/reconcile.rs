//! One reconcile of a realm and its clients.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use jiff::Timestamp;
use parking_lot::Mutex;

use super::connect::{Connection, Place, no_realm};
use super::credentials_secret::{self, Content};
use super::overtaking::{Running, is_edited, revocation_due};
use super::report::{Member, Members, Progress, Published};
use super::{RESOURCES_AT_ONCE, RETRY, Realms, in_time, prepare, realm_key};
use crate::api::Key;
use crate::api::client::KeycloakClient;
use crate::api::realm::KeycloakRealm;
use crate::api::stored::{ResourceKind, Stored};
use crate::engine::client::rotation::ClientSecret;
use crate::engine::io::pace::paced;
use crate::engine::io::reconcile::revoke;
use crate::engine::io::reconcile::{RealmOnServer, Snapshot, Surroundings, write_client_fields};
use crate::engine::model::address::Address;
use crate::engine::model::problem::{Cause, Problem};
use crate::engine::reconcile::converge::Convergence;
use crate::engine::reconcile::declaration::Declaration;
use crate::engine::safety::deletion;
use crate::engine::safety::ownership::Claim;
use crate::runtime::cache::Cache;
use crate::runtime::cluster::explain;
use crate::runtime::gate::{Switch, Turn};
use crate::runtime::queue::Task;
use tokio::sync::RwLockReadGuard;
use tokio::time::Instant;

const WHOLE_EXPORT_AGAIN_AFTER: Duration = Duration::from_mins(15);

/// What brings the next reconcile, apart from a change or a drift check.
pub struct NextRun {
    /// Something has failed that may work later.
    pub retry: bool,
    pub due_in: Option<Duration>,
}

impl Realms<'_> {
    pub(super) async fn reconcile_once(&self, key: &Key, running: &Running) -> kube::Result<NextRun> {
        let was_reachable = self.stop_drift_checks(key);
        let (realm, clients) = (self.realms.get(key), self.clients_of(key));
        let place = self.locate(key, realm.as_deref()).await?;

        let unrevoked = self.revoke_first(&place, &clients, Some(running)).await;
        let deletions_wait = self.finalize(&place, realm.as_ref(), &clients).await?;
        let has_api_error = place.as_ref().is_err_and(|problem| problem.cause == Cause::ApiError);
        let place = match &realm {
            Some(realm) if realm.metadata.deletion_timestamp.is_some() => Err(no_realm(key, "is being deleted.")),
            _ => place,
        };
        let written = match &place {
            Ok(place) if was_reachable && place.realm.is_ready() => {
                self.write_single_edit_first(place, &clients, Some(running)).await
            }
            _ => None,
        };
        let mut members = self.admit_all(&place, realm.as_ref(), clients).await?;
        members.note_applied(written);
        let (snapshot, published) = match &place {
            Ok(place) => self.converge(place, &mut members, Some(running)).await,
            Err(_) => Default::default(),
        };
        if let (Ok(place), Some(snapshot)) = (&place, &snapshot) {
            self.start_drift_checks(key, place.connection.server.clone(), snapshot);
        }
        self.leave_out(&mut members, |client| running.is_overtaken(&Key::of(&*client.resource))).await;

        let retry =
            unrevoked || deletions_wait || has_api_error || members.working().any(|resource| may_recover(resource));
        let due_in = members.due_in(snapshot.as_ref(), Timestamp::now());
        self.report_all(members, snapshot.as_ref(), &published).await?;
        Ok(NextRun { retry, due_in })
    }

    /// Serves these clients without the rest of their realm. Only those that end up in step get a status from it.
    pub(super) async fn serve_alone(&self, key: &Key, clients: Vec<Arc<Stored<KeycloakClient>>>) -> kube::Result<()> {
        let realm = self.realms.get(key).filter(|realm| realm.metadata.deletion_timestamp.is_none());
        let located = self.locate(key, realm.as_deref()).await?;
        let Ok(place) = &located else { return Ok(()) };
        self.revoke_first(&located, &clients, None).await;
        let written = self.write_single_edit_first(place, &clients, None).await;
        let mut members = self.admit_all(&located, None, clients).await?;
        members.note_applied(written);
        let (snapshot, published) = self.converge(place, &mut members, None).await;
        self.leave_out(&mut members, |client| !client.is_in_step()).await;
        self.report_all(members, snapshot.as_ref(), &published).await
    }

    /// Revokes leaked client secrets before any other work. Returns whether a revocation failed and needs a retry.
    async fn revoke_first(
        &self,
        place: &Result<Place<'_>, Problem>,
        clients: &[Arc<Stored<KeycloakClient>>],
        running: Option<&Running>,
    ) -> bool {
        let Some(place) = place.as_ref().ok().filter(|_| !self.context.settings.is_paused(Switch::Clients)) else {
            return false;
        };
        let mut has_failed = false;
        for client in clients.iter().filter(|it| it.spec.as_ref().is_ok_and(|spec| spec.client_secret_ref.is_none())) {
            let Some((request, claim)) = revocation_due(client).zip(prepare::client_claim(client)) else { continue };
            let reader = Task::Realm(realm_key(client));
            let stored = self.context.secrets.get(&credentials_secret::key(client), &reader).await.ok().flatten();
            let published = credentials_secret::published(client, stored.as_ref()).ok().flatten();
            let secret = ClientSecret { published, request: Some(request.clone()), ..ClientSecret::default() };
            let Some(_turn) = turn(running, &claim).await else { continue };
            has_failed |= revoke(&place.connection.server, place.name, &claim, &secret).await.is_err();
        }
        has_failed
    }

    /// Returns a realm's clients, the oldest first. Of two that claim one clientId, the older wins.
    pub(super) fn clients_of(&self, realm: &Key) -> Vec<Arc<Stored<KeycloakClient>>> {
        let mut clients = self.clients.filter(|client| realm_key(client) == *realm);
        clients.sort_by_key(|client| client.metadata.creation_timestamp.clone());
        clients
    }

    /// If exactly one client was edited, writes its fields at once. The rest of the reconcile checks the result.
    async fn write_single_edit_first(
        &self,
        place: &Place<'_>,
        clients: &[Arc<Stored<KeycloakClient>>],
        running: Option<&Running>,
    ) -> Option<(Key, String)> {
        let mut edited = clients.iter().filter(|client| is_edited(client));
        if let (Some(client), None) = (edited.next(), edited.next())
            && let Turn::Work = self.context.settings.turn(Switch::Clients, &client.metadata)
            && let Ok(Ok(declaration)) = prepare::client(self.context, client, place.spec).await
            && let Some(_turn) = turn(running, &declaration.claim).await
        {
            let written = write_client_fields(&place.connection.server, place.name, declaration).await;
            return Some((Key::of(&**client), written.ok()??));
        }
        None
    }

    async fn admit_all(
        &self,
        place: &Result<Place<'_>, Problem>,
        realm: Option<&Arc<Stored<KeycloakRealm>>>,
        clients: Vec<Arc<Stored<KeycloakClient>>>,
    ) -> kube::Result<Members> {
        let mut members = Members::default();
        if let Some(realm) = realm {
            let prepare = async |place: &Place| {
                let mut declaration = prepare::realm(self.context, realm).await?;
                if let Ok(Declaration { desired, .. }) = &mut declaration {
                    self.metadata.fill_in(&place.connection.server, desired).await;
                }
                Ok(declaration)
            };
            members.realm = self.admit(Switch::Realms, &self.realms, realm, place, prepare).await?;
        }
        let admissions = paced(clients).map(async |client| {
            let prepare = async |place: &Place| {
                let mut declaration = prepare::client(self.context, &client, place.spec).await?;
                if let Ok(Declaration { login, warnings, .. }) = &mut declaration {
                    warnings.extend(login.as_ref().and_then(|_| self.lack_of_cluster_token(place)));
                    warnings.extend(credentials_secret::missing_workloads(self.context, &client).await);
                }
                Ok(declaration)
            };
            self.admit(Switch::Clients, &self.clients, &client, place, prepare).await
        });
        let mut admissions = admissions.buffered(RESOURCES_AT_ONCE);
        while let Some(admission) = admissions.next().await {
            match admission {
                Ok(member) => members.clients.extend(member),
                Err(error) => members.failure = Some(error),
            }
        }
        Ok(members)
    }

    /// `None` for a resource that is being deleted.
    async fn admit<K: ResourceKind>(
        &self,
        switch: Switch,
        cache: &Cache<K>,
        resource: &Arc<Stored<K>>,
        place: &Result<Place<'_>, Problem>,
        prepare: impl AsyncFnOnce(&Place) -> kube::Result<Result<Declaration, Problem>>,
    ) -> kube::Result<Option<Member<K>>> {
        let mut resource = resource.clone();
        let progress = match (self.context.settings.turn(switch, &resource.metadata), prepare::spec(&resource), place) {
            (Turn::Delete, ..) => return Ok(None),
            (Turn::Paused(_), ..) => Progress::Paused,
            (Turn::Work, Err(problem), _) => Progress::Blocked(problem),
            (Turn::Work, _, Err(problem)) => Progress::Blocked(problem.clone()),
            (Turn::Work, _, Ok(place)) => match prepare(place).await? {
                Ok(declaration) => {
                    resource = self.set_finalizer(cache, resource, true).await?;
                    Progress::Working(Box::new(Convergence::new(declaration)))
                }
                Err(problem) => Progress::Blocked(problem),
            },
        };
        Ok(Some(Member { resource, progress }))
    }

    /// Brings the members in step with Keycloak. Returns no snapshot if Keycloak failed or there was nothing to do.
    async fn converge(
        &self,
        place: &Place<'_>,
        members: &mut Members,
        running: Option<&Running>,
    ) -> (Option<Snapshot>, Published) {
        let clients =
            members.clients.iter().map(|client| (Key::of(&*client.resource), client.resource.clone())).collect();
        let cluster = InCluster { realms: self, realm: place.name, clients, running, published: Mutex::default() };
        let key = Key::of(place.realm);
        let looks_for_undeclared = members.is_time_to_look_for_undeclared()
            && self.too_large_until.lock().get(&key).is_none_or(|until| *until < Instant::now());
        let mut resources: Vec<_> = members.working().collect();
        if resources.is_empty() {
            return Default::default();
        }
        let Connection { server, public_url } = &place.connection;
        let claim = &prepare::realm_claim(place.realm);
        let realm = RealmOnServer { server, public_url, name: place.name, claim, looks_for_undeclared };
        let converged = in_time(realm.converge(&mut resources, &cluster)).await;
        if resources.iter().any(|resource| matches!(resource.findings.undeclared, Some(Err(_)))) {
            self.too_large_until.lock().insert(key, Instant::now() + WHOLE_EXPORT_AGAIN_AFTER);
        }
        if let Err(problem) = &converged {
            let problem = self.unless_down_on_purpose(place, problem.clone());
            resources.iter_mut().for_each(|resource| resource.interrupt(problem.clone()));
        }
        (converged.ok(), cluster.published.into_inner())
    }
}

async fn turn<'a>(running: Option<&'a Running>, claim: &Claim) -> Option<Option<RwLockReadGuard<'a, bool>>> {
    match running {
        Some(running) => running.turn(claim).await.map(Some),
        None => Some(None),
    }
}

fn may_recover(resource: &Convergence) -> bool {
    resource.findings.was_interrupted
        || resource.findings.problems.iter().any(|problem| problem.cause == Cause::ApiError)
}

impl Members {
    fn note_applied(&mut self, written: Option<(Key, String)>) {
        let Some((key, change)) = written else { return };
        self.working()
            .filter(|it| it.declaration.claim.key == key)
            .for_each(|it| it.findings.applied.push(change.clone()));
    }

    /// Looking for the undeclared takes the largest read, so it is put off while a client's edit is pending.
    fn is_time_to_look_for_undeclared(&self) -> bool {
        let is_ours =
            |realm: &Member<_>| matches!(&realm.progress, Progress::Working(it) if !it.declaration.claim.is_guest);
        let waits = |client: &Member<_>| matches!(client.progress, Progress::Working(_)) && is_edited(&client.resource);
        self.realm.as_ref().is_some_and(is_ours) && !self.clients.iter().any(waits)
    }

    /// Returns the time until a rotation needs its next step, or a write is to be made again.
    fn due_in(&mut self, snapshot: Option<&Snapshot>, now: Timestamp) -> Option<Duration> {
        let next_step = |resource: &mut Convergence| {
            let Convergence { declaration, findings, .. } = resource;
            let time = declaration.wake_at(&snapshot?.live).filter(|_| findings.admitted)?;
            let wait = now.duration_until(Timestamp::from_second(time).ok()?);
            // An overdue step is retried soon, unless the resource has a problem: then the drift check retries it.
            wait.try_into().ok().or(findings.problems.is_empty().then_some(RETRY))
        };
        let rotation = self.working().filter_map(next_step).min();
        let rewrites =
            self.clients.iter().map(Member::write_again_after).chain(self.realm.iter().map(Member::write_again_after));
        rewrites.flatten().chain(rotation).min()
    }
}

struct InCluster<'a> {
    realms: &'a Realms<'a>,
    realm: &'a str,
    clients: HashMap<Key, Arc<Stored<KeycloakClient>>>,
    /// `None` in a short pass, which nothing overtakes.
    running: Option<&'a Running>,
    published: Mutex<Published>,
}

impl<'a> Surroundings for InCluster<'a> {
    type Turn = Option<RwLockReadGuard<'a, bool>>;

    fn claims(&self, key: &Key, root: &Address) -> bool {
        self.realms.claims(key, self.realm, root)
    }

    async fn turn(&self, claim: &Claim) -> Option<Self::Turn> {
        turn(self.running, claim).await
    }

    async fn publish(&self, key: &Key, secret: Option<&str>, snapshot: &Snapshot) -> Result<(), Problem> {
        let client = &self.clients[key];
        let root = prepare::client_claim(client).map(|claim| claim.root).unwrap_or_default();
        let owned = deletion::deletes_client(prepare::spec(client)?, &snapshot.live, &root);
        let saml_certificate = snapshot.saml_certificate.as_deref();
        let content = Content { secret, issuer: &snapshot.issuer, saml_certificate, owned };
        let name = credentials_secret::publish(self.realms.context, client, &content).await.map_err(|error| {
            let invalid = matches!(&error, kube::Error::Api(status) if status.code == 422);
            Problem::new(if invalid { Cause::InvalidSpec } else { Cause::ApiError }, explain(&error))
                .at("The Secret cannot be written, or its workloads restarted")
        })?;
        self.published.lock().insert(key.clone(), name);
        Ok(())
    }
}
