# Plans a change, and applies it once someone else has approved that very plan. It needs the admission policy.
#   errand run infra      then, as another user:  errand approve RUN
apiVersion: errand.dev/v1
kind: Errand
metadata:
  name: infra
spec:
  workspace: { size: 1Gi }
  steps:
    - name: plan
      results: [SUMMARY, CHECKSUM]
      script:
        runtime: shell
        source: |
          cd "$ERRAND_WORKSPACE"
          echo "add bucket logs" > plan
          echo "1 to add, 0 to destroy" > "$ERRAND_RESULT/SUMMARY"
          sha256sum plan > "$ERRAND_RESULT/CHECKSUM"
    - name: apply
      approval: { expiresAfter: 4h }
      script:
        runtime: shell
        # An approval covers results but not the workspace, so the plan is checked against one.
        source: |
          cd "$ERRAND_WORKSPACE"
          echo "$CHECKSUM" | sha256sum -c - || exit 1
          echo "Applied: $(cat plan)"
