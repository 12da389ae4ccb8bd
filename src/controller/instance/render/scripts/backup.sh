# Only a whole dump gets the name, and `mv -n` never takes it from another.
file=/backup/$BACKUP_NAME.dump
trap 'rm -f "$file.partial"' EXIT
umask 027
dump --file="$file.partial" "$@"
if [ $# = 0 ]; then # not a trial
  mv -n "$file.partial" "$file"
  [ ! -e "$file.partial" ]
  { echo "backup=$BACKUP_NAME" && migrations "'backup-version=' || version"; } | report
fi
list_backups | report
