//! One Keycloak server.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use reqwest::header::{ACCEPT, LOCATION, RETRY_AFTER};
use reqwest::multipart::Form;
use reqwest::{Client, Method, RequestBuilder, Response, redirect};
use secrecy::{ExposeSecret, SecretString};
use serde::de::DeserializeOwned;
use serde_json::Value;
use sha2::{Digest, Sha256};

use tokio::time::Instant;

use super::limits::Limits;
use super::session::Session;
use super::{ADMIN_API_SCOPE, Credentials, Error, Path, Trust, Tunnel, trust};

pub const MAX_REPLY_BYTES: usize = 64 << 20;
/// Once parsed, a small value takes many times its size.
const MAX_REPLY_VALUES: usize = 2_000_000;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);
const TIMEOUT: Duration = Duration::from_secs(30);
const FORGET_AFTER: Duration = Duration::from_mins(10);

#[derive(Clone)]
pub struct Endpoint {
    /// With its path prefix, and no trailing slash.
    pub url: String,
    /// The realm that the account is in, if that is not the master realm.
    pub login_realm: Option<String>,
    pub trust: Trust,
    pub tunnel: Option<Tunnel>,
}

/// Everything that uses one endpoint with the same credentials shares a token and the limits.
pub struct Servers {
    known: Mutex<HashMap<Identity, (Arc<Server>, Instant)>>,
    observer: Observer,
}

/// Is told the method and the result of each request.
type Observer = fn(&str, &str);

type AddBody<'a> = &'a dyn Fn(RequestBuilder) -> RequestBuilder;

/// A digest of an endpoint and credentials.
type Identity = [u8; 32];

impl Servers {
    pub fn new(observer: Observer) -> Self {
        Self { known: Mutex::default(), observer }
    }

    pub fn get(&self, endpoint: &Endpoint, credentials: Credentials) -> Result<Arc<Server>, Error> {
        let identity =
            serde_json::json!([endpoint.url, endpoint.login_realm, endpoint.trust, credentials.form()]).to_string();
        let key = Sha256::digest(identity).into();
        let mut servers = self.known.lock();
        servers.retain(|_, (server, used)| Arc::strong_count(server) > 1 || used.elapsed() < FORGET_AFTER);
        let server = match servers.remove(&key) {
            Some((server, _)) => server,
            None => Arc::new(Server { observer: self.observer, ..Server::new(endpoint, credentials)? }),
        };
        servers.insert(key, (server.clone(), Instant::now()));
        Ok(server)
    }
}

pub struct Server {
    url: String,
    http: Client,
    session: Session,
    limits: Limits,
    observer: Observer,
}

pub struct Reply {
    /// The id of what a POST has made.
    pub created: Option<String>,
    body: Vec<u8>,
}

impl Server {
    pub fn new(endpoint: &Endpoint, credentials: Credentials) -> Result<Self, Error> {
        // A redirect could carry the credentials elsewhere.
        let http =
            Client::builder().redirect(redirect::Policy::none()).connect_timeout(CONNECT_TIMEOUT).timeout(TIMEOUT);
        let http = if is_within_the_cluster(&endpoint.url) { http.no_proxy() } else { http };
        let http = match &endpoint.trust {
            _ if endpoint.url.starts_with("http:") => http.tls_certs_only([]),
            Trust::System => http,
            Trust::Only { pem, public_host } => {
                http.tls_backend_preconfigured(trust::only(pem, public_host.as_deref()).map_err(Error::Unreachable)?)
            }
        };
        Ok(Self {
            url: endpoint.url.clone(),
            http: http.build()?,
            session: Session::new(endpoint, credentials),
            limits: Limits::default(),
            observer: |_, _| {},
        })
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    /// Lets the next call go out at once. Call it after fixing the cause of a failure.
    pub fn forget_failure(&self) {
        self.limits.forget_failures();
        self.session.note_lack_of_rights(SecretString::default());
    }

    pub async fn get<T: DeserializeOwned>(&self, path: &Path) -> Result<T, Error> {
        self.call(Method::GET, path, None).await?.json()
    }

    pub async fn call(&self, method: Method, path: &Path, body: Option<&Value>) -> Result<Reply, Error> {
        self.send(method, path, &|request| body.into_iter().fold(request, RequestBuilder::json)).await
    }

    /// Posts a form, as a browser does one with a file.
    pub async fn upload(&self, path: &Path, fields: &[(&'static str, &str)]) -> Result<Reply, Error> {
        let form = || fields.iter().fold(Form::new(), |form, (name, value)| form.text(*name, (*value).to_owned()));
        self.send(Method::POST, path, &|request| request.multipart(form())).await
    }

    async fn send(&self, method: Method, path: &Path, body: AddBody<'_>) -> Result<Reply, Error> {
        if !path.is_addressable() {
            return Err(Error::Refused { status: 400, message: "a name cannot be empty, \".\" or \"..\"".to_owned() });
        }
        let _permits = self.limits.admit(path.realm_name()).await?;
        let reply = self.call_logged_in(&method, path, body).await;
        tracing::debug!(server = self.url, %method, %path, ok = reply.is_ok(), "called Keycloak");
        let result = match &reply {
            Ok(_) => "ok",
            Err(Error::Unreachable(_) | Error::BadReply(_) | Error::Busy(_)) => "unreachable",
            Err(Error::Denied(_)) => "denied",
            Err(Error::Refused { .. } | Error::TooOld(_)) => "refused",
        };
        (self.observer)(method.as_str(), result);
        self.limits.record(path.realm_name(), reply.as_ref().err());
        reply
    }

    async fn call_logged_in(&self, method: &Method, path: &Path, body: AddBody<'_>) -> Result<Reply, Error> {
        let send = async |token: &SecretString| {
            // Some endpoints would answer in YAML.
            let request = self.http.request(method.clone(), format!("{}{path}", self.url));
            let request = body(request.header(ACCEPT, "application/json, */*;q=0.1"));
            read_reply(request.bearer_auth(token.expose_secret()).send().await?).await
        };
        let forbidden = || Error::forbidden(path.role_to_call(method));
        let token = self.session.token(&self.http, None).await.inspect_err(|it| self.limits.record_failed_login(it))?;
        match send(&token).await {
            Err(Error::Refused { status: 403, .. }) if self.session.lacks_rights(&token) => return Err(forbidden()),
            // The server was restored, or the token is older than the realm.
            Err(Error::Refused { status: 401 | 403, .. }) => {}
            reply => return reply,
        }
        let token = self.session.token(&self.http, Some(&token)).await?;
        match send(&token).await {
            Err(Error::Refused { status: 403, .. }) => {
                self.session.note_lack_of_rights(token);
                Err(forbidden())
            }
            Err(Error::Refused { status: 401, message }) => Err(Error::Denied(format!(
                "the admin API does not take its token ({message}). From Keycloak 26.8.2 on, a client needs the default scope {ADMIN_API_SCOPE}"
            ))),
            reply => reply,
        }
    }
}

impl Reply {
    pub fn json<T: DeserializeOwned>(&self) -> Result<T, Error> {
        serde_json::from_slice(&self.body).map_err(|_| Error::unexpected_reply())
    }

    /// A search that finds nothing has no body.
    pub fn json_or_null(&self) -> Result<Value, Error> {
        if self.body.is_empty() { Ok(Value::Null) } else { self.json() }
    }
}

/// Whether the URL can mean another server, or none, in another cluster.
pub fn is_private(url: &str) -> bool {
    let Some(host) = reqwest::Url::parse(url).ok().and_then(|url| url.host_str().map(str::to_owned)) else {
        return true;
    };
    is_within_the_cluster(url)
        || host.starts_with("kubernetes.default")
        || match host.trim_matches(['[', ']']).parse() {
            Ok(std::net::IpAddr::V4(address)) => address.is_private(),
            Ok(std::net::IpAddr::V6(address)) => address.is_unique_local(),
            Err(_) => host.trim_end_matches('.').ends_with(".local"),
        }
}

/// Whether the URL is inside the cluster. An HTTP proxy cannot reach such a server, and must not get its secrets.
fn is_within_the_cluster(url: &str) -> bool {
    let Ok(url) = reqwest::Url::parse(url) else { return false };
    let host = url.host_str().unwrap_or_default().trim_end_matches('.');
    match host.trim_matches(['[', ']']).parse::<std::net::IpAddr>() {
        Ok(address) => address.is_loopback(),
        Err(_) => !host.contains('.') || host.split('.').skip(2).any(|label| label == "svc"),
    }
}

/// About how many values a JSON text holds, without parsing it.
fn count_values(json: &[u8]) -> usize {
    let (mut count, mut in_text, mut bytes) = (0, false, json.iter());
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => drop(bytes.next()),
            b'"' => in_text = !in_text,
            b',' | b'[' | b'{' if !in_text => count += 1,
            _ => {}
        }
    }
    count
}

/// The header holds seconds, or a date.
fn retry_after(response: &Response) -> Option<Duration> {
    let is_busy = matches!(response.status().as_u16(), 429 | 503);
    let header = response.headers().get(RETRY_AFTER).filter(|_| is_busy)?.to_str().ok()?.trim();
    let date =
        || jiff::fmt::rfc2822::parse(header).ok()?.timestamp().duration_since(jiff::Timestamp::now()).try_into().ok();
    header.parse().ok().map(Duration::from_secs).or_else(date)
}

pub(super) async fn read_reply(mut response: Response) -> Result<Reply, Error> {
    if let Some(wait) = retry_after(&response) {
        return Err(Error::Busy(wait));
    }
    let location = response.headers().get(LOCATION).and_then(|location| location.to_str().ok());
    let created = location.and_then(|location| location.rsplit('/').next()).map(str::to_owned);
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        if body.len() + chunk.len() > MAX_REPLY_BYTES {
            return Err(Error::too_large());
        }
        body.extend(chunk);
    }
    if count_values(&body) > MAX_REPLY_VALUES {
        Err(Error::too_large())
    } else if response.status().is_success() {
        Ok(Reply { created, body })
    } else {
        Err(Error::of_reply(response.status(), &body))
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_issuer_that_many_clusters_have_is_private() {
        let usual = [
            "https://kubernetes.default.svc.cluster.local",
            "https://kubernetes.default",
            "https://10.96.0.1",
            "api",
            "kubernetes/serviceaccount",
        ];
        assert_eq!(usual.map(super::is_private), [true; 5]);
        assert!(!super::is_private("https://oidc.eks.eu-west-1.amazonaws.com/id/A1"));
    }

    #[test]
    fn only_addresses_outside_the_cluster_go_through_a_proxy() {
        let direct = ["kc.login.svc:8080", "kc.login.svc.cluster.local.", "kc", "127.0.0.1:1", "[::1]", "localhost"];
        let proxied = ["sso.example.com", "svc.example.com", "192.0.2.1", "[2001:db8::1]"];
        let is_direct = |host| super::is_within_the_cluster(&format!("http://{host}/auth"));
        assert_eq!((direct.map(is_direct), proxied.map(is_direct)), ([true; 6], [false; 4]));
    }
}
