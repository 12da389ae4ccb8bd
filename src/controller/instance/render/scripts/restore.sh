# Replaces Keycloak's tables with those of a backup, in one transaction. With --trial it only reads.
# That transaction also notes the backup's name in the database, so that nothing can restore it a second time.
# shellcheck disable=SC2154 # postgres.sh sets the schema
file=/backup/$BACKUP_NAME.dump label='Restored by keycloak-operator:'
note=$(query <<<"select obj_description(to_regclass(format('%I.migration_model', :'schema')), 'pg_class')")
[[ $note == "$label"* ]] || note=$label

finish() { # FINDING...
  { printf '%s\n' "backup=$BACKUP_NAME" "$@" && migrations "'database=' || version" && list_backups; } | report
  exit
}
[[ "${note#"$label"} " != *" $BACKUP_NAME "* ]] || finish restored=true

[ -f "$file" ] || fail "there is no backup $BACKUP_NAME on the volume"
problem=$(pg_restore --file=/dev/null "$file" 2>&1) || fail "the backup $BACKUP_NAME is damaged: ${problem##*error: }"

# Each migration has a random id, so a database shares one with its own backups and with no other's.
live=$(migrations id) versions=() related=''
while IFS=$'\t' read -r id version _; do
  [ -n "$version" ] || continue
  versions+=("backup-version=$version")
  [[ $'\n'$live$'\n' != *$'\n'$id$'\n'* ]] || related=true
done < <(pg_restore --data-only --schema="$schema" --table=migration_model --file=- "$file")
((${#versions[@]})) || fail "the backup $BACKUP_NAME holds no Keycloak tables in the schema $schema"
[[ -z $live || -n $related ]] || fail "the backup $BACKUP_NAME is from another database"
[ $# = 0 ] || finish "${versions[@]}"

# A new, empty database may lack the roles that the old one had granted something to.
options=(--no-owner --no-tablespaces --clean --if-exists --schema="$schema")
[ -n "$live" ] || options+=(--no-privileges)
{
  printf '%s\n' 'begin;' \
    "select format('drop table if exists %I.%I cascade', schemaname, tablename) from pg_tables where schemaname = :'schema' \\gexec"
  pg_restore "${options[@]}" --file=- "$file" && echo "comment on table :\"schema\".migration_model is :'note'; commit;"
} | query --set=note="$note $BACKUP_NAME" >/dev/null
finish restored=true "${versions[@]}"
