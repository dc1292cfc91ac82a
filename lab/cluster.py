"""The fabric with what runs on it: lldpd, chronyd, an agent on every node, the server, and the job."""
import json
import os
import shutil
import subprocess
import time
import urllib.request
from pathlib import Path
from typing import Any, Optional

from fabric import SERVER, Fabric
from system import Cgroup, Node, memory_disk, run, wait_for

HOSTS = 4
JOB = "4471"
URL = f"http://{SERVER}:9476"
FILTER_LOG_GROUP = 7
INTERFACES = ["eth*", "swp*"]
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class Site:
    """The fabric and the server, with no job."""

    def __init__(self, scratch: Path, cgroup_prefix: str, hosts: int = HOSTS, leaves: int = 2) -> None:
        self.scratch = scratch
        names = [f"node{number + 1:02}" for number in range(hosts)]
        self.extend_etc(names + [f"leaf{number + 1}" for number in range(leaves)] + ["spine1", "spine2"])
        self.cgroups = [Cgroup(f"{cgroup_prefix}-{number}") for number in range(hosts)]
        self.hosts = [Node(name, scratch, cgroup) for name, cgroup in zip(names, self.cgroups)]
        self.agents: dict[str, subprocess.Popen[bytes]] = {}
        self.fabric = Fabric(self.hosts, scratch, leaves)
        self.start_server()

    def extend_etc(self, names: list[str]) -> None:
        """lldpd wants a user of its own, and waits for its node's name to resolve. The mounts are the trial's."""
        hosts = "\n".join(f"127.0.1.{number + 1} {name}" for number, name in enumerate(names))
        for name, line in (("passwd", "_lldpd:x:65534:65534::/:"), ("group", "_lldpd:x:65534:"), ("hosts", hosts)):
            (self.scratch / name).write_text(f"{Path('/etc', name).read_text()}{line}\n")
            run("mount", "--bind", self.scratch / name, Path("/etc", name))

    def start_server(self) -> None:
        (self.scratch / "serve.yml").write_text(json.dumps({"resolve_after": "10s"}))
        with open(self.scratch / "serve.log", "wb") as log:
            subprocess.Popen(["walkdown", "serve", "--no-tokens", "--plain-text", "--config", "serve.yml", "--listen", f"{SERVER}:9476", "--sflow", f"{SERVER}:6343",
                              "--ipfix", f"{SERVER}:4739"], cwd=self.scratch, stderr=log)
            subprocess.Popen(["chronyd", "-d", "-x", "-u", "root", f"pidfile {self.scratch}/chronyd.pid", "bindcmdaddress /", "cmdport 0", "local stratum 1",
                              "allow 172.31.0.0/24"], stderr=log)
        wait_for(lambda: self.get("/healthz"), "the server")

    def start_daemons(self, node: Node, skew: float) -> None:
        (node.folder / "lldpd.conf").write_text("configure lldp tx-interval 2\nconfigure lldp portidsubtype ifname\n")
        node.start("lldpd", "lldpd", "-d", "-k", "-I", ",".join(INTERFACES), "-O", node.folder / "lldpd.conf", "-L", shutil.which("lldpcli"))
        node.start("chronyd", "chronyd", "-d", "-x", "-u", "root", "pidfile /run/chronyd.pid", "bindcmdaddress /", "port 0",
                   f"server {SERVER} iburst minpoll -1 maxpoll -1 offset {skew}")

    def start_agent(self, node: Node, settings: dict[str, Any]) -> None:
        node.run("chronyc", "waitsync", 200, 0, 0, 0.1)
        root = node.folder / "root"
        (root / "dev").mkdir(parents=True)
        # The real kernel's log is shared by all.
        (root / "dev/kmsg").touch()
        for name in ("proc", "sys"):
            (root / name).symlink_to(f"/{name}")
        config = {"interfaces": INTERFACES, "push_interval": "2s", "collectors": {"lldp": {"interval": "3s"}, "block_latency": False}, **settings}
        (node.folder / "agent.yml").write_text(json.dumps(config))
        gpus = {"LD_LIBRARY_PATH": f"{os.environ['FAKE_NVML']}:{os.environ['LD_LIBRARY_PATH']}", "FAKE_GPUS": str(node.folder / "gpus")}
        self.agents[node.name] = node.start("agent", "walkdown", "agent", "--root", root, "--config", "agent.yml", "--push", URL,
                                            environment=gpus if node in self.hosts else {})

    def get(self, path: str) -> bytes:
        with DIRECT.open(URL + path, timeout=30) as answer:
            return bytes(answer.read())


class Cluster(Site):
    """The same with daemons and an agent on every node, and the job."""

    def __init__(self, scratch: Path, cgroup_prefix: str, skewed: Optional[int]) -> None:
        super().__init__(scratch, cgroup_prefix)
        self.disks = [memory_disk(4 << 20) for _ in self.hosts]
        for number, host in enumerate(self.hosts):
            self.start_rank(number, host)
        for number, node in enumerate(self.hosts + self.fabric.switches):
            self.start_daemons(node, 0.25 if number == skewed else 0)
        for node in self.fabric.switches:
            self.start_agent(node, {"role": "switch", "nflog_group": FILTER_LOG_GROUP, "disks": ["none"]})
        for host, disk in zip(self.hosts, self.disks):
            self.start_agent(host, {"disks": [disk.name]})
        wait_for(lambda: self.steps() > 3, "the job's first steps", 180)

    def start_rank(self, rank: int, host: Node) -> None:
        (host.folder / "gpus").write_text(f"gpus 1\nserial {rank}\nutilisation 0\nwatts 70\n")
        environment = {"RANK": str(rank), "WORLD_SIZE": str(HOSTS), "LOCAL_RANK": "0", "SLURM_JOB_ID": JOB, "MASTER_ADDR": self.fabric.management["node01"],
                       "MASTER_PORT": "29500", "GLOO_SOCKET_IFNAME": "eth0", "OMP_NUM_THREADS": "1", "TZ": "UTC", "TORCH_FR_BUFFER_SIZE": "64",
                       "TORCH_FR_DUMP_TEMP_FILE": str(host.folder / "trace_"), "WALKDOWN_LOG": str(host.folder / "timings.log")}
        host.start("job", os.environ["TORCH_PYTHON"], "-B", Path(__file__).with_name("job.py"), self.disks[rank], environment=environment, counted=True)

    def steps(self) -> int:
        return (self.hosts[-1].folder / "job.log").read_text().count("(ms):")

    def incidents(self) -> list[dict[str, Any]]:
        return list(json.loads(self.get("/api/v1/incidents?role=all"))["incidents"])

    def verdict(self) -> dict[str, Any]:
        return dict(json.loads(self.get(f"/api/v1/explain?job={JOB}")))

    def step_seconds(self) -> float:
        """The mean of the last ten, or the time since the last one if that is longer."""
        log = self.hosts[-1].folder / "job.log"
        lengths = [float(line.split("(ms):")[1].split()[0]) / 1e3 for line in log.read_text().splitlines() if "(ms):" in line][-10:]
        return max(sum(lengths) / len(lengths), time.time() - log.stat().st_mtime)
