//! `keycloak-operator plan`.

mod affected;
mod details;
mod manifests;
mod prune;
mod report;
mod specs;
mod undeclared;
mod validation;

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context as _, anyhow, ensure};
use states::Effect;

use self::manifests::Manifests;
use self::report::{InstanceEffect, Line, PlanOutput, ResourceChanges};
use super::{ClusterFlags, files};
use crate::api::Key;
use crate::api::client::KeycloakClient;
use crate::api::instance::KeycloakInstance;
use crate::api::realm::{KeycloakRealm, RealmSpec};
use crate::api::stored::Stored;
use crate::controller::instance::forward;
use crate::controller::instance::render::Instance;
use crate::controller::realm::connect::{self, Connection};
use crate::controller::realm::deletion::takes_over;
use crate::controller::realm::{prepare, realm_key};
use crate::engine::io::metadata::MetadataCache;
use crate::engine::io::{dry_run, read};
use crate::engine::model::address::Address;
use crate::engine::model::kind::Kind;
use crate::engine::model::live::Live;
use crate::engine::model::marks;
use crate::engine::reconcile::declaration::{Declaration, client_id, realm_name};
use crate::engine::safety::deletion;
use crate::runtime::Context;
use crate::runtime::queue::Task;
use crate::runtime::settings::Settings;

/// Shows what applying manifests would do, and writes nothing.
///
/// It exits with 0 for no change, 2 for changes, and 1 for an error or for something that would be refused.
#[derive(clap::Args)]
pub struct PlanCommand {
    /// A file, a directory, or - for stdin. Repeat it for more.
    #[arg(long, short, required = true, value_name = "FILE_OR_DIR")]
    filename: Vec<PathBuf>,
    /// Prints what the files' realms hold and no resource declares, as YAML to paste.
    #[arg(long, conflicts_with_all = ["prune", "output"])]
    undeclared: bool,
    /// Also shows the deletion of each resource that the files lack, in their namespaces and in --namespace.
    #[arg(long)]
    prune: bool,
    /// With --prune, only resources with these labels count.
    #[arg(long, short = 'l', requires = "prune")]
    selector: Option<String>,
    /// With --prune, a further namespace to look in, such as one whose last file is gone. Repeat it for more.
    #[arg(long, requires = "prune")]
    prune_namespace: Vec<String>,
    #[arg(long, short, value_enum, default_value_t = Output::Text)]
    output: Output,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Output {
    Text,
    Json,
    Markdown,
}

struct Planner<'a> {
    manifests: Manifests<'a>,
    map: Option<states::VersionMap>,
    given: Resources,
    pruned: Resources,
}

#[derive(Default)]
struct Resources {
    instances: BTreeMap<Key, Stored<KeycloakInstance>>,
    realms: BTreeMap<Key, Stored<KeycloakRealm>>,
    clients: BTreeMap<Key, Stored<KeycloakClient>>,
}

impl PlanCommand {
    pub async fn run(self, settings: Settings, cluster: &ClusterFlags) -> anyhow::Result<ExitCode> {
        let mut documents = Vec::new();
        for path in &self.filename {
            documents.extend(files::read(path, files::Content::Manifests)?);
        }
        let client = cluster.connect().await?;
        let chosen_namespaces = Vec::from_iter(cluster.namespace.iter().cloned().chain(self.prune_namespace));
        let namespace = client.default_namespace().to_owned();
        let (context, _) = Context::new(settings, client);
        let (manifests, mut report) =
            (Manifests { context: &context, documents, namespace, chosen_namespaces }, PlanOutput::default());
        report.resources.extend(manifests.misnamed());
        let map = manifests.version_map(&mut report).await?.map(Into::into);
        let given = Resources {
            instances: manifests.resources("KeycloakInstance", &mut report).await?,
            realms: manifests.resources("KeycloakRealm", &mut report).await?,
            clients: manifests.resources("KeycloakClient", &mut report).await?,
        };
        let mut pruned = Resources::default();
        if self.prune {
            let selector = self.selector.as_deref().unwrap_or_default();
            pruned = Resources {
                instances: manifests.absent(selector).await?,
                realms: manifests.absent(selector).await?,
                clients: manifests.absent(selector).await?,
            };
        }
        let count = report.resources.len() + given.instances.len() + given.realms.len() + given.clients.len();
        ensure!(
            count > 0 || (self.prune && !manifests.chosen_namespaces.is_empty()),
            "the input holds no KeycloakInstance, KeycloakRealm or KeycloakClient"
        );
        manifests.assume_secrets().await?;

        let planner = Planner { manifests, map, given, pruned };
        if self.undeclared {
            return planner.print_undeclared(&report).await;
        }
        report.resources.extend(planner.all().await);
        match self.output {
            Output::Text => write!(anstream::stdout(), "{report}")?,
            Output::Json => writeln!(std::io::stdout(), "{}", serde_json::to_string_pretty(&report)?)?,
            Output::Markdown => write!(std::io::stdout(), "{}", report.markdown())?,
        }
        Ok(report.exit_code())
    }
}

impl Resources {
    /// Returns the realms that are among these resources, or that one of these clients names.
    fn realm_keys(&self) -> BTreeSet<Key> {
        self.realms.keys().cloned().chain(self.clients.values().map(realm_key)).collect()
    }

    /// A problem for the realm and each of its clients, if they are here.
    fn unplanned(&self, realm: &Key, error: &anyhow::Error) -> Vec<ResourceChanges> {
        let clients = self.clients.iter().filter(|(_, client)| realm_key(client) == *realm);
        let own = self.realms.contains_key(realm).then_some(("KeycloakRealm", realm));
        let problems = vec![format!("KeycloakRealm {realm}: {error:#}")];
        let entry = |(kind, key)| ResourceChanges { problems: problems.clone(), ..ResourceChanges::new(kind, key) };
        own.into_iter().chain(clients.map(|(key, _)| ("KeycloakClient", key))).map(entry).collect()
    }
}

impl Planner<'_> {
    /// Plans every resource. A resource that cannot be planned gets a problem, and the rest go on.
    async fn all(&self) -> Vec<ResourceChanges> {
        let mut entries = Vec::new();
        for (key, instance) in &self.given.instances {
            entries.push(self.instance(key, instance).await.unwrap_or_else(|error| ResourceChanges {
                problems: vec![format!("{error:#}")],
                ..ResourceChanges::new("KeycloakInstance", key)
            }));
        }
        for key in self.given.realm_keys() {
            entries.extend(self.realm(&key).await.unwrap_or_else(|error| self.given.unplanned(&key, &error)));
        }
        for key in self.pruned.realm_keys() {
            entries.extend(self.prune_realm(&key).await.unwrap_or_else(|error| self.pruned.unplanned(&key, &error)));
        }
        entries.extend(self.pruned.instances.keys().map(prune::instance));
        entries
    }

    async fn instance(&self, key: &Key, given: &Stored<KeycloakInstance>) -> anyhow::Result<ResourceChanges> {
        let (forecast, children) =
            crate::controller::instance::forecast(self.manifests.context, given, self.map.clone()).await?;
        let stored = self.manifests.in_cluster::<KeycloakInstance>(key).await?.and_then(|stored| stored.spec.ok());
        let both = stored.as_ref().zip(given.spec.as_ref().ok());
        let too_old = forecast.target.as_ref().and_then(|release| crate::keycloak::too_old(release.version?));
        let children = children.into_iter().map(|(action, object)| Line::new(action, object));
        let is_blocked = forecast.effect == Effect::Blocked;
        Ok(ResourceChanges {
            changes: both.and_then(|(old, new)| specs::difference(old, new)).into_iter().chain(children).collect(),
            warnings: both.and_then(|(old, new)| specs::other_database(old, new)).into_iter().chain(too_old).collect(),
            problems: Vec::from_iter(is_blocked.then(|| "The operator would not apply this.".to_owned())),
            instance: Some(InstanceEffect {
                version: forecast.target.map(|release| release.name),
                effect: forecast.effect.to_string(),
                why: forecast.why,
            }),
            ..ResourceChanges::new("KeycloakInstance", key)
        })
    }

    async fn realm_resource(&self, key: &Key) -> anyhow::Result<Stored<KeycloakRealm>> {
        match self.given.realms.get(key) {
            Some(realm) => Ok(realm.clone()),
            None => self.manifests.in_cluster(key).await?.context("it is neither in the input nor in the cluster"),
        }
    }

    /// The realm if it is in the files, and those of its clients that are.
    async fn realm(&self, key: &Key) -> anyhow::Result<Vec<ResourceChanges>> {
        let context = self.manifests.context;
        ensure!(!self.pruned.realms.contains_key(key), "it would be deleted");
        let realm = self.realm_resource(key).await?;
        let spec = realm.spec.as_ref().map_err(|why| anyhow!("{why}"))?;
        let mut prepared = Vec::new();
        if self.given.realms.contains_key(key) {
            prepared.push(("KeycloakRealm", key.clone(), prepare::realm(context, &realm).await?));
        }
        for (name, client) in self.given.clients.iter().filter(|(_, client)| realm_key(client) == *key) {
            prepared.push(("KeycloakClient", name.clone(), prepare::client(context, client, spec).await?));
        }
        let (mut entries, mut declarations, mut affected) = (Vec::new(), Vec::new(), Vec::new());
        let prepare_affected = async {
            for client in self.affected_clients(key).await? {
                affected.push((Key::of(&client), prepare::client(context, &client, spec).await?));
            }
            anyhow::Ok(())
        };
        if let Err(error) = prepare_affected.await {
            let warnings =
                vec![format!("A grant or a share changes, and the clients that use it are not planned: {error:#}")];
            entries.push(ResourceChanges { warnings, ..ResourceChanges::new("KeycloakRealm", key) });
        }
        prepared.extend(affected.into_iter().map(|(name, declaration)| ("KeycloakClient", name, declaration)));
        for (kind, name, declaration) in prepared {
            let entry = ResourceChanges::new(kind, &name);
            match declaration {
                Ok(declaration) => declarations.push((entry, declaration)),
                Err(problem) => entries.push(ResourceChanges { problems: vec![problem.message], ..entry }),
            }
        }
        let (compared, mut declarations): (Vec<ResourceChanges>, Vec<Declaration>) = declarations.into_iter().unzip();

        let (name, claim, connection) =
            (realm_name(key, spec), prepare::realm_claim(&realm), self.connect(key, spec).await?);
        let server = connection.as_ref().map(|connection| &*connection.server);
        if let (Some(server), Some(first)) = (server, declarations.first_mut()) {
            MetadataCache::default().fill_in(server, &mut first.desired).await;
        }
        let mut live = match server {
            Some(server) => {
                read::for_declarations(server, name, &Vec::from_iter(&declarations), read::PAGE, false).await?.0
            }
            None => Live::new(name, serde_json::Value::Null),
        };
        for client in self.pruned.clients.values().filter(|client| realm_key(client) == *key) {
            if let (Ok(spec), Some(claim)) = (&client.spec, prepare::client_claim(client))
                && claim.owns(&live)
                && deletion::deletes_client(spec, &live, &claim.root)
                && !self.given.clients.values().any(|next| takes_over(next, client))
            {
                live.remove(&claim.root);
            }
        }
        let others = live.children(&Address::REALM, Kind::Client).filter(|_| spec.manages_everything());
        let claimed = self.claimed(&live, declarations.iter().map(|it| &it.claim.root).chain(others)).await?;
        let runs = dry_run(server, live, &claim, &mut declarations, |_, root| claimed.contains(root)).await?;
        entries.extend(compared.into_iter().zip(runs).map(|(entry, run)| ResourceChanges {
            changes: run.changes.iter().map(Line::from).collect(),
            reported: run.reported,
            warnings: run.warnings,
            problems: run.problems.into_iter().map(|problem| problem.message).collect(),
            ..entry
        }));
        Ok(entries)
    }

    /// `None` for an instance that is yet to be made.
    async fn connect(&self, realm: &Key, spec: &RealmSpec) -> anyhow::Result<Option<Connection>> {
        let context = self.manifests.context;
        let key = match (&spec.external, &spec.instance_ref) {
            (Some(external), None) => {
                return connect::to_external(context, realm, external)
                    .await?
                    .map(Some)
                    .map_err(|problem| anyhow!(problem.message));
            }
            (None, Some(instance)) => realm.sibling(&instance.name),
            _ => anyhow::bail!("set exactly one of instanceRef and external"),
        };
        let Some(stored) = self.manifests.in_cluster::<KeycloakInstance>(&key).await? else {
            ensure!(
                self.given.instances.contains_key(&key),
                "the KeycloakInstance {key} is neither in the input nor in the cluster"
            );
            return Ok(None);
        };
        let instance = Instance::of(&stored).map_err(|why| anyhow!(why))?;
        let forward =
            forward::open(context.cluster.api(&key), instance.server_selector_text(), instance.container_port());
        let (address, mut tasks) = forward.await.with_context(|| format!("KeycloakInstance {key}"))?;
        tasks.detach_all();
        let url = instance.url_at(address);
        let server =
            crate::controller::instance::connect(context, &instance, url.clone(), &Task::Realm(realm.clone())).await?;
        Ok(Some(Connection { server: server.map_err(|why| anyhow!(why))?, public_url: url }))
    }

    /// Those of `roots` whose owners are still there.
    async fn claimed(&self, live: &Live, roots: impl Iterator<Item = &Address>) -> anyhow::Result<HashSet<Address>> {
        let mut claimed = HashSet::new();
        for root in roots {
            if let Some(owner) = marks::owner(live, root)
                && self.claims(&owner, &live.realm, root).await?
            {
                claimed.insert(root.clone());
            }
        }
        Ok(claimed)
    }

    /// Whether the resource that owns `root` is still there to claim it.
    async fn claims(&self, owner: &Key, realm: &str, root: &Address) -> anyhow::Result<bool> {
        Ok(if *root == Address::REALM {
            let other = self.manifests.in_cluster::<KeycloakRealm>(owner).await?;
            other
                .filter(|_| !self.pruned.realms.contains_key(owner))
                .is_some_and(|other| other.spec.ok().is_none_or(|spec| realm_name(owner, &spec) == realm))
        } else {
            let other = self.manifests.in_cluster::<KeycloakClient>(owner).await?;
            other
                .filter(|_| !self.pruned.clients.contains_key(owner))
                .is_some_and(|other| other.spec.ok().is_none_or(|spec| client_id(owner, &spec) == root.name()))
        })
    }
}
