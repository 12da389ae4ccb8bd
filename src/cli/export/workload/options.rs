//! Gives each of the server's options its place in the spec. Pure.

use anyhow::{Context as _, bail};
use serde_json::{Value, json};

use super::draft::Draft;
use super::found::Found;
use crate::api::reserved::{remedy_for_variable, variable_stem};
use crate::old_workload::{Origin, Setting, in_official_image};

/// Options to leave out: the instance sets them itself, or the value given here is Keycloak's default.
const IMPLIED: [(&str, Option<&str>); 12] = [
    ("health-enabled", None),
    ("http-enabled", None),
    ("http-management-health-enabled", None),
    ("cache-embedded-network-bind-address", None),
    ("http-port", Some("8080")),
    ("https-port", Some("8443")),
    ("http-management-port", Some("9000")),
    ("http-management-scheme", Some("http")),
    ("http-relative-path", Some("/")),
    ("cache", Some("ispn")),
    ("cache-stack", Some("jdbc-ping")),
    ("cache-config-file", Some("cache-ispn.xml")),
];
const CLUSTER_CERTIFICATES: &str = "/var/run/secrets/kubernetes.io/serviceaccount/";

/// Whether a literal under this name, or with this text, is to be kept out of Git.
pub(super) fn is_sensitive(name: &str, text: &str) -> bool {
    let (name, text) = (name.to_lowercase().replace('_', "-"), text.to_lowercase());
    let ends = ["password", "passwd", "pass", "pwd", "secret", "token", "key", "credential", "credentials"];
    let has_login =
        text.split_once("://").is_some_and(|(_, rest)| rest.split('/').next().is_some_and(|it| it.contains('@')));
    ends.iter().any(|end| name.ends_with(end))
        || name.contains("-header-")
        || has_login
        || ["password=", "secret=", "token=", "authorization:", " -u ", " --user "]
            .iter()
            .any(|part| text.contains(part))
}

impl Draft {
    pub(super) fn add_options(&mut self, found: &Found) -> anyhow::Result<()> {
        self.add_database(found)?;
        self.add_admin();
        self.add_tls(found);
        self.add_addresses();
        self.add_tracing();
        for (field, option) in [("enabled", "features"), ("disabled", "features-disabled")] {
            let list = self.take_text(option).unwrap_or_default();
            self.spec["features"][field] = Value::from_iter(list.split(',').map(str::trim).filter(|it| !it.is_empty()));
        }
        self.leave_out_discovery();
        if self.settings.is_dev_mode {
            // That mode has a local cache, with which an instance could not be scaled.
            self.take("cache");
            self.warn("The server runs in development mode. The instance runs it in production mode.");
        }
        self.add_the_rest();
        Ok(())
    }

    fn take(&mut self, option: &str) -> Option<Setting> {
        self.settings.options.remove(option)
    }

    fn take_text(&mut self, option: &str) -> Option<String> {
        self.take(option).map(|value| value.text)
    }

    fn add_database(&mut self, found: &Found) -> anyhow::Result<()> {
        let (url, vendor) = (self.take("db-url"), self.take_text("db"));
        let [host, port, name] = ["db-url-host", "db-url-port", "db-url-database"].map(|it| self.take_text(it));
        let of_url =
            url.as_ref().and_then(|url| url.text.split(':').find(|word| !["jdbc", "aws-wrapper"].contains(word)));
        let vendor = match vendor.as_deref().or(of_url) {
            Some("postgresql") => "postgres",
            Some("sqlserver") => "mssql",
            Some(vendor) if !vendor.starts_with("dev-") && (url.is_some() || host.is_some()) => vendor,
            // An optimized image has its vendor built in.
            None if host.is_some() => {
                self.warn(
                    "No option names the kind of database, so it is taken for PostgreSQL. Check spec.database.vendor.",
                );
                "postgres"
            }
            _ => bail!(
                "{} names no database outside its pods in its variables, arguments or mounted keycloak.conf. If it uses \
                 the embedded one, move its realms with `export --url`",
                found.workload
            ),
        };
        let mut database = json!({"vendor": vendor, "schema": self.take_text("db-schema")});
        match url {
            Some(url) if url.holds_secret() || is_sensitive("", &url.text) => {
                database["urlSecretRef"] = json!(self.in_secret("db-url", url));
            }
            Some(url) => database["url"] = url.text.into(),
            None => {
                let port = port.map(|port| port.trim().parse::<u16>()).transpose().context("db-url-port is no port")?;
                (database["host"], database["port"], database["name"]) = (json!(host), json!(port), json!(name));
            }
        }
        self.spec["database"] = database;
        self.add_login("database", "db");
        Ok(())
    }

    fn add_admin(&mut self) {
        if self.settings.options.contains_key("bootstrap-admin-password") {
            self.settings.options.entry("bootstrap-admin-username".into()).or_insert(Setting::literal("temp-admin"));
            self.add_login("admin", "bootstrap-admin");
        } else {
            self.take("bootstrap-admin-username");
            self.warn("No admin is named. Your admins stay as they are, and the operator makes a client for itself.");
        }
    }

    /// Fills in the credentials under `field` from the options `PREFIX-username` and `PREFIX-password`.
    fn add_login(&mut self, field: &str, prefix: &str) {
        let key = format!("{prefix}-password");
        let password = self.take(&key).map(|password| self.in_secret(&key, password));
        if let Some(at) = &password {
            self.spec[field]["credentialsSecretRef"] = json!({"name": at.name, "passwordKey": at.key});
        }
        match self.take(&format!("{prefix}-username")) {
            Some(Setting { origin: Origin::Secret(at), .. }) if password.is_some_and(|it| it.name == at.name) => {
                self.spec[field]["credentialsSecretRef"]["usernameKey"] = at.key.into();
            }
            Some(username) => self.spec[field]["username"] = username.text.into(),
            None => {}
        }
    }

    fn add_tls(&mut self, found: &Found) {
        let ports = self.settings.web_ports();
        if ports.iter().all(|(scheme, _)| *scheme != "https") {
            return;
        }
        let [certificate, key] = [("https-certificate-file", "tls.crt"), ("https-certificate-key-file", "tls.key")]
            .map(|(option, key)| {
                let path = self.take_text(option)?;
                let file = found.sources.file(&found.workload.pod(), &path)?;
                self.settings.files_read.push(path);
                Some((key, file))
            });
        let in_place = |file: &Option<(&str, Setting)>| match file {
            Some((key, Setting { origin: Origin::Secret(at), .. })) if at.key == *key => Some(at.name.clone()),
            _ => None,
        };
        let secret = match (
            in_place(&certificate).filter(|it| Some(it) == in_place(&key).as_ref()),
            certificate.zip(key),
        ) {
            (Some(secret), _) => secret,
            (None, Some((certificate, key))) => {
                self.secret_values.extend([certificate, key].map(|(key, file)| (key.to_owned(), file.text + "\n")));
                self.warn("The certificate is copied, since spec.tls reads tls.crt and tls.key of one Secret. Renew it there.");
                self.secret_name()
            }
            (None, None) => {
                let secret = format!("{}-tls", self.name);
                self.settings.options.retain(|option, _| !option.starts_with("https-key-store"));
                self.warn(format!(
                    "The certificate is not in PEM files from a Secret. Create the Secret {secret} with tls.crt and tls.key."
                ));
                secret
            }
        };
        self.spec["tls"] = json!({"secretRef": {"name": secret}, "allowHttp": ports.len() > 1});
    }

    fn add_addresses(&mut self) {
        self.spec["proxyHeaders"] = json!(self.take_text("proxy-headers"));
        let Some(hostname) = self.take_text("hostname") else { return };
        let has_prefix = self.settings.text("http-relative-path").is_some_and(|path| path != "/");
        match hostname.split_once("://") {
            None => self.warn(format!(
                "The hostname has no scheme, so each request chose the scheme and the port of the issuer. The instance \
                 always uses https://{hostname}. If your users reach it otherwise, write that URL in spec.hostname."
            )),
            Some((_, rest)) if has_prefix && !rest.trim_end_matches('/').contains('/') => self.warn(
                "The hostname lacks the path in http-relative-path. The instance adds it, which changes the issuer.",
            ),
            Some(_) => {}
        }
        self.spec["hostname"] = hostname.into();
    }

    fn add_tracing(&mut self) {
        let [enabled, endpoint, protocol, ratio] =
            ["enabled", "endpoint", "protocol", "sampler-ratio"].map(|it| self.take_text(&format!("tracing-{it}")));
        if enabled.as_deref() == Some("true") {
            let (endpoint, ratio) =
                (endpoint.unwrap_or("http://localhost:4317".into()), ratio.and_then(|it| it.parse::<f64>().ok()));
            self.spec["tracing"] = json!({"endpoint": endpoint, "protocol": protocol, "samplerRatio": ratio});
        }
    }

    /// Drops a cache stack other than `jdbc-ping`, since it would discover the old pods.
    fn leave_out_discovery(&mut self) {
        if let Some(stack) = self.take_text("cache-stack").filter(|stack| stack != "jdbc-ping") {
            self.warn(format!(
                "cache-stack={stack} is left out: the instance's pods find each other through the database."
            ));
        }
        if self.settings.text("cache-config-file").is_some_and(|file| file != "cache-ispn.xml") {
            self.warn("cache-config-file is kept. Check that it does not look for pods by the old workload's Service or labels.");
        }
    }

    fn add_the_rest(&mut self) {
        let (mut options, mut of_pod) = (Vec::new(), Vec::new());
        for (name, mut value) in std::mem::take(&mut self.settings.options) {
            let variable = format!("KC_{}", variable_stem(&name));
            if name == "truststore-paths" && value.text.contains(CLUSTER_CERTIFICATES) {
                let paths = value.text.split(',').filter(|path| !path.starts_with(CLUSTER_CERTIFICATES));
                value = value.derived(Vec::from_iter(paths).join(","));
                self.warn("The cluster's own CA is left out of truststore-paths. If you need it, add the ConfigMap kube-root-ca.crt to spec.truststores.");
            }
            let is_implied =
                IMPLIED.iter().any(|(option, usual)| *option == name && usual.is_none_or(|it| it == value.text));
            match (remedy_for_variable(&variable), &value.origin) {
                _ if is_implied || value.text.is_empty() => {}
                (Some(_), _) if name == "http-port" || name == "https-port" => self.warn(format!(
                    "{name} is left out: the instance's pods have the usual ports. Requests cannot wait through a full stop of the old pods."
                )),
                (Some(_), _) => self.warn(format!("The option {name} is left out: the operator sets it itself.")),
                (None, Origin::Pod(given)) => {
                    of_pod.push(json!({"name": variable, "value": given.value, "valueFrom": given.value_from}));
                }
                (None, _) if value.holds_secret() || is_sensitive(&name, &value.text) => {
                    options.push(json!({"name": name, "secretKeyRef": self.in_secret(&name, value)}));
                }
                (None, _) => options.push(json!({"name": name, "value": in_official_image(&value.text)})),
            }
        }
        self.spec["options"] = options.into();
        self.spec["env"] = self.variables().into_iter().chain(of_pod).collect();
    }

    /// Returns the variables that set no option. Those with `valueFrom` come first, since others may refer to them.
    fn variables(&mut self) -> Vec<Value> {
        let (mut variables, flags) =
            (std::mem::take(&mut self.settings.variables), std::mem::take(&mut self.settings.java_flags));
        let before = variables.remove("JAVA_OPTS_APPEND");
        let words = before.iter().chain(&flags).flat_map(|it| it.text.split(' '));
        let is_of_discovery =
            |word: &&str| ["-Djgroups.dns.query=", "-Djgroups.bind.address="].iter().any(|it| word.starts_with(it));
        let text = Vec::from_iter(words.filter(|word| !is_of_discovery(word))).join(" ").trim().to_owned();
        let secret = before.iter().chain(&flags).find(|it| it.holds_secret());
        let origin = if text.contains("$(") { Origin::Pod(Box::default()) } else { Origin::Literal };
        let appended = secret.map_or(Setting { text: text.clone(), origin }, |secret| secret.derived(text));
        variables.extend((!appended.text.is_empty()).then(|| ("JAVA_OPTS_APPEND".to_owned(), appended)));

        let mut all = Vec::from_iter(variables.into_iter().map(|(name, value)| match &value.origin {
            Origin::Pod(given) if given.value_from.is_some() => json!({"name": name, "valueFrom": given.value_from}),
            Origin::Pod(_) => json!({"name": name, "value": value.text}),
            _ if value.holds_secret() || is_sensitive(&name, &value.text) => {
                json!({"name": name, "valueFrom": {"secretKeyRef": self.in_secret(&name, value)}})
            }
            _ => json!({"name": name, "value": in_official_image(&value.text).replace('$', "$$")}),
        }));
        all.sort_by_key(|variable| variable["valueFrom"].is_null());
        all
    }
}
