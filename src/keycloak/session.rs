//! Logging in, once for each token's lifetime.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use futures::future::BoxFuture;
use reqwest::header::HOST;
use reqwest::{Client, Response};
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use tokio::sync::Mutex;
use tokio::task::JoinSet;
use tokio::time::Instant;

use super::server::read_reply;
use super::{Endpoint, Error, Path};

/// A token is not used for its last few seconds.
const MARGIN: Duration = Duration::from_secs(3);
/// After this long, a new token may have a role that the last one lacked.
const ASK_FOR_RIGHTS_AGAIN: Duration = Duration::from_secs(20);

#[derive(Clone, Debug)]
pub enum Credentials {
    Password { username: String, password: SecretString },
    Client { id: String, secret: SecretString },
}

/// Opens a local address from which requests reach the server as `localhost`, until the tasks are dropped.
pub type Tunnel = Arc<dyn Fn() -> BoxFuture<'static, anyhow::Result<(SocketAddr, JoinSet<()>)>> + Send + Sync>;

pub(super) struct Session {
    url: String,
    realm: String,
    tunnel: Option<Tunnel>,
    credentials: Credentials,
    token: Mutex<Option<(Token, Instant)>>,
    /// A token that was refused something although it was new, and when. Logging in again at once would not help.
    limited: parking_lot::Mutex<Option<(SecretString, Instant)>>,
}

#[derive(Deserialize)]
struct Token {
    access_token: SecretString,
    refresh_token: Option<SecretString>,
    expires_in: u32,
}

impl Credentials {
    pub(super) fn form(&self) -> Vec<(&str, &str)> {
        match self {
            Self::Password { username, password } => vec![
                ("grant_type", "password"),
                ("client_id", "admin-cli"),
                ("username", username),
                ("password", password.expose_secret()),
            ],
            Self::Client { id, secret } => {
                vec![("grant_type", "client_credentials"), ("client_id", id), ("client_secret", secret.expose_secret())]
            }
        }
    }
}

impl Session {
    pub fn new(endpoint: &Endpoint, credentials: Credentials) -> Self {
        let realm = endpoint.login_realm.as_deref().unwrap_or("master");
        let url = format!("{}{}", endpoint.url, Path::public(realm).at("protocol/openid-connect/token"));
        Self {
            url,
            realm: realm.to_owned(),
            tunnel: endpoint.tunnel.clone(),
            credentials,
            token: Mutex::default(),
            limited: Default::default(),
        }
    }

    pub fn lacks_rights(&self, token: &SecretString) -> bool {
        self.limited.lock().as_ref().is_some_and(|(limited, since)| {
            limited.expose_secret() == token.expose_secret() && since.elapsed() < ASK_FOR_RIGHTS_AGAIN
        })
    }

    pub fn note_lack_of_rights(&self, token: SecretString) {
        *self.limited.lock() = Some((token, Instant::now()));
    }

    /// A token that is still good, and is not the `rejected` one.
    pub async fn token(&self, http: &Client, rejected: Option<&SecretString>) -> Result<SecretString, Error> {
        let mut cached = self.token.lock().await;
        if let Some((token, expiry)) = &*cached
            && Instant::now() + MARGIN < *expiry
            && rejected.is_none_or(|rejected| rejected.expose_secret() != token.access_token.expose_secret())
        {
            return Ok(token.access_token.clone());
        }
        let asked = Instant::now();
        let token = self.renew(http, cached.take().and_then(|(token, _)| token.refresh_token)).await?;
        let (access, expiry) = (token.access_token.clone(), asked + Duration::from_secs(token.expires_in.into()));
        *cached = Some((token, expiry));
        Ok(access)
    }

    /// Gets a new token. A password login is refreshed if possible, since each new login leaves a session behind.
    async fn renew(&self, http: &Client, refresh: Option<SecretString>) -> Result<Token, Error> {
        if let (Some(refresh), Credentials::Password { .. }) = (refresh, &self.credentials) {
            let form = [
                ("grant_type", "refresh_token"),
                ("client_id", "admin-cli"),
                ("refresh_token", refresh.expose_secret()),
            ];
            if let Ok(token) = self.grant(http, &form).await {
                return Ok(token);
            }
        }
        self.grant(http, &self.credentials.form()).await
    }

    /// The token's issuer follows the header `Host`, and must be that of the later requests.
    async fn post_at(&self, address: SocketAddr, http: &Client, form: &[(&str, &str)]) -> reqwest::Result<Response> {
        let rest = self.url.trim_start_matches("http://");
        let (host, path) = rest.split_at(rest.find('/').unwrap_or_default());
        http.post(format!("http://{address}{path}")).header(HOST, host).form(form).send().await
    }

    async fn grant(&self, http: &Client, form: &[(&str, &str)]) -> Result<Token, Error> {
        let log_in = async {
            match (read_reply(http.post(&self.url).form(form).send().await?).await, &self.tunnel) {
                // Over plain HTTP, Keycloak only takes logins from addresses that it counts as private.
                (Err(Error::Refused { status: 403, message }), Some(tunnel)) if message.contains("HTTPS required") => {
                    let (address, _open) = tunnel().await.map_err(|error| Error::Unreachable(format!("{error:#}")))?;
                    read_reply(self.post_at(address, http, form).await?).await?.json()
                }
                (reply, _) => reply?.json(),
            }
        };
        match log_in.await {
            Err(Error::Refused { status: 400..=403, message }) => {
                Err(Error::Denied(format!("{message} (in the realm {})", self.realm)))
            }
            Err(Error::Refused { status, message }) => {
                let hint = if status == 404 { " (check the URL's path, such as /auth, and the realm)" } else { "" };
                Err(Error::Unreachable(format!("the login gets {status}: {message}{hint}")))
            }
            Err(Error::BadReply(why)) => Err(Error::Unreachable(why)),
            token => token,
        }
    }
}
