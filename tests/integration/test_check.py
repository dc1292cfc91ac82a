"""`walkdown check` at each level, with fake vendor libraries and the real programs' output."""
import json
import os
import re
import signal
import subprocess
import threading
from pathlib import Path

from checking import REAL, XID_48, IdleNode
from support import Incident, attempt, eventually, run

SOURCE = Path(__file__).parents[2]


class Check(Incident):
    def setUp(self):
        super().setUp()
        self.node = IdleNode(self.scratch)

    def install_programs(self):
        self.node.replay("nvbandwidth", "nvbandwidth-h800.txt")
        self.node.replay("all_reduce_perf", "all_reduce_perf.txt")
        self.node.replay("ib_write_bw", "ib_write_bw-loopback.txt")

    def test_the_declarations_agree_with_nvidias_header(self):
        run("g++", "-std=c++23", "-w", f"-I{SOURCE}/src", "-isystem", os.environ["NVML_INCLUDE"], SOURCE / "tests/fakes/cuda_check.cc", "-o", self.scratch / "check")
        compared = [line.split() for line in run(self.scratch / "check").decode().splitlines()]
        self.assertEqual([ours for ours, _ in compared], [theirs for _, theirs in compared])
        self.assertEqual([ours for ours, _ in compared], re.findall(r'"(cu[A-Z]\w+)"', (SOURCE / "src/check/cuda.h").read_text()))

    def test_nvidias_compiler_takes_the_kernel_for_each_generation(self):
        for generation, targets in ((7, ["sm_75"]), (9, ["sm_80", "sm_90", "sm_100", "sm_120"])):
            self.node.set(gpus=1, generation=generation)
            run("walkdown", "check", "--compute", "--duration", "1ms", env=self.node.environment)
            self.assertEqual("mma.sync" in (self.scratch / "gpus.ptx").read_text(), generation >= 8)
            for target in targets:
                run("ptxas", "--warning-as-error", f"--gpu-name={target}", self.scratch / "gpus.ptx", "-o", self.scratch / "kernel")

    def test_the_default_level_reads_the_state_beside_a_job_and_the_others_wait(self):
        self.node.set(pid=os.getpid(), utilisation=99)
        verdict = self.node.check()
        self.assertEqual((verdict["verdict"], verdict["unread"]), ("healthy", []))
        self.node.program("nvbandwidth", f"touch {self.scratch}/ran")
        verdict = self.node.check("--level", "quick")
        self.assertEqual((verdict["verdict"], verdict["status"]["host-to-gpu"], (self.scratch / "ran").exists()), ("inconclusive", "unfinished", False))
        for setting, cause in (({"remap_failed": 1}, "gpu.memory"), ({"down_link": 4}, "nvlink.down"), ({"lost": 1}, "gpu.lost"), ({"fabric_status": 999}, "nvswitch.error")):
            before = dict(self.node.settings)
            self.node.set(2, **setting)
            self.assertEqual([found for found, _ in self.node.check()["causes"]], [cause])
            self.node.settings = before
        self.node.set(2, hang=1)
        verdict = self.node.check("--deadline", "1s")
        self.assertEqual((verdict["verdict"], verdict["status"]["gpus"]), ("inconclusive", "unfinished"))

    def test_the_quick_level_passes_and_then_holds_a_node_to_its_spec(self):
        self.install_programs()
        self.node.replay("dcgmi", "dcgmi-no-engine.txt", 226)
        verdict = self.node.check("--level", "quick", "--write-spec", self.scratch / "spec.json")
        self.assertEqual(verdict["verdict"], "healthy", verdict["summary"])
        self.assertEqual({verdict["status"][name] for name in ("host-to-gpu", "gpu-to-gpu", "rdma-loopback", "all-reduce", "same-results")}, {"ran"})
        self.assertIn("Not checked: the vendor's diagnostic", verdict["summary"])
        spec = json.loads((self.scratch / "spec.json").read_text())
        self.assertEqual((spec["gpus"], spec["nvlinks"], spec["rdma_ports"]["mlx5_7"], spec["speeds"]["host-to-gpu"]), (8, 144, 400, 55.28))

        self.node.program("ib_write_bw", f"""case "$*" in *mlx5_3*) sed -E 's/ 2([0-9]{{4}}[.])/ 1\\1/g' ;; *) cat ;; esac <{REAL}/ib_write_bw-loopback.txt""")
        # It is slow once only.
        self.node.program("nvbandwidth", f"""if mkdir {self.scratch}/once; then sed s/55.31/27.10/; else cat; fi <{REAL}/nvbandwidth-h800.txt""")
        self.node.replay("dcgmi", "dcgmi-persistence.json", 226)
        self.node.set(5, wrong_at=2)
        verdict = self.node.check("--level", "quick", "--spec", self.scratch / "spec.json", "--out", self.scratch / "saved.tar.gz")
        self.assertCountEqual(verdict["causes"], [("gpu.corruption", f"gpu/{self.node.uuid(5)}"), ("pcie.degraded", "nic/node01/mlx5_3")])
        again = json.loads(attempt("walkdown", "explain", "--json", self.scratch / "saved.tar.gz", self.scratch / "spec.json").stdout)
        self.assertEqual(again["summary"], verdict["summary"])

    def test_a_busy_or_broken_program_is_never_a_fault(self):
        self.node.program("dcgmi", """echo '{"DCGM Diagnostic": {"runtime_error": "A diag instance is already running"}}'; exit 217""")
        self.node.program("nvbandwidth", "kill -SEGV $$")
        self.node.program("all_reduce_perf", "echo 'Test NCCL failure common.cu:1005 unhandled cuda error'; exit 3")
        self.node.set(1, launch_status=700)
        verdict = self.node.check("--level", "load", "--duration", "300ms")
        self.assertEqual((verdict["verdict"], verdict["causes"], verdict["job"]), ("inconclusive", [], None))
        self.assertEqual({verdict["status"][name] for name in ("diagnostic", "host-to-gpu", "all-reduce", "load")}, {"unfinished"})

    def test_results_are_outvoted_only_by_a_majority(self):
        self.node.set(3, always_wrong=1)
        self.assertEqual(self.node.check("--level", "load", "--duration", "300ms")["causes"], [("gpu.corruption", f"gpu/{self.node.uuid(3)}")])
        self.node.set(gpus=2)
        self.node.set(1, always_wrong=1)
        verdict = self.node.check("--level", "load", "--duration", "300ms")
        self.assertEqual((verdict["verdict"], verdict["causes"]), ("inconclusive", []))

    def test_load_shows_a_gpu_that_overheats_and_not_the_power_cap(self):
        def under_load(**hot):
            def heat():
                eventually((self.scratch / "gpus.ptx").exists, "the load did not start", pause=0.02)
                self.node.settings.update({f"6.{key}": value for key, value in hot.items()})
                self.node.set(utilisation=100, watts=700, clock=1600, reasons=4)

            self.node.settings = {"gpus": 8, "serial": 1}
            self.node.set(utilisation=0, watts=70)
            (self.scratch / "gpus.ptx").unlink(missing_ok=True)
            thread = threading.Thread(target=heat)
            thread.start()
            self.addCleanup(thread.join)
            return self.node.check("--level", "load", "--duration", "3s")

        self.assertEqual(under_load()["verdict"], "healthy")
        self.assertEqual(under_load(temperature=90, clock=900, reasons=0x40)["causes"], [("gpu.thermal", f"gpu/{self.node.uuid(6)}")])

    def test_children_end_when_the_check_is_killed(self):
        self.node.program("nvbandwidth", f"trap '' TERM; sleep 100 & echo $! >{self.scratch}/child; wait")
        check = subprocess.Popen(["walkdown", "check", "--level", "quick", "--root", self.node.root], env=self.node.environment)
        child = eventually(lambda: (self.scratch / "child").read_text().strip(), "the program did not start")
        check.send_signal(signal.SIGKILL)
        check.wait()
        eventually(lambda: attempt("ps", "-o", "state=", child).stdout.strip() in (b"", b"Z"), "its child lives on")

    def test_the_agent_lets_go_for_a_reset_and_the_node_then_passes(self):
        driver = self.scratch / "nvidiactl"
        driver.touch()
        self.node.environment["FAKE_DRIVER"] = str(driver)
        agent = self.node.agent("--idle-interval", "1s")
        self.addCleanup(agent.stop)
        del self.node.environment["FAKE_DRIVER"]
        agent.await_series("walkdown_gpu_info")
        self.node.log(XID_48)
        self.assertEqual(self.node.check()["drain"], ["node01"])
        self.node.program("nvidia-smi", f"""[ "$1" = --gpu-reset ] || exit 0
            ls -l /proc/{agent.process.pid}/fd | grep -q nvidiactl && {{ cat {REAL}/reset-in-use.txt; echo refused >>{self.scratch}/tries; exit 255; }}
            echo "$2" >>{self.scratch}/tries""")
        run("walkdown", "hook", "reset", "--gpu", self.node.uuid(0), "--root", self.node.root, env=self.node.environment)
        self.assertEqual((self.scratch / "tries").read_text().split()[-1], f"--id={self.node.uuid(0)}")
        self.assertEqual(self.node.check()["verdict"], "healthy")
        eventually(lambda: b"nvidiactl" in attempt("ls", "-l", f"/proc/{agent.process.pid}/fd").stdout, "the agent stays away from the driver")
        agent.await_series("walkdown_gpu_info")

    def test_a_reboot_over_ssh_happens_once_for_a_boot(self):
        self.node.program("ssh", f'shift $(($# - 2)); echo "$1" >{self.scratch}/asked; exec sh -c "$2 --root {self.node.root}"')
        self.node.program("nsenter", f'echo "$2 $3" >>{self.scratch}/done')
        for boot in ("an earlier one; $(false)", Path("/proc/sys/kernel/random/boot_id").read_text().strip()):
            run("walkdown", "hook", "reboot", "--nodes", "node09", "--boot", boot, env=self.node.environment)
        self.assertEqual([(self.scratch / name).read_text() for name in ("asked", "done")], ["node09\n", "systemctl reboot\n"])
