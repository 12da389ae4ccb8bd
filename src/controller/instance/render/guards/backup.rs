//! The pods that back up: the trial, the copy, the backup of a full stop, and the scheduled one.

use k8s_openapi::DeepMerge;
use k8s_openapi::api::core::v1::{Container, PodSpec};
use serde_json::json;
use states::{Guard, GuardPlan};

use super::super::{Instance, marks, strictly, typed};
use super::database_tools::UPGRADE_CLAIM_PATH;
use super::{Materials, SIGNAL_DIRECTORY, annotation_volume, mount, set_variable};
use crate::database::{READY_FILE, WORK_DIRECTORY, backup_name};

impl Instance<'_> {
    pub(super) fn backup(
        &self,
        pod: &mut PodSpec,
        server: &Container,
        &GuardPlan { guard, is_before_restore, .. }: &GuardPlan,
        materials: &Materials,
    ) -> Result<Container, String> {
        let (name, finish_on) =
            (backup_name(&self.key.name, materials.now), format!("--finish-on={SIGNAL_DIRECTORY}/finish"));
        let users =
            self.users_container()?.filter(|_| guard == Guard::Backup).map(|it| self.with_claim(pod, it, &name));
        if let Some(users) = users.clone().filter(|_| !self.has_own_backups()) {
            pod.init_containers.get_or_insert_default().retain(|container| container.restart_policy.is_some());
            return Ok(users);
        }
        let mut arguments = match guard {
            Guard::BackupTrial => vec!["try-backup", &name],
            Guard::BackupCopy => vec!["full-stop-backup", &name, &finish_on],
            Guard::ScheduledBackup => vec!["scheduled-backup", &name],
            _ => vec!["full-stop-backup", &name],
        };
        arguments.extend((is_before_restore && guard != Guard::BackupTrial).then_some("--before-restore"));
        let mut client = self.backup_client(pod, server, materials, &arguments)?;
        self.add_destinations(pod, &mut client);
        pod.init_containers.get_or_insert_default().extend(users);
        if guard == Guard::BackupCopy {
            mount(pod, &mut client, SIGNAL_DIRECTORY, annotation_volume("signal", &[("finish", marks::FINISHING)]));
            let is_waiting = ["cat", &format!("{WORK_DIRECTORY}/{READY_FILE}")].map(str::to_owned);
            client.readiness_probe =
                Some(typed(json!({"exec": {"command": is_waiting}, "periodSeconds": 1, "timeoutSeconds": 5})));
        }
        Ok(client)
    }

    /// The container of `upgrade.backup`, over defaults that pass the `restricted` level.
    pub(in super::super) fn users_container(&self) -> Result<Option<Container>, String> {
        let Some(given) = self.spec.upgrade.backup.as_ref().and_then(|backup| backup.container.as_ref()) else {
            return Ok(None);
        };
        let given: Container = strictly(given, "spec.upgrade.backup.container")?;
        let image = given.image.clone().ok_or("spec.upgrade.backup.container has no image.")?;
        let name = if given.name.is_empty() { "backup".to_owned() } else { given.name.clone() };
        let mut container = self.helper(&name, Some(&image), false);
        container.merge_from(Container { name, ..given });
        Ok(Some(container))
    }

    fn with_claim(&self, pod: &mut PodSpec, mut container: Container, backup: &str) -> Container {
        set_variable(&mut container, "BACKUP_NAME", backup);
        set_variable(&mut container, "INSTANCE_NAME", &self.key.name);
        if let Some(claim) = self.spec.upgrade.backup.as_ref().and_then(|backup| backup.claim_name.as_ref()) {
            let volume = json!({"name": "backup", "persistentVolumeClaim": {"claimName": claim}});
            mount(pod, &mut container, UPGRADE_CLAIM_PATH, volume);
        }
        self.share_volumes(pod);
        container
    }
}
