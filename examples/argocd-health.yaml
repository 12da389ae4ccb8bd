# Merge into Argo CD's own: kubectl -n argocd patch configmap argocd-cm --patch-file argocd-health.yaml
apiVersion: v1
kind: ConfigMap
metadata:
  name: argocd-cm
data:
  # A wildcard only works under this key.
  resource.customizations: |
    k8s.bnerd.com/Keycloak*:
      health.lua: |
        if obj.kind == "KeycloakVersionMap" then
          return {status = "Healthy"}
        end
        local status = obj.status or {}
        local conditions = {}
        for _, condition in ipairs(status.conditions or {}) do
          conditions[condition.type] = condition
        end
        local ready = conditions.Ready
        if ready == nil or status.observedGeneration ~= obj.metadata.generation then
          return {status = "Progressing", message = "The operator has not seen this spec yet."}
        end
        local serves = conditions.Available ~= nil and conditions.Available.status == "True"
        local health = "Progressing"
        -- The old version serves until the window opens, so later waves need not wait.
        if ready.status == "True" or (ready.reason == "WaitingForWindow" and serves) then
          health = "Healthy"
        elseif conditions.ReconciliationPaused ~= nil then
          health = "Suspended"
        elseif conditions.Stalled ~= nil or status.phase == "Degraded" then
          health = "Degraded"
        end
        return {status = health, message = ready.message}
