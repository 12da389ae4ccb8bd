# A Deployment as people write one by hand. Tests fill in the words in capitals.
apiVersion: apps/v1
kind: Deployment
metadata: {name: keycloak}
spec:
  replicas: 2
  selector: {matchLabels: &labels {app.kubernetes.io/name: keycloak}}
  template:
    metadata: {labels: *labels}
    spec:
      securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
      hostAliases: [{ip: 192.0.2.1, hostnames: [ldap.example.com]}]
      tolerations: [{key: login, operator: Exists}]
      initContainers:
        - name: copy
          image: &image quay.io/keycloak/keycloak:26.6.4
          command: [bash, -c, "echo 'parent=keycloak.v2' >/theme/theme.properties"]
          env: [{name: GIT_TOKEN, value: t0ken}]
          securityContext: &restricted {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          volumeMounts: [{name: data, mountPath: /theme}]
      containers:
        - name: server
          image: *image
          command: [/bin/sh, -c, 'exec /opt/keycloak/bin/kc.sh start --db-password="$PGPASSWORD" --log-level=info']
          env:
            - {name: PGPASSWORD, valueFrom: {secretKeyRef: {name: postgres, key: password}}}
            - {name: PGHOST, value: DB-HOST}
            - {name: KC_DB_URL, value: "jdbc:postgresql://$(PGHOST)/DB-NAME"}
            - {name: KC_LOG_LEVEL, value: debug}
            - {name: KC_SPI_MAIL__RELAY__API_KEY, value: "a$$$$b"}
            - {name: JAVA_OPTS_APPEND, value: -XX:TieredStopAtLevel=1}
          envFrom: [{secretRef: {name: admin}}]
          ports: [{name: web, containerPort: 8080}]
          readinessProbe: {httpGet: {path: /health/ready, port: 9000}, periodSeconds: 2, timeoutSeconds: 5, failureThreshold: 10}
          resources: {limits: {memory: 1500Mi}, requests: {memory: 700Mi}}
          securityContext: *restricted
          volumeMounts:
            - {name: data, mountPath: /opt/keycloak/themes/shop/login}
            - {name: config, mountPath: /opt/keycloak/conf/keycloak.conf, subPath: keycloak.conf}
      volumes: [{name: data, emptyDir: {}}, {name: config, configMap: {name: config}}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: config}
data:
  keycloak.conf: |
    # The database
    db=postgres
    db-username = DB-NAME
    http-enabled=true
    health-enabled=true
    hostname-strict=false
---
apiVersion: v1
kind: Service
metadata: {name: keycloak}
spec: {selector: {app.kubernetes.io/name: keycloak}, ports: [{port: 80, targetPort: web}]}
---
apiVersion: v1
kind: Secret
metadata: {name: postgres}
stringData: {password: secret}
---
apiVersion: v1
kind: Secret
metadata: {name: admin}
stringData: {KEYCLOAK_ADMIN: root, KEYCLOAK_ADMIN_PASSWORD: as before}
