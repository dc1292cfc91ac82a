# Symptoms, for those who alert from Prometheus. They need recording.yml. See docs/grafana.md.
# "A * on (...) group_right () JOBS or on (...) A" gives one alert for each job there, or one without a job.
groups:
  - name: walkdown-alerts
    rules:
      - alert: NvlinkSaturated
        expr: |
          max by (hostname, gpu_uuid, gpu, job_id, slurm_job_id, ci_job_id, test_run_id, pod) (
            avg_over_time(walkdown_nvlink_utilization_ratio[1m])) > 0.9
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: An NVLink of GPU {{ $labels.gpu }} in {{ $labels.hostname }} is at {{ $value | humanizePercentage }} of its speed.
          job: &job '{{ or $labels.job_id $labels.slurm_job_id $labels.pod $labels.ci_job_id "none" }}'
          run: &run '{{ or $labels.ci_job_id $labels.test_run_id "none" }}'

      # The buckets double in width, so a factor of two can be a move of one bucket.
      - alert: StorageLatencyAboveBaseline
        expr: |
          (walkdown:job_read_latency_seconds:p99 or on (hostname, storage_device) walkdown:disk_read_latency_seconds:p99) > 0.002
          > on (hostname, storage_device) group_left () 3 * walkdown:disk_read_latency_seconds:p99_baseline
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: p99 of reads from {{ $labels.storage_device }} in {{ $labels.hostname }} is {{ $value | humanizeDuration }}, over three times its baseline.
          job: *job
          run: *run

      # The error may have ended the job, so the GPU's recent jobs count too.
      - alert: GpuEccErrors
        expr: |
          (increase(walkdown:gpu_ecc_uncorrectable_errors:total[10m]) > 0)
            * on (hostname, gpu_uuid) group_right (gpu) max_over_time(walkdown:gpu_job:info[12m])
          or on (hostname, gpu_uuid) (increase(walkdown:gpu_ecc_uncorrectable_errors:total[10m]) > 0)
        labels: {severity: critical}
        annotations:
          summary: GPU {{ $labels.gpu }} in {{ $labels.hostname }} has new uncorrectable memory errors.
          job: *job
          run: *run

      - alert: ClockDrift
        expr: |
          max by (hostname) (abs(walkdown_clock_offset_seconds) > walkdown_clock_offset_limit_seconds)
            * on (hostname) group_right () walkdown:host_job:info
          or on (hostname) max by (hostname) (abs(walkdown_clock_offset_seconds) > walkdown_clock_offset_limit_seconds)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The clock of {{ $labels.hostname }} is off by {{ $value | humanizeDuration }}.
          job: *job
          run: *run

      # The server knows which hosts have left on purpose. The jobs are those last seen on the host.
      - alert: CoverageLost
        expr: |
          (max by (host) (walkdown_host_covered) == 0) * on (host) group_right () max_over_time(walkdown:host_job:info[30m])
          or on (host) (max by (host) (walkdown_host_covered) == 0)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: No GPU telemetry arrives from {{ $labels.host }}, so its faults would go unseen.
          job: *job
          run: *run

      - alert: CoverageUnknown
        expr: absent(walkdown_hosts_expected)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Prometheus gets no metrics from walkdown serve, so a loss of coverage would go unseen.

      - alert: RemediationBreakerTripped
        expr: max(walkdown_remediation_breaker_tripped{mode="armed"}) == 1
        labels: {severity: critical}
        annotations:
          summary: Too many nodes are out of service, so faulty ones stay in. See walkdown remediate status.

      - alert: RemediationPaused
        expr: max(walkdown_remediation_paused == 1 and walkdown_remediation_stage > 0)
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Remediation is armed and stands still. See walkdown remediate status.
