# Two servers on PostgreSQL, behind a proxy that ends TLS. Create the Secrets pg-app and s3 first.
apiVersion: k8s.bnerd.com/v1alpha1
kind: KeycloakInstance
metadata: {name: my-keycloak}
spec:
  version: "26.6.4"
  replicas: 2
  hostname: auth.example.com
  proxyHeaders: xforwarded
  database:
    vendor: postgres
    host: pg-rw
    name: keycloak
    credentialsSecretRef: {name: pg-app}
  backup:
    schedule: "0 3 * * *"
    retention: {count: 14}
    objectStore: {url: s3://vault/sso, region: eu-central-1, credentialsSecretRef: {name: s3}}
    # A backup contains every signing key. Encrypt it with a key of your own, as docs/backups.md shows:
    # encryption: {recipients: [age1…], identitySecretRef: {name: backup-key, key: key.txt}}
  upgrade:
    rehearsal: {image: "postgres:17"}
    onFailure: Restore
  options:
    - {name: log-console-output, value: json}
    - {name: db-pool-max-size, value: 30}
  resources:
    requests: {cpu: 200m, memory: 1500Mi}
    limits: {memory: 2Gi}
