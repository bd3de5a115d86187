# The symptoms table in docs/operations.md gives the cause and the remedy of each alert.
groups:
  - name: drover
    rules:
      - alert: DroverDown
        expr: up == 0 and on (job, instance) max_over_time(drover_build_info[1h])
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Drover at {{ $labels.instance }} does not answer scrapes."

      - alert: DroverRedisFailing
        expr: sum by (namespace, job) (rate(drover_redis_failures_total[2m])) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Connections to Redis keep failing in {{ $labels.job }}."

      - alert: DroverWritesFailing
        expr: sum by (namespace, job, route) (rate(drover_revocation_failures_total[2m])) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Writes to {{ $labels.route }} fail, because their gates cannot be revoked."

      - alert: DroverLoadsFailing
        expr: |
          sum by (namespace, job, route) (rate(drover_loads_total{outcome="failed"}[5m]))
          / sum by (namespace, job, route) (rate(drover_loads_total[5m])) > 0.05
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the loads of {{ $labels.route }} fail."

      - alert: DroverBreakerOpen
        expr: max by (namespace, job, source) (max_over_time(drover_source_breaker_open[1m])) == 1
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: "The breaker of source {{ $labels.source }} refuses loads."

      - alert: DroverReadsTimingOut
        expr: |
          sum by (namespace, job, route) (rate(drover_wait_timeouts_total[5m]))
          / sum by (namespace, job, route) (rate(drover_misses_total[5m])) > 0.01
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the misses of {{ $labels.route }} give up waiting."

      - alert: DroverLoadingUnlocked
        expr: sum by (namespace, job, route) (rate(drover_unlocked_loads_total[2m])) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Loads of {{ $labels.route }} run without a lease, and are not stored."

      - alert: DroverLosingLeases
        expr: |
          sum by (namespace, job, route) (rate(drover_lost_leases_total[5m]))
          / sum by (namespace, job, route) (rate(drover_loads_total[5m])) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the loads of {{ $labels.route }} lose their lease."

      - alert: DroverSheddingClients
        expr: |
          sum by (namespace, job) (
            increase(drover_clients_refused_total[10m]) + increase(drover_clients_closed_over_limit_total[10m])
          ) > 0
        labels: {severity: warning}
        annotations:
          summary: "Clients of {{ $labels.job }} were refused or closed at a limit."

      - alert: DroverMissedInvalidations
        expr: sum by (namespace, job, source) (increase(drover_source_invalidation_gaps_total[10m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "Changes in source {{ $labels.source }} may have been missed."

      - alert: DroverConfigRefused
        expr: drover_config_valid == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Drover at {{ $labels.instance }} refused its config file, and would not start with it."
