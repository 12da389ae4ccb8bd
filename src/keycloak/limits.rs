//! How many requests go to a server at once, and when none do. A realm in trouble does not use up the others' share.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::Instant;

use super::Error;

const MAX_IN_FLIGHT: usize = 16;
const MAX_FOR_ONE_REALM: usize = 4;
/// For all realms together whose last request has failed.
const MAX_FOR_FAILING_REALMS: usize = 2;
/// After a failure, calls fail at once for this long. A refused login waits longer, or it could lock the user out.
const REST_WHEN_UNREACHABLE: Duration = Duration::from_secs(2);
const REST_WHEN_DENIED: Duration = Duration::from_secs(10);
const LONGEST_RETRY_AFTER: Duration = Duration::from_mins(5);
const FORGET_FAILURE_AFTER: Duration = Duration::from_mins(5);

pub struct Limits {
    healthy: Arc<Semaphore>,
    failing: Arc<Semaphore>,
    realms: Mutex<HashMap<String, RealmLimits>>,
    /// A pause for all realms, during which calls fail at once.
    rest: Mutex<Option<Rest>>,
}

struct RealmLimits {
    in_flight: Arc<Semaphore>,
    /// The realm's pause after a failure. It stays set until a request works, and so marks the realm as failing.
    rest: Option<Rest>,
}

struct Rest {
    error: Error,
    until: Instant,
}

impl Rest {
    fn new(error: &Error, length: Duration) -> Self {
        Self { error: error.clone(), until: Instant::now() + length }
    }

    fn check(rest: Option<&Self>) -> Result<(), Error> {
        rest.filter(|rest| Instant::now() < rest.until).map_or(Ok(()), |rest| Err(rest.error.clone()))
    }
}

impl Default for Limits {
    fn default() -> Self {
        let [healthy, failing] = [MAX_IN_FLIGHT, MAX_FOR_FAILING_REALMS].map(|count| Arc::new(Semaphore::new(count)));
        Self { healthy, failing, realms: Mutex::default(), rest: Mutex::default() }
    }
}

impl Limits {
    /// Waits until a request for `realm` may start. It counts as in flight until the permits are dropped.
    pub async fn admit(&self, realm: &str) -> Result<[OwnedSemaphorePermit; 2], Error> {
        let own = self.with(realm, |realm| realm.in_flight.clone()).acquire_owned().await;
        let is_failing = self.with(realm, |realm| Rest::check(realm.rest.as_ref()).map(|()| realm.rest.is_some()))?;
        let shared = if is_failing { &self.failing } else { &self.healthy }.clone().acquire_owned().await;
        Rest::check(self.rest.lock().as_ref())?;
        Ok([own, shared].map(|permit| permit.expect("these semaphores are never closed")))
    }

    /// Takes note of how a request for `realm` has ended.
    pub fn record(&self, realm: &str, error: Option<&Error>) {
        let rest = |length| error.map(|error| Rest::new(error, length));
        let (of_server, of_realm) = match error {
            Some(Error::Denied(_)) => (rest(REST_WHEN_DENIED), None),
            Some(Error::Busy(wait)) => (rest(LONGEST_RETRY_AFTER.min(*wait)), None),
            Some(Error::Unreachable(_)) => (None, rest(REST_WHEN_UNREACHABLE)),
            Some(Error::BadReply(_)) => (None, rest(Duration::ZERO)),
            Some(Error::Refused { .. } | Error::TooOld(_)) | None => (None, None),
        };
        self.with(realm, |realm| realm.rest = of_realm);
        if of_server.is_some() {
            *self.rest.lock() = of_server;
        }
    }

    /// Pauses all realms if the login could not reach the server, since every request needs a token.
    pub fn record_failed_login(&self, error: &Error) {
        if matches!(error, Error::Unreachable(_)) {
            *self.rest.lock() = Some(Rest::new(error, REST_WHEN_UNREACHABLE));
        }
    }

    pub fn forget_failures(&self) {
        self.rest.lock().take();
        self.realms.lock().values_mut().for_each(|realm| realm.rest = None);
    }

    fn with<T>(&self, realm: &str, work: impl FnOnce(&mut RealmLimits) -> T) -> T {
        let mut realms = self.realms.lock();
        let has_failed = |rest: &Rest| rest.until.elapsed() < FORGET_FAILURE_AFTER;
        realms.retain(|_, it| Arc::strong_count(&it.in_flight) > 1 || it.rest.as_ref().is_some_and(has_failed));
        let new = || RealmLimits { in_flight: Arc::new(Semaphore::new(MAX_FOR_ONE_REALM)), rest: None };
        work(realms.entry(realm.to_owned()).or_insert_with(new))
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    /// As many requests for `realm` as are let in without waiting.
    fn fill(limits: &Limits, realm: &str) -> Vec<[OwnedSemaphorePermit; 2]> {
        std::iter::from_fn(|| limits.admit(realm).now_or_never()?.ok()).collect()
    }

    #[tokio::test(start_paused = true)]
    async fn requests_that_hang_or_fail_leave_room_for_other_realms() {
        let limits = Limits::default();
        let hanging = ["a", "b", "c"].map(|realm| fill(&limits, realm));
        assert_eq!((hanging[0].len(), fill(&limits, "healthy").len()), (4, 4));
        drop(hanging);

        let sick = (0..20).map(|number| number.to_string());
        sick.clone().for_each(|realm| limits.record(&realm, Some(&Error::Unreachable("504".into()))));
        assert!(limits.admit("0").await.is_err());
        tokio::time::sleep(REST_WHEN_UNREACHABLE).await;
        let hanging: Vec<_> = sick.flat_map(|realm| fill(&limits, &realm)).collect();
        assert_eq!((hanging.len(), fill(&limits, "healthy").len()), (2, 4));
    }

    #[tokio::test(start_paused = true)]
    async fn a_server_that_asks_for_time_gets_it_from_every_realm() {
        let limits = Limits::default();
        limits.record("a", Some(&Error::Busy(Duration::from_secs(20))));
        limits.record("b", None);
        tokio::time::sleep(Duration::from_secs(19)).await;
        assert!(matches!(limits.admit("b").await, Err(Error::Busy(_))));
        tokio::time::sleep(Duration::from_secs(1)).await;
        assert!(limits.admit("b").await.is_ok());
    }
}
