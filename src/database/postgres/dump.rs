//! A dump, and the rows that have changed since.
//!
//! Each table is divided into buckets by a hash of its key, and their rows are counted in the dump's snapshot. Later, a
//! row is old if its transaction precedes all that ran at that snapshot. Old rows can only go, so a bucket with as many
//! old rows as the dump had rows has lost and changed none. The changes are the other buckets, and all new rows.

use std::collections::BTreeMap;
use std::io::{self, Write};

use anyhow::{Result, ensure};
use serde::Deserialize;

use super::{Postgres, from_tables_of, identifier, qualified, session_settings};
use crate::database::program::{self, Session};
use crate::database::vendor::{Contents, LOCK_TIMEOUT, Snapshot};

const BUCKETS: u32 = 16384;
/// Begins the changes of a table. Its name follows as JSON.
pub const TABLE_HEADING: &str = "-- Table: ";

/// The number of rows in each bucket that has any.
type Buckets = BTreeMap<u32, u64>;

#[derive(Deserialize, PartialEq)]
struct Table {
    name: String,
    /// As SQL. The key is empty if the table has none.
    reference: String,
    columns: Option<String>,
    key: Vec<String>,
    /// Changes when the table is altered or rewritten, or the server restarts or fails over.
    fingerprint: String,
}

pub struct Dumped<'a> {
    database: &'a Postgres,
    /// The oldest transaction that ran at the snapshot.
    horizon: u64,
    tables: Vec<(Table, Buckets)>,
}

impl Table {
    fn bucket(&self) -> String {
        let key = match &self.key[..] {
            [] => return "0::int".to_owned(),
            [column] => format!("{column}::text"),
            columns => format!("concat({})", columns.join(", ")),
        };
        format!("(pg_catalog.hashtext({key} collate \"C\") & {})", BUCKETS - 1)
    }

    fn count(&self, session: &mut Session, condition: &str) -> Result<Buckets> {
        let counts = format!(
            "select {} as b, count(*) as n from only {} where {condition} group by 1",
            self.bucket(),
            self.reference
        );
        Ok(serde_json::from_str(
            &session.run(&format!("select coalesce(jsonb_object_agg(b, n), '{{}}') from ({counts}) it"))?,
        )?)
    }
}

/// A transaction that sees one moment, and the tables that the login may read.
fn begin(database: &Postgres) -> Result<(Session, Vec<Table>)> {
    let mut session = Session::open(&mut database.psql())?;
    // With these, a value is written as pg_dump writes it, and a name always has its schema.
    let formats = "set datestyle = iso; set intervalstyle = postgres; set extra_float_digits = 3; set search_path = ''; set row_security = off;";
    session.run(&format!("{} {formats} begin isolation level repeatable read, read only", session_settings()))?;
    let columns = "from pg_attribute where attrelid = c.oid and attnum > 0 and not attisdropped";
    let tables = session.run(&format!(
        "select jsonb_build_object('name', relname, 'reference', c.oid::regclass::text,
           'columns', (select string_agg(quote_ident(attname), ', ' order by attnum) {columns} and attgenerated = ''),
           'key', array(select quote_ident(attname) {columns} and attnum in
              (select unnest(conkey) from pg_constraint where conrelid = c.oid and contype = 'p') order by attnum),
           'fingerprint', concat_ws(' ', pg_postmaster_start_time(), c.oid, relfilenode,
              array(select (attnum, atttypid, atttypmod, attnotnull, atthasdef) {columns} order by attnum),
              array(select oid from pg_constraint where conrelid = c.oid order by 1),
              array(select indexrelid from pg_index where indrelid = c.oid order by 1),
              obj_description(c.oid, 'pg_class')))
         {} and has_table_privilege(c.oid, 'select') and not row_security_active(c.oid) order by relname",
        from_tables_of(&database.schema)
    ))?;
    Ok((session, tables.lines().map(serde_json::from_str).collect::<Result<_, _>>()?))
}

pub fn write<'a>(database: &'a Postgres, with_rows: bool, to: &mut dyn Write) -> Result<Dumped<'a>> {
    let (mut session, tables) = begin(database)?;
    // With no table named, pg_dump would take the whole database.
    ensure!(!tables.is_empty(), "the login can read no table in the schema {}", identifier(&database.schema));
    let horizon = session.run("select pg_snapshot_xmin(pg_current_snapshot())")?.parse()?;
    let mut pg_dump = database.tool("pg_dump");
    pg_dump.args(["--format=custom", "--compress=1", "--no-privileges", "--no-publications", "--no-tablespaces"]);
    pg_dump.arg(format!("--snapshot={}", session.run("select pg_export_snapshot()")?));
    pg_dump.arg(format!("--lock-wait-timeout={}", LOCK_TIMEOUT.as_millis()));
    pg_dump.args((!with_rows).then_some("--schema-only"));
    pg_dump.args(tables.iter().map(|table| format!("--table={}", qualified(&database.schema, &table.name))));
    program::read_from(&mut pg_dump, |dump| Ok(io::copy(dump, to).map(drop)?))?;

    let counted = tables.into_iter().map(|table| {
        let buckets = if with_rows { table.count(&mut session, "true")? } else { Buckets::new() };
        Ok((table, buckets))
    });
    Ok(Dumped { database, horizon, tables: counted.collect::<Result<_>>()? })
}

impl Snapshot for Dumped<'_> {
    fn contents(&self) -> Contents {
        self.tables.iter().map(|(table, buckets)| (table.name.clone(), Some(buckets.values().sum()))).collect()
    }

    fn write_changes(&self, to: &mut dyn Write) -> Result<Option<Contents>> {
        let (mut session, tables) = begin(self.database)?;
        if !tables.iter().eq(self.tables.iter().map(|(table, _)| table)) {
            return Ok(None);
        }
        writeln!(
            to,
            "-- Run this after the sections pre-data and data of the base, and before its section post-data."
        )?;
        writeln!(to, "SET client_encoding = 'UTF8';")?;
        let written = self.tables.iter().map(|(table, dumped)| {
            writeln!(to, "{TABLE_HEADING}{}", serde_json::to_string(&table.name)?)?;
            Ok((table.name.clone(), Some(self.write_changes_of(table, dumped, &mut session, to)?)))
        });
        written.collect::<Result<_>>().map(Some).map_err(|error| self.database.with_lock_holders(error))
    }
}

impl Dumped<'_> {
    /// Returns the number of rows that the table has now.
    fn write_changes_of(
        &self,
        table: &Table,
        dumped: &Buckets,
        session: &mut Session,
        to: &mut dyn Write,
    ) -> Result<u64> {
        let (name, bucket) = (&table.reference, table.bucket());
        // A row that was frozen long ago may look new. Its bucket is then written again, which does no harm.
        let is_old = format!("age(xmin) > (select age('{}'::xid))", self.horizon % (1 << 32));
        let counts = format!("select jsonb_build_array(count(*), count(*) filter (where {is_old})) from only {name}");
        let (rows, old): (u64, u64) = serde_json::from_str(&session.run(&counts)?)?;

        let mut changed = Vec::new();
        if old != dumped.values().sum::<u64>() {
            let left = table.count(session, &is_old)?;
            changed.extend(dumped.keys().filter(|bucket| left.get(bucket) != dumped.get(bucket)).map(u32::to_string));
        }
        let is_changed = format!("{bucket} = any ('{{{}}}'::int[])", changed.join(","));
        if !changed.is_empty() {
            writeln!(to, "DELETE FROM {name} WHERE {is_changed};")?;
        }
        if let Some(columns) = table.columns.as_ref().filter(|_| rows > old || !changed.is_empty()) {
            let or_changed = if changed.is_empty() { String::new() } else { format!("or {is_changed}") };
            writeln!(to, "COPY {name} ({columns}) FROM stdin;")?;
            session.copy(
                &format!("copy (select {columns} from only {name} where not {is_old} {or_changed}) to stdout"),
                to,
            )?;
            writeln!(to, "\\.")?;
        }
        let sequences = format!(
            "select format('SELECT pg_catalog.setval(%L, %s);', s.oid::regclass, pg_sequence_last_value(s.oid)) \
             from pg_depend d join pg_class s on s.oid = d.objid where d.refobjid = {}::regclass \
             and case when s.relkind = 'S' and d.classid = 'pg_class'::regclass \
               then has_table_privilege(s.oid, 'select') and pg_sequence_last_value(s.oid) is not null else false end",
            super::literal(name)
        );
        session.copy(&sequences, to).map(|()| rows)
    }
}
