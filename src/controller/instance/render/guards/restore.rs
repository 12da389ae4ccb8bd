//! The pods of a restore: one stages the backup, one swaps it in, and one drops what is left.

use k8s_openapi::api::core::v1::{Container, PodSpec};
use states::{Guard, GuardPlan};

use super::super::{Instance, unexpanded};
use super::Materials;

impl Instance<'_> {
    pub(super) fn restore(
        &self,
        pod: &mut PodSpec,
        server: &Container,
        plan: &GuardPlan,
        materials: &Materials,
    ) -> Result<Container, String> {
        if plan.guard == Guard::RestoreCleanup {
            return self.backup_client(pod, server, materials, &["clean-up"]);
        }
        let ignored = materials.ignore_backups_until.map(|name| format!("--ignore-until={}", unexpanded(name.trim())));
        let mut arguments = vec![if plan.guard == Guard::Restore { "restore" } else { "stage" }];
        arguments.extend(plan.input.as_deref().into_iter().chain(ignored.as_deref()));
        arguments.extend(plan.keeps_replaced.then_some("--keep-replaced"));
        let mut client = self.backup_client(pod, server, materials, &arguments)?;
        self.add_destinations(pod, &mut client);
        Ok(client)
    }
}
