//! Reaches Keycloak through the API server, as `kubectl port-forward` does. Keycloak sees the caller as `localhost`.

use std::net::SocketAddr;

use anyhow::Context as _;
use k8s_openapi::api::core::v1::Pod;
use kube::api::ListParams;
use kube::{Api, ResourceExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;

use super::diagnosis::is_ready;
use super::render::server_in;

/// A local address that leads to `port` of a ready server, until the tasks are dropped.
pub async fn open(pods: Api<Pod>, selector: String, port: u16) -> anyhow::Result<(SocketAddr, JoinSet<()>)> {
    let serves = |pod: &&Pod| {
        is_ready(pod) && pod.metadata.deletion_timestamp.is_none() && server_in(pod.spec.as_ref()).is_some()
    };
    let listed = pods.list(&ListParams::default().labels(&selector)).await?;
    let pod = listed.iter().find(serves).context("the instance has no ready pod")?.name_any();
    let (listener, mut tasks) = (TcpListener::bind("127.0.0.1:0").await?, JoinSet::new());
    let address = listener.local_addr()?;
    tasks.spawn(async move {
        let mut connections = JoinSet::new();
        while let Ok((stream, _)) = listener.accept().await {
            connections.spawn(carry(pods.clone(), pod.clone(), port, stream));
        }
    });
    Ok((address, tasks))
}

async fn carry(pods: Api<Pod>, pod: String, port: u16, mut local: TcpStream) {
    match pods.portforward(&pod, &[port]).await.map(|mut forwarder| forwarder.take_stream(port)) {
        // Ignore an error here: the request that uses the connection reports it.
        Ok(Some(mut remote)) => drop(tokio::io::copy_bidirectional(&mut local, &mut remote).await),
        Ok(None) => {}
        Err(error) => eprintln!("error: cannot forward a port to the pod {pod}: {error}"),
    }
}
