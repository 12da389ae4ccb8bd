//! Reads and writes the workload that `spec.takeOver` names, and its Service. `states` decides what happens to them.

mod marks;
mod service;

use jiff::Timestamp;
use k8s_openapi::api::core::v1::{Pod, PodSpec, Service};
use kube::api::{ApiResource, DynamicObject, Patch, PatchParams, PostParams};
use kube::core::TypeMeta;
use kube::{Api, ResourceExt};
use serde_json::json;
use states::{Obstacle, OldWorkload, Reason, Release, ServiceTarget, TakeoverPlan, Version};

use self::marks::Marks;
pub use self::service::leave_as_it_was;
use super::diagnosis::{self, Evidence};
use super::render::{HOLDER_SERVERS, INSTANCE_LABEL, Instance};
use crate::api::OPERATOR;
use crate::api::status::Summary;
use crate::api::takeover::TakeOver;
use crate::holder::Upstream;
use crate::old_workload::{self, OFFICIAL_PAUSE, Settings, Sources, Workload, helm};
use crate::runtime::Context;

const TAKEN_OVER: &str = "TakenOver";
pub const SCALED_UP_AGAIN: &str = "ScaledUpAgain";
pub const HELM_RELEASE_NOT_KEPT: &str = "HelmReleaseNotKept";

pub struct Takeover {
    pub workload: Workload,
    marks: Marks,
    service: Option<Service>,
    /// The old workload's pods. They are read last, like the instance's own pods.
    pub pods: Vec<Pod>,
    other_setting: Option<String>,
    refusal: Option<String>,
    /// Why the old Helm release must not be uninstalled.
    helm_warning: Option<String>,
}

impl Takeover {
    /// `None` if the spec names no workload, or that is gone.
    pub async fn read(context: &Context, instance: &Instance<'_>) -> kube::Result<Option<Self>> {
        let (Some(named), client, namespace) = (&instance.spec.take_over, &context.cluster.0, &instance.key.namespace)
        else {
            return Ok(None);
        };
        let Some(workload) = Workload::get(client, namespace, named.kind, &named.name).await? else { return Ok(None) };
        let service = context.cluster.api::<Service>(&instance.key).get_opt(instance.service_name()).await?;
        let settings_of = async |pod: PodSpec| {
            Sources::read(client, namespace, &pod).await.map(|sources| Settings::of(&pod, &sources))
        };
        let (old, new) = (settings_of(workload.pod()).await?, settings_of(instance.server_pod()).await?);
        let marks = Marks::of(&workload);
        let other_instance = workload.metadata.labels.as_ref().and_then(|labels| labels.get(INSTANCE_LABEL));
        let refusal = match other_instance.filter(|name| **name != instance.key.name) {
            Some(other) => {
                Some(format!("{workload} belongs to the KeycloakInstance {other}, or has been taken over by it."))
            }
            None => service::refusal(instance, &workload, &old, service.as_ref())
                .or(unpaused_operator(client, &workload).await?),
        };

        let other_setting = old.why_not_join(&new);
        Ok(Some(Self { workload, marks, service, pods: Vec::new(), other_setting, refusal, helm_warning: None }))
    }

    /// What keeps the takeover from beginning. A pod on a lost node could not be stopped.
    pub fn obstacle(&self, evidence: &Evidence) -> Option<Obstacle> {
        let lost = self.pods.iter().find(|pod| evidence.is_lost(pod));
        let lost = lost.and_then(|pod| Some(format!("Pod {} {}", pod.name_any(), evidence.diagnosis(pod)?)));
        let refusal = self.refusal.as_ref().map(|why| Obstacle::new(Reason::Conflict, why));
        refusal.or(lost.map(|why| Obstacle::new(Reason::NodeLost, why)))
    }

    /// Whether the takeover is refused before it began. The state machine then does not see the workload.
    pub fn is_refused(&self, instance: &Instance) -> bool {
        let hands_back = instance.spec.take_over.as_ref().is_some_and(|it| it.hand_back);
        self.refusal.is_some() && self.marks.replicas.is_none() && !hands_back
    }

    /// Returns the old workload as the state machine sees it.
    pub fn observed(&self, instance: &Instance, holder: Option<&Pod>, now: Timestamp) -> OldWorkload {
        let (workload, spec) = (&self.workload, instance.spec);
        let image = old_workload::server_in(&workload.pod()).image.unwrap_or_default();
        let stated = spec.database.as_ref().and_then(|database| Version::parse(database.existing_version.as_ref()?));
        let servers = holder.and_then(|holder| holder.annotations().get(HOLDER_SERVERS));
        let is_behind_holder =
            servers.is_some_and(|list| self.pods.iter().filter_map(ResourceExt::uid).any(|it| list.contains(&it)));
        OldWorkload {
            name: workload.to_string(),
            version: Release::of_image(&image, None, false).version.or(stated).unwrap_or(Version::new(0, 0, 0)),
            other_setting: self.other_setting.clone(),
            replicas: workload.spec.replicas,
            replicas_before: self.marks.replicas.map(|replicas| replicas.before),
            was_scaled_up: self.marks.scaled_up_by(workload).is_some(),
            // A Deployment makes its pods through a ReplicaSet, which may lag behind it.
            observed: workload.status.observed_generation >= workload.metadata.generation
                && (workload.spec.replicas > 0 || workload.status.replicas == 0),
            pods: self.pods.len() as u32,
            serving: self.serving().count() as u32,
            service: match service::target(instance, self.service.as_ref(), now) {
                ServiceTarget::OwnPods if is_behind_holder => ServiceTarget::Switching,
                target => target,
            },
            hand_back: spec.take_over.as_ref().is_some_and(|it| it.hand_back),
        }
    }

    fn serving(&self) -> impl Iterator<Item = &Pod> {
        self.pods.iter().filter(|pod| diagnosis::is_ready(pod) && pod.metadata.deletion_timestamp.is_none())
    }

    /// The old pods that the holder may use. They may not finish their requests when they are stopped, so the holder
    /// leaves them a moment before.
    pub fn upstreams(&self, instance: &Instance, plan: Option<&TakeoverPlan>, now: Timestamp) -> Vec<Upstream> {
        let is_stopping = plan.is_some_and(|plan| plan.replicas_before.is_some());
        let soon = now + service::LAST_REQUESTS;
        if is_stopping && service::target(instance, self.service.as_ref(), soon) == ServiceTarget::OwnPods {
            return Vec::new();
        }
        let upstream = |pod: &Pod| {
            let address = pod.status.as_ref()?.pod_ip.as_ref()?.parse().ok()?;
            Some(Upstream { container: pod.uid()?, address, ready_path: None })
        };
        self.serving().filter_map(upstream).collect()
    }

    /// Keeps an uninstall of the Helm release from deleting what the instance needs. Call it before anything moves.
    pub async fn keep_from_helm(&mut self, context: &Context, instance: &Instance<'_>) -> kube::Result<()> {
        self.helm_warning =
            helm::keep_the_rest(&context.cluster.0, &self.workload, instance.service_name()).await?.err();
        Ok(())
    }

    pub async fn carry_out(&self, context: &Context, instance: &Instance<'_>, plan: &TakeoverPlan) -> kube::Result<()> {
        let (workload, key) = (&self.workload, &instance.key);
        let marks = self.marks.after(plan, workload, self.service.as_ref());
        if marks != self.marks || plan.replicas != workload.spec.replicas {
            // With this label, the operator's watch sees changes to the workload.
            let label = plan.replicas_before.map(|_| &key.name);
            let patch = json!({
                "metadata": {
                    "resourceVersion": workload.metadata.resource_version,
                    "labels": {INSTANCE_LABEL: label},
                    "annotations": marks.as_annotation(),
                },
                "spec": {"replicas": plan.replicas},
            });
            let params = PatchParams { field_manager: Some(OPERATOR.into()), ..PatchParams::default() };
            let api = Workload::api(&context.cluster.0, &key.namespace, workload.kind);
            api.patch(workload.name(), &params, &Patch::Merge(patch)).await?;
        }
        let Some(live) = &self.service else { return Ok(()) };
        let changed = match (plan.selects_own_pods, &marks.service) {
            (true, _) => service::for_own_pods(instance, workload, live, Timestamp::now()),
            (false, before) => before.as_ref().and_then(|before| service::as_before(instance, live, before)),
        };
        if let Some(changed) = changed {
            let params = PostParams { field_manager: Some(OPERATOR.into()), ..PostParams::default() };
            context.cluster.api(key).replace(&live.name_any(), &params, &changed).await?;
        }
        Ok(())
    }

    /// Whether the Service still selects the old pods. Until it is switched, the instance does not write it as a child.
    pub fn keeps_service(&self, instance: &Instance) -> bool {
        self.service.as_ref().is_some_and(|service| !service::selects_own_pods(instance, service))
    }

    /// A message for people, if someone else has started the workload since it was taken over.
    pub fn scaled_up(&self) -> Option<String> {
        let (workload, manager) = (&self.workload, self.marks.scaled_up_by(&self.workload)?);
        Some(format!(
            "{workload} was scaled up again by {manager}, and the operator scales it back to zero. Remove it from what \
             manages it, or set spec.takeOver.handBack to go back to it."
        ))
    }

    /// Whether the workload has more replicas now than the operator last left it.
    pub fn is_newly_scaled_up(&self) -> bool {
        self.marks.is_exceeded(&self.workload)
    }
}

pub fn nothing_to_hand_back_to(TakeOver { kind, name, .. }: &TakeOver) -> Obstacle {
    Obstacle::new(Reason::InvalidSpec, format!("{kind} {name} does not exist any more. Remove spec.takeOver."))
}

pub fn set_condition(summary: &mut Summary, takeover: Option<&Takeover>, observed: &states::Observation) {
    let Some((takeover, old)) = takeover.zip(observed.old_workload.as_ref()) else {
        return summary.flag(TAKEN_OVER, None);
    };
    let (name, is_done) = (&old.name, observed.to_take_over().is_none());
    let (truth, reason, message) = match (takeover.scaled_up(), &takeover.helm_warning) {
        (Some(message), _) => (is_done && old.is_stopped(), SCALED_UP_AGAIN, message),
        _ if !is_done || !old.is_stopped() => (false, "OldWorkloadRuns", format!("{name} has not been replaced.")),
        (None, Some(warning)) => (true, HELM_RELEASE_NOT_KEPT, warning.clone()),
        (None, None) => (true, "OldWorkloadStopped", format!("{name} has no pods, and can be removed.")),
    };
    summary.set(TAKEN_OVER, truth, reason, &message);
}

/// Returns a refusal if the official operator still manages the workload, since it would undo each step.
async fn unpaused_operator(client: &kube::Client, workload: &Workload) -> kube::Result<Option<String>> {
    let Some(owner) = workload.official_owner() else { return Ok(None) };
    let kind = TypeMeta { api_version: owner.api_version.clone(), kind: owner.kind.clone() };
    let Ok(kind) = kube::core::GroupVersionKind::try_from(kind) else { return Ok(None) };
    let api =
        Api::<DynamicObject>::namespaced_with(client.clone(), workload.namespace(), &ApiResource::from_gvk(&kind));
    let is_active = |it: &DynamicObject| it.annotations().get(OFFICIAL_PAUSE).is_none_or(|value| value != "true");
    Ok(api.get_opt(&owner.name).await?.filter(is_active).map(|_| {
        format!(
            "The official operator still manages {workload}. Pause it: kubectl -n {} annotate keycloaks.k8s.keycloak.org {} {OFFICIAL_PAUSE}=true",
            workload.namespace(),
            owner.name
        )
    }))
}
