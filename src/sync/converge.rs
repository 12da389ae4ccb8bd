//! Brings a realm and its clients in step, in rounds: read everything, write what differs, and read again.
//!
//! A write that needs the id of something new waits for the next round. The last round writes nothing, so it has
//! seen every write hold.

use std::collections::HashMap;

use futures::{StreamExt, TryStreamExt, stream};
use jiff::Timestamp;

use super::catalog::Catalog;
use super::job::{Job, Round};
use super::snapshot::{self, Extras};
use super::write::Writer;
use crate::api::Key;
use crate::keycloak::{Error, Path, Server};
use crate::model::address::Address;
use crate::model::diff::Diff;
use crate::model::live::Live;
use crate::model::mark::Claim;
use crate::model::problem::{Problem, Reason};
use crate::model::subject::Subject;

const CLIENTS_AT_ONCE: usize = 8;

pub struct Seen {
    pub live: Live,
    pub issuer: String,
    /// Everything up to this admin event is in `live`.
    pub newest_event: Option<String>,
    /// The requests that it takes to read this again.
    pub cost: usize,
}

/// What the rounds need from outside Keycloak.
pub trait Surroundings {
    /// Whether the resource with this key exists and asks for `root`.
    fn claims(&self, key: &Key, root: &Address) -> bool;
    /// Makes the client's Secret hold `secret`, if it is to have a Secret.
    async fn publish(&self, client: &Key, secret: Option<&str>, seen: &Seen) -> Result<(), Problem>;
}

pub struct Target<'a> {
    pub server: &'a Server,
    /// Where applications reach the server.
    pub public_url: &'a str,
    pub realm: &'a str,
    /// Clients only go into a realm that this holds.
    pub claim: &'a Claim,
}

impl Target<'_> {
    pub async fn read<'s>(&self, subjects: impl Iterator<Item = &'s Subject>) -> Result<Seen, Error> {
        let newest_event = snapshot::newest_event(self.server, self.realm).await?;
        let mut export = serde_json::Value::Null;
        let (mut extras, mut issuer) = (Extras::default(), None);
        if newest_event.is_some() {
            export = snapshot::export(self.server, self.realm).await?;
            issuer = snapshot::issuer(self.server, self.realm).await?;
        }
        for subject in subjects {
            extras.cover(subject.wanted.objects.keys());
            if subject.claim.root == Address::REALM {
                let marks = serde_json::json!({"id": export["id"], "attributes": export["attributes"]});
                extras.cover(subject.claim.ledger(&Live::new(self.realm, marks)).0.keys());
            }
        }
        snapshot::complete(self.server, &mut export, &extras).await?;
        let live = Live::new(self.realm, export);
        let base =
            live.text(&Address::REALM, "attributes.frontendUrl").unwrap_or(self.public_url).trim_end_matches('/');
        let issuer = issuer.unwrap_or_else(|| format!("{base}{}", Path::public(self.realm)));
        Ok(Seen { live, issuer, newest_event, cost: extras.cost() })
    }

    pub async fn converge(&self, jobs: &mut [&mut Job], surroundings: &impl Surroundings) -> Result<Seen, Error> {
        let catalog = Catalog::default();
        loop {
            let seen = self.read(jobs.iter().map(|job| &job.subject)).await.map_err(Error::of_a_read)?;
            let subjects = jobs.iter_mut().map(|job| &mut job.subject);
            let verdicts = assess(self.claim, subjects, &seen.live, |key, root| surroundings.claims(key, root));
            let writer = Writer { server: self.server, live: &seen.live, catalog: &catalog };
            let round = Round { writer, seen: &seen, policy: tokio::sync::Mutex::default() };
            // The realm goes first and alone: the writes of its flows and policies touch what clients touch.
            let (realm, clients): (Vec<_>, Vec<_>) =
                jobs.iter_mut().zip(verdicts).partition(|(job, _)| job.subject.claim.root == Address::REALM);
            let mut moved = false;
            for batch in [realm, clients] {
                let steps = stream::iter(batch).map(|(job, verdict)| job.step(verdict, &round, surroundings));
                moved |=
                    steps.buffer_unordered(CLIENTS_AT_ONCE).try_fold(false, async |any, moved| Ok(any | moved)).await?;
                if moved {
                    break;
                }
            }
            if !moved {
                return Ok(seen);
            }
        }
    }
}

/// Lets the edit of one client reach Keycloak without waiting until a large realm has been read.
pub async fn head_start(server: &Server, realm: &str, subject: Subject) -> Result<(), Error> {
    let Some(id) = &subject.claim.known_id else { return Ok(()) };
    let client: serde_json::Value = server.get(&Path::realm(realm).at("clients").item(id)).await?;
    let live = Live::new(realm, serde_json::json!({"clients": [client]}));
    Job::new(subject).write_own_fields(Writer { server, live: &live, catalog: &Catalog::default() }).await
}

/// Of several subjects that claim one object, the first in the list wins.
pub fn assess<'s>(
    realm: &Claim,
    subjects: impl Iterator<Item = &'s mut Subject>,
    live: &Live,
    claims: impl Fn(&Key, &Address) -> bool,
) -> Vec<Result<Diff, Problem>> {
    let mut taken = HashMap::new();
    let assess = |subject: &mut Subject| {
        let root = subject.claim.root.clone();
        if root != Address::REALM && !(live.has(&Address::REALM) && realm.holds(live)) {
            let why = format!("The KeycloakRealm {} is not in Keycloak yet. See its status.", realm.key);
            return Err(Problem::new(Reason::WaitingForRealm, why));
        }
        let diff = subject.assess(live, |key| claims(key, &root), Timestamp::now().as_second())?;
        match taken.entry(root).or_insert_with(|| subject.claim.key.clone()) {
            first if *first == subject.claim.key => Ok(diff),
            first => Err(subject.rival(first)),
        }
    };
    subjects.map(assess).collect()
}
