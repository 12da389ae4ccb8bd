//! Databases on the cluster's PostgreSQL.

use super::*;

pub const POSTGRES: &str = "localhost/postgres:test";

#[track_caller]
pub fn sql(database: &str, statement: &str) -> String {
    try_run("psql", &["-qAt", "-v", "ON_ERROR_STOP=1", "-d", database], statement).unwrap().trim().to_owned()
}

impl Sandbox {
    /// The name of this namespace's database, and of its owner.
    pub fn database(&self) -> String {
        self.namespace.replace('-', "_")
    }

    /// As much of Keycloak's tables as a backup needs, for the stand-in.
    pub fn add_migration(&self, version: &str) {
        let name = self.database();
        sql(
            &name,
            &format!(
            "set role {name}; create table if not exists migration_model (id text, version text, update_time bigint);
             insert into migration_model values (random(), '{version}', extract(epoch from now()))"
        ),
        );
    }

    /// Puts the server's certificate into the Secret `pg-ca`.
    pub fn trust_postgres(&self) {
        self.put_secret("pg-ca", &[("ca.crt", &std::fs::read_to_string("/run/postgresql/data/server.crt").unwrap())]);
    }

    /// Makes the database and the Secret `pg-app`, and returns a `spec.database` in YAML.
    pub fn create_database(&self, password: &str) -> String {
        let name = self.database();
        sql(
            "postgres",
            &format!("create role {name} login password '{password}'; create database {name} owner {name};"),
        );
        self.put_secret("pg-app", &[("username", &name), ("password", password)]);
        format!("{{host: {NODE}, name: {name}, credentialsSecretRef: {{name: pg-app}}}}")
    }

    /// Removes the database and its role, as a disaster would.
    pub fn drop_database(&self) {
        sql("postgres", &format!("drop database {0} with (force); drop role {0}", self.database()));
    }
}
