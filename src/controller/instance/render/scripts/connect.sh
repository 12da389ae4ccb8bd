# Turns Keycloak's database options into libpq's variables, so that no password is on a command line.
set -euo pipefail
decoded() { local text=${1//+/ }; text=${text//\\/\\\\}; printf %b "${text//%/\\x}"; }

url=${DB_URL:-jdbc:postgresql://$DB_URL_HOST:${DB_URL_PORT:-5432}/${DB_URL_DATABASE:-keycloak}${DB_URL_PROPERTIES:-}}
if ! [[ $url =~ postgresql://([^/?]+)/?([^?]*)\??(.*) ]]; then
  echo 'ERROR: the database URL does not begin with jdbc:postgresql://' >&2
  exit 1
fi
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

for parameter in "${parameters[@]}"; do
  name=${parameter%%=*}
  case $name in
  user | password | sslmode | sslrootcert | sslcert | sslkey) export "PG${name^^}=$(decoded "${parameter#*=}")" ;;
  esac
done

dump() { pg_dump --no-password --format=custom ${DB_SCHEMA:+"--schema=$DB_SCHEMA"} "$@"; }
