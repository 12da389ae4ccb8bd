//! Puts the staged tables in place of the live ones, in one transaction.
//!
//! A table is moved to another schema, which takes no time. But views, foreign keys and publications would go with it.
//! So a table that others have built on stays, and gets the rows and the columns of the staged one.

use std::collections::BTreeSet;

use anyhow::Result;

use super::structure::{self, Structure, Table};
use super::{Postgres, identifier, literal, load, qualified};
use crate::database::vendor::{Area, Database, Tables};

struct Swap<'a> {
    live: Structure,
    staged: Structure,
    database: &'a Postgres,
}

pub fn obstacles(database: &Postgres, live: &Tables) -> Result<Vec<String>> {
    let swap = Swap::read(database, live)?;
    let mut obstacles = swap.obstacles_in_structure();
    if obstacles.is_empty() {
        obstacles.extend(swap.orphaned_rows()?);
    }
    let may_not_create = format!(
        "from pg_namespace where nspname = {} and not has_schema_privilege(oid, 'create')",
        literal(&database.schema)
    );
    if <dyn Database>::count(database, &may_not_create)? > 0 {
        obstacles.insert(format!("the login lacks the right CREATE on the schema {}", database.schema));
    }
    Ok(obstacles.into_iter().collect())
}

pub fn run(database: &Postgres, live: &Tables, aside: &str) -> Result<()> {
    let statements = Swap::read(database, live)?.statements(aside, load::publishes_all_tables(database)?);
    database.run(&format!("begin;\n{};\ncommit;", statements.join(";\n"))).map(drop)
}

impl<'a> Swap<'a> {
    fn read(database: &'a Postgres, live: &Tables) -> Result<Self> {
        let staged = structure::read(database, Area::Staged, &database.tables(Area::Staged)?)?;
        Ok(Self { live: structure::read(database, Area::Live, live)?, staged, database })
    }

    fn stays(&self, table: &str) -> bool {
        let is_built_on = |live: &Table| live.has_attachments || !live.dependents.is_empty();
        self.staged.contains_key(table) && self.live.get(table).is_some_and(is_built_on)
    }

    fn obstacles_in_structure(&self) -> BTreeSet<String> {
        let partitioned = self.live.values().chain(self.staged.values()).filter(|table| table.is_partitioned);
        let mut obstacles: BTreeSet<_> =
            partitioned.map(|it| format!("the table {} is partitioned", it.name)).collect();
        for (name, live) in &self.live {
            obstacles.extend((!live.may_alter).then(|| format!("the login is not the tables' owner, {}", live.owner)));
            let staged = self.staged.get(name);
            for dependent in &live.dependents {
                let data_type = |table: &'_ Table, column: &str| table.column(column).map(|it| it.data_type.clone());
                let lost = match (staged, &dependent.column) {
                    (None, _) => format!("the table {name}"),
                    (Some(staged), Some(it)) if data_type(staged, it) != data_type(live, it) => {
                        format!("the column {name}.{it}")
                    }
                    _ => continue,
                };
                obstacles.insert(format!(
                    "{} needs {lost}, which the backup lacks or has in another form",
                    dependent.description
                ));
            }
            let lost =
                live.constraints.iter().filter(|it| it.is_relied_on && staged.is_some_and(|staged| !staged.has(it)));
            obstacles.extend(
                lost.map(|it| {
                    format!("a view or a foreign key needs the constraint {}, which the backup lacks", it.name)
                }),
            );
        }
        obstacles
    }

    /// Finds rows in others' tables that reference rows the backup lacks. The swap would fail, or delete them too.
    fn orphaned_rows(&self) -> Result<BTreeSet<String>> {
        let mut obstacles = BTreeSet::new();
        for (name, live) in &self.live {
            for (theirs, pairs) in live.dependents.iter().filter_map(|dependent| dependent.foreign_key.as_ref()) {
                let pairs = Vec::from_iter(pairs.iter().map(|(their, our)| (identifier(their), identifier(our))));
                let is_set = join(pairs.iter().map(|(their, _)| format!("t.{their} is not null")), " and ");
                let matches = join(pairs.iter().map(|(their, our)| format!("t.{their} = s.{our}")), " and ");
                let staged = self.database.quote(Area::Staged, name);
                let orphans =
                    format!("from {theirs} t where {is_set} and not exists (select from {staged} s where {matches})");
                let count = <dyn Database>::count(self.database, &orphans)?;
                obstacles.extend(
                    (count > 0)
                        .then(|| format!("{count} rows of {theirs} reference rows of {name} that the backup lacks")),
                );
            }
        }
        Ok(obstacles)
    }

    fn statements(&self, aside: &str, is_unlogged: bool) -> Vec<String> {
        let (schema, staging) = (identifier(&self.database.schema), identifier(&self.database.schema_of(Area::Staged)));
        let [live, staged] = [Area::Live, Area::Staged].map(|area| move |name: &str| self.database.quote(area, name));
        let mut statements = vec![
            format!("create schema if not exists {schema}"),
            format!("set local search_path = {schema}"),
            Postgres::create_own_schema(aside),
        ];
        statements.extend(self.live.keys().map(|name| format!("lock table {}", live(name))));

        // A foreign key between a table that stays and one that moves would end up across schemas.
        let mut foreign_keys = Vec::new();
        for (area, tables) in [(Area::Live, &self.live), (Area::Staged, &self.staged)] {
            for (name, table) in tables {
                let is_in_the_way = |to: &String| table.is_unlogged || self.stays(name) || self.stays(to);
                for key in table.constraints.iter().filter(|it| it.references.as_ref().is_some_and(is_in_the_way)) {
                    let constraint = identifier(&key.name);
                    statements
                        .push(format!("alter table {} drop constraint {constraint}", self.database.quote(area, name)));
                    if matches!(area, Area::Staged) {
                        foreign_keys.push(format!(
                            "alter table {} add constraint {constraint} {}",
                            live(name),
                            key.definition
                        ));
                    }
                }
            }
        }
        for name in self.live.keys().filter(|name| !self.stays(name)) {
            statements.push(format!("alter table {} set schema {}", live(name), identifier(aside)));
        }
        for (name, new) in &self.staged {
            let old = self.live.get(name);
            if let Some(old) = old.filter(|_| self.stays(name)) {
                let unlogged = if is_unlogged { "unlogged" } else { "" };
                statements.push(format!("create {unlogged} table {} as table {}", qualified(aside, name), live(name)));
                statements.extend(refill(old, new, &live(name), &staged(name)));
                statements.push(format!("drop table {}", staged(name)));
            } else {
                statements.extend(new.is_unlogged.then(|| format!("alter table {} set logged", staged(name))));
                statements.push(format!("alter table {} set schema {schema}", staged(name)));
                let owner = old.or(self.live.get("migration_model")).map(|it| &it.owner).filter(|it| **it != new.owner);
                statements
                    .extend(owner.map(|owner| format!("alter table {} owner to {}", live(name), identifier(owner))));
                statements.extend(old.into_iter().flat_map(|old| keep_grants(old, new, &live(name))));
            }
        }
        statements.extend(foreign_keys);
        statements.push(format!("drop schema {staging}"));
        statements
    }
}

fn join(items: impl Iterator<Item = String>, separator: &str) -> String {
    Vec::from_iter(items).join(separator)
}

fn keep_grants(old: &Table, new: &Table, table: &str) -> Vec<String> {
    let by_default = new.grants.iter().map(|grant| format!("revoke all on {table} from {}", grant.grantee));
    let kept = old.grants.iter().filter(|grant| grant.column.as_ref().is_none_or(|it| new.column(it).is_some()));
    let kept = kept.map(|grant| {
        let column = grant.column.as_ref().map(|column| format!("({})", identifier(column))).unwrap_or_default();
        let option = if grant.is_grantable { "with grant option" } else { "" };
        format!("grant {} {column} on {table} to {} {option}", grant.privilege, grant.grantee)
    });
    by_default.chain(kept).collect()
}

/// Makes the table `live` equal to `staged`, but for its foreign keys.
fn refill(old: &Table, new: &Table, live: &str, staged: &str) -> Vec<String> {
    let alter = |change: String| format!("alter table {live} {change}");
    // Drop other constraints for now: while rows change one by one, two may have the same value.
    let is_kept = |it: &structure::Constraint| (it.is_primary || it.is_relied_on) && new.has(it);
    let (mut before, mut after) = (Vec::new(), Vec::new());
    for constraint in old.constraints.iter().filter(|it| it.references.is_none() && !is_kept(it)) {
        before.push(alter(format!("drop constraint {}", identifier(&constraint.name))));
    }
    for constraint in new.constraints.iter().filter(|it| it.references.is_none()) {
        if !old.constraints.iter().any(|it| it.name == constraint.name && is_kept(it)) {
            after.push(alter(format!("add constraint {} {}", identifier(&constraint.name), constraint.definition)));
        }
    }
    let differs = |name: &String| old.indexes.get(name) != new.indexes.get(name);
    before
        .extend(old.indexes.keys().filter(|name| differs(name)).map(|name| format!("drop index {}", identifier(name))));
    after.extend(new.indexes.iter().filter(|(name, _)| differs(name)).map(|(_, definition)| definition.clone()));

    let dropped = old.columns.iter().filter(|column| new.column(&column.name).is_none());
    before.extend(dropped.map(|column| alter(format!("drop column {}", identifier(&column.name)))));
    for column in new.columns.iter().filter(|column| old.column(&column.name) != Some(column)) {
        let (name, data_type) = (identifier(&column.name), &column.data_type);
        match old.column(&column.name) {
            None => before.push(alter(format!("add column {name} {data_type}"))),
            Some(old) => {
                before.push(alter(format!("alter {name} drop not null, alter {name} drop default")));
                let retype = format!("alter {name} type {data_type} using {name}::text::{data_type}");
                before.extend((old.data_type != *data_type).then(|| alter(retype)));
            }
        }
        after.extend(column.default.as_ref().map(|default| alter(format!("alter {name} set default {default}"))));
        after.extend(column.is_required.then(|| alter(format!("alter {name} set not null"))));
    }
    after.extend(new.comment.as_ref().map(|comment| format!("comment on table {live} is {}", literal(comment))));
    [before, copy_rows(old, new, live, staged), after].concat()
}

/// Only rows that differ are written, so that triggers and subscribers see what has changed.
fn copy_rows(old: &Table, new: &Table, live: &str, staged: &str) -> Vec<String> {
    let columns = |of: &str| join(new.columns.iter().map(|column| format!("{of}{}", identifier(&column.name))), ", ");
    let insert = format!("insert into {live} ({}) select {} from {staged} s", columns(""), columns("s."));
    if new.key.is_empty() || old.key != new.key {
        return vec![format!("truncate {live}"), insert];
    }
    let same_key = join(new.key.iter().map(|column| format!("l.{0} = s.{0}", identifier(column))), " and ");
    let (all, theirs, ours) = (columns(""), columns("s."), columns("l."));
    vec![
        format!("delete from {live} l where not exists (select from {staged} s where {same_key})"),
        format!(
            "update {live} l set ({all}) = row({theirs}) from {staged} s where {same_key} and row({ours})::text <> row({theirs})::text"
        ),
        format!("{insert} where not exists (select from {live} l where {same_key})"),
    ]
}
