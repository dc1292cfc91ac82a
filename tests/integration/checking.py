"""A made-up idle node for `walkdown check`, whose programs replay the real ones' output."""
import json
import os
import shlex
from pathlib import Path

from sampling import GpuHost, save
from support import attempt

REAL = Path(__file__).parents[1] / "formats/real"
XID_48 = "NVRM: Xid (PCI:0000:13:00): 48, pid=4242, name=secret-project, An uncorrectable double bit error (DBE) has been detected on GPU"


class IdleNode(GpuHost):
    def __init__(self, folder, number=1, gpus=8):
        super().__init__(folder, number, gpus)
        self.set(utilisation=0, watts=70)
        self.environment["PATH"] = f"{self.folder}/bin:{os.environ['PATH']}"
        self.messages = 0

    def program(self, name, script):
        save(self.folder / "bin" / name, f"#!/bin/sh\n{script}")
        (self.folder / "bin" / name).chmod(0o755)

    def replay(self, name, sample, status=0):
        self.program(name, f"cat {REAL / sample}; exit {status}")

    def log(self, message):
        self.messages += 1
        with open(self.root / "dev/kmsg", "a") as log:
            print(f"4,{self.messages},{int(float(Path('/proc/uptime').read_text().split()[0]) * 1e6)},-;{message}", file=log)

    def shell_line(self, arguments):
        """What runs walkdown as on this node."""
        own = " ".join(f"{name}={shlex.quote(self.environment[name])}" for name in ("PATH", "FAKE_GPUS"))
        return f"{own} LD_LIBRARY_PATH={self.environment['LD_LIBRARY_PATH']}:$LD_LIBRARY_PATH {arguments} --root {self.root}"

    def check(self, *flags):
        done = attempt("walkdown", "check", "--json", "--root", self.root, "--host", self.name, *flags, env=self.environment)
        assert done.stdout, done.stderr.decode()
        verdict = json.loads(done.stdout)
        assert done.returncode == {"healthy": 0, "fault": 1, "inconclusive": 3}[verdict["verdict"]], done.stderr.decode()
        verdict["causes"] = [(one["cause"], one["part"]) for one in verdict["findings"] if one["role"] == "root_cause"]
        verdict["status"] = {one["name"]: one["status"] for one in verdict["tests"]}
        return verdict
