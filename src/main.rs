use std::process::ExitCode;

use clap::Parser;
use keycloak_operator::Settings;

/// Runs Keycloak on Kubernetes, upgrades it safely, and keeps realms and clients in step with Git.
///
/// Outside a cluster it uses the current kubeconfig.
#[derive(Parser)]
#[command(version)]
struct Arguments {
    #[command(flatten)]
    settings: Settings,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let arguments = Arguments::parse();
    match keycloak_operator::run(arguments.settings).await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
