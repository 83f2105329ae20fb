# Prometheus rules. They expect each cluster to be a job whose name starts with "tartan". Every node reports the whole
# cluster's regions and members, so those alerts take the worst view, and fire once for the job.
groups:
  - name: tartan
    rules:
      - alert: TartanRegionsUnavailable
        expr: max by (job) (tartan_regions{state="unavailable"}) > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} regions have lost their majority, as some node sees it. Run tartan status, and bring the dead nodes back."
      - alert: TartanRegionsUnderReplicated
        expr: max by (job) (tartan_regions{state="under_replicated"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} regions are short of a copy. Bring the dead node back, or add one."
      - alert: TartanNodeDown
        expr: up{job=~"tartan.*"} == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot be scraped."
      - alert: TartanAllNodesDown
        expr: max by (job) (up{job=~"tartan.*"}) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "No node of {{ $labels.job }} can be scraped."
      - alert: TartanDiskFull
        expr: tartan_disk_free_bytes < tartan_disk_reserve_bytes
        labels: {severity: critical}
        annotations:
          summary: "The disk of {{ $labels.instance }} is full, so it refuses writes. Free some space."
      - alert: TartanDiskFilling
        expr: tartan_disk_free_bytes - tartan_disk_reserve_bytes < 0.15 * tartan_disk_size_bytes
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has under 15% of its disk left for data."
      - alert: TartanReplicaDamaged
        expr: tartan_damaged_replicas > 0
        for: 10m # a cluster rebuilds one by itself
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has a damaged replica that has not been rebuilt. Its log names the file and the keys."
      - alert: TartanCertificateExpiring
        expr: tartan_certificate_expiry_timestamp_seconds - time() < 14 * 86400
        labels: {severity: warning}
        annotations:
          summary: "The certificate of {{ $labels.instance }} has under 14 days left. Renew it, and send SIGHUP."
      - alert: TartanReloadFailed
        expr: tartan_reload_failed == 1
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} could not reload its tokens or certificate, and would not start with them. Its log says why."
      - alert: TartanRequestsFailing
        expr: >
          sum by (job) (rate(tartan_requests_total{call!="readiness",code=~"internal|corrupt|unavailable|outcome_unknown|busy"}[5m]))
          > 0.01 * sum by (job) (rate(tartan_requests_total[5m]))
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Over 1% of the requests to {{ $labels.job }} fail through no fault of their own."
      - alert: TartanWritesStalling
        expr: rate(tartan_write_stalls_total[5m]) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "Writes to {{ $labels.instance }} keep waiting for flushes or compactions. Its disk or its cores limit the load."
