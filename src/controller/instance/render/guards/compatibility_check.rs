//! The pod that asks Keycloak whether a change can roll.

use k8s_openapi::api::core::v1::Container;

use super::super::pod::{SERVER, launcher_of, with_jvm_flags};
use super::{run, set_variable, task_container};

/// Without `previous_metadata`, the pod only prints the metadata of its own revision.
pub(super) fn container(server: &Container, previous_metadata: Option<&str>) -> Container {
    // The script puts its own command in place of `start`. A `podTemplate` may have options before that word.
    let options = server.args.iter().flatten().filter(|word| !["start", "start-dev"].contains(&word.as_str()));
    let arguments = launcher_of(server).into_iter().chain(["--".into()]).chain(options.cloned());
    let mut check = run(task_container(SERVER, server), include_str!("../scripts/compatibility-check.sh"), arguments);
    set_variable(&mut check, "METADATA_BEFORE", previous_metadata.unwrap_or_default());
    with_jvm_flags(check, "")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_check_gets_every_option_of_the_server_and_not_its_command() {
        for args in [["start", "--verbose", "--optimized"], ["--verbose", "start", "--optimized"]] {
            let server = Container { args: Some(args.map(String::from).into()), ..Container::default() };
            let check = container(&server, None);
            let line = Vec::from_iter(check.command.into_iter().chain(check.args).flatten()).join(" ");
            assert!(line.ends_with(" -- --verbose --optimized"), "{line}");
        }
    }
}
