//! The world as one pass saw it. Every part must come from a live read, the pods last:
//! a cache can show a drain as finished while an old server still runs.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{
    Guard, GuardPod, Guards, OldWorkload, Reason, Record, Release, Resolution, ServiceTarget, Version, VersionMap,
    VersionRequest,
};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Observation {
    /// The pause message, while the operator is paused for instances.
    pub pause: Option<String>,
    pub spec: Spec,
    /// The server's configuration, or what keeps it from being known or applied.
    pub config: Result<Config, Obstacle>,
    pub map: Option<VersionMap>,
    pub record: Record,
    /// `None` when the instance has no StatefulSet of its own.
    pub workload: Option<Workload>,
    /// In the order of their ordinals, terminating ones included.
    pub pods: Vec<Pod>,
    /// The preflight's pod, from the moment it was told to start its server.
    pub standby: Option<Pod>,
    pub guards: Vec<GuardPod>,
    /// What ran Keycloak before the instance did, if the spec names it and it still exists.
    pub old_workload: Option<OldWorkload>,
    /// Why the pods of guards that are due cannot be created.
    pub refusals: Vec<(Guard, String)>,
    /// Whether the operator could log in, according to the stored status. `None` while the server does not answer.
    pub has_access: Option<bool>,
    /// The stored status says Ready for the present spec.
    pub was_ready: bool,
    /// The reason that the stored status gives.
    pub last_reason: Option<Reason>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Spec {
    /// Changes when the spec changes in more than `replicas`.
    pub digest: String,
    pub request: VersionRequest,
    pub replicas: u32,
    pub automatic_patches: bool,
    pub strategy: Strategy,
    /// The spec adds providers, which an optimized image would not load.
    pub needs_build: bool,
    /// The database is embedded, so only one process at a time can open it.
    pub embedded_database: bool,
    /// The spec names a cache configuration file.
    pub has_cache_file: bool,
    pub allow_downgrade: bool,
    pub existing_version: Option<Version>,
    /// The name of a backup, or [`LATEST`](crate::LATEST).
    pub restore_from: Option<String>,
    /// Identifies the scheduled backup that was due last. Each scheduled time and each request gives a new value.
    pub backup_run: Option<String>,
    pub restore_on_failure: bool,
    pub guards: Guards,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Strategy {
    #[default]
    Auto,
    Recreate,
}

/// Digests of everything about a server but its release.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Config {
    pub template: String,
    /// The digest of the Secret values that the server reads at its start.
    pub secrets: String,
    /// The part that Keycloak can only change with every node stopped.
    pub unrollable: String,
}

/// Something that blocks the instance, and that the state machine cannot fix itself.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Obstacle {
    pub reason: Reason,
    pub message: String,
}

impl Obstacle {
    pub fn new(reason: Reason, message: impl Into<String>) -> Self {
        Self { reason, message: message.into() }
    }
}

/// What a pod runs, or a template would.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Revision {
    pub release: Release,
    pub config: Config,
}

impl Revision {
    /// Whether the two differ at most in the values of Secrets.
    pub fn has_template_of(&self, other: &Self) -> bool {
        (&self.release, &self.config.template) == (&other.release, &other.config.template)
    }
}

/// How far an upgrade with a drain has come. It is marked on the StatefulSet, in the same write
/// as the step it names, so it outlasts a crash, a pause and an erased status.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display, strum::EnumString)]
pub enum Upgrade {
    Draining,
    Recreating,
}

/// The StatefulSet.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Workload {
    pub template: Revision,
    /// The template's configuration, with the values that its Secrets hold now.
    pub refreshed: Option<Config>,
    pub replicas: u32,
    pub upgrade: Option<Upgrade>,
    /// The update strategy is `OnDelete`, so Kubernetes replaces no pod by itself.
    pub on_delete: bool,
    /// Its controller has seen the present generation.
    pub observed: bool,
    pub updated_replicas: u32,
    /// `updateRevision == currentRevision`.
    pub revisions_agree: bool,
    /// Why the StatefulSet controller cannot create a pod.
    pub diagnosis: Option<String>,
    pub over_quota: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Pod {
    pub name: String,
    pub node: Option<String>,
    pub server: Revision,
    /// Made from the StatefulSet's latest revision.
    pub current: bool,
    pub ready: bool,
    /// The pod has only just become ready, so a load balancer may not send to it yet.
    pub awaits_balancer: bool,
    /// The pod is ready, or has been.
    pub has_served: bool,
    pub terminating: bool,
    /// The pod's node does not answer. The pod may still run, and cannot be stopped.
    pub lost: bool,
    /// The pod cannot be scheduled because of the pods that are already on the nodes.
    pub crowded_out: bool,
    /// How often one of the pod's containers has exited with an error.
    pub crashes: u32,
    pub age: Duration,
    /// Why the pod does not start or does not terminate, for messages.
    pub diagnosis: Option<String>,
}

impl Pod {
    pub(crate) fn serves(&self) -> bool {
        self.ready && !self.terminating && !self.lost
    }

    /// Whether the pod serves and load balancers have had time to find it, so that its predecessor can go.
    pub(crate) fn has_taken_over(&self) -> bool {
        self.serves() && !self.awaits_balancer
    }

    /// Returns the number at the end of a StatefulSet pod's name.
    pub(crate) fn ordinal(&self) -> Option<u32> {
        self.name.rsplit_once('-')?.1.parse().ok()
    }
}

impl Observation {
    /// Returns every Keycloak pod that may use the live database, the standby included.
    pub(crate) fn servers(&self) -> impl Iterator<Item = &Pod> {
        self.pods.iter().chain(&self.standby)
    }

    /// Returns the revisions that the servers run, and the StatefulSet's template.
    pub(crate) fn revisions(&self) -> impl Iterator<Item = &Revision> {
        self.servers().map(|pod| &pod.server).chain(self.workload.as_ref().map(|set| &set.template))
    }

    pub(crate) fn serving(&self) -> impl Iterator<Item = &Pod> {
        self.servers().filter(|pod| pod.serves())
    }

    /// Returns the pods that callers reach, for the status. Without one that serves, those are the terminating pods
    /// that are still ready: they answer until proxies and balancers have dropped them.
    pub(crate) fn answering(&self) -> impl Iterator<Item = &Pod> {
        let any_serves = self.anything_serves();
        self.servers().filter(move |pod| if any_serves { pod.serves() } else { pod.ready && !pod.lost })
    }

    pub(crate) fn anything_serves(&self) -> bool {
        self.serving().next().is_some() || self.to_take_over().is_some_and(|old| old.serving > 0)
    }

    pub(crate) fn upgrade(&self) -> Option<Upgrade> {
        self.workload.as_ref()?.upgrade
    }

    /// The operator has scaled a running version to zero, and not yet passed the point of no return.
    pub(crate) fn stop_has_begun(&self) -> bool {
        self.workload.as_ref().is_some_and(|set| set.upgrade == Some(Upgrade::Draining) && set.replicas == 0)
            || self.to_take_over().is_some_and(|old| old.replicas_before.is_some())
    }

    pub fn holder(&self) -> Option<&GuardPod> {
        self.guards.iter().find(|pod| pod.guard == Guard::Holder && !pod.terminating && !pod.lost)
    }

    /// A pod that may still write to the database, and so keeps the first server from starting.
    pub(crate) fn writer_in_the_way(&self) -> Option<&GuardPod> {
        self.guards.iter().find(|pod| pod.may_write()).filter(|_| self.servers().next().is_none())
    }

    pub(crate) fn asks_for(&self, guard: Guard) -> bool {
        self.spec.guards.desired.contains(&guard)
    }

    /// Returns the release that the spec resolves to, or a message for the status.
    pub(crate) fn resolution(&self) -> Result<Resolution, String> {
        self.spec.resolution(self.map.as_ref(), &self.record)
    }

    /// The StatefulSet has no replicas, and not because of an upgrade: a person wanted that, or it has never had any.
    pub(crate) fn is_scaled_to_zero(&self) -> bool {
        self.standby.is_none() && self.workload.as_ref().is_none_or(|set| set.replicas == 0 && set.upgrade.is_none())
    }

    /// The point of no return has been passed, and the new version has not converged since.
    pub(crate) fn is_recreating(&self) -> bool {
        self.upgrade() == Some(Upgrade::Recreating)
    }

    /// Whether a pod is still to be replaced by one of `target`.
    pub(crate) fn is_outdated(&self, target: &Revision) -> bool {
        let Some(set) = &self.workload else { return false };
        set.on_delete || self.pods.iter().any(|pod| pod.server != *target || (set.observed && !pod.current))
    }

    /// All desired pods serve, and none is left over.
    pub(crate) fn all_serve(&self) -> bool {
        let is_desired = |pod: &Pod| pod.ordinal().is_some_and(|ordinal| ordinal < self.spec.replicas);
        self.pods.len() == self.spec.replicas as usize && self.pods.iter().all(|pod| is_desired(pod) && pod.serves())
    }

    /// No server uses the database, and none can appear.
    pub(crate) fn drained(&self) -> bool {
        self.own_pods_are_stopped() && self.old_workload.as_ref().is_none_or(OldWorkload::is_stopped)
    }

    /// Whether the instance has no pod and, in a hand-back, the old workload serves again.
    pub(crate) fn rests_at_zero(&self) -> bool {
        let is_back = |old: &OldWorkload| {
            let is_empty = old.is_stopped() && old.replicas_before.is_none();
            old.service == ServiceTarget::OldPods && (old.can_be_relied_on() || is_empty)
        };
        self.own_pods_are_stopped() && (!self.is_handing_back() || self.to_take_over().is_some_and(is_back))
    }

    /// Looks at the pods themselves, since the StatefulSet's counts are 0 after a forced delete.
    pub(crate) fn own_pods_are_stopped(&self) -> bool {
        self.servers().next().is_none() && self.workload.as_ref().is_none_or(|set| set.replicas == 0 && set.observed)
    }

    /// Returns the revision that every desired replica runs, if no other server is left.
    pub(crate) fn converged_on(&self) -> Option<&Revision> {
        let (set, desired) = (self.workload.as_ref()?, self.spec.replicas);
        let settled = set.observed && set.revisions_agree && set.replicas == desired && set.updated_replicas >= desired;
        let uniform = self.pods.iter().all(|pod| pod.current && pod.server == set.template);
        let is_alone = self.standby.is_none()
            && self.old_workload.as_ref().is_none_or(|old| old.is_stopped() && old.service != ServiceTarget::OldPods);
        (desired > 0 && settled && uniform && self.all_serve() && is_alone).then_some(&set.template)
    }
}
