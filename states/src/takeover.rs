//! Taking over from a workload that ran Keycloak before the instance did.
//!
//! Where both sets of pods can form one cluster, the instance starts beside the old pods like any other start. Where they
//! cannot, it is a full stop, with all its guards. Until the instance's own servers have taken over, every way out of that
//! gives the old workload its replicas and its Service back. From then on it is only ever scaled down.

use std::time::Duration;

use crate::context::Context;
use crate::goal::Change;
use crate::guard;
use crate::{Guard, Observation, Obstacle, Place, Reason, Record, Release, State, Version};

/// The old workload's pods are not watched, so they are polled this often.
const RECHECK: Duration = Duration::from_secs(1);

/// The StatefulSet or Deployment that `spec.takeOver` names.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct OldWorkload {
    /// With its kind, such as `StatefulSet keycloak`.
    pub name: String,
    pub version: Version,
    /// Which of its settings keeps its pods and the instance's from forming one cluster.
    pub other_setting: Option<String>,
    pub replicas: u32,
    /// The workload's replicas when the operator began to stop it. The number is marked on the workload.
    pub replicas_before: Option<u32>,
    /// Someone else has scaled the workload up since the stop began.
    pub was_scaled_up: bool,
    /// Its controller has seen the present generation.
    pub observed: bool,
    /// Terminating ones included.
    pub pods: u32,
    pub serving: u32,
    pub service: ServiceTarget,
    /// The spec asks for the old workload to serve again.
    pub hand_back: bool,
}

/// Whose pods the Service leads to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ServiceTarget {
    OldPods,
    /// The Service selects the instance's pods, but a proxy or the holder may still send to the old pods.
    Switching,
    OwnPods,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TakeoverPlan {
    pub replicas: u32,
    /// Set while the old workload is being stopped, or has been.
    pub replicas_before: Option<u32>,
    /// The Service is to select the instance's pods. It is written after the workload.
    pub selects_own_pods: bool,
}

impl OldWorkload {
    /// No pod exists and none can appear.
    pub fn is_stopped(&self) -> bool {
        self.replicas == 0 && self.pods == 0 && self.observed
    }

    /// Whether the workload serves, and no earlier scale-down can still reach its pods.
    pub(crate) fn can_be_relied_on(&self) -> bool {
        self.replicas_before.is_none() && self.observed && self.serving > 0
    }

    fn release(&self) -> Release {
        Release { name: self.version.to_string(), version: Some(self.version), ..Release::default() }
    }
}

impl Observation {
    /// The old workload, for as long as the instance's own servers have not taken over.
    pub fn to_take_over(&self) -> Option<&OldWorkload> {
        self.old_workload.as_ref().filter(|old| !self.has_taken_over(old))
    }

    fn has_taken_over(&self, old: &OldWorkload) -> bool {
        let (set, has_service) = (self.workload.as_ref(), old.service != ServiceTarget::OldPods);
        // The record outlives an instance that was deleted in order to go back by hand.
        let is_stored = self.record.taken_over.as_ref() == Some(&old.name) && (set.is_some() || has_service);
        if self.is_handing_back() {
            let is_free = self.own_pods_are_stopped() && self.writer_in_the_way().is_none();
            return (is_stored || old.replicas_before.is_some()) && !is_free;
        }
        let running = set.filter(|set| set.replicas > 0 && set.observed);
        is_stored
            || self.is_recreating()
            || running.is_some_and(|set| set.replicas == self.spec.replicas && self.all_serve())
            || (running.is_some() && has_service && old.is_stopped())
    }

    pub(crate) fn is_handing_back(&self) -> bool {
        self.old_workload.as_ref().is_some_and(|old| old.hand_back && self.old_version_fits(old, &self.record))
    }

    fn old_version_fits(&self, old: &OldWorkload, record: &Record) -> bool {
        record.floor_for(&self.spec).objection(&old.release()).is_none()
    }
}

/// Brings `record` up to date with the world.
pub(crate) fn note(observed: &Observation, record: &mut Record) {
    if let Some(old) = &observed.old_workload {
        record.taken_over = observed.has_taken_over(old).then(|| old.name.clone());
    }
    record.unreachable_in.take_if(|_| observed.to_take_over().is_none());
}

/// Returns an obstacle if `change` is not allowed while the spec names an old workload.
pub(crate) fn refuse(observed: &Observation, change: &Change) -> Result<(), Obstacle> {
    let Some(OldWorkload { name, version, hand_back, .. }) = &observed.old_workload else { return Ok(()) };
    let target = &change.target.release;
    if *hand_back {
        let message = format!(
            "{name} runs Keycloak {version}, and a later version has used the database since. Remove \
             spec.takeOver.handBack, and restore a backup to go back."
        );
        return Err(Obstacle::new(Reason::VersionDowngradeBlocked, message));
    }
    let message = match target.version {
        _ if observed.to_take_over().is_none() => return Ok(()),
        _ if change.restore.is_some() => {
            format!("Take {name} over first, and set spec.database.restoreFrom after that.")
        }
        None => format!("The Keycloak version of {} is unknown. State it in spec.imageVersion.", target.image),
        Some(new) if new < *version => {
            format!("{name} runs Keycloak {version}. Take it over at that version or later.")
        }
        Some(new) if new.series() > version.series() && !observed.asks_for(Guard::Backup) => format!(
            "Keycloak {new} would migrate the database, and {name} could not be started again. Set spec.backup, or \
             take it over at {version} and upgrade afterwards."
        ),
        Some(_) => return Ok(()),
    };
    Err(Obstacle::new(Reason::InvalidSpec, message))
}

/// Why the old pods must be gone before the target starts. Stores what the database check has found.
pub(crate) fn why_stop(observed: &Observation, change: &Change, record: &mut Record) -> Option<String> {
    let old = observed.to_take_over().filter(|old| !old.is_stopped() || old.replicas_before.is_some())?;
    let check = guard::passed(observed, &change.target, Guard::DatabaseCheck).filter(|_| observed.is_scaled_to_zero());
    if check.is_some_and(|pod| !pod.findings.reaches_old_pods) && old.replicas_before.is_none() {
        record.unreachable_in = Some(change.attempt.clone());
    }
    let (name, target) = (&old.name, &change.target.release);
    if target.version != Some(old.version) {
        Some(format!("{name} runs {}, and may not share the database with {}", old.version, target.name))
    } else if let Some(setting) = &old.other_setting {
        Some(format!("the new pods cannot join the cluster of {name}, because {setting}"))
    } else if !observed.asks_for(Guard::DatabaseCheck) {
        Some(format!("without the preflight, it is not proven that the new pods can reach those of {name}"))
    } else if record.unreachable_in.as_ref() == Some(&change.attempt) {
        Some(format!("not every pod of {name} is in the table JGROUPS_PING and answers on its clustering port"))
    } else {
        old.replicas_before.map(|_| format!("the stop of {name} has begun"))
    }
}

/// Plans the old workload and the Service, for the place where the step ends.
pub(crate) fn steer(context: &mut Context) {
    let observed = context.observed;
    let Some(old) = observed.old_workload.as_ref().filter(|_| context.state != State::Paused) else { return };
    let is_stopping = match context.place {
        Place::Step(step) => !step.is_before_the_stop(),
        _ => context.state == State::Recreating,
    };
    let plan = match observed.to_take_over() {
        None if observed.is_handing_back() => return,
        Some(_) if !is_stopping && observed.old_version_fits(old, &context.plan.record) => give_back(observed, old),
        // The database may be too new for the old workload, so it gets no replicas back, and a scale-up is undone.
        Some(_) if !is_stopping && !old.was_scaled_up => return,
        _ => stop(observed, old),
    };
    let is_settled = match plan.replicas_before {
        Some(_) => old.is_stopped(),
        None => old.service == ServiceTarget::OldPods && (old.can_be_relied_on() || plan.replicas == 0),
    };
    if !is_settled {
        context.plan.recheck = context.plan.recheck.min(RECHECK);
    }
    if context.plan.record.taken_over.is_some() && observed.record.taken_over.is_none() {
        context
            .tell(Reason::TakenOver, format!("The instance has taken over, and {} goes to zero replicas.", old.name));
    }
    context.plan.takeover = Some(plan);
}

/// Gives the old workload its replicas back. The Service leads to the holder until an old pod serves again.
fn give_back(observed: &Observation, old: &OldWorkload) -> TakeoverPlan {
    let is_held = old.service != ServiceTarget::OldPods && observed.holder().is_some();
    TakeoverPlan {
        replicas: old.replicas_before.unwrap_or(old.replicas),
        replicas_before: None,
        selects_own_pods: is_held && !old.can_be_relied_on(),
    }
}

/// Switches the Service, then scales the old workload down: one by one in a shared cluster, to keep the caches.
fn stop(observed: &Observation, old: &OldWorkload) -> TakeoverPlan {
    let shares_cluster = observed.serving().any(|pod| pod.server.release.version == Some(old.version));
    let has_relief = observed.holder().is_some() || observed.serving().next().is_some();
    let replicas = match old.service {
        _ if old.was_scaled_up => 0,
        ServiceTarget::OldPods | ServiceTarget::Switching if has_relief => old.replicas,
        _ if !shares_cluster => 0,
        _ if old.observed && old.pods <= old.replicas => old.replicas.saturating_sub(1),
        _ => old.replicas,
    };
    TakeoverPlan { replicas, replicas_before: old.replicas_before.or(Some(old.replicas)), selects_own_pods: true }
}
