//! Questions to the database and to Keycloak, before a server starts. An answer is binding. Without one the change
//! goes on, by what the operator knows itself: a check may lack the room or the way in that a server has.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::guard::{self, GRACE, Stage};
use crate::need::Change;
use crate::{Failure, Guard, GuardPlan, GuardPod, Observation, Outcome, Record, Revision, Version};

/// While nothing serves. The database may still be starting, or being restored.
const WAIT_FOR_DATABASE: Duration = Duration::from_mins(5);

/// What Keycloak says of a revision, for a later one to be checked against.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Metadata {
    pub image: String,
    /// The digest of the pod template.
    pub template: String,
    pub text: String,
}

impl Metadata {
    fn describes(&self, server: &Revision) -> bool {
        self.image == server.release.image && self.template == server.config.template
    }
}

enum Answer<'a> {
    Given(&'a GuardPod),
    Awaited,
    GivenUp(String),
}

/// The checks of a first start, a scale-up from zero or a roll. `None` if nothing holds it back.
pub(crate) fn before_start(seen: &Observation, change: &Change, record: &mut Record) -> Option<Stage> {
    let (set, target) = (seen.workload.as_ref(), &change.target);
    let from_nothing = seen.servers().next().is_none() && set.is_none_or(|set| set.replicas == 0);
    let from_nothing = from_nothing && seen.upgrade().is_none();
    let is_new = set.is_some_and(|set| !set.template.has_template_of(target));
    if !from_nothing && !is_new {
        return None;
    }
    let asks_database = from_nothing || set.is_some_and(|set| set.template.release != target.release);
    guard::after_failure(seen, &change.attempt, record)
        .or_else(|| asks_database.then(|| database(seen, change, record))?)
        .or_else(|| compatibility(seen, target, record))
}

/// `None` if the database has nothing against the target.
pub(crate) fn database(seen: &Observation, change: &Change, record: &mut Record) -> Option<Stage> {
    let (guard, target) = (Guard::DatabaseCheck, &change.target);
    let findings = match answer(seen, target, guard, true)? {
        Answer::Given(pod) => &pod.findings,
        Answer::Awaited => return Some(Stage::Run(GuardPlan::of(guard, target))),
        Answer::GivenUp(_) => return None,
    };
    let (found, version) = findings.database.zip(target.release.version)?;
    // A patch that this instance started and that never converged can be taken back.
    let is_newer = found.series() > version.series() || (found > version && Some(found) > record.floor.started);
    let downgrade = is_newer && !seen.spec.allow_downgrade && change.restore.is_none();
    let cause = if downgrade {
        format!(
            "The database has been migrated by Keycloak {found}, and {} is below that. Go on with {found} or later; \
             or restore a backup that the target can read, and change the annotation k8s.bnerd.com/reconcile-force",
            target.release.name
        )
    } else if !findings.other_servers.is_empty() && (found.series() != version.series() || change.restore.is_some()) {
        format!(
            "The database is at {found}, and servers that are not this instance's use it: {}. Stop them. \
             If they are gone, delete their rows from the table JGROUPS_PING",
            findings.other_servers.join(", ")
        )
    } else {
        return None;
    };
    let failure = Failure { attempt: change.attempt.clone(), guard, cause, downgrade };
    Some(Stage::Failed(record.failure.insert(failure).clone()))
}

pub(crate) fn database_version(seen: &Observation, target: &Revision) -> Option<Version> {
    guard::passed(seen, target, Guard::DatabaseCheck)?.findings.database
}

/// First what serves is described, unless that is stored, and then the target is checked against it.
fn compatibility(seen: &Observation, target: &Revision, record: &Record) -> Option<Stage> {
    let (guard, old) = (Guard::CompatibilityCheck, compared_with(seen, target)?);
    let (server, input) = match record.metadata.iter().find(|metadata| metadata.describes(old)) {
        Some(metadata) => (target, Some(metadata.text.clone())),
        None => (Some(&seen.workload.as_ref()?.template).filter(|template| template.has_template_of(old))?, None),
    };
    let is_awaited = matches!(answer(seen, server, guard, server == target)?, Answer::Awaited);
    is_awaited.then(|| Stage::Run(GuardPlan { guard, server: server.clone(), input }))
}

/// What serves, or else what is starting or stopping. To replace what is broken needs no check, and nor does going
/// back to what some pods still run.
fn compared_with<'a>(seen: &'a Observation, target: &Revision) -> Option<&'a Revision> {
    let goes_back = seen.servers().any(|pod| pod.server.has_template_of(target));
    let pod = seen.serving().chain(seen.servers().filter(|pod| pod.diagnosis.is_none() && pod.crashes == 0)).next();
    let about_to_start = (seen.workload.as_ref())
        .filter(|set| set.replicas > 0 && set.diagnosis.is_none() && seen.servers().next().is_none())
        .map(|set| &set.template);
    pod.map(|pod| &pod.server).or(about_to_start).filter(|old| !goes_back && !old.has_template_of(target))
}

/// What Keycloak has against rolling to `target`.
pub(crate) fn recreate<'a>(seen: &'a Observation, target: &Revision) -> Option<&'a str> {
    compared_with(seen, target)?;
    guard::passed(seen, target, Guard::CompatibilityCheck)?.findings.recreate.as_deref()
}

/// A cache file can be edited in place, so what the servers read is described as soon as they have started.
pub(crate) fn description(seen: &Observation, target: &Revision, record: &Record) -> Option<GuardPlan> {
    let is_due = seen.spec.has_cache_file && !record.metadata.iter().any(|metadata| metadata.describes(target));
    let guard = Guard::CompatibilityCheck;
    (is_due && seen.spec.guards.desired.contains(&guard)).then(|| GuardPlan::of(guard, target))
}

/// Stores new descriptions, and drops those of revisions that are gone.
pub(crate) fn note_metadata(seen: &Observation, target: &Revision, record: &mut Record) {
    for pod in seen.guards.iter().filter(|pod| !pod.terminating) {
        let server = &pod.made_for.0;
        if let Some(text) = pod.findings.metadata.clone() {
            record.metadata.retain(|metadata| !metadata.describes(server));
            let (image, template) = (server.release.image.clone(), server.config.template.clone());
            record.metadata.push(Metadata { image, template, text });
        }
    }
    record.metadata.retain(|it| it.describes(target) || seen.revisions().any(|present| it.describes(present)));
}

/// Why the checks that were tried for this change have no answer.
pub(crate) fn unanswered(seen: &Observation, target: &Revision) -> Vec<String> {
    let old = seen.workload.as_ref().map(|set| (&set.template, Guard::CompatibilityCheck, false));
    let checks = [(target, Guard::DatabaseCheck, true), (target, Guard::CompatibilityCheck, true)];
    let mut causes: Vec<_> = (checks.into_iter().chain(old))
        .filter_map(|(server, guard, is_target)| match answer(seen, server, guard, is_target)? {
            Answer::GivenUp(cause) => {
                Some(format!("The {guard} has no answer, so the change goes on without it. {cause}"))
            }
            _ => None,
        })
        .collect();
    causes.dedup();
    causes
}

/// `None` if the check is switched off.
fn answer<'a>(seen: &'a Observation, server: &Revision, guard: Guard, is_target: bool) -> Option<Answer<'a>> {
    let guards = Some(&seen.spec.guards).filter(|guards| guards.desired.contains(&guard))?;
    let Some(pod) = guard::pod(seen, server, guard) else {
        return Some(guard::refusal(seen, guard).map_or(Answer::Awaited, Answer::GivenUp));
    };
    let patience = match (guard, &pod.outcome) {
        (Guard::DatabaseCheck, _) if !seen.anything_serves() => WAIT_FOR_DATABASE,
        // What keeps this pod from beginning would keep the new server from it too.
        (Guard::CompatibilityCheck, Outcome::Stuck(_)) if is_target => guards.timeout,
        _ => GRACE,
    };
    Some(match pod.fault(patience, guards.timeout) {
        Some(cause) => Answer::GivenUp(cause),
        None if pod.has_passed() => Answer::Given(pod),
        None => Answer::Awaited,
    })
}
