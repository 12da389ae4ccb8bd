//! The Keycloak options that the operator sets itself.

use kube::core::{Message, Rule};

/// Each pattern of option names, with what to do in its place.
const RESERVED: [(&[&str], &str); 9] = [
    (
        &["db", "db-url", "db-url-host", "db-url-port", "db-url-database", "db-schema", "db-username", "db-password"],
        "use spec.database",
    ),
    (&["hostname"], "use spec.hostname"),
    (&["proxy-headers"], "use spec.proxyHeaders"),
    (&["http-enabled", "https-certificate-file", "https-certificate-key-file"], "use spec.tls"),
    (&["http-port", "https-port"], "use spec.service"),
    (&["tracing-enabled", "tracing-endpoint", "tracing-protocol", "tracing-sampler-ratio"], "use spec.tracing"),
    (&["features", "features-disabled"], "use spec.features"),
    (
        &[
            "bootstrap-admin-username",
            "bootstrap-admin-password",
            "bootstrap-admin-client-id",
            "bootstrap-admin-client-secret",
        ],
        "use spec.admin",
    ),
    (
        &[
            "health-enabled",
            "http-management-port",
            "http-management-scheme",
            "http-management-relative-path",
            "http-management-health-enabled",
            "cache-embedded-network-bind-address",
        ],
        "remove it",
    ),
];

/// An option's variable, without the prefix `KC_` or `KCRAW_`.
pub fn variable_stem(option: &str) -> String {
    option.chars().map(|c| if c.is_ascii_alphanumeric() { c.to_ascii_uppercase() } else { '_' }).collect()
}

/// The option that a variable sets, as [`variable_stem`] spells it.
pub fn stem(variable: &str) -> Option<&str> {
    variable.strip_prefix("KC_").or(variable.strip_prefix("KCRAW_"))
}

/// What to do in place of setting `variable`, if it is the operator's.
pub fn remedy_for_variable(variable: &str) -> Option<&'static str> {
    let stem = stem(variable)?;
    let reserved = RESERVED.iter().find(|(options, _)| options.iter().any(|option| variable_stem(option) == stem));
    reserved.map(|(_, remedy)| *remedy)
}

/// Rules for an object whose `name` is an option.
pub(super) fn option_rules() -> impl Iterator<Item = Rule> {
    RESERVED.iter().map(|(options, remedy)| Rule {
        message: Some(Message::Expression(format!("'the operator sets the option ' + self.name + ': {remedy}'"))),
        ..Rule::new(format!("!(self.name in {options:?})"))
    })
}
