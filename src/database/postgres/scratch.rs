//! A PostgreSQL server of our own, for verifying a backup and for a rehearsal.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};

use super::{Postgres, identifier};
use crate::database::program;
use crate::database::vendor::{Database, Scratch};

const USER: &str = "keycloak";
const NAME: &str = "postgres";

pub fn server(directory: &Path, port: Option<u16>) -> Command {
    let mut server = program::command("postgres");
    server.arg("-D").arg(directory.join("data")).arg("-k").arg(directory);
    match port {
        Some(port) => server.args(["-h", "127.0.0.1", "-p", &port.to_string()]),
        // A server that is only filled needs no durability.
        None => server.args(["-h", "", "-c", "fsync=off", "-c", "full_page_writes=off", "-c", "autovacuum=off"]),
    };
    server
}

pub fn create(live: &Postgres, directory: &Path) -> Result<Scratch> {
    let data = directory.join("data");
    let mut initdb = program::command("initdb");
    initdb.arg("-D").arg(&data).args([
        "--username",
        USER,
        "--auth=trust",
        "--encoding=UTF8",
        "--locale=C",
        "--no-sync",
    ]);
    name_the_user(&mut initdb, directory)?;
    program::output(&mut initdb, "").context("cannot make a scratch database")?;

    let variables = [("PGHOST", &*directory.display().to_string()), ("PGUSER", USER), ("PGDATABASE", NAME)]
        .map(|(name, value)| (name.to_owned(), value.to_owned()));
    let database = Postgres { variables: variables.into(), schema: live.schema.clone() };
    let server = Scratch::start_server(server(directory, None), || database.run("select;").is_ok())?;
    // In another schema Keycloak would find no tables, and make new ones.
    let schema = identifier(&live.schema);
    database
        .run(&format!("create schema if not exists {schema}; alter database {NAME} set search_path to {schema};"))?;
    add_extensions(live, &database)?;
    let mut shutdown = program::command("pg_ctl");
    shutdown.args(["stop", "--mode=fast", "--no-wait", "-D"]).arg(data);
    Ok(Scratch { database: Box::new(database), name: NAME.into(), server, shutdown })
}

/// `initdb` needs a name for its user id. The official images have this library for that.
fn name_the_user(initdb: &mut Command, directory: &Path) -> Result<()> {
    let (passwd, group) = (directory.join("passwd"), directory.join("group"));
    fs::write(&group, "root:x:0:\n")?;
    let id = fs::metadata(&group)?.uid();
    if !fs::read_to_string("/etc/passwd").unwrap_or_default().contains(&format!(":x:{id}:")) {
        fs::write(&passwd, format!("postgres:x:{id}:0::/:/bin/sh\n"))?;
        initdb.env("LD_PRELOAD", "libnss_wrapper.so").env("NSS_WRAPPER_PASSWD", passwd).env("NSS_WRAPPER_GROUP", group);
    }
    Ok(())
}

/// Installs the live database's extensions. One that this image lacks is skipped: Keycloak rarely needs it.
fn add_extensions(live: &dyn Database, scratch: &Postgres) -> Result<()> {
    let installed = "from pg_extension e join pg_namespace n on n.oid = e.extnamespace order by e.oid";
    for (name, schema) in live.select::<(String, String)>("extname, nspname", installed)? {
        let (name, schema) = (identifier(&name), identifier(&schema));
        let create_schema =
            if schema.starts_with("\"pg_") { "".into() } else { format!("create schema if not exists {schema};") };
        if scratch.run(&format!("{create_schema} create extension if not exists {name} schema {schema};")).is_err() {
            println!("The copy goes without the extension {name}, which this image cannot load.");
        }
    }
    Ok(())
}
