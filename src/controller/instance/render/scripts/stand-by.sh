# Starts the server when the operator annotates the pod. `read` on a silent pipe sleeps without a process.
trap exit TERM
exec {silent}<> <(:)
until [ -s /mnt/signal/start ]; do read -rt 0.05 -u "$silent"; done
exec "$@"
