apiVersion: apps/v1
kind: Deployment
metadata:
  name: app
spec:
  progressDeadlineSeconds: {{ .Values.progressDeadlineSeconds }}
  # The old pods serve for as long as the new ones are held.
  strategy:
    rollingUpdate: {maxUnavailable: 0}
  selector:
    matchLabels: {app: app}
  template:
    metadata:
      labels: {app: app, version: {{ quote .Values.version }}}
    spec:
      # Errand removes this once the migration's key has succeeded.
      schedulingGates:
        - name: migrate.errand.dev/{{ .Values.version }}
      containers:
        - name: app
          image: {{ quote .Values.image }}
          command: [sh, -c, "trap exit TERM; sleep 1000000 & wait"]
