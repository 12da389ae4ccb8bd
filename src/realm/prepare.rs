//! Turns resources into subjects, with the values of their Secrets.

use kube::ResourceExt;

use super::credentials_secret;
use crate::api::client::KeycloakClient;
use crate::api::realm::{KeycloakRealm, RealmSpec};
use crate::api::stored::{Kind, Stored};
use crate::api::{Key, secrets};
use crate::model::address::{self, Address};
use crate::model::mark::Claim;
use crate::model::problem::{Problem, Reason};
use crate::model::subject::{Past, Subject, client_id};
use crate::model::wanted::SecretValue;
use crate::runtime::Context;
use crate::runtime::queue::Task;

type Prepared = kube::Result<Result<Subject, Problem>>;

pub async fn realm(context: &Context, realm: &Stored<KeycloakRealm>) -> Prepared {
    let key = Key::of(realm);
    let subject = spec(realm).and_then(|spec| Subject::realm(&key, spec, past(realm, realm.status.id.clone())));
    with_secrets(context, subject, &Task::Realm(key)).await
}

pub async fn client(context: &Context, client: &Stored<KeycloakClient>, realm: &RealmSpec) -> Prepared {
    let (key, reader) = (Key::of(client), Task::Realm(super::realm_key(client)));
    let subject =
        spec(client).and_then(|spec| Subject::client(&key, spec, realm, past(client, client.status.id.clone())));
    let mut subject = with_secrets(context, subject, &reader).await?;
    if let Ok(prepared) = &mut subject {
        let secret = context.secrets.get(&credentials_secret::key(client), &reader).await?;
        match credentials_secret::held(client, secret.as_ref()) {
            Ok(held) => prepared.credentials.held = held,
            Err(problem) => return Ok(Err(problem)),
        }
    }
    Ok(subject)
}

/// Enough to tell whether the realm in Keycloak is this resource's.
pub fn realm_claim(realm: &Stored<KeycloakRealm>) -> Claim {
    Claim { key: Key::of(realm), root: Address::REALM, adopt: false, known_id: realm.status.id.clone() }
}

pub fn client_claim(client: &Stored<KeycloakClient>) -> Option<Claim> {
    let key = Key::of(client);
    let root = Address::top(address::Kind::Client, client_id(&key, client.spec.as_ref().ok()?));
    Some(Claim { key, root, adopt: false, known_id: client.status.id.clone() })
}

pub fn spec<K: Kind>(resource: &Stored<K>) -> Result<&K::Spec, Problem> {
    resource.spec.as_ref().map_err(Problem::invalid)
}

fn past<K: Kind>(resource: &Stored<K>, id: Option<String>) -> Past {
    Past { was_in_step: id.is_some() && resource.summary().observed_generation == resource.metadata.generation, id }
}

async fn with_secrets(context: &Context, mut subject: Result<Subject, Problem>, reader: &Task) -> Prepared {
    if let Ok(Subject { claim, wanted, .. }) = &mut subject {
        for (reference, place) in wanted.secrets() {
            let secret = context.secrets.get(&claim.key.sibling(&reference.name), reader).await?;
            let version = secret.as_ref().map(|secret| (secret.uid(), secret.resource_version()));
            *place = match secrets::value(secret.as_ref(), reference).map(secrets::line) {
                Ok(text) if text.is_empty() => {
                    Err(format!("The key {} of the Secret {} is empty.", reference.key, reference.name))
                }
                Ok(text) => Ok(SecretValue { text, version: serde_json::json!([version, reference.key]).to_string() }),
                Err(why) => Err(why),
            }
            .map_err(|why| Problem::new(Reason::MissingSecret, why));
        }
    }
    Ok(subject)
}
