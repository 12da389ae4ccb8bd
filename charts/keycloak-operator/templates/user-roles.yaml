{{- if ternary .Values.crds.install .Values.userRoles (kindIs "invalid" .Values.userRoles) }}
{{- $kinds := "keycloakinstances, keycloakrealms, keycloakclients" }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: keycloak-view
  labels:
    {{- include "operator.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-view: "true"
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
rules:
  - {apiGroups: [k8s.bnerd.com], resources: [{{ $kinds }}, keycloakinstances/scale, keycloakversionmaps], verbs: [get, list, watch]}
---
# No status: the id in a client's status helps to tell whose client it is.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: keycloak-edit
  labels:
    {{- include "operator.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
rules:
  - {apiGroups: [k8s.bnerd.com], resources: [{{ $kinds }}], verbs: [get, list, watch, create, update, patch, delete, deletecollection]}
  - {apiGroups: [k8s.bnerd.com], resources: [keycloakinstances/scale], verbs: [get, update, patch]}
---
# What `keycloak-operator plan` reads in a namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: keycloak-plan
  labels: {{- include "operator.labels" . | nindent 4 }}
rules:
  - {apiGroups: [k8s.bnerd.com], resources: [{{ $kinds }}], verbs: [get, list]}
  - {apiGroups: [""], resources: [secrets, configmaps, persistentvolumeclaims, pods/log], verbs: [get]}
  - {apiGroups: [""], resources: [pods, events], verbs: [list]}
  - {apiGroups: [""], resources: [pods/portforward], verbs: [get, create]}
  - {apiGroups: [apps], resources: [statefulsets, deployments], verbs: [get]}
  - {apiGroups: [k8s.keycloak.org], resources: [keycloaks], verbs: [get]}
  - {apiGroups: [""], resources: [services, serviceaccounts], verbs: [get, list]}
  - {apiGroups: [networking.k8s.io], resources: [ingresses, networkpolicies], verbs: [get, list]}
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [get, list]}
  - {apiGroups: [gateway.networking.k8s.io], resources: [httproutes], verbs: [get, list]}
  - {apiGroups: [monitoring.coreos.com], resources: [servicemonitors], verbs: [get, list]}
---
# What it reads outside namespaces.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: keycloak-plan-cluster
  labels: {{- include "operator.labels" . | nindent 4 }}
rules:
  - {apiGroups: [k8s.bnerd.com], resources: [keycloakversionmaps], verbs: [get]}
  - {apiGroups: [""], resources: [nodes], verbs: [get]}
  - {nonResourceURLs: [/.well-known/openid-configuration], verbs: [get]}
{{- end }}
