# What the instance my-keycloak needs in a namespace that denies all other traffic.
# The label k8s.bnerd.com/instance is on its servers, and on the pods that check, hold, back up and restore.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: my-keycloak-traffic}
spec:
  podSelector: &instance {matchLabels: {k8s.bnerd.com/instance: my-keycloak}}
  policyTypes: [Ingress, Egress]
  ingress:
    # Clustering, and the holder's way to the servers.
    - from: [{podSelector: *instance}]
    # The operator. Add your ingress controller and your applications here.
    - from: [{namespaceSelector: {}, podSelector: {matchLabels: {app.kubernetes.io/name: keycloak-operator}}}]
      ports: [{port: 8080}, {port: 8443}]
  egress:
    - to: [{podSelector: *instance}]
    # DNS, which is on 5353 on OpenShift, and the database. Add your mail server, LDAP, identity providers and object store here.
    - ports: [{port: 53, protocol: UDP}, {port: 53}, {port: 5353, protocol: UDP}, {port: 5353}, {port: 5432}]
