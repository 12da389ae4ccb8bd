//! What every controller stands on: settings, the queue, watches, Secrets, leadership and probes.

pub mod cache;
pub mod cluster;
pub mod digest;
pub mod gate;
pub mod http;
pub mod lease;
pub mod queue;
pub mod secrets;
pub mod settings;
pub mod watch;

use std::fmt;

use kube::{Resource, ResourceExt};

use crate::keycloak::Servers;

/// What every pass can reach.
pub struct Context {
    pub settings: settings::Settings,
    pub cluster: cluster::Cluster,
    pub secrets: secrets::Secrets,
    pub servers: Servers,
    pub queue: queue::Queue,
}

impl Context {
    pub fn new(settings: settings::Settings, client: kube::Client) -> (Self, queue::Worker) {
        let ((queue, worker), cluster) = (queue::Queue::new(), cluster::Cluster(client));
        let secrets = secrets::Secrets::new(cluster.clone(), queue.clone());
        (Self { settings, cluster, secrets, servers: Servers::default(), queue }, worker)
    }
}

/// A namespace and a name.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key {
    pub namespace: String,
    pub name: String,
}

impl Key {
    pub fn new(namespace: &str, name: &str) -> Self {
        Self { namespace: namespace.to_owned(), name: name.to_owned() }
    }

    pub fn of(object: &impl Resource) -> Self {
        Self { namespace: object.namespace().unwrap_or_default(), name: object.name_any() }
    }

    /// Another name in the same namespace.
    pub fn sibling(&self, name: &str) -> Self {
        Self::new(&self.namespace, name)
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.namespace, self.name)
    }
}
