{{- $operator := .Values.operator }}
{{- $image := printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) }}
{{- if and (not $operator.leaderElection) (gt (int .Values.replicaCount) 1) }}
{{- fail "without operator.leaderElection, set replicaCount to 1" }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "operator.name" . }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "operator.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicaCount }}
  # Every old pod stops first, so that none with the old pause settings can take the Lease.
  strategy: {type: Recreate}
  selector:
    matchLabels: {{- include "operator.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- merge (include "operator.labels" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      annotations: {{- toYaml .Values.podAnnotations | nindent 8 }}
    spec:
      serviceAccountName: {{ include "operator.name" . }}
      securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: operator
          image: {{ quote $image }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          env:
            {{- range $name, $value := dict
              "RECONCILE_PAUSE_KEYCLOAK" $operator.reconciliation.pause.keycloak
              "RECONCILE_PAUSE_REALMS" $operator.reconciliation.pause.realms
              "RECONCILE_PAUSE_CLIENTS" $operator.reconciliation.pause.clients
              "RECONCILE_PAUSE_MESSAGE" ($operator.reconciliation.pause.message | replace "$" "$$")
              "RECONCILE_JITTER" $operator.reconciliation.jitter
              "DRIFT_INTERVAL" $operator.driftInterval
              "LEADER_ELECTION" $operator.leaderElection
              "WATCH_NAMESPACES" (join "," $operator.watchNamespaces)
              "HTTP_ADDRESS" $operator.httpAddress
              "ASSIGNED_USER_IDS" (or $operator.assignedUserIds (.Capabilities.APIVersions.Has "security.openshift.io/v1"))
              "HOLDER_IMAGE" $image
              "LOG_LEVEL" $operator.logLevel
              "LOG_FORMAT" $operator.logFormat }}
            - {name: {{ $name }}, value: {{ quote $value }}}
            {{- end }}
            {{- with .Values.env }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - {name: http, containerPort: {{ $operator.httpAddress | splitList ":" | last }}}
          startupProbe: {httpGet: {path: /healthz, port: http}, periodSeconds: 1, failureThreshold: 60}
          livenessProbe: {httpGet: {path: /healthz, port: http}, timeoutSeconds: 5}
          readinessProbe: {httpGet: {path: /readyz, port: http}, timeoutSeconds: 5}
          resources: {{- toYaml .Values.resources | nindent 12 }}
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "operator.selector" . | nindent 14 }}
      {{- range $field := list "imagePullSecrets" "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
      {{- with get $.Values $field }}
      {{ $field }}: {{ toJson . }}
      {{- end }}
      {{- end }}
