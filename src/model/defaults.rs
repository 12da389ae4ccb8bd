//! What Keycloak makes and sets unasked.

use serde_json::{Value, json};

use super::address::{Address, Kind};
use super::reshape::entries;
use super::{Fields, shape};

/// The export of a new realm on Keycloak 26.7 (Apache-2.0), without ids and with its user profile.
const FRESH_REALM: &str = include_str!("fresh-realm.json");

const LDAP_MAPPERS: &[&str] = &[
    "username",
    "first name",
    "last name",
    "full name",
    "email",
    "creation date",
    "modify date",
    "MSAD account controls",
    "Kerberos principal attribute mapper",
];

pub fn fresh_realm(name: &str) -> Value {
    let quoted = json!(name).to_string();
    serde_json::from_str(&FRESH_REALM.replace("fresh-realm", &quoted[1..quoted.len() - 1])).unwrap_or_default()
}

/// The fields of a new object where they are not simply empty.
pub fn of_kind(kind: Kind) -> Fields {
    let fields = match kind {
        Kind::Client => json!({
            "enabled": true,
            "protocol": "openid-connect",
            "clientAuthenticatorType": "client-secret",
            "standardFlowEnabled": true,
            // Told the protocol and not these, Keycloak makes a public client that takes passwords.
            "publicClient": false,
            "directAccessGrantsEnabled": false,
            "fullScopeAllowed": true,
            "nodeReRegistrationTimeout": -1,
        }),
        Kind::ClientScope | Kind::Mapper => json!({"protocol": "openid-connect"}),
        Kind::Flow => json!({"providerId": "basic-flow"}),
        Kind::IdentityProvider | Kind::Organization | Kind::ClientPolicy | Kind::User => json!({"enabled": true}),
        Kind::Authorization => {
            json!({"policyEnforcementMode": "ENFORCING", "decisionStrategy": "UNANIMOUS", "allowRemoteResourceManagement": true})
        }
        Kind::Policy | Kind::Permission => json!({"logic": "POSITIVE", "decisionStrategy": "UNANIMOUS"}),
        _ => Value::Null,
    };
    shape::fields(entries(fields).collect())
}

/// Whether Keycloak adds this to a new client or directory.
pub fn comes_with_parent(address: &Address) -> bool {
    let of_client = address.parent().kind() == Kind::Client;
    match address.kind() {
        // Without `basic`, tokens have no `sub`.
        Kind::DefaultScope => of_client && matches!(address.name(), "basic" | "service_account"),
        Kind::Role => of_client && address.name() == "uma_protection",
        Kind::ServiceAccountRole => address.target() == Some(address.parent().child(Kind::Role, "uma_protection")),
        Kind::FederationMapper => LDAP_MAPPERS.contains(&address.name()),
        Kind::Authorization => true,
        _ => false,
    }
}
