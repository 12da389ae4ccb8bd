//! Reads the workload, and what surrounds it, from the cluster.

use anyhow::{Context as _, anyhow, bail, ensure};
use k8s_openapi::api::autoscaling::v2::HorizontalPodAutoscaler;
use k8s_openapi::api::core::v1::{Pod, Service};
use k8s_openapi::api::networking::v1::NetworkPolicy;
use kube::api::{AttachParams, ListParams};
use kube::{Api, Client, ResourceExt};
use states::{Release, Version};
use tokio::io::AsyncReadExt;

use crate::api::takeover::WorkloadKind;
use crate::api::version_map::{DEFAULT_MAP, KeycloakVersionMap};
use crate::controller::instance::render::INSTANCE_LABEL;
use crate::old_workload::{Settings, Sources, Workload, selector_of, selects, server_in};
use crate::runtime::cluster::explain;

const VERSION_FILES: [&str; 2] = ["/opt/keycloak/version.txt", "/opt/bitnami/keycloak/version.txt"];

pub struct Found {
    pub workload: Workload,
    pub sources: Sources,
    pub version: Version,
    /// The image by its digest, for one whose tag may move.
    pub pinned_image: Option<String>,
    /// The Services that lead to the workload's web port. The first is taken over.
    pub services: Vec<Service>,
    /// The names of all that have an address and select the pods, on any port.
    pub services_with_address: Vec<String>,
    pub network_policies: Vec<NetworkPolicy>,
    pub autoscalers: Vec<HorizontalPodAutoscaler>,
    /// What the alias `stable` means in the cluster's version map.
    pub stable: Option<String>,
}

impl Found {
    pub async fn read(
        client: &Client,
        namespace: &str,
        kind: WorkloadKind,
        name: &str,
        service: Option<&str>,
    ) -> anyhow::Result<Self> {
        let (all, plain) = (ListParams::default(), |error| anyhow!(explain(&error)));
        let workload = Workload::get(client, namespace, kind, name).await.map_err(plain)?;
        let workload = workload.with_context(|| format!("the namespace {namespace} has no {kind} {name}"))?;
        if let Some(instance) = workload.metadata.labels.as_ref().and_then(|labels| labels.get(INSTANCE_LABEL)) {
            bail!("{workload} belongs to the KeycloakInstance {instance}, or has been taken over by it");
        }
        let sources = Sources::read(client, namespace, &workload.pod()).await.map_err(plain)?;
        let services = Api::<Service>::namespaced(client.clone(), namespace).list(&all).await.map_err(plain)?;
        let services_with_address = with_address(&workload, &services.items);
        let services = leading_to(&workload, &Settings::of(&workload.pod(), &sources), services.items, service)?;
        let image = server_in(&workload.pod()).image.unwrap_or_default();
        let (version, pinned_image) = match Release::of_image(&image, None, false).version {
            Some(version) => (version, None),
            None => ask_pod(client, &workload)
                .await
                .with_context(|| format!("the tag of {image} is no Keycloak version"))?,
        };
        let map = Api::<KeycloakVersionMap>::all(client.clone()).get_opt(DEFAULT_MAP).await.ok().flatten();
        Ok(Self {
            network_policies: Api::namespaced(client.clone(), namespace).list(&all).await.map_err(plain)?.items,
            autoscalers: Api::namespaced(client.clone(), namespace).list(&all).await.map_err(plain)?.items,
            stable: map.and_then(|map| states::VersionMap::from(map.spec).aliases.remove("stable")),
            workload,
            sources,
            version,
            pinned_image,
            services,
            services_with_address,
        })
    }
}

fn is_headless(service: &Service) -> bool {
    service.spec.as_ref().and_then(|spec| spec.cluster_ip.as_deref()) == Some("None")
}

pub fn with_address(workload: &Workload, services: &[Service]) -> Vec<String> {
    let of_pods = services.iter().filter(|it| selects(&selector_of(it), &workload.pod_labels()));
    of_pods.filter(|it| !is_headless(it)).map(ResourceExt::name_any).collect()
}

/// A headless Service is usually for the pods to find each other, and is only taken if there is no other.
pub fn leading_to(
    workload: &Workload,
    settings: &Settings,
    mut services: Vec<Service>,
    chosen: Option<&str>,
) -> anyhow::Result<Vec<Service>> {
    let is_chosen = |it: &Service| chosen == Some(&it.name_any());
    services
        .retain(|it| selects(&selector_of(it), &workload.pod_labels()) && !workload.web_ports(it, settings).is_empty());
    if services.iter().any(|it| !is_headless(it)) {
        services.retain(|it| !is_headless(it) || is_chosen(it));
    }
    let names = Vec::from_iter(services.iter().map(ResourceExt::name_any)).join(", ");
    ensure!(
        !services.is_empty(),
        "no Service leads to the web port of {workload}. Create one, and send requests through it"
    );
    services.sort_by_key(|it| !is_chosen(it));
    let is_clear = if chosen.is_some() { is_chosen(&services[0]) } else { services.len() == 1 };
    ensure!(is_clear, "name the Service to take over with --service. These lead to {workload}: {names}");
    Ok(services)
}

/// The version in a pod that runs, and its image.
async fn ask_pod(client: &Client, workload: &Workload) -> anyhow::Result<(Version, Option<String>)> {
    let (pods, server) = (workload.pods(client).await?, server_in(&workload.pod()).name);
    let running = |pod: &Pod| {
        let containers = pod.status.as_ref()?.container_statuses.as_ref()?;
        Some((pod.name_any(), containers.iter().find(|it| it.name == server && it.ready)?.image_id.clone()))
    };
    let (pod, image) = pods.iter().find_map(running).context("no pod is ready to be asked")?;
    let (api, command) =
        (Api::<Pod>::namespaced(client.clone(), workload.namespace()), ["cat"].into_iter().chain(VERSION_FILES));
    let mut process = api.exec(&pod, command, &AttachParams::default().container(server).stderr(false)).await?;
    let mut text = String::new();
    process.stdout().context("it has no output")?.read_to_string(&mut text).await?;
    let version =
        text.split_whitespace().find_map(Version::parse).with_context(|| format!("pod {pod} has no version.txt"))?;
    let image = image.rsplit("://").next().filter(|image| image.contains('@')).map(str::to_owned);
    Ok((version, image))
}
