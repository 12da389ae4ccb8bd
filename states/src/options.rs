//! The settings that Keycloak can only change with every node stopped.

const OPTIONS: [&str; 12] = [
    "CACHE",
    "CACHE_CONFIG_FILE",
    "CACHE_STACK",
    "CACHE_EMBEDDED_MTLS_ENABLED",
    "CACHE_REMOTE_HOST",
    "CACHE_REMOTE_PORT",
    "DB",
    "DB_SCHEMA",
    "DB_URL",
    "DB_URL_HOST",
    "DB_URL_PORT",
    "DB_URL_DATABASE",
];
const FEATURES: [&str; 5] = ["persistent-user-sessions", "multi-site", "clusterless", "stateless", "login"];

/// Returns the settings in one option that need a full stop to change. `option` is a name such as `DB_URL`.
pub fn unrollable_settings(option: &str, value: &str) -> Vec<(String, String)> {
    let is_listed = |feature: &str| FEATURES.iter().any(|listed| feature.split(':').next() == Some(listed));
    let feature = option.strip_prefix("FEATURE_").map(|name| name.to_lowercase().replace('_', "-"));
    if option.starts_with("FEATURES") {
        value.split(',').filter(|feature| is_listed(feature)).map(|feature| (feature.into(), option.into())).collect()
    } else if OPTIONS.contains(&option) || feature.is_some_and(|feature| is_listed(&feature)) {
        vec![(option.into(), value.into())]
    } else {
        Vec::new()
    }
}
