//! The maintenance window. Pure.

use croner::Cron;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use states::ClosedWindow;

use crate::api::upgrade::Window;

/// `None` while the window is open. The error is a message for people.
pub fn closed(window: &Window, now: Timestamp) -> Result<Option<ClosedWindow>, String> {
    let zone = window.time_zone.as_deref().unwrap_or("UTC");
    let zone = TimeZone::get(zone).map_err(|_| {
        format!("spec.upgrade.window.timeZone: {zone} is not a time zone. Write one such as Europe/Berlin.")
    })?;
    let bad_schedule = |error| format!("spec.upgrade.window.schedule: {error}. Write one such as \"0 2 * * SAT\".");
    let schedule: Cron = window.schedule.parse().map_err(bad_schedule)?;

    // The first opening that has not closed yet. A window lasts its duration in real time, whatever the clocks do.
    let earliest = now.checked_sub(window.duration.0).unwrap_or(Timestamp::UNIX_EPOCH);
    let opening = schedule.find_next_occurrence(&earliest.to_zoned(zone), false).map_err(bad_schedule)?;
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
        Ok(closed(&window, now.parse().unwrap())?.map(|closed| closed.until))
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
