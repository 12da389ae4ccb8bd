//! The controllers, and the process around them: logs, probes and leadership.

pub mod instance;
pub mod realm;
mod scrape;

use std::io::IsTerminal;

use anyhow::Context as _;
use tokio::signal::unix::{SignalKind, signal};
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use self::realm::Realms;
use crate::runtime::lease::Election;
use crate::runtime::metrics::METRICS;
use crate::runtime::queue::{Task, Worker};
use crate::runtime::secrets;
use crate::runtime::settings::{LogFormat, Settings};
use crate::runtime::{Context, http};

pub async fn run(settings: Settings) -> anyhow::Result<()> {
    start_logging(&settings);
    let mut terminate = signal(SignalKind::terminate())?;
    let client = kube::Client::try_default().await.context("cannot find a cluster: set KUBECONFIG, or run in a pod")?;
    tracing::info!(version = env!("CARGO_PKG_VERSION"), ?settings, "starting");

    let mut election = settings.leader_election.then(|| Election::new(client.clone()));
    let (context, worker) = Context::new(settings, client);
    // Both last as long as the process, and the HTTP server's tasks read them.
    let context = &*Box::leak(Box::new(context));
    let realms = &*Box::leak(Box::new(Realms::new(context)));
    let probes = http::serve(context.settings.http_address, || scrape::render(realms));
    let work = Box::pin(work(context, realms, worker));
    let lead = async {
        match &mut election {
            Some(election) => election.lead(work).await,
            None => {
                work.await;
                Ok(())
            }
        }
    };
    // A reconcile can safely be cut off at any write, so there is no graceful shutdown to wait for.
    tokio::select! {
        outcome = lead => outcome?,
        outcome = probes => outcome?,
        _ = terminate.recv() => {}
        _ = tokio::signal::ctrl_c() => {}
    }
    tracing::info!("stopping");
    if let Some(election) = election {
        election.resign().await;
    }
    Ok(())
}

/// The controllers alone, until the future is dropped. Tests run them so, in their own process.
pub async fn run_controllers(settings: Settings, client: kube::Client) {
    let (context, worker) = Context::new(settings, client);
    work(&context, &Realms::new(&context), worker).await;
}

async fn work(context: &Context, realms: &Realms<'_>, worker: Worker) {
    METRICS.leader.set(1);
    let tasks = worker.run(async |task| match task {
        Task::Instance(key) => METRICS.time_reconcile("instance", instance::reconcile(context, &key)).await,
        Task::Realm(key) => METRICS.time_reconcile("realm", Box::pin(realms.reconcile(&key))).await,
        Task::Overtake(key) => realms.overtake(&key).await,
        Task::DriftCheck(key) => realms.check_drift(&key).await,
    });
    tokio::join!(tasks, secrets::follow(context), instance::follow(context), realms.follow());
}

fn start_logging(settings: &Settings) {
    // The libraries' debug output can hold request bodies.
    let levels = Targets::new().with_default(Level::ERROR).with_target(env!("CARGO_CRATE_NAME"), settings.log_level);
    let lines = tracing_subscriber::fmt::layer().with_target(false);
    let lines = match settings.log_format {
        LogFormat::Json => lines.json().flatten_event(true).boxed(),
        LogFormat::Text => lines.with_ansi(std::io::stdout().is_terminal()).boxed(),
    };
    tracing_subscriber::registry().with(lines.with_filter(levels)).init();
}
