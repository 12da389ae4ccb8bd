//! The Secrets and ConfigMaps that a server's variables and files come from.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::api::core::v1::{ConfigMap, KeyToPath, PodSpec, Secret};
use kube::{Api, Client};

use super::{Origin, Setting, server_in};
use crate::api::reference::SecretKeyRef;
use crate::api::secrets;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Source {
    Secret(String),
    ConfigMap(String),
}

/// The data of each one that exists.
#[derive(Default)]
pub struct Sources(pub BTreeMap<Source, BTreeMap<String, String>>);

impl Sources {
    pub async fn read(client: &Client, namespace: &str, pod: &PodSpec) -> kube::Result<Self> {
        let mut sources = Self::default();
        for source in named_in(pod) {
            let data = match &source {
                Source::Secret(name) => {
                    Api::<Secret>::namespaced(client.clone(), namespace).get_opt(name).await?.map(|secret| {
                        secrets::data(&secret).into_iter().map(|(key, it)| (key.into(), secrets::line(it))).collect()
                    })
                }
                Source::ConfigMap(name) => {
                    let found = Api::<ConfigMap>::namespaced(client.clone(), namespace).get_opt(name).await?;
                    found.map(|map| map.data.unwrap_or_default())
                }
            };
            sources.0.extend(data.map(|data| (source, data)));
        }
        Ok(sources)
    }

    pub fn get(&self, source: &Source, key: &str) -> Option<Setting> {
        let origin = match source {
            Source::Secret(name) => Origin::Secret(SecretKeyRef::new(name, key)),
            Source::ConfigMap(_) => Origin::Literal,
        };
        Some(Setting { text: self.0.get(source)?.get(key)?.clone(), origin })
    }

    pub fn all_of<'a>(&'a self, source: &'a Source) -> impl Iterator<Item = (&'a String, Setting)> {
        let keys = self.0.get(source).into_iter().flat_map(BTreeMap::keys);
        keys.filter_map(|key| Some((key, self.get(source, key)?)))
    }

    /// The file at `path` in the server's container, if a Secret or a ConfigMap is mounted there.
    pub fn file(&self, pod: &PodSpec, path: &str) -> Option<Setting> {
        let mounts = server_in(pod).volume_mounts.unwrap_or_default();
        let below = |mount_path: &str| std::path::Path::new(path).strip_prefix(mount_path).ok();
        let mount = mounts.iter().filter(|it| below(&it.mount_path).is_some()).max_by_key(|it| it.mount_path.len())?;
        let inside =
            std::path::Path::new(mount.sub_path.as_deref().unwrap_or_default()).join(below(&mount.mount_path)?);
        let inside = inside.to_str()?.trim_end_matches('/');
        in_volume(pod, &mount.name).into_iter().find_map(|(source, items)| match items {
            Some(items) => self.get(&source, &items.iter().find(|item| item.path == inside)?.key),
            None => self.get(&source, inside),
        })
    }
}

/// What fills a volume, each with the keys that it is limited to.
fn in_volume(pod: &PodSpec, name: &str) -> Vec<(Source, Option<Vec<KeyToPath>>)> {
    let Some(volume) = pod.volumes.iter().flatten().find(|volume| volume.name == name).cloned() else {
        return Vec::new();
    };
    let mut found = Vec::new();
    found.extend(volume.secret.map(|it| (Source::Secret(it.secret_name.unwrap_or_default()), it.items)));
    found.extend(volume.config_map.map(|it| (Source::ConfigMap(it.name), it.items)));
    for part in volume.projected.and_then(|projected| projected.sources).unwrap_or_default() {
        found.extend(part.secret.map(|it| (Source::Secret(it.name), it.items)));
        found.extend(part.config_map.map(|it| (Source::ConfigMap(it.name), it.items)));
    }
    found
}

fn named_in(pod: &PodSpec) -> BTreeSet<Source> {
    let (server, mut named) = (server_in(pod), BTreeSet::new());
    for from in server.env.into_iter().flatten().filter_map(|variable| variable.value_from) {
        named.extend(from.secret_key_ref.map(|it| Source::Secret(it.name)));
        named.extend(from.config_map_key_ref.map(|it| Source::ConfigMap(it.name)));
    }
    for from in server.env_from.into_iter().flatten() {
        named.extend(from.secret_ref.map(|it| Source::Secret(it.name)));
        named.extend(from.config_map_ref.map(|it| Source::ConfigMap(it.name)));
    }
    let mounted = server.volume_mounts.into_iter().flatten().flat_map(|mount| in_volume(pod, &mount.name));
    named.extend(mounted.map(|(source, _)| source));
    named
}
