//! Watches over the namespaces that the operator serves.

use std::fmt::Debug;

use futures::StreamExt;
use futures::future::join_all;
use kube::core::NamespaceResourceScope;
use kube::runtime::{WatchStreamExt, watcher};
use kube::{Api, Resource};
use serde::de::DeserializeOwned;

use super::Context;

/// Small pages keep a long list from showing in the operator's memory.
const PAGE_SIZE: u32 = 50;

pub enum WatchEvent<K> {
    Changed(K),
    Gone(K),
    /// A full list begins, of one namespace or of all. Deletions may have been missed.
    ListBegun(Option<String>),
    ListEnded(Option<String>),
}

/// Calls `handle` for ever, for objects that match the label `selector`.
pub async fn namespaced<K>(context: &Context, selector: &str, handle: impl Fn(WatchEvent<K>))
where
    K: Resource<DynamicType = (), Scope = NamespaceResourceScope> + Clone + DeserializeOwned + Debug + Send + 'static,
{
    let (client, names) = (&context.cluster.0, &context.settings.watch_namespaces.0);
    if names.is_empty() {
        return one(Api::all(client.clone()), selector, &handle).await;
    }
    join_all(names.iter().map(|name| one(Api::namespaced(client.clone(), name), selector, &handle))).await;
}

pub async fn one<K>(api: Api<K>, selector: &str, handle: &impl Fn(WatchEvent<K>))
where
    K: Resource<DynamicType = ()> + Clone + DeserializeOwned + Debug + Send + 'static,
{
    let namespace = api.namespace().map(str::to_owned);
    let config = watcher::Config::default().labels(selector).page_size(PAGE_SIZE);
    let mut events = watcher(api, config).default_backoff().boxed();
    while let Some(event) = events.next().await {
        match event {
            Ok(watcher::Event::Init) => handle(WatchEvent::ListBegun(namespace.clone())),
            Ok(watcher::Event::InitDone) => handle(WatchEvent::ListEnded(namespace.clone())),
            Ok(watcher::Event::InitApply(object) | watcher::Event::Apply(object)) => {
                handle(WatchEvent::Changed(object))
            }
            Ok(watcher::Event::Delete(object)) => handle(WatchEvent::Gone(object)),
            Err(error) => tracing::warn!(kind = %K::kind(&()), %error, "cannot watch; trying again"),
        }
    }
}
