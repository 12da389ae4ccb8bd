//! How an instance is upgraded, and how that went.

use std::time::Duration;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::KubeSchema;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_with::skip_serializing_none;

use super::rule;
use super::scalar::{self, Span};

const USUAL_START_TIMEOUT: Duration = Duration::from_mins(30);
const USUAL_HOLD_TIMEOUT: Duration = Duration::from_mins(1);

#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct UpgradeSettings {
    /// `Auto`, the default, rolls where Keycloak allows it. `Recreate` stops every pod for any change.
    pub strategy: Option<UpgradeStrategy>,
    /// `Patches` follows the version map to each newer patch of the running minor, inside the `window`. Default: `None`.
    pub automatic: Option<Automatic>,
    /// Check each change in an extra pod first. Before a stop, such a pod builds the new image and then serves first. Default: true.
    pub preflight: Option<bool>,
    /// Keep connections waiting while every server is stopped, so that no request fails. Default: true, unless the option `proxy-trusted-addresses` is set.
    pub hold_requests: Option<bool>,
    /// How long connections are kept waiting before all are refused. Default: 60s.
    pub hold_timeout: Option<Span>,
    /// Let the new version migrate a copy of the database before anything stops. For PostgreSQL and MariaDB.
    pub rehearsal: Option<Rehearsal>,
    /// A place of its own for the backup of each full stop, with or without `spec.backup`.
    pub backup: Option<Backup>,
    /// When a full stop or an automatic patch may begin. Any other roll does not wait for it.
    pub window: Option<Window>,
    /// How long each guard, and the new version's start, may take before the instance is Failed. Default: 30m.
    pub start_timeout: Option<Span>,
    /// When a new version never serves: `Wait`, the default, leaves it trying. `Restore` restores the backup and runs the old version.
    pub on_failure: Option<OnFailure>,
}

impl UpgradeSettings {
    pub fn timeout(&self) -> Duration {
        self.start_timeout.map_or(USUAL_START_TIMEOUT, |span| span.0)
    }

    pub fn hold_timeout(&self) -> Duration {
        self.hold_timeout.map_or(USUAL_HOLD_TIMEOUT, |span| span.0)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub enum Automatic {
    None,
    Patches,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub enum OnFailure {
    Wait,
    Restore,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub enum UpgradeStrategy {
    Auto,
    Recreate,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct Rehearsal {
    /// An image of the database no older than its server, such as `postgres:17` or `mariadb:11`.
    #[schemars(length(min = 1, max = 512), pattern(r"^\S+$"))]
    pub image: String,
}

#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, KubeSchema)]
#[x_kube(validation = rule("has(self.image) != has(self.container)", "set either image, for pg_dump, or container"))]
#[x_kube(validation = rule("has(self.container) || has(self.claimName)", "set claimName: pg_dump needs a volume to write to"))]
#[serde(rename_all = "camelCase")]
pub struct Backup {
    /// An image of the database no older than its server. Its `pg_dump` or `mariadb-dump` makes the backup.
    #[schemars(length(min = 1, max = 512), pattern(r"^\S+$"))]
    pub image: Option<String>,
    /// A PersistentVolumeClaim. A container of your own finds it at `/backup`.
    pub claim_name: Option<String>,
    /// A container of your own, which must exit with 0. `BACKUP_NAME` holds the name that the status will show.
    #[serde(default)]
    #[schemars(schema_with = "scalar::free_form")]
    pub container: Option<Value>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, KubeSchema)]
#[serde(rename_all = "camelCase")]
pub struct Window {
    /// When it opens, in cron's five fields, such as `0 2 * * SAT`.
    #[schemars(length(max = 128))]
    #[x_kube(validation = super::backup::cron())]
    pub schedule: String,
    /// How long it stays open, such as `2h`.
    pub duration: Span,
    /// The schedule's time zone, such as `Europe/Berlin`. Default: UTC.
    pub time_zone: Option<String>,
}

/// One change of version.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PastUpgrade {
    /// The version before.
    pub from: String,
    /// The version that the spec asked for.
    pub to: String,
    /// `Roll`, or `Recreate` where every pod has to stop.
    pub strategy: String,
    /// `InProgress`, `Succeeded`, `Failed` or `Cancelled`.
    pub result: String,
    /// When the operator began.
    pub started_at: Time,
    /// When the last old pod stopped being ready.
    pub stopped_at: Option<Time>,
    /// When the result was final.
    pub ended_at: Option<Time>,
    /// From `stoppedAt` until a pod was ready again.
    pub outage: Option<Span>,
    /// How long the new version took to migrate the copy and become ready on it.
    pub rehearsal: Option<Span>,
    /// The name of the backup.
    pub backup: Option<String>,
}
