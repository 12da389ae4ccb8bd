//! Looks out for drift and for a server that has stopped answering, within one budget of requests for each server.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::{Instant, sleep_until};

use super::Realms;
use crate::api::Key;
use crate::keycloak::Server;
use crate::model::address::Address;
use crate::runtime::queue::Task;
use crate::sync::converge::Seen;
use crate::sync::snapshot::newest_event;

/// With the pass that follows, a console edit stands for under 10 s.
const LOOK_AT_EVENTS: Duration = Duration::from_secs(7);
/// What each idle request takes from its server's budget.
const PACE: Duration = Duration::from_millis(450);

/// What the last pass saw.
#[derive(Clone)]
pub struct Beat {
    server: Arc<Server>,
    realm: String,
    /// `None` if the realm records no admin events.
    newest_event: Option<String>,
    sweep_at: Instant,
    sweep_cost: usize,
}

/// For each server, the time up to which its budget is spent.
#[derive(Default)]
pub struct Budget(Mutex<HashMap<String, Instant>>);

impl Budget {
    /// Says when the requests may start.
    fn spend(&self, server: &Server, requests: usize) -> Instant {
        let (mut spent, now) = (self.0.lock(), Instant::now());
        spent.retain(|_, until| *until > now);
        let until = spent.entry(server.url().to_owned()).or_insert(now);
        std::mem::replace(until, *until + PACE * u32::try_from(requests).unwrap_or(1000))
    }
}

impl Realms<'_> {
    pub(super) fn start_patrol(&self, key: &Key, server: Arc<Server>, seen: &Seen) {
        let interval = self.context.settings.drift_interval;
        let newest_event =
            seen.newest_event.clone().filter(|_| seen.live.value(&Address::REALM, "adminEventsEnabled") == true);
        let beat = Beat {
            server,
            realm: seen.live.realm.clone(),
            newest_event,
            sweep_at: Instant::now() + interval,
            sweep_cost: seen.cost,
        };
        self.context.queue.push_after(Task::Patrol(key.clone()), beat.rest());
        self.beats.lock().insert(key.clone(), beat);
    }

    /// Asks for a pass if one is due. That pass starts the patrol again.
    pub async fn patrol(&self, key: &Key) -> Option<Duration> {
        let beat = self.beats.lock().get(key).cloned()?;
        if Instant::now() >= beat.sweep_at {
            sleep_until(self.budget.spend(&beat.server, beat.sweep_cost)).await;
        } else if beat.newest_event.is_none() {
            return Some(beat.rest());
        } else {
            let next = Instant::now() + beat.rest();
            sleep_until(self.budget.spend(&beat.server, 1)).await;
            if newest_event(&beat.server, &beat.realm).await.is_ok_and(|newest| newest == beat.newest_event) {
                return Some(next - Instant::now());
            }
            self.budget.spend(&beat.server, beat.sweep_cost);
        }
        self.context.queue.push(Task::Realm(key.clone()));
        None
    }
}

impl Beat {
    fn rest(&self) -> Duration {
        let until_sweep = self.sweep_at - Instant::now();
        if self.newest_event.is_some() { until_sweep.min(LOOK_AT_EVENTS) } else { until_sweep }
    }
}
