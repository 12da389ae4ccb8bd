//! Keeps `helm uninstall` of the old release from taking what the instance goes on using.
//!
//! Helm reads the policy `keep` from the manifest that it has stored, and not from the objects, so that is where it goes.

use std::io::{Read, Write};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::Secret;
use kube::api::{ListParams, PostParams};
use kube::{Api, Client, ResourceExt};
use serde_json::Value;

use super::{Workload, selects};

pub const KEEP: (&str, &str) = ("helm.sh/resource-policy", "keep");
const RELEASE_NAME: &str = "meta.helm.sh/release-name";
const RELEASE_NAMESPACE: &str = "meta.helm.sh/release-namespace";
/// Far above what fits a Secret once it is packed.
const MAX_RELEASE_BYTES: u64 = 32 << 20;

/// The release that installed the workload.
pub fn release_of(workload: &Workload) -> Option<&str> {
    Some(workload.metadata.annotations.as_ref()?.get(RELEASE_NAME)?)
}

/// Marks the last revision of the workload's release. The inner error says why `helm uninstall` is not safe.
pub async fn keep_the_rest(client: &Client, workload: &Workload, service: &str) -> kube::Result<Result<(), String>> {
    let Some(release) = release_of(workload) else { return Ok(Ok(())) };
    let namespace = workload.metadata.annotations.as_ref().and_then(|all| all.get(RELEASE_NAMESPACE));
    let api = Api::<Secret>::namespaced(client.clone(), namespace.map_or(workload.namespace(), String::as_str));
    let not_safe =
        |why| format!("Do not uninstall the Helm release {release}, which would take what the instance uses: {why}.");
    let revisions = match api.list_metadata(&ListParams::default().labels(&format!("owner=helm,name={release}"))).await
    {
        Err(kube::Error::Api(refusal)) if refusal.code == 403 => {
            return Ok(Err(not_safe("it is out of the operator's reach")));
        }
        revisions => revisions?,
    };
    let last =
        revisions.iter().max_by_key(|it| it.labels().get("version").and_then(|version| version.parse::<u32>().ok()));
    let Some(last) = last else { return Ok(Err(not_safe("Helm does not keep it in a Secret"))) };
    let mut secret = api.get(&last.name_any()).await?;
    let Some(ByteString(stored)) = secret.data.get_or_insert_default().get_mut("release") else { return Ok(Ok(())) };
    match marked(stored, workload, service) {
        Ok(None) => return Ok(Ok(())),
        Ok(Some(marked)) => *stored = marked,
        Err(_) => return Ok(Err(not_safe("its Secret cannot be read"))),
    }
    api.replace(&last.name_any(), &PostParams::default(), &secret).await.map(|_| Ok(()))
}

/// Helm stores a release as JSON, packed, in base64. `None` if there is nothing to change.
fn marked(stored: &[u8], workload: &Workload, service: &str) -> anyhow::Result<Option<Vec<u8>>> {
    let packed = BASE64_STANDARD.decode(stored)?;
    let mut release: Value =
        serde_json::from_reader(std::io::BufReader::new(GzDecoder::new(&packed[..]).take(MAX_RELEASE_BYTES)))?;
    let before = release["manifest"].as_str().unwrap_or_default();
    let documents = before.split("\n---\n").map(|document| with_policy(document, workload, service));
    let manifest = documents.collect::<anyhow::Result<Vec<_>>>()?.join("\n---\n");
    if manifest == before {
        return Ok(None);
    }
    release["manifest"] = manifest.into();
    let mut packer = GzEncoder::new(Vec::new(), Compression::best());
    packer.write_all(release.to_string().as_bytes())?;
    Ok(Some(BASE64_STANDARD.encode(packer.finish()?).into_bytes()))
}

fn with_policy(document: &str, workload: &Workload, service: &str) -> anyhow::Result<String> {
    // Helm takes the last of two equal keys, and charts do have them.
    let options = serde_saphyr::options! { duplicate_keys: serde_saphyr::DuplicateKeyPolicy::LastWins };
    let mut object: Value = serde_saphyr::from_str_with_options(document, options)?;
    let annotations = &object["metadata"]["annotations"];
    if !object["metadata"].is_object() || annotations[KEEP.0] == KEEP.1 || only_serves(&object, workload, service) {
        return Ok(document.to_owned());
    }
    anyhow::ensure!(annotations.is_object() || annotations.is_null());
    object["metadata"]["annotations"][KEEP.0] = KEEP.1.into();
    let heading = document.lines().take_while(|line| line.starts_with(['#', '-'])).map(|line| format!("{line}\n"));
    Ok(format!("{}{object}", String::from_iter(heading)))
}

/// Whether the object is known to be of use to the old pods alone. All else stays: a database, a route or a Secret.
fn only_serves(object: &Value, workload: &Workload, service: &str) -> bool {
    let selects_old_pods = |selector: &Value| {
        serde_json::from_value(selector.clone()).is_ok_and(|it| selects(&it, &workload.pod_labels()))
    };
    let (name, spec) = (&object["metadata"]["name"], &object["spec"]);
    match object["kind"].as_str() {
        // Another Service that has an address may have been given the instance's selector.
        Some("Service") => name != service && spec["clusterIP"] == "None" && selects_old_pods(&spec["selector"]),
        Some("PodDisruptionBudget") => selects_old_pods(&spec["selector"]["matchLabels"]),
        kind => kind == Some(&workload.kind.to_string()) && name == workload.name(),
    }
}
