# Shared by the scripts in this folder. CLUSTER names the cluster: `test` unless set.
# shellcheck shell=bash disable=SC2034
set -euo pipefail

SCRIPTS=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
PROJECT=$(realpath "$SCRIPTS/../..")
CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/keycloak-operator
TOOLS=$CACHE/tools
STATE=$CACHE/clusters/${CLUSTER:-test}
OPERATOR=${OPERATOR:-${CARGO_TARGET_DIR:-$PROJECT/target}/debug/keycloak-operator}
# NETWORK chooses the pods' addresses: private ones, the shared range of EKS and GKE, or global IPv6 alone.
case ${NETWORK:-private} in
private) PODS=10.244.0. POD_BITS=24 SERVICES=10.96.0.0/16 ;;
shared) PODS=100.64.0. POD_BITS=24 SERVICES=10.96.0.0/16 ;;
ipv6) PODS=2001:db8:244:: POD_BITS=112 SERVICES=fd00:96::/112 ;;
esac
NODE_IP=${PODS}1 POD_RANGE=${PODS}0/$POD_BITS # the pod bridge's own address, inside the cluster's own network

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
