//! What the operator counts as it works. Every label has a small, fixed set of values.

use std::sync::LazyLock;
use std::time::Instant;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

pub type Labels = Vec<(&'static str, String)>;

pub static METRICS: LazyLock<Metrics> = LazyLock::new(|| Metrics {
    leader: Gauge::default(),
    reconcile_seconds: Family::new_with_constructor(|| Histogram::new(exponential_buckets(0.01, 4.0, 8))),
    reconcile_errors: Family::default(),
    keycloak_requests: Family::default(),
    upgrades: Family::default(),
    drift_repairs: Counter::default(),
    rotations: Counter::default(),
});

pub struct Metrics {
    pub leader: Gauge,
    reconcile_seconds: Family<Labels, Histogram, fn() -> Histogram>,
    reconcile_errors: Family<Labels, Counter>,
    keycloak_requests: Family<Labels, Counter>,
    upgrades: Family<Labels, Counter>,
    pub drift_repairs: Counter,
    pub rotations: Counter,
}

impl Metrics {
    pub fn register(&self, registry: &mut Registry) {
        registry.register("leader", "1 on the replica that works", self.leader.clone());
        registry.register("pass_duration_seconds", "How long reconciles take", self.reconcile_seconds.clone());
        registry.register("pass_errors", "Reconciles that the API server made fail", self.reconcile_errors.clone());
        registry.register("keycloak_requests", "Requests to Keycloak's admin API", self.keycloak_requests.clone());
        registry.register("upgrades", "Changes of version that have ended or failed", self.upgrades.clone());
        registry.register("drift_repairs", "Times that a change in Keycloak was undone", self.drift_repairs.clone());
        registry.register("rotations", "Client secrets that were rotated", self.rotations.clone());
    }

    pub async fn time_reconcile<T>(&self, controller: &str, work: impl Future<Output = T>) -> T {
        let (start, outcome) = (Instant::now(), work.await);
        let controller = labels([("controller", controller)]);
        self.reconcile_seconds.get_or_create(&controller).observe(start.elapsed().as_secs_f64());
        // A rate misses the first error unless the series was there before it.
        self.reconcile_errors.get_or_create(&controller).inc_by(0);
        outcome
    }

    pub fn count_failed_reconcile(&self, controller: &str) {
        self.reconcile_errors.get_or_create(&labels([("controller", controller)])).inc();
    }

    pub fn count_keycloak_request(&self, method: &str, result: &str) {
        self.keycloak_requests.get_or_create(&labels([("method", method), ("result", result)])).inc();
    }

    pub fn count_upgrade(&self, strategy: &str, result: &str) {
        self.upgrades.get_or_create(&labels([("strategy", strategy), ("result", result)])).inc();
    }
}

/// prometheus-client writes a value as it is, and a version can come from a user's text.
pub fn labels<const N: usize>(pairs: [(&'static str, &str); N]) -> Labels {
    pairs.map(|(name, value)| (name, value.replace(['"', '\\', '\n'], "_"))).into()
}
