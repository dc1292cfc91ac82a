"""Runs real faults against a real job in network namespaces, and scores what `walkdown serve` makes of them."""
import argparse
import json
import os
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from faults import FAULTS
from judge import Score
from system import remove_cgroups

LONGEST_TRIAL = 600
stopping = threading.Event()


def run_trial(fault: str, seed: int, keep: Path) -> Score:
    cgroup = f"walkdown-lab-{os.getpid()}-{fault}-{seed}"
    # A socket's path must be short, so the trial does not run where it is kept.
    with tempfile.TemporaryDirectory(prefix="lab-") as folder:
        os.chmod(folder, 0o755)
        command = ["setpriv", "--pdeathsig", "KILL", "unshare", "--net", "--pid", "--fork", "--kill-child", "--mount-proc",
                   sys.executable, "-B", str(Path(__file__).with_name("trial.py")), fault, str(seed), folder, cgroup]
        with open(Path(folder, "trial.log"), "wb") as log, subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True) as trial:
            deadline = time.monotonic() + LONGEST_TRIAL
            while trial.poll() is None and time.monotonic() < deadline and not stopping.wait(0.2):
                pass
            trial.kill()
        # Its processes end a moment after its first.
        for _ in range(10):
            time.sleep(0.1)
            remove_cgroups(f"{cgroup}-*")
        shutil.rmtree(keep / f"{fault}-{seed}", ignore_errors=True)
        shutil.copytree(folder, keep / f"{fault}-{seed}", ignore=shutil.ignore_patterns("root", "*.sock", "*.ctl", "*.mgmt", "*.snoop"))
        if not Path(folder, "score.json").exists():
            return Score(missed=["the trial to end: " + "".join(Path(folder, "trial.log").read_text().splitlines()[-1:])])
        return Score(**json.loads(Path(folder, "score.json").read_text()))


def outcome_of(score: Score) -> str:
    if score.wrong:
        return "WRONG: " + ", ".join(score.wrong)
    return f"MISSED, as {score.verdict or 'nothing'}: " + ", ".join(score.missed) if score.missed else "right"


def summarise(scores: list[Score]) -> bool:
    right = sum(not score.wrong and not score.missed for score in scores)
    wrong = sum(bool(score.wrong) for score in scores)
    times = [score.seconds for score in scores if score.seconds is not None]
    print(f"{right} of {len(scores)} right, {wrong} with a wrong accusation" + (f", median {statistics.median(times):.1f} s, worst {max(times):.1f} s" if times else ""))
    return right >= 0.9 * len(scores) and not wrong and all(score.verdict == "inconclusive" for score in scores if score.missed)


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev lab", description=__doc__)
    parser.add_argument("faults", nargs="*", metavar="FAULT", help=f"by default all of: {', '.join(FAULTS)}")
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3], metavar="N")
    parser.add_argument("--jobs", type=int, default=1, metavar="N", help="trials at a time")
    parser.add_argument("--keep", type=Path, default=Path("build/lab"), metavar="DIR", help="for each trial's logs, verdict and bundle")
    arguments = parser.parse_args()
    if unknown := [fault for fault in arguments.faults if fault not in FAULTS]:
        parser.error(f"{unknown[0]} is none of: {', '.join(FAULTS)}")
    if os.geteuid() != 0:
        parser.error("namespaces and cgroups need root")
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: stopping.set())

    def scored(trial: tuple[str, int]) -> Score:
        if stopping.is_set():
            return Score()
        score = run_trial(*trial, arguments.keep)
        took = "" if score.seconds is None else f"{score.seconds:.1f} s"
        print(f"{trial[0]:15} {trial[1]:4}  {score.expected:48} step {score.step_before:.2f} to {score.step_during:5.2f} s {took:>8}  {outcome_of(score)}", flush=True)
        return score

    with ThreadPoolExecutor(max(arguments.jobs, 1)) as pool:
        scores = list(pool.map(scored, [(fault, seed) for seed in arguments.seeds for fault in arguments.faults or FAULTS]))
    if stopping.is_set():
        return 130
    return 0 if summarise(scores) else 1


if __name__ == "__main__":
    sys.exit(main())
