"""Starts `walkdown agent` on loopback, on this machine or on a made-up GPU host."""
import json
import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

from support import eventually, fetch

FAKES = Path(shutil.which("walkdown")).parent / "fakes"


def parse(page):
    samples = []
    for line in page.decode().splitlines():
        if match := re.fullmatch(r"([\w:]+)(?:\{(.*)\})? (\S+)", line):
            samples.append((match[1], dict(re.findall(r'(\w+)="((?:[^"\\]|\\.)*)"', match[2] or "")), float(match[3])))
    return samples


def matching(samples, name, /, **wanted):
    return [(labels, value) for found, labels, value in samples
            if found == name and all(labels.get(key, "") == str(text) for key, text in wanted.items())]


def total(samples, name, /, **wanted):
    """None when there is no such series."""
    values = [value for _, value in matching(samples, name, **wanted)]
    return sum(values) if values else None


def save(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.with_name(path.name + "~").write_text(f"{text}\n")
    path.with_name(path.name + "~").rename(path)


class Agent:
    def __init__(self, folder, *flags, config=None, inside=(), **options):
        self.folder, self.inside, self.options = Path(folder), inside, options
        self.folder.mkdir(exist_ok=True)
        (self.folder / "agent.yml").write_text(json.dumps(config or {}))
        self.command = [*inside, "walkdown", "agent", "--json", "--listen", "127.0.0.1:0", "--state", self.folder / "spool",
                        "--config", self.folder / "agent.yml", *flags]
        self.start()

    def start(self):
        with open(self.folder / "log", "ab") as log:
            self.process = subprocess.Popen(list(map(str, self.command)), stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=log, **self.options)
        with self.process.stdout as announcement:
            line = announcement.readline()
        assert line, self.log()
        self.bound = json.loads(line)
        self.url = self.bound["url"]

    def stop(self, how=signal.SIGKILL):
        self.process.send_signal(how)
        return self.process.wait(60)

    def log(self):
        return (self.folder / "log").read_text()

    def get(self, path, **query):
        if not self.inside:
            return fetch(self.url + path, **query)
        pairs = "&".join(f"{key}={value}" for key, value in query.items())
        return subprocess.check_output([*self.inside, "curl", "-s", "--noproxy", "*", f"{self.url}{path}?{pairs}"])

    def samples(self):
        return parse(self.get("/metrics"))

    def value(self, name, /, **wanted):
        return total(self.samples(), name, **wanted)

    def await_series(self, name, check=lambda value: True, /, **wanted):
        return eventually(lambda: [one for one in matching(self.samples(), name, **wanted) if check(one[1])], f"{name} {wanted}")[0]

    def collector(self, name):
        return json.loads(self.get("/healthz"))["collectors"][name]


class GpuHost:
    """A root with this machine's /proc, and with a fake GPU, a RoCE NIC and a leaf's port under each PCIe switch."""

    COUNTERS = {"counters": "port_xmit_data port_rcv_data link_downed port_rcv_errors symbol_error port_xmit_wait",
                "hw_counters": "packet_seq_err local_ack_timeout_err rp_cnp_handled np_cnp_sent np_ecn_marked_roce_packets "
                               "out_of_buffer out_of_sequence roce_adp_retrans req_cqe_error"}

    def __init__(self, folder, number=1, gpus=8):
        self.folder, self.name, self.gpus, self.number = Path(folder), f"node{number:02}", gpus, number
        self.root = self.folder / "root"
        self.settings, self.ranks = {}, []
        self.set(gpus=gpus, serial=number)
        save(self.root / "dev/kmsg", "6,0,0,-;Linux version 6.8.0")
        (self.root / "proc").symlink_to("/proc")
        (self.root / "sys").mkdir()
        (self.root / "sys/block").symlink_to("/sys/block")
        for index in range(gpus):
            self.add_pci(index, 3)
            self.add_nic(index)
        neighbours = [{f"rdma{index}": {"chassis": {f"leaf{index % 2 + 1}": {"id": {"type": "mac", "value": "02:00:00:00:00:01"}}},
                                        "port": {"id": {"type": "ifname", "value": f"swp{number * 8 + index}"}}}} for index in range(gpus)]
        save(self.folder / "lldp.json", json.dumps({"lldp": {"interface": neighbours}}, indent=1))
        self.config = {"hostname": self.name, "root": str(self.root),
                       "commands": {"lldpctl": ["sh", "-c", 'cat "$0"', str(self.folder / "lldp.json")], "rdma": ["sh", "-c", "echo []"]}}
        self.environment = {**os.environ, "LD_LIBRARY_PATH": str(FAKES / "nvidia"), "FAKE_GPUS": str(self.folder / "gpus")}

    def add_pci(self, index, slot):
        bus = 0x10 * (index + 1)
        address = f"0000:{bus + slot:02x}:00.0"
        place = f"devices/pci0000:{bus:02x}/0000:{bus:02x}:01.0/0000:{bus + 1:02x}:00.0/0000:{bus + 2:02x}:0{slot}.0/{address}"
        save(self.root / "sys" / place / "numa_node", index // 4)
        save(self.root / "sys" / place / "current_link_width", 16)
        (self.root / "sys/bus/pci/devices").mkdir(parents=True, exist_ok=True)
        (self.root / "sys/bus/pci/devices" / address).symlink_to(f"../../../{place}")
        return self.root / "sys" / place

    def add_nic(self, index):
        device = self.add_pci(index, 4)
        rdma, interface = self.root / f"sys/class/infiniband/mlx5_{index}", self.root / f"sys/class/net/rdma{index}"
        files = {"state": "4: ACTIVE", "rate": "400 Gb/sec (4X NDR)", "gid_attrs/ndevs/0": f"rdma{index}",
                 "gids/3": f"0000:0000:0000:0000:0000:ffff:0a{index:02x}:00{self.number:02x}",
                 **{f"{group}/{name}": 0 for group, names in self.COUNTERS.items() for name in names.split()}}
        for name, text in files.items():
            save(rdma / "ports/1" / name, text)
        for name, text in {"carrier": 1, "carrier_down_count": 1, "mtu": 4200, "speed": 400000, "ifindex": 1000 + index}.items():
            save(interface / name, text)
        (rdma / "device").symlink_to(device)
        (interface / "device").symlink_to(device)

    def set(self, gpu=None, **settings):
        self.settings.update({key if gpu is None else f"{gpu}.{key}": value for key, value in settings.items()})
        save(self.folder / "gpus", "\n".join(f"{key} {value}" for key, value in self.settings.items()))

    def uuid(self, index):
        return f"GPU-{self.number:08x}-0000-4000-8000-{index:012x}"

    def run_job(self, first_rank=0, **environment):
        for index in range(self.gpus):
            own = {"RANK": str(first_rank + index), "WORLD_SIZE": str(first_rank + self.gpus), "LOCAL_RANK": str(index), **environment}
            self.ranks.append(subprocess.Popen([sys.executable, "-S", "-c", "input()"], env=own, stdin=subprocess.PIPE,
                                               stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL))
            self.set(index, pid=self.ranks[-1].pid)

    def end_job(self):
        for index, rank in enumerate(self.ranks):
            rank.communicate(b"\n")
            self.set(index, pid=0)
        self.ranks = []

    def agent(self, *flags, **config):
        return Agent(self.folder / "agent", *flags, config={**self.config, **config}, env=self.environment)
