//! Everything that exists, and what people do to it.

use states::{Guard, Plan, Reason, Record, State, Strategy};

use crate::cluster::{Cluster, Event, Phase, Role};
use crate::old_workload::Old;
use crate::operator::{Flaw, Pass};

/// The version map's keys. 26.6.9 is marked `recreate`.
pub const VERSIONS: [&str; 6] = ["26.5.7", "26.6.3", "26.6.4", "26.6.9", "26.7.0", "26.8.0"];

/// What a pod runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Build {
    /// A key of the map; or an image, if it holds a slash.
    pub version: &'static str,
    pub unrollable: u8,
    pub secrets: u8,
    /// Part of the template. Only Keycloak knows that two of these cannot run together.
    pub cache_file: u8,
}

impl Build {
    pub fn minor(self) -> &'static str {
        self.version.rsplit_once('.').map_or(self.version, |(minor, _)| minor)
    }
}

/// The instance, its Secrets, the clock and the operator's settings.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Wish {
    pub build: Build,
    pub replicas: u32,
    pub strategy: Strategy,
    pub guards: &'static [Guard],
    pub standby: bool,
    pub existing_version: &'static str,
    /// A backup is named after the version in it.
    pub restore_from: &'static str,
    /// The scheduled backup that is due, or 0.
    pub backup_run: u8,
    pub restore_on_failure: bool,
    pub embedded_database: bool,
    pub allow_downgrade: bool,
    pub force: u8,
    pub automatic: bool,
    pub stable: &'static str,
    /// A version that the map lacks.
    pub unlisted: &'static str,
    pub secret_missing: bool,
    pub window_closed: bool,
    pub paused: bool,
    pub hand_back: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Status {
    pub state: State,
    pub reason: Option<Reason>,
    /// Of the present spec.
    pub ready: bool,
    pub has_access: Option<bool>,
    pub record: Record,
}

/// What really happened, whatever the operator believes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Truth {
    /// The highest version that has migrated it.
    pub database: &'static str,
    pub highest_converged: &'static str,
    pub downgrade_was_allowed: bool,
    /// A backup was made with every server stopped, and none has run since.
    pub backup_is_exact: bool,
    /// The backup that was last restored, and the one that the database has a note of.
    pub restored_backup: &'static str,
    pub noted_backup: &'static str,
    /// What `latest` finds.
    pub newest_backup: &'static str,
    /// A pod has failed or been evicted, or the instance was scaled down to no pod that serves.
    pub had_fault: bool,
    /// Someone else has started the old workload.
    pub was_overruled: bool,
    pub broken_rule: Option<&'static str>,
    /// If set, no other rule counts.
    pub only_rule: Option<&'static str>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct World {
    pub wish: Wish,
    pub status: Status,
    /// The ConfigMap.
    pub record: Record,
    pub cluster: Cluster,
    pub pass: Option<Pass>,
    pub truth: Truth,
    /// A version whose servers never become ready, and a guard that never passes.
    pub failing: (Option<&'static str>, Option<Guard>),
    pub flaw: Option<Flaw>,
}

impl World {
    pub fn running(version: &'static str, replicas: u32) -> Self {
        let wish = Wish { build: Build { version, ..Build::default() }, replicas, stable: "26.6.4", ..Wish::default() };
        let mut world = Self { wish, ..Self::default() };
        world.settle();
        assert_eq!(world.status.state, State::Ready);
        world
    }

    pub fn edit(&mut self, change: impl FnOnce(&mut Wish)) -> &mut Self {
        let before = self.wish;
        change(&mut self.wish);
        self.truth.downgrade_was_allowed |= self.wish.allow_downgrade;
        let first_serves =
            self.cluster.pods.iter().any(|pod| (pod.role, pod.phase) == (Role::Ordinal(0), Phase::Ready));
        self.truth.had_fault |= self.wish.replicas < before.replicas && (self.wish.replicas == 0 || !first_serves);
        self.truth.had_fault |= self.wish.hand_back;
        let spec = |wish: Wish| (wish.build.version, wish.replicas, wish.restore_from, wish.hand_back);
        if spec(before) != spec(self.wish) {
            self.status.ready = false;
            self.pass.iter_mut().for_each(|pass| pass.instance_moved = true);
        }
        // Changing a switch restarts the operator.
        self.pass.take_if(|_| before.paused != self.wish.paused);
        self
    }

    pub fn set_version(&mut self, version: &'static str) -> &mut Self {
        self.edit(|wish| wish.build.version = version)
    }

    pub fn scale_old_up(&mut self) {
        self.cluster.old.iter_mut().for_each(Old::scale_up);
        (self.truth.was_overruled, self.truth.had_fault) = (true, true);
    }

    pub fn erase_status(&mut self) -> &mut Self {
        self.status = Status::default();
        self.pass.iter_mut().for_each(|pass| pass.instance_moved = true);
        self
    }

    pub fn happen(&mut self, event: Event) {
        let set = self.cluster.set;
        self.truth.had_fault |= matches!(event, Event::Fail(_) | Event::Linger(_) | Event::Evict(_) | Event::Lose(_));
        self.cluster.happen(event, &mut self.truth);
        self.pass.iter_mut().for_each(|pass| pass.set_moved |= set != self.cluster.set);
        self.witness();
    }

    /// One whole pass, after whatever the cluster does by itself.
    pub fn round(&mut self) -> Plan {
        self.happen(Event::Observe);
        self.happen(Event::Manage);
        for event in self.cluster.progress().into_iter().rev() {
            match event {
                Event::Ready(pod) if Some(self.cluster.pods[pod].build.version) == self.failing.0 => {}
                Event::Pass(pod) if self.cluster.pods[pod].guard() == self.failing.1 => self.happen(Event::Fail(pod)),
                event => self.happen(event),
            }
        }
        self.whole_pass()
    }

    /// The last plan, if the world comes to rest within a bound.
    pub fn try_settle(&mut self) -> Option<Plan> {
        (0..40).find_map(|_| {
            let before = self.clone();
            Some(self.round()).filter(|_| *self == before)
        })
    }

    #[track_caller]
    pub fn settle(&mut self) -> Plan {
        let plan = self.try_settle().expect("it comes to rest");
        assert_eq!(self.truth.broken_rule, None);
        plan
    }

    /// Settles, and returns the plan of each pass on the way.
    #[track_caller]
    pub fn plans(&mut self) -> Vec<Plan> {
        let mut end = self.clone();
        end.settle();
        std::iter::from_fn(|| (*self != end).then(|| self.round())).collect()
    }

    /// Settles, and returns the reasons on the way, each repeat left out.
    #[track_caller]
    pub fn reasons(&mut self) -> Vec<Reason> {
        let mut reasons: Vec<_> = self.plans().iter().map(|plan| plan.report.reason).collect();
        reasons.dedup();
        reasons
    }

    #[track_caller]
    pub fn run_until(&mut self, reason: Reason) -> Plan {
        (0..40).map(|_| self.round()).find(|plan| plan.report.reason == reason).expect("it gets there")
    }

    pub fn serving(&self) -> Vec<&'static str> {
        let old = self.cluster.old.filter(Old::serves).map(|old| old.version);
        self.cluster.servers().filter(|pod| pod.phase == Phase::Ready).map(|pod| pod.build.version).chain(old).collect()
    }
}

#[track_caller]
pub fn assert_says(plan: &Plan, reason: Reason, parts: &[&str]) {
    let message = &plan.report.message;
    assert_eq!(plan.report.reason, reason, "{message}");
    assert!(parts.iter().all(|part| message.contains(part)), "{message:?} lacks some of {parts:?}");
}
