//! Leader election. The leader stops working well before its Lease can pass to another, also when
//! it is cut off from the API server or was frozen. Only each process's own clock is trusted.

use std::cell::Cell;
use std::future::poll_fn;
use std::pin::pin;
use std::task::Poll;
use std::time::Duration;

use anyhow::anyhow;
use jiff::Timestamp;
use k8s_openapi::api::coordination::v1::{Lease, LeaseSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use kube::api::{ObjectMeta, PostParams};
use kube::{Api, Client};
use tokio::time::{Instant, sleep, timeout};

use super::cluster::explain;
use crate::api::OPERATOR;

/// How long another replica must see the Lease unchanged before it takes it.
const TERM: Duration = Duration::from_secs(15);
/// How long the leader works on after it last began a renewal that succeeded.
const WORK_LIMIT: Duration = Duration::from_secs(10);
const PERIOD: Duration = Duration::from_secs(2);
const REQUEST_TIMEOUT: Duration = Duration::from_secs(3);

pub struct Election {
    api: Api<Lease>,
    identity: String,
    /// The Lease's last version, and since when it has been seen.
    seen: Option<(Option<String>, Instant)>,
}

impl Election {
    pub fn new(client: Client) -> Self {
        let host = std::env::var("HOSTNAME").unwrap_or_default();
        Self {
            api: Api::default_namespaced(client),
            identity: format!("{host}_{:08x}", rand::random::<u32>()),
            seen: None,
        }
    }

    /// Waits for the Lease, then runs `work`. It ends with an error when the Lease is in doubt.
    pub async fn lead(&mut self, work: impl Future<Output = ()>) -> anyhow::Result<()> {
        tracing::info!(identity = self.identity, "waiting for the Lease");
        let deadline = Cell::new(self.next_term().await);
        tracing::info!("leading");
        let mut renew = pin!(async {
            loop {
                sleep(PERIOD).await;
                deadline.set(self.next_term().await);
            }
        });
        let mut work = pin!(work);
        poll_fn(|task| {
            // Checked before every step of the work, by the clock: after a freeze no timer has fired yet.
            if Instant::now() >= deadline.get() {
                return Poll::Ready(Err(anyhow!("the Lease could not be renewed in time; stopping")));
            }
            let _: Poll<()> = renew.as_mut().poll(task);
            work.as_mut().poll(task).map(Ok)
        })
        .await
    }

    /// Releases the Lease, so that another replica can take over at once.
    pub async fn resign(&self) {
        let release = async {
            let mut lease = self.api.get(OPERATOR).await?;
            if lease.spec.get_or_insert_default().holder_identity.take().as_ref() == Some(&self.identity) {
                self.api.replace(OPERATOR, &PostParams::default(), &lease).await?;
            }
            kube::Result::<()>::Ok(())
        };
        if !matches!(timeout(REQUEST_TIMEOUT, release).await, Ok(Ok(()))) {
            tracing::warn!("cannot release the Lease; it will expire");
        }
    }

    /// Tries until the Lease is ours, and says until when work may go on.
    async fn next_term(&mut self) -> Instant {
        loop {
            let begun = Instant::now();
            match timeout(REQUEST_TIMEOUT, self.claim()).await {
                Ok(Ok(true)) => return begun + WORK_LIMIT,
                Ok(Ok(false)) => {}
                Ok(Err(error)) => tracing::warn!(error = explain(&error), "cannot claim the Lease"),
                Err(_) => tracing::warn!("cannot claim the Lease: the API server does not answer"),
            }
            sleep(PERIOD).await;
        }
    }

    async fn claim(&mut self) -> kube::Result<bool> {
        let found = self.api.get_opt(OPERATOR).await?;
        let version = found.as_ref().and_then(|lease| lease.metadata.resource_version.clone());
        let deleted_under_a_leader = found.is_none() && self.seen.is_some();
        let since = self.seen.take().filter(|(last, _)| *last == version).map_or_else(Instant::now, |(_, since)| since);
        self.seen = Some((version, since));

        let old = found.as_ref().and_then(|lease| lease.spec.clone()).unwrap_or_default();
        let ours = old.holder_identity.as_ref() == Some(&self.identity);
        let held = deleted_under_a_leader || old.holder_identity.as_ref().is_some_and(|holder| !holder.is_empty());
        if held && !ours && since.elapsed() < TERM {
            return Ok(false);
        }
        let now = Some(MicroTime(Timestamp::now()));
        let spec = Some(LeaseSpec {
            holder_identity: Some(self.identity.clone()),
            lease_duration_seconds: Some(TERM.as_secs() as i32),
            acquire_time: if ours { old.acquire_time } else { now.clone() },
            lease_transitions: Some(old.lease_transitions.unwrap_or(0) + i32::from(!ours)),
            renew_time: now,
            ..LeaseSpec::default()
        });
        let params = PostParams::default();
        match found {
            Some(lease) => self.api.replace(OPERATOR, &params, &Lease { spec, ..lease }).await?,
            None => {
                let metadata = ObjectMeta { name: Some(OPERATOR.to_owned()), ..ObjectMeta::default() };
                self.api.create(&params, &Lease { metadata, spec }).await?
            }
        };
        Ok(true)
    }
}
