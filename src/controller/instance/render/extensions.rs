//! Providers and themes. Each pod copies them at its start, so a change reaches a server only by a roll.

use k8s_openapi::api::core::v1::{Container, PodSpec};
use serde_json::json;

use super::{Instance, typed};
use crate::api::integration::Files;

const PROVIDERS: &str = "providers";
const PROVIDERS_DIRECTORY: &str = "/opt/keycloak/providers";

impl Instance<'_> {
    /// Adds the volumes and init containers for providers and themes. `pod` must have only the server's container.
    pub(super) fn add_extensions(&self, pod: &mut PodSpec) {
        let spec = self.spec;
        if !spec.providers.is_empty() {
            // The volume hides the image's own providers, so copy those too.
            let image = Some(pod.containers[0].image.clone().unwrap_or_default());
            let own = Files { image, path: Some(PROVIDERS_DIRECTORY.into()), config_map_ref: None };
            let sources = [&own].into_iter().chain(spec.providers.iter().map(|provider| &provider.files));
            self.fill(pod, PROVIDERS, PROVIDERS_DIRECTORY, sources);
        }
        for (index, theme) in spec.themes.iter().enumerate() {
            self.fill(pod, &format!("theme-{index}"), &format!("/opt/keycloak/themes/{}", theme.name), [&theme.files]);
        }
    }

    /// Gives the server a `volume` at `directory` that holds the files of all `sources`.
    fn fill<'a>(&self, pod: &mut PodSpec, volume: &str, directory: &str, sources: impl IntoIterator<Item = &'a Files>) {
        let (server, volumes) = (&mut pod.containers[0], pod.volumes.get_or_insert_default());
        volumes.push(typed(json!({"name": volume, "emptyDir": {}})));
        server.volume_mounts.get_or_insert_default().push(typed(json!({"name": volume, "mountPath": directory})));
        for (index, files) in sources.into_iter().enumerate() {
            let name = format!("{volume}-{index}");
            let mut mounts = vec![json!({"name": volume, "mountPath": "/mnt/target"})];
            let mut command =
                json!(["cp", "-RL", format!("{}/.", files.path.as_deref().unwrap_or_default()), "/mnt/target"]);
            if let Some(map) = &files.config_map_ref {
                let source = format!("files-of-{name}");
                volumes.push(typed(json!({"name": source, "configMap": map})));
                mounts.push(json!({"name": source, "mountPath": "/mnt/source"}));
                command = json!(["bash", "-c", include_str!("scripts/unpack.sh")]);
            }
            let mut copy: Container = typed(json!({
                "name": name,
                "image": files.image.as_ref().or(server.image.as_ref()),
                "command": command,
                "volumeMounts": mounts,
                "resources": server.resources,
                "securityContext": server.security_context,
                "terminationMessagePolicy": server.termination_message_policy,
            }));
            if copy.image != server.image {
                // Most images that only carry files would run as root.
                copy.security_context.get_or_insert_default().run_as_user = self.user_id(1000);
            }
            pod.init_containers.get_or_insert_default().push(copy);
        }
    }
}
