//! What must always hold. Each rule is judged by what really exists, not by what the operator saw.

use std::collections::HashSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use states::{Guard, LATEST, Plan, Reason, ServiceTarget, State, Upgrade, Version};

use crate::cluster::{Phase, Pod, Role, Set};
use crate::operator::Flaw;
use crate::world::{Build, Truth, VERSIONS, Wish, World};

pub const ONE_MINOR: &str = "no two minors use the database together";
pub const FLOOR: &str = "nothing below the floor starts without the annotation";
pub const PAUSE: &str = "a pause changes nothing";
pub const HOLD: &str = "a blocked or unresolved target only cancels a drain";
pub const CONVERGENCE: &str = "Ready and observedVersion mean convergence";
pub const KSTATUS: &str = "only Ready and Paused can be ready, and every status says why";
pub const GUARDED: &str = "what serves is stopped only inside the window, after its guards have passed";
pub const PROVEN: &str = "no migration without the proof of each guard that the spec asks for";
pub const BACKUP: &str = "a minor starts only after an exact backup";
pub const ALONE: &str = "the standby starts alone";
pub const HELD: &str = "with a holder and no fault, a connection always has somewhere to go";
pub const RESTORE_ALONE: &str = "no server exists beside a restore";
pub const RESTORE_ONCE: &str = "a backup is restored once, and what it replaces is backed up or kept";
pub const ROLLBACK: &str = "only a version that never served is rolled back";
pub const COMES_BACK: &str = "the old version serves while an upgrade waits for its window";
pub const ONE_CLUSTER: &str =
    "the old workload and the instance only run together as one cluster, on a database that fits both";
pub const REST: &str = "left alone, it comes to rest at Ready or names what a person must do";

pub const ALL: [&str; 17] = [
    ONE_CLUSTER,
    ONE_MINOR,
    FLOOR,
    PAUSE,
    HOLD,
    CONVERGENCE,
    KSTATUS,
    GUARDED,
    PROVEN,
    BACKUP,
    ALONE,
    HELD,
    RESTORE_ALONE,
    RESTORE_ONCE,
    ROLLBACK,
    COMES_BACK,
    REST,
];

impl Truth {
    fn require(&mut self, rule: &'static str, holds: bool) {
        let is_broken = !holds && self.only_rule.is_none_or(|only| only == rule);
        self.broken_rule = self.broken_rule.or(is_broken.then_some(rule));
    }

    /// The transaction of a restore.
    pub fn restore(&mut self, &Pod { backup, keeps_replaced, .. }: &Pod) {
        if self.noted_backup != backup && backup != LATEST {
            self.require(RESTORE_ONCE, self.restored_backup != backup && (self.backup_is_exact || keeps_replaced));
            // The database is now exactly what that backup holds.
            self.backup_is_exact = true;
            (self.database, self.highest_converged, self.restored_backup, self.noted_backup) =
                (backup, backup, backup, backup);
        }
    }
}

impl World {
    fn require(&mut self, rule: &'static str, holds: bool) {
        self.truth.require(rule, holds);
    }

    /// After anything has happened to a pod.
    pub fn witness(&mut self) {
        if self.flaw == Some(Flaw::ARestoreIsNotNoted) {
            self.truth.noted_backup = "";
        }
        let is_held =
            self.cluster.pods.iter().any(|pod| (pod.guard(), pod.phase) == (Some(Guard::Holder), Phase::Ready));
        let may_fail = !self.wish.guards.contains(&Guard::Holder) || self.truth.had_fault;
        let own_pods_answer = is_held || self.cluster.servers().any(|pod| pod.phase == Phase::Ready);
        let is_answered = self.cluster.old.map_or(own_pods_answer, |old| match old.service {
            ServiceTarget::OldPods => old.serves(),
            ServiceTarget::Switching => old.serves() && own_pods_answer,
            ServiceTarget::OwnPods => own_pods_answer,
        });
        self.require(HELD, may_fail || is_answered);

        if let Some(old) = self.cluster.old.filter(|old| old.has_pods() && !self.truth.was_overruled) {
            // A patch that rolls beside the instance's own pods can run beside the old ones too.
            let fits = |version| version == old.version || (old.version, version) == ("26.6.3", "26.6.4");
            let joins = |pod: &Pod| fits(pod.build.version) && !old.has_other_cache && !old.is_walled_off;
            let database = self.truth.database;
            let holds = self.cluster.servers().all(joins) && (database <= old.version || fits(database));
            self.require(ONE_CLUSTER, holds);
            self.truth.backup_is_exact = false;
            self.cluster.pods.iter_mut().for_each(|pod| pod.alone = false);
        }

        let Some(first) = self.cluster.servers().next().map(|pod| pod.build) else { return };
        self.require(RESTORE_ALONE, !self.cluster.pods.iter().any(|pod| pod.is_restoring()));
        if VERSIONS.contains(&first.version) {
            // A check that fails has no answer, and the change goes on.
            let had_fault = self.truth.had_fault;
            let same_cache = |build: Build| build.cache_file == first.cache_file || had_fault;
            let together = |build: Build| {
                build.minor() == first.minor() && build.unrollable == first.unrollable && same_cache(build)
            };
            let uniform = self.cluster.servers().all(|pod| together(pod.build));
            self.require(ONE_MINOR, uniform);
            let database = Build { version: self.truth.database, ..first };
            self.require(FLOOR, first.minor() >= database.minor() || self.truth.downgrade_was_allowed);
            self.truth.database = self.truth.database.max(first.version);
        }
        self.truth.backup_is_exact = false;
        self.cluster.pods.iter_mut().for_each(|pod| pod.alone = false);
    }

    /// Before the StatefulSet is written.
    pub fn check_template(&mut self, new: Build) {
        let taken_over = self.cluster.old.map(|old| Build { version: old.version, ..new });
        let before = self.cluster.set.map(|set| set.spec.build).or(taken_over);
        let Some(old) = before.filter(|old| old.version != new.version) else {
            return;
        };
        let (truth, backs_up) = (self.truth, self.wish.guards.contains(&Guard::Backup));
        let is_below = VERSIONS.contains(&new.version) && new.version < truth.highest_converged;
        self.require(FLOOR, !is_below || truth.downgrade_was_allowed);
        self.require(BACKUP, !backs_up || old.minor() == new.minor() || truth.backup_is_exact);
    }

    pub fn check_plan(&mut self, wish: Wish, set: Option<Set>, state: State, plan: &Plan) {
        let (report, workload) = (&plan.report, plan.workload.as_ref());
        let is_scheduled = |guard| guard == Guard::ScheduledBackup && !wish.paused;
        let adds = plan.create_guard.as_ref().is_some_and(|it| !is_scheduled(it.guard))
            || plan.start_standby.is_some()
            || plan.prepare_standby.is_some();
        if wish.paused {
            let idle = workload.is_none()
                && plan.takeover.is_none()
                && plan.delete_pods.is_empty()
                && !adds
                && !plan.provide
                && !plan.keep_reachable
                && !plan.check_access;
            self.require(PAUSE, idle && plan.record == self.record);
        }
        let draining = set.is_some_and(|set| set.upgrade == Some(Upgrade::Draining));
        if matches!(report.reason, Reason::VersionDowngradeBlocked | Reason::VersionResolutionPending) {
            let had = set.map_or(0, |set| set.spec.replicas);
            let only_cancels = workload.is_none_or(|new| draining && new.template.is_none() && new.replicas >= had);
            let spares_servers = self.cluster.servers().all(|pod| !plan.delete_pods.contains(&pod.name()));
            self.require(HOLD, only_cancels && spares_servers && !adds);
        }
        if state == State::Ready || report.converged_version.is_some() {
            let serves = |version: &str| report.converged_version.as_ref().is_some_and(|name| version.ends_with(name));
            let as_wished =
                |build: Build| (build.unrollable, build.secrets) == (wish.build.unrollable, wish.build.secrets);
            let good = |pod: &&Pod| {
                pod.role != Role::Standby
                    && pod.phase == Phase::Ready
                    && serves(pod.build.version)
                    && as_wished(pod.build)
            };
            let counts = [self.cluster.servers().count(), self.cluster.servers().filter(good).count()];
            let desired = if report.reason == Reason::HandedBack { 0 } else { wish.replicas as usize };
            let is_alone =
                desired == 0 || self.cluster.old.is_none_or(|old| !old.has_pods()) || self.truth.was_overruled;
            self.require(CONVERGENCE, counts == [desired; 2] && is_alone);
        }
        let readiness_fits =
            report.ready == if state == State::Paused { self.status.ready } else { state == State::Ready };
        self.require(KSTATUS, readiness_fits && !report.message.is_empty());

        let stops = report.reason == Reason::Stopping && !self.serving().is_empty();
        if stops && !self.is_stopped(set) {
            let passed =
                |guard| self.cluster.pods.iter().any(|pod| (pod.guard(), pod.phase) == (Some(guard), Phase::Ready));
            let restores = passed(Guard::RestoreTrial);
            let is_needed = |guard| {
                guard == Guard::Preflight || (matches!(guard, Guard::BackupTrial | Guard::Rehearsal) && !restores)
            };
            let cleared = wish.guards.iter().all(|&guard| !is_needed(guard) || passed(guard));
            self.require(GUARDED, cleared && (restores || !wish.window_closed));
        }
        self.check_proofs(wish, set, plan);
        let begins_rollback = |record: &states::Record| record.rollback.as_ref().is_some_and(|it| it.after.is_some());
        // A pod that is replaced takes with it the only sign that it has served.
        let has_served = self.cluster.servers().any(|pod| pod.reached == Some(Phase::Ready));
        self.require(ROLLBACK, !begins_rollback(&plan.record) || begins_rollback(&self.record) || !has_served);
        self.require(ALONE, plan.start_standby.is_none() || self.cluster.servers().next().is_none());
    }

    /// The operator has begun to stop what served.
    fn is_stopped(&self, set: Option<Set>) -> bool {
        set.is_some_and(|set| (set.upgrade, set.spec.replicas) == (Some(Upgrade::Draining), 0))
            || (self.record.taken_over.is_none() && self.cluster.old.is_some_and(|old| old.replicas_before.is_some()))
    }

    /// A stop only begins in the window or for a restore. A later minor is only let start after such a stop or in the
    /// window, and when each guard has passed for it.
    fn check_proofs(&mut self, wish: Wish, set: Option<Set>, plan: &Plan) {
        let Some(workload) = &plan.workload else { return };
        let is_stopped = self.is_stopped(set);
        let passed = |guard, version: Option<&str>| {
            let mut pods =
                self.cluster.pods.iter().filter(|pod| (pod.guard(), pod.phase) == (Some(guard), Phase::Ready));
            pods.any(|pod| version.is_none_or(|version| version == pod.build.version))
        };
        let stops = plan.report.reason == Reason::Stopping && !is_stopped;
        let new = workload.template.as_ref().map(|template| template.release.name.as_str());
        let was_let_start = new.and_then(Version::parse).is_some_and(|new| self.record.floor.started == Some(new));
        let is_under_way = is_stopped || (!stops && was_let_start);
        let is_in_window = !wish.window_closed || is_under_way || (stops && passed(Guard::RestoreTrial, None));
        let minor = |version| Version::parse(version).map(Version::series);
        let past_return = set.and_then(|set| minor(set.spec.build.version)).max(minor(self.truth.database));
        let migrates = (set.is_some() || self.cluster.old.is_some()) && new.and_then(minor) > past_return;
        let has_proof = |&guard| match guard {
            Guard::Holder | Guard::CompatibilityCheck | Guard::BackupCopy => true,
            // A restore reports the database's version, and leaves exactly what its backup holds.
            Guard::DatabaseCheck | Guard::BackupTrial | Guard::Backup => {
                passed(guard, new) || passed(Guard::Restore, new)
            }
            _ => passed(guard, new),
        };

        let holds = (is_in_window || !(stops || migrates)) && (!migrates || wish.guards.iter().all(has_proof));
        self.require(PROVEN, holds);
    }

    /// Whether the world comes to rest, and `holds` then. Many worlds run into one another, so `known` remembers those
    /// that were passed on the way. The check ends at the first that fails.
    fn ends_well(mut self, known: &mut HashSet<u64>, holds: impl Fn(&Self, &Plan) -> bool) -> bool {
        let hash = |world: &Self| BuildHasherDefault::<DefaultHasher>::default().hash_one(world);
        let mut passed = vec![hash(&self)];
        while passed.len() <= 40 && passed.last().is_some_and(|last| !known.contains(last)) {
            let plan = self.round();
            if passed.last() == Some(&hash(&self)) {
                known.extend(passed);
                return holds(&self, &plan);
            }
            passed.push(hash(&self));
        }
        let is_known = passed.len() <= 40;
        known.extend(passed);
        is_known
    }

    /// Faults and edits stop, and the window stays closed.
    pub fn serves_while_it_waits(&self, known: &mut HashSet<u64>) -> bool {
        let serves = |world: &Self, plan: &Plan| {
            let has_old_version = world.cluster.set.is_some() || world.cluster.old.is_some();
            plan.report.reason != Reason::WaitingForWindow || !has_old_version || !world.serving().is_empty()
        };
        !self.wish.window_closed || self.clone().ends_well(known, serves)
    }

    /// Faults and edits stop, lost nodes are taken out of service, and the window opens. The world must reach a pass that changes nothing.
    pub fn comes_to_rest(&self, known: &mut HashSet<u64>) -> bool {
        let mut world = self.clone();
        world.wish.window_closed = false;
        world.cluster.pods.retain(|pod| !pod.lost);
        world.ends_well(known, Self::is_ready_or_needs_a_person)
    }

    fn is_ready_or_needs_a_person(&self, plan: &Plan) -> bool {
        let guard_failed = self.record.failure.is_some();
        let needs_person = match self.status.state {
            State::Failed => {
                guard_failed
                    || matches!(
                        plan.report.reason,
                        Reason::VersionDowngradeBlocked | Reason::RolledBack | Reason::InvalidSpec
                    )
            }
            State::Pending => self.wish.secret_missing,
            state => matches!(state, State::Paused | State::VersionResolutionPending),
        };
        let has_holder = self.cluster.pods.iter().any(|pod| pod.guard() == Some(Guard::Holder));
        let is_in_the_path = has_holder && !self.serving().is_empty() && !self.wish.paused;
        (self.status.state == State::Ready || needs_person) && !is_in_the_path
    }
}
