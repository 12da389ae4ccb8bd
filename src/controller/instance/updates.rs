//! What the version map has to say about the version that an instance runs. Pure.

use states::{Observation, Record, Release, VersionRequest};

use crate::api::status::Summary;

pub const PATCH_AVAILABLE: &str = "PatchAvailable";
pub const OUT_OF_SUPPORT: &str = "OutOfSupport";

pub fn set_conditions(summary: &mut Summary, observed: &Observation, record: &Record) {
    let known = observed.map.as_ref().zip(observed.workload.as_ref().map(|set| &set.template.release));
    let news = known.and_then(|(map, running)| {
        let newest = map.newest_patch_of_build(running).or_else(|| map.patches_after(running).into_iter().next())?;
        Some(match record.failed_patch.as_ref().filter(|failed| failed.release == newest) {
            Some(failed) => ("PatchFailed", failed.to_string()),
            None => ("NewerPatch", of_patch(&newest, observed)),
        })
    });
    summary.flag(PATCH_AVAILABLE, news.as_ref().map(|(reason, message)| (*reason, message.as_str())));

    let minor = known.and_then(|(map, running)| map.unsupported_minor(running));
    let advice = minor.map(|minor| format!("Keycloak {minor} gets no more fixes. Upgrade to a later minor version."));
    summary.flag(OUT_OF_SUPPORT, advice.as_deref().map(|advice| ("MarkedInVersionMap", advice)));
}

fn of_patch(patch: &Release, observed: &Observation) -> String {
    let remedy = match &observed.spec.guards.closed_window {
        _ if matches!(observed.spec.request, VersionRequest::Image(_)) => "Set spec.image to an image of it.".into(),
        _ if !observed.spec.automatic_patches => {
            "Name it in the spec, or set spec.upgrade.automatic to Patches.".into()
        }
        Some(window) => format!("Automatic patches wait until {}.", window.until),
        None => "An instance that is Ready follows it, unless it is another build.".into(),
    };
    format!("Keycloak {} is in the version map. {remedy}", patch.name)
}
