//! What the feature `stateless` costs a login.

use std::time::Instant;

use crate::support::*;
use crate::{median, row};

const LOGINS: usize = 150;

pub fn run() {
    let sandboxes = [("usual", "[]"), ("stateless", "[stateless]")].map(|(name, features)| {
        let sandbox = Sandbox::new(&format!("logins-{name}"));
        let spec = format!(
            "{{version: 26.7.0, database: {}, features: {{enabled: {features}}}}}",
            sandbox.create_database("secret")
        );
        sandbox.apply(resource("KeycloakInstance", KC, yaml(&spec)));
        sandbox
    });
    let realms = sandboxes.each_ref().map(|sandbox| People::create(&sandbox.admin()));
    let time = |people: &People| {
        let start = Instant::now();
        people.log_in().unwrap();
        start.elapsed().as_secs_f64() * 1000.0
    };
    let compare = |work: &str| {
        // They take turns, and the first half warms them up.
        let times = Vec::from_iter((0..2 * LOGINS).map(|_| realms.each_ref().map(time))).split_off(LOGINS);
        let [usual, stateless] = [0, 1].map(|side| median(times.iter().map(|both| both[side]).collect()));
        row(work, &format!("{usual:.0} ms"));
        row("  with stateless", &format!("{stateless:.0} ms, {:.2} times that", stateless / usual));
    };
    compare("A login: the form, the password and the code");
    realms.iter().for_each(People::use_cheapest_hash);
    compare("The same with a password hash that takes no time");
    sandboxes.iter().for_each(|sandbox| drop(sandbox.kubectl("delete kci kc --cascade=foreground")));
}
