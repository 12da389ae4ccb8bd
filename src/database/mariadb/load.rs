//! Turns a dump into SQL that stages some of its tables.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;

use anyhow::{Result, ensure};
use flate2::read::MultiGzDecoder;

use super::{PLANNED_KEYS, STAGED, identifier, literal, prefixed};
use crate::database::vendor::Tables;

const CREATE: &str = "CREATE TABLE";
const INSERT: &str = "INSERT INTO";

/// Calls `handle` with the verb, the table and the rest of each statement that makes or fills a table.
fn each_statement(file: &Path, mut handle: impl FnMut(&str, &str, &[u8]) -> Result<()>) -> Result<()> {
    let mut dump = BufReader::new(MultiGzDecoder::new(File::open(file)?));
    let (mut text, mut is_in_routine, mut is_complete) = (Vec::new(), false, false);
    while dump.read_until(b'\n', &mut text)? > 0 {
        is_complete |= text.starts_with(b"-- Dump completed");
        if text.starts_with(b"DELIMITER ") {
            is_in_routine = text != b"DELIMITER ;\n";
        }
        let verb = [CREATE, INSERT].into_iter().find(|verb| text.starts_with(verb.as_bytes()) && !is_in_routine);
        if let Some(verb) = verb {
            // A line break within a value is escaped.
            while !text.ends_with(b";\n") && dump.read_until(b'\n', &mut text)? > 0 {}
            if let [_, table, rest] = text.splitn(3, |byte| *byte == b'`').collect::<Vec<_>>()[..] {
                handle(verb, &String::from_utf8_lossy(table), rest)?;
            }
        }
        text.clear();
    }
    ensure!(is_complete, "it ends before its last line");
    Ok(())
}

pub fn tables_in(file: &Path) -> Result<Tables> {
    let mut tables = Tables::new();
    each_statement(file, |_, table, _| {
        tables.insert(table.to_owned());
        Ok(())
    })?;
    Ok(tables)
}

pub fn write(file: &Path, tables: &Tables, to: &mut dyn Write) -> Result<()> {
    // As the dump's own first lines set them.
    writeln!(to, "set time_zone = '+00:00', sql_mode = 'NO_AUTO_VALUE_ON_ZERO';")?;
    writeln!(to, "create table {PLANNED_KEYS} (id serial primary key, statement text character set utf8mb4);")?;
    each_statement(file, |verb, table, rest| {
        if !tables.contains(table) {
            return Ok(());
        }
        write!(to, "{verb} {}", identifier(&prefixed(STAGED, table)))?;
        if verb == INSERT {
            return Ok(to.write_all(rest)?);
        }
        let (definition, keys) = without_foreign_keys(std::str::from_utf8(rest)?);
        writeln!(to, "{definition}")?;
        for key in keys {
            let key = key.replacen(" FOREIGN KEY ", " FOREIGN KEY IF NOT EXISTS ", 1);
            let statement = format!("alter table {} add {key};", identifier(table));
            writeln!(to, "insert into {PLANNED_KEYS} (statement) values ({});", literal(&statement))?;
        }
        Ok(())
    })
}

/// A dump has one line for each column, index and constraint.
fn without_foreign_keys(definition: &str) -> (String, Vec<&str>) {
    let is_key = |line: &&str| line.starts_with("  CONSTRAINT ") && line.contains(" FOREIGN KEY ");
    let (keys, rest): (Vec<_>, Vec<_>) = definition.lines().partition(is_key);
    (rest.join("\n").replace(",\n)", "\n)"), keys.into_iter().map(|key| key.trim().trim_end_matches(',')).collect())
}
