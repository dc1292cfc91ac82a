"""Gives walkdown and a peer the same input in turn, reads it back from both, and prints the ratios.

    peers.py [write] [short] [relay] [sflow] [explain] [growth]

CPU time is user plus system, from a program's start to its clean stop. The exit status is 1 if a write was lost,
or more than one sFlow sample in a thousand.
"""
import dataclasses
import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from reading_back import UNTHINNED, samples_of

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/integration"))
from support import eventually, fetch, free_port  # noqa: E402

HOSTS, ROUNDS, SFLOW_SECONDS = 1000, 120, 30
SHORT_ROUNDS = 32
# A question about a host is answered with all the hosts of its job.
HOSTS_OF_A_JOB = 16
UDP_LOSS = 0.001
# A job is diagnosed again as the clock runs, so two fleets compare only when their scrapes take as long to come.
PACE_MS = 400
# Of what takes only seconds, the median counts.
REPEATS = 5
LAST_SECOND = int(time.time()) - 120
FIRST_SECOND = LAST_SECOND - 15 * ROUNDS


@dataclasses.dataclass
class Cost:
    cpu_seconds: float = 0
    mebibytes: float = 0

    def __str__(self) -> str:
        return f"{self.cpu_seconds:.2f} CPU s, {self.mebibytes:.0f} MiB"


@contextmanager
def measured(*command: object, stop: bool = True, log: Path | None = None) -> Iterator[Cost]:
    """Its cost is known once the block has ended."""
    cost = Cost()
    with open(log or os.devnull, "wb") as output:
        process = subprocess.Popen(list(map(str, command)), stdin=subprocess.DEVNULL, stdout=output, stderr=output)
    try:
        yield cost
    finally:
        if stop:
            os.kill(process.pid, signal.SIGTERM)
        _, process.returncode, used = os.wait4(process.pid, 0)
        cost.cpu_seconds, cost.mebibytes = used.ru_utime + used.ru_stime, used.ru_maxrss / 1024


@contextmanager
def serving(port: int, *command: object) -> Iterator[Cost]:
    with measured(*command) as cost:
        eventually(lambda: fetch(f"http://127.0.0.1:{port}/metrics"), f"{command[0]} did not start")
        yield cost


def walkdown(data: Path, port: int, *flags: object) -> list[object]:
    return ["walkdown", "serve", "--data", data, "--listen", f"127.0.0.1:{port}", *(flags if "--sflow" in flags else (*flags, "--sflow", "127.0.0.1:0"))]


def victoria(data: Path, port: int) -> list[object]:
    return ["victoria-metrics", f"-storageDataPath={data}", f"-httpListenAddr=127.0.0.1:{port}", "-search.maxUniqueTimeseries=9000000",
            "-search.maxQueryDuration=5m"]


def load(kind: str, port: int, hosts: int, length: int, pace_ms: int = 0) -> int:
    return int(subprocess.check_output(["walkdown_peer_load", kind, str(port), str(hosts), str(length), str(LAST_SECOND), str(pace_ms)]).split()[1])


def metric(port: int, name: str) -> float:
    return sum(float(value) for value in re.findall(rf"^{name}(?:{{.*}})? (\S+)$", fetch(f"http://127.0.0.1:{port}/metrics").decode(), re.M))


def bytes_under(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def in_victoria(data: Path, labels: str = "") -> int:
    port = free_port()
    with serving(port, *victoria(data, port)):
        query = f'sum(count_over_time({{gpu!=""{labels}}}[{15 * ROUNDS + 60}s]) keep_metric_names)'
        return int(json.loads(fetch(f"http://127.0.0.1:{port}/api/v1/query", query=query, time=LAST_SECOND + 5))["data"]["result"][0]["value"][1])


def in_walkdown(data: Path, hosts: int) -> int:
    port = free_port()
    with serving(port, *walkdown(data, port)):
        return sum(samples_of(f"http://127.0.0.1:{port}", f"node{host:05}", first + 5, first + 5 + 15 * UNTHINNED)
                   for host in range(0, hosts, HOSTS_OF_A_JOB) for first in range(FIRST_SECOND, LAST_SECOND, 15 * UNTHINNED))


def report(name: str, cost: Cost, sent: int, kept: int, more: str = "", may_lose: float = 0) -> None:
    print(f"  {name}: {cost}, {sent / cost.cpu_seconds:,.0f} samples a CPU second{more}; kept {kept:,} of {sent:,}", flush=True)
    if not sent * (1 - may_lose) <= kept <= sent:
        sys.exit(f"{name} did not keep what it was sent")


def ratios(ours: Cost, peer: Cost) -> str:
    return f"  {peer.cpu_seconds / ours.cpu_seconds:.2f} times the samples a CPU second, in {ours.mebibytes / peer.mebibytes:.2f} of the memory"


def write_to_walkdown(data: Path, hosts: int, pace_ms: int = 0) -> tuple[Cost, int]:
    port = free_port()
    with serving(port, *walkdown(data, port)) as cost:
        sent = load("write", port, hosts, ROUNDS, pace_ms)
    return cost, sent


def write(scratch: Path) -> None:
    print(f"Remote write of {HOSTS * 200:,} series, {ROUNDS} scrapes")
    ours, sent = write_to_walkdown(scratch / "walkdown", HOSTS)
    our_bytes = bytes_under(scratch / "walkdown") / sent
    report("walkdown", ours, sent, in_walkdown(scratch / "walkdown", HOSTS), f", {our_bytes:.2f} bytes a sample")
    port = free_port()
    with serving(port, *victoria(scratch / "peer", port)) as peer:
        load("write", port, HOSTS, ROUNDS)
    # What it would take in the end, which is not counted as its work.
    with serving(port, *victoria(scratch / "peer", port)):
        fetch(f"http://127.0.0.1:{port}/internal/force_merge")
        eventually(lambda: metric(port, "vm_active_force_merges") == 0, "it did not merge", pause=2)
    peer_bytes = (bytes_under(scratch / "peer/data") + bytes_under(scratch / "peer/indexdb")) / sent
    report("VictoriaMetrics", peer, sent, in_victoria(scratch / "peer"), f", {peer_bytes:.2f} bytes a sample")
    print(f"{ratios(ours, peer)} and {our_bytes / peer_bytes:.2f} of the disk")


def short(scratch: Path) -> None:
    print(f"The first eight minutes of those series, {SHORT_ROUNDS} scrapes")
    costs = []
    port = free_port()
    for name, command in {"walkdown": walkdown(scratch / "walkdown", port), "VictoriaMetrics": victoria(scratch / "peer", port)}.items():
        with serving(port, *command) as cost:
            load("write", port, HOSTS, SHORT_ROUNDS)
        print(f"  {name}: {cost}")
        costs.append(cost)
    print(ratios(*costs))


def relay(scratch: Path) -> None:
    print("The same, given a label and relayed to VictoriaMetrics")
    sink, port = free_port(), free_port()
    url = f"http://127.0.0.1:{sink}/api/v1/write"

    def relayed(name: str, status_port: int, *command: object, labels: str = ', hostname="relay"') -> Cost:
        with serving(sink, *victoria(scratch / name, sink)), serving(status_port, *command) as cost:
            sent = load("write", port, HOSTS, ROUNDS)
            eventually(lambda: metric(sink, "vm_rows_inserted_total") >= sent, "it did not pass everything on")
        report(name, cost, sent, in_victoria(scratch / name, labels))
        return cost

    (scratch / "agent.yml").write_text(json.dumps({"receive": {"remote_write": f"127.0.0.1:{port}"}}))
    own_port = free_port()
    agent = relayed("walkdown agent", own_port, "walkdown", "agent", "--config", scratch / "agent.yml", "--host", "relay", "--state", scratch / "spool",
                    "--listen", f"127.0.0.1:{own_port}", "--push", f"remote_write={url}")
    peer = relayed("vmagent", port, "vmagent", f"-remoteWrite.url={url}", f"-remoteWrite.tmpDataPath={scratch}/queue", "-remoteWrite.label=hostname=relay",
                   f"-httpListenAddr=127.0.0.1:{port}")
    print(ratios(agent, peer))
    print("The same, stored, diagnosed, and relayed as it came")
    (scratch / "serve.yml").write_text(json.dumps({"export": [{"url": url}]}))
    print(ratios(relayed("walkdown serve", port, *walkdown(scratch / "data", port, "--config", scratch / "serve.yml"), labels=""), peer))


def sflow_to_walkdown(data: Path, hosts: int) -> tuple[Cost, int, int]:
    port, udp = free_port(), free_port()
    with serving(port, *walkdown(data, port, "--sflow", f"127.0.0.1:{udp}")) as cost:
        sent = load("sflow", udp, hosts, SFLOW_SECONDS)
        time.sleep(1)
        kept = int(metric(port, "walkdown_sflow_samples_total"))
    return cost, sent, kept


def sflow(scratch: Path) -> None:
    print(f"sFlow of {HOSTS * 8:,} NICs, 100,000 samples a second for {SFLOW_SECONDS} s")
    ours, sent, kept = sflow_to_walkdown(scratch / "walkdown", HOSTS)
    report("walkdown", ours, sent, kept, may_lose=UDP_LOSS)
    udp = free_port()
    (scratch / "peer").mkdir()
    with measured("sfcapd", "-b", "127.0.0.1", "-p", udp, "-w", scratch / "peer", "-B", 8 << 20) as peer:
        time.sleep(1)
        load("sflow", udp, HOSTS, SFLOW_SECONDS)
        time.sleep(1)
    summary = subprocess.check_output(["nfdump", "-R", scratch / "peer", "-I"], text=True)
    report("sfcapd", peer, sent, int(re.findall(r"^Flows: (\d+)", summary, re.M)[0]), may_lose=UDP_LOSS)
    print(ratios(ours, peer))


def simulated(scratch: Path, hosts: int) -> tuple[Path, float]:
    """An archive, and the MiB in it."""
    folder, archive = scratch / f"incident-{hosts}", scratch / f"incident-{hosts}.tar.gz"
    subprocess.run(["walkdown", "sim", "--out", folder, "--fault", "link.errors", "--hosts", str(hosts)], check=True, capture_output=True)
    subprocess.run(["tar", "-czf", archive, "-C", scratch, folder.name], check=True)
    os.sync()
    return archive, bytes_under(folder) / 2**20


def cost_of(*command: object, log: Path | None = None) -> Cost:
    with measured(*command, stop=False, log=log) as cost:
        return cost


def explained(archive: Path) -> Cost:
    verdict = archive.with_name("verdict")
    cost = cost_of("walkdown", "explain", archive, log=verdict)
    if "link.errors (confirmed" not in verdict.read_text():
        sys.exit("explain missed the fault")
    return cost


def median(costs: Iterable[Cost]) -> Cost:
    return sorted(costs, key=lambda cost: cost.cpu_seconds)[REPEATS // 2]


def explain(scratch: Path) -> None:
    archive, unpacked = simulated(scratch, 256)
    ours, peer = map(median, zip(*((explained(archive), cost_of("gzip", "-dc", archive)) for _ in range(REPEATS))))
    print(f"explain on 2,048 GPUs for 36 minutes, {unpacked:.0f} MiB unpacked\n  walkdown: {ours}\n  gzip -dc: {peer.cpu_seconds:.2f} CPU s")
    print(f"  {ours.cpu_seconds / peer.cpu_seconds:.2f} times the CPU time, with memory of {ours.mebibytes / unpacked:.2f} of the unpacked size")


def growth(scratch: Path) -> None:
    print("Ten times as much")
    works: list[tuple[str, int, Callable[[int], Cost]]] = [
        ("GPUs in explain", 32, lambda hosts: median(map(explained, [simulated(scratch, hosts)[0]] * REPEATS))),
        ("series, at one pace of scrapes", HOSTS // 10, lambda hosts: write_to_walkdown(scratch / f"series-{hosts}", hosts, PACE_MS)[0]),
        ("flows, at one rate of samples", HOSTS // 10, lambda hosts: sflow_to_walkdown(scratch / f"flows-{hosts}", hosts)[0])]
    for name, hosts, work in works:
        small, large = work(hosts), work(10 * hosts)
        print(f"  {name}: from {small} to {large}: {large.cpu_seconds / small.cpu_seconds:.1f} times the time, {large.mebibytes / small.mebibytes:.1f} the memory")


if __name__ == "__main__":
    PARTS = {part.__name__: part for part in (write, short, relay, sflow, explain, growth)}
    for chosen in sys.argv[1:] or PARTS:
        with tempfile.TemporaryDirectory() as temporary:
            PARTS[chosen](Path(temporary))
