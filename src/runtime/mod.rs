//! What every controller stands on: settings, the queue, watches, Secrets, leadership and probes.

pub mod cache;
pub mod cluster;
pub mod gate;
pub mod http;
pub mod lease;
pub mod metrics;
pub mod queue;
pub mod secrets;
pub mod settings;
pub mod watch;

use crate::keycloak::Servers;

/// What every reconcile can reach.
pub struct Context {
    pub settings: settings::Settings,
    pub cluster: cluster::Cluster,
    pub secrets: secrets::Secrets,
    pub servers: Servers,
    pub queue: queue::Queue,
    token_issuer: tokio::sync::OnceCell<String>,
}

impl Context {
    pub fn new(settings: settings::Settings, client: kube::Client) -> (Self, queue::Worker) {
        let ((queue, worker), cluster) = (queue::Queue::new(), cluster::Cluster(client));
        let secrets = secrets::Secrets::new(cluster.clone(), queue.clone());
        let servers = Servers::new(|method, result| metrics::METRICS.count_keycloak_request(method, result));
        (Self { settings, cluster, secrets, servers, queue, token_issuer: Default::default() }, worker)
    }

    /// The `iss` of the tokens of this cluster's ServiceAccounts.
    pub async fn token_issuer(&self) -> kube::Result<&str> {
        #[derive(serde::Deserialize)]
        struct Discovery {
            issuer: String,
        }
        let read = async || {
            let request = kube::core::Request::new("/.well-known").get("openid-configuration", &Default::default());
            let discovery: Discovery = self.cluster.0.request(request.map_err(kube::Error::BuildRequest)?).await?;
            Ok(discovery.issuer)
        };
        self.token_issuer.get_or_try_init(read).await.map(String::as_str)
    }
}
