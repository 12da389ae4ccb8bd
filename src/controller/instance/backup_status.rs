//! What the status says of backups and restores. Pure.

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use states::Record;

use super::schedule;
use crate::api::backup::KnownBackup;
use crate::api::instance::InstanceSpec;
use crate::api::status::Summary;
use crate::database::time_of;

pub const BACKED_UP: &str = "BackedUp";
const RESTORED: &str = "Restored";

pub fn list(record: &Record) -> Vec<KnownBackup> {
    let known = |backup: &states::Backup| KnownBackup {
        name: backup.name.clone(),
        time: time_of(&backup.name).map(Time),
        version: backup.version.map(String::from),
        size: backup.size.map(u64::cast_signed),
        verified: backup.verified,
        restored: record.restored.contains(&backup.name),
    };
    record.backups.iter().map(known).collect()
}

/// Returns the name and the time of the newest verified backup.
pub fn last_verified(backups: &[KnownBackup]) -> Option<(&str, Timestamp)> {
    backups.iter().filter(|backup| backup.verified).find_map(|it| Some((it.name.as_str(), it.time.as_ref()?.0)))
}

pub fn set_conditions(summary: &mut Summary, spec: &InstanceSpec, record: &Record, now: Timestamp) {
    match &record.last_restore {
        Some(note) => summary.set(RESTORED, note.restored, &note.reason().to_string(), &note.message),
        None => summary.flag(RESTORED, None),
    }
    let Some(backup) = &spec.backup else { return summary.flag(BACKED_UP, None) };
    let (backups, failure) = (list(record), record.scheduled.as_ref().and_then(|it| it.failure.as_ref()));
    let last = last_verified(&backups);
    // At zero replicas nothing changes, and no backup is made.
    let overdue = last.and_then(|(_, time)| schedule::overdue_since(backup, time, now)).filter(|_| spec.replicas > 0);
    let told = last
        .map_or("No backup has been verified yet.".into(), |(name, _)| format!("The last verified backup is {name}."));
    match (failure, overdue, last) {
        (Some(cause), ..) => {
            let message = format!("{}. {told}", cause.trim_end_matches('.'));
            summary.set(BACKED_UP, false, "BackupFailed", &message);
        }
        (None, Some(due), _) => {
            let message = format!(
                "A backup was due at {due}. None is made during a pause, a roll or a full stop, or while nothing serves. {told}"
            );
            summary.set(BACKED_UP, false, "Overdue", &message);
        }
        (None, None, Some(_)) => summary.set(BACKED_UP, true, "Verified", &told),
        (None, None, None) if spec.replicas == 0 => summary.flag(BACKED_UP, None),
        (None, None, None) => summary.set(BACKED_UP, false, "NoBackupYet", &told),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn reason(record: Value, now: &str) -> String {
        let spec =
            serde_json::from_value(json!({"backup": {"schedule": "0 3 * * *", "claimName": "backups"}})).unwrap();
        let mut summary = Summary::default();
        set_conditions(&mut summary, &spec, &serde_json::from_value(record).unwrap(), now.parse().unwrap());
        summary.condition(BACKED_UP).unwrap().reason.clone()
    }

    #[test]
    fn only_a_recent_verified_backup_counts() {
        let backups =
            json!([{"name": "kc-backup-20270102-030000"}, {"name": "kc-backup-20270101-030000", "verified": true}]);
        assert_eq!(reason(json!({}), "2027-01-02T03:30:00Z"), "NoBackupYet");
        assert_eq!(reason(json!({"backups": backups}), "2027-01-02T03:30:00Z"), "Verified");
        assert_eq!(reason(json!({"backups": backups}), "2027-01-02T04:30:00Z"), "Overdue");
        assert_eq!(
            reason(json!({"backups": backups, "scheduled": {"failure": "full"}}), "2027-01-02T03:30:00Z"),
            "BackupFailed"
        );
    }
}
