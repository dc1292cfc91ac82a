"""The hooks in a real Slurm's slurm.conf, with made-up GPUs on its nodes."""
import json
import os
import re
import shutil
import signal
import time
from pathlib import Path

from checking import XID_48, IdleNode
from remediating import Remediating
from support import attempt, eventually

HOOK = Path(__file__).parents[2] / "deploy/slurm/hook"
NOBODY = 65534


class SlurmHooks(Remediating):
    def start_with_hooks(self, **settings):
        self.nodes = {f"n{number}": IdleNode(self.scratch / f"n{number}", number, 2) for number in range(1, 5)}
        self.configure(**settings)
        (self.scratch / "bin").mkdir()
        cases = "".join(f"""{name}) {node.shell_line(f'exec {shutil.which("walkdown")} "$@"')} ;;\n""" for name, node in self.nodes.items())
        self.script("bin/walkdown", f"""case $SLURMD_NODENAME in\n{cases}*) exec {shutil.which("walkdown")} "$@" ;;\nesac""")
        plugins = next(Path(shutil.which("slurmctld-wlm")).parents[1].glob("lib/*/slurm-wlm"))
        hook = self.script("hook", f"""export PATH={self.scratch}/bin:{os.environ["PATH"]} SLURM_CONF={self.scratch}/slurm.conf LD_LIBRARY_PATH={plugins}
            exec {HOOK} --config {self.scratch}/slurm.yml 2>>{self.scratch}/hooks.err""")
        reboot = self.script("reboot", f"touch {self.scratch}/rebooted")
        self.scratch.chmod(0o755)
        (self.scratch / "home").mkdir()
        os.chown(self.scratch / "home", NOBODY, NOBODY)
        self.start_four_nodes(self.start_accounting, f"Prolog={hook}\nEpilog={hook}\nEpilogSlurmctld={hook}\nHealthCheckProgram={hook}\nHealthCheckInterval=3600\nRebootProgram={reboot}")

    def configure(self, **settings):
        (self.scratch / "slurm.yml").write_text(json.dumps({"timeout": "50s", **settings}))

    def script(self, name, text):
        (self.scratch / name).write_text(f"#!/bin/sh\n{text}\n")
        (self.scratch / name).chmod(0o755)
        return self.scratch / name

    def submit(self, script, *flags):
        return self.slurm("sbatch", "--parsable", "--partition=main", "--requeue", f"--uid={NOBODY}", f"--gid={NOBODY}", f"--chdir={self.scratch}/home", *flags, "--wrap", script)

    def field(self, job, name):
        return self.slurm("squeue", "--noheader", "--states=all", "--jobs", job, f"--Format={name}:0")

    def excluded(self, job):
        return self.slurm("scontrol", "show", "hostnames", self.slurm("squeue", "--noheader", "--states=all", "--jobs", job, "--format=%x")).split()

    def await_state(self, job, state):
        def reached():
            # A requeued job would wait for two minutes.
            attempt("scontrol", "update", f"jobid={job}", "starttime=now", env=self.environment)
            return self.field(job, "State") == state

        try:
            eventually(reached, "", pause=0.5)
        except TimeoutError:
            self.fail(self.slurm("scontrol", "show", "job", job) + (self.scratch / "hooks.err").read_text())

    def comments(self, job):
        return self.slurm("sacct", "-X", "-D", "-n", "-P", "-j", job, "-o", "AdminComment").splitlines()

    def holds(self):
        return re.findall(r"ReservationName=(\S+)", self.slurm("scontrol", "show", "reservation"))

    def run_until_a_fault(self, *flags):
        """A job of two nodes that dies of an Xid on the second, unless it is a later attempt."""
        job = self.submit("""[ -n "$SLURM_RESTART_COUNT" ] && exit 0; touch started$SLURM_JOB_ID; while [ ! -e die$SLURM_JOB_ID ]; do sleep 0.1; done
            echo 'torch.distributed.DistBackendError: NCCL error: remote process exited or there was a network error'; exit 1""", "--nodes=2", *flags)
        eventually((self.scratch / f"home/started{job}").exists, "the job did not start")
        sick = self.slurm("scontrol", "show", "hostnames", self.field(job, "NodeList")).split()[1]
        self.nodes[sick].log(XID_48)
        (self.scratch / f"home/die{job}").touch()
        return job, sick

    def test_a_nodes_fault_from_the_verdict_to_its_return(self):
        self.start_with_hooks(hold_nodes=2, requeues=1)
        job, sick = self.run_until_a_fault("--exclude=n4")
        self.await_state(job, "COMPLETED")
        verdict = self.scratch / f"home/walkdown-{job}.txt"
        self.assertRegex(verdict.read_text(), rf"^FAULT .*\nPart .*\nCause +gpu.memory .*\nDrain +{sick}\nDo .*\n$")
        self.assertEqual((verdict.stat().st_uid, verdict.stat().st_mode & 0o777), (NOBODY, 0o600))
        self.assertFalse([path for path in (self.scratch / "home").iterdir() if b"secret-project" in path.read_bytes()])
        self.assertRegex(self.comments(job)[0], rf"(?i)^walkdown, attempt 1: FAULT .* / Drain {sick} / ")
        self.assertEqual((set(self.excluded(job)), self.field(job, "RestartCnt")), ({sick, "n4"}, "1"))
        self.assertRegex(" ".join(self.holds()), rf"^walkdown_check_{sick}:_gpu.memory\S+$")

        # The server's own hooks reset the GPU and test the node, through srun.
        node = self.nodes[sick]
        node.program("nvidia-smi", f"""[ "$1" != --gpu-reset ] || echo "$2" >{self.scratch}/reset""")
        own = {"via": "scheduler"}
        self.serve(list(self.nodes), self.environment, hooks={"reset": own, "reboot": own, "load_test": own}, scheduler="slurm", load="1s", on_node={"program": f"{self.scratch}/bin/walkdown"})
        for stage in ("cordon", "drain", "repair"):
            self.remediate("arm", stage)
        self.report(sick, "COMPONENT_RESET", "48")
        self.plan(sick, reached="returned")
        self.assertEqual((self.scratch / "reset").read_text(), "--id=GPU-1\n")
        self.assertIn(f"HEALTHY {sick} passed the load check", next(self.scratch.glob("server/data/remediation/*/*-load_test/output")).read_text())
        self.assertEqual(self.holds(), [])
        self.await_state(self.submit("true", f"--nodelist={sick}"), "COMPLETED")
        self.assertEqual(self.holds(), [])

        self.report("n4")
        eventually((self.scratch / "rebooted").exists, "Slurm did not reboot the node")
        os.kill(int((self.scratch / "pid-n4").read_text()), signal.SIGKILL)
        time.sleep(2)
        self.start("slurmd", "-D", "-b", "-N", "n4", "-d", shutil.which("slurmstepd-wlm"), executable=shutil.which("slurmd-wlm"), env=self.environment)
        self.plan("n4", reached="returned")

        # A test that cannot run neither passes the node nor has it rebooted.
        node.set(0, launch_status=999)
        self.report(sick, "COMPONENT_RESET", "48")
        self.plan(sick, why="could not pass the node")
        self.assertEqual(self.hooks_run(), [])

    def test_errors_of_jobs_and_what_the_hooks_leave_alone(self):
        self.start_with_hooks(hold_nodes=1, requeues=3)
        (self.scratch / "secret").write_text("RuntimeError: CUDA out of memory, says root's own file\n")
        (self.scratch / "secret").chmod(0o600)
        (self.scratch / "home/train.py").write_text("""raise ValueError("it's a \\\\ | '; DROP TABLE")""")
        python = self.submit("python3 train.py")
        sneaky = self.submit(f"ln -sf {self.scratch}/secret own.out; ln -s {self.scratch}/secret walkdown-$SLURM_JOB_ID.txt; exit 1", "--output=own.out")
        advised = self.submit(f"echo 'torch.OutOfMemoryError: CUDA out of memory.'; {self.scratch}/bin/walkdown hook advice; echo status $?")
        good = self.submit("true")
        for job, state in ((python, "FAILED"), (sneaky, "FAILED"), (advised, "COMPLETED"), (good, "COMPLETED")):
            self.await_state(job, state)
        self.assertIn("job.exception", (self.scratch / f"home/walkdown-{python}.txt").read_text())
        self.assertRegex(eventually(lambda: self.comments(python), "no comment")[0], "(?i)^walkdown, attempt 1: FAULT .*job.exception.* Drain nothing")
        self.assertEqual([self.field(job, "RestartCnt") for job in (python, sneaky)], ["0", "0"])
        self.assertNotIn("root's", (self.scratch / f"home/walkdown-{sneaky}.txt").read_text() + "".join(self.comments(sneaky)))
        self.assertIn("root's own file", (self.scratch / "secret").read_text())
        self.assertTrue((self.scratch / f"home/slurm-{advised}.out").read_text().endswith("stop\nstatus 77\n"))
        self.assertEqual((self.comments(good), list(self.scratch.glob(f"home/walkdown-{good}*")), self.holds()), ([], [], []))

        # By default a fault changes neither the node nor the job.
        self.configure()
        job, sick = self.run_until_a_fault()
        self.await_state(job, "FAILED")
        self.assertIn(f"Drain   {sick}", (self.scratch / f"home/walkdown-{job}.txt").read_text())
        self.assertEqual((self.holds(), self.state(sick)), ([], "idle none"))

        # A job that starts on it is sent elsewhere, and no more nodes are held than were allowed.
        self.configure(hold_nodes=1, requeues=1)
        other = next(name for name in self.nodes if name != sick)
        moved = self.submit("sleep 1", "--exclude=" + ",".join(set(self.nodes) - {sick}))
        eventually(lambda: self.field(moved, "RestartCnt") == "1" and sick in self.excluded(moved), "it was not requeued")
        self.slurm("scancel", moved)
        self.nodes[other].log(XID_48)

        def health_check(name):
            self.assertEqual(attempt(self.scratch / "hook", env={"SLURMD_NODENAME": name}).returncode, 0)

        health_check(other)
        self.assertEqual([hold.split(":")[0] for hold in self.holds()], [f"walkdown_check_{sick}"])
        self.slurm("scontrol", "update", f"NodeName={sick}", "State=DRAIN", "Reason=ana looks at it")
        self.assertEqual(self.nodes[sick].check("--repaired")["verdict"], "healthy")
        health_check(sick)
        self.assertEqual(self.holds(), [])
        eventually(lambda: self.state(sick) == "drained ana looks at it", "the administrator's drain has changed")

    def test_a_cancelled_job_a_node_that_dies_and_a_check_through_srun(self):
        self.start_with_hooks(requeues=3)
        cancelled = self.submit("echo 'RuntimeError: CUDA error: uncorrectable ECC error encountered'; trap 'exit 1' TERM; touch started; sleep 100 & wait", "--nodelist=n1")
        orphan = self.submit("sleep 100", "--nodelist=n2", "--no-requeue")
        self.await_state(orphan, "RUNNING")
        eventually((self.scratch / "home/started").exists, "the job did not start")
        self.slurm("scancel", cancelled)
        self.await_state(cancelled, "CANCELLED")
        self.slurm("scontrol", "update", "NodeName=n2", "State=DOWN", "Reason=power")
        self.await_state(orphan, "NODE_FAIL")
        self.assertIn("host.down", eventually(lambda: self.comments(orphan), "no comment")[0])
        self.assertEqual((self.field(cancelled, "RestartCnt"), self.comments(cancelled)), ("0", []))
        self.slurm("scontrol", "update", "NodeName=n2", "State=RESUME")
        eventually(lambda: all(self.state(name) == "idle none" for name in self.nodes), "the nodes are not free")

        self.configure()
        self.nodes["n3"].log(XID_48)
        command = ["walkdown", "check", "--json", "--nodes", "n[1-4]", "--interface", "lo", "--program", self.scratch / "bin/walkdown"]
        for launch in ([*command, "--via", "srun"], ["salloc", "--quiet", "--partition=main", "--nodes=4", *command]):
            verdict = json.loads(attempt(*launch, env=self.environment).stdout)
            self.assertIn("n3", verdict["drain"])
            self.assertEqual([(one["status"], one["hosts"]) for one in verdict["tests"] if one["name"] == "between-hosts"], [("ran", "n[1-4]")])
