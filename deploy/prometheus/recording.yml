# For the metrics of `walkdown agent`, or their copies from exporters.yml. alerts.yml and the dashboards need these. See docs/grafana.md.
groups:
  - name: walkdown-recording
    rules:
      # The identity join: each rank with its job, GPU, NIC and switch port.
      - record: walkdown:rank_path:info
        expr: max by (hostname, job_id, slurm_job_id, ci_job_id, pod, rank, gpu_uuid, ibdev, netdev, switch, port) (walkdown_rank_info)

      # A GPU's series carry the labels of its job, and so end with it. These last as long as the GPU.
      - record: walkdown:gpu_utilization:ratio
        expr: max by (hostname, gpu_uuid, gpu) (walkdown_gpu_utilization_ratio)
      - record: walkdown:gpu_ecc_uncorrectable_errors:total
        expr: max by (hostname, gpu_uuid, gpu) (walkdown_gpu_ecc_uncorrectable_errors_total)

      - record: walkdown:rank_gpu_utilization:ratio
        expr: walkdown:gpu_utilization:ratio * on (hostname, gpu_uuid) group_right () walkdown:rank_path:info
      - record: walkdown:node_gpu_utilization:ratio
        expr: avg by (hostname) (walkdown:gpu_utilization:ratio)

      # Who works where. `host` is the name by which `walkdown serve` knows the host.
      - record: walkdown:gpu_job:info
        expr: |
          group by (hostname, gpu_uuid, job_id, slurm_job_id, ci_job_id, test_run_id, pod) (
            (walkdown_gpu_tenant_info or walkdown_gpu_utilization_ratio)
            unless {__name__=~"walkdown_gpu_tenant_info|walkdown_gpu_utilization_ratio", job_id="", slurm_job_id="", ci_job_id="", pod=""}
          )
      - record: walkdown:host_job:info
        expr: label_replace(group without (gpu_uuid) (walkdown:gpu_job:info), "host", "$1", "hostname", "([^.]*).*")

      # The score is 100 for a healthy GPU, so trouble shows in the low quantiles.
      - record: walkdown:fleet_gpu_health:score
        expr: min(walkdown_gpu_health_score)
        labels: {quantile: "0"}
      - record: walkdown:fleet_gpu_health:score
        expr: quantile(0.01, walkdown_gpu_health_score)
        labels: {quantile: "0.01"}
      - record: walkdown:fleet_gpu_health:score
        expr: quantile(0.1, walkdown_gpu_health_score)
        labels: {quantile: "0.1"}
      - record: walkdown:fleet_gpu_health:score
        expr: quantile(0.5, walkdown_gpu_health_score)
        labels: {quantile: "0.5"}

      # A disk without reads has no percentile, which ">= 0" leaves out.
      - record: walkdown:disk_read_latency_seconds:p99
        expr: |
          histogram_quantile(0.99, sum by (le, hostname, storage_device) (
            rate(walkdown_storage_latency_seconds_bucket{operation="read"}[5m]))) >= 0
      - record: walkdown:job_read_latency_seconds:p99
        expr: |
          histogram_quantile(0.99, sum by (le, hostname, storage_device, job_id, slurm_job_id, ci_job_id, test_run_id, pod) (
            rate(walkdown_storage_process_latency_seconds_bucket{operation="read"}[5m]))) >= 0
      - record: walkdown:disk_read_latency_seconds:p99_baseline
        expr: quantile_over_time(0.5, walkdown:disk_read_latency_seconds:p99[6h] offset 15m)
