{{- define "rules.served" -}}
- {apiGroups: [k8s.bnerd.com], resources: [keycloakinstances], verbs: [get, list, watch]}
- {apiGroups: [k8s.bnerd.com], resources: [keycloakinstances/status, keycloakrealms/status, keycloakclients/status], verbs: [update]}
# The only patch is to the finalizers.
- {apiGroups: [k8s.bnerd.com], resources: [keycloakrealms, keycloakclients], verbs: [get, list, watch, patch]}
# Setting an owner reference takes the right to delete.
- {apiGroups: [apps], resources: [statefulsets], verbs: [get, list, watch, create, update, delete]}
# For credentialsSecret.restart.
- {apiGroups: [apps], resources: [deployments, statefulsets, daemonsets], verbs: [patch]}
# For takeOver: the old workload, its Service, and whether the official operator has been paused.
- {apiGroups: [apps], resources: [deployments], verbs: [get, list, watch]}
- {apiGroups: [""], resources: [services], verbs: [update]}
- {apiGroups: [k8s.keycloak.org], resources: [keycloaks], verbs: [get]}
- {apiGroups: [""], resources: [services, serviceaccounts], verbs: [get, list, watch, create, patch, delete]}
- {apiGroups: [networking.k8s.io], resources: [ingresses, networkpolicies], verbs: [get, list, watch, create, patch, delete]}
- {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [get, list, watch, create, patch, delete]}
- {apiGroups: [gateway.networking.k8s.io], resources: [httproutes], verbs: [get, list, create, patch, delete]}
- {apiGroups: [monitoring.coreos.com], resources: [servicemonitors], verbs: [get, list, create, patch, delete]}
- {apiGroups: [""], resources: [pods], verbs: [list, watch, create, patch, delete]}
# For the standby's readiness gate.
- {apiGroups: [""], resources: [pods/status], verbs: [patch]}
- {apiGroups: [""], resources: [pods/log], verbs: [get]}
# For a login where Keycloak takes none over plain HTTP from a pod's address.
- {apiGroups: [""], resources: [pods/portforward], verbs: [get, create]}
- {apiGroups: [""], resources: [configmaps], verbs: [get, list, watch, create, update, patch]}
- {apiGroups: [""], resources: [secrets], verbs: [get, list, watch, create, update, patch, delete]}
- {apiGroups: [""], resources: [persistentvolumeclaims], verbs: [get, create, patch]}
- {apiGroups: [""], resources: [events], verbs: [list]}
- {apiGroups: [events.k8s.io], resources: [events], verbs: [create]}
{{- end }}

{{- /* A namespace that is being deleted loses its Roles first, and would then wait for ever for the finalizers. */}}
{{- define "rules.finalizers" -}}
- {apiGroups: [k8s.bnerd.com], resources: [keycloakinstances], verbs: [get, list, watch]}
- {apiGroups: [k8s.bnerd.com], resources: [keycloakrealms, keycloakclients], verbs: [list, watch, patch]}
{{- end }}

{{- define "rules.map" -}}
- {apiGroups: [k8s.bnerd.com], resources: [keycloakversionmaps], verbs: [get, list, watch]}
# To tell whether a pod's node still answers.
- {apiGroups: [""], resources: [nodes], verbs: [get]}
# The issuer of the cluster's tokens, for serviceAccountRef.
- {nonResourceURLs: [/.well-known/openid-configuration], verbs: [get]}
{{- end }}

{{- define "rules.lease" -}}
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
- {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [keycloak-operator], verbs: [get, update]}
{{- end }}

{{- $name := include "operator.name" . }}
{{- $unique := printf "%s:%s" $name .Release.Namespace }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "operator.labels" . | nindent 4 }}
{{ include "operator.role" (dict "root" . "name" (printf "%s:versions" $unique) "rules" "rules.map") }}
{{ include "operator.role" (dict "root" . "name" (printf "%s:lease" $name) "rules" "rules.lease" "namespace" .Release.Namespace) }}
{{- if .Values.operator.watchNamespaces }}
{{ include "operator.role" (dict "root" . "name" (printf "%s:finalizers" $unique) "rules" "rules.finalizers") }}
{{- end }}
{{- range .Values.operator.watchNamespaces }}
{{ include "operator.role" (dict "root" $ "name" $unique "rules" "rules.served" "namespace" .) }}
{{- else }}
{{ include "operator.role" (dict "root" . "name" $unique "rules" "rules.served") }}
{{- end }}
