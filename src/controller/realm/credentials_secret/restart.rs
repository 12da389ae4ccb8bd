//! Rolls the workloads that read a client's Secret.

use kube::Api;
use kube::api::{ApiResource, DynamicObject, GroupVersionKind, Patch, PatchParams};
use serde_json::json;

use crate::api::client::{KeycloakClient, WorkloadRef};
use crate::api::stored::Stored;
use crate::api::{Key, OPERATOR};
use crate::runtime::Context;

const RESTARTED_AT: &str = "k8s.bnerd.com/restarted-at";

/// With the same `time` again, nothing more is rolled.
///
/// Argo CD and Flux leave alone an annotation that is not in Git, as long as its field manager is not kubectl.
pub async fn roll(
    context: &Context,
    client: &Stored<KeycloakClient>,
    workloads: &[WorkloadRef],
    time: &str,
) -> kube::Result<()> {
    let patch = Patch::Merge(json!({"spec": {"template": {"metadata": {"annotations": {RESTARTED_AT: time}}}}}));
    let params = PatchParams { field_manager: Some(OPERATOR.to_owned()), ..PatchParams::default() };
    for WorkloadRef { kind, name } in workloads {
        let resource = ApiResource::from_gvk(&GroupVersionKind::gvk("apps", "v1", kind.into()));
        let api =
            Api::<DynamicObject>::namespaced_with(context.cluster.0.clone(), &Key::of(client).namespace, &resource);
        let (is_missing, reason, what) = match api.patch(name, &params, &patch).await {
            Ok(_) => (false, "Restarted", "is restarted, since the Secret has changed."),
            Err(kube::Error::Api(refusal)) if refusal.is_not_found() => {
                (true, "NotRestarted", "does not exist. Correct spec.credentialsSecret.restart.")
            }
            Err(error) => return Err(error),
        };
        context.cluster.announce(client, is_missing, reason, &format!("The {} {name} {what}", resource.kind)).await;
    }
    Ok(())
}
