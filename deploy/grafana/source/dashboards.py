"""Writes grafana/*.json and prometheus/exporters.yml into deploy/, or into the folder that is given. It runs walkdown."""

import json
import re
import sys
from pathlib import Path

import patterns
from exporter_rules import rules_file
from panels import Panel, dashboard_json
from patterns import JOB

OF_JOB = "{{job_id}}{{slurm_job_id}} {{ci_job_id}}"
OF_GPU = "{{hostname}} GPU {{gpu}}"
OF_NIC = "{{hostname}} {{ibdev}} {{netdev}} {{switch}} {{port}}"
OF_PORT = "{{switch}}:{{port}}"
OF_DISK = "{{hostname}} {{storage_device}}"


def top(query: str) -> str:
    """A large fleet has more series than a panel can show."""
    return f"topk(20, {query})"


def stat(title: str, query: str, unit: str = "short") -> Panel:
    return Panel(title, query, unit, kind="stat", width=6)


def table(title: str, query: str, unit: str = "short", width: int = 12, note: str = "") -> Panel:
    return Panel(title, query, unit, kind="table", width=width, note=note)


def third(title: str, query: str, unit: str, legend: str) -> Panel:
    return Panel(title, query, unit, legend, width=8)


def of_nics(counter: str) -> str:
    """An exporter knows a NIC by only one of its two names."""
    return top(f'sum by (hostname, ibdev, netdev, switch, port) (rate({counter}{{ibdev!="", $H}}[$R])'
               f' or rate({counter}{{walkdown_copy="netdev", $H}}[$R]))')


def of_ports(counter: str) -> str:
    """A switch's own agent gives its name as the host's."""
    on_switch = f'sum by (hostname, switch, port) (rate({counter}{{ibdev="", switch!=""}}[$R]))'
    return top(f'{on_switch} unless on (hostname) walkdown:node_gpu_utilization:ratio')


def read_latency(fraction: float) -> str:
    return top(f"histogram_quantile({fraction}, sum by (le, hostname, storage_device) ("
               'rate(walkdown_storage_latency_seconds_bucket{operation="read", $H}[$R])))')


GPUS = [
    stat("GPUs", "count(walkdown_gpu_utilization_ratio{$F})"),
    stat("Mean utilisation", "avg(walkdown_gpu_utilization_ratio{$F})", "percentunit"),
    stat("Idle GPUs", "sum(walkdown_gpu_utilization_ratio{$F} < bool 0.05)"),
    stat("Power", "sum(walkdown_gpu_power_watts{$F})", "watt"),
    Panel("Utilisation by host, the 20 least", "bottomk(20, walkdown:node_gpu_utilization:ratio{$H})", "percentunit", "{{hostname}}"),
    Panel("Utilisation by pod and CI job", top(patterns.GPU_BY_POD), "percentunit", "{{namespace}}/{{pod}} {{ci_job_id}}"),
    third("Temperature, the 20 hottest", top("walkdown_gpu_temperature_celsius{$F}"), "celsius", OF_GPU),
    third("SM clock of busy GPUs, the 20 slowest",
          "bottomk(20, walkdown_gpu_sm_clock_hertz{$F} and walkdown_gpu_utilization_ratio > 0.5)", "hertz", OF_GPU),
    third("Fleet health score", "walkdown:fleet_gpu_health:score", "short", "quantile {{quantile}}"),
    table("The least healthy GPUs", "bottomk(20, min by (hostname, gpu, gpu_uuid) (walkdown_gpu_health_score{$H}))"),
    table("Uncorrectable ECC errors since the driver was loaded", top("walkdown:gpu_ecc_uncorrectable_errors:total{$H}")),
]

NVLINK = [
    Panel("Throughput by job", top(f'sum by ({JOB}, pod) (rate(walkdown_nvlink_bytes_total{{direction="sent", $F}}[$R]))'),
          "Bps", OF_JOB + " {{pod}}"),
    Panel("Throughput by GPU", top("max by (hostname, gpu) (walkdown_gpu_nvlink_sent_bytes_per_second{$F})"), "Bps", OF_GPU),
    Panel("Throughput by link and job", top(patterns.NVLINK_BY_LINK), "Bps", OF_GPU + " link {{nvlink_id}} " + OF_JOB, width=24),
    third("Each GPU's busiest link", top("max by (hostname, gpu) (walkdown_nvlink_utilization_ratio{$F})"), "percentunit", OF_GPU),
    third("Replays", top('sum by (hostname, gpu) (rate(walkdown_nvlink_replays_total{nvlink_id="", $F}[$R]))'), "cps", OF_GPU),
    third("Links that are down", top("sum by (hostname) (1 - walkdown_nvlink_up{$H})"), "short", "{{hostname}}"),
    table("Topology: the links from each GPU to each far end",
          "count by (hostname, gpu, remote_kind, remote_pci_bus_id) (walkdown_nvlink_info{$H})"),
    table("Jobs with high NVLink traffic and low GPU utilisation", patterns.NVLINK_BOUND, "percentunit",
          note="The mean share of the links' speed. The table is empty while no job is so."),
]

STORAGE = [
    Panel("p99 of reads by job and device", top(patterns.READ_P99), "s", OF_JOB + " on " + OF_DISK, width=24),
    Panel("p99 of reads by test job and run", top(
        "histogram_quantile(0.99, sum by (le, ci_job_id, test_run_id) ("
        'rate(walkdown_storage_process_latency_seconds_bucket{operation="read", ci_job_id!="", $F}[$R])))'),
        "s", "{{ci_job_id}} {{test_run_id}}"),
    Panel("Reads by job", top(
        f'sum by ({JOB}) (rate(walkdown_storage_process_latency_seconds_bucket{{operation="read", le="+Inf", $F}}[$R]))'),
        "iops", OF_JOB),
    third("p50 of reads by device", read_latency(0.5), "s", OF_DISK),
    third("p99 of reads by device", read_latency(0.99), "s", OF_DISK),
    third("Mean time of a read, with NFS",
          top("rate(walkdown_storage_read_seconds_total{$H}[$R]) / (rate(walkdown_storage_reads_total{$H}[$R]) > 0)"),
          "s", OF_DISK + "{{nfs_export}}"),
]

# Each row has the job, the NIC and the switch, side by side.
WALK_DOWN = [
    table("Open incidents", "max by (incident, role, cause, part, job_id, ci_job_id) (walkdown_incident_info)",
          note="From walkdown serve. The table is empty while none is open."),
    table("The rank that waits least, with its NIC and switch port", patterns.SLOW_RANK, "percentunit",
          note="The others wait for the slow rank, so it spends the least time in collectives. Some rank always does."),
    third("Job: step time", f"max by ({JOB}) (walkdown_training_step_duration_seconds{{$F}})", "s", OF_JOB),
    third("NIC: RDMA sequence errors", of_nics("walkdown_rdma_sequence_errors_total"), "cps", OF_NIC),
    third("Switch: bad frames received", of_ports("walkdown_link_frame_errors_total"), "cps", OF_PORT),
    third("NCCL: share of time in collectives, the 20 least", "bottomk(20, rate(walkdown_collective_seconds_total{$F}[$R]))",
          "percentunit", "rank {{rank}} on {{hostname}}"),
    third("NIC: congestion notifications", of_nics("walkdown_rdma_cnps_handled_total"), "cps", OF_NIC),
    third("Switch: ECN marks", of_ports("walkdown_link_ecn_marks_total"), "cps", OF_PORT),
    third("GPU: utilisation by rank, the 20 least", "bottomk(20, walkdown:rank_gpu_utilization:ratio{$F})", "percentunit",
          "rank {{rank}} via {{switch}}:{{port}}"),
    third("NIC: PFC pause sent", of_nics("walkdown_link_pause_sent_seconds_total"), "percentunit", OF_NIC),
    third("Optic: the weakest lane's margin over its threshold",
          "bottomk(20, min by (hostname, netdev) (walkdown_optic_receive_power_dbm)"
          " - max by (hostname, netdev) (walkdown_optic_receive_power_floor_dbm))", "dB", "{{hostname}}:{{netdev}}"),
]

FLOWS = [
    Panel("GPU utilisation by job", top(f"avg by ({JOB}, namespace) (walkdown_gpu_utilization_ratio{{$F}})"), "percentunit",
          OF_JOB + " {{namespace}}", width=24),
    Panel("Top flows", "max by (source, destination, source_host, destination_host, job_id) (walkdown_top_flow_bytes_per_second)",
          "Bps", "{{source_host}} {{source}} to {{destination_host}} {{destination}} {{job_id}}", width=24,
          note="From the sFlow and IPFIX that walkdown serve gets."),
    Panel("Drops by reason and address", "max by (reason, switch, source, destination) (walkdown_top_drop_packets_per_second)",
          "pps", "{{reason}} at {{switch}}: {{source}} to {{destination}}", width=24,
          note="From the switches' drop notifications. It is empty while there are none."),
]

COVERAGE = [
    stat("Coverage", "min(walkdown_coverage_ratio)", "percentunit"),
    stat("Hosts expected", "max(walkdown_hosts_expected)"),
    stat("Blind hosts", "max(walkdown_hosts_expected - walkdown_hosts_covered)"),
    stat("Broken or denied collectors", 'sum(walkdown_collector_state{state=~"broken|denied"}) or 0 * count(walkdown_collector_state)'),
    Panel("Coverage", "min(walkdown_coverage_ratio)", "percentunit", "hosts with GPU telemetry"),
    Panel("Age of the newest GPU sample, the 20 oldest", top("max by (host) (walkdown_host_staleness_seconds)"), "s", "{{host}}"),
    table("Hosts, the blind ones first", "sort(bottomk(50, min by (host) (walkdown_host_covered)))", note="1 is covered, and 0 blind."),
    table("Hosts by collector and state", "sum by (collector, state) (walkdown_collector_state) > 0"),
    Panel("Clock offset, the 20 largest", top("abs(walkdown_clock_offset_seconds)"), "s", "{{hostname}}"),
    Panel("Samples that the server did not keep", "sum by (reason) (rate(walkdown_samples_not_kept_total[$R]))", "cps", "{{reason}}"),
]

FAULTS = "walkdown_remediation_faults_total"
REMEDIATION = [
    stat("Stage: 0 dry run, 1 cordon, 2 drain, 3 repair", "max(walkdown_remediation_stage)"),
    stat("Paused", "max(walkdown_remediation_paused)", "bool_yes_no"),
    stat("Armed breaker tripped", 'max(walkdown_remediation_breaker_tripped{mode="armed"})', "bool_yes_no"),
    stat("Plans that need a person", 'sum(walkdown_remediation_plans_needing_a_person{mode="armed"})'),
    *(Panel(f"The funnel, {mode}: faults in this time range", " or ".join(
        f'sum by (step) (increase({FAULTS}{{mode="{mode}", step="{step}"}}[$__range]))'
        for step in ("detected", "published", "received", "processed", "cordoned", "drained", "remediated", "returned")),
        legend="{{step}}", kind="bargauge", note="Every step counts faults. The ledger says why each one stopped.")
      for mode in ("armed", "dry-run")),
    Panel("Quarantined nodes", "sum by (mode) (walkdown_remediation_quarantined_nodes)", legend="{{mode}}"),
    Panel("Backlog: published faults that wait for a cordon", "sum by (mode) (walkdown_remediation_backlog)", legend="{{mode}}"),
    Panel("Breaker utilisation", "max by (mode) (walkdown_remediation_breaker_utilization_ratio)", "percentunit", "{{mode}}"),
    Panel("MTTR by fault class, since the ledger began", "sum by (mode, class) (walkdown_remediation_recovery_seconds_total)"
          " / sum by (mode, class) (walkdown_remediation_recoveries_total > 0)", "s", "{{class}}, {{mode}}"),
]

DASHBOARDS = {
    "gpus": ("GPU overview", GPUS),
    "nvlink": ("NVLink topology and throughput", NVLINK),
    "storage": ("storage latency by test job", STORAGE),
    "walk-down": ("the cross-layer walk-down", WALK_DOWN),
    "flows": ("GPU, flows and drops", FLOWS),
    "coverage": ("coverage", COVERAGE),
    "remediation": ("remediation", REMEDIATION),
}


def main() -> None:
    deploy = Path(__file__).parents[2]
    folder = Path(sys.argv[1]) if len(sys.argv) > 1 else deploy
    ((folder if len(sys.argv) > 1 else deploy.parent / "docs/reference") / "promql.md").write_text(patterns.reference_page())
    queries = [(deploy / "prometheus" / name).read_text() for name in ("recording.yml", "alerts.yml")]
    for name, (title, panels) in DASHBOARDS.items():
        (folder / "grafana" / f"{name}.json").write_text(json.dumps(dashboard_json(name, title, panels), indent=1) + "\n")
        queries += [panel.query for panel in panels]
    (folder / "prometheus/exporters.yml").write_text(rules_file(set(re.findall(r"walkdown_\w+", " ".join(queries)))))


if __name__ == "__main__":
    main()
