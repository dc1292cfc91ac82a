"""Measures `walkdown history`. It exits with 1 when a goal is missed.

    history.py BINARY [lemons|rows|logs] [--first-seed N]
    history.py BINARY ranking --trace fault_trace.json

`lemons` looks for them in 100 simulated months. `rows` reads a million rows of accounting. `logs` triages 10,000 logs,
beside merely decompressing them. `ranking` predicts each week of the second half of the InfiniteHBD trace.
"""
import argparse
import collections
import datetime
import itertools
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import logs
from months import FIRST_DAY, HEADER, Month

MONTHS, LEAST_FOUND, MOST_INNOCENT = 100, 0.95, 1
ROWS, MOST_SECONDS, MOST_MIB = 1_000_000, 10, 1024
LOGS, DIFFERENT_LOGS, RANKS = 10_000, 100, 16
TRACE_HOSTS, TOP_SHARE, COUNTED_DAYS = 400, 0.05, 28


def history(binary: str, *arguments: str, table: str) -> Any:
    return json.loads(subprocess.run([binary, "history", "--json", *arguments], input=table.encode(), capture_output=True, check=True).stdout)


def measure_lemons(binary: str, first_seed: int) -> bool:
    planted = found = clean = 0
    innocent, missed = [], []
    for seed in range(first_seed, first_seed + MONTHS):
        month = Month(seed)
        named = {one["part"] for one in history(binary, table="\n".join(month.rows()) + "\n")["offenders"]}
        lemons = {f"host/{month.host_name(host)}": lemon for host, lemon in month.lemons.items()}
        planted, found, clean = planted + len(lemons), found + len(named & set(lemons)), clean + (not lemons)
        innocent += [f"Month {seed}: {part} is innocent" for part in named - set(lemons)]
        missed += [f"Month {seed}: missed {part}, {lemon}" for part, lemon in lemons.items() if part not in named]
    print(*innocent, *missed, f"\n{MONTHS} months, of which {clean} have no lemon.\n\n| | Measured | Goal | |\n|---|---|---|---|", sep="\n")
    return all([logs.row("Lemons found", f"{found} of {planted}, {found / planted:.1%}", f"{LEAST_FOUND:.0%}", met=found >= LEAST_FOUND * planted),
                logs.row("Innocent hosts named", str(len(innocent)), f"at most {MOST_INNOCENT}", met=len(innocent) <= MOST_INNOCENT)])


def measure_rows(binary: str, folder: Path) -> bool:
    table = folder / "sacct.txt"
    month = Month(1, hosts=1024, days=365)
    with open(table, "w") as file:
        file.writelines(row + "\n" for row in itertools.islice(month.rows(), ROWS + 1))
    print(f"{ROWS:,} rows from {month.hosts:,} hosts, {table.stat().st_size / 2**20:.0f} MiB.\n\n| Output | Measured | Goal | |\n|---|---|---|---|")
    met = []
    forms: dict[str, list[str]] = {"Text": [], "JSON": ["--json"]}
    for name, flags in forms.items():
        with tempfile.TemporaryFile() as output:
            began = time.monotonic()
            seconds, mib, status = logs.cost_of([binary, "history", str(table), *flags], output)
            passed = time.monotonic() - began
            output.seek(0)
            whole = status == 0 and f"of {ROWS} jobs".encode() in output.read(500)
        met.append(logs.row(name, f"{seconds:.1f} s of CPU, {passed:.1f} s in all, {mib:.0f} MiB", f"{MOST_SECONDS} s, {MOST_MIB} MiB",
                            met=whole and seconds <= MOST_SECONDS and mib <= MOST_MIB))
    return all(met)


def job_log(rng: random.Random, fails: bool) -> str:
    """From a few steps to some thousands, as jobs last from a minute to hours."""
    steps = min(3000, 3 + int(rng.lognormvariate(4.5, 1.2)))
    text = "".join(logs.start_up(rank, RANKS, rng) for rank in range(RANKS)) + "".join(itertools.islice(logs.steps(RANKS, rng), steps))
    if not fails:
        return text
    culprit = rng.randrange(RANKS)
    return text + logs.out_of_memory(culprit) + "".join(logs.watchdog_timeout(rank, steps, rng) for rank in range(RANKS) if rank != culprit)


def measure_logs(binary: str, folder: Path) -> bool:
    rng = random.Random(1)
    plain, packed = folder / "plain", folder / "packed"
    plain.mkdir()
    packed.mkdir()
    rows = [HEADER]
    for number in range(LOGS):
        log, first, fails = plain / f"slurm-{number + 1000}.out", f"slurm-{number % DIFFERENT_LOGS + 1000}.out", number % 4 == 0
        if number < DIFFERENT_LOGS:
            log.write_text(job_log(rng, fails))
            (packed / f"{log.name}.gz").write_bytes(subprocess.run(["gzip", "-c", log], capture_output=True, check=True).stdout)
        else:
            os.link(plain / first, log)
            os.link(packed / f"{first}.gz", packed / f"{log.name}.gz")
        rows.append(f"{number + 1000}|train|user{number % 7}|team|main|{'FAILED' if fails else 'COMPLETED'}|{logs.START.isoformat()}|"
                    f"{logs.clock(5 * 3600, '%Y-%m-%dT%H:%M:%S')}|05:00:00|node[0001-0002]|gres/gpu={RANKS}")
    size = sum(log.stat().st_size for log in plain.iterdir())
    (plain / "sacct.txt").write_text("\n".join(rows) + "\n")
    with open(os.devnull, "wb") as nowhere, tempfile.TemporaryFile() as output:
        gzip_seconds, _, _ = logs.cost_of(["gzip", "-dcr", str(packed)], nowhere)
        seconds, mib, _ = logs.cost_of([binary, "history", "--json", str(plain)], output)
        output.seek(0)
        causes = collections.Counter(job["cause"] for job in json.load(output)["jobs"])
    print(f"{LOGS:,} logs of {RANKS} ranks, {size / 2**30:.1f} GiB.\n\n| | Measured | Goal | |\n|---|---|---|---|")
    return all([logs.row("CPU time", f"{seconds:.1f} s, {seconds / gzip_seconds:.2f} times the {gzip_seconds:.1f} s of `gzip -dc`, with {mib:.0f} MiB",
                         f"at most {logs.MOST_TIMES_GZIP} times", met=seconds <= logs.MOST_TIMES_GZIP * gzip_seconds),
                logs.row("Causes", str(dict(causes)), "a quarter job.gpu_oom", met=causes == {"job.gpu_oom": LOGS // 4, None: 3 * LOGS // 4})])


def share_in_top(scores: dict[str, float], faults: list[str]) -> float:
    """How many of the faults are on the top hosts. Hosts that tie for the last places share them."""
    places = int(TOP_SHARE * TRACE_HOSTS)
    ranked = sorted(scores.values(), reverse=True) + [0.0] * (TRACE_HOSTS - len(scores))
    last = ranked[places - 1]
    tied = (places - ranked.index(last)) / ranked.count(last)
    return sum(1 if scores.get(host, 0) > last else tied if scores.get(host, 0) == last else 0 for host in faults)


def measure_ranking(binary: str, trace: Path) -> bool:
    faults = [(event["event_time"], event["node_id"].lower()) for event in json.loads(trace.read_text()) if event["event_type"] == "fault_start"]
    last_day = max(day for day, _ in faults)

    def moment(day: float) -> str:
        return (FIRST_DAY + datetime.timedelta(days=day)).isoformat(timespec="seconds")

    ours = counted = total = 0.0
    for week in range(int(last_day / 2 / 7) + 1):
        today = last_day / 2 + 7 * week
        # The trace has no jobs, so each fault ends a job of one minute.
        table = "JobID|State|Start|End|NodeList\n" + "".join(
            f"{number}|NODE_FAIL|{moment(day - 1 / 1440)}|{moment(day)}|n{host}\n" for number, (day, host) in enumerate(faults, 1) if day < today)
        ranking = {one["part"].removeprefix("host/n"): one["score"] for one in history(binary, table=table)["ranking"]}
        coming = [host for day, host in faults if today <= day < today + 7]
        ours += share_in_top(ranking, coming)
        counted += share_in_top(dict(collections.Counter(host for day, host in faults if today - COUNTED_DAYS <= day < today)), coming)
        total += len(coming)
    print(f"{total:.0f} faults in the second half.\n\n| | Ours | A count over {COUNTED_DAYS} days | |\n|---|---|---|---|")
    return logs.row(f"In the top {TOP_SHARE:.0%} of the week before", f"{ours:.1f}, {ours / total:.1%}", f"{counted:.1f}, {counted / total:.1%}", met=ours > counted)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary")
    parser.add_argument("part", nargs="?", choices=["lemons", "rows", "logs", "ranking"])
    parser.add_argument("--first-seed", type=int, default=1)
    parser.add_argument("--trace", type=Path)
    asked = parser.parse_args()
    if asked.part == "ranking" and not asked.trace:
        parser.error("ranking needs --trace")
    with tempfile.TemporaryDirectory() as folder:
        parts: dict[str, Callable[[], bool]] = {
            "lemons": lambda: measure_lemons(asked.binary, asked.first_seed), "rows": lambda: measure_rows(asked.binary, Path(folder)),
            "logs": lambda: measure_logs(asked.binary, Path(folder)), "ranking": lambda: measure_ranking(asked.binary, asked.trace)}
        met = [parts[name]() for name in ([asked.part] if asked.part else ["lemons", "rows", "logs"])]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
