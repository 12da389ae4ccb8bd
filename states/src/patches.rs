//! Automatic patches. They move the stored resolution, and the machine then treats that like any other new target.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::context::Context;
use crate::restores::CRASHES;
use crate::{
    GuardPod, LATEST, Observation, Pod, Reason, Record, Release, Resolution, Spec, VersionMap, VersionRequest, progress,
};

/// The last automatic patch.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Patch {
    pub release: Release,
    pub replaced: Release,
}

/// An automatic patch that failed. Neither this patch nor an earlier one of its build is tried again.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct FailedPatch {
    pub release: Release,
    pub cause: String,
}

impl fmt::Display for FailedPatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (name, cause) = (&self.release.name, self.cause.trim_end_matches('.'));
        write!(f, "The automatic patch to {name} was taken back. {cause}. To try it again, set spec.version to {name}.")
    }
}

/// Starts an automatic patch of a Ready instance, if one is due. The next step acts on the stored resolution.
pub(crate) fn begin(context: &mut Context) {
    if let Some(Patch { release, replaced }) = store_due(context.observed, &mut context.plan.record) {
        let message = format!("Keycloak {} is a newer patch than {}, and is applied.", release.name, replaced.name);
        context.tell(Reason::PatchStarted, message);
    }
}

/// Makes the patch that is due the resolution of `record`, and returns it.
pub(crate) fn store_due(observed: &Observation, record: &mut Record) -> Option<Patch> {
    let is_allowed = observed.spec.automatic_patches && observed.spec.guards.closed_window.is_none();
    let resolution = record.resolution.as_ref().filter(|_| is_allowed)?;
    let patched = with_newest_patch(resolution, observed.map.as_ref()?, record)?;
    record.patch = Some(Patch { release: patched.release.clone(), replaced: resolution.release.clone() });
    record.resolution = Some(patched);
    // What is left of an earlier patch's rollback would count as this one's.
    record.rollback = None;
    record.patch.clone()
}

fn with_newest_patch(resolution: &Resolution, map: &VersionMap, record: &Record) -> Option<Resolution> {
    let old = &resolution.release;
    let patch = map.newest_patch_of_build(old)?;
    (!has_failed(&patch, record)).then(|| Resolution {
        spec: resolution.spec.clone(),
        release: patch,
        barriers: map.barriers(),
    })
}

fn has_failed(patch: &Release, record: &Record) -> bool {
    let failed = record.failed_patch.as_ref().map(|failed| &failed.release).filter(|it| it.is_same_build_as(patch));
    failed.is_some_and(|failed| failed.version == patch.version || failed.is_later_patch_of(patch))
}

/// Whether the spec names this very release, and not an alias that leads to it.
fn is_named(release: &Release, spec: &Spec) -> bool {
    spec.request == VersionRequest::Named(release.name.clone())
}

/// Adjusts `asked` so that a spec edit neither undoes a patch nor follows an alias to a failed patch. A new instance
/// begins with the newest patch, since its database or its backup may come from that version.
pub(crate) fn carry_over(asked: Resolution, spec: &Spec, map: Option<&VersionMap>, record: &Record) -> Resolution {
    if let Some(map) = map.filter(|_| spec.automatic_patches && record.resolution.is_none()) {
        return with_newest_patch(&asked, map, record).unwrap_or(asked);
    }
    let Some(patch) = record.patch.as_ref().filter(|_| !is_going_back(spec, record)) else { return asked };
    let stays = spec.automatic_patches || record.floor.converged >= patch.release.version;
    let release = if stays { &patch.release } else { &patch.replaced };
    // The map may have another image for it by now, such as that of a mirror.
    let release = &map.and_then(|map| map.release(&release.name).ok()).unwrap_or_else(|| release.clone());
    // Another build, or an image, is asked for as it is. The floor refuses it if it is lower.
    if matches!(spec.request, VersionRequest::Image(_)) || !release.is_same_build_as(&asked.release) {
        return asked;
    }
    let is_retry = spec.automatic_patches
        && !is_named(&asked.release, spec)
        && asked.release.is_later_patch_of(release)
        && has_failed(&asked.release, record)
        && record.floor.converged < asked.release.version;
    if is_retry || release.is_later_patch_of(&asked.release) {
        Resolution { release: release.clone(), ..asked }
    } else {
        asked
    }
}

/// A person has switched automatic patches off, and asks for a downgrade or a restore.
fn is_going_back(spec: &Spec, record: &Record) -> bool {
    let restores = spec.restore_from.as_ref().is_some_and(|name| name != LATEST && !record.restored.contains(name));
    !spec.automatic_patches && (spec.allow_downgrade || restores)
}

/// Whether `stored` is a patch that a person goes back from. `allow-downgrade` can do so without a spec change.
pub(crate) fn is_undone(stored: &Resolution, spec: &Spec, record: &Record) -> bool {
    is_going_back(spec, record) && record.patch.as_ref().is_some_and(|patch| patch.release.name == stored.release.name)
}

/// Brings `record` up to date, and returns the resolution to act on.
pub(crate) fn note(observed: &Observation, resolution: Resolution, record: &mut Record) -> Resolution {
    let spec = &observed.spec;
    if is_going_back(spec, record) {
        record.patch = None;
    } else if record.resolution.is_none() {
        let asked = spec.request.resolve(observed.map.as_ref(), &spec.digest).ok().filter(|asked| *asked != resolution);
        record.patch = asked.map(|asked| Patch { release: resolution.release.clone(), replaced: asked.release });
    }
    let Some(patch) = record
        .patch
        .clone()
        .filter(|patch| patch.release != patch.replaced && record.floor.converged < patch.release.version)
    else {
        return resolution;
    };
    if patch.release != resolution.release && !spec.automatic_patches {
        // A person has cancelled the patch. End it, so that another try waits for the window again.
        end(&patch, failure(observed, &patch.release), record);
    } else if patch.release == resolution.release
        && !is_named(&patch.release, spec)
        && let Some(cause) = why_take_back(observed, &patch, record)
    {
        end(&patch, Some(cause), record);
        return Resolution { release: patch.replaced, ..resolution };
    }
    resolution
}

/// Gives up a patch that has not reached every replica. With a `cause`, it has failed.
fn end(patch: &Patch, cause: Option<String>, record: &mut Record) {
    if let Some(cause) = cause {
        record.failed_patch = Some(FailedPatch { release: patch.release.clone(), cause });
    }
    record.patch = Some(Patch { release: patch.replaced.clone(), replaced: patch.replaced.clone() });
}

/// Returns why a failed patch is taken back. That needs proof that the previous release fits the database: it still
/// serves and the point of no return has not been passed, or its backup is being restored.
fn why_take_back(observed: &Observation, patch: &Patch, record: &Record) -> Option<String> {
    let is_rolled_back = record.rollback.as_ref().is_some_and(|rollback| rollback.after.is_some());
    let old_serves = observed.serving().any(|pod| pod.server.release == patch.replaced) && !observed.is_recreating();
    if !(old_serves || is_rolled_back) {
        return None;
    }
    failure(observed, &patch.release).or(is_rolled_back.then(|| "It never served.".to_owned()))
}

fn failure(observed: &Observation, patch: &Release) -> Option<String> {
    let timeout = observed.spec.guards.timeout;
    let of_server = |pod: &Pod| {
        let has_failed = pod.server.release == *patch && !pod.ready && (pod.crashes >= CRASHES || pod.age >= timeout);
        has_failed.then(|| progress::of_pod(pod))
    };
    let of_guard = |pod: &GuardPod| {
        let is_stuck = pod.made_for.0.release == *patch && pod.is_retried_by_kubelet();
        pod.fault(timeout, timeout).filter(|_| is_stuck)
    };
    let stored =
        observed.record.failure.as_ref().map(|failure| format!("The {} failed. {}", failure.guard, failure.cause));
    stored.or(observed.servers().find_map(of_server)).or(observed.guards.iter().find_map(of_guard))
}
