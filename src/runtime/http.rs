//! The operator's own HTTP endpoints.

use std::net::{Ipv6Addr, SocketAddr};

use anyhow::Context as _;
use axum::Router;
use axum::http::header::CONTENT_TYPE;
use axum::routing::get;
use tokio::net::TcpListener;

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// Serves the probes and the metrics, also on a replica that is not the leader.
pub async fn serve(
    address: SocketAddr,
    metrics: impl Fn() -> String + Clone + Send + Sync + 'static,
) -> anyhow::Result<()> {
    let listener = listen(address).await?;
    let scrape = move || std::future::ready(([(CONTENT_TYPE, OPEN_METRICS)], metrics()));
    let routes = Router::new().route("/healthz", get("ok")).route("/readyz", get("ok")).route("/metrics", get(scrape));
    Ok(axum::serve(listener, routes).await?)
}

/// An unspecified address stands for both families, or for the one that the machine has.
pub async fn listen(address: SocketAddr) -> anyhow::Result<TcpListener> {
    let both = address.ip().is_unspecified().then_some((Ipv6Addr::UNSPECIFIED, address.port()).into());
    let choices: Vec<_> = both.into_iter().chain([address]).collect();
    TcpListener::bind(&choices[..]).await.with_context(|| format!("cannot listen on {address}"))
}
