//! Restores a backup: it is staged beside the live tables while the servers run, and swapped in after the stop.
//!
//! The backup's name is noted in the database itself, so that nothing can restore it a second time.

use anyhow::{Context, Result, anyhow, bail, ensure};
use clap::{Args, Subcommand};
use jiff::Timestamp;
use states::LATEST;

use super::backup::report_listing;
use super::catalog::{self, Backup};
use super::report::Report;
use super::store::Store;
use super::tables::{self, Changelog};
use super::vendor::{Area, Contents, Database, Dump, Tables, highest_version};
use super::{Job, choice, revocations};

const NOTE: &str = "Restored by keycloak-operator:";
/// MariaDB's comments hold 2,048 characters.
const NOTED_BYTES: usize = 1900;
/// The label of the tables that a restore has replaced and that a backup holds, so that they can go.
pub const REPLACED: &str = "replaced";

#[derive(Subcommand)]
pub enum Task {
    /// Loads a backup beside the live tables, and checks that it can take their place
    Stage(Request),
    /// Puts a backup in place of the live tables
    Restore {
        #[command(flatten)]
        request: Request,
        /// The live tables have no backup, so they stay aside until a person drops them
        #[arg(long)]
        keep_replaced: bool,
    },
    /// Drops what a restore has left in the database
    CleanUp,
}

#[derive(Args)]
pub struct Request {
    /// The name of a backup, or `latest`
    name: String,
    /// The newest backup that may be passed over
    #[arg(long)]
    ignore_until: Option<String>,
}

impl Task {
    pub(super) fn run(&self, job: &Job, report: &mut Report) -> Result<()> {
        let (database, request) = match self {
            Self::CleanUp => return job.database.clean_up(REPLACED),
            Self::Stage(request) | Self::Restore { request, .. } => (&*job.database, request),
        };
        let is_empty = tables::live(database)?.is_empty();
        let name = match request.name.as_str() {
            LATEST if !is_empty => return skip(report, "has-data"),
            LATEST => match choice::latest(&all_backups(job)?, &job.instance)? {
                Some(backup) => backup.name.clone(),
                None => return skip(report, "no-backup"),
            },
            name => name.to_owned(),
        };
        report.add("backup", &name);

        if noted(&database.note(Area::Live)?).contains(&name.as_str()) {
            report.add("restored", true);
        } else if let Self::Restore { keep_replaced, .. } = self {
            if !is_staged(database, &name)? {
                prepare(job, request, &name)?;
            }
            swap_in(database, &name, *keep_replaced, report)?;
        } else {
            let left_out = Vec::from_iter(prepare(job, request, &name)?.into_iter().take(5)).join(", ");
            let version = highest_version(&database.migrations(Area::Staged)?);
            report.add("backup-version", version.map(String::from).unwrap_or_default());
            let mut remark = revocations::what_comes_back(database)?;
            remark.extend(
                (!left_out.is_empty())
                    .then(|| format!(" Other tables of the backup did not load, such as {left_out}.")),
            );
            report.add("remark", remark);
            report_listing(job, report);
        }
        report
            .add("database", highest_version(&database.migrations(Area::Live)?).map(String::from).unwrap_or_default());
        Ok(())
    }
}

fn skip(report: &mut Report, why: &str) -> Result<()> {
    report.add("skipped", why);
    Ok(())
}

/// The newest first.
fn all_backups(job: &Job) -> Result<Vec<Backup>> {
    let mut backups =
        job.stores.iter().map(|store| catalog::list(store, &job.instance)).collect::<Result<Vec<_>>>()?.concat();
    backups.sort_by(|first, second| second.name.cmp(&first.name));
    Ok(backups)
}

/// One store that is out of reach does not keep a backup in another from being found.
fn find<'a>(job: &'a Job, name: &str) -> Result<(&'a Store, Backup)> {
    let mut failure = None;
    for store in &job.stores {
        match catalog::files(store).and_then(|files| catalog::find(store, &files, name)) {
            Ok(Some(backup)) => return Ok((store, backup)),
            Ok(None) => {}
            Err(error) => failure = Some(error),
        }
    }
    let places = Vec::from_iter(job.stores.iter().map(|store| store.destination.location.as_str())).join(" or ");
    Err(failure.unwrap_or_else(|| anyhow!("there is no backup {name} in {places}")))
}

fn noted(note: &str) -> Vec<&str> {
    note.strip_prefix(NOTE).unwrap_or_default().split_whitespace().collect()
}

/// The note is written last. A crash of the server empties unlogged tables, and leaves the note.
fn is_staged(database: &dyn Database, name: &str) -> Result<bool> {
    Ok(noted(&database.note(Area::Staged)?).last() == Some(&name) && !database.migrations(Area::Staged)?.is_empty())
}

/// Stages and checks a backup, which is all that can fail before the stop. Returns the tables that were left out.
fn prepare(job: &Job, request: &Request, name: &str) -> Result<Tables> {
    let database = &*job.database;
    let (store, backup) = find(job, name)?;
    if request.name != LATEST && tables::live(database)?.is_empty() {
        choice::refuse_outdated(name, &all_backups(job)?, &job.instance, request.ignore_until.as_deref())?;
    }
    let stage_and_check = || {
        let directory = tempfile::tempdir_in(&job.work)?;
        let dump = catalog::download(store, &backup.parts, directory.path())?;
        let left_out = stage(database, &dump, backup.manifest.as_ref().map(|manifest| &manifest.tables))?;
        let earlier = database.note(Area::Live)?;
        let mut names = noted(&earlier);
        names.push(name);
        while names.join(" ").len() > NOTED_BYTES {
            names.remove(0);
        }
        database.set_staged_note(&format!("{NOTE} {}", names.join(" "))).map(|()| left_out)
    };
    let outcome = stage_and_check().inspect_err(|_| drop(database.clean_up(REPLACED)));
    outcome.map_err(|error| {
        let backups = all_backups(job).ok().filter(|_| request.name == LATEST).unwrap_or_default();
        let advice = choice::alternative(name, &backups, &job.instance).map(|it| format!(". {it}")).unwrap_or_default();
        anyhow!("the backup {name} cannot be restored: {error:#}{advice}")
    })
}

/// Stages Keycloak's tables of a dump, and makes sure that they are whole, are from this database, and can be swapped in.
/// An empty database gets the dump's other tables too. If they do not load, they are returned.
pub(super) fn stage(database: &dyn Database, dump: &Dump, expected: Option<&Contents>) -> Result<Tables> {
    // The changelogs tell which of the other tables are Keycloak's.
    let dumped = database.tables_in(dump).context("it is damaged")?;
    let first = dumped.iter().filter(|it| tables::is_changelog(it) || it.eq_ignore_ascii_case("migration_model"));
    database.stage(dump, &first.cloned().collect())?;
    let (saved, live) = (database.migrations(Area::Staged)?, database.migrations(Area::Live)?);
    ensure!(!saved.is_empty(), "it holds no Keycloak tables where the server looks for them");
    let is_related = live.is_empty() || saved.iter().any(|saved| live.iter().any(|live| live.id == saved.id));
    ensure!(is_related, "it is from another database. To replace this one, give the instance an empty database");

    let (changelog, present) = (Changelog::read(database, Area::Staged, |_| true)?, database.tables(Area::Live)?);
    let mut missing = changelog.missing_from(&dumped, &present);
    missing.extend(expected.into_iter().flat_map(Contents::keys).filter(|table| !dumped.contains(*table)).cloned());
    ensure!(missing.is_empty(), "it lacks the table {}", Vec::from_iter(missing).join(", "));

    let keycloaks = changelog.keycloaks(&dumped);
    let load = |tables: &Tables| {
        database.stage(dump, tables).context("it does not load")?;
        let counted = expected.into_iter().flatten().filter(|(table, _)| tables.contains(*table));
        for (table, rows) in counted.filter_map(|(table, rows)| Some((table, (*rows)?))) {
            let found = database.count(&format!("from {}", database.quote(Area::Staged, table)))?;
            ensure!(found == rows, "its table {table} has {found} rows, and should have {rows}");
        }
        replaced_tables(database).map(drop)
    };
    // A changelog may not name each table of a provider, and a new database has nothing that the others could harm.
    let others = if live.is_empty() { &(&dumped - &keycloaks) - &present } else { Tables::new() };
    if !others.is_empty() && load(&(&keycloaks | &others)).is_ok() {
        return Ok(Tables::new());
    }
    load(&keycloaks).map(|()| others)
}

/// The live tables that the staged ones will replace, if nothing is in the way.
fn replaced_tables(database: &dyn Database) -> Result<Tables> {
    let (live, staged) = (database.tables(Area::Live)?, database.tables(Area::Staged)?);
    // A changelog that the backup lacks is that of a provider which came later, or of another program. It stays, with its tables.
    let changelog = Changelog::read(database, Area::Live, |log| staged.contains(log))?;
    let replaced = &changelog.keycloaks(&live) | &(&live & &staged);
    match &database.obstacles(&replaced)?[..] {
        [] => Ok(replaced),
        obstacles => bail!("{}. Change that first", obstacles[..obstacles.len().min(4)].join("; ")),
    }
}

fn swap_in(database: &dyn Database, name: &str, keep_replaced: bool, report: &mut Report) -> Result<()> {
    let replaced = replaced_tables(database)?;
    let mut remarks = revocations::carry_over(database)?;
    let is_kept = keep_replaced && !replaced.is_empty();
    let label = if is_kept { Timestamp::now().strftime("kept%y%m%d%H%M%S").to_string() } else { REPLACED.to_owned() };
    match database.swap(&replaced, &label) {
        Ok(aside) => {
            remarks.extend(is_kept.then(|| {
                format!("What it replaced could not be backed up, and is kept in {aside} until you drop that.")
            }))
        }
        // The connection may have been cut after the commit.
        Err(_) if database.note(Area::Live).is_ok_and(|note| noted(&note).contains(&name)) => {}
        Err(error) => return Err(error),
    }
    report.add("restored", true);
    report.add("remark", remarks.join(" "));
    Ok(())
}
