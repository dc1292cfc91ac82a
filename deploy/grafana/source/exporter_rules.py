"""Recording rules that copy other exporters' series to the names and labels of `walkdown agent`."""

import json
import subprocess
from dataclasses import dataclass
from typing import Optional

# walkdown passes over a series with this label, and reads its original.
COPY = "walkdown_copy"
HOSTS = "walkdown:exporter_host:info"
# The agent's default, which no exporter has.
CLOCK_LIMIT_SECONDS = 0.1
# DCGM's codes for "no reading" start at these.
DCGM_BLANKS = "!= 2147483632 != 2147483633 != 2147483634 != 2147483635 < 140737488355328"


@dataclass(frozen=True)
class Metric:
    name: str
    labels: str
    scale: float
    true_when: Optional[float]
    only_label: str
    only_values: str


@dataclass(frozen=True)
class Relabel:
    """Sets `target` where `source` matches, so of several for one target the last wins."""
    target: str
    source: str
    pattern: str = "(.+)"


WITHOUT_PORT = "(.+?)(?::[0-9]+)?"
GPU = [Relabel("hostname", "instance", WITHOUT_PORT), Relabel("hostname", "Hostname"), Relabel("gpu_uuid", "uuid"), Relabel("gpu_uuid", "UUID"),
       Relabel("slurm_job_id", "hpc_job"),
       # Prometheus may have given the exporter's own pod that label.
       Relabel("namespace", "pod", "().*-exporter.*"), Relabel("pod", "pod", "().*-exporter.*"),
       Relabel("namespace", "exported_namespace"), Relabel("pod", "exported_pod")]
PORT = [*(Relabel("switch", source, WITHOUT_PORT) for source in ("instance", "hostname", "sysName", "net_host_name")), Relabel("hostname", "switch"),
        *(Relabel("port", source) for source in ("ifDescr", "ifName", "interface"))]

# By the catalogue's name for an exporter's labels: how they become the agent's, and which of those are kept.
SCHEMES: dict[str, tuple[list[Relabel], str]] = {
    "dcgm": (GPU, "hostname, gpu, gpu_uuid, slurm_job_id, namespace, pod"),
    "switch_port": (PORT, "hostname, switch, port"),
    "host": ([], "instance"),
    "rdma": ([Relabel("ibdev", "device")], "instance, ibdev"),
    "netdev": ([Relabel("netdev", "device")], "instance, netdev"),
    "disk": ([Relabel("storage_device", "device")], "instance, storage_device"),
    "mount": ([Relabel("nfs_export", "export")], "instance, nfs_export"),
}


def catalogue() -> list[list[Metric]]:
    """Each signal's names, from the walkdown on the PATH."""
    document = json.loads(subprocess.run(["walkdown", "reference", "--format", "signals"], check=True, capture_output=True).stdout)
    return [[Metric(**metric) for metric in signal["metrics"]] for signal in document["signals"]]


def relabelled(query: str, relabels: list[Relabel]) -> str:
    for one in relabels:
        query = f'label_replace({query}, "{one.target}", "$1", "{one.source}", "{one.pattern}")'
    return query


def reading(metric: Metric, agent: Metric) -> str:
    """In the agent's unit."""
    only = f'{metric.only_label}=~"{metric.only_values}"' if metric.only_label else ""
    query = f"{metric.name}{{{only}}}" if only else metric.name
    if "#" in metric.name:
        query = f'sum by (instance, device) ({{__name__=~"{metric.name.replace("#", "[0-9]+")}"}})'
    if metric.labels == "dcgm":
        query = f"({query} {DCGM_BLANKS})"
    if metric.true_when is not None:
        return f"({query} == bool {metric.true_when:g})"
    # Some versions of DCGM give this ratio as a percentage.
    if metric.name == "DCGM_FI_DEV_GPU_UTIL_RATIO":
        return f"(({metric.name} <= 1) or ({metric.name} <= 100) / 100)"
    scale = metric.scale / agent.scale
    return query if scale == 1 else f"{query} * {scale:g}"


def copy_of(agent: Metric, scheme: str, metrics: list[Metric]) -> str:
    """Of several names for one part, the catalogue's first wins. A host whose agent sends the metric gets no copy."""
    relabels, kept = SCHEMES[scheme]
    readings = "\n  or ".join(reading(metric, agent) for metric in metrics)
    query = f"max by ({kept}) ({relabelled(readings, relabels)})"
    if kept.startswith("instance"):
        query = f"max without (instance) ({query}\n  * on (instance) group_left (hostname) {HOSTS})"
    return f'{query}\nunless on (hostname) {agent.name}{{{COPY}=""}}'


def is_copied(metric: Metric) -> bool:
    """A collector chooses the prefix of an OpenConfig name, and a GPU's total holds each of its NVLinks."""
    return metric.labels in SCHEMES and not metric.name.startswith("*") and not (metric.labels == "dcgm" and "#" in metric.name)


def rules_for(used: set[str]) -> list[tuple[str, str, str]]:
    """The name, the query and the value of COPY, for each of these names of the agent's that an exporter has too."""
    rules: list[tuple[str, str, str]] = []
    for names in catalogue():
        for agent in (metric for metric in names if metric.labels == "agent" and metric.name in used):
            for scheme in SCHEMES:
                metrics = [metric for metric in names if metric.labels == scheme and is_copied(metric)]
                if metrics:
                    rules.append((agent.name, copy_of(agent, scheme, metrics), scheme))
    limit = f'{CLOCK_LIMIT_SECONDS} + 0 * walkdown_clock_offset_seconds{{{COPY}!=""}}'
    return [*rules, ("walkdown_clock_offset_limit_seconds", limit, "host")]


def rules_file(used: set[str]) -> str:
    named = relabelled("node_uname_info or on (instance) node_boot_time_seconds", [Relabel("hostname", "instance", WITHOUT_PORT), Relabel("hostname", "nodename")])
    text = ("# Written by deploy/grafana/source/dashboards.py from the signal catalogue. See docs/grafana.md.\n"
            "groups:\n  - name: walkdown-exporters\n    rules:\n")
    for name, query, scheme in [(HOSTS, f"topk by (instance) (1, group by (instance, hostname) ({named}))", ""), *rules_for(used)]:
        text += f"      - record: {name}\n        expr: |\n" + "".join(f"          {line}\n" for line in query.splitlines())
        text += f"        labels: {{{COPY}: {scheme}}}\n" if scheme else ""
    return text
