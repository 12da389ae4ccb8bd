//! Keycloak versions, and the images that carry them.

pub(crate) mod floor;
pub(crate) mod resolve;

use std::fmt;
use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

/// Keycloak has run on Quarkus since 17. Tags outside this range are someone's own numbering.
const KEYCLOAK_MAJORS: RangeInclusive<u64> = 17..=99;

/// Major, minor and patch. A suffix such as `-corp.7` plays no part.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Version(u64, u64, u64);

impl Version {
    pub const fn new(major: u64, minor: u64, patch: u64) -> Self {
        Self(major, minor, patch)
    }

    /// `None` for text that is no Keycloak version, such as `nightly`, `26.6` or `1.4.0`.
    pub fn parse(text: &str) -> Option<Self> {
        let numbers = text.strip_prefix('v').unwrap_or(text).split(['-', '+', '_']).next()?;
        let semver::Version { major, minor, patch, .. } = numbers.parse().ok()?;
        KEYCLOAK_MAJORS.contains(&major).then_some(Self(major, minor, patch))
    }

    /// Major and minor: the versions that may share a database.
    pub fn series(self) -> (u64, u64) {
        (self.0, self.1)
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}", self.0, self.1, self.2)
    }
}

impl From<Version> for String {
    fn from(version: Version) -> Self {
        version.to_string()
    }
}

impl TryFrom<String> for Version {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        Self::parse(&text).ok_or_else(|| format!("{text:?} is not a Keycloak version such as 26.6.4"))
    }
}

/// An image, and what is known of the Keycloak in it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Release {
    /// What people call it: the key in the version map, or the image's tag.
    pub name: String,
    pub image: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<Version>,
    /// The image is already built.
    #[serde(default)]
    pub optimized: bool,
}

impl Release {
    /// `stated` is the version that the user vouches for; without it the tag decides.
    pub fn of_image(image: &str, stated: Option<Version>, optimized: bool) -> Self {
        let (_, tag, digest) = split_image(image);
        let name = match (tag, stated, digest) {
            (Some(tag), ..) => tag.to_owned(),
            (None, Some(version), Some(_)) => version.to_string(),
            (None, None, Some(digest)) => digest.chars().take(19).collect(),
            (None, _, None) => "latest".to_owned(),
        };
        Self { name, image: image.to_owned(), version: stated.or_else(|| Version::parse(tag?)), optimized }
    }

    /// The image without its tag and digest.
    pub(crate) fn repository(&self) -> &str {
        split_image(&self.image).0
    }

    pub(crate) fn is_later_patch_of(&self, other: &Self) -> bool {
        self.version.zip(other.version).is_some_and(|(own, other)| own.series() == other.series() && own > other)
    }

    /// Whether both have the same suffix, repository and `optimized`. `26.6.4-corp.7` may have providers that `26.6.5`
    /// lacks, and `26.6.5-rc1` is not released.
    pub(crate) fn is_same_build_as(&self, other: &Self) -> bool {
        let suffix = |release: &Self| release.name.replace(|c: char| !c.is_alphabetic(), "");
        suffix(self) == suffix(other) && self.repository() == other.repository() && self.optimized == other.optimized
    }

    /// Returns the release that a container really runs, if its image was rewritten to `image`. A mirror or a pinned
    /// digest, as admission webhooks write them, is still this release; another tag is not.
    pub fn running_as(self, image: &str) -> Self {
        let actual = Self::of_image(image, None, self.optimized);
        let retagged = actual.name != Self::of_image(&self.image, None, false).name;
        if retagged && (actual.version.is_some() || !image.contains('@')) { actual } else { self }
    }
}

/// The repository, the tag and the digest.
fn split_image(image: &str) -> (&str, Option<&str>, Option<&str>) {
    let (reference, digest) = image.split_once('@').map_or((image, None), |(r, d)| (r, Some(d)));
    // Only the last path segment can hold a tag: a colon before it is a registry's port.
    let tag = reference.rsplit('/').next().and_then(|last| last.split_once(':')).map(|(_, tag)| tag);
    let repository = tag.and_then(|tag| reference.strip_suffix(tag)?.strip_suffix(':'));
    (repository.unwrap_or(reference), tag, digest)
}
