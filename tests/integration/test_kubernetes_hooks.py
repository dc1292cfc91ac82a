"""Jobs for nodes, verdicts on workloads and the webhook, on a real API server."""
import base64
import json
import subprocess

from checking import XID_48, IdleNode
from support import attempt, eventually, free_port
from workloads import DEPLOY, Workloads

GPUS = {"limits": {"nvidia.com/gpu": "8"}}


class KubernetesHooks(Workloads):
    def test_one_server_repairs_a_kubernetes_node_through_jobs_and_holds_a_slurm_node(self):
        self.start_four_nodes()
        self.start_cluster(server={"allow": "repair"})
        node = IdleNode(self.scratch / "k1", 1, 2)
        node.log(XID_48)
        node.program("nvidia-smi", f"""[ "$1" != --gpu-reset ] || touch {self.scratch}/reset""")
        self.run_pods_on(node)
        checked = attempt("walkdown", "check", "--nodes", "k1", "--image", "walkdown:0.1.0", "--namespace", "gpu", env=self.kubernetes)
        self.assertEqual(checked.returncode, 1, checked.stdout + checked.stderr)
        self.assertIn("image: walkdown:0.1.0", self.get("configmap/walkdown-server", "-n", "gpu")["data"]["server.yml"])

        own = {"via": "scheduler"}
        self.serve(["k1", "n1", "n2", "n3", "n4"], self.environment, hooks={"reset": own, "load_test": own}, scheduler="both", kubeconfig=str(self.scratch / "own"),
                   load="1s", on_node={"image": "walkdown:0.1.0", "namespace": "gpu"})
        for stage in ("cordon", "drain", "repair"):
            self.remediate("arm", stage)
        self.report("k1", "COMPONENT_RESET", "48")
        self.report("n2", "CONTACT_SUPPORT", "64")
        self.plan("k1", reached="returned")
        self.plan("n2", why="it needs a person")
        self.assertTrue((self.scratch / "reset").exists())
        self.assertNotIn("unschedulable", self.get("node/k1")["spec"])
        self.assertIn("Nodes=n2 ", self.slurm("scontrol", "show", "reservation"))
        self.assertEqual(self.get("jobs", "-n", "gpu")["items"], [])

    def test_the_examples_policy_and_the_verdict_on_its_job(self):
        self.start_cluster(server={"podVerdicts": True})
        self.serve(["k1"], self.kubernetes, stores={"pod_verdicts": True, "prometheus": {"interval": "1s"}}, kubeconfig=str(self.scratch / "own"))
        self.kubectl("create", "-f", DEPLOY / "kubernetes/training-job.yml")

        def next_pod():
            pod = eventually(lambda: self.get("pods", "--field-selector=status.phase=Pending")["items"], "no pod was made", pause=0.5)[0]
            self.kubectl("create", "-f", "-", item={"apiVersion": "v1", "kind": "Binding", "metadata": {"name": pod["metadata"]["name"]}, "target": {"name": "k1"}})
            return pod

        self.end_pod(next_pod(), 76, "", ago=3600)
        self.end_pod(next_pod(), 77, "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB\n")
        eventually(lambda: "PodFailurePolicy" in self.kubectl("get", "job/training", "-o", "jsonpath={.status.conditions[*].reason}"), "the Job goes on", pause=0.5)
        try:
            notes = eventually(lambda: "walkdown/verdict" in (found := self.get("job/training")["metadata"].get("annotations", {})) and found, "", pause=0.5)
        except TimeoutError:
            self.fail(self.server.log())
        self.assertEqual(notes["walkdown/cause"], "job.gpu_oom", notes)
        self.server.stop()
        self.server.start()
        events = self.get("events", "--field-selector=reason=WalkdownVerdict")["items"]
        self.assertEqual([(one["involvedObject"]["kind"], one["message"]) for one in events], [("Job", notes["walkdown/verdict"])])

    def test_the_webhook_labels_gpu_pods_and_pods_start_without_it(self):
        self.start_cluster(webhook={"enabled": True, "check": True})

        def admitted(name, resources, **metadata):
            container = {"name": "c", "image": "none", "resources": resources, "env": [{"name": "CI_COMMIT_SHA", "value": "9f1c2e7"}]}
            return json.loads(self.kubectl("create", "--dry-run=server", "-o", "json", "-f", "-", item={
                "apiVersion": "v1", "kind": "Pod", "metadata": {"name": name, **metadata}, "spec": {"containers": [container, {"name": "side", "image": "none"}]}}))

        self.assertNotIn("initContainers", admitted("down", GPUS)["spec"])
        for name, text in self.get("secret/walkdown-webhook", "-n", "gpu")["data"].items():
            (self.scratch / name).write_bytes(base64.b64decode(text))
        port, arguments = free_port(), self.get("deployment/walkdown-webhook", "-n", "gpu")["spec"]["template"]["spec"]["containers"][0]["args"]
        self.start("walkdown", *(word.replace("/etc/walkdown-tls", str(self.scratch)) for word in arguments), "--listen", f"127.0.0.1:{port}")
        self.kubectl("patch", "mutatingwebhookconfiguration", "walkdown-webhook-gpu", "--type=json", "-p", json.dumps([
            {"op": "remove", "path": "/webhooks/0/clientConfig/service"}, {"op": "add", "path": "/webhooks/0/clientConfig/url", "value": f"https://127.0.0.1:{port}/admit"}]))
        annotations = {"job.runner.gitlab.com/id": "8812", "job.runner.gitlab.com/name": "/train $(HOME): " + "ü" * 80}
        pod = eventually(lambda: (one := admitted("up", GPUS, annotations=annotations))["spec"].get("initContainers") and one, "it was not called", pause=0.5)
        self.assertEqual(pod["metadata"]["labels"], {"walkdown/ci-run": "8812", "walkdown/commit": "9f1c2e7", "walkdown/test": "train---HOME"})
        self.assertEqual({one["name"]: one["value"][:15] for one in pod["spec"]["containers"][1]["env"]},
                         {"WALKDOWN_CI_RUN": "8812", "WALKDOWN_COMMIT": "9f1c2e7", "WALKDOWN_TEST": "/train $$(HOME)"})
        self.assertNotIn("labels", admitted("cpu", {})["metadata"])
        self.assertNotIn("initContainers", admitted("unchecked", GPUS, annotations={"walkdown/check": "false"})["spec"])

        check, node = pod["spec"]["initContainers"][0], IdleNode(self.scratch / "k1", 1, 2)
        self.assertEqual(check["resources"]["limits"], GPUS["limits"])
        command = ["walkdown", *(word.replace("$(NODE_NAME)", "k1") for word in check["args"]), "--root", node.root]
        statuses = []
        for setting in ({}, {"init_status": 9}, {"init_status": 0, "remap_failed": 1}):
            node.set(**setting)
            statuses.append(subprocess.run(command, env=node.environment, capture_output=True, timeout=60).returncode)
        self.assertEqual(statuses, [0, 0, 76])
