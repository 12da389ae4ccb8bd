# The functions of database.sh's contract, for MariaDB. The password is in a variable, not on a command line.
# shellcheck disable=SC2154 # read_url sets them
read_url mariadb 3306
database=${DB_SCHEMA:-$database}
export MYSQL_PWD=${parameters[password]:-${DB_PASSWORD:-}}
login=(--no-defaults --protocol=tcp --host="${hosts[0]}" --port="${ports[0]}" --default-character-set=utf8mb4
  --user="${parameters[user]:-${DB_USERNAME:-}}" --max-allowed-packet=1G)

mode=${parameters[sslMode]:-${DB_TLS_MODE:-disable}}
case ${mode,,} in
disable*) login+=(--skip-ssl) ;;
verify*) login+=(--ssl --ssl-verify-server-cert --ssl-ca="${parameters[serverSslCert]:-$(authorities)}") ;;
*) login+=(--ssl --skip-ssl-verify-server-cert) ;;
esac

query() { mariadb "${login[@]}" --batch --skip-column-names --database="$database"; }

# The checksum of gzip shows damage, which plain SQL would not.
dump() { mariadb-dump "${login[@]}" --single-transaction --no-tablespaces ${1:+--no-data} -- "$database" | gzip -1; }

own_tables='information_schema.tables where table_schema = database()'

migrations() {
  local found
  found=$(query <<<"select 1 from $own_tables and table_name = 'MIGRATION_MODEL'") || return
  [ -z "$found" ] || query <<<"select concat(ID, ' ', VERSION) from MIGRATION_MODEL order by UPDATE_TIME desc"
}

read_note() { query <<<"select table_comment from $own_tables and table_name = 'MIGRATION_MODEL'"; }

verify() { gzip --test <"$1"; }

migrations_in() {
  # shellcheck disable=SC2016 # the backticks are SQL's
  gzip --decompress <"$1" | sed -n '/^INSERT INTO `MIGRATION_MODEL`/I{:more;p;/;$/!{n;b more}}' |
    { grep -oE "\('[^']*','[^']*'" || true; } | sed -E "s/^\('(.*)','(.*)'/\1 \2/"
}

# MariaDB commits each table by itself. The note comes last, and a comment holds 2,048 characters.
load() {
  local drops note=$2
  ((${#note} <= 2000)) || note="${note%%:*}: ${note: -1900}"
  drops=$(query <<<"select concat('drop table \`', replace(table_name, '\`', '\`\`'), '\`;') from $own_tables and table_type = 'BASE TABLE'")
  {
    echo "set foreign_key_checks = 0; $drops"
    gzip --decompress <"$1" && echo "alter table MIGRATION_MODEL comment '${note//[^-_.: A-Za-z0-9]/}';"
  } | query
}

make_copy() {
  local server=(--no-defaults --datadir=/mnt/copy/data --tmpdir=/tmp)
  copy() { env -i PATH="$PATH" mariadb --no-defaults --socket=/tmp/copy.sock --default-character-set=utf8mb4 --max-allowed-packet=1G "$@"; }
  mariadb-install-db "${server[@]}" --auth-root-authentication-method=normal --skip-name-resolve --skip-test-db >/dev/null
  mariadbd "${server[@]}" --socket=/tmp/copy.sock --skip-networking --skip-grant-tables --max-allowed-packet=1G &
  until copy </dev/null 2>/dev/null; do
    kill -0 $! || fail "the copy's server has ended"
    sleep 0.2
  done
  # With the live database's character set, which new tables get.
  query <<<"show create database \`${database//\`/\`\`}\`" | cut -f2 | copy
  dump '' | gzip --decompress | copy --database="$database"
  kill $! && wait $!
  echo "${driver}mariadb://127.0.0.1:$1/$database" >/tmp/rehearsal-url
}
