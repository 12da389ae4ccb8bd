//! Steady requests through a change, as applications send them.

use reqwest::blocking::{Client, RequestBuilder};

use super::*;

#[derive(Debug, Default)]
pub struct Traffic {
    pub sent: usize,
    pub failures: Vec<String>,
    /// The longest time from one good answer to the next.
    #[allow(dead_code, reason = "only the benchmark judges times")]
    pub longest_wait: Duration,
    /// When that wait began.
    #[allow(dead_code, reason = "only the benchmark judges times")]
    pub waited_since: jiff::Timestamp,
}

impl Traffic {
    #[track_caller]
    pub fn assert_none_failed(&self) {
        assert!(self.sent > 20 && self.failures.is_empty(), "{self:?}");
    }
}

/// Sends `request` every 50 ms while `work` runs: once on fresh connections, and once on one that is kept alive.
pub fn traffic(work: impl FnOnce(), request: impl Fn(&Client) -> RequestBuilder + Sync) -> [Traffic; 2] {
    let send = |client: &Client| {
        sleep(Duration::from_millis(50));
        let reply = request(client).send().and_then(|reply| reply.error_for_status()?.bytes());
        (reply.map(drop).map_err(|error| format!("{} {error:?}", jiff::Timestamp::now())), jiff::Timestamp::now())
    };
    let keeps_alive = Client::builder().no_proxy().retry(reqwest::retry::never()).timeout(Duration::from_mins(5));
    let (keeps_alive, mut kept) = (keeps_alive.build().unwrap(), Vec::new());
    let fresh = meanwhile(|| kept = meanwhile(work, || send(&keeps_alive)), || send(&HTTP));
    [fresh, kept].map(|answers| {
        let good: Vec<_> = answers.iter().filter(|(answer, _)| answer.is_ok()).map(|(_, at)| *at).collect();
        let waits = good.windows(2).map(|pair| (pair[1].duration_since(pair[0]).unsigned_abs(), pair[0]));
        let (longest_wait, waited_since) = waits.max().unwrap_or_default();
        Traffic {
            sent: answers.len(),
            longest_wait,
            waited_since,
            failures: answers.into_iter().filter_map(|(answer, _)| answer.err()).collect(),
        }
    })
}

/// The operator's own login, which writes nothing to the database.
pub fn token_request(client: &Client, url: &str, secret: &str) -> RequestBuilder {
    let form = [("grant_type", "client_credentials"), ("client_id", "keycloak-operator"), ("client_secret", secret)];
    client.post(format!("{url}/realms/master/protocol/openid-connect/token")).form(&form)
}
