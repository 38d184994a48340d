# Teaches Argo CD the health of Errand's kinds, and their actions. A merge patch for its ConfigMap:
#   kubectl patch configmap argocd-cm -n argocd --patch-file gitops/argocd-cm.yaml
data:
  resource.customizations.health.errand.dev_Errand: &health |
    local current = {}
    for _, condition in ipairs(obj.status and obj.status.conditions or {}) do
      if condition.observedGeneration == obj.metadata.generation then
        current[condition.type] = condition
      end
    end
    local function holds(type)
      return current[type] ~= nil and current[type].status == "True"
    end
    local ready = current.Ready
    if ready == nil then
      return { status = "Progressing", message = "Waiting for the operator" }
    end
    for _, type in ipairs({ "Stalled", "Overdue" }) do
      if holds(type) then
        return { status = "Degraded", message = current[type].message }
      end
    end
    if holds("Ready") then
      local warning = holds("Warning") and (". " .. current.Warning.message) or ""
      return { status = "Healthy", message = ready.message .. warning }
    end
    return { status = "Progressing", message = obj.status.message or ready.message }
  resource.customizations.health.errand.dev_ErrandRun: *health
  resource.customizations.health.errand.dev_ErrandSet: *health

  resource.customizations.actions.errand.dev_Errand: |
    discovery.lua: |
      local os = require("os")
      local triggers = obj.spec.triggers
      local suspended = triggers.suspend == true or (triggers.suspendUntil or "") > os.date("!%Y-%m-%dT%H:%M:%SZ")
      local needsValue = false
      for _, parameter in ipairs(obj.spec.parameters or {}) do
        needsValue = needsValue or (parameter.required == true and parameter.default == nil)
      end
      return {
        run = { displayName = "Run", iconClass = "fa fa-fw fa-play", disabled = needsValue },
        suspend = { displayName = "Suspend", iconClass = "fa fa-fw fa-pause", disabled = triggers.suspend == true },
        resume = { displayName = "Resume", iconClass = "fa fa-fw fa-play-circle", disabled = not suspended },
      }
    definitions:
      - name: run
        action.lua: |
          -- For approvals or admissionPolicy.enabled, add requestedBy = "system:serviceaccount:argocd:argocd-server".
          local spec = { errand = obj.metadata.name, note = "Started in Argo CD" }
          local metadata = { namespace = obj.metadata.namespace, generateName = obj.metadata.name .. "-" }
          local run = { apiVersion = "errand.dev/v1", kind = "ErrandRun", metadata = metadata, spec = spec }
          return { { operation = "create", resource = run } }
      - name: suspend
        action.lua: |
          obj.spec.triggers.suspend = true
          return obj
      - name: resume
        action.lua: |
          obj.spec.triggers.suspend = false
          obj.spec.triggers.suspendUntil = nil
          return obj

  resource.customizations.actions.errand.dev_ErrandSet: |
    discovery.lua: |
      local suspended = obj.spec.template.spec.triggers.suspend == true
      return {
        suspend = { displayName = "Suspend all", iconClass = "fa fa-fw fa-pause", disabled = suspended },
        resume = { displayName = "Resume all", iconClass = "fa fa-fw fa-play-circle", disabled = not suspended },
      }
    definitions:
      - name: suspend
        action.lua: |
          obj.spec.template.spec.triggers.suspend = true
          return obj
      - name: resume
        action.lua: |
          obj.spec.template.spec.triggers.suspend = false
          return obj
