# Keycloak as people run it without this operator. The test replaces DATABASE_URL and DATABASE_USER.
apiVersion: v1
kind: Service
metadata: {name: login}
spec:
  selector: {app: old}
  ports: [{port: 8080}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: old}
spec:
  selector: {matchLabels: {app: old}}
  template:
    metadata: {labels: {app: old}}
    spec:
      securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: keycloak
          image: quay.io/keycloak/keycloak:26.6.4
          args: [start, --db=postgres, --http-enabled=true, --hostname-strict=false]
          env:
            - {name: JAVA_OPTS_APPEND, value: "-XX:TieredStopAtLevel=1"}
            - {name: KC_DB_URL, value: DATABASE_URL}
            - {name: KC_DB_USERNAME, value: DATABASE_USER}
            - {name: KC_DB_PASSWORD, value: secret}
            - {name: KC_BOOTSTRAP_ADMIN_USERNAME, value: root}
            - {name: KC_BOOTSTRAP_ADMIN_PASSWORD, value: as before}
          readinessProbe: {httpGet: {path: /realms/master, port: 8080}, periodSeconds: 2}
          resources: {limits: {memory: 2Gi}, requests: {memory: 512Mi}}
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
