//! The pod template. Any change to what this renders restarts every Keycloak pod.

use std::collections::BTreeMap;

use k8s_openapi::DeepMerge;
use k8s_openapi::api::core::v1::{Container, Pod, PodSpec, PodTemplateSpec, ResourceRequirements};
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use serde_json::{Value, json};
use states::{Release, Version};

use super::addresses::{CLUSTER_PORTS, MANAGEMENT_PORT};
use super::balancers::{ENDPOINT_DELAY, sleep_before_stop};
use super::options::{self, TLS_DIRECTORY};
use super::{Instance, strictly, typed};
use crate::api::reserved;

/// The name of the server's container.
pub const SERVER: &str = "keycloak";
/// The name of the container that builds, and of the volume that it builds into.
pub const BUILD: &str = "build";
/// The name of the container that fills that volume first.
pub const COPY: &str = "copy";
pub const TLS_VOLUME: &str = "tls";

pub const USUAL_MEMORY_LIMIT: &str = "2Gi";
const BUILD_DIRECTORY: &str = "/opt/keycloak/lib/quarkus";
const FIRST_WITH_RAW_VARIABLES: Version = Version::new(26, 6, 0);

impl Instance<'_> {
    /// Returns the servers' pod template. The error is a message for people.
    pub(super) fn pod_template(&self, release: &Release) -> Result<PodTemplateSpec, String> {
        let mut template = self.own_template(release);
        self.add_extensions(template.spec.get_or_insert_default());
        let mut overlay = self
            .spec
            .pod_template
            .as_ref()
            .map_or(Ok(PodTemplateSpec::default()), |given| strictly(given, "spec.podTemplate"))?;
        self.refuse_fights(&overlay, release)?;
        let pod = overlay.spec.get_or_insert_default();
        for container in pod.containers.iter_mut().filter(|container| container.name == SERVER) {
            // Drop our variables that the user sets too, or the merge could leave both `value` and `valueFrom`.
            let own = template.spec.iter_mut().flat_map(|pod| &mut pod.containers).flat_map(|server| &mut server.env);
            own.for_each(|env| env.retain(|old| container.env.iter().flatten().all(|new| new.name != old.name)));
        }
        template.merge_from(overlay);
        template.metadata.get_or_insert_default().labels.get_or_insert_default().extend(self.selector());
        // The default delay is left out, since it would restart the pods when the replicas change.
        if self.spec.service.balancer_delay.is_some() {
            self.wait_for_balancers(&mut template);
        }
        if !release.optimized {
            add_build(template.spec.get_or_insert_default());
        }
        Ok(template)
    }

    /// The servers' pod, as far as it is the same for every release.
    pub fn server_pod(&self) -> PodSpec {
        self.pod_template(&Release::default()).unwrap_or_default().spec.unwrap_or_default()
    }

    pub fn pod_labels(&self) -> BTreeMap<String, String> {
        let metadata = self.pod_template(&Release::default()).unwrap_or_default().metadata;
        metadata.and_then(|metadata| metadata.labels).unwrap_or_default()
    }

    fn own_template(&self, release: &Release) -> PodTemplateSpec {
        let spec = self.spec;
        let spread = ["kubernetes.io/hostname", "topology.kubernetes.io/zone"].map(|key| {
            typed(json!({
                "maxSkew": 1,
                "topologyKey": key,
                "whenUnsatisfiable": "ScheduleAnyway",
                "labelSelector": {"matchLabels": self.selector()},
            }))
        });
        let (volumes, mounts): (Vec<_>, Vec<_>) = self.volumes(release).into_iter().unzip();
        typed(json!({
            "metadata": {"labels": self.labels_with(Default::default()), "annotations": spec.pod_annotations},
            "spec": {
                "containers": [self.server_container(release, mounts)],
                "volumes": volumes,
                "imagePullSecrets": spec.image_pull_secrets,
                "nodeSelector": spec.node_selector,
                "tolerations": spec.tolerations,
                "affinity": spec.affinity,
                "topologySpreadConstraints": spec.topology_spread_constraints.clone().unwrap_or(spread.into()),
                "priorityClassName": spec.priority_class_name,
                "automountServiceAccountToken": false,
                // A Service named "kc" would put KC_PORT and more among Keycloak's options.
                "enableServiceLinks": false,
                "securityContext": {
                    "runAsNonRoot": true,
                    "seccompProfile": {"type": "RuntimeDefault"},
                    "fsGroup": self.user_id(1000).filter(|_| spec.database.is_none()),
                },
            },
        }))
    }

    fn server_container(&self, release: &Release, mounts: Vec<Value>) -> Value {
        let web = self.web_ports().into_iter().map(|port| (port.scheme, port.container));
        let ports = web.chain([("management", MANAGEMENT_PORT)]).chain(CLUSTER_PORTS);
        let probe = |check: &str, period: i32, failures: i32| {
            let get = json!({"path": format!("{}/health/{check}", self.relative_path()), "port": "management"});
            json!({"httpGet": get, "periodSeconds": period, "timeoutSeconds": 5, "failureThreshold": failures})
        };
        let needs_shim = release.version.is_none_or(|version| version < FIRST_WITH_RAW_VARIABLES);
        json!({
            "name": SERVER,
            "image": release.image,
            "command": needs_shim.then_some(["bash", "-c", include_str!("scripts/literal.sh"), "kc.sh"]),
            "args": ["start", "--optimized"],
            "env": ([self.variables(release.optimized), self.spec.env.clone()].concat()),
            "ports": ports.map(|(name, port)| json!({"name": name, "containerPort": port})).collect::<Vec<_>>(),
            "resources": self.resources(),
            "volumeMounts": mounts,
            // No probe may end a migration, however long it takes.
            "startupProbe": probe("started", 1, i32::MAX),
            "readinessProbe": probe("ready", 2, 5),
            "livenessProbe": probe("live", 10, 6),
            "lifecycle": sleep_before_stop(ENDPOINT_DELAY),
            "terminationMessagePolicy": "FallbackToLogsOnError",
            "securityContext": {
                "allowPrivilegeEscalation": false,
                "readOnlyRootFilesystem": true,
                "capabilities": {"drop": ["ALL"]},
            },
        })
    }

    /// Returns the server's resources, always with a memory limit, since the heap is a share of that limit.
    fn resources(&self) -> ResourceRequirements {
        let usual =
            || typed(json!({"requests": {"cpu": "100m", "memory": "1Gi"}, "limits": {"memory": USUAL_MEMORY_LIMIT}}));
        let mut resources: ResourceRequirements = self.spec.resources.clone().unwrap_or_else(usual);
        let request = resources.requests.as_ref().and_then(|requests| requests.get("memory")).cloned();
        let limit = resources.limits.get_or_insert_default().entry("memory".to_owned());
        limit.or_insert(request.unwrap_or(Quantity(USUAL_MEMORY_LIMIT.to_owned())));
        resources
    }

    /// Each volume with its mount.
    fn volumes(&self, release: &Release) -> Vec<(Value, Value)> {
        let scratch = || ("emptyDir", json!({}));
        let data = match self.spec.database {
            Some(_) => scratch(),
            None => ("persistentVolumeClaim", json!({"claimName": self.volume_name()})),
        };
        let volume = |name: &str, path: &str, (kind, source): (&str, Value)| {
            (json!({"name": name, kind: source}), json!({"name": name, "mountPath": path}))
        };
        let secret = |name: &str| ("secret", json!({"secretName": name}));
        let mut volumes = vec![volume("data", "/opt/keycloak/data", data), volume("tmp", "/tmp", scratch())];
        volumes.extend((!release.optimized).then(|| volume(BUILD, BUILD_DIRECTORY, scratch())));
        volumes.extend(self.spec.tls.iter().map(|tls| volume(TLS_VOLUME, TLS_DIRECTORY, secret(&tls.secret_ref.name))));
        for (index, store) in self.spec.truststores.iter().enumerate() {
            let source =
                store.secret_ref.as_ref().map_or(("configMap", json!(store.config_map_ref)), |at| secret(&at.name));
            volumes.push(volume(
                &format!("truststore-{index}"),
                &format!("/opt/keycloak/conf/truststores/{index}"),
                source,
            ));
        }
        volumes
    }

    /// Refuses variables and overlays that set the image, or an option that is already set or is the operator's.
    fn refuse_fights(&self, overlay: &PodTemplateSpec, release: &Release) -> Result<(), String> {
        let server = server_in(overlay.spec.as_ref());
        if server.is_some_and(|server| server.image.is_some()) {
            return Err(
                "spec.podTemplate sets the server's image, which would skip the upgrade checks: use spec.image.".into(),
            );
        }
        let own = self.variables(release.optimized);
        for variable in self.spec.env.iter().chain(server.iter().flat_map(|server| server.env.iter().flatten())) {
            let (name, stem) = (&variable.name, options::stem(&variable.name));
            if let Some(remedy) = reserved::remedy_for_variable(name) {
                return Err(format!("The operator sets the option behind the variable {name}: {remedy}."));
            }
            if stem.is_some() && own.iter().any(|own| options::stem(&own.name) == stem) {
                return Err(format!(
                    "The variable {name} sets an option that is already set: set it once, in spec.options."
                ));
            }
        }
        self.refuse_unreadable_options(server.iter().flat_map(|server| server.env.iter().flatten()))
    }
}

pub fn server_in(pod: Option<&PodSpec>) -> Option<&Container> {
    pod?.containers.iter().find(|container| container.name == SERVER)
}

/// A port on which a server's pod takes requests, and its scheme.
pub fn web_port_of(pod: &Pod) -> Option<(&str, u16)> {
    let ports = server_in(pod.spec.as_ref())?.ports.iter().flatten();
    let mut named = ports.filter_map(|port| Some((port.name.as_deref()?, port.container_port.try_into().ok()?)));
    named.rfind(|(name, _)| matches!(*name, "http" | "https"))
}

/// Builds into a volume, so that the root stays read-only. The build sees what the server will,
/// and runs after the user's init containers, which may bring providers.
fn add_build(pod: &mut PodSpec) {
    let Some(server) = server_in(Some(pod)) else { return };
    let build = Container {
        name: BUILD.to_owned(),
        args: Some(vec!["build".to_owned()]),
        ports: None,
        startup_probe: None,
        readiness_probe: None,
        liveness_probe: None,
        lifecycle: None,
        ..server.clone()
    };
    let copy = Container {
        name: COPY.to_owned(),
        command: Some(["cp", "-R", &format!("{BUILD_DIRECTORY}/."), "/mnt/build"].map(str::to_owned).into()),
        args: None,
        env: None,
        env_from: None,
        volume_mounts: Some(vec![typed(json!({"name": BUILD, "mountPath": "/mnt/build"}))]),
        ..build.clone()
    };
    pod.init_containers.get_or_insert_default().extend([copy, with_jvm_flags(build, "")]);
}

/// Turns off the optimizing compiler, which costs a short-lived JVM more time than it saves.
pub(super) fn with_jvm_flags(mut container: Container, more: &str) -> Container {
    let flags = json!({"name": "JDK_JAVA_OPTIONS", "value": format!("-XX:TieredStopAtLevel=1 {more}").trim()});
    container.env.get_or_insert_default().insert(0, typed(flags));
    container
}

/// What the server's container runs, with its arguments.
pub(super) fn command_of(server: &Container) -> Vec<String> {
    [launcher_of(server), server.args.clone().unwrap_or_default()].concat()
}

pub(super) fn launcher_of(server: &Container) -> Vec<String> {
    server.command.clone().unwrap_or_else(|| vec!["/opt/keycloak/bin/kc.sh".into()])
}
