//! Carries the rest of the pod over: its resources, its place, its volumes and its other containers. Pure.

use std::path::Path;

use serde_json::{Value, json};

use super::draft::{Draft, is_for};
use super::found::Found;
use super::options::is_sensitive;
use crate::controller::instance::render::{INSTANCE_LABEL, ROLE_LABEL, SERVER, USUAL_MEMORY_LIMIT};
use crate::engine::model::json::{entries, items, take, text};
use crate::old_workload::{Setting, in_official_image, selector_of, server_in};

/// The fields of a pod that the spec has too.
const OWN_FIELDS: [&str; 6] =
    ["imagePullSecrets", "nodeSelector", "tolerations", "affinity", "topologySpreadConstraints", "priorityClassName"];
/// The instance has its own of these.
const REPLACED: [&str; 4] = ["restartPolicy", "enableServiceLinks", "terminationGracePeriodSeconds", "serviceAccount"];
const USUAL: [(&str, &str); 3] =
    [("dnsPolicy", "ClusterFirst"), ("schedulerName", "default-scheduler"), ("serviceAccountName", "default")];
/// The beginnings of the labels and annotations that the old tooling has for itself.
const OF_TOOLING: [&str; 5] =
    ["app.kubernetes.io/", "helm.sh/", "checksum/", "kubectl.kubernetes.io/", "operator.keycloak.org/"];
/// The instance mounts volumes of its own there.
const OWN_PATHS: [&str; 5] = ["/tmp", "/opt/keycloak/data", "/opt/keycloak/lib/quarkus", "/mnt/tls", "/mnt/signal"];
/// The names of the instance's own volumes and containers.
const OWN_NAMES: [&str; 9] = ["data", "tmp", "tls", "signal", "build", "copy", "check", "archive", SERVER];
/// Where an init container may put files for the server.
const EXTENSIONS: [&str; 2] = ["/opt/keycloak/providers", "/opt/keycloak/themes"];
/// It prepares the directories of Bitnami's image. Only other init containers need them.
const BITNAMI_INIT_CONTAINER: &str = "prepare-write-dirs";

impl Draft {
    pub(super) fn add_pod(&mut self, found: &Found) {
        let (server, mut pod) = (json!(server_in(&found.workload.pod())), json!(found.workload.pod()));
        self.aim_at_own_pods(&mut pod, found);
        for field in OWN_FIELDS {
            self.spec[field] = without_blanks(take(&mut pod, field));
        }
        self.add_resources(&server["resources"]);

        let mut init_containers = items(&take(&mut pod, "initContainers")).to_vec();
        if init_containers.iter().all(|it| it["name"] == BITNAMI_INIT_CONTAINER) {
            init_containers.clear();
        }
        let mut containers = items(&take(&mut pod, "containers")).to_vec();
        containers.retain(|it| it["name"] != server["name"]);
        let has_other_containers = !(init_containers.is_empty() && containers.is_empty());
        let volumes = take(&mut pod, "volumes");
        for container in init_containers.iter_mut().chain(&mut containers) {
            self.adapt_container(container, &volumes, &pod["securityContext"]);
        }
        let mounts = self.server_mounts(&server, &volumes, !init_containers.is_empty());
        let mut own = json!({"name": SERVER});
        if !mounts.is_empty() {
            own["volumeMounts"] = mounts.into();
        }
        if matches!(text(&server["imagePullPolicy"]), "Always" | "Never") {
            own["imagePullPolicy"] = server["imagePullPolicy"].clone();
        }
        containers.extend((own != json!({"name": SERVER})).then_some(own));
        let volumes = items(&volumes).iter().map(renamed).filter(|volume| {
            let mut mounts = init_containers.iter().chain(&containers).flat_map(|it| items(&it["volumeMounts"]));
            mounts.any(|mount| mount["name"] == volume["name"])
        });
        let mut rest =
            json!({"volumes": Value::from_iter(volumes), "initContainers": init_containers, "containers": containers});
        rest.as_object_mut().into_iter().for_each(|lists| lists.retain(|_, list| !items(list).is_empty()));

        let has_account = !matches!(pod["serviceAccountName"].as_str(), None | Some("default"));
        if has_account && has_other_containers && pod["automountServiceAccountToken"].is_null() {
            self.warn("The pods get no token of their ServiceAccount. If a container needs it, set automountServiceAccountToken in spec.podTemplate.");
        }
        for (field, value) in entries(pod).map(|(field, value)| (field, without_blanks(value))) {
            let is_ours =
                REPLACED.contains(&field.as_str()) || (field == "automountServiceAccountToken" && !has_account);
            if !is_ours && !value.is_null() && !USUAL.contains(&(&field, text(&value))) {
                rest[field] = value;
            }
        }
        self.add_metadata(found);
        if rest != json!({}) {
            self.spec["podTemplate"]["spec"] = rest;
        }
        if server["lifecycle"]["postStart"].is_object() {
            self.warn("The server's postStart hook is left out.");
        }
        self.warn("The server's probes, ports, preStop hook, grace period and security context are replaced by the operator's.");
    }

    /// An instance always has a memory limit. Left out, it would be the request, which a server without a limit may exceed.
    fn add_resources(&mut self, resources: &Value) {
        self.spec["resources"] = without_blanks(resources.clone());
        if !resources["limits"]["memory"].is_null() {
            return;
        }
        let request = text(&resources["requests"]["memory"]);
        let limit = if is_below_usual_limit(request) { USUAL_MEMORY_LIMIT } else { request };
        if !self.spec["resources"].is_null() {
            self.spec["resources"]["limits"]["memory"] = limit.into();
        }
        self.warn(format!("The server has no memory limit, and gets one of {limit}. Check that it needs no more."));
    }

    /// Points affinities and spread constraints that select the old pods at the instance's pods.
    fn aim_at_own_pods(&self, part: &mut Value, found: &Found) {
        match part {
            Value::Object(fields) => {
                if let Some(selector) =
                    fields.get_mut("labelSelector").filter(|it| is_for(it, &found.workload.pod_labels()))
                {
                    *selector = json!({"matchLabels": {INSTANCE_LABEL: self.name, ROLE_LABEL: "server"}});
                }
                fields.values_mut().for_each(|field| self.aim_at_own_pods(field, found));
            }
            Value::Array(list) => list.iter_mut().for_each(|item| self.aim_at_own_pods(item, found)),
            _ => {}
        }
    }

    /// Copies the pod's labels and annotations, except those of the old tooling and labels that select the old pods.
    fn add_metadata(&mut self, found: &Found) {
        let metadata = found.workload.spec.template.metadata.clone().unwrap_or_default();
        let (mut labels, mut annotations) =
            (metadata.labels.unwrap_or_default(), metadata.annotations.unwrap_or_default());
        let of_workload = found.workload.spec.selector.match_labels.clone().unwrap_or_default();
        let selectors = Vec::from_iter(found.services.iter().map(selector_of).chain([of_workload]));
        labels.retain(|name, _| selectors.iter().all(|selector| !selector.contains_key(name)));
        for map in [&mut labels, &mut annotations] {
            map.retain(|name, _| !OF_TOOLING.iter().any(|start| name.starts_with(start)));
        }
        self.spec["podAnnotations"] = json!(annotations);
        if !labels.is_empty() {
            self.spec["podTemplate"]["metadata"]["labels"] = json!(labels);
        }
    }

    fn server_mounts(&mut self, server: &Value, volumes: &Value, has_init_containers: bool) -> Vec<Value> {
        let mut mounts = Vec::new();
        for mount in items(&server["volumeMounts"]) {
            let (old_path, volume) = (text(&mount["mountPath"]), volume_of(mount, volumes));
            let path = in_official_image(old_path.trim_end_matches('/'));
            let is_scratch = volume["emptyDir"].is_object();
            let is_read = self.settings.files_read.iter().any(|file| Path::new(file).starts_with(old_path));
            let is_still_named =
                self.spec["options"].to_string().contains(&path) || self.spec["env"].to_string().contains(&path);
            if is_scratch && self.settings.is_bitnami && !(has_init_containers && EXTENSIONS.contains(&path.as_str())) {
                // Bitnami's image needs these writable directories, and Keycloak's own does not.
            } else if (is_scratch && OWN_PATHS.contains(&path.as_str()))
                || (is_read && !is_still_named && path != "/opt/keycloak/conf")
            {
                // The instance has the same by other means.
            } else if volume.is_null() || OWN_PATHS.contains(&path.as_str()) || path.contains("docker-entrypoint") {
                self.warn(format!(
                    "The volume {} at {old_path} is left out. Bring what it holds by a volume in spec.podTemplate.",
                    text(&mount["name"])
                ));
            } else {
                if let Some(claim) = volume["persistentVolumeClaim"]["claimName"].as_str() {
                    self.warn(format!("The claim {claim} is mounted by old and new pods at once. Check that its access mode allows that."));
                }
                let mut mount = renamed(mount);
                mount["mountPath"] = path.into();
                mounts.push(mount);
            }
        }
        mounts
    }

    fn adapt_container(&mut self, container: &mut Value, volumes: &Value, of_pod: &Value) {
        *container = renamed(container);
        let name = text(&container["name"]).to_owned();
        for field in ["terminationMessagePath", "terminationMessagePolicy"] {
            take(container, field);
        }
        let mounts = take(container, "volumeMounts");
        let (kept, of_templates): (Vec<_>, Vec<_>) =
            items(&mounts).iter().partition(|it| !volume_of(it, volumes).is_null());
        for mount in of_templates {
            self.warn(format!(
                "The container {name} loses the volume {}, which is made from a claim template.",
                text(&mount["name"])
            ));
        }
        if !kept.is_empty() {
            container["volumeMounts"] = kept.into_iter().map(renamed).collect();
        }
        for variable in container.get_mut("env").and_then(Value::as_array_mut).into_iter().flatten() {
            let (key, value) =
                (format!("{name}.{}", text(&variable["name"])), Setting::literal(text(&variable["value"])));
            if !value.text.is_empty() && !value.text.contains("$(") && is_sensitive(&key, &value.text) {
                *variable =
                    json!({"name": variable["name"], "valueFrom": {"secretKeyRef": self.in_secret(&key, value)}});
            }
        }
        self.move_passwords_from_arguments(container);
        // The instance's pods refuse root by default, and this container may run as root.
        let says = |field: &str| !container["securityContext"][field].is_null() || !of_pod[field].is_null();
        if container["securityContext"]["runAsUser"] == 0 || !(says("runAsUser") || says("runAsNonRoot")) {
            container["securityContext"]["runAsNonRoot"] = false.into();
        }
    }

    /// Replaces each sensitive word of the command line with a variable from the Secret, which the kubelet fills in.
    fn move_passwords_from_arguments(&mut self, container: &mut Value) {
        let (name, mut variables, mut flag) = (text(&container["name"]).to_owned(), Vec::new(), String::new());
        for field in ["command", "args"] {
            for word in container.get_mut(field).and_then(Value::as_array_mut).into_iter().flatten() {
                let given = text(word).to_owned();
                let is_login = matches!(flag.as_str(), "-u" | "--user") && given.contains(':');
                let has_password = is_login || is_sensitive(&flag, &given);
                flag = if given.starts_with('-') && !given.contains('=') { given.clone() } else { String::new() };
                if has_password && given.contains("$(") {
                    self.warn(format!(
                        "The {field} of the container {name} may have a password. Check that before you commit it."
                    ));
                } else if has_password {
                    let variable = format!("SECRET_ARGUMENT_{}", variables.len() + 1);
                    let at = self.in_secret(&format!("{name}.{variable}"), Setting::literal(&given.replace("$$", "$")));
                    *word = format!("$({variable})").into();
                    variables.push(json!({"name": variable, "valueFrom": {"secretKeyRef": at}}));
                }
            }
        }
        if !variables.is_empty() {
            container["env"] = items(&container["env"]).iter().cloned().chain(variables).collect();
        }
    }
}

/// Whether this quantity of memory, if any, is less than `USUAL_MEMORY_LIMIT`.
fn is_below_usual_limit(quantity: &str) -> bool {
    let is_below = |(unit, limit): &(&str, f64)| {
        quantity.strip_suffix(unit).and_then(|it| it.parse::<f64>().ok()).is_some_and(|it| it < *limit)
    };
    quantity.is_empty() || [("Mi", 2048.0), ("M", 2147.0), ("Gi", 2.0), ("G", 2.147)].iter().any(is_below)
}

fn volume_of<'a>(mount: &Value, volumes: &'a Value) -> &'a Value {
    items(volumes).iter().find(|volume| volume["name"] == mount["name"]).unwrap_or(&Value::Null)
}

/// A volume, a mount or a container under a name that the instance does not use itself.
fn renamed(object: &Value) -> Value {
    let (mut object, name) = (object.clone(), text(&object["name"]));
    if OWN_NAMES.contains(&name) {
        object["name"] = format!("{name}-2").into();
    }
    object
}

/// Null for an empty map or list, as charts render them.
fn without_blanks(value: Value) -> Value {
    if value == json!({}) || value == json!([]) { Value::Null } else { value }
}
