# The chart puts monitoring.docsUrl in place of DOCS.
groups:
  - name: keycloak-operator
    rules:
      - alert: KeycloakDown
        expr: >-
          max by (namespace, name) (keycloak_operator_instance_available) == 0
          unless on (namespace, name) keycloak_operator_instance_state{reason=~"ScaledToZero|HandedBack"}
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: "No pod of {{ $labels.namespace }}/{{ $labels.name }} serves, so logins are down."
          runbook_url: DOCS/runbook.md#nothing-serves
      - alert: KeycloakNotConverging
        expr: >-
          max by (namespace, name) (keycloak_operator_instance_state{
          state=~"Pending|RollingUpdate|VersionResolutionPending", reason!="WaitingForWindow"})
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.name }} has not been Ready for 30 minutes."
          runbook_url: DOCS/runbook.md#start-here
      - alert: KeycloakUpgradeStuck
        expr: max by (namespace, name, state) (keycloak_operator_instance_state{state=~"Draining|Recreating"})
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.name }} has been {{ $labels.state }} for 15 minutes."
          runbook_url: "DOCS/states/{{ $labels.state }}.md"
      - alert: KeycloakFailed
        expr: max by (namespace, name, reason) (keycloak_operator_instance_state{state="Failed"})
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.name }} needs a person: {{ $labels.reason }}."
          runbook_url: DOCS/states/Failed.md
      - alert: KeycloakNotBackedUp
        expr: max by (namespace, name) (keycloak_operator_instance_backup_state{reason!="Verified"})
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "The backup of {{ $labels.namespace }}/{{ $labels.name }} has failed or is overdue."
          runbook_url: DOCS/backups.md#when-a-backup-fails
      - alert: KeycloakPausedTooLong
        expr: max by (kind) (keycloak_operator_resources{phase="Paused"}) > 0
        for: 4h
        labels: {severity: warning}
        annotations:
          summary: "Every {{ $labels.kind }} has been paused for 4 hours."
          runbook_url: DOCS/pausing.md
      - alert: KeycloakResourceNotReady
        expr: >-
          sum by (namespace, kind) (keycloak_operator_resources{kind!="KeycloakInstance", phase=~"Pending|Degraded|Failed"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "A {{ $labels.kind }} in {{ $labels.namespace }} has not been Ready for 15 minutes."
          runbook_url: DOCS/realms.md#status
      - alert: KeycloakUndeclaredRisk
        expr: max by (namespace) (keycloak_operator_undeclared_realms{reason="WeakensSecurity"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A realm in {{ $labels.namespace }} holds something that weakens security, and no resource declares it."
          runbook_url: DOCS/realms.md#what-no-resource-declares
      - alert: KeycloakDrift
        expr: max by (namespace, kind) (keycloak_operator_drifted_resources) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Keycloak differs from a {{ $labels.kind }} in {{ $labels.namespace }}."
          runbook_url: DOCS/runbook.md#drift
      - alert: KeycloakRotationOverdue
        expr: time() - min by (namespace) (keycloak_operator_next_rotation_timestamp_seconds) > 3600
        labels: {severity: warning}
        annotations:
          summary: "A client secret or a key in {{ $labels.namespace }} was due over an hour ago."
          runbook_url: DOCS/runbook.md#an-overdue-rotation
      - alert: KeycloakOperatorHasNoLeader
        expr: absent(keycloak_operator_leader == 1)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: No replica of the operator works, so the other alerts are silent.
          runbook_url: DOCS/runbook.md#no-leader
