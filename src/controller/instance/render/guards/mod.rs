//! The pods of the guards. Each is the server's pod, altered, so it has the same network, volumes and place.

mod admin_recovery;
mod backup;
mod compatibility_check;
mod database_check;
mod database_tools;
mod holder;
mod preflight;
mod rehearsal;
mod restore;

use jiff::Timestamp;
use k8s_openapi::DeepMerge;
use k8s_openapi::api::core::v1::{Container, Pod, PodSpec, PodTemplateSpec};
use serde_json::json;
use states::{Guard, GuardPlan};

pub use self::holder::{HOLDER_SERVERS, holder_servers, with_resources_of};
pub use self::preflight::MAY_JOIN_SERVICE;
use super::pod::SERVER;
use super::{GUARD_LABEL, Instance, ROLE_LABEL, marks, platform, typed, unexpanded};

/// Where a pod that waits finds the annotation that tells it to go on.
const SIGNAL_DIRECTORY: &str = "/mnt/signal";

/// What a guard's pod is made from, besides the spec.
pub struct Materials<'a> {
    /// The templates of revisions that the spec no longer describes.
    pub earlier: &'a [PodTemplateSpec],
    pub pods: &'a [Pod],
    pub operator_image: Option<&'a str>,
    /// The image that a pod has found to fit the database's server.
    pub database_image: Option<&'a str>,
    pub ignore_backups_until: Option<&'a str>,
    pub now: Timestamp,
}

impl Materials<'_> {
    fn operator_image(&self) -> Result<&str, String> {
        self.operator_image.ok_or("the operator does not know its own image. Set HOLDER_IMAGE.".into())
    }
}

impl Instance<'_> {
    pub fn desired_guards(&self) -> Vec<Guard> {
        let upgrade = &self.spec.upgrade;
        let preflight = upgrade.preflight != Some(false);
        let guards = [
            (Guard::Preflight, preflight),
            (Guard::DatabaseCheck, preflight && self.spec.database.is_some()),
            (Guard::CompatibilityCheck, preflight && self.can_stand_by()),
            (Guard::BackupTrial, self.has_own_backups()),
            // A container of the user's own must start after the stop, and shares the backup's pod.
            (
                Guard::BackupCopy,
                self.has_own_backups() && upgrade.backup.as_ref().is_none_or(|it| it.container.is_none()),
            ),
            (Guard::Rehearsal, upgrade.rehearsal.is_some()),
            (Guard::Holder, upgrade.hold_requests != Some(false)),
            (Guard::Backup, upgrade.backup.is_some() || self.spec.backup.is_some()),
        ];
        guards.into_iter().filter_map(|(guard, desired)| desired.then_some(guard)).collect()
    }

    /// Whether a standby is possible. It must be able to serve in one cluster with the StatefulSet's first pod.
    pub fn can_stand_by(&self) -> bool {
        self.spec.database.is_some() && self.is_clustered()
    }

    /// Returns the pod for a guard. The error is a message for people.
    pub fn guard_pod(&self, plan: &GuardPlan, materials: &Materials) -> Result<Pod, String> {
        let (guard, release, input) = (plan.guard, &plan.server.release, plan.input.as_deref());
        let name = format!("{}-{guard}-{}", self.key.name, materials.now.strftime("%Y%m%d-%H%M%S"));
        let template = self.template_of(&plan.server, materials.earlier)?;
        let mut metadata = self.owned(&name);
        metadata.merge_from(template.metadata.unwrap_or_default());
        let mut pod = template.spec.unwrap_or_default();
        pod.restart_policy = Some("Never".into());
        // Only the standby serves logins, for which it reads the cluster's keys.
        if guard != Guard::Preflight {
            let asked = self.spec.pod_template.as_ref().map(|given| &given["spec"]["automountServiceAccountToken"]);
            pod.automount_service_account_token = Some(asked.is_some_and(|asked| asked == true));
        }
        let labels = metadata.labels.get_or_insert_default();
        platform::allow_near_servers(&mut pod, labels);
        labels.insert(GUARD_LABEL.into(), guard.to_string());
        let index = pod.containers.iter().position(|container| container.name == SERVER).unwrap_or_default();
        let server = Container { startup_probe: None, liveness_probe: None, ..pod.containers.remove(index) };

        let main = match guard {
            Guard::Preflight => self.preflight(&mut pod, server, release),
            Guard::DatabaseCheck => database_check::container(&mut pod, server),
            Guard::CompatibilityCheck => compatibility_check::container(&server, input),
            Guard::AdminRecovery => self.admin_recovery(server, &name),
            Guard::Holder => self.holder(&mut pod, &mut metadata, materials)?,
            Guard::Rehearsal => self.rehearsal(&mut pod, server, release, materials)?,
            Guard::BackupTrial | Guard::BackupCopy | Guard::Backup | Guard::ScheduledBackup => {
                self.backup(&mut pod, &server, plan, materials)?
            }
            Guard::RestoreTrial | Guard::Restore | Guard::RestoreCleanup => {
                self.restore(&mut pod, &server, plan, materials)?
            }
        };
        // The excepted guards keep the server's labels and sidecars, and with them its way to the database.
        if !matches!(guard, Guard::Preflight | Guard::DatabaseCheck | Guard::AdminRecovery | Guard::Holder) {
            pod.containers.clear();
            metadata.labels.get_or_insert_default().insert(ROLE_LABEL.into(), guard.to_string());
        }
        let made_for =
            input.filter(|_| guard == Guard::ScheduledBackup).map_or_else(|| self.spec_digest(), str::to_owned);
        marks::mark_guard(&mut metadata, guard, &made_for, &main.name);
        pod.containers.insert(0, main);
        Ok(Pod { metadata, spec: Some(pod), status: None })
    }
}

/// Returns a copy of the server's container without ports, readiness probe and hooks, for a task that ends.
fn task_container(name: &str, server: &Container) -> Container {
    Container { name: name.into(), ports: None, readiness_probe: None, lifecycle: None, ..server.clone() }
}

fn run(container: Container, script: &str, arguments: impl IntoIterator<Item = String>) -> Container {
    let command = ["bash", "-c", &unexpanded(script), &container.name].map(str::to_owned).into();
    Container { command: Some(command), args: Some(arguments.into_iter().collect()), ..container }
}

fn set_variable(container: &mut Container, name: &str, value: &str) {
    container.env.get_or_insert_default().insert(0, typed(json!({"name": name, "value": unexpanded(value)})));
}

fn mount(pod: &mut PodSpec, container: &mut Container, path: &str, volume: serde_json::Value) {
    container.volume_mounts.get_or_insert_default().push(typed(json!({"name": volume["name"], "mountPath": path})));
    let volumes = pod.volumes.get_or_insert_default();
    if volumes.iter().all(|present| volume["name"] != present.name) {
        volumes.push(typed(volume));
    }
}

/// A volume whose files each follow an annotation of the pod.
fn annotation_volume(name: &str, files: &[(&str, &str)]) -> serde_json::Value {
    let item = |(file, annotation): &(&str, &str)| json!({"path": file, "fieldRef": {"fieldPath": format!("metadata.annotations['{annotation}']")}});
    json!({"name": name, "downwardAPI": {"items": Vec::from_iter(files.iter().map(item))}})
}
