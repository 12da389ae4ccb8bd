//! From a step's outcome to the status, and back. Pure.

use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use states::{Holding, Plan, Reason, Record, State};

use super::access::{AccessProblem, LOCKED_OUT};
use super::observe::World;
use super::render::{self, Instance};
use super::{backup_status, history, schedule, takeover, updates};
use crate::api::ALLOW_DOWNGRADE;
use crate::api::instance::{InstanceStatus, KeycloakInstance};
use crate::api::status::{Standing, Summary, WARNING};
use crate::api::stored::Stored;
use crate::keycloak;

const STATE: &str = "State";
pub const AVAILABLE: &str = "Available";
const UPGRADE_IN_PROGRESS: &str = "UpgradeInProgress";
const DOWNGRADE_ALLOWED: &str = "DowngradeAllowed";
const API_MISSING: &str = "ApiMissing";
const ADMIN_ACCESS: &str = "AdminAccess";
const REQUESTS_HELD: &str = "RequestsHeld";
const LOGINS_SURVIVE: &str = "LoginsSurviveFullStop";
pub const LOST_IN_A_STOP: &str = "A full stop loses open login forms, unused codes and, up to 26.7, lockouts, unless \
                                  the feature stateless is on before and after it.";
pub const HOLDER_FAILED: &str = "HolderFailed";

pub fn state(status: &InstanceStatus) -> State {
    status.summary.condition(STATE).and_then(|state| state.reason.parse().ok()).unwrap_or_default()
}

pub fn enter(summary: &mut Summary, state: State) {
    // The condition is always true, so drop it at a change of state to reset its lastTransitionTime.
    summary.conditions.retain(|condition| condition.type_ != STATE || condition.reason == state.to_string());
    summary.set(STATE, true, &state.to_string(), "");
}

/// Whether a server that does not answer is to be expected: it has never run, or its pods are being replaced.
pub fn is_down_on_purpose(stored: &Stored<KeycloakInstance>) -> bool {
    let status = &stored.status;
    // The Service takes a moment to lead to a pod that has just become ready.
    let available = status.summary.condition(AVAILABLE).filter(|available| available.status == "True");
    available.is_some_and(|available| Timestamp::now() < available.last_transition_time.0 + Duration::from_secs(20))
        || status.observed_version.is_none()
        || status.summary.is(UPGRADE_IN_PROGRESS)
        || status.summary.observed_generation != stored.metadata.generation
        || state(status) == State::RollingUpdate
}

/// Returns the last reason, from a condition that a failed reconcile leaves alone, so that Events are not repeated.
pub fn reason(status: &InstanceStatus) -> Option<Reason> {
    status.summary.condition(UPGRADE_IN_PROGRESS)?.reason.parse().ok()
}

pub fn next(
    stored: &Stored<KeycloakInstance>,
    instance: &Instance,
    (state, plan): (State, &Plan),
    world: &World,
    access: Option<&Result<(), AccessProblem>>,
) -> InstanceStatus {
    let (report, mut summary) = (&plan.report, stored.summary().clone());
    let (reason, message) = (report.reason.to_string(), &report.message);
    let (phase, standing) = match state {
        State::Pending | State::VersionResolutionPending => ("Pending", Standing::Reconciling),
        State::RollingUpdate => ("RollingUpdate", Standing::Reconciling),
        State::Draining | State::Recreating => ("UpgradeInProgress", Standing::Reconciling),
        State::Ready => ("Ready", Standing::Ready),
        State::Paused => ("Paused", Standing::Paused { ready: report.ready }),
        State::Failed => ("Failed", Standing::Stalled),
    };
    summary.observe(stored.metadata.generation, phase);
    summary.stand(standing, &reason, message);
    enter(&mut summary, state);
    summary.set(UPGRADE_IN_PROGRESS, report.upgrading, &reason, if report.upgrading { message } else { "" });
    match &report.serving_version {
        Some(version) => summary.set(AVAILABLE, true, "Serving", &format!("Keycloak {version} serves.")),
        None => summary.set(AVAILABLE, false, "NothingServes", "No pod is ready."),
    }
    let reminder = format!("The annotation {ALLOW_DOWNGRADE} is set. Remove it once the downgrade is done.");
    summary.flag(DOWNGRADE_ALLOWED, world.observed.spec.allow_downgrade.then_some(("Annotated", &reminder)));
    let missing = world.children.missing_apis.join(" and no ");
    let advice = format!("The cluster has no {missing}. Install the CRD, or switch that off in the spec.");
    summary.flag(API_MISSING, (!missing.is_empty()).then_some(("NotInstalled", &advice)));
    let too_old = report.target_version.as_deref().and_then(states::Version::parse).and_then(keycloak::too_old);
    summary.flag(WARNING, too_old.as_deref().map(|why| ("UnsupportedVersion", why)));
    let template = world.templates.first().filter(|_| world.set.is_some()).and_then(|live| live.spec.as_ref());
    if render::is_stateless(template) {
        summary.set(LOGINS_SURVIVE, true, "Stateless", "");
    } else if template.is_some() {
        summary.set(LOGINS_SURVIVE, false, "NotStateless", LOST_IN_A_STOP);
    }
    updates::set_conditions(&mut summary, &world.observed, &plan.record);
    takeover::set_condition(&mut summary, world.takeover.as_ref(), &world.observed);
    let should_hold = instance.spec.upgrade.hold_requests != Some(false);
    match &report.holding {
        Holding::Yes => summary.set(REQUESTS_HELD, true, "Holding", "Connections wait while nothing serves."),
        Holding::Failed(cause) => summary.set(REQUESTS_HELD, false, HOLDER_FAILED, cause),
        // A failure stays in view until the next drain.
        Holding::No if should_hold && !summary.is(REQUESTS_HELD) && report.reason != Reason::StartingHolder => {}
        Holding::No => summary.flag(REQUESTS_HELD, None),
    }
    match access {
        Some(Ok(())) => summary.set(ADMIN_ACCESS, true, "LoggedIn", ""),
        Some(Err(problem)) => summary.set(ADMIN_ACCESS, false, problem.reason, &problem.message),
        None => {}
    }
    let now = Timestamp::now();
    backup_status::set_conditions(&mut summary, instance.spec, &plan.record, now);
    InstanceStatus {
        summary,
        host: instance.public_host().or(Some(instance.service_host())),
        // The old pods keep their address while a drain waits.
        url: stored.status.url.clone().filter(|_| plan.only_add).or(Some(instance.internal_url())),
        admin_secret_name: Some(instance.admin_secret_name()),
        replicas: world.observed.pods.len().try_into().ok(),
        selector: Some(instance.server_selector_text()),
        ready_replicas: Some(report.serving_replicas.into()),
        serving_version: report.serving_version.clone(),
        observed_version: report.converged_version.clone().or(stored.status.observed_version.clone()),
        target_version: report.target_version.clone(),
        next_version: report.next_version.clone(),
        upgrades: history::next(&stored.status, state, report, &plan.events, now),
        backups: if instance.has_own_backups() { backup_status::list(&plan.record) } else { Vec::new() },
        next_backup: instance.spec.backup.as_ref().and_then(|backup| schedule::next_backup(backup, now)).map(Time),
        has_cluster_token: template.map(|pod| pod.automount_service_account_token != Some(false)),
        // Leave the compatibility metadata out: it is long, and can be collected again.
        versions: Some(Record { metadata: Vec::new(), ..plan.record.clone() }),
    }
}

pub fn has_access(status: &InstanceStatus) -> Option<bool> {
    let access = status.summary.condition(ADMIN_ACCESS)?;
    (access.status == "True" || access.reason == LOCKED_OUT).then_some(access.status == "True")
}

pub fn new_holder_failure<'a>(before: &InstanceStatus, after: &'a InstanceStatus) -> Option<&'a str> {
    let failure =
        |status: &InstanceStatus| status.summary.condition(REQUESTS_HELD).is_some_and(|it| it.reason == HOLDER_FAILED);
    Some(&*after.summary.condition(REQUESTS_HELD)?.message).filter(|_| failure(after) && !failure(before))
}

/// Whether the stored status does not tell of `problem` yet.
pub fn is_news(status: &InstanceStatus, problem: &AccessProblem) -> bool {
    status.summary.condition(ADMIN_ACCESS).is_none_or(|access| access.reason != problem.reason)
}
