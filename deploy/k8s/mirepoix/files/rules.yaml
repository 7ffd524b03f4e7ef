# Each selector gains the release's labels when the chart is rendered.
- name: mirepoix.alerts
  rules:
    - alert: MirepoixGuardingLate
      expr: max by (namespace, handler) (mirepoix_lag_seconds{OURS, handler=~"guard|notify|gateway.readings|gateway.devices|gateway.topic..*"}) > 10
      for: 1m
      labels: {severity: critical}
      annotations:
        summary: "{{ $labels.handler }} is {{ $value | humanizeDuration }} behind, and so is every alert. Check Kafka, then add replicas."
    - alert: MirepoixAlertsSlow
      expr: histogram_quantile(0.95, sum by (namespace, stage, le) (rate(mirepoix_alert_delay_seconds_bucket{OURS, severity="critical"}[10m]))) > 10
      labels: {severity: warning}
      annotations:
        summary: "Critical alerts take {{ $value | humanizeDuration }} to be {{ $labels.stage }}."
    - alert: MirepoixNotificationsFailing
      expr: sum by (namespace, contact) (rate(mirepoix_notifications_total{OURS, outcome="failed"}[10m])) > 0 unless sum by (namespace, contact) (rate(mirepoix_notifications_total{OURS, outcome="sent"}[10m])) > 0
      for: 2m
      labels: {severity: critical}
      annotations:
        summary: "Nothing reaches the contact {{ $labels.contact }}."
    - alert: MirepoixSourceLost
      expr: max by (namespace, kind, source) (mirepoix_connector_connected{OURS}) == 0
      for: 5m
      labels: {severity: warning}
      annotations:
        summary: "The connector cannot read the {{ $labels.kind }} {{ $labels.source }}."
- name: mirepoix.work
  rules:
    - alert: MirepoixHistoryBehind
      expr: max by (namespace) (mirepoix_lag_seconds{OURS, handler="gateway.alerts"}) > 60
      for: 1m
      labels: {severity: critical}
      annotations:
        summary: Alerts go out, but are not stored and cannot be acknowledged. Check PostgreSQL.
    - alert: MirepoixShedding
      expr: sum by (namespace, handler) (rate(mirepoix_shed_total{OURS}[5m])) > 0
      for: 10m
      labels: {severity: warning}
      annotations:
        summary: "{{ $labels.handler }} drops what it cannot keep up with. Check Triton, then add replicas."
    - alert: MirepoixDeadLetters
      # A series begins with its first dead letter, which `increase` alone would miss.
      expr: sum by (namespace, handler) (increase(mirepoix_dead_letters_total{OURS}[15m]) > 0 or (mirepoix_dead_letters_total{OURS} > 0 unless mirepoix_dead_letters_total{OURS} offset 15m))
      labels: {severity: warning}
      annotations:
        summary: "{{ $labels.handler }} failed on some messages. `mirepoix dead-letters list` says why."
