//! From what the spec asks for to a release.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::{Record, Release, Spec, Version, patches};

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
    /// Minor versions, such as `26.5`.
    pub out_of_support: BTreeSet<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct MapEntry {
    pub image: String,
    pub optimized: bool,
    pub recreate: bool,
}

/// The answer to a [`VersionRequest`]. It stands until the spec changes in more than `replicas`, or an automatic
/// patch moves it on.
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
            Some(stored) if stored.spec == self.digest && !patches::is_undone(stored, self, record) => {
                Ok(stored.clone())
            }
            _ => self.resolve_again(map, record),
        }
    }

    /// Resolves the spec afresh, as the next change of the spec would.
    pub(crate) fn resolve_again(&self, map: Option<&VersionMap>, record: &Record) -> Result<Resolution, String> {
        Ok(patches::carry_over(self.request.resolve(map, &self.digest)?, self, map, record))
    }
}

impl VersionRequest {
    /// Returns the release that is asked for, or a message for the status.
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
    /// The later patches of the minor version of `release`, the newest first.
    pub fn patches_after(&self, release: &Release) -> Vec<Release> {
        let releases = self.versions.keys().filter_map(|key| self.release(key).ok());
        let mut later: Vec<_> = releases.filter(|other| other.is_later_patch_of(release)).collect();
        // The keys come sorted as text, which puts `corp.10` before `corp.9`.
        later.sort_by_key(|patch| (patch.version, patch.name.len()));
        later.reverse();
        later
    }

    /// The patch that an instance at `release` would follow automatically.
    pub fn newest_patch_of_build(&self, release: &Release) -> Option<Release> {
        self.patches_after(release).into_iter().find(|patch| patch.is_same_build_as(release))
    }

    /// The minor version of `release`, if that gets no more fixes.
    pub fn unsupported_minor(&self, release: &Release) -> Option<&String> {
        let (major, minor) = release.version?.series();
        self.out_of_support.get(&format!("{major}.{minor}"))
    }

    pub(crate) fn release(&self, name: &str) -> Result<Release, String> {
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

    pub(crate) fn barriers(&self) -> Vec<Version> {
        let marked = self.versions.iter().filter(|(_, entry)| entry.recreate);
        marked.filter_map(|(key, _)| self.release(key).ok()?.version).collect()
    }
}
