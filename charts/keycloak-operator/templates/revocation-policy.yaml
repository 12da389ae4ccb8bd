{{- /* An annotation that is overwritten before the operator has read it leaves no trace. */}}
{{- if .Values.crds.install }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: keycloak-operator-revocations
  labels: {{- include "operator.labels" . | nindent 4 }}
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: [k8s.bnerd.com], apiVersions: ["*"], resources: [keycloakclients, keycloakrealms], operations: [UPDATE]}
  matchConditions:
    - name: has-something-to-revoke
      expression: >-
        request.kind.kind == 'KeycloakRealm' ? has(oldObject.status.id) && object.spec.?manage.orValue('') != 'Clients' :
        has(oldObject.status.secretName) && !has(object.spec.clientSecretRef) && !has(object.spec.serviceAccountRef)
        && !has(object.spec.samlMetadata) && object.spec.?protocol.orValue('') != 'saml'
        && !object.spec.?publicClient.orValue(false) && !object.spec.?bearerOnly.orValue(false)
        && object.spec.?clientAuthenticatorType.orValue('client-secret').startsWith('client-secret')
  variables:
    - {name: old, expression: "oldObject.metadata.?annotations[?'k8s.bnerd.com/rotate'].orValue('')"}
    - {name: new, expression: "object.metadata.?annotations[?'k8s.bnerd.com/rotate'].orValue('')"}
  validations:
    - expression: >-
        !variables.old.trim().lowerAscii().startsWith('revoke') || variables.new == variables.old
        || oldObject.status.?rotatedFor.orValue('') == variables.old
        || (variables.new.trim().lowerAscii().startsWith('revoke') && oldObject.status.?rotatedFor.orValue('') != variables.new)
      message: >-
        the revocation in the annotation k8s.bnerd.com/rotate is not done yet. Change the annotation once
        status.rotatedFor has its value
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: keycloak-operator-revocations
  labels: {{- include "operator.labels" . | nindent 4 }}
spec:
  policyName: keycloak-operator-revocations
  validationActions: [Deny]
{{- end }}
