//! The StatefulSet, and what it needs before its first pod.

use k8s_openapi::api::apps::v1::StatefulSet;
use k8s_openapi::api::core::v1::{PersistentVolumeClaim, PodTemplateSpec};
use serde_json::json;
use states::{Revision, WorkloadPlan};

use super::{Instance, marks, platform, typed};

impl Instance<'_> {
    /// `live` with the plan carried out. It equals `live` if there is nothing to do.
    pub fn stateful_set(
        &self,
        live: Option<&StatefulSet>,
        plan: &WorkloadPlan,
        earlier: &[PodTemplateSpec],
    ) -> Result<StatefulSet, String> {
        let own = self.owned(&self.key.name);
        let mut set = live.cloned().unwrap_or_else(|| {
            // `OrderedReady` would keep a broken pod after its template is fixed.
            let spec = json!({
                "serviceName": self.key.name,
                "selector": {"matchLabels": self.selector()},
                "podManagementPolicy": "Parallel",
                "revisionHistoryLimit": 3,
            });
            typed(json!({"metadata": own, "spec": spec}))
        });
        set.metadata.owner_references = own.owner_references;
        marks::mark_upgrade(&mut set.metadata, plan.upgrade);

        let spec = &mut set.spec;
        spec.replicas = Some(plan.replicas as i32);
        let strategy = if plan.on_delete { "OnDelete" } else { "RollingUpdate" };
        if spec.update_strategy.as_ref().and_then(|old| old.type_.as_deref()) != Some(strategy) {
            let rolling = (!plan.on_delete).then(|| json!({"partition": 0}));
            spec.update_strategy = Some(typed(json!({"type": strategy, "rollingUpdate": rolling})));
        }
        if let Some(server) = &plan.template {
            spec.template = self.template_of(server, earlier)?;
            set.metadata.labels = own.labels;
        }
        Ok(set)
    }

    /// Returns the pod template for `server`: one of the `earlier` templates if it fits, or else a new one.
    pub fn template_of(&self, server: &Revision, earlier: &[PodTemplateSpec]) -> Result<PodTemplateSpec, String> {
        let fits = |template: &&PodTemplateSpec| {
            let old = marks::server_of(&template.metadata.clone().unwrap_or_default(), template.spec.as_ref());
            old.has_template_of(server)
        };
        let mut template = match earlier.iter().find(fits) {
            Some(template) => template.clone(),
            None => {
                let mut template = self.pod_template(&server.release)?;
                self.annotate_for_platform(&mut template);
                self.add_service_account(&mut template);
                self.wait_for_balancers(&mut template);
                self.name_cluster(&mut template, &server.release);
                platform::let_guards_near(&mut template);
                template
            }
        };
        marks::mark_server(&mut template, server);
        Ok(template)
    }

    /// Returns the volume claim for the embedded database, if the instance uses that.
    pub fn volume(&self) -> Option<PersistentVolumeClaim> {
        let storage = self.spec.storage.clone().unwrap_or_default();
        let spec = json!({
            "accessModes": ["ReadWriteOnce"],
            "storageClassName": storage.storage_class_name,
            "resources": {"requests": {"storage": storage.size.map_or("1Gi".to_owned(), |size| size.0)}},
        });
        self.spec
            .database
            .is_none()
            .then(|| typed(json!({"metadata": self.lasting(&self.volume_name()), "spec": spec})))
    }
}
