//! The pods of the guards around a drain. Each is the server's pod, altered, so it has the same network,
//! volumes and place.

use jiff::Timestamp;
use k8s_openapi::DeepMerge;
use k8s_openapi::api::core::v1::{Container, EnvVar, Pod, PodSpec};
use serde_json::{Value, json};
use states::{Guard, Release, Revision, Version};

use super::pod::{BUILD, SERVER, command_of, with_jvm_flags};
use super::{Instance, ROLE_LABEL, marks, options, strictly, typed};
use crate::api::upgrade::Backup;

const COPY_PORT: u16 = 54321;
/// Every PostgreSQL image has this user, and `initdb` needs one that exists.
const NOBODY: u32 = 65534;
const FIRST_WITH_DRY_RUN: Version = Version::new(26, 1, 0);

const CONNECT: &str = include_str!("scripts/connect.sh");
const READY: &str = include_str!("scripts/ready.sh");

impl Instance<'_> {
    pub fn wanted_guards(&self) -> Vec<Guard> {
        let upgrade = &self.spec.upgrade;
        let guards = [
            (Guard::Preflight, upgrade.preflight != Some(false)),
            (Guard::BackupTrial, upgrade.backup.as_ref().is_some_and(|backup| backup.image.is_some())),
            (Guard::Rehearsal, upgrade.rehearsal.is_some()),
            (Guard::Backup, upgrade.backup.is_some()),
        ];
        guards.into_iter().filter_map(|(guard, desired)| desired.then_some(guard)).collect()
    }

    /// The standby hands over by serving beside the StatefulSet's first pod.
    pub fn can_stand_by(&self) -> bool {
        self.spec.database.is_some() && self.is_clustered()
    }

    /// The error is a message for people.
    pub fn guard_pod(&self, guard: Guard, server: &Revision, now: Timestamp) -> Result<Pod, String> {
        let name = format!("{}-{guard}-{}", self.key.name, now.strftime("%Y%m%d-%H%M%S"));
        let mut template = self.pod_template(&server.release)?;
        marks::mark_server(&mut template, server);
        let mut pod = template.spec.unwrap_or_default();
        pod.restart_policy = Some("Never".into());
        let index = pod.containers.iter().position(|container| container.name == SERVER).unwrap_or_default();
        let main = Container { startup_probe: None, liveness_probe: None, ..pod.containers.remove(index) };
        let main = match guard {
            Guard::Preflight => self.preflight(&mut pod, main, &server.release),
            Guard::Rehearsal => self.rehearsal(&mut pod, main),
            Guard::BackupTrial | Guard::Backup => self.backup(&mut pod, &main, guard, &name)?,
        };
        if guard != Guard::Preflight {
            // Other containers would keep the pod from ending. Sidecars among the init containers stay.
            pod.containers.clear();
            pod.security_context.get_or_insert_default().fs_group.get_or_insert(NOBODY.into());
        }
        pod.containers.insert(0, main);

        let mut metadata = self.owned(&name);
        metadata.merge_from(template.metadata.unwrap_or_default());
        if guard != Guard::Preflight {
            metadata.labels.get_or_insert_default().insert(ROLE_LABEL.into(), guard.to_string());
        }
        marks::mark_guard(&mut metadata, guard, &self.spec_digest());
        Ok(Pod { metadata, spec: Some(pod), status: None })
    }

    /// Builds, checks the options, and then waits to be told to serve.
    fn preflight(&self, pod: &mut PodSpec, server: Container, release: &Release) -> Container {
        for data in pod.volumes.iter_mut().flatten().filter(|volume| volume.name == "data") {
            // The embedded database is the old version's.
            *data = typed(json!({"name": "data", "emptyDir": {}}));
        }
        let steps = pod.init_containers.get_or_insert_default();
        if let Some(build) = steps.iter().position(|step| step.name == BUILD).filter(|_| self.can_stand_by()) {
            let script = [READY, include_str!("scripts/archive.sh")].concat();
            // With none of the server's variables, it cannot find the database.
            let archive = Container { env: None, env_from: None, ..step("archive", &server) };
            steps.insert(build, with_jvm_flags(run(archive, &script, []), ""));
        }
        if release.version.is_some_and(|version| version >= FIRST_WITH_DRY_RUN) {
            let mut check = step("check", &server);
            check.args.get_or_insert_default().push("--dry-run".into());
            steps.push(with_jvm_flags(check, ""));
        }

        let signal =
            json!({"path": "start", "fieldRef": {"fieldPath": format!("metadata.annotations['{}']", marks::STARTED)}});
        pod.volumes.get_or_insert_default().push(typed(json!({"name": "signal", "downwardAPI": {"items": [signal]}})));
        let mut standby = run(server.clone(), include_str!("scripts/stand-by.sh"), command_of(&server));
        standby
            .volume_mounts
            .get_or_insert_default()
            .push(typed(json!({"name": "signal", "mountPath": "/mnt/signal"})));
        standby.readiness_probe.iter_mut().for_each(|probe| probe.period_seconds = Some(1));
        with_jvm_flags(standby, "-XX:SharedArchiveFile=/tmp/classes.jsa")
    }

    /// The copy lives in the pod, and listens only there.
    fn rehearsal(&self, pod: &mut PodSpec, mut server: Container) -> Container {
        let image = self.spec.upgrade.rehearsal.as_ref().map(|rehearsal| rehearsal.image.as_str());
        let mut postgres = postgres_client("copy-database", image, &server);
        postgres.env.get_or_insert_default().push(typed(json!({"name": "PGDATA", "value": "/mnt/copy/data"})));
        postgres.volume_mounts.get_or_insert_default().push(typed(json!({"name": "copy", "mountPath": "/mnt/copy"})));
        pod.volumes.get_or_insert_default().push(typed(json!({"name": "copy", "emptyDir": {}})));
        let port = COPY_PORT.to_string();
        let mut database = postgres.clone();
        database.merge_from(typed(json!({
            "name": "database",
            "command": ["postgres", "-k", "/tmp", "-h", "127.0.0.1", "-p", port],
            "restartPolicy": "Always",
            "startupProbe": {"exec": {"command": ["pg_isready", "-h", "127.0.0.1", "-p", port]}, "periodSeconds": 1, "failureThreshold": 120},
        })));
        let copy = run(postgres, &[CONNECT, include_str!("scripts/copy.sh")].concat(), []);
        pod.init_containers.get_or_insert_default().extend([copy, database]);

        let leads_out = |stem: &str| {
            ["CACHE", "DB_URL", "DB_USERNAME", "DB_PASSWORD", "DB_TLS", "DB_MTLS"]
                .iter()
                .any(|start| stem.starts_with(start))
        };
        server.env.get_or_insert_default().retain(|variable| !options::stem(&variable.name).is_some_and(leads_out));
        // Arguments outrank whatever else names the live database or its cluster.
        let own = [
            "--cache=local".into(),
            "--db-username=keycloak".into(),
            format!("--db-url=jdbc:postgresql://127.0.0.1:{port}/postgres"),
        ];
        let arguments =
            [format!("{}/health/ready", self.relative_path())].into_iter().chain(command_of(&server)).chain(own);
        run(step(SERVER, &server), &[READY, include_str!("scripts/rehearse.sh")].concat(), arguments)
    }

    fn backup(&self, pod: &mut PodSpec, server: &Container, guard: Guard, name: &str) -> Result<Container, String> {
        let backup = self.spec.upgrade.backup.as_ref().ok_or("spec.upgrade.backup is not set.")?;
        pod.init_containers.get_or_insert_default().retain(|container| container.restart_policy.is_some());
        let mut container = match own_container(backup)? {
            Some(container) => container,
            None => {
                let trial = (guard == Guard::BackupTrial).then(|| "--schema-only".to_owned());
                let script = [CONNECT, include_str!("scripts/backup.sh")].concat();
                run(postgres_client("backup", backup.image.as_deref(), server), &script, trial)
            }
        };
        container.env.get_or_insert_default().insert(0, typed(json!({"name": "BACKUP_NAME", "value": name})));
        if let Some(claim) = &backup.claim_name {
            let volume = json!({"name": "backup", "persistentVolumeClaim": {"claimName": claim}});
            pod.volumes.get_or_insert_default().push(typed(volume));
            container
                .volume_mounts
                .get_or_insert_default()
                .push(typed(json!({"name": "backup", "mountPath": "/backup"})));
        }
        Ok(container)
    }
}

/// The user's backup container, over defaults that pass the `restricted` level.
pub(super) fn own_container(backup: &Backup) -> Result<Option<Container>, String> {
    let Some(given) = &backup.container else { return Ok(None) };
    let given: Container = strictly(given, "spec.upgrade.backup.container")?;
    let image = given.image.clone().ok_or("spec.upgrade.backup.container has no image.")?;
    let name = if given.name.is_empty() { "backup".to_owned() } else { given.name.clone() };
    let mut container = helper(&name, Some(&image), false);
    container.merge_from(Container { name, ..given });
    Ok(Some(container))
}

/// Has the server's resources, since a quota may ask for some; its database options; and the files that those may name.
fn postgres_client(name: &str, image: Option<&str>, server: &Container) -> Container {
    let database_option = |variable: &EnvVar| {
        let stem = options::stem(&variable.name).filter(|stem| stem.starts_with("DB_"))?;
        Some(EnvVar { name: stem.to_owned(), ..variable.clone() })
    };
    let mounts = server.volume_mounts.iter().flatten();
    let mounts = mounts.filter(|mount| !["data", BUILD].contains(&mount.name.as_str()));
    Container {
        env: Some(server.env.iter().flatten().filter_map(database_option).collect()),
        volume_mounts: Some(mounts.cloned().collect()),
        resources: server.resources.clone(),
        ..helper(name, image, true)
    }
}

fn helper(name: &str, image: Option<&str>, read_only: bool) -> Container {
    let security: Value = json!({
        "runAsUser": NOBODY,
        "allowPrivilegeEscalation": false,
        "readOnlyRootFilesystem": read_only,
        "capabilities": {"drop": ["ALL"]},
    });
    typed(
        json!({"name": name, "image": image, "terminationMessagePolicy": "FallbackToLogsOnError", "securityContext": security}),
    )
}

/// The server's container as one that runs to its end.
fn step(name: &str, server: &Container) -> Container {
    Container { name: name.into(), ports: None, readiness_probe: None, lifecycle: None, ..server.clone() }
}

fn run(container: Container, script: &str, arguments: impl IntoIterator<Item = String>) -> Container {
    let command = ["bash", "-c", script, &container.name].map(str::to_owned).into();
    Container { command: Some(command), args: Some(arguments.into_iter().collect()), ..container }
}
