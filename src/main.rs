use std::process::ExitCode;

use anyhow::anyhow;
use clap::error::ErrorKind;
use clap::{CommandFactory, Parser, Subcommand};
use keycloak_operator::cli::plugin;
use keycloak_operator::{DatabaseCommand, HoldCommand, Settings, cli};

/// Runs Keycloak on Kubernetes, upgrades it safely, and keeps realms and clients in step with Git.
///
/// With no command it runs the operator. Outside a cluster it uses the current kubeconfig.
#[derive(Parser)]
#[command(version)]
struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    settings: Settings,
    #[command(flatten)]
    cluster: cli::ClusterFlags,
}

#[derive(Subcommand)]
enum Command {
    Status(cli::StatusCommand),
    Export(cli::ExportCommand),
    Plan(cli::PlanCommand),
    #[command(hide = true)]
    Hold(HoldCommand),
    #[command(hide = true)]
    Database(DatabaseCommand),
    /// Prints a script that completes this command in a shell.
    Completions {
        shell: clap_complete::Shell,
    },
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    if plugin::is_called(plugin::COMPLETER) {
        let words = Vec::from_iter(std::env::args().skip(1));
        println!("{}", plugin::complete(Arguments::command(), &words).join("\n"));
        return ExitCode::SUCCESS;
    }
    let Arguments { command, settings, cluster } = match Arguments::try_parse() {
        Ok(arguments) => arguments,
        Err(help) if matches!(help.kind(), ErrorKind::DisplayHelp | ErrorKind::DisplayVersion) => help.exit(),
        // clap would exit with 2, which from `plan` means that there are changes.
        Err(error) => return error.print().map_or(ExitCode::FAILURE, |()| ExitCode::FAILURE),
    };
    let outcome = match command {
        None if plugin::is_called(plugin::PLUGIN) => Err(anyhow!("name a command: status, plan or export. See --help")),
        None if cluster != cli::ClusterFlags::default() => Err(anyhow!(
            "kubectl's flags are for the commands. The operator itself reads KUBECONFIG and WATCH_NAMESPACES"
        )),
        None => keycloak_operator::run(settings).await.map(|()| ExitCode::SUCCESS),
        Some(Command::Status(status)) => status.run(&cluster).await,
        Some(Command::Export(export)) => export.run(&cluster).await.map(|()| ExitCode::SUCCESS),
        Some(Command::Plan(plan)) => Box::pin(plan.run(settings, &cluster)).await,
        Some(Command::Hold(hold)) => hold.run().await.map(|()| ExitCode::SUCCESS),
        Some(Command::Database(database)) => Ok(database.run().await),
        Some(Command::Completions { shell }) => {
            clap_complete::generate(shell, &mut Arguments::command(), env!("CARGO_BIN_NAME"), &mut std::io::stdout());
            Ok(ExitCode::SUCCESS)
        }
    };
    outcome.unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    })
}
