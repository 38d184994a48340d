# One tenant's nightly backup, under the limit in limit.yaml. For each tenant:
#   kubectl label namespace TENANT example.com/role=tenant
#   kubectl apply -n TENANT -f backup.yaml
apiVersion: errand.dev/v1
kind: Errand
metadata:
  name: nightly-backup
  labels: { tier: backup }
spec:
  triggers:
    schedule:
      cron: ["0 2 * * *"] # all at once: the limit makes them queue
      timeZone: Europe/Berlin
  warnAfter: 30m
  overdueAfter: 26h
  retry: { disruptions: 3 } # a drained node costs no attempt
  history: { logTail: 20 }
  script:
    runtime: shell
    source: echo "Backed up in run $ERRAND_RUN"
