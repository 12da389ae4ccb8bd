//! kubectl's flags for choosing a cluster and a namespace.

use std::path::PathBuf;

use anyhow::Context as _;
use kube::config::{KubeConfigOptions, Kubeconfig};
use kube::{Client, Config};

#[derive(clap::Args, Default, PartialEq)]
#[command(next_help_heading = "The cluster")]
pub struct ClusterFlags {
    /// The namespace, also for manifests that name none. Default: that of the kubeconfig's context.
    #[arg(long, short, global = true)]
    pub namespace: Option<String>,
    /// The kubeconfig. Default: KUBECONFIG, or ~/.kube/config.
    #[arg(long, global = true, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// The kubeconfig's context. Default: its current one.
    #[arg(long, global = true)]
    context: Option<String>,
    /// The kubeconfig's cluster, in place of the context's.
    #[arg(long, global = true)]
    cluster: Option<String>,
    /// A user or a ServiceAccount to act as.
    #[arg(long = "as", global = true, value_name = "USER")]
    impersonate: Option<String>,
    /// A group to act as. Repeat it for more.
    #[arg(long, global = true, value_name = "GROUP", requires = "impersonate")]
    as_group: Vec<String>,
}

impl ClusterFlags {
    /// Returns a client whose default namespace is the namespace that the flags choose.
    pub async fn connect(&self) -> anyhow::Result<Client> {
        let options = KubeConfigOptions { context: self.context.clone(), cluster: self.cluster.clone(), user: None };
        let mut config = match (&self.kubeconfig, self.context.as_ref().or(self.cluster.as_ref())) {
            (Some(file), _) => Config::from_custom_kubeconfig(Kubeconfig::read_from(file)?, &options).await?,
            (None, Some(_)) => Config::from_kubeconfig(&options).await?,
            (None, None) => Config::infer().await.context("cannot find a cluster: set KUBECONFIG")?,
        };
        config.default_namespace = self.namespace.clone().unwrap_or(config.default_namespace);
        if self.impersonate.is_some() {
            (config.auth_info.impersonate, config.auth_info.impersonate_groups) =
                (self.impersonate.clone(), Some(self.as_group.clone()));
        }
        Ok(config.try_into()?)
    }
}
