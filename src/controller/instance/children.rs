//! One way to keep every kind of child in line with the spec.

use futures::future::join_all;
use k8s_openapi::api::core::v1::PodTemplateSpec;
use kube::api::{ApiResource, DeleteParams, DynamicObject, ListParams, Patch, PatchParams};
use kube::{Api, ResourceExt};
use serde_json::{Value, json};
use states::{Obstacle, Reason};

use super::render::{CHILD_KINDS, Instance, keep_challenges, keep_old_ports};
use super::takeover::{Takeover, leave_as_it_was};
use crate::api::OPERATOR;
use crate::engine::model::change::Action;
use crate::runtime::Context;
use crate::runtime::cluster::ignore_missing;

#[derive(Default)]
pub struct Children {
    pub changes: Vec<ChildWrite>,
    /// The kinds that the spec wants and the cluster does not have.
    pub missing_apis: Vec<String>,
}

#[derive(Clone)]
pub enum ChildWrite {
    Apply { resource: ApiResource, object: Box<DynamicObject>, exists: bool },
    Delete(ApiResource, String),
}

impl ChildWrite {
    /// Returns the write if it creates a missing child. A Service gets the ports of the pods of `template`.
    pub fn if_it_adds(&self, template: Option<&PodTemplateSpec>, url: Option<&str>) -> Option<Self> {
        let mut write = self.clone();
        let Self::Apply { object, exists: false, .. } = &mut write else { return None };
        template.into_iter().for_each(|template| keep_old_ports(object, template, url));
        Some(write)
    }

    pub fn adds(&self, kind: &str) -> bool {
        matches!(self, Self::Apply { resource, exists: false, .. } if resource.kind == kind)
    }

    pub fn describe(&self) -> (Action, String) {
        match self {
            Self::Apply { resource, object, exists } => (
                if *exists { Action::Update } else { Action::Create },
                format!("{} {:?}", resource.kind, object.name_any()),
            ),
            Self::Delete(resource, name) => (Action::Remove, format!("{} {name:?}", resource.kind)),
        }
    }
}

pub async fn compare(
    context: &Context,
    instance: &Instance<'_>,
    takeover: Option<&Takeover>,
) -> kube::Result<Result<Children, Obstacle>> {
    let (mut changes, mut missing_apis) = (Vec::new(), Vec::new());
    let labelled = ListParams::default().labels(&instance.selector_text());
    let list = async |resource: ApiResource| api(context, instance, &resource).list(&labelled).await;
    let lists = join_all(CHILD_KINDS.iter().map(|kind| list(kind.resource()))).await;
    for (kind, list) in CHILD_KINDS.iter().zip(lists) {
        let (resource, mut desired) = (kind.resource(), kind.objects(instance));
        if resource.kind == "Service" && takeover.is_some_and(|it| it.keeps_service(instance)) {
            desired.retain(|service| service.name_any() != instance.service_name());
        }
        let api = api(context, instance, &resource);
        let mut live = match list {
            Err(kube::Error::Api(status)) if status.code == 404 || (status.code == 403 && desired.is_empty()) => {
                missing_apis.extend(desired.first().map(|_| format!("{} ({})", resource.kind, resource.api_version)));
                continue;
            }
            list => list?.items,
        };
        for mut object in desired {
            let name = object.name_any();
            let mut ours = match live.iter().position(|old| old.name_any() == name) {
                Some(index) => Some(live.swap_remove(index)),
                None => match api.get_opt(&name).await? {
                    Some(other) if !instance.controls(&other.metadata) => {
                        return Ok(Err(conflict(&resource.kind, &name)));
                    }
                    unlabelled => unlabelled,
                },
            };
            if let Some(ours) = &mut ours {
                keep_challenges(&mut object, ours);
                leave_as_it_was(instance, &mut object, ours);
            }
            // The items of a list do not name their kind.
            let (types, exists) = (object.types.clone(), ours.is_some());
            // A label that someone has added to a selector leaves a Service without pods.
            let ours = ours.filter(|ours| {
                resource.kind != "Service" || ours.data["spec"]["selector"] == object.data["spec"]["selector"]
            });
            if !ours.is_some_and(|ours| covers(&json!(DynamicObject { types, ..ours }), &json!(object))) {
                changes.push(ChildWrite::Apply { resource: resource.clone(), object: object.into(), exists });
            }
        }
        // Tools copy labels, so only what the instance also owns is removed.
        let is_wanted = |old: &DynamicObject| resource.kind == "Service" && old.name_any() == instance.service_name();
        let surplus = live.iter().filter(|old| instance.controls(&old.metadata) && !is_wanted(old));
        changes.extend(surplus.map(|old| ChildWrite::Delete(resource.clone(), old.name_any())));
    }
    Ok(Ok(Children { changes, missing_apis }))
}

pub async fn apply(
    context: &Context,
    instance: &Instance<'_>,
    changes: impl IntoIterator<Item = &ChildWrite>,
    dry_run: bool,
) -> kube::Result<()> {
    for change in changes {
        match change {
            ChildWrite::Apply { resource, object, .. } => {
                let params = PatchParams { dry_run, ..PatchParams::apply(OPERATOR).force() };
                api(context, instance, resource).patch(&object.name_any(), &params, &Patch::Apply(object)).await?;
            }
            ChildWrite::Delete(resource, name) => {
                let params = DeleteParams { dry_run, ..DeleteParams::default() };
                ignore_missing(api(context, instance, resource).delete(name, &params).await)?;
            }
        }
    }
    Ok(())
}

pub fn conflict(kind: &str, name: &str) -> Obstacle {
    let message = format!("The {kind} {name} exists and is not this instance's. Remove it, or choose another name.");
    Obstacle::new(Reason::Conflict, message)
}

fn api(context: &Context, instance: &Instance<'_>, resource: &ApiResource) -> Api<DynamicObject> {
    Api::namespaced_with(context.cluster.0.clone(), &instance.key.namespace, resource)
}

/// Whether `live` says all that `desired` does. It may say more: defaults, and what others have added.
fn covers(live: &Value, desired: &Value) -> bool {
    match (live, desired) {
        (_, Value::Null) => true,
        (Value::Object(_), Value::Object(desired)) => desired.iter().all(|(field, value)| covers(&live[field], value)),
        (Value::Array(live), Value::Array(desired)) => {
            live.len() == desired.len() && live.iter().zip(desired).all(|(live, desired)| covers(live, desired))
        }
        _ => live == desired,
    }
}
