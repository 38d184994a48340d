# Rotates an application's database login without one failed login. Two roles take turns, so the old pods keep theirs
# until the last of them has gone. It needs rollouts.restart in Errand's chart, an administrator's login in the Secret
# `database`, and:
#   CREATE ROLE app_a IN ROLE app; CREATE ROLE app_b IN ROLE app;
# Every step is safe to repeat. After a failure, run: errand rerun RUN --failed
apiVersion: errand.dev/v1
kind: Errand
metadata:
  name: rotate-login
spec:
  triggers:
    once: {}
    schedule: { cron: ["H 4 1 * *"] }
  steps:
    # Stores the password before the database has it, so that no failure loses it.
    - name: choose
      outputs: [{ secret: api-login-next }]
      template:
        spec:
          containers:
            - name: choose
              image: postgres:17
              envFrom: [{ secretRef: { name: database } }]
              command:
                - sh
                - -ec
                - |
                  role=$(psql -tAc "SELECT min(rolname) FROM pg_roles WHERE rolname IN ('app_a', 'app_b') AND NOT rolcanlogin")
                  if [ -z "$role" ]; then
                    echo "Neither app_a nor app_b is free. Create them, or resume the rotation that failed" >&2
                    exit 1
                  fi
                  printf %s "$role" > "$ERRAND_OUTPUT/api-login-next/ROLE"
                  head -c 24 /dev/urandom | base64 | tr -d '\n' > "$ERRAND_OUTPUT/api-login-next/PASSWORD"
    - name: change
      outputs: [{ secret: api-login }]
      template:
        spec:
          containers:
            - name: change
              image: postgres:17
              envFrom: [{ secretRef: { name: database } }, { secretRef: { name: api-login-next } }]
              command:
                - sh
                - -ec
                - |
                  psql --set=ON_ERROR_STOP=1 --set=role="$ROLE" <<'SQL'
                  \getenv password PASSWORD
                  ALTER ROLE :"role" LOGIN PASSWORD :'password';
                  SQL
                  printf %s "$ROLE" > "$ERRAND_OUTPUT/api-login/PGUSER"
                  printf %s "$PASSWORD" > "$ERRAND_OUTPUT/api-login/PGPASSWORD"
    - name: restart
      restart: [{ kind: Deployment, name: api }]
    - name: revoke
      template:
        spec:
          containers:
            - name: revoke
              image: postgres:17
              envFrom: [{ secretRef: { name: database } }, { secretRef: { name: api-login-next } }]
              command:
                - sh
                - -ec
                - |
                  if [ "$ROLE" = app_a ]; then old=app_b; else old=app_a; fi
                  psql -c "ALTER ROLE $old NOLOGIN PASSWORD NULL"
---
# Stands for your application. It logs in again and again, with the login that it was started with.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: api
spec:
  selector:
    matchLabels: { app: api }
  template:
    metadata:
      labels: { app: api }
    spec:
      containers:
        - name: api
          image: postgres:17
          env:
            - { name: PGHOST, valueFrom: { secretKeyRef: { name: database, key: PGHOST } } }
            - { name: PGDATABASE, valueFrom: { secretKeyRef: { name: database, key: PGDATABASE } } }
          envFrom: [{ secretRef: { name: api-login } }]
          command: [sh, -c, "trap exit TERM; while true; do psql -tAc 'SELECT current_user'; sleep 0.2; done"]
