# Reports the versions that have migrated the database, and the servers that use it. H2's shell takes any JDBC driver.
host=${DB_URL_HOST:-localhost} database=${DB_URL_DATABASE:-keycloak} quote='"' tls=
case ${DB:-postgres} in
postgres) url=postgresql://$host:${DB_URL_PORT:-5432}/$database tls="sslmode=verify-full sslrootcert=" ;;
mariadb) url=mariadb://$host:${DB_URL_PORT:-3306}/$database quote='`' tls="sslMode=verify-full serverSslCert=" ;;
mysql | tidb) url=mysql://$host:${DB_URL_PORT:-3306}/$database quote='`' ;;
mssql) url="sqlserver://$host:${DB_URL_PORT:-1433};databaseName=$database" ;;
oracle) url=oracle:thin:@//$host:${DB_URL_PORT:-1521}/$database ;;
esac
url=${DB_URL:-jdbc:$url${DB_URL_PROPERTIES:-}}

if [ "${DB_TLS_MODE:-}" = verify-server ]; then
  [ -n "$tls" ] || fail "this check cannot verify the certificate of a $DB server"
  for parameter in ${tls% *} "${tls#* }$(authorities)"; do
    [[ $url == *[?\&]${parameter%%=*}=* ]] || { [[ $url == *\?* ]] && url+="&$parameter"; } || url+="?$parameter"
  done
fi

schema=${DB_SCHEMA:-}
[[ $schema =~ ^[a-zA-Z0-9_]*$ ]] || schema=$quote${schema//$quote/$quote$quote}$quote

# The shell asks for the URL, the driver, the user and the password. With that class it looks for the driver itself.
said=$(printf '%s\n' "$url" java.sql.DriverManager "${DB_USERNAME:-}" "${DB_PASSWORD:-}" \
  "select VERSION from ${schema:+$schema.}MIGRATION_MODEL;" "select NAME, IP from ${schema:+$schema.}JGROUPS_PING;" |
  java -XX:TieredStopAtLevel=1 -cp '/opt/keycloak/lib/lib/main/*:/opt/keycloak/providers/*' org.h2.tools.Shell -properties null 2>&1)
if [[ $said != *Connected* ]]; then
  said=${said#*Exception: }
  fail "${said%%$'\n'*}"
fi

# A server that crashed leaves its row behind, and nothing answers at its address.
probe() { # NAME ADDRESS PORT
  (exec 3<>"/dev/tcp/$2/$3") 2>/dev/null &
  local attempt=$!
  for _ in {1..50}; do kill -0 $attempt 2>/dev/null && sleep 0.1; done
  if kill $attempt 2>/dev/null; then echo "silent-server=$2 $1"; elif wait $attempt; then echo "server=$2 $1"; fi
}

# An empty database has neither table, and the shell goes on after an error.
while read -r line; do
  if [[ $line =~ ^[0-9]+\.[0-9]+\.[0-9]+ ]]; then
    echo "database=${BASH_REMATCH[0]}"
  elif [[ $line =~ ^([^ ]+)\ +\|\ \[?([0-9a-f.:]+)\]?:([0-9]+)$ ]]; then
    probe "${BASH_REMATCH[@]:1}" &
  fi
done <<<"$said" | report
