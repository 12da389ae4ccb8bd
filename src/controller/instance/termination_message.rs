//! A termination message holds 2 to 4 KiB. One stack trace from a server's shutdown can fill that, and so can
//! Keycloak's compatibility metadata.

use std::time::Duration;

use k8s_openapi::api::core::v1::Pod;
use kube::api::LogParams;
use kube::{Api, ResourceExt};
use states::Guard;
use tokio::time::timeout;

use super::diagnosis::CAUSE;
use super::render::{SERVER, guard_of};

const LINES: i64 = 300;
/// The log comes from the node, which may be gone.
const PATIENCE: Duration = Duration::from_secs(3);

/// Completes the termination message from the pod's log, if the log can be read.
pub async fn complete(api: &Api<Pod>, pod: &mut Pod) -> Option<()> {
    let name = pod.name_any();
    let has_metadata = guard_of(&pod.metadata).is_some_and(|(guard, _)| guard == Guard::CompatibilityCheck);
    let status = pod.status.as_mut()?;
    // In a rehearsal, the server is an init container.
    let mut containers = status.container_statuses.iter_mut().chain(&mut status.init_container_statuses).flatten();
    let server = containers.find(|container| container.name == SERVER && !container.ready)?;
    let (previous, end) = match server.state.as_mut()?.terminated.as_mut() {
        Some(end) => (false, end),
        None => (true, server.last_state.as_mut()?.terminated.as_mut()?),
    };
    let params = LogParams { container: Some(SERVER.into()), previous, tail_lines: Some(LINES), ..Default::default() };
    let log = async || timeout(PATIENCE, api.logs(&name, &params)).await.ok()?.ok();
    if end.exit_code != 0 {
        let message = end.message.as_mut().filter(|message| !message.contains(CAUSE))?;
        *message = log().await.filter(|log| log.contains(CAUSE))?;
    } else if has_metadata {
        let log = log().await?;
        end.message.get_or_insert_default().push_str(&log);
    }
    Some(())
}
