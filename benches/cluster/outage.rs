//! The outage of a minor upgrade, as a client of the Service sees it.

use std::thread::sleep;
use std::time::{Duration, Instant};

use crate::support::*;
use crate::{median, row};

pub fn run() {
    let runs = std::env::var("RUNS").map_or(3, |runs| runs.parse().unwrap());
    let [plain, usual] =
        [false, true].map(|preflight| (0..runs).map(|run| measure(preflight, run)).collect::<Vec<_>>());
    let show = |runs: &[f64]| format!("{:.1} s (runs: {runs:.1?})", median(runs.to_vec()));
    row("Outage from 26.6.4 to 26.7.0, with `preflight: false`", &show(&plain));
    row(
        "The same with default settings",
        &format!("{}, {:.2} of that", show(&usual), median(usual.clone()) / median(plain)),
    );
}

/// The sum of all gaps, so that a second one at the handover would count.
fn measure(preflight: bool, run: usize) -> f64 {
    let sandbox = Sandbox::new(&format!("outage-{preflight}-{run}"));
    let database = sandbox.create_database("secret");
    let spec = format!("{{version: 26.6.4, database: {database}, upgrade: {{preflight: {preflight}}}}}");
    sandbox.apply(resource("KeycloakInstance", KC, yaml(&spec)));
    let url = format!("{}/realms/master/.well-known/openid-configuration", sandbox.admin().url);
    let upgrade = || {
        sandbox.edit("{version: 26.7.0}");
        sandbox.until_ready("26.7.0");
        sleep(Duration::from_secs(8));
    };
    let answers = meanwhile(upgrade, || {
        sleep(Duration::from_millis(100));
        let reply = HTTP.get(&url).timeout(Duration::from_secs(1)).send();
        (reply.is_ok_and(|reply| reply.status().is_success()), Instant::now())
    });
    sandbox.kubectl("delete kci kc --cascade=foreground");
    assert!(answers.last().unwrap().0);
    let is_gap = |pair: &&[(bool, Instant)]| !(pair[0].0 && pair[1].0);
    answers.windows(2).filter(is_gap).map(|pair| (pair[1].1 - pair[0].1).as_secs_f64()).sum()
}
