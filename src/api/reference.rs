//! References. None can name a Secret in another namespace.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

/// An object in the same namespace.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct LocalRef {
    /// The object's name.
    #[schemars(length(max = 253), pattern(r"^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$"))]
    pub name: String,
}

/// One value of a Secret in the same namespace.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize, JsonSchema)]
pub struct SecretKeyRef {
    /// The Secret's name.
    #[schemars(length(max = 253), pattern(r"^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$"))]
    pub name: String,
    /// The key that holds the value.
    #[schemars(length(min = 1, max = 253))]
    pub key: String,
}

/// A Secret in the same namespace that holds a user name and a password.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CredentialsRef {
    /// The Secret's name.
    #[schemars(length(max = 253), pattern(r"^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$"))]
    pub name: String,
    /// The key of the user name. Default: `username`.
    pub username_key: Option<String>,
    /// The key of the password. Default: `password`.
    pub password_key: Option<String>,
}

impl SecretKeyRef {
    pub fn new(name: &str, key: &str) -> Self {
        Self { name: name.to_owned(), key: key.to_owned() }
    }
}

impl CredentialsRef {
    pub fn named(name: &str) -> Self {
        Self { name: name.to_owned(), username_key: None, password_key: None }
    }

    pub fn username(&self) -> SecretKeyRef {
        SecretKeyRef::new(&self.name, self.username_key.as_deref().unwrap_or("username"))
    }

    pub fn password(&self) -> SecretKeyRef {
        SecretKeyRef::new(&self.name, self.password_key.as_deref().unwrap_or("password"))
    }
}
