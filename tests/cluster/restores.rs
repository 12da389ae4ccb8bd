//! Restores on a real PostgreSQL, behind the stand-in. The tests play its migrations.

use std::fs;

use crate::support::*;

struct Database {
    sandbox: Sandbox,
    files: String,
}

impl Database {
    /// At 27.0.0, in a schema that only the URL names, and reached over verified TLS.
    fn new(name: &str, upgrade: &str) -> Self {
        let sandbox = Sandbox::new(name);
        let files = sandbox.add_backup_claim();
        sandbox.create_database(AWKWARD_PASSWORD);
        sandbox.trust_postgres();
        let this = Self { sandbox, files };
        this.sql(
            "create schema login; create table migration_model (id text, version text, update_time bigint);
 create table databasechangelog (description text)",
        );
        this.migrate("27.0.0");
        let spec = format!(
            "{{database: {{host: null, url: 'jdbc:postgresql://{NODE}/{}?currentSchema=login', credentialsSecretRef: {{name: pg-app}}}},
              options: [{{name: db-tls-mode, value: verify-server}}], truststores: [{{secretRef: {{name: pg-ca}}}}],
              upgrade: {{backup: {{image: '{POSTGRES}', claimName: backups}}, {upgrade}}}}}",
            this.sandbox.database()
        );
        this.sandbox.apply(stand_in("27.0.0", &spec));
        this.sandbox.until_ready("27.0.0");
        this
    }

    fn sql(&self, statement: &str) -> String {
        let name = self.sandbox.database();
        sql(&name, &format!("set role {name}; set search_path to login; {statement}"))
    }

    fn migrate(&self, version: &str) {
        self.sql(&format!(
            "insert into migration_model values (random(), '{version}', extract(epoch from now()));
             create table \"of {version}\" (); insert into databasechangelog values ('createTable tableName=OF {version}')"
        ));
    }

    fn tables(&self) -> String {
        self.sql("select string_agg(tablename, ', ' order by tablename) from pg_tables where schemaname = 'login' and tablename like 'of %'")
    }
}

#[test]
fn a_backup_is_checked_while_the_server_runs_and_restored_once() {
    let database = Database::new("restore", "preflight: false");
    let (sandbox, files) = (&database.sandbox, &database.files);
    sandbox.set_tag("27.1.0");
    let listed = sandbox.until_ready("27.1.0")["status"]["backups"][0].clone();
    let backup = listed["name"].text();
    assert_eq!(listed["version"], "27.0.0");
    database.migrate("27.1.0");

    let (history, dump) = (sandbox.record_history(), fs::read(format!("{files}/{backup}.dump")).unwrap());
    fs::write(format!("{files}/cut.dump"), &dump[..dump.len() - 20]).unwrap();
    let dump_as = |name: &str| run("pg_dump", &["-Fc", "-f", &format!("{files}/{name}.dump"), &sandbox.database()]);
    dump_as("newer");
    database.sql("update migration_model set id = 'x' || id");
    dump_as("foreign");
    database.sql("update migration_model set id = substr(id, 2)");
    let refusals = [
        ("absent", "no backup absent"),
        ("cut", "cannot be restored"),
        ("foreign", "another database"),
        ("newer.dump", "from Keycloak 27.1.0"),
    ];
    for (name, cause) in refusals {
        sandbox.edit(&format!("{{image: 'localhost/stand-in:27.0.0', database: {{restoreFrom: {name}}}}}"));
        sandbox.until_instance(&["Failed/RestoreFailed", cause]);
    }
    assert_eq!(history.fewest_serving(), 1);

    sandbox.edit(&format!("{{database: {{restoreFrom: {backup}}}}}"));
    until("the restore runs", || sandbox.guard_pod("restore").is_some() || database.tables() == "of 27.0.0");
    sandbox.kill_operator();
    let status = sandbox.until_ready("27.0.0")["status"].clone();
    assert_eq!(database.tables(), "of 27.0.0");
    assert_eq!((&status["backups"][0]["version"], &status["backups"][1]["restored"]), (&json!("27.1.0"), &json!(true)));
    history.assert_minors_never_met();

    database.migrate("27.0.1");
    let spec = sandbox.instance()["spec"].clone();
    for lost in ["kci/kc", "kci/kc configmap/kc-versions"] {
        sandbox.kubectl(&format!("delete {lost} --cascade=foreground"));
        sandbox.apply(merged(
            resource("KeycloakInstance", KC, spec.clone()),
            "spec: {image: 'localhost/stand-in:27.0.1'}",
        ));
        sandbox.until_ready("27.0.1");
        assert_eq!(database.tables(), "of 27.0.0, of 27.0.1");
    }
}

#[test]
fn a_version_that_crashes_is_rolled_back_with_the_settings_that_ran_before() {
    let database = Database::new("rollback", "onFailure: Restore");
    let sandbox = &database.sandbox;
    sandbox.edit("{image: 'localhost/stand-in:27.1.0', env: [{name: STAND_IN, value: crash}]}");
    sandbox.until_instance(&["Recreating"]);
    database.migrate("27.1.0");
    let instance = sandbox.until_instance(&["Failed/RolledBack", "27.0.0 runs again"]);
    assert_eq!(
        (instance["status"]["upgrades"][0]["result"].text(), database.tables().as_str()),
        ("Failed", "of 27.0.0")
    );
    assert!(instance.is("Available"));

    sandbox.edit("{env: null}");
    sandbox.until_ready("27.1.0");
}

#[test]
fn a_backup_never_goes_to_a_server_that_cannot_be_verified_and_no_secret_is_quoted() {
    let database = Database::new("unverified", "preflight: false, holdRequests: false");
    let sandbox = &database.sandbox;
    sandbox.edit("{image: 'localhost/stand-in:27.1.0', truststores: null}");
    sandbox.until_instance(&["Failed/PreflightFailed", "certificate"]);

    sandbox.put_secret("bucket", &[("KEY", "top-s3cret")]);
    let container = format!(
        "{{image: '{POSTGRES}', command: [sh, -c, 'echo $KEY is wrong; exit 1'], envFrom: [{{secretRef: {{name: bucket}}}}]}}"
    );
    sandbox.edit(&format!("{{upgrade: {{backup: {{image: null, container: {container}}}}}}}"));
    sandbox.until_instance(&["Failed/BackupFailed", "*** is wrong"]);
    let patch = json!({"spec": {"database": {"restoreFrom": "a"}}}).to_string();
    assert_mentions(
        &sandbox.try_kubectl(&["patch", "kci", KC, "--type=merge", "-p", &patch], "").unwrap_err(),
        &["upgrade.backup.image"],
    );
}
