//! The floor: the lowest version that may start. Keycloak itself only logs a warning on a newer database.

use serde::{Deserialize, Serialize};

use crate::{Release, Version};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Floor {
    /// The last version that ran on every replica.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub converged: Option<Version>,
    /// The highest version that was allowed to start, and so may have migrated the database.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub started: Option<Version>,
    /// The image that was last allowed to start. Staying on it is no downgrade, even if its version is unknown.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub image: Option<String>,
}

impl Floor {
    /// The lowest version that is no downgrade.
    pub fn lowest(&self) -> Option<Version> {
        let series_start = self.started.map(Version::series).map(|(major, minor)| Version::new(major, minor, 0));
        self.converged.max(series_start)
    }

    /// Why `release` is a downgrade, if it is one.
    pub(crate) fn objection(&self, release: &Release) -> Option<String> {
        let (lowest, name) = (self.lowest()?, &release.name);
        let highest = self.started.max(self.converged)?;
        match release.version {
            Some(version) if version >= lowest => None,
            Some(_) if self.converged == Some(lowest) => {
                Some(format!("{name} is below {lowest}, which has run on this database. Go back to {lowest} or later"))
            }
            Some(_) => Some(format!(
                "{name} is below {highest}, which was started and may have migrated the database. \
                 Go on with {highest} or later"
            )),
            None if self.image.as_ref() == Some(&release.image) => None,
            None => Some(format!(
                "The Keycloak version of {} is unknown, so it may be below {highest}. State it in spec.imageVersion",
                release.image
            )),
        }
    }

    /// Whether `release` would migrate the database to another minor.
    pub(crate) fn is_behind(&self, release: &Release) -> bool {
        self.lowest().zip(release.version).is_some_and(|(lowest, version)| lowest.series() < version.series())
    }

    pub(crate) fn note_started(&mut self, release: &Release) {
        self.started = self.started.max(release.version);
    }

    pub(crate) fn note_converged(&mut self, release: &Release) {
        self.converged = self.converged.max(release.version);
    }

    /// Records that `release` is allowed to start.
    pub(crate) fn admit(&mut self, release: &Release) {
        self.note_started(release);
        self.image = Some(release.image.clone());
    }

    /// Lowers the floor for an allowed downgrade. If the release's version is unknown, the floor stays.
    pub(crate) fn drop_to(&mut self, release: &Release) {
        if release.version.is_some() {
            self.converged = self.converged.min(release.version);
            self.started = release.version;
        }
    }
}
