//! A resource as the API server holds it, which may not be one that this operator can read.

use std::borrow::Cow;
use std::fmt::Debug;

use kube::Resource;
use kube::api::ObjectMeta;
use kube::core::NamespaceResourceScope;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::{Value, json};

use super::status::Summary;

const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// A namespaced kind of ours, with a status.
pub trait ResourceKind:
    Resource<DynamicType = (), Scope = NamespaceResourceScope> + Clone + Debug + Send + 'static
{
    type Spec: DeserializeOwned + Clone + Debug + Send;
    type Status: DeserializeOwned + Serialize + Default + Clone + Debug + PartialEq + Send;

    fn summary(status: &Self::Status) -> &Summary;
    fn summary_mut(status: &mut Self::Status) -> &mut Summary;
}

/// Reading one never fails on its spec or status, so one malformed object cannot stop a list.
#[derive(Clone, Debug)]
pub struct Stored<K: ResourceKind> {
    pub metadata: ObjectMeta,
    /// The error names the field.
    pub spec: Result<K::Spec, String>,
    pub status: K::Status,
}

impl<K: ResourceKind> Stored<K> {
    pub fn summary(&self) -> &Summary {
        K::summary(&self.status)
    }

    pub fn is_ready(&self) -> bool {
        self.summary().is_ready_at(self.metadata.generation)
    }
}

impl<'de, K: ResourceKind> Deserialize<'de> for Stored<K> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        struct Parts {
            metadata: ObjectMeta,
            #[serde(default)]
            spec: Value,
            #[serde(default)]
            status: Value,
        }
        let Parts { mut metadata, spec, status } = Parts::deserialize(deserializer)?;
        // These two are most of a small resource's size.
        metadata.managed_fields = None;
        metadata.annotations.iter_mut().for_each(|annotations| drop(annotations.remove(LAST_APPLIED)));
        metadata.annotations.take_if(|annotations| annotations.is_empty());
        let spec = serde_path_to_error::deserialize(spec).map_err(|error| format!("spec.{error}"));
        Ok(Self { metadata, spec, status: serde_json::from_value(status).unwrap_or_default() })
    }
}

/// Leaves the spec out: the operator never writes one.
impl<K: ResourceKind> Serialize for Stored<K> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (api_version, kind) = (K::api_version(&()), K::kind(&()));
        json!({"apiVersion": api_version, "kind": kind, "metadata": self.metadata, "status": self.status})
            .serialize(serializer)
    }
}

impl<K: ResourceKind> Resource for Stored<K> {
    type DynamicType = ();
    type Scope = NamespaceResourceScope;

    fn kind(_: &()) -> Cow<'_, str> {
        K::kind(&())
    }

    fn group(_: &()) -> Cow<'_, str> {
        K::group(&())
    }

    fn version(_: &()) -> Cow<'_, str> {
        K::version(&())
    }

    fn plural(_: &()) -> Cow<'_, str> {
        K::plural(&())
    }

    fn meta(&self) -> &ObjectMeta {
        &self.metadata
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        &mut self.metadata
    }
}
