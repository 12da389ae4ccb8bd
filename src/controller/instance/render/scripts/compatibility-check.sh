# Arguments: the command that runs kc.sh, then --, then the server's options.
# The verdict is the termination message. The metadata is too long for that, so it goes to the log.
set -eu
trap 'exit 1' TERM
kc=()
until [ "$1" = -- ]; do kc+=("$1") && shift; done
shift

"${kc[@]}" update-compatibility metadata --file /tmp/metadata.json "$@" >/dev/null
if [ -n "$METADATA_BEFORE" ]; then
  printf %s "$METADATA_BEFORE" >/tmp/before.json
  status=0
  said=$("${kc[@]}" update-compatibility check --file /tmp/before.json "$@" 2>&1) || status=$?
  case $status in
  0) echo rolls=true >/dev/termination-log ;;
  3) echo "recreate=${said##*$'\n'}" >/dev/termination-log ;;
  *) echo "$said" && exit $status ;;
  esac
fi
echo "metadata=$(</tmp/metadata.json)"
