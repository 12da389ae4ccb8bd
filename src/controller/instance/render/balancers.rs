//! What the proxies in front need, so that no request fails while pods come and go.

use std::collections::BTreeMap;
use std::time::Duration;

use k8s_openapi::api::core::v1::{Lifecycle, PodTemplateSpec};
use serde_json::json;

use super::pod::SERVER;
use super::{Instance, typed};
use crate::api::instance::ServiceType;
use crate::api::integration::HttpRoute;

/// Requests go on arriving until every node has dropped a pod's endpoint.
pub const ENDPOINT_DELAY: Duration = Duration::from_secs(5);
const USUAL_BALANCER_DELAY: Duration = Duration::from_secs(45);
/// What Kubernetes' own grace period leaves for Keycloak's shutdown.
const SHUTDOWN_TIME: Duration = Duration::from_secs(25);
/// Added to a route's timeout, for a request that has waited and is then slow to answer.
const ANSWER_TIME: Duration = Duration::from_mins(5);
/// The Gateway API allows five digits.
const LONGEST_ROUTE_TIMEOUT: u64 = 99_999;

/// The annotations with which ingress controllers wait longer than their 15 to 60 s, and the unit that each wants.
const TIMEOUT_ANNOTATIONS: [(&str, &str); 6] = [
    ("nginx.ingress.kubernetes.io/proxy-read-timeout", ""),
    ("nginx.ingress.kubernetes.io/proxy-send-timeout", ""),
    ("haproxy.org/timeout-server", "s"),
    ("haproxy-ingress.github.io/timeout-server", "s"),
    ("haproxy.router.openshift.io/timeout", "s"),
    ("projectcontour.io/response-timeout", "s"),
];

pub(super) fn sleep_before_stop(time: Duration) -> Lifecycle {
    typed(json!({"preStop": {"exec": {"command": ["sleep", time.as_secs().to_string()]}}}))
}

impl Instance<'_> {
    /// How long a load balancer gets to notice a new or leaving pod. The delay lengthens an outage if no other pod
    /// takes over, so there the default is zero.
    pub fn balancer_delay(&self) -> Duration {
        let spec = self.spec;
        let is_public = spec.hostname.is_some() || spec.service.type_ == Some(ServiceType::LoadBalancer);
        let is_relieved = spec.replicas > 1 && self.holds_requests();
        let usual = if is_public && is_relieved { USUAL_BALANCER_DELAY } else { Duration::ZERO };
        spec.service.balancer_delay.map_or(usual, |span| span.0)
    }

    pub(super) fn holds_requests(&self) -> bool {
        let is_set = self.spec.options.iter().any(|option| option.name == "proxy-trusted-addresses");
        self.spec.upgrade.hold_requests.unwrap_or(!is_set)
    }

    /// Lets a pod that has left the Service go on serving. The user's own hook and grace period win.
    pub(super) fn wait_for_balancers(&self, template: &mut PodTemplateSpec) {
        let (pod, delay) = (template.spec.get_or_insert_default(), self.balancer_delay());
        let has_our_hook =
            |lifecycle: &&mut Lifecycle| lifecycle.pre_stop == sleep_before_stop(ENDPOINT_DELAY).pre_stop;
        let server = pod.containers.iter_mut().find(|container| container.name == SERVER && !delay.is_zero());
        if let Some(lifecycle) = server.and_then(|server| server.lifecycle.as_mut()).filter(has_our_hook) {
            let needed = (ENDPOINT_DELAY + delay + SHUTDOWN_TIME).as_secs().cast_signed();
            let grace = Duration::from_secs(pod.termination_grace_period_seconds.get_or_insert(needed).unsigned_abs());
            let sleep = grace.saturating_sub(SHUTDOWN_TIME).clamp(ENDPOINT_DELAY, ENDPOINT_DELAY + delay);
            lifecycle.pre_stop = sleep_before_stop(sleep).pre_stop;
        }
    }

    /// The default timeout of a route, in seconds. `None` if requests never wait.
    fn usual_route_timeout(&self) -> Option<u64> {
        self.holds_requests().then(|| (self.spec.upgrade.hold_timeout() + ANSWER_TIME).as_secs())
    }

    pub(super) fn http_route_timeout(&self, route: &HttpRoute) -> Option<String> {
        let given = route.request_timeout.map(|span| span.0.as_secs());
        let seconds = given.or(self.usual_route_timeout()).filter(|&seconds| seconds > 0)?;
        Some(format!("{}s", seconds.min(LONGEST_ROUTE_TIMEOUT)))
    }

    pub(super) fn ingress_timeouts(&self) -> BTreeMap<String, String> {
        let annotations =
            |seconds| TIMEOUT_ANNOTATIONS.map(|(name, unit)| (name.to_owned(), format!("{seconds}{unit}")));
        self.usual_route_timeout().into_iter().flat_map(annotations).collect()
    }
}
