"""`serve --prometheus` learns jobs, endings and logs from a real Slurm and a real Kubernetes API server."""
import json
import time
from datetime import datetime, timezone

from clusters import Clusters
from serving import Serve, labels_bytes, series_bytes
from support import eventually, free_port, run

OUT_OF_MEMORY = "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB. GPU 0 has a total capacity of 79.19 GiB"


class WatchJobs(Clusters):
    def serve(self, hosts, environment, *flags):
        """Its metrics server is away, so the samples are sent."""
        (self.scratch / "serve.yml").write_text(json.dumps({"prometheus": {"interval": "1s", "slurm": "SLURM_CONF" in environment}}))
        self.server = Serve(self.scratch / "server", "--config", self.scratch / "serve.yml", "--prometheus", f"http://127.0.0.1:{free_port()}", *flags, env=environment)
        self.addCleanup(self.server.stop)
        self.server.write(series_bytes(labels_bytes({"__name__": "DCGM_FI_DEV_GPU_TEMP", "Hostname": host, "gpu": "0"}), 40, int(time.time() * 1000)) for host in hosts)

    def expect_jobs(self, wanted):
        def jobs():
            return {job["part"]: job["hosts"] for job in self.server.ask("/api/v1/fleet")["jobs"]}

        try:
            eventually(lambda: jobs() == wanted, "")
        except TimeoutError:
            self.fail(f"the jobs are {jobs()}\n{self.server.log()}")

    def expect_incident(self, cause, job):
        eventually(lambda: (cause, job) in [(one["cause"], one["job"]) for one in self.server.incidents()], f"no {cause} of {job}")

    def test_slurm(self):
        self.start_four_nodes()
        self.serve(["n1", "n2", "n3"], {**self.environment, "TZ": "Europe/Berlin"})
        script = f"for _ in $(seq 600); do [ -e go ] && break; sleep 0.1; done; echo '{OUT_OF_MEMORY}'; exit 1"
        forged = "x\n\nJobId=999 JobState=RUNNING NodeList=n3"
        job = self.slurm("sbatch", "--parsable", "--partition=main", "--nodelist=n1,n2", "--comment", forged, "--job-name", "x NodeList=n3 HetJobId=998", "--wrap", script)
        without_gpus = self.slurm("sbatch", "--parsable", "--partition=main", "--nodelist=n4", "--wrap", "sleep 100")
        self.addCleanup(self.slurm, "scancel", without_gpus)
        self.expect_jobs({f"job/{job}": 2})
        self.server.stop()
        (self.scratch / "go").touch()
        self.server.start()
        self.expect_incident("job.gpu_oom", f"job/{job}")
        self.expect_jobs({})
        record = self.server.ask(f"/api/v1/job?job={job}")
        self.assertEqual(record["state"], "FAILED")
        self.assertLess(abs(datetime.fromisoformat(record["end"]).timestamp() - time.time()), 120)

        array = self.slurm("sbatch", "--parsable", "--partition=main", "--nodelist=n3", "--array=0-1", "--wrap", "sleep 100")
        self.addCleanup(self.slurm, "scancel", array)
        number = eventually(lambda: self.slurm("squeue", "--noheader", "--nodelist=n3", "--states=RUNNING", "--format=%A"), "no task started")
        self.expect_jobs({f"job/{number}": 1})

    def test_kubernetes(self):
        environment = self.start_kubernetes()

        def kubectl(*words, item=None):
            return run("kubectl", *words, env=environment, input=item and json.dumps(item).encode()).decode()

        def set_status(space, pod, **status):
            kubectl("patch", "pod", pod, "-n", space, "--subresource=status", "-p", json.dumps({"status": status}))

        def now():
            return datetime.now(timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ")

        port = self.start_kubelet(lambda path: f"{OUT_OF_MEMORY}\n")
        for space, node in (("ana", "n1"), ("bo", "n2"), ("old", "n3")):
            kubectl("create", "namespace", space)
            status = {"addresses": [{"type": "InternalIP", "address": "127.0.0.1"}], "daemonEndpoints": {"kubeletEndpoint": {"Port": port}}}
            kubectl("create", "-f", "-", item={"apiVersion": "v1", "kind": "Node", "metadata": {"name": node}, "status": status})
            container = {"name": "c", "image": "none", "resources": {"limits": {"nvidia.com/gpu": "8"}}}
            kubectl("create", "-f", "-", item={"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "llama-worker-0", "namespace": space},
                                               "spec": {"nodeName": node, "restartPolicy": "Never", "terminationGracePeriodSeconds": 0, "containers": [container]}})
            set_status(space, "llama-worker-0", phase="Running", startTime=now())
        ended = {"name": "c", "image": "none", "imageID": "", "ready": False, "restartCount": 0}
        long_ago = {"terminated": {"exitCode": 137, "reason": "OOMKilled", "finishedAt": "2026-01-01T00:00:00Z"}}
        set_status("old", "llama-worker-0", phase="Failed", containerStatuses=[{**ended, "state": long_ago}])
        self.serve(["n1", "n2"], environment, "--kubeconfig", environment["KUBECONFIG"])
        self.expect_jobs({"job/llama": 1, "job/bo/llama": 1})

        set_status("bo", "llama-worker-0", phase="Failed", containerStatuses=[{**ended, "state": {"terminated": {"exitCode": 1, "finishedAt": now()}}}])
        self.expect_incident("job.gpu_oom", "job/bo/llama")
        listed = json.loads(run("walkdown", "history", "--kubeconfig", environment["KUBECONFIG"], "--json"))["jobs"]
        self.assertCountEqual([(job["job"], job["account"], job["cause"], job["gpus"], job["hosts"]) for job in listed if job["account"] != "old"],
                              [("job/ana/llama", "ana", None, 8, ["n1"]), ("job/bo/llama", "bo", "job.gpu_oom", 8, ["n2"])])
        self.expect_jobs({"job/llama": 1})
        kubectl("delete", "pod", "llama-worker-0", "-n", "ana")
        self.expect_jobs({})
        self.assertEqual([one["job"] for one in self.server.incidents()], ["job/bo/llama"])
        events = [json.loads(line) for line in (self.scratch / "audit.log").read_text().splitlines()]
        self.assertEqual({one["verb"] for one in events if "walkdown" in one.get("userAgent", "")}, {"get", "list"})
