{{- if .Values.versionMap.installDefault }}
{{- $hasKind := .Capabilities.APIVersions.Has "k8s.bnerd.com/v1alpha1/KeycloakVersionMap" }}
{{- $live := dict }}
{{- if $hasKind }}
{{- $live = lookup "k8s.bnerd.com/v1alpha1" "KeycloakVersionMap" "" "default" }}
{{- end }}

{{- /*
Helm cannot install a resource together with its CRD, so a first install makes it in a hook, marked as the release's own.
Helm 4 then takes it over as an ordinary resource. Helm 3 would drop that upgrade's changes, so there it stays a hook.
Argo CD needs no hook, and would miss the first change to one. It renders without a cluster, and only then does Helm
claim to have an API that Kubernetes has long removed.
*/}}
{{- $isRenderedAlone := .Capabilities.APIVersions.Has "extensions/v1beta1" }}
{{- $wasHook := dig "metadata" "annotations" "helm.sh/hook" "" $live }}
{{- $isHook := or (and .Values.crds.install (not $hasKind) (not $isRenderedAlone)) (and $wasHook (hasPrefix "v3" .Capabilities.HelmVersion.Version)) }}

{{- /* An entry that was edited with kubectl stays as it is. A hook makes the map anew, so an annotation lists those. */}}
{{- $spec := pick .Values.versionMap "versions" "aliases" "outOfSupport" | deepCopy }}
{{- $editedBefore := dig "metadata" "annotations" "k8s.bnerd.com/edited" "" $live | splitList "," }}
{{- $edited := list }}
{{- range $field := list "versions" "aliases" "outOfSupport" }}
{{- $entries := get $spec $field | default dict }}
{{- range $key, $value := dig "spec" $field dict $live }}
{{- $name := printf "%s/%s" $field $key }}
{{- $isEdited := has $name $editedBefore }}
{{- range dig "metadata" "managedFields" list $live }}
{{- $owned := dig "fieldsV1" "f:spec" (printf "f:%s" $field) dict . }}
{{- $isEdited = or $isEdited (and (hasPrefix "kubectl" .manager) (hasKey $owned (printf "f:%s" $key))) }}
{{- end }}
{{- if or (and $isEdited (hasKey $entries $key)) (and $isHook (or $isEdited (not (hasKey $entries $key)))) }}
{{- $entries = set $entries $key $value }}
{{- $edited = append $edited $name }}
{{- end }}
{{- end }}
{{- $spec = set $spec $field $entries }}
{{- end }}
apiVersion: k8s.bnerd.com/v1alpha1
kind: KeycloakVersionMap
metadata:
  name: default
  labels: {{- include "operator.labels" . | nindent 4 }}
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: SkipDryRunOnMissingResource=true
    {{- if $isHook }}
    helm.sh/hook: post-install,post-upgrade
    meta.helm.sh/release-name: {{ quote .Release.Name }}
    meta.helm.sh/release-namespace: {{ quote .Release.Namespace }}
    k8s.bnerd.com/edited: {{ join "," $edited | quote }}
    {{- end }}
spec: {{- toYaml $spec | nindent 2 }}
{{- end }}
