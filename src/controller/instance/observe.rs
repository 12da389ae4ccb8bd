//! Gathers what one reconcile needs to know. Every read is live, and the pods are read last.

use std::collections::BTreeSet;
use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::api::apps::v1::StatefulSet;
use k8s_openapi::api::core::v1::{ConfigMap, Event, Node, Pod, PodSpec, PodTemplateSpec};
use kube::api::ListParams;
use kube::{Api, ResourceExt};
use states::{
    Config, Guard, GuardPod, Guards, Observation, Obstacle, Plan, Reason, Release, Revision, Upgrade, Version,
    VersionRequest, Workload, WorkloadPlan,
};

use super::children::{self, ChildWrite, Children};
use super::findings::OwnServers;
use super::render::{self, FINISHING, Inputs, Instance, STARTED};
use super::takeover::{self, Takeover};
use super::{
    ReconcileError, access, act, diagnosis, findings, migration, record, schedule, status, termination_message,
};
use crate::api::digest::digest;
use crate::api::instance::KeycloakInstance;
use crate::api::stored::Stored;
use crate::api::upgrade::{Automatic, OnFailure, UpgradeStrategy};
use crate::api::version_map::{DEFAULT_MAP, KeycloakVersionMap};
use crate::api::{ALLOW_DOWNGRADE, BACKUP_NOW, IGNORE_NEWER_BACKUPS, RECONCILE_FORCE};
use crate::runtime::Context;
use crate::runtime::queue::Task;

const FILE_SUFFIXES: [&str; 5] = [".age", ".dump", ".base", ".changes", ".json"];
/// The status codes with which validation, a quota or a policy refuses a write.
const REFUSED: [u16; 3] = [400, 403, 422];

/// The observation, and the Kubernetes objects that it was made from.
pub struct World {
    pub observed: Observation,
    pub record: Option<ConfigMap>,
    pub set: Option<StatefulSet>,
    pub pods: Vec<Pod>,
    pub children: Children,
    /// The StatefulSet's template, and the one that is kept for a rollback.
    pub templates: Vec<PodTemplateSpec>,
    /// The address that the stored status gives.
    pub url: Option<String>,
    pub ignore_backups_until: Option<String>,
    pub stateless_by_default: bool,
    pub takeover: Option<Takeover>,
}

impl World {
    pub fn pod(&self, name: &str) -> Option<&Pod> {
        self.pods.iter().find(|pod| pod.name_any() == name)
    }

    pub fn holder(&self) -> Option<(&GuardPod, &Pod)> {
        self.observed.holder().and_then(|holder| Some((holder, self.pod(&holder.name)?)))
    }
}

/// Reads all that one reconcile needs. `given_map` replaces the cluster's version map.
pub async fn world(
    context: &Context,
    stored: &Stored<KeycloakInstance>,
    instance: &Instance<'_>,
    pause: Option<String>,
    given_map: Option<states::VersionMap>,
) -> Result<World, ReconcileError> {
    let (cluster, key) = (&context.cluster, &instance.key);
    let mut spec = spec(stored, instance);
    let map = match Api::<KeycloakVersionMap>::all(cluster.0.clone()).get_opt(DEFAULT_MAP).await {
        // With an image, the map only tells of newer patches, and whoever runs `plan` need not be allowed to read it.
        Err(kube::Error::Api(refusal)) if refusal.code == 403 && instance.spec.image.is_some() => None,
        found => found?,
    };
    let map = given_map.or(map.map(|map| map.spec.into()));
    let config_map = cluster.api::<ConfigMap>(key).get_opt(&instance.record_name()).await?;
    let record = config_map.as_ref().map(record::parse).transpose()?.or(stored.status.versions.clone());
    let record = migration::record(record.unwrap_or_default(), &stored.status);
    let mut takeover = Takeover::read(context, instance).await?;
    let children = children::compare(context, instance, takeover.as_ref()).await?;
    let found = cluster.api::<StatefulSet>(key).get_opt(&key.name).await?;
    let set = found.clone().filter(|set| instance.owns(&set.metadata));
    let release = spec.resolution(map.as_ref(), &record).ok().map(|resolution| resolution.release);
    let running = running(context, instance, set.as_ref()).await?;
    let stateless_by_default = instance.gets_stateless(release.as_ref(), running.as_ref());
    let instance = &Instance { stateless_by_default, ..instance.clone() };
    let inputs = inputs(context, instance, set.as_ref()).await?;

    let conflict = match (&found, &set) {
        (Some(_), None) => Some(children::conflict("StatefulSet", &key.name)),
        _ => children.as_ref().err().cloned().or(access::conflict(instance, &inputs.secrets)),
    };
    let children = children.unwrap_or_default();
    let window =
        instance.spec.upgrade.window.as_ref().map_or(Ok(None), |it| schedule::closed_window(it, Timestamp::now()));
    let request = stored.annotations().get(BACKUP_NOW);
    let backup_run =
        instance.spec.backup.as_ref().map(|it| schedule::backup_run(it, request, Timestamp::now())).transpose();
    (spec.guards.closed_window, spec.backup_run) =
        (window.clone().unwrap_or_default(), backup_run.clone().unwrap_or_default());
    let obstacle = conflict.or(window.err().or(backup_run.err()).map(|why| Obstacle::new(Reason::InvalidSpec, why)));
    let config = match obstacle.map_or_else(|| instance.config(&inputs), Err) {
        Ok(config) if pause.is_none() => {
            try_out(context, instance, set.as_ref(), &children.changes, release, config).await?
        }
        other => other,
    };

    let mut pods = cluster.api::<Pod>(key).list(&ListParams::default().labels(&instance.selector_text())).await?.items;
    pods.sort_by_key(|pod| (pod.name_any().len(), pod.name_any()));
    if let Some(takeover) = &mut takeover {
        takeover.pods = takeover.workload.pods(&cluster.0).await?;
    }
    let old_pods = takeover.as_ref().map_or(&[][..], |takeover| &takeover.pods);
    let api = cluster.api(key);
    futures::future::join_all(pods.iter_mut().map(|pod| termination_message::complete(&api, pod))).await;
    let warnings = warnings(context, instance, set.as_ref(), &pods).await?;
    let lost_nodes = lost_nodes(context, pods.iter().chain(old_pods)).await?;
    let evidence = diagnosis::Evidence {
        warnings: &warnings,
        lost_nodes: &lost_nodes,
        secrets: &inputs.secrets,
        now: Timestamp::now(),
        balancer_delay: instance.balancer_delay(),
    };
    let (extra, members): (Vec<_>, Vec<_>) = pods.iter().partition(|pod| render::guard_of(&pod.metadata).is_some());
    let (standby, guards): (Vec<_>, Vec<_>) =
        extra.into_iter().partition(|pod| pod.annotations().contains_key(STARTED));
    let is_stopped = set.as_ref().is_some_and(|set| render::upgrade_of(&set.metadata) == Some(Upgrade::Draining));
    let is_holder = |pod: &&&Pod| render::guard_of(&pod.metadata).is_some_and(|(guard, _)| guard == Guard::Holder);
    let holder = guards.iter().filter(is_holder).find(|pod| pod.metadata.deletion_timestamp.is_none());
    let is_refused = takeover.as_ref().is_some_and(|it| it.is_refused(instance));
    let old_workload =
        takeover.as_ref().filter(|_| !is_refused).map(|it| it.observed(instance, holder.copied(), evidence.now));
    let own = OwnServers {
        instance: &key.name,
        pods: &pods,
        old_workload: takeover.as_ref().map(|it| it.workload.name()),
        old_pods,
        have_been_stopped: is_stopped || old_workload.as_ref().is_some_and(|old| old.replicas_before.is_some()),
    };
    let mut observed = Observation {
        pause,
        spec,
        config,
        map,
        record,
        workload: set.as_ref().map(|set| workload(instance, set, members.len(), &evidence)),
        pods: members.iter().map(|found| pod(found, set.as_ref(), &evidence)).collect(),
        standby: standby.first().map(|found| pod(found, None, &evidence)),
        guards: guards.iter().filter_map(|found| guard(found, &own, &evidence)).collect(),
        old_workload,
        refusals: Vec::new(),
        has_access: status::has_access(&stored.status),
        was_ready: stored.is_ready(),
        last_reason: status::reason(&stored.status),
    };
    let obstacle = match (&takeover, &instance.spec.take_over) {
        (Some(takeover), _) if is_refused || observed.to_take_over().is_some() => takeover.obstacle(&evidence),
        (None, Some(named)) if named.hand_back => Some(takeover::nothing_to_hand_back_to(named)),
        _ => None,
    };
    observed.config = obstacle.map_or(observed.config, Err);
    let live = set.as_ref().map(|set| set.spec.template.clone());
    let templates = live.into_iter().chain(config_map.as_ref().and_then(record::template)).collect();
    let (url, ignore_backups_until) =
        (stored.status.url.clone(), stored.annotations().get(IGNORE_NEWER_BACKUPS).cloned());
    Ok(World {
        observed,
        record: config_map,
        set,
        pods,
        children,
        templates,
        url,
        ignore_backups_until,
        stateless_by_default,
        takeover,
    })
}

/// Returns the StatefulSet's pod spec, or else the spec of a pod that a deleted StatefulSet has left.
async fn running(
    context: &Context,
    instance: &Instance<'_>,
    set: Option<&StatefulSet>,
) -> kube::Result<Option<PodSpec>> {
    if let Some(set) = set {
        return Ok(set.spec.template.spec.clone());
    }
    let servers = ListParams::default().labels(&instance.server_selector_text());
    let pods = context.cluster.api::<Pod>(&instance.key).list(&servers).await?;
    Ok(pods.into_iter().find(|pod| render::guard_of(&pod.metadata).is_none()).and_then(|pod| pod.spec))
}

/// Why the guard's pod that `plan` asks for cannot be created, such as a quota or a policy.
pub async fn refusal(
    context: &Context,
    instance: &Instance<'_>,
    world: &World,
    plan: &Plan,
) -> Result<Option<(Guard, String)>, ReconcileError> {
    let Some(due) = &plan.create_guard else { return Ok(None) };
    match act::create_guard(context, instance, world, due, true).await {
        Err(ReconcileError::Unreadable(cause)) => Ok(Some((due.guard, cause))),
        Err(ReconcileError::Api(kube::Error::Api(refusal))) if REFUSED.contains(&refusal.code) => {
            // Drop the pod's name from the message: it contains the time, and would change the status at every try.
            let cause = refusal.message.split_once("\" is ").map_or(refusal.message.as_str(), |(_, cause)| cause);
            Ok(Some((due.guard, cause.to_owned())))
        }
        other => other.map(|()| None),
    }
}

fn spec(stored: &Stored<KeycloakInstance>, instance: &Instance) -> states::Spec {
    let spec = instance.spec;
    let version = |text: Option<&String>| text.and_then(|text| Version::parse(text));
    let backup = spec.database.as_ref().and_then(|database| database.restore_from.as_ref());
    states::Spec {
        digest: instance.spec_digest(),
        request: match &spec.image {
            Some(image) => {
                VersionRequest::Image(Release::of_image(image, version(spec.image_version.as_ref()), spec.optimized))
            }
            None => VersionRequest::Named(spec.version.clone().map(|name| name.0).unwrap_or_default()),
        },
        replicas: spec.replicas,
        automatic_patches: spec.upgrade.automatic == Some(Automatic::Patches),
        needs_build: !spec.providers.is_empty(),
        strategy: match spec.upgrade.strategy {
            Some(UpgradeStrategy::Recreate) => states::Strategy::Recreate,
            Some(UpgradeStrategy::Auto) | None => states::Strategy::Auto,
        },
        embedded_database: spec.database.is_none(),
        has_cache_file: instance.sets_option("cache-config-file"),
        allow_downgrade: stored
            .annotations()
            .get(ALLOW_DOWNGRADE)
            .is_some_and(|value| value.eq_ignore_ascii_case("true")),
        existing_version: version(spec.database.as_ref().and_then(|database| database.existing_version.as_ref())),
        // Accept the name of a backup's file too.
        restore_from: backup
            .map(|name| FILE_SUFFIXES.iter().fold(name.as_str(), |name, it| name.trim_end_matches(it)).to_owned()),
        backup_run: None,
        restore_on_failure: spec.upgrade.on_failure == Some(OnFailure::Restore),
        guards: Guards {
            desired: instance.desired_guards(),
            standby: instance.can_stand_by(),
            closed_window: None,
            timeout: spec.upgrade.timeout(),
            hold_timeout: spec.upgrade.hold_timeout(),
            // A change to either annotation tries a failed guard again.
            force: [RECONCILE_FORCE, IGNORE_NEWER_BACKUPS]
                .iter()
                .filter_map(|it| stored.annotations().get(*it).cloned())
                .collect(),
        },
    }
}

/// Reads the Secrets and ConfigMaps that the spec names, and the Secrets that the running pods use.
async fn inputs(context: &Context, instance: &Instance<'_>, set: Option<&StatefulSet>) -> kube::Result<Inputs> {
    let (mut inputs, live) = (Inputs::default(), set.map(|set| &set.spec.template));
    let names = instance.secret_uses().into_iter().chain(live.into_iter().flat_map(render::secrets_of));
    let names = names.chain(instance.backup_secret_uses()).map(|used| used.name);
    for name in names.chain([instance.admin_secret_name()]).collect::<BTreeSet<_>>() {
        let secret = context.secrets.get(&instance.key.sibling(&name), &Task::Instance(instance.key.clone())).await?;
        inputs.secrets.extend(secret.map(|secret| (name, secret)));
    }
    for name in instance.config_maps() {
        let map = context.cluster.api::<ConfigMap>(&instance.key).get_opt(&name).await?;
        inputs.config_maps.extend(map.map(|map| (name, digest(&(map.data, map.binary_data)))));
    }
    Ok(inputs)
}

/// Lets the API server judge what is about to change, so that nothing is stopped for a spec that it would refuse.
async fn try_out(
    context: &Context,
    instance: &Instance<'_>,
    set: Option<&StatefulSet>,
    children: &[ChildWrite],
    release: Option<Release>,
    config: Config,
) -> Result<Result<Config, Obstacle>, ReconcileError> {
    let trial = async {
        children::apply(context, instance, children, true).await?;
        let server = release.map(|release| Revision { release, config: config.clone() });
        if let Some(server) = server.filter(|server| set.is_none_or(|set| template(set) != *server)) {
            let plan = WorkloadPlan { template: Some(server), replicas: 0, upgrade: None, on_delete: false };
            act::write_workload(context, instance, set, &[], &plan, true).await?;
        }
        Ok(())
    };
    match trial.await {
        Ok(()) => Ok(Ok(config)),
        Err(ReconcileError::Api(kube::Error::Api(refusal))) if REFUSED.contains(&refusal.code) => Ok(Err(
            Obstacle::new(Reason::InvalidSpec, format!("{}. Correct the spec, or what forbids it.", refusal.message)),
        )),
        Err(error) => Err(error),
    }
}

/// Some causes are only told in Events: a pod that cannot be created, and a volume that cannot be mounted.
async fn warnings(
    context: &Context,
    instance: &Instance<'_>,
    set: Option<&StatefulSet>,
    pods: &[Pod],
) -> kube::Result<Vec<Event>> {
    let members = pods.iter().filter(|pod| render::guard_of(&pod.metadata).is_none()).count();
    let short = set.filter(|set| (members as i32) < replicas(set)).and_then(ResourceExt::uid);
    let mut warnings = Vec::new();
    for uid in pods.iter().filter(|pod| diagnosis::has_not_begun(pod)).filter_map(ResourceExt::uid).take(1).chain(short)
    {
        let about = ListParams::default().fields(&format!("type=Warning,involvedObject.uid={uid}"));
        warnings.extend(context.cluster.api::<Event>(&instance.key).list(&about).await?);
    }
    Ok(warnings)
}

/// Returns the pods' nodes that do not answer. Ready pods are skipped, since a lost node has none.
async fn lost_nodes(context: &Context, pods: impl Iterator<Item = &Pod>) -> kube::Result<Vec<String>> {
    let suspects = pods.filter(|pod| !diagnosis::is_ready(pod) || pod.metadata.deletion_timestamp.is_some());
    let mut lost = Vec::new();
    for name in suspects.filter_map(|pod| pod.spec.as_ref()?.node_name.clone()).collect::<BTreeSet<_>>() {
        let node = match Api::<Node>::all(context.cluster.0.clone()).get_opt(&name).await {
            // Whoever runs `plan` need not be allowed to read nodes.
            Err(kube::Error::Api(refusal)) if refusal.code == 403 => None,
            found => found?,
        };
        let conditions = node.and_then(|node| node.status?.conditions).unwrap_or_default();
        lost.extend(conditions.iter().any(|it| it.type_ == "Ready" && it.status == "Unknown").then_some(name));
    }
    Ok(lost)
}

fn workload(instance: &Instance, set: &StatefulSet, pods: usize, evidence: &diagnosis::Evidence) -> Workload {
    let status = set.status.clone().unwrap_or_default();
    let strategy = set.spec.update_strategy.as_ref().and_then(|strategy| strategy.type_.as_deref());
    let diagnosis = evidence.last_warning(&set.metadata).filter(|_| (pods as i32) < replicas(set));
    Workload {
        template: template(set),
        refreshed: instance.refreshed(&set.spec.template, &template(set).config, evidence.secrets),
        replicas: replicas(set) as u32,
        upgrade: render::upgrade_of(&set.metadata),
        on_delete: strategy == Some("OnDelete"),
        observed: status.observed_generation >= set.metadata.generation,
        updated_replicas: status.updated_replicas.unwrap_or(0) as u32,
        revisions_agree: status.update_revision == status.current_revision,
        over_quota: diagnosis.as_ref().is_some_and(|why| why.contains("exceeded quota")),
        diagnosis,
    }
}

fn pod(pod: &Pod, set: Option<&StatefulSet>, evidence: &diagnosis::Evidence) -> states::Pod {
    let latest = set.and_then(|set| set.status.as_ref()?.update_revision.as_ref());
    states::Pod {
        name: pod.name_any(),
        node: pod.spec.as_ref().and_then(|spec| spec.node_name.clone()),
        server: migration::revision(render::server_of(&pod.metadata, pod.spec.as_ref())),
        current: latest.is_some() && pod.labels().get("controller-revision-hash") == latest,
        ready: diagnosis::is_ready(pod),
        awaits_balancer: evidence.awaits_balancer(pod),
        has_served: diagnosis::has_served(pod),
        terminating: pod.metadata.deletion_timestamp.is_some(),
        lost: evidence.is_lost(pod),
        crowded_out: diagnosis::is_crowded_out(pod),
        crashes: diagnosis::crashes(pod),
        age: age(pod, evidence.now),
        diagnosis: evidence.diagnosis(pod),
    }
}

fn guard(pod: &Pod, own: &OwnServers, evidence: &diagnosis::Evidence) -> Option<GuardPod> {
    let (guard, spec) = render::guard_of(&pod.metadata)?;
    let mut findings = findings::parse(diagnosis::report(pod), own);
    findings.recreate = findings.recreate.map(|why| evidence.quote(&why));
    Some(GuardPod {
        name: pod.name_any(),
        guard,
        made_for: (migration::revision(render::server_of(&pod.metadata, pod.spec.as_ref())), spec),
        terminating: pod.metadata.deletion_timestamp.is_some(),
        age: age(pod, evidence.now),
        outcome: evidence.outcome(pod, guard),
        lost: evidence.is_lost(pod),
        findings,
    })
}

/// Returns a pod's age. It counts from the signal for a standby or a copy, and from the first start for other guards.
fn age(pod: &Pod, now: Timestamp) -> Duration {
    let started = [STARTED, FINISHING].iter().find_map(|mark| pod.annotations().get(*mark)?.parse().ok());
    let started = started.or(render::guard_of(&pod.metadata).and_then(|_| diagnosis::first_start(pod)));
    let since = started.or(pod.creation_timestamp().map(|created| created.0));
    since.and_then(|since| now.duration_since(since).try_into().ok()).unwrap_or_default()
}

fn template(set: &StatefulSet) -> Revision {
    let template = set.spec.template.clone();
    migration::revision(render::server_of(&template.metadata.unwrap_or_default(), template.spec.as_ref()))
}

fn replicas(set: &StatefulSet) -> i32 {
    set.spec.replicas.unwrap_or(1)
}
