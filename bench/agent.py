"""Measures the agent on a made-up host with 8 GPUs and 8 NICs: beside node_exporter on the sources that both read, then
with all of its own, and then a server under many agents.

    bench/agent.py [SECONDS] [AGENTS...]

With 0 agents it measures only the first.
"""
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from running_cost import cpu_seconds, mebibytes

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/integration"))
from sampling import GpuHost, matching, parse, save  # noqa: E402
from serving import Serve  # noqa: E402
from support import eventually, fetch, free_port  # noqa: E402

SECONDS = int(sys.argv[1]) if len(sys.argv) > 1 else 120
FLEETS = list(map(int, sys.argv[2:])) or [2000, 3000, 4000]
# Each of the agent's collectors, with those of node_exporter that read the same.
SAME_SOURCES = {"host": ["cpu", "stat", "meminfo", "meminfo_numa", "vmstat", "pressure"], "disks": ["diskstats"], "nfs": ["mountstats"],
                "interfaces": ["netdev", "netclass"], "rdma": ["infiniband"]}


def shares_of_a_core(pids: dict[str, int], each_second: Callable[[int], object]) -> dict[str, float]:
    time.sleep(5)
    before, began = {name: cpu_seconds(pid) for name, pid in pids.items()}, time.monotonic()
    for second in range(SECONDS):
        each_second(second)
        time.sleep(max(began + second + 1 - time.monotonic(), 0))
    shares = {name: (cpu_seconds(pid) - before[name]) / SECONDS for name, pid in pids.items()}
    for name, pid in pids.items():
        print(f"  {name}: {shares[name]:.3%} of a core, {mebibytes(pid):.1f} MiB at most, {mebibytes(pid, 'RssAnon'):.1f} MiB of it its own")
    return shares


def busy_hosts(scratch: Path, count: int) -> list[GpuHost]:
    hosts = [GpuHost(scratch / f"host{number}", number) for number in range(1, count + 1)]
    hosts[0].run_job(SLURM_JOB_ID="4471")
    # They share /proc, so the ranks of one are those of all.
    for host in hosts[1:]:
        for index, rank in enumerate(hosts[0].ranks):
            host.set(index, pid=rank.pid)
    return hosts


def measure_same_sources(scratch: Path) -> None:
    print("The sources that both read, every second")
    server = Serve(scratch / "same-server")
    hosts = [GpuHost(scratch / f"same{number}", number) for number in (1, 2)]
    for host in hosts:
        (host.root / "sys/devices/system").symlink_to("/sys/devices/system")
        # node_exporter reads no counter of a NIC that lacks these.
        for nic in (host.root / "sys/class/infiniband").iterdir():
            for name, text in {"fw_ver": "28.39.1002", "board_id": "MT_0000000838", "hca_type": "MT4129", "ports/1/phys_state": "5: LinkUp"}.items():
                save(nic / name, text)
    asked = hosts[0].agent()
    chosen: dict[str, dict[str, object]] = {name: {"interval": "1s"} if name in SAME_SOURCES else {"enabled": False}
                                            for name in json.loads(asked.get("/healthz"))["collectors"]}
    asked.stop()
    pushing = hosts[0].agent("--push", server.url, collectors=chosen, idle_interval="1s")
    scraped = hosts[1].agent(collectors=chosen, idle_interval="1s")
    address = f"127.0.0.1:{free_port()}"
    peer = subprocess.Popen(["prometheus-node-exporter", f"--web.listen-address={address}", f"--path.sysfs={hosts[0].root}/sys",
                             "--web.disable-exporter-metrics", "--collector.disable-defaults",
                             *(f"--collector.{name}" for names in SAME_SOURCES.values() for name in names)], stderr=subprocess.DEVNULL)
    try:
        page = parse(eventually(lambda: fetch(f"http://{address}/metrics"), "node_exporter did not start"))
        if failed := [labels["collector"] for labels, success in matching(page, "node_scrape_collector_success") if not success]:
            sys.exit(f"node_exporter cannot read {', '.join(failed)}")
        shares = shares_of_a_core({"walkdown agent, pushing to serve": pushing.process.pid, "walkdown agent, scraped": scraped.process.pid,
                                   "node_exporter, scraped": peer.pid}, lambda _: (fetch(f"http://{address}/metrics"), scraped.get("/metrics")))
        *ours, theirs = shares.values()
        print(f"  {' and '.join(f'{share / theirs:.2f}' for share in ours)} of node_exporter's CPU time, with {len(scraped.samples())} series to its {len(page)}")
    finally:
        for running in (pushing, scraped, server):
            running.stop()
        peer.kill()
        peer.wait()


def measure_agents(scratch: Path) -> None:
    print("All of the agent's sources, with the GPUs and a job")
    server = Serve(scratch / "server")
    hosts = busy_hosts(scratch, 3)
    pushing, scraped = hosts[0].agent("--push", server.url), hosts[1].agent()
    spooling = hosts[2].agent("--push", f"http://127.0.0.1:{free_port()}")
    try:
        shares_of_a_core({"pushing to serve": pushing.process.pid, "scraped every 15 s": scraped.process.pid},
                         lambda second: second % 15 == 0 and scraped.get("/metrics"))
        print(f"  {len(scraped.samples())} series on the page; the spool grows by {spooling.value('walkdown_agent_spool_bytes') / (SECONDS + 5):.0f} bytes a second")
        shutil.copytree(spooling.folder / "spool", scratch / "spool")
    finally:
        for running in (pushing, scraped, spooling, server):
            running.stop()
        hosts[0].end_job()


def measure_server(scratch: Path, agents: int) -> None:
    server = Serve(scratch / f"fleet-{agents}", preexec_fn=lambda: os.sched_setaffinity(0, {0}))
    try:
        sent = subprocess.check_output(["taskset", "-c", str(max(os.sched_getaffinity(0))), "walkdown_agents_bench", scratch / "spool", server.url, str(agents), str(SECONDS)])
        pid = server.process.pid
        print(f"walkdown serve on one core, {agents} agents: {sent.decode().strip()}; {server.metric('walkdown_series'):.0f} series, "
              f"{server.metric('walkdown_samples_stored_total') / SECONDS:.0f} samples a second, {cpu_seconds(pid) / SECONDS:.2f} of a core, "
              f"{mebibytes(pid):.0f} MiB at most, {len(server.incidents())} incidents")
    finally:
        server.stop()


with tempfile.TemporaryDirectory() as folder:
    measure_same_sources(Path(folder))
    if FLEETS != [0]:
        measure_agents(Path(folder))
        for fleet in FLEETS:
            measure_server(Path(folder), fleet)
