# At most two backups run at a time, in all the namespaces of tenants together.
apiVersion: errand.dev/v1
kind: ErrandPolicy
metadata:
  name: tenant-backups
spec:
  selector:
    matchLabels: { errand.dev/set: nightly-backup }
  limit: 2
