//! What the holder needs from the operator: the list of servers, and one connection to prove itself with.

use std::net::SocketAddr;
use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use kube::api::{Patch, PatchParams};
use serde_json::json;
use states::{Outcome, Plan};

use super::observe::World;
use super::render::{self, HOLDER_SERVERS, Instance, MANAGEMENT_PORT};
use crate::holder::CAUGHT_UP;
use crate::runtime::Context;
use crate::runtime::cluster::ignore_missing;

const PROBE_TIMEOUT: Duration = Duration::from_secs(2);

pub async fn supply(context: &Context, instance: &Instance<'_>, world: &World, plan: &Plan) -> kube::Result<()> {
    let Some((holder, pod)) = world.holder() else { return Ok(()) };
    let old = world.takeover.as_ref().map(|it| it.upstreams(instance, plan.takeover.as_ref(), Timestamp::now()));
    let servers = render::holder_servers(&world.pods, old.unwrap_or_default());
    if pod.annotations().get(HOLDER_SERVERS) != Some(&servers) {
        let patch = Patch::Merge(json!({"metadata": {"annotations": {HOLDER_SERVERS: servers}}}));
        ignore_missing(
            context.cluster.api::<Pod>(&instance.key).patch(&holder.name, &PatchParams::default(), &patch).await,
        )?;
    }
    if holder.outcome == Outcome::Running {
        probe(pod, instance, world).await;
    }
    Ok(())
}

/// The holder becomes ready once a server's answer has passed through it. What the answer says does not matter.
async fn probe(holder: &Pod, instance: &Instance<'_>, world: &World) -> Option<()> {
    let of_server =
        world.pods.iter().filter(|pod| render::guard_of(&pod.metadata).is_none()).find_map(render::web_port_of);
    // A workload that is taken over has the ports of the spec.
    let (scheme, port) = of_server.unwrap_or((instance.web_ports()[0].scheme, instance.container_port()));
    ask(holder, scheme, port, "/").await.map(drop)
}

/// Whether no request waits in the holder any more. `None` if the holder does not answer.
pub async fn has_caught_up(holder: &Pod) -> Option<bool> {
    Some(ask(holder, "http", MANAGEMENT_PORT.try_into().ok()?, CAUGHT_UP).await?.is_success())
}

async fn ask(holder: &Pod, scheme: &str, port: u16, path: &str) -> Option<reqwest::StatusCode> {
    let address = SocketAddr::new(holder.status.as_ref()?.pod_ip.as_ref()?.parse().ok()?, port);
    let client = reqwest::Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none()).tls_certs_only([]);
    let request = client.timeout(PROBE_TIMEOUT).build().ok()?.head(format!("{scheme}://{address}{path}"));
    Some(request.send().await.ok()?.status())
}
