//! Backups by a schedule, and where they are kept.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::KubeSchema;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::reference::{LocalRef, SecretKeyRef};
use super::rule;
use super::scalar::Span;

#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, KubeSchema)]
#[x_kube(validation = rule("has(self.objectStore) != has(self.claimName)", "set either objectStore or claimName"))]
#[serde(rename_all = "camelCase")]
pub struct BackupSettings {
    /// When to back up, in cron's five fields, such as `0 3 * * *`. Without it, only on request and at a full stop.
    #[schemars(length(max = 128))]
    #[x_kube(validation = cron())]
    pub schedule: Option<String>,
    /// The schedule's time zone, such as `Europe/Berlin`. Default: UTC.
    pub time_zone: Option<String>,
    /// Which backups to keep. Default: all.
    pub retention: Option<Retention>,
    /// An image of the database no older than its server. Default: the official image of the server's version.
    #[schemars(length(min = 1, max = 512), pattern(r"^\S+$"))]
    pub image: Option<String>,
    /// A bucket in S3, Google Cloud Storage or Azure.
    pub object_store: Option<ObjectStore>,
    /// A PersistentVolumeClaim, in place of a bucket.
    #[schemars(length(min = 1, max = 253))]
    pub claim_name: Option<String>,
    /// Encrypt each backup with age.
    pub encryption: Option<Encryption>,
    /// The ServiceAccount of the pods that back up and restore, for a cloud's workload identity. Default: the server's.
    #[schemars(length(min = 1, max = 253))]
    pub service_account_name: Option<String>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, KubeSchema)]
#[x_kube(validation = rule("has(self.count) || has(self.age)", "set count or age"))]
pub struct Retention {
    /// Keep this many of the newest.
    #[schemars(with = "Option<i32>", range(min = 1, max = 10000))]
    pub count: Option<u32>,
    /// Keep those that are younger, such as `30d`. With `count`, a backup stays if either keeps it.
    pub age: Option<Span>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, KubeSchema)]
#[serde(rename_all = "camelCase")]
pub struct ObjectStore {
    /// The bucket and a path in it: `s3://vault/sso`, `gs://vault/sso` or `az://vault/sso`.
    #[schemars(length(max = 1024))]
    #[x_kube(validation = rule(
        r"self.matches('^(s3|gs|az)://[-._A-Za-z0-9]+(/[^?#]*)?$')",
        "write a URL such as s3://bucket/path, gs://bucket/path or az://container/path; a server's address goes in endpoint",
    ))]
    pub url: String,
    /// The store's address, if it is not the cloud's own.
    #[schemars(length(max = 512))]
    #[x_kube(validation = rule(r"self.matches('^https?://[^@\\s]+$')", "write a URL such as https://s3.example.com, with no login in it"))]
    pub endpoint: Option<String>,
    /// The region of an S3 bucket. Default: `AWS_REGION` from the Secret or the pod, or else `us-east-1`.
    #[schemars(length(min = 1, max = 64))]
    pub region: Option<String>,
    /// A Secret with the cloud's variables, for S3 `AWS_ACCESS_KEY_ID` and `AWS_SECRET_ACCESS_KEY`. Default: the pod's own identity.
    pub credentials_secret_ref: Option<LocalRef>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, KubeSchema)]
#[serde(rename_all = "camelCase")]
pub struct Encryption {
    /// The public keys that can read a backup, as `age-keygen` prints them.
    #[schemars(length(min = 1, max = 16), inner(length(max = 2048)))]
    #[x_kube(validation = rule(
        "self.all(key, key.matches('^age1[a-z0-9]{58,}$'))",
        "write public keys as age-keygen prints them, beginning with age1",
    ))]
    pub recipients: Vec<String>,
    /// The file that `age-keygen` wrote for one of them. A restore needs it.
    pub identity_secret_ref: Option<SecretKeyRef>,
}

/// A backup that `spec.database.restoreFrom` can name.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct KnownBackup {
    /// Its name, which ends in the time at which it was made.
    pub name: String,
    /// When it was begun.
    pub time: Option<Time>,
    /// The lowest Keycloak version that can run on it.
    pub version: Option<String>,
    /// The size of its files, in bytes.
    pub size: Option<i64>,
    /// It has been restored into a scratch database, and found whole.
    #[serde(default)]
    pub verified: bool,
    /// It has been restored, and naming it does nothing any more.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub restored: bool,
}

pub(super) fn cron() -> kube::core::Rule {
    rule(
        r"self.matches('^\\s*(@[a-z]+|\\S+(\\s+\\S+){4})\\s*$')",
        "write cron's five fields, such as \"0 2 * * SAT\": minute, hour, day, month, weekday",
    )
}
