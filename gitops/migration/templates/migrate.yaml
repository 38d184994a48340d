apiVersion: errand.dev/v1
kind: Errand
metadata:
  name: migrate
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
