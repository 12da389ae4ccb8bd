# Succeeds once the server is ready. The operator keeps the time.
trap exit TERM
path=$1
shift
"$@" &
await_ready $! "$path" 999999
