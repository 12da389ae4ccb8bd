//! Loads tables of a dump into the staging schema. `pg_restore` has no option for another schema, so its SQL is edited
//! on the way to `psql`.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;

use anyhow::{Context, Result};

use super::dump::TABLE_HEADING;
use super::{Postgres, identifier, literal, session_settings};
use crate::database::program;
use crate::database::vendor::{Area, Database, Dump, Tables};

/// What is restored with a table. Its owner, grants, triggers and publications stay as they are in the live database.
const PARTS_OF_A_TABLE: [&str; 6] = ["TABLE DATA ", "CONSTRAINT ", "FK CONSTRAINT ", "INDEX ", "DEFAULT ", "SEQUENCE "];

/// The table of contents of a dump.
pub struct Archive {
    entries: Vec<Entry>,
    /// The schema that has Keycloak's tables.
    schema: String,
}

struct Entry {
    id: u32,
    /// Its kind, schema, name and owner.
    title: String,
    depends_on: Vec<u32>,
}

impl Archive {
    pub fn read(file: &Path, live_schema: &str) -> Result<Self> {
        let list = program::output(program::command("pg_restore").args(["--list", "--verbose"]).arg(file), "")?;
        Self::parse(&list, live_schema).context("it holds no Keycloak tables where the server looks for them")
    }

    fn parse(list: &str, live_schema: &str) -> Option<Self> {
        let mut entries: Vec<Entry> = Vec::new();
        for line in list.lines() {
            if let Some((_, ids)) = line.strip_prefix(';').and_then(|comment| comment.split_once("depends on:")) {
                entries.last_mut()?.depends_on = ids.split_whitespace().flat_map(str::parse).collect();
            } else if let [id, _, _, title] = line.splitn(4, ' ').collect::<Vec<_>>()[..]
                && let Ok(id) = id.trim_end_matches(';').parse()
            {
                entries.push(Entry { id, title: title.to_owned(), depends_on: Vec::new() });
            }
        }
        let tables = entries.iter().filter(|it| !it.title.starts_with("TABLE DATA "));
        let tables = tables.filter_map(|entry| entry.title.strip_prefix("TABLE "));
        let schemas: Vec<_> = tables.filter_map(|table| Some(table.split_once(" migration_model ")?.0)).collect();
        let schema = match schemas[..] {
            [only] => only.to_owned(),
            _ => schemas.contains(&live_schema).then(|| live_schema.to_owned())?,
        };
        Some(Self { entries, schema })
    }

    /// The name of an entry of this kind in Keycloak's schema.
    fn name<'a>(&self, entry: &'a Entry, kind: &str) -> Option<&'a str> {
        Some(entry.title.strip_prefix(&format!("{kind} {} ", self.schema))?.rsplit_once(' ')?.0)
    }

    pub fn tables(&self) -> Tables {
        self.entries.iter().filter_map(|entry| self.name(entry, "TABLE")).map(str::to_owned).collect()
    }

    /// The entries of `tables`, and of their parts. A foreign key to any other table is left out.
    fn entries_of(&self, tables: &Tables) -> Vec<&Entry> {
        let is_table = |entry: &&Entry| entry.title.starts_with("TABLE ") && !entry.title.starts_with("TABLE DATA ");
        let is_chosen = |entry: &&Entry| self.name(entry, "TABLE").is_some_and(|name| tables.contains(name));
        let (chosen, others): (Vec<_>, Vec<_>) = self.entries.iter().filter(is_table).partition(is_chosen);
        let [mut chosen, others] = [chosen, others].map(|all| BTreeSet::from_iter(all.iter().map(|entry| entry.id)));
        for entry in self.entries.iter().filter(|it| PARTS_OF_A_TABLE.iter().any(|part| it.title.starts_with(part))) {
            let depends_on = |ids: &BTreeSet<u32>| entry.depends_on.iter().any(|id| ids.contains(id));
            if depends_on(&chosen) && !depends_on(&others) {
                chosen.insert(entry.id);
            }
        }
        self.entries.iter().filter(|entry| chosen.contains(&entry.id)).collect()
    }
}

pub fn run(database: &Postgres, dump: &Dump, tables: &Tables) -> Result<()> {
    let archive = Archive::read(&dump.file, &database.schema)?;
    let (entries, mut list) = (archive.entries_of(tables), tempfile::NamedTempFile::new()?);
    entries.iter().try_for_each(|entry| writeln!(list, "{};", entry.id))?;
    let sequences = entries.iter().filter_map(|entry| archive.name(entry, "SEQUENCE"));
    let editor = Editor {
        from: &archive.schema,
        to: &database.schema_of(Area::Staged),
        tables,
        relations: tables.iter().map(String::as_str).chain(sequences).collect(),
        is_unlogged: publishes_all_tables(database)?,
    };
    let restore = |section: &str, psql: &mut dyn Write| {
        let mut pg_restore = program::command("pg_restore");
        pg_restore.args(["--no-owner", "--no-tablespaces", "--file=-", "--section", section, "--use-list"]);
        program::read_from(pg_restore.arg(list.path()).arg(&dump.file), |sql| editor.copy(sql, psql))
    };
    program::write_to(&mut database.psql(), |psql| {
        writeln!(psql, "{}", session_settings())?;
        restore("pre-data", psql)?;
        restore("data", psql)?;
        if let Some(changes) = &dump.changes {
            editor.copy(&mut BufReader::new(File::open(changes)?), psql)?;
        }
        restore("post-data", psql)?;
        tables.iter().try_for_each(|table| Ok(writeln!(psql, "analyze {};", database.quote(Area::Staged, table))?))
    })
}

/// Whether a publication covers all tables. Staged tables must then be unlogged, or subscribers would get them.
pub fn publishes_all_tables(database: &dyn Database) -> Result<bool> {
    Ok(database.count("from pg_publication where puballtables")? > 0)
}

struct Editor<'a> {
    from: &'a str,
    to: &'a str,
    tables: &'a Tables,
    /// The tables and their sequences.
    relations: BTreeSet<&'a str>,
    is_unlogged: bool,
}

impl Editor<'_> {
    fn copy(&self, from: &mut dyn BufRead, to: &mut dyn Write) -> Result<()> {
        let (mut line, mut statement, mut is_in_rows, mut is_chosen) = (Vec::new(), String::new(), false, true);
        while from.read_until(b'\n', &mut line)? > 0 {
            if is_in_rows {
                is_in_rows = line != b"\\.\n";
                to.write_all(if is_chosen { &line } else { &[] })?;
            } else {
                let text = std::str::from_utf8(&line)?;
                if let Some(table) = text.strip_prefix(TABLE_HEADING) {
                    is_chosen = self.tables.contains(&serde_json::from_str::<String>(table)?);
                } else if !statement.is_empty() || !(text.starts_with(['-', '\\']) || text == "\n") {
                    statement += text;
                }
                if statement.ends_with(";\n") {
                    is_in_rows = statement.starts_with("COPY ");
                    to.write_all(if is_chosen { self.edit(&statement) } else { String::new() }.as_bytes())?;
                    statement.clear();
                }
            }
            line.clear();
        }
        Ok(())
    }

    fn edit(&self, statement: &str) -> String {
        let statement = self.move_relations(statement);
        match statement.strip_prefix("CREATE ") {
            // `pg_restore` sets this from version 17 on, and earlier servers refuse it.
            _ if statement.starts_with("SET transaction_timeout") => String::new(),
            Some(rest) if self.is_unlogged && rest.starts_with("TABLE ") => format!("CREATE UNLOGGED {rest}"),
            // Keycloak works without someone's index that needs a missing extension.
            Some(rest) if rest.starts_with("INDEX ") => {
                let tolerated = "undefined_object or undefined_function or invalid_schema_name";
                format!("do {};\n", literal(&format!("begin {statement} exception when {tolerated} then null; end")))
            }
            _ => statement,
        }
    }

    /// Points the staged tables and sequences at the staging schema. Other names, such as an extension's types, stay.
    fn move_relations(&self, statement: &str) -> String {
        let prefix = [format!("{}.", identifier(self.from)), format!("{}.", self.from)];
        let Some(prefix) = prefix.iter().find(|prefix| statement.contains(*prefix)) else {
            return statement.to_owned();
        };
        let mut pieces = statement.split(prefix);
        let start = pieces.next().unwrap_or_default().to_owned();
        pieces.fold(start, |text, piece| {
            let name = match piece.strip_prefix('"') {
                Some(quoted) => quoted.split('"').next(),
                None => piece.split(|c: char| !c.is_alphanumeric() && c != '_').next(),
            };
            let is_moved = name.is_some_and(|name| self.relations.contains(name));
            text + &if is_moved { format!("{}.", identifier(self.to)) } else { prefix.clone() } + piece
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_statements_are_edited_and_only_for_the_chosen_tables() {
        let tables = Tables::from(["realm".to_owned()]);
        let editor =
            Editor { from: "public", to: "new", tables: &tables, relations: ["realm"].into(), is_unlogged: false };
        let sql = "\\restrict key\nSET transaction_timeout = 0;\n-- a comment;\nCREATE TABLE public.realm (\n  name public.citext\n);\n\
                   COPY public.realm (name) FROM stdin;\npublic.realm;\n-- Table: \"x\"\n\\.\n\
                   -- Table: \"theirs\"\nCOPY public.theirs (a) FROM stdin;\n1\n\\.\n";
        let mut edited = Vec::new();
        editor.copy(&mut sql.as_bytes(), &mut edited).unwrap();
        assert_eq!(
            String::from_utf8(edited).unwrap(),
            "CREATE TABLE \"new\".realm (\n  name public.citext\n);\nCOPY \"new\".realm (name) FROM stdin;\npublic.realm;\n-- Table: \"x\"\n\\.\n"
        );
    }
}
