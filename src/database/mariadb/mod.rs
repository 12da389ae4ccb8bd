//! MariaDB, through `mariadb` and `mariadb-dump`. The password is in a variable, not on a command line.
//!
//! A login usually has one database, so tables are staged and set aside under a prefix.

mod load;
pub mod scratch;

use std::io::{self, Write};
use std::path::Path;
use std::process::Command;

use anyhow::{Result, anyhow};
use flate2::Compression;
use flate2::write::GzEncoder;

use super::connection::Connection;
use super::vendor::{Area, Contents, Database, Dump, LOCK_TIMEOUT, Scratch, Snapshot, Tables};
use super::{authorities, program};

/// Begins the name of each table that the operator makes.
const OWN: &str = "k8s_";
const STAGED: &str = "k8s_staged_";
/// The name of a foreign key is unique in a database, so the staged tables get theirs after the swap. These tables hold
/// the statements for that, before the swap and after it.
const PLANNED_KEYS: &str = "k8s_planned_keys";
const PENDING_KEYS: &str = "k8s_pending_keys";
const LOCK_WAIT_TIMEOUT: &str = "ERROR 1205";

pub struct Mariadb {
    /// The arguments that every tool takes.
    login: Vec<String>,
    password: String,
    database: String,
}

fn identifier(name: &str) -> String {
    format!("`{}`", name.replace('`', "``"))
}

/// In hexadecimal, which reads the same in every SQL mode.
fn literal(text: &str) -> String {
    format!("convert(x'{}' using utf8mb4)", hex::encode(text))
}

/// A name has at most 64 characters.
fn prefixed(prefix: &str, table: &str) -> String {
    prefix.chars().chain(table.chars()).take(64).collect()
}

impl Mariadb {
    pub fn open(connection: &Connection) -> Result<Self> {
        let ((host, port), user) = (&connection.servers[0], connection.parameter("user").unwrap_or_default());
        let address =
            ["--protocol=tcp".into(), format!("--host={host}"), format!("--port={port}"), format!("--user={user}")];
        let this = Self {
            login: address.into_iter().chain(tls_arguments(connection)?).collect(),
            password: connection.parameter("password").unwrap_or_default().to_owned(),
            database: connection.schema.clone().unwrap_or(connection.database.clone()),
        };
        this.run("select 1;").map(|_| this)
    }

    fn tool(&self, name: &str) -> Command {
        let mut command = program::command(name);
        command.args(["--no-defaults", "--default-character-set=utf8mb4", "--max-allowed-packet=1G"]);
        command.args(&self.login).env("MYSQL_PWD", &self.password);
        command
    }

    /// Returns the `mariadb` client's command. Binary mode turns off the client's own commands, such as `system`.
    fn shell(&self) -> Command {
        let mut command = self.tool("mariadb");
        command.args(["--batch", "--raw", "--binary-mode", "--skip-column-names", "--connect-timeout=20"]);
        command
            .arg(format!("--init-command=set lock_wait_timeout = {}, max_statement_time = 0", LOCK_TIMEOUT.as_secs()));
        command.arg(format!("--database={}", self.database));
        command
    }

    fn all_tables(&self) -> Result<Tables> {
        let rest = "from information_schema.tables where table_schema = database() and table_type = 'BASE TABLE'";
        Ok(<dyn Database>::column(self, "table_name", rest)?.into_iter().collect())
    }

    fn drop_tables(&self, prefixes: &[&str]) -> Result<()> {
        let tables = self.all_tables()?.into_iter().filter(|it| prefixes.iter().any(|prefix| it.starts_with(prefix)));
        let drops: String = tables.map(|table| format!("drop table {};", identifier(&table))).collect();
        self.run(&format!("set foreign_key_checks = 0; {drops}")).map(drop)
    }

    /// Moves the names of the foreign keys to the tables that were swapped in. It can be repeated.
    fn finish_swap(&self) -> Result<()> {
        if !self.all_tables()?.contains(PENDING_KEYS) {
            return Ok(());
        }
        let database: &dyn Database = self;
        let keys = "from information_schema.referential_constraints where constraint_schema = database()";
        let keys: Vec<(String, String)> = database.select("table_name, constraint_name", keys)?;
        let aside = keys.iter().filter(|(table, _)| table.starts_with(OWN));
        let drops = aside
            .map(|(table, key)| format!("alter table {} drop foreign key {};", identifier(table), identifier(key)));
        let adds = database.column::<String>("statement", &format!("from {PENDING_KEYS}"))?;
        let statements: String = drops.chain(adds).collect();
        self.run(&format!("set foreign_key_checks = 0; {statements} drop table {PENDING_KEYS};")).map(drop)
    }

    /// Adds who may be in the way, to an error about a lock. Without the right PROCESS, only the login's own sessions show.
    fn with_lock_holders(&self, error: anyhow::Error) -> anyhow::Error {
        if !error.to_string().contains(LOCK_WAIT_TIMEOUT) {
            return error;
        }
        let sessions = "select group_concat(concat(id, ' (user ', user, ' at ', host, ')') separator ', ') \
                        from information_schema.processlist where id <> connection_id() and db = database() having count(*) > 0;";
        match program::output(&mut self.shell(), sessions).as_deref().map(str::trim) {
            Ok("") | Err(_) => {
                anyhow!("a table was locked for {LOCK_TIMEOUT:?} by a session of another login. End that session")
            }
            Ok(sessions) => anyhow!("a table was locked for {LOCK_TIMEOUT:?}. End the session {sessions}"),
        }
    }
}

/// Translates the JDBC driver's TLS settings into flags for the MariaDB tools.
fn tls_arguments(connection: &Connection) -> Result<Vec<String>> {
    let mode = match connection.parameter("sslMode") {
        Some(mode) => mode.to_lowercase().replace('_', "-"),
        None if connection.verifies_server => "verify-full".into(),
        None if !connection.is_set("useSsl") => "disable".into(),
        None if connection.is_set("trustServerCertificate") => "trust".into(),
        None if connection.is_set("disableSslHostnameVerification") => "verify-ca".into(),
        None => "verify-full".into(),
    };
    let authorities = || match connection.parameter("serverSslCert") {
        Some(file) => Ok(format!("--ssl-ca={file}")),
        None => authorities::for_database().map(|file| format!("--ssl-ca={file}")),
    };
    Ok(match mode.as_str() {
        "disable" | "disabled" | "false" | "0" => vec!["--skip-ssl".into()],
        "trust" | "required" => vec!["--ssl".into(), "--skip-ssl-verify-server-cert".into()],
        "verify-ca" => vec!["--ssl".into(), "--skip-ssl-verify-server-cert".into(), authorities()?],
        _ => vec!["--ssl".into(), "--ssl-verify-server-cert".into(), authorities()?],
    })
}

/// MariaDB cannot tell which rows are newer than a dump.
struct Dumped(Tables);

impl Snapshot for Dumped {
    fn contents(&self) -> Contents {
        self.0.iter().map(|table| (table.clone(), None)).collect()
    }

    fn write_changes(&self, _: &mut dyn Write) -> Result<Option<Contents>> {
        Ok(None)
    }
}

impl Database for Mariadb {
    fn run(&self, sql: &str) -> Result<String> {
        program::output(&mut self.shell(), sql).map_err(|error| self.with_lock_holders(error))
    }

    fn json_array(&self) -> &'static str {
        "json_array"
    }

    fn spelling(&self, table: &str) -> String {
        table.to_uppercase()
    }

    fn quote(&self, area: Area, table: &str) -> String {
        identifier(&prefixed(if matches!(area, Area::Staged) { STAGED } else { "" }, table))
    }

    fn tables(&self, area: Area) -> Result<Tables> {
        let in_area = |table: String| match area {
            Area::Live => (!table.starts_with(OWN)).then_some(table),
            Area::Staged => table.strip_prefix(STAGED).map(str::to_owned),
        };
        Ok(self.all_tables()?.into_iter().filter_map(in_area).collect())
    }

    fn fitting_image(&self) -> Result<String> {
        Ok(self.run("select concat('mariadb:', substring_index(version(), '.', 2));")?.trim().to_owned())
    }

    fn is_corruption(&self, error: &anyhow::Error) -> bool {
        ["1034", "1194", "1712", "1877", "1932"].iter().any(|code| error.to_string().contains(&format!("ERROR {code}")))
    }

    fn note(&self, area: Area) -> Result<String> {
        let table = self.quote(area, "migration_model").replace('`', "'");
        let rest =
            format!("from information_schema.tables where table_schema = database() and lower(table_name) = {table}");
        Ok(<dyn Database>::column(self, "table_comment", &rest)?.pop().unwrap_or_default())
    }

    fn set_staged_note(&self, note: &str) -> Result<()> {
        let note = note.replace(['\'', '\\'], "");
        self.run(&format!("alter table {} comment '{note}';", self.quote(Area::Staged, "MIGRATION_MODEL"))).map(drop)
    }

    fn is_worth_dumping_ahead(&self) -> Result<bool> {
        Ok(false)
    }

    /// The checksum of gzip shows damage, which plain SQL would not.
    fn dump(&self, with_rows: bool, to: &mut dyn Write) -> Result<Box<dyn Snapshot + '_>> {
        self.finish_swap()?;
        let (tables, mut dump) = (self.tables(Area::Live)?, self.tool("mariadb-dump"));
        dump.args(["--single-transaction", "--no-tablespaces", "--skip-triggers"])
            .args((!with_rows).then_some("--no-data"));
        let mut compressed = GzEncoder::new(to, Compression::fast());
        program::read_from(dump.arg("--").arg(&self.database).args(&tables), |sql| {
            Ok(io::copy(sql, &mut compressed).map(drop)?)
        })?;
        compressed.finish()?;
        Ok(Box::new(Dumped(tables)))
    }

    fn tables_in(&self, dump: &Dump) -> Result<Tables> {
        load::tables_in(&dump.file)
    }

    fn stage(&self, dump: &Dump, tables: &Tables) -> Result<()> {
        self.finish_swap()?;
        self.drop_tables(&[STAGED, PLANNED_KEYS])?;
        program::write_to(&mut self.shell(), |shell| load::write(&dump.file, tables, shell))
    }

    /// Lists triggers and others' foreign keys, which would follow the old table. Views and grants go by name.
    fn obstacles(&self, live: &Tables) -> Result<Vec<String>> {
        let database: &dyn Database = self;
        let keys: Vec<(String, String, i64)> = database.select(
            "referenced_table_name, table_name, if(constraint_schema = database(), 1, 0)",
            "from information_schema.referential_constraints where unique_constraint_schema = database()",
        )?;
        let keys =
            keys.iter().filter(|(to, from, is_here)| live.contains(to) && !(*is_here == 1 && live.contains(from)));
        let triggers: Vec<(String, String)> = database.select(
            "event_object_table, trigger_name",
            "from information_schema.triggers where event_object_schema = database()",
        )?;
        let triggers = triggers.iter().filter(|(table, _)| live.contains(table));
        let keys =
            keys.map(|(to, from, _)| format!("the table {from} has a foreign key to {to}, which cannot be kept"));
        Ok(keys.chain(triggers.map(|(table, name)| format!("the trigger {name} on {table} cannot be kept"))).collect())
    }

    fn swap(&self, live: &Tables, label: &str) -> Result<String> {
        let aside = format!("{OWN}{label}_");
        self.drop_tables(&[&aside])?;
        let out = live.iter().map(|table| format!("{} to {}", identifier(table), identifier(&prefixed(&aside, table))));
        let staged = self.tables(Area::Staged)?;
        let into = staged.iter().map(|table| format!("{} to {}", self.quote(Area::Staged, table), identifier(table)));
        let renames = Vec::from_iter(out.chain(into)).join(", ");
        self.run(&format!("rename table {renames}, {PLANNED_KEYS} to {PENDING_KEYS};"))?;
        // The restore has happened. What is left is tried again by the clean-up, and by the next backup.
        if let Err(error) = self.finish_swap() {
            println!("The foreign keys are not in place yet: {error:#}");
        }
        Ok(format!("the tables {aside}*"))
    }

    fn clean_up(&self, label: &str) -> Result<()> {
        self.finish_swap()?;
        self.drop_tables(&[STAGED, PLANNED_KEYS, &format!("{OWN}{label}_")])
    }

    fn scratch(&self, directory: &Path) -> Result<Scratch> {
        scratch::create(self, directory)
    }
}
