//! The pod that asks the database for its version. It runs Keycloak's own image, which has a driver for every vendor,
//! so that a first start needs no second image.

use k8s_openapi::api::core::v1::{Container, PodSpec};

use super::super::pod::{BUILD, COPY};
use super::run;

/// Returns the check's container, and drops the build steps. The pod never gets ready, so the Service ignores it.
pub(super) fn container(pod: &mut PodSpec, server: Container) -> Container {
    pod.init_containers.get_or_insert_default().retain(|step| ![COPY, BUILD].contains(&step.name.as_str()));
    pod.restart_policy = Some("OnFailure".into());
    let script = [include_str!("../scripts/database-url.sh"), include_str!("../scripts/database-check.sh")].concat();
    run(Container { lifecycle: None, ..server }, &script, [])
}
