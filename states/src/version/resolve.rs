//! From what the spec asks for to a release.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{Record, Release, Spec, Version};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum VersionRequest {
    /// `spec.version`: a key or an alias in the map.
    Named(String),
    /// `spec.image`, used as it is.
    Image(Release),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct VersionMap {
    pub versions: BTreeMap<String, MapEntry>,
    pub aliases: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct MapEntry {
    pub image: String,
    pub optimized: bool,
    pub recreate: bool,
}

/// The answer to a [`VersionRequest`]. It stands until the spec changes in more than `replicas`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Resolution {
    /// The digest of the spec that was resolved.
    pub spec: String,
    pub release: Release,
    /// The versions that the map marked `recreate`, which no roll may cross.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub barriers: Vec<Version>,
}

impl Spec {
    /// The stored resolution while it stands, or else a new one. The error is a message for people.
    pub fn resolution(&self, map: Option<&VersionMap>, record: &Record) -> Result<Resolution, String> {
        match &record.resolution {
            Some(stored) if stored.spec == self.digest => Ok(stored.clone()),
            _ => self.request.resolve(map, &self.digest),
        }
    }
}

impl VersionRequest {
    /// The error is a message for people.
    pub(crate) fn resolve(&self, map: Option<&VersionMap>, spec: &str) -> Result<Resolution, String> {
        let (release, barriers) = match (self, map) {
            (Self::Image(release), _) => (release.clone(), Vec::new()),
            (Self::Named(name), Some(map)) => (map.release(name)?, map.barriers()),
            (Self::Named(name), None) => {
                return Err(format!(
                    "There is no KeycloakVersionMap named \"default\" to resolve version {name:?}. \
                     Create it, or set spec.image."
                ));
            }
        };
        Ok(Resolution { spec: spec.to_owned(), release, barriers })
    }
}

impl VersionMap {
    fn release(&self, name: &str) -> Result<Release, String> {
        let key = self.aliases.get(name).map_or(name, String::as_str);
        let entry = self.versions.get(key).ok_or_else(|| {
            let known: Vec<&str> = self.versions.keys().chain(self.aliases.keys()).map(String::as_str).collect();
            format!(
                "Version {name:?} is not in the KeycloakVersionMap \"default\". Add it there, or use one of: {}.",
                known.join(", ")
            )
        })?;
        let release = Release::of_image(&entry.image, Version::parse(key), entry.optimized);
        Ok(Release { name: key.to_owned(), ..release })
    }

    fn barriers(&self) -> Vec<Version> {
        let marked = self.versions.iter().filter(|(_, entry)| entry.recreate);
        marked.filter_map(|(key, _)| self.release(key).ok()?.version).collect()
    }
}
