# Turns Keycloak's database options into libpq's variables, so that no password is on a command line.
decoded() { local text=${1//+/ }; text=${text//\\/\\\\}; printf %b "${text//%/\\x}"; }

url=${DB_URL:-jdbc:postgresql://$DB_URL_HOST:${DB_URL_PORT:-5432}/${DB_URL_DATABASE:-keycloak}${DB_URL_PROPERTIES:-}}
[[ $url =~ postgresql://([^/?]+)/?([^?]*)\??(.*) ]] || fail 'the database URL has no postgresql://'
PGDATABASE=$(decoded "${BASH_REMATCH[2]}")
IFS=, read -ra servers <<<"${BASH_REMATCH[1]}"
IFS='&' read -ra parameters <<<"${BASH_REMATCH[3]}"

hosts=() ports=()
for server in "${servers[@]}"; do
  if [[ $server =~ (.*):([0-9]+)$ ]]; then server=${BASH_REMATCH[1]} port=${BASH_REMATCH[2]}; else port=5432; fi
  hosts+=("${server//[][]/}") ports+=("$port")
done
PGHOST=$(IFS=,; echo "${hosts[*]}") PGPORT=$(IFS=,; echo "${ports[*]}")
export PGHOST PGPORT PGDATABASE PGUSER=${DB_USERNAME:-} PGPASSWORD=${DB_PASSWORD:-} PGCONNECT_TIMEOUT=20
# Of several hosts, Keycloak uses the primary.
export PGTARGETSESSIONATTRS=read-write

search_path='' verifies=${DB_TLS_MODE:-}
for parameter in "${parameters[@]}"; do
  name=${parameter%%=*} value=$(decoded "${parameter#*=}")
  case $name in
  user | password | options | sslmode | sslrootcert | sslcert | sslkey) export "PG${name^^}=$value" ;;
  ssl) [ "$value" = false ] || verifies=verify-server ;;
  currentSchema) search_path=$value ;;
  esac
done
[ "$verifies" != verify-server ] || export PGSSLMODE=${PGSSLMODE:-verify-full}
[[ ${PGSSLMODE:-} != verify-* ]] || export PGSSLROOTCERT=${PGSSLROOTCERT:-$(authorities)}

# Runs the SQL on stdin, in which :'schema' is the schema of Keycloak's tables.
query() { psql --no-psqlrc --no-password --quiet --no-align --tuples-only --set=ON_ERROR_STOP=1 --set=schema="${schema:-}" "$@"; }

schema=${DB_SCHEMA:-$(query --set=path="$search_path" <<<"select current_schema()
  from set_config('search_path', coalesce(nullif(:'path', ''), current_setting('search_path')), true)")}
[ -n "$schema" ] || fail "the database has no schema $search_path"

dump() { pg_dump --no-password --format=custom ${DB_SCHEMA:+"--schema=\"${DB_SCHEMA//\"/\"\"}\""} "$@"; }

# Selects from Keycloak's list of migrations, the newest first. An empty database has none.
migrations() { # EXPRESSION
  query <<<"select format(\$\$select $1 from %s order by update_time desc limit 50\$\$, found)
    from to_regclass(format('%I.migration_model', :'schema')) found where found is not null \\gexec"
}

# The newest twenty of this instance.
list_backups() {
  local files=(/backup/"$INSTANCE_NAME"-backup-*.dump) names=''
  for file in "${files[@]: ${#files[@]} > 20 ? -20 : 0}"; do
    [ ! -f "$file" ] || { file=${file##*/} && names="${file%.dump} $names"; }
  done
  echo "backups=$names"
}
