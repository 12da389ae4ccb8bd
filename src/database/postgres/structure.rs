//! What the catalog says of tables, and of what others have built on them.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::Deserialize;

use super::{Postgres, from_tables_of, identifier, literal};
use crate::database::vendor::{Area, Database, Tables};

pub type Structure = BTreeMap<String, Table>;

/// Definitions name no schema, so that those of a staged table and a live one can be compared.
#[derive(Deserialize)]
pub struct Table {
    pub name: String,
    pub owner: String,
    pub may_alter: bool,
    pub is_partitioned: bool,
    pub is_unlogged: bool,
    /// It is in a publication, or has a trigger, row security, a replica identity or a foreign key to someone else's
    /// table. Those follow the table, not its name.
    pub has_attachments: bool,
    pub columns: Vec<Column>,
    /// The columns of the primary key.
    pub key: Vec<String>,
    pub constraints: Vec<Constraint>,
    /// By name, without those of constraints.
    pub indexes: BTreeMap<String, String>,
    pub grants: Vec<Grant>,
    pub dependents: Vec<Dependent>,
    pub comment: Option<String>,
}

#[derive(Deserialize, PartialEq)]
pub struct Column {
    pub name: String,
    pub data_type: String,
    pub is_required: bool,
    pub default: Option<String>,
}

#[derive(Deserialize)]
pub struct Constraint {
    pub name: String,
    pub definition: String,
    pub is_primary: bool,
    /// For a foreign key.
    pub references: Option<String>,
    /// Someone else's view or foreign key relies on it.
    pub is_relied_on: bool,
}

#[derive(Deserialize)]
pub struct Grant {
    pub privilege: String,
    pub column: Option<String>,
    /// As SQL.
    pub grantee: String,
    pub is_grantable: bool,
}

/// Someone else's view, foreign key or function.
#[derive(Deserialize)]
pub struct Dependent {
    pub description: String,
    pub column: Option<String>,
    /// For a foreign key: its table as SQL, and each of its columns with the one that it references.
    pub foreign_key: Option<(String, Vec<(String, String)>)>,
}

impl Table {
    pub fn column(&self, name: &str) -> Option<&Column> {
        self.columns.iter().find(|column| column.name == name)
    }

    pub fn has(&self, constraint: &Constraint) -> bool {
        self.constraints.iter().any(|own| (&own.name, &own.definition) == (&constraint.name, &constraint.definition))
    }
}

pub fn read(database: &Postgres, area: Area, tables: &Tables) -> Result<Structure> {
    let schema = database.schema_of(area);
    let names = Vec::from_iter(tables.iter().map(|table| literal(table))).join(", ");
    let own = format!("select c.* {} and relname = any (array[{names}]::name[])", from_tables_of(&schema));
    let query = include_str!("structure.sql");
    let rows = database.run(&format!("set search_path = {}; with own as ({own}), {query}", identifier(&schema)))?;
    rows.lines().map(|row| Ok(serde_json::from_str(row).map(|table: Table| (table.name.clone(), table))?)).collect()
}
