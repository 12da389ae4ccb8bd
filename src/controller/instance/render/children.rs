//! The objects beside the StatefulSet that simply follow the spec.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::PodTemplateSpec;
use kube::api::{ApiResource, DynamicObject, GroupVersionKind};
use serde_json::{Value, json};

use super::addresses::{CLUSTER_PORTS, HTTP_PORT, HTTPS_PORT, MANAGEMENT_PORT};
use super::pod::server_in;
use super::{INSTANCE_LABEL, Instance, ROLE_LABEL, routes};
use crate::api::digest::digest;

/// A digest of the desired child. It reveals a field that was removed, which comparing the other fields cannot.
const DIGEST: &str = "k8s.bnerd.com/digest";
pub const SERVICE_ACCOUNT: &str = "ServiceAccount";

pub struct ChildKind {
    group: &'static str,
    kind: &'static str,
    /// What the spec wants of this kind.
    render: fn(&Instance) -> Vec<Child>,
}

#[derive(Default)]
pub(super) struct Child {
    pub name: String,
    pub labels: BTreeMap<String, String>,
    pub annotations: BTreeMap<String, String>,
    pub spec: Value,
}

pub const CHILD_KINDS: [ChildKind; 7] = [
    ChildKind { group: "", kind: SERVICE_ACCOUNT, render: service_account },
    ChildKind { group: "", kind: "Service", render: services },
    ChildKind { group: "networking.k8s.io", kind: "Ingress", render: routes::ingresses },
    ChildKind { group: "gateway.networking.k8s.io", kind: "HTTPRoute", render: routes::http_routes },
    ChildKind { group: "networking.k8s.io", kind: "NetworkPolicy", render: network_policy },
    ChildKind { group: "policy", kind: "PodDisruptionBudget", render: disruption_budget },
    ChildKind { group: "monitoring.coreos.com", kind: "ServiceMonitor", render: service_monitor },
];

impl ChildKind {
    pub fn resource(&self) -> ApiResource {
        ApiResource::from_gvk(&GroupVersionKind::gvk(self.group, "v1", self.kind))
    }

    pub fn objects(&self, instance: &Instance) -> Vec<DynamicObject> {
        let object = |Child { name, labels, mut annotations, spec }| {
            let data = if spec.is_null() { json!({}) } else { json!({"spec": spec}) };
            let mut object = DynamicObject::new(&name, &self.resource()).data(data);
            object.metadata = instance.owned(&name);
            object.metadata.labels = Some(instance.labels_with(labels));
            annotations.insert(DIGEST.to_owned(), digest(&(&object, &annotations)));
            object.metadata.annotations = Some(annotations);
            object
        };
        (self.render)(instance).into_iter().map(object).collect()
    }
}

/// Keeps the paths that cert-manager adds to the Ingress for a challenge. An apply would replace them.
pub fn keep_challenges(desired: &mut DynamicObject, live: &DynamicObject) {
    const PATHS: &str = "/spec/rules/0/http/paths";
    let is_challenge =
        |path: &&Value| path["path"].as_str().is_some_and(|path| path.starts_with("/.well-known/acme-challenge/"));
    let challenges = live.data.pointer(PATHS).and_then(Value::as_array).into_iter().flatten().filter(is_challenge);
    if let Some(Value::Array(paths)) = desired.data.pointer_mut(PATHS) {
        paths.splice(..0, challenges.cloned());
    }
}

/// Makes a Service that is created anew lead to the pods of `template`, which may be from an earlier spec. `url` is
/// the address that the status gave for them.
pub fn keep_old_ports(service: &mut DynamicObject, template: &PodTemplateSpec, url: Option<&str>) {
    let Some(Value::Array(ports)) = service.data.pointer_mut("/spec/ports") else { return };
    let is_web = |name: &str| matches!(name, "http" | "https");
    if !ports.iter().any(|port| port["name"].as_str().is_some_and(is_web)) {
        return;
    }
    let url = url.and_then(|url| reqwest::Url::parse(url).ok());
    let served = server_in(template.spec.as_ref()).into_iter().flat_map(|server| server.ports.iter().flatten());
    let old = served.filter_map(|served| {
        let name = served.name.as_deref().filter(|name| is_web(name))?;
        let told = url.as_ref().filter(|url| url.scheme() == name).and_then(|url| url.port_or_known_default());
        let desired = ports.iter().find(|port| port["name"] == name).map(|port| port["port"].clone());
        let port = told.map(Value::from).or(desired).unwrap_or(served.container_port.into());
        Some(json!({"name": name, "port": port, "targetPort": served.container_port, "protocol": "TCP"}))
    });
    *ports = old.collect();
}

impl Instance<'_> {
    fn child(&self, spec: Value) -> Child {
        Child { name: self.key.name.clone(), spec, ..Child::default() }
    }

    fn metrics_labels(&self) -> BTreeMap<String, String> {
        [(INSTANCE_LABEL.to_owned(), self.key.name.clone()), (ROLE_LABEL.to_owned(), "metrics".to_owned())].into()
    }
}

/// The servers' ServiceAccount, without rights. It stays if the spec names another, since old pods may need it.
fn service_account(instance: &Instance) -> Vec<Child> {
    vec![Child { name: instance.service_account_name(), ..Child::default() }]
}

fn services(instance: &Instance) -> Vec<Child> {
    let settings = &instance.spec.service;
    let ports = instance.web_ports().into_iter().map(
        |port| json!({"name": port.scheme, "port": port.service, "targetPort": port.container, "protocol": "TCP"}),
    );
    let main = Child {
        name: instance.service_name().to_owned(),
        annotations: settings.annotations.clone(),
        ..instance.child(json!({
            "type": settings.type_.unwrap_or_default(),
            "selector": instance.selector(),
            "ports": ports.collect::<Vec<_>>(),
        }))
    };
    // Metrics get a Service of their own, since the main Service may face the internet.
    let metrics = instance.spec.service_monitor.as_ref().map(|_| Child {
        name: format!("{}-metrics", instance.key.name),
        labels: instance.metrics_labels(),
        ..instance.child(json!({
            "clusterIP": "None",
            "selector": instance.selector(),
            "ports": [{"name": "management", "port": MANAGEMENT_PORT, "protocol": "TCP"}],
        }))
    });
    [main].into_iter().chain(metrics).chain(instance.closed_service()).collect()
}

fn network_policy(instance: &Instance) -> Vec<Child> {
    let servers = json!({"matchLabels": instance.selector()});
    let open = [HTTP_PORT, HTTPS_PORT, MANAGEMENT_PORT];
    let spec = json!({
        "podSelector": servers,
        "policyTypes": ["Ingress"],
        "ingress": [
            {"ports": open.map(|port| json!({"port": port}))},
            {"ports": CLUSTER_PORTS.map(|(_, port)| json!({"port": port})), "from": [{"podSelector": servers}]},
        ],
    });
    Vec::from_iter(instance.spec.network_policy.then(|| instance.child(spec)))
}

fn disruption_budget(instance: &Instance) -> Vec<Child> {
    let desired = instance.spec.replicas > 1 && instance.spec.pod_disruption_budget != Some(false);
    // The standby is left out: with it, the replicas of its owner would be counted on top of the StatefulSet's.
    let of_the_set = json!({"key": "statefulset.kubernetes.io/pod-name", "operator": "Exists"});
    let spec = json!({
        "selector": {"matchLabels": instance.selector(), "matchExpressions": [of_the_set]},
        "maxUnavailable": 1,
        "unhealthyPodEvictionPolicy": "AlwaysAllow",
    });
    Vec::from_iter(desired.then(|| instance.child(spec)))
}

fn service_monitor(instance: &Instance) -> Vec<Child> {
    let Some(monitor) = &instance.spec.service_monitor else { return Vec::new() };
    let spec = json!({
        "selector": {"matchLabels": instance.metrics_labels()},
        "endpoints": [{"port": "management", "path": format!("{}/metrics", instance.relative_path())}],
    });
    vec![Child { labels: monitor.labels.clone(), ..instance.child(spec) }]
}
