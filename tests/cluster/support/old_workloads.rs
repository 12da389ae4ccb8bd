//! A Keycloak that runs before the operator does, from `tests/data/workloads`.

use super::*;

impl Sandbox {
    /// Makes the database, and returns the manifests for it.
    pub fn old_workload(&self, shape: &str) -> String {
        self.create_database("secret");
        let (certificate, key) = certificate("sso.example.com");
        let values =
            [("DB-HOST", NODE), ("DB-NAME", &self.database()), ("TLS-CERTIFICATE", &certificate), ("TLS-KEY", &key)];
        let text = std::fs::read_to_string(format!("tests/data/workloads/{shape}.yaml")).unwrap();
        values.into_iter().fold(text, |text, (word, value)| text.replace(word, &value.replace('\n', "\\n")))
    }

    /// Installs them as the Helm release `old`.
    pub fn install_with(&self, helm: &str, manifests: &str) {
        let chart = format!("{}/chart-{}", *CLUSTER_STATE, self.namespace);
        std::fs::create_dir_all(format!("{chart}/templates")).unwrap();
        std::fs::write(format!("{chart}/Chart.yaml"), "{apiVersion: v2, name: old, version: 1.0.0}").unwrap();
        std::fs::write(format!("{chart}/templates/all.yaml"), manifests).unwrap();
        run(helm, &["install", "old", &chart, "-n", &self.namespace]);
    }

    /// Waits until every old pod serves. `base` is the URL, with `NS` for the namespace.
    pub fn old_admin(&self, workload: &str, base: &str) -> Admin {
        self.kubectl(&format!("rollout status {workload} --timeout=9m"));
        let admin = Admin::new(&base.replace("NS", &self.namespace), "root", "as before");
        until("the admin can log in at the Service's address", || admin.log_in().is_some());
        admin
    }

    /// The manifests for an instance named `kc`, and what `plan` says of them.
    pub fn export_workload(&self, workload: &str) -> (String, String) {
        let export = command(&format!("export --workload {workload} -n {} --instance {KC}", self.namespace), &[], "");
        assert_eq!(export.code, 0, "{}", export.err);
        let plan = command("plan -f -", &[], &export.out);
        (export.out, plan.out + &plan.err)
    }

    /// Its addresses, and its ports without their targets.
    pub fn face_of(&self, service: &str) -> Value {
        let Value::Object(mut spec) = self.get("services", service)["spec"].take() else { panic!("no {service}") };
        spec.remove("selector");
        spec["ports"] = spec["ports"].items().iter().map(|port| merged(port.clone(), "targetPort: null")).collect();
        spec.into()
    }
}

/// Sends requests, each on a connection of its own, while `change` runs.
pub fn assert_no_request_fails(admin: &Admin, change: impl FnOnce()) {
    let [fresh, _] = traffic(change, |client| client.get(format!("{}/realms/master", admin.url)));
    fresh.assert_none_failed();
}
