//! Watches over the namespaces that the operator serves.

use std::collections::BTreeSet;
use std::fmt::Debug;
use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};
use futures::StreamExt;
use futures::future::join_all;
use kube::core::NamespaceResourceScope;
use kube::runtime::watcher;
use kube::{Api, Resource};
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use tokio::time::sleep;

use super::Context;

/// Small pages keep the operator's memory low while it lists many objects.
const PAGE_SIZE: u32 = 50;
const PAUSES: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(500))
    .with_max_delay(Duration::from_secs(15))
    .without_max_times();
const PAUSE_WHEN_FORBIDDEN: Duration = Duration::from_secs(30);

pub enum WatchEvent<K> {
    Changed(K),
    Gone(K),
    /// A full list begins, of one namespace or of all. Deletions may have been missed.
    ListBegun(Option<String>),
    ListEnded(Option<String>),
}

/// Watches the objects that match the label `selector`, and passes each event to `handle`. Never returns.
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
    let mut events = watcher(api, config).boxed();
    // kube sends `Init` before a list has succeeded, which would reset its own back-off. So the back-off is ours, and
    // `ListBegun` is only sent with the first result.
    let (mut is_reported, mut pauses) = (true, PAUSES.build());
    while let Some(event) = events.next().await {
        let event = match event {
            Ok(watcher::Event::Init) => {
                is_reported = false;
                continue;
            }
            Ok(watcher::Event::InitDone) => WatchEvent::ListEnded(namespace.clone()),
            Ok(watcher::Event::InitApply(object) | watcher::Event::Apply(object)) => WatchEvent::Changed(object),
            Ok(watcher::Event::Delete(object)) => WatchEvent::Gone(object),
            Err(watcher::Error::InitialListFailed(kube::Error::Api(refusal))) if refusal.code == 403 => {
                tell_once(namespace.as_deref(), &refusal.message);
                sleep(PAUSE_WHEN_FORBIDDEN).await;
                continue;
            }
            Err(error) => {
                tracing::warn!(kind = %K::kind(&()), %error, "cannot watch; trying again");
                sleep(pauses.next().unwrap_or_default()).await;
                continue;
            }
        };
        if !std::mem::replace(&mut is_reported, true) {
            handle(WatchEvent::ListBegun(namespace.clone()));
        }
        pauses = PAUSES.build();
        handle(event);
    }
}

/// Logs a missing role once for each namespace, since the watch of every kind there fails for the same reason.
fn tell_once(namespace: Option<&str>, refusal: &str) {
    static TOLD: Mutex<BTreeSet<Option<String>>> = Mutex::new(BTreeSet::new());
    if TOLD.lock().insert(namespace.map(str::to_owned)) {
        let place = namespace.map_or("the cluster".to_owned(), |name| format!("the namespace {name}"));
        tracing::error!(
            refusal,
            "the operator lacks its role in {place}, and does nothing there. Run `helm upgrade` to make it"
        );
    }
}
