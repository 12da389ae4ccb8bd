//! The operator's controllers in the test's own process, with the rights that the chart gives them.

use std::sync::Arc;
use std::thread::JoinHandle;

use clap::Parser;
use keycloak_operator::Settings;
use parking_lot::Mutex;
use tokio::sync::oneshot;
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::prelude::*;

use super::*;

/// They stop when this is dropped.
pub struct Controllers {
    stop: Option<oneshot::Sender<()>>,
    thread: Option<JoinHandle<()>>,
}

#[derive(Clone, Default)]
pub struct Log(Arc<Mutex<Vec<u8>>>);

impl Controllers {
    /// `flags` are those of the operator's command line.
    pub fn start(flags: &str, log: &Log) -> Self {
        #[derive(Parser)]
        #[command(args_override_self = true)]
        struct Arguments {
            #[command(flatten)]
            settings: Settings,
        }
        let Arguments { settings } = Arguments::parse_from(words(&format!("keycloak-operator {flags}")));
        let token = run("kubectl", &words("-n keycloak-operator create token keycloak-operator --duration 3h"));
        let ((stop, stopped), log) = (oneshot::channel(), log.clone());
        let work = async move || {
            let mut config = kube::Config::infer().await.unwrap();
            config.auth_info = kube::config::AuthInfo { token: Some(token.trim().into()), ..Default::default() };
            tokio::select! {
                () = Box::pin(keycloak_operator::run_controllers(settings, config.try_into().unwrap())) => {}
                _ = stopped => {}
            }
        };
        let run = move || {
            let lines =
                tracing_subscriber::fmt::layer().with_ansi(false).with_target(false).with_writer(move || log.clone());
            let lines = lines.with_filter(Targets::new().with_target("keycloak_operator", LevelFilter::INFO));
            let _logging = tracing_subscriber::registry().with(lines).set_default();
            tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(work());
        };
        // As much as the operator's own thread has.
        let thread = std::thread::Builder::new().stack_size(8 << 20).spawn(run).unwrap();
        Self { stop: Some(stop), thread: Some(thread) }
    }
}

impl Drop for Controllers {
    fn drop(&mut self) {
        self.stop.take();
        let _ = self.thread.take().map(JoinHandle::join);
    }
}

impl Log {
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.0.lock()).into_owned()
    }
}

impl std::io::Write for Log {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.0.lock().write(bytes)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}
