//! The operator's own HTTP endpoints.

use std::net::SocketAddr;

use anyhow::Context as _;
use axum::Router;
use axum::http::header::CONTENT_TYPE;
use axum::routing::get;
use tokio::net::TcpListener;

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// A standby answers too: it is as healthy as the leader.
pub async fn serve(
    address: SocketAddr,
    metrics: impl Fn() -> String + Clone + Send + Sync + 'static,
) -> anyhow::Result<()> {
    let listener = TcpListener::bind(address).await.with_context(|| format!("cannot listen on {address}"))?;
    let scrape = move || std::future::ready(([(CONTENT_TYPE, OPEN_METRICS)], metrics()));
    let routes = Router::new().route("/healthz", get("ok")).route("/readyz", get("ok")).route("/metrics", get(scrape));
    Ok(axum::serve(listener, routes).await?)
}
