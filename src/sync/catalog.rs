//! The names that a server knows. Keycloak stores an unknown theme, listener or mapper, and fails at a later login.

use std::collections::{BTreeMap, HashMap};

use serde::Deserialize;
use serde::de::IgnoredAny;
use tokio::sync::OnceCell;

use super::Failure;
use crate::keycloak::{Path, Server};
use crate::model::address::Kind;
use crate::model::change::Edit;
use crate::model::problem::Problem;
use crate::model::{items, text};

/// Read when first needed, since it is large.
#[derive(Default)]
pub struct Catalog(OnceCell<ServerInfo>);

#[derive(Default, Deserialize)]
#[serde(default)]
struct ServerInfo {
    themes: HashMap<String, Vec<Theme>>,
    providers: HashMap<String, Spi>,
}

#[derive(Deserialize)]
struct Theme {
    name: String,
}

#[derive(Deserialize)]
struct Spi {
    providers: BTreeMap<String, IgnoredAny>,
}

enum List {
    Themes(&'static str),
    Providers(&'static str),
}

impl Catalog {
    pub async fn check(&self, server: &Server, kind: Kind, edit: &Edit) -> Result<(), Failure> {
        let list = match (kind, edit.field.as_str()) {
            (Kind::Realm, "loginTheme") | (Kind::Client, "attributes.login_theme") => List::Themes("login"),
            (Kind::Realm, "accountTheme") => List::Themes("account"),
            (Kind::Realm, "adminTheme") => List::Themes("admin"),
            (Kind::Realm, "emailTheme") => List::Themes("email"),
            (Kind::Realm, "eventsListeners") => List::Providers("eventsListener"),
            (Kind::Client, "clientAuthenticatorType") => List::Providers("client-authenticator"),
            (Kind::Mapper, "protocolMapper") => List::Providers("protocol-mapper"),
            (Kind::ProviderMapper, "identityProviderMapper") => List::Providers("identity-provider-mapper"),
            _ => return Ok(()),
        };
        let path = Path::default().at("admin/serverinfo");
        let info = self.0.get_or_try_init(|| server.get(&path)).await?;
        let known: Option<Vec<&str>> = match list {
            List::Themes(kind) => info.themes.get(kind).map(|themes| themes.iter().map(|theme| &*theme.name).collect()),
            List::Providers(spi) => {
                info.providers.get(spi).map(|spi| spi.providers.keys().map(String::as_str).collect())
            }
        };
        let Some(known) = known else { return Ok(()) };
        let names = items(&edit.new).iter().chain([&edit.new]).map(text);
        match names.filter(|name| !name.is_empty()).find(|name| !known.contains(name)) {
            Some(name) => {
                Err(Problem::invalid(format!("the server has no {name:?}. It has: {}.", known.join(", "))).into())
            }
            None => Ok(()),
        }
    }
}
