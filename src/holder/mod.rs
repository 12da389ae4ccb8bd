//! The holder: it stands in the Service through a drain, and keeps connections waiting while no server is ready.
//! It reads no HTTP and ends no TLS.

mod splice;
#[cfg(test)]
mod tests;
mod upstreams;

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::bail;
use axum::http::StatusCode;
use tokio::net::{TcpListener, TcpStream};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::{Semaphore, watch};
use tokio::time::{sleep, timeout};

pub use self::upstreams::Upstream;
use crate::runtime::http;

/// Waiting and passing ones together.
const MAX_CONNECTIONS: usize = 8192;
const PROOF_TIME: Duration = Duration::from_secs(20);
/// New connections go on arriving until every node and proxy has dropped the endpoint.
const LINGER: Duration = Duration::from_secs(5);
/// Once it is told to leave, a server that is to come is already ready.
const LAST_WAIT: Duration = Duration::from_secs(2);
/// How long open connections may take to finish.
pub const LEAVING_TIME: Duration = Duration::from_mins(5);

/// Keeps connections waiting while no server is ready. The operator runs this in a pod, through a drain.
#[derive(clap::Args)]
pub struct HoldCommand {
    /// A file that lists the servers, and is read again and again
    #[arg(long, value_name = "FILE")]
    servers: PathBuf,
    /// A connection to one of these goes to the same port of a server
    #[arg(long, value_delimiter = ',', required = true)]
    ports: Vec<u16>,
    /// Where the servers, and the holder itself, say whether they are ready
    #[arg(long, value_name = "PORT")]
    management_port: u16,
    /// How long no server may be ready before the holder refuses every connection and ends
    #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration)]
    timeout: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
enum Phase {
    /// Not ready, until a server's answer has passed through.
    Proving,
    Holding,
    Leaving,
    /// Nothing is left to wait for.
    Refusing,
}

struct Holder {
    phase: watch::Sender<Phase>,
    /// The servers that are ready.
    ready: watch::Sender<Vec<IpAddr>>,
    connections: Arc<Semaphore>,
    max_connections: usize,
}

impl HoldCommand {
    pub async fn run(self) -> anyhow::Result<()> {
        rlimit::increase_nofile_limit(3 * MAX_CONNECTIONS as u64)?;
        let mut terminate = signal(SignalKind::terminate())?;
        self.serve(Ipv4Addr::UNSPECIFIED.into(), MAX_CONNECTIONS, async { terminate.recv().await.unwrap_or_default() })
            .await
    }

    async fn serve(
        self,
        address: IpAddr,
        max_connections: usize,
        leave: impl Future<Output = ()>,
    ) -> anyhow::Result<()> {
        let listen = |port| http::listen(SocketAddr::new(address, port));
        let holder = Arc::new(Holder {
            phase: watch::Sender::new(Phase::Proving),
            ready: watch::Sender::default(),
            connections: Arc::new(Semaphore::new(max_connections)),
            max_connections,
        });
        let mut doors = Vec::new();
        for &port in &self.ports {
            doors.push(holder.accept(listen(port).await?, port));
        }
        let phase = holder.phase.subscribe();
        let readiness = async move || {
            if *phase.borrow() == Phase::Holding { StatusCode::OK } else { StatusCode::SERVICE_UNAVAILABLE }
        };
        let probes = axum::serve(listen(self.management_port).await?, axum::Router::new().fallback(readiness));
        tokio::select! {
            end = holder.live(self.timeout, leave) => end,
            end = upstreams::follow(&self.servers, self.management_port, &holder.ready) => end,
            end = probes => Ok(end?),
            _ = futures::future::join_all(doors) => Ok(()),
        }
    }
}

impl Holder {
    async fn live(&self, patience: Duration, leave: impl Future<Output = ()>) -> anyhow::Result<()> {
        let hold = async {
            if timeout(PROOF_TIME, self.reach(Phase::Holding)).await.is_err() {
                match self.ready.borrow().is_empty() {
                    true => bail!("the holder cannot reach a server's management port. Check the network policies"),
                    false => bail!("no request of the operator passed through the holder. Check the network policies"),
                }
            }
            self.outage(patience).await;
            bail!("no server was ready within spec.upgrade.holdTimeout ({}s)", patience.as_secs())
        };
        let end = tokio::select! {
            end = hold => end,
            () = leave => Ok(()),
        };
        self.phase.send_replace(if end.is_ok() { Phase::Leaving } else { Phase::Refusing });
        let refuse = async {
            self.outage(LAST_WAIT).await;
            self.phase.send_replace(Phase::Refusing);
            std::future::pending().await
        };
        let finish = async {
            sleep(LINGER).await;
            while self.connections.available_permits() < self.max_connections {
                sleep(Duration::from_millis(100)).await;
            }
        };
        tokio::select! {
            () = refuse => {}
            _ = timeout(LEAVING_TIME, finish) => {}
        }
        end
    }

    /// Ends once no server has been ready for `length`.
    async fn outage(&self, length: Duration) {
        let mut ready = self.ready.subscribe();
        loop {
            drop(ready.wait_for(Vec::is_empty).await);
            if timeout(length, ready.wait_for(|servers| !servers.is_empty())).await.is_err() {
                return;
            }
        }
    }

    async fn reach(&self, phase: Phase) {
        drop(self.phase.subscribe().wait_for(|now| *now >= phase).await);
    }

    async fn accept(self: &Arc<Self>, listener: TcpListener, port: u16) {
        loop {
            let Ok((client, _)) = listener.accept().await else {
                sleep(Duration::from_millis(10)).await;
                continue;
            };
            // Past the limit, dropping the connection refuses it.
            if let Ok(permit) = self.connections.clone().try_acquire_owned() {
                let holder = self.clone();
                tokio::spawn(async move {
                    tokio::select! {
                        biased;
                        server = holder.connect(port) => drop(splice::splice(&holder, client, server).await),
                        () = holder.reach(Phase::Refusing) => {}
                    }
                    drop(permit);
                });
            }
        }
    }

    /// To a server that is ready, however long that takes.
    async fn connect(&self, port: u16) -> TcpStream {
        let mut ready = self.ready.subscribe();
        loop {
            let chosen =
                ready.wait_for(|servers| !servers.is_empty()).await.map(|it| it[rand::random_range(..it.len())]);
            if let Ok(address) = chosen
                && let Ok(Ok(server)) = timeout(upstreams::TIMEOUT, TcpStream::connect((address, port))).await
            {
                return server;
            }
            sleep(upstreams::PERIOD).await;
        }
    }
}
