//! The custom resources. Their doc comments are what `kubectl explain` shows.

#![allow(clippy::duplicated_attributes, reason = "it takes two printed columns of one type for a repetition")]

pub mod authorization;
pub mod backup;
pub mod client;
pub mod digest;
pub mod instance;
pub mod integration;
mod key;
pub mod managed;
pub mod realm;
pub mod reference;
pub mod reserved;
pub mod scalar;
pub mod secrets;
pub mod spelling;
pub mod status;
pub mod stored;
pub mod takeover;
pub mod upgrade;
pub mod version_map;

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::CustomResourceExt;
use kube::core::Rule;

pub use self::key::Key;

/// The field manager, the Events' source, and the value of `app.kubernetes.io/managed-by`.
pub const OPERATOR: &str = "keycloak-operator";
pub const MANAGED_BY: &str = "app.kubernetes.io/managed-by";
/// Changing it reconciles the resource at once.
pub const RECONCILE_FORCE: &str = "k8s.bnerd.com/reconcile-force";
/// Each new value replaces the secret of a client, or the admin credentials of an instance.
pub const ROTATE: &str = "k8s.bnerd.com/rotate";
/// Each new value makes a backup.
pub const BACKUP_NOW: &str = "k8s.bnerd.com/backup";
/// Names the newest backup that a restore into an empty database may pass over.
pub const IGNORE_NEWER_BACKUPS: &str = "k8s.bnerd.com/ignore-backups-until";
pub const ALLOW_DOWNGRADE: &str = "k8s.bnerd.com/allow-downgrade";

pub fn definitions() -> Vec<CustomResourceDefinition> {
    let mut definitions = vec![
        version_map::KeycloakVersionMap::crd(),
        instance::KeycloakInstance::crd(),
        realm::KeycloakRealm::crd(),
        client::KeycloakClient::crd(),
    ];
    definitions.iter_mut().for_each(status::default_to_unobserved);
    definitions
}

/// A CEL rule, checked at apply time.
fn rule(expression: &str, message: &str) -> Rule {
    Rule::new(expression).message(message)
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
