{{- define "monitoring.metadata" -}}
name: {{ include "operator.name" . }}
namespace: {{ quote .Release.Namespace }}
labels: {{- merge (include "operator.labels" . | fromYaml) .Values.monitoring.labels | toYaml | nindent 2 }}
{{- end }}

{{- if .Values.monitoring.serviceMonitor }}
---
apiVersion: v1
kind: Service
metadata: {{- include "monitoring.metadata" . | nindent 2 }}
spec:
  clusterIP: None
  selector: {{- include "operator.selector" . | nindent 4 }}
  ports: [{name: http, port: 8080, targetPort: http}]
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {{- include "monitoring.metadata" . | nindent 2 }}
spec:
  selector:
    matchLabels: {{- include "operator.selector" . | nindent 6 }}
  # The label "namespace" is the resource's, not the operator's.
  endpoints: [{port: http, honorLabels: true}]
{{- end }}

{{- if .Values.monitoring.alerts }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {{- include "monitoring.metadata" . | nindent 2 }}
spec: {{- .Files.Get "files/alerts.yaml" | fromYaml | toJson | replace "DOCS" (trimSuffix "/" .Values.monitoring.docsUrl) | nindent 2 }}
{{- end }}

{{- if .Values.monitoring.dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata: {{- include "monitoring.metadata" . | nindent 2 }}
    grafana_dashboard: "1"
data:
  keycloak-operator.json: {{ .Files.Get "files/dashboard.json" | quote }}
{{- end }}
