//! Reaches an instance from outside its cluster, as `kubectl port-forward` does.

use anyhow::Context as _;
use k8s_openapi::api::core::v1::Pod;
use kube::api::ListParams;
use kube::{Api, ResourceExt};
use tokio::net::{TcpListener, TcpStream};

use crate::controller::instance::render::Instance;
use crate::runtime::Context;

/// Returns a local URL that leads to a ready pod for as long as the process runs.
pub async fn open(context: &Context, instance: &Instance<'_>) -> anyhow::Result<String> {
    let pods = context.cluster.api::<Pod>(&instance.key);
    let is_ready = |pod: &&Pod| {
        let mut conditions = pod.status.iter().flat_map(|status| status.conditions.iter().flatten());
        pod.metadata.deletion_timestamp.is_none()
            && conditions.any(|condition| condition.type_ == "Ready" && condition.status == "True")
    };
    let listed = pods.list(&ListParams::default().labels(&instance.selector_text())).await?;
    let pod = listed
        .iter()
        .find(is_ready)
        .with_context(|| format!("the KeycloakInstance {} has no ready pod", instance.key))?
        .name_any();
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let (url, port) = instance.url_at(listener.local_addr()?);
    tokio::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            tokio::spawn(carry(pods.clone(), pod.clone(), port, stream));
        }
    });
    Ok(url)
}

async fn carry(pods: Api<Pod>, pod: String, port: u16, mut local: TcpStream) {
    match pods.portforward(&pod, &[port]).await.map(|mut forwarder| forwarder.take_stream(port)) {
        // If it breaks, the request that used it says so.
        Ok(Some(mut remote)) => drop(tokio::io::copy_bidirectional(&mut local, &mut remote).await),
        Ok(None) => {}
        Err(error) => eprintln!("error: cannot forward a port to the pod {pod}: {error}"),
    }
}
