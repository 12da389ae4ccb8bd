//! A minor upgrade under load, with callers who time out and ask again.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use crate::row;
use crate::support::*;

const PER_SECOND: u32 = 200;
const TIMEOUT: Duration = Duration::from_secs(5);
/// With these, the load ends by itself if the upgrade does not.
const MOST_CALLS: u32 = PER_SECOND * 300;
const MOST_TRIES: usize = 30;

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
    let form = [("grant_type", "client_credentials"), ("client_id", "app"), ("client_secret", "secret")];
    (0..3000).for_each(|_| drop(HTTP.post(&url).form(&form).send().unwrap()));

    // The load begins with the holder: the build before that would starve the old server here.
    sandbox.edit("{version: 26.7.0}");
    until("the holder is there", || sandbox.guard_pod("holder").is_some());
    let done = AtomicBool::new(false);
    let calls = std::thread::scope(|threads| {
        let load = threads.spawn(|| load(&url, form, &done));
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

#[tokio::main(flavor = "current_thread")]
async fn load(url: &str, form: [(&'static str, &'static str); 3], done: &AtomicBool) -> Vec<Call> {
    let http = reqwest::Client::builder().no_proxy().retry(reqwest::retry::never()).pool_max_idle_per_host(0);
    let http = http.timeout(TIMEOUT).build().unwrap();
    let (mut calls, mut clock) =
        (tokio::task::JoinSet::new(), tokio::time::interval(Duration::from_secs(1) / PER_SECOND));
    for number in (0..MOST_CALLS).take_while(|_| !done.load(Ordering::Relaxed)) {
        clock.tick().await;
        let name = std::net::Ipv4Addr::from_bits((172 << 24) + (16 << 16) + number).to_string();
        calls.spawn(call(http.post(url).form(&form).header("x-forwarded-for", name)));
    }
    calls.join_all().await
}

async fn call(request: reqwest::RequestBuilder) -> Call {
    let (mut call, start) = (Call::default(), Instant::now());
    loop {
        match request.try_clone().unwrap().send().await.and_then(reqwest::Response::error_for_status) {
            Err(error) if error.is_timeout() && call.timeouts < MOST_TRIES => call.timeouts += 1,
            end => return Call { failure: end.err().map(|error| format!("{error:?}")), took: start.elapsed(), ..call },
        }
    }
}
