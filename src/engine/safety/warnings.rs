//! Values that Keycloak accepts, and that do not work.

use states::Version;

use crate::api::spelling::nearest;
use crate::engine::client::rotation;
use crate::engine::kinds::realm;
use crate::engine::model::address::Address;
use crate::engine::model::compare::same;
use crate::engine::model::desired::Desired;
use crate::engine::model::json::{text, texts};
use crate::engine::model::kind::Kind;
use crate::engine::model::live::Live;
use crate::engine::model::names;
use crate::engine::model::names::Reference;
use crate::engine::model::problem::Problem;
use crate::engine::safety::references;
use crate::keycloak;

const SMTP_KEYS: &[&str] = &[
    "allowutf8",
    "auth",
    "authTokenClientId",
    "authTokenClientSecret",
    "authTokenScope",
    "authTokenUrl",
    "authType",
    "connectionTimeout",
    "debug",
    "envelopeFrom",
    "from",
    "fromDisplayName",
    "host",
    "password",
    "port",
    "replyTo",
    "replyToDisplayName",
    "ssl",
    "starttls",
    "timeout",
    "user",
    "writeTimeout",
];
const MAPPER_KEYS: &[&str] = &[
    "access.token.claim",
    "aggregate.attrs",
    "attribute.name",
    "attribute.nameformat",
    "attribute.value",
    "claim.name",
    "claim.value",
    "friendly.name",
    "full.path",
    "id.token.claim",
    "included.client.audience",
    "included.custom.audience",
    "introspection.token.claim",
    "jsonType.label",
    "lightweight.claim",
    "multivalued",
    "user.attribute",
    "user.session.note",
    "userinfo.token.claim",
];
const OTP_ALGORITHMS: [&str; 3] = ["HmacSHA1", "HmacSHA256", "HmacSHA512"];
const FIRST_WITH_ROUTING_BY_DOMAIN: Version = Version::new(26, 8, 0);

pub fn all(desired: &Desired, live: &Live) -> Vec<String> {
    let (root, version) = (&desired.root, live.text(&Address::REALM, "keycloakVersion").and_then(Version::parse));
    let mut warnings = Vec::new();
    for field in desired.objects.get(root).into_iter().flat_map(|fields| fields.keys()) {
        let value = desired.plain(root, field);
        let found: Vec<_> = match root.kind() {
            Kind::Realm => Vec::from_iter(of_setting(field, text(value), live)),
            _ => texts(value).chain(value.as_str()).filter_map(|value| of_client(field, value)).collect(),
        };
        warnings.extend(found.into_iter().map(|warning| format!("{field}: {warning}")));
    }
    for mapper in desired.objects.keys().filter(|it| it.kind() == Kind::Mapper) {
        for field in desired.objects[mapper].keys() {
            let meant = field.strip_prefix("config.").and_then(mapper_key_meant_by);
            warnings.extend(meant.map(|key| format!("{mapper} ({field}): Keycloak ignores this key. Write {key}.")));
        }
    }
    let routes_by_domain = version.is_some_and(|version| version >= FIRST_WITH_ROUTING_BY_DOMAIN);
    for provider in desired.objects.keys().filter(|it| routes_by_domain && it.kind() == Kind::IdentityProvider) {
        let why = "from Keycloak 26.8 on, set identityProviderAlias on the organization's domain.";
        let is_set = !desired.plain(provider, "config.kc.org.domain").is_null();
        warnings.extend(is_set.then(|| format!("{provider} (config.kc.org.domain): {why}")));
    }
    for object in desired.objects.keys().filter(|it| names::can_name(it.kind())) {
        // Only warn of names that are already written. An unwritten name is reported as a problem.
        let in_place = |it: &Reference| {
            same(object.kind(), &it.field, desired.plain(object, &it.field), live.value(object, &it.field))
        };
        let missing = references::missing(live, object, &desired.plain_fields(object)).into_iter().filter(in_place);
        warnings.extend(missing.map(|it| format!("{object} ({}): {}", it.field, Problem::missing(&it.target).message)));
    }
    warnings.extend(rotation::expiry_by_another_policy(root, live));
    warnings.extend(version.filter(|_| *root == Address::REALM).and_then(keycloak::too_old));
    warnings
}

/// The key that differs from this one only in its case and its separators.
fn mapper_key_meant_by(key: &str) -> Option<&'static str> {
    let letters = |key: &str| key.replace(['.', '-', '_'], "").to_lowercase();
    MAPPER_KEYS.iter().copied().find(|known| *known != key && letters(known) == letters(key))
}

fn of_setting(field: &str, value: &str, live: &Live) -> Option<String> {
    match field.split_once('.') {
        Some(("smtpServer", key)) if !SMTP_KEYS.contains(&key) => {
            let meant = if key.eq_ignore_ascii_case("username") {
                Some("user")
            } else {
                nearest(key, SMTP_KEYS.iter().copied())
            };
            Some(format!(
                "Keycloak ignores this key. Write {}.",
                meant.map_or(format!("one of {}", SMTP_KEYS.join(", ")), Into::into)
            ))
        }
        None if field == "otpPolicyAlgorithm" && !OTP_ALGORITHMS.contains(&value) => {
            let digits = value.trim_start_matches(|c: char| !c.is_ascii_digit());
            let meant = OTP_ALGORITHMS.into_iter().find(|known| known.strip_prefix("HmacSHA") == Some(digits));
            Some(format!(
                "no code would match with {value:?}. Write {}.",
                meant.unwrap_or("HmacSHA1, HmacSHA256 or HmacSHA512")
            ))
        }
        _ if !realm::is_setting(live, field) && live.value(&Address::REALM, field).is_null() => {
            // A misspelt setting is refused elsewhere, and needs no warning.
            realm::meant_by(live, field).is_none().then(|| "no Keycloak up to 26.7 has this setting.".to_owned())
        }
        _ => None,
    }
}

fn of_client(field: &str, value: &str) -> Option<String> {
    let has_scheme = value.contains(":/") || value.starts_with("urn:");
    match field {
        "redirectUris" if !has_scheme && !value.is_empty() && !value.starts_with(['/', '*']) => {
            Some(format!("{value:?} matches no address. Write \"https://{value}\"."))
        }
        "attributes.pkce.code.challenge.method" if !["", "S256", "plain"].contains(&value) => {
            Some(format!("no login would work with {value:?}. Write S256."))
        }
        "webOrigins" if !["", "+", "*"].contains(&value) => {
            let (scheme, rest) = value.split_once("://").unwrap_or(("https", value));
            let origin = format!("{scheme}://{}", rest.split('/').next().unwrap_or_default());
            (origin != value && !value.starts_with('/'))
                .then(|| format!("{value:?} matches no origin. Write {origin:?}."))
        }
        _ if field.starts_with("attributes.") && (field.ends_with(".lifespan") || field.ends_with(".timeout")) => {
            let seconds =
                humantime::parse_duration(value).map_or("a number".to_owned(), |time| time.as_secs().to_string());
            (!value.is_empty() && value.parse::<i32>().is_err())
                .then(|| format!("Keycloak counts this in seconds, and cannot read {value:?}. Write {seconds}."))
        }
        _ => None,
    }
}
