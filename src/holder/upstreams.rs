//! Which servers are ready. The holder asks them itself: the kubelet and the endpoints would take seconds longer.

use std::collections::BTreeMap;
use std::net::{IpAddr, SocketAddr};
use std::path::Path;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::net::TcpStream;
use tokio::sync::watch;
use tokio::task::{AbortHandle, JoinSet};
use tokio::time::{sleep, timeout};

pub(super) const PERIOD: Duration = Duration::from_millis(200);
pub(super) const TIMEOUT: Duration = Duration::from_secs(3);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Upstream {
    /// Tells a restarted server from the one before it.
    pub container: String,
    pub address: IpAddr,
    /// The readiness probe's path. Without it, the server is ready while it is listed and takes connections.
    pub ready_path: Option<String>,
}

/// Keeps `ready` in step with the servers that `file` lists.
pub(super) async fn follow(
    file: &Path,
    port: u16,
    web_ports: &[u16],
    ready: &watch::Sender<Vec<IpAddr>>,
) -> anyhow::Result<()> {
    let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).redirect(reqwest::redirect::Policy::none());
    let http = http.pool_max_idle_per_host(0).timeout(TIMEOUT).build()?;
    let (mut tasks, mut known) = (JoinSet::new(), BTreeMap::<Upstream, (AbortHandle, watch::Receiver<bool>)>::new());
    loop {
        if let Some(listed) =
            std::fs::read(file).ok().and_then(|list| serde_json::from_slice::<Vec<Upstream>>(&list).ok())
        {
            known.extract_if(.., |server, _| !listed.contains(server)).for_each(|(_, (task, _))| task.abort());
            for server in listed {
                let url = server
                    .ready_path
                    .as_ref()
                    .map(|path| format!("http://{}{path}", SocketAddr::new(server.address, port)));
                let web = web_ports.iter().map(|&port| SocketAddr::new(server.address, port)).collect();
                known.entry(server).or_insert_with(|| {
                    let (tell, is_ready) = watch::channel(false);
                    (tasks.spawn(ask(http.clone(), url, web, tell)), is_ready)
                });
            }
        }
        let now: Vec<_> =
            known.iter().filter(|(_, (_, is_ready))| *is_ready.borrow()).map(|(it, _)| it.address).collect();
        ready.send_if_modified(|before| std::mem::replace(before, now) != *before);
        sleep(PERIOD / 8).await;
    }
}

/// Polls one server until it closes its port. By then the list may be stale, and the address another pod's.
async fn ask(http: reqwest::Client, url: Option<String>, web: Vec<SocketAddr>, is_ready: watch::Sender<bool>) {
    let Some(url) = url else {
        loop {
            is_ready.send_replace(is_any_open(&web).await);
            sleep(PERIOD).await;
        }
    };
    let mut has_answered = false;
    loop {
        let reply = http.get(&url).send().await;
        let says_so = reply.as_ref().is_ok_and(|reply| reply.status().is_success());
        is_ready.send_replace(says_so && is_any_open(&web).await);
        match reply {
            Ok(_) => has_answered = true,
            Err(error) if has_answered && error.is_connect() && !error.is_timeout() => return,
            Err(_) => {}
        }
        sleep(PERIOD).await;
    }
}

/// Tries all addresses at once, since a network policy may silently drop packets to an unused port.
async fn is_any_open(addresses: &[SocketAddr]) -> bool {
    let tries = addresses.iter().map(|address| Box::pin(TcpStream::connect(address)));
    matches!(timeout(TIMEOUT, futures::future::select_ok(tries)).await, Ok(Ok(_)))
}
