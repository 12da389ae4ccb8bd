//! The holder: it stands in the Service through a drain, and keeps connections waiting while no server is ready.
//! It reads no HTTP and ends no TLS.

mod queue;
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
use futures::FutureExt;
use rand::seq::IndexedRandom;
use socket2::SockRef;
use tokio::io::AsyncWriteExt;
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::{Semaphore, SemaphorePermit, watch};
use tokio::time::{Instant, sleep, timeout};

use self::queue::Queue;
pub use self::upstreams::Upstream;
use crate::runtime::http;

/// Waiting and passing ones together.
const MAX_CONNECTIONS: usize = 8192;
/// For each direction of each socket. Linux doubles it, so all who wait take at most 128 MiB.
const SOCKET_BUFFER: usize = 8 * 1024;
/// A server that is ready and refuses this often does not have the port.
const CONNECT_TRIES: usize = 25;
const PROOF_TIME: Duration = Duration::from_secs(20);
/// Once it is told to leave, a server that is to come is already ready.
const LAST_WAIT: Duration = Duration::from_secs(2);
/// How long open connections may take to finish.
pub const LEAVING_TIME: Duration = Duration::from_mins(5);
/// On the management port. It succeeds when a server is ready and no caller waits any more.
pub const CAUGHT_UP: &str = "/caught-up";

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
    /// How long new connections go on arriving once the holder has left the Service
    #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration)]
    linger: Duration,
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
    queue: Queue,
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
            queue: Queue::default(),
            connections: Arc::new(Semaphore::new(max_connections)),
            max_connections,
        });
        let mut ports = Vec::new();
        for &port in &self.ports {
            let listener = listen(port).await?;
            limit_buffers(SockRef::from(&listener))?;
            ports.push(holder.accept(listener, port));
        }
        let probe = |holds: fn(&Holder) -> bool| {
            let holder = holder.clone();
            axum::routing::get(
                async move || if holds(&holder) { StatusCode::OK } else { StatusCode::SERVICE_UNAVAILABLE },
            )
        };
        let probes = axum::Router::new()
            .route(CAUGHT_UP, probe(|holder| !holder.ready.borrow().is_empty() && holder.queue.is_empty()))
            .fallback(probe(|holder| *holder.phase.borrow() == Phase::Holding));
        let probes = axum::serve(listen(self.management_port).await?, probes);
        tokio::select! {
            end = holder.live(self.timeout, self.linger, leave) => end,
            end = upstreams::follow(&self.servers, self.management_port, &self.ports, &holder.ready) => end,
            end = probes => Ok(end?),
            _ = futures::future::join_all(ports) => Ok(()),
            () = holder.queue.speed_up(&holder.ready) => Ok(()),
        }
    }
}

impl Holder {
    async fn live(&self, patience: Duration, linger: Duration, leave: impl Future<Output = ()>) -> anyhow::Result<()> {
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
            // A server that has taken over may be too busy to answer a probe, so callers wait for it as before.
            if timeout(LAST_WAIT, self.ready.subscribe().wait_for(|servers| !servers.is_empty())).await.is_ok() {
                self.outage(patience).await;
            }
            self.phase.send_replace(Phase::Refusing);
            std::future::pending().await
        };
        let finish = async {
            while self.connections.available_permits() < self.max_connections {
                sleep(Duration::from_millis(100)).await;
            }
        };
        tokio::select! {
            () = refuse => {}
            _ = timeout(LEAVING_TIME, sleep(linger).then(|()| finish)) => {}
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
            let Ok((mut client, _)) = listener.accept().await else {
                sleep(Duration::from_millis(10)).await;
                continue;
            };
            // Past the limit, dropping the connection refuses it.
            if let Ok(permit) = self.connections.clone().try_acquire_owned() {
                let holder = self.clone();
                tokio::spawn(async move {
                    let connected = tokio::select! {
                        biased;
                        connected = holder.connect(&mut client, port) => connected,
                        () = holder.reach(Phase::Refusing) => None,
                    };
                    if let Some((server, turn)) = connected {
                        drop(splice::splice(&holder, client, server, turn).await);
                    }
                    drop(permit);
                });
            }
        }
    }

    /// `None` if the caller has left. One who had to wait comes with its turn.
    async fn connect(&self, client: &mut TcpStream, port: u16) -> Option<(TcpStream, Option<SemaphorePermit<'_>>)> {
        if self.queue.is_empty()
            && let Some(server) = self.try_connect(port).await
        {
            return Some((server, None));
        }
        let (arrival, mut request) = (Instant::now(), Vec::new());
        // A connection that is only opened in advance would block a turn.
        client.peek(&mut [0]).await.ok().filter(|&length| length > 0)?;
        for _ in 0..CONNECT_TRIES {
            let turn = self.queue.wait(client, arrival, &self.ready).await?;
            queue::read_ahead(client, &mut request).await?;
            if let Some(mut server) = self.try_connect(port).await {
                server.write_all(&request).await.ok()?;
                return Some((server, Some(turn)));
            }
            drop(turn);
            sleep(upstreams::PERIOD).await;
        }
        None
    }

    async fn try_connect(&self, port: u16) -> Option<TcpStream> {
        let address = *self.ready.borrow().choose(&mut rand::rng())?;
        let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }.ok()?;
        limit_buffers(SockRef::from(&socket)).ok()?;
        timeout(upstreams::TIMEOUT, socket.connect((address, port).into())).await.ok()?.ok()
    }
}

fn limit_buffers(socket: SockRef) -> std::io::Result<()> {
    socket.set_recv_buffer_size(SOCKET_BUFFER)?;
    socket.set_send_buffer_size(SOCKET_BUFFER)
}
