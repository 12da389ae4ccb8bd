//! From a spec to Kubernetes objects. Everything here is pure.

mod addresses;
mod balancers;
mod children;
mod conceal;
mod extensions;
mod guards;
mod marks;
mod options;
mod platform;
mod pod;
mod routes;
mod secrets;
mod stateless;
#[cfg(test)]
mod tests;
mod workload;

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::Resource;
use kube::api::ObjectMeta;

pub use self::addresses::MANAGEMENT_PORT;
pub use self::balancers::ENDPOINT_DELAY;
pub use self::children::{CHILD_KINDS, SERVICE_ACCOUNT, keep_challenges, keep_old_ports};
pub use self::conceal::conceal;
pub use self::guards::{HOLDER_SERVERS, MAY_JOIN_SERVICE, Materials, holder_servers, with_resources_of};
pub use self::marks::{
    FINISHING, PREPARED, STARTED, finishing_marks, guard_of, main_container_of, server_of, upgrade_of,
};
pub use self::platform::{NOT_EVICTED, NOT_PRUNED};
pub use self::pod::{SERVER, USUAL_MEMORY_LIMIT, server_in, web_port_of};
pub use self::secrets::{Inputs, SecretValues, secrets_of};
pub use self::stateless::is_stateless;
use crate::api::Key;
use crate::api::digest::digest;
use crate::api::instance::{InstanceSpec, KeycloakInstance};
use crate::api::stored::Stored;
use crate::api::{MANAGED_BY, OPERATOR};

/// Marks everything that belongs to an instance.
pub const INSTANCE_LABEL: &str = "k8s.bnerd.com/instance";
/// On the pod of each guard, and so also on the standby.
const GUARD_LABEL: &str = "k8s.bnerd.com/guard";
/// Keeps the pods that never serve out of the selectors.
pub const ROLE_LABEL: &str = "k8s.bnerd.com/role";

#[derive(Clone)]
pub struct Instance<'a> {
    pub key: Key,
    pub uid: String,
    pub spec: &'a InstanceSpec,
    /// The cluster chooses the user ids of pods.
    pub assigned_ids: bool,
    /// It gets the feature `stateless` though its spec does not name it.
    pub stateless_by_default: bool,
}

impl<'a> Instance<'a> {
    /// The error names the field that cannot be read.
    pub fn of(stored: &'a Stored<KeycloakInstance>) -> Result<Self, String> {
        let uid = stored.metadata.uid.clone().unwrap_or_default();
        Ok(Self {
            key: Key::of(stored),
            uid,
            spec: stored.spec.as_ref()?,
            assigned_ids: false,
            stateless_by_default: false,
        })
    }

    pub fn owns(&self, object: &ObjectMeta) -> bool {
        object.labels.as_ref().and_then(|labels| labels.get(INSTANCE_LABEL)) == Some(&self.key.name)
    }

    pub fn controls(&self, object: &ObjectMeta) -> bool {
        object.owner_references.iter().flatten().any(|owner| owner.uid == self.uid)
    }

    /// Changes when the spec changes in more than `replicas`.
    pub fn spec_digest(&self) -> String {
        let mut spec = InstanceSpec { replicas: 0, ..self.spec.clone() };
        // Formats 1 and 2 did not count `hideAdmin: false`, and a new digest would resolve the version again.
        spec.ingress.iter_mut().for_each(|it| it.hide_admin = it.hide_admin.filter(|&hides| hides));
        spec.http_route.iter_mut().for_each(|it| it.hide_admin = it.hide_admin.filter(|&hides| hides));
        digest(&spec)
    }

    /// Returns the label selector of the instance's objects, as text for a list or a watch.
    pub fn selector_text(&self) -> String {
        format!("{INSTANCE_LABEL}={}", self.key.name)
    }

    pub fn server_selector_text(&self) -> String {
        kube::core::Selector::from_iter(self.selector()).to_string()
    }

    /// Returns metadata without an owner reference, so that the object outlives the instance.
    pub fn lasting(&self, name: &str) -> ObjectMeta {
        ObjectMeta {
            name: Some(name.to_owned()),
            namespace: Some(self.key.namespace.clone()),
            labels: Some(self.labels_with(BTreeMap::new())),
            annotations: Some(NOT_PRUNED.map(|(name, value)| (name.to_owned(), value.to_owned())).into()),
            ..ObjectMeta::default()
        }
    }

    /// The record is also written for a spec that is refused, so it takes no labels from the spec.
    pub fn record_metadata(&self) -> ObjectMeta {
        let plain = Instance { spec: &InstanceSpec::default(), ..self.clone() };
        plain.lasting(&self.record_name())
    }

    /// Returns metadata with an owner reference, so that the object is deleted with the instance.
    fn owned(&self, name: &str) -> ObjectMeta {
        let owner = OwnerReference {
            api_version: KeycloakInstance::api_version(&()).into(),
            kind: KeycloakInstance::kind(&()).into(),
            name: self.key.name.clone(),
            uid: self.uid.clone(),
            controller: Some(true),
            block_owner_deletion: None,
        };
        ObjectMeta { owner_references: Some(vec![owner]), annotations: None, ..self.lasting(name) }
    }

    pub fn selector(&self) -> BTreeMap<String, String> {
        [(INSTANCE_LABEL.to_owned(), self.key.name.clone()), (ROLE_LABEL.to_owned(), "server".to_owned())].into()
    }

    fn labels_with(&self, more: BTreeMap<String, String>) -> BTreeMap<String, String> {
        let name = self.key.name.as_str();
        let own = [("app.kubernetes.io/instance", name), (MANAGED_BY, OPERATOR), (INSTANCE_LABEL, name)];
        let mut labels = BTreeMap::from([("app.kubernetes.io/name".to_owned(), "keycloak".to_owned())]);
        labels.extend(self.spec.labels.clone().into_iter().chain(more));
        labels.extend(own.map(|(label, value)| (label.to_owned(), value.to_owned())));
        labels
    }
}

/// Builds a typed object from a literal that is known to fit it.
fn typed<T: serde::de::DeserializeOwned>(literal: serde_json::Value) -> T {
    serde_json::from_value(literal).expect("the literal fits the type")
}

/// Reads a part of the spec that the schema leaves open. The error names the field, which is at `path`.
fn strictly<T: serde::de::DeserializeOwned>(given: &serde_json::Value, path: &str) -> Result<T, String> {
    let mut unknown = Vec::new();
    let mut note = |field: serde_ignored::Path| unknown.push(field.to_string().replace("?.", ""));
    let read = serde_path_to_error::deserialize(serde_ignored::Deserializer::new(given, &mut note));
    let read = read.map_err(|error| format!("{path}.{error}."))?;
    unknown.first().map_or(Ok(read), |field| Err(format!("{path}.{field} is not a field that Kubernetes knows.")))
}

/// Doubles each `$`, so that the kubelet expands no `$(NAME)` in a container's command or variable.
fn unexpanded(text: &str) -> String {
    text.replace('$', "$$")
}
