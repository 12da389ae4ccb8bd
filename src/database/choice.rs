//! Which backup goes into an empty database. Pure. Each list has the newest backup first.

use anyhow::{Result, bail};

use super::catalog::{Backup, Manifest, time_of};
use crate::api::IGNORE_NEWER_BACKUPS;

/// Returns the candidates for a restore. A namesake's backups only count if no manifest is this instance's.
fn of_instance<'a>(backups: &'a [Backup], instance: &str) -> Vec<&'a Backup> {
    let has_own = backups.iter().flat_map(|backup| &backup.manifest).any(|manifest| manifest.instance == instance);
    let counts = |it: &Manifest| !it.is_before_restore && (it.instance == instance || !has_own);
    backups.iter().filter(|backup| backup.manifest.as_ref().is_none_or(counts)).collect()
}

pub fn latest<'a>(backups: &'a [Backup], instance: &str) -> Result<Option<&'a Backup>> {
    let backups = of_instance(backups, instance);
    let Some(newest) = backups.first() else { return Ok(None) };
    // After a loss, an instance may have started on an empty database and backed that up.
    if let Some(new) = &newest.manifest {
        let is_larger =
            |it: &Manifest| it.users > new.users && !it.migrations.iter().any(|id| new.migrations.contains(id));
        if let Some(before) = backups.iter().find(|backup| backup.manifest.as_ref().is_some_and(is_larger)) {
            bail!(
                "the newest backup, {}, is of a database that was begun anew, and {} is of the one before it, with more \
                 users. Name one of them in spec.database.restoreFrom",
                newest.name,
                before.name
            );
        }
    }
    Ok(Some(newest))
}

/// Advice for when the backup `name` has failed.
pub fn alternative(name: &str, backups: &[Backup], instance: &str) -> Option<String> {
    let is_verified =
        |backup: &&Backup| backup.name != name && backup.manifest.as_ref().is_some_and(|it| it.is_verified);
    let other = of_instance(backups, instance).into_iter().find(is_verified)?;
    Some(format!("The last other verified backup is {}", other.name))
}

/// Refuses `name` if newer backups exist, since it may have been left in Git. Backups up to `ignored` do not count.
pub fn refuse_outdated(name: &str, backups: &[Backup], instance: &str, ignored: Option<&str>) -> Result<()> {
    let since = time_of(name).max(ignored.and_then(time_of));
    let newer = of_instance(backups, instance).into_iter().filter(|backup| time_of(&backup.name) > since);
    let newer: Vec<_> = newer.map(|backup| backup.name.as_str()).take(3).collect();
    let Some(newest) = newer.first() else { return Ok(()) };
    bail!(
        "the database is empty, and there are newer backups than {name}: {}. Name one of those, or latest, in spec.database.restoreFrom; \
         or, to restore the older one, annotate the instance with {IGNORE_NEWER_BACKUPS}={newest}",
        newer.join(", ")
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    fn latest_day(backups: &[Backup]) -> Result<Option<&str>> {
        Ok(latest(backups, "login/kc")?.map(|backup| &backup.name[16..18]))
    }

    #[test]
    fn latest_prefers_its_own_namespace_and_never_picks_a_fresh_start_over_users() {
        let (ours, theirs) = (Backup::of_day(1, |_| {}), Backup::of_day(2, |it| it.instance = "staging/kc".into()));
        let fresh = Backup::of_day(3, |it| (it.users, it.migrations) = (1, vec!["new".into()]));
        assert_eq!(latest_day(&[]).unwrap(), None);
        assert_eq!(latest_day(&[theirs.clone(), ours.clone()]).unwrap(), Some("01"));
        assert_eq!(latest_day(&[theirs, Backup { manifest: None, ..ours.clone() }]).unwrap(), Some("02"));
        assert_eq!(
            latest_day(&[Backup::of_day(2, |it| it.is_before_restore = true), ours.clone()]).unwrap(),
            Some("01")
        );
        assert_eq!(latest_day(std::slice::from_ref(&fresh)).unwrap(), Some("03"));
        assert!(latest_day(&[fresh, ours]).unwrap_err().to_string().contains("20270101"));
    }

    #[test]
    fn a_name_only_wins_over_the_newer_backups_that_a_person_has_seen() {
        let backups = [3, 2, 1].map(|day| Backup::of_day(day, |_| {}));
        let is_refused = |name: usize, ignored: Option<usize>| {
            refuse_outdated(&backups[name].name, &backups, "login/kc", ignored.map(|at| &*backups[at].name)).is_err()
        };
        assert_eq!(
            [(0, None), (2, None), (2, Some(1)), (2, Some(0))].map(|(name, seen)| is_refused(name, seen)),
            [false, true, true, false]
        );
    }
}
