//! Writes the outcome of a pass to statuses and Events.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;

use super::Realms;
use super::status::{self, Verdict};
use crate::api::Key;
use crate::api::client::KeycloakClient;
use crate::api::realm::KeycloakRealm;
use crate::api::stored::{Kind, Stored};
use crate::metrics::METRICS;
use crate::model::address::Address;
use crate::model::credentials;
use crate::model::problem::Problem;
use crate::model::subject::Subject;
use crate::runtime::cache::Cache;
use crate::sync::converge::Seen;
use crate::sync::job::Job;

/// For each client, the name of its Secret.
pub type Published = HashMap<Key, Option<String>>;

/// How far a resource has come in this pass.
pub enum Progress {
    Paused,
    Held(Problem),
    Working(Box<Job>),
}

pub struct Member<K: Kind> {
    pub resource: Arc<Stored<K>>,
    pub progress: Progress,
}

impl<K: Kind> Member<K> {
    pub fn job(&mut self) -> Option<&mut Job> {
        if let Progress::Working(job) = &mut self.progress { Some(job) } else { None }
    }

    pub fn write_again_after(&self) -> Option<Duration> {
        let Progress::Working(job) = &self.progress else { return None };
        status::write_again_after(self.resource.summary(), &job.outcome.problems, Timestamp::now())
    }
}

impl Realms<'_> {
    pub(super) async fn report_realm(&self, mut realm: Member<KeycloakRealm>, seen: Option<&Seen>) -> kube::Result<()> {
        let mut status = realm.resource.status.clone();
        if let Some(seen) = seen.filter(|_| realm.job().is_some_and(|job| job.outcome.admitted)) {
            status.id = seen.live.text(&Address::REALM, "id").map(str::to_owned).or(status.id);
            status.issuer_url = Some(seen.issuer.clone());
        }
        self.report(&self.realms, realm, status).await
    }

    pub(super) async fn report_client(
        &self,
        mut client: Member<KeycloakClient>,
        seen: Option<&Seen>,
        published: &Published,
    ) -> kube::Result<()> {
        let mut status = client.resource.status.clone();
        if let (Some(Seen { live, .. }), Some(job)) = (seen, client.job().filter(|job| job.outcome.admitted)) {
            let Subject { claim, credentials, .. } = &job.subject;
            let time = |second| Timestamp::from_second(second).ok().map(Time);
            status.id = live.text(&claim.root, "id").map(str::to_owned).or(status.id);
            status.last_rotation = credentials::rotated_at(&claim.root, live).and_then(time);
            status.next_rotation = credentials.next_rotation(&claim.root, live).and_then(time);
        }
        if let Some(name) = published.get(&Key::of(&*client.resource)) {
            status.secret_name.clone_from(name);
        }
        self.report(&self.clients, client, status).await
    }

    async fn report<K: Kind>(
        &self,
        cache: &Cache<K>,
        Member { resource, progress }: Member<K>,
        mut status: K::Status,
    ) -> kube::Result<()> {
        let cluster = &self.context.cluster;
        let verdict = match &progress {
            Progress::Paused => Verdict::Paused(&self.context.settings.pause_message),
            Progress::Held(problem) => Verdict::Held(problem),
            Progress::Working(job) => match (&job.outcome.problems[..], job.outcome.admitted) {
                ([problem], false) => Verdict::Held(problem),
                (problems, _) => Verdict::Compared { problems, drift: &job.outcome.reported },
            },
        };
        if let Progress::Working(job) = &progress {
            if !job.outcome.repaired.is_empty() {
                METRICS.drift_repairs.inc();
                let message =
                    format!("Undid a change made in Keycloak: {}.", status::list(&job.outcome.repaired, "; "));
                cluster.announce(&resource, true, "DriftRepaired", &message).await;
            }
            if job.outcome.rotated {
                METRICS.rotations.inc();
                cluster.announce(&resource, false, "SecretRotated", "The Secret holds a new client secret.").await;
            }
        }
        let warning = status::update(K::summary_mut(&mut status), resource.metadata.generation, &verdict);
        self.store_status(cache, &resource, status).await?;
        if let Some((reason, message)) = warning {
            cluster.announce(&resource, true, &reason, &message).await;
        }
        Ok(())
    }
}
