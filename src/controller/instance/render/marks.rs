//! The annotations by which a StatefulSet and its pods tell what they run.

use k8s_openapi::api::core::v1::{Pod, PodSpec, PodTemplateSpec};
use kube::api::ObjectMeta;
use states::{Config, Guard, Release, Revision, Upgrade};

use super::pod::server_in;

const RELEASE: &str = "k8s.bnerd.com/release";
const CONFIG: &str = "k8s.bnerd.com/config";
const SECRETS: &str = "k8s.bnerd.com/secrets";
const UNROLLABLE_CONFIG: &str = "k8s.bnerd.com/cold-config";
const UPGRADE: &str = "k8s.bnerd.com/upgrade";
const GUARD: &str = "k8s.bnerd.com/guard";
const SPEC: &str = "k8s.bnerd.com/spec";
/// Names a guard's main container, since a sidecar may be injected in front of it.
const MAIN_CONTAINER: &str = "kubectl.kubernetes.io/default-container";
/// Setting this annotation tells the preflight's pod to serve. Its value is the time.
pub const STARTED: &str = "k8s.bnerd.com/started";

/// Tells the preflight's pod to start its JVM, which does not reach the database until the pod is told to serve.
pub const PREPARED: &str = "k8s.bnerd.com/prepared";

/// Setting this annotation tells a copy's pod to finish the backup. Its value is the time.
pub const FINISHING: &str = "k8s.bnerd.com/finishing";

/// Returns the annotations that turn a copy's pod into the backup's pod.
pub fn finishing_marks(now: jiff::Timestamp) -> serde_json::Value {
    serde_json::json!({GUARD: Guard::Backup.to_string(), FINISHING: now.to_string()})
}

pub(super) fn mark_server(template: &mut PodTemplateSpec, server: &Revision) {
    let Revision { release, config } = server.clone();
    let marks = [
        (RELEASE, serde_json::json!(release).to_string()),
        (CONFIG, config.template),
        (SECRETS, config.secrets),
        (UNROLLABLE_CONFIG, config.unrollable),
    ];
    let annotations = template.metadata.get_or_insert_default().annotations.get_or_insert_default();
    annotations.extend(marks.map(|(name, value)| (name.to_owned(), value)));
}

/// Returns the revision that a pod or template runs. The image wins over the annotation: it may be set by hand.
pub fn server_of(metadata: &ObjectMeta, pod: Option<&PodSpec>) -> Revision {
    let mark = |name| annotation(metadata, name).unwrap_or_default().to_owned();
    let image = server_in(pod).and_then(|container| container.image.as_deref());
    let release = match (serde_json::from_str::<Release>(&mark(RELEASE)), image) {
        (Ok(release), Some(image)) => release.running_as(image),
        // A backup's pod has no server.
        (Ok(release), None) => release,
        (Err(_), image) => Release::of_image(image.unwrap_or_default(), None, false),
    };
    Revision {
        release,
        config: Config { template: mark(CONFIG), secrets: mark(SECRETS), unrollable: mark(UNROLLABLE_CONFIG) },
    }
}

pub(super) fn mark_upgrade(set: &mut ObjectMeta, upgrade: Option<Upgrade>) {
    match upgrade {
        Some(upgrade) => set.annotations.get_or_insert_default().insert(UPGRADE.to_owned(), upgrade.to_string()),
        None => set.annotations.as_mut().and_then(|annotations| annotations.remove(UPGRADE)),
    };
}

pub fn upgrade_of(set: &ObjectMeta) -> Option<Upgrade> {
    annotation(set, UPGRADE)?.parse().ok()
}

pub(super) fn mark_guard(pod: &mut ObjectMeta, guard: Guard, spec: &str, container: &str) {
    let marks = [(GUARD, guard.to_string()), (SPEC, spec.into()), (MAIN_CONTAINER, container.into())];
    pod.annotations.get_or_insert_default().extend(marks.map(|(name, value)| (name.to_owned(), value)));
}

/// The container that does a guard's work.
pub fn main_container_of(pod: &Pod) -> Option<&str> {
    annotation(&pod.metadata, MAIN_CONTAINER).or(Some(&pod.spec.as_ref()?.containers.first()?.name))
}

/// The guard, and the digest of the spec that it was made for.
pub fn guard_of(pod: &ObjectMeta) -> Option<(Guard, String)> {
    Some((annotation(pod, GUARD)?.parse().ok()?, annotation(pod, SPEC)?.to_owned()))
}

fn annotation<'a>(metadata: &'a ObjectMeta, name: &str) -> Option<&'a str> {
    metadata.annotations.as_ref()?.get(name).map(String::as_str)
}
