# Only a whole dump gets the name, and `mv -n` never takes it from another. With an argument it is a trial.
file=/backup/$BACKUP_NAME.dump
trap 'rm -f "$file.partial"' EXIT
umask 027
dump "$@" >"$file.partial"
if [ $# = 0 ]; then
  sync "$file.partial"
  mv -n "$file.partial" "$file"
  [ ! -e "$file.partial" ]
  { echo "backup=$BACKUP_NAME" && migrations | versions backup-version; } | report
fi
list_backups | report
