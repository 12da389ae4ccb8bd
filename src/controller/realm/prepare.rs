//! Turns resources into declarations, with the values of their Secrets.

use kube::ResourceExt;

use super::credentials_secret;
use crate::api::client::KeycloakClient;
use crate::api::realm::{KeycloakRealm, RealmSpec};
use crate::api::stored::{ResourceKind, Stored};
use crate::api::{Key, ROTATE, secrets};
use crate::engine::model::address::Address;
use crate::engine::model::desired::SecretValue;
use crate::engine::model::kind::Kind;
use crate::engine::model::problem::{Cause, Problem};
use crate::engine::reconcile::declaration::{Declaration, Past, client_id};
use crate::engine::safety::ownership::Claim;
use crate::runtime::Context;
use crate::runtime::cluster::explain;
use crate::runtime::queue::Task;

type Prepared = kube::Result<Result<Declaration, Problem>>;

pub async fn realm(context: &Context, realm: &Stored<KeycloakRealm>) -> Prepared {
    let key = Key::of(realm);
    let mut declaration =
        spec(realm).and_then(|spec| Declaration::realm(&key, spec, past(realm, realm.status.id.clone())));
    if let Ok(Declaration { keys, claim, warnings, .. }) = &mut declaration {
        keys.request = rotation_request(realm);
        let in_vain = keys.request.take_if(|_| claim.is_guest);
        warnings.extend(in_vain.map(|_| format!("With manage: Clients, the annotation {ROTATE} does nothing.")));
    }
    with_secrets(context, declaration, &Task::Realm(key)).await
}

pub async fn client(context: &Context, client: &Stored<KeycloakClient>, realm: &RealmSpec) -> Prepared {
    let (key, reader) = (Key::of(client), Task::Realm(super::realm_key(client)));
    let declaration =
        spec(client).and_then(|spec| Declaration::client(&key, spec, realm, past(client, client.status.id.clone())));
    let mut declaration = with_secrets(context, declaration, &reader).await?;
    if let Ok(prepared) = &mut declaration {
        prepared.secret.request = rotation_request(client);
        prepared.warnings = client.spec.iter().flat_map(credentials_secret::misspelt_placeholders).collect();
        if let Some(login) = &mut prepared.login {
            match context.token_issuer().await {
                Ok(issuer) => login.issuer = issuer.to_owned(),
                Err(error) => {
                    let problem = Problem::new(Cause::ApiError, explain(&error))
                        .at("The issuer of the cluster's tokens cannot be read");
                    return Ok(declaration.and_then(|client| client.refused(problem)));
                }
            }
        }
        let secret = context.secrets.get(&credentials_secret::key(client), &reader).await?;
        match credentials_secret::published(client, secret.as_ref()) {
            Ok(published) => {
                let says = |key| Some(secrets::line(secrets::data(secret.as_ref()?).get(key)?));
                let is_for_this_client = says("client-id").is_none_or(|id| id == prepared.claim.root.name());
                let is_new = client.status.secret_name.is_none();
                prepared.secret.published = published.filter(|_| is_for_this_client || !is_new);
                prepared.secret.published_for = says("issuer-url").filter(|_| is_new);
            }
            Err(problem) => return Ok(declaration.and_then(|client| client.refused(problem))),
        }
    }
    Ok(declaration)
}

/// Enough to tell whether the realm in Keycloak is this resource's.
pub fn realm_claim(realm: &Stored<KeycloakRealm>) -> Claim {
    let is_guest = realm.spec.as_ref().is_ok_and(RealmSpec::manages_only_clients);
    Claim { key: Key::of(realm), root: Address::REALM, adopt: false, known_id: realm.status.id.clone(), is_guest }
}

pub fn client_claim(client: &Stored<KeycloakClient>) -> Option<Claim> {
    let key = Key::of(client);
    let root = Address::top(Kind::Client, &client_id(&key, client.spec.as_ref().ok()?));
    Some(Claim { key, root, adopt: false, known_id: client.status.id.clone(), is_guest: false })
}

pub fn spec<K: ResourceKind>(resource: &Stored<K>) -> Result<&K::Spec, Problem> {
    resource.spec.as_ref().map_err(Problem::invalid)
}

fn rotation_request<K: ResourceKind>(resource: &Stored<K>) -> Option<String> {
    resource.annotations().get(ROTATE).filter(|request| !request.is_empty()).cloned()
}

fn past<K: ResourceKind>(resource: &Stored<K>, id: Option<String>) -> Past {
    Past { was_in_step: id.is_some() && resource.summary().observed_generation == resource.metadata.generation, id }
}

async fn with_secrets(context: &Context, mut declaration: Result<Declaration, Problem>, reader: &Task) -> Prepared {
    if let Ok(Declaration { claim, desired, .. }) = &mut declaration {
        for (reference, place) in desired.secrets() {
            let secret = context.secrets.get(&claim.key.sibling(&reference.name), reader).await?;
            let version = secret.as_ref().map(|secret| (secret.uid(), secret.resource_version()));
            *place = match secrets::value(secret.as_ref(), reference).map(secrets::line) {
                Ok(text) if text.is_empty() => {
                    Err(format!("The key {} of the Secret {} is empty.", reference.key, reference.name))
                }
                Ok(text) => Ok(SecretValue { text, version: serde_json::json!([version, reference.key]).to_string() }),
                Err(why) => Err(why),
            }
            .map_err(|why| Problem::new(Cause::MissingSecret, why));
        }
    }
    Ok(declaration)
}
