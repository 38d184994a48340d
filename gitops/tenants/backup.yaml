# A nightly backup for each tenant, under the limit in limit.yaml. It needs the chart's sets.enabled. For a new tenant:
#   kubectl label namespace TENANT example.com/role=tenant
apiVersion: errand.dev/v1
kind: ErrandSet
metadata:
  name: nightly-backup
spec:
  namespaceSelector:
    matchLabels: { example.com/role: tenant }
  template:
    metadata:
      labels: { tier: backup }
    spec:
      triggers:
        schedule:
          cron: ["0 2 * * *"] # all at once: the limit makes them queue
          timeZone: Europe/Berlin
      overdueAfter: 26h
      script:
        runtime: shell
        source: echo "Backed up in run $ERRAND_RUN"
