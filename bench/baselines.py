"""Two simple ways to find a faulty host or switch from metrics alone, to set walkdown's accuracy against."""
import dataclasses
import json
import statistics
from collections import defaultdict
from pathlib import Path

# The simulator's faults begin after this many seconds, so what lies before is a series' own usual level.
QUIET_SECONDS = 480
COUNTERS = ("_total", "_TOTAL", "_errors", "_phy", "_duration", "_octets", "_bits", "_tc", "oom_kill")

# The usual alerts of dcgm-exporter, node_exporter and a switch: a gauge's healthy range, or a counter's allowed growth.
RANGES = {"DCGM_FI_DEV_GPU_TEMP": (0, 84), "DCGM_FI_DEV_PCIE_LINK_GEN": (5, 5), "node_pcidevice_current_link_width": (16, 16),
          "node_infiniband_state_id": (4, 4), "nvswitch_interface_oper_state": (1, 1), "DCGM_FI_DEV_CLOCKS_EVENT_REASONS": (0, 7)}
GROWTHS = {"DCGM_FI_DEV_ECC_DBE_VOL_TOTAL": 0, "DCGM_FI_DEV_NVLINK_REPLAY_ERROR_COUNT_TOTAL": 100, "node_vmstat_oom_kill": 0,
           "node_infiniband_link_downed_total": 0, "node_ethtool_received_crc_errors_phy": 1000, "nvswitch_interface_dot3_stats_fcs_errors": 1000,
           "node_ethtool_transmitted_prio3_pause_duration": 10e6, "node_pressure_cpu_waiting_seconds_total": 100, "node_pressure_io_waiting_seconds_total": 100}
# The usual alert leaves out an application's own Xids, and a row that was remapped.
XID, HARMLESS_XIDS = "DCGM_FI_DEV_XID_ERRORS", {0, 13, 31, 43, 45, 63}
# In robust standard deviations.
FAR = 6


@dataclasses.dataclass
class Series:
    name: str
    device: str
    labels: dict[str, str]
    before: list[float]
    after: list[float]


def read_series(path: Path) -> list[Series]:
    lines = [one for one in map(json.loads, path.read_text().splitlines()) if one["values"]]
    names = {one["metric"]["instance"]: one["metric"]["nodename"] for one in lines if "nodename" in one["metric"]}
    split = min(one["timestamps"][0] for one in lines) + 1000 * QUIET_SECONDS
    series = []
    for one in lines:
        labels, cut = one["metric"], sum(stamp < split for stamp in one["timestamps"])
        device = labels.get("Hostname") or labels.get("net_host_name") or names[labels["instance"]]
        # dcgm-exporter's blank values.
        values = [[value for value in part if not 0x7FFFFFF0 <= value <= 0x7FFFFFFF and value < 9e18] for part in (one["values"][:cut], one["values"][cut:])]
        if min(map(len, values)) > 1:
            series.append(Series(labels["__name__"], device, labels, *values))
    return series


def by_thresholds(series: list[Series]) -> set[str]:
    """Every device on which an alert began to fire."""
    def fires(one: Series) -> bool:
        if one.name == XID:
            return bool(set(one.after) - HARMLESS_XIDS - {one.before[-1]})
        if one.name in RANGES:
            low, high = RANGES[one.name]
            return low <= one.before[-1] <= high and not all(low <= value <= high for value in one.after)
        return one.name in GROWTHS and max(one.after) - one.before[-1] > GROWTHS[one.name]
    return {one.device for one in series if fires(one)}


def by_peers(series: list[Series]) -> set[str]:
    """The one device with a series whose change is furthest from that of the same metric elsewhere."""
    def level(one: Series, values: list[float]) -> float:
        counts = one.name.endswith(COUNTERS) and "BANDWIDTH" not in one.name
        return statistics.mean([max(b - a, 0) for a, b in zip(values, values[1:])] if counts else values)

    levels = defaultdict(list)
    for one in series:
        if one.name not in (XID, "node_time_seconds", "node_boot_time_seconds"):
            levels[one.name].append((level(one, one.before), level(one, one.after), one.device))
    distances = [(0.0, "")]
    for peers in levels.values():
        usual = statistics.median(after - before for before, after, _ in peers)
        spread = 1.4826 * statistics.median(abs(after - before - usual) for before, after, _ in peers)
        floor = 0.02 * max(abs(before) for before, _, _ in peers) + 0.01
        distances += [(abs(after - before - usual) / max(spread, floor), device) for before, after, device in peers]
    distance, device = max(distances)
    return {device} if distance > FAR else set()
