"""Scores walkdown and two baselines on simulated incidents of a fresh seed, with smaller faults and fewer sources.

    accuracy.py [SEED]

An answer is the hosts and switches that it accuses. It is right if they are all part of the fault, and wrong if any is not.
"""
import json
import random
import re
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

from baselines import Series, by_peers, by_thresholds, read_series

HOSTS, GPUS, SEEDS = 6, 4, 3
SLOWING = ("gpu.thermal gpu.power nvlink.degraded pcie.degraded nic.pause_storm link.errors fabric.imbalance fabric.congestion "
           "storage.slow host.cpu rank.slow").split()
STOPPING = "gpu.memory gpu.lost gpu.driver nvlink.down nvswitch.error link.flap link.down switch.down fabric.acl host.oom rank.stuck".split()
SLOWDOWNS = (0.2, 0.1, 0.05, 0.02)
SOURCES = {"metrics": r"metrics", "the job's logs": r"slurm|inspector|flight", "kernel logs": r"dmesg", "wiring and sFlow": r"lldp|topology|sflow"}
METHODS = ("walkdown", "thresholds", "peers")


def devices_of(part: str, series: list[Series]) -> set[str]:
    if part.startswith("rank/"):
        return {f"node{int(part.split('/')[2]) // GPUS + 1:02}"}
    return set(re.findall(r"(?:node|leaf|spine)\d+", part)) | {one.device for one in series if one.labels.get("UUID", "none") in part}


def outcome(accused: set[str], guilty: set[str]) -> str:
    return "wrong" if accused - guilty else "right" if accused else "abstained"


def score(folder: Path, injected: list[dict[str, str]], without: str, tally: dict[str, Counter[str]]) -> None:
    series = read_series(folder / "metrics.jsonl")
    files = [path for path in folder.rglob("*") if path.is_file() and without and re.search(without, str(path.relative_to(folder)))]
    hidden = {path: path.read_bytes() for path in files}
    for path in files:
        path.unlink()
    verdict = json.loads(subprocess.run(["walkdown", "explain", "--json", folder], capture_output=True).stdout)
    seen = [one for one in series if one.device != f"node{HOSTS + 1:02}"] if (folder / "metrics.jsonl").exists() else []
    for path, content in hidden.items():
        path.write_bytes(content)

    guilty = {device for fault in injected for device in devices_of(fault["part"], series)}
    roots = [finding for finding in verdict["findings"] if finding["role"] == "root_cause"]
    ours = {device for finding in roots for device in devices_of(finding["part"], series)} | set(verdict["drain"])
    for method, accused in zip(METHODS, (ours, by_thresholds(seen), by_peers(seen))):
        tally[method][outcome(accused, guilty)] += 1
    tally["walkdown"]["exact"] += bool(roots) and {(one["cause"], one["part"]) for one in roots} == {(one["cause"], one["part"]) for one in injected}
    tally["walkdown"]["called healthy"] += bool(injected) and verdict["verdict"] == "healthy"
    tally["walkdown"]["warned"] += any(one["role"] == "warning" and one["part"] == fault["part"] for one in verdict["findings"] for fault in injected)
    if ours - guilty:
        print(f"wrong: {folder.name} without '{without}': {verdict['summary']}", file=sys.stderr)


def main() -> None:
    first = int(sys.argv[1]) if len(sys.argv) > 1 else random.randrange(1000, 10**6)
    plans: list[tuple[str, list[str], bool]] = [("No fault", [], False)] * 10
    plans += [("Crashes and hangs", ["--fault", cause], True) for cause in STOPPING]
    plans += [(f"Slower by {size:.0%}", ["--fault", cause, "--slowdown", str(size)], size == SLOWDOWNS[0]) for size in SLOWDOWNS for cause in SLOWING]
    rows: dict[str, dict[str, Counter[str]]] = defaultdict(lambda: defaultdict(Counter))
    for seed, (row, flags, thinned) in enumerate(plans * SEEDS, first):
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch) / "-".join([str(seed), *flags[1::2]])
            made = subprocess.check_output(["walkdown", "sim", "--json", "--out", str(folder), "--seed", str(seed), "--hosts", str(HOSTS),
                                            "--gpus-per-host", str(GPUS), *flags])
            injected = [fault for fault in json.loads(made)["injected"] if fault["role"] == "root_cause"]
            score(folder, injected, "", rows[row])
            for name, pattern in SOURCES.items() if thinned else ():
                score(folder, injected, pattern, rows[f"Without {name}"])
    print(f"Seeds from {first}. Each cell is right / abstained / wrong.\n\n| Incidents | {' | '.join(METHODS)} | Exact cause and part | Only a warning | Called healthy |")
    for row, tally in sorted(rows.items(), key=lambda item: item[0].startswith("Without")):
        cells = [" / ".join(str(tally[method][kind]) for kind in ("right", "abstained", "wrong")) for method in METHODS]
        cells += [str(tally["walkdown"][kind]) for kind in ("exact", "warned", "called healthy")]
        print(f"| {row} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
