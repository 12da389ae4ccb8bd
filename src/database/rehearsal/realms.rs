//! What the realms in the copy need from a server. It is read with SQL, since the admin API hides what has no provider.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::database::vendor::Database;

/// For each kind of provider: its name in messages, the column with its id, and a join to the realm `r`.
/// `@live.` names a table of the copy here.
const PROVIDERS: [(&str, &str, &str); 8] = [
    ("provider", "it.provider_id", "@live.component it on it.realm_id = r.id"),
    // Built-in flows name authenticators of features that are off. The requirement 3 is DISABLED.
    (
        "authenticator",
        "it.authenticator",
        "@live.authentication_execution it on it.realm_id = r.id and it.requirement <> 3 \
        join @live.authentication_flow f on f.id = it.flow_id and f.built_in = false",
    ),
    (
        "required action",
        "it.provider_id",
        "@live.required_action_provider it on it.realm_id = r.id and it.enabled = true",
    ),
    ("identity provider", "it.provider_id", "@live.identity_provider it on it.realm_id = r.id and it.enabled = true"),
    ("identity provider mapper", "it.idp_mapper_name", "@live.identity_provider_mapper it on it.realm_id = r.id"),
    (
        "protocol mapper",
        "it.protocol_mapper_name",
        "@live.client c on c.realm_id = r.id join @live.protocol_mapper it on it.client_id = c.id",
    ),
    (
        "protocol mapper",
        "it.protocol_mapper_name",
        "@live.client_scope c on c.realm_id = r.id join @live.protocol_mapper it on it.client_scope_id = c.id",
    ),
    ("event listener", "it.value", "@live.realm_events_listeners it on it.realm_id = r.id"),
];

#[derive(Default)]
pub struct Needs {
    /// Each realm that is enabled, with its own login theme.
    pub realms: Vec<(String, Option<String>)>,
    /// The realm, the kind of provider and its id.
    pub providers: Vec<(String, &'static str, String)>,
}

#[derive(Deserialize, Serialize)]
pub struct KeyProvider {
    pub realm: String,
    pub id: String,
    pub name: String,
    /// Its certificate, public key or key id. A provider that reads a file stores none.
    pub public: Option<String>,
}

/// Returns the enabled realms and the providers that they use. Call it after the migration, which replaces some.
pub fn needs(copy: &dyn Database) -> Result<Needs> {
    let realms = copy.select("name, nullif(login_theme, '')", &copy.expand("from @live.realm where enabled = true"))?;
    let mut providers = Vec::new();
    for (kind, column, rows) in PROVIDERS {
        let rest = format!(
            "from @live.realm r join {rows} where r.enabled = true and {column} <> '' group by r.name, {column}"
        );
        let named: Vec<(String, String)> = copy.select(&format!("r.name, {column}"), &copy.expand(&rest))?;
        providers.extend(named.into_iter().map(|(realm, id)| (realm, kind, id)));
    }
    Ok(Needs { realms, providers })
}

/// Returns the enabled key providers. Call it before the migration, so that the verdict can compare the keys.
pub fn key_providers(copy: &dyn Database) -> Result<Vec<KeyProvider>> {
    let rest = "from @live.realm r join @live.component c on c.realm_id = r.id \
        left join @live.component_config k on k.component_id = c.id \
          and k.name in ('certificate', 'ecdsaPublicKey', 'ecdhPublicKey', 'eddsaPublicKey', 'kid') \
        where r.enabled = true and c.provider_type = 'org.keycloak.keys.KeyProvider' and c.id not in \
          (select component_id from @live.component_config where name = 'enabled' and value = 'false')";
    copy.select("r.name, c.id, c.name, k.value", &copy.expand(rest))
}
