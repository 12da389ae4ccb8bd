//! `keycloak-operator status`.

mod screen;

use std::collections::HashMap;
use std::io::Write;
use std::process::ExitCode;

use anyhow::{anyhow, ensure};
use futures::StreamExt;
use jiff::Timestamp;
use kube::api::ListParams;
use kube::runtime::{WatchStreamExt, watcher};
use kube::{Api, Client};

use self::screen::Resources;
use super::ClusterFlags;
use crate::api::Key;
use crate::api::client::KeycloakClient;
use crate::api::instance::KeycloakInstance;
use crate::api::realm::KeycloakRealm;
use crate::api::stored::{ResourceKind, Stored};
use crate::controller::realm::realm_key;
use crate::runtime::cluster::explain;

/// Shows each instance's state, serving version and last backup, and the realms and clients that are not Ready.
///
/// It exits with 0 if all is Ready, with 2 if something is not, and with 1 for an error.
#[derive(clap::Args)]
pub struct StatusCommand {
    /// A KeycloakInstance. Default: all in the namespace, and the realms on external servers.
    name: Option<String>,
    /// Look in every namespace.
    #[arg(long, short = 'A')]
    all_namespaces: bool,
    /// Keep running, and print a line whenever an instance's status changes.
    #[arg(long, short)]
    watch: bool,
}

impl StatusCommand {
    pub async fn run(self, cluster: &ClusterFlags) -> anyhow::Result<ExitCode> {
        let client = cluster.connect().await?;
        let resources = self.read(&client).await.map_err(|error| match error {
            kube::Error::Api(status) if status.code == 404 => {
                anyhow!("the cluster lacks the operator's CRDs. Install the operator, or choose another --context")
            }
            other => anyhow!(explain(&other)),
        })?;
        let place = if self.all_namespaces {
            "the cluster".to_owned()
        } else {
            format!("the namespace {}", client.default_namespace())
        };
        match &self.name {
            Some(name) => ensure!(!resources.instances.is_empty(), "{place} has no KeycloakInstance {name}"),
            None => ensure!(
                !resources.is_empty() || self.watch,
                "{place} has no Keycloak resources. Choose another with -n, or all with -A"
            ),
        }
        write!(anstream::stdout(), "{}", resources.screen(Timestamp::now()))?;
        if self.watch {
            self.follow(&client, &resources).await?;
        }
        Ok(if resources.are_ready() { ExitCode::SUCCESS } else { ExitCode::from(2) })
    }

    fn api<K: ResourceKind>(&self, client: &Client) -> Api<Stored<K>> {
        if self.all_namespaces { Api::all(client.clone()) } else { Api::default_namespaced(client.clone()) }
    }

    fn is_chosen(&self, instance: &str) -> bool {
        self.name.as_ref().is_none_or(|name| name == instance)
    }

    async fn read(&self, client: &Client) -> kube::Result<Resources> {
        let all = ListParams::default();
        let mut instances = self.api::<KeycloakInstance>(client).list(&all).await?.items;
        instances.retain(|instance| self.is_chosen(&Key::of(instance).name));
        let mut realms = self.api::<KeycloakRealm>(client).list(&all).await?.items;
        realms.retain(|realm| {
            self.is_chosen(realm.spec.as_ref().ok().and_then(|it| it.instance_ref.as_ref()).map_or("", |it| &it.name))
        });
        // Other teams' clients are in their own namespaces, which not everyone may read.
        let mut clients = match Api::<Stored<KeycloakClient>>::all(client.clone()).list(&all).await {
            Err(kube::Error::Api(refusal)) if refusal.code == 403 => self.api(client).list(&all).await?.items,
            listed => listed?.items,
        };
        let is_here =
            |key: Key| self.name.is_none() && (self.all_namespaces || key.namespace == client.default_namespace());
        clients.retain(|it| is_here(Key::of(it)) || realms.iter().any(|realm| Key::of(realm) == realm_key(it)));
        Ok(Resources { instances, realms, clients })
    }

    /// Prints each change of an instance's status line, until it is interrupted.
    async fn follow(&self, client: &Client, first: &Resources) -> anyhow::Result<()> {
        let mut last =
            HashMap::<_, _>::from_iter(first.instances.iter().map(|it| (Key::of(it), screen::status_line(it))));
        let changes = watcher(self.api::<KeycloakInstance>(client), watcher::Config::default())
            .default_backoff()
            .applied_objects();
        let mut changes = std::pin::pin!(changes);
        while let Some(change) = changes.next().await {
            match change {
                Ok(instance) if self.is_chosen(&Key::of(&instance).name) => {
                    let (key, line) = (Key::of(&instance), screen::status_line(&instance));
                    if last.insert(key.clone(), line.clone()).as_ref() != Some(&line) {
                        writeln!(std::io::stdout(), "{} {key} {line}", jiff::Zoned::now().strftime("%H:%M:%S"))?;
                    }
                }
                Ok(_) => {}
                Err(error) => eprintln!("warning: {error}. It is tried again."),
            }
        }
        Ok(())
    }
}
