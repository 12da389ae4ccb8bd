//! The kubelet keeps 2 KiB of a crashed server's log, which one stack trace from its shutdown can fill.

use std::time::Duration;

use k8s_openapi::api::core::v1::Pod;
use kube::api::LogParams;
use kube::{Api, ResourceExt};
use tokio::time::timeout;

use super::diagnosis::CAUSE;
use super::render::SERVER;

const LINES: i64 = 300;
/// The log comes from the node, which may be gone.
const PATIENCE: Duration = Duration::from_secs(3);

/// Puts more of the log in place of a termination message that lacks the cause, if it can be had.
pub async fn complete(api: &Api<Pod>, pod: &mut Pod) -> Option<()> {
    let name = pod.name_any();
    let containers = pod.status.as_mut()?.container_statuses.as_mut()?;
    let server = containers.iter_mut().find(|container| container.name == SERVER && !container.ready)?;
    let (previous, end) = match server.state.as_mut()?.terminated.as_mut() {
        Some(end) => (false, end),
        None => (true, server.last_state.as_mut()?.terminated.as_mut()?),
    };
    let message = end.message.as_mut().filter(|message| !message.contains(CAUSE))?;
    let params = LogParams { container: Some(SERVER.into()), previous, tail_lines: Some(LINES), ..Default::default() };
    *message = timeout(PATIENCE, api.logs(&name, &params)).await.ok()?.ok().filter(|log| log.contains(CAUSE))?;
    Some(())
}
