//! The pod that asks Keycloak whether a change can roll.

use k8s_openapi::api::core::v1::Container;

use super::super::pod::{SERVER, launcher_of, with_jvm_flags};
use super::{run, set_variable, task_container};

/// Without `previous_metadata`, the pod only prints the metadata of its own revision.
pub(super) fn container(server: &Container, previous_metadata: Option<&str>) -> Container {
    // The script puts its own command in place of `start`.
    let arguments =
        launcher_of(server).into_iter().chain(["--".into()]).chain(server.args.iter().flatten().skip(1).cloned());
    let mut check = run(task_container(SERVER, server), include_str!("../scripts/compatibility-check.sh"), arguments);
    set_variable(&mut check, "METADATA_BEFORE", previous_metadata.unwrap_or_default());
    with_jvm_flags(check, "")
}
