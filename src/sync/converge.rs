//! Brings a realm and its clients in step, in rounds: read everything, write what differs, and read again.
//!
//! A write that needs the id of something new waits for the next round. The last round writes nothing, so it has
//! seen every write hold.

use std::collections::HashMap;
use std::rc::Rc;

use futures::{StreamExt, TryStreamExt};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::catalog::Catalog;
use super::job::{Job, Round};
use super::pace::paced;
use super::snapshot;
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
/// A client that was just written is not in Keycloak's cache, and those are read fastest in small pages.
const PAGE_AFTER_WRITES: usize = 25;

pub struct Seen {
    pub live: Rc<Live>,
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
    async fn read(&self, subjects: &[&Subject], page: usize) -> Result<Seen, Error> {
        let newest_event = snapshot::newest_event(self.server, self.realm).await?;
        let (mut live, mut issuer, mut cost) = (Live::new(self.realm, Value::Null), None, 1);
        if newest_event.is_some() {
            issuer = snapshot::issuer(self.server, self.realm).await?;
            (live, cost) = snapshot::read_for(self.server, self.realm, subjects, page).await?;
        }
        let base =
            live.text(&Address::REALM, "attributes.frontendUrl").unwrap_or(self.public_url).trim_end_matches('/');
        let issuer = issuer.unwrap_or_else(|| format!("{base}{}", Path::public(self.realm)));
        Ok(Seen { live: Rc::new(live), issuer, newest_event, cost })
    }

    pub async fn converge(&self, jobs: &mut [&mut Job], surroundings: &impl Surroundings) -> Result<Seen, Error> {
        let (catalog, mut moved) = (Catalog::default(), 0);
        loop {
            let subjects: Vec<_> = jobs.iter().map(|job| &job.subject).collect();
            let page = if moved > PAGE_AFTER_WRITES { PAGE_AFTER_WRITES } else { snapshot::PAGE };
            let seen = self.read(&subjects, page).await.map_err(Error::of_a_read)?;
            let round = &Round { seen: &seen, policy: tokio::sync::Mutex::default() };
            let mut assess = assessor(self.claim, |key, root| surroundings.claims(key, root));
            // The realm goes first and alone: the writes of its flows and policies touch what clients touch.
            let (realm, clients): (Vec<_>, Vec<_>) =
                jobs.iter_mut().partition(|job| job.subject.claim.root == Address::REALM);
            for batch in [realm, clients] {
                let steps = paced(batch).map(|job| {
                    let (live, catalog) = (seen.live.open(&job.subject.claim.root), &catalog);
                    let verdict = assess(&mut job.subject, &live);
                    async move { job.step(verdict, Writer::new(self.server, &live, catalog), round, surroundings).await }
                });
                let count = async |count, moved| Ok(count + usize::from(moved));
                moved = steps.buffer_unordered(CLIENTS_AT_ONCE).try_fold(0, count).await?;
                if moved > 0 {
                    break;
                }
            }
            if moved == 0 {
                return Ok(seen);
            }
        }
    }
}

/// Lets the edit of one client reach Keycloak without waiting until a large realm has been read.
pub async fn head_start(server: &Server, realm: &str, subject: Subject) -> Result<(), Error> {
    let Some(id) = &subject.claim.known_id else { return Ok(()) };
    let client: Value = server.get(&Path::realm(realm).at("clients").item(id)).await?;
    let (live, catalog) = (Live::new(realm, json!({"clients": [&client]})), Catalog::default());
    Job::new(subject)
        .write_own_fields(Writer { just_read: Some(&client), ..Writer::new(server, &live, &catalog) })
        .await
}

/// Assesses subjects in turn. Of several that claim one object, the first wins.
pub fn assessor(
    realm: &Claim,
    claims: impl Fn(&Key, &Address) -> bool,
) -> impl FnMut(&mut Subject, &Live) -> Result<Diff, Problem> {
    let mut taken = HashMap::new();
    move |subject, live| {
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
    }
}
