//! Backups and restores, by the operator's own binary against real servers. `make test` runs them, with no cluster.

mod both;
mod buckets;
mod postgres;
mod support;

/// Runs each test of `both` on each server. The oldest PostgreSQL gets the tools of the newest.
macro_rules! on_each_server {
    ($($test:ident),*) => {$(
        mod $test {
            use crate::support::*;

            #[test]
            fn postgres_14() {
                crate::both::$test(&POSTGRES_14.database());
            }

            #[test]
            fn postgres_18() {
                crate::both::$test(&POSTGRES_18.database());
            }

            #[test]
            fn mariadb() {
                crate::both::$test(&MARIADB.database());
            }
        }
    )*};
}

on_each_server!(
    a_restore_undoes_a_migration_once_and_touches_only_keycloaks_tables,
    what_was_revoked_stays_revoked_and_the_rest_is_named,
    a_backup_that_cannot_be_restored_is_refused_before_the_stop,
    a_verified_backup_fills_an_empty_database_and_never_one_with_data,
    a_lock_ends_the_swap_in_time_and_its_session_is_named,
    what_format_2_wrote_is_restored
);
