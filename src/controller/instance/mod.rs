//! The KeycloakInstance controller. One reconcile observes, steps, persists and acts; `states` decides.

mod access;
mod act;
mod backup_status;
mod children;
mod diagnosis;
mod findings;
pub mod forward;
mod history;
mod holder;
mod migration;
mod observe;
mod record;
pub mod render;
mod rotation;
mod schedule;
mod standby;
mod status;
mod takeover;
mod termination_message;
mod triggers;
mod updates;

use std::time::Duration;

use tokio::sync::Semaphore;
use tokio::time::timeout;

pub use self::access::connect;
pub use self::backup_status::{BACKED_UP, last_verified};
use self::render::Instance;
pub use self::status::AVAILABLE;
pub use self::status::{is_down_on_purpose, state};
pub use self::takeover::{HELM_RELEASE_NOT_KEPT, SCALED_UP_AGAIN};
pub use self::triggers::follow;
pub use self::updates::{OUT_OF_SUPPORT, PATCH_AVAILABLE};
use crate::api::Key;
use crate::api::instance::KeycloakInstance;
use crate::api::status::Standing;
use crate::api::stored::Stored;
use crate::engine::model::change::Action;
use crate::runtime::Context;
use crate::runtime::cluster::{explain, is_race};
use crate::runtime::gate::{Switch, Turn};
use crate::runtime::metrics::METRICS;

const DEADLINE: Duration = Duration::from_secs(90);
const RETRY: Duration = Duration::from_secs(5);
const RETRY_WHEN_FORBIDDEN: Duration = Duration::from_secs(30);
const RETRY_AFTER_RACE: Duration = Duration::from_millis(100);
const LOOK_AGAIN: Duration = Duration::from_secs(15);
const ASK_HOLDER_AGAIN: Duration = Duration::from_secs(1);

static RECONCILES: Semaphore = Semaphore::const_new(16);

#[derive(Debug, thiserror::Error)]
enum ReconcileError {
    #[error("The API server refuses, or does not answer: {}", explain(.0))]
    Api(#[from] kube::Error),
    /// The spec or the stored record cannot be read, or a pod cannot be rendered from the spec.
    #[error("{0}")]
    Unreadable(String),
    #[error("The API server did not answer in time.")]
    Timeout,
}

/// Reconciles one instance, and returns when to reconcile it again.
pub async fn reconcile(context: &Context, key: &Key) -> Option<Duration> {
    let _permit = RECONCILES.acquire().await;
    let error = match timeout(DEADLINE, Box::pin(reconcile_once(context, key))).await {
        Ok(Ok(again)) => return again,
        Ok(Err(ReconcileError::Api(error))) if is_race(&error) => return Some(RETRY_AFTER_RACE),
        Ok(Err(error)) => error,
        Err(_) => ReconcileError::Timeout,
    };
    if !matches!(error, ReconcileError::Unreadable(_)) {
        METRICS.count_failed_reconcile("instance");
    }
    tracing::warn!(instance = %key, %error, "the reconcile failed");
    let _ = timeout(RETRY, Box::pin(report(context, key, &error))).await;
    let is_forbidden = matches!(&error, ReconcileError::Api(kube::Error::Api(refusal)) if refusal.code == 403);
    Some(if is_forbidden { RETRY_WHEN_FORBIDDEN } else { RETRY })
}

/// What the operator would do with `stored`, and the other objects that it would write. `map` replaces the cluster's.
pub async fn forecast(
    context: &Context,
    stored: &Stored<KeycloakInstance>,
    map: Option<states::VersionMap>,
) -> anyhow::Result<(states::Forecast, Vec<(Action, String)>)> {
    let instance = Instance::of(stored).map_err(ReconcileError::Unreadable)?;
    // Observe as if paused: that skips the dry-run writes, so the right to read is enough.
    let world = observe::world(context, stored, &instance, Some(String::new()), map).await?;
    let children = world.children.changes.iter().map(children::ChildWrite::describe).collect();
    let instance = Instance { stateless_by_default: world.stateless_by_default, ..instance };
    let keeps_logins =
        instance.is_stateless() && render::is_stateless(world.templates.first().and_then(|it| it.spec.as_ref()));
    let mut forecast = states::forecast(&states::Observation { pause: None, ..world.observed });
    if forecast.effect == states::Effect::Drain && !keeps_logins {
        forecast.why += &format!(" {}", status::LOST_IN_A_STOP);
    }
    Ok((forecast, children))
}

async fn reconcile_once(context: &Context, key: &Key) -> Result<Option<Duration>, ReconcileError> {
    let Some(mut stored) = context.cluster.api::<Stored<KeycloakInstance>>(key).get_opt(&key.name).await? else {
        return Ok(None);
    };
    let pause = match context.settings.turn(Switch::Instances, &stored.metadata) {
        // Kubernetes collects what the instance owns.
        Turn::Delete => return Ok(None),
        Turn::Paused(message) => Some(message.to_owned()),
        Turn::Work => None,
    };
    let read = stored.clone();
    let instance = Instance::of(&read).map_err(ReconcileError::Unreadable)?;
    let instance = Instance { assigned_ids: context.settings.assigned_user_ids, ..instance };

    let mut world = observe::world(context, &read, &instance, pause, None).await?;
    let instance = Instance { stateless_by_default: world.stateless_by_default, ..instance };
    let decide = async |world: &mut observe::World| loop {
        let (state, plan) = states::step(status::state(&read.status), &world.observed);
        match observe::refusal(context, &instance, world, &plan).await? {
            Some(refusal) => world.observed.refusals.push(refusal),
            None => return Ok::<_, ReconcileError>((state, plan)),
        }
    };
    let (mut state, mut plan) = decide(&mut world).await?;
    // Rotate before the access check: after a crash during a rotation, the check would use an outdated secret.
    let is_rotating = plan.check_access && rotation::rotate(context, &read, &instance).await?;
    let access = if plan.check_access { Some(access::check(context, &instance, &plan.record).await?) } else { None };
    if matches!(access, Some(Ok(()))) && world.observed.has_access.replace(true) == Some(false) {
        (state, plan) = decide(&mut world).await?;
    }

    if let Some(takeover) =
        world.takeover.as_mut().filter(|_| plan.takeover.is_some_and(|it| it.replicas_before.is_some()))
    {
        takeover.keep_from_helm(context, &instance).await?;
        if let Some(message) = takeover.scaled_up().filter(|_| takeover.is_newly_scaled_up()) {
            context.cluster.emit_event(&stored, true, SCALED_UP_AGAIN, &message).await;
        }
    }

    let next = status::next(&read, &instance, (state, &plan), &world, access.as_ref());
    context.cluster.store_status(&mut stored, next).await?;
    for upgrade in history::decided(&read.status.upgrades, &stored.status.upgrades) {
        METRICS.count_upgrade(&upgrade.strategy, &upgrade.result);
    }
    for event in &plan.events {
        context.cluster.emit_event(&stored, event.warning, &event.reason.to_string(), &event.message).await;
    }
    if let Some(Err(problem)) = &access
        && problem.reason == access::LOCKED_OUT
        && status::is_news(&read.status, problem)
    {
        context.cluster.emit_event(&stored, true, problem.reason, &problem.message).await;
    }
    if let Some(cause) = status::new_holder_failure(&read.status, &stored.status) {
        context.cluster.emit_event(&stored, true, status::HOLDER_FAILED, cause).await;
    }
    record::store(context, &instance, &world, &plan.record).await?;

    act::carry_out(context, &instance, &world, &plan).await?;
    let again = access.and_then(Result::err).map_or(plan.recheck, |problem| problem.retry);
    let until_backup = stored.status.next_backup.as_ref().map(|due| due.0.duration_since(jiff::Timestamp::now()));
    let again = until_backup.map_or(again, |wait| again.min(wait.unsigned_abs()));
    let again = if is_rotating { again.min(LOOK_AGAIN) } else { again };
    let again = if standby::is_catching_up(&world) { again.min(ASK_HOLDER_AGAIN) } else { again };
    Ok(Some(if world.children.missing_apis.is_empty() { again } else { again.min(LOOK_AGAIN) }))
}

/// Writes a failed reconcile's error to the status, so that an older status does not pass for the truth.
async fn report(context: &Context, key: &Key, error: &ReconcileError) -> kube::Result<()> {
    let mut stored = context.cluster.api::<Stored<KeycloakInstance>>(key).get(&key.name).await?;
    let mut status = stored.status.clone();
    let (standing, phase, reason) = match error {
        ReconcileError::Unreadable(_) => {
            status::enter(&mut status.summary, states::State::Failed);
            (Standing::Stalled, "Failed", "Unreadable")
        }
        _ => (Standing::Reconciling, stored.summary().phase.as_deref().unwrap_or("Pending"), "ApiError"),
    };
    status.summary.observe(stored.metadata.generation, if phase == "Ready" { "Pending" } else { phase });
    status.summary.stand(standing, reason, &error.to_string());
    context.cluster.store_status(&mut stored, status).await
}
