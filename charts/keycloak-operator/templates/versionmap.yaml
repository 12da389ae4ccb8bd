{{- if .Values.versionMap.installDefault }}
apiVersion: k8s.bnerd.com/v1alpha1
kind: KeycloakVersionMap
metadata:
  name: default
  labels: {{- include "operator.labels" . | nindent 4 }}
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: SkipDryRunOnMissingResource=true
    {{- /*
    Helm cannot install a resource together with its CRD, so a first install makes it in a hook, marked as
    the release's own. From then on it is an ordinary resource, and upgrades keep what others have added.
    */}}
    {{- if and .Values.crds.install (not (.Capabilities.APIVersions.Has "k8s.bnerd.com/v1alpha1/KeycloakVersionMap")) }}
    helm.sh/hook: post-install,post-upgrade
    meta.helm.sh/release-name: {{ quote .Release.Name }}
    meta.helm.sh/release-namespace: {{ quote .Release.Namespace }}
    {{- end }}
spec: {{- pick .Values.versionMap "versions" "aliases" | toYaml | nindent 2 }}
{{- end }}
