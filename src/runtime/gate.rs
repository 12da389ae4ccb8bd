//! The order that every kind follows: deletion, pause, jitter, work.

use std::time::Duration;

use kube::api::ObjectMeta;

use super::settings::Settings;

/// One for each kind that can be paused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Switch {
    Instances,
    Realms,
    Clients,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Turn<'a> {
    Delete,
    Paused(&'a str),
    Work,
}

impl Settings {
    pub fn turn(&self, switch: Switch, resource: &ObjectMeta) -> Turn<'_> {
        if resource.deletion_timestamp.is_some() {
            Turn::Delete
        } else if self.is_paused(switch) {
            Turn::Paused(&self.pause_message)
        } else {
            Turn::Work
        }
    }

    pub fn is_paused(&self, switch: Switch) -> bool {
        match switch {
            Switch::Instances => self.pause_keycloak,
            Switch::Realms => self.pause_realms,
            Switch::Clients => self.pause_clients,
        }
    }

    /// How long a changed resource waits for its pass.
    pub fn delay(&self, switch: Switch, resource: &ObjectMeta) -> Duration {
        match self.turn(switch, resource) {
            Turn::Work => rand::random_range(Duration::ZERO..=self.jitter),
            Turn::Delete | Turn::Paused(_) => Duration::ZERO,
        }
    }
}
