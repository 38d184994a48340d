groups:
  - name: errand.operator
    rules:
      - alert: ErrandOperatorDown
        expr: absent(errand_leader == 1)
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: No Errand operator is leading, so nothing is being started.
          description: Check the operator's pods and log, and that Prometheus can scrape them.
      - alert: ErrandNotServing
        expr: max by (dialect, namespace) (errand_serving) == 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: The operator does not serve {{ $labels.dialect }} objects in namespace {{ $labels.namespace }}.
          description: A namespace, Role or CRD is missing, or an old operator is in the way. Search its log for "not serving".
      - alert: ErrandOperatorFailing
        expr: sum by (dialect) (rate(errand_reconcile_errors_total[5m])) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: The operator keeps failing to reconcile {{ $labels.dialect }} objects.
          description: Its log names the object and the error.
      - alert: ErrandApiErrors
        expr: >-
          sum(rate(errand_api_requests_total{code=~"0|429|5.."}[5m]))
          / sum(rate(errand_api_requests_total[5m])) > 0.1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: More than a tenth of the operator's requests to the API server fail.
          description: Runs start and finish late until this ends.
      - alert: ErrandNotificationsDropped
        expr: sum(increase(errand_notifications_total{result=~"delayed|dropped"}[1h])) > 0
        labels:
          severity: warning
        annotations:
          summary: A notification is late, or has been given up.
          description: Events with the reasons NotificationDelayed and NotificationFailed name the channel and the cause.
  - name: errand.work
    rules:
      - alert: ErrandOverdue
        expr: max by (kind, namespace, name) (errand_overdue) == 1
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }} has not succeeded within its overdueAfter."
          description: Run `errand why {{ $labels.name }} -n {{ $labels.namespace }}`.
      - alert: ErrandStalled
        expr: max by (kind, namespace, name) (errand_stalled) == 1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }} cannot go on without a change."
          description: Run `errand why {{ $labels.name }} -n {{ $labels.namespace }}`.
      - alert: ErrandRunFailed
        expr: >-
          max by (kind, namespace, name) (errand_last_run_failed) == 1
          unless max by (kind, namespace, name) (errand_stalled) == 1
        labels:
          severity: warning
        annotations:
          summary: The latest run of {{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }} failed.
          description: Run `errand logs {{ $labels.name }} -n {{ $labels.namespace }}`.
      - alert: ErrandSlotsMissed
        expr: >-
          max by (kind, namespace, name) (errand_missed_slots)
          > max by (kind, namespace, name) (min_over_time(errand_missed_slots[1d]))
        labels:
          severity: info
        annotations:
          summary: "{{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }} has missed a scheduled run in the last day."
          description: The operator was down for longer than catchUp covers, or earlier runs were still waiting.
      - alert: ErrandPoliciesUnreadable
        expr: min(errand_policies_readable) == 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: The operator cannot read ErrandPolicies, so it applies the last that it read, or holds all runs.
          description: Its log says which right is missing, under "cannot watch".
      - alert: ErrandArchiveBehind
        expr: max(errand_archive_backlog) > 0 unless sum(increase(errand_archive_runs_total{result="stored"}[10m])) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: Finished runs wait for the archive, and none is being stored.
          description: The operator's log says why, under "cannot archive". Runs go on, and their pruning waits.
      - alert: ErrandArchiveDropped
        expr: sum(increase(errand_archive_runs_total{result="dropped"}[1h])) > 0
        labels:
          severity: warning
        annotations:
          summary: A finished run was gone before it could be archived.
          description: The operator's log names it, under "run dropped from the archive".
