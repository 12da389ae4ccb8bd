//! Brings what earlier formats stored up to date, as it is read. Nothing else in the controller knows of them.
//!
//! Realms and clients need no migration: their marks in Keycloak have only gained optional ones.

use std::collections::BTreeMap;
use std::fmt::Debug;

use kube::api::{Patch, PatchParams};
use kube::core::NamespaceResourceScope;
use kube::{Resource, ResourceExt};
use serde::de::DeserializeOwned;
use serde_json::json;
use states::{Backup, Config, Record, Revision, Version};

use super::render::{Instance, NOT_PRUNED, conceal};
use crate::api::instance::InstanceStatus;
use crate::runtime::Context;

/// Conceals the plain Secret digests that format 1 put on pods. They then equal today's, so no pod restarts.
pub fn revision(Revision { release, config }: Revision) -> Revision {
    Revision {
        release,
        config: Config { secrets: conceal(&config.secrets), unrollable: conceal(&config.unrollable), ..config },
    }
}

pub fn record(mut record: Record, status: &InstanceStatus) -> Record {
    // Format 1 also had the plain Secret digest in a failure's attempt.
    if let Some(failure) = &mut record.failure
        && let [spec, secrets, force] = failure.attempt.splitn(3, '/').collect::<Vec<_>>()[..]
    {
        failure.attempt = format!("{spec}/{}/{force}", conceal(secrets));
    }
    // Format 1 only listed backups in `status.upgrades`.
    if record.backups.is_empty() {
        let made = status.upgrades.iter().filter_map(|past| Some((past.backup.clone()?, Version::parse(&past.from))));
        record.backups = made.map(|(name, version)| Backup { name, version, ..Backup::default() }).collect();
    }
    record
}

/// Adds the `NOT_PRUNED` annotations to an object that outlives its instance. Format 1 did not set them.
pub async fn keep_from_pruning<K>(context: &Context, instance: &Instance<'_>, live: &K) -> kube::Result<()>
where
    K: Resource<DynamicType = (), Scope = NamespaceResourceScope> + Clone + DeserializeOwned + Debug,
{
    let missing: BTreeMap<_, _> =
        NOT_PRUNED.into_iter().filter(|(name, _)| !live.annotations().contains_key(*name)).collect();
    if instance.owns(live.meta()) && !missing.is_empty() {
        let patch = Patch::Merge(json!({"metadata": {"annotations": missing}}));
        context.cluster.api::<K>(&instance.key).patch(&live.name_any(), &PatchParams::default(), &patch).await?;
    }
    Ok(())
}
