//! Keycloak's options, and the variables that carry them unchanged.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::EnvVar;
use serde_json::json;

use super::stateless::STATELESS;
use super::{Instance, typed, unexpanded};
use crate::api::instance::{Database, ProxyHeaders};
use crate::api::reference::{CredentialsRef, SecretKeyRef};
pub(super) use crate::api::reserved::stem;
use crate::api::reserved::variable_stem;

pub const TLS_DIRECTORY: &str = "/mnt/tls";
/// The probes and the standby depend on these.
const READ_BY_OPERATOR: [&str; 2] = ["cache", "http-relative-path"];
const ROTATION_FEATURE: &str = "client-secret-rotation";

enum OptionValue {
    Text(String),
    Secret(SecretKeyRef),
    /// A value that Keycloak only reads on an empty database, so a pod must be able to start without it.
    Bootstrap(SecretKeyRef),
    PodAddress,
}

type Options = BTreeMap<String, OptionValue>;

fn text(value: impl ToString) -> OptionValue {
    OptionValue::Text(value.to_string())
}

impl Instance<'_> {
    /// The admin whom people log in as.
    pub fn admin(&self) -> CredentialsRef {
        let own = self.spec.admin.as_ref().map(|admin| admin.credentials_secret_ref.clone());
        own.unwrap_or_else(|| CredentialsRef::named(&self.admin_secret_name()))
    }

    /// That admin's name, unless it is in the Secret.
    pub fn admin_name(&self) -> Option<&String> {
        self.spec.admin.as_ref()?.username.as_ref()
    }

    /// The id and the secret of the client that the operator logs in with.
    pub fn service_client(&self) -> [SecretKeyRef; 2] {
        ["client-id", "client-secret"].map(|key| SecretKeyRef::new(&self.admin_secret_name(), key))
    }

    /// Returns the server's variables. An `optimized` image refuses other build options, so it gets no optional ones.
    pub(super) fn variables(&self, optimized: bool) -> Vec<EnvVar> {
        let mut options = self.defaults(optimized);
        let in_env =
            |name: &String| self.spec.env.iter().any(|variable| stem(&variable.name) == Some(&variable_stem(name)));
        options.retain(|name, _| !in_env(name));
        for option in &self.spec.options {
            let value = option.value.as_ref().map(|value| text(&value.0));
            options.extend(
                option.secret_key_ref.clone().map(OptionValue::Secret).or(value).map(|v| (option.name.clone(), v)),
            );
        }
        options.extend(self.own_options(optimized).into_iter().filter_map(|(name, value)| Some((name.into(), value?))));
        options.iter().flat_map(|(name, source)| variables_for(name, source)).collect()
    }

    /// What `spec.options` and `spec.env` may override.
    fn defaults(&self, optimized: bool) -> Options {
        let spec = self.spec;
        let defaults = [
            // Readiness checks the database only when metrics are on.
            ("metrics-enabled", (!optimized).then_some("true")),
            ("hostname-strict", spec.hostname.is_none().then_some("false")),
            ("cache", spec.database.is_none().then_some("local")),
            ("https-certificates-reload-period", spec.tls.as_ref().map(|_| "30s")),
        ];
        defaults.into_iter().filter_map(|(name, value)| Some((name.to_owned(), text(value?)))).collect()
    }

    fn own_options(&self, optimized: bool) -> Vec<(&'static str, Option<OptionValue>)> {
        let (spec, admin, [client_id, client_secret]) = (self.spec, self.admin(), self.service_client());
        let with_tls = |value: &str| spec.tls.as_ref().map(|_| text(value));
        let list = |items: &[String]| (!items.is_empty()).then(|| text(items.join(",")));
        let mut options = vec![
            ("hostname", self.public_url().map(text)),
            ("hostname-admin", self.admin_url().map(text)),
            ("proxy-headers", spec.proxy_headers.or(self.is_routed().then_some(ProxyHeaders::XForwarded)).map(text)),
            ("http-enabled", Some(text(spec.tls.as_ref().is_none_or(|tls| tls.allow_http)))),
            ("https-certificate-file", with_tls(&format!("{TLS_DIRECTORY}/tls.crt"))),
            ("https-certificate-key-file", with_tls(&format!("{TLS_DIRECTORY}/tls.key"))),
            ("health-enabled", Some(text(true))),
            ("http-management-scheme", with_tls("http")),
            ("features", list(&self.features(optimized))),
            ("features-disabled", list(&spec.features.disabled)),
            ("cache-embedded-network-bind-address", self.is_clustered().then_some(OptionValue::PodAddress)),
            (
                "bootstrap-admin-username",
                self.admin_name().map(text).or(Some(OptionValue::Bootstrap(admin.username()))),
            ),
            ("bootstrap-admin-password", Some(OptionValue::Bootstrap(admin.password()))),
            ("bootstrap-admin-client-id", Some(OptionValue::Bootstrap(client_id))),
            ("bootstrap-admin-client-secret", Some(OptionValue::Bootstrap(client_secret))),
        ];
        if let Some(tracing) = &spec.tracing {
            options.extend([
                ("tracing-enabled", Some(text(true))),
                ("tracing-endpoint", Some(text(&tracing.endpoint))),
                ("tracing-protocol", tracing.protocol.map(text)),
                ("tracing-sampler-ratio", tracing.sampler_ratio.map(text)),
            ]);
        }
        match &spec.database {
            Some(database) => options.extend(database_options(database)),
            None => options.push(("db", Some(text("dev-file")))),
        }
        options
    }

    fn features(&self, optimized: bool) -> Vec<String> {
        let features = &self.spec.features;
        let decided = features.enabled.iter().chain(&features.disabled).any(|name| name.starts_with(ROTATION_FEATURE));
        let rotation = (!optimized && !decided).then(|| ROTATION_FEATURE.to_owned());
        let stateless = self.stateless_by_default.then(|| STATELESS.to_owned());
        features.enabled.iter().cloned().chain(rotation).chain(stateless).collect()
    }

    pub(super) fn is_clustered(&self) -> bool {
        self.option("cache").map_or(self.spec.database.is_some(), |mode| mode != "local")
    }

    /// Whether the server's variables set this option. Variables from `envFrom` are not seen.
    pub fn sets_option(&self, name: &str) -> bool {
        let pod = self.server_pod();
        let mut variables = super::pod::server_in(Some(&pod)).into_iter().flat_map(|it| it.env.iter().flatten());
        variables.any(|variable| stem(&variable.name) == Some(&variable_stem(name)))
    }

    /// Returns an option's value if the spec gives it as plain text, as it must for [`READ_BY_OPERATOR`].
    pub(super) fn option(&self, name: &str) -> Option<&String> {
        let option = self.spec.options.iter().find(|option| option.name == name);
        let variable = self.spec.env.iter().find(|variable| stem(&variable.name) == Some(&variable_stem(name)));
        option.and_then(|option| Some(&option.value.as_ref()?.0)).or(variable.and_then(|it| it.value.as_ref()))
    }

    pub(super) fn refuse_unreadable_options<'v>(
        &self,
        of_template: impl Iterator<Item = &'v EnvVar>,
    ) -> Result<(), String> {
        let options =
            self.spec.options.iter().filter(|it| it.secret_key_ref.is_some()).map(|it| variable_stem(&it.name));
        let variables = self.spec.env.iter().filter(|it| it.value_from.is_some()).map(|it| &it.name);
        let names: Vec<_> = of_template.map(|it| it.name.clone()).chain(variables.cloned()).collect();
        let hidden: Vec<_> = names.iter().filter_map(|name| stem(name)).map(str::to_owned).chain(options).collect();
        match READ_BY_OPERATOR.into_iter().find(|option| hidden.contains(&variable_stem(option))) {
            Some(option) => {
                Err(format!("The operator has to know the option {option}: give it a value in spec.options."))
            }
            None => Ok(()),
        }
    }
}

fn database_options(database: &Database) -> [(&'static str, Option<OptionValue>); 8] {
    let credentials = database.credentials_secret_ref.as_ref();
    [
        ("db", Some(text(database.vendor.unwrap_or_default()))),
        ("db-url", database.url_secret_ref.clone().map(OptionValue::Secret).or(database.url.as_ref().map(text))),
        ("db-url-host", database.host.as_ref().map(text)),
        ("db-url-port", database.port.map(text)),
        ("db-url-database", database.name.as_ref().map(text)),
        ("db-schema", database.schema.as_ref().map(text)),
        (
            "db-username",
            database.username.as_ref().map(text).or(credentials.map(|secret| OptionValue::Secret(secret.username()))),
        ),
        ("db-password", credentials.map(|secret| OptionValue::Secret(secret.password()))),
    ]
}

/// Keycloak expands `${x}` and `$$` in `KC_` variables but not in `KCRAW_` ones, and Kubernetes expands `$(x)` and `$$`.
fn variables_for(option: &str, source: &OptionValue) -> Vec<EnvVar> {
    let stem = variable_stem(option);
    let (plain, raw) = (format!("KC_{stem}"), format!("KCRAW_{stem}"));
    let from_secret = |at: &SecretKeyRef, optional: Option<bool>| json!({"name": raw, "valueFrom": {"secretKeyRef": {"name": at.name, "key": at.key, "optional": optional}}});
    let value = match source {
        OptionValue::Text(value) if value.contains('$') => json!({"name": raw, "value": unexpanded(value)}),
        OptionValue::Text(value) => json!({"name": plain, "value": value}),
        OptionValue::Secret(at) => from_secret(at, None),
        OptionValue::Bootstrap(at) => from_secret(at, Some(true)),
        OptionValue::PodAddress => json!({"name": plain, "valueFrom": {"fieldRef": {"fieldPath": "status.podIP"}}}),
    };
    let lossy = stem.to_lowercase().replace('_', "-") != option;
    let exact_name = lossy.then(|| json!({"name": format!("KCKEY_{stem}"), "value": option}));
    [value].into_iter().chain(exact_name).map(typed).collect()
}
