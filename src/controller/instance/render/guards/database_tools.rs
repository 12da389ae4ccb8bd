//! What the pods of backups, restores and rehearsals share: our own binary, run in the database's image.

use k8s_openapi::api::core::v1::{Container, EnvVar, PodSpec};
use serde_json::json;

use super::super::pod::BUILD;
use super::super::{Instance, options, typed};
use super::{Materials, mount, set_variable};
use crate::api::instance::Vendor;
use crate::database::{self, Destination, IDENTITY_VARIABLE, INSTALL_DIRECTORY, WORK_DIRECTORY};

/// Every image has this user.
const NOBODY: i64 = 65534;
/// Where the claim of `upgrade.backup` is mounted, also in a container of the user's own.
pub(super) const UPGRADE_CLAIM_PATH: &str = "/backup";
const CLAIM_PATH: &str = "/mnt/backups";

impl Instance<'_> {
    fn vendor(&self) -> Vendor {
        self.spec.database.as_ref().and_then(|database| database.vendor).unwrap_or_default()
    }

    /// Whether the operator makes backups itself, and so can restore them.
    pub fn has_own_backups(&self) -> bool {
        self.spec.backup.is_some() || self.spec.upgrade.backup.as_ref().is_some_and(|backup| backup.image.is_some())
    }

    /// Adds the container that copies our binary into the pod.
    pub(super) fn install_tools(
        &self,
        pod: &mut PodSpec,
        server: &Container,
        materials: &Materials,
    ) -> Result<(), String> {
        let mut install = Container {
            args: Some(["database", "install", INSTALL_DIRECTORY].map(str::to_owned).into()),
            image_pull_policy: Some("IfNotPresent".into()),
            resources: server.resources.clone(),
            ..self.helper("install", Some(materials.operator_image()?), true)
        };
        mount(pod, &mut install, INSTALL_DIRECTORY, json!({"name": "operator", "emptyDir": {}}));
        pod.init_containers.get_or_insert_default().push(install);
        self.share_volumes(pod);
        Ok(())
    }

    pub(super) fn share_volumes(&self, pod: &mut PodSpec) {
        let security = pod.security_context.get_or_insert_default();
        security.fs_group = security.fs_group.or(self.user_id(NOBODY));
        // Otherwise the kubelet would open every backup on a claim to that group.
        security.fs_group_change_policy.get_or_insert("OnRootMismatch".into());
    }

    /// A container in `image` that can reach the database. It has the server's resources, since a quota may ask for some.
    pub(super) fn database_client(&self, name: &str, image: &str, server: &Container) -> Container {
        let is_needed = |variable: &&EnvVar| {
            let is_of_database = |stem: &str| stem == "DB" || stem.starts_with("DB_") || stem == "TRUSTSTORE_PATHS";
            options::stem(&variable.name).is_some_and(is_of_database)
                || variable.name.to_uppercase().ends_with("_PROXY")
        };
        let mounts = server.volume_mounts.iter().flatten();
        let mounts = mounts.filter(|mount| !["data", BUILD].contains(&mount.name.as_str()));
        Container {
            env: Some(server.env.iter().flatten().filter(is_needed).cloned().collect()),
            env_from: server.env_from.clone(),
            volume_mounts: Some(mounts.cloned().collect()),
            resources: server.resources.clone(),
            ..self.helper(name, Some(image), true)
        }
    }

    /// Returns the main container of a pod that works on backups. Drops the pod's init containers, except sidecars.
    pub(super) fn backup_client(
        &self,
        pod: &mut PodSpec,
        server: &Container,
        materials: &Materials,
        arguments: &[&str],
    ) -> Result<Container, String> {
        pod.init_containers.get_or_insert_default().retain(|container| container.restart_policy.is_some());
        self.install_tools(pod, server, materials)?;
        let of_upgrade = self.spec.upgrade.backup.as_ref().and_then(|backup| backup.image.as_deref());
        let named = self.spec.backup.as_ref().and_then(|backup| backup.image.as_deref()).or(of_upgrade);
        let chosen = self.official_image(materials.database_image);
        let mut client =
            run_tool(pod, self.database_client("database-tools", named.unwrap_or(chosen), server), arguments);
        set_variable(&mut client, "INSTANCE", &self.key.to_string());
        if named.is_none() {
            set_variable(&mut client, "CHOSEN_IMAGE", chosen);
        }
        Ok(client)
    }

    /// Returns the official database image that a pod has found to fit the server, or else the newest.
    fn official_image<'i>(&self, known: Option<&'i str>) -> &'i str {
        let newest = if self.vendor() == Vendor::Mariadb { "mariadb:11.8" } else { "postgres:18" };
        let is_official = |image: &&str| {
            let is_version = |tag: &str| tag.chars().all(|c| c.is_ascii_digit() || c == '.');
            image.split_once(':').is_some_and(|(name, tag)| newest.starts_with(&format!("{name}:")) && is_version(tag))
        };
        known.filter(is_official).unwrap_or(newest)
    }

    /// Gives `client` the places where backups are kept, and what it takes to reach them.
    pub(super) fn add_destinations(&self, pod: &mut PodSpec, client: &mut Container) {
        let claim = |name: &str, claim: &String| json!({"name": name, "persistentVolumeClaim": {"claimName": claim}});
        let mut destinations = Vec::new();
        if let Some(backup) = &self.spec.backup {
            let (store, encryption) = (backup.object_store.as_ref(), backup.encryption.as_ref());
            destinations.push(Destination {
                location: store.map_or(CLAIM_PATH, |store| &store.url).to_owned(),
                endpoint: store.and_then(|store| store.endpoint.clone()),
                region: store.and_then(|store| store.region.clone()),
                recipients: encryption.map(|encryption| encryption.recipients.clone()).unwrap_or_default(),
                retention: backup.retention.clone(),
                is_scheduled: true,
            });
            backup.claim_name.iter().for_each(|name| mount(pod, client, CLAIM_PATH, claim("backups", name)));
            self.add_backup_secrets(client);
            if let Some(account) = &backup.service_account_name {
                (pod.service_account_name, pod.service_account) = (Some(account.clone()), None);
            }
        }
        let of_upgrade = self.spec.upgrade.backup.as_ref().filter(|backup| backup.image.is_some());
        let is_another =
            |name: &&String| self.spec.backup.as_ref().is_none_or(|it| it.claim_name.as_ref() != Some(name));
        if let Some(name) = of_upgrade.and_then(|backup| backup.claim_name.as_ref()).filter(is_another) {
            // This claim's backups are never encrypted, so a restore looks there first.
            destinations.insert(0, Destination { location: UPGRADE_CLAIM_PATH.into(), ..Destination::default() });
            mount(pod, client, UPGRADE_CLAIM_PATH, claim("backup", name));
        }
        set_variable(client, "BACKUP_DESTINATIONS", &json!(destinations).to_string());
    }

    pub(in super::super) fn add_backup_secrets(&self, client: &mut Container) {
        let Some(backup) = &self.spec.backup else { return };
        let variable = |name: &str, secret: &str, key: &str| {
            typed(json!({"name": name, "valueFrom": {"secretKeyRef": {"name": secret, "key": key}}}))
        };
        let variables = client.env.get_or_insert_default();
        let identity = backup.encryption.as_ref().and_then(|encryption| encryption.identity_secret_ref.as_ref());
        variables.extend(identity.map(|at| variable(IDENTITY_VARIABLE, &at.name, &at.key)));
        let Some((store, secret)) =
            backup.object_store.as_ref().and_then(|it| Some((it, it.credentials_secret_ref.as_ref()?)))
        else {
            return;
        };
        // Named one by one, so that a key that is missing is reported, and the pod's own identity is not used instead.
        let keys = ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"].into_iter().filter(|_| store.url.starts_with("s3:"));
        variables.extend(keys.map(|key| variable(key, &secret.name, key)));
        client.env_from.get_or_insert_default().push(typed(json!({"secretRef": secret})));
    }

    pub(super) fn helper(&self, name: &str, image: Option<&str>, read_only: bool) -> Container {
        let security = json!({
            "runAsUser": self.user_id(NOBODY),
            "allowPrivilegeEscalation": false,
            "readOnlyRootFilesystem": read_only,
            "capabilities": {"drop": ["ALL"]},
        });
        typed(
            json!({"name": name, "image": image, "terminationMessagePolicy": "FallbackToLogsOnError", "securityContext": security}),
        )
    }
}

/// Lets `container` run a subcommand of `database` from the installed binary.
pub(super) fn run_tool(pod: &mut PodSpec, mut container: Container, arguments: &[&str]) -> Container {
    mount(pod, &mut container, INSTALL_DIRECTORY, json!({"name": "operator", "emptyDir": {}}));
    mount(pod, &mut container, WORK_DIRECTORY, json!({"name": "database-work", "emptyDir": {}}));
    let arguments = ["database"].iter().chain(arguments).map(|argument| argument.to_string());
    Container {
        command: Some(database::installed_command(INSTALL_DIRECTORY).into()),
        args: Some(arguments.collect()),
        ..container
    }
}
