//! The names that a server knows. Keycloak stores an unknown theme, listener or mapper, and fails at a later login.

use serde_json::Value;
use tokio::sync::OnceCell;

use super::Failure;
use crate::keycloak::{Path, Server};
use crate::model::address::Kind;
use crate::model::change::Edit;
use crate::model::problem::Problem;
use crate::model::{items, text};

/// Read when first needed, since it is large.
#[derive(Default)]
pub struct Catalog(OnceCell<Value>);

impl Catalog {
    pub async fn check(&self, server: &Server, kind: Kind, edit: &Edit) -> Result<(), Failure> {
        let list = match (kind, edit.field.as_str()) {
            (Kind::Realm, "loginTheme") | (Kind::Client, "attributes.login_theme") => "/themes/login",
            (Kind::Realm, "accountTheme") => "/themes/account",
            (Kind::Realm, "adminTheme") => "/themes/admin",
            (Kind::Realm, "emailTheme") => "/themes/email",
            (Kind::Realm, "eventsListeners") => "/providers/eventsListener/providers",
            (Kind::Client, "clientAuthenticatorType") => "/providers/client-authenticator/providers",
            (Kind::Mapper, "protocolMapper") => "/providers/protocol-mapper/providers",
            (Kind::ProviderMapper, "identityProviderMapper") => "/providers/identity-provider-mapper/providers",
            _ => return Ok(()),
        };
        let path = Path::default().at("admin/serverinfo");
        let info = self.0.get_or_try_init(|| server.get(&path)).await?;
        let known: Vec<&str> = match info.pointer(list) {
            Some(Value::Object(providers)) => providers.keys().map(String::as_str).collect(),
            Some(themes) => items(themes).iter().map(|theme| text(&theme["name"])).collect(),
            None => return Ok(()),
        };
        let names = items(&edit.new).iter().chain([&edit.new]).map(text);
        match names.filter(|name| !name.is_empty()).find(|name| !known.contains(name)) {
            Some(name) => {
                Err(Problem::invalid(format!("the server has no {name:?}. It has: {}.", known.join(", "))).into())
            }
            None => Ok(()),
        }
    }
}
