//! A Keycloak that something else runs: the official operator, a Helm chart or plain manifests. `export --workload` and
//! the takeover both read it through this.

mod bitnami;
mod command_line;
pub mod helm;
mod settings;
mod sources;

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{Container, Pod, PodSpec, PodTemplateSpec, Service, ServicePort};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{LabelSelector, OwnerReference};
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use kube::api::{ApiResource, DynamicObject, GroupVersionKind, ListParams, ObjectMeta};
use kube::core::Selector;
use kube::{Api, Client, ResourceExt};
use serde::Deserialize;

pub use self::bitnami::in_official_image;
pub use self::settings::{Origin, Setting, Settings};
#[cfg(test)]
pub use self::sources::Source;
pub use self::sources::Sources;
use crate::api::takeover::WorkloadKind;

/// The official operator leaves a Keycloak resource alone while it has this annotation.
pub const OFFICIAL_PAUSE: &str = "operator.keycloak.org/pause";

/// What a StatefulSet and a Deployment have in common.
#[derive(Clone, Deserialize)]
pub struct Workload {
    pub kind: WorkloadKind,
    pub metadata: ObjectMeta,
    pub spec: WorkloadSpec,
    #[serde(default)]
    pub status: WorkloadStatus,
}

#[derive(Clone, Deserialize)]
pub struct WorkloadSpec {
    #[serde(default)]
    pub replicas: u32,
    pub selector: LabelSelector,
    pub template: PodTemplateSpec,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct WorkloadStatus {
    pub observed_generation: Option<i64>,
    pub replicas: u32,
}

impl Workload {
    pub fn api(client: &Client, namespace: &str, kind: WorkloadKind) -> Api<DynamicObject> {
        let resource = ApiResource::from_gvk(&GroupVersionKind::gvk("apps", "v1", &kind.to_string()));
        Api::namespaced_with(client.clone(), namespace, &resource)
    }

    pub async fn get(client: &Client, namespace: &str, kind: WorkloadKind, name: &str) -> kube::Result<Option<Self>> {
        let found = Self::api(client, namespace, kind).get_opt(name).await?;
        found
            .map(|object| serde_json::from_value(serde_json::json!(object)))
            .transpose()
            .map_err(kube::Error::SerdeError)
    }

    /// Those that run or may yet. A selector can match the pods of others too.
    pub async fn pods(&self, client: &Client) -> kube::Result<Vec<Pod>> {
        let selector = Selector::try_from(self.spec.selector.clone()).unwrap_or_default();
        let pods = Api::<Pod>::namespaced(client.clone(), self.namespace());
        let is_owner = |owner: &OwnerReference| match self.kind {
            WorkloadKind::StatefulSet => Some(&owner.uid) == self.metadata.uid.as_ref(),
            WorkloadKind::Deployment => {
                owner.kind == "ReplicaSet" && owner.name.rsplit_once('-').is_some_and(|(name, _)| name == self.name())
            }
        };
        let running =
            ListParams::default().labels_from(&selector).fields("status.phase!=Failed,status.phase!=Succeeded");
        Ok(pods.list(&running).await?.into_iter().filter(|pod| pod.owner_references().iter().any(is_owner)).collect())
    }

    pub fn name(&self) -> &str {
        self.metadata.name.as_deref().unwrap_or_default()
    }

    pub fn namespace(&self) -> &str {
        self.metadata.namespace.as_deref().unwrap_or_default()
    }

    pub fn pod(&self) -> PodSpec {
        self.spec.template.spec.clone().unwrap_or_default()
    }

    pub fn pod_labels(&self) -> BTreeMap<String, String> {
        self.spec.template.metadata.clone().and_then(|metadata| metadata.labels).unwrap_or_default()
    }

    /// The official operator's resource that it was made for.
    pub fn official_owner(&self) -> Option<&OwnerReference> {
        let mut owners = self.metadata.owner_references.iter().flatten();
        owners.find(|owner| owner.kind == "Keycloak" && owner.api_version.starts_with("k8s.keycloak.org/"))
    }

    /// The port of its pods that this port of a Service leads to.
    pub fn target_of(&self, port: &ServicePort) -> Option<i32> {
        match &port.target_port {
            None => Some(port.port),
            Some(IntOrString::Int(number)) => Some(*number),
            Some(IntOrString::String(name)) => {
                let mut ports = self.pod().containers.into_iter().flat_map(|it| it.ports.unwrap_or_default());
                ports.find(|port| port.name.as_ref() == Some(name)).map(|port| port.container_port)
            }
        }
    }

    /// Each scheme that it serves through `service`, with the Service's port for that.
    pub fn web_ports(&self, service: &Service, settings: &Settings) -> Vec<(&'static str, i32)> {
        let ports = || service.spec.iter().flat_map(|spec| spec.ports.iter().flatten());
        let through_service = |(scheme, served): (&'static str, i32)| {
            ports().find(|port| self.target_of(port) == Some(served)).map(|port| (scheme, port.port))
        };
        settings.web_ports().into_iter().filter_map(through_service).collect()
    }
}

impl std::fmt::Display for Workload {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {}", self.kind, self.name())
    }
}

/// The container that runs Keycloak.
pub fn server_in(pod: &PodSpec) -> Container {
    let has_options = |it: &&Container| it.env.iter().flatten().any(|variable| variable.name.starts_with("KC_"));
    let has_image = |it: &&Container| it.image.as_ref().is_some_and(|image| image.contains("keycloak"));
    let all = || pod.containers.iter();
    let found = all().find(|it| it.name == "keycloak").or(all().find(has_options)).or(all().find(has_image));
    found.or(pod.containers.first()).cloned().unwrap_or_default()
}

pub fn selector_of(service: &Service) -> BTreeMap<String, String> {
    service.spec.as_ref().and_then(|spec| spec.selector.clone()).unwrap_or_default()
}

/// Whether `labels` match a Service's selector. An empty selector matches nothing.
pub fn selects(selector: &BTreeMap<String, String>, labels: &BTreeMap<String, String>) -> bool {
    !selector.is_empty() && selector.iter().all(|(name, value)| labels.get(name) == Some(value))
}
