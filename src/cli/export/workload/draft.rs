//! The instance for a workload, as it is put together. Pure.

use std::collections::BTreeMap;

use anyhow::ensure;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use kube::ResourceExt;
use kube::core::{Selector, SelectorExt};
use serde_json::{Value, json};

use super::found::Found;
use crate::api::reference::SecretKeyRef;
use crate::api::takeover::WorkloadKind;
use crate::old_workload::{OFFICIAL_PAUSE, Origin, Setting, Settings, selector_of};

pub const BACKUP_SIZE: &str = "10Gi";
const MAX_NAME_LENGTH: usize = 52;
const SUFFIX: &str = "-managed";

pub struct Draft {
    pub name: String,
    pub spec: Value,
    /// Literal values of the workload that belong in a Secret.
    pub secret_values: BTreeMap<String, String>,
    pub warnings: Vec<String>,
    /// The old settings that are not in the spec yet.
    pub(super) settings: Settings,
}

impl Draft {
    pub fn of(found: &Found, name: Option<&str>) -> anyhow::Result<Self> {
        let workload = &found.workload;
        let mut settings = Settings::of(&workload.pod(), &found.sources);
        let name = name.map_or_else(|| name_beside(found), str::to_owned);
        let is_taken = workload.kind == WorkloadKind::StatefulSet && name == workload.name();
        ensure!(
            !is_taken,
            "the instance's StatefulSet is named like the instance, so --instance must differ from {name}"
        );
        let spec = json!({"replicas": workload.spec.replicas.max(1), "takeOver": {"kind": workload.kind, "name": workload.name()}});
        let warnings = std::mem::take(&mut settings.unread);
        let mut draft = Self { name, spec, secret_values: BTreeMap::new(), warnings, settings };
        draft.add_service(found);
        draft.add_options(found)?;
        draft.add_image(found);
        draft.add_pod(found);
        draft.warn_of_surroundings(found);
        draft.spec.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !value.is_null()));
        if !draft.secret_values.is_empty() {
            let (secret, keys) = (draft.secret_name(), Vec::from_iter(draft.secret_values.keys().cloned()).join(", "));
            draft.warn(format!("The output holds the Secret {secret}, with {keys}. Apply it, and do not commit it."));
        }
        Ok(draft)
    }

    pub fn secret_name(&self) -> String {
        format!("{}-settings", self.name)
    }

    pub(super) fn warn(&mut self, warning: impl Into<String>) {
        self.warnings.push(warning.into());
    }

    /// The Secret that has the value already, or else the one in the output, under `key`.
    pub(super) fn in_secret(&mut self, key: &str, value: Setting) -> SecretKeyRef {
        if let Origin::Secret(at) = value.origin {
            return at;
        }
        self.secret_values.insert(key.to_owned(), value.text);
        SecretKeyRef::new(&self.secret_name(), key)
    }

    fn add_service(&mut self, found: &Found) {
        let service = &found.services[0];
        let kind = service.spec.as_ref().and_then(|spec| spec.type_.as_deref()).filter(|kind| *kind != "ClusterIP");
        self.spec["service"] = json!({"name": service.name_any(), "type": kind});
        for (scheme, port) in found.workload.web_ports(service, &self.settings) {
            self.spec["service"][format!("{scheme}Port")] = port.into();
        }
        // Change a label if the old Service would select the instance's pods before they serve.
        let label = "app.kubernetes.io/name";
        let alike = [(label, "keycloak"), ("app.kubernetes.io/instance", &self.name)];
        if selector_of(service).iter().all(|(name, value)| alike.contains(&(name, value))) {
            self.spec["labels"] = json!({label: format!("keycloak{SUFFIX}")});
        }
        for other in found.services_with_address.iter().filter(|name| **name != service.name_any()) {
            self.warn(format!(
                "The Service {other} is not taken over. Afterwards, give it the selector of the Service {}.",
                service.name_any()
            ));
        }
    }

    fn warn_of_surroundings(&mut self, found: &Found) {
        let (workload, own_label) = (&found.workload, format!("k8s.bnerd.com/instance={}", self.name));
        for policy in found.network_policies.iter().filter(|it| names_pods(&json!(it.spec), &workload.pod_labels())) {
            self.warn(format!(
                "The NetworkPolicy {} names the old pods by their labels. Make it cover pods with {own_label} too.",
                policy.name_any()
            ));
        }
        let targets = found.autoscalers.iter().map(|it| (it.name_any(), &it.spec.scale_target_ref));
        for (name, _) in targets.filter(|(_, it)| it.kind == workload.kind.to_string() && it.name == workload.name()) {
            self.warn(format!(
                "The HorizontalPodAutoscaler {name} scales the old workload. Point it at the KeycloakInstance."
            ));
        }
        if let Some(owner) = workload.official_owner() {
            self.warn(format!(
                "Pause the official operator first: kubectl -n {} annotate keycloaks.k8s.keycloak.org {} {OFFICIAL_PAUSE}=true",
                workload.namespace(),
                owner.name
            ));
        }
    }
}

/// Whether `selector` picks pods with `labels`. An empty selector does not count: it matches the new pods too.
pub(super) fn is_for(selector: &Value, labels: &BTreeMap<String, String>) -> bool {
    let selector =
        serde_json::from_value::<LabelSelector>(selector.clone()).ok().and_then(|it| Selector::try_from(it).ok());
    selector.is_some_and(|selector| selector.matches(labels) && !selector.matches(&BTreeMap::new()))
}

fn names_pods(part: &Value, labels: &BTreeMap<String, String>) -> bool {
    match part {
        Value::Object(fields) => {
            is_for(&part["podSelector"], labels) || fields.values().any(|it| names_pods(it, labels))
        }
        Value::Array(items) => items.iter().any(|it| names_pods(it, labels)),
        _ => false,
    }
}

fn name_beside(found: &Found) -> String {
    let name = found.workload.name().replace('.', "-");
    format!("{}{SUFFIX}", name[..name.len().min(MAX_NAME_LENGTH - SUFFIX.len())].trim_end_matches('-'))
}
