# promtool test rules deploy/alerts_test.yml
rule_files: [alerts.yml]
tests:
  - name: nothing fires on a healthy node
    interval: 1m
    input_series:
      - {series: 'up{job="tartan",instance="a"}', values: 1x60}
      - {series: 'tartan_regions{job="tartan",instance="a",state="healthy"}', values: 9x60}
      - {series: 'tartan_regions{job="tartan",instance="a",state="under_replicated"}', values: 0x40 9x5 0x15} # a restart
      - {series: 'tartan_regions{job="tartan",instance="a",state="unavailable"}', values: 0x60}
      - {series: 'tartan_disk_size_bytes{job="tartan",instance="a"}', values: 100x60}
      - {series: 'tartan_disk_free_bytes{job="tartan",instance="a"}', values: 50x60}
      - {series: 'tartan_disk_reserve_bytes{job="tartan",instance="a"}', values: 1x60}
      - {series: 'tartan_certificate_expiry_timestamp_seconds{job="tartan",instance="a"}', values: 9000000x60}
      - {series: 'tartan_reload_failed{job="tartan",instance="a"}', values: 0x60}
      - {series: 'tartan_damaged_replicas{job="tartan",instance="a"}', values: 0x40 1x5 0x15} # a repair
      - {series: 'tartan_requests_total{job="tartan",instance="a",call="getRow",code="not_found"}', values: 0+100x60}
      - {series: 'tartan_write_stalls_total{job="tartan",instance="a"}', values: 7x60}
    promql_expr_test:
      - {expr: 'count(ALERTS{alertstate="firing"})', eval_time: 45m, exp_samples: []}
  - name: all eleven fire when everything is wrong
    interval: 1m
    input_series:
      - {series: 'up{job="tartan",instance="a"}', values: 0x60}
      - {series: 'tartan_regions{job="tartan",instance="a",state="under_replicated"}', values: 9x60}
      - {series: 'tartan_regions{job="tartan",instance="a",state="unavailable"}', values: 1x60}
      - {series: 'tartan_disk_size_bytes{job="tartan",instance="a"}', values: 100x60}
      - {series: 'tartan_disk_free_bytes{job="tartan",instance="a"}', values: 1x60}
      - {series: 'tartan_disk_reserve_bytes{job="tartan",instance="a"}', values: 2x60}
      - {series: 'tartan_certificate_expiry_timestamp_seconds{job="tartan",instance="a"}', values: 90000x60}
      - {series: 'tartan_reload_failed{job="tartan",instance="a"}', values: 1x60}
      - {series: 'tartan_damaged_replicas{job="tartan",instance="a"}', values: 1x60}
      - {series: 'tartan_requests_total{job="tartan",instance="a",call="getRow",code="unavailable"}', values: 0+100x60}
      - {series: 'tartan_write_stalls_total{job="tartan",instance="a"}', values: 0+5x60}
    promql_expr_test:
      - {expr: 'count(ALERTS{alertstate="firing"})', eval_time: 45m, exp_samples: [{labels: '{}', value: 11}]}
