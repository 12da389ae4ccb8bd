//! How much longer callers wait when a large database is backed up on the way.

use crate::support::*;
use crate::{median, row};

const USERS: u32 = 250_000;
const EVENTS: u32 = 1_000_000;

pub fn run() {
    let runs = std::env::var("RUNS").map_or(3, |runs| runs.parse().unwrap());
    let series = |is_large| Vec::from_iter((0..runs).map(|run| longest_wait(run, is_large)));
    let (empty, large) = (series(false), series(true));
    row("Longest wait, empty database and no backup", &format!("{:.1} s (runs: {empty:.1?})", median(empty.clone())));
    let (wait, floor) = (median(large.clone()), median(empty));
    let work = format!("Longest wait, {USERS} users, {EVENTS} events and a backup");
    row(&work, &format!("{wait:.1} s (runs: {large:.1?}), {:.2} times that", wait / floor));
}

fn longest_wait(run: usize, is_large: bool) -> f64 {
    let sandbox = Sandbox::new(&format!("backup-{is_large}-{run}"));
    let (database, bucket) = (sandbox.create_database("secret"), Bucket::start(&sandbox));
    let store = json!({"url": "s3://vault/sso", "endpoint": bucket.endpoint, "credentialsSecretRef": {"name": "s3"}});
    let backup = is_large.then(|| json!({"objectStore": store}));
    sandbox.apply(resource(
        "KeycloakInstance",
        KC,
        json!({"version": "26.6.4", "database": yaml(&database), "backup": backup}),
    ));
    let (admin, secret) = (sandbox.admin(), sandbox.secret("kc-admin", "client-secret"));
    if is_large {
        until("the first backup is made", || sandbox.instance().is("BackedUp"));
        // Each request then adds a row, until the stop.
        admin.edit("/master", "{eventsEnabled: true}");
        fill(&sandbox.database());
    }
    let upgrade = || {
        sandbox.edit("{version: 26.7.0}");
        sandbox.until_ready("26.7.0");
    };
    let callers = traffic(upgrade, |client| token_request(client, &admin.url, &secret));
    callers.iter().for_each(Traffic::assert_none_failed);
    if is_large {
        let size = sql(&sandbox.database(), "select pg_size_pretty(pg_database_size(current_database()))");
        let seconds = &sandbox.instance()["status"]["versions"]["backupWaitSeconds"];
        eprintln!("The database has {size}, and the backup took {seconds} s after the stop.");
    }
    sandbox.kubectl("delete kci kc --cascade=foreground");
    sql("postgres", &format!("drop database {} with (force)", sandbox.database()));
    callers.iter().map(|way| way.longest_wait).max().unwrap().as_secs_f64()
}

fn fill(database: &str) {
    sql(database, &format!(
        "insert into user_entity (id, realm_id, username, email, email_constraint, enabled, created_timestamp)
           select gen_random_uuid(), r.id, 'user' || n, n || '@example.com', n || '@example.com', true, n
           from generate_series(1, {USERS}) n, realm r;
         insert into credential (id, user_id, type, secret_data, credential_data, priority)
           select gen_random_uuid(), id, 'password', md5(id) || md5(username) || md5(email), repeat('argon2 ', 25), 10
           from user_entity where username like 'user%';
         insert into user_role_mapping select r.default_role, u.id from user_entity u, realm r where u.username like 'user%';
         insert into event_entity (id, realm_id, type, event_time, user_id, session_id, details_json_long_value)
           select gen_random_uuid(), r.id, 'LOGIN', n, gen_random_uuid(), gen_random_uuid(), repeat(md5(n::text), 13)
           from generate_series(1, {EVENTS}) n, realm r;
         vacuum analyze; checkpoint"
    ));
}
