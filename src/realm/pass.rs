//! One pass over a realm and its clients: deletion, pause, work, status.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use jiff::Timestamp;
use parking_lot::Mutex;

use super::credentials_secret::{self, Content};
use super::deletion::{Place, is_leaving};
use super::report::{Member, Progress, Published};
use super::{RESOURCES_AT_ONCE, RETRY, Realms, connect, prepare, realm_key};
use crate::api::Key;
use crate::api::client::KeycloakClient;
use crate::api::realm::KeycloakRealm;
use crate::api::stored::{Kind, Stored};
use crate::model::address::Address;
use crate::model::parting;
use crate::model::problem::{Problem, Reason};
use crate::model::subject::{Subject, realm_name};
use crate::runtime::cache::Cache;
use crate::runtime::cluster::{explain, ignore_missing};
use crate::runtime::gate::{Switch, Turn};
use crate::sync::converge::{Seen, Surroundings, Target, head_start};
use crate::sync::job::{Job, Outcome};
use crate::sync::pace::paced;

impl Realms<'_> {
    pub(super) async fn pass(&self, key: &Key) -> kube::Result<Option<Duration>> {
        let was_reachable = self.beats.lock().remove(key).is_some();
        let stored = self.realms.get(key);
        let place = match self.place(key, stored.as_deref()).await {
            // As in a namespace that is being deleted, which must not keep its resources from going.
            Err(kube::Error::Api(refusal)) if refusal.code == 403 => {
                Err(Problem::new(Reason::ApiError, refusal.message))
            }
            place => place?,
        };
        let mut clients = self.clients.filter(|client| realm_key(client) == *key);
        clients.sort_by_key(|client| client.metadata.creation_timestamp.clone());

        let leaving: Vec<_> = clients.iter().filter(|client| is_leaving(client)).cloned().collect();
        let realm_leaving = stored.clone().filter(|realm| is_leaving(realm));
        let mut retry =
            (realm_leaving.is_some() || !leaving.is_empty()) && self.part(&place, realm_leaving, leaving).await?;
        retry |= place.as_ref().is_err_and(|problem| problem.reason == Reason::ApiError);
        let place = match &stored {
            Some(realm) if realm.metadata.deletion_timestamp.is_some() => Err(no_realm(key, "is being deleted.")),
            _ => place,
        };

        if let (Ok(place), true) = (&place, was_reachable && stored.as_ref().is_some_and(|realm| realm.is_ready())) {
            self.hurry_an_edit(place, &clients).await;
        }
        let mut realm = None;
        if let Some(stored) = &stored {
            let prepare = async |_: &Place| prepare::realm(self.context, stored).await;
            realm = self.admit(Switch::Realms, &self.realms, stored, &place, prepare).await?;
        }
        let admitted = paced(clients).map(async |client| {
            let prepare = async |place: &Place| prepare::client(self.context, &client, place.spec).await;
            self.admit(Switch::Clients, &self.clients, &client, &place, prepare).await
        });
        let admitted: Vec<_> = admitted.buffered(RESOURCES_AT_ONCE).collect().await;
        // One resource that cannot be written must not hold up the others.
        let mut failure = None;
        let mut clients: Vec<_> =
            admitted.into_iter().filter_map(|member| member.map_err(|error| failure = Some(error)).ok()?).collect();

        let (mut seen, mut published) = (None, HashMap::new());
        if let Ok(place) = &place {
            let resources =
                clients.iter().map(|client| (Key::of(&*client.resource), client.resource.clone())).collect();
            let cluster =
                InCluster { realms: self, realm: place.name, clients: resources, published: Mutex::default() };
            let mut jobs: Vec<_> =
                realm.iter_mut().filter_map(Member::job).chain(clients.iter_mut().filter_map(Member::job)).collect();
            if !jobs.is_empty() {
                let connect::Connection { server, public_url } = &place.connection;
                let target =
                    Target { server, public_url, realm: place.name, claim: &prepare::realm_claim(place.realm) };
                match target.converge(&mut jobs, &cluster).await {
                    Ok(last) => self.start_patrol(key, server.clone(), seen.insert(last)),
                    Err(error) => {
                        let problem = self.excuse(place, error.into());
                        jobs.iter_mut().for_each(|job| {
                            job.outcome = Outcome { problems: vec![problem.clone()], ..Outcome::default() }
                        });
                        retry = true;
                    }
                }
            }
            published = cluster.published.into_inner();
        }

        let wake = |member: &mut Member<KeycloakClient>| {
            let job = member.job().filter(|job| job.outcome.admitted)?;
            retry |= job.outcome.problems.iter().any(|problem| problem.reason == Reason::ApiError);
            let time = job.subject.credentials.wake_at(&job.subject.claim.root, &seen.as_ref()?.live)?;
            // What is overdue has a problem, and waits for the sweep.
            let wait = Timestamp::now().duration_until(Timestamp::from_second(time).ok()?);
            wait.try_into().ok().or(job.outcome.problems.is_empty().then_some(RETRY))
        };
        let woken = clients.iter_mut().filter_map(wake).min();
        let rewrites = clients.iter().map(Member::write_again_after).chain(realm.iter().map(Member::write_again_after));
        let again = rewrites.flatten().chain(woken).min();
        let reports = paced(clients).map(|client| self.report_client(client, seen.as_ref(), &published));
        if let Some(realm) = realm {
            failure = self.report_realm(realm, seen.as_ref()).await.err().or(failure);
        }
        let reports: Vec<_> = reports.buffer_unordered(RESOURCES_AT_ONCE).collect().await;
        reports.into_iter().chain(failure.map(Err)).try_for_each(ignore_missing)?;
        Ok(again.into_iter().chain(retry.then_some(RETRY)).min())
    }

    /// If one client alone was edited. The rest of the pass checks the outcome, and reports any failure.
    async fn hurry_an_edit(&self, place: &Place<'_>, clients: &[Arc<Stored<KeycloakClient>>]) {
        let mut edited =
            clients.iter().filter(|client| client.summary().observed_generation != client.metadata.generation);
        if let (Some(client), None) = (edited.next(), edited.next())
            && let Turn::Work = self.context.settings.turn(Switch::Clients, &client.metadata)
            && let Ok(Ok(subject)) = prepare::client(self.context, client, place.spec).await
        {
            let _ = head_start(&place.connection.server, place.name, subject).await;
        }
    }

    async fn place<'r>(
        &self,
        key: &'r Key,
        realm: Option<&'r Stored<KeycloakRealm>>,
    ) -> kube::Result<Result<Place<'r>, Problem>> {
        let (realm, spec) = match realm.map(|realm| (realm, &realm.spec)) {
            Some((realm, Ok(spec))) => (realm, spec),
            Some(_) => return Ok(Err(no_realm(key, "cannot be read. See its status."))),
            None if self.context.settings.watch_namespaces.include(&key.namespace) => {
                return Ok(Err(no_realm(key, "does not exist. Create it, or correct spec.realmRef.")));
            }
            None => return Ok(Err(no_realm(key, "is in a namespace that this operator does not watch."))),
        };
        let connection = if let Some(external) = &spec.external {
            connect::to_external(self.context, key, external).await?
        } else {
            let name = spec.instance_ref.as_ref().map_or("", |instance| &instance.name);
            connect::to_instance(self.context, key, name, self.instances.get(&key.sibling(name)).as_deref()).await?
        };
        Ok(connection.map(|connection| Place { realm, spec, name: realm_name(key, spec), connection }))
    }

    /// A server that is down on purpose is no fault.
    fn excuse(&self, place: &Place, problem: Problem) -> Problem {
        let instance = place
            .spec
            .instance_ref
            .as_ref()
            .and_then(|named| self.instances.get(&Key::of(place.realm).sibling(&named.name)));
        match instance
            .filter(|instance| problem.reason == Reason::Unreachable && crate::instance::is_down_on_purpose(instance))
        {
            Some(instance) => {
                let why = format!("The KeycloakInstance {} is starting or being upgraded.", Key::of(&*instance).name);
                Problem::new(Reason::WaitingForInstance, why)
            }
            None => problem,
        }
    }

    /// `None` for a resource that is being deleted.
    async fn admit<K: Kind>(
        &self,
        switch: Switch,
        cache: &Cache<K>,
        resource: &Arc<Stored<K>>,
        place: &Result<Place<'_>, Problem>,
        prepare: impl AsyncFnOnce(&Place) -> kube::Result<Result<Subject, Problem>>,
    ) -> kube::Result<Option<Member<K>>> {
        let mut resource = resource.clone();
        let progress = match (self.context.settings.turn(switch, &resource.metadata), prepare::spec(&resource), place) {
            (Turn::Delete, ..) => return Ok(None),
            (Turn::Paused(_), ..) => Progress::Paused,
            (Turn::Work, Err(problem), _) => Progress::Held(problem),
            (Turn::Work, _, Err(problem)) => Progress::Held(problem.clone()),
            (Turn::Work, _, Ok(place)) => match prepare(place).await? {
                Ok(subject) => {
                    resource = self.set_finalizer(cache, resource, true).await?;
                    Progress::Working(Box::new(Job::new(subject)))
                }
                Err(problem) => Progress::Held(problem),
            },
        };
        Ok(Some(Member { resource, progress }))
    }
}

fn no_realm(key: &Key, why: &str) -> Problem {
    Problem::new(Reason::WaitingForRealm, format!("The KeycloakRealm {key} {why}"))
}

struct InCluster<'a> {
    realms: &'a Realms<'a>,
    realm: &'a str,
    clients: HashMap<Key, Arc<Stored<KeycloakClient>>>,
    published: Mutex<Published>,
}

impl Surroundings for InCluster<'_> {
    fn claims(&self, key: &Key, root: &Address) -> bool {
        self.realms.claims(key, self.realm, root)
    }

    async fn publish(&self, key: &Key, secret: Option<&str>, seen: &Seen) -> Result<(), Problem> {
        let client = &self.clients[key];
        let root = prepare::client_claim(client).map(|claim| claim.root).unwrap_or_default();
        let content = Content {
            secret,
            issuer: &seen.issuer,
            owned: parting::deletes_client(prepare::spec(client)?, &seen.live, &root),
        };
        let name = credentials_secret::publish(self.realms.context, client, &content).await.map_err(|error| {
            let invalid = matches!(&error, kube::Error::Api(status) if status.code == 422);
            Problem::new(if invalid { Reason::InvalidSpec } else { Reason::ApiError }, explain(&error))
                .at("The Secret cannot be written")
        })?;
        self.published.lock().insert(key.clone(), name);
        Ok(())
    }
}
