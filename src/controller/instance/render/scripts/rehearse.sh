# Succeeds once the server is ready on the copy. The operator keeps the time.
trap 'exit 1' TERM
path=$1
shift
for name in "${!KC_@}" "${!KCRAW_@}" "${!KCKEY_@}"; do
  case ${name#*_} in CACHE* | DB_URL* | DB_USERNAME* | DB_PASSWORD* | DB_TLS* | DB_MTLS*) unset "$name" ;; esac
done
# Arguments outrank whatever else names the live database or its cluster.
"$@" --cache=local --db-username=keycloak "--db-url=$(</tmp/rehearsal-url)" &
await_ready $! "$path" 999999
