//! Which tables are Keycloak's. Any other is someone else's, and a restore leaves it alone.

use anyhow::Result;

use states::Version;

use super::vendor::{Area, Database, Tables, highest_version};

/// Every supported version has these. The changelog does not name them all, since it cuts its descriptions short.
const ALWAYS: &str = "admin_event_entity associated_policy authentication_execution authentication_flow \
    authenticator_config authenticator_config_entry broker_link client client_attributes client_auth_flow_bindings \
    client_initial_access client_node_registrations client_scope client_scope_attributes client_scope_client \
    client_scope_role_mapping component component_config composite_role credential default_client_scope event_entity \
    fed_user_attribute fed_user_consent fed_user_consent_cl_scope fed_user_credential fed_user_group_membership \
    fed_user_required_action fed_user_role_mapping federated_identity federated_user group_attribute \
    group_role_mapping identity_provider identity_provider_config identity_provider_mapper idp_mapper_config \
    keycloak_group keycloak_role migration_model offline_client_session offline_user_session org org_domain \
    policy_config protocol_mapper protocol_mapper_config realm realm_attribute realm_default_groups \
    realm_enabled_event_types realm_events_listeners realm_localizations realm_required_credential realm_smtp_config \
    realm_supported_locales redirect_uris required_action_config required_action_provider resource_attribute \
    resource_policy resource_scope resource_server resource_server_perm_ticket resource_server_policy \
    resource_server_resource resource_server_scope resource_uris revoked_token role_attribute scope_mapping \
    scope_policy user_attribute user_consent user_consent_client_scope user_entity user_federation_config \
    user_federation_mapper user_federation_mapper_config user_federation_provider user_group_membership \
    user_required_action user_role_mapping web_origins";
/// The minor of 26 that brought each of the others. Later ones, and those of providers, are known from the changelogs.
const LATER: [(u64, &str); 5] = [
    (1, "jgroups_ping"),
    (2, "server_config"),
    (4, "workflow_state"),
    (5, "org_invitation"),
    (
        7,
        "auth_session cluster_event fed_issued_ver_credential fed_user_ver_credential issued_ver_credential login_failure \
         outbox_entry root_auth_session single_use_object user_ver_credential",
    ),
];
const LOCK: &str = "databasechangeloglock";

fn lists(list: &str, table: &str) -> bool {
    list.split_whitespace().any(|listed| listed.eq_ignore_ascii_case(table))
}

/// Liquibase's tables: Keycloak's own, and one for each provider that has entities.
pub fn is_changelog(table: &str) -> bool {
    table.to_lowercase().starts_with("databasechangelog")
}

/// What the changelogs of a database say.
pub struct Changelog {
    /// Their own tables and those that they have made, in lower case.
    made: Tables,
    version: Option<Version>,
}

impl Changelog {
    /// Reads the changelog tables that `include` picks.
    pub fn read(database: &dyn Database, area: Area, include: impl Fn(&String) -> bool) -> Result<Self> {
        let mut logs = database.tables(area)?;
        logs.retain(|table| is_changelog(table) && include(table));
        let mut descriptions = Vec::new();
        for table in logs.iter().filter(|table| !table.eq_ignore_ascii_case(LOCK)) {
            let rest = format!("from {} where description is not null", database.quote(area, table));
            descriptions.extend(database.column::<String>("description", &rest)?);
        }
        let mut changelog = Self::of(&descriptions, highest_version(&database.migrations(area)?));
        changelog.made.extend(logs.iter().map(|log| log.to_lowercase()));
        Ok(changelog)
    }

    fn of(descriptions: &[String], version: Option<Version>) -> Self {
        let changes = descriptions.iter().flat_map(|description| description.split("; "));
        let made = changes.filter_map(|change| match change.split_once(' ')? {
            ("createTable", details) => details.split(", ").find_map(|it| it.strip_prefix("tableName=")),
            ("renameTable", details) => details.split(", ").find_map(|it| it.strip_prefix("newTableName=")),
            _ => None,
        });
        Self { made: made.map(str::to_lowercase).collect(), version }
    }

    fn made(&self, table: &str) -> bool {
        self.made.contains(&table.to_lowercase())
    }

    fn later(&self) -> impl Iterator<Item = &'static str> {
        LATER.into_iter().filter(|(minor, _)| self.version >= Some(Version::new(26, *minor, 0))).map(|(_, list)| list)
    }

    pub fn keycloaks(&self, tables: &Tables) -> Tables {
        let is_keycloaks =
            |it: &&String| lists(ALWAYS, it) || self.later().any(|list| lists(list, it)) || self.made(it);
        tables.iter().filter(is_keycloaks).cloned().collect()
    }

    /// What a dump with this changelog should have, and lacks.
    pub fn missing_from(&self, dumped: &Tables, live: &Tables) -> Tables {
        let has = |tables: &Tables, name: &str| tables.iter().any(|table| table.eq_ignore_ascii_case(name));
        let always = ALWAYS.split_whitespace().filter(|table| self.made(table) || has(live, table));
        let still_there =
            self.later().flat_map(str::split_whitespace).filter(|table| has(live, table) && self.made(table));
        let logs = ["databasechangelog"].into_iter().filter(|table| has(live, table));
        always.chain(still_there).chain(logs).filter(|table| !has(dumped, table)).map(str::to_owned).collect()
    }
}

/// Keycloak's tables in the live database.
pub fn live(database: &dyn Database) -> Result<Tables> {
    Ok(Changelog::read(database, Area::Live, |_| true)?.keycloaks(&database.tables(Area::Live)?))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tables(names: &str) -> Tables {
        names.split_whitespace().map(str::to_owned).collect()
    }

    fn changelog() -> Changelog {
        Changelog::of(&[
            "createTable tableName=CLIENT; createTable tableName=NEXT; addColumn tableName=THEIRS; createTable tableName=SAL...".into(),
            "renameTable newTableName=RENAMED, oldTableName=SALES; createTable tableName=JGROUPS_PING".into(),
        ], Version::parse("26.6.4"))
    }

    #[test]
    fn a_table_is_keycloaks_if_it_is_known_or_a_changelog_made_it() {
        let all = tables("REALM next outbox_entry renamed sales server_config theirs");
        assert_eq!(changelog().keycloaks(&all), tables("REALM next renamed server_config"));
    }

    #[test]
    fn a_dump_may_only_lack_what_came_after_it() {
        let live = tables("realm credential jgroups_ping login_failure theirs");
        assert_eq!(changelog().missing_from(&tables("realm"), &live), tables("client credential jgroups_ping"));
    }
}
