//! Instances for tests. Each is named `kc`.

use parking_lot::{Condvar, Mutex};

use super::*;

pub const KC: &str = "kc";
/// Kubernetes and Keycloak would each expand a part of it.
pub const AWKWARD_PASSWORD: &str = "a$$b${c";

/// Starting a real Keycloak takes a core, so only a few tests do it at once.
pub struct Cores;

static BUSY: (Mutex<usize>, Condvar) = (Mutex::new(0), Condvar::new());

impl Cores {
    pub fn take() -> Self {
        let mut busy = BUSY.0.lock();
        BUSY.1.wait_while(&mut busy, |busy| *busy >= std::thread::available_parallelism().unwrap().get());
        *busy += 1;
        Self
    }
}

impl Drop for Cores {
    fn drop(&mut self) {
        *BUSY.0.lock() -= 1;
        BUSY.1.notify_one();
    }
}

pub fn resource(kind: &str, name: &str, spec: Value) -> Value {
    json!({"apiVersion": "k8s.bnerd.com/v1alpha1", "kind": kind, "metadata": {"name": name}, "spec": spec})
}

/// An instance of the stand-in, which is quick and can be any version. `spec` is YAML.
pub fn stand_in(tag: &str, spec: &str) -> Value {
    let usual = json!({
        "image": format!("localhost/stand-in:{tag}"),
        "database": {"host": "none"},
        "resources": {"requests": {"memory": "16Mi"}, "limits": {"memory": "64Mi"}},
        "podTemplate": {"spec": {"containers": [{"name": "keycloak", "lifecycle": {"preStop": {"exec": {"command": ["sleep", "1"]}}}}]}},
    });
    resource("KeycloakInstance", KC, merged(usual, spec))
}

/// A namespace in which an instance of the stand-in is ready.
pub fn running(name: &str, tag: &str, spec: &str) -> Sandbox {
    let sandbox = Sandbox::new(name);
    sandbox.apply(stand_in(tag, spec));
    sandbox.until_ready(tag);
    sandbox
}

/// An instance of the real thing, with a JVM that starts quickly and no balancer to wait for.
pub fn keycloak(spec: &str) -> Value {
    let env = json!([{"name": "JAVA_OPTS_APPEND", "value": "-XX:TieredStopAtLevel=1"}]);
    let quick = json!({"env": env, "service": {"balancerDelay": "0s"}});
    resource("KeycloakInstance", KC, merged(quick, spec))
}

impl Sandbox {
    pub fn instance(&self) -> Value {
        self.get("kci", KC)
    }

    /// Changes the instance's spec by a merge patch in YAML.
    pub fn edit(&self, spec: &str) {
        self.patch("kci", KC, &format!("spec: {spec}"));
    }

    pub fn set_tag(&self, tag: &str) {
        self.edit(&format!("{{image: 'localhost/stand-in:{tag}'}}"));
    }

    #[track_caller]
    pub fn until_instance(&self, parts: &[&str]) -> Value {
        self.until_says("kci", KC, parts)
    }

    #[track_caller]
    pub fn until_ready(&self, version: &str) -> Value {
        let instance = self.until_instance(&["Ready/Converged", version]);
        assert_eq!(instance["status"]["observedVersion"], version);
        instance
    }

    pub fn pods(&self) -> Vec<Value> {
        self.list("pods", "app.kubernetes.io/instance=kc")
    }

    pub fn guard_pod(&self, guard: &str) -> Option<Value> {
        self.pods().into_iter().find(|pod| guard_of(pod) == Some(guard))
    }

    /// Of the servers.
    pub fn pod_ids(&self) -> Vec<Value> {
        self.pods().iter().filter(|pod| guard_of(pod).is_none()).map(|pod| pod["metadata"]["uid"].clone()).collect()
    }

    /// Waits until the operator has logged in, and logs in as the generated admin.
    pub fn admin(&self) -> Admin {
        until("the operator has logged in", || self.instance().is("AdminAccess"));
        Admin::new(self.instance()["status"]["url"].text(), "admin", &self.secret("kc-admin", "password"))
    }

    /// Adds the claim `backups`, and says where its files are on the node.
    pub fn add_backup_claim(&self) -> String {
        self.add_volume("backups");
        let spec = json!({"accessModes": ["ReadWriteOnce"], "storageClassName": self.namespace, "resources": {"requests": {"storage": "1Gi"}}});
        self.apply(
            json!({"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": "backups"}, "spec": spec}),
        );
        let volume = api_get(&format!("/api/v1/persistentvolumes/{}-backups", self.namespace));
        volume["spec"]["hostPath"]["path"].text().to_owned()
    }

    pub fn erase_status(&self) {
        self.try_kubectl(&["patch", "kci", KC, "--subresource=status", "--type=merge", "-p", r#"{"status":null}"#], "")
            .unwrap();
    }

    pub fn force(&self, kind: &str, name: &str) {
        self.kubectl(&format!(
            "annotate --overwrite {kind} {name} k8s.bnerd.com/reconcile-force={}",
            rand::random::<u32>()
        ));
    }

    /// Adds a volume in a storage class that is named like the namespace.
    pub fn add_volume(&self, name: &str) {
        run("volume", &[&format!("{}-{name}", self.namespace), &self.namespace]);
    }
}
