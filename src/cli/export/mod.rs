//! `keycloak-operator export`.

mod drafts;
mod fields;
mod import;
mod merge;
mod migration;
mod names;
mod placeholders;
mod undeclared;
mod workload;

use std::collections::BTreeSet;
use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context as _, bail, ensure};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use self::drafts::{Draft, Exporter};
use self::placeholders::Placeholders;
pub(super) use self::undeclared::undeclared;
use self::workload::WorkloadFlags;
use super::ClusterFlags;
use super::files::{self, InputDocument};
use crate::api::client::ClientSpec;
use crate::api::realm::RealmSpec;
use crate::api::takeover::WorkloadKind;
use crate::engine::io::read;
use crate::engine::model::json::{entries, items, take};
use crate::engine::model::kind::Kind;
use crate::keycloak::{Credentials, Endpoint, Server, Trust};

/// `kubectl apply` takes 256 KiB of JSON, which may be a third larger than the YAML that is measured here.
const LARGE_MANIFEST_BYTES: usize = 192 << 10;

/// Prints a realm, or a running server, as manifests, ready to apply. What they cannot say is listed on stderr.
///
/// With --url it logs in with KEYCLOAK_USER and KEYCLOAK_PASSWORD, or with KEYCLOAK_CLIENT_ID and
/// KEYCLOAK_CLIENT_SECRET.
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("source").required(true).args(["url", "file", "workload"]))]
pub struct ExportCommand {
    /// A running Keycloak, with its path prefix if it has one.
    #[arg(long, requires = "realm")]
    url: Option<reqwest::Url>,
    /// A realm export, a keycloak-config-cli file or a KeycloakRealmImport; a directory of them; or - for stdin.
    #[arg(long, short)]
    file: Option<PathBuf>,
    /// The StatefulSet or Deployment of a Keycloak to take over, such as statefulset/keycloak.
    #[arg(long, value_name = "KIND/NAME", value_parser = workload::parse)]
    #[arg(conflicts_with_all = ["realm", "user", "fill_placeholders", "ca_file"])]
    workload: Option<(WorkloadKind, String)>,
    #[command(flatten)]
    about_workload: WorkloadFlags,
    /// The realm. With --file, the default is all of them.
    #[arg(long)]
    realm: Option<String>,
    /// The KeycloakInstance that is to hold the realm. Default: the server at --url, or the instance "keycloak".
    /// With --workload, the name of the new instance. Default: the workload's, with "-managed".
    #[arg(long)]
    instance: Option<String>,
    /// A user to include. Repeat it for more.
    #[arg(long, conflicts_with = "file")]
    user: Vec<String>,
    /// Fills placeholders such as ${APP_URL:http://localhost} from the environment, as Keycloak's import does.
    #[arg(long, conflicts_with = "url")]
    fill_placeholders: bool,
    /// The realm that the account for --url is in. Default: master.
    #[arg(long, requires = "url")]
    login_realm: Option<String>,
    /// The certificates to trust for --url, as PEM.
    #[arg(long, conflicts_with = "file")]
    ca_file: Option<PathBuf>,
}

/// One realm, in the format of Keycloak's export.
struct RealmSource {
    /// The realm's first file, or its server's URL, for messages.
    origin: String,
    is_file: bool,
    export: Value,
    placeholders: Placeholders,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Manifest<Spec> {
    api_version: &'static str,
    kind: &'static str,
    metadata: Value,
    spec: Spec,
}

impl<Spec> Manifest<Spec> {
    fn new(kind: &'static str, metadata: Value, spec: Spec) -> Self {
        Self { api_version: "k8s.bnerd.com/v1alpha1", kind, metadata, spec }
    }
}

impl ExportCommand {
    pub async fn run(self, cluster: &ClusterFlags) -> anyhow::Result<()> {
        let Some(named) = &self.workload else { return self.export_realms().await };
        let (text, warnings) =
            Box::pin(workload::export(named, &self.about_workload, cluster.connect().await?, self.instance.as_deref()))
                .await?;
        warnings.iter().for_each(|warning| eprintln!("warning: {warning}"));
        Ok(std::io::stdout().write_all(text.as_bytes())?)
    }

    async fn export_realms(self) -> anyhow::Result<()> {
        let url = self.url.as_ref().map(|url| url.as_str().trim_end_matches('/'));
        ensure!(self.url.iter().all(|url| url.username().is_empty()), "give the login in KEYCLOAK_USER, not in --url");
        let mut exporter = Exporter::new(match (&self.instance, url) {
            (None, Some(url)) => {
                json!({"external": {"url": url, "loginRealm": self.login_realm, "credentialsSecretRef": {"name": "keycloak-admin"}}})
            }
            (instance, _) => json!({"instanceRef": {"name": instance.as_deref().unwrap_or("keycloak")}}),
        });
        if self.login_realm.as_ref().is_some_and(|realm| realm != "master") {
            let note = "if the realm is someone else's, keep only `external` in its spec, and add `manage: Clients`";
            exporter.notes.push(note.to_owned());
        }
        let realms = match url {
            Some(url) => vec![self.read_server(url, &mut exporter.notes).await?],
            None => self.read_files(&mut exporter.notes)?,
        };
        let mut text = String::new();
        for mut source in realms {
            let origin = source.origin.clone();
            if source.is_file {
                migration::migrate(&mut source.export).context(origin.clone())?;
            }
            let (realm, clients) = exporter.export(source);
            text += &print::<RealmSpec>("KeycloakRealm", &realm, &mut exporter.notes).context(origin.clone())?;
            for client in clients {
                text += &print::<ClientSpec>("KeycloakClient", &client, &mut exporter.notes).context(origin.clone())?;
            }
        }
        if text.split("\n---").any(|manifest| manifest.len() > LARGE_MANIFEST_BYTES) {
            exporter
                .notes
                .push("a manifest may be over the 256 KiB that `kubectl apply` takes: add --server-side".to_owned());
        }
        exporter.notes.iter().for_each(|note| eprintln!("note: {note}"));
        Ok(std::io::stdout().write_all(text.as_bytes())?)
    }

    async fn read_server(&self, url: &str, notes: &mut Vec<String>) -> anyhow::Result<RealmSource> {
        let realm = self.realm.as_deref().unwrap_or_default();
        let variable = |name| std::env::var(format!("KEYCLOAK_{name}")).ok().filter(|value| !value.is_empty());
        let credentials = match ["USER", "PASSWORD", "CLIENT_ID", "CLIENT_SECRET"].map(variable) {
            [_, _, Some(id), Some(secret)] => Credentials::Client { id, secret: secret.into() },
            [Some(username), Some(password), ..] => Credentials::Password { username, password: password.into() },
            _ => bail!("set KEYCLOAK_USER and KEYCLOAK_PASSWORD, or KEYCLOAK_CLIENT_ID and KEYCLOAK_CLIENT_SECRET"),
        };
        let trust = match &self.ca_file {
            Some(path) => Trust::Only { pem: std::fs::read_to_string(path).context("--ca-file")?, public_host: None },
            None => Trust::System,
        };
        let server = Server::new(
            &Endpoint { url: url.to_owned(), login_realm: self.login_realm.clone(), trust, tunnel: None },
            credentials,
        )?;
        let value = read::document(&server, realm, &self.user).await?;
        let (value, unseen) = value.with_context(|| format!("{url} has no realm {realm:?}"))?;
        for role in BTreeSet::from_iter(unseen.values()) {
            let kinds = Vec::from_iter(unseen.iter().filter(|(_, it)| *it == role).map(|(kind, _)| kind.to_string()));
            notes.push(format!("{realm}: without the role {role}, these kinds are left out: {}", kinds.join(", ")));
        }
        for name in &self.user {
            let found = items(&value["users"]).iter().any(|user| user["username"] == name.to_lowercase());
            ensure!(found, "the realm has no user {name:?}");
        }
        if !unseen.contains_key(&Kind::User) && read::count_users(&server, realm).await? > 0 {
            notes.push(format!("{realm}: users are left out, except those named with --user"));
        }
        Ok(RealmSource { origin: url.to_owned(), is_file: false, export: value, placeholders: Placeholders::default() })
    }

    fn read_files(&self, notes: &mut Vec<String>) -> anyhow::Result<Vec<RealmSource>> {
        let path = self.file.clone().unwrap_or_default();
        let mut realms: Vec<RealmSource> = Vec::new();
        for InputDocument { file, mut value } in files::read(&path, files::Content::Realms(placeholders::quote_bare))? {
            let mut placeholders = Placeholders::default();
            if value["kind"] == "KeycloakRealmImport" {
                let mut spec = take(&mut value, "spec");
                let named = entries(take(&mut spec, "placeholders"));
                placeholders.secrets.extend(
                    named.map(|(name, at)| (name, json!({"name": at["secret"]["name"], "key": at["secret"]["key"]}))),
                );
                value = take(&mut spec, "realm");
            }
            if self.fill_placeholders {
                placeholders.fill(&mut value, &|name| std::env::var(name).ok());
            }
            let Some(name) = value["realm"].as_str() else {
                notes.extend(
                    value["kind"].is_null().then(|| format!("{file}: a document with no field realm is left out")),
                );
                continue;
            };
            if self.realm.as_ref().is_some_and(|desired| desired != name) {
                continue;
            }
            // Keycloak and keycloak-config-cli both spread one realm over several files.
            match realms.iter_mut().find(|known| known.export["realm"] == name) {
                Some(known) => {
                    merge::merge(&mut known.export, value);
                    known.placeholders.secrets.extend(placeholders.secrets);
                }
                None => realms.push(RealmSource { origin: file, is_file: true, export: value, placeholders }),
            }
        }
        let which = self.realm.as_ref().map_or("realm".to_owned(), |name| format!("realm {name:?}"));
        ensure!(!realms.is_empty(), "{} holds no {which}", path.display());
        Ok(realms)
    }
}

/// Returns the draft as a YAML manifest. Parsing it as `Spec` orders the fields, and finds unknown ones for `notes`.
fn print<Spec: Serialize + DeserializeOwned>(
    kind: &'static str,
    draft: &Draft,
    notes: &mut Vec<String>,
) -> anyhow::Result<String> {
    let (spec, unknown) = files::typed::<Spec>(&draft.spec).with_context(|| format!("{kind} {}", draft.name))?;
    notes.extend(unknown.iter().map(|path| {
        format!("{kind} {}: {} cannot be declared, and is left out", draft.name, by_names(&draft.spec, path))
    }));
    document(&Manifest::new(kind, json!({"name": draft.name}), spec))
}

fn document(manifest: &impl Serialize) -> anyhow::Result<String> {
    let options = serde_saphyr::ser_options! { folded_wrap_chars: 4096 };
    Ok(format!("---\n{}", serde_saphyr::to_string_with_options(manifest, options)?))
}

/// Replaces the indexes in `path` with names: `roles.0.color` becomes `roles "admin": color`.
fn by_names(spec: &Value, path: &str) -> String {
    let Some((parents, field)) = path.rsplit_once('.') else { return path.to_owned() };
    let steps = parents.split('.').scan(spec, |parent, step| {
        let Ok(index) = step.parse::<usize>() else {
            *parent = &parent[step];
            return Some(step.to_owned());
        };
        *parent = &parent[index];
        let name = ["username", "alias", "name"].into_iter().map(|key| &parent[key]).find(|name| name.is_string());
        Some(name.map_or(step.to_owned(), Value::to_string))
    });
    format!("{}: {field}", steps.collect::<Vec<_>>().join(" "))
}
