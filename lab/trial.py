"""One fault in a new cluster. run.py starts it as the first process of its own namespaces: trial.py FAULT SEED FOLDER CGROUP"""
import dataclasses
import json
import os
import random
import subprocess
import sys
from pathlib import Path

from cluster import HOSTS, JOB, URL, Cluster
from faults import FAULTS
from judge import Judge

# The server closes its first half minute of sampled flows, and measures the job's pace.
HEALTHY_SECONDS = 35


def main(fault: str, seed: str, folder: str, cgroup: str) -> None:
    if os.getpid() != 1:
        sys.exit("trial.py changes mounts and networks, so start it with ./dev lab")
    chance = random.Random(f"{fault} {seed}")
    skewed = chance.randrange(HOSTS) if fault == "skewed-clock" else None
    cluster = Cluster(Path(folder), cgroup, skewed)
    judge = Judge(cluster)
    judge.watch(HEALTHY_SECONDS + chance.uniform(0, 10))
    judge.score.step_before = round(cluster.step_seconds(), 2)
    FAULTS[fault](cluster, chance, judge)
    score = judge.close(None if skewed is None else cluster.hosts[skewed].name)
    with open(Path(folder, "verdict.txt"), "wb") as text:
        subprocess.run(["walkdown", "explain", "--server", URL, "--job", JOB, "--bundle", Path(folder, "bundle.tar.gz")], stdout=text, stderr=text)
    Path(folder, "incidents.json").write_text(json.dumps(cluster.incidents(), indent=1))
    Path(folder, "score.json").write_text(json.dumps(dataclasses.asdict(score)))


if __name__ == "__main__":
    main(*sys.argv[1:])
