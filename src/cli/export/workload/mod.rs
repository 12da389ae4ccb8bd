//! `export --workload`: a KeycloakInstance for a Keycloak that runs already.

mod draft;
mod found;
mod image;
mod options;
mod pod;
#[cfg(test)]
mod tests;

use anyhow::{Context as _, bail};
use serde_json::{Value, json};

use self::draft::Draft;
use self::found::Found;
use super::{Manifest, document};
use crate::api::instance::InstanceSpec;
use crate::api::takeover::WorkloadKind;
use crate::cli::files;

#[derive(clap::Args)]
#[group(id = "about_workload", multiple = true, requires = "workload")]
pub struct WorkloadFlags {
    /// With --workload, the Service to take over, if several lead to its pods.
    #[arg(long)]
    service: Option<String>,
}

/// `statefulset/NAME`, in any spelling that kubectl takes.
pub fn parse(text: &str) -> anyhow::Result<(WorkloadKind, String)> {
    let (kind, name) = text.split_once('/').unwrap_or_default();
    let kind = match kind.to_lowercase().trim_end_matches(".apps") {
        "statefulset" | "statefulsets" | "sts" => WorkloadKind::StatefulSet,
        "deployment" | "deployments" | "deploy" => WorkloadKind::Deployment,
        _ => bail!("write statefulset/NAME or deployment/NAME"),
    };
    Ok((kind, name.to_owned()))
}

/// The manifests, and the warnings.
pub async fn export(
    (kind, name): &(WorkloadKind, String),
    flags: &WorkloadFlags,
    client: kube::Client,
    instance: Option<&str>,
) -> anyhow::Result<(String, Vec<String>)> {
    let namespace = client.default_namespace();
    let draft = Draft::of(&Found::read(&client, namespace, *kind, name, flags.service.as_deref()).await?, instance)?;
    Ok((print(&draft, namespace)?, draft.warnings))
}

fn print(draft: &Draft, namespace: &str) -> anyhow::Result<String> {
    let metadata = |name: &str| json!({"name": name, "namespace": namespace});
    let mut text = String::new();
    if !draft.secret_values.is_empty() {
        text += "# This holds passwords. Do not commit it.\n";
        let (metadata, values) = (metadata(&draft.secret_name()), &draft.secret_values);
        text += &document(&json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": values}))?;
    }
    if let Value::String(claim) = &draft.spec["backup"]["claimName"] {
        let spec =
            json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": draft::BACKUP_SIZE}}});
        text += &document(
            &json!({"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": metadata(claim), "spec": spec}),
        )?;
    }
    // Through the typed spec, which gives the fields their order.
    let (spec, _) =
        files::typed::<InstanceSpec>(&draft.spec).context("a setting of the workload does not fit its field")?;
    Ok(text + &document(&Manifest::new("KeycloakInstance", metadata(&draft.name), spec))?)
}
