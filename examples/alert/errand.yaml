# An alert starts a runbook, and a runbook that fails wakes someone. See docs/webhooks.md.
# It needs the sender and the channels of values.yaml, and the receiver of alertmanager.yaml.
apiVersion: errand.dev/v1
kind: Errand
metadata:
  name: compact
spec:
  parameters:
    - { name: INSTANCE, required: true, pattern: "^[-.a-z0-9]+:[0-9]+$", description: The store whose disk is full }
  webhook:
    each: /alerts
    match: { /status: firing, /labels/alertname: DiskAlmostFull }
    parameters: { INSTANCE: /labels/instance }
    # Alertmanager repeats an alert while it fires. One that fires anew has another startsAt.
    key: [/fingerprint, /startsAt]
  notify: [{ channel: oncall }, { channel: storage-team }]
  steps:
    - name: compact
      script:
        runtime: shell
        source: wget -q -O - --post-data "" "http://$INSTANCE/compact"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: start-compact
rules:
  - { apiGroups: [errand.dev], resources: [errands], resourceNames: [compact], verbs: [start] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: start-compact
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: start-compact }
subjects: [{ apiGroup: rbac.authorization.k8s.io, kind: User, name: "errand:sender:alerts" }]
