//! The workload that is taken over, its controller, and the Service.

use states::{OldWorkload, ServiceTarget, TakeoverPlan, Version};

use crate::cluster::Phase;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Old {
    pub version: &'static str,
    /// Its settings differ from the instance's, which the operator can read.
    pub has_other_cache: bool,
    /// A policy keeps the two sets of pods apart, which only the database check finds.
    pub is_walled_off: bool,
    pub replicas: u32,
    pub replicas_before: Option<u32>,
    pub was_scaled_up: bool,
    /// The controller acts on this until it has observed the latest generation.
    pub known_replicas: u32,
    pub observed: bool,
    pub pods: [Option<Phase>; 2],
    pub service: ServiceTarget,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum OldEvent {
    Observe,
    Manage,
    /// The pod with this ordinal becomes ready, or is gone.
    Advance(usize),
    /// Every proxy has learnt of the Service's new selector.
    Settle,
}

impl Old {
    pub const EVENTS: [OldEvent; 5] =
        [OldEvent::Observe, OldEvent::Manage, OldEvent::Advance(0), OldEvent::Advance(1), OldEvent::Settle];

    pub fn running(version: &'static str, replicas: u32) -> Self {
        Self {
            version,
            has_other_cache: false,
            is_walled_off: false,
            replicas,
            replicas_before: None,
            was_scaled_up: false,
            known_replicas: replicas,
            observed: true,
            pods: [0, 1].map(|ordinal| (ordinal < replicas).then_some(Phase::Ready)),
            service: ServiceTarget::OldPods,
        }
    }

    pub fn has_pods(&self) -> bool {
        self.pods.iter().any(Option::is_some)
    }

    pub fn serves(&self) -> bool {
        self.pods.contains(&Some(Phase::Ready))
    }

    pub fn happen(&mut self, event: OldEvent) {
        match event {
            // A controller only reports a generation once it has acted on it.
            OldEvent::Observe => {
                (self.known_replicas, self.observed) = (self.replicas, true);
                self.happen(OldEvent::Manage);
            }
            OldEvent::Manage => {
                for (ordinal, pod) in (0..).zip(&mut self.pods) {
                    let is_wanted = ordinal < self.known_replicas;
                    *pod = if is_wanted { pod.or(Some(Phase::Starting)) } else { pod.map(|_| Phase::Terminating) };
                }
            }
            OldEvent::Advance(ordinal) => {
                self.pods[ordinal] = self.pods[ordinal].filter(|&it| it != Phase::Terminating).map(|_| Phase::Ready);
            }
            OldEvent::Settle if self.service == ServiceTarget::Switching => self.service = ServiceTarget::OwnPods,
            OldEvent::Settle => {}
        }
    }

    pub fn scale(&mut self, TakeoverPlan { replicas, replicas_before, .. }: TakeoverPlan) {
        self.observed &= self.replicas == replicas;
        self.was_scaled_up &= replicas_before.is_some();
        (self.replicas, self.replicas_before) = (replicas, replicas_before);
    }

    pub fn is_scaled_as(&self, plan: TakeoverPlan) -> bool {
        (self.replicas, self.replicas_before) == (plan.replicas, plan.replicas_before)
    }

    /// As a person or a GitOps tool does.
    pub fn scale_up(&mut self) {
        (self.replicas, self.observed, self.was_scaled_up) = (2, false, self.replicas_before.is_some());
    }

    /// With the pods of `later`, since those are read last.
    pub fn observed(&self, later: &Self, hand_back: bool) -> OldWorkload {
        OldWorkload {
            name: "StatefulSet old".into(),
            version: Version::parse(self.version).unwrap(),
            other_setting: self.has_other_cache.then(|| "its cache-stack is kubernetes".into()),
            replicas: self.replicas,
            replicas_before: self.replicas_before,
            was_scaled_up: self.was_scaled_up,
            observed: self.observed,
            pods: later.pods.iter().flatten().count() as u32,
            serving: later.pods.iter().filter(|&&pod| pod == Some(Phase::Ready)).count() as u32,
            service: self.service,
            hand_back,
        }
    }
}
