//! Clients through the operator, beside the same calls made straight to a warm Keycloak.

use std::time::Instant;

use reqwest::Method;

use crate::support::*;
use crate::{median, row};

const THREADS: usize = 8;

fn timed(work: impl FnOnce()) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_secs_f64()
}

fn in_threads(count: usize, work: impl Fn(usize) + Sync) {
    std::thread::scope(|threads| {
        for first in 0..THREADS {
            let work = &work;
            threads.spawn(move || (first..count).step_by(THREADS).for_each(work));
        }
    });
}

fn floor(count: usize) -> f64 {
    let realm = format!("floor-{}", rand::random::<u32>());
    SHARED.1.post("", json!({"realm": realm, "enabled": true, "adminEventsEnabled": true}));
    let console = SHARED.1.within(&realm);
    let client =
        |number| json!({"clientId": format!("app-{number}"), "redirectUris": ["https://app/*"], "publicClient": false});
    let seconds = timed(|| in_threads(count, |number| drop(console.post("/clients", client(number)))));
    console.delete("");
    seconds
}

/// Applies `count` clients, and waits until all are Ready.
fn fill(shop: &Shop, count: usize) {
    let url = format!("{API}{}", shop.path("kcc"));
    in_threads(count, |number| {
        let client = client_manifest(&format!("app-{number}"), "redirectUris: ['https://app/*']");
        HTTP.post(&url).json(&client).send().unwrap().error_for_status().unwrap();
    });
    shop.until_all_ready("kcc", count);
}

pub fn run() {
    floor(500);
    let mut cpu = Vec::new();
    for count in [200, 2000] {
        let (floor, shop) =
            (floor(count), Shop::with_values(&format!("clients-{count}"), "operator: {driftInterval: 1h}"));
        if count == 200 {
            row("Resident memory, empty", &shop.operator_memory());
        }
        shop.realm("deletionPolicy: Delete");
        shop.proxy.reset();
        let (written, used) = (shop.operator_writes().len(), shop.operator_cpu());
        let seconds = timed(|| fill(&shop, count));
        cpu.push(shop.operator_cpu() - used);
        row(
            &format!("{count} clients at once, until all are Ready"),
            &format!("{seconds:.1} s, {:.1} times the floor of {floor:.1} s", seconds / floor),
        );
        let each = |total: usize| total as f64 / count as f64;
        let (writes, logins) = (shop.proxy.writes().len(), shop.proxy.count("/token"));
        let (reads, to_cluster) = (shop.proxy.count("") - writes - logins, shop.operator_writes().len() - written);
        row(
            "Requests for each of those",
            &format!(
                "Keycloak: {:.2} writes, {:.2} reads, {:.3} logins. Kubernetes: {:.2} writes",
                each(writes),
                each(reads),
                each(logins),
                each(to_cluster)
            ),
        );
        row(&format!("Resident memory with {count} clients"), &shop.operator_memory());
        if count == 2000 {
            row(
                "The operator's CPU for ten times the clients",
                &format!("{:.1} times ({:.2} s and {:.2} s)", cpu[1] / cpu[0], cpu[1], cpu[0]),
            );
            in_a_large_realm(&shop);
        }
        shop.kubectl("delete kcr shop");
    }
}

fn in_a_large_realm(shop: &Shop) {
    let path = format!("/clients/{}", shop.get("kcc", "app-7")["status"]["id"].text());
    let until_named = |name: &str| {
        while shop.console.get(&path)["name"] != name {
            std::thread::sleep(std::time::Duration::from_millis(5));
        }
    };
    let edit = |round: usize| {
        let patch = HTTP
            .request(Method::PATCH, format!("{API}{}/app-7", shop.path("kcc")))
            .header("content-type", "application/merge-patch+json");
        let seconds = timed(|| {
            patch.body(json!({"spec": {"name": format!("edit {round}")}}).to_string()).send().unwrap();
            until_named(&format!("edit {round}"));
        });
        shop.until_says("kcc", "app-7", SYNCED);
        seconds
    };
    let through = median((0..9).map(edit).collect());
    let repair = |_| {
        shop.console.edit(&path, "name: by hand");
        timed(|| until_named("edit 8"))
    };
    let repairs: Vec<_> = (0..3).map(repair).collect();
    let direct = |round| {
        timed(|| {
            shop.console.edit(&path, &format!("description: edit {round}"));
            shop.console.get(&path);
        })
    };
    row(
        "One edit among 2000 clients, until Keycloak has it",
        &format!("{through:.3} s; a direct edit takes {:.3} s", median((0..9).map(direct).collect())),
    );
    row(
        "A console edit among 2000 clients, until repaired",
        &format!("{:.1} s at worst of 3", repairs.into_iter().fold(0.0, f64::max)),
    );

    shop.helm("replicaCount: 0");
    until("the operator is gone", || shop.operator_pods().is_empty());
    let written = shop.operator_writes().len();
    shop.proxy.reset();
    shop.helm("operator: {driftInterval: 1h}");
    until("it has gone on to watch the events", || {
        shop.proxy.count("admin-events") > shop.proxy.count("partial-export") + 1
    });
    let writes = shop.proxy.writes().len() + shop.operator_writes().len() - written;
    row("A restart with 2000 clients", &format!("{writes} writes, and {} requests to Keycloak", shop.proxy.count("")));
}
