"""Checks the server against a folder of incidents with known answers:

    accept_live.py FOLDER [PART OF A NAME...]

Each archive is posted, and must give the verdict of its files, also after `kill -9`. Then it is played back in
time order, and must open an incident for each of its root causes and no other. After the job has ended, each incident's
page, ticket and replayed bundle must agree with each other, and with the files."""
import json
import sys
import tarfile
import tempfile
from concurrent.futures import ProcessPoolExecutor
from datetime import datetime
from pathlib import Path

from replay import Replay
from serving import Serve
from support import verdict_of

NO_INCIDENT = ("job.time_limit", "job.preempted", "job.cancelled")


def check_posted(archive, expected, scratch):
    server = Serve(scratch / "posted")
    try:
        job, = server.ask("/api/v1/evidence", archive.read_bytes())["jobs"]
        for when in ("as posted", "after kill -9"):
            if server.ask(f"/api/v1/explain?job={job}") != expected:
                yield f"{when}, the verdict is not that of the files"
            if server.incidents("?role=all") or server.metric("walkdown_hosts_expected"):
                yield f"{when}, the upload changed the live fleet"
            server.stop()
            server.start()
    finally:
        server.stop()


def is_of(incident, cause):
    # Only a snapshot taken afterwards says which NVLink of a GPU has the errors, and a live fleet has none.
    parts = cause["part"] + ["gpu/" + part.split("/")[1] for part in cause["part"] if "nvlink.degraded" in cause["cause"]]
    return incident["cause"] in cause["cause"] and incident["part"] in parts


def check_agreement(server, incident, of_files, scratch):
    name = f"incident {incident['id']}"
    page = server.ask(f"/api/v1/incidents/{incident['id']}")["verdict"]
    report = f"/api/v1/report?incident={incident['id']}&format="
    (scratch / "bundle.tar.gz").write_bytes(server.call(report + "bundle")[1])
    replayed = verdict_of(scratch / "bundle.tar.gz")
    # A job's own timings can name a rank. On the server they drain no host.
    of_rank = incident["part"].startswith("rank/")
    yield from (f"{name}: its bundle gives another {key} than its page" for key in page if page[key] != replayed[key] and not (of_rank and key == "drain"))
    ticket = server.call(report + "ticket")[1].decode()
    if incident["part"] not in ticket or incident["cause"] not in ticket:
        yield f"{name}: its ticket lacks its part or its cause"
    if incident["job"] != of_files["job"]:
        yield f"{name} is of {incident['job']}, and the files of {of_files['job']}"
    for finding in of_files["findings"]:
        if finding["role"] != "root_cause" or finding["part"] not in [incident["part"], *incident["aliases"]]:
            continue
        if incident["victims"] != finding["victims"]:
            yield f"{name} has the victims {incident['victims']}, and the files {finding['victims']}"
        if not of_rank and set(incident["drain"]) != set(of_files["drain"]) & {(incident["host"] or "").removeprefix("host/")}:
            yield f"{name} drains {incident['drain']}, and the files {of_files['drain']}"


def check_replayed(archive, answer, of_files, scratch):
    with tarfile.open(archive) as packed:
        packed.extractall(scratch / "files")
    (scratch / "fast.yml").write_text("store: {fsync: false}")
    server = Serve(scratch / "replayed", "--replay", "--config", scratch / "fast.yml")
    try:
        replay = Replay(scratch / "files")
        replay.play(server)
        # The answers are of the last attempt.
        incidents = [one for one in server.incidents() if not one["onset"] or datetime.fromisoformat(one["onset"]).timestamp() > replay.start - 60]
        for incident in incidents:
            yield from check_agreement(server, incident, of_files, scratch)
    finally:
        server.stop()
    for cause in answer["root_causes"]:
        count = sum(is_of(incident, cause) for incident in incidents)
        if count != 1 and not (count == 0 and (cause.get("optional") or cause["cause"][0] in NO_INCIDENT)):
            yield f"{count} incidents for {cause['cause'][0]} on {cause['part'][0]}"
    for incident in incidents:
        if not any(is_of(incident, cause) for cause in answer["root_causes"]):
            yield f"wrong incident at {incident['opened']}: {incident['cause']} on {incident['part']}"
        yield from (f"at first a wrong part: {change['what']}" for change in incident["history"]
                    if change["what"].startswith("revised") and change["what"].split(" on ")[1] not in [incident["part"], *incident["aliases"]])
        yield from (f"drains {host}" for host in set(incident["drain"]) - set(answer["may_drain"]))


def check(case):
    archive, answer = case
    with tempfile.TemporaryDirectory() as scratch:
        of_files = verdict_of(archive)
        return [*check_posted(archive, of_files, Path(scratch)), *check_replayed(archive, answer, of_files, Path(scratch))]


def main(folder, *only):
    answers = json.loads((Path(folder) / "answers.json").read_text())
    cases = [(Path(folder) / name, answer) for name, answer in answers.items() if not only or any(part in name for part in only)]
    passed = 0
    with ProcessPoolExecutor() as pool:
        for (archive, answer), problems in zip(cases, pool.map(check, cases)):
            passed += not problems
            for problem in problems:
                print(f"{archive.name} ({answer['kind']}): {problem}", flush=True)
    print(f"{passed} of {len(cases)} incidents are right on the server, posted and live")
    return passed != len(cases)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
