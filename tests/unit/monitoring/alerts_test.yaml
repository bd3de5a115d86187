# Each alert has a series that must fire it, and one with a passing or minor fault that must not.
rule_files:
  - ../../../docker/monitoring/alerts.yaml

tests:
  - name: a Drover that stops answering, but no other target
    interval: 30s
    input_series:
      - {series: 'up{job="shop", instance="a"}', values: 1 1 0x40}
      - {series: 'drover_build_info{job="shop", instance="a"}', values: 1 1 stale}
      - {series: 'up{job="shop", instance="b"}', values: 1x42}
      - {series: 'drover_build_info{job="shop", instance="b"}', values: 1x42}
      - {series: 'up{job="other", instance="c"}', values: 0x42}
    alert_rule_test:
      - {eval_time: 4m, alertname: DroverDown}
      - eval_time: 15m
        alertname: DroverDown
        exp_alerts:
          - exp_labels: {severity: critical, job: shop, instance: a}
            exp_annotations: {summary: Drover at a does not answer scrapes.}

  - name: Redis failing for minutes, but not one failover
    interval: 30s
    input_series:
      - {series: 'drover_redis_failures_total{job="a"}', values: 0+1x40}
      - {series: 'drover_redis_failures_total{job="b"}', values: 0 0 0 0 9x36}
    alert_rule_test:
      - eval_time: 7m
        alertname: DroverRedisFailing
        exp_alerts:
          - exp_labels: {severity: critical, job: a}
            exp_annotations: {summary: "Connections to Redis keep failing in a."}

  - name: revocations failing for minutes
    interval: 30s
    input_series:
      - {series: 'drover_revocation_failures_total{route="a"}', values: 0+1x40}
      - {series: 'drover_revocation_failures_total{route="b"}', values: 0 0 0 0 9x36}
    alert_rule_test:
      - eval_time: 7m
        alertname: DroverWritesFailing
        exp_alerts:
          - exp_labels: {severity: critical, route: a}
            exp_annotations: {summary: "Writes to a fail, because their gates cannot be revoked."}

  - name: failed loads, but not absent rows
    interval: 30s
    input_series:
      - {series: 'drover_loads_total{route="a", outcome="failed"}', values: 0+10x40}
      - {series: 'drover_loads_total{route="a", outcome="found"}', values: 0+90x40}
      - {series: 'drover_loads_total{route="b", outcome="failed"}', values: 0+1x40}
      - {series: 'drover_loads_total{route="b", outcome="not_found"}', values: 0+99x40}
      - {series: 'drover_loads_total{route="idle", outcome="failed"}', values: 5x40}
    alert_rule_test:
      - eval_time: 7m
        alertname: DroverLoadsFailing
        exp_alerts:
          - exp_labels: {severity: critical, route: a}
            exp_annotations: {summary: "10% of the loads of a fail."}

  - name: a breaker that keeps opening, but not one that recovered
    interval: 30s
    input_series:
      - {series: 'drover_source_breaker_open{source="a"}', values: 1 0 1 0 1 0 1 0 1 0 1}
      - {series: 'drover_source_breaker_open{source="b"}', values: 0 1 1 0x7}
    alert_rule_test:
      - eval_time: 5m
        alertname: DroverBreakerOpen
        exp_alerts:
          - exp_labels: {severity: critical, source: a}
            exp_annotations: {summary: "The breaker of source a refuses loads."}

  - name: many waits timing out
    interval: 30s
    input_series:
      - {series: 'drover_wait_timeouts_total{route="a"}', values: 0+50x40}
      - {series: 'drover_wait_timeouts_total{route="b"}', values: 0+1x40}
      - {series: 'drover_misses_total{route="a"}', values: 0+1000x40}
      - {series: 'drover_misses_total{route="b"}', values: 0+1000x40}
    alert_rule_test:
      - eval_time: 7m
        alertname: DroverReadsTimingOut
        exp_alerts:
          - exp_labels: {severity: warning, route: a}
            exp_annotations: {summary: "5% of the misses of a give up waiting."}

  - name: loads without a lease for minutes
    interval: 30s
    input_series:
      - {series: 'drover_unlocked_loads_total{route="a"}', values: 0+1x40}
      - {series: 'drover_unlocked_loads_total{route="b"}', values: 0 0 0 0 9x36}
    alert_rule_test:
      - eval_time: 7m
        alertname: DroverLoadingUnlocked
        exp_alerts:
          - exp_labels: {severity: warning, route: a}
            exp_annotations: {summary: "Loads of a run without a lease, and are not stored."}

  - name: many lost leases
    interval: 30s
    input_series:
      - {series: 'drover_lost_leases_total{route="a"}', values: 0+50x40}
      - {series: 'drover_lost_leases_total{route="b"}', values: 0+5x40}
      - {series: 'drover_loads_total{route="a"}', values: 0+100x40}
      - {series: 'drover_loads_total{route="b"}', values: 0+100x40}
    alert_rule_test:
      - eval_time: 12m
        alertname: DroverLosingLeases
        exp_alerts:
          - exp_labels: {severity: warning, route: a}
            exp_annotations: {summary: "50% of the loads of a lose their lease."}

  - name: a client closed lately, but not one refused long ago
    interval: 30s
    input_series:
      - {series: 'drover_clients_closed_over_limit_total{job="a"}', values: 0x30 1x10}
      - {series: 'drover_clients_closed_over_limit_total{job="b"}', values: 0x40}
      - {series: 'drover_clients_refused_total{job="a"}', values: 0x40}
      - {series: 'drover_clients_refused_total{job="b"}', values: 0 1x39}
    alert_rule_test:
      - eval_time: 18m
        alertname: DroverSheddingClients
        exp_alerts:
          - exp_labels: {severity: warning, job: a}
            exp_annotations: {summary: "Clients of a were refused or closed at a limit."}

  - name: a recent gap in notifications
    interval: 30s
    input_series:
      - {series: 'drover_source_invalidation_gaps_total{source="a"}', values: 0x30 1x10}
      - {series: 'drover_source_invalidation_gaps_total{source="b"}', values: 0 1x39}
    alert_rule_test:
      - eval_time: 18m
        alertname: DroverMissedInvalidations
        exp_alerts:
          - exp_labels: {severity: warning, source: a}
            exp_annotations: {summary: "Changes in source a may have been missed."}

  - name: a config that stays refused, but not one that was mended
    interval: 30s
    input_series:
      - {series: 'drover_config_valid{instance="a"}', values: 1 0x40}
      - {series: 'drover_config_valid{instance="b"}', values: 1 0 0 1x40}
    alert_rule_test:
      - eval_time: 7m
        alertname: DroverConfigRefused
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: "Drover at a refused its config file, and would not start with it."}
