# The functions of database.sh's contract, for PostgreSQL. The login is in libpq's variables, not on a command line.
# shellcheck disable=SC2154 # read_url sets them
read_url postgresql 5432
PGHOST=$(IFS=, && echo "${hosts[*]}") PGPORT=$(IFS=, && echo "${ports[*]}")
export PGHOST PGPORT PGDATABASE=$database PGUSER=${DB_USERNAME:-} PGPASSWORD=${DB_PASSWORD:-} PGCONNECT_TIMEOUT=20
# Of several hosts, Keycloak uses the primary.
export PGTARGETSESSIONATTRS=read-write

for name in user password options sslmode sslrootcert sslcert sslkey; do
  [ ! -v "parameters[$name]" ] || export "PG${name^^}=${parameters[$name]}"
done
[[ ${DB_TLS_MODE:-} != verify-server && ${parameters[ssl]:-false} = false ]] || export PGSSLMODE=${PGSSLMODE:-verify-full}
[[ ${PGSSLMODE:-} != verify-* ]] || export PGSSLROOTCERT=${PGSSLROOTCERT:-$(authorities)}

# Runs the SQL on stdin, in which :'schema' is the schema of Keycloak's tables.
query() { psql --no-psqlrc --no-password --quiet --no-align --tuples-only --set=ON_ERROR_STOP=1 --set=schema="${schema:-}" "$@"; }

schema=${DB_SCHEMA:-$(query --set=path="${parameters[currentSchema]:-}" <<<"select current_schema()
  from set_config('search_path', coalesce(nullif(:'path', ''), current_setting('search_path')), true)")}
[ -n "$schema" ] || fail "the database has no schema ${parameters[currentSchema]:-}"

dump() { pg_dump --no-password --format=custom ${DB_SCHEMA:+"--schema=\"${DB_SCHEMA//\"/\"\"}\""} ${1:+--schema-only}; }

migrations() {
  query --field-separator=' ' <<<"select format('select id, version from %s order by update_time desc', found)
    from to_regclass(format('%I.migration_model', :'schema')) found where found is not null \\gexec"
}

read_note() { query <<<"select obj_description(to_regclass(format('%I.migration_model', :'schema')), 'pg_class')"; }

verify() { pg_restore --file=/dev/null "$1"; }

migrations_in() {
  pg_restore --data-only --schema="$schema" --table=migration_model --file=- "$1" | while IFS=$'\t' read -r id version _; do
    [ -z "$version" ] || echo "$id $version"
  done
}

# In one transaction, which only a whole backup commits.
load() {
  local options=(--no-owner --no-tablespaces --clean --if-exists --schema="$schema")
  # A new, empty database may lack the roles that the old one had granted something to.
  [ -n "$(migrations)" ] || options+=(--no-privileges)
  {
    printf '%s\n' 'begin;' \
      "select format('drop table if exists %I.%I cascade', schemaname, tablename) from pg_tables where schemaname = :'schema' \\gexec"
    pg_restore "${options[@]}" --file=- "$1" && echo "comment on table :\"schema\".migration_model is :'note'; commit;"
  } | query --set=note="$2" >/dev/null
}

make_copy() {
  copy() { env -i PATH="$PATH" PGDATA=/mnt/copy/data PGHOST=/tmp PGUSER=keycloak PGDATABASE=postgres "$@"; }
  local as_user=()
  # initdb needs a name for its user id. The official images have this library for that.
  if [[ $(</etc/passwd) != *":x:$UID:"* ]]; then
    echo "postgres:x:$UID:0::/:/bin/sh" >/tmp/passwd && echo 'root:x:0:' >/tmp/group
    as_user=(env LD_PRELOAD=libnss_wrapper.so NSS_WRAPPER_PASSWD=/tmp/passwd NSS_WRAPPER_GROUP=/tmp/group)
  fi
  copy "${as_user[@]}" initdb --username=keycloak --auth=trust --encoding=UTF8 --no-sync >/dev/null
  copy pg_ctl start --wait --silent --options="-k /tmp -c listen_addresses= -c fsync=off"
  [ "${DB_SCHEMA:-}" != public ] || copy psql --quiet --command='drop schema public'
  dump '' | copy pg_restore --dbname=postgres --no-owner --no-privileges --no-tablespaces \
    --no-publications --no-subscriptions --exit-on-error
  # In another schema the server would find no tables, make new ones, and pass.
  copy psql --quiet --set=ON_ERROR_STOP=1 --set=schema="$schema" <<<'alter database postgres set search_path to :"schema"; analyze'
  copy pg_ctl stop --wait --silent
  echo "${driver}postgresql://127.0.0.1:$1/postgres" >/tmp/rehearsal-url
}
