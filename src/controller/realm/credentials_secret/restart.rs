//! Rolls the workloads that read a client's Secret.

use kube::Api;
use kube::api::{ApiResource, DynamicObject, GroupVersionKind, Patch, PatchParams};
use serde_json::json;

use crate::api::client::{KeycloakClient, WorkloadRef};
use crate::api::status::WARNING;
use crate::api::stored::Stored;
use crate::api::{Key, OPERATOR};
use crate::runtime::Context;

const RESTARTED_AT: &str = "k8s.bnerd.com/restarted-at";

/// Restarts the workloads by annotating them with `time`. The same `time` again restarts nothing.
pub async fn roll(context: &Context, client: &Stored<KeycloakClient>, time: &str) -> kube::Result<()> {
    for workload in workloads(client) {
        if annotate(context, client, workload, time, false).await? {
            let message =
                format!("The {} {} is restarted, since the Secret has changed.", workload.kind, workload.name);
            context.cluster.emit_event(client, false, "Restarted", &message).await;
        } else {
            context.cluster.emit_event(client, true, "NotRestarted", &missing(workload)).await;
        }
    }
    Ok(())
}

/// Returns a warning for each workload that does not exist. Only checks after an edit, or while there is a warning.
pub async fn missing_workloads(context: &Context, client: &Stored<KeycloakClient>) -> Vec<String> {
    let is_due = client.summary().observed_generation != client.metadata.generation || client.summary().is(WARNING);
    let mut warnings = Vec::new();
    for workload in workloads(client).iter().filter(|_| is_due) {
        let exists = annotate(context, client, workload, "", true).await;
        warnings.extend(matches!(exists, Ok(false)).then(|| missing(workload)));
    }
    warnings
}

pub fn workloads(client: &Stored<KeycloakClient>) -> &[WorkloadRef] {
    let secret = client.spec.as_ref().ok().and_then(|spec| spec.credentials_secret.as_ref());
    secret.and_then(|secret| secret.restart.as_deref()).unwrap_or_default()
}

fn missing(WorkloadRef { kind, name }: &WorkloadRef) -> String {
    format!("credentialsSecret.restart: the {kind} {name} does not exist, so it cannot be restarted.")
}

/// Says whether the workload exists.
///
/// Argo CD and Flux leave alone an annotation that is not in Git, as long as its field manager is not kubectl.
async fn annotate(
    context: &Context,
    client: &Stored<KeycloakClient>,
    WorkloadRef { kind, name }: &WorkloadRef,
    time: &str,
    dry_run: bool,
) -> kube::Result<bool> {
    let resource = ApiResource::from_gvk(&GroupVersionKind::gvk("apps", "v1", &kind.to_string()));
    let api = Api::<DynamicObject>::namespaced_with(context.cluster.0.clone(), &Key::of(client).namespace, &resource);
    let patch = Patch::Merge(json!({"spec": {"template": {"metadata": {"annotations": {RESTARTED_AT: time}}}}}));
    let params = PatchParams { field_manager: Some(OPERATOR.to_owned()), dry_run, ..PatchParams::default() };
    match api.patch(name, &params, &patch).await {
        Err(kube::Error::Api(refusal)) if refusal.is_not_found() => Ok(false),
        patched => patched.map(|_| true),
    }
}
