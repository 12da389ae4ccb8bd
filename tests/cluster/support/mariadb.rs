//! A MariaDB server on the node, for one test.

use super::*;

pub const MARIADB: &str = "localhost/mariadb:test";

pub struct MariaDb {
    port: u16,
    socket: String,
    _server: Program,
}

impl MariaDb {
    /// With the database `keycloak`, whose login is in the Secret `db`.
    pub fn start(sandbox: &Sandbox) -> Self {
        run("images", &["mariadb"]);
        let (port, data) = (free_port(), format!("/run/{}", sandbox.namespace));
        let (options, socket) = (format!("--no-defaults --user=root --datadir={data}"), format!("{data}.sock"));
        run("mariadb-install-db", &words(&format!("{options} --skip-test-db")));
        let server =
            Program::start("mariadbd", &format!("{options} --socket={socket} --port={port} --skip-name-resolve"));
        let this = Self { port, socket, _server: server };
        let setup = format!(
            "create database keycloak character set utf8mb4; grant all on keycloak.* to kc identified by '{AWKWARD_PASSWORD}'"
        );
        until("MariaDB is up", || try_run("mariadb", &["--no-defaults", "-S", &this.socket], &setup).is_ok());
        sandbox.put_secret("db", &[("username", "kc"), ("password", AWKWARD_PASSWORD)]);
        this
    }

    /// A `spec.database` in YAML.
    pub fn database(&self) -> String {
        format!("{{vendor: mariadb, host: {NODE}, port: {}, credentialsSecretRef: {{name: db}}}}", self.port)
    }

    pub fn sql(&self, statement: &str) -> String {
        try_run("mariadb", &["--no-defaults", "-BN", "-S", &self.socket, "keycloak"], statement)
            .unwrap()
            .trim()
            .to_owned()
    }
}
