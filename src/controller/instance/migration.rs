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

/// Format 1 marked pods with the plain digest of their Secrets. Concealed, it equals today's, so no pod restarts.
pub fn revision(Revision { release, config }: Revision) -> Revision {
    Revision {
        release,
        config: Config { secrets: conceal(&config.secrets), unrollable: conceal(&config.unrollable), ..config },
    }
}

pub fn record(mut record: Record, status: &InstanceStatus) -> Record {
    // Format 1 had that digest in a failure's attempt too.
    if let Some(failure) = &mut record.failure
        && let [spec, secrets, force] = failure.attempt.splitn(3, '/').collect::<Vec<_>>()[..]
    {
        failure.attempt = format!("{spec}/{}/{force}", conceal(secrets));
    }
    // And it only named a backup in the upgrade that made it.
    if record.backups.is_empty() {
        let made = status.upgrades.iter().filter_map(|past| Some((past.backup.clone()?, Version::parse(&past.from))));
        record.backups = made.map(|(name, version)| Backup { name, version, ..Backup::default() }).collect();
    }
    record
}

/// Format 1 made what outlives an instance without these annotations.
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
