# Puts Keycloak's database options into variables without their prefix, such as DB_URL.
set -euo pipefail
trap 'exit 1' TERM
for name in "${!KC_@}" "${!KCRAW_@}"; do
  case ${name#*_} in DB | DB_* | TRUSTSTORE_PATHS) declare "${name#*_}=${!name}" ;; esac
done

fail() { echo "ERROR: $*" >&2 && exit 1; }

# What is written there reaches the operator, as lines of NAME=VALUE.
report() { cat >>/dev/termination-log; }

# Names a PEM file with the authorities that the server trusts for its database.
authorities() (
  [ -z "${DB_TLS_TRUST_STORE_FILE:-}" ] || { echo "$DB_TLS_TRUST_STORE_FILE" && exit; }
  shopt -s globstar
  IFS=, read -ra places <<<"${TRUSTSTORE_PATHS:-}"
  for place in "${places[@]}" /opt/keycloak/conf/truststores /etc/ssl/certs/ca-certificates.crt /etc/pki/tls/certs/ca-bundle.crt; do
    for file in "$place" "$place"/**; do
      [[ ! -f $file || $(<"$file") != *'BEGIN CERTIFICATE'* ]] || { cat "$file" && echo; }
    done
  done >/tmp/authorities.pem 2>/dev/null
  echo /tmp/authorities.pem
)
