# A runbook: one person asks, another approves, and the token is gone when the run ends.
# Bind the two Roles below to your people. The chart's admissionPolicy.enabled keeps requesters to this one errand.
#   errand run restore -p BACKUP=2027-01-30 --parameter-file TOKEN=token.txt --key incident-8841 --result ROWS
#   errand approve RUN
# ask.mjs asks for it from a program.
apiVersion: errand.dev/v1
kind: Errand
metadata:
  name: restore
spec:
  approval: { count: 1, expiresAfter: 4h }
  parameters:
    - { name: BACKUP, type: date, required: true, description: The day of the backup }
    - { name: TOKEN, type: secret, required: true, description: Opens the backup store }
  results: [ROWS]
  history: { succeeded: 50, failed: 50, skipped: 50 }
  script:
    runtime: shell
    source: |
      echo "Restoring the backup of $BACKUP with a token of ${#TOKEN} characters"
      echo 1042 > "$ERRAND_RESULT/ROWS"
---
# Neither Role may edit the Errand: whoever can could take the approval out.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: restore-requester
rules:
  - { apiGroups: [errand.dev], resources: [errands], resourceNames: [restore], verbs: [get, start, cancel, logs] }
  - { apiGroups: [errand.dev], resources: [errandruns], verbs: [get, list, watch, create, patch] }
  - { apiGroups: [""], resources: [pods, pods/log], verbs: [get, list, watch] } # for logs by kubeconfig; covers every pod here
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: restore-approver
rules:
  - { apiGroups: [errand.dev], resources: [errands], resourceNames: [restore], verbs: [get, approve, logs] } # and get on any ConfigMap that it reads
  - { apiGroups: [errand.dev], resources: [errandruns], verbs: [get, list, watch, patch] }
