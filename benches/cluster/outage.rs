//! A minor upgrade, as applications and a person in a browser see it.

use std::thread::sleep;
use std::time::Duration;

use crate::support::*;
use crate::{median, row};

const HOST: &str = "auth.example.com";
const WAYS: [&str; 4] = ["Service, fresh", "Service, kept alive", "Traefik, fresh", "Traefik, kept alive"];

struct Run {
    /// In the order of [`WAYS`].
    traffic: Vec<Traffic>,
    /// How often the password had to be typed.
    passwords: usize,
    /// When the standby was told that the last old server is gone.
    started: Option<jiff::Timestamp>,
}

impl Run {
    fn slowest(&self) -> &Traffic {
        self.traffic.iter().max_by_key(|way| way.longest_wait).unwrap()
    }

    fn longest_wait(&self) -> f64 {
        self.slowest().longest_wait.as_secs_f64()
    }

    /// The part of the longest wait in which the old servers stop.
    fn stop(&self) -> f64 {
        self.started.expect("a standby was started").duration_since(self.slowest().waited_since).as_secs_f64()
    }
}

pub fn run() {
    let runs = std::env::var("RUNS").map_or(3, |runs| runs.parse().unwrap());
    let series = |name: &str, spec: &str| Vec::from_iter((0..runs).map(|run| measure(&format!("{name}-{run}"), spec)));
    let show = |waits: &[f64]| format!("{:.1} s (runs: {waits:.1?})", median(waits.to_vec()));
    let plain = series("plain", "upgrade: {preflight: false, holdRequests: false}");
    let plain: Vec<_> = plain.iter().map(|run| run.traffic[0].longest_wait.as_secs_f64()).collect();
    row("Outage from 26.6.4 to 26.7.0, with no preflight and no holder", &show(&plain));
    for replicas in [1, 2] {
        let held = series(&format!("held-{replicas}"), &format!("replicas: {replicas}"));
        let waits: Vec<_> = held.iter().map(Run::longest_wait).collect();
        let share = median(waits.clone()) / median(plain.clone());
        row(
            &format!("Longest wait by default, replicas: {replicas}"),
            &format!("{}, {share:.2} of that", show(&waits)),
        );
        row("  until the old servers are gone", &show(&Vec::from_iter(held.iter().map(Run::stop))));
        let starts = Vec::from_iter(held.iter().map(|run| run.longest_wait() - run.stop()));
        row("  from then to the first answer", &show(&starts));
        for (index, way) in WAYS.iter().enumerate() {
            let failures: Vec<_> = held.iter().map(|run| run.traffic[index].failures.len()).collect();
            let sent: usize = held.iter().map(|run| run.traffic[index].sent).sum();
            row(&format!("  failed: {way}"), &format!("{failures:?} of {sent}"));
        }
        row("  passwords typed for one login", &format!("{:?}", Vec::from_iter(held.iter().map(|run| run.passwords))));
        held.iter()
            .flat_map(|run| &run.traffic)
            .flat_map(|way| &way.failures)
            .for_each(|failure| eprintln!("{failure}"));
    }
}

fn measure(name: &str, spec: &str) -> Run {
    let (sandbox, port) = (Sandbox::new(name), free_port());
    let (public, database) = (format!("http://{HOST}:{port}"), sandbox.create_database("secret"));
    // The callers use the master realm, which a route hides by default.
    let usual =
        format!("{{version: 26.6.4, database: {database}, hostname: '{public}', ingress: {{hideAdmin: false}}}}");
    sandbox.apply(resource("KeycloakInstance", KC, merged(yaml(&usual), spec)));
    let routes = format!("--providers.kubernetesingress.namespaces={}", sandbox.namespace);
    let _traefik = Program::start(
        "traefik",
        &format!("--global.checknewversion=false --entrypoints.web.address=:{port} {routes}"),
    );
    let (admin, secret) = (sandbox.admin(), sandbox.secret("kc-admin", "client-secret"));
    let landing = format!("{public}/realms/master");
    admin.post("/master/clients", json!({"clientId": "web", "publicClient": true, "redirectUris": [landing]}));
    let by_service = |client: &_| token_request(client, &admin.url, &secret);
    let by_ingress = |client: &_| token_request(client, &format!("http://{NODE}:{port}"), &secret).header("host", HOST);
    until("the route leads to it", || by_ingress(&HTTP).send().is_ok_and(|reply| reply.status().is_success()));

    let browser = Browser::start();
    browser.open(&format!(
        "{landing}/protocol/openid-connect/auth?client_id=web&response_type=code&redirect_uri={landing}"
    ));
    let mut started = None;
    let upgrade = || {
        sandbox.edit("{version: 26.7.0}");
        until("the new version serves", || {
            started = started.or_else(|| start_of_standby(&sandbox));
            sandbox.instance()["status"]["servingVersion"] == "26.7.0"
        });
        sandbox.until_ready("26.7.0");
        until("only the servers are left", || {
            sandbox.pods().iter().all(|pod| pod["metadata"]["annotations"]["k8s.bnerd.com/guard"].is_null())
        });
        sleep(Duration::from_secs(2));
    };
    let mut through_ingress = Vec::new();
    let through_service = traffic(|| through_ingress = traffic(upgrade, by_ingress).into(), by_service);

    let log_in = |_: &usize| {
        let page = browser.evaluate("String(performance.timeOrigin)");
        browser.evaluate("document.querySelector('#username').value = ''");
        browser.type_into("#username", &admin.username);
        browser.type_into("#password", &format!("{}\n", admin.password));
        until("the next page is there", || {
            browser.evaluate("document.readyState == 'complete' ? String(performance.timeOrigin) : ''") > page
        });
        !browser.evaluate("new URL(location).searchParams.get('code')").is_empty()
    };
    let passwords = (1..=2).find(log_in).expect("the login is finished");
    sandbox.kubectl("delete kci kc --cascade=foreground");
    Run { traffic: through_service.into_iter().chain(through_ingress).collect(), passwords, started }
}

fn start_of_standby(sandbox: &Sandbox) -> Option<jiff::Timestamp> {
    sandbox.pods().iter().find_map(|pod| pod["metadata"]["annotations"]["k8s.bnerd.com/started"].as_str()?.parse().ok())
}
