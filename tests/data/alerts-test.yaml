# For `promtool test rules`.
rule_files: [../../charts/keycloak-operator/files/alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'keycloak_operator_leader', values: 1x280 0x20}
      # A change of reason must not restart the clock.
      - {series: 'keycloak_operator_instance_state{namespace="a",name="kc",state="Draining",reason="Stopping"}', values: 1x8 stale}
      - {series: 'keycloak_operator_instance_state{namespace="a",name="kc",state="Draining",reason="BackingUp"}', values: _x9 1x30}
      - {series: 'keycloak_operator_instance_state{namespace="b",name="kc",state="Pending",reason="WaitingForWindow"}', values: 1x30}
      - {series: 'keycloak_operator_instance_state{namespace="c",name="kc",state="Failed",reason="PreflightFailed"}', values: 1x30}
      - {series: 'keycloak_operator_resources{namespace="a",kind="KeycloakRealm",phase="Paused"}', values: 2x300}
      - {series: 'keycloak_operator_drifted_resources{namespace="a",kind="KeycloakClient"}', values: 1x30}
      - {series: 'keycloak_operator_drifted_resources{namespace="b",kind="KeycloakClient"}', values: 0x30}
      - {series: 'keycloak_operator_next_rotation_timestamp_seconds{namespace="a"}', values: 600x90}
      - {series: 'keycloak_operator_instance_backup_state{namespace="a",name="kc",reason="Overdue"}', values: 1x10 stale}
      - {series: 'keycloak_operator_instance_backup_state{namespace="a",name="kc",reason="BackupFailed"}', values: _x11 1x30}
      - {series: 'keycloak_operator_instance_backup_state{namespace="b",name="kc",reason="Verified"}', values: 1x40}
      - {series: 'keycloak_operator_instance_available{namespace="a",name="kc"}', values: 1x10 0x10}
      - {series: 'keycloak_operator_instance_available{namespace="d",name="kc"}', values: 0x30}
      - {series: 'keycloak_operator_instance_state{namespace="d",name="kc",state="Ready",reason="ScaledToZero"}', values: 1x30}
      - {series: 'keycloak_operator_instance_state{namespace="e",name="kc",state="Pending",reason="PodsNotReady"}', values: 1x40}
      # Nor must a change of phase.
      - {series: 'keycloak_operator_resources{namespace="b",kind="KeycloakClient",phase="Degraded"}', values: 1x8 stale}
      - {series: 'keycloak_operator_resources{namespace="b",kind="KeycloakClient",phase="Failed"}', values: _x9 1x30}
      - {series: 'keycloak_operator_undeclared_realms{namespace="a",reason="WeakensSecurity"}', values: 1x10}
      - {series: 'keycloak_operator_undeclared_realms{namespace="b",reason="NotInAnySpec"}', values: 1x10}
    alert_rule_test:
      - {alertname: KeycloakDown, eval_time: 13m}
      - alertname: KeycloakDown
        eval_time: 15m
        exp_alerts:
          - exp_labels: {namespace: a, name: kc, severity: critical}
            exp_annotations: {summary: "No pod of a/kc serves, so logins are down.", runbook_url: DOCS/runbook.md#nothing-serves}
      - alertname: KeycloakNotConverging
        eval_time: 30m
        exp_alerts:
          - exp_labels: {namespace: e, name: kc, severity: warning}
            exp_annotations: {summary: e/kc has not been Ready for 30 minutes., runbook_url: DOCS/runbook.md#start-here}
      - alertname: KeycloakResourceNotReady
        eval_time: 16m
        exp_alerts:
          - exp_labels: {namespace: b, kind: KeycloakClient, severity: warning}
            exp_annotations: {summary: A KeycloakClient in b has not been Ready for 15 minutes., runbook_url: DOCS/realms.md#status}
      - alertname: KeycloakUndeclaredRisk
        eval_time: 6m
        exp_alerts:
          - exp_labels: {namespace: a, severity: warning}
            exp_annotations:
              summary: A realm in a holds something that weakens security, and no resource declares it.
              runbook_url: DOCS/realms.md#what-no-resource-declares
      - {alertname: KeycloakNotBackedUp, eval_time: 29m}
      - alertname: KeycloakNotBackedUp
        eval_time: 31m
        exp_alerts:
          - exp_labels: {namespace: a, name: kc, severity: warning}
            exp_annotations:
              summary: The backup of a/kc has failed or is overdue.
              runbook_url: DOCS/backups.md#when-a-backup-fails
      - {alertname: KeycloakUpgradeStuck, eval_time: 14m}
      - alertname: KeycloakUpgradeStuck
        eval_time: 16m
        exp_alerts:
          - exp_labels: {namespace: a, name: kc, state: Draining, severity: critical}
            exp_annotations: {summary: a/kc has been Draining for 15 minutes., runbook_url: DOCS/states/Draining.md}
      - {alertname: KeycloakFailed, eval_time: 4m}
      - alertname: KeycloakFailed
        eval_time: 6m
        exp_alerts:
          - exp_labels: {namespace: c, name: kc, reason: PreflightFailed, severity: warning}
            exp_annotations: {summary: "c/kc needs a person: PreflightFailed.", runbook_url: DOCS/states/Failed.md}
      - {alertname: KeycloakPausedTooLong, eval_time: 3h}
      - alertname: KeycloakPausedTooLong
        eval_time: 4h1m
        exp_alerts:
          - exp_labels: {kind: KeycloakRealm, severity: warning}
            exp_annotations: {summary: Every KeycloakRealm has been paused for 4 hours., runbook_url: DOCS/pausing.md}
      - {alertname: KeycloakDrift, eval_time: 14m}
      - alertname: KeycloakDrift
        eval_time: 16m
        exp_alerts:
          - exp_labels: {namespace: a, kind: KeycloakClient, severity: warning}
            exp_annotations: {summary: Keycloak differs from a KeycloakClient in a., runbook_url: DOCS/runbook.md#drift}
      - {alertname: KeycloakRotationOverdue, eval_time: 69m}
      - alertname: KeycloakRotationOverdue
        eval_time: 71m
        exp_alerts:
          - exp_labels: {namespace: a, severity: warning}
            exp_annotations:
              summary: A client secret or a key in a was due over an hour ago.
              runbook_url: DOCS/runbook.md#an-overdue-rotation
      - {alertname: KeycloakOperatorHasNoLeader, eval_time: 285m}
      - alertname: KeycloakOperatorHasNoLeader
        eval_time: 295m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: No replica of the operator works, so the other alerts are silent.
              runbook_url: DOCS/runbook.md#no-leader
