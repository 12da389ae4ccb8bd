# What the backup, the restore and the rehearsal share. A vendor's script follows, and defines these functions:
#
#   dump TRIAL           writes a backup to stdout, without data unless TRIAL is empty
#   migrations           prints ID VERSION for each of the database's migrations, the newest first
#   migrations_in FILE   the same for a backup, in any order
#   verify FILE          reads a backup to its end
#   read_note            prints the comment on the table of migrations
#   load FILE NOTE       replaces Keycloak's tables with a backup's, and sets that comment
#   make_copy PORT       fills /mnt/copy/data, and writes the copy's URL to /tmp/rehearsal-url
# shellcheck disable=SC2034 # for the vendor's script
decoded() { local text=${1//+/ }; text=${text//\\/\\\\}; printf %b "${text//%/\\x}"; }

# Sets hosts, ports, database and parameters; and driver, since one that wraps another has a prefix of its own.
declare -A parameters=()
read_url() { # SCHEME DEFAULT_PORT
  local url=${DB_URL:-jdbc:$1://$DB_URL_HOST:${DB_URL_PORT:-$2}/${DB_URL_DATABASE:-keycloak}${DB_URL_PROPERTIES:-}}
  [[ $url =~ ^([a-z:-]*)$1:([a-z]+:)?//([^/?]+)/?([^?]*)\??(.*) ]] || fail "the database URL has no $1://"
  driver=${BASH_REMATCH[1]} database=$(decoded "${BASH_REMATCH[4]}") hosts=() ports=()
  IFS=, read -ra servers <<<"${BASH_REMATCH[3]}"
  IFS='&' read -ra pairs <<<"${BASH_REMATCH[5]}"
  for server in "${servers[@]}"; do
    if [[ $server =~ (.*):([0-9]+)$ ]]; then server=${BASH_REMATCH[1]} port=${BASH_REMATCH[2]}; else port=$2; fi
    hosts+=("${server//[][]/}") ports+=("$port")
  done
  for pair in "${pairs[@]}"; do [ -z "${pair%%=*}" ] || parameters[${pair%%=*}]=$(decoded "${pair#*=}"); done
}

# Turns migrations on stdin into findings.
versions() { while read -r _ version; do echo "$1=$version"; done; }

# The newest twenty of this instance.
list_backups() {
  local files=(/backup/"$INSTANCE_NAME"-backup-*.dump) names=''
  for file in "${files[@]: ${#files[@]} > 20 ? -20 : 0}"; do
    [ ! -f "$file" ] || { file=${file##*/} && names="${file%.dump} $names"; }
  done
  echo "backups=$names"
}
