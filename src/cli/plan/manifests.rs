//! The resources in people's files, as they would be once applied.

use std::collections::BTreeMap;

use anyhow::{Context as _, bail, ensure};
use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::Secret;
use kube::api::ObjectMeta;
use serde::Serialize;
use serde_json::{Value, json};

use crate::api::Key;
use crate::api::stored::{ResourceKind, Stored};
use crate::cli::files::{InputDocument, typed};
use crate::engine::json::text;
use crate::runtime::Context;
use crate::runtime::queue::Task;

pub struct Manifests<'a> {
    pub context: &'a Context,
    pub documents: Vec<InputDocument>,
    /// For a manifest that names none.
    pub namespace: String,
}

impl Manifests<'_> {
    fn key(&self, document: &InputDocument) -> Key {
        let metadata = &document.value["metadata"];
        Key::new(metadata["namespace"].as_str().unwrap_or(&self.namespace), text(&metadata["name"]))
    }

    fn of_kind(&self, api_version: &str, kind: &str) -> impl Iterator<Item = &InputDocument> {
        self.documents
            .iter()
            .filter(move |document| document.value["apiVersion"] == api_version && document.value["kind"] == kind)
    }

    /// Each has the spec from its file, and the status from the cluster.
    pub async fn resources<K: ResourceKind<Spec: Serialize>>(&self) -> anyhow::Result<BTreeMap<Key, Stored<K>>> {
        let (api_version, kind) = (K::api_version(&()), K::kind(&()));
        let mut resources = BTreeMap::new();
        for document in self.of_kind(&api_version, &kind) {
            let key = self.key(document);
            let place = || format!("{}: {kind} {key}", document.file);
            let (metadata, spec) = parts::<K>(&document.value).with_context(place)?;
            let mut resource = self.in_cluster::<K>(&key).await?.unwrap_or(Stored {
                metadata: ObjectMeta {
                    namespace: Some(key.namespace.clone()),
                    name: metadata.name,
                    ..ObjectMeta::default()
                },
                spec: Err(String::new()),
                status: K::Status::default(),
            });
            if json!(resource.spec.as_ref().ok()) != json!(spec) {
                *resource.metadata.generation.get_or_insert_default() += 1;
            }
            resource.metadata.annotations.get_or_insert_default().extend(metadata.annotations.unwrap_or_default());
            resource.spec = Ok(spec);
            ensure!(resources.insert(key.clone(), resource).is_none(), "{}: it is declared twice", place());
        }
        Ok(resources)
    }

    pub async fn in_cluster<K: ResourceKind>(&self, key: &Key) -> anyhow::Result<Option<Stored<K>>> {
        let found = self.context.cluster.api(key).get_opt(&key.name).await;
        found.with_context(|| format!("cannot read the {} {key}", K::kind(&())))
    }

    /// Makes the Secrets in the files stand in for those in the cluster.
    pub async fn assume_secrets(&self) -> anyhow::Result<()> {
        for document in self.of_kind("v1", "Secret") {
            let key = self.key(document);
            // serde's message would quote the value.
            let given: Secret = serde_json::from_value(document.value.clone()).ok().with_context(|| {
                format!("{}: Secret {key}: data must be base64, and stringData text", document.file)
            })?;
            let live = self.context.secrets.get(&key, &Task::Realm(key.clone())).await?;
            let mut secret = live.clone().unwrap_or_default();
            let plain =
                given.string_data.into_iter().flatten().map(|(key, value)| (key, ByteString(value.into_bytes())));
            secret.data.get_or_insert_default().extend(given.data.into_iter().flatten().chain(plain));
            if live.is_none_or(|live| live.data != secret.data) {
                let metadata = ObjectMeta {
                    namespace: Some(key.namespace),
                    name: Some(key.name),
                    resource_version: None,
                    ..secret.metadata
                };
                self.context.secrets.assume(Secret { metadata, ..secret });
            }
        }
        Ok(())
    }
}

fn parts<K: ResourceKind>(manifest: &Value) -> anyhow::Result<(ObjectMeta, K::Spec)> {
    #[derive(serde::Deserialize)]
    struct ManifestParts<Spec> {
        metadata: ObjectMeta,
        spec: Spec,
    }
    let (ManifestParts::<K::Spec> { metadata, spec }, unknown) = typed(&without_nulls(manifest.clone()))?;
    ensure!(metadata.name.is_some(), "metadata.name is missing");
    match unknown.iter().find(|field| field.starts_with("spec.")) {
        Some(field) => bail!("unknown field {field}"),
        None => Ok((metadata, spec)),
    }
}

/// As the API server drops a key that has no value.
fn without_nulls(value: Value) -> Value {
    match value {
        Value::Array(items) => items.into_iter().map(without_nulls).collect(),
        Value::Object(map) => map
            .into_iter()
            .filter(|(_, value)| !value.is_null())
            .map(|(key, value)| (key, without_nulls(value)))
            .collect(),
        value => value,
    }
}
