# Fills a new PostgreSQL data directory with a copy of the live database. The argument is the copy's port.
# shellcheck disable=SC2154 # postgres.sh sets the URL and the schema
copy() { env -i PATH="$PATH" PGDATA="$PGDATA" PGHOST=/tmp PGUSER=keycloak PGDATABASE=postgres "$@"; }
copy initdb --username=keycloak --auth=trust --encoding=UTF8 --no-sync >/dev/null
copy pg_ctl start --wait --silent --options="-k /tmp -c listen_addresses= -c fsync=off"
[ "${DB_SCHEMA:-}" != public ] || copy psql --quiet --command='drop schema public'
dump --compress=0 | copy pg_restore --dbname=postgres --no-owner --no-privileges --no-tablespaces \
  --no-publications --no-subscriptions --exit-on-error
# In another schema the server would find no tables, make new ones, and pass.
copy psql --quiet --set=ON_ERROR_STOP=1 --set=schema="$schema" <<<'alter database postgres set search_path to :"schema"; analyze'
copy pg_ctl stop --wait --silent
# A driver that wraps PostgreSQL's has a prefix of its own.
echo "${url%%postgresql://*}postgresql://127.0.0.1:$1/postgres" >/tmp/rehearsal-url
