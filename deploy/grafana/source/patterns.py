"""The PromQL patterns that the dashboards and docs/reference/promql.md share. $F stands for a dashboard's filters, and $R for its rate interval."""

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

EXPLAINED = {
    GPU_BY_POD: "GPU utilisation by pod and CI job",
    NVLINK_BY_LINK: "NVLink throughput by link and job, in bytes a second",
    READ_P99: "p99 of read latency by job and device",
    NVLINK_BOUND: "Jobs with high NVLink traffic and low GPU utilisation",
    SLOW_RANK: "Each job's slow rank, with its NIC and switch port. The others wait for it, so it spends the least time in collectives. "
    "Some rank always does, so look at the step time first. A bad link makes its whole ring late, and this then gives any rank of it",
}


def plain(pattern: str) -> str:
    """As it is typed into Prometheus."""
    return pattern.replace("{$F}", "").replace(", $F", "").replace("$R", "5m")


def reference_page() -> str:
    return ("# PromQL patterns\n\nThese use the agent's metrics, and the series that `deploy/prometheus/recording.yml` records. "
            "`deploy/grafana/source/dashboards.py` writes this page.\n"
            + "".join(f"\n{words}:\n\n```promql\n{plain(pattern)}\n```\n" for pattern, words in EXPLAINED.items()))
