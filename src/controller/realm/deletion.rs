//! Lets deleted resources go. It never looks at the pause, and never waits much longer than `PATIENCE`.

use std::sync::Arc;
use std::time::Duration;

use futures::{StreamExt, TryStreamExt};
use jiff::Timestamp;
use kube::ResourceExt;

use super::connect::Place;
use super::prepare::{client_claim, realm_claim};
use super::status::Phase;
use super::{FINALIZER, RESOURCES_AT_ONCE, Realms, credentials_secret, in_time};
use crate::api::Key;
use crate::api::client::{ClientDeletion, KeycloakClient};
use crate::api::realm::{KeycloakRealm, RealmDeletion};
use crate::api::status::Standing;
use crate::api::stored::{ResourceKind, Stored};
use crate::engine::io;
use crate::engine::io::pace::paced;
use crate::engine::io::read;
use crate::engine::model::address::Address;
use crate::engine::model::change::Change;
use crate::engine::model::live::Live;
use crate::engine::model::problem::{Cause, Problem};
use crate::engine::model::selection::Selection;
use crate::engine::reconcile::declaration::client_id;
use crate::engine::safety::deletion;
use crate::engine::safety::deletion::Fate;
use crate::keycloak::Server;
use crate::runtime::cache::Cache;
use crate::runtime::cluster::ignore_missing;

const PATIENCE: Duration = Duration::from_mins(10);

/// A realm's place and what it holds, or why that cannot be known.
type Reached<'a> = Result<(&'a Place<'a>, Live), Problem>;

fn is_leaving<K: ResourceKind>(resource: &Stored<K>) -> bool {
    resource.metadata.deletion_timestamp.is_some()
        && resource.finalizers().iter().any(|finalizer| finalizer == FINALIZER)
}

async fn reach<'a>(place: &'a Result<Place<'a>, Problem>, selection: &Selection) -> Reached<'a> {
    let place = place.as_ref().map_err(Problem::clone)?;
    let (live, _) = in_time(read::selected(&place.connection.server, place.name, selection, read::PAGE)).await?;
    Ok((place, live))
}

/// The client goes last, so that a later attempt still finds what belongs to it.
async fn remove_client(server: &Server, live: &Live, client: &Address) -> Result<Fate, Problem> {
    let mut spared = Vec::new();
    for removal in io::removals(server, live, client, &deletion::belongings(live, client)).await? {
        match deletion::outlives_client(&removal) {
            Some(why) => {
                for change in deletion::strip(live, client, &removal.address) {
                    io::write_alone(server, live, &change).await?;
                }
                spared.push(why);
            }
            None => io::write_alone(server, live, &removal).await?,
        }
    }
    io::write_alone(server, live, &Change::remove(client)).await?;
    Ok(if spared.is_empty() { Fate::Delete } else { Fate::Spare(spared.join(" ")) })
}

impl Realms<'_> {
    /// For those of the resources that are being deleted. Says whether any is left to try again.
    pub(super) async fn finalize(
        &self,
        place: &Result<Place<'_>, Problem>,
        realm: Option<&Arc<Stored<KeycloakRealm>>>,
        clients: &[Arc<Stored<KeycloakClient>>],
    ) -> kube::Result<bool> {
        let (leaving, mut waiting): (Vec<_>, _) = (clients.iter().filter(|client| is_leaving(client)).collect(), false);
        if !leaving.is_empty() {
            let mut specs = leaving.iter().flat_map(|client| &client.spec);
            let has_belongings = specs.any(|spec| spec.groups.is_some() || spec.client_scopes.is_some());
            let selection = if has_belongings { Selection::clients_in_full() } else { Selection::clients() };
            let reached = reach(place, &selection).await;
            let releases = paced(&leaving).map(|client| self.finalize_client(&reached, client));
            waiting = releases
                .buffer_unordered(RESOURCES_AT_ONCE)
                .try_fold(false, async |any, waits| Ok(any | waits))
                .await?;
        }
        let Some(realm) = realm.filter(|realm| is_leaving(realm)) else { return Ok(waiting) };
        let fate = if waiting {
            // They need its resource to find the server.
            Err(Problem::new(Cause::Refused, "Its clients go first. See their status."))
        } else if realm.spec.as_ref().is_ok_and(|spec| spec.deletion_policy == Some(RealmDeletion::Retain)) {
            Ok(Fate::Leave)
        } else {
            // It is judged by what its clients have left behind.
            self.remove_realm(
                reach(place, &Selection::clients()).await,
                &Vec::from_iter(leaving.iter().map(|client| Key::of(&***client))),
            )
            .await
        };
        Ok(self.release(&self.realms, realm.clone(), fate).await? || waiting)
    }

    async fn finalize_client(&self, reached: &Reached<'_>, client: &Arc<Stored<KeycloakClient>>) -> kube::Result<bool> {
        let fate = match (&client.spec, client_claim(client), reached) {
            (Ok(spec), ..) if spec.deletion_policy == Some(ClientDeletion::Retain) => {
                credentials_secret::retain(self.context, client).await?;
                Ok(Fate::Leave)
            }
            (.., Err(problem)) => Err(problem.clone()),
            (Ok(spec), Some(claim), Ok((place, live)))
                if claim.holds(live) && deletion::deletes_client(spec, live, &claim.root) =>
            {
                remove_client(&place.connection.server, live, &claim.root).await
            }
            _ => Ok(Fate::Leave),
        };
        self.release(&self.clients, client.clone(), fate).await
    }

    /// The cache may still show the clients in `released`.
    async fn remove_realm(&self, reached: Reached<'_>, released: &[Key]) -> Result<Fate, Problem> {
        let (place, live) = reached?;
        let (server, claim) = (&place.connection.server, realm_claim(place.realm));
        let has_users = claim.holds(&live) && read::count_users(server, place.name).await? > 0;
        let declared_by = |key: &Key, root: &Address| {
            let spec = self.clients.get(key).filter(|_| !released.contains(key))?.spec.clone().ok()?;
            (client_id(key, &spec) == root.name()).then_some(spec)
        };
        let fate = deletion::of_realm(place.spec, &claim, &live, has_users, declared_by);
        if fate == Fate::Delete {
            io::write_alone(server, &live, &Change::remove(&claim.root)).await?;
        }
        Ok(fate)
    }

    /// Says whether the resource has to wait.
    async fn release<K: ResourceKind>(
        &self,
        cache: &Cache<K>,
        resource: Arc<Stored<K>>,
        fate: Result<Fate, Problem>,
    ) -> kube::Result<bool> {
        let since = resource.metadata.deletion_timestamp.as_ref().map_or(Timestamp::UNIX_EPOCH, |time| time.0);
        let warning = match fate {
            Ok(Fate::Delete | Fate::Leave) => None,
            Ok(Fate::Spare(why)) => Some(why),
            Err(problem) if may_pass(&problem) && Timestamp::now() < since + PATIENCE => {
                let mut status = resource.status.clone();
                let message = format!("The deletion waits for Keycloak, for ten minutes at most. {}", problem.message);
                K::summary_mut(&mut status).observe(resource.metadata.generation, Phase::Degraded.into());
                K::summary_mut(&mut status).stand(Standing::Reconciling, &problem.cause.to_string(), &message);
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
    matches!(problem.cause, Cause::Unreachable | Cause::Denied | Cause::Refused)
}
