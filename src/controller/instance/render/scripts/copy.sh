# Fills a new PostgreSQL data directory with a copy of the live database.
copy() { env -i PATH="$PATH" PGDATA="$PGDATA" PGHOST=/tmp PGUSER=keycloak PGDATABASE=postgres "$@"; }
copy initdb --username=keycloak --auth=trust --encoding=UTF8 --no-sync >/dev/null
copy pg_ctl start --wait --silent --options="-k /tmp -c listen_addresses= -c fsync=off"
[ "${DB_SCHEMA:-}" != public ] || copy psql --quiet --command='drop schema public'
dump --compress=0 | copy pg_restore --dbname=postgres --no-owner --no-privileges --no-tablespaces \
  --no-publications --no-subscriptions --exit-on-error
copy psql --quiet --command=analyze
copy pg_ctl stop --wait --silent
