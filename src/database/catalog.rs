//! The backups in a store.
//!
//! A backup is `NAME.dump`, or `NAME.base` and `NAME.changes`; an encrypted file also ends in `.age`. `NAME.json`
//! describes it, and is written last. A dump without one is from format 2 or from someone else: it can be restored,
//! and is never removed.

use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result};
use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};
use states::Version;

use super::store::{ENCRYPTED, File, Part, Store};
use super::vendor::{Contents, Dump};

const TIME_FORMAT: &str = "%Y%m%d-%H%M%S";
const SEPARATOR: &str = "-backup-";
pub const DUMP: &str = ".dump";
pub const BASE: &str = ".base";
pub const CHANGES: &str = ".changes";
pub const MANIFEST: &str = ".json";

#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Manifest {
    /// As `NAMESPACE/NAME`.
    pub instance: String,
    pub version: Option<Version>,
    /// The ids of the database's migrations.
    pub migrations: Vec<String>,
    /// Outside the realm `master`, and without service accounts.
    pub users: u64,
    /// It was made with every server stopped.
    pub is_of_full_stop: bool,
    /// The backup contains data that a restore was about to discard.
    pub is_before_restore: bool,
    /// It has been restored into a scratch database, and found whole.
    pub is_verified: bool,
    pub parts: Vec<Part>,
    pub tables: Contents,
}

#[derive(Clone)]
pub struct Backup {
    pub name: String,
    pub size: u64,
    pub parts: Vec<Part>,
    pub manifest: Option<Manifest>,
}

pub fn backup_name(instance: &str, time: Timestamp) -> String {
    format!("{instance}{SEPARATOR}{}", time.strftime(TIME_FORMAT))
}

pub fn time_of(backup: &str) -> Option<Timestamp> {
    let time = DateTime::strptime(TIME_FORMAT, backup.rsplit_once(SEPARATOR)?.1).ok()?;
    TimeZone::UTC.to_timestamp(time).ok()
}

/// The backup that a file belongs to, if that is named after `instance`, which is `NAMESPACE/NAME`.
pub fn backup_of<'a>(file: &'a str, instance: &str) -> Option<&'a str> {
    let name = file.split('.').next()?;
    let is_own = name.rsplit_once(SEPARATOR)?.0 == instance.rsplit('/').next()?;
    (is_own && time_of(name).is_some()).then_some(name)
}

pub fn files(store: &Store) -> Result<Vec<File>> {
    store.place.list().with_context(|| format!("cannot list {}", store.destination.location))
}

/// Returns the backups that are named after `instance`, the newest first.
pub fn list(store: &Store, instance: &str) -> Result<Vec<Backup>> {
    let files = files(store)?;
    let mut names: Vec<_> = files.iter().filter_map(|file| backup_of(&file.name, instance)).collect();
    names.sort_unstable();
    names.dedup();
    names.into_iter().rev().filter_map(|name| find(store, &files, name).transpose()).collect()
}

/// `None` unless all of its files are there.
pub fn find(store: &Store, files: &[File], name: &str) -> Result<Option<Backup>> {
    let file = |name: &str| files.iter().find(|file| file.name == name);
    let mut text = Vec::new();
    if let Some(manifest) = file(&format!("{name}{MANIFEST}")) {
        let read = store.place.read(&manifest.name).and_then(|mut it| Ok(it.read_to_end(&mut text)?));
        read.with_context(|| format!("cannot read {}", manifest.name))?;
    }
    let manifest: Option<Manifest> = serde_json::from_slice(&text).ok();
    // A manifest that was copied to another name describes other files.
    let manifest = manifest.filter(|it| it.parts.iter().all(|part| part.name.starts_with(&format!("{name}."))));
    let bare = |suffix: &str| ["", ENCRYPTED].iter().find_map(|age| file(&format!("{name}{suffix}{age}")));
    let bare = bare(DUMP).map(|dump| vec![dump]).or_else(|| Some(vec![bare(BASE)?, bare(CHANGES)?]));
    let parts = match (&manifest, bare) {
        (Some(manifest), _) => manifest.parts.clone(),
        (None, Some(files)) => files.iter().map(|file| Part { name: file.name.clone(), sha256: None }).collect(),
        (None, None) => return Ok(None),
    };
    let size: Option<u64> = parts.iter().map(|part| Some(file(&part.name)?.size)).sum();
    Ok(size.map(|size| Backup { name: name.to_owned(), size, parts, manifest }))
}

pub fn write_manifest(store: &Store, name: &str, manifest: &Manifest) -> Result<()> {
    let name = format!("{name}{MANIFEST}");
    let written = store.place.write(&name, &mut |file| Ok(serde_json::to_writer_pretty(file, manifest)?));
    written.with_context(|| format!("cannot write {name} to {}", store.destination.location))
}

pub fn download(store: &Store, parts: &[Part], directory: &Path) -> Result<Dump> {
    let mut files = parts.iter().map(|part| store.download(part, directory));
    Ok(Dump { file: files.next().context("it has no files")??, changes: files.next().transpose()? })
}

impl Backup {
    /// Returns the line that the operator reads: the name, the version, the size and whether it is verified.
    pub fn summary(&self) -> String {
        let version = self.manifest.as_ref().and_then(|it| it.version).map(String::from).unwrap_or_default();
        format!("{},{version},{},{}", self.name, self.size, self.manifest.as_ref().is_some_and(|it| it.is_verified))
    }
}

#[cfg(test)]
impl Backup {
    /// A backup of `login/kc` from that day of January 2027.
    pub fn of_day(day: u8, change: impl FnOnce(&mut Manifest)) -> Self {
        let (instance, version, migrations) = ("login/kc".into(), Version::parse("26.7.0"), vec!["ours".into()]);
        let mut manifest = Manifest { instance, version, migrations, users: 10, ..Manifest::default() };
        change(&mut manifest);
        Self { name: format!("kc-backup-202701{day:02}-030000"), size: 0, parts: Vec::new(), manifest: Some(manifest) }
    }
}
