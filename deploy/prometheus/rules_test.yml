# promtool test rules rules_test.yml
rule_files: [recording.yml, alerts.yml]
evaluation_interval: 1m

tests:
  - name: the identity join, utilisation by node, and health quantiles
    interval: 1m
    input_series:
      - {series: 'walkdown_rank_info{hostname="a",gpu_uuid="G0",slurm_job_id="7",rank="0",pid="1",ibdev="mlx5_0",switch="leaf",port="swp1"}', values: 1x2}
      - {series: 'walkdown_gpu_utilization_ratio{hostname="a",gpu_uuid="G0",gpu="0",slurm_job_id="7",rank="0"}', values: 0.75x2}
      - {series: 'walkdown_gpu_utilization_ratio{hostname="a",gpu_uuid="G1",gpu="1"}', values: 0.25x2}
      - {series: 'walkdown_gpu_health_score{hostname="a",gpu_uuid="G0"}', values: 100x2}
      - {series: 'walkdown_gpu_health_score{hostname="a",gpu_uuid="G1"}', values: 0x2}
    promql_expr_test:
      - expr: walkdown:rank_gpu_utilization:ratio
        eval_time: 1m
        exp_samples:
          - {labels: 'walkdown:rank_gpu_utilization:ratio{hostname="a",gpu_uuid="G0",slurm_job_id="7",rank="0",ibdev="mlx5_0",switch="leaf",port="swp1"}', value: 0.75}
      - expr: walkdown:node_gpu_utilization:ratio
        eval_time: 1m
        exp_samples: [{labels: 'walkdown:node_gpu_utilization:ratio{hostname="a"}', value: 0.5}]
      - expr: walkdown:host_job:info
        eval_time: 1m
        exp_samples: [{labels: 'walkdown:host_job:info{hostname="a",host="a",slurm_job_id="7"}', value: 1}]
      - expr: walkdown:fleet_gpu_health:score
        eval_time: 1m
        exp_samples:
          - {labels: 'walkdown:fleet_gpu_health:score{quantile="0"}', value: 0}
          - {labels: 'walkdown:fleet_gpu_health:score{quantile="0.01"}', value: 1}
          - {labels: 'walkdown:fleet_gpu_health:score{quantile="0.1"}', value: 10}
          - {labels: 'walkdown:fleet_gpu_health:score{quantile="0.5"}', value: 50}

  - name: a saturated NVLink alerts, and a burst does not
    interval: 1m
    input_series:
      - {series: 'walkdown_nvlink_utilization_ratio{hostname="a",gpu_uuid="G0",gpu="0",nvlink_id="3",pod="test-0",ci_job_id="88"}', values: 0.95x6}
      - {series: 'walkdown_nvlink_utilization_ratio{hostname="a",gpu_uuid="G1",gpu="1",nvlink_id="3"}', values: 0.2 0.2 0.2 0.2 1 0.2 0.2}
    alert_rule_test:
      - alertname: NvlinkSaturated
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, hostname: a, gpu_uuid: G0, gpu: "0", pod: test-0, ci_job_id: "88"}
            exp_annotations: {summary: An NVLink of GPU 0 in a is at 95% of its speed., job: test-0, run: "88"}

  - name: a disk that slows alerts, and one that was always slow does not
    interval: 1m
    input_series:
      - {series: 'walkdown_storage_latency_seconds_bucket{hostname="a",storage_device="fast",operation="read",le="0.001"}', values: 0+100x40 4000x20}
      - {series: 'walkdown_storage_latency_seconds_bucket{hostname="a",storage_device="fast",operation="read",le="0.101"}', values: 0+100x61}
      - {series: 'walkdown_storage_latency_seconds_bucket{hostname="a",storage_device="fast",operation="read",le="+Inf"}', values: 0+100x61}
      - {series: 'walkdown_storage_process_latency_seconds_bucket{hostname="a",storage_device="fast",operation="read",slurm_job_id="7",test_run_id="r1",le="0.001"}', values: 0+100x40 4000x20}
      - {series: 'walkdown_storage_process_latency_seconds_bucket{hostname="a",storage_device="fast",operation="read",slurm_job_id="7",test_run_id="r1",le="0.101"}', values: 0+100x61}
      - {series: 'walkdown_storage_process_latency_seconds_bucket{hostname="a",storage_device="fast",operation="read",slurm_job_id="7",test_run_id="r1",le="+Inf"}', values: 0+100x61}
      - {series: 'walkdown_storage_latency_seconds_bucket{hostname="a",storage_device="slow",operation="read",le="0.101"}', values: 0+100x61}
      - {series: 'walkdown_storage_latency_seconds_bucket{hostname="a",storage_device="slow",operation="read",le="+Inf"}', values: 0+100x61}
    alert_rule_test:
      - {alertname: StorageLatencyAboveBaseline, eval_time: 39m, exp_alerts: []}
      - alertname: StorageLatencyAboveBaseline
        eval_time: 55m
        exp_alerts:
          - exp_labels: {severity: warning, hostname: a, storage_device: fast, slurm_job_id: "7", test_run_id: r1}
            exp_annotations: {summary: "p99 of reads from fast in a is 100ms, over three times its baseline.", job: "7", run: r1}

  - name: an ECC error that ends its job names that job, and an old count does not alert
    interval: 1m
    input_series:
      - {series: 'walkdown_gpu_utilization_ratio{hostname="a",gpu_uuid="G0",gpu="0",slurm_job_id="7",ci_job_id="88"}', values: 1x4 stale}
      - {series: 'walkdown_gpu_ecc_uncorrectable_errors_total{hostname="a",gpu_uuid="G0",gpu="0",slurm_job_id="7",ci_job_id="88"}', values: 0x4 stale}
      - {series: 'walkdown_gpu_ecc_uncorrectable_errors_total{hostname="a",gpu_uuid="G0",gpu="0"}', values: _x5 1x5}
      - {series: 'walkdown_gpu_ecc_uncorrectable_errors_total{hostname="a",gpu_uuid="G1",gpu="1"}', values: 3x10}
      - {series: 'walkdown_gpu_ecc_uncorrectable_errors_total{hostname="b",gpu_uuid="G2",gpu="0"}', values: 0x4 1x5}
    alert_rule_test:
      - alertname: GpuEccErrors
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: critical, hostname: a, gpu_uuid: G0, gpu: "0", slurm_job_id: "7", ci_job_id: "88"}
            exp_annotations: {summary: GPU 0 in a has new uncorrectable memory errors., job: "7", run: "88"}
          - exp_labels: {severity: critical, hostname: b, gpu_uuid: G2, gpu: "0"}
            exp_annotations: {summary: GPU 0 in b has new uncorrectable memory errors., job: none, run: none}

  - name: a clock alerts beyond its own limit, in either direction
    interval: 1m
    input_series:
      - {series: 'walkdown_gpu_tenant_info{hostname="a",gpu_uuid="G0",job_id="train"}', values: 1x10}
      - {series: 'walkdown_clock_offset_seconds{hostname="a"}', values: -0.05x10}
      - {series: 'walkdown_clock_offset_limit_seconds{hostname="a"}', values: 0.01x10}
      - {series: 'walkdown_clock_offset_seconds{hostname="b"}', values: 0.05x10}
      - {series: 'walkdown_clock_offset_limit_seconds{hostname="b"}', values: 0.1x10}
    alert_rule_test:
      - alertname: ClockDrift
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: warning, hostname: a, host: a, job_id: train}
            exp_annotations: {summary: The clock of a is off by 50ms., job: train, run: none}

  - name: a host that falls silent alerts with the job that it ran
    interval: 1m
    input_series:
      - {series: 'walkdown_gpu_utilization_ratio{hostname="a.example",gpu_uuid="G0",slurm_job_id="7"}', values: 1x2 stale}
      - {series: 'walkdown_host_covered{host="a"}', values: 1x3 0x10}
      - {series: 'walkdown_host_covered{host="b"}', values: 1x14}
      - {series: walkdown_hosts_expected, values: 2x14 stale}
    alert_rule_test:
      - alertname: CoverageLost
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning, host: a, hostname: a.example, slurm_job_id: "7"}
            exp_annotations: {summary: "No GPU telemetry arrives from a, so its faults would go unseen.", job: "7", run: none}
      - {alertname: CoverageUnknown, eval_time: 12m, exp_alerts: []}
      - alertname: CoverageUnknown
        eval_time: 22m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "Prometheus gets no metrics from walkdown serve, so a loss of coverage would go unseen."}

  - name: remediation alerts only once it is armed
    interval: 1m
    input_series:
      - {series: walkdown_remediation_stage, values: 0x19 1x20}
      - {series: walkdown_remediation_paused, values: 1x40}
      - {series: 'walkdown_remediation_breaker_tripped{mode="dry-run"}', values: 1x40}
      - {series: 'walkdown_remediation_breaker_tripped{mode="armed"}', values: 0x29 1x10}
    alert_rule_test:
      - {alertname: RemediationBreakerTripped, eval_time: 19m, exp_alerts: []}
      - {alertname: RemediationPaused, eval_time: 19m, exp_alerts: []}
      - alertname: RemediationBreakerTripped
        eval_time: 38m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "Too many nodes are out of service, so faulty ones stay in. See walkdown remediate status."}
      - alertname: RemediationPaused
        eval_time: 38m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: Remediation is armed and stands still. See walkdown remediate status.}
