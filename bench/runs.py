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
# Less than any CI system takes to start a job again.
SECONDS_TO_RERUN = 2
PR_SET_CHILD_SUBREAPER = 36


def judged_run(runs: Path, commit: str, command: list[str]) -> tuple[Path, str, bool]:
    """The run's folder, its verdict, and whether `compare` asks for another."""
    before = set(runs.glob("*"))
    subprocess.run(["walkdown", "run", "--runs", str(runs), "--commit", commit, "--", *command], check=True)
    (run,) = set(runs.glob("*")) - before
    done = subprocess.run(["walkdown", "compare", "--runs", runs, "--run", run.name, "--json"], capture_output=True)
    answer = json.loads(done.stdout)
    return run, answer["verdict"], answer["rerun"]


def tally(verdicts: list[str]) -> str:
    return ", ".join(f"{verdicts.count(one)} {one}" for one in sorted(set(verdicts)))


def accuracy(workload: Path, name: str, millions: tuple[int, int]) -> None:
    """Each commit is judged as it comes, and run a second time only if `compare` asks for that. A regression is then
    reverted, and stays out of the history."""
    runs = workload.with_name(name)
    kinds = [False] * UNCHANGED + [True] * (UNCHANGED // 3)
    random.Random(1).shuffle(kinds)
    verdicts: dict[bool, list[tuple[str, str]]] = {False: [], True: []}
    for number, regressed in enumerate([False] * HISTORY + kinds):
        command = [str(workload), *(str(rounds * 11 // 10 if regressed else rounds) for rounds in millions)]
        run, verdict, again = judged_run(runs, f"c{number}", command)
        made, first = [run], "asked for another" if again else verdict
        if again:
            time.sleep(SECONDS_TO_RERUN)
            run, verdict, _ = judged_run(runs, f"c{number}", command)
            made.append(run)
        if number >= HISTORY:
            verdicts[regressed].append((first, verdict))
        for run in made if regressed else []:
            shutil.rmtree(run)
    seconds = [json.loads(path.read_text())["seconds"] for path in runs.glob("*/run.json")]
    print(f"{name}: unchanged runs take {statistics.median(seconds):.2f} s, with a deviation of {statistics.stdev(seconds) / statistics.mean(seconds):.1%}")
    for regressed, kind in [(True, "10% more work"), (False, "unchanged")]:
        found = verdicts[regressed]
        print(f"  {kind}, {len(found)} commits. By the first run: {tally([first for first, _ in found])}.",
              f"In the end: {tally([last for _, last in found])}")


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
