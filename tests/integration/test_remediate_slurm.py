"""Each stage of remediation against a real Slurm, whose nodes run real jobs."""
import re
import shutil
import subprocess
from pathlib import Path

from remediating import Remediating
from support import attempt, eventually


class Slurm(Remediating):
    def reservations(self):
        return re.findall(r"ReservationName=(\S+) .*? Nodes=(\S+)", self.slurm("scontrol", "--oneliner", "show", "reservation"))

    def with_a_racing_administrator(self, node):
        """An environment whose scontrol drains the node by hand just before walkdown's own first write to it."""
        real, wrapper = shutil.which("scontrol", path=self.environment["PATH"]), self.scratch / "racing/scontrol"
        wrapper.parent.mkdir()
        wrapper.write_text(f"""#!/bin/sh
case "$*" in create*={node}\\ * | update*={node}\\ *) {real} update NodeName={node} State=DRAIN Reason='just in time' ;; esac
exec {real} "$@"
""")
        wrapper.chmod(0o755)
        return {**self.environment, "PATH": f"{wrapper.parent}:{self.environment['PATH']}"}

    def submit(self, node, partition):
        job = self.slurm("sbatch", "--parsable", "--nodelist", node, "--partition", partition, "--requeue", "--wrap", "sleep 200")
        self.addCleanup(attempt, "scancel", job, env=self.environment)
        eventually(lambda: self.job_state(job) == "RUNNING", "the job did not start")
        return job

    def job_state(self, job):
        return self.slurm("squeue", "--noheader", "--jobs", job, "--format=%T")

    def test_eviction_takes_one_array_task_and_cancels_what_cannot_be_requeued(self):
        names = self.start_four_nodes()
        array = self.slurm("sbatch", "--parsable", "--array=0-1", "--exclude=n3,n4", "--partition=spot", "--requeue", "--wrap", "sleep 200")
        single = self.slurm("sbatch", "--parsable", "--nodelist=n3", "--partition=spot", "--no-requeue", "--wrap", "sleep 200")
        self.addCleanup(attempt, "scancel", array, single, env=self.environment)
        eventually(lambda: [self.job_state(job) for job in (f"{array}_0", f"{array}_1", single)] == ["RUNNING"] * 3, "the jobs did not start")
        # The last task has the array's number as its own.
        number, sick = self.slurm("squeue", "--noheader", "--jobs", f"{array}_1", "--format=%A %N").split()
        self.assertEqual(number, array)
        self.serve(names, self.environment, scheduler="slurm", low_priority=["spot"])
        self.remediate("arm", "cordon")
        self.remediate("arm", "drain")
        for name in (sick, "n3"):
            self.report(name, "COMPONENT_RESET", "48")
            self.plan(name, reached="drained")
        self.assertEqual([self.job_state(f"{array}_0"), self.job_state(f"{array}_1")], ["RUNNING", "PENDING"])
        self.assertIn("JobState=CANCELLED", self.slurm("scontrol", "show", "job", single))
        self.assertIn("was cancelled since it cannot be requeued", " ".join(self.remediate("history").split()))

    def test_the_ladder_and_an_administrators_drain(self):
        names = self.start_four_nodes()
        spot, training = self.submit("n1", "spot"), self.submit("n2", "main")
        self.slurm("scontrol", "update", "NodeName=n3", "State=DRAIN", "Reason=fan swap")
        self.serve(names, self.with_a_racing_administrator("n4"), scheduler="slurm", low_priority=["spot"])

        for name in ("n1", "n2", "n3"):
            self.report(name, "COMPONENT_RESET", "48")
        self.plan("n1", dry_run=True, why="its reset is running")
        self.assertEqual([self.state("n1"), self.job_state(spot)], ["allocated none", "RUNNING"])

        self.remediate("arm", "cordon")
        self.plan("n2", why="the drain stage is not armed")
        self.plan("n3", why="someone else has taken the node out of service: fan swap")
        self.assertRegex({node: name for name, node in self.reservations()}["n1"], r"walkdown_plan_\d+_of_\S+:_SysLogsXIDError_on_gpu/GPU-1$")
        self.assertEqual(self.job_state(spot), "RUNNING")

        self.remediate("arm", "drain")
        self.plan("n1", reached="drained")
        self.plan("n2", why=f"it waits for its jobs to finish: job {training}")
        self.assertEqual([self.job_state(spot), self.job_state(training)], ["PENDING", "RUNNING"])
        self.slurm("scontrol", "update", f"JobId={spot}", "StartTime=now")
        eventually(lambda: "ReqNodeNotAvail" in self.slurm("squeue", "--noheader", "--jobs", spot, "--format=%r"), "a job may start on n1")
        self.slurm("scancel", spot)

        self.slurm("scontrol", "update", "NodeName=n2", "State=DRAIN", "Reason=ana looks at it")
        self.slurm("scancel", training)
        self.remediate("arm", "repair")
        self.plan("n1", reached="returned")
        self.plan("n2", outcome="taken_over")
        eventually(lambda: self.state("n2") == "drained ana looks at it", "n2 is not as the administrator left it")
        self.assertRegex(self.state("n1"), r"idle\*? none")
        self.assertEqual(self.state("n3"), "drained fan swap")
        self.assertEqual(self.hooks_run(), ["reset n1 GPU-1", "load_test n1 GPU-1"])

        self.report("n4", "COMPONENT_RESET", "48")
        self.plan("n4", outcome="taken_over")
        self.assertEqual(self.state("n4"), "drained just in time")
        self.assertEqual(self.reservations(), [])

    def test_the_page_gives_each_order_once(self):
        names = self.start_four_nodes()
        wrapper = self.scratch / "slow/scontrol"
        wrapper.parent.mkdir()
        wrapper.write_text(f"""#!/bin/sh
while [ -e {self.scratch}/hang ] && [ $((tries += 1)) -lt 600 ]; do touch {self.scratch}/hanging; sleep 0.1; done
exec {shutil.which("scontrol", path=self.environment["PATH"])} "$@"
""")
        wrapper.chmod(0o755)
        self.serve(names, {**self.environment, "PATH": f"{wrapper.parent}:{self.environment['PATH']}"}, scheduler="slurm", approve=["cordon"],
                   fleet={"cap": {"share": 1}, "rate": {"nodes": 2, "share": 1}})
        done = subprocess.run(["node", "--test-reporter=spec", Path(__file__).parents[2] / "web/test/on_slurm.mjs", self.server.url, self.scratch],
                              env=self.environment, capture_output=True, text=True, timeout=600)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr + self.remediate("history"))
