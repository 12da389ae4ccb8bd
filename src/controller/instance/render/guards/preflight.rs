//! The preflight's pod, which becomes the standby.

use k8s_openapi::api::core::v1::{Container, PodSpec};
use serde_json::json;
use states::{Release, Version};

use super::super::pod::{BUILD, command_of, with_jvm_flags};
use super::super::{Instance, marks, typed};
use super::{SIGNAL_DIRECTORY, annotation_volume, mount, run, task_container};

/// The readiness gate that keeps the standby out of the Service while requests still wait in the holder.
pub const MAY_JOIN_SERVICE: &str = "k8s.bnerd.com/may-join-service";
const FIRST_WITH_DRY_RUN: Version = Version::new(26, 1, 0);

impl Instance<'_> {
    /// Builds, checks the options, and then waits to be told to serve.
    pub(super) fn preflight(&self, pod: &mut PodSpec, server: Container, release: &Release) -> Container {
        for data in pod.volumes.iter_mut().flatten().filter(|volume| volume.name == "data") {
            // Use an empty volume, since the old version still uses the embedded database.
            *data = typed(json!({"name": "data", "emptyDir": {}}));
        }
        let steps = pod.init_containers.get_or_insert_default();
        if let Some(build) = steps.iter().position(|step| step.name == BUILD).filter(|_| self.can_stand_by()) {
            let script = include_str!("../scripts/archive.sh");
            // Without the server's variables, the throwaway server cannot find the database.
            let archive = Container { env: None, env_from: None, ..task_container("archive", &server) };
            steps.insert(build, with_jvm_flags(run(archive, script, []), ""));
        }
        if release.version.is_some_and(|version| version >= FIRST_WITH_DRY_RUN) {
            let mut check = task_container("check", &server);
            check.args.get_or_insert_default().push("--dry-run".into());
            steps.push(with_jvm_flags(check, ""));
        }

        if self.holds_requests() {
            pod.readiness_gates.get_or_insert_default().push(typed(json!({"conditionType": MAY_JOIN_SERVICE})));
        }
        let mut standby = run(server.clone(), include_str!("../scripts/stand-by.sh"), command_of(&server));
        let signals = [("prepare", marks::PREPARED), ("start", marks::STARTED)];
        mount(pod, &mut standby, SIGNAL_DIRECTORY, annotation_volume("signal", &signals));
        // Skip the preStop hook if the standby has not started, since it then has no requests to finish.
        let hook =
            standby.lifecycle.as_mut().and_then(|hooks| hooks.pre_stop.as_mut()?.exec.as_mut()?.command.as_mut());
        if let Some(command) = hook {
            command.splice(
                ..0,
                ["bash", "-c", r#"[ ! -s /mnt/signal/start ] || exec "$@""#, "pre-stop"].map(str::to_owned),
            );
        }
        standby.readiness_probe.iter_mut().for_each(|probe| probe.period_seconds = Some(1));
        with_jvm_flags(standby, "-XX:SharedArchiveFile=/tmp/classes.jsa")
    }
}
