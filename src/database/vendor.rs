//! What differs between PostgreSQL and MariaDB.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use serde::de::DeserializeOwned;
use states::Version;

use super::connection::{Connection, Vendor};
use super::mariadb::{self, Mariadb};
use super::postgres::{self, Postgres};
use super::program::Program;

/// How long a statement waits for another session's lock.
pub const LOCK_TIMEOUT: Duration = Duration::from_secs(15);

pub type Tables = BTreeSet<String>;
/// Each table of a dump, with its number of rows where the vendor can tell that.
pub type Contents = BTreeMap<String, Option<u64>>;

/// A restore is loaded beside the live tables, and then takes their place.
#[derive(Clone, Copy)]
pub enum Area {
    Live,
    Staged,
}

/// A backup as local files that are not encrypted.
pub struct Dump {
    pub file: PathBuf,
    /// What changed between that dump and the stop.
    pub changes: Option<PathBuf>,
}

/// What a dump has seen of the database.
pub trait Snapshot {
    fn contents(&self) -> Contents;
    /// Writes SQL that brings the dump up to date. `None` if only a new dump can.
    fn write_changes(&self, to: &mut dyn Write) -> Result<Option<Contents>>;
}

pub trait Database {
    /// Runs statements, and returns what they select, a row in each line.
    fn run(&self, sql: &str) -> Result<String>;
    /// The SQL function that makes a JSON array of its arguments.
    fn json_array(&self) -> &'static str;
    /// The name of one of Keycloak's tables in this database, from the name in lower case.
    fn spelling(&self, table: &str) -> String;
    /// A table as it is written in SQL.
    fn quote(&self, area: Area, table: &str) -> String;
    fn tables(&self, area: Area) -> Result<Tables>;
    /// The official image whose tools fit the server.
    fn fitting_image(&self) -> Result<String>;
    /// Whether the error says that the server cannot read its own files.
    fn is_corruption(&self, error: &anyhow::Error) -> bool;

    /// The comment on the table of migrations.
    fn note(&self, area: Area) -> Result<String>;
    fn set_staged_note(&self, note: &str) -> Result<()>;

    /// Whether a dump while the servers run, and its changes afterwards, are quicker than one dump afterwards.
    fn is_worth_dumping_ahead(&self) -> Result<bool>;
    fn dump(&self, with_rows: bool, to: &mut dyn Write) -> Result<Box<dyn Snapshot + '_>>;
    fn tables_in(&self, dump: &Dump) -> Result<Tables>;

    /// Loads `tables` of a dump beside the live ones, in place of whatever is staged.
    fn stage(&self, dump: &Dump, tables: &Tables) -> Result<()>;
    /// What would keep the staged tables from taking the place of the `live` ones.
    fn obstacles(&self, live: &Tables) -> Result<Vec<String>>;
    /// Puts the staged tables in place of the `live` ones, all or none. Those are set aside under `label`, and the
    /// answer says where that is.
    fn swap(&self, live: &Tables, label: &str) -> Result<String>;
    /// Drops what is staged, and what was set aside under `label`.
    fn clean_up(&self, label: &str) -> Result<()>;

    /// Makes an empty database like this one in `directory`, and starts its server.
    fn scratch(&self, directory: &Path) -> Result<Scratch>;
}

pub fn open(connection: &Connection) -> Result<Box<dyn Database>> {
    Ok(match connection.vendor {
        Vendor::Postgres => Box::new(Postgres::open(connection).context("cannot use the database")?),
        Vendor::Mariadb => Box::new(Mariadb::open(connection).context("cannot use the database")?),
    })
}

/// The command that serves a scratch database: on its socket, and on `port` of the loopback address if there is one.
pub fn server_command(vendor: Vendor, directory: &Path, port: Option<u16>) -> Command {
    match vendor {
        Vendor::Postgres => postgres::scratch::server(directory, port),
        Vendor::Mariadb => mariadb::scratch::server(directory, port),
    }
}

/// One row of Keycloak's table of migrations. Its id is random, so a database shares one with its own backups only.
pub struct Migration {
    pub id: String,
    pub version: Option<Version>,
}

pub fn highest_version(migrations: &[Migration]) -> Option<Version> {
    migrations.iter().filter_map(|migration| migration.version).max()
}

impl dyn Database + '_ {
    /// Writes out `@live.client` and `@staged.client`, so that one statement serves both vendors.
    pub fn expand(&self, sql: &str) -> String {
        let mut pieces = sql.split('@');
        let start = pieces.next().unwrap_or_default().to_owned();
        pieces.fold(start, |text, piece| match table_reference(piece) {
            Some((area, table, rest)) => text + &self.quote(area, &self.spelling(table)) + rest,
            None => text + "@" + piece,
        })
    }

    /// Whether each table that `sql` names in that way exists.
    pub fn has_tables_of(&self, sql: &str, live: &Tables, staged: &Tables) -> bool {
        sql.split('@').skip(1).filter_map(table_reference).all(|(area, table, _)| {
            let existing = if matches!(area, Area::Live) { live } else { staged };
            existing.iter().any(|name| name.eq_ignore_ascii_case(table))
        })
    }

    /// Each row as a tuple. `rest` is the statement after its columns.
    pub fn select<Row: DeserializeOwned>(&self, columns: &str, rest: &str) -> Result<Vec<Row>> {
        let rows = self.run(&format!("select {}({columns}) {rest};", self.json_array()))?;
        rows.lines().map(|row| Ok(serde_json::from_str(row)?)).collect()
    }

    pub fn column<T: DeserializeOwned>(&self, column: &str, rest: &str) -> Result<Vec<T>> {
        Ok(self.select(column, rest)?.into_iter().map(|(value,)| value).collect())
    }

    pub fn count(&self, rest: &str) -> Result<u64> {
        Ok(self.run(&format!("select count(*) {rest};"))?.trim().parse()?)
    }

    pub fn migrations(&self, area: Area) -> Result<Vec<Migration>> {
        let Some(table) = self.tables(area)?.into_iter().find(|it| it.eq_ignore_ascii_case("migration_model")) else {
            return Ok(Vec::new());
        };
        let rows: Vec<(String, String)> = self.select("id, version", &format!("from {}", self.quote(area, &table)))?;
        Ok(rows.into_iter().map(|(id, version)| Migration { id, version: Version::parse(&version) }).collect())
    }
}

/// The area, the table and the text after it.
fn table_reference(text: &str) -> Option<(Area, &str, &str)> {
    let (area, rest) = text.split_once('.')?;
    let area = [("live", Area::Live), ("staged", Area::Staged)].into_iter().find(|(name, _)| *name == area)?.1;
    let (table, rest) = rest.split_at(rest.find(|c: char| !c.is_ascii_lowercase() && c != '_').unwrap_or(rest.len()));
    Some((area, table, rest))
}

/// A database in a local directory. Its server is killed when this is dropped.
pub struct Scratch {
    pub database: Box<dyn Database>,
    /// The name to put in a URL.
    pub name: String,
    pub(super) server: Program,
    pub(super) shutdown: Command,
}

impl Scratch {
    /// Starts `server`, and waits until `is_up`.
    pub(super) fn start_server(mut server: Command, is_up: impl Fn() -> bool) -> Result<Program> {
        let mut server = Program::start(&mut server, Stdio::null(), Stdio::null())?;
        while !is_up() {
            if server.has_ended()? {
                server.finish().context("the scratch database does not start")?;
                bail!("the scratch database does not start");
            }
            std::thread::sleep(Duration::from_millis(100));
        }
        Ok(server)
    }

    /// Leaves the files ready for another start.
    pub fn stop(mut self) -> Result<()> {
        super::program::output(&mut self.shutdown, "")?;
        self.server.finish()
    }
}
