//! What only PostgreSQL has: a copy ahead of the stop, and what others build on Keycloak's tables.

use std::fs;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::support::*;

/// Large enough to be copied ahead.
fn with_many_rows(server: &Server) -> Database<'_> {
    let database = server.database();
    database.sql(
        "insert into event_entity select n, repeat('x', 1800) from generate_series(1, 20000) n;
         insert into user_entity (id, realm_id, username) select 'u' || n, 's', n from generate_series(1, 2000) n;
         insert into credential (id, user_id) select 'u' || n, 'u' || n from generate_series(1, 2000) n;
         create table of_a_provider (id serial primary key, note text);
         insert into databasechangelog values ('p', 'createTable tableName=OF_A_PROVIDER');",
    );
    // Rows count as new for as long as an earlier transaction runs, and other tests share the server.
    let is_past =
        format!("select pg_snapshot_xmin(pg_current_snapshot()) > '{}'", database.sql("select pg_current_xact_id()"));
    until("earlier transactions have ended", || database.sql(&is_past) == "t");
    database
}

/// Starts the pod of a copy, lets `meanwhile` go on until it waits, and then tells it to finish.
fn back_up_ahead(database: &Database, meanwhile: impl FnOnce(&dyn Fn())) {
    let signal = directory().join("finish");
    let Pod { mut command, work } = database.pod(&format!("full-stop-backup {FIRST} --finish-on={}", signal.display()));
    std::thread::scope(|threads| {
        let pod = threads.spawn(|| run(&mut command, ""));
        meanwhile(&|| until("the copy is made", || work.join("ready").exists() || pod.is_finished()));
        fs::write(&signal, "now").unwrap();
        pod.join().unwrap().unwrap();
    });
}

#[test]
fn a_copy_and_its_changes_are_exact_under_steady_writes() {
    for server in [&POSTGRES_14, &POSTGRES_18] {
        let (database, is_stopped) = (with_many_rows(server), AtomicBool::new(false));
        let write = |writer: u32| {
            for round in (0..).map(|round| round * 2 + writer).take_while(|_| !is_stopped.load(Ordering::Relaxed)) {
                // Transactions overlap the snapshot, roll back in part, and change keys.
                database.sql(&format!(
                    "begin; insert into event_entity values ('e{round}', e'a\\tb\\n\\\\.'); delete from event_entity where id = '{round}';
                     savepoint s; delete from credential where id = 'u{round}'; rollback to s;
                     savepoint t; update user_entity set username = 'renamed {round}' where id = 'u{round}'; release t;
                     update credential set id = 'c{round}' where user_id = 'u{round}'; select pg_sleep(0.05);
                     insert into databasechangelog values ('same', null); insert into of_a_provider (note) values ('{round}'); commit"
                ));
            }
        };
        back_up_ahead(&database, |until_copied| {
            std::thread::scope(|threads| {
                [0, 1].into_iter().for_each(|writer| drop(threads.spawn(move || write(writer))));
                until_copied();
                let written = || database.sql("select count(*) from of_a_provider").parse::<u32>().unwrap();
                let at_the_copy = written();
                until("more is written", || written() > at_the_copy + 10);
                is_stopped.store(true, Ordering::Relaxed);
            });
            database.sql("vacuum freeze");
        });
        assert_eq!(database.files(), ["base", "changes", "json"].map(|part| format!("{FIRST}.{part}")));
        let changes = fs::read_to_string(database.backups.join(format!("{FIRST}.changes"))).unwrap();
        assert!(changes.lines().count() < 5000, "most rows are only in the base");

        let (exact, by_hand) = (database.contents(), database.after_a_loss());
        database.migrate();
        database.restore(FIRST);
        assert_same(&exact, &database.contents());
        if std::ptr::eq(server, &POSTGRES_18) {
            follow_the_docs(&by_hand);
            assert_same(&exact, &by_hand.contents());
        }
    }
}

fn follow_the_docs(database: &Database) {
    let page = fs::read_to_string("docs/backups.md").unwrap();
    let commands = page
        .split("```sh\n")
        .map(|block| block.split("```").next().unwrap())
        .find(|it| it.contains(".changes"))
        .unwrap();
    let login = [
        ("PGHOST", "127.0.0.1"),
        ("PGPORT", &database.server.port.to_string()),
        ("PGUSER", &database.name),
        ("PGPASSWORD", PASSWORD),
    ];
    let mut shell = command("bash -e");
    run(
        shell.current_dir(&database.backups).envs(login).env("BACKUP", FIRST).env("DATABASE", &database.name),
        commands,
    )
    .unwrap();
}

#[test]
fn a_table_that_is_altered_after_the_copy_means_a_whole_dump() {
    let database = with_many_rows(&POSTGRES_18);
    back_up_ahead(&database, |until_copied| {
        until_copied();
        database.sql("truncate event_entity; alter table realm add motto text default 'new'");
    });
    assert_eq!(database.files(), ["dump", "json"].map(|part| format!("{FIRST}.{part}")));
    let exact = database.contents();
    database.migrate();
    database.restore(FIRST);
    assert_same(&exact, &database.contents());
}

#[test]
fn owners_grants_views_keys_and_publications_stay_as_they_are_now() {
    for (server, published) in [(&POSTGRES_14, "table credential"), (&POSTGRES_18, "all tables")] {
        let database = server.database();
        let (gone, reader) = (format!("{}_gone", database.name), format!("{}_reader", database.name));
        database
            .as_admin(&format!("create role {gone}; create role {reader}; grant select on realm to {gone}"))
            .unwrap();
        database.run(&format!("full-stop-backup {FIRST}"));
        database.as_admin(&format!(
            "drop owned by {gone}; drop role {gone}; grant select (id), insert on event_entity to {reader};
             create view report as select username from user_entity; create materialized view counts as select count(*) from client;
             create table orders (buyer varchar(36) primary key references user_entity on delete cascade); insert into orders values ('1');
             grant select on orders to {};
             create table tenants as select id from realm; alter table tenants add primary key (id); alter table realm add foreign key (id) references tenants;
             alter table databasechangelog replica identity full; create publication everything for {published};",
            database.name
        )).unwrap();
        let before = database.contents();
        database.migrate();
        // Restoring one row at a time would give two users the same name.
        database.sql("update user_entity set username = 'anne' where id = '1'; update user_entity set username = 'ann' where id = '2'");
        database.as_admin("create view too_new as select nickname from user_entity").unwrap();
        database.assert_fails(&format!("stage {FIRST}"), &["view too_new needs the column user_entity.nickname"]);
        database.as_admin("drop view too_new").unwrap();

        database.run(&format!("stage {FIRST}"));
        assert_eq!(database.sql("select count(*) from pg_publication_tables where schemaname <> 'public'"), "0");
        database.run(&format!("restore {FIRST}"));
        database.run("clean-up");
        // A column that has come back is now the last.
        let in_any_order = |dump: &str| {
            Vec::from_iter(dump.lines().filter(|it| !it.starts_with("INSERT INTO public.component "))).join("\n")
        };
        assert_same(&in_any_order(&before), &in_any_order(&database.contents()));
        assert_eq!(database.values("select name from component"), "rsa");
    }
}

#[test]
fn a_login_that_lacks_a_right_is_told_which() {
    let database = POSTGRES_14.database();
    database.run(&format!("full-stop-backup {FIRST}"));
    database.as_admin("create table secret_of_theirs (); alter table event_entity owner to root").unwrap();
    database.assert_fails(&format!("try-backup {SECOND}"), &["cannot read all of the table event_entity"]);
    database.assert_fails(&format!("scheduled-backup {SECOND}"), &["cannot read all"]);
    assert_eq!(database.files().len(), 2);
    database.assert_fails(&format!("stage {FIRST}"), &["not the tables' owner, root"]);
    database.as_admin(&format!("alter database {} owner to root", database.name)).unwrap();
    database.assert_fails(&format!("stage {FIRST}"), &["CREATE on the database"]);
}

#[test]
fn extensions_and_an_odd_schema_keep_no_backup_from_being_verified() {
    let mut database = POSTGRES_18.empty_database();
    database
        .as_admin("create extension pg_trgm; create extension citext; create extension pg_stat_statements")
        .unwrap();
    database.sql(&format!(
        "create schema \"Log in\"; set search_path to \"Log in\", public; {}
         create index on user_entity using gin (username gin_trgm_ops); alter table realm alter name type citext",
        include_str!("../data/small-keycloak.sql")
    ));
    database.variables.push(("KC_DB_SCHEMA", "Log in".into()));
    assert!(database.run(&format!("scheduled-backup {FIRST}"))["backups"].ends_with("true"));
    let new = database.after_a_loss();
    new.as_admin("create extension citext").unwrap();
    new.restore("latest");
    assert_eq!(new.values("select name from \"Log in\".realm"), "master shop");
}

#[test]
fn a_corrupt_page_fails_the_backup_and_not_the_restore() {
    let server = Server::postgres(18);
    let database = server.database();
    database.run(&format!("full-stop-backup {FIRST}"));
    let files = database.as_admin(
        "checkpoint; create extension pg_buffercache; select pg_relation_filepath(it) from unnest(array['credential', 'event_entity']) it",
    );
    files.unwrap().lines().for_each(|file| fs::write(server.files.join(file), [7; 8192]).unwrap());
    database.as_admin("select pg_buffercache_evict_all()").unwrap();

    database.assert_fails(&format!("full-stop-backup {SECOND}"), &["invalid page"]);
    assert_eq!(database.files().len(), 2);
    database.run(&format!("stage {FIRST}"));
    assert_mentions(
        &database.run(&format!("restore {FIRST} --keep-replaced"))["remark"],
        &["credentials of admins are as in the backup"],
    );
    assert_eq!(database.values("select secret_data from credential"), "first lost phone old password");
}

#[test]
fn a_pool_in_transaction_mode_is_refused_and_one_in_session_mode_works() {
    let database = POSTGRES_18.database();
    for mode in ["transaction", "session"] {
        let (files, port, name) = (directory(), free_port(), &database.name);
        fs::write(files.join("users"), format!("\"{name}\" \"{PASSWORD}\"\n")).unwrap();
        let settings = format!(
            "[databases]\n{name} = host=127.0.0.1 port={}\n[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\n\
             unix_socket_dir =\nauth_type = plain\nauth_file = users\npool_mode = {mode}\n",
            database.server.port
        );
        fs::write(files.join("pool.ini"), settings).unwrap();
        let _pool = Running::listening(command("pgbouncer pool.ini").current_dir(&files), port);
        let pooled = Database { variables: vec![("KC_DB_URL_PORT", port.to_string())], ..database.clone() };
        match pooled.try_run(&format!("full-stop-backup {FIRST}")) {
            Ok(_) => assert_eq!(mode, "session"),
            Err(error) => assert_mentions(&error, &[&format!("pool in {mode} mode, such as")]),
        }
    }
}

#[test]
fn a_chosen_image_that_does_not_fit_only_reports_the_one_that_does() {
    for (server, image) in [(&POSTGRES_14, "postgres:14"), (&MARIADB, "mariadb:1")] {
        let database = Database { variables: vec![("CHOSEN_IMAGE", "postgres:18".into())], ..server.database() };
        assert!(database.run(&format!("scheduled-backup {FIRST}"))["needs-image"].starts_with(image));
        assert_eq!(database.files(), [""; 0]);
    }
}

#[test]
fn a_backup_that_cannot_be_restored_is_not_verified_and_its_tries_do_not_pile_up() {
    let database = POSTGRES_18.database();
    database.run(&format!("scheduled-backup {FIRST}"));
    database.sql("drop table event_entity; create table event_entity (id text) partition by hash (id)");
    for name in [SECOND, "kc-backup-20270102-030500"] {
        database
            .assert_fails(&format!("scheduled-backup {name}"), &["cannot be verified", "event_entity is partitioned"]);
    }
    assert_eq!(database.files().len(), 4);
    database.after_a_loss().assert_fails("stage latest", &[SECOND, &format!("verified backup is {FIRST}")]);
}
