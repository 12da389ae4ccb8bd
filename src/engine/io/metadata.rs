//! Has Keycloak turn the metadata of an identity provider into its `config`.

use std::collections::HashMap;
use std::time::Duration;

use parking_lot::Mutex;
use reqwest::Method;
use serde_json::{Value, json};
use tokio::time::Instant;

use crate::api::digest::digest;
use crate::engine::model::desired::{Desired, Metadata};
use crate::engine::model::problem::{Cause, Problem};
use crate::keycloak::{Error, Path, Server};

const READ_AGAIN_AFTER: Duration = Duration::from_mins(10);
const FORGET_AFTER: Duration = Duration::from_hours(24);

/// The last config from each metadata source, and when the source was last asked. Also used while a source is down.
#[derive(Default)]
pub struct MetadataCache(Mutex<HashMap<String, (Value, Instant)>>);

impl MetadataCache {
    pub async fn fill_in(&self, server: &Server, desired: &mut Desired) {
        self.0.lock().retain(|_, (_, asked)| asked.elapsed() < FORGET_AFTER);
        for (provider, metadata) in std::mem::take(&mut desired.metadata) {
            let config = self.config(server, desired.plain(&provider, "providerId"), &metadata).await;
            desired.add_config(&provider, config.map_err(|error| unreadable(&metadata, &error)));
        }
    }

    async fn config(&self, server: &Server, provider_id: &Value, metadata: &Metadata) -> Result<Value, Error> {
        let key = digest(&(server.url(), provider_id, metadata));
        let known = self.0.lock().get(&key).cloned();
        let config = match known {
            Some((config, asked)) if asked.elapsed() < READ_AGAIN_AFTER => return Ok(config),
            Some((config, _)) => import(server, provider_id, metadata).await.unwrap_or(config),
            None => import(server, provider_id, metadata).await?,
        };
        self.0.lock().insert(key, (config.clone(), Instant::now()));
        Ok(config)
    }
}

/// Has Keycloak parse the metadata, which stores nothing. Uses master, since the provider's realm may not exist yet.
async fn import(server: &Server, provider_id: &Value, metadata: &Metadata) -> Result<Value, Error> {
    let path = Path::realm("master").at("identity-provider/import-config");
    let reply = match metadata {
        Metadata::Url(url) => {
            server.call(Method::POST, &path, Some(&json!({"providerId": provider_id, "fromUrl": url}))).await
        }
        Metadata::Document(file) => {
            server
                .upload(&path, &[("providerId", provider_id.as_str().unwrap_or_default()), ("file", file.trim())])
                .await
        }
    };
    reply?.json()
}

fn unreadable(metadata: &Metadata, error: &Error) -> Problem {
    let (cause, what) = match metadata {
        Metadata::Url(_) => (Cause::MissingReference, "metadataUrl, from its own place in the network"),
        Metadata::Document(_) => (Cause::InvalidSpec, "metadata"),
    };
    let error = error.to_string();
    Problem::new(cause, format!("Keycloak cannot read its {what}. {}.", error.trim_end_matches('.')))
}
