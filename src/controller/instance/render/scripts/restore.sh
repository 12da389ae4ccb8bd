# Replaces Keycloak's tables with those of a backup. With an argument it is a trial, and only reads.
# The backup's name is noted in the database itself, so that nothing can restore it a second time.
file=/backup/$BACKUP_NAME.dump label='Restored by keycloak-operator:' saved=''
note=$(read_note)
[[ $note == "$label"* ]] || note=$label

finish() { # FINDING...
  { printf '%s\n' "backup=$BACKUP_NAME" "$@" && versions backup-version <<<"$saved" && migrations | versions database && list_backups; } | report
  exit
}
[[ "${note#"$label"} " != *" $BACKUP_NAME "* ]] || finish restored=true

[ -f "$file" ] || fail "there is no backup $BACKUP_NAME on the volume"
problem=$(verify "$file" 2>&1) || fail "the backup $BACKUP_NAME is damaged: ${problem##*: }"
saved=$(migrations_in "$file")
[ -n "$saved" ] || fail "the backup $BACKUP_NAME holds no Keycloak tables where the server looks for them"

# Each migration has a random id, so a database shares one with its own backups and with no other's.
live=$(migrations) related=''
while read -r migration; do
  [[ $'\n'$live$'\n' != *$'\n'"$migration"$'\n'* ]] || related=true
done <<<"$saved"
[[ -z $live || -n $related ]] || fail "the backup $BACKUP_NAME is from another database"

[ $# = 0 ] || finish
# In the background, so that deleting the pod ends it at once and nothing commits afterwards.
load "$file" "$note $BACKUP_NAME" &
wait $!
finish restored=true
