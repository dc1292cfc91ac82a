"""Measures the agent on a made-up host with 8 GPUs and 8 NICs, beside node_exporter, and then a server under many agents.

    bench/agent.py [SECONDS] [AGENTS]
"""
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/integration"))
from sampling import GpuHost, parse  # noqa: E402
from serving import Serve  # noqa: E402
from support import eventually, fetch, free_port  # noqa: E402

SECONDS = int(sys.argv[1]) if len(sys.argv) > 1 else 120
AGENTS = int(sys.argv[2]) if len(sys.argv) > 2 else 1000


def cpu_seconds(pid: int) -> float:
    """With that of the commands that it ran."""
    return sum(map(int, Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()[11:15])) / os.sysconf("SC_CLK_TCK")


def mebibytes(pid: int, key: str = "VmHWM") -> float:
    return int(Path(f"/proc/{pid}/status").read_text().split(key + ":")[1].split()[0]) / 1024


def measure_agents(scratch: Path) -> None:
    server = Serve(scratch / "server")
    hosts = [GpuHost(scratch / f"host{number}", number) for number in (1, 2, 3)]
    for host in hosts:
        host.run_job(SLURM_JOB_ID="4471")
    # They share /proc, so the ranks of one are those of all.
    for host in hosts[1:]:
        host.end_job()
        for index, rank in enumerate(hosts[0].ranks):
            host.set(index, pid=rank.pid)
    pushing, scraped = hosts[0].agent("--push", server.url), hosts[1].agent()
    spooling = hosts[2].agent("--push", f"http://127.0.0.1:{free_port()}")
    address = f"127.0.0.1:{free_port()}"
    peer = subprocess.Popen(["prometheus-node-exporter", f"--web.listen-address={address}", f"--path.sysfs={hosts[0].root}/sys"], stderr=subprocess.DEVNULL)
    try:
        eventually(lambda: fetch(f"http://{address}/metrics"), "node_exporter did not start")
        time.sleep(5)
        measured = {"walkdown agent, pushing to serve": pushing.process.pid, "walkdown agent, scraped every 15 s": scraped.process.pid,
                    "node_exporter, scraped every second, with no GPUs": peer.pid}
        before, began = {pid: cpu_seconds(pid) for pid in measured.values()}, time.monotonic()
        for second in range(SECONDS):
            fetch(f"http://{address}/metrics")
            if second % 15 == 0:
                page = scraped.get("/metrics")
            time.sleep(max(began + second + 1 - time.monotonic(), 0))
        shares = {pid: (cpu_seconds(pid) - before[pid]) / SECONDS for pid in before}
        for name, pid in measured.items():
            print(f"{name}: {shares[pid]:.2%} of a core ({shares[pid] / shares[peer.pid]:.2f} of node_exporter's), "
                  f"{mebibytes(pid):.1f} MiB at most ({mebibytes(pid) / mebibytes(peer.pid):.2f}), {mebibytes(pid, 'RssAnon'):.1f} MiB of it its own")
        print(f"{len(parse(page))} series on the page; the spool grows by {spooling.value('walkdown_agent_spool_bytes') / (SECONDS + 5):.0f} bytes a second")
        shutil.copytree(spooling.folder / "spool", scratch / "spool")
    finally:
        for running in (pushing, scraped, spooling, server):
            running.stop()
        peer.kill()
        peer.wait()
        hosts[0].end_job()


def measure_server(scratch: Path) -> None:
    server = Serve(scratch / "fleet", preexec_fn=lambda: os.sched_setaffinity(0, {0}))
    try:
        sent = subprocess.check_output(["taskset", "-c", str(os.cpu_count() - 1), "walkdown_agents_bench", scratch / "spool", server.url, str(AGENTS), str(SECONDS)])
        pid = server.process.pid
        print(f"walkdown serve on one core, {AGENTS} agents: {sent.decode().strip()}; {server.metric('walkdown_series'):.0f} series, "
              f"{server.metric('walkdown_samples_stored_total') / SECONDS:.0f} samples a second, {cpu_seconds(pid) / SECONDS:.2f} of a core, "
              f"{mebibytes(pid):.0f} MiB at most, {len(server.incidents())} incidents")
    finally:
        server.stop()


with tempfile.TemporaryDirectory() as folder:
    measure_agents(Path(folder))
    measure_server(Path(folder))
