# docs/operations.md gives the remedy for each. The jobs are named postern-gateway and postern-core.
groups:
  - name: postern
    rules:
      - alert: PosternReplicaDown
        expr: up{job=~"postern-.*"} == 0
        for: 2m
        labels: { severity: warning }
        annotations: { summary: 'A replica does not answer Prometheus' }
      - alert: PosternNoGateway
        expr: absent(up{job="postern-gateway"} == 1)
        for: 1m
        labels: { severity: critical }
        annotations: { summary: 'No gateway is running' }
      - alert: PosternCoreUnreachable
        expr: postern_core_up == 0
        for: 1m
        labels: { severity: critical }
        annotations: { summary: 'A gateway cannot reach any core' }
      - alert: PosternDatabaseDown
        expr: postern_database_up == 0
        for: 1m
        labels: { severity: critical }
        annotations: { summary: 'A core cannot reach PostgreSQL, or finds it read-only' }
      - alert: PosternRedisDown
        expr: postern_redis_up == 0
        for: 2m
        labels: { severity: warning }
        annotations: { summary: 'A replica cannot reach Redis' }
      - alert: PosternFallbackInUse
        expr: postern_fallback_active == 1 and on (instance, purpose) rate(postern_fallback_uses_total[5m]) > 0
        for: 2m
        labels: { severity: warning }
        annotations: { summary: 'A gateway does without Redis for {{ $labels.purpose }}' }
      - alert: PosternAuditBacklog
        expr: max(postern_audit_backlog_age_seconds) > 60
        for: 2m
        labels: { severity: critical }
        annotations: { summary: 'Audit events wait over a minute to be stored' }
      - alert: PosternUnauditedCalls
        expr: increase(postern_unaudited_calls_total[10m]) > 0
        labels: { severity: critical }
        annotations: { summary: 'Results were withheld because their calls could not be audited' }
      - alert: PosternAuditEventsRejected
        expr: increase(postern_audit_events_rejected_total[1h]) > 0
        labels: { severity: warning }
        annotations: { summary: 'PostgreSQL refused an audit event as it was' }
      - alert: PosternWritesInDoubt
        expr: increase(postern_core_call_failures_total{result="outcome_unknown"}[10m]) > 0
        labels: { severity: warning }
        annotations: { summary: 'A core stopped answering during a write' }
      - alert: PosternOverloaded
        expr: rate(postern_overloaded_requests_total{scope="gateway"}[5m]) > 0
        for: 5m
        labels: { severity: warning }
        annotations: { summary: 'A gateway is full and refuses requests' }
      - alert: PosternSlowCalls
        expr: histogram_quantile(0.9, sum by (le) (rate(postern_tool_call_duration_seconds_bucket[5m]))) > 1
        for: 10m
        labels: { severity: warning }
        annotations: { summary: 'One call in ten takes over a second' }
      - alert: PosternPoolWaits
        expr: histogram_quantile(0.99, sum by (le, instance) (rate(postern_database_pool_wait_seconds_bucket[5m]))) > 0.5
        for: 5m
        labels: { severity: warning }
        annotations: { summary: 'Calls wait for PostgreSQL connections' }
      - alert: PosternEventLoopLag
        expr: nodejs_eventloop_lag_p99_seconds{job=~"postern-.*"} > 0.2
        for: 5m
        labels: { severity: warning }
        annotations: { summary: 'A replica is short of CPU' }
      - alert: PosternReloadFailed
        expr: increase(postern_app_reloads_total{outcome="failed"}[15m]) > 0
        labels: { severity: warning }
        annotations: { summary: 'A core refused a changed app file' }
      - alert: PosternHousekeepingFails
        expr: increase(postern_housekeeping_failures_total[30m]) > 10
        labels: { severity: warning }
        annotations: { summary: 'The housekeeping task {{ $labels.task }} keeps failing' }
      - alert: PosternApprovalsLate
        expr: max by (job) (postern_approvals_late) > 0
        for: 1m
        labels: { severity: warning }
        annotations: { summary: 'Requests for approval have used over half of their time' }
      - alert: PosternApprovalMailFails
        expr: increase(postern_approval_mails_total{outcome="failed"}[30m]) > 0
        labels: { severity: warning }
        annotations: { summary: 'Approvers are not getting their mail' }
