//! What was revoked after a backup stays revoked: the staged tables take it from the live ones before the swap.
//! Everything else comes back, and is named.

use anyhow::Result;

use super::vendor::{Area, Database};

/// The staged realm `sr` and the live one `lr` are the same, though it may have been renamed or made anew.
const SAME_REALM: &str = "(lr.id = sr.id or lr.name = sr.name and sr.id not in (select id from @live.realm))";
/// The live user of the master realm who has the name of the staged user `s`.
const LIVE_ADMIN: &str = "from @live.user_entity l join @live.realm lr on lr.id = l.realm_id \
    where lr.name = 'master' and l.username = s.username";
const IS_ADMIN: &str = "s.realm_id in (select id from @staged.realm where name = 'master')";
/// The second secret of a rotation, and the operator's notes of rotations.
const IS_OF_SECRET: &str = "(name like 'client.secret.%' or name like 'k8s.bnerd.com/rotat%')";

/// The live client that has the realm and the clientId of the staged client `s`.
fn live_client() -> String {
    format!(
        "from @staged.realm sr join @live.realm lr on {SAME_REALM} join @live.client l on l.realm_id = lr.id \
             where sr.id = s.realm_id and l.client_id = s.client_id"
    )
}

/// The ids of the staged realms that are still there. One that was deleted comes back whole.
fn live_realms() -> String {
    format!("(select sr.id from @staged.realm sr join @live.realm lr on {SAME_REALM})")
}

/// What each step carries over, and its statements.
fn steps() -> [(&'static str, String); 8] {
    let (live_client, live_realms) = (live_client(), live_realms());
    let is_withdrawn = format!(
        "s.enabled = true and s.public_client = false and s.bearer_only = false and s.realm_id in {live_realms} \
         and not exists (select 1 {live_client} and l.enabled = true)"
    );
    let end_sessions = |table: &str, key: &[&str]| {
        let is_same =
            Vec::from_iter(key.iter().map(|column| format!("l.{column} = @staged.{table}.{column}"))).join(" and ");
        format!("delete from @staged.{table} where not exists (select 1 from @live.{table} l where {is_same});")
    };
    // Keycloak refuses every token from before this time.
    let not_before = |table: &str| {
        let later = format!("from @live.{table} l where l.id = s.id and l.not_before > s.not_before");
        format!(
            "update @staged.{table} s set not_before = (select l.not_before {later}) where exists (select 1 {later});"
        )
    };
    [
        ("client secrets", format!(
            "update @staged.client s set secret = (select l.secret {live_client}), \
               registration_token = (select l.registration_token {live_client}) where exists (select 1 {live_client});
             delete from @staged.client_attributes where {IS_OF_SECRET} and client_id in (select s.id from @staged.client s where s.realm_id in {live_realms});
             insert into @staged.client_attributes (client_id, name, value) select s.id, a.name, a.value \
               from @staged.client s join @staged.realm sr on sr.id = s.realm_id join @live.realm lr on {SAME_REALM} \
               join @live.client l on l.realm_id = lr.id and l.client_id = s.client_id \
               join (select * from @live.client_attributes where {IS_OF_SECRET}) a on a.client_id = l.id;"
        )),
        // With this mark, the operator enables a client again when a resource declares it.
        ("deleted clients", format!(
            "delete from @staged.client_attributes where name = 'k8s.bnerd.com/was-enabled' and client_id in (select s.id from @staged.client s where {is_withdrawn});
             insert into @staged.client_attributes (client_id, name, value) select s.id, 'k8s.bnerd.com/was-enabled', 'true' from @staged.client s where {is_withdrawn};
             update @staged.client s set enabled = false where {is_withdrawn};"
        )),
        ("the credentials of admins", format!(
            "delete from @staged.credential where user_id in (select s.id from @staged.user_entity s where {IS_ADMIN}) \
               and exists (select 1 from @live.realm where name = 'master');
             insert into @staged.credential (id, salt, type, user_id, created_date, user_label, secret_data, credential_data, priority) \
               select p.id, p.salt, p.type, s.id, p.created_date, p.user_label, p.secret_data, p.credential_data, p.priority \
               from @staged.user_entity s join @live.realm lr on lr.name = 'master' \
               join @live.user_entity l on l.realm_id = lr.id and l.username = s.username \
               join @live.credential p on p.user_id = l.id where {IS_ADMIN};"
        )),
        ("deleted admins", format!(
            "update @staged.user_entity s set enabled = false where {IS_ADMIN} and s.service_account_client_link is null \
             and not exists (select 1 {LIVE_ADMIN} and l.enabled = true);"
        )),
        ("disabled users", "update @staged.user_entity s set enabled = false \
            where s.enabled = true and s.id in (select id from @live.user_entity where enabled = false);".into()),
        ("ended sessions", end_sessions("offline_client_session", &["user_session_id", "offline_flag", "client_id"])
            + &end_sessions("offline_user_session", &["user_session_id", "offline_flag"])),
        ("sign-outs", ["realm", "client", "user_entity"].map(not_before).concat()),
        ("revoked tokens", "insert into @staged.revoked_token (id, expire) select l.id, l.expire from @live.revoked_token l \
            where not exists (select 1 from @staged.revoked_token s where s.id = l.id);".into()),
    ]
}

/// Copies the revocations to the staged tables, and returns remarks for people. No server may run. It can be repeated.
pub fn carry_over(database: &dyn Database) -> Result<Vec<String>> {
    let (live, staged) = (database.tables(Area::Live)?, database.tables(Area::Staged)?);
    let mut remarks = Vec::new();
    let mut has_live_sessions = live.iter().any(|table| table.eq_ignore_ascii_case("offline_user_session"));
    for (what, sql) in steps().iter().filter(|(_, sql)| database.has_tables_of(sql, &live, &staged)) {
        match database.run(&format!("begin; {} commit;", database.expand(sql))) {
            // Go on if the live tables are damaged, since the restore is then the only remedy.
            Err(error) if database.is_corruption(&error) => {
                has_live_sessions &= *what != "ended sessions";
                remarks.push(format!("The live tables were damaged, so {what} are as in the backup."));
            }
            outcome => drop(outcome?),
        }
    }
    // Without the live sessions, nobody can tell which ones had ended. The servers in the backup are gone.
    let sessions = ["offline_client_session", "offline_user_session"].into_iter().filter(|_| !has_live_sessions);
    let emptied = sessions.chain(["jgroups_ping"]).map(|table| format!("delete from @staged.{table};"));
    for sql in emptied.filter(|sql| database.has_tables_of(sql, &live, &staged)) {
        database.run(&database.expand(&sql))?;
    }
    Ok(remarks)
}

/// Sentences for people about what the staged tables would bring back.
pub fn what_comes_back(database: &dyn Database) -> Result<String> {
    let (live, staged) = (database.tables(Area::Live)?, database.tables(Area::Staged)?);
    if super::tables::live(database)?.is_empty() {
        return Ok("Every session has ended. Secrets, passwords, users and keys are as in the backup, \
                   even those that were revoked after it."
            .into());
    }
    let (live_client, live_realms) = (live_client(), live_realms());
    let is_user = format!("s.enabled = true and s.service_account_client_link is null and not {IS_ADMIN}");
    let is_off =
        |area| format!("select component_id from @{area}.component_config where name = 'enabled' and value = 'false'");
    let regained = |table: &str, column: &str| {
        format!(
            "from @staged.user_entity s where s.id in (select id from @live.user_entity) and s.id in (select m.user_id from @staged.{table} m \
             where not exists (select 1 from @live.{table} l where l.user_id = m.user_id and l.{column} = m.{column}))"
        )
    };
    let kinds = [
        (
            "Users who were deleted are back",
            "s.username",
            format!(
                "from @staged.user_entity s where {is_user} and not exists (select 1 from @live.user_entity l where l.id = s.id)"
            ),
        ),
        (
            "Passwords and second factors that were replaced or removed work again, for",
            "s.username",
            format!(
                "from @staged.user_entity s where {is_user} and exists (select 1 from @staged.credential c where c.user_id = s.id and not exists \
             (select 1 from @live.credential l where l.id = c.id and l.secret_data = c.secret_data))"
            ),
        ),
        (
            "Key providers that were disabled or deleted are back",
            "concat(r.name, '/', s.name)",
            format!(
                "from @staged.component s join @staged.realm r on r.id = s.realm_id where s.provider_type = 'org.keycloak.keys.KeyProvider' \
             and s.id not in ({}) and (s.id not in (select id from @live.component) or s.id in ({}))",
                is_off("staged"),
                is_off("live")
            ),
        ),
        (
            "Clients that were deleted are back, and disabled",
            "s.client_id",
            format!(
                "from @staged.client s where s.public_client = false and s.bearer_only = false and s.realm_id in {live_realms} and not exists (select 1 {live_client})"
            ),
        ),
        (
            "Realms that were deleted are back, with their secrets",
            "s.name",
            format!("from @staged.realm s where s.id not in {live_realms}"),
        ),
        ("Roles that were taken away are back, for", "s.username", regained("user_role_mapping", "role_id")),
        ("Groups that were left are joined again, by", "s.username", regained("user_group_membership", "group_id")),
    ];
    let mut sentences = Vec::new();
    for (what, name, rest) in kinds.iter().filter(|(.., rest)| database.has_tables_of(rest, &live, &staged)) {
        match examples(database, name, &database.expand(rest)) {
            Err(error) if database.is_corruption(&error) => {
                sentences.push(format!("{what}: unknown, since a live table is damaged."))
            }
            found => sentences.extend(found?.map(|examples| format!("{what}: {examples}."))),
        }
    }
    Ok(sentences.join(" "))
}

/// Such as "ann, bob, cy and 12 more". `None` if there is no row.
fn examples(database: &dyn Database, name: &str, rest: &str) -> Result<Option<String>> {
    let rows: Vec<(String, usize)> =
        database.select(&format!("left({name}, 30), count(*) over ()"), &format!("{rest} order by {name} limit 3"))?;
    let names = Vec::from_iter(rows.iter().map(|(name, _)| name.as_str())).join(", ");
    Ok(rows
        .first()
        .map(|(_, count)| if *count > rows.len() { format!("{names} and {} more", count - rows.len()) } else { names }))
}
