//! Makes backups, verifies them, and removes old ones.

use std::io;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use clap::Subcommand;
use jiff::{SignedDuration, Timestamp};

use super::catalog::{self, BASE, CHANGES, DUMP, MANIFEST, Manifest};
use super::report::Report;
use super::store::{PARTIAL, Part, Store};
use super::vendor::{Area, Contents, Database, Snapshot, Tables, highest_version};
use super::{Job, restore, retention, tables};

/// The file in the work directory that tells the kubelet that the pod only waits for the stop.
pub const READY_FILE: &str = "ready";
/// How many backups fit into a termination message.
const LISTED: usize = 20;
/// An instance of the same name in another namespace may still be working on a younger base.
const ABANDONED_AFTER: SignedDuration = SignedDuration::from_hours(24);

#[derive(Subcommand)]
#[allow(clippy::enum_variant_names, reason = "they are the names of subcommands")]
pub enum Task {
    /// Tries the login, the tools and each destination
    TryBackup { name: String },
    /// Backs up a database that no server uses
    FullStopBackup {
        name: String,
        /// Begin while the servers run, and finish once this file has any content
        #[arg(long)]
        finish_on: Option<PathBuf>,
        /// A restore is about to discard this state, so `latest` passes it over
        #[arg(long)]
        before_restore: bool,
    },
    /// Backs up while the servers run, verifies the backup, and applies the retention
    ScheduledBackup { name: String },
}

/// The dump of one store that was made before the stop.
struct Base<'a> {
    part: Part,
    snapshot: Box<dyn Snapshot + 'a>,
}

impl Task {
    pub(super) fn run(&self, job: &Job, report: &mut Report) -> Result<()> {
        match self {
            Self::TryBackup { name } => try_out(job, name)?,
            Self::FullStopBackup { name, finish_on, before_restore } => {
                at_full_stop(job, name, finish_on.as_ref(), *before_restore, report)?
            }
            Self::ScheduledBackup { name } => on_schedule(job, name, report)?,
        }
        report_listing(job, report);
        Ok(())
    }
}

/// Reports the newest backups. The list only informs, so an error is ignored.
pub(super) fn report_listing(job: &Job, report: &mut Report) {
    let Ok(lists) = job.stores.iter().map(|store| catalog::list(store, &job.instance)).collect::<Result<Vec<_>>>()
    else {
        return;
    };
    let mut backups = lists.concat();
    backups.sort_by(|first, second| second.name.cmp(&first.name));
    backups.dedup_by(|first, second| first.name == second.name);
    report.add("backups", Vec::from_iter(backups.iter().take(LISTED).map(catalog::Backup::summary)).join(" "));
}

fn try_out(job: &Job, name: &str) -> Result<()> {
    let keycloaks = tables::live(&*job.database)?;
    if !keycloaks.is_empty() {
        require_all(&keycloaks, &job.database.dump(false, &mut io::sink())?.contents())?;
    }
    for store in &job.stores {
        store.check_identity()?;
        let probe = store.upload(&format!("{name}{PARTIAL}"), &mut |file| Ok(file.write_all(b"a trial")?))?;
        // A login may be allowed to add files and not to remove them.
        let _ = store.place.remove(&probe.name);
        catalog::files(store)?;
    }
    Ok(())
}

fn at_full_stop(
    job: &Job,
    name: &str,
    finish_on: Option<&PathBuf>,
    is_before_restore: bool,
    report: &mut Report,
) -> Result<()> {
    let database = &*job.database;
    let is_ahead = finish_on.is_some() && !tables::live(database)?.is_empty() && database.is_worth_dumping_ahead()?;
    let mut bases = Vec::new();
    for store in &job.stores {
        prepare(store, &job.instance, name)?;
        bases.push(is_ahead.then(|| dump(database, store, &format!("{name}{BASE}"))).transpose()?);
    }
    if let Some(signal) = finish_on {
        std::fs::write(job.work.join(READY_FILE), "")?;
        while std::fs::read(signal).map_or(true, |content| content.is_empty()) {
            std::thread::sleep(Duration::from_millis(20));
        }
    }

    let started = Instant::now();
    // A backup of nothing would be taken for the newest state.
    if tables::live(database)?.is_empty() {
        return Ok(());
    }
    let manifest = Manifest { is_of_full_stop: true, is_before_restore, ..describe(job)? };
    for (store, base) in job.stores.iter().zip(bases) {
        let (parts, tables) = match base.map(|base| complete(store, name, base)).transpose()?.flatten() {
            Some(completed) => completed,
            None => {
                dump(database, store, &format!("{name}{DUMP}")).map(|it| (vec![it.part], it.snapshot.contents()))?
            }
        };
        catalog::write_manifest(store, name, &Manifest { parts, tables, ..manifest.clone() })?;
    }
    report.add("backup", name);
    report.add("backup-version", manifest.version.map(String::from).unwrap_or_default());
    report.add("wait-seconds", started.elapsed().as_secs());
    Ok(())
}

fn on_schedule(job: &Job, name: &str, report: &mut Report) -> Result<()> {
    let (database, started) = (&*job.database, Instant::now());
    let store = job.stores.iter().find(|store| store.destination.is_scheduled).context("spec.backup is not set")?;
    ensure!(
        !tables::live(database)?.is_empty(),
        "the database has no Keycloak tables, and an empty one is not backed up"
    );
    prepare(store, &job.instance, name)?;
    let Base { part, snapshot } = dump(database, store, &format!("{name}{DUMP}"))?;
    if !database.is_worth_dumping_ahead()? {
        report.add("wait-seconds", started.elapsed().as_secs() * job.stores.len() as u64);
    }
    let mut manifest = Manifest { parts: vec![part], tables: snapshot.contents(), ..describe(job)? };
    catalog::write_manifest(store, name, &manifest)?;
    if let Err(error) = verify(job, store, name, &mut manifest) {
        // A failed backup is retried again and again, so keep its files from filling the store.
        let backups = catalog::list(store, &job.instance)?;
        retention::needless_try(&backups, name).into_iter().try_for_each(|backup| remove(store, backup))?;
        return Err(error.context("the backup cannot be verified"));
    }
    report.add("backup", name);

    // Verify the last full stop's backup now. During the stop, that would have kept requests waiting.
    let backups = catalog::list(store, &job.instance)?;
    let of_full_stop =
        backups.iter().find_map(|it| Some((&it.name, it.manifest.clone().filter(|it| it.is_of_full_stop)?)));
    if let Some((name, mut earlier)) = of_full_stop.filter(|(_, it)| !it.is_verified && store.can_read(&it.parts[0]))
        && let Err(error) = verify(job, store, name, &mut earlier)
    {
        println!("{name} cannot be verified: {error:#}");
    }
    let retention = store.destination.retention.iter();
    let mut expired = retention.flat_map(|it| retention::expired(&backups, &manifest, it, Timestamp::now()));
    // Another backup would not mend this, so the pod does not fail.
    if let Err(error) = expired.try_for_each(|backup| remove(store, backup)) {
        report.add("remark", format!("The backup is verified, but retention {error:#}"));
    }
    Ok(())
}

fn remove(store: &Store, backup: &catalog::Backup) -> Result<()> {
    let mut files = backup.parts.iter().map(|part| part.name.clone()).chain([format!("{}{MANIFEST}", backup.name)]);
    files.try_for_each(|file| store.place.remove(&file)).with_context(|| format!("cannot remove {}", backup.name))
}

/// Removes what a pod that was killed has left, and makes sure that no backup is overwritten.
fn prepare(store: &Store, instance: &str, name: &str) -> Result<()> {
    store.check_identity()?;
    let files = catalog::files(store)?;
    for file in &files {
        let Some(backup) = catalog::backup_of(&file.name, instance) else { continue };
        ensure!(backup != name, "there is a backup {name} already");
        let is_old = Timestamp::now().duration_since(file.modified) > ABANDONED_AFTER;
        let is_completed = || files.iter().any(|other| other.name.starts_with(&format!("{backup}{CHANGES}")));
        let is_abandoned_base = is_old && file.name.starts_with(&format!("{backup}{BASE}")) && !is_completed();
        // Someone's own job may be writing `NAME.dump.partial` right now.
        let is_abandoned_partial = file.name.contains(PARTIAL) && (is_old || !file.name.ends_with(".dump.partial"));
        if is_abandoned_base || is_abandoned_partial {
            let _ = store.place.remove(&file.name);
        }
    }
    Ok(())
}

fn dump<'a>(database: &'a dyn Database, store: &Store, file: &str) -> Result<Base<'a>> {
    let mut snapshot = None;
    let part = store.upload(file, &mut |to| {
        require_all(&tables::live(database)?, &snapshot.insert(database.dump(true, to)?).contents())
    })?;
    Ok(Base { part, snapshot: snapshot.context("nothing was dumped")? })
}

/// Adds the changes to a base. If they cannot be told, it removes the base and returns `None`.
fn complete(store: &Store, name: &str, base: Base) -> Result<Option<(Vec<Part>, Contents)>> {
    let mut contents = None;
    let changes = store.upload(&format!("{name}{CHANGES}"), &mut |to| {
        contents = Some(base.snapshot.write_changes(to)?);
        contents.iter().flatten().next().map(drop).context("the tables have been altered")
    });
    match (changes, contents) {
        (Ok(changes), Some(Some(contents))) => Ok(Some((vec![base.part, changes], contents))),
        (Err(error), None | Some(Some(_))) => Err(error),
        _ => {
            println!("The tables were altered or the server restarted, so the database is dumped again.");
            let _ = store.place.remove(&base.part.name);
            Ok(None)
        }
    }
}

fn require_all(keycloaks: &Tables, dumped: &Contents) -> Result<()> {
    match keycloaks.iter().find(|table| !dumped.contains_key(*table)) {
        Some(table) => bail!("the login cannot read all of the table {table}"),
        None => Ok(()),
    }
}

/// Returns a manifest without its files and tables.
fn describe(job: &Job) -> Result<Manifest> {
    let database = &*job.database;
    let migrations = database.migrations(Area::Live)?;
    let users = "from @live.user_entity u join @live.realm r on r.id = u.realm_id \
                  where r.name <> 'master' and u.service_account_client_link is null";
    let can_ask = database.has_tables_of(users, &database.tables(Area::Live)?, &Tables::new());
    Ok(Manifest {
        instance: job.instance.clone(),
        version: highest_version(&migrations),
        migrations: migrations.into_iter().map(|migration| migration.id).collect(),
        users: if can_ask { database.count(&database.expand(users))? } else { 0 },
        ..Manifest::default()
    })
}

/// Reads the backup back from the store, and restores it in the way that a real restore would.
fn verify(job: &Job, store: &Store, name: &str, manifest: &mut Manifest) -> Result<()> {
    let directory = tempfile::tempdir_in(&job.work)?;
    let dump = catalog::download(store, &manifest.parts, directory.path())?;
    let scratch = job.database.scratch(directory.path())?;
    restore::stage(&*scratch.database, &dump, Some(&manifest.tables))?;
    scratch.stop()?;
    manifest.is_verified = true;
    catalog::write_manifest(store, name, manifest)
}
