//! The feature `stateless`. With it, login forms, codes and lockouts are in the database, and survive a full stop.

use k8s_openapi::api::core::v1::{PodSpec, PodTemplateSpec};
use serde_json::json;
use states::{Release, Version};

use super::pod::{SERVER, server_in};
use super::{Instance, options, typed};

pub(super) const STATELESS: &str = "stateless";
/// Before this version, the feature is a preview.
const FIRST_SUPPORTED: Version = Version::new(26, 8, 0);
/// Whoever sets one of these has decided where sessions are kept.
const RELATED_FEATURES: [&str; 4] = [STATELESS, "multi-site", "clusterless", "persistent-user-sessions"];
const CLUSTER_NAME: &str = "cache-embedded-cluster-name";

fn is_supported(release: &Release) -> bool {
    release.version >= Some(FIRST_SUPPORTED)
}

fn is_feature(given: &str, feature: &str) -> bool {
    given.split(':').next() == Some(feature)
}

/// Whether the pod's variables turn the feature on.
pub fn is_stateless(pod: Option<&PodSpec>) -> bool {
    server_in(pod).into_iter().flat_map(|server| server.env.iter().flatten()).any(|variable| {
        match (options::stem(&variable.name), variable.value.as_deref()) {
            (Some("FEATURES"), Some(list)) => list.split(',').any(|given| is_feature(given, STATELESS)),
            (Some("FEATURE_STATELESS"), Some(value)) => value != "disabled",
            _ => false,
        }
    })
}

impl Instance<'_> {
    /// Whether the operator turns the feature on by default. It does so for new instances only, and keeps it on.
    /// Servers that are `running`, or that may still use a database that is taken over, are never switched.
    pub fn gets_stateless(&self, target: Option<&Release>, running: Option<&PodSpec>) -> bool {
        let (features, database) = (&self.spec.features, self.spec.database.as_ref());
        let is_set = |feature: &str| {
            features.enabled.iter().chain(&features.disabled).any(|given| is_feature(given, feature))
                || self.sets_option(&format!("feature-{feature}"))
        };
        let is_new = running.is_none() && database.is_some_and(|database| database.existing_version.is_none());
        (is_new || is_stateless(running))
            && target.is_some_and(|target| is_supported(target) && !target.optimized)
            && self.can_stand_by()
            && !RELATED_FEATURES.into_iter().any(is_set)
    }

    /// Whether the servers that the spec describes have the feature.
    pub fn is_stateless(&self) -> bool {
        is_stateless(Some(&self.server_pod()))
    }

    /// With the feature, Keycloak refuses to start under its default cluster name.
    pub(super) fn name_cluster(&self, template: &mut PodTemplateSpec, release: &Release) {
        if is_supported(release) && self.is_stateless() && self.is_clustered() && !self.sets_option(CLUSTER_NAME) {
            let name = format!("{}.{}", self.key.namespace, self.key.name);
            let variable = json!({"name": "KC_CACHE_EMBEDDED_CLUSTER_NAME", "value": name});
            let containers = template.spec.iter_mut().flat_map(|pod| &mut pod.containers);
            containers
                .filter(|it| it.name == SERVER)
                .for_each(|it| it.env.get_or_insert_default().push(typed(variable.clone())));
        }
    }
}
