//! The operator's own HTTP endpoints.

use std::net::SocketAddr;

use anyhow::Context as _;
use axum::Router;
use axum::routing::get;
use tokio::net::TcpListener;

/// A standby answers too: it is as healthy as the leader.
pub async fn serve(address: SocketAddr) -> anyhow::Result<()> {
    let listener = TcpListener::bind(address).await.with_context(|| format!("cannot listen on {address}"))?;
    let routes = Router::new().route("/healthz", get("ok")).route("/readyz", get("ok"));
    Ok(axum::serve(listener, routes).await?)
}
