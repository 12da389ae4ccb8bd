# Shared by the scripts in this folder. CLUSTER names the cluster: `test` unless set.
# shellcheck shell=bash disable=SC2034
set -euo pipefail

SCRIPTS=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
PROJECT=$(realpath "$SCRIPTS/../..")
CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/keycloak-operator
TOOLS=$CACHE/tools
STATE=$CACHE/clusters/${CLUSTER:-test}
NODE_IP=10.244.0.1 # the pod bridge's own address, inside the cluster's private network

export PATH=$TOOLS/bin:$SCRIPTS:$PATH:/usr/sbin:/sbin
export GOGC=300 # Kubernetes and its tools then need much less CPU
export KUBECONFIG=$STATE/etc/kubernetes/super-admin.conf

say() { printf '\n==> %s\n' "$*"; }

die() {
  echo "${0##*/}: $*" >&2
  exit 1
}

wait_for() { # SECONDS WHAT COMMAND...
  local deadline=$((SECONDS + $1)) what=$2
  shift 2
  until "$@" >/dev/null 2>&1; do
    ((SECONDS < deadline)) || die "gave up waiting for $what; logs: $STATE/log"
    sleep 0.2
  done
}
