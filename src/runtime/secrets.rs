//! The Secrets that resources refer to, and no others. A watch on metadata alone tells when one changes.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use k8s_openapi::api::core::v1::Secret;
use kube::ResourceExt;
use kube::core::PartialObjectMeta;
use parking_lot::Mutex;

use super::Context;
use super::cluster::Cluster;
use super::queue::{Queue, Task};
use super::watch::{self, WatchEvent};
use crate::api::Key;
use crate::api::reference::SecretKeyRef;
use crate::api::secrets::value;

pub struct Secrets {
    cluster: Cluster,
    queue: Queue,
    known: Mutex<HashMap<Key, CachedSecret>>,
}

/// Dropped when its Secret changes. Its readers are then run again, and make a new one.
#[derive(Default)]
struct CachedSecret {
    secret: Arc<tokio::sync::OnceCell<Option<Packed>>>,
    readers: HashSet<Task>,
}

/// There is one for each client, and as JSON it takes a fifth of the room.
struct Packed {
    version: Option<String>,
    json: Box<[u8]>,
}

impl Packed {
    fn of(mut secret: Secret) -> Self {
        secret.metadata.managed_fields = None;
        let json = serde_json::to_vec(&secret).expect("a Secret is JSON");
        Self { version: secret.resource_version(), json: json.as_slice().into() }
    }
}

impl Secrets {
    pub fn new(cluster: Cluster, queue: Queue) -> Self {
        Self { cluster, queue, known: Mutex::default() }
    }

    /// `reader` is queued when the Secret changes, appears or goes.
    pub async fn get(&self, key: &Key, reader: &Task) -> kube::Result<Option<Secret>> {
        let cell = {
            let mut known = self.known.lock();
            let entry = known.entry(key.clone()).or_default();
            entry.readers.insert(reader.clone());
            entry.secret.clone()
        };
        let read = async || self.cluster.api(key).get_opt(&key.name).await.map(|secret| secret.map(Packed::of));
        let packed = cell.get_or_try_init(read).await?.as_ref();
        packed.map(|packed| serde_json::from_slice(&packed.json)).transpose().map_err(kube::Error::SerdeError)
    }

    /// The inner error is a message for people.
    pub async fn text(&self, beside: &Key, at: &SecretKeyRef, reader: &Task) -> kube::Result<Result<String, String>> {
        let secret = self.get(&beside.sibling(&at.name), reader).await?;
        Ok(value(secret.as_ref(), at).map(|bytes| String::from_utf8_lossy(bytes).into_owned()))
    }

    /// Drops the cached Secret after a write, so that the next read does not wait for the watch.
    pub fn forget(&self, key: &Key) {
        if let Some(entry) = self.known.lock().get_mut(key) {
            entry.secret = Arc::default();
        }
    }

    /// Caches the Secret that was just written, so that its watch event starts no reconcile.
    pub fn remember(&self, secret: Secret) {
        if let Some(entry) = self.known.lock().get_mut(&Key::of(&secret)) {
            entry.secret = Arc::new(Some(Packed::of(secret)).into());
        }
    }

    /// For `plan`: takes a Secret from a file as if it were applied.
    pub fn assume(&self, secret: Secret) {
        self.known.lock().entry(Key::of(&secret)).or_default();
        self.remember(secret);
    }

    fn notice(&self, seen: WatchEvent<PartialObjectMeta<Secret>>) {
        let mut known = self.known.lock();
        let outdated: Vec<CachedSecret> = match seen {
            WatchEvent::Changed(meta) => {
                let key = Key::of(&meta);
                let version = known.get(&key).and_then(|entry| entry.secret.get()?.as_ref()?.version.clone());
                if version == meta.resource_version() { Vec::new() } else { known.remove(&key).into_iter().collect() }
            }
            WatchEvent::Gone(meta) => known.remove(&Key::of(&meta)).into_iter().collect(),
            WatchEvent::ListBegun(_) => known.drain().map(|(_, entry)| entry).collect(),
            WatchEvent::ListEnded(_) => Vec::new(),
        };
        outdated.into_iter().flat_map(|entry| entry.readers).for_each(|task| self.queue.push(task));
    }
}

pub async fn follow(context: &Context) {
    watch::namespaced(context, "", |seen| context.secrets.notice(seen)).await;
}
