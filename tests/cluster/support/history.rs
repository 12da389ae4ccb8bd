//! Everything that happens to an instance, its StatefulSet and its pods, in the API server's order.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{BufRead, BufReader};
use std::sync::Arc;

use parking_lot::Mutex;

use super::*;

pub struct History(Arc<Mutex<Vec<Value>>>);

/// The objects that existed after one write.
#[derive(Clone, Default)]
pub struct Moment {
    pub instance: Value,
    pub set: Value,
    /// Those that may hold the live database: the standby from when it is told to start.
    pub pods: BTreeMap<String, Value>,
    pub guards: BTreeMap<String, Value>,
}

impl Sandbox {
    pub fn record_history(&self) -> History {
        let events = Arc::new(Mutex::new(Vec::new()));
        let ours = "&labelSelector=app.kubernetes.io/instance=kc";
        for (kind, filter) in [("kci", ""), ("statefulsets", ours), ("pods", ours)] {
            let request =
                HTTP.get(format!("{API}{}?watch=1&resourceVersion=0&timeoutSeconds=1800{filter}", self.path(kind)));
            let (stream, events) = (request.timeout(Duration::from_secs(1800)).send().unwrap(), events.clone());
            std::thread::spawn(move || {
                for line in BufReader::new(stream).lines().map_while(Result::ok) {
                    events.lock().push(serde_json::from_str(&line).unwrap());
                }
            });
        }
        History(events)
    }
}

impl History {
    pub fn moments(&self) -> Vec<Moment> {
        // The three streams may lag a little behind the reads that a test has made.
        sleep(Duration::from_secs(1));
        let mut events = self.0.lock().clone();
        events.sort_by_key(|event| event["object"]["metadata"]["resourceVersion"].text().parse::<u64>().unwrap());
        let mut now = Moment::default();
        let moments = events.into_iter().map(|event| {
            let (object, name) = (event["object"].clone(), event["object"]["metadata"]["name"].text().to_owned());
            match (object["kind"].text(), event["type"] == "DELETED") {
                ("Pod", true) => drop((now.pods.remove(&name), now.guards.remove(&name))),
                ("Pod", false) if guard_of(&object).is_some() => drop(now.guards.insert(name, object)),
                ("Pod", false) => drop(now.pods.insert(name, object)),
                ("StatefulSet", _) => now.set = object,
                _ => now.instance = object,
            }
            now.clone()
        });
        moments.collect()
    }

    /// The states that the instance went through, each repeat left out.
    pub fn states(&self) -> Vec<String> {
        let mut states: Vec<_> =
            self.moments().iter().map(|at| at.instance.condition("State")["reason"].text().to_owned()).collect();
        states.retain(|state| !state.is_empty());
        states.dedup();
        states
    }

    /// The StatefulSet never named another minor than the pods that existed, terminating ones included.
    pub fn assert_minors_never_met(&self) {
        let moments = self.moments();
        assert!(moments.iter().any(|at| !at.pods.is_empty()));
        for at in moments {
            let specs = at.pods.values().map(|pod| &pod["spec"]).chain([&at.set["spec"]["template"]["spec"]]);
            let minors: BTreeSet<_> = specs.filter(|spec| !spec.is_null()).map(minor_of).collect();
            assert!(minors.len() <= 1, "{minors:?} at once");
        }
    }

    pub fn fewest_serving(&self) -> usize {
        let counts: Vec<_> = self.moments().iter().map(Moment::serving).collect();
        // The watch begins by adding the pods one by one.
        let start = counts.windows(2).position(|pair| pair[1] < pair[0]).unwrap_or(counts.len() - 1);
        counts[start..].iter().copied().min().unwrap()
    }
}

impl Moment {
    pub fn serving(&self) -> usize {
        self.pods.values().filter(|pod| pod.is("Ready") && pod["metadata"]["deletionTimestamp"].is_null()).count()
    }
}

/// `None` for a server.
pub fn guard_of(pod: &Value) -> Option<&str> {
    let marks = &pod["metadata"]["annotations"];
    marks["k8s.bnerd.com/guard"].as_str().filter(|_| marks["k8s.bnerd.com/started"].is_null())
}

pub fn minor_of(pod_spec: &Value) -> String {
    let tag = pod_spec["containers"][0]["image"].text().rsplit(':').next().unwrap();
    tag.rsplit_once('.').map_or(tag, |(minor, _)| minor).to_owned()
}
