//! PostgreSQL, through `psql`, `pg_dump` and `pg_restore`. The login is in libpq's variables, not on a command line.

mod dump;
mod load;
pub mod scratch;
mod structure;
mod swap;

use std::collections::BTreeMap;
use std::io::Write;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, anyhow, ensure};

use super::authorities;
use super::connection::Connection;
use super::program::{self, Session};
use super::vendor::{Area, Database, Dump, LOCK_TIMEOUT, Scratch, Snapshot, Tables};

/// Below this, a whole dump takes about as long as finding the changes.
const DUMP_AHEAD_FROM_BYTES: u64 = 32 << 20;
/// The comment by which the operator knows a schema that it has made.
const OWN_SCHEMA: &str = "Made by keycloak-operator for a restore";
const LOCK_NOT_AVAILABLE: &str = "55P03";

pub struct Postgres {
    variables: BTreeMap<String, String>,
    /// The schema of Keycloak's tables.
    schema: String,
}

fn identifier(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

fn literal(text: &str) -> String {
    format!("E'{}'", text.replace('\\', "\\\\").replace('\'', "''"))
}

fn qualified(schema: &str, table: &str) -> String {
    format!("{}.{}", identifier(schema), identifier(table))
}

/// The tables of a schema as `c`, without those that belong to an extension.
fn from_tables_of(schema: &str) -> String {
    format!(
        "from pg_class c where c.relkind in ('r', 'p') and c.relnamespace = (select oid from pg_namespace where nspname = {}) \
         and not exists (select from pg_depend where classid = 'pg_class'::regclass and objid = c.oid and deptype = 'e')",
        literal(schema)
    )
}

impl Postgres {
    pub fn open(connection: &Connection) -> Result<Self> {
        let mut this = Self { variables: variables(connection)?, schema: String::new() };
        this.refuse_transaction_pool()?;
        let path =
            connection.parameter("currentSchema").map(literal).unwrap_or("current_setting('search_path')".into());
        let current = format!("select current_schema() from set_config('search_path', {path}, true);");
        this.schema = match &connection.schema {
            Some(schema) => schema.clone(),
            None => this.run(&current)?.trim_end().to_owned(),
        };
        ensure!(!this.schema.is_empty(), "the schema that the URL or the login's search_path names does not exist");
        Ok(this)
    }

    /// Refuses a pool in transaction mode, which would pass `pg_dump`'s session settings on to Keycloak's requests.
    fn refuse_transaction_pool(&self) -> Result<()> {
        let (mut first, mut second) = (Session::open(&mut self.psql())?, Session::open(&mut self.psql())?);
        let before = first.run("select pg_backend_pid()")?;
        let other = second.run("begin; select pg_backend_pid()")?;
        ensure!(
            before != other && before == first.run("select pg_backend_pid()")?,
            "a pool in transaction mode, such as PgBouncer, stands before the database, and pg_dump cannot work \
             through it. Connect the instance to the database itself, or to a pool in session mode"
        );
        second.run("rollback").map(drop)
    }

    fn tool(&self, name: &str) -> Command {
        let mut command = program::command(name);
        command.envs(&self.variables).arg("--no-password");
        command
    }

    fn psql(&self) -> Command {
        let mut command = self.tool("psql");
        command.args(["--no-psqlrc", "--quiet", "--no-align", "--tuples-only"]);
        command.args(["--set=ON_ERROR_STOP=1", "--set=VERBOSITY=verbose"]);
        command
    }

    fn schema_of(&self, area: Area) -> String {
        match area {
            Area::Live => self.schema.clone(),
            Area::Staged => self.own_schema("staged"),
        }
    }

    /// A name has at most 63 bytes.
    fn own_schema(&self, label: &str) -> String {
        format!("{}_k8s_{label}", &self.schema[..self.schema.floor_char_boundary(36)])
    }

    fn create_own_schema(schema: &str) -> String {
        format!("create schema {0}; comment on schema {0} is '{OWN_SCHEMA}';", identifier(schema))
    }

    /// Drops the schema without `cascade`, so that nothing goes if someone has built on one of its tables.
    fn drop_own_schema(&self, schema: &str) -> Result<()> {
        let database: &dyn Database = self;
        let is_own = format!("nspname = {} and obj_description(oid, 'pg_namespace') = '{OWN_SCHEMA}'", literal(schema));
        if database.count(&format!("from pg_namespace where {is_own}"))? == 0 {
            return Ok(());
        }
        let tables = database.column::<String>("relname", &from_tables_of(schema))?;
        let tables = Vec::from_iter(tables.iter().map(|table| qualified(schema, table))).join(", ");
        let drop_tables = if tables.is_empty() { String::new() } else { format!("drop table {tables};") };
        self.run(&format!("begin; {drop_tables} drop schema {}; commit;", identifier(schema))).map(drop)
    }

    /// Adds who is in the way, to an error that may be about a lock.
    fn with_lock_holders(&self, error: anyhow::Error) -> anyhow::Error {
        let text = error.to_string();
        if ![LOCK_NOT_AVAILABLE, "statement timeout", "lock timeout"].iter().any(|sign| text.contains(sign)) {
            return error;
        }
        let holders = program::output(
            &mut self.psql(),
            &format!(
                "select string_agg(distinct format('%s (user %s, application %L)', a.pid, a.usename, a.application_name), ', ') \
             from pg_locks l join pg_stat_activity a using (pid) \
             where l.granted and a.datname = current_database() and a.pid <> pg_backend_pid() and l.relation in (select c.oid {});",
                from_tables_of(&self.schema)
            ),
        );
        match holders.as_deref().map(str::trim) {
            Ok("") | Err(_) => error,
            Ok(holders) => {
                anyhow!("a table was locked for {LOCK_TIMEOUT:?} by the session {holders}. End that session")
            }
        }
    }
}

/// Returns the SQL that starts each session. It lifts time limits that suit Keycloak's short statements.
fn session_settings() -> String {
    format!(
        "set statement_timeout = 0; set idle_in_transaction_session_timeout = 0; set client_min_messages = error; \
         set lock_timeout = {};",
        LOCK_TIMEOUT.as_millis()
    )
}

fn variables(connection: &Connection) -> Result<BTreeMap<String, String>> {
    let (hosts, ports): (Vec<_>, Vec<_>) =
        connection.servers.iter().map(|(host, port)| (host.clone(), port.to_string())).unzip();
    let fixed = [
        ("PGHOST", &*hosts.join(",")),
        ("PGPORT", &ports.join(",")),
        ("PGDATABASE", &connection.database),
        ("PGCONNECT_TIMEOUT", "20"),
        ("PGCLIENTENCODING", "UTF8"),
        ("PGAPPNAME", crate::api::OPERATOR),
        // Of several hosts, Keycloak uses the primary.
        ("PGTARGETSESSIONATTRS", "read-write"),
    ]
    .map(|(name, value)| (name.to_owned(), value.to_owned()));
    let mut variables = BTreeMap::from(fixed);
    for name in ["user", "password", "options", "sslmode", "sslrootcert", "sslcert", "sslkey"] {
        variables.extend(connection.parameter(name).map(|value| (format!("PG{}", name.to_uppercase()), value.into())));
    }
    if connection.verifies_server || connection.is_set("ssl") {
        variables.entry("PGSSLMODE".into()).or_insert("verify-full".into());
    }
    let verifies = variables.get("PGSSLMODE").is_some_and(|mode| mode.starts_with("verify-"));
    if verifies && !variables.contains_key("PGSSLROOTCERT") {
        variables.insert("PGSSLROOTCERT".into(), authorities::for_database()?);
    }
    Ok(variables)
}

impl Database for Postgres {
    fn run(&self, sql: &str) -> Result<String> {
        program::output(&mut self.psql(), &format!("{}\n{sql}", session_settings()))
            .map_err(|it| self.with_lock_holders(it))
    }

    fn json_array(&self) -> &'static str {
        "jsonb_build_array"
    }

    fn spelling(&self, table: &str) -> String {
        table.to_owned()
    }

    fn quote(&self, area: Area, table: &str) -> String {
        qualified(&self.schema_of(area), table)
    }

    fn tables(&self, area: Area) -> Result<Tables> {
        Ok(<dyn Database>::column(self, "relname", &from_tables_of(&self.schema_of(area)))?.into_iter().collect())
    }

    fn fitting_image(&self) -> Result<String> {
        Ok(self.run("select 'postgres:' || current_setting('server_version_num')::int / 10000;")?.trim().to_owned())
    }

    fn is_corruption(&self, error: &anyhow::Error) -> bool {
        ["XX001:", "XX002:"].iter().any(|state| error.to_string().contains(state))
    }

    fn note(&self, area: Area) -> Result<String> {
        let table = from_tables_of(&self.schema_of(area));
        let note = format!("select obj_description(c.oid, 'pg_class') {table} and relname = 'migration_model';");
        Ok(self.run(&note)?.trim().to_owned())
    }

    fn set_staged_note(&self, note: &str) -> Result<()> {
        self.run(&format!("comment on table {} is {};", self.quote(Area::Staged, "migration_model"), literal(note)))
            .map(drop)
    }

    fn is_worth_dumping_ahead(&self) -> Result<bool> {
        let bytes =
            self.run(&format!("select coalesce(sum(pg_table_size(c.oid)), 0) {};", from_tables_of(&self.schema)))?;
        Ok(bytes.trim().parse::<u64>()? >= DUMP_AHEAD_FROM_BYTES)
    }

    fn dump(&self, with_rows: bool, to: &mut dyn Write) -> Result<Box<dyn Snapshot + '_>> {
        Ok(Box::new(dump::write(self, with_rows, to).map_err(|error| self.with_lock_holders(error))?))
    }

    fn tables_in(&self, dump: &Dump) -> Result<Tables> {
        Ok(load::Archive::read(&dump.file, &self.schema)?.tables())
    }

    fn stage(&self, dump: &Dump, tables: &Tables) -> Result<()> {
        let schema = self.schema_of(Area::Staged);
        self.drop_own_schema(&schema)?;
        self.run(&Self::create_own_schema(&schema)).with_context(|| {
            format!(
                "the backup is loaded into a new schema {schema}, so the login needs the right CREATE on the database"
            )
        })?;
        load::run(self, dump, tables)
    }

    fn obstacles(&self, live: &Tables) -> Result<Vec<String>> {
        swap::obstacles(self, live)
    }

    fn swap(&self, live: &Tables, label: &str) -> Result<String> {
        let aside = self.own_schema(label);
        self.drop_own_schema(&aside)?;
        swap::run(self, live, &aside).map(|()| format!("the schema {aside}"))
    }

    fn clean_up(&self, label: &str) -> Result<()> {
        self.drop_own_schema(&self.schema_of(Area::Staged))?;
        self.drop_own_schema(&self.own_schema(label))
    }

    fn scratch(&self, directory: &Path) -> Result<Scratch> {
        scratch::create(self, directory)
    }
}
