//! The guards that run Keycloak's own image.

use k8s_openapi::api::core::v1::{Container, PodSpec};
use serde_json::json;
use states::{Release, Version};

use super::super::pod::{BUILD, COPY, SERVER, command_of, launcher_of, with_jvm_flags};
use super::super::{Instance, marks, typed};
use super::{OPTIONS, READY, annotation_volume, mount, run, set_variable, step};

const FIRST_WITH_DRY_RUN: Version = Version::new(26, 1, 0);

impl Instance<'_> {
    /// Builds, checks the options, and then waits to be told to serve.
    pub(super) fn preflight(&self, pod: &mut PodSpec, server: Container, release: &Release) -> Container {
        for data in pod.volumes.iter_mut().flatten().filter(|volume| volume.name == "data") {
            // The embedded database is the old version's.
            *data = typed(json!({"name": "data", "emptyDir": {}}));
        }
        let steps = pod.init_containers.get_or_insert_default();
        if let Some(build) = steps.iter().position(|step| step.name == BUILD).filter(|_| self.can_stand_by()) {
            let script = [READY, include_str!("../scripts/archive.sh")].concat();
            // With none of the server's variables, it cannot find the database.
            let archive = Container { env: None, env_from: None, ..step("archive", &server) };
            steps.insert(build, with_jvm_flags(run(archive, &script, []), ""));
        }
        if release.version.is_some_and(|version| version >= FIRST_WITH_DRY_RUN) {
            let mut check = step("check", &server);
            check.args.get_or_insert_default().push("--dry-run".into());
            steps.push(with_jvm_flags(check, ""));
        }

        let mut standby = run(server.clone(), include_str!("../scripts/stand-by.sh"), command_of(&server));
        mount(pod, &mut standby, "/mnt/signal", annotation_volume("signal", "start", marks::STARTED));
        standby.readiness_probe.iter_mut().for_each(|probe| probe.period_seconds = Some(1));
        with_jvm_flags(standby, "-XX:SharedArchiveFile=/tmp/classes.jsa")
    }

    /// The temporary admin is a client that is named like the pod, with the secret of the operator's own.
    pub(super) fn admin_recovery(&self, server: Container, name: &str) -> Container {
        let [_, secret] = self.service_client();
        let arguments = ["bootstrap-admin", "service", "--optimized", "--no-prompt", "--client-id", name];
        let arguments = arguments.into_iter().chain(["--client-secret:env", "TEMPORARY_SECRET"]).map(str::to_owned);
        let mut recovery = Container { args: Some(arguments.collect()), lifecycle: None, ..server };
        let from = json!({"secretKeyRef": {"name": secret.name, "key": secret.key}});
        recovery.env.get_or_insert_default().push(typed(json!({"name": "TEMPORARY_SECRET", "valueFrom": from})));
        with_jvm_flags(recovery, "")
    }
}

/// It needs no build. Its readiness probe never passes, which keeps it out of the Service.
pub(super) fn database_check(pod: &mut PodSpec, server: Container) -> Container {
    pod.init_containers.get_or_insert_default().retain(|step| ![COPY, BUILD].contains(&step.name.as_str()));
    pod.restart_policy = Some("OnFailure".into());
    let script = [OPTIONS, include_str!("../scripts/database-check.sh")].concat();
    run(Container { lifecycle: None, ..server }, &script, [])
}

pub(super) fn compatibility_check(server: &Container, before: Option<&str>) -> Container {
    // The script puts its own command in place of `start`.
    let arguments =
        launcher_of(server).into_iter().chain(["--".into()]).chain(server.args.iter().flatten().skip(1).cloned());
    let mut check = run(step(SERVER, server), include_str!("../scripts/compatibility-check.sh"), arguments);
    set_variable(&mut check, "METADATA_BEFORE", before.unwrap_or_default());
    with_jvm_flags(check, "")
}
