//! Lets deleted resources go. It never looks at the pause, and never waits longer than `PATIENCE`.

use std::sync::Arc;
use std::time::Duration;

use futures::{StreamExt, TryStreamExt};
use jiff::Timestamp;
use kube::ResourceExt;
use reqwest::Method;

use super::connect::Connection;
use super::prepare::{client_claim, realm_claim};
use super::{FINALIZER, RESOURCES_AT_ONCE, Realms};
use crate::api::Key;
use crate::api::client::{ClientDeletion, KeycloakClient};
use crate::api::realm::{KeycloakRealm, RealmDeletion, RealmSpec};
use crate::api::status::Standing;
use crate::api::stored::{Kind, Stored};
use crate::keycloak::{Error, Path, Server};
use crate::model::address::Address;
use crate::model::live::Live;
use crate::model::parting::{self, Parting};
use crate::model::problem::{Problem, Reason};
use crate::runtime::cache::Cache;
use crate::runtime::cluster::ignore_missing;
use crate::sync::pace::paced;
use crate::sync::snapshot::{self, Extras, found};

const PATIENCE: Duration = Duration::from_mins(10);

pub fn is_leaving<K: Kind>(resource: &Stored<K>) -> bool {
    resource.metadata.deletion_timestamp.is_some()
        && resource.finalizers().iter().any(|finalizer| finalizer == FINALIZER)
}

/// A realm's resource and the way to its server.
pub struct Place<'a> {
    pub realm: &'a Stored<KeycloakRealm>,
    pub spec: &'a RealmSpec,
    pub name: &'a str,
    pub connection: Connection,
}

impl Realms<'_> {
    /// Says whether any resource is left to try again.
    pub(super) async fn part(
        &self,
        place: &Result<Place<'_>, Problem>,
        realm: Option<Arc<Stored<KeycloakRealm>>>,
        clients: Vec<Arc<Stored<KeycloakClient>>>,
    ) -> kube::Result<bool> {
        let read = async || match place {
            Ok(place) => {
                let extras = Extras { clients: true, ..Extras::default() };
                let live = snapshot::read(&place.connection.server, place.name, &extras, snapshot::PAGE).await;
                live.map(|live| (place, live)).map_err(Problem::from)
            }
            Err(problem) => Err(problem.clone()),
        };
        let (mut reached, parted) = (read().await, clients.iter().map(|client| Key::of(&**client)).collect::<Vec<_>>());
        let releases = paced(clients).map(async |client| {
            let outcome = match &reached {
                _ if client.spec.as_ref().is_ok_and(|spec| spec.deletion_policy == Some(ClientDeletion::Retain)) => {
                    Ok(None)
                }
                Ok((place, live)) => remove_client(place, live, &client).await.map(|()| None).map_err(Problem::from),
                Err(problem) => Err(problem.clone()),
            };
            self.release(&self.clients, client, outcome).await
        });
        let any = async |any, waits| Ok(any | waits);
        let mut waiting = releases.buffer_unordered(RESOURCES_AT_ONCE).try_fold(false, any).await?;
        if let Some(realm) = realm {
            // It is judged by what its clients have left behind.
            if !parted.is_empty() {
                reached = read().await;
            }
            let outcome = match &reached {
                _ if !waiting
                    && realm.spec.as_ref().is_ok_and(|spec| spec.deletion_policy == Some(RealmDeletion::Retain)) =>
                {
                    Ok(None)
                }
                // They need its resource to find the server.
                Ok(_) if waiting => Err(Problem::new(Reason::Refused, "Its clients go first. See their status.")),
                Ok((place, live)) => self.remove_realm(place, live, &parted).await.map_err(Problem::from),
                Err(problem) => Err(problem.clone()),
            };
            waiting |= self.release(&self.realms, realm, outcome).await?;
        }
        Ok(waiting)
    }

    /// The cache may still show the clients in `parted`, which have been let go.
    async fn remove_realm(&self, place: &Place<'_>, live: &Live, parted: &[Key]) -> Result<Option<String>, Error> {
        let (server, claim) = (&place.connection.server, realm_claim(place.realm));
        let has_users = claim.holds(live) && snapshot::has_users(server, place.name).await?;
        let claims = |key: &Key, root: &Address| !parted.contains(key) && self.claims(key, place.name, root);
        match parting::of_realm(place.spec, &claim, live, has_users, claims) {
            Parting::Delete => delete(server, &Path::realm(place.name)).await.map(|()| None),
            Parting::Leave => Ok(None),
            Parting::Spare(warning) => Ok(Some(warning)),
        }
    }

    /// `outcome` may hold a warning. Says whether the resource has to wait.
    async fn release<K: Kind>(
        &self,
        cache: &Cache<K>,
        resource: Arc<Stored<K>>,
        outcome: Result<Option<String>, Problem>,
    ) -> kube::Result<bool> {
        let since = resource.metadata.deletion_timestamp.as_ref().map_or(Timestamp::UNIX_EPOCH, |time| time.0);
        let warning = match outcome {
            Ok(warning) => warning,
            Err(problem) if may_pass(&problem) && Timestamp::now() < since + PATIENCE => {
                let mut status = resource.status.clone();
                let message = format!("The deletion waits for Keycloak, for ten minutes at most. {}", problem.message);
                K::summary_mut(&mut status).observe(resource.metadata.generation, "Degraded");
                K::summary_mut(&mut status).stand(Standing::Reconciling, &problem.reason.to_string(), &message);
                self.store_status(cache, &resource, status).await?;
                return Ok(true);
            }
            Err(problem) => Some(format!("Whatever this resource had in Keycloak stays there. {}", problem.message)),
        };
        if let Some(warning) = warning {
            self.context.cluster.announce(&resource, true, "LeftInKeycloak", &warning).await;
        }
        ignore_missing(self.set_finalizer(cache, resource, false).await)?;
        Ok(false)
    }
}

/// With the instance, the realm's resource or the credentials gone, waiting would not help.
fn may_pass(problem: &Problem) -> bool {
    matches!(problem.reason, Reason::Unreachable | Reason::Denied | Reason::Refused)
}

async fn remove_client(place: &Place<'_>, live: &Live, client: &Stored<KeycloakClient>) -> Result<(), Error> {
    let (Ok(spec), Some(claim)) = (&client.spec, client_claim(client)) else { return Ok(()) };
    match live.text(&claim.root, "id") {
        Some(id) if claim.holds(live) && parting::deletes_client(spec, live, &claim.root) => {
            delete(&place.connection.server, &Path::realm(place.name).at("clients").item(id)).await
        }
        _ => Ok(()),
    }
}

async fn delete(server: &Server, path: &Path) -> Result<(), Error> {
    found(server.call(Method::DELETE, path, None).await).map(drop)
}
