//! The operator's settings, read once at start.

use std::net::SocketAddr;
use std::time::Duration;

use clap::{ArgAction, Args, ValueEnum};

#[derive(Args, Clone, Debug)]
pub struct Settings {
    /// Do no work on KeycloakInstances
    #[arg(long, env = "RECONCILE_PAUSE_KEYCLOAK", value_name = "BOOL", action = ArgAction::Set)]
    #[arg(default_value = "false", num_args = 0..=1, default_missing_value = "true")]
    pub pause_keycloak: bool,

    /// Do no work on KeycloakRealms, except deleting them
    #[arg(long, env = "RECONCILE_PAUSE_REALMS", value_name = "BOOL", action = ArgAction::Set)]
    #[arg(default_value = "false", num_args = 0..=1, default_missing_value = "true")]
    pub pause_realms: bool,

    /// Do no work on KeycloakClients, except deleting them
    #[arg(long, env = "RECONCILE_PAUSE_CLIENTS", value_name = "BOOL", action = ArgAction::Set)]
    #[arg(default_value = "false", num_args = 0..=1, default_missing_value = "true")]
    pub pause_clients: bool,

    /// What the status of a paused resource says
    #[arg(long, env = "RECONCILE_PAUSE_MESSAGE", value_name = "TEXT")]
    #[arg(default_value = "Reconciliation paused by operator configuration")]
    pub pause_message: String,

    /// The longest random delay before a reconcile
    #[arg(long, env = "RECONCILE_JITTER", value_name = "DURATION", default_value = "0s")]
    #[arg(value_parser = |text: &str| duration_from(Duration::ZERO, text))]
    pub jitter: Duration,

    /// How often every realm is compared with Keycloak
    #[arg(long, env = "DRIFT_INTERVAL", value_name = "DURATION", default_value = "60s")]
    #[arg(value_parser = |text: &str| duration_from(Duration::from_secs(1), text))]
    pub drift_interval: Duration,

    /// Work only while holding the Lease `keycloak-operator`, in the operator's own namespace
    #[arg(long, env = "LEADER_ELECTION", value_name = "BOOL", action = ArgAction::Set)]
    #[arg(default_value = "true", num_args = 0..=1, default_missing_value = "true")]
    pub leader_election: bool,

    /// The namespaces to serve, separated by commas [default: all]
    #[arg(long, env = "WATCH_NAMESPACES", value_name = "NAMES", default_value = "", hide_default_value = true)]
    pub watch_namespaces: Namespaces,

    /// Where probes and metrics are served. 0.0.0.0 includes IPv6
    #[arg(long, env = "HTTP_ADDRESS", value_name = "IP:PORT", default_value = "0.0.0.0:8080")]
    pub http_address: SocketAddr,

    /// The operator's own image, for the pods that hold requests, back up, restore and rehearse
    #[arg(long, env = "HOLDER_IMAGE", value_name = "IMAGE")]
    pub holder_image: Option<String>,

    /// Give pods no user or group id, since the cluster assigns them, as OpenShift does
    #[arg(long, env = "ASSIGNED_USER_IDS", value_name = "BOOL", action = ArgAction::Set)]
    #[arg(default_value = "false", num_args = 0..=1, default_missing_value = "true")]
    pub assigned_user_ids: bool,

    /// The least severe level that is logged
    #[arg(long, env = "LOG_LEVEL", value_name = "LEVEL", default_value = "info")]
    pub log_level: tracing::Level,

    /// How log lines are written
    #[arg(long, env = "LOG_FORMAT", value_name = "FORMAT", default_value = "json")]
    pub log_format: LogFormat,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum LogFormat {
    Json,
    Text,
}

/// Empty for all.
#[derive(Clone, Debug, PartialEq)]
pub struct Namespaces(pub Vec<String>);

impl Namespaces {
    pub fn include(&self, namespace: &str) -> bool {
        self.0.is_empty() || self.0.iter().any(|name| name == namespace)
    }
}

impl std::str::FromStr for Namespaces {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut names: Vec<String> = text.split(',').map(str::trim).filter(|n| !n.is_empty()).map(Into::into).collect();
        names.sort();
        names.dedup();
        let valid = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
        match names.iter().find(|name| !name.chars().all(valid)) {
            Some(name) => {
                Err(format!("{name:?} is not a namespace; separate names with commas, or leave it empty for all"))
            }
            None => Ok(Self(names)),
        }
    }
}

fn duration_from(least: Duration, text: &str) -> Result<Duration, String> {
    let duration = humantime::parse_duration(text).map_err(|error| format!("{error}; write it like 30s or 5m"))?;
    let allowed = least..=Duration::from_hours(24);
    allowed.contains(&duration).then_some(duration).ok_or_else(|| format!("write between {}s and 24h", least.as_secs()))
}
