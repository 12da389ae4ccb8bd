//! What holds for PostgreSQL and MariaDB alike.

use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;

use crate::support::*;

/// As format 2 did, and as the docs' own job does.
fn dump_by_hand(database: &Database, name: &str, without: Option<&str>) {
    let (files, port, db) = (database.server.files.display(), database.server.port, &database.name);
    let dump = if database.server.is_postgres {
        format!(
            "pg_dump -U root -h {files} -p {port} -Fc {} {db}",
            without.map(|it| format!("-T {it}")).unwrap_or_default()
        )
    } else {
        let without = without.map(|it| format!("--ignore-table={db}.{it}")).unwrap_or_default();
        format!("mariadb-dump --no-defaults -u root -S {files}/socket {without} {db} | gzip -1")
    };
    run(command("bash -c").arg(format!("{dump} >{}/{name}.dump", database.backups.display())), "").unwrap();
}

pub fn a_restore_undoes_a_migration_once_and_touches_only_keycloaks_tables(database: &Database) {
    database.sql("create table THEIRS (NOTE varchar(20)); insert into THEIRS values ('early')");
    database.run(&format!("try-backup {FIRST}"));
    assert_eq!(database.run(&format!("full-stop-backup {FIRST}"))["backup-version"], "26.6.4");
    assert_eq!(database.files(), [format!("{FIRST}.dump"), format!("{FIRST}.json")]);
    assert_eq!(fs::metadata(database.backups.join(&database.files()[0])).unwrap().permissions().mode() & 0o777, 0o600);
    database.assert_fails(&format!("full-stop-backup {FIRST}"), &["already"]);
    database.sql("insert into THEIRS values ('late'); create view THEIR_REALMS as select NAME from REALM;
         create table DATABASECHANGELOG_BILLING as select 'createTable tableName=THEIRS' as DESCRIPTION; create table OUTBOX_ENTRY (ID integer)");
    let before = database.contents();

    database.migrate();
    database.sql("update MIGRATION_MODEL set VERSION = '26.6.9' where ID = 'next'");
    let staged = database.run(&format!("stage {FIRST}"));
    assert_eq!([&staged["backup-version"], &staged["database"]], ["26.6.4", "26.6.9"]);
    assert_eq!(database.values("select count(*) from USER_ENTITY"), "6");
    assert_eq!(database.run(&format!("restore {FIRST}"))["database"], "26.6.4");
    assert_mentions(&database.contents(), &["'none'", "k8s_replaced"]);
    database.run("clean-up");
    assert_same(&before, &database.contents());

    database.migrate();
    for step in ["stage", "restore"] {
        assert_eq!(database.run(&format!("{step} {FIRST}"))["restored"], "true");
    }
    assert_eq!(database.values("select VERSION from MIGRATION_MODEL"), "26.6.4 26.7.0");
}

pub fn what_was_revoked_stays_revoked_and_the_rest_is_named(database: &Database) {
    database.run(&format!("full-stop-backup {FIRST}"));
    database.sql(
        "delete from CLIENT where CLIENT_ID = 'retired';
         update USER_ENTITY set ENABLED = false where USERNAME in ('bob', 'former-admin');
         delete from USER_ENTITY where ID = '3';
         delete from USER_ROLE_MAPPING; update REALM set NAME = 'renamed', NOT_BEFORE = 7 where NAME = 'shop';
         update CREDENTIAL set SECRET_DATA = 'second' where ID = '1';
         insert into COMPONENT_CONFIG values ('c', 'k', 'enabled', 'false');",
    );
    let remark = &database.run(&format!("stage {FIRST}"))["remark"];
    assert_mentions(
        remark,
        &[
            "were deleted are back: zo",
            "work again, for: ann.",
            "shop/rsa",
            "and disabled: retired.",
            "are back, for: admin.",
        ],
    );

    // The servers still run.
    database.sql(
        "update CLIENT set SECRET = 'new' where CLIENT_ID = 'web';
         update CLIENT_ATTRIBUTES set NAME = 'k8s.bnerd.com/rotate', VALUE = 'done' where NAME = 'client.secret.rotated';
         update CREDENTIAL set ID = 'a2', SECRET_DATA = 'new password' where ID = 'a';
         delete from OFFLINE_USER_SESSION where USER_SESSION_ID = 'ended';
         delete from OFFLINE_CLIENT_SESSION where USER_SESSION_ID = 'ended' or CLIENT_ID = '2';
         delete from CREDENTIAL where TYPE = 'otp'; update USER_ENTITY set NOT_BEFORE = 8 where USERNAME = 'ann';
         insert into REVOKED_TOKEN values ('stolen', 1);",
    );
    let kept = database.run(&format!("restore {FIRST} --keep-replaced"));
    for (select, expected) in [
        ("select SECRET from CLIENT where ENABLED = true", "new"),
        ("select NAME from CLIENT_ATTRIBUTES where CLIENT_ID = '1'", "k8s.bnerd.com/rotate pkce"),
        ("select SECRET_DATA from CREDENTIAL", "first new password"),
        ("select USERNAME from USER_ENTITY where ENABLED = false", "bob former-admin"),
        ("select USER_SESSION_ID from OFFLINE_CLIENT_SESSION", "lasting"),
        ("select USER_SESSION_ID from OFFLINE_USER_SESSION", "lasting"),
        ("select NOT_BEFORE from REALM where NAME = 'shop' union select NOT_BEFORE from USER_ENTITY", "0 7 8"),
        ("select ID from REVOKED_TOKEN", "stolen"),
    ] {
        assert_eq!(database.values(select), expected, "{select}");
    }
    database.run("clean-up");
    assert_mentions(&kept["remark"], &["could not be backed up", "k8s_kept"]);
    assert_mentions(&database.contents(), &["k8s_kept", "'second'"]);
}

pub fn a_backup_that_cannot_be_restored_is_refused_before_the_stop(database: &Database) {
    database.run(&format!("full-stop-backup {FIRST}"));
    let file = |name: &str| database.backups.join(format!("{name}.dump"));
    let mut dump = fs::read(file(FIRST)).unwrap();
    fs::write(file("cut"), &dump[..dump.len() - 20]).unwrap();
    *dump.last_mut().unwrap() ^= 1;
    fs::write(file(FIRST), dump).unwrap();
    dump_by_hand(database, "incomplete", Some("CREDENTIAL"));
    dump_by_hand(database, "good", None);
    dump_by_hand(&Database { name: database.server.database().name, ..database.clone() }, "foreign", None);
    database.migrate();
    database.sql("create table THEIRS (ID varchar(36), foreign key (ID) references USER_ENTITY (ID)); insert into THEIRS values ('4')");

    let before = database.contents();
    let their_key =
        if database.server.is_postgres { "1 rows of public.theirs reference" } else { "THEIRS has a foreign key" };
    for (name, cause) in [
        ("absent", "there is no backup absent"),
        ("cut", "cannot be restored"),
        (FIRST, "checksum differs"),
        ("incomplete", "lacks the table credential"),
        ("foreign", "from another database"),
        ("good", their_key),
    ] {
        database.assert_fails(&format!("stage {name}"), &[cause]);
    }
    assert_same(&before, &database.contents());
}

pub fn a_verified_backup_fills_an_empty_database_and_never_one_with_data(database: &Database) {
    let mut database = database.clone();
    database.destination["retention"] = json!({"count": 1});
    let new = database.after_a_loss();
    assert_eq!(new.run("stage latest")["skipped"], "no-backup");
    database.sql("create table OF_A_PROVIDER as select 'named by no changelog' as NOTE");
    database.run(&format!("full-stop-backup {FIRST}"));
    database.run(&format!("scheduled-backup {SECOND}"));
    database.sql("delete from OFFLINE_CLIENT_SESSION; insert into REALM (ID, NAME) values ('n', 'newer')");
    let listed = &database.run(&format!("scheduled-backup {THIRD}"))["backups"];
    let without_size = |entry: &str| Vec::from_iter(entry.split(',').filter(|it| it.parse::<u64>().is_err())).join(" ");
    assert_eq!(
        Vec::from_iter(listed.split(' ').map(without_size)),
        [THIRD, FIRST].map(|name| format!("{name} 26.6.4 true"))
    );
    assert_eq!(database.run("stage latest")["skipped"], "has-data");
    database.run("full-stop-backup kc-backup-20270103-040000 --before-restore");

    new.assert_fails("scheduled-backup kc-backup-20270104-030000", &["empty one is not backed up"]);
    assert!(!new.run("full-stop-backup kc-backup-20270104-030000").contains_key("backup"));
    new.assert_fails(&format!("stage {FIRST}"), &["newer backups", THIRD, "latest"]);
    new.run(&format!("stage {FIRST} --ignore-until={THIRD}"));
    assert_mentions(&new.run("stage latest")["remark"], &["Every session has ended"]);
    assert_eq!(new.run("restore latest")["backup"], THIRD);
    new.run("clean-up");
    database.sql("delete from OFFLINE_USER_SESSION");
    assert_same(&database.contents(), &new.contents());
}

pub fn a_lock_ends_the_swap_in_time_and_its_session_is_named(database: &Database) {
    database.run(&format!("full-stop-backup {FIRST}"));
    database.migrate();
    database.run(&format!("stage {FIRST}"));
    let mut shell = database.server.shell(Some(&database.name));
    let own_login = [format!("-u{}", database.name), format!("-p{PASSWORD}")];
    let mut session = Running::start(shell.args(own_login.iter().filter(|_| !database.server.is_postgres)));
    let mark = database.backups.join("locked");
    let hold = format!("begin; select count(*) from EVENT_ENTITY;\n\\! touch {}\n", mark.display());
    session.0.stdin.as_mut().unwrap().write_all(hold.as_bytes()).unwrap();
    until("the lock is held", || mark.exists());

    database.assert_fails(&format!("restore {FIRST}"), &["locked for 15s", "(user "]);
    assert_eq!(database.values("select VERSION from MIGRATION_MODEL"), "26.6.4 26.7.0");
    drop(session);
    assert_eq!(database.run(&format!("restore {FIRST}"))["database"], "26.6.4");
}

/// Its trial staged nothing, so the restore that follows has to.
pub fn what_format_2_wrote_is_restored(database: &Database) {
    dump_by_hand(database, FIRST, None);
    let before = database.contents();
    database.migrate();
    database.run(&format!("restore {FIRST}"));
    database.run("clean-up");
    assert_same(&before, &database.contents());

    let table = if database.server.is_postgres {
        "comment on table MIGRATION_MODEL is"
    } else {
        "alter table MIGRATION_MODEL comment"
    };
    database.sql(&format!("{table} 'Restored by keycloak-operator: {SECOND} {FIRST}'"));
    assert_eq!(database.run(&format!("stage {SECOND}"))["restored"], "true");
}
