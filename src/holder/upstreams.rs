//! Which servers are ready. The holder asks them itself: the kubelet and the endpoints would take seconds longer.

use std::collections::BTreeMap;
use std::net::{IpAddr, SocketAddr};
use std::path::Path;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::sync::watch;
use tokio::task::{AbortHandle, JoinSet};
use tokio::time::sleep;

pub(super) const PERIOD: Duration = Duration::from_millis(200);
pub(super) const TIMEOUT: Duration = Duration::from_secs(3);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Upstream {
    /// Tells a restarted server from the one before it.
    pub container: String,
    pub address: IpAddr,
    pub ready_path: String,
}

/// Keeps `ready` in step with the servers that `file` lists.
pub(super) async fn follow(file: &Path, port: u16, ready: &watch::Sender<Vec<IpAddr>>) -> anyhow::Result<()> {
    let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).redirect(reqwest::redirect::Policy::none());
    let http = http.pool_max_idle_per_host(0).timeout(TIMEOUT).build()?;
    let (mut tasks, mut known) = (JoinSet::new(), BTreeMap::<Upstream, (AbortHandle, watch::Receiver<bool>)>::new());
    loop {
        if let Some(listed) =
            std::fs::read(file).ok().and_then(|list| serde_json::from_slice::<Vec<Upstream>>(&list).ok())
        {
            known.extract_if(.., |server, _| !listed.contains(server)).for_each(|(_, (task, _))| task.abort());
            for server in listed {
                let url = format!("http://{}{}", SocketAddr::new(server.address, port), server.ready_path);
                known.entry(server).or_insert_with(|| {
                    let (tell, is_ready) = watch::channel(false);
                    (tasks.spawn(ask(http.clone(), url, tell)), is_ready)
                });
            }
        }
        let now: Vec<_> =
            known.iter().filter(|(_, (_, is_ready))| *is_ready.borrow()).map(|(it, _)| it.address).collect();
        ready.send_if_modified(|before| std::mem::replace(before, now) != *before);
        sleep(PERIOD / 8).await;
    }
}

/// Ends when the server has closed its port. The list may be stale by then, and the address another pod's.
async fn ask(http: reqwest::Client, url: String, is_ready: watch::Sender<bool>) {
    let mut has_answered = false;
    loop {
        let reply = http.get(&url).send().await;
        is_ready.send_replace(reply.as_ref().is_ok_and(|reply| reply.status().is_success()));
        match reply {
            Ok(_) => has_answered = true,
            Err(error) if has_answered && error.is_connect() && !error.is_timeout() => return,
            Err(_) => {}
        }
        sleep(PERIOD).await;
    }
}
