//! The ConfigMap `<name>-versions`, which holds the resolution and the floor.

use k8s_openapi::api::core::v1::ConfigMap;
use kube::ResourceExt;
use kube::api::PostParams;
use states::Record;

use super::ReconcileError;
use super::render::Instance;
use crate::runtime::Context;

const KEY: &str = "record.json";

/// A record that cannot be read stops everything: taking it for empty would drop the floor.
pub fn parse(map: &ConfigMap) -> Result<Record, ReconcileError> {
    let text = map.data.as_ref().and_then(|data| data.get(KEY)).map_or("", String::as_str);
    serde_json::from_str(text).map_err(|error| {
        let name = map.name_any();
        ReconcileError::Unreadable(format!(
            "The ConfigMap {name} does not hold this instance's versions under {KEY} ({error}). \
             If it is someone else's, rename the instance. Otherwise delete it, and it is restored from the status."
        ))
    })
}

pub async fn store(
    context: &Context,
    instance: &Instance<'_>,
    live: Option<&ConfigMap>,
    record: &Record,
) -> Result<(), ReconcileError> {
    if live.map(parse).transpose()?.unwrap_or_default() == *record {
        return Ok(());
    }
    let (api, name) = (context.cluster.api::<ConfigMap>(&instance.key), instance.record_name());
    let data = Some([(KEY.to_owned(), format!("{:#}\n", serde_json::json!(record)))].into());
    let params = PostParams::default();
    match live {
        Some(live) => api.replace(&name, &params, &ConfigMap { data, ..live.clone() }).await?,
        None => {
            api.create(&params, &ConfigMap { metadata: instance.record_metadata(), data, ..ConfigMap::default() })
                .await?
        }
    };
    Ok(())
}
