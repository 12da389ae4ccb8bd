//! The holder between real sockets. Each test has a loopback address for the holder, and others for its servers.

use std::path::PathBuf;
use std::sync::atomic::{AtomicU8, Ordering};

use futures::channel::oneshot;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::task::{JoinHandle, JoinSet};

use super::*;

const WEB: u16 = 28080;
const MANAGEMENT: u16 = 29000;

/// Apart from other tests, and from other runs of them.
fn new_address() -> IpAddr {
    static NEXT: AtomicU8 = AtomicU8::new(2);
    let [.., high, low] = std::process::id().to_be_bytes();
    [127, high, low, NEXT.fetch_add(1, Ordering::Relaxed)].into()
}

/// Answers each byte with `name`, until it is dropped.
async fn server(address: IpAddr, name: u8) -> JoinSet<()> {
    let (web, management) = (TcpListener::bind((address, WEB)).await, TcpListener::bind((address, MANAGEMENT)).await);
    let (web, management, mut tasks) = (web.unwrap(), management.unwrap(), JoinSet::new());
    tasks.spawn(async { axum::serve(management, axum::Router::new().fallback(async || ())).await.unwrap() });
    tasks.spawn(async move {
        let mut connections = JoinSet::new();
        while let Ok((mut stream, _)) = web.accept().await {
            connections
                .spawn(async move { while stream.read_u8().await.is_ok() && stream.write_u8(name).await.is_ok() {} });
        }
    });
    tasks
}

struct Running {
    address: IpAddr,
    servers: [IpAddr; 2],
    file: PathBuf,
    leave: Option<oneshot::Sender<()>>,
    end: JoinHandle<anyhow::Result<()>>,
}

impl Running {
    /// With two servers listed, of which the first runs and has given the proof.
    async fn proven(patience: Duration, max_connections: usize) -> (Self, JoinSet<()>) {
        let (address, servers) = (new_address(), [new_address(), new_address()]);
        let file = std::env::temp_dir().join(format!("holder-{address}"));
        let listed = servers.map(|address| Upstream { container: String::new(), address, ready_path: "/".into() });
        std::fs::write(&file, serde_json::json!(listed).to_string()).unwrap();
        let command =
            HoldCommand { servers: file.clone(), ports: vec![WEB], management_port: MANAGEMENT, timeout: patience };
        let (leave, told) = oneshot::channel();
        let end = tokio::spawn(async move {
            command.serve(address, max_connections, async { told.await.unwrap_or_default() }).await
        });
        let (holder, old) = (Self { address, servers, file, leave: Some(leave), end }, server(servers[0], b'a').await);
        while holder.is_ready().await.is_none() {}
        assert_eq!(holder.is_ready().await, Some(false));
        assert_eq!(ask(&mut holder.connect().await).await, Some(b'a'));
        assert_eq!(holder.is_ready().await, Some(true));
        (holder, old)
    }

    async fn is_ready(&self) -> Option<bool> {
        let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
        Some(http.get(format!("http://{}:{MANAGEMENT}/", self.address)).send().await.ok()?.status().is_success())
    }

    async fn connect(&self) -> TcpStream {
        TcpStream::connect((self.address, WEB)).await.unwrap()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.file);
    }
}

/// `None` if the connection is closed.
async fn ask(stream: &mut TcpStream) -> Option<u8> {
    stream.write_u8(0).await.ok()?;
    stream.read_u8().await.ok()
}

async fn is_held(stream: &mut TcpStream) -> bool {
    timeout(Duration::from_millis(700), ask(stream)).await.is_err()
}

#[tokio::test]
async fn a_connection_waits_for_the_next_server_and_never_goes_to_an_address_that_was_given_up() {
    let (holder, mut old) = Running::proven(LEAVING_TIME, 8).await;
    old.shutdown().await;
    let mut waiting = holder.connect().await;
    assert!(is_held(&mut waiting).await);
    let _stranger = server(holder.servers[0], b'x').await;
    assert!(is_held(&mut holder.connect().await).await);
    let _new = server(holder.servers[1], b'b').await;
    assert_eq!(waiting.read_u8().await.ok(), Some(b'b'));
}

#[tokio::test]
async fn past_its_limits_it_refuses() {
    let (mut holder, mut old) = Running::proven(Duration::from_secs(4), 2).await;
    old.shutdown().await;
    let mut waiting = [holder.connect().await, holder.connect().await];
    assert_eq!(ask(&mut holder.connect().await).await, None);
    assert_eq!(holder.is_ready().await, Some(true));
    assert_eq!(ask(&mut waiting[0]).await, None);
    assert_eq!(holder.is_ready().await, Some(false));
    assert!((&mut holder.end).await.unwrap().unwrap_err().to_string().contains("holdTimeout"));
}

#[tokio::test]
async fn when_it_leaves_a_busy_connection_goes_on_and_an_idle_one_is_closed() {
    let (mut holder, _old) = Running::proven(LEAVING_TIME, 8).await;
    let (mut busy, mut idle) = (holder.connect().await, holder.connect().await);
    assert_eq!(ask(&mut idle).await, Some(b'a'));
    holder.leave.take();
    while timeout(Duration::from_millis(200), idle.read_u8()).await.is_err() {
        assert_eq!(ask(&mut busy).await, Some(b'a'));
    }
    assert_eq!((holder.is_ready().await, ask(&mut busy).await), (Some(false), Some(b'a')));
    drop(busy);
    (&mut holder.end).await.unwrap().unwrap();
}
