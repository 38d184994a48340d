apiVersion: errand.dev/v1
kind: Errand
metadata:
  name: migrate
  annotations:
    argocd.argoproj.io/sync-wave: "-1"
spec:
  triggers:
    once: {key: {{ quote .Values.version }}}
  template:
    spec:
      containers:
        - name: migrate
          image: {{ quote .Values.image }}
          command: [sh, -ec]
          args:
            - |
              {{- .Values.migrate | nindent 14 }}
