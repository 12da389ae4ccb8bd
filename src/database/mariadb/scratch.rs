//! A MariaDB server of our own, for verifying a backup and for a rehearsal.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};

use super::{Mariadb, identifier};
use crate::database::program;
use crate::database::vendor::{Database, Scratch};

fn with_files(program: &str, directory: &Path) -> Command {
    let (mut command, directory) = (program::command(program), directory.display());
    command.args(["--no-defaults".into(), format!("--datadir={directory}/data"), format!("--tmpdir={directory}")]);
    command
}

fn socket(directory: &Path) -> String {
    format!("--socket={}/socket", directory.display())
}

pub fn server(directory: &Path, port: Option<u16>) -> Command {
    let mut server = with_files("mariadbd", directory);
    server.arg(socket(directory)).args(["--skip-grant-tables", "--max-allowed-packet=1G"]);
    match port {
        Some(port) => server.args(["--bind-address=127.0.0.1", &format!("--port={port}")]),
        // A server that only verifies a backup needs no durability.
        None => server.args(["--skip-networking", "--innodb-flush-log-at-trx-commit=0", "--debug-no-sync"]),
    };
    server
}

pub fn create(live: &Mariadb, directory: &Path) -> Result<Scratch> {
    let mut install = with_files("mariadb-install-db", directory);
    install.args(["--auth-root-authentication-method=normal", "--skip-name-resolve", "--skip-test-db"]);
    program::output(&mut install, "").context("cannot make a scratch database")?;

    let named = |name: &str| Mariadb {
        login: vec![socket(directory), "--user=root".into()],
        password: String::new(),
        database: name.into(),
    };
    let system = named("mysql");
    let server = Scratch::start_server(server(directory, None), || system.run("select 1;").is_ok())?;
    // A migration's new tables get the database's collation.
    let collation = live.run("select @@collation_database;")?;
    system.run(&format!("create database {} collate {};", identifier(&live.database), collation.trim()))?;
    let mut shutdown = system.shell();
    shutdown.arg("--execute=shutdown");
    Ok(Scratch { database: Box::new(named(&live.database)), name: live.database.clone(), server, shutdown })
}
