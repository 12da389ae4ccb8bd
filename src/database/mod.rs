//! The work on a database: backups, restores and rehearsals. Each is a subcommand that runs in a pod of its own, in the
//! database's image, and calls that database's own tools. None of it knows Kubernetes.

mod authorities;
mod backup;
mod catalog;
mod choice;
mod connection;
mod install;
mod mariadb;
mod postgres;
mod program;
mod rehearsal;
mod report;
mod restore;
mod retention;
mod revocations;
mod store;
mod tables;
mod vendor;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Args, Subcommand};
use tokio::signal::unix::{SignalKind, signal};

pub use self::backup::READY_FILE;
pub use self::catalog::{backup_name, time_of};
use self::connection::Connection;
pub use self::install::{INSTALL_DIRECTORY, installed_command};
use self::report::Report;
use self::store::Store;
pub use self::store::{Destination, IDENTITY_VARIABLE};

pub const WORK_DIRECTORY: &str = "/mnt/work";

/// Reads Keycloak's own variables, such as `KC_DB_URL`, to find the database.
#[derive(Args)]
pub struct DatabaseCommand {
    /// A directory for the scratch database and for downloads
    #[arg(long, env = "WORK_DIRECTORY", default_value = WORK_DIRECTORY)]
    work: PathBuf,
    /// Where the findings are written
    #[arg(long, env = "REPORT_FILE", default_value = "/dev/termination-log")]
    report: PathBuf,
    /// The instance, as NAMESPACE/NAME
    #[arg(long, env = "INSTANCE", default_value = "")]
    instance: String,
    /// Where backups are kept, as JSON
    #[arg(long, env = "BACKUP_DESTINATIONS", default_value = "[]")]
    destinations: String,
    /// This image, if the operator chose it. If the server wants another, only that is reported
    #[arg(long, env = "CHOSEN_IMAGE")]
    chosen_image: Option<String>,
    #[command(subcommand)]
    task: Task,
}

#[derive(Subcommand)]
enum Task {
    /// Copies this program into a directory, from which it runs in any image
    Install { directory: PathBuf },
    #[command(flatten)]
    Backup(backup::Task),
    #[command(flatten)]
    Restore(restore::Task),
    #[command(subcommand)]
    Rehearsal(rehearsal::Task),
}

/// What a backup or a restore works with.
struct Job {
    database: Box<dyn vendor::Database>,
    stores: Vec<Store>,
    instance: String,
    work: PathBuf,
}

impl DatabaseCommand {
    pub async fn run(self) -> ExitCode {
        let work = async {
            let mut terminated = signal(SignalKind::terminate())?;
            tokio::select! {
                outcome = tokio::task::spawn_blocking(|| self.work()) => outcome?,
                // The container ends with this process, and the database then rolls back what was under way.
                _ = terminated.recv() => std::process::exit(1),
            }
        };
        let Err(error) = work.await else { return ExitCode::SUCCESS };
        // The operator quotes what follows the last such mark.
        eprintln!(
            "ERROR: {}",
            format!("{error:#}").replace("ERROR:", "").split_whitespace().collect::<Vec<_>>().join(" ")
        );
        ExitCode::FAILURE
    }

    fn work(self) -> Result<()> {
        let mut report = Report::default();
        match &self.task {
            Task::Install { directory } => return install::run(directory),
            Task::Rehearsal(task) => task.run(&self.work, &mut report)?,
            Task::Backup(task) => self.with_job(&mut report, |job, report| task.run(job, report))?,
            Task::Restore(task) => self.with_job(&mut report, |job, report| task.run(job, report))?,
        }
        report.write(&self.report)
    }

    fn with_job(&self, report: &mut Report, task: impl FnOnce(&Job, &mut Report) -> Result<()>) -> Result<()> {
        let database = vendor::open(&Connection::from_environment()?)?;
        if let Some(chosen) = &self.chosen_image {
            let fitting = database.fitting_image()?;
            if fitting != *chosen {
                report.add("needs-image", fitting);
                return Ok(());
            }
        }
        let destinations: Vec<Destination> = serde_json::from_str(&self.destinations)?;
        let stores = destinations.into_iter().map(Store::open).collect::<Result<_>>()?;
        task(&Job { database, stores, instance: self.instance.clone(), work: self.work.clone() }, report)
    }
}
