//! Backups in a real S3 server, encryption, and what goes wrong on the way there.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::support::*;

/// Serves `root`, and points `database` at the folder `vault/sso` in it.
fn serve(root: &Path, database: &mut Database) -> Running {
    let port = free_port();
    database.backups = root.join("vault/sso");
    fs::create_dir_all(&database.backups).unwrap();
    database.destination =
        json!({"location": "s3://vault/sso", "endpoint": format!("http://127.0.0.1:{port}"), "is_scheduled": true});
    database.variables = vec![("AWS_ACCESS_KEY_ID", "key".into()), ("AWS_SECRET_ACCESS_KEY", "s3cret\n".into())];
    let serve = format!(
        "rclone serve s3 --config= --addr=127.0.0.1:{port} --auth-key=key,s3cret --dir-cache-time=0 {}",
        root.display()
    );
    Running::listening(&mut command(&serve), port)
}

/// Rows that do not compress, so that a dump takes several parts.
fn add_noise(database: &Database) {
    database.sql("insert into event_entity select n, (select string_agg(md5(n || '.' || m), '') from generate_series(1, 50) m) from generate_series(1, 45000) n");
}

/// The identity file, and its recipient.
fn key_pair() -> (String, String) {
    let identity = run(&mut command("age-keygen"), "").unwrap();
    let recipient = run(&mut command("age-keygen -y"), &identity).unwrap();
    (identity, recipient)
}

#[test]
fn an_encrypted_backup_is_verified_with_no_identity_and_restored_with_one() {
    let (mut database, (identity, recipient), (wrong, _)) = (POSTGRES_18.database(), key_pair(), key_pair());
    let _server = serve(&directory(), &mut database);
    database.destination["recipients"] = json!([recipient]);
    database.destination["retention"] = json!({"count": 1});
    fs::write(database.backups.join("kc-backup-20200101-000000.dump"), "someone's own").unwrap();
    for (task, name) in [("try", FIRST), ("scheduled", FIRST), ("scheduled", SECOND)] {
        database.run(&format!("{task}-backup {name}"));
    }
    assert_eq!(
        database.files(),
        ["kc-backup-20200101-000000.dump".into(), format!("{SECOND}.dump.age"), format!("{SECOND}.json")]
    );
    let by_hand = format!("age -d -i - {}/{SECOND}.dump.age | pg_restore -f -", database.backups.display());
    assert_mentions(&run(command("bash -c").arg(by_hand), &identity).unwrap(), &["former-admin"]);

    let mut new = database.after_a_loss();
    new.assert_fails("stage latest", &["identitySecretRef"]);
    new.variables.push(("AGE_IDENTITY", wrong));
    new.assert_fails("stage latest", &["encrypted for another key"]);
    new.assert_fails(&format!("try-backup {THIRD}"), &["belongs to none of the recipients"]);
    new.variables.push(("AGE_IDENTITY", format!("\u{feff}{}\r\n", identity.replace('\n', " \r\n"))));
    new.restore("latest");
    assert_eq!(new.values("select name from realm"), "master shop");
}

#[test]
fn a_wrong_key_or_bucket_is_named_and_never_taken_for_an_empty_one() {
    let mut database = POSTGRES_18.empty_database();
    let _server = serve(&directory(), &mut database);
    let mut wrong_key = database.clone();
    wrong_key.variables.push(("AWS_SECRET_ACCESS_KEY", "wrong".into()));
    wrong_key.assert_fails("stage latest", &["cannot list s3://vault/sso", "SignatureDoesNotMatch"]);
    database.destination["location"] = json!("s3://mistyped/sso");
    database.assert_fails("stage latest", &["s3://mistyped/sso", "NoSuchBucket"]);
}

#[test]
fn a_full_store_a_cut_connection_and_a_killed_pod_leave_nothing_that_looks_like_a_backup() {
    let mut database = POSTGRES_14.database();
    add_noise(&database);
    let small = directory();
    run(Command::new("mount").args(["-t", "tmpfs", "-o", "size=1m", "tmpfs"]).arg(&small), "").unwrap();
    let on_full_claim =
        Database { destination: json!({"location": small}), backups: small.clone(), ..database.clone() };
    on_full_claim.assert_fails(&format!("full-stop-backup {FIRST}"), &["cannot write", "No space left"]);
    assert_eq!(on_full_claim.files(), [""; 0]);
    let mut in_full_bucket = database.clone();
    let _full = serve(&small, &mut in_full_bucket);
    in_full_bucket.assert_fails(&format!("full-stop-backup {FIRST}"), &["cannot write", "the object store answers"]);
    assert_eq!(in_full_bucket.run(&format!("try-backup {SECOND}"))["backups"], "");

    let pod = Running::start(&mut database.pod(&format!("full-stop-backup {FIRST}")).command);
    until("it writes", || !database.files().is_empty());
    drop(pod);
    assert!(database.files().iter().all(|file| file.ends_with(".partial")));
    database.assert_fails(&format!("stage {FIRST}"), &["there is no backup"]);

    let cut = format!(
        "select pg_terminate_backend(pid) from pg_stat_activity where usename = '{}' and query like 'COPY public.event%'",
        database.name
    );
    until("the killed pod's dump has ended", || database.as_admin(&cut).unwrap().is_empty());
    std::thread::scope(|threads| {
        threads.spawn(|| until("the dump is cut", || !database.as_admin(&cut).unwrap().is_empty()));
        database.assert_fails(&format!("full-stop-backup {SECOND}"), &["cannot write", "pg_dump: error"]);
    });
    assert_eq!(database.files(), [""; 0]);

    let _server = serve(&directory(), &mut database);
    database.run(&format!("full-stop-backup {THIRD}"));
    assert!(fs::metadata(database.backups.join(format!("{THIRD}.dump"))).unwrap().len() > 32 << 20);
    database.run(&format!("stage {THIRD}"));
}
