//! Runs the new Keycloak on the copy, and notes what it answers.

use std::collections::{BTreeMap, BTreeSet};
use std::net::TcpStream;
use std::process::{Child, Command};
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use reqwest::{RequestBuilder, Url};
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::runtime::Handle;

use super::{COPY_PORT, COPY_USER, seal};
use crate::api::reserved::stem;
use crate::api::secrets;

const PAUSE: Duration = Duration::from_millis(250);
/// The options that lead to the live database, its cluster or a collector.
const LIVE_OPTIONS: [&str; 7] =
    ["CACHE", "DB_URL", "DB_USERNAME", "DB_PASSWORD", "DB_TLS", "DB_MTLS", "BOOTSTRAP_ADMIN"];
/// Any value of the right length does: the login is not finished.
const CODE_CHALLENGE: &str = "rehearsal-rehearsal-rehearsal-rehearsal-reh";

#[derive(Default, Deserialize, Serialize)]
pub struct Answers {
    /// How long the first start took, with the migration.
    pub migration_seconds: u64,
    /// The ids of the providers of every kind.
    pub providers: BTreeSet<String>,
    pub login_themes: BTreeSet<String>,
    /// The error says what was asked.
    pub realms: BTreeMap<String, Result<Realm, String>>,
}

#[derive(Default, Deserialize, Serialize)]
pub struct Realm {
    pub login_status: u16,
    /// The themes whose files the login page loads.
    pub login_page_themes: BTreeSet<String>,
    pub keys: Vec<Key>,
    /// The key ids that applications can fetch.
    pub published: BTreeSet<String>,
}

#[derive(Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Key {
    pub provider_id: String,
    pub kid: String,
    pub public_key: Option<String>,
    pub certificate: Option<String>,
}

#[derive(Deserialize)]
struct Keys {
    keys: Vec<Key>,
}

#[derive(Deserialize)]
struct ServerInfo {
    providers: BTreeMap<String, Spi>,
    themes: BTreeMap<String, Vec<Value>>,
}

#[derive(Deserialize)]
struct Spi {
    providers: BTreeMap<String, IgnoredAny>,
}

/// `command` is the launcher, then `--`, then the server's arguments.
pub fn run(url: &str, path: &str, command: &[String]) -> Result<Answers> {
    let (launcher, arguments) = command.split_at(command.iter().position(|word| word == "--").context("no launcher")?);
    let (client_id, secret) = (format!("rehearsal-{}", rand::random::<u32>()), secrets::generate());
    let keycloak = |arguments: &[&str]| {
        let mut keycloak = Command::new(&launcher[0]);
        let is_live = |name: &String| {
            let option = stem(name).or(name.strip_prefix("KCKEY_"));
            option.is_some_and(|option| LIVE_OPTIONS.iter().any(|live| option.starts_with(live)))
        };
        keycloak.env_clear().envs(std::env::vars().filter(|(name, _)| !is_live(name)));
        // `bootstrap-admin` only validates the tables, unless it is told to do what a server does.
        if !std::env::vars().any(|(name, _)| name.ends_with("MIGRATION_STRATEGY")) {
            keycloak.env("KC_SPI_CONNECTIONS_JPA__QUARKUS__MIGRATION_STRATEGY", "update");
        }
        // Arguments outrank whatever else names the live database.
        keycloak
            .args(&launcher[1..])
            .args(arguments)
            .args([format!("--db-url={url}"), format!("--db-username={COPY_USER}")]);
        seal::spawn(keycloak.env("KC_CACHE", "local").env("REHEARSAL_SECRET", &secret))
    };
    while TcpStream::connect(("127.0.0.1", COPY_PORT)).is_err() {
        sleep(PAUSE);
    }

    // This migrates the copy too, and gives a way in even if the operator has none to the live database.
    let started = Instant::now();
    let add_admin =
        ["bootstrap-admin", "service", "--optimized", "--no-prompt", "--client-secret:env", "REHEARSAL_SECRET"];
    if !keycloak(&[&add_admin[..], &["--client-id", &client_id]].concat())?.wait()?.success() {
        exit_with_keycloak();
    }
    let migration_seconds = started.elapsed().as_secs();

    let local = ["--cache=local", "--http-enabled=true", "--http-host=127.0.0.1", "--http-port=8080"];
    let mut server = keycloak(&Vec::from_iter(arguments[1..].iter().map(String::as_str).chain(local)))?;
    let client = reqwest::Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none()).tls_certs_only([]);
    let http = client.timeout(Duration::from_mins(5)).build()?;
    let api = Api { http, root: format!("http://127.0.0.1:8080{path}").parse()?, client_id, secret };
    let answers = Handle::current().block_on(api.ask_once_ready(&mut server, path));
    server.kill()?;
    Ok(Answers { migration_seconds, ..answers? })
}

/// Exits without a message, so that the last error in the log is Keycloak's own.
fn exit_with_keycloak() -> ! {
    std::process::exit(1)
}

struct Api {
    http: reqwest::Client,
    root: Url,
    client_id: String,
    secret: String,
}

impl Api {
    fn url(&self, realm: Option<(&str, &str)>, path: &str) -> Url {
        let mut url = self.root.clone();
        let realm = realm.into_iter().flat_map(|(before, name)| before.split('/').chain([name]));
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().extend(realm.chain(path.split('/')));
        }
        url
    }

    async fn json<T: DeserializeOwned>(request: RequestBuilder) -> Result<T> {
        Ok(request.send().await?.error_for_status()?.json().await?)
    }

    /// A token lives for a minute, so each request gets its own.
    async fn as_admin<T: DeserializeOwned>(&self, url: Url) -> Result<T> {
        let form =
            [("grant_type", "client_credentials"), ("client_id", &self.client_id), ("client_secret", &self.secret)];
        let login = self.http.post(self.url(Some(("realms", "master")), "protocol/openid-connect/token")).form(&form);
        let token: Value = Self::json(login).await?;
        Self::json(self.http.get(url).bearer_auth(token["access_token"].as_str().unwrap_or_default())).await
    }

    async fn ask_once_ready(&self, server: &mut Child, path: &str) -> Result<Answers> {
        let health = format!("http://127.0.0.1:9000{path}/health/ready");
        while !self.http.get(&health).send().await.is_ok_and(|reply| reply.status().is_success()) {
            if server.try_wait()?.is_some() {
                exit_with_keycloak();
            }
            sleep(PAUSE);
        }
        let info: ServerInfo =
            self.as_admin(self.url(None, "admin/serverinfo")).await.context("the new version's admin API fails")?;
        let themes = info.themes.get("login").into_iter().flatten().filter_map(|theme| theme["name"].as_str());
        let mut answers = Answers {
            login_themes: themes.map(str::to_owned).collect(),
            providers: info.providers.into_values().flat_map(|spi| spi.providers.into_keys()).collect(),
            ..Answers::default()
        };
        let mut list = self.url(None, "admin/realms");
        list.set_query(Some("briefRepresentation=true"));
        for name in self.as_admin::<Vec<Value>>(list).await?.iter().filter_map(|realm| realm["realm"].as_str()) {
            answers.realms.insert(name.to_owned(), self.ask_realm(name).await.map_err(|error| error.to_string()));
        }
        Ok(answers)
    }

    async fn ask_realm(&self, name: &str) -> Result<Realm> {
        let public = |path| self.http.get(self.url(Some(("realms", name)), path));
        let discovery: Value = Self::json(public(".well-known/openid-configuration")).await?;
        let account = format!("{}/account/", discovery["issuer"].as_str().unwrap_or_default());
        let login = [
            ("client_id", "account-console"),
            ("response_type", "code"),
            ("redirect_uri", &account),
            ("code_challenge", CODE_CHALLENGE),
            ("code_challenge_method", "S256"),
        ];
        let page = public("protocol/openid-connect/auth").query(&login).send().await?;
        let published: Keys = Self::json(public("protocol/openid-connect/certs")).await?;
        Ok(Realm {
            login_status: page.status().as_u16(),
            login_page_themes: themes_of(&page.text().await?),
            keys: self.as_admin::<Keys>(self.url(Some(("admin/realms", name)), "keys")).await?.keys,
            published: published.keys.into_iter().map(|key| key.kid).collect(),
        })
    }
}

/// A page loads its files from `/resources/VERSION/login/THEME/`.
fn themes_of(page: &str) -> BTreeSet<String> {
    let theme = |path: &str| match path.splitn(4, '/').collect::<Vec<_>>()[..] {
        [_, "login", theme, _] => Some(theme.to_owned()),
        _ => None,
    };
    page.split("/resources/").skip(1).filter_map(theme).collect()
}
