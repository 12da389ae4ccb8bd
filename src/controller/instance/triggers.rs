//! What makes an instance due. The watches only queue it: a reconcile reads everything itself.

use std::collections::HashMap;
use std::fmt::Debug;

use k8s_openapi::api::apps::v1::{Deployment, StatefulSet};
use k8s_openapi::api::core::v1::{ConfigMap, Pod, Secret, Service, ServiceAccount};
use k8s_openapi::api::networking::v1::{Ingress, NetworkPolicy};
use k8s_openapi::api::policy::v1::PodDisruptionBudget;
use kube::api::ObjectMeta;
use kube::core::{NamespaceResourceScope, PartialObjectMeta};
use kube::{Api, Resource, ResourceExt};
use parking_lot::Mutex;

use super::render::{INSTANCE_LABEL, Instance};
use crate::api::Key;
use crate::api::RECONCILE_FORCE;
use crate::api::digest::digest;
use crate::api::instance::KeycloakInstance;
use crate::api::stored::Stored;
use crate::api::version_map::KeycloakVersionMap;
use crate::runtime::Context;
use crate::runtime::gate::Switch;
use crate::runtime::queue::Task;
use crate::runtime::watch::{self, WatchEvent};

/// What was last seen of an instance, apart from its status.
struct Known {
    inputs: String,
    force: Option<String>,
    config_maps: Vec<String>,
    takes_over: bool,
}

pub async fn follow(context: &Context) {
    let known = Mutex::new(HashMap::<Key, Known>::new());
    let instances = watch::namespaced(context, "", |event: WatchEvent<Stored<KeycloakInstance>>| match event {
        WatchEvent::Changed(instance) => {
            let meta = &instance.metadata;
            let inputs = digest(&(&meta.uid, meta.generation, &meta.annotations));
            let force = instance.annotations().get(RECONCILE_FORCE).cloned();
            let read_by = |read: Instance| [read.config_maps(), vec![read.record_name()]].concat();
            let config_maps = Instance::of(&instance).map(read_by).unwrap_or_default();
            let takes_over = instance.spec.as_ref().is_ok_and(|spec| spec.take_over.is_some());
            let now = Known { inputs: inputs.clone(), force: force.clone(), config_maps, takes_over };
            let before = known.lock().insert(Key::of(&instance), now);
            let status_is_current = instance.summary().observed_generation == meta.generation;
            match before {
                Some(before) if before.force != force => context.queue.push(Task::Instance(Key::of(&instance))),
                Some(before) if before.inputs == inputs && status_is_current => {}
                _ => enqueue(context, Key::of(&instance)),
            }
        }
        WatchEvent::Gone(instance) => drop(known.lock().remove(&Key::of(&instance))),
        WatchEvent::ListBegun(_) | WatchEvent::ListEnded(_) => {}
    });
    let ring_all = |event: WatchEvent<PartialObjectMeta<KeycloakVersionMap>>| {
        if let WatchEvent::Changed(_) | WatchEvent::Gone(_) = event {
            known.lock().keys().for_each(|key| enqueue(context, key.clone()));
        }
    };
    let ring_readers = |event: WatchEvent<PartialObjectMeta<ConfigMap>>| {
        let (WatchEvent::Changed(map) | WatchEvent::Gone(map)) = event else { return };
        let Key { namespace, name } = Key::of(&map);
        for (key, _) in
            known.lock().iter().filter(|(key, it)| key.namespace == namespace && it.config_maps.contains(&name))
        {
            enqueue(context, key.clone());
        }
    };
    // A new revision of an old workload's Helm release lacks the marks that make an uninstall safe.
    let ring_takeovers = |event: WatchEvent<PartialObjectMeta<Secret>>| {
        if let WatchEvent::Changed(_) = event {
            known.lock().iter().filter(|(_, it)| it.takes_over).for_each(|(key, _)| enqueue(context, key.clone()));
        }
    };
    tokio::join!(
        instances,
        watch::namespaced(context, "owner=helm", ring_takeovers),
        watch::one(Api::all(context.cluster.0.clone()), "", &ring_all),
        labelled::<StatefulSet>(context),
        labelled::<Deployment>(context),
        labelled::<Pod>(context),
        labelled::<Service>(context),
        labelled::<ServiceAccount>(context),
        labelled::<Ingress>(context),
        labelled::<NetworkPolicy>(context),
        labelled::<PodDisruptionBudget>(context),
        watch::namespaced(context, "", ring_readers),
    );
}

async fn labelled<K>(context: &Context)
where
    K: Resource<DynamicType = (), Scope = NamespaceResourceScope> + Clone + Debug + Send + 'static,
{
    let handle = |event: WatchEvent<PartialObjectMeta<K>>| {
        if let WatchEvent::Changed(object) | WatchEvent::Gone(object) = event
            && let Some(name) = object.labels().get(INSTANCE_LABEL)
        {
            enqueue(context, Key::of(&object).sibling(name));
        }
    };
    watch::namespaced(context, INSTANCE_LABEL, handle).await;
}

fn enqueue(context: &Context, key: Key) {
    context.queue.push_after(Task::Instance(key), context.settings.delay(Switch::Instances, &ObjectMeta::default()));
}
