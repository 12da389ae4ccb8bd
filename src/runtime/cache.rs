//! The resources of one kind, from a watch and from the replies to the operator's own writes.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use kube::ResourceExt;
use parking_lot::Mutex;

use super::Context;
use super::watch::{self, WatchEvent};
use crate::api::Key;
use crate::api::stored::{ResourceKind, Stored};

/// Unlike kube's `Store`, it does not go back in time while the watch catches up with a write.
pub struct Cache<K: ResourceKind> {
    resources: Mutex<BTreeMap<Key, Arc<Stored<K>>>>,
    /// Known before a list began, and not yet seen in it.
    unconfirmed: Mutex<HashSet<Key>>,
    listed: tokio::sync::watch::Sender<HashSet<Option<String>>>,
}

impl<K: ResourceKind> Default for Cache<K> {
    fn default() -> Self {
        Self { resources: Mutex::default(), unconfirmed: Mutex::default(), listed: Default::default() }
    }
}

impl<K: ResourceKind> Cache<K> {
    pub fn get(&self, key: &Key) -> Option<Arc<Stored<K>>> {
        self.resources.lock().get(key).cloned()
    }

    pub fn all(&self) -> Vec<Arc<Stored<K>>> {
        self.filter(|_| true)
    }

    pub fn filter(&self, keep: impl Fn(&Stored<K>) -> bool) -> Vec<Arc<Stored<K>>> {
        self.resources.lock().values().filter(|resource| keep(resource)).cloned().collect()
    }

    /// Takes in the reply to a write, unless the resource has gone since.
    pub fn refresh(&self, resource: Stored<K>) -> Arc<Stored<K>> {
        let (mut resources, resource) = (self.resources.lock(), Arc::new(resource));
        if let Some(known) = resources.get_mut(&Key::of(&*resource)).filter(|known| is_older(known, &resource)) {
            *known = resource.clone();
        }
        resource
    }

    /// Waits for the first full list. Until then, a resource that the cache lacks may well exist.
    pub async fn until_listed(&self, context: &Context) {
        let lists = context.settings.watch_namespaces.0.len().max(1);
        let _ = self.listed.subscribe().wait_for(|listed| listed.len() >= lists).await;
    }

    /// Calls `changed` for ever, with a resource as it was and as it is.
    pub async fn follow(&self, context: &Context, changed: impl Fn(Option<&Stored<K>>, Option<&Stored<K>>)) {
        let forget = |key: &Key| {
            let old = self.resources.lock().remove(key);
            changed(old.as_deref(), None);
        };
        let within =
            |namespace: &Option<String>, key: &Key| namespace.as_ref().is_none_or(|name| *name == key.namespace);
        watch::namespaced(context, "", |seen: WatchEvent<Stored<K>>| match seen {
            WatchEvent::Changed(new) => {
                let key = Key::of(&new);
                self.unconfirmed.lock().remove(&key);
                let old = self.get(&key);
                if old.as_ref().is_none_or(|old| old.uid() != new.uid() || is_older(old, &new)) {
                    let new = Arc::new(new);
                    self.resources.lock().insert(key, new.clone());
                    changed(old.as_deref(), Some(&new));
                }
            }
            WatchEvent::Gone(old) => forget(&Key::of(&old)),
            WatchEvent::ListBegun(namespace) => {
                self.unconfirmed
                    .lock()
                    .extend(self.resources.lock().keys().filter(|key| within(&namespace, key)).cloned());
            }
            WatchEvent::ListEnded(namespace) => {
                let gone: Vec<_> = self.unconfirmed.lock().extract_if(|key| within(&namespace, key)).collect();
                gone.iter().for_each(forget);
                self.listed.send_modify(|listed| listed.extend([namespace]));
            }
        })
        .await;
    }
}

/// The versions of one resource are numbers that only grow.
fn is_older<K: ResourceKind>(one: &Stored<K>, other: &Stored<K>) -> bool {
    let version = |resource: &Stored<K>| resource.resource_version().and_then(|version| version.parse::<u128>().ok());
    version(one) < version(other)
}
