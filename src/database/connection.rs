//! How the server reaches its database, from Keycloak's options and its JDBC URL.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use percent_encoding::percent_decode_str;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Vendor {
    Postgres,
    Mariadb,
}

#[derive(Clone, PartialEq)]
pub struct Connection {
    pub vendor: Vendor,
    /// The URL up to its hosts. A driver that wraps another has a prefix of its own.
    pub scheme: String,
    /// Each host with its port. Never empty.
    pub servers: Vec<(String, u16)>,
    pub database: String,
    pub schema: Option<String>,
    /// Those of the URL, with `user` and `password` from the options unless the URL has them.
    pub parameters: BTreeMap<String, String>,
    /// The option `db-tls-mode` is `verify-server`.
    pub verifies_server: bool,
}

/// The value of one of Keycloak's options, such as `DB_URL`.
pub fn option(name: &str) -> Option<String> {
    ["KCRAW_", "KC_"]
        .iter()
        .find_map(|prefix| std::env::var(format!("{prefix}{name}")).ok())
        .filter(|it| !it.is_empty())
}

impl Connection {
    pub fn from_environment() -> Result<Self> {
        Self::from_options(option)
    }

    pub fn from_options(option: impl Fn(&str) -> Option<String>) -> Result<Self> {
        let url = option("DB_URL").unwrap_or_else(|| {
            let driver = option("DB").filter(|vendor| vendor != "postgres").unwrap_or("postgresql".into());
            let (host, port) = (option("DB_URL_HOST").unwrap_or("localhost".into()), option("DB_URL_PORT"));
            let port = port.map(|port| format!(":{port}")).unwrap_or_default();
            let database = option("DB_URL_DATABASE").unwrap_or("keycloak".into());
            format!("jdbc:{driver}://{host}{port}/{database}{}", option("DB_URL_PROPERTIES").unwrap_or_default())
        });
        let mut connection = Self::parse(&url)?;
        for (parameter, name) in [("user", "DB_USERNAME"), ("password", "DB_PASSWORD")] {
            if let Some(value) = option(name) {
                connection.parameters.entry(parameter.into()).or_insert(value);
            }
        }
        connection.schema = option("DB_SCHEMA");
        connection.verifies_server = option("DB_TLS_MODE").is_some_and(|mode| mode == "verify-server");
        Ok(connection)
    }

    /// The URL may hold a password, so no error quotes it.
    pub fn parse(url: &str) -> Result<Self> {
        let (scheme, rest) = url.trim().split_once("//").context("the database URL names no host")?;
        let (vendor, usual_port) = match scheme {
            _ if scheme.contains(":postgresql:") => (Vendor::Postgres, 5432),
            _ if scheme.contains(":mariadb:") => (Vendor::Mariadb, 3306),
            _ => bail!("the database URL is not one of PostgreSQL or MariaDB"),
        };
        let (address, query) = rest.split_once('?').unwrap_or((rest, ""));
        let (hosts, database) = address.split_once('/').unwrap_or((address, ""));
        let pairs = query.split('&').map(|pair| pair.split_once('=').unwrap_or((pair, "true")));
        // MariaDB's driver takes values as they are.
        let decode = |text: &str| match vendor {
            Vendor::Postgres => percent_decode_str(&text.replace('+', " ")).decode_utf8_lossy().into_owned(),
            Vendor::Mariadb => text.to_owned(),
        };
        let parameters: BTreeMap<_, _> = pairs.map(|(name, value)| (name.to_owned(), decode(value))).collect();
        ensure!(
            !parameters.contains_key("socketFactory") && !hosts.is_empty(),
            "the database URL has a socketFactory or no host, which only Java can follow. Reach the database through \
             a proxy that runs as a native sidecar, and name that in the URL"
        );
        let servers = hosts.split(',').map(|server| server_of(server, usual_port)).collect::<Result<_>>()?;
        let (scheme, database) = (scheme.to_owned(), decode(database));
        Ok(Self { vendor, scheme, servers, database, schema: None, parameters, verifies_server: false })
    }

    pub fn parameter(&self, name: &str) -> Option<&str> {
        self.parameters.iter().find(|(given, _)| given.eq_ignore_ascii_case(name)).map(|(_, value)| value.as_str())
    }

    pub fn is_set(&self, name: &str) -> bool {
        self.parameter(name).is_some_and(|value| value.is_empty() || value.eq_ignore_ascii_case("true"))
    }
}

fn server_of(text: &str, usual_port: u16) -> Result<(String, u16)> {
    let (host, port) = match text.rsplit_once(':').filter(|_| !text.ends_with(']')) {
        Some((host, port)) => (host, port.parse().ok().context("the database URL has a port that is no number")?),
        None => (text, usual_port),
    };
    Ok((host.trim_matches(['[', ']']).to_owned(), port))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn connection(options: &[(&str, &str)]) -> Result<Connection> {
        Connection::from_options(|name| options.iter().find(|(it, _)| *it == name).map(|(_, value)| value.to_string()))
    }

    #[test]
    fn a_url_may_have_a_wrapper_several_hosts_and_a_login_that_outranks_the_options() {
        let url = "jdbc:aws-wrapper:postgresql://a:1,[fd00::1],[fd00::2]:2/my+db?password=p%26ss+w&ssl\n";
        let found = connection(&[("DB_URL", url), ("DB_USERNAME", "kc"), ("DB_PASSWORD", "other")]).unwrap();
        assert_eq!(found.servers, [("a".into(), 1), ("fd00::1".into(), 5432), ("fd00::2".into(), 2)]);
        assert_eq!((found.scheme.as_str(), found.database.as_str()), ("jdbc:aws-wrapper:postgresql:", "my db"));
        assert_eq!(["user", "password"].map(|name| found.parameter(name)), [Some("kc"), Some("p&ss w")]);
        assert!(found.is_set("ssl"));
    }

    #[test]
    fn the_parts_of_a_url_have_keycloaks_defaults() {
        let found =
            connection(&[("DB", "mariadb"), ("DB_URL_HOST", "db"), ("DB_URL_PROPERTIES", "?useSSL=true")]).unwrap();
        assert_eq!(
            (found.vendor, &found.servers[0], found.database.as_str()),
            (Vendor::Mariadb, &("db".into(), 3306), "keycloak")
        );
        assert!(found.is_set("useSsl"));
    }

    #[test]
    fn a_url_that_cannot_be_followed_is_refused_and_not_quoted() {
        for (url, cause) in [
            ("jdbc:postgresql://google/kc?socketFactory=com.google.Factory&password=s3cret", "socketFactory"),
            ("jdbc:postgresql://kc:s3cret@db/kc", "no number"),
            ("jdbc:mysql://db/kc?password=s3cret", "PostgreSQL or MariaDB"),
        ] {
            let error = format!("{:#}", Connection::parse(url).err().unwrap());
            assert!(error.contains(cause) && !error.contains("s3cret"), "{error}");
        }
    }
}
