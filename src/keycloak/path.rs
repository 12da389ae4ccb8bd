//! Paths on a Keycloak server, with names escaped.

use std::fmt;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::Method;

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Path {
    path: String,
    query: String,
}

impl Path {
    pub fn realms() -> Self {
        Self::default().at("admin/realms")
    }

    pub fn realm(name: &str) -> Self {
        Self::realms().item(name)
    }

    /// Below the realm's public endpoints.
    pub fn public(realm: &str) -> Self {
        Self::default().at("realms").item(realm)
    }

    /// Adds a fixed part of the API, which may hold slashes.
    pub fn at(&self, part: &'static str) -> Self {
        Self { path: format!("{}/{part}", self.path), query: String::new() }
    }

    /// Adds one segment of any text.
    pub fn item(&self, name: &str) -> Self {
        Self { path: format!("{}/{}", self.path, utf8_percent_encode(name, RESERVED)), query: String::new() }
    }

    pub fn with(mut self, parameter: &'static str, value: &str) -> Self {
        let separator = if self.query.is_empty() { '?' } else { '&' };
        self.query += &format!("{separator}{parameter}={}", utf8_percent_encode(value, RESERVED));
        self
    }

    /// The realm that this is below, as the URL has it. Empty for the server as a whole.
    pub(super) fn realm_name(&self) -> &str {
        self.path.split('/').skip_while(|segment| *segment != "realms").nth(1).unwrap_or_default()
    }

    /// The role of `realm-management` that Keycloak asks for.
    pub fn role_to_call(&self, method: &Method) -> &'static str {
        let [view, manage] = match self.path.split('/').nth(4) {
            None if self.realm_name().is_empty() => ["view-realm", "create-realm"],
            Some(_) if self.path.ends_with("/scope-mappings/realm") => ["view-clients", "manage-realm"],
            Some("clients" | "client-scopes" | "default-default-client-scopes" | "default-optional-client-scopes") => {
                ["view-clients", "manage-clients"]
            }
            Some("users") if self.path.ends_with("/users/profile") => ["view-realm", "manage-realm"],
            Some("users" | "groups") => ["view-users", "manage-users"],
            Some("identity-provider") => ["view-identity-providers", "manage-identity-providers"],
            Some("admin-events") => ["view-events", "manage-events"],
            Some("organizations") => ["manage-realm"; 2],
            Some("workflows") => ["realm-admin"; 2],
            _ => ["view-realm", "manage-realm"],
        };
        if method == Method::GET { view } else { manage }
    }

    /// False if a segment is empty, `.` or `..`, since the URL would then address another object.
    pub(super) fn is_addressable(&self) -> bool {
        self.path.split('/').skip(1).all(|segment| !matches!(segment, "" | "." | ".."))
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.path, self.query)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_stay_one_segment_and_one_value() {
        let path = Path::realm("a/b;c ü%").at("clients").with("clientId", "x&y=z");
        assert_eq!(path.to_string(), "/admin/realms/a%2Fb%3Bc%20%C3%BC%25/clients?clientId=x%26y%3Dz");
    }

    #[test]
    fn a_name_never_addresses_its_parent() {
        assert!(["", ".", ".."].iter().all(|name| !Path::realm("shop").item(name).is_addressable()));
        assert!(Path::realm("...").is_addressable());
    }
}
