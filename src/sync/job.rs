//! One subject's part in a round.

use std::collections::HashSet;

use jiff::Timestamp;

use super::Failure;
use super::converge::{Seen, Surroundings};
use super::write::Writer;
use crate::api::digest::digest;
use crate::api::secrets;
use crate::keycloak::Error;
use crate::model::address::Kind;
use crate::model::body;
use crate::model::change::{Action, Change};
use crate::model::credentials::{self, Step};
use crate::model::diff::Diff;
use crate::model::problem::{Problem, Reason};
use crate::model::subject::Subject;

pub struct Job {
    pub subject: Subject,
    pub outcome: Outcome,
    made: HashSet<String>,
    raced: HashSet<String>,
}

#[derive(Default)]
pub struct Outcome {
    /// Whether the object in Keycloak is the subject's to write.
    pub admitted: bool,
    pub problems: Vec<Problem>,
    /// Drift that stands, and drift that was undone.
    pub reported: Vec<String>,
    pub repaired: Vec<String>,
    pub rotated: bool,
}

pub(super) struct Round<'a> {
    pub seen: &'a Seen,
    /// Held while a client writes the realm's rotation policy. True once that is in place.
    pub policy: tokio::sync::Mutex<bool>,
}

impl Job {
    pub fn new(subject: Subject) -> Self {
        Self { subject, outcome: Outcome::default(), made: HashSet::new(), raced: HashSet::new() }
    }

    /// Says whether another round is needed.
    pub(super) async fn step(
        &mut self,
        verdict: Result<Diff, Problem>,
        writer: Writer<'_>,
        round: &Round<'_>,
        surroundings: &impl Surroundings,
    ) -> Result<bool, Error> {
        self.outcome.reported.clear();
        self.outcome.admitted = verdict.is_ok();
        let Diff { changes, problems } =
            verdict.unwrap_or_else(|problem| Diff { changes: Vec::new(), problems: vec![problem] });
        self.outcome.problems = problems;
        if !self.outcome.admitted {
            return Ok(false);
        }
        let before = self.made.len() + self.raced.len();
        let moved = |job: &Self| job.made.len() + job.raced.len() > before;
        let root = self.subject.claim.root.clone();

        let mut due = Vec::new();
        for mut change in changes {
            if self.subject.only_reports(&change) {
                self.outcome.reported.push(change.place());
            } else if writer.vet(&mut change, &mut self.outcome.problems).await? {
                due.push(change);
            }
        }
        if !writer.live.has(&root) {
            if due.first().is_some_and(|change| change.address == root) {
                let create = due.remove(0);
                due.retain(|change| body::rides_along(writer.live, change));
                self.make(writer, create, &due).await?;
            }
            return Ok(moved(self));
        }
        for change in due {
            self.make(writer, change, &[]).await?;
        }
        if !moved(self) && root.kind() == Kind::Client {
            self.tend_secret(writer, round, surroundings).await?;
        }
        let marks = self.subject.claim.marks(writer.live, &self.subject.ledger.clone().unwrap_or_default());
        if !moved(self) && marks.iter().any(|mark| writer.live.value(&root, &mark.field) != &mark.new) {
            self.make(writer, Change::new(Action::Update, &root, Vec::new()), &[]).await?;
        }
        Ok(moved(self))
    }

    /// Writes the edited fields of a client, which is all that `writer` knows of the realm.
    pub(super) async fn write_own_fields(&mut self, writer: Writer<'_>) -> Result<(), Error> {
        let Some(mut change) = self.subject.own_fields_change(writer.live) else { return Ok(()) };
        if writer.vet(&mut change, &mut Vec::new()).await? { self.make(writer, change, &[]).await } else { Ok(()) }
    }

    async fn tend_secret(
        &mut self,
        writer: Writer<'_>,
        round: &Round<'_>,
        surroundings: &impl Surroundings,
    ) -> Result<(), Error> {
        let key = self.subject.claim.key.clone();
        let secret = match self.subject.credentials_step(writer.live, Timestamp::now().as_second(), secrets::generate())
        {
            Some(Step::Publish(secret)) => Some(secret),
            Some(Step::Write(change)) if self.subject.only_reports(&change) => {
                self.outcome.reported.push(change.place());
                return Ok(());
            }
            Some(Step::Write(change)) => return self.make(writer, change, &[]).await,
            Some(Step::Stage(change)) => match provide_policy(writer, round).await? {
                Ok(()) => return self.make(writer, change, &[]).await,
                Err(problem) => {
                    self.outcome.problems.push(problem);
                    self.subject.credentials.held.clone()
                }
            },
            None if credentials::has_secret(&self.subject.wanted, writer.live) => return Ok(()),
            None => None,
        };
        if let Err(problem) = surroundings.publish(&key, secret.as_deref(), round.seen).await {
            self.outcome.problems.push(problem);
            return Ok(());
        }
        let before = std::mem::replace(&mut self.subject.credentials.held, secret);
        let (held, rotates) = (&self.subject.credentials.held, self.subject.credentials.rotation.is_some());
        if rotates && before != *held {
            self.outcome.rotated |= before.is_some();
            self.made.insert(format!("publish {}", before.is_some()));
        }
        Ok(())
    }

    /// Makes a change once. If it is due again, Keycloak has dropped it, or someone has overwritten it.
    async fn make(&mut self, writer: Writer<'_>, mut change: Change, riders: &[Change]) -> Result<(), Error> {
        let mut ledger = self.subject.ledger.clone().unwrap_or_default();
        let (said, place) = (change.to_string(), change.place());
        // The marks alone are written whenever the ledger has moved on.
        let only_marks = change.action == Action::Update && change.edits.is_empty();
        let name = if only_marks { digest(&ledger) } else { said.clone() };
        if self.made.contains(&name) {
            self.outcome.repaired.retain(|repaired| *repaired != place);
            let why =
                "Keycloak accepts this and does not keep it. Check the spelling, and what other settings rule out.";
            self.outcome.problems.push(Problem::new(Reason::NotKept, why).at(place));
            return Ok(());
        }
        riders.iter().chain([&change]).for_each(|change| ledger.record(change));
        let is_root = change.address == self.subject.claim.root;
        if is_root && change.action == Action::Create {
            ledger.0.extend(self.subject.wanted.lists().map(|list| (list, Default::default())));
        }
        if is_root {
            change.edits.extend(self.subject.claim.marks(writer.live, &ledger));
        }
        let written = if is_root && change.action == Action::Create {
            let mut root = body::new(writer.live, &change);
            body::add_riders(writer.live, &self.subject.wanted, riders, &mut root);
            writer.create(&change.address, &root).await
        } else {
            writer.write(&change).await
        };
        let (realm, resource) = (&writer.live.realm, &self.subject.claim.key);
        match written {
            Ok(()) => {
                if !only_marks {
                    tracing::info!(realm, %resource, change = said, "wrote to Keycloak");
                }
                self.subject.ledger = Some(ledger);
                self.outcome.repaired.extend(change.drift.then_some(place));
                self.made.insert(name);
            }
            Err(Failure::Held(problem)) => self.outcome.problems.push(problem.at(place)),
            Err(Failure::Keycloak(error @ Error::Refused { status, .. })) => {
                // Someone else has written since the realm was read.
                if matches!(status, 404 | 409) {
                    self.raced.insert(name);
                }
                self.outcome.problems.push(Problem::from(error).at(place));
            }
            Err(Failure::Keycloak(error)) => {
                // If it did arrive, no later pass will find it to do, or tell of it.
                if !only_marks && matches!(error, Error::Unreachable(_)) {
                    tracing::warn!(realm, %resource, change = said, "may have written to Keycloak: no reply");
                }
                return Err(error);
            }
        }
        Ok(())
    }
}

async fn provide_policy(writer: Writer<'_>, round: &Round<'_>) -> Result<Result<(), Problem>, Error> {
    let mut in_place = round.policy.lock().await;
    for change in credentials::rotation_policy(writer.live).iter().filter(|_| !*in_place) {
        match writer.write(change).await {
            Ok(()) => {}
            Err(Failure::Held(problem)) => return Ok(Err(problem)),
            Err(Failure::Keycloak(error @ Error::Refused { .. })) => {
                let why = format!(
                    "The secret is not rotated: an overlap needs Keycloak's feature client-secret-rotation ({error}). \
                     Enable it, or set spec.secretRotation.overlap to 0s."
                );
                return Ok(Err(Problem::new(Reason::RotationUnavailable, why)));
            }
            Err(Failure::Keycloak(error)) => return Err(error),
        }
    }
    *in_place = true;
    Ok(Ok(()))
}
