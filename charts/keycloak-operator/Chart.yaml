apiVersion: v2
name: keycloak-operator
description: Runs Keycloak on Kubernetes, upgrades it safely, and keeps realms and clients in step with Git
type: application
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.30.0-0"
keywords: [keycloak, operator, oidc, sso]
annotations:
  licenses: Apache-2.0
