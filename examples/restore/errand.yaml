# A restore that needs a second person, and a token that nobody can read afterwards. ask.mjs starts it.
apiVersion: errand.dev/v1
kind: Errand
metadata:
  name: restore
spec:
  approval: { count: 1, expiresAfter: 4h }
  parameters:
    - { name: BACKUP, type: date, required: true, description: The day to go back to }
    - { name: TOKEN, type: secret, required: true, description: For the backup store }
  results: [ROWS]
  template:
    spec:
      containers:
        - name: restore
          image: busybox:1.35
          command: [sh, -ec]
          args:
            - |
              echo "Restoring the backup of $BACKUP, with a token of ${#TOKEN} characters"
              echo 1042 > "$ERRAND_RESULT/ROWS"
