//! A minor upgrade under load, with callers who time out and ask again.

use std::net::SocketAddr;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::row;
use crate::support::*;

const PER_SECOND: u32 = 200;
const TIMEOUT: Duration = Duration::from_secs(5);
/// With these, the load ends by itself if the upgrade does not.
const MOST_CALLS: u32 = PER_SECOND * 300;
const MOST_TRIES: usize = 30;
const FORM: &str = "grant_type=client_credentials&client_id=app&client_secret=secret";

#[derive(Default)]
struct Call {
    timeouts: usize,
    failure: Option<String>,
    took: Duration,
}

pub fn run() {
    let sandbox = Sandbox::new("impatience");
    let spec =
        format!("{{version: 26.6.4, database: {}, proxyHeaders: xforwarded}}", sandbox.create_database("secret"));
    sandbox.apply(resource("KeycloakInstance", KC, yaml(&spec)));
    let admin = sandbox.admin();
    // Each request leaves an event with the address that it names. HS512 is cheap enough for cores that all parts share.
    let client =
        json!({"clientId": "app", "secret": "secret", "serviceAccountsEnabled": true, "defaultClientScopes": []});
    admin.post("", json!({
        "realm": "load", "enabled": true, "eventsEnabled": true, "defaultSignatureAlgorithm": "HS512", "clients": [client],
    }));
    let url = format!("{}/realms/load/protocol/openid-connect/token", admin.url);
    (0..3000).for_each(|_| {
        drop(HTTP.post(&url).header("content-type", "application/x-www-form-urlencoded").body(FORM).send().unwrap())
    });

    // The load begins with the holder: the build before that would starve the old server here.
    sandbox.edit("{version: 26.7.0}");
    until("the holder is there", || sandbox.guard_pod("holder").is_some());
    let done = AtomicBool::new(false);
    let calls = std::thread::scope(|threads| {
        let load = threads.spawn(|| load(&url, &done));
        until("the new version serves", || sandbox.instance()["status"]["servingVersion"] == "26.7.0");
        until("the holder has left", || {
            sandbox.guard_pod("holder").is_none_or(|pod| pod["metadata"]["deletionTimestamp"].is_string())
        });
        std::thread::sleep(Duration::from_secs(15));
        done.store(true, Ordering::Relaxed);
        load.join().unwrap()
    });
    let twice = "select count(*) from (select 1 from event_entity where ip_address like '172.%' group by ip_address having count(*) > 1) it";
    let failures = Vec::from_iter(calls.iter().filter_map(|call| call.failure.as_ref()));
    row(&format!("Requests, at {PER_SECOND} a second"), &calls.len().to_string());
    row(
        &format!("  tries that timed out after {TIMEOUT:?}"),
        &calls.iter().map(|call| call.timeouts).sum::<usize>().to_string(),
    );
    row("  failed otherwise", &format!("{} {:?}", failures.len(), failures.first()));
    row("  carried out twice", sql(&sandbox.database(), twice).trim());
    row("  longest time to an answer", &format!("{:.1?}", calls.iter().map(|call| call.took).max().unwrap()));
    sandbox.kubectl("delete kci kc --cascade=foreground");
}

/// An HTTP client, or a lookup for each connection, would take from the server a good part of the cores that they share.
#[tokio::main(flavor = "current_thread")]
async fn load(url: &str, done: &AtomicBool) -> Vec<Call> {
    let url = reqwest::Url::parse(url).unwrap();
    let (address, host, path) = (url.socket_addrs(|| None).unwrap()[0], url.authority(), url.path());
    let (mut calls, mut clock) =
        (tokio::task::JoinSet::new(), tokio::time::interval(Duration::from_secs(1) / PER_SECOND));
    for number in (0..MOST_CALLS).take_while(|_| !done.load(Ordering::Relaxed)) {
        clock.tick().await;
        let name = std::net::Ipv4Addr::from_bits((172 << 24) + (16 << 16) + number);
        let request = format!(
            "POST {path} HTTP/1.1\r\nhost: {host}\r\nconnection: close\r\nx-forwarded-for: {name}\r\n\
             content-type: application/x-www-form-urlencoded\r\ncontent-length: {}\r\n\r\n{FORM}",
            FORM.len()
        );
        calls.spawn(call(address, request));
    }
    calls.join_all().await
}

async fn call(address: SocketAddr, request: String) -> Call {
    let (mut call, start) = (Call::default(), Instant::now());
    let ask = async || {
        let (mut server, mut reply) = (TcpStream::connect(address).await?, String::new());
        server.write_all(request.as_bytes()).await?;
        server.read_to_string(&mut reply).await.map(|_| reply)
    };
    loop {
        call.failure = match tokio::time::timeout(TIMEOUT, ask()).await {
            Err(_) if call.timeouts < MOST_TRIES => {
                call.timeouts += 1;
                continue;
            }
            Ok(Ok(reply)) if reply.starts_with("HTTP/1.1 200") => None,
            end => Some(format!("{end:.80?}")),
        };
        return Call { took: start.elapsed(), ..call };
    }
}
