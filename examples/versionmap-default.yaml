# The chart installs this map, unless versionMap.installDefault is false.
apiVersion: k8s.bnerd.com/v1alpha1
kind: KeycloakVersionMap
metadata: {name: default}
spec:
  versions:
    "26.5.7": {image: quay.io/keycloak/keycloak:26.5.7}
    "26.6.4": {image: quay.io/keycloak/keycloak:26.6.4}
    "26.7.0": {image: quay.io/keycloak/keycloak:26.7.0}
    "26.7.4": {image: quay.io/keycloak/keycloak:26.7.4}
    "26.7.5": {image: quay.io/keycloak/keycloak:26.7.5}
    "26.8.0": {image: quay.io/keycloak/keycloak:26.8.0}
    "26.8.1": {image: quay.io/keycloak/keycloak:26.8.1}
  # `latest` and `stable` only name versions that the operator has been tested with.
  aliases: {latest: "26.7.4", stable: "26.6.4", "26": "26.6.4", "26.5": "26.5.7", "26.6": "26.6.4", "26.7": "26.7.4"}
  # Keycloak fixes only its newest minor version.
  outOfSupport: {"26.5": true, "26.6": true, "26.7": true}
