"""Measures the server in real time, with diagnosis on, beside VictoriaMetrics on the same writes at the same time.

    serve.py [one-job] [many-jobs] [logs] [watch] [large] [--history SECONDS] [--live SECONDS] [--alone]

Each server first takes its history as fast as it can, and then has a minute to catch up. CPU time counts from there, and
peak memory from the start. Both run on one core, except in `large`.
"""
import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from running_cost import cpu_seconds, mebibytes

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/integration"))
from serving import Serve  # noqa: E402
from support import eventually, fetch, free_port  # noqa: E402

HOSTS = 1000
# A job of 16,384 ranks, in a fleet of 100,000 GPUs.
LARGE_JOB, LARGE_FLEET = 2048, 12_500
# The fault begins once the history has been taken.
LARGE_HISTORY, LARGE_ONSET = 300, 200
CATCHING_UP = 60
ROUTES = ["explain?job=4471", "job?job=4471", "part?part=host/node0500", "topology", "fleet", "live", "storage", "search?q=node05"]
CORES = sorted(os.sched_getaffinity(0))


def on_first_core() -> None:
    os.sched_setaffinity(0, CORES[:1])


def port_of(address: str) -> str:
    return address.rsplit(":", 1)[1]


@contextmanager
def walkdown(scratch: Path, *flags: str, pinned: bool = True) -> Iterator[Serve]:
    server = Serve(scratch / "walkdown", *flags, preexec_fn=on_first_core if pinned else None)
    try:
        yield server
    finally:
        server.stop()


@contextmanager
def victoria(scratch: Path) -> Iterator[tuple[int, int]]:
    """Its pid and its port."""
    port = free_port()
    command = ["victoria-metrics", f"-storageDataPath={scratch}/peer", f"-httpListenAddr=127.0.0.1:{port}", "-loggerLevel=ERROR"]
    with subprocess.Popen(command, preexec_fn=on_first_core) as peer:
        try:
            eventually(lambda: fetch(f"http://127.0.0.1:{port}/health"), "VictoriaMetrics did not start")
            yield peer.pid, port
        finally:
            peer.kill()


@contextmanager
def sending(*command: object) -> Iterator[Callable[[], str]]:
    """Gives the reader of its lines."""
    with subprocess.Popen(["taskset", "-c", str(CORES[-1]), *map(str, command)], stdout=subprocess.PIPE, text=True) as load:
        assert load.stdout
        try:
            yield load.stdout.readline
        finally:
            failed = load.poll()
            load.kill()
    if failed:
        sys.exit(f"{command[0]} failed")


def one_job(ports: str, sflow: str = "0") -> list[object]:
    return ["walkdown_load_bench", ports, sflow, HOSTS, ASKED.history, CATCHING_UP + ASKED.live + 60]


def many_jobs(ports: str, hosts: int = HOSTS, history: int | None = None) -> list[object]:
    # It is stopped long before.
    ahead = 3600
    return ["walkdown_peer_load", "write", ports, hosts, ((history or ASKED.history) + ahead) // 15, int(time.time()) + ahead]


def shares_of_a_core(*pids: int) -> list[float]:
    time.sleep(CATCHING_UP)
    before = list(map(cpu_seconds, pids))
    time.sleep(ASKED.live)
    return [(cpu_seconds(pid) - used) / ASKED.live for pid, used in zip(pids, before)]


def describe(server: Serve, share: float) -> None:
    print(f"  walkdown: {share:.3f} of a core, {mebibytes(server.process.pid):.0f} MiB; {server.metric('walkdown_series'):,.0f} series, "
          f"{server.metric('walkdown_diagnoses_total'):.0f} diagnoses, {len(server.incidents())} incidents, "
          f"{server.metric('walkdown_udp_socket_drops_total'):.0f} datagrams dropped", flush=True)


def time_routes(server: Serve, routes: list[str]) -> None:
    for route in routes:
        seconds = []
        for _ in range(3):
            began = time.monotonic()
            server.ask(f"/api/v1/{route}", Accept_Encoding="gzip")
            seconds.append(time.monotonic() - began)
        print(f"  {route}: {seconds[0]:.3f} s, then {seconds[1]:.3f} and {seconds[2]:.3f}")
    print(f"  {mebibytes(server.process.pid):.0f} MiB after those", flush=True)


def beside_peer(scratch: Path, load: Callable[[str, str], list[object]], routes: list[str]) -> None:
    with walkdown(scratch) as server, ExitStack() as stack:
        peers = [] if ASKED.alone else [stack.enter_context(victoria(scratch))]
        ports = ",".join([port_of(server.address), *(str(port) for _, port in peers)])
        stack.enter_context(sending(*load(ports, port_of(server.bound["sflow"]))))()
        ours, *theirs = shares_of_a_core(server.process.pid, *(pid for pid, _ in peers))
        describe(server, ours)
        for (pid, _), share in zip(peers, theirs):
            print(f"  VictoriaMetrics: {share:.3f} of a core, {mebibytes(pid):.0f} MiB\n"
                  f"  {ours / share:.2f} of its CPU time, {mebibytes(server.process.pid) / mebibytes(pid):.2f} of its memory")
        time_routes(server, routes)


def measure_one_job(scratch: Path) -> None:
    print("One job on 8,000 GPUs, samples alone")
    beside_peer(scratch, lambda ports, _: one_job(ports), [])


def measure_many_jobs(scratch: Path) -> None:
    print("Jobs of 16 hosts on 8,000 GPUs, samples alone")
    beside_peer(scratch, lambda ports, _: many_jobs(ports), [])


def measure_logs(scratch: Path) -> None:
    print("One job on 8,000 GPUs, and for walkdown alone its inventory, its logs and 100,000 sFlow samples a second")
    beside_peer(scratch, one_job, ROUTES)


def measure_watch(scratch: Path) -> None:
    print("Jobs of 16 hosts on 8,000 GPUs, sent to VictoriaMetrics, which walkdown watches")
    with victoria(scratch) as (pid, port), sending(*many_jobs(str(port))) as line:
        line()
        before, = shares_of_a_core(pid)
        memory = mebibytes(pid)
        with walkdown(scratch, "--prometheus", f"http://127.0.0.1:{port}") as server:
            began = time.monotonic()
            while server.metric("walkdown_prometheus_watermark_seconds") < time.time() - 90 and time.monotonic() < began + 900:
                time.sleep(2)
            print(f"  its first start took {time.monotonic() - began:.0f} s")
            began, queries = time.monotonic(), server.metric("walkdown_prometheus_queries_total")
            ours, watched = shares_of_a_core(server.process.pid, pid)
            describe(server, ours)
            print(f"  VictoriaMetrics: {before:.3f} of a core and {memory:.0f} MiB before, {watched:.3f} and {mebibytes(pid):.0f} while watched, by "
                  f"{(server.metric('walkdown_prometheus_queries_total') - queries) * 60 / (time.monotonic() - began):.0f} queries a minute")


def measure_large(scratch: Path) -> None:
    print("100,000 GPUs: a job of 16,384 ranks with its logs and sFlow, in which a GPU overheats, and jobs of 16 hosts on the rest")
    with walkdown(scratch, pinned=False) as server:
        port = port_of(server.address)
        job = ["walkdown_load_bench", port, port_of(server.bound["sflow"]), LARGE_JOB, LARGE_HISTORY, 900, "gpu.thermal", LARGE_ONSET]
        with sending(*job) as line, sending(*many_jobs(port, LARGE_FLEET - LARGE_JOB, LARGE_HISTORY)) as other_line:
            line()
            other_line()
            _, part, began = line().split()
            time.sleep(max(float(began) - CATCHING_UP - 30 - time.time(), 0))
            share, = shares_of_a_core(server.process.pid)
            describe(server, share)
            for incident in server.incidents():
                print(f"  {incident['cause']} on {incident['part']}, opened {incident['opened']}")
            print(f"  {server.metric('walkdown_hosts_covered'):,.0f} of {server.metric('walkdown_hosts_expected'):,.0f} hosts are covered")
            print(f"  the fault: {part}, at {time.strftime('%FT%TZ', time.gmtime(float(began)))}")
            findings = server.ask(f"/api/v1/{ROUTES[0]}")["findings"]
            print(f"  explain names {[finding['part'] for finding in findings if finding['role'] == 'root_cause']}")
            time_routes(server, ROUTES[:1])


PARTS = {"one-job": measure_one_job, "many-jobs": measure_many_jobs, "logs": measure_logs, "watch": measure_watch, "large": measure_large}
PARSER = argparse.ArgumentParser(description=__doc__)
PARSER.add_argument("parts", nargs="*", metavar="|".join(PARTS))
PARSER.add_argument("--history", type=int, default=1800)
PARSER.add_argument("--live", type=int, default=120)
PARSER.add_argument("--alone", action="store_true", help="without VictoriaMetrics, for a profile")
ASKED = PARSER.parse_args()
for chosen in ASKED.parts or PARTS:
    with tempfile.TemporaryDirectory() as temporary:
        PARTS[chosen](Path(temporary))
