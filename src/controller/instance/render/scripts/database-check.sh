# Reports the versions that have migrated the database, and the servers that use it. H2's shell takes any JDBC driver.
# shellcheck disable=SC2154 # database-url.sh comes first
quote='"' schema=${DB_SCHEMA:-}
[[ ! $vendor =~ mariadb|mysql|tidb ]] || quote='`'
[[ $schema =~ ^[a-zA-Z0-9_]*$ ]] || schema=$quote${schema//$quote/$quote$quote}$quote

# PostgreSQL translates its messages, so it is asked whether the table is there.
questions=()
for columns_and_table in 'VERSION MIGRATION_MODEL' 'NAME,IP JGROUPS_PING'; do
  table=${schema:+$schema.}${columns_and_table#* } is_absent=''
  [ "$vendor" != postgres ] || is_absent="select 'no' || ' such table' where to_regclass('${table//\'/\'\'}') is null;"
  questions+=(${is_absent:+"$is_absent"} "select ${columns_and_table% *} from $table;")
done

# The shell asks for the URL, the driver, the user and the password. With that class it looks for the driver itself.
said=$(printf '%s\n' "$url" java.sql.DriverManager "${DB_USERNAME:-}" "${DB_PASSWORD:-}" "${questions[@]}" |
  java -XX:TieredStopAtLevel=1 "${java_flags[@]}" -cp '/opt/keycloak/lib/lib/main/*:/opt/keycloak/providers/*' \
    org.h2.tools.Shell -properties null 2>&1) || true
fail_with() { local cause=${1#*Exception: } && cause=${cause%%$'\n'*} && fail "${cause//"$url"/the URL}"; }
[[ $said == *Connected*'sql> '* ]] || fail_with "$said"

# Only a table that does not exist is empty. Any other error leaves the question open.
rest=${said#*sql> } before=''
for question in "${questions[@]}"; do
  answer=${rest%%sql> *} rest=${rest#*sql> }
  [[ $answer =~ \([0-9]+\ rows?, || $before == *'no such table'* ||
    $answer =~ Table\ .*\ doesn.t\ exist$'\n'|Invalid\ object\ name|ORA-00942 ]] || fail_with "${answer:-no answer to $question}"
  before=$answer
done

# A server that crashed leaves its row behind, and nothing answers at its address.
probe() { # NAME ADDRESS PORT
  (exec 3<>"/dev/tcp/$2/$3") 2>/dev/null &
  local attempt=$!
  for _ in {1..50}; do kill -0 $attempt 2>/dev/null && sleep 0.1; done
  if kill $attempt 2>/dev/null; then echo "silent-server=$2 $1"; elif wait $attempt; then echo "server=$2 $1"; fi
}

while read -r line; do
  if [[ $line =~ ^[0-9]+\.[0-9]+\.[0-9]+ ]]; then
    echo "database=${BASH_REMATCH[0]}"
  elif [[ $line =~ ^([^ ]+)\ +\|\ \[?([0-9a-f.:]+)\]?:([0-9]+)$ ]]; then
    probe "${BASH_REMATCH[@]:1}" &
  fi
done <<<"$said" | cat >>/dev/termination-log
