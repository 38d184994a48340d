# A Deployment as Keptn gates it. `errand convert` makes Errands of its tasks, and names the gate to add.
apiVersion: apps/v1
kind: Deployment
metadata: { name: api }
spec:
  strategy:
    rollingUpdate: { maxUnavailable: 0 }
  selector:
    matchLabels: { app: api }
  template:
    metadata:
      labels: { app: api }
      annotations:
        keptn.sh/workload: api
        keptn.sh/version: v2
        keptn.sh/pre-deployment-tasks: migrate
        keptn.sh/post-deployment-tasks: smoke-test,announce
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - { name: api, image: "busybox:1.35", command: [sleep, "3600"] }
---
apiVersion: lifecycle.keptn.sh/v1
kind: KeptnTaskDefinition
metadata: { name: migrate }
spec:
  container: { name: task, image: "busybox:1.35", command: [sh, -c, "echo Migrated"] }
---
apiVersion: lifecycle.keptn.sh/v1
kind: KeptnTaskDefinition
metadata: { name: smoke-test }
spec:
  container: { name: task, image: "busybox:1.35", command: [sh, -c, "echo Tested"] }
---
apiVersion: lifecycle.keptn.sh/v1
kind: KeptnTaskDefinition
metadata: { name: announce }
spec:
  container: { name: task, image: "busybox:1.35", command: [sh, -c, 'echo "Deployed $KEPTN_CONTEXT"'] }
