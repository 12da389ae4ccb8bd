//! The holder between real sockets. Each test has a loopback address for the holder, and others for its servers.

use std::path::PathBuf;
use std::sync::atomic::{AtomicU8, Ordering};

use futures::channel::oneshot;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::sync::mpsc;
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

fn says_ready(management: TcpListener) -> JoinSet<()> {
    JoinSet::from_iter([async { axum::serve(management, axum::Router::new().fallback(async || ())).await.unwrap() }])
}

/// Runs `serve` for each connection, until it is dropped.
async fn server_with<F: Future<Output = ()> + Send + 'static>(
    address: IpAddr,
    serve: impl Fn(TcpStream) -> F + Send + 'static,
) -> JoinSet<()> {
    let web = TcpListener::bind((address, WEB)).await.unwrap();
    let mut tasks = says_ready(TcpListener::bind((address, MANAGEMENT)).await.unwrap());
    tasks.spawn(async move {
        let mut connections = JoinSet::new();
        while let Ok((stream, _)) = web.accept().await {
            connections.spawn(serve(stream));
        }
    });
    tasks
}

/// Answers each byte with `name`.
async fn server(address: IpAddr, name: u8) -> JoinSet<()> {
    server_with(address, move |mut stream| async move {
        while stream.read_u8().await.is_ok() && stream.write_u8(name).await.is_ok() {}
    })
    .await
}

/// Hands over each connection on which a request begins, with the first byte of that.
async fn silent_server(address: IpAddr) -> (JoinSet<()>, mpsc::UnboundedReceiver<(u8, TcpStream)>) {
    let (tell, requests) = mpsc::unbounded_channel();
    let serve = move |mut stream: TcpStream| {
        let tell = tell.clone();
        async move {
            if let Ok(first) = stream.read_u8().await {
                drop(tell.send((first, stream)));
            }
        }
    };
    (server_with(address, serve).await, requests)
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
        let listed =
            servers.map(|address| Upstream { container: String::new(), address, ready_path: Some("/".into()) });
        std::fs::write(&file, serde_json::json!(listed).to_string()).unwrap();
        let command = HoldCommand {
            servers: file.clone(),
            ports: vec![WEB],
            management_port: MANAGEMENT,
            timeout: patience,
            linger: Duration::from_secs(2),
        };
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
        self.probe("/").await
    }

    async fn probe(&self, path: &str) -> Option<bool> {
        let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
        Some(http.get(format!("http://{}:{MANAGEMENT}{path}", self.address)).send().await.ok()?.status().is_success())
    }

    /// Stops `old`, and waits until the holder has noticed.
    async fn lose(&self, mut old: JoinSet<()>) {
        old.shutdown().await;
        assert!(is_held(&mut self.connect().await).await);
    }

    async fn send(&self, request: &[u8]) -> TcpStream {
        let mut stream = self.connect().await;
        stream.write_all(request).await.unwrap();
        stream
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
async fn a_server_whose_web_port_is_closed_does_not_keep_the_timeout_from_coming() {
    let (mut holder, mut old) = Running::proven(Duration::from_secs(2), 8).await;
    old.shutdown().await;
    let _half = says_ready(TcpListener::bind((holder.servers[1], MANAGEMENT)).await.unwrap());
    assert_eq!(ask(&mut holder.connect().await).await, None);
    assert!((&mut holder.end).await.unwrap().unwrap_err().to_string().contains("holdTimeout"));
}

#[tokio::test]
async fn callers_who_leave_free_their_places_and_their_requests_are_dropped() {
    let (holder, old) = Running::proven(LEAVING_TIME, 8).await;
    holder.lose(old).await;
    for _ in 0..40 {
        assert!(timeout(Duration::from_millis(20), holder.send(b"left").await.read_u8()).await.is_err());
    }
    // The end of this connection is stuck behind its request.
    drop(holder.send(&[b'l'; 40_000]).await);
    let mut staying = holder.send(b"stays").await;
    assert!(is_held(&mut staying).await);
    let (_new, mut requests) = silent_server(holder.servers[1]).await;
    assert_eq!(requests.recv().await.unwrap().0, b's');
    assert!(timeout(Duration::from_millis(500), requests.recv()).await.is_err());
}

#[tokio::test]
async fn a_caller_who_is_about_to_give_up_like_others_is_not_let_in_until_it_has_stayed_longer() {
    let (holder, old) = Running::proven(LEAVING_TIME, 8).await;
    holder.lose(old).await;
    let wait_for = async |request: &[u8], time| drop(timeout(time, holder.send(request).await.read_u8()).await);
    // Having outlasted the shorter of these times, a caller is close to the longer.
    tokio::join!(wait_for(b"first", Duration::from_secs(2)), wait_for(b"first", Duration::from_secs(3)));
    let server = async {
        sleep(Duration::from_millis(1300)).await;
        silent_server(holder.servers[1]).await
    };
    let ((), _patient, (_new, mut requests)) =
        tokio::join!(wait_for(b"second", Duration::from_secs(3)), holder.send(b"patient"), server);
    assert_eq!(requests.recv().await.unwrap().0, b'p');
}

#[tokio::test]
async fn a_large_request_waits_with_its_caller_and_then_arrives_whole() {
    let (holder, old) = Running::proven(LEAVING_TIME, 8).await;
    holder.lose(old).await;
    let (mut caller, request) = (holder.connect().await, Vec::from_iter((0..3_000_000u32).map(|at| (at % 251) as u8)));
    limit_buffers(SockRef::from(&caller)).unwrap();
    let mut rest = &request[..];
    assert!(timeout(Duration::from_millis(700), caller.write_all_buf(&mut rest)).await.is_err());
    assert!(request.len() - rest.len() <= 6 * SOCKET_BUFFER, "{} bytes are buffered", request.len() - rest.len());

    let (_new, mut requests) = silent_server(holder.servers[1]).await;
    let receive = async {
        let (mut stream, mut received) = (requests.recv().await.unwrap().1, vec![0; request.len() - 1]);
        stream.read_exact(&mut received).await.unwrap();
        received
    };
    assert!(tokio::join!(receive, caller.write_all(rest)).0 == request[1..]);
}

#[tokio::test]
async fn callers_are_let_in_a_few_at_a_time_and_in_order() {
    let (holder, old) = Running::proven(LEAVING_TIME, 200).await;
    holder.lose(old).await;
    let (_only_opened, mut callers) = (holder.connect().await, Vec::new());
    for place in 0..100 {
        callers.push(holder.send(&[place]).await);
        sleep(Duration::from_millis(1)).await;
    }
    // Longer than the caller in `lose` has stayed.
    sleep(Duration::from_secs(1)).await;
    let (_new, mut requests) = silent_server(holder.servers[1]).await;
    let mut unanswered = vec![requests.recv().await.unwrap()];
    sleep(Duration::from_millis(200)).await;
    unanswered.extend(std::iter::from_fn(|| requests.try_recv().ok()));
    assert!(unanswered.len() < 3 * queue::FIRST_TURNS && unanswered.iter().all(|(place, _)| *place < 40));
    assert_eq!(holder.probe(CAUGHT_UP).await, Some(false));
    for _ in 0..callers.len() {
        let (place, mut stream) = if let Some(next) = unanswered.pop() { next } else { requests.recv().await.unwrap() };
        stream.write_u8(place).await.unwrap();
        assert_eq!(callers[usize::from(place)].read_u8().await.unwrap(), place);
    }
    assert_eq!(holder.probe(CAUGHT_UP).await, Some(true));
}

#[tokio::test]
async fn when_it_leaves_a_slow_request_finishes_though_the_server_has_spoken_last() {
    let (mut holder, old) = Running::proven(LEAVING_TIME, 8).await;
    holder.lose(old).await;
    let (_new, mut requests) = silent_server(holder.servers[1]).await;
    let mut caller = holder.send(b"s").await;
    let mut server = requests.recv().await.unwrap().1;
    // As TLS 1.3 sends a session ticket after the request.
    server.write_u8(b't').await.unwrap();
    holder.leave.take();
    sleep(Duration::from_secs(13)).await;
    server.write_u8(b'a').await.unwrap();
    assert_eq!(
        (holder.is_ready().await, caller.read_u16().await.ok()),
        (Some(false), Some(u16::from_be_bytes(*b"ta")))
    );
    drop(server);
    (&mut holder.end).await.unwrap().unwrap();
}

#[tokio::test]
async fn when_it_leaves_callers_wait_for_a_server_that_has_taken_over_and_are_refused_if_none_has() {
    let (mut holder, mut old) = Running::proven(LEAVING_TIME, 8).await;
    holder.leave.take();
    while holder.is_ready().await == Some(true) {}
    old.shutdown().await;
    let mut waiting = holder.send(b"w").await;
    sleep(2 * LAST_WAIT).await;
    let _new = server(holder.servers[1], b'b').await;
    assert_eq!(waiting.read_u8().await.ok(), Some(b'b'));

    let (mut holder, old) = Running::proven(LEAVING_TIME, 8).await;
    holder.lose(old).await;
    let mut waiting = holder.connect().await;
    holder.leave.take();
    assert_eq!(ask(&mut waiting).await, None);
}
