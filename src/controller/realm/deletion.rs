//! Finalizes deleted resources. This ignores the pause, and never takes much longer than `PATIENCE`.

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
use crate::api::client::ClientSpec;
use crate::api::client::{ClientDeletion, KeycloakClient};
use crate::api::realm::{KeycloakRealm, RealmDeletion};
use crate::api::status::Standing;
use crate::api::stored::{ResourceKind, Stored};
use crate::engine::io;
use crate::engine::io::pace::paced;
use crate::engine::io::read;
use crate::engine::io::{Inspector, absence};
use crate::engine::model::address::Address;
use crate::engine::model::change::Action;
use crate::engine::model::change::Change;
use crate::engine::model::live::Live;
use crate::engine::model::problem::{Cause, Problem};
use crate::engine::model::selection::Selection;
use crate::engine::reconcile::declaration::client_id;
use crate::engine::safety::deletion;
use crate::engine::safety::deletion::Fate;
use crate::engine::safety::ownership::Claim;
use crate::keycloak::Server;
use crate::runtime::cache::Cache;
use crate::runtime::cluster::ignore_missing;
use std::rc::Rc;

const PATIENCE: Duration = Duration::from_mins(10);

/// A realm's server and contents, or why they cannot be read.
type Reached<'a> = Result<(&'a Place<'a>, Rc<Live>), Problem>;

fn is_leaving<K: ResourceKind>(resource: &Stored<K>) -> bool {
    resource.metadata.deletion_timestamp.is_some()
        && resource.finalizers().iter().any(|finalizer| finalizer == FINALIZER)
}

/// Whether `next` is `leaving` under a new name. The client then passes to it untouched.
pub fn takes_over(next: &Stored<KeycloakClient>, leaving: &Stored<KeycloakClient>) -> bool {
    let root = |client| client_claim(client).map(|claim| claim.root);
    next.spec.as_ref().is_ok_and(|spec| spec.adopt == Some(true))
        && next.metadata.deletion_timestamp.is_none()
        && next.metadata.namespace == leaving.metadata.namespace
        && root(next) == root(leaving)
}

async fn reach<'a>(place: &'a Result<Place<'a>, Problem>, selection: &Selection) -> Reached<'a> {
    let place = place.as_ref().map_err(Problem::clone)?;
    let (live, _) = in_time(read::selected(&place.connection.server, place.name, selection, read::PAGE)).await?;
    Ok((place, Rc::new(live)))
}

async fn remove_client(
    inspector: &Inspector<'_>,
    server: &Server,
    live: &Live,
    spec: &ClientSpec,
    claim: &Claim,
) -> Result<Fate, Problem> {
    let (changes, staying) = inspector.deletion_of(spec, live, &claim.root).await?;
    for change in changes {
        io::write_alone(server, live, &change).await?;
        if change.action == Action::Remove && change.address == claim.root {
            absence::confirm_no_client(server, live, claim).await?;
        }
    }
    Ok(if staying.is_empty() { Fate::Delete } else { Fate::Spare(staying.join(" ")) })
}

impl Realms<'_> {
    /// Finalizes the resources that are being deleted. Returns whether any must be tried again.
    pub(super) async fn finalize(
        &self,
        place: &Result<Place<'_>, Problem>,
        realm: Option<&Arc<Stored<KeycloakRealm>>>,
        clients: &[Arc<Stored<KeycloakClient>>],
    ) -> kube::Result<bool> {
        let (leaving, mut waiting): (Vec<_>, _) = (clients.iter().filter(|client| is_leaving(client)).collect(), false);
        if !leaving.is_empty() {
            let reached = reach(place, &Selection::for_removals()).await;
            let inspector = reached.as_ref().ok().map(|(place, _)| Inspector::new(&place.connection.server));
            let releases =
                paced(&leaving).map(|client| self.finalize_client(&reached, inspector.as_ref(), client, clients));
            waiting = releases
                .buffer_unordered(RESOURCES_AT_ONCE)
                .try_fold(false, async |any, waits| Ok(any | waits))
                .await?;
        }
        let Some(realm) = realm.filter(|realm| is_leaving(realm)) else { return Ok(waiting) };
        let fate = if waiting {
            // The clients need the realm's resource to find the server.
            Err(Problem::new(Cause::Refused, "Its clients go first. See their status."))
        } else if realm
            .spec
            .as_ref()
            .is_ok_and(|spec| spec.deletion_policy == Some(RealmDeletion::Retain) || spec.manages_only_clients())
        {
            Ok(Fate::Leave)
        } else {
            // Read the realm again, since its fate depends on what the clients have left behind.
            self.remove_realm(
                reach(place, &Selection::clients()).await,
                &Vec::from_iter(leaving.iter().map(|client| Key::of(&***client))),
            )
            .await
        };
        Ok(self.release(&self.realms, realm.clone(), fate).await? || waiting)
    }

    async fn finalize_client(
        &self,
        reached: &Reached<'_>,
        inspector: Option<&Inspector<'_>>,
        client: &Arc<Stored<KeycloakClient>>,
        all: &[Arc<Stored<KeycloakClient>>],
    ) -> kube::Result<bool> {
        let fate = match (&client.spec, client_claim(client), reached) {
            (Ok(spec), ..) if spec.deletion_policy == Some(ClientDeletion::Retain) => {
                credentials_secret::retain(self.context, client).await?;
                Ok(Fate::Leave)
            }
            _ if all.iter().any(|other| takes_over(other, client)) => Ok(Fate::Leave),
            (.., Err(problem)) => Err(problem.clone()),
            (Ok(spec), Some(claim), Ok((place, live))) => {
                let (server, live) = (&place.connection.server, &live.open(&claim.root));
                match inspector {
                    Some(inspector) if claim.owns(live) && deletion::deletes_client(spec, live, &claim.root) => {
                        remove_client(inspector, server, live, spec, &claim).await
                    }
                    _ if live.has(&claim.root) => Ok(Fate::Leave),
                    _ => absence::confirm_no_client(server, live, &claim)
                        .await
                        .map(|()| Fate::Leave)
                        .map_err(Problem::from),
                }
            }
            _ => Ok(Fate::Leave),
        };
        self.release(&self.clients, client.clone(), fate).await
    }

    /// Deletes the realm if its policy allows. `released` are clients that are finalized but may still be in the cache.
    async fn remove_realm(&self, reached: Reached<'_>, released: &[Key]) -> Result<Fate, Problem> {
        let (place, live) = reached?;
        let (server, claim) = (&place.connection.server, realm_claim(place.realm));
        let has_users = claim.owns(&live) && read::count_users(server, place.name).await? > 0;
        let declared_by = |key: &Key, root: &Address| {
            let spec = self.clients.get(key).filter(|_| !released.contains(key))?.spec.clone().ok()?;
            (client_id(key, &spec) == root.name()).then_some(spec)
        };
        let fate = deletion::of_realm(place.spec, &claim, &live, has_users, declared_by);
        if fate == Fate::Delete {
            io::write_alone(server, &live, &Change::remove(&claim.root)).await?;
            absence::confirm_no_realm(server, place.name).await?;
        }
        Ok(fate)
    }

    /// Removes the finalizer, unless the problem may pass. Returns whether the deletion must be tried again.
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
            self.context.cluster.emit_event(&resource, true, "LeftInKeycloak", &warning).await;
        }
        ignore_missing(self.set_finalizer(cache, resource, false).await)?;
        Ok(false)
    }
}

/// Whether a retry may help. It does not once the instance, the realm's resource or the credentials are gone.
fn may_pass(problem: &Problem) -> bool {
    matches!(problem.cause, Cause::Unreachable | Cause::Denied | Cause::Refused)
}
