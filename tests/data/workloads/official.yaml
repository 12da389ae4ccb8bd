# In the shape of what the official operator makes. Tests fill in the words in capitals.
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: sso}
spec:
  replicas: 1
  serviceName: sso-discovery
  selector: {matchLabels: &labels {app: keycloak, app.kubernetes.io/managed-by: keycloak-operator, app.kubernetes.io/instance: sso}}
  template:
    metadata:
      labels: {app: keycloak, app.kubernetes.io/managed-by: keycloak-operator, app.kubernetes.io/instance: sso, app.kubernetes.io/component: server}
      annotations: {operator.keycloak.org/watched-secret-hash: "1"}
    spec:
      automountServiceAccountToken: true
      securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
      topologySpreadConstraints:
        - {maxSkew: 1, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: ScheduleAnyway, labelSelector: {matchLabels: *labels}}
      containers:
        - name: keycloak
          image: quay.io/keycloak/keycloak:26.6.4
          args: [-Djgroups.bind.address=$(POD_IP), --verbose, start]
          env:
            - {name: KC_HOSTNAME, value: "https://sso.example.com"}
            - {name: KC_HTTP_PORT, value: "8080"}
            - {name: KC_HTTPS_PORT, value: "8443"}
            - {name: KC_HTTPS_CERTIFICATE_FILE, value: /mnt/certificates/tls.crt}
            - {name: KC_HTTPS_CERTIFICATE_KEY_FILE, value: /mnt/certificates/tls.key}
            - {name: KC_DB, value: postgres}
            - {name: KC_DB_USERNAME, valueFrom: {secretKeyRef: {name: sso-db, key: user}}}
            - {name: KC_DB_PASSWORD, valueFrom: {secretKeyRef: {name: sso-db, key: password}}}
            - {name: KC_DB_URL_HOST, value: DB-HOST}
            - {name: KC_DB_URL_DATABASE, value: DB-NAME}
            - {name: KC_FEATURES, value: "docker,token-exchange"}
            - {name: KC_BOOTSTRAP_ADMIN_USERNAME, valueFrom: {secretKeyRef: {name: sso-initial-admin, key: username}}}
            - {name: KC_BOOTSTRAP_ADMIN_PASSWORD, valueFrom: {secretKeyRef: {name: sso-initial-admin, key: password}}}
            - {name: KC_HEALTH_ENABLED, value: "true"}
            - {name: KC_CACHE, value: ispn}
            - {name: POD_IP, valueFrom: {fieldRef: {apiVersion: v1, fieldPath: status.podIP}}}
            - {name: KC_SPI_CACHE_EMBEDDED_DEFAULT_MACHINE_NAME, valueFrom: {fieldRef: {apiVersion: v1, fieldPath: spec.nodeName}}}
            - {name: KC_TRUSTSTORE_PATHS, value: /var/run/secrets/kubernetes.io/serviceaccount/ca.crt}
            - {name: KC_TRACING_SERVICE_NAME, value: sso}
            - {name: JAVA_OPTS_APPEND, value: -XX:TieredStopAtLevel=1}
          ports: [{name: https, containerPort: 8443}, {name: http, containerPort: 8080}, {name: management, containerPort: 9000}]
          readinessProbe: {httpGet: {path: /health/ready, port: 9000, scheme: HTTPS}, periodSeconds: 2, timeoutSeconds: 5, failureThreshold: 10}
          resources: {requests: {memory: 700Mi}, limits: {memory: 2Gi}}
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          volumeMounts:
            - {name: keycloak-tls-certificates, mountPath: /mnt/certificates}
            - {name: truststore-secret-sso-tls, mountPath: /opt/keycloak/conf/truststores/secret-sso-tls}
      volumes:
        - {name: keycloak-tls-certificates, secret: {secretName: sso-tls}}
        - {name: truststore-secret-sso-tls, secret: {secretName: sso-tls, items: [{key: tls.crt, path: tls.crt}]}}
---
apiVersion: v1
kind: Service
metadata: {name: sso-service}
spec:
  selector: {app: keycloak, app.kubernetes.io/managed-by: keycloak-operator, app.kubernetes.io/instance: sso}
  ports: [{name: https, port: 8443}, {name: management, port: 9000}]
---
apiVersion: v1
kind: Service
metadata: {name: sso-discovery}
spec:
  clusterIP: None
  selector: {app: keycloak, app.kubernetes.io/managed-by: keycloak-operator, app.kubernetes.io/instance: sso}
  ports: [{name: tcp, port: 7800}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: sso-network-policy}
spec:
  podSelector: {matchLabels: {app: keycloak, app.kubernetes.io/instance: sso}}
  ingress:
    - ports: [{port: 8443}, {port: 9000}]
    - {ports: [{port: 7800}, {port: 57800}], from: [{podSelector: {matchLabels: {app: keycloak, app.kubernetes.io/instance: sso}}}]}
---
apiVersion: v1
kind: Secret
metadata: {name: sso-db}
stringData: {user: DB-NAME, password: secret}
---
apiVersion: v1
kind: Secret
metadata: {name: sso-initial-admin}
stringData: {username: root, password: as before}
---
apiVersion: v1
kind: Secret
metadata: {name: sso-tls}
stringData: {tls.crt: "TLS-CERTIFICATE", tls.key: "TLS-KEY"}
