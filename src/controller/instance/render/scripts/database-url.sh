# Sets url and java_flags, with which Java reaches the database as the server does.
# shellcheck disable=SC2034 # for database-check.sh, which follows
set -euo pipefail
shopt -s globstar nullglob
trap 'exit 1' TERM
for name in "${!KC_@}" "${!KCRAW_@}"; do
  case ${name#*_} in DB | DB_* | TRUSTSTORE_PATHS) declare "${name#*_}=${!name}" ;; esac
done

fail() { echo "ERROR: $*" >&2 && exit 1; }
keytool() { java -XX:TieredStopAtLevel=1 -m java.base/sun.security.tools.keytool.Main "$@" </dev/null 2>/dev/null; }

vendor=${DB:-postgres} host=${DB_URL_HOST:-localhost} database=${DB_URL_DATABASE:-keycloak} java_flags=()
case $vendor in
postgres) url=postgresql://$host:${DB_URL_PORT:-5432}/$database ;;
mariadb) url=mariadb://$host:${DB_URL_PORT:-3306}/$database ;;
mysql | tidb) url=mysql://$host:${DB_URL_PORT:-3306}/$database ;;
mssql) url="sqlserver://$host:${DB_URL_PORT:-1433};databaseName=$database" ;;
oracle) url=oracle:thin:@//$host:${DB_URL_PORT:-1521}/$database ;;
esac
[[ $vendor != oracle || ${DB_TLS_MODE:-} != verify-server ]] || url=${url/@/@tcps:}
url=${DB_URL:-jdbc:$url${DB_URL_PROPERTIES:-}}

# Adds a parameter to the URL, unless its value is empty or the URL has it.
add() { # NAME VALUE
  local value=$2 sign
  [[ -n $value && $url != *[?\&\;]$1=* ]] || return 0
  case $vendor in
  mssql) url+=";$1={${value//\}/\}\}}}" && return ;;
  postgres | mysql | tidb) for sign in % '&' + '#' ' '; do value=${value//"$sign"/$(printf '%%%02X' "'$sign")}; done ;;
  esac
  if [[ $url == *\?* ]]; then url+="&$1=$value"; else url+="?$1=$value"; fi
}

only_certificates() { sed -n 's/\r//; /BEGIN CERTIFICATE/,/END CERTIFICATE/p'; }

# Prints the certificates of the server's trust stores as PEM.
own_authorities() {
  local places place file
  IFS=, read -ra places <<<"${TRUSTSTORE_PATHS:-}"
  for place in "${places[@]}" /opt/keycloak/conf/truststores; do
    for file in "$place" "$place"/**; do
      [ -f "$file" ] || continue
      case $file in
      *.p12 | *.pfx | *.pkcs12) keytool -list -rfc -keystore "$file" -storepass '' || true ;;
      *) cat "$file" && echo ;;
      esac
    done
  done | only_certificates
}

# Keycloak trusts those and its JVM's. Names a PEM file with all of them.
all_authorities() { { own_authorities && keytool -list -rfc -cacerts; } | only_certificates >/tmp/trusted.pem && echo /tmp/trusted.pem; }

# For a driver that relies on the JVM. This starts one for each certificate, so the others are given a file.
make_java_trust_them() {
  local rest count=0 store=(-storetype JKS -storepass public)
  rest=$(own_authorities)
  [ -n "$rest" ] || return 0
  keytool -importkeystore -srckeystore "$(dirname "$(readlink -f "$(type -P java)")")/../lib/security/cacerts" \
    -srcstorepass changeit -destkeystore /tmp/trusted.jks -deststoretype JKS -deststorepass public >/dev/null || true
  while [[ $rest == *'END CERTIFICATE-----'* ]]; do
    echo "${rest%%END CERTIFICATE-----*}END CERTIFICATE-----" >/tmp/own.pem
    rest=${rest#*END CERTIFICATE-----} count=$((count + 1))
    keytool -importcert -noprompt -alias "own-$count" -file /tmp/own.pem -keystore /tmp/trusted.jks "${store[@]}" >/dev/null ||
      fail "a certificate of a trust store cannot be read"
  done
  java_flags=(-Djavax.net.ssl.trustStore=/tmp/trusted.jks -Djavax.net.ssl.trustStorePassword=public)
}

if [ "${DB_TLS_MODE:-}" = verify-server ]; then
  trusted=${DB_TLS_TRUST_STORE_FILE:-} trusted_password=${DB_TLS_TRUST_STORE_PASSWORD:-}
  key=${DB_MTLS_KEY_STORE_FILE:-} key_password=${DB_MTLS_KEY_STORE_PASSWORD:-}
  case $vendor in
  postgres)
    add sslmode verify-full && add sslrootcert "${trusted:-$(all_authorities)}"
    add sslkey "$key" && add sslpassword "$key_password"
    ;;
  mariadb)
    add sslMode verify-full && add serverSslCert "${trusted:-$(all_authorities)}"
    add keyStore "$key" && add keyStorePassword "$key_password"
    ;;
  mysql | tidb)
    add sslMode VERIFY_IDENTITY && add trustCertificateKeyStoreUrl "${trusted:+file:$trusted}"
    add trustCertificateKeyStorePassword "$trusted_password" && add clientCertificateKeyStoreUrl "${key:+file:$key}"
    add clientCertificateKeyStorePassword "$key_password" && add clientCertificateKeyStoreType "${key:+${DB_MTLS_KEY_STORE_TYPE:-}}"
    ;;
  mssql) add encrypt true && add trustServerCertificate false && add trustStore "$trusted" && add trustStorePassword "$trusted_password" ;;
  oracle)
    add oracle.net.ssl_server_dn_match true && add javax.net.ssl.trustStore "$trusted" && add javax.net.ssl.keyStore "$key"
    add javax.net.ssl.trustStorePassword "$trusted_password" && add javax.net.ssl.keyStorePassword "$key_password"
    ;;
  esac
fi
case $vendor:${url,,} in
postgres:*defaultjavasslfactory*) make_java_trust_them ;;
postgres:* | *serversslcert=*) ;;
mssql:* | *ssl* | *tcps*) make_java_trust_them ;;
esac
