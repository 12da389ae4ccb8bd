# A change that is on its way. Staging lists it first, then production. Then it moves into the base.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target: {kind: KeycloakRealm}
    patch: |
      - {op: add, path: /spec/settings/webAuthnPolicyPasswordlessPasskeysEnabled, value: true}
