# Migrates each database through one shared Errand. It fails on billing: remove that line, apply again, and resume.
#   errand run migrate-all --logs      then:  errand rerun RUN --failed --logs
apiVersion: errand.dev/v1
kind: Errand
metadata:
  name: migrate
spec:
  parameters:
    - { name: DB, required: true, pattern: "^[a-z]+$" }
  concurrency: { policy: Allow, locks: ["db-$(DB)"] }
  retry: { maxAttempts: 1 }
  script:
    runtime: shell
    source: |
      if [ "$DB" = billing ]; then echo "billing is read-only"; exit 1; fi
      echo "Migrated $DB"
---
apiVersion: errand.dev/v1
kind: Errand
metadata:
  name: migrate-all
spec:
  steps:
    - name: list
      results: [DATABASES]
      script:
        runtime: shell
        source: printf 'orders\nbilling\nusers\n' > "$ERRAND_RESULT/DATABASES"
    - name: migrate
      parallel: { keysFrom: DATABASES, failFast: false }
      errand: { name: migrate, parameters: { DB: $(ERRAND_KEY) } }
