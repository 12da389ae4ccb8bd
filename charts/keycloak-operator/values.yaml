image:
  # Where you have pushed the image that the Dockerfile builds.
  repository: keycloak-operator
  # Default: the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# One leads; the others stand by.
replicaCount: 2

operator:
  # Empty for all. With a list, the operator gets Roles in those namespaces, which must exist.
  watchNamespaces: []
  leaderElection: true
  # How often every realm is compared with Keycloak.
  driftInterval: 60s
  # Probes and metrics.
  httpAddress: 0.0.0.0:8080
  # The cluster chooses the user ids of pods. On OpenShift this is on by itself.
  assignedUserIds: false
  logLevel: info
  logFormat: json
  reconciliation:
    pause:
      keycloak: false
      realms: false
      clients: false
      message: Reconciliation paused by operator configuration
    # The longest random delay before a reconcile.
    jitter: 0s

crds:
  # The CRDs, and the policy that protects a revocation. The CRDs are upgraded with the chart, and kept on uninstall.
  # A second release needs a namespace of its own, and this and versionMap.installDefault off.
  install: true

# The ClusterRoles for people and pipelines: keycloak-view, keycloak-edit and keycloak-plan. Default: as crds.install.
userRoles: null

versionMap:
  # The KeycloakVersionMap "default". It is kept on uninstall.
  installDefault: true
  versions:
    "26.5.7": {image: quay.io/keycloak/keycloak:26.5.7}
    "26.6.4": {image: quay.io/keycloak/keycloak:26.6.4}
    "26.7.0": {image: quay.io/keycloak/keycloak:26.7.0}
    "26.7.4": {image: quay.io/keycloak/keycloak:26.7.4}
    "26.7.5": {image: quay.io/keycloak/keycloak:26.7.5}
    "26.8.0": {image: quay.io/keycloak/keycloak:26.8.0}
    "26.8.1": {image: quay.io/keycloak/keycloak:26.8.1}
  # `latest` and `stable` only name versions that the operator has been tested with.
  aliases: {latest: "26.7.4", stable: "26.6.4", "26": "26.6.4", "26.5": "26.5.7", "26.6": "26.6.4", "26.7": "26.7.4"}
  # Keycloak fixes only its newest minor version.
  outOfSupport: {"26.5": true, "26.6": true, "26.7": true}

monitoring:
  # These two need the Prometheus Operator's CRDs.
  serviceMonitor: false
  alerts: false
  # A ConfigMap for Grafana's sidecar.
  dashboard: false
  # For all of them, such as the label by which your Prometheus selects.
  labels: {}
  # Where the alerts' links lead: the address of a copy of docs/.
  docsUrl: docs

resources:
  # On a busy node the CPU request is all that it gets, and it must renew its Lease while it works.
  requests: {cpu: 100m, memory: 32Mi}
  limits: {memory: 256Mi}
podLabels: {}
podAnnotations: {}
# More variables, such as HTTPS_PROXY.
env: []
nodeSelector: {}
tolerations: []
affinity: {}
priorityClassName: ""
