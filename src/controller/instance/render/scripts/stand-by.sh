# Runs the server once the operator annotates the pod with `start`. With `prepare` before that, the JVM starts early. It
# is not told where the database is: the driver reads that from a pipe, which stays silent until `start`.
trap exit TERM
exec {silent}<> <(:)
has() { [ -s "/mnt/signal/$1" ]; }
# `read` on a silent pipe sleeps without a process.
nap() { read -rt 0.05 -u "$silent"; }

# Only if the instance's host is all that leads to a database. The image, or a whole Secret, may have other settings.
can_start_early() {
  local settings
  settings=$(export -p && cat /opt/keycloak/conf/*.{conf,properties} 2>/dev/null | sed '/^ *#/d')
  [[ ${KC_DB:-} = postgres && ${KC_DB_URL_HOST:-} =~ ^[-a-zA-Z0-9._]+$ && $* = '/opt/keycloak/bin/kc.sh start --optimized' &&
    ! ${settings,,} =~ db-url|db_url=|kcraw_db_url|db.driver|db.kind|datasource|kc.config.file|pgservice &&
    ${KC_DB_URL_PROPERTIES:-?} = \?* && ! ${KC_DB_URL_PROPERTIES,,} =~ host=|service= ]]
}

until has start || has prepare; do nap; done
if ! has start && can_start_early "$@"; then
  printf '%s\n' '[live]' "host=$KC_DB_URL_HOST" "port=${KC_DB_URL_PORT:-5432}" "dbname=${KC_DB_URL_DATABASE:-keycloak}" >/tmp/pg_service.conf
  exec 9<> <(:)
  KC_DB_URL="jdbc:postgresql://?service=live${KC_DB_URL_PROPERTIES:+&${KC_DB_URL_PROPERTIES#\?}}" KC_DB_URL_HOST=localhost PGSERVICEFILE=/proc/$$/fd/9 \
    KC_DB_POOL_ACQUISITION_TIMEOUT=20m QUARKUS_DATASOURCE_JDBC_ACQUISITION_TIMEOUT=20M "$@" 9>&- &
  server=$! give_up=$((SECONDS + 15 * 60))
  until has start || ((SECONDS > give_up)); do nap; done
  if has start && kill -0 "$server" 2>/dev/null; then
    echo "The server has started early, and may now connect to the database."
    # The connection that waits reads the pipe, and later ones the file.
    cat /tmp/pg_service.conf >&9
    exec 9</tmp/pg_service.conf
    trap 'kill "$server"; wait "$server"; exit' TERM
    wait "$server"
    exit
  fi
  kill "$server" 2>/dev/null
  # Without an address, a JVM that still waits fails and ends.
  exec 9>&-
  wait "$server"
fi
until has start; do nap; done
exec "$@"
