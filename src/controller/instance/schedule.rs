//! The maintenance window and the schedule of backups. Pure.

use croner::Cron;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp, Zoned};
use states::ClosedWindow;

use crate::api::backup::BackupSettings;
use crate::api::digest::digest;
use crate::api::upgrade::Window;

/// A backup may take this long before it counts as overdue.
const BACKUP_GRACE: SignedDuration = SignedDuration::from_hours(1);

/// A cron schedule in a time zone. Each error is a message for people.
struct Schedule {
    cron: Cron,
    zone: TimeZone,
    /// The schedule's path in the spec, for messages.
    path: &'static str,
}

impl Schedule {
    fn new(path: &'static str, schedule: &str, zone: Option<&str>) -> Result<Self, String> {
        let zone = zone.unwrap_or("UTC");
        let bad_zone = |_| format!("{path}.timeZone: {zone} is not a time zone. Write one such as Europe/Berlin.");
        let zone = TimeZone::get(zone).map_err(bad_zone)?;
        Ok(Self { cron: schedule.parse().map_err(|error| bad_schedule(path, error))?, zone, path })
    }

    fn of_backups(backup: &BackupSettings) -> Result<Option<Self>, String> {
        backup.schedule.as_ref().map(|it| Self::new("spec.backup", it, backup.time_zone.as_deref())).transpose()
    }

    fn first_after(&self, time: Timestamp) -> Result<Zoned, String> {
        let next = self.cron.find_next_occurrence(&time.to_zoned(self.zone.clone()), false);
        next.map_err(|error| bad_schedule(self.path, error))
    }

    fn last_until(&self, time: Timestamp) -> Result<Timestamp, String> {
        let last = self.cron.find_previous_occurrence(&time.to_zoned(self.zone.clone()), true);
        last.map(|last| last.timestamp()).map_err(|error| bad_schedule(self.path, error))
    }
}

fn bad_schedule(path: &str, error: croner::errors::CronError) -> String {
    format!("{path}.schedule: {error}. Write one such as \"0 2 * * SAT\".")
}

/// Identifies the backup that was due last. A new destination or key changes the result, and so starts a backup.
pub fn backup_run(backup: &BackupSettings, request: Option<&String>, now: Timestamp) -> Result<String, String> {
    let time = Schedule::of_backups(backup)?.map(|schedule| schedule.last_until(now)).transpose()?;
    Ok(digest(&(time.map(Timestamp::as_second), request, &backup.object_store, &backup.claim_name, &backup.encryption)))
}

pub fn next_backup(backup: &BackupSettings, now: Timestamp) -> Option<Timestamp> {
    Some(Schedule::of_backups(backup).ok()??.first_after(now).ok()?.timestamp())
}

/// When the backup after the one from `last` was due, if that is too long ago.
pub fn overdue_since(backup: &BackupSettings, last: Timestamp, now: Timestamp) -> Option<Timestamp> {
    next_backup(backup, last).filter(|due| now.duration_since(*due) > BACKUP_GRACE)
}

/// `None` while the window is open. The error is a message for people.
pub fn closed_window(window: &Window, now: Timestamp) -> Result<Option<ClosedWindow>, String> {
    let schedule = Schedule::new("spec.upgrade.window", &window.schedule, window.time_zone.as_deref())?;
    // The first opening that has not closed yet. A window lasts its duration in real time, whatever the clocks do.
    let earliest = now.checked_sub(window.duration.0).unwrap_or(Timestamp::UNIX_EPOCH);
    let opening = schedule.first_after(earliest)?;
    let wait = opening.timestamp().duration_since(now);
    let until = opening.strftime("%a %F %R %Z").to_string();
    Ok(wait.is_positive().then(|| ClosedWindow { until, wait: wait.unsigned_abs() }))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn until(schedule: &str, zone: &str, now: &str) -> Result<Option<String>, String> {
        let window = serde_json::from_value(json!({"schedule": schedule, "duration": "2h", "timeZone": zone})).unwrap();
        Ok(closed_window(&window, now.parse().unwrap())?.map(|closed| closed.until))
    }

    #[test]
    fn it_is_open_from_its_start_for_its_duration_in_its_zone() {
        let at = |now| until("0 2 * * SAT", "Europe/Berlin", now).unwrap();
        assert_eq!(at("2027-01-02T00:59:59Z").unwrap(), "Sat 2027-01-02 02:00 CET");
        assert_eq!(at("2027-01-02T01:00:00Z"), None);
        assert_eq!(at("2027-01-02T02:59:59Z"), None);
        assert_eq!(at("2027-01-02T03:00:00Z").unwrap(), "Sat 2027-01-09 02:00 CET");
    }

    #[test]
    fn a_backup_is_due_once_for_each_time_and_each_request_and_overdue_an_hour_later() {
        let backup = serde_json::from_value(json!({"schedule": "0 3 * * *", "timeZone": "Europe/Berlin"})).unwrap();
        let at = |time: &str| format!("2027-01-{time}Z").parse().unwrap();
        let run =
            |time, request: Option<&str>| backup_run(&backup, request.map(str::to_owned).as_ref(), at(time)).unwrap();
        assert_eq!(run("02T02:00:00.5", None), run("03T01:59:59.9", None));
        assert_ne!(run("03T01:59:59", None), run("03T02:00:00", None));
        assert_ne!(run("02T12:00:00", None), run("02T12:00:00", Some("now")));
        assert_eq!(overdue_since(&backup, at("02T02:00:01"), at("03T03:00:00")), None);
        assert_eq!(overdue_since(&backup, at("02T02:00:01"), at("03T03:00:01")), Some(at("03T02:00:00")));
    }

    #[test]
    fn the_weekday_is_the_zones() {
        assert_eq!(until("0 2 * * SAT", "Pacific/Auckland", "2027-01-01T13:30:00Z"), Ok(None));
    }

    #[test]
    fn a_start_that_the_clocks_skip_opens_it_right_after_the_change() {
        let at = |now| until("30 2 * * SUN", "Europe/Berlin", now).unwrap();
        assert_eq!(at("2027-03-28T00:30:00Z").unwrap(), "Sun 2027-03-28 03:00 CEST");
        assert_eq!(at("2027-03-28T01:00:00Z"), None);
        assert_eq!(at("2027-03-28T02:59:00Z"), None);
    }

    #[test]
    fn a_start_that_the_clocks_repeat_opens_it_once() {
        let at = |now| until("30 2 * * SUN", "Europe/Berlin", now).unwrap();
        assert_eq!(at("2027-10-31T00:30:00Z"), None);
        assert_eq!(at("2027-10-31T02:29:00Z"), None);
        assert_eq!(at("2027-10-31T02:31:00Z").unwrap(), "Sun 2027-11-07 02:30 CET");
    }

    #[test]
    fn what_cannot_be_read_or_never_comes_is_named() {
        let now = "2027-01-01T00:00:00Z";
        assert!(until("0 2 * * SAT", "Berlin", now).unwrap_err().contains("timeZone: Berlin"));
        assert!(until("0 25 * * *", "UTC", now).unwrap_err().contains("window.schedule"));
        assert!(until("0 2 30 2 *", "UTC", now).unwrap_err().contains("window.schedule"));
    }
}
