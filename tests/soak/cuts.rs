//! Each write of a job in turn is the last before a crash, or loses its response. The end equals a clean run's.

use crate::start_operator;
use crate::support::*;

/// Work for the operator, on objects of this name.
struct Job {
    prepare: fn(&Shop, &str),
    begin: fn(&Shop, &str),
    is_done: fn(&Shop, &str) -> bool,
    /// Describes the end, and cleans up.
    end: fn(&Shop, &str) -> Value,
}

#[derive(Clone, Copy, Debug)]
enum Fault {
    Crash,
    LostResponse,
}

#[derive(Clone, Copy, Debug)]
enum Peer {
    Kubernetes,
    Keycloak,
}

fn survives(job: &Job, name: &str, fault: Fault, peers: &[Peer]) {
    let (shop, api) = (Shop::within(Sandbox::without_operator(name)), Proxy::to(API));
    let mut operator = start_operator(&shop.namespace, &api);
    shop.realm("{}");
    let mut runs = 0;
    // `None` if the job has fewer writes than the fault waits for.
    let mut run = |proxy: &Proxy, line: Line| {
        runs += 1;
        let name = format!("run{runs:03}");
        (job.prepare)(&shop, &name);
        proxy.set(line);
        (job.begin)(&shop, &name);
        let has_struck = || matches!(proxy.line(), Line::Down | Line::Open) && line != Line::Open;
        until("the fault strikes, or the job is done", || has_struck() || (job.is_done)(&shop, &name));
        let struck = has_struck() || line == Line::Open;
        if proxy.line() == Line::Down {
            operator.0.kill().unwrap();
            proxy.set(Line::Open);
            operator = start_operator(&shop.namespace, &api);
        }
        proxy.set(Line::Open);
        until("the job is done", || (job.is_done)(&shop, &name));
        let end = yaml(&(job.end)(&shop, &name).to_string().replace(&name, "run"));
        struck.then_some(end)
    };
    let clean = run(&api, Line::Open).unwrap();
    for peer in peers {
        let proxy = if matches!(peer, Peer::Kubernetes) { &api } else { &shop.proxy };
        let line = |write| if matches!(fault, Fault::Crash) { Line::DownAfter(write) } else { Line::MuteAt(write) };
        let ends = (1..).map_while(|write| Some((write, run(proxy, line(write))?)));
        let tried = ends.inspect(|(write, end)| assert_eq!(differences("", &clean, end), [""; 0], "{peer:?} {write}"));
        let count = tried.count();
        println!("{name}: {fault:?} at each of {count} writes to {peer:?}");
        assert!(count > 0);
    }
    shop.kubectl("delete kcc,kcr --all");
}

const UPGRADE: Job = Job {
    prepare: |shop, name| {
        let backup = "upgrade: {backup: {container: {image: 'localhost/stand-in:27.0.0', command: [sleep, '0']}}}";
        shop.apply(merged(stand_in("27.0.0", backup), &format!("metadata: {{name: {name}}}")));
        shop.until_says("kci", name, &["Ready/Converged"]);
    },
    begin: |shop, name| shop.patch("kci", name, "spec: {image: 'localhost/stand-in:27.1.0'}"),
    is_done: |shop, name| {
        let pods = shop.list("pods", &format!("app.kubernetes.io/instance={name}"));
        let set = shop.get("statefulsets", name);
        let is_released =
            set["spec"]["updateStrategy"]["type"] == "RollingUpdate" && set["metadata"]["annotations"].is_null();
        shop.get("kci", name).says().contains("Converged: Keycloak 27.1.0") && pods.len() == 1 && is_released
    },
    end: |shop, name| {
        let (status, set) = (shop.get("kci", name)["status"].clone(), shop.get("statefulsets", name));
        let record = yaml(shop.get("configmaps", &format!("{name}-versions"))["data"]["record.json"].text());
        shop.kubectl(&format!("delete kci {name} --wait=false"));
        let history: Vec<_> = status["upgrades"]
            .items()
            .iter()
            .map(|past| ["from", "to", "strategy", "result"].map(|field| &past[field]))
            .collect();
        json!({
            "versions": [status["observedVersion"], status["servingVersion"], record["floor"]],
            "history": history,
            "set": [set["spec"]["replicas"], set["spec"]["template"]["spec"]],
        })
    },
};

const ROTATED_AT: &str = "k8s.bnerd.com/rotated-at";

const ROTATION: Job = Job {
    prepare: |shop, name| {
        drop(shop.client(name, "{serviceAccountsEnabled: true, secretRotation: {period: 90d, overlap: 1h}}"))
    },
    begin: |shop, name| {
        let client = shop.live_client(name);
        let long_ago = json!({"description": client["secret"], "attributes": {ROTATED_AT: "1000"}});
        shop.console.edit(&format!("/clients/{}", client["id"].text()), &long_ago.to_string());
        shop.force("kcc", name);
    },
    is_done: |shop, name| {
        let (marks, client) = (shop.live_client(name)["attributes"].clone(), shop.get("kcc", name));
        let reported = client["status"]["lastRotation"].text().parse().map_or(0, jiff::Timestamp::as_second);
        marks[ROTATED_AT].text().parse() == Ok(reported) && reported > 1000 && client.is("Ready")
    },
    end: |shop, name| {
        // The description holds the secret from before.
        let (client, secret) = (shop.live_client(name), shop.client_secret(name));
        let works = [secret.as_str(), client["description"].text()].map(|secret| shop.token(name, secret).is_some());
        assert!(works == [true, true] && client["secret"] == secret && client["description"] != secret, "{works:?}");
        shop.kubectl(&format!("delete kcc {name}"));
        comparable(&merged(client, "{description: null, secret: null}"))
    },
};

/// Of a realm with a client.
const DELETION: Job = Job {
    prepare: |shop, name| {
        let realm = shop.realm_manifest(&format!("realmName: {}-{name}", shop.namespace));
        let client = client_manifest(name, &format!("realmRef: {{name: {name}}}"));
        shop.apply(list_of([merged(realm, &format!("metadata: {{name: {name}}}")), client]));
        shop.until_says("kcc", name, SYNCED);
        shop.until_says("kcr", name, SYNCED);
    },
    begin: |shop, name| drop(shop.kubectl(&format!("delete kcc,kcr {name} --wait=false"))),
    is_done: |shop, name| {
        [("kcc", name), ("kcr", name), ("secrets", &format!("{name}-credentials"))]
            .iter()
            .all(|(kind, name)| shop.get(kind, name).is_null())
    },
    end: |shop, name| {
        let realm = SHARED.1.get(&format!("/{}-{name}", shop.namespace));
        assert!(realm.is_null());
        realm
    },
};

const BOTH: &[Peer] = &[Peer::Kubernetes, Peer::Keycloak];

#[test]
fn a_minor_upgrade_survives_a_crash_after_each_write() {
    survives(&UPGRADE, "upgrade-crash", Fault::Crash, &[Peer::Kubernetes]);
}

#[test]
fn a_minor_upgrade_survives_the_loss_of_each_response() {
    survives(&UPGRADE, "upgrade-loss", Fault::LostResponse, &[Peer::Kubernetes]);
}

#[test]
fn a_rotation_survives_both() {
    survives(&ROTATION, "rotation-crash", Fault::Crash, BOTH);
    survives(&ROTATION, "rotation-loss", Fault::LostResponse, BOTH);
}

#[test]
fn a_deletion_survives_both() {
    survives(&DELETION, "deletion-crash", Fault::Crash, BOTH);
    survives(&DELETION, "deletion-loss", Fault::LostResponse, BOTH);
}
