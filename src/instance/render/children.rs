//! The objects beside the StatefulSet that simply follow the spec.

use std::collections::BTreeMap;

use kube::api::{ApiResource, DynamicObject, GroupVersionKind};
use serde_json::{Value, json};

use super::Instance;
use crate::runtime::digest::digest;

/// Tells that a field was removed from a child, which comparing the remaining ones cannot.
const DIGEST: &str = "k8s.bnerd.com/digest";

pub struct ChildKind {
    group: &'static str,
    kind: &'static str,
    plural: &'static str,
    /// What the spec wants of this kind.
    render: fn(&Instance) -> Vec<Child>,
}

struct Child {
    name: String,
    annotations: BTreeMap<String, String>,
    spec: Value,
}

pub const CHILD_KINDS: [ChildKind; 1] =
    [ChildKind { group: "", kind: "Service", plural: "services", render: services }];

impl ChildKind {
    pub fn resource(&self) -> ApiResource {
        ApiResource::from_gvk_with_plural(&GroupVersionKind::gvk(self.group, "v1", self.kind), self.plural)
    }

    pub fn objects(&self, instance: &Instance) -> Vec<DynamicObject> {
        let object = |Child { name, mut annotations, spec }| {
            let mut object = DynamicObject::new(&name, &self.resource()).data(json!({"spec": spec}));
            object.metadata = instance.owned(&name);
            annotations.insert(DIGEST.to_owned(), digest(&(&object, &annotations)));
            object.metadata.annotations = Some(annotations);
            object
        };
        (self.render)(instance).into_iter().map(object).collect()
    }
}

fn services(instance: &Instance) -> Vec<Child> {
    let settings = &instance.spec.service;
    let ports = instance.web_ports().into_iter().map(
        |port| json!({"name": port.scheme, "port": port.service, "targetPort": port.container, "protocol": "TCP"}),
    );
    let spec = json!({
        "type": settings.type_.unwrap_or_default(),
        "selector": instance.selector(),
        "ports": ports.collect::<Vec<_>>(),
    });
    vec![Child { name: instance.service_name().to_owned(), annotations: settings.annotations.clone(), spec }]
}
