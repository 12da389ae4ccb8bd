//! Runs the rounds that bring a realm and its clients in step.

use std::collections::HashSet;
use std::rc::Rc;

use futures::{StreamExt, TryFutureExt, TryStreamExt};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::inspect::Inspector;
use super::pace::paced;
use super::pages::PAGE;
use super::read;
use super::write::Writer;
use crate::api::{Key, secrets};
use crate::engine::client::rotation;
use crate::engine::client::rotation::ClientSecret;
use crate::engine::client::rotation::SecretStep;
use crate::engine::model::address::Address;
use crate::engine::model::change::Change;
use crate::engine::model::live::Live;
use crate::engine::model::problem::Problem;
use crate::engine::reconcile::converge::{Convergence, Round};
use crate::engine::reconcile::declaration::Declaration;
use crate::engine::reconcile::everything;
use crate::engine::reconcile::keys;
use crate::engine::reconcile::neighbours::{assessor, introduce};
use crate::engine::safety::ownership::Claim;
use crate::engine::sync::diff::Diff;
use crate::keycloak::{Error, Path, Server, explain_read};

const CLIENTS_AT_ONCE: usize = 8;
/// A client that was just written is not in Keycloak's cache, and those are read fastest in small pages.
const PAGE_AFTER_WRITES: usize = 25;
/// Generous, since each level of new nested groups takes a round.
const MAX_ROUNDS: usize = 100;

pub struct Snapshot {
    pub live: Rc<Live>,
    pub issuer: String,
    /// Only read for a realm with a SAML client.
    pub saml_certificate: Option<String>,
    /// Everything up to this admin event is in `live`.
    pub newest_event: Option<String>,
    /// The number of requests that it takes to read this snapshot again.
    pub cost: usize,
}

/// What the rounds need from outside Keycloak.
pub trait Surroundings {
    type Turn;

    /// Whether the resource with this key exists and asks for `root`.
    fn claims(&self, key: &Key, root: &Address) -> bool;
    /// Waits for the resource's turn to write, which ends when the result is dropped. `None` if another pass took over.
    async fn turn(&self, claim: &Claim) -> Option<Self::Turn>;

    /// Writes `secret` to the client's Secret, if the client is to have one.
    async fn publish(&self, client: &Key, secret: Option<&str>, snapshot: &Snapshot) -> Result<(), Problem>;
}

pub struct RealmOnServer<'a> {
    pub server: &'a Server,
    /// Where applications reach the server.
    pub public_url: &'a str,
    pub name: &'a str,
    /// The realm resource's claim. Clients are only written into a realm that it owns, or is a guest in.
    pub claim: &'a Claim,
    /// Whether to look for what no resource declares.
    pub looks_for_undeclared: bool,
}

/// What the resources of one round share.
struct Shared<'a, S> {
    writer: Writer<'a>,
    inspector: &'a Inspector<'a>,
    snapshot: &'a Snapshot,
    surroundings: &'a S,
    /// The realm's objects that clients have written in this round. Locked during such a write.
    provided: tokio::sync::Mutex<HashSet<Address>>,
}

impl RealmOnServer<'_> {
    pub async fn converge(
        &self,
        resources: &mut [&mut Convergence],
        surroundings: &impl Surroundings,
    ) -> Result<Snapshot, Error> {
        let (inspector, mut moved) = (&Inspector::new(self.server), 0);
        let claims = |key: &Key, root: &Address| surroundings.claims(key, root);
        let mut whole_export = self.looks_for_undeclared.then_some(Ok(()));

        for _ in 0..MAX_ROUNDS {
            let declarations: Vec<_> = resources.iter().map(|resource| &resource.declaration).collect();
            let page = if moved > PAGE_AFTER_WRITES { PAGE_AFTER_WRITES } else { PAGE };
            let read = self.read(&declarations, page, &mut whole_export);
            let snapshot = read.or_else(async |it| Err(explain_read(self.server, it).await)).await?;
            introduce(resources.iter_mut().map(|it| &mut it.declaration).collect(), &snapshot.live, &claims);
            let (writer, provided) = (Writer::new(self.server), Default::default());
            let shared = &Shared { writer, inspector, snapshot: &snapshot, surroundings, provided };
            let mut assess = assessor(self.claim, claims, Timestamp::now().as_second());
            // The realm goes first and alone: the writes of its flows and policies touch what clients touch.
            let (realm, clients): (Vec<_>, Vec<_>) =
                resources.iter_mut().partition(|resource| resource.declaration.claim.root == Address::REALM);
            for batch in [realm, clients] {
                let rounds = paced(batch).map(|resource| {
                    let live = snapshot.live.open(&resource.declaration.claim.root);
                    resource.declaration.secret.forget_unless_for(&snapshot.issuer);
                    let assessed = assess(&mut resource.declaration, &live);
                    async move { shared.run_round(resource, assessed, &live).await }
                });
                let count = async |count, moved| Ok(count + usize::from(moved));
                moved = rounds.buffer_unordered(CLIENTS_AT_ONCE).try_fold(0, count).await?;
                if moved > 0 {
                    break;
                }
            }
            if moved == 0 {
                let declarations = Vec::from_iter(resources.iter().map(|resource| &resource.declaration));
                let found =
                    whole_export.map(|read| read.map(|()| everything::find(&snapshot.live, &declarations, &claims)));
                if let Some(realm) = resources.iter_mut().find(|it| it.declaration.claim.root == Address::REALM) {
                    realm.findings.undeclared = found;
                }
                return Ok(snapshot);
            }
        }
        Err(Error::BadReply(format!("the realm still differs after {MAX_ROUNDS} rounds of writes")))
    }

    /// Reads the realm. If the whole export is too large or slow, stores the error in `whole_export` and reads less.
    async fn read(
        &self,
        declarations: &[&Declaration],
        page: usize,
        whole_export: &mut Option<Result<(), Problem>>,
    ) -> Result<Snapshot, Error> {
        let (newest_event, exists) = match read::newest_event(self.server, self.name).await {
            // Without `view-events`, drift waits for the regular check.
            Err(error) if error.is_status(403) => (None, true),
            newest => newest.map(|newest| (newest.clone(), newest.is_some()))?,
        };
        let (mut live, mut issuer, mut cost) = (Live::new(self.name, Value::Null), None, 1);
        if exists {
            issuer = read::issuer(self.server, self.name).await?;
            let read = |is_whole| read::for_declarations(self.server, self.name, declarations, page, is_whole);
            let is_whole = matches!(whole_export, Some(Ok(())));
            (live, cost) = match Box::pin(read(is_whole)).await {
                Err(error) if is_whole && error.is_past_limit() => {
                    *whole_export = Some(Err(error.into()));
                    Box::pin(read(false)).await?
                }
                outcome => outcome?,
            };
            cost += 2;
        }
        let mut saml_certificate = None;
        if exists && declarations.iter().any(|it| it.desired.plain(&it.claim.root, "protocol") == "saml") {
            (saml_certificate, cost) = (read::saml_certificate(self.server, self.name).await?, cost + 1);
        }
        let base =
            live.text(&Address::REALM, "attributes.frontendUrl").unwrap_or(self.public_url).trim_end_matches('/');
        let issuer = issuer.unwrap_or_else(|| format!("{base}{}", Path::public(self.name)));
        Ok(Snapshot { live: Rc::new(live), issuer, saml_certificate, newest_event, cost })
    }
}

impl<S: Surroundings> Shared<'_, S> {
    /// Makes one resource's writes of this round. Returns whether another round is needed.
    async fn run_round(
        &self,
        resource: &mut Convergence,
        assessed: Result<Diff, Problem>,
        live: &Live,
    ) -> Result<bool, Error> {
        if self.surroundings.turn(&resource.declaration.claim).await.is_none() {
            return Ok(false);
        }
        let Ok(mut diff) = assessed.map_err(|problem| resource.block(problem)) else { return Ok(false) };
        self.inspector.inspect(&mut diff, &resource.declaration, live).await?;
        let round = &mut resource.start_round(diff, live, self.inspector.server_info());
        while let Some(change) = resource.next_change(round, live) {
            let Some(_turn) = self.surroundings.turn(&resource.declaration.claim).await else { return Ok(false) };
            let (is_drift, made) = (change.drift, make(self.writer, resource, round, change, live).await?);
            resource.findings.applied.extend(made.filter(|_| !is_drift));
        }
        let Some(_turn) = self.surroundings.turn(&resource.declaration.claim).await else { return Ok(false) };
        if !resource.has_moved(round) {
            for step in resource.declaration.key_steps(live, Timestamp::now().as_second()) {
                let (words, made) = (keys::describe(&step), make(self.writer, resource, round, step, live).await?);
                resource.findings.key_steps.extend(made.map(|_| words));
            }
        }
        let Declaration { claim: Claim { root, .. }, refusal, .. } = &resource.declaration;
        if root.is_of_client() && live.has(root) && refusal.is_none() && !resource.has_moved(round) {
            let provided = match resource.declaration.realm_changes(live) {
                Ok(changes) => self.provide(resource, changes, live).await?,
                Err(problem) => Err(problem),
            };
            resource.findings.problems.extend(provided.err());
            self.sync_secret(resource, round, live).await?;
        }
        if let Some(change) = resource.finish_round(round, live) {
            make(self.writer, resource, round, change, live).await?;
        }
        Ok(resource.needs_another(round))
    }

    /// One step towards the same secret in Keycloak and in the client's Secret.
    async fn sync_secret(&self, client: &mut Convergence, round: &mut Round, live: &Live) -> Result<(), Error> {
        let secret = match client.declaration.secret_step(live, Timestamp::now().as_second(), secrets::generate()) {
            Some(SecretStep::Publish(secret)) => Some(secret),
            Some(SecretStep::Write(change)) if client.declaration.only_reports(&change) => {
                client.findings.reported.push(change.place());
                return Ok(());
            }
            Some(SecretStep::Write(change)) => return make(self.writer, client, round, change, live).await.map(drop),
            Some(SecretStep::Stage(change)) => match self.provide(client, rotation::policy(live), live).await? {
                Ok(()) => return make(self.writer, client, round, change, live).await.map(drop),
                Err(problem) => {
                    client.findings.problems.push(rotation::unavailable(problem));
                    client.declaration.secret.published.clone()
                }
            },
            None if rotation::has_secret(&client.declaration.desired, live) => return Ok(()),
            None => None,
        };
        match self.surroundings.publish(&client.declaration.claim.key, secret.as_deref(), self.snapshot).await {
            Ok(()) => client.record_published(secret),
            Err(problem) => client.findings.problems.push(problem),
        }
        Ok(())
    }

    /// Writes what a client needs in its realm, unless another client has done so in this round.
    async fn provide(
        &self,
        client: &Convergence,
        changes: Vec<Change>,
        live: &Live,
    ) -> Result<Result<(), Problem>, Error> {
        if let Err(problem) = client.declaration.may_change_realm(&changes) {
            return Ok(Err(problem));
        }
        for change in changes {
            let mut provided = self.provided.lock().await;
            if provided.contains(&change.address) {
                continue;
            }
            if let Err(refusal) = self.writer.write(client.context(live), &change).await? {
                return Ok(Err(refusal.problem.at(&change.address)));
            }
            tracing::info!(realm = live.realm, resource = %client.declaration.claim.key, %change, "wrote to Keycloak");
            provided.insert(change.address);
        }
        Ok(Ok(()))
    }
}

/// Makes one change. Returns its description, or `None` if it was not made or only wrote the inventory.
async fn make(
    writer: Writer<'_>,
    resource: &mut Convergence,
    round: &mut Round,
    change: Change,
    live: &Live,
) -> Result<Option<String>, Error> {
    let Some(attempt) = resource.attempt(change, live) else { return Ok(None) };
    let written = writer.write(resource.context(live), &attempt.change).await;
    let (realm, key) = (&live.realm, &resource.declaration.claim.key);
    match (&attempt.description, &written) {
        (Some(change), Ok(Ok(()))) => tracing::info!(realm, resource = %key, change, "wrote to Keycloak"),
        // If the write did arrive, no later reconcile will log it, so log it now.
        (Some(change), Err(Error::Unreachable(_) | Error::BadReply(_))) => {
            tracing::warn!(realm, resource = %key, change, "may have written to Keycloak: no reply");
        }
        _ => {}
    }
    let made = attempt.description.clone().filter(|_| matches!(written, Ok(Ok(()))));
    resource.record(attempt, written?, round);
    Ok(made)
}

/// Writes the edited fields of one client, without waiting until a large realm has been read.
pub async fn write_client_fields(
    server: &Server,
    realm: &str,
    mut declaration: Declaration,
) -> Result<Option<String>, Error> {
    let Some(id) = &declaration.claim.known_id else { return Ok(None) };
    let path = Path::realm(realm).at("clients").item(id);
    let stored: Value = server.get(&path).await?;
    let live = read::parse(realm, json!({"realm": realm, "clients": [&stored]}))?;
    let mut diff = Diff { writes: Vec::from_iter(declaration.own_fields_change(&live)), ..Diff::default() };
    let (inspector, mut client) = (Inspector::new(server), Convergence::new(declaration));
    inspector.inspect(&mut diff, &client.declaration, &live).await?;
    let round = &mut client.start_round(diff, &live, inspector.server_info());
    let Some(change) = client.next_change(round, &live) else { return Ok(None) };
    make(Writer { server, just_read: Some((&path, &stored)) }, &mut client, round, change, &live).await
}

/// Revokes a leaked client secret. This works without reading the realm, without a grant and with a broken spec.
pub async fn revoke(server: &Server, realm: &str, claim: &Claim, secret: &ClientSecret) -> Result<(), Problem> {
    let found: Value = server.get(&Path::realm(realm).at("clients").with("clientId", claim.root.name())).await?;
    let live = read::parse(realm, json!({"realm": realm, "clients": found}))?;
    let change = secret.revocation(&claim.root, &live, Timestamp::now().as_second(), &secrets::generate());
    if let Some(change) = change.filter(|_| claim.owns(&live)) {
        super::write_alone(server, &live, &change).await?;
        tracing::info!(realm, resource = %claim.key, "revoked the secret");
    }
    Ok(())
}
