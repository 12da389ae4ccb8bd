//! The options that a server runs with, wherever its pod sets them. Pure.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{Container, EnvVar, PodSpec};

use super::sources::{Source, Sources};
use super::{bitnami, command_line, server_in};
use crate::api::reference::SecretKeyRef;
use crate::api::reserved::{stem, variable_stem};

const CONFIG_FILE: &str = "/opt/keycloak/conf/keycloak.conf";
/// Keycloak's older names for the first admin.
const ADMIN_VARIABLES: [(&str, &str); 2] =
    [("KEYCLOAK_ADMIN", "bootstrap-admin-username"), ("KEYCLOAK_ADMIN_PASSWORD", "bootstrap-admin-password")];
/// What Keycloak takes for these in production mode.
const USUAL_CLUSTER: [(&str, &str); 4] = [
    ("cache", "ispn"),
    ("cache-stack", "jdbc-ping"),
    ("cache-config-file", "cache-ispn.xml"),
    ("cache-embedded-mtls-enabled", "true"),
];

#[derive(Clone, Debug, PartialEq)]
pub struct Setting {
    pub text: String,
    pub origin: Origin,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Origin {
    Literal,
    Secret(SecretKeyRef),
    /// A text with the value of a Secret somewhere in it.
    PartlySecret,
    /// Each pod has a value of its own, which the kubelet gives this variable.
    Pod(Box<EnvVar>),
}

pub(super) type Variables = BTreeMap<String, Setting>;

#[derive(Default)]
pub struct Settings {
    /// By Keycloak's names for them.
    pub options: BTreeMap<String, Setting>,
    /// The variables that set no option.
    pub variables: BTreeMap<String, Setting>,
    /// The arguments that are for the JVM.
    pub java_flags: Vec<Setting>,
    pub is_optimized: bool,
    pub is_dev_mode: bool,
    pub is_bitnami: bool,
    /// The mounted files whose content is among the options.
    pub files_read: Vec<String>,
    /// A sentence for each thing that could not be read.
    pub unread: Vec<String>,
}

impl Setting {
    pub fn literal(text: &str) -> Self {
        Self { text: text.to_owned(), origin: Origin::Literal }
    }

    /// Returns a setting whose text is made from this one's. If that came from a Secret, a changed text is partly secret.
    pub fn derived(&self, text: String) -> Self {
        let is_secret = matches!(self.origin, Origin::Secret(_)) && text != self.text;
        Self { text, origin: if is_secret { Origin::PartlySecret } else { self.origin.clone() } }
    }

    /// Fills in the variables that stand between `brackets` after a `$`: the kubelet's `()`, or Keycloak's `{}`. Both
    /// read `$$` as `$`.
    pub(super) fn expanded(&self, [open, close]: [char; 2], variables: &Variables) -> Self {
        let (mut text, mut rest, mut used) = (String::new(), self.text.as_str(), Vec::new());
        while let Some((before, after)) = rest.split_once('$') {
            text += before;
            let named = after.strip_prefix(open).and_then(|inside| inside.split_once(close));
            let found = named.and_then(|(reference, after)| {
                let reference = reference.trim_start_matches("env.");
                let (name, fallback) = reference.split_once(':').map_or((reference, None), |(a, b)| (a, Some(b)));
                Some((variables.get(name).cloned().or(fallback.map(Self::literal))?, after))
            });
            match found {
                Some((value, after)) => {
                    (text, rest) = (text + &value.text, after);
                    used.push(value);
                }
                None => (text, rest) = (text + "$", after.strip_prefix('$').unwrap_or(after)),
            }
        }
        text += rest;
        let is_of_pod = used.iter().any(|value| matches!(value.origin, Origin::Pod(_)));
        match &used[..] {
            [whole] if whole.text == text => whole.clone(),
            _ if used.iter().any(Self::holds_secret) => Self { text, origin: Origin::PartlySecret },
            _ if is_of_pod => {
                let variable = EnvVar { value: Some(text.clone()), ..EnvVar::default() };
                Self { text, origin: Origin::Pod(variable.into()) }
            }
            _ => self.derived(text),
        }
    }

    pub fn holds_secret(&self) -> bool {
        matches!(self.origin, Origin::Secret(_) | Origin::PartlySecret)
    }
}

impl Settings {
    /// As in Keycloak, an argument wins over a variable, and that over the configuration file.
    pub fn of(pod: &PodSpec, sources: &Sources) -> Self {
        let (server, mut settings) = (server_in(pod), Self::default());
        let all = variables_of(&server, sources, &mut settings.unread);
        settings.is_bitnami = bitnami::is_bitnami(&server, &all);
        settings.read_config_file(pod, sources, &all);
        let mut variables = all.clone();
        let mut arguments = command_line::of(&server, &all, &mut settings.unread);
        if settings.is_bitnami {
            arguments.extend(bitnami::translate(&mut settings, &mut variables, &|path| sources.file(pod, path)));
        }
        for (variable, option) in ADMIN_VARIABLES {
            settings.options.extend(variables.remove(variable).map(|value| (option.to_owned(), value)));
        }
        for (name, value) in variables.into_iter().filter(|(name, _)| !name.starts_with("KCKEY_")) {
            let Some(stem) = stem(&name) else {
                settings.variables.insert(name, value);
                continue;
            };
            let exact = all.get(&format!("KCKEY_{stem}")).map(|key| key.text.clone());
            let is_raw = name.starts_with("KCRAW_") || matches!(value.origin, Origin::Pod(_));
            let value = if is_raw { value } else { value.expanded(['{', '}'], &all) };
            settings.options.insert(exact.unwrap_or_else(|| stem.to_lowercase().replace('_', "-")), value);
        }
        command_line::apply(arguments, &mut settings);
        settings.options.retain(|_, value| !value.text.is_empty());
        if settings.is_dev_mode {
            settings.add_defaults(&[("http-enabled", "true"), ("hostname-strict", "false"), ("cache", "local")]);
        }
        settings
    }

    fn read_config_file(&mut self, pod: &PodSpec, sources: &Sources, variables: &Variables) {
        let paths: &[&str] = if self.is_bitnami { &bitnami::CONFIG_FILES } else { &[CONFIG_FILE] };
        let Some((path, file)) = paths.iter().find_map(|path| Some((*path, sources.file(pod, path)?))) else { return };
        self.files_read.push(path.to_owned());
        let lines = file.text.lines().map(str::trim).filter(|line| !line.starts_with(['#', '!']));
        for (name, value) in lines.filter_map(|line| line.split_once('=')) {
            let value = file.derived(value.trim().to_owned()).expanded(['{', '}'], variables);
            self.options.insert(name.trim().to_owned(), value);
        }
    }

    pub(super) fn add_defaults(&mut self, defaults: &[(&str, &str)]) {
        for (option, value) in defaults {
            self.options.entry((*option).to_owned()).or_insert_with(|| Setting::literal(value));
        }
    }

    pub fn text(&self, option: &str) -> Option<&str> {
        self.options.get(option).map(|value| value.text.as_str())
    }

    /// The schemes that it serves, each with the container's port.
    pub fn web_ports(&self) -> Vec<(&'static str, i32)> {
        let port = |option, usual| self.text(option).and_then(|port| port.parse().ok()).unwrap_or(usual);
        let has_tls = self.text("https-certificate-file").or(self.text("https-key-store-file")).is_some();
        let has_http = !has_tls || self.text("http-enabled") == Some("true");
        let ports =
            [has_tls.then(|| ("https", port("https-port", 8443))), has_http.then(|| ("http", port("http-port", 8080)))];
        ports.into_iter().flatten().collect()
    }

    /// Why servers with these settings and servers with `other` cannot form one cluster. It quotes no value.
    pub fn why_not_join(&self, other: &Self) -> Option<String> {
        let (own, others) = (self.of_cluster(), other.of_cluster());
        let differing = own.keys().chain(others.keys()).find(|name| own.get(*name) != others.get(*name));
        if own.contains_key("cache") || others.contains_key("cache") {
            Some("the cache is local".to_owned())
        } else if own.contains_key("cache-stack") {
            Some("its cache-stack is not jdbc-ping".to_owned())
        } else {
            differing.map(|name| format!("they differ in {name}"))
        }
    }

    /// What all servers of a cluster must agree on, where it is not as usual. A database can be spelt in many ways, so
    /// that is proven otherwise.
    fn of_cluster(&self) -> BTreeMap<String, String> {
        let unusual =
            self.options.iter().filter(|(name, it)| !USUAL_CLUSTER.contains(&(name.as_str(), it.text.as_str())));
        let settings = unusual.flat_map(|(name, value)| match name.as_str() {
            "cache-embedded-cluster-name" => vec![(name.clone(), value.text.clone())],
            _ if name == "db" || name.starts_with("db-") => Vec::new(),
            _ => states::unrollable_settings(&variable_stem(name), &value.text),
        });
        settings.map(|(name, value)| (name.to_lowercase().replace('_', "-"), value)).collect()
    }
}

/// Resolves `envFrom` and `env` as the kubelet does.
fn variables_of(server: &Container, sources: &Sources, unread: &mut Vec<String>) -> Variables {
    let mut variables = Variables::new();
    for from in server.env_from.iter().flatten() {
        let secret = from.secret_ref.as_ref().map(|it| Source::Secret(it.name.clone()));
        let source = secret.or(from.config_map_ref.as_ref().map(|it| Source::ConfigMap(it.name.clone())));
        let named = |(key, value): (&String, _)| (from.prefix.clone().unwrap_or_default() + key, value);
        variables.extend(source.iter().flat_map(|source| sources.all_of(source)).map(named));
    }
    for variable in server.env.iter().flatten() {
        let (name, from) = (&variable.name, variable.value_from.clone().unwrap_or_default());
        let value = match (from.secret_key_ref, from.config_map_key_ref) {
            (Some(at), _) => sources.get(&Source::Secret(at.name), &at.key),
            (_, Some(at)) => sources.get(&Source::ConfigMap(at.name), &at.key),
            _ if variable.value_from.is_some() => {
                Some(Setting { text: format!("$({name})"), origin: Origin::Pod(variable.clone().into()) })
            }
            _ => Some(Setting::literal(variable.value.as_deref().unwrap_or_default()).expanded(['(', ')'], &variables)),
        };
        match value {
            Some(value) => drop(variables.insert(name.clone(), value)),
            None => unread.push(format!("The variable {name} is left out: its Secret or ConfigMap has no such key.")),
        }
    }
    variables
}
