# In the shape of Bitnami's chart. Tests fill in the words in capitals. Keycloak's own image stands in for Bitnami's, with
# a command that does what its scripts would.
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: keycloak}
spec:
  replicas: 1
  serviceName: keycloak-headless
  selector: {matchLabels: &labels {app.kubernetes.io/name: keycloak, app.kubernetes.io/instance: keycloak, app.kubernetes.io/component: keycloak}}
  template:
    metadata: {labels: *labels}
    spec:
      securityContext: {fsGroup: 1001, runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
      initContainers:
        - name: prepare-write-dirs
          image: &image quay.io/keycloak/keycloak:26.4.7
          command: [bash, -c, "true"]
          securityContext: &restricted {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          volumeMounts: [{name: empty-dir, mountPath: /emptydir}]
      containers:
        - name: keycloak
          image: *image
          command:
            - bash
            - -c
            - >-
              export KC_DB_PASSWORD=$$(<$KC_DB_PASSWORD_FILE) KC_BOOTSTRAP_ADMIN_PASSWORD=$$(<$KC_BOOTSTRAP_ADMIN_PASSWORD_FILE)
              KC_BOOTSTRAP_ADMIN_USERNAME=$KEYCLOAK_ADMIN KC_DB=postgres KC_DB_URL_HOST=$KEYCLOAK_DATABASE_HOST
              KC_DB_URL_DATABASE=$KEYCLOAK_DATABASE_NAME KC_DB_USERNAME=$KEYCLOAK_DATABASE_USER KC_HTTP_ENABLED=true
              KC_HOSTNAME_STRICT=false; exec /opt/keycloak/bin/kc.sh start
          env:
            - {name: KUBERNETES_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
            - {name: BITNAMI_DEBUG, value: "false"}
            - {name: KEYCLOAK_HTTP_RELATIVE_PATH, value: /}
            - {name: KEYCLOAK_EXTRA_ARGS, value: --features=docker -Dfile.encoding=UTF-8}
          envFrom: [{configMapRef: {name: keycloak-env-vars}}]
          ports: [{name: http, containerPort: 8080}, {name: discovery, containerPort: 7800}]
          readinessProbe: {httpGet: {path: /realms/master, port: http}, periodSeconds: 2, timeoutSeconds: 5, failureThreshold: 10}
          resources: {limits: {memory: 1500Mi}, requests: {memory: 700Mi}}
          securityContext: *restricted
          volumeMounts:
            - {name: empty-dir, mountPath: /tmp, subPath: tmp-dir}
            - {name: empty-dir, mountPath: /opt/bitnami/keycloak/conf, subPath: app-conf-dir}
            - {name: empty-dir, mountPath: /opt/bitnami/keycloak/providers, subPath: app-providers-dir}
            - {name: keycloak-secrets, mountPath: /opt/bitnami/keycloak/secrets}
            - {name: theme, mountPath: /opt/bitnami/keycloak/themes/shop/login}
      volumes:
        - {name: empty-dir, emptyDir: {}}
        - {name: theme, configMap: {name: theme}}
        - name: keycloak-secrets
          projected:
            sources:
              - secret: {name: keycloak}
              - secret: {name: keycloak-postgresql, items: [{key: password, path: db-password}]}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: keycloak-env-vars}
data:
  KEYCLOAK_ADMIN: root
  KC_BOOTSTRAP_ADMIN_PASSWORD_FILE: /opt/bitnami/keycloak/secrets/admin-password
  KC_DB_PASSWORD_FILE: /opt/bitnami/keycloak/secrets/db-password
  KEYCLOAK_HTTP_PORT: "8080"
  KEYCLOAK_PROXY_HEADERS: ""
  KEYCLOAK_ENABLE_STATISTICS: "false"
  KEYCLOAK_DATABASE_HOST: DB-HOST
  KEYCLOAK_DATABASE_PORT: "5432"
  KEYCLOAK_DATABASE_NAME: DB-NAME
  KEYCLOAK_DATABASE_USER: DB-NAME
  KEYCLOAK_PRODUCTION: "true"
  KEYCLOAK_ENABLE_HTTPS: "false"
  KEYCLOAK_CACHE_TYPE: ispn
  KEYCLOAK_CACHE_STACK: kubernetes
  KEYCLOAK_LOG_OUTPUT: default
  KEYCLOAK_LOG_LEVEL: INFO
  KEYCLOAK_DAEMON_USER: keycloak
  JAVA_OPTS_APPEND: -XX:TieredStopAtLevel=1 -Djgroups.dns.query=keycloak-headless
---
apiVersion: v1
kind: ConfigMap
metadata: {name: theme}
data: {theme.properties: parent=keycloak.v2}
---
apiVersion: v1
kind: Service
metadata: {name: keycloak}
spec:
  selector: {app.kubernetes.io/name: keycloak, app.kubernetes.io/instance: keycloak, app.kubernetes.io/component: keycloak}
  ports: [{name: http, port: 80, targetPort: http}]
---
apiVersion: v1
kind: Secret
metadata: {name: keycloak}
stringData: {admin-password: as before}
---
apiVersion: v1
kind: Secret
metadata: {name: keycloak-postgresql}
stringData: {password: secret}
