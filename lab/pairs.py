"""Runs `walkdown check` across six hosts under three leaves, with real traffic: on a healthy fabric, and with one planted fault at a time."""
import argparse
import json
import os
import random
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Optional

from cluster import URL, Site
from fabric import HOST_RATE, UPLINK_RATE, End
from system import remove_cgroups, wait_for

HOSTS, LEAVES = 6, 3


class Pairs(Site):
    def __init__(self, scratch: Path, cgroup_prefix: str) -> None:
        super().__init__(scratch, cgroup_prefix, HOSTS, LEAVES)
        for node in self.hosts + self.fabric.switches:
            self.start_daemons(node, 0)
        for node in self.fabric.switches:
            self.start_agent(node, {"role": "switch", "disks": ["none"]})
        self.stand_in_for_ssh()
        wait_for(lambda: all(cable.id in self.cabling() for cable in self.fabric.cables), "the cabling")

    def cabling(self) -> str:
        return subprocess.run(["walkdown", "topo", "--server", URL, "--export", "json"], capture_output=True, text=True).stdout

    def stand_in_for_ssh(self) -> None:
        """It runs the command in the host's namespaces and cgroup, where a fake GPU idles."""
        cases = ""
        for number, (host, cgroup) in enumerate(zip(self.hosts, self.cgroups)):
            (host.folder / "gpus").write_text(f"gpus 1\nserial {number}\nutilisation 0\n")
            (host.folder / "root").mkdir()
            joins = "".join(f"echo $$ >{folder}/cgroup.procs; " for folder in cgroup.folders)
            cases += f'{host.name}) {joins}FAKE_GPUS={host.folder}/gpus exec {shlex.join(host.enter)} sh -c "$2 --root root" ;;\n'
        ssh = self.scratch / "ssh"
        ssh.write_text(f"""#!/bin/sh\nshift $(($# - 2))\nexport LD_LIBRARY_PATH=$FAKE_NVML:$LD_LIBRARY_PATH\ncase $1 in\n{cases}esac\n""")
        ssh.chmod(0o755)

    def judge(self, name: str, wanted: Optional[tuple[str, str]], drained: list[str]) -> bool:
        began = time.monotonic()
        done = subprocess.run(["walkdown", "check", "--json", "--nodes", f"node[01-{HOSTS:02}]", "--interface", "eth0", "--server", URL],
                              env={**os.environ, "PATH": f"{self.scratch}:{os.environ['PATH']}"}, capture_output=True, text=True, timeout=600)
        if not done.stdout:
            raise RuntimeError(done.stderr)
        verdict = json.loads(done.stdout)
        causes = [(one["cause"], one["part"]) for one in verdict["findings"] if one["role"] == "root_cause"]
        right: bool = (verdict["verdict"], causes, verdict["drain"]) == (("fault", [wanted], drained) if wanted else ("healthy", [], []))
        print(f"{name:12} {time.monotonic() - began:5.1f} s  {'right' if right else 'WRONG'}: {verdict['summary']}", flush=True)
        if not right:
            print(json.dumps({key: verdict[key] for key in ("findings", "symptoms", "tests")}), flush=True)
        return right

    def slow_host(self, chance: random.Random) -> bool:
        number = chance.randrange(HOSTS)
        host = self.hosts[number]
        # All that it sends waits for one slow queue, to itself too.
        for port in ("lo", "eth0"):
            host.run("tc", "qdisc", "replace", "dev", port, "root", "tbf", "rate", "6mbit", "burst", "128k" if port == "lo" else "16k", "limit", "8m")
        right = self.judge("slow host", ("host.cpu", f"host/{host.name}"), [host.name])
        host.run("tc", "qdisc", "delete", "dev", "lo", "root")
        self.fabric.shape(End(host, "eth0"), HOST_RATE, "8m")
        return right

    def slow_cable(self, chance: random.Random) -> bool:
        cable = chance.choice(self.fabric.host_cables)
        self.fabric.shape(cable.lower, "6mbit", "8m")
        right = self.judge("slow cable", ("link.degraded", cable.id), [cable.lower.node.name])
        self.fabric.shape(cable.lower, HOST_RATE, "8m")
        return right

    def bad_uplink(self, chance: random.Random) -> bool:
        cable = chance.choice(self.fabric.uplinks)
        end = End(cable.lower.node, cable.lower.port.replace("swp", "vlan"))
        self.fabric.shape(end, "6mbit", "8m")
        right = self.judge("bad uplink", ("link.degraded", cable.id), [])
        self.fabric.shape(end, UPLINK_RATE, "8m")
        return right


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev pairs", description=__doc__)
    parser.add_argument("--runs", type=int, default=2, metavar="N", help="on the healthy fabric")
    parser.add_argument("--seeds", type=int, nargs="*", default=[1], metavar="N", help="each places the three faults")
    parser.add_argument("--inside", nargs=2, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if not arguments.inside:
        cgroup = f"walkdown-pairs-{os.getpid()}"
        with tempfile.TemporaryDirectory(prefix="lab-") as folder:
            os.chmod(folder, 0o755)
            status = subprocess.call(["setpriv", "--pdeathsig", "KILL", "unshare", "--net", "--pid", "--fork", "--kill-child", "--mount-proc",
                                      sys.executable, "-B", *sys.argv, "--inside", folder, cgroup])
        time.sleep(0.5)
        remove_cgroups(f"{cgroup}-*")
        return status
    if os.getpid() != 1:
        parser.error("--inside changes mounts and networks, so start it with ./dev pairs")
    lab = Pairs(Path(arguments.inside[0]), arguments.inside[1])
    found = [plant(random.Random(f"{plant.__name__} {seed}")) for seed in arguments.seeds for plant in (lab.slow_host, lab.slow_cable, lab.bad_uplink)]
    passed = [lab.judge("healthy", None, []) for _ in range(arguments.runs)]
    print(f"{sum(found)} of {len(found)} faults found, {sum(passed)} of {len(passed)} healthy runs passed")
    return 0 if all(found + passed) else 1


if __name__ == "__main__":
    sys.exit(main())
