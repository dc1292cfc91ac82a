"""A real API server with the chart and one node. A thread stands in for that node's kubelet."""
import json
import threading
from datetime import datetime, timedelta, timezone
from pathlib import Path

from remediating import Remediating
from support import attempt, run

DEPLOY = Path(__file__).parents[2] / "deploy"


class Workloads(Remediating):
    def kubectl(self, *words, item=None):
        return run("kubectl", *words, env=self.kubernetes, input=item and json.dumps(item).encode()).decode()

    def get(self, *words):
        return json.loads(self.kubectl("get", *words, "-o", "json"))

    def start_cluster(self, **chart):
        self.kubernetes, self.logs = self.start_kubernetes("job,garbagecollector"), {}
        port = self.start_kubelet(lambda path: self.logs.get(path.split("/")[3], ""))
        self.kubectl("create", "-f", "-", item={"apiVersion": "v1", "kind": "Node", "metadata": {"name": "k1"}, "status": {
            "addresses": [{"type": "InternalIP", "address": "127.0.0.1"}], "daemonEndpoints": {"kubeletEndpoint": {"Port": port}},
            "capacity": {"nvidia.com/gpu": "2"}, "conditions": [{"type": "Ready", "status": "True"}]}})
        (self.scratch / "values.yml").write_text(json.dumps(chart))
        run("helm", "install", "--create-namespace", "--namespace=gpu", "walkdown", DEPLOY / "helm/walkdown", "-f", self.scratch / "values.yml", env={**self.kubernetes, "HOME": str(self.scratch)})
        self.write_kubeconfig(self.scratch / "own", {"token": self.kubectl("create", "token", "-n", "gpu", "walkdown-server").strip()}, {"insecure-skip-tls-verify": True})

    def end_pod(self, pod, status, log, ago=0):
        self.logs[pod["metadata"]["name"]] = log
        ended = (datetime.now(timezone.utc) - timedelta(seconds=ago)).strftime("%Y-%m-%dT%H:%M:%SZ")
        container = {"name": pod["spec"]["containers"][0]["name"], "image": "none", "imageID": "", "ready": False, "restartCount": 0,
                     "state": {"terminated": {"exitCode": status, "finishedAt": ended}}}
        self.kubectl("patch", "pod", pod["metadata"]["name"], "-n", pod["metadata"]["namespace"], "--subresource=status", "-p",
                     json.dumps({"status": {"phase": "Failed" if status else "Succeeded", "startTime": ended, "containerStatuses": [container]}}))

    def run_pods_on(self, node, namespace="gpu"):
        done = threading.Event()

        def run_pending():
            while not done.wait(0.3):
                for pod in self.get("pods", "-n", namespace, "--field-selector=status.phase=Pending")["items"]:
                    arguments = [str(node.root) if word == "/host" else word for word in pod["spec"]["containers"][0]["args"]]
                    ran = attempt("walkdown", *arguments, env=node.environment)
                    self.end_pod(pod, ran.returncode, (ran.stderr + ran.stdout).decode())

        thread = threading.Thread(target=run_pending)
        thread.start()
        self.addCleanup(thread.join)
        self.addCleanup(done.set)
