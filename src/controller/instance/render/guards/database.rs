//! The guards that copy the database: the rehearsal, the backup and the restore.

use k8s_openapi::DeepMerge;
use k8s_openapi::api::core::v1::{Container, EnvVar, PodSpec};
use serde_json::{Value, json};
use states::{Guard, Release};

use super::super::pod::{BUILD, SERVER, command_of};
use super::super::{Instance, options, strictly, typed};
use super::{OPTIONS, READY, mount, run, set_variable, step};
use crate::api::instance::Vendor;
use crate::api::upgrade::Backup;

const COPY_PORT: u16 = 54321;
/// Every image has this user.
const NOBODY: i64 = 65534;
/// These need the Infinispan server that the live pods use. The migration is the same without them.
const REMOTE_CACHE_FEATURES: [&str; 2] = ["multi-site", "clusterless"];

impl Instance<'_> {
    /// The copy lives in the pod, and listens only there.
    pub(super) fn rehearsal(&self, pod: &mut PodSpec, mut server: Container, release: &Release) -> Container {
        let image = self.spec.upgrade.rehearsal.as_ref().map(|rehearsal| rehearsal.image.as_str());
        let mut client = self.client(pod, "copy-database", image, &server);
        mount(pod, &mut client, "/mnt/copy", json!({"name": "copy", "emptyDir": {}}));
        let port = COPY_PORT.to_string();
        let (serve, is_up) = if self.vendor() == Vendor::Mariadb {
            let serve = "mariadbd --no-defaults --datadir=/mnt/copy/data --tmpdir=/tmp --socket=/tmp/copy.sock \
                         --skip-grant-tables --max-allowed-packet=1G --bind-address=127.0.0.1 --port";
            (serve, "mariadb-admin --no-defaults ping --skip-ssl --host=127.0.0.1 --port")
        } else {
            ("postgres -D /mnt/copy/data -k /tmp -h 127.0.0.1 -p", "pg_isready -U keycloak -h 127.0.0.1 -p")
        };
        let [serve, is_up] = [serve, is_up].map(|line| line.split_whitespace().chain([&*port]).collect::<Vec<_>>());
        let mut database = Container { env: None, env_from: None, ..client.clone() };
        database.merge_from(typed(json!({
            "name": "database",
            "command": serve,
            "restartPolicy": "Always",
            "startupProbe": {"exec": {"command": is_up}, "periodSeconds": 1, "failureThreshold": 120},
        })));
        let copy = run(client, &self.with_client_functions(r#"make_copy "$1""#), [port]);
        let steps = pod.init_containers.get_or_insert_default();
        if !release.optimized {
            steps.iter_mut().chain([&mut server]).for_each(drop_remote_cache);
        }
        steps.extend([copy, database]);

        let arguments = [format!("{}/health/ready", self.relative_path())].into_iter().chain(command_of(&server));
        run(step(SERVER, &server), &[READY, include_str!("../scripts/rehearse.sh")].concat(), arguments)
    }

    pub(super) fn backup(
        &self,
        pod: &mut PodSpec,
        server: &Container,
        guard: Guard,
        name: &str,
    ) -> Result<Container, String> {
        let trial = (guard == Guard::BackupTrial).then(|| "trial".to_owned());
        self.on_backup_volume(pod, server, name, include_str!("../scripts/backup.sh"), trial)
    }

    pub(super) fn restore(
        &self,
        pod: &mut PodSpec,
        server: &Container,
        guard: Guard,
        backup: &str,
    ) -> Result<Container, String> {
        let trial = (guard == Guard::RestoreTrial).then(|| "trial".to_owned());
        self.on_backup_volume(pod, server, backup, include_str!("../scripts/restore.sh"), trial)
    }

    /// A restore is refused at apply time unless the backups are the operator's own.
    fn on_backup_volume(
        &self,
        pod: &mut PodSpec,
        server: &Container,
        name: &str,
        script: &str,
        argument: Option<String>,
    ) -> Result<Container, String> {
        let backup = self.spec.upgrade.backup.as_ref().ok_or("spec.upgrade.backup is not set.")?;
        pod.init_containers.get_or_insert_default().retain(|container| container.restart_policy.is_some());
        let own = self.client(pod, "backup", backup.image.as_deref(), server);
        let mut container =
            self.own_container(backup)?.unwrap_or(run(own, &self.with_client_functions(script), argument));
        set_variable(&mut container, "BACKUP_NAME", name);
        set_variable(&mut container, "INSTANCE_NAME", &self.key.name);
        if let Some(claim) = &backup.claim_name {
            mount(
                pod,
                &mut container,
                "/backup",
                json!({"name": "backup", "persistentVolumeClaim": {"claimName": claim}}),
            );
        }
        Ok(container)
    }

    pub fn vendor(&self) -> Vendor {
        self.spec.database.as_ref().and_then(|database| database.vendor).unwrap_or_default()
    }

    /// Other vendors are refused at apply time.
    fn with_client_functions(&self, script: &str) -> String {
        let is_mariadb = self.vendor() == Vendor::Mariadb;
        let vendor =
            if is_mariadb { include_str!("../scripts/mariadb.sh") } else { include_str!("../scripts/postgres.sh") };
        [OPTIONS, include_str!("../scripts/database.sh"), vendor, script].concat()
    }

    /// The user's backup container, over defaults that pass the `restricted` level.
    pub(in super::super) fn own_container(&self, backup: &Backup) -> Result<Option<Container>, String> {
        let Some(given) = &backup.container else { return Ok(None) };
        let given: Container = strictly(given, "spec.upgrade.backup.container")?;
        let image = given.image.clone().ok_or("spec.upgrade.backup.container has no image.")?;
        let name = if given.name.is_empty() { "backup".to_owned() } else { given.name.clone() };
        let mut container = self.helper(&name, Some(&image), false);
        container.merge_from(Container { name, ..given });
        Ok(Some(container))
    }

    /// Has the server's resources, since a quota may ask for some; its database options; and the files that those may name.
    fn client(&self, pod: &mut PodSpec, name: &str, image: Option<&str>, server: &Container) -> Container {
        let group = &mut pod.security_context.get_or_insert_default().fs_group;
        *group = group.or(self.user_id(NOBODY));
        let is_needed = |variable: &&EnvVar| {
            options::stem(&variable.name).is_some_and(|stem| stem.starts_with("DB_") || stem == "TRUSTSTORE_PATHS")
        };
        let mounts = server.volume_mounts.iter().flatten();
        let mounts = mounts.filter(|mount| !["data", BUILD].contains(&mount.name.as_str()));
        Container {
            env: Some(server.env.iter().flatten().filter(is_needed).cloned().collect()),
            env_from: server.env_from.clone(),
            volume_mounts: Some(mounts.cloned().collect()),
            resources: server.resources.clone(),
            ..self.helper(name, image, true)
        }
    }

    fn helper(&self, name: &str, image: Option<&str>, read_only: bool) -> Container {
        let security: Value = json!({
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

fn drop_remote_cache(container: &mut Container) {
    let is_remote = |feature: &str| REMOTE_CACHE_FEATURES.iter().any(|remote| feature.starts_with(remote));
    let Some(variables) = &mut container.env else { return };
    variables.retain_mut(|variable| match (options::stem(&variable.name), &mut variable.value) {
        (Some("FEATURES"), Some(list)) => {
            *list = list.split(',').filter(|feature| !is_remote(feature)).collect::<Vec<_>>().join(",");
            !list.is_empty()
        }
        (Some(stem), _) => {
            !stem.strip_prefix("FEATURE_").is_some_and(|name| is_remote(&name.to_lowercase().replace('_', "-")))
        }
        (None, _) => true,
    });
}
