//! What makes an instance due. The watches only ring the bell: a pass reads everything itself.

use std::collections::HashMap;
use std::fmt::Debug;

use k8s_openapi::api::apps::v1::StatefulSet;
use k8s_openapi::api::core::v1::{ConfigMap, Pod, Service};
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
use crate::runtime::watch::{self, Seen};

/// What was last seen of an instance, apart from its status.
struct Known {
    inputs: String,
    force: Option<String>,
    config_maps: Vec<String>,
}

pub async fn follow(context: &Context) {
    let known = Mutex::new(HashMap::<Key, Known>::new());
    let instances = watch::namespaced(context, "", |seen: Seen<Stored<KeycloakInstance>>| match seen {
        Seen::Changed(instance) => {
            let meta = &instance.metadata;
            let inputs = digest(&(&meta.uid, meta.generation, &meta.annotations));
            let force = instance.annotations().get(RECONCILE_FORCE).cloned();
            let read_by = |read: Instance| [read.config_maps(), vec![read.record_name()]].concat();
            let config_maps = Instance::of(&instance).map(read_by).unwrap_or_default();
            let now = Known { inputs: inputs.clone(), force: force.clone(), config_maps };
            let before = known.lock().insert(Key::of(&instance), now);
            let status_is_current = instance.summary().observed_generation == meta.generation;
            match before {
                Some(before) if before.force != force => context.queue.push(Task::Instance(Key::of(&instance))),
                Some(before) if before.inputs == inputs && status_is_current => {}
                _ => ring(context, Key::of(&instance)),
            }
        }
        Seen::Gone(instance) => drop(known.lock().remove(&Key::of(&instance))),
        Seen::ListBegun(_) | Seen::ListEnded(_) => {}
    });
    let ring_all = |seen: Seen<PartialObjectMeta<KeycloakVersionMap>>| {
        if let Seen::Changed(_) | Seen::Gone(_) = seen {
            known.lock().keys().for_each(|key| ring(context, key.clone()));
        }
    };
    let ring_readers = |seen: Seen<PartialObjectMeta<ConfigMap>>| {
        let (Seen::Changed(map) | Seen::Gone(map)) = seen else { return };
        let Key { namespace, name } = Key::of(&map);
        for (key, _) in
            known.lock().iter().filter(|(key, it)| key.namespace == namespace && it.config_maps.contains(&name))
        {
            ring(context, key.clone());
        }
    };
    tokio::join!(
        instances,
        watch::one(Api::all(context.cluster.0.clone()), "", &ring_all),
        labelled::<StatefulSet>(context),
        labelled::<Pod>(context),
        labelled::<Service>(context),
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
    let handle = |seen: Seen<PartialObjectMeta<K>>| {
        if let Seen::Changed(object) | Seen::Gone(object) = seen
            && let Some(name) = object.labels().get(INSTANCE_LABEL)
        {
            ring(context, Key::of(&object).sibling(name));
        }
    };
    watch::namespaced(context, INSTANCE_LABEL, handle).await;
}

fn ring(context: &Context, key: Key) {
    context.queue.push_after(Task::Instance(key), context.settings.delay(Switch::Instances, &ObjectMeta::default()));
}
