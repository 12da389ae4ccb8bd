//! A pass, cut into its single reads and writes, so that anything can happen between two of them.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::time::Duration;

use states::*;

use crate::cluster::{self, Phase, Role, Set, SetSpec};
use crate::old_workload::Old;
use crate::world::{Build, Status, VERSIONS, Wish, World};

pub const TIMEOUT: Duration = Duration::from_mins(30);

/// A safety rule that is taken away, to show that the checks notice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Flaw {
    TerminatingPodsAreIgnored,
    TheStandbyIsIgnored,
    TheControllerIsAssumedUpToDate,
    PodsComeFromACache,
    TheFloorIsNotStored,
    ThePauseIsIgnored,
    TheWindowIsIgnored,
    AnOldBackupCounts,
    AFailureIsNotStored,
    EveryStatefulSetCountsAsDrained,
    ReadyOutlastsAnEdit,
    AGuardPassesWhenItStarts,
    TheHolderGoesWithTheOldPods,
    ARestoreThatIsDeletedIsIgnored,
    ARestoreIsNotNoted,
    ItIsForgottenThatAPodServed,
    TheAnswersAreIgnored,
    TheOldVersionStaysAtZero,
    GuardsAreSkippedWhileNothingServes,
    ADatabaseCheckThatFailsIsSkipped,
    TheOldPodsAreIgnored,
    TheOldPodsAreAssumedReachable,
    TheServiceSwitchesAtOnce,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Pass {
    stage: Stage,
    /// These stand for the `resourceVersion` that fences a write.
    pub instance_moved: bool,
    pub set_moved: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Stage {
    /// All but the pods has been read, and grows stale.
    Reading(Box<Wish>, Option<Set>, Option<Old>, Vec<cluster::Pod>),
    /// Last first.
    Writing(Vec<Write>),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Write {
    Status(Box<Status>),
    Record(Box<Record>),
    Delete(cluster::Pod),
    Set(SetSpec, Option<Upgrade>),
    /// With the workload as it was read.
    ScaleOld(Old, TakeoverPlan),
    Select(ServiceTarget),
    Create(cluster::Pod),
    Start(cluster::Pod),
}

impl World {
    pub fn whole_pass(&mut self) -> Plan {
        self.pass = None;
        self.advance_pass();
        let plan = self.advance_pass().expect("the second step decides");
        while self.pass.is_some() {
            self.advance_pass();
        }
        plan
    }

    /// A crash, or a response that is lost, is a pass that is dropped between two calls of this.
    pub fn advance_pass(&mut self) -> Option<Plan> {
        let Some(mut pass) = self.pass.take() else {
            let cached = if self.has(Flaw::PodsComeFromACache) { self.cluster.pods.clone() } else { Vec::new() };
            let stage = Stage::Reading(self.wish.into(), self.cluster.set, self.cluster.old, cached);
            self.pass = Some(Pass { stage, instance_moved: false, set_moved: false });
            return None;
        };
        let (plan, writes) = match pass.stage.clone() {
            Stage::Reading(wish, set, old, cached) => {
                let wish = *wish;
                let (state, plan) = step(self.status.state, &self.observe(wish, set, old, &cached));
                self.check_plan(wish, set, state, &plan);
                let writes = self.writes(wish, set, old, state, &plan);
                (Some(plan), writes)
            }
            Stage::Writing(mut writes) => {
                self.write(writes.pop()?, &pass)?;
                (None, writes)
            }
        };
        if !writes.is_empty() {
            pass.stage = Stage::Writing(writes);
            self.pass = Some(pass);
        }
        plan
    }

    fn has(&self, flaw: Flaw) -> bool {
        self.flaw == Some(flaw)
    }

    pub fn observed(&self) -> Observation {
        self.observe(self.wish, self.cluster.set, self.cluster.old, &[])
    }

    fn observe(&self, wish: Wish, set: Option<Set>, old: Option<Old>, cached: &[cluster::Pod]) -> Observation {
        let latest = set.and_then(|set| set.known).map(|known| known.build);
        let pods = if self.has(Flaw::PodsComeFromACache) { cached } else { &self.cluster.pods };
        let pods = || {
            let hidden = |pod: &cluster::Pod| match self.flaw {
                Some(Flaw::TerminatingPodsAreIgnored) => pod.phase == Phase::Terminating,
                Some(Flaw::TheStandbyIsIgnored) => pod.role == Role::Standby,
                Some(Flaw::ARestoreThatIsDeletedIsIgnored) => pod.phase == Phase::Terminating && pod.is_restoring(),
                _ => false,
            };
            pods.iter().filter(move |pod| !hidden(pod))
        };
        let age = |pod: &cluster::Pod| if pod.phase == Phase::Overdue { TIMEOUT } else { Duration::ZERO };
        let server_pod = |pod: &cluster::Pod| Pod {
            name: pod.name(),
            node: Some("node-a".to_owned()),
            server: server(pod.build),
            current: pod.role == Role::Standby || Some(pod.build) == latest,
            ready: pod.phase == Phase::Ready,
            awaits_balancer: false,
            has_served: pod.reached == Some(Phase::Ready) && !self.has(Flaw::ItIsForgottenThatAPodServed),
            terminating: pod.phase == Phase::Terminating,
            lost: pod.lost,
            crowded_out: false,
            crashes: if pod.phase == Phase::Failed { 3 } else { 0 },
            age: age(pod),
            diagnosis: (pod.phase == Phase::Failed).then(|| if pod.lost { "is lost." } else { "crashes." }.to_owned()),
        };
        let reaches_old_pods = self.has(Flaw::TheOldPodsAreAssumedReachable)
            || self.cluster.old.is_some_and(|old| old.serves() && !old.is_walled_off);
        let guard_pod = |pod: &cluster::Pod| {
            Some(GuardPod {
                name: pod.name(),
                guard: pod.guard()?,
                made_for: (server(pod.build), pod.spec.to_string()),
                terminating: pod.phase == Phase::Terminating,
                age: age(pod),
                lost: pod.lost,
                outcome: match pod.reached {
                    Some(Phase::Failed) if pod.guard() == Some(Guard::DatabaseCheck) => {
                        Outcome::Stuck("is refused.".to_owned())
                    }
                    Some(Phase::Failed) => Outcome::Failed("crashes.".to_owned()),
                    None if !self.has(Flaw::AGuardPassesWhenItStarts) => Outcome::Running,
                    _ => Outcome::Passed { took: Duration::from_secs(7) },
                },
                findings: Some(pod)
                    .filter(|pod| pod.reached == Some(Phase::Ready) && !self.has(Flaw::TheAnswersAreIgnored))
                    .map(|pod| Findings { reaches_old_pods, ..findings(pod) })
                    .unwrap_or_default(),
            })
        };
        let missing = Obstacle::new(Reason::SecretMissing, "The Secret db does not exist.");
        Observation {
            pause: (wish.paused && !self.has(Flaw::ThePauseIsIgnored)).then(|| "Maintenance".to_owned()),
            spec: self.spec(wish),
            config: if wish.secret_missing { Err(missing) } else { Ok(server(wish.build).config) },
            map: Some(map(wish)),
            record: self.record.clone(),
            workload: set.map(|set| Workload {
                template: server(set.spec.build),
                refreshed: Some(server(Build { secrets: wish.build.secrets, ..set.spec.build }).config),
                replicas: set.spec.replicas,
                upgrade: set.upgrade.or(self.has(Flaw::EveryStatefulSetCountsAsDrained).then_some(Upgrade::Draining)),
                on_delete: set.spec.on_delete,
                observed: set.observed || self.has(Flaw::TheControllerIsAssumedUpToDate),
                updated_replicas: set.updated_replicas,
                revisions_agree: Some(set.current_revision) == latest,
                diagnosis: None,
                over_quota: false,
            }),
            pods: pods().filter(|pod| matches!(pod.role, Role::Ordinal(_))).map(server_pod).collect(),
            standby: pods().find(|pod| pod.role == Role::Standby).map(server_pod),
            guards: pods().filter_map(guard_pod).collect(),
            old_workload: old.zip(self.cluster.old).map(|(old, now)| {
                let is_taken_for_done =
                    self.has(Flaw::TheServiceSwitchesAtOnce) && old.service == ServiceTarget::Switching;
                let old = Old { service: if is_taken_for_done { ServiceTarget::OwnPods } else { old.service }, ..old };
                let pods = if self.has(Flaw::TheOldPodsAreIgnored) { [None; 2] } else { now.pods };
                old.observed(&Old { pods, ..now }, wish.hand_back)
            }),
            refusals: Vec::new(),
            has_access: self.status.has_access,
            was_ready: self.status.ready || self.has(Flaw::ReadyOutlastsAnEdit),
            last_reason: self.status.reason,
        }
    }

    fn spec(&self, wish: Wish) -> Spec {
        let version = wish.build.version;
        let skips = self.has(Flaw::GuardsAreSkippedWhileNothingServes) && self.serving().is_empty();
        let closed = wish.window_closed && !self.has(Flaw::TheWindowIsIgnored) && !skips;
        let has_failed =
            |guard| self.cluster.pods.iter().any(|pod| (pod.guard(), pod.phase) == (Some(guard), Phase::Failed));
        let is_skipped = |guard| match guard {
            Guard::Rehearsal | Guard::BackupTrial => skips,
            Guard::DatabaseCheck => {
                self.has(Flaw::ADatabaseCheckThatFailsIsSkipped) && (has_failed(guard) || self.serving().is_empty())
            }
            _ => false,
        };
        Spec {
            digest: digest(wish).to_string(),
            request: if version.contains('/') {
                VersionRequest::Image(release(version))
            } else {
                VersionRequest::Named(version.into())
            },
            replicas: wish.replicas,
            automatic_patches: wish.automatic,
            needs_build: false,
            strategy: wish.strategy,
            embedded_database: wish.embedded_database,
            has_cache_file: wish.build.cache_file > 0,
            restore_from: Some(wish.restore_from.to_owned()).filter(|name| !name.is_empty()),
            backup_run: (wish.backup_run > 0).then(|| wish.backup_run.to_string()),
            restore_on_failure: wish.restore_on_failure,
            allow_downgrade: wish.allow_downgrade,
            existing_version: Version::parse(wish.existing_version),
            guards: Guards {
                desired: wish.guards.iter().copied().filter(|&guard| !is_skipped(guard)).collect(),
                standby: wish.standby,
                closed_window: closed.then(|| ClosedWindow { until: "Saturday".into(), wait: Duration::from_secs(9) }),
                timeout: TIMEOUT,
                hold_timeout: Duration::from_mins(1),
                force: wish.force.to_string(),
            },
        }
    }

    /// In the order in which the reconciler makes them, and only those that change something.
    fn writes(&self, wish: Wish, set: Option<Set>, old: Option<Old>, state: State, plan: &Plan) -> Vec<Write> {
        let mut record = plan.record.clone();
        match self.flaw {
            Some(Flaw::TheFloorIsNotStored) => record.floor = Floor::default(),
            Some(Flaw::AFailureIsNotStored) => record.failure = None,
            Some(Flaw::ARestoreIsNotNoted) => record.restored.clear(),
            _ => {}
        }
        // A temporary admin always helps.
        let is_helped = plan.check_access && record.recovery.as_ref().is_some_and(|recovery| recovery.client.is_ok());
        let has_access = self.status.has_access.map(|had| had || is_helped);
        let status = Status { state, reason: Some(plan.report.reason), ready: plan.report.ready, has_access, record };
        let named = |name: &String| *self.cluster.pods.iter().find(|pod| pod.name() == *name).expect("it was seen");
        let build = |server: &Revision| {
            let names = VERSIONS.into_iter().chain([wish.build.version]).chain(set.map(|set| set.spec.build.version));
            let version = { names }.find(|name| release(name) == server.release).expect("it was asked for");
            Build {
                version,
                unrollable: server.config.unrollable.parse().unwrap(),
                secrets: server.config.secrets.parse().unwrap(),
                cache_file: server.config.template.parse().unwrap(),
            }
        };

        let mut writes = Vec::new();
        writes.extend((status != self.status).then(|| Write::Status(status.clone().into())));
        writes.extend((status.record != self.record).then(|| Write::Record(status.record.into())));
        let doomed = plan.delete_pods.iter().filter(|_| !self.has(Flaw::PodsComeFromACache)).map(named);
        let spared = |pod: &cluster::Pod| self.has(Flaw::AnOldBackupCounts) && pod.guard() == Some(Guard::Backup);
        writes.extend(doomed.filter(|pod| !spared(pod)).map(Write::Delete));
        let is_stopped = self.has(Flaw::TheHolderGoesWithTheOldPods) && self.cluster.servers().next().is_none();
        let holders = self.cluster.pods.iter().filter(|pod| is_stopped && pod.guard() == Some(Guard::Holder));
        writes.extend(holders.copied().map(Write::Delete));
        if let Some(WorkloadPlan { template, replicas, upgrade, on_delete }) = &plan.workload {
            let build = template.as_ref().map(build).or(set.map(|set| set.spec.build)).expect("there is a template");
            let spec = SetSpec { build, replicas: *replicas, on_delete: *on_delete };
            writes.extend(
                set.is_none_or(|set| (set.spec, set.upgrade) != (spec, *upgrade)).then_some(Write::Set(spec, *upgrade)),
            );
        }
        if let Some((old, takeover)) = old.zip(plan.takeover) {
            writes.extend((!old.is_scaled_as(takeover)).then_some(Write::ScaleOld(old, takeover)));
            match (old.service, takeover.selects_own_pods) {
                (ServiceTarget::OldPods, true) => writes.push(Write::Select(ServiceTarget::Switching)),
                (ServiceTarget::OldPods, false) | (_, true) => {}
                (_, false) => writes.push(Write::Select(ServiceTarget::OldPods)),
            }
        }
        writes.extend(plan.create_guard.as_ref().map(|GuardPlan { guard, server, input, keeps_replaced, .. }| {
            let named = VERSIONS.into_iter().chain([LATEST]).find(|version| Some(*version) == input.as_deref());
            let differs = input.as_ref().is_some_and(|before| *before != server.config.template);
            Write::Create(cluster::Pod {
                backup: named.unwrap_or_default(),
                flagged: *guard == Guard::CompatibilityCheck && differs,
                keeps_replaced: *keeps_replaced,
                spec: if *guard == Guard::ScheduledBackup { wish.backup_run.into() } else { digest(wish) },
                ..cluster::Pod::new(Role::Guard(*guard), build(server))
            })
        }));
        writes.extend(plan.start_standby.as_ref().map(named).map(Write::Start));
        writes.reverse();
        writes
    }

    /// `None` if the API server refuses it, which ends the pass.
    fn write(&mut self, write: Write, pass: &Pass) -> Option<()> {
        match write {
            Write::Status(status) => self.status = (!pass.instance_moved).then_some(*status)?,
            Write::Record(record) => {
                let converged = VERSIONS.into_iter().find(|version| Version::parse(version) == record.floor.converged);
                let converged = converged.unwrap_or_default().min(self.truth.database);
                self.truth.highest_converged = self.truth.highest_converged.max(converged);
                self.record = *record;
            }
            Write::Delete(doomed) => {
                let same =
                    self.cluster.pods.iter_mut().filter(|pod| (pod.role, pod.build) == (doomed.role, doomed.build));
                same.for_each(|pod| pod.phase = Phase::Terminating);
            }
            Write::Set(_, _) if pass.set_moved => return None,
            Write::Set(..) if self.has(Flaw::TheOldVersionStaysAtZero) && self.wish.window_closed => {}
            Write::Set(spec, upgrade) => {
                self.check_template(spec.build);
                let new = Set {
                    spec,
                    upgrade,
                    known: None,
                    observed: false,
                    updated_replicas: 0,
                    current_revision: spec.build,
                };
                let old = self.cluster.set.unwrap_or(new);
                self.cluster.set = Some(Set { spec, upgrade, observed: old.observed && old.spec == spec, ..old });
            }
            Write::ScaleOld(read, plan) => {
                self.cluster.old.as_mut().filter(|old| old.replicas == read.replicas)?.scale(plan)
            }
            Write::Select(target) => self.cluster.old.as_mut()?.service = target,
            Write::Create(pod) => {
                // The copy's pod becomes that of the backup.
                let is_finished =
                    |copy: &cluster::Pod| (copy.guard(), copy.phase) == (Some(Guard::BackupCopy), Phase::Ready);
                self.cluster.pods.retain(|copy| pod.guard() != Some(Guard::Backup) || !is_finished(copy));
                self.cluster.add(pod);
            }
            Write::Start(waiting) => {
                self.cluster.pods.remove(self.cluster.pods.iter().position(|pod| *pod == waiting)?);
                self.cluster.add(cluster::Pod::new(Role::Standby, waiting.build));
            }
        }
        self.witness();
        Some(())
    }
}

fn digest(wish: Wish) -> u64 {
    let spec = (
        wish.build.version,
        wish.build.unrollable,
        wish.build.cache_file,
        wish.restore_from,
        wish.automatic,
        wish.hand_back,
    );
    BuildHasherDefault::<DefaultHasher>::default().hash_one(spec)
}

/// A revision's metadata is its template's digest.
fn findings(pod: &cluster::Pod) -> Findings {
    let backup =
        |name: &str| Some(Backup { name: name.to_owned(), version: Version::parse(name), ..Backup::default() });
    let database = Version::parse(pod.found);
    match pod.guard() {
        Some(Guard::DatabaseCheck) => Findings { database, ..Findings::default() },
        Some(Guard::CompatibilityCheck) => Findings {
            metadata: Some(pod.build.cache_file.to_string()),
            recreate: pod.flagged.then(|| "configFile is incompatible".to_owned()),
            ..Findings::default()
        },
        Some(Guard::Backup) => Findings {
            backup: backup(pod.found),
            backups: Some(Vec::from_iter(backup(pod.found))),
            ..Findings::default()
        },
        Some(Guard::RestoreTrial | Guard::Restore) if pod.backup == LATEST => Findings {
            skipped: Some(if database.is_some() { Skipped::HasData } else { Skipped::NoBackup }),
            ..Findings::default()
        },
        Some(Guard::RestoreTrial | Guard::Restore) => {
            let restored = pod.flagged || pod.guard() == Some(Guard::Restore);
            Findings { database, backup: backup(pod.backup), restored, ..Findings::default() }
        }
        _ => Findings::default(),
    }
}

fn release(version: &str) -> Release {
    Release::of_image(&if version.contains('/') { version.to_owned() } else { format!("kc:{version}") }, None, false)
}

fn server(build: Build) -> Revision {
    let (unrollable, secrets) = (build.unrollable.to_string(), build.secrets.to_string());
    Revision {
        release: release(build.version),
        config: Config { template: build.cache_file.to_string(), unrollable, secrets },
    }
}

fn map(wish: Wish) -> VersionMap {
    let entry = |key: &str| MapEntry { image: format!("kc:{key}"), optimized: false, recreate: key == "26.6.9" };
    VersionMap {
        versions: VERSIONS
            .into_iter()
            .filter(|key| *key != wish.unlisted)
            .map(|key| (key.to_owned(), entry(key)))
            .collect(),
        aliases: [("stable".to_owned(), wish.stable.to_owned())].into(),
        ..VersionMap::default()
    }
}
