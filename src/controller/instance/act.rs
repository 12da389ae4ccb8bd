//! Carries out a plan. A write fails if its object has changed since the reconcile observed it.

use std::collections::BTreeMap;

use jiff::Timestamp;
use k8s_openapi::api::apps::v1::StatefulSet;
use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod, PodTemplateSpec};
use kube::ResourceExt;
use kube::api::{DeleteParams, Patch, PatchParams, PostParams, Preconditions};
use serde_json::json;
use states::{Guard, GuardPlan, Plan, WorkloadPlan};

use super::migration::keep_from_pruning;
use super::observe::World;
use super::render::{
    Instance, Materials, NOT_EVICTED, PREPARED, SERVICE_ACCOUNT, STARTED, finishing_marks, with_resources_of,
};
use super::{ReconcileError, access, children, holder, standby};
use crate::runtime::Context;
use crate::runtime::cluster::ignore_missing;

pub async fn carry_out(
    context: &Context,
    instance: &Instance<'_>,
    world: &World,
    plan: &Plan,
) -> Result<(), ReconcileError> {
    let (changes, template) = (&world.children.changes, world.set.as_ref().and(world.templates.first()));
    let added: Vec<_> = changes.iter().filter_map(|it| it.if_it_adds(template, world.url.as_deref())).collect();
    if plan.provide {
        access::provide_secret(context, instance).await?;
        provide_volume(context, instance).await?;
        if let Some(record) = &world.record {
            keep_from_pruning(context, instance, record).await?;
        }
        children::apply(context, instance, if plan.only_add { &added } else { changes }, false).await?;
    } else if plan.keep_reachable {
        // Ignore an error: the Service itself may be what the API server refuses, as the status already says.
        let _ = children::apply(context, instance, added.iter().filter(|it| it.adds("Service")), false).await;
    }
    let pods = context.cluster.api::<Pod>(&instance.key);
    for pod in world.pods.iter().filter(|pod| plan.delete_pods.contains(&pod.name_any())) {
        // Delete by uid, since the pod's successor has the same name.
        let same_pod = DeleteParams::default().preconditions(Preconditions { uid: pod.uid(), resource_version: None });
        ignore_missing(pods.delete(&pod.name_any(), &same_pod).await)?;
    }
    if let Some(workload) = &plan.workload {
        write_workload(context, instance, world.set.as_ref(), &world.templates, workload, false).await?;
    }
    if let Some((takeover, plan)) = world.takeover.as_ref().zip(plan.takeover.as_ref()) {
        takeover.carry_out(context, instance, plan).await?;
    }
    if let Some(guard) = &plan.create_guard {
        create_guard(context, instance, world, guard, false).await?;
    }
    let is_unprepared = |name: &&String| world.pod(name).is_some_and(|pod| !pod.annotations().contains_key(PREPARED));
    if let Some(name) = plan.prepare_standby.as_ref().filter(is_unprepared) {
        let prepare = json!({"metadata": {"annotations": {PREPARED: "true"}}});
        ignore_missing(pods.patch(name, &PatchParams::default(), &Patch::Merge(prepare)).await)?;
    }
    if let Some(name) = &plan.start_standby {
        let now = Timestamp::now().to_string();
        let annotations = BTreeMap::from_iter(NOT_EVICTED.into_iter().chain([(STARTED, now.as_str())]));
        let start = json!({"metadata": {"annotations": annotations}});
        pods.patch(name, &PatchParams::default(), &Patch::Merge(start)).await?;
    }
    if world.observed.pause.is_none() {
        holder::supply(context, instance, world, plan).await?;
        standby::let_into_service(context, instance, world).await?;
    }
    Ok(())
}

pub async fn create_guard(
    context: &Context,
    instance: &Instance<'_>,
    world: &World,
    plan: &GuardPlan,
    dry_run: bool,
) -> Result<(), ReconcileError> {
    let (api, now) = (context.cluster.api::<Pod>(&instance.key), Timestamp::now());
    if let (Guard::Backup, Some(copy)) = (plan.guard, &plan.input) {
        let finish = Patch::Merge(json!({"metadata": {"annotations": finishing_marks(now)}}));
        if !dry_run {
            api.patch(copy, &PatchParams::default(), &finish).await?;
        }
        return Ok(());
    }
    let materials = Materials {
        earlier: &world.templates,
        pods: &world.pods,
        operator_image: context.settings.holder_image.as_deref(),
        database_image: world.observed.record.database_image.as_deref(),
        ignore_backups_until: world.ignore_backups_until.as_deref(),
        now,
    };
    let mut pod = instance.guard_pod(plan, &materials).map_err(ReconcileError::Unreadable)?;
    if dry_run && world.children.changes.iter().any(|change| change.adds(SERVICE_ACCOUNT)) {
        // The API server refuses a pod whose ServiceAccount is yet to be made.
        pod.spec
            .iter_mut()
            .for_each(|pod| drop(pod.service_account_name.take_if(|it| *it == instance.service_account_name())));
    }
    let params = PostParams { dry_run, ..PostParams::default() };
    match (api.create(&params, &pod).await, world.templates.first()) {
        // A LimitRange may ask for more than the holder needs.
        (Err(kube::Error::Api(refusal)), Some(server)) if plan.guard == Guard::Holder && refusal.code == 403 => {
            api.create(&params, &with_resources_of(server, pod)).await.map_err(|_| kube::Error::Api(refusal))?
        }
        (created, _) => created?,
    };
    Ok(())
}

pub async fn write_workload(
    context: &Context,
    instance: &Instance<'_>,
    live: Option<&StatefulSet>,
    earlier: &[PodTemplateSpec],
    plan: &WorkloadPlan,
    dry_run: bool,
) -> Result<(), ReconcileError> {
    let desired = instance.stateful_set(live, plan, earlier).map_err(ReconcileError::Unreadable)?;
    let (api, params) = (context.cluster.api(&instance.key), PostParams { dry_run, ..PostParams::default() });
    match live {
        Some(live) if *live == desired => {}
        Some(_) => drop(api.replace(&instance.key.name, &params, &desired).await?),
        None => drop(api.create(&params, &desired).await?),
    }
    Ok(())
}

async fn provide_volume(context: &Context, instance: &Instance<'_>) -> kube::Result<()> {
    let api = context.cluster.api::<PersistentVolumeClaim>(&instance.key);
    let Some(volume) = instance.volume() else { return Ok(()) };
    match api.get_opt(&volume.name_any()).await? {
        Some(live) => keep_from_pruning(context, instance, &live).await,
        None => api.create(&PostParams::default(), &volume).await.map(drop),
    }
}
