//! The rehearsal's pod. The copy of the database lives in it, and listens only there.

use k8s_openapi::api::core::v1::{Container, PodSpec};
use states::Release;

use super::super::pod::{SERVER, launcher_of};
use super::super::{Instance, options};
use super::database_tools::run_tool;
use super::{Materials, task_container};

/// These need the Infinispan server that the live pods use. The migration is the same without them.
const REMOTE_CACHE_FEATURES: [&str; 2] = ["multi-site", "clusterless"];

impl Instance<'_> {
    pub(super) fn rehearsal(
        &self,
        pod: &mut PodSpec,
        mut server: Container,
        release: &Release,
        materials: &Materials,
    ) -> Result<Container, String> {
        let image = &self.spec.upgrade.rehearsal.as_ref().ok_or("spec.upgrade.rehearsal is not set.")?.image;
        if !release.optimized {
            pod.init_containers.iter_mut().flatten().chain([&mut server]).for_each(drop_remote_cache);
        }
        self.install_tools(pod, &server, materials)?;
        let mut with_database_tools =
            |name: &str, task: &str| run_tool(pod, self.database_client(name, image, &server), &["rehearsal", task]);
        let without_login = |container| Container { env: None, env_from: None, ..container };
        let copy = with_database_tools("copy-database", "copy");
        let database = Container {
            restart_policy: Some("Always".into()),
            ..without_login(with_database_tools("database", "serve-copy"))
        };
        let judge = without_login(with_database_tools("judge", "judge"));

        let (path, launcher) = (format!("--path={}", self.relative_path()), launcher_of(&server));
        let mut arguments = vec!["rehearsal", "run-keycloak", &path, "--"];
        arguments.extend(
            launcher.iter().map(String::as_str).chain(["--"]).chain(server.args.iter().flatten().map(String::as_str)),
        );
        let keycloak = run_tool(pod, task_container(SERVER, &server), &arguments);
        pod.init_containers.get_or_insert_default().extend([copy, database, keycloak]);
        Ok(judge)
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
