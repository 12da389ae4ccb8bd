//! What the operator notes on the old workload, in the write that scales it, so that the way back outlasts a crash. Pure.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{Service, ServicePort};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use serde_with::skip_serializing_none;
use states::TakeoverPlan;

use crate::api::OPERATOR;
use crate::old_workload::{Workload, selector_of, selects};

const ANNOTATION: &str = "k8s.bnerd.com/takeover";

#[skip_serializing_none]
#[derive(Clone, Default, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Marks {
    pub service: Option<ServiceBefore>,
    pub replicas: Option<Replicas>,
    scaled_up_by: Option<String>,
}

#[derive(Clone, PartialEq, Deserialize, Serialize)]
pub struct ServiceBefore {
    pub selector: BTreeMap<String, String>,
    pub ports: Vec<ServicePort>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, Serialize)]
pub struct Replicas {
    pub before: u32,
    /// What the operator last set.
    left: u32,
}

impl Marks {
    pub fn of(workload: &Workload) -> Self {
        let text = workload.metadata.annotations.as_ref().and_then(|all| all.get(ANNOTATION));
        text.and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default()
    }

    pub fn as_annotation(&self) -> Value {
        json!({ANNOTATION: json!(self).to_string()})
    }

    pub fn after(&self, plan: &TakeoverPlan, workload: &Workload, service: Option<&Service>) -> Self {
        let Some(before) = plan.replicas_before else {
            return Self { service: self.service.clone(), ..Self::default() };
        };
        let of_old_pods = service.filter(|service| selects(&selector_of(service), &workload.pod_labels()));
        let service = of_old_pods.map(|service| ServiceBefore {
            selector: selector_of(service),
            ports: service.spec.as_ref().and_then(|spec| spec.ports.clone()).unwrap_or_default(),
        });
        Self {
            service: service.or(self.service.clone()),
            replicas: Some(Replicas { before, left: plan.replicas }),
            scaled_up_by: self.scaled_up_by(workload),
        }
    }

    pub fn is_exceeded(&self, workload: &Workload) -> bool {
        self.replicas.is_some_and(|replicas| workload.spec.replicas > replicas.left)
    }

    /// The field manager that last gave it more replicas than the operator had left it.
    pub fn scaled_up_by(&self, workload: &Workload) -> Option<String> {
        if !self.is_exceeded(workload) {
            return self.scaled_up_by.clone();
        }
        let entries = workload.metadata.managed_fields.iter().flatten();
        let of_replicas =
            entries.filter(|it| it.fields_v1.as_ref().is_some_and(|it| it.0["f:spec"]["f:replicas"].is_object()));
        let others = of_replicas.filter(|entry| entry.manager.as_deref() != Some(OPERATOR));
        let manager =
            others.max_by_key(|entry| entry.time.as_ref().map(|time| time.0)).and_then(|it| it.manager.clone());
        Some(manager.unwrap_or_else(|| "a client that left no name".to_owned()))
    }
}
