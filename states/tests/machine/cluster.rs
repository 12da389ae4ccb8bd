//! The StatefulSet controller and the kubelet, as they behave with `podManagementPolicy: Parallel`.

use states::{Guard, LATEST, Upgrade};

use crate::old_workload::{Old, OldEvent};
use crate::world::{Build, Truth};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SetSpec {
    pub build: Build,
    pub replicas: u32,
    pub on_delete: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Set {
    pub spec: SetSpec,
    pub upgrade: Option<Upgrade>,
    /// The controller acts on this until it has observed the latest generation.
    pub known: Option<SetSpec>,
    pub observed: bool,
    pub updated_replicas: u32,
    pub current_revision: Build,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    Ordinal(u32),
    Standby,
    Guard(Guard),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Phase {
    Starting,
    /// Still starting, after the timeout.
    Overdue,
    /// For a guard: passed.
    Ready,
    Failed,
    Terminating,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Pod {
    pub role: Role,
    pub build: Build,
    pub phase: Phase,
    /// No server has existed since it was made.
    pub alone: bool,
    /// Its node does not answer, so it does nothing by itself.
    pub lost: bool,
    /// `Ready` or `Failed`, whichever it reached first.
    pub reached: Option<Phase>,
    /// For a guard: the backup that it reads, and the database's version at its end.
    pub backup: &'static str,
    pub found: &'static str,
    /// For a guard: the database has that backup's note, or Keycloak is against a roll.
    pub flagged: bool,
    pub keeps_replaced: bool,
    /// For a guard: the digest of the spec that it was made for.
    pub spec: u64,
}

/// Those with a number name a pod by its position.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Event {
    Observe,
    Manage,
    Ready(usize),
    Pass(usize),
    /// A restore commits, though its pod is being deleted.
    Commit(usize),
    Gone(usize),
    Fail(usize),
    Linger(usize),
    Evict(usize),
    /// The node of a server stops answering.
    Lose(usize),
    Old(OldEvent),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Cluster {
    pub set: Option<Set>,
    pub pods: Vec<Pod>,
    pub old: Option<Old>,
}

impl Pod {
    pub fn new(role: Role, build: Build) -> Self {
        let alone = role == Role::Guard(Guard::Backup);
        Self {
            role,
            build,
            phase: Phase::Starting,
            alone,
            lost: false,
            reached: None,
            backup: "",
            found: "",
            flagged: false,
            keeps_replaced: false,
            spec: 0,
        }
    }

    pub fn guard(&self) -> Option<Guard> {
        if let Role::Guard(guard) = self.role { Some(guard) } else { None }
    }

    pub fn is_restoring(&self) -> bool {
        self.guard() == Some(Guard::Restore) && self.reached.is_none()
    }

    pub fn name(&self) -> String {
        match self.role {
            Role::Ordinal(ordinal) => format!("kc-{ordinal}"),
            Role::Standby => "kc-standby".to_owned(),
            Role::Guard(Guard::Holder) if self.phase == Phase::Terminating => "kc-holder-before".to_owned(),
            Role::Guard(guard) if self.lost => format!("kc-{guard}-lost"),
            Role::Guard(guard) => format!("kc-{guard}"),
        }
    }
}

impl Cluster {
    pub fn servers(&self) -> impl Iterator<Item = &Pod> {
        self.pods.iter().filter(|pod| pod.guard().is_none())
    }

    pub fn add(&mut self, pod: Pod) {
        self.pods.push(pod);
        self.pods.sort_by_key(Pod::name);
    }

    /// What pods do by themselves, sooner or later. A pod that hangs is one whose event does not come.
    pub fn progress(&self) -> Vec<Event> {
        let next = |(at, pod): (usize, &Pod)| match (pod.phase, pod.role) {
            _ if pod.lost => None,
            (Phase::Terminating, _) => Some(Event::Gone(at)),
            // The kubelet starts a database check again.
            (Phase::Starting | Phase::Overdue, Role::Guard(_)) | (Phase::Failed, Role::Guard(Guard::DatabaseCheck)) => {
                Some(Event::Pass(at))
            }
            (Phase::Starting | Phase::Overdue, _) | (Phase::Failed, Role::Ordinal(_)) => Some(Event::Ready(at)),
            _ => None,
        };
        let of_old = self.old.iter().flat_map(|_| Old::EVENTS.into_iter().rev().map(Event::Old));
        self.pods.iter().enumerate().filter_map(next).chain(of_old).collect()
    }

    /// The same, except that guards which are being deleted and write nothing go in one order. Every order of seven pods
    /// would multiply the states, and a plan only asks whether such a pod is still there.
    pub fn ordered_progress(&self) -> Vec<Event> {
        let is_idle = |pod: &Pod| pod.guard().is_some() && pod.phase == Phase::Terminating && !pod.is_restoring();
        let first = self.pods.iter().position(is_idle);
        let is_early =
            |event: &Event| matches!(*event, Event::Gone(at) if is_idle(&self.pods[at]) && Some(at) != first);
        self.progress().into_iter().filter(|event| !is_early(event)).collect()
    }

    pub fn faults(&self) -> Vec<Event> {
        let of_pod = |(at, pod): (usize, &Pod)| match pod.phase {
            Phase::Starting => vec![Event::Fail(at), Event::Linger(at), Event::Evict(at)],
            Phase::Ready if pod.guard().is_none() => vec![Event::Fail(at), Event::Evict(at)],
            Phase::Terminating if pod.is_restoring() => vec![Event::Commit(at)],
            Phase::Terminating => vec![],
            _ => vec![Event::Evict(at)],
        };
        self.pods.iter().enumerate().flat_map(of_pod).collect()
    }

    pub fn happen(&mut self, event: Event, truth: &mut Truth) {
        match event {
            Event::Observe => {
                self.set.iter_mut().for_each(|set| (set.known, set.observed) = (Some(set.spec), true));
                self.count();
            }
            Event::Manage => self.manage(),
            Event::Old(event) => self.old.iter_mut().for_each(|old| old.happen(event)),
            Event::Ready(at) => (self.pods[at].phase, self.pods[at].reached) = (Phase::Ready, Some(Phase::Ready)),
            Event::Pass(at) => {
                let pod = &mut self.pods[at];
                if pod.backup == LATEST && truth.database.is_empty() && !truth.newest_backup.is_empty() {
                    pod.backup = truth.newest_backup;
                }
                if pod.is_restoring() {
                    truth.restore(pod);
                }
                (pod.phase, pod.reached, pod.found) = (Phase::Ready, Some(Phase::Ready), truth.database);
                pod.flagged |= !pod.backup.is_empty() && pod.backup == truth.noted_backup;
                truth.backup_is_exact |= pod.alone;
            }
            Event::Commit(at) => truth.restore(&self.pods[at]),
            Event::Gone(at) => drop(self.pods.remove(at)),
            Event::Fail(at) => {
                self.pods[at].phase = Phase::Failed;
                self.pods[at].reached.get_or_insert(Phase::Failed);
            }
            Event::Linger(at) => self.pods[at].phase = Phase::Overdue,
            Event::Evict(at) => self.pods[at].phase = Phase::Terminating,
            Event::Lose(at) => (self.pods[at].lost, self.pods[at].phase) = (true, Phase::Failed),
        }
    }

    fn manage(&mut self) {
        let Some(SetSpec { build, replicas, on_delete }) = self.set.and_then(|set| set.known) else { return };
        for ordinal in (0..replicas).map(Role::Ordinal) {
            if self.pods.iter().all(|pod| pod.role != ordinal) {
                self.add(Pod::new(ordinal, build));
            }
        }
        // It goes from the top, and does not look at lower ordinals.
        let mut may_replace = !on_delete;
        for pod in self.pods.iter_mut().rev() {
            let Role::Ordinal(ordinal) = pod.role else { continue };
            if ordinal >= replicas || (may_replace && pod.build != build) {
                pod.phase = Phase::Terminating;
            }
            may_replace &= ordinal >= replicas || pod.phase == Phase::Ready;
        }
        self.count();
    }

    fn count(&mut self) {
        let Some((known, set)) = self.set.as_mut().and_then(|set| Some((set.known?, set))) else { return };
        let own = || self.pods.iter().filter(|pod| matches!(pod.role, Role::Ordinal(_)));
        set.updated_replicas = own().filter(|pod| pod.build == known.build).count() as u32;
        if !known.on_delete && own().all(|pod| pod.build == known.build && pod.phase == Phase::Ready) {
            set.current_revision = known.build;
        }
    }
}
