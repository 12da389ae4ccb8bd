//! What pods need for the cluster around them. None of it is part of a template's digest, so it reaches the pods
//! with their next restart and causes none.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{PodAffinityTerm, PodSpec, PodTemplateSpec};
use kube::core::{Selector, SelectorExt};
use serde_json::json;

use super::addresses::CLUSTER_PORTS;
use super::{GUARD_LABEL, Instance, typed};

/// Keeps Argo CD from pruning an ownerless object, which it takes for its own if instance and application share a name.
pub const NOT_PRUNED: [(&str, &str); 2] = [
    ("argocd.argoproj.io/sync-options", "Prune=false,Delete=false"),
    ("argocd.argoproj.io/compare-options", "IgnoreExtraneous"),
];

/// Keeps Karpenter and the cluster autoscaler from evicting a pod that requests depend on.
pub const NOT_EVICTED: [(&str, &str); 2] =
    [("karpenter.sh/do-not-disrupt", "true"), ("cluster-autoscaler.kubernetes.io/safe-to-evict", "false")];

/// The holder and the standby have the servers' labels, and there may be no node without a server. So a required
/// anti-affinity does not count the pods of guards.
pub(super) fn let_guards_near(template: &mut PodTemplateSpec) {
    let terms = template.spec.as_mut().and_then(required_anti_affinity).into_iter().flatten();
    for selector in terms.filter_map(|term| term.label_selector.as_mut()) {
        let is_no_guard = typed(json!({"key": GUARD_LABEL, "operator": "DoesNotExist"}));
        selector.match_expressions.get_or_insert_default().push(is_no_guard);
    }
}

/// Lets a guard's pod share a node with the servers, which have `labels`.
pub(super) fn allow_near_servers(pod: &mut PodSpec, labels: &BTreeMap<String, String>) {
    let selects_servers = |term: &PodAffinityTerm| {
        term.label_selector.clone().and_then(|it| Selector::try_from(it).ok()).is_some_and(|it| it.matches(labels))
    };
    required_anti_affinity(pod).into_iter().for_each(|terms| terms.retain(|term| !selects_servers(term)));
}

fn required_anti_affinity(pod: &mut PodSpec) -> Option<&mut Vec<PodAffinityTerm>> {
    pod.affinity.as_mut()?.pod_anti_affinity.as_mut()?.required_during_scheduling_ignored_during_execution.as_mut()
}

impl Instance<'_> {
    /// Adds annotations for the cluster autoscaler and Istio. The user's own annotations win.
    pub(super) fn annotate_for_platform(&self, template: &mut PodTemplateSpec) {
        let volumes = template.spec.iter().flat_map(|pod| pod.volumes.iter().flatten());
        let given = self.spec.pod_template.as_ref().and_then(|given| given["spec"]["volumes"].as_array());
        let is_ours = |name: &&str| given.into_iter().flatten().all(|volume| volume["name"] != *name);
        let scratch =
            volumes.filter(|volume| volume.empty_dir.is_some()).map(|volume| volume.name.as_str()).filter(is_ours);
        let mut annotations = BTreeMap::from([(
            "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes".to_owned(),
            scratch.collect::<Vec<_>>().join(","),
        )]);
        // Bypass Istio, since the cache has its own mutual TLS. Whoever sets that option may rely on the mesh's.
        if self.is_clustered() && !self.sets_option("cache-embedded-mtls-enabled") {
            let ports = CLUSTER_PORTS.map(|(_, port)| port.to_string()).join(",");
            let exclude = |side| (format!("traffic.sidecar.istio.io/exclude{side}Ports"), ports.clone());
            annotations.extend(["Inbound", "Outbound"].map(exclude));
        }
        let own = &mut template.metadata.get_or_insert_default().annotations;
        annotations.extend(own.take().unwrap_or_default());
        *own = Some(annotations);
    }

    pub fn service_account_name(&self) -> String {
        format!("{}-server", self.key.name)
    }

    /// Keycloak reads the cluster's keys with its pod's token, so the pods get a ServiceAccount that has no rights. One that
    /// the user has chosen may have some, and its token is only mounted on request.
    pub(super) fn add_service_account(&self, template: &mut PodTemplateSpec) {
        let is_silent = |field| self.spec.pod_template.as_ref().is_none_or(|given| given["spec"][field].is_null());
        if is_silent("serviceAccountName") && is_silent("serviceAccount") {
            let pod = template.spec.get_or_insert_default();
            pod.service_account_name = Some(self.service_account_name());
            if is_silent("automountServiceAccountToken") {
                pod.automount_service_account_token = Some(true);
            }
        }
    }

    /// `None` where the cluster gives each namespace its own range of ids, and refuses others.
    pub(super) fn user_id(&self, usual: i64) -> Option<i64> {
        (!self.assigned_ids).then_some(usual)
    }
}
