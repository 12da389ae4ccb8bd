# In the shape of codecentric's chart keycloakx. Tests fill in the words in capitals.
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: login-keycloakx}
spec:
  replicas: 1
  serviceName: login-keycloakx-headless
  selector: {matchLabels: &labels {app.kubernetes.io/name: keycloakx, app.kubernetes.io/instance: login}}
  template:
    metadata:
      labels: {app.kubernetes.io/name: keycloakx, app.kubernetes.io/instance: login, team: identity}
      annotations: {checksum/secrets: "1", prometheus.io/scrape: "true"}
    spec:
      serviceAccountName: login-keycloakx
      enableServiceLinks: true
      terminationGracePeriodSeconds: 60
      securityContext: {fsGroup: 1000, seccompProfile: {type: RuntimeDefault}}
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - {weight: 100, podAffinityTerm: {topologyKey: topology.kubernetes.io/zone, labelSelector: {matchLabels: *labels}}}
      containers:
        - name: keycloak
          image: quay.io/keycloak/keycloak:26.6.4
          command: [/opt/keycloak/bin/kc.sh, start, --http-port=8080, --hostname-strict, "false"]
          env:
            - {name: KC_HTTP_RELATIVE_PATH, value: /auth}
            - {name: KC_CACHE, value: ispn}
            - {name: KC_CACHE_STACK, value: jdbc-ping}
            - {name: KC_PROXY_HEADERS, value: forwarded}
            - {name: KC_HTTP_ENABLED, value: "true"}
            - {name: KC_DB, value: postgres}
            - {name: KC_DB_URL_HOST, value: DB-HOST}
            - {name: KC_DB_URL_PORT, value: "5432"}
            - {name: KC_DB_URL_DATABASE, value: DB-NAME}
            - {name: KC_DB_USERNAME, value: DB-NAME}
            - {name: KC_DB_PASSWORD, valueFrom: {secretKeyRef: {name: login-keycloakx-database, key: password}}}
            - {name: KC_METRICS_ENABLED, value: "true"}
            - {name: KC_HEALTH_ENABLED, value: "true"}
            - {name: KC_BOOTSTRAP_ADMIN_USERNAME, value: root}
            - {name: KC_BOOTSTRAP_ADMIN_PASSWORD, value: as before}
            - {name: JAVA_OPTS_APPEND, value: -XX:TieredStopAtLevel=1 -Djgroups.dns.query=login-keycloakx-headless}
          ports: [{name: http, containerPort: 8080}, {name: http-internal, containerPort: 9000}, {name: https, containerPort: 8443}]
          readinessProbe: {httpGet: {path: /auth/health/ready, port: http-internal}, periodSeconds: 2, timeoutSeconds: 5, failureThreshold: 10}
          resources: {requests: {cpu: 100m, memory: 700Mi}, limits: {memory: 1500Mi}}
          securityContext: {runAsUser: 1000, runAsNonRoot: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
---
apiVersion: v1
kind: Service
metadata: {name: login-keycloakx-http, labels: {app.kubernetes.io/component: http}}
spec:
  type: NodePort
  selector: {app.kubernetes.io/name: keycloakx, app.kubernetes.io/instance: login}
  ports:
    - {name: http-internal, port: 9000, targetPort: http-internal}
    - {name: web, port: 80, targetPort: http}
    - {name: https, port: 8443, targetPort: https}
---
apiVersion: v1
kind: Service
metadata: {name: login-keycloakx-headless}
spec:
  clusterIP: None
  selector: {app.kubernetes.io/name: keycloakx, app.kubernetes.io/instance: login}
  ports: [{name: http, port: 80, targetPort: http}]
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: login-keycloakx}
---
apiVersion: v1
kind: Secret
metadata: {name: login-keycloakx-database}
stringData: {password: secret}
