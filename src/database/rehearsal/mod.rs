//! A rehearsal, in four containers of one pod that share the work directory: one copies the database, one serves the
//! copy, one runs the new Keycloak on it, and the last judges what that did.

mod realms;
mod seal;
mod server;
mod verdict;

use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use clap::Subcommand;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::connection::Connection;
use super::report::Report;
use super::restore::{self, REPLACED};
use super::tables;
use super::vendor::{self, Area, Dump, Tables};

const COPY_PORT: u16 = 54321;
const COPY_USER: &str = "keycloak";
const COPY_FILE: &str = "copy.json";
const ANSWERS_FILE: &str = "answers.json";

#[derive(Subcommand)]
pub enum Task {
    /// Copies Keycloak's tables into a scratch database
    Copy,
    /// Serves the copy on the loopback address
    ServeCopy,
    /// Lets Keycloak migrate the copy, starts it, and notes its answers
    RunKeycloak {
        /// The option http-relative-path
        #[arg(long, default_value = "")]
        path: String,
        /// The command that runs kc.sh, then --, then the server's arguments
        #[arg(last = true)]
        command: Vec<String>,
    },
    /// Compares those answers with what the realms need
    Judge,
}

#[derive(Deserialize, Serialize)]
struct Copy {
    url: String,
    /// As they were before the migration.
    keys: Vec<realms::KeyProvider>,
}

impl Task {
    pub(super) fn run(&self, work: &Path, report: &mut Report) -> Result<()> {
        let copy = || read::<Copy>(work, COPY_FILE);
        match self {
            Self::Copy => write(work, COPY_FILE, &make_copy(work)?),
            Self::ServeCopy => {
                let mut server = vendor::server_command(Connection::parse(&copy()?.url)?.vendor, work, Some(COPY_PORT));
                Err(server.exec()).context("cannot serve the copy")
            }
            Self::RunKeycloak { path, command } => {
                write(work, ANSWERS_FILE, &server::run(&copy()?.url, path, command)?)
            }
            Self::Judge => {
                let (copy, answers) = (copy()?, read::<server::Answers>(work, ANSWERS_FILE)?);
                let mut connection = Connection::parse(&copy.url)?;
                connection.parameters.insert("user".into(), COPY_USER.into());
                let faults = verdict::faults(&realms::needs(&*vendor::open(&connection)?)?, &copy.keys, &answers);
                ensure!(faults.is_empty(), faults.join(" "));
                report.add("migration-seconds", answers.migration_seconds);
                Ok(())
            }
        }
    }
}

fn make_copy(work: &Path) -> Result<Copy> {
    let connection = Connection::from_environment()?;
    let live = vendor::open(&connection)?;
    let scratch = live.scratch(work)?;
    let (copy, mut keys) = (&*scratch.database, Vec::new());
    if !tables::live(&*live)?.is_empty() {
        let dump = Dump { file: work.join("dump"), changes: None };
        let contents = live.dump(true, &mut File::create(&dump.file)?)?.contents();
        restore::stage(copy, &dump, Some(&contents)).context("the database cannot be copied")?;
        copy.swap(&Tables::new(), REPLACED)?;
        fs::remove_file(dump.file)?;
        // The pod speaks plain HTTP to itself. A mail relay may run beside it, where the seal is weakest.
        for sql in ["update @live.realm set ssl_required = 'NONE';", "delete from @live.realm_smtp_config;"] {
            if copy.has_tables_of(sql, &copy.tables(Area::Live)?, &Tables::new()) {
                copy.run(&copy.expand(sql))?;
            }
        }
        keys = realms::key_providers(copy)?;
    }
    let url = format!("{}//127.0.0.1:{COPY_PORT}/{}", connection.scheme, scratch.name);
    scratch.stop().map(|()| Copy { url, keys })
}

fn read<T: DeserializeOwned>(work: &Path, file: &str) -> Result<T> {
    Ok(serde_json::from_slice(&fs::read(work.join(file)).with_context(|| format!("cannot read {file}"))?)?)
}

fn write(work: &Path, file: &str, value: &impl Serialize) -> Result<()> {
    Ok(fs::write(work.join(file), serde_json::to_vec(value)?)?)
}
