//! Which backups retention removes. Pure.

use jiff::Timestamp;

use super::catalog::{Backup, Manifest, time_of};
use crate::api::backup::Retention;

/// Returns the backups to remove. `backups` are the newest first, and `newest` has just been verified.
pub fn expired<'a>(backups: &'a [Backup], newest: &Manifest, retention: &Retention, now: Timestamp) -> Vec<&'a Backup> {
    // An instance that has begun anew on an empty database shares no migration with the one before it.
    let is_own =
        |it: &Manifest| it.instance == newest.instance && it.migrations.iter().any(|id| newest.migrations.contains(id));
    let own = Vec::from_iter(
        backups.iter().filter_map(|backup| Some((backup, backup.manifest.as_ref().filter(|it| is_own(it))?))),
    );
    let last = |is: &dyn Fn(&Manifest) -> bool| own.iter().position(|(_, manifest)| is(manifest));
    let protected =
        [last(&|it| it.is_verified), last(&|it| it.is_of_full_stop), last(&|it| it.version < newest.version)];
    let is_retained = |place: usize, backup: &Backup| {
        let age = time_of(&backup.name).map(|time| now.duration_since(time));
        // Only verified backups count, so that unusable ones do not push out good ones.
        let newer = own[..place].iter().filter(|(_, manifest)| manifest.is_verified).count();
        retention.count.is_some_and(|count| newer < count as usize)
            || retention
                .age
                .is_some_and(|longest| age.is_none_or(|age| age.as_secs() < longest.0.as_secs().cast_signed()))
            || protected.contains(&Some(place))
    };
    own.iter()
        .enumerate()
        .filter(|(place, (backup, _))| !is_retained(*place, backup))
        .map(|(_, (backup, _))| *backup)
        .collect()
}

/// Returns the unverified backup `name` for removal, if another unverified try from the last day precedes it.
pub fn needless_try<'a>(backups: &'a [Backup], name: &str) -> Option<&'a Backup> {
    let [this, before, ..] = &backups[backups.iter().position(|backup| backup.name == name)?..] else { return None };
    let is_try = before.manifest.as_ref().is_some_and(|it| !it.is_verified && !it.is_of_full_stop);
    (is_try && time_of(name)?.duration_since(time_of(&before.name)?).as_hours() < 24).then_some(this)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};
    use states::Version;

    use super::*;

    fn expired_days(backups: &[Backup], retention: Value) -> Vec<&str> {
        let (newest, now) = (backups[0].manifest.as_ref().unwrap(), "2027-01-10T04:00:00Z".parse().unwrap());
        expired(backups, newest, &serde_json::from_value(retention).unwrap(), now)
            .iter()
            .map(|it| &it.name[16..18])
            .collect()
    }

    #[test]
    fn a_backup_goes_when_neither_the_count_nor_the_age_keeps_it() {
        let backups = [10, 9, 8, 7].map(|day| Backup::of_day(day, |it| it.is_verified = true));
        assert_eq!(expired_days(&backups, json!({"count": 2})), ["08", "07"]);
        assert_eq!(expired_days(&backups, json!({"age": "3d"})), ["07"]);
        assert_eq!(expired_days(&backups, json!({"count": 3, "age": "1d"})), ["07"]);
        let after_failures =
            [10, 9, 8, 7, 6].map(|day| Backup::of_day(day, |it| it.is_verified = !matches!(day, 8 | 9)));
        assert_eq!(expired_days(&after_failures, json!({"count": 2})), ["06"]);
    }

    #[test]
    fn of_backups_that_cannot_be_verified_one_a_day_stays() {
        let again = Backup { name: "kc-backup-20270102-030500".into(), ..Backup::of_day(2, |_| {}) };
        let backups = [again, Backup::of_day(2, |_| {}), Backup::of_day(1, |_| {})];
        assert_eq!(backups.each_ref().map(|it| needless_try(&backups, &it.name).is_some()), [true, false, false]);
    }

    #[test]
    fn the_last_verified_one_the_way_back_and_those_of_others_stay() {
        let backups = [
            Backup::of_day(10, |_| {}),
            Backup::of_day(9, |it| it.is_verified = true),
            Backup::of_day(8, |it| it.is_verified = true),
            Backup::of_day(7, |it| it.is_of_full_stop = true),
            Backup::of_day(6, |it| (it.is_of_full_stop, it.version) = (true, Version::parse("26.6.4"))),
            Backup::of_day(5, |it| (it.is_of_full_stop, it.version) = (true, Version::parse("26.5.7"))),
            Backup::of_day(4, |it| it.migrations = vec!["of the database before".into()]),
            Backup::of_day(3, |it| it.instance = "staging/kc".into()),
            Backup { manifest: None, ..Backup::of_day(2, |_| {}) },
        ];
        assert_eq!(expired_days(&backups, json!({"count": 1})), ["08", "05"]);
    }
}
