//! What is known of the backups.

use serde::{Deserialize, Serialize};

use crate::{Guard, GuardPod, Observation, Record, Version};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Backup {
    pub name: String,
    /// The version that had migrated the database.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<Version>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub size: Option<u64>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub verified: bool,
}

/// Copies what the guard pods report about backups into `record`.
pub(crate) fn note(observed: &Observation, record: &mut Record) {
    for pod in observed.guards.iter().filter(|pod| !pod.terminating) {
        let findings = &pod.findings;
        record.database_image = findings.needs_image.clone().or(record.database_image.take());
        record.backup_wait_seconds = findings.backup_wait.map(|wait| wait.as_secs()).or(record.backup_wait_seconds);
        // Ignore a list that is older than the stored one. Backup names sort by time.
        let newest = |backups: &[Backup]| backups.first().map(|backup| backup.name.clone());
        if let Some(listed) = findings.backups.as_ref().filter(|listed| newest(listed) >= newest(&record.backups)) {
            let with_version = |it: &Backup| Backup { version: version_of(it, pod, observed, record), ..it.clone() };
            record.backups = listed.iter().map(with_version).collect();
        }
    }
}

fn version_of(listed: &Backup, pod: &GuardPod, observed: &Observation, record: &Record) -> Option<Version> {
    let stored = record.backups.iter().find(|it| it.name == listed.name).and_then(|it| it.version);
    let reported = pod.findings.backup.as_ref().filter(|it| it.name == listed.name).and_then(|it| it.version);
    // A migration that failed halfway has changed the tables, but not the version that the database reports.
    let is_ahead = |started: &Version| reported.is_some_and(|reported| reported.series() < started.series());
    let started = record.floor.started.filter(|_| pod.guard == Guard::Backup && !observed.spec.allow_downgrade);
    stored.or(started.filter(is_ahead)).or(reported).or(listed.version)
}
