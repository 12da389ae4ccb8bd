//! The holder's pod. It has the labels, the ports and the account of the old servers, so that Services, policies
//! and meshes treat it as one of them.

use k8s_openapi::api::core::v1::{Affinity, Container, Pod, PodSpec, PodTemplateSpec};
use kube::api::ObjectMeta;
use serde_json::json;
use states::Guard;

use super::super::addresses::{HTTP_PORT, HTTPS_PORT, MANAGEMENT_PORT};
use super::super::balancers::ENDPOINT_DELAY;
use super::super::pod::{SERVER, server_in};
use super::super::{Instance, NOT_EVICTED, marks, typed};
use super::{Materials, annotation_volume, mount};
use crate::holder::{self, Upstream};

/// The servers that the holder may pass connections to, as [`holder_servers`] lists them.
pub const HOLDER_SERVERS: &str = "k8s.bnerd.com/servers";

impl Instance<'_> {
    pub(super) fn holder(
        &self,
        pod: &mut PodSpec,
        metadata: &mut ObjectMeta,
        materials: &Materials,
    ) -> Result<Container, String> {
        let image = materials.operator_image()?;
        if self.sets_option("proxy-trusted-addresses") && self.spec.upgrade.hold_requests.is_none() {
            return Err("Keycloak would see its address in place of the proxy's. If proxy-trusted-addresses \
                        covers the pods' addresses, set spec.upgrade.holdRequests to true."
                .into());
        }
        *pod = PodSpec {
            containers: Vec::new(),
            init_containers: None,
            volumes: None,
            affinity: pod
                .affinity
                .take()
                .map(|all| Affinity { node_affinity: all.node_affinity, ..Affinity::default() }),
            topology_spread_constraints: None,
            automount_service_account_token: Some(false),
            termination_grace_period_seconds: Some(holder::LEAVING_TIME.as_secs() as i64),
            ..std::mem::take(pod)
        };
        let annotations = metadata.annotations.get_or_insert_default();
        annotations.insert(HOLDER_SERVERS.into(), holder_servers(materials.pods, Vec::new()));
        annotations.extend(NOT_EVICTED.map(|(name, value)| (name.to_owned(), value.to_owned())));
        let ports = [("http", HTTP_PORT), ("https", HTTPS_PORT), ("management", MANAGEMENT_PORT)];
        let mut container = typed(json!({
            "name": "holder",
            "image": image,
            "imagePullPolicy": "IfNotPresent",
            "args": [
                "hold",
                "--servers=/mnt/servers/list",
                format!("--ports={HTTP_PORT},{HTTPS_PORT}"),
                format!("--management-port={MANAGEMENT_PORT}"),
                format!("--timeout={}s", self.spec.upgrade.hold_timeout().as_secs()),
                format!("--linger={}s", (ENDPOINT_DELAY + self.balancer_delay()).as_secs()),
            ],
            "ports": ports.map(|(name, port)| json!({"name": name, "containerPort": port})),
            "readinessProbe": {"httpGet": {"path": "/", "port": "management"}, "periodSeconds": 1, "timeoutSeconds": 5, "failureThreshold": 5},
            // A quota may require requests and limits for both CPU and memory.
            "resources": {"requests": {"cpu": "50m", "memory": "32Mi"}, "limits": {"cpu": "1", "memory": "256Mi"}},
            "terminationMessagePolicy": "FallbackToLogsOnError",
            "securityContext": {"allowPrivilegeEscalation": false, "readOnlyRootFilesystem": true, "capabilities": {"drop": ["ALL"]}},
        }));
        mount(pod, &mut container, "/mnt/servers", annotation_volume("servers", &[("list", HOLDER_SERVERS)]));
        Ok(container)
    }
}

/// Gives the holder a server's resources, for a namespace that refuses the holder's own.
pub fn with_resources_of(template: &PodTemplateSpec, mut holder: Pod) -> Pod {
    for container in holder.spec.iter_mut().flat_map(|pod| &mut pod.containers) {
        container.resources = server_in(template.spec.as_ref()).and_then(|server| server.resources.clone());
    }
    holder
}

/// Lists the servers for the holder. The standby is listed before it serves, so the holder finds it by itself.
pub fn holder_servers(pods: &[Pod], of_old_workload: Vec<Upstream>) -> String {
    let upstream = |pod: &Pod| {
        let status = pod.status.as_ref()?;
        let container = status.container_statuses.iter().flatten().find(|container| container.name == SERVER)?;
        container.state.as_ref()?.running.as_ref()?;
        Some(Upstream {
            container: container.container_id.clone()?,
            address: status.pod_ip.as_ref()?.parse().ok()?,
            ready_path: Some(server_in(pod.spec.as_ref())?.readiness_probe.as_ref()?.http_get.as_ref()?.path.clone()?),
        })
    };
    let may_serve = |pod: &&Pod| marks::guard_of(&pod.metadata).is_none_or(|(guard, _)| guard == Guard::Preflight);
    json!(pods.iter().filter(may_serve).filter_map(upstream).chain(of_old_workload).collect::<Vec<_>>()).to_string()
}
