# Exposed, protected, watched and extended.
apiVersion: k8s.bnerd.com/v1alpha1
kind: KeycloakInstance
metadata:
  name: login
spec:
  version: "26.7.0"
  replicas: 2
  database:
    host: pg-rw
    credentialsSecretRef: {name: pg-app}
  hostname: auth.example.com
  ingress:
    tlsSecretRef: {name: auth-tls}
  adminHostname: admin.auth.example.com
  adminIngress: {className: internal}
  networkPolicy: true
  serviceMonitor:
    labels: {release: prometheus}
  tracing:
    endpoint: http://collector.observability:4317
    samplerRatio: 0.1
  providers:
    - {image: registry.example.com/greeter:1.0, path: /providers}
  themes:
    - {name: shop, configMapRef: {name: shop-theme}}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: shop-theme
data:
  login__theme.properties: |
    parent=keycloak.v2
    styles=css/styles.css css/shop.css
  login__resources__css__shop.css: |
    #kc-login { background: rgb(0, 128, 128); }
  login__messages__messages_en.properties: |
    loginAccountTitle=Welcome to the shop
