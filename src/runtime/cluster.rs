//! The few ways in which controllers talk to the API server.

use kube::api::PostParams;
use kube::core::NamespaceResourceScope;
use kube::runtime::events::{Event, EventType, Recorder};
use kube::{Api, Client, Resource, ResourceExt};

use crate::api::Key;
use crate::api::OPERATOR;
use crate::api::status::shorten;
use crate::api::stored::{ResourceKind, Stored};

const MAX_EVENT_BYTES: usize = 1024;

#[derive(Clone)]
pub struct Cluster(pub Client);

impl Cluster {
    pub fn api<K: Resource<DynamicType = (), Scope = NamespaceResourceScope>>(&self, beside: &Key) -> Api<K> {
        Api::namespaced(self.0.clone(), &beside.namespace)
    }

    /// Writes nothing if `status` is already stored, and fails if the resource has changed since it was read.
    pub async fn store_status<K: ResourceKind>(&self, resource: &mut Stored<K>, status: K::Status) -> kube::Result<()> {
        if resource.status != status {
            let update = Stored::<K> { metadata: resource.metadata.clone(), spec: Err(String::new()), status };
            let api = self.api(&Key::of(resource));
            *resource = api.replace_status(&resource.name_any(), &PostParams::default(), &update).await?;
        }
        Ok(())
    }

    /// An Event is a courtesy: the reconcile goes on if it cannot be written.
    pub async fn emit_event<K: ResourceKind>(&self, resource: &Stored<K>, warning: bool, reason: &str, message: &str) {
        tracing::info!(kind = %K::kind(&()), resource = %Key::of(resource), reason, "{message}");
        let event = Event {
            type_: if warning { EventType::Warning } else { EventType::Normal },
            reason: reason.to_owned(),
            note: Some(shorten(message, MAX_EVENT_BYTES)),
            action: "Reconcile".to_owned(),
            secondary: None,
        };
        // Use a new recorder each time: one that is kept would merge Events with the same reason into the first.
        let recorder = Recorder::new(self.0.clone(), OPERATOR.into());
        if let Err(error) = recorder.publish(&event, &resource.object_ref(&())).await {
            tracing::debug!(error = explain(&error), "cannot write an Event");
        }
    }
}

/// Someone else wrote first.
pub fn is_race(error: &kube::Error) -> bool {
    matches!(error, kube::Error::Api(status) if status.code == 409)
}

/// The API server's own sentence, without kube's dump of the reply.
pub fn explain(error: &kube::Error) -> String {
    match error {
        kube::Error::Api(status) => status.message.clone(),
        other => other.to_string(),
    }
}

/// Treats a 404 as success, for deleting an object that may be gone.
pub fn ignore_missing<T>(result: kube::Result<T>) -> kube::Result<()> {
    match result {
        Err(kube::Error::Api(status)) if status.is_not_found() => Ok(()),
        other => other.map(drop),
    }
}
