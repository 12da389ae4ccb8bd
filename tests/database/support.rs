//! Servers, and the operator's binary as a pod would run it.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

pub use serde_json::{Value, json};

pub const PASSWORD: &str = "a$$b${c &%";
pub const FIRST: &str = "kc-backup-20270101-030000";
pub const SECOND: &str = "kc-backup-20270102-030000";
pub const THIRD: &str = "kc-backup-20270103-030000";

pub static POSTGRES_14: LazyLock<Server> = LazyLock::new(|| Server::postgres(14));
pub static POSTGRES_18: LazyLock<Server> = LazyLock::new(|| Server::postgres(18));
pub static MARIADB: LazyLock<Server> = LazyLock::new(Server::mariadb);

/// The copy of the binary that `install` makes.
static INSTALLED: LazyLock<PathBuf> = LazyLock::new(|| {
    let directory = directory();
    run(Command::new(env!("CARGO_BIN_EXE_keycloak-operator")).args(["database", "install"]).arg(&directory), "")
        .unwrap();
    directory
});

pub fn directory() -> PathBuf {
    tempfile::tempdir().unwrap().keep()
}

pub fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

fn postgres_programs(major: u8) -> String {
    format!("{}/postgres-{major}/bin", std::env::var("CACHE").expect("tests/scripts/database-tests runs these"))
}

/// A line of words, run as a user who is not root and finds the newest PostgreSQL tools.
pub fn command(line: &str) -> Command {
    let mut command = Command::new("unshare");
    command.args(["--map-user=65534", "--map-group=65534"]).args(line.split_whitespace());
    command.env("PATH", format!("{}:{}", postgres_programs(18), std::env::var("PATH").unwrap()));
    command
}

/// The error is what it wrote to stderr.
pub fn run(command: &mut Command, input: &str) -> Result<String, String> {
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let _ = child.stdin.take().unwrap().write_all(input.as_bytes());
    let output = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8_lossy(bytes).trim().to_owned();
    if output.status.success() { Ok(text(&output.stdout)) } else { Err(text(&output.stderr)) }
}

/// Killed when it is dropped.
pub struct Running(pub Child);

impl Running {
    pub fn start(command: &mut Command) -> Self {
        Self(command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap())
    }

    pub fn listening(command: &mut Command, port: u16) -> Self {
        let running = Self::start(command);
        until("the server listens", || TcpStream::connect(("127.0.0.1", port)).is_ok());
        running
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

#[track_caller]
pub fn until(what: &str, mut check: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_mins(3);
    while !check() {
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(50));
    }
}

#[track_caller]
pub fn assert_mentions(text: &str, parts: &[&str]) {
    assert!(parts.iter().all(|part| text.contains(part)), "{text:?} does not mention all of {parts:?}");
}

pub struct Server {
    pub is_postgres: bool,
    pub port: u16,
    pub files: PathBuf,
    _running: Running,
}

impl Server {
    pub fn postgres(major: u8) -> Self {
        let (programs, files, port) = (postgres_programs(major), directory(), free_port());
        let at = files.display();
        run(
            &mut command(&format!(
                "{programs}/initdb -D {at} -U root -E UTF8 --auth-host=scram-sha-256 --auth-local=trust -N"
            )),
            "",
        )
        .unwrap();
        let serve = format!("{programs}/postgres -D {at} -k {at} -p {port} -F -c wal_level=logical");
        Self { is_postgres: true, port, _running: Running::start(&mut command(&serve)), files }.once_up()
    }

    fn mariadb() -> Self {
        let (files, port) = (directory(), free_port());
        let options = format!("--no-defaults --datadir={0} --tmpdir={0}", files.display());
        run(
            &mut command(&format!(
                "mariadb-install-db {options} --skip-test-db --auth-root-authentication-method=normal"
            )),
            "",
        )
        .unwrap();
        let serve = format!(
            "mariadbd {options} --socket={}/socket --port={port} --skip-name-resolve --debug-no-sync",
            files.display()
        );
        Self { is_postgres: false, port, _running: Running::start(&mut command(&serve)), files }.once_up()
    }

    fn once_up(self) -> Self {
        until("the database is up", || run(&mut self.shell(None), "select 1").is_ok());
        self
    }

    /// As the administrator.
    pub fn shell(&self, database: Option<&str>) -> Command {
        let (files, port) = (self.files.display(), self.port);
        command(&match self.is_postgres {
            true => {
                format!("psql -XqAt -v ON_ERROR_STOP=1 -U root -h {files} -p {port} {}", database.unwrap_or("postgres"))
            }
            false => format!(
                "mariadb --no-defaults -BNn --default-character-set=utf8mb4 -u root -S {files}/socket {}",
                database.unwrap_or("mysql")
            ),
        })
    }

    /// With an owner of the same name, who has no other rights.
    pub fn empty_database(&self) -> Database<'_> {
        let name = format!("kc{}", rand::random::<u32>());
        let setup = match self.is_postgres {
            true => format!("create role {name} login password '{PASSWORD}'; create database {name} owner {name};"),
            false => format!(
                "create database {name} character set utf8mb4; grant all on {name}.* to {name} identified by '{PASSWORD}'"
            ),
        };
        run(&mut self.shell(None), &setup).unwrap();
        let backups = directory();
        Database {
            server: self,
            name,
            destination: json!({"location": backups, "is_scheduled": true}),
            backups,
            variables: Vec::new(),
        }
    }

    pub fn database(&self) -> Database<'_> {
        let database = self.empty_database();
        database.sql(&include_str!("../data/small-keycloak.sql").replace("FIRST_MIGRATION", &database.name));
        database
    }
}

#[derive(Clone)]
pub struct Database<'a> {
    pub server: &'a Server,
    pub name: String,
    pub backups: PathBuf,
    pub destination: Value,
    pub variables: Vec<(&'static str, String)>,
}

pub type Report = BTreeMap<String, String>;

/// One run of the binary.
pub struct Pod {
    pub command: Command,
    pub work: PathBuf,
}

pub fn read_report(work: &Path) -> Report {
    let report = fs::read_to_string(work.join("report")).unwrap();
    report.lines().filter_map(|line| line.split_once('=')).map(|(name, value)| (name.into(), value.into())).collect()
}

impl Database<'_> {
    pub fn as_admin(&self, sql: &str) -> Result<String, String> {
        run(&mut self.server.shell(Some(&self.name)), sql)
    }

    /// As its owner.
    #[track_caller]
    pub fn sql(&self, sql: &str) -> String {
        let role = if self.server.is_postgres { format!("set role {};", self.name) } else { String::new() };
        self.as_admin(&format!("{role}\n{sql}")).unwrap()
    }

    /// One column of some rows, with a space between them.
    pub fn values(&self, select: &str) -> String {
        self.sql(&format!("{select} order by 1")).replace('\n', " ")
    }

    /// Every table with its columns, keys, indexes and rows.
    pub fn contents(&self) -> String {
        let (files, port, name) = (self.server.files.display(), self.server.port, &self.name);
        let dump = match self.server.is_postgres {
            true => format!("pg_dump -U root -h {files} -p {port} --no-owner --no-comments --column-inserts {name}"),
            false => {
                format!("mariadb-dump --no-defaults -u root -S {files}/socket --compact --skip-extended-insert {name}")
            }
        };
        let dump = run(&mut command(&dump), "").unwrap();
        let lines =
            dump.lines().filter(|line| !line.contains("restrict ")).map(|line| line.split(" COMMENT=").next().unwrap());
        let mut lines: Vec<_> = lines.map(|line| line.trim_end_matches([',', ';'])).collect();
        lines.sort_unstable();
        lines.join("\n")
    }

    /// An empty database with the same place for backups.
    pub fn after_a_loss(&self) -> Self {
        Self { name: self.server.empty_database().name, ..self.clone() }
    }

    pub fn files(&self) -> Vec<String> {
        let mut names: Vec<_> =
            fs::read_dir(&self.backups).unwrap().map(|it| it.unwrap().file_name().display().to_string()).collect();
        names.sort();
        names
    }

    pub fn pod(&self, arguments: &str) -> Pod {
        let (installed, work) = (INSTALLED.display(), directory());
        let mut command = command(&format!(
            "{installed}/ld.so --library-path {installed} {installed}/keycloak-operator database {arguments}"
        ));
        command.envs([
            ("KC_DB", if self.server.is_postgres { "postgres" } else { "mariadb" }),
            ("KC_DB_URL_HOST", "127.0.0.1"),
            ("KC_DB_URL_PORT", &self.server.port.to_string()),
            ("KC_DB_URL_DATABASE", &self.name),
            ("KCRAW_DB_USERNAME", &self.name),
            ("KCRAW_DB_PASSWORD", PASSWORD),
            ("INSTANCE", "login/kc"),
            ("BACKUP_DESTINATIONS", &json!([self.destination]).to_string()),
        ]);
        command.envs(self.variables.clone()).env("WORK_DIRECTORY", &work).env("REPORT_FILE", work.join("report"));
        Pod { command, work }
    }

    pub fn try_run(&self, arguments: &str) -> Result<Report, String> {
        let Pod { mut command, work } = self.pod(arguments);
        run(&mut command, "").map(|_| read_report(&work)).inspect_err(|error| assert!(!error.contains(PASSWORD)))
    }

    #[track_caller]
    pub fn run(&self, arguments: &str) -> Report {
        self.try_run(arguments).unwrap()
    }

    #[track_caller]
    pub fn assert_fails(&self, arguments: &str, parts: &[&str]) {
        assert_mentions(&self.try_run(arguments).unwrap_err(), parts);
    }

    #[track_caller]
    pub fn restore(&self, name: &str) {
        for step in [&format!("stage {name}"), &format!("restore {name}"), "clean-up"] {
            self.run(step);
        }
    }

    /// What a new version does to the tables.
    pub fn migrate(&self) {
        self.sql(
            "insert into MIGRATION_MODEL values ('next', '26.7.0', 2);
             insert into DATABASECHANGELOG values ('2', 'createTable tableName=NEXT_FEATURE; addColumn tableName=USER_ENTITY');
             create table NEXT_FEATURE (ID varchar(36) primary key, constraint FK_NEXT foreign key (ID) references REALM (ID));
             alter table USER_ENTITY add NICKNAME varchar(20) default 'none' not null;
             create index IDX_NICKNAME on USER_ENTITY (NICKNAME);
             alter table COMPONENT drop column NAME;
             insert into USER_ENTITY (ID, REALM_ID, USERNAME) values ('4', 's', 'late');",
        );
    }
}

#[track_caller]
pub fn assert_same(before: &str, after: &str) {
    let only = |these: &str, those: &str| {
        let those: std::collections::BTreeSet<_> = those.lines().collect();
        Vec::from_iter(these.lines().filter(|line| !those.contains(line)).take(10).map(str::to_owned))
    };
    assert!(before == after, "lost: {:#?}\ngained: {:#?}", only(before, after), only(after, before));
}
