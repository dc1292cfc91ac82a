"""Runs every command of the first-hour guide and the runbook. Scripts stand in for Slurm's commands and for pdsh."""
import os
import re
from pathlib import Path

from support import Incident, attempt, ending_at, labelled

DOCS = Path(__file__).parents[2] / "docs"


class Guides(Incident):
    def follow(self, page, **variables):
        """Returns all that the page's commands print."""
        scripts = {"scontrol": f"cat {self.folder}/job.txt",
                   "sinfo": "echo 'HOSTNAMES|STATE|GRES|REASON'; for n in 1 2 3 4 5 6; do echo \"node0$n|idle|gpu:4|none\"; done",
                   "pdsh": f'shift 2; exec "$@" --host node05 --root {self.scratch} --interval 0.1s'}
        (self.scratch / "bin").mkdir()
        for name, script in scripts.items():
            (self.scratch / "bin" / name).write_text(f"#!/bin/sh\n{script}\n")
            (self.scratch / "bin" / name).chmod(0o755)
        environment = {**os.environ, "PATH": f"{self.scratch}/bin:{os.environ['PATH']}", **variables}
        blocks = re.findall(r"```sh\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)
        printed = ""
        for command in "".join(blocks).replace("\\\n", "").splitlines():
            done = attempt("bash", "-c", command, cwd=self.scratch, env=environment)
            allowed = (0, 1, 3) if command.startswith("walkdown explain") else (0,)
            self.assertIn(done.returncode, allowed, f"{command}: {done.stderr.decode()}")
            printed += done.stdout.decode()
        return printed

    def test_first_hour(self):
        gpu = self.simulate("gpu.thermal")[1][0][2]
        series = labelled(ending_at(self.take_series(), 60), "hpc_job", lambda _: "4471")
        printed = self.follow("first-hour.md", PROM=self.prometheus(series), JOB="4471", NODE="node01")
        self.assertIn("5 of 6 hosts have GPU telemetry", printed)
        self.assertIn(f"Part    {gpu}", printed)
        self.assertIn(gpu[4:], (self.scratch / "ticket.md").read_text())
        self.assertIn(gpu, (self.scratch / "report.html").read_text())

    def test_runbook(self):
        link = self.simulate("link.errors")[1][0][2]
        url = self.victoriametrics(self.take_series())
        wiring = self.scratch / "wiring"
        wiring.mkdir()
        for device in self.folder.glob("*/"):
            if device.is_dir() and device.name != "inspector":
                device.rename(wiring / device.name)
        good = self.scratch / "good"
        self.assertEqual(attempt("walkdown", "sim", "--out", good, "--hosts", 4, "--gpus-per-host", 4).returncode, 0)
        printed = self.follow("runbook.md", PROM=url, JOB="4471", NODES="node[01-04]", LOG=f"{self.folder}/slurm-4471.out",
                              WIRING=str(wiring), PART=link, GOOD=str(good))
        self.assertEqual(printed.count(f"Part    {link}"), 4)
        self.assertIn("Jobs    job/4471", printed)
        self.assertIn("Changed since the baseline", printed)
        self.assertTrue((self.scratch / "incident" / "node05.tar.gz").exists())
