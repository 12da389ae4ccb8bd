//! Lets the standby into the Service once the holder has passed on all waiting requests. Any earlier, and callers'
//! retries would bypass the holder's pacing and hit the cold server all at once.

use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use kube::api::{Patch, PatchParams};
use serde_json::json;

use super::diagnosis::condition;
use super::holder;
use super::observe::World;
use super::render::{Instance, MAY_JOIN_SERVICE};
use crate::runtime::Context;
use crate::runtime::cluster::ignore_missing;

/// The standby joins after this long anyway: an overloaded server needs the other replicas, which only start then.
const LONGEST_CATCH_UP: Duration = Duration::from_mins(1);

pub async fn let_into_service(context: &Context, instance: &Instance<'_>, world: &World) -> kube::Result<()> {
    let Some(standby) = kept_out(world) else { return Ok(()) };
    let may_join = match (world.holder().filter(|(holder, _)| holder.has_passed()), ready_since(standby)) {
        (None, _) => true,
        (Some(_), None) => false,
        (Some((_, pod)), Some(since)) => {
            Timestamp::now() > since + LONGEST_CATCH_UP || holder::has_caught_up(pod).await != Some(false)
        }
    };
    if may_join {
        let open = Patch::Strategic(json!({"status": {"conditions": [{"type": MAY_JOIN_SERVICE, "status": "True"}]}}));
        let pods = context.cluster.api::<Pod>(&instance.key);
        ignore_missing(pods.patch_status(&standby.name_any(), &PatchParams::default(), &open).await)?;
    }
    Ok(())
}

/// Whether the standby is ready but only reachable through the holder. No watch event ends that, so it is polled.
pub fn is_catching_up(world: &World) -> bool {
    kept_out(world).and_then(ready_since).is_some()
}

fn kept_out(world: &World) -> Option<&Pod> {
    let pod = world.pod(&world.observed.standby.as_ref()?.name)?;
    let has_gate = pod.spec.as_ref()?.readiness_gates.as_ref()?.iter().any(|it| it.condition_type == MAY_JOIN_SERVICE);
    (has_gate && condition(pod, MAY_JOIN_SERVICE).is_none()).then_some(pod)
}

fn ready_since(pod: &Pod) -> Option<Timestamp> {
    Some(condition(pod, "ContainersReady").filter(|it| it.status == "True")?.last_transition_time.as_ref()?.0)
}
