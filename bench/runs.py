"""What `walkdown compare` catches, and what `walkdown run` costs, on a real program on this machine.

    runs.py [steady] [noisy] [overhead]
"""
import ctypes
import json
import os
import random
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SOURCE = Path(__file__).parents[1] / "tests/integration/workload.c"
HISTORY = 30
UNCHANGED = 210
PAIRS = 3
PR_SET_CHILD_SUBREAPER = 36


def verdict(runs: Path, run: Path) -> str:
    done = subprocess.run(["walkdown", "compare", "--runs", runs, "--run", run.name, "--json"], capture_output=True)
    return str(json.loads(done.stdout)["verdict"])


def accuracy(workload: Path, name: str, millions: tuple[int, int]) -> None:
    """Each run is judged as it comes. A regression is then reverted, and stays out of the history."""
    runs = workload.with_name(name)
    kinds = [False] * UNCHANGED + [True] * (UNCHANGED // 3)
    random.Random(1).shuffle(kinds)
    verdicts: dict[bool, list[str]] = {False: [], True: []}
    for number, regressed in enumerate([False] * HISTORY + kinds):
        before = set(runs.glob("*"))
        work = [str(rounds * 11 // 10 if regressed else rounds) for rounds in millions]
        subprocess.run(["walkdown", "run", "--runs", runs, "--commit", f"c{number}", "--", workload, *work], check=True)
        (run,) = set(runs.glob("*")) - before
        if number >= HISTORY:
            verdicts[regressed].append(verdict(runs, run))
        if regressed:
            shutil.rmtree(run)
    seconds = [json.loads(path.read_text())["seconds"] for path in runs.glob("*/run.json")]
    print(f"{name}: unchanged runs take {statistics.median(seconds):.2f} s, with a deviation of {statistics.stdev(seconds) / statistics.mean(seconds):.1%}")
    for regressed, kind in [(True, "10% more work"), (False, "unchanged")]:
        found = verdicts[regressed]
        print(f"  {kind}, {len(found)} runs:", ", ".join(f"{found.count(one)} {one}" for one in sorted(set(found))))


def timed(*command: object) -> float:
    began = time.perf_counter()
    subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE)
    return time.perf_counter() - began


def children_cpu() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def overhead(workload: Path) -> None:
    """Two runs differ by more than the wrapper costs, so it is also measured within one."""
    runs, command = workload.with_name("overhead"), [workload, 12000, 0]
    # The recorder outlives the wrapper by a moment.
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1)
    for _ in range(PAIRS):
        bare, before = timed(*command), children_cpu()
        wrapped = timed("walkdown", "run", "--runs", runs, "--", *command)
        os.wait()
        run = json.loads(max(runs.glob("*/run.json")).read_text())
        own_cpu, added = children_cpu() - before - run["conditions"]["cpu_seconds"], wrapped - run["seconds"]
        print(f"{bare:.1f} s bare, {wrapped / bare:.3f} of that wrapped; the wrapper took {own_cpu / wrapped:.2%} of a core,",
              f"and {added * 1e3:.0f} ms ({added / wrapped:.2%}) before and after")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        workload = Path(folder) / "workload"
        subprocess.run(["gcc", "-O0", "-fno-omit-frame-pointer", "-o", workload, SOURCE], check=True)
        for name in sys.argv[1:] or ["steady", "noisy", "overhead"]:
            if name == "overhead":
                overhead(workload)
            else:
                accuracy(workload, name, {"steady": (400, 0), "noisy": (0, 200)}[name])


if __name__ == "__main__":
    main()
