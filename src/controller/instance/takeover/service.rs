//! The Service that is taken over. Only its selector and its target ports change, so it keeps its address. Pure.

use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::api::core::v1::Service;
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use kube::ResourceExt;
use kube::api::DynamicObject;
use serde_json::Value;
use states::ServiceTarget;

use super::super::render::{ENDPOINT_DELAY, INSTANCE_LABEL, Instance, NOT_PRUNED};
use super::marks::ServiceBefore;
use crate::old_workload::{Settings, Workload, helm, selector_of, selects};

/// The time at which the Service was given the instance's selector.
const SWITCHED: &str = "k8s.bnerd.com/taken-over";
const NOT_PRUNED_BY_FLUX: (&str, &str) = ("kustomize.toolkit.fluxcd.io/prune", "disabled");
/// How long the old pods get for the requests that have reached them last.
pub const LAST_REQUESTS: Duration = Duration::from_secs(2);

pub fn selects_own_pods(instance: &Instance, service: &Service) -> bool {
    selector_of(service) == instance.selector()
}

pub fn target(instance: &Instance, service: Option<&Service>, now: Timestamp) -> ServiceTarget {
    let Some(service) = service else { return ServiceTarget::OwnPods };
    let switched = service.annotations().get(SWITCHED).and_then(|time| time.parse::<Timestamp>().ok());
    match switched {
        _ if !selects_own_pods(instance, service) => ServiceTarget::OldPods,
        Some(time) if now < time + ENDPOINT_DELAY + instance.balancer_delay() => ServiceTarget::Switching,
        _ => ServiceTarget::OwnPods,
    }
}

/// Why requests would fail if the instance took this Service over.
pub fn refusal(instance: &Instance, workload: &Workload, old: &Settings, service: Option<&Service>) -> Option<String> {
    let name = instance.service_name();
    let leads_elsewhere = format!(
        "The Service {name} does not lead to the pods of {workload}. Name the one that does in spec.service.name."
    );
    let Some(service) = service else { return Some(leads_elsewhere) };
    let selector = selector_of(service);
    if selects_own_pods(instance, service) {
        return (!service.annotations().contains_key(SWITCHED)).then_some(leads_elsewhere);
    }
    if !selects(&selector, &workload.pod_labels()) {
        return Some(leads_elsewhere);
    }
    if selects(&selector, &instance.pod_labels()) {
        return Some(format!(
            "The Service {name} would send requests to the instance's pods before they serve. Give one of the labels \
             in its selector another value in spec.labels."
        ));
    }
    let own = instance.web_ports();
    let mut served = workload.web_ports(service, old).into_iter();
    let (scheme, port) =
        served.find(|&(scheme, port)| own.iter().all(|own| (own.scheme, own.service) != (scheme, port)))?;
    Some(format!(
        "The Service {name} serves {scheme} on port {port}, and the instance would not. Set spec.service.{scheme}Port, \
         and check spec.tls."
    ))
}

/// Returns the Service switched to the instance's pods, or `None` if it selects them already.
pub fn for_own_pods(instance: &Instance, workload: &Workload, live: &Service, now: Timestamp) -> Option<Service> {
    let mut service = Some(live.clone()).filter(|live| !selects_own_pods(instance, live))?;
    let (spec, own) = (service.spec.get_or_insert_default(), instance.web_ports());
    spec.selector = Some(instance.selector());
    for port in spec.ports.iter_mut().flatten() {
        // The instance's pods have other names for their ports.
        let target =
            own.iter().find(|own| own.service == port.port).map(|own| own.container).or(workload.target_of(port));
        port.target_port = target.map(IntOrString::Int).or(port.target_port.take());
    }
    service.metadata.owner_references = None;
    service.labels_mut().insert(INSTANCE_LABEL.to_owned(), instance.key.name.clone());
    let now = now.to_string();
    let marks = NOT_PRUNED.into_iter().chain([helm::KEEP, NOT_PRUNED_BY_FLUX, (SWITCHED, &now)]);
    service.annotations_mut().extend(marks.map(|(name, value)| (name.to_owned(), value.to_owned())));
    Some(service)
}

/// Returns the Service switched back to the old pods, or `None` unless it selects the instance's pods.
pub fn as_before(instance: &Instance, live: &Service, before: &ServiceBefore) -> Option<Service> {
    let mut service = Some(live.clone()).filter(|live| selects_own_pods(instance, live))?;
    let spec = service.spec.get_or_insert_default();
    (spec.selector, spec.ports) = (Some(before.selector.clone()), Some(before.ports.clone()));
    service.metadata.owner_references = None;
    service.labels_mut().remove(INSTANCE_LABEL);
    service.annotations_mut().remove(SWITCHED);
    Some(service)
}

/// A Service that was taken over outlives the instance, and keeps its labels, its type, the names of its ports and its
/// other ports: routes and monitors depend on them. `live` loses those other ports, for the comparison.
pub fn leave_as_it_was(instance: &Instance, desired: &mut DynamicObject, live: &mut DynamicObject) {
    if !live.annotations().contains_key(SWITCHED) {
        return;
    }
    desired.metadata.owner_references = None;
    desired.labels_mut().retain(|name, _| name == INSTANCE_LABEL || instance.spec.labels.contains_key(name));
    if instance.spec.service.type_.is_none() {
        desired.data["spec"]["type"] = live.data["spec"]["type"].clone();
    }
    let present = live.data["spec"]["ports"].take();
    let mut compared = Vec::new();
    for port in desired.data["spec"]["ports"].as_array_mut().into_iter().flatten() {
        if let Some(same) = present.as_array().into_iter().flatten().find(|same| same["port"] == port["port"]) {
            port["name"] = same["name"].clone();
            compared.push(same.clone());
        }
    }
    live.data["spec"]["ports"] = Value::Array(compared);
}
