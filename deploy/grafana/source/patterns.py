"""The PromQL patterns of docs/grafana.md. $F stands for a dashboard's filters, and $R for its rate interval."""

JOB = "job_id, slurm_job_id, ci_job_id"

GPU_BY_POD = "avg by (namespace, pod, ci_job_id) (walkdown_gpu_utilization_ratio{pod!=\"\", $F})"

NVLINK_BY_LINK = f"""sum by (hostname, gpu, nvlink_id, {JOB}) (
  rate(walkdown_nvlink_bytes_total{{direction="sent", $F}}[$R]))"""

READ_P99 = f"""histogram_quantile(0.99, sum by (le, hostname, storage_device, {JOB}) (
  rate(walkdown_storage_process_latency_seconds_bucket{{operation="read", $F}}[$R])))"""

NVLINK_BOUND = f"""avg by ({JOB}, pod) (avg_over_time(walkdown_nvlink_utilization_ratio{{$F}}[$R])) > 0.5
and
avg by ({JOB}, pod) (avg_over_time(walkdown_gpu_utilization_ratio{{$F}}[$R])) < 0.5"""

SLOW_RANK = f"""bottomk by ({JOB}) (1,
  sum by (hostname, rank, {JOB}) (rate(walkdown_collective_seconds_total{{$F}}[$R])))
* on (hostname, rank, {JOB}) group_right () walkdown:rank_path:info"""

ALL = [GPU_BY_POD, NVLINK_BY_LINK, READ_P99, NVLINK_BOUND, SLOW_RANK]


def plain(pattern: str) -> str:
    """As it is typed into Prometheus."""
    return pattern.replace("{$F}", "").replace(", $F", "").replace("$R", "5m")
