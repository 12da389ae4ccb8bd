//! The resources in people's files, as they would be once applied.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context as _, bail, ensure};
use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::Secret;
use kube::api::{ListParams, ObjectMeta};
use kube::{Api, CustomResourceExt, Resource};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::report::{PlanOutput, ResourceChanges};
use super::specs;
use super::validation::Validation;
use crate::api::Key;
use crate::api::spelling::nearest;
use crate::api::stored::{ResourceKind, Stored};
use crate::api::version_map::{DEFAULT_MAP, KeycloakVersionMap, VersionMapSpec};
use crate::cli::files::{InputDocument, typed};
use crate::engine::model::json::text;
use crate::runtime::Context;
use crate::runtime::queue::Task;

pub struct Manifests<'a> {
    pub context: &'a Context,
    pub documents: Vec<InputDocument>,
    /// The namespace for a manifest that names none.
    pub namespace: String,
    /// The namespaces that the command line names.
    pub chosen_namespaces: Vec<String>,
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

    /// A problem for each manifest that is meant for the operator, and has a kind or a version that it does not serve.
    pub fn misnamed(&self) -> impl Iterator<Item = ResourceChanges> {
        const KINDS: [&str; 4] = ["KeycloakInstance", "KeycloakRealm", "KeycloakClient", "KeycloakVersionMap"];
        let served = KeycloakVersionMap::api_version(&());
        self.documents.iter().filter_map(move |document| {
let (api_version, kind) = (text(&document.value["apiVersion"]), text(&document.value["kind"]));
let group = api_version.split('/').next().unwrap_or_default();
// Other operators have kinds of the same names.
let is_our_group = !api_version.contains('/') || nearest(group, [&*KeycloakVersionMap::group(&())]).is_some();
let is_our_kind = nearest(kind, KINDS).is_some() || kind.to_lowercase().starts_with("keycloak");
let is_meant = (is_our_group && is_our_kind) || (api_version == served && kind.is_empty());
(is_meant && !(api_version == served && KINDS.contains(&kind))).then(|| {
let meant = nearest(kind, KINDS).map_or(format!("one of {}", KINDS.join(", ")), str::to_owned);
let why = format!("{}: the cluster has no kind {kind:?} in {api_version:?}. Write apiVersion: {served} and kind: {meant}.", document.file);
ResourceChanges { problems: vec![why], ..ResourceChanges::new("Manifest", &self.key(document)) }
})
})
    }

    /// Each has the spec from its file, and the status from the cluster.
    /// One that the API server would refuse goes into `report` instead.
    pub async fn resources<K>(
        &self,
        kind: &'static str,
        report: &mut PlanOutput,
    ) -> anyhow::Result<BTreeMap<Key, Stored<K>>>
    where
        K: ResourceKind<Spec: Serialize> + CustomResourceExt,
    {
        let (api_version, validation) = (K::api_version(&()), Validation::of::<K>());
        let mut resources = BTreeMap::new();
        for document in self.of_kind(&api_version, kind) {
            let key = self.key(document);
            let place = || format!("{}: {kind} {key}", document.file);
            let (metadata, spec) = parts::<K::Spec>(&document.value).with_context(place)?;
            let stored = self.in_cluster::<K>(&key).await?;
            let before = stored.as_ref().and_then(|it| {
                Some(json!({"metadata": it.metadata, "spec": it.spec.as_ref().ok()?, "status": it.status}))
            });
            let problems = validation.refusals(&without_nulls(document.value.clone()), before.as_ref());
            if !problems.is_empty() {
                report.resources.push(ResourceChanges { problems, ..ResourceChanges::new(kind, &key) });
                continue;
            }
            let mut resource = stored.unwrap_or(Stored {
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

    /// The map `default`, if the files have one that the API server would take.
    pub async fn version_map(&self, report: &mut PlanOutput) -> anyhow::Result<Option<VersionMapSpec>> {
        let (api_version, kind) = (KeycloakVersionMap::api_version(&()), "KeycloakVersionMap");
        let Some(document) = self.of_kind(&api_version, kind).find(|it| it.value["metadata"]["name"] == DEFAULT_MAP)
        else {
            return Ok(None);
        };
        let (_, spec) =
            parts::<VersionMapSpec>(&document.value).with_context(|| format!("{}: {kind}", document.file))?;
        let stored = Api::<KeycloakVersionMap>::all(self.context.cluster.0.clone()).get_opt(DEFAULT_MAP).await?;
        let problems = Validation::of::<KeycloakVersionMap>().refusals(&without_nulls(document.value.clone()), None);
        let changes = Vec::from_iter(specs::difference(&stored.map(|map| map.spec), &spec));
        let is_taken = problems.is_empty();
        report.resources.push(ResourceChanges { changes, problems, ..ResourceChanges::new(kind, &DEFAULT_MAP) });
        Ok(is_taken.then_some(spec))
    }

    /// The resources with these labels that the files do not have, in the namespaces that the files use.
    pub async fn absent<K: ResourceKind>(&self, selector: &str) -> anyhow::Result<BTreeMap<Key, Stored<K>>> {
        let (api_version, kind) = (K::api_version(&()), K::kind(&()));
        let given = BTreeSet::from_iter(self.of_kind(&api_version, &kind).map(|document| self.key(document)));
        let named = self
            .documents
            .iter()
            .filter(|it| it.value["apiVersion"] == *api_version && it.value["kind"] != "KeycloakVersionMap");
        let named = named.map(|document| self.key(document).namespace);
        let mut absent = BTreeMap::new();
        for namespace in BTreeSet::from_iter(named.chain(self.chosen_namespaces.clone())) {
            let api = self.context.cluster.api::<Stored<K>>(&Key::new(&namespace, ""));
            let listed = api.list(&ListParams::default().labels(selector)).await;
            let listed = listed.with_context(|| format!("cannot list the {kind}s in {namespace}"))?;
            absent.extend(listed.into_iter().map(|it| (Key::of(&it), it)).filter(|(key, _)| !given.contains(key)));
        }
        Ok(absent)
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

fn parts<Spec: DeserializeOwned>(manifest: &Value) -> anyhow::Result<(ObjectMeta, Spec)> {
    #[derive(serde::Deserialize)]
    struct ManifestParts<Spec> {
        metadata: ObjectMeta,
        spec: Spec,
    }
    let (ManifestParts::<Spec> { metadata, spec }, unknown) = typed(&without_nulls(manifest.clone()))?;
    ensure!(metadata.name.is_some(), "metadata.name is missing");
    match unknown.iter().find(|field| field.starts_with("spec.")) {
        Some(field) => bail!("unknown field {field}"),
        None => Ok((metadata, spec)),
    }
}

/// Removes the keys whose value is null, as the API server does.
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
