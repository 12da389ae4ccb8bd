//! Looks out for drift and for a server that has stopped answering, within one budget of requests for each server.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::{Instant, sleep_until};

use super::Realms;
use crate::api::Key;
use crate::engine::io::read::newest_event;
use crate::engine::io::reconcile::Snapshot;
use crate::engine::model::address::Address;
use crate::keycloak::Server;
use crate::runtime::queue::Task;

/// How often admin events are polled. With the reconcile that follows, a console edit is undone within 10 s.
const LOOK_AT_EVENTS: Duration = Duration::from_secs(7);
/// What each idle request takes from its server's budget.
const PACE: Duration = Duration::from_millis(450);

/// What the last reconcile saw.
#[derive(Clone)]
pub struct DriftCheck {
    server: Arc<Server>,
    realm: String,
    /// `None` if the realm records no admin events.
    newest_event: Option<String>,
    compare_at: Instant,
    compare_cost: usize,
}

/// For each server, the time up to which its budget is spent.
#[derive(Default)]
pub struct Budget(Mutex<HashMap<String, Instant>>);

impl Budget {
    /// Books `requests` on the server's budget, and returns when they may start.
    fn spend(&self, server: &Server, requests: usize) -> Instant {
        let (mut spent, now) = (self.0.lock(), Instant::now());
        spent.retain(|_, until| *until > now);
        let until = spent.entry(server.url().to_owned()).or_insert(now);
        std::mem::replace(until, *until + PACE * u32::try_from(requests).unwrap_or(1000))
    }
}

impl Realms<'_> {
    pub(super) fn start_drift_checks(&self, key: &Key, server: Arc<Server>, snapshot: &Snapshot) {
        let interval = self.context.settings.drift_interval;
        let newest_event = snapshot
            .newest_event
            .clone()
            .filter(|_| snapshot.live.value(&Address::REALM, "adminEventsEnabled") == true);
        let check = DriftCheck {
            server,
            realm: snapshot.live.realm.clone(),
            newest_event,
            compare_at: Instant::now() + interval,
            compare_cost: snapshot.cost,
        };
        self.context.queue.push_after(Task::DriftCheck(key.clone()), check.next_in());
        self.drift_checks.lock().insert(key.clone(), check);
    }

    /// Stops a realm's drift checks. Returns whether they ran, which means that the server answered last time.
    pub(super) fn stop_drift_checks(&self, key: &Key) -> bool {
        self.drift_checks.lock().remove(key).is_some()
    }

    /// Asks for a reconcile if one is due. That reconcile starts the checks again.
    pub async fn check_drift(&self, key: &Key) -> Option<Duration> {
        let check = self.drift_checks.lock().get(key).cloned()?;
        if Instant::now() >= check.compare_at {
            sleep_until(self.budget.spend(&check.server, check.compare_cost)).await;
        } else if check.newest_event.is_none() {
            return Some(check.next_in());
        } else {
            let next = Instant::now() + check.next_in();
            sleep_until(self.budget.spend(&check.server, 1)).await;
            if newest_event(&check.server, &check.realm).await.is_ok_and(|newest| newest == check.newest_event) {
                return Some(next - Instant::now());
            }
            self.budget.spend(&check.server, check.compare_cost);
        }
        self.context.queue.push(Task::Realm(key.clone()));
        None
    }
}

impl DriftCheck {
    fn next_in(&self) -> Duration {
        let until_comparison = self.compare_at - Instant::now();
        if self.newest_event.is_some() { until_comparison.min(LOOK_AT_EVENTS) } else { until_comparison }
    }
}
