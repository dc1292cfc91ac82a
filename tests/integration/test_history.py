"""`history` on a real Slurm with accounting and on real metrics servers, and the on-call's commands on a real server."""
import csv
import getpass
import io
import json
import shutil
import tarfile
import time

from clusters import Clusters
from serving import Serve, labels_bytes, series_bytes
from support import attempt, ending_at, eventually, labelled, run, verdict_of

OUT_OF_MEMORY = "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB."


def history(*arguments, **options):
    return json.loads(run("walkdown", "history", "--json", *arguments, **options))


class History(Clusters):
    def test_slurm_with_requeues_arrays_and_every_way_to_name_a_log(self):
        self.start_four_nodes(self.start_accounting)

        def submit(*flags):
            return self.slurm("sbatch", "--parsable", "--partition=main", "--gres=gpu:2", *flags)

        (self.scratch / "logs").mkdir()
        (self.scratch / "own.sh").write_text(f"#!/bin/sh\n#SBATCH --output=logs/%x_%j.log\necho '{OUT_OF_MEMORY}'; exit 1\n")
        forged = "x|FAILED\n999|999|NODE_FAIL"
        requeued = submit("--requeue", "--wrap", f"[ -n \"$SLURM_RESTART_COUNT\" ] || sleep 20; echo '{OUT_OF_MEMORY}'; exit 1")
        node = eventually(lambda: self.slurm("squeue", "--noheader", "--states=RUNNING", "--format=%N"), "it did not start")
        time.sleep(2)
        self.slurm("scontrol", "update", f"nodename={node}", "state=down", "reason=test")
        plain = submit("--job-name", forged, "--wrap", f"echo '{OUT_OF_MEMORY}'; exit 1")
        flagged = submit("--output=logs/run.txt", "--wrap", "python3 -c '{}[1]'")
        scripted = submit("own.sh")
        silent = submit("--output=gone.log", "--wrap", "rm gone.log; exit 1")
        submit("--job-name=sweep", "--array=0-2", "--wrap", f"[ $SLURM_ARRAY_TASK_ID != 1 ] || {{ echo '{OUT_OF_MEMORY}'; exit 1; }}")
        self.slurm("scancel", submit("--hold", "--wrap", "true"))

        def all_have_ended():
            attempt("scontrol", "update", f"jobid={requeued}", "starttime=now", env=self.environment)
            return self.slurm("sacct", "-X", "-D", "--noheader", "-o", "state").count("FAILED") == 6

        eventually(all_have_ended, "the jobs did not end", pause=1)
        found = history("--slurm", "--from", "-1d", env={**self.environment, "TZ": "Asia/Tokyo"})
        jobs = {job["job"][4:]: job for job in found["jobs"]}
        self.assertEqual(len(jobs), 8, jobs)
        self.assertEqual([jobs[job]["cause"] for job in (requeued, plain, flagged, scripted, silent)],
                         ["job.gpu_oom", "job.gpu_oom", "job.exception", "job.gpu_oom", None])
        self.assertEqual([(one["cause"], one["part"]) for one in jobs[requeued]["earlier_attempts"]], [("host.down", f"host/{node}")])
        self.assertCountEqual([job["cause"] for job in jobs.values() if job["name"] == "sweep"], [None, "job.gpu_oom", None])
        self.assertIn("gone.log", jobs[silent]["problem"])
        self.assertEqual({(job["user"], job["partition"], job["gpus"]) for job in jobs.values()}, {(getpass.getuser(), "main", 2)})
        self.assertEqual(found["errors"][0]["attempts"], 4)

        # The same from a saved table, with the rows of steps, and the logs beside it.
        saved = self.scratch / "saved"
        shutil.copytree(self.scratch / "logs", saved)
        for log in self.scratch.glob("slurm-*.out"):
            shutil.copy(log, saved)
        (saved / "sacct.txt").write_text(self.slurm("sacct", "--duplicates", "-P", "-o", "JobID,JobIDRaw,State,Start,End,Elapsed,NodeList,AllocTRES,User") + "\n")
        (saved / "run.txt").rename(saved / f"slurm-{flagged}.out")
        from_files = history(saved)
        self.assertEqual({job["job"][4:]: (job["cause"], job["attempt"]) for job in from_files["jobs"]},
                         {name: (job["cause"], job["attempt"]) for name, job in jobs.items()})
        self.assertEqual(from_files["gpu_hours"]["allocated"], found["gpu_hours"]["allocated"])

    def test_a_month_of_a_metrics_server(self):
        gpu = self.simulate("gpu.thermal")[1][0][2]
        series = labelled(ending_at(self.take_series(), 7 * 86400), "hpc_job", lambda _: "4471")
        for name, url in (("Prometheus", self.prometheus(series)), ("VictoriaMetrics", self.victoriametrics(series))):
            with self.subTest(server=name):
                (job,) = history("--prometheus", url, "--from", "-30d")["jobs"]
                self.assertEqual((job["job"], job["cause"], job["part"], job["gpus"], len(job["hosts"])), ("job/4471", "gpu.thermal", gpu, 16, 4))
                refused = attempt("walkdown", "explain", "--prometheus", url, "--from", "-30d")
                self.assertEqual(refused.returncode, 2)
                self.assertIn("walkdown history", refused.stderr.decode())
                self.assertEqual(verdict_of("--prometheus", url, "--from", "-30d", "--job", "4471")["findings"][0]["part"], gpu)

    def test_the_on_calls_commands(self):
        (self.scratch / "rules.yaml").write_text("causes: [{name: gpu.lost, runbook: 'https://wiki.example.org/xid79'}]")
        server = Serve(self.scratch / "server", "--rules", self.scratch / "rules.yaml")
        self.addCleanup(server.stop)

        def incidents(*words):
            return run("walkdown", "incidents", "--server", server.url, "--owner", "ana", *words, cwd=self.scratch).decode()

        self.assertIn("There is none", incidents())
        now = time.strftime("%Y-%m-%dT%H:%M:%S+00:00", time.gmtime())
        server.write([series_bytes(labels_bytes({"__name__": "DCGM_FI_DEV_GPU_UTIL", "Hostname": "n1", "gpu": "0"}), 100, int(time.time() * 1000))])
        server.ask("/api/v1/files?name=sacct.txt", f"JobID|User|State|Start|End|NodeList\n77|bo|RUNNING|{now}|Unknown|n1\n".encode())
        server.ask("/api/v1/files?name=dmesg&host=n1", f"{now} n1 kernel: NVRM: Xid (PCI:0000:9a:00): 79, pid=1, GPU has fallen off the bus.\n".encode())
        eventually(lambda: "Incident 1: gpu.lost" in incidents(), "no incident", pause=0.5)
        self.assertIn("wiki.example.org/xid79", incidents("show", "1"))
        self.assertIn("acknowledged by ana", incidents("acknowledge", "1"))
        self.assertIn("silenced by ana", incidents("silence", "1", "--for", "10m"))
        self.assertIn("resolved", incidents("resolve", "1"))
        self.assertIn("wrong cause", incidents("feedback", "1", "--cause", "pcie.degraded", "--part", "host/n1", "--comment", "riser; password=hunter2hunter2"))
        self.assertEqual(len(json.loads(incidents("list", "--all", "--cause", "gpu.lost", "--json"))["incidents"]), 1)
        self.assertRegex(run("walkdown", "remediate", "--server", server.url).decode(), r"gpu.lost +\w+ +1 +0 +0 +1 +0%")

        self.assertIn("In maintenance until", incidents("maintenance", "n1"))
        incidents("export", "1")
        with tarfile.open(self.scratch / "incident-1-case.tar.gz") as archive:
            archive.extractall(self.scratch / "case")
        answer = json.loads((self.scratch / "case/answers.json").read_text())["incident-1"]
        self.assertEqual((answer["cause"], answer["part"], answer["may_drain"], answer["why"]), (["pcie.degraded"], "host/n1", ["n1"], "riser; password=[redacted]"))
        self.assertEqual(verdict_of(self.scratch / "case/incident-1")["findings"][0]["cause"], "gpu.lost")

        table = eventually(lambda: run("walkdown", "history", "--server", server.url, "--user", "bo", "--csv", "-").decode("utf-8-sig").count("\n") > 1
                           and run("walkdown", "history", "--server", server.url, "--csv", "-").decode("utf-8-sig"), "no history")
        self.assertEqual([(row["job"], row["cause"]) for row in csv.DictReader(io.StringIO(table))], [("job/77", "gpu.lost")])
