//! The ConfigMap `<name>-versions`, which stores what must outlive the status.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{ConfigMap, PodTemplateSpec};
use kube::ResourceExt;
use kube::api::PostParams;
use serde_json::json;
use states::Record;

use super::ReconcileError;
use super::observe::World;
use super::render::Instance;
use crate::runtime::Context;

const KEY: &str = "record.json";
/// The pod template of the revision that a rollback would run.
const TEMPLATE_KEY: &str = "template.json";

/// A record that cannot be read stops everything: taking it for empty would drop the floor.
pub fn parse(map: &ConfigMap) -> Result<Record, ReconcileError> {
    serde_json::from_str(text(map, KEY)).map_err(|error| {
        let name = map.name_any();
        ReconcileError::Unreadable(format!(
            "The ConfigMap {name} does not hold this instance's versions under {KEY} ({error}). \
             If it is someone else's, rename the instance. Otherwise delete it, and it is restored from the status."
        ))
    })
}

pub fn template(map: &ConfigMap) -> Option<PodTemplateSpec> {
    serde_json::from_str(text(map, TEMPLATE_KEY)).ok()
}

pub async fn store(
    context: &Context,
    instance: &Instance<'_>,
    world: &World,
    record: &Record,
) -> Result<(), ReconcileError> {
    let live = world.record.as_ref();
    if live.map(parse).transpose()?.unwrap_or_default() == *record {
        return Ok(());
    }
    let (api, name) = (context.cluster.api::<ConfigMap>(&instance.key), instance.record_name());
    let mut data = BTreeMap::from([(KEY.to_owned(), format!("{:#}\n", json!(record)))]);
    if let Some(rollback) = &record.rollback {
        let template = instance.template_of(&rollback.server, &world.templates).map_err(ReconcileError::Unreadable)?;
        data.insert(TEMPLATE_KEY.to_owned(), json!(template).to_string());
    }
    let (data, params) = (Some(data), PostParams::default());
    match live {
        Some(live) => api.replace(&name, &params, &ConfigMap { data, ..live.clone() }).await?,
        None => {
            api.create(&params, &ConfigMap { metadata: instance.record_metadata(), data, ..ConfigMap::default() })
                .await?
        }
    };
    Ok(())
}

fn text<'a>(map: &'a ConfigMap, key: &str) -> &'a str {
    map.data.as_ref().and_then(|data| data.get(key)).map_or("", String::as_str)
}
