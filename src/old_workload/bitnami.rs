//! Bitnami's image, which has another layout and variables of its own. Pure.

use k8s_openapi::api::core::v1::Container;

use super::command_line;
use super::settings::{Setting, Settings, Variables};

/// Its scripts copy the first over the second.
pub(super) const CONFIG_FILES: [&str; 2] =
    ["/bitnami/keycloak/conf/keycloak.conf", "/opt/bitnami/keycloak/conf/keycloak.conf"];

/// Bitnami's variables, without `KEYCLOAK_`, that are not named like their option.
const RENAMED: [(&str, &str); 16] = [
    ("ADMIN", "bootstrap-admin-username"),
    ("ADMIN_USER", "bootstrap-admin-username"),
    ("ADMIN_PASSWORD", "bootstrap-admin-password"),
    ("CACHE_TYPE", "cache"),
    ("DATABASE_VENDOR", "db"),
    ("DATABASE_HOST", "db-url-host"),
    ("DATABASE_PORT", "db-url-port"),
    ("DATABASE_NAME", "db-url-database"),
    ("DATABASE_USER", "db-username"),
    ("DATABASE_PASSWORD", "db-password"),
    ("DATABASE_SCHEMA", "db-schema"),
    ("ENABLE_STATISTICS", "metrics-enabled"),
    ("ENABLE_HEALTH_ENDPOINTS", "health-enabled"),
    ("LOG_OUTPUT", "log-console-output"),
    ("SPI_TRUSTSTORE_FILE", "spi-truststore-file-file"),
    ("SPI_TRUSTSTORE_PASSWORD", "spi-truststore-file-password"),
];
/// The prefixes of Bitnami's variables that are named like their option.
const NAMED_ALIKE: [&str; 7] = ["CACHE_", "HOSTNAME", "HTTP_", "HTTPS_", "LOG_LEVEL", "PROXY_HEADERS", "SPI_"];
/// These only steer its scripts.
const OF_ITS_SCRIPTS: [&str; 4] = ["PRODUCTION", "ENABLE_HTTPS", "HTTPS_USE_PEM", "INIT_MAX_RETRIES"];

pub(super) fn is_bitnami(server: &Container, variables: &Variables) -> bool {
    variables.contains_key("BITNAMI_DEBUG") || server.image.as_ref().is_some_and(|image| image.contains("bitnami"))
}

/// Where the official image has what Bitnami's has at `path`.
pub fn in_official_image(path: &str) -> String {
    path.replace("/opt/bitnami/keycloak/", "/opt/keycloak/")
}

/// Turns its own `variables` into options. Returns the arguments that it adds to the command line.
pub(super) fn translate(
    settings: &mut Settings,
    variables: &mut Variables,
    file: &dyn Fn(&str) -> Option<Setting>,
) -> Vec<Setting> {
    // The chart mounts passwords as files.
    for (name, path) in variables.clone() {
        let plain = name.strip_suffix("_FILE").filter(|_| path.text.starts_with("/opt/bitnami/keycloak/secrets/"));
        if let Some((plain, value)) = plain.zip(file(&path.text)) {
            variables.remove(&name);
            variables.insert(plain.to_owned(), value);
            settings.files_read.push(path.text);
        }
    }
    variables.retain(|name, _| !name.starts_with("BITNAMI_") && name != "KUBERNETES_NAMESPACE");
    let mut arguments = Vec::new();
    for (name, value) in variables.extract_if(.., |name, _| name.starts_with("KEYCLOAK_")) {
        let stem = name.trim_start_matches("KEYCLOAK_");
        let (option, value) = match (stem, RENAMED.iter().find(|(own, _)| *own == stem)) {
            _ if value.text.is_empty() || OF_ITS_SCRIPTS.contains(&stem) => continue,
            ("DATABASE_VENDOR", _) if value.text == "postgresql" => continue,
            (_, Some((_, option))) => ((*option).to_owned(), value),
            ("JDBC_PARAMS", _) => ("db-url-properties".to_owned(), value.derived(format!("?{}", value.text))),
            ("EXTRA_ARGS" | "EXTRA_ARGS_PREPENDED", _) => {
                arguments.extend(command_line::split(&value));
                continue;
            }
            _ if NAMED_ALIKE.iter().any(|start| stem.starts_with(start)) => {
                (stem.to_lowercase().replace('_', "-"), value)
            }
            _ => {
                settings.unread.push(format!("The variable {name} is left out: only Bitnami's image knows it."));
                continue;
            }
        };
        settings.options.insert(option, value);
    }
    settings.add_defaults(&[("db", "postgres"), ("http-enabled", "true"), ("hostname-strict", "false")]);
    arguments
}
