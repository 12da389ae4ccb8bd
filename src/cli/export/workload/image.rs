//! The version that the instance runs. Pure.

use serde_json::json;

use super::draft::{BACKUP_SIZE, Draft};
use super::found::Found;
use crate::keycloak::too_old;
use crate::old_workload::server_in;

const OFFICIAL_IMAGE: &str = "quay.io/keycloak/keycloak";

impl Draft {
    /// Keeps the workload's image, unless the operator cannot run it. Call it after adding the database.
    pub(super) fn add_image(&mut self, found: &Found) {
        let (image, version) = (server_in(&found.workload.pod()).image.unwrap_or_default(), found.version);
        let is_official = image.split([':', '@']).next() == Some(OFFICIAL_IMAGE);
        self.spec["database"]["existingVersion"] = json!(version);
        if let Some(why) = too_old(version) {
            self.add_upgrade(found, &why);
        } else if self.settings.is_bitnami {
            self.spec["image"] = json!(format!("{OFFICIAL_IMAGE}:{version}"));
        } else {
            self.spec["image"] = json!(found.pinned_image.as_ref().unwrap_or(&image));
            self.spec["optimized"] = json!(self.settings.is_optimized);
            if states::Release::of_image(&image, None, false).version.is_none() {
                self.spec["imageVersion"] = json!(version);
            }
            if self.settings.is_optimized {
                self.warn("The image is optimized. It must have been built with health-enabled=true.");
            } else if !is_official {
                self.warn(format!(
                    "What {image} sets by ENV or in its own keycloak.conf cannot be seen. Before you apply, repeat its \
                     features in spec.features, since those replace them, and its http-relative-path in spec.options."
                ));
            }
            return;
        }
        if !is_official {
            self.warn(format!(
                "The instance runs Keycloak's own image in place of {image}. Add the providers and themes that you \
                 have built into that to spec.providers and spec.themes, and its build options to spec.options."
            ));
        }
    }

    fn add_upgrade(&mut self, found: &Found, why: &str) {
        let target = found.stable.as_deref().unwrap_or("stable");
        self.spec["version"] = json!(target);
        let backup = if matches!(self.spec["database"]["vendor"].as_str(), None | Some("postgres" | "mariadb")) {
            let claim = format!("{}-backups", self.name);
            self.spec["backup"] = json!({"claimName": claim});
            format!("The database is first backed up to the claim {claim}: check that {BACKUP_SIZE} is enough.")
        } else {
            "It waits until you add a backup in spec.upgrade.backup.container.".to_owned()
        };
        self.warn(format!("{why} So the takeover is an upgrade to {target}, and only a backup leads back. {backup}"));
    }
}
