//! The pod that makes a temporary admin.

use k8s_openapi::api::core::v1::Container;
use serde_json::json;

use super::super::pod::with_jvm_flags;
use super::super::{Instance, typed};

impl Instance<'_> {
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
