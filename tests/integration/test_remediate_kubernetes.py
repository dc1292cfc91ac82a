"""Each stage of remediation against a real API server, with the roles of deploy/ and no more."""
import base64
import ctypes
import json
import os
import shutil
import sys
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

from remediating import Remediating
from serving import Serve
from stores import Stores
from support import eventually, fetch, free_port, run

DEPLOY = Path(__file__).parents[2] / "deploy"
ACCOUNT = "system:serviceaccount:walkdown:walkdown"
CLONE_NEWNS, MS_BIND, MS_REC, MS_PRIVATE = 0x20000, 0x1000, 0x4000, 0x40000


def node(name, taints=()):
    return {"apiVersion": "v1", "kind": "Node", "metadata": {"name": name}, "spec": {"taints": list(taints)},
            "status": {"capacity": {"nvidia.com/gpu": "8"}, "nodeInfo": {"bootID": "first"}, "conditions": [{"type": "Ready", "status": "True"}]}}


def pod(name, on, priority=None):
    spec = {"nodeName": on, "terminationGracePeriodSeconds": 0, "priorityClassName": priority, "containers": [{"name": "c", "image": "none"}]}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name, "labels": {"app": name}}, "spec": spec}


class Kubernetes(Remediating):
    def kubectl(self, *words, **options):
        return run("kubectl", *words, env=self.environment, **options).decode()

    def create(self, *items):
        self.kubectl("create", "--validate=false", "-f", "-", input=json.dumps({"apiVersion": "v1", "kind": "List", "items": items}).encode())

    def start_cluster(self, nodes, controllers="disruption"):
        self.environment = self.start_kubernetes(controllers)
        self.kubectl("create", "namespace", "walkdown")
        self.kubectl("create", "-f", DEPLOY / "kubernetes/remediation-rbac.yml")
        self.create(*nodes)
        (self.scratch / "token").write_text(self.kubectl("create", "token", "walkdown", "--namespace", "walkdown"))
        self.connect({"tokenFile": "token"})

    def connect(self, user):
        authority = base64.b64encode((self.scratch / "certs/apiserver.crt").read_bytes()).decode()
        self.write_kubeconfig(self.scratch / "own", user, {"certificate-authority-data": authority})

    def watch(self, heard, **policy):
        self.serve(heard, self.environment, scheduler="kubernetes", kubeconfig="own", **policy)

    def requests(self):
        """By the API server's own record."""
        events = [json.loads(line) for line in (self.scratch / "audit.log").read_text().splitlines()]
        return [(one["verb"], one["objectRef"].get("name"), one["responseStatus"]["code"]) for one in events if one["user"]["username"] == ACCOUNT]

    def writes(self):
        return [one for one in self.requests() if one[0] not in ("get", "list")]

    def cordoned(self):
        return self.kubectl("get", "nodes", "--field-selector=spec.unschedulable=true", "-o", "jsonpath={.items[*].metadata.name}").split()

    def test_the_certificate_is_checked_against_the_kubeconfigs_server_name(self):
        self.start_cluster([node("n1")])
        path = self.scratch / "own"
        config = json.loads(path.read_text())
        for name, why in (("other.example", "certificate is not trusted"), ("kubernetes.default.svc", "")):
            config["clusters"][0]["cluster"]["tls-server-name"] = name
            path.write_text(json.dumps(config))
            self.watch(["n1"])
            self.report("n1")
            if why:
                eventually(lambda: why in self.server.log() + self.remediate(), "another name was accepted")
                self.assertEqual(self.requests(), [])
            else:
                eventually(lambda: ("list", None, 200) in self.requests(), "the certificate's own name was refused")
            self.server.stop()

    def test_the_ladder_from_dry_run_to_a_return_across_a_kill(self):
        names = [f"n{i}" for i in range(1, 5)]
        self.start_cluster(map(node, names))
        daemon = pod("daemon", "n1", "spot")
        daemon["metadata"]["ownerReferences"] = [{"apiVersion": "v1", "kind": "ConfigMap", "name": "settings", "uid": "1"},
                                                 {"apiVersion": "apps/v1", "kind": "DaemonSet", "name": "daemon", "uid": "2", "controller": True}]
        self.create({"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": {"name": "spot"}, "value": -1}, daemon,
                    pod("spot", "n1", "spot"), pod("guarded", "n1", "spot"), pod("training", "n2"),
                    {"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": {"name": "budget"},
                     "spec": {"minAvailable": 1, "selector": {"matchLabels": {"app": "guarded"}}}})
        running = {"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}}
        self.kubectl("patch", "pod", "guarded", "--subresource=status", "-p", json.dumps(running))
        eventually(lambda: self.kubectl("get", "pdb", "budget", "-o", "jsonpath={.status.currentHealthy}") == "1", "the budget was not counted")
        self.watch(names, low_priority=["spot"])

        self.report("n1")
        self.report("n2")
        self.plan("n1", dry_run=True, why="its reboot is running")
        self.plan("n2", dry_run=True, why="default/training")
        self.assertIn("2 of 2 faults would have led to a cordon", self.remediate("report"))
        self.assertIn(("list", None, 200), self.requests())
        self.assertEqual(self.writes(), [])

        self.assertIn("Armed to cordon, by ana", self.remediate("arm", "cordon"))
        self.plan("n1", why="the drain stage is not armed")
        self.plan("n2", why="the drain stage is not armed")
        self.assertEqual(self.cordoned(), ["n1", "n2"])
        self.assertEqual(self.writes(), [("patch", "n1", 200), ("patch", "n2", 200)])

        self.remediate("arm", "drain")
        self.plan("n1", why="a disruption budget protects its work: default/guarded")
        self.plan("n2", why="it waits for its jobs to finish")
        self.kubectl("delete", "pdb", "budget")
        self.plan("n1", reached="drained", why="the repair stage is not armed")
        self.assertEqual(self.kubectl("get", "pods", "-o", "name").split(), ["pod/daemon", "pod/training"])
        self.assertEqual(self.hooks_run(), [])

        (self.scratch / "hold-reboot").touch()
        self.on("reboot", "kubectl", "patch", "node", "NODE", "--subresource=status", "-p", '{"status":{"nodeInfo":{"bootID":"second"}}}')
        self.remediate("arm", "repair")
        eventually(self.hooks_run, "the reboot did not begin")
        self.server.stop()
        self.server.start()
        evidence = Path(self.plan("n1", why="its reboot is running")["evidence"])
        with tarfile.open(evidence / "bundle.tar.gz") as bundle:
            self.assertGreater(len(bundle.getnames()), 1)
        (self.scratch / "hold-reboot").unlink()
        self.plan("n1", reached="returned")
        self.assertEqual(self.hooks_run(), ["reboot n1 GPU-1", "load_test n1 GPU-1"])
        self.assertEqual(self.cordoned(), ["n2"])
        self.assertEqual([one for one in self.writes() if one[2] != 429],
                         [("patch", "n1", 200), ("patch", "n2", 200), ("create", "spot", 201), ("create", "guarded", 201), ("patch", "n1", 200)])
        self.assert_dashboard_has_data()

    def test_a_second_server_takes_over_in_a_reboot_and_repeats_nothing(self):
        names = [f"n{i}" for i in range(1, 5)]
        self.start_cluster(map(node, names))
        reboot = {"command": [sys.executable, str(self.scratch / "hook.py"), "reboot", "{node}", "{gpu}"], "timeout": "15s"}
        self.watch(names, stores=Stores(self).config(), hooks={"reboot": reboot})
        leader, self.server = self.server, Serve(self.scratch / "second", "--config", self.scratch / "serve.yml", env=self.environment)
        self.addCleanup(self.server.stop)
        eventually(lambda: leader.metric("walkdown_hosts_expected") == 4, "the leader has not heard of the hosts")
        (self.scratch / "hold-reboot").touch()
        self.on("reboot", "kubectl", "patch", "node", "NODE", "--subresource=status", "-p", '{"status":{"nodeInfo":{"bootID":"second"}}}')

        self.remediate("arm", "repair")
        self.report("n1")
        eventually(self.hooks_run, "the reboot did not begin")
        leader.stop()
        eventually(lambda: self.server.metric("walkdown_cluster_leader"), "the second server did not take over")
        (self.scratch / "hold-reboot").unlink()

        self.plan("n1", reached="returned")
        self.assertIn("ran on another server", self.remediate("history"))
        self.assertEqual(self.hooks_run(), ["reboot n1 GPU-1", "load_test n1 GPU-1"])
        self.assertEqual(self.writes(), [("patch", "n1", 200), ("patch", "n1", 200)])

    def assert_dashboard_has_data(self):
        address = f"127.0.0.1:{free_port()}"
        config = {"global": {"scrape_interval": "1s"}, "scrape_configs": [{"job_name": "walkdown", "static_configs": [{"targets": [self.server.address]}]}]}
        (self.scratch / "prometheus.yml").write_text(json.dumps(config))
        self.start("prometheus", f"--config.file={self.scratch}/prometheus.yml", f"--storage.tsdb.path={self.scratch}/tsdb", f"--web.listen-address={address}")
        for panel in json.loads((DEPLOY / "grafana/remediation.json").read_text())["panels"]:
            query = panel["targets"][0]["expr"].replace("$__range", "1h").replace("$__rate_interval", "1m")
            eventually(lambda: [one for one in json.loads(fetch(f"http://{address}/api/v1/query", query=query))["data"]["result"] if one["value"][1] != "NaN"], query)

    def test_other_owners_a_ticket_and_an_event_over_grpc(self):
        tickets = []

        class Desk(BaseHTTPRequestHandler):
            def do_POST(self):
                tickets.append((self.headers["Authorization"], json.loads(self.rfile.read(int(self.headers["Content-Length"])))))
                self.send_response(201)
                self.end_headers()

            def log_message(self, *_):
                pass

        desk = self.enterContext(HTTPServer(("127.0.0.1", 0), Desk))
        threading.Thread(target=desk.serve_forever, daemon=True).start()
        self.addCleanup(desk.shutdown)
        (self.scratch / "desk-token").write_text("desk-secret\n")
        names = [f"n{i}" for i in range(1, 5)]
        self.start_cluster(map(node, names))
        # A client certificate in place of the token.
        request = run("openssl", "req", "-new", "-key", self.scratch / "key", "-subj", f"/CN={ACCOUNT}")
        run("openssl", "x509", "-req", "-CA", self.scratch / "clients.crt", "-CAkey", self.scratch / "key", "-out", self.scratch / "own.crt", input=request)
        self.connect({"client-certificate": "own.crt", "client-key": "key"})
        self.kubectl("cordon", "n1")
        self.watch(names, hooks={"ticket": {"url": f"http://127.0.0.1:{desk.server_port}/rma", "token_file": "desk-token"}}, approve=["repair"])
        self.remediate("arm", "repair")
        self.report("n1")
        self.report("n2")
        self.plan("n1", why="someone else has taken the node out of service")
        self.plan("n2", needs_approval="repair")
        # While the server is away, a person lifts our cordon and sets their own. Our note stays on the node.
        self.server.stop()
        self.kubectl("uncordon", "n2")
        self.kubectl("cordon", "n2")
        self.server.start()
        self.plan("n2", outcome="taken_over")

        self.on("load_test", "false")
        run(os.environ["OPENTELEMETRY_PYTHON"], Path(__file__).with_name("health_sender.py"), self.server.bound["otlp_grpc"], "n3")
        plan = self.plan("n3", needs_approval="repair")
        self.assertIn("n3: SysLogsXIDError on gpu/GPU-3", self.remediate("approvals"))
        self.remediate("approve", plan["id"])
        self.on("reboot", "kubectl", "patch", "node", "NODE", "--subresource=status", "-p", '{"status":{"nodeInfo":{"bootID":"second"}}}')
        eventually(lambda: len(self.hooks_run()) == 2, "no reset and load test")
        self.plan("n3", needs_approval="repair")
        self.remediate("approve", plan["id"])
        self.plan("n3", phase="escalated", why="its ticket succeeded")
        self.assertEqual([line.split()[0] for line in self.hooks_run()], ["reset", "load_test", "reboot", "load_test"])
        self.assertEqual([(token, body["action"], body["plan"]["faults"][0]["class"]) for token, body in tickets], [("Bearer desk-secret", "ticket", "ecc")])
        self.assertEqual(self.cordoned(), ["n1", "n2", "n3"])
        self.assertEqual(self.writes(), [("patch", "n2", 200), ("patch", "n3", 200)])

    def test_as_a_pod_with_its_service_account(self):
        self.start_cluster(map(node, ["n1", "n2"]))
        account = self.scratch / "run/secrets/kubernetes.io/serviceaccount"
        account.mkdir(parents=True)
        shutil.copy(self.scratch / "token", account)
        shutil.copy(self.scratch / "certs/apiserver.crt", account / "ca.crt")
        libc = ctypes.CDLL(None)

        def mount_the_account():
            assert libc.unshare(CLONE_NEWNS) == 0 and libc.mount(None, b"/", None, MS_REC | MS_PRIVATE, None) == 0
            assert libc.mount(bytes(self.scratch / "run"), b"/var/run", None, MS_BIND, None) == 0

        address = {"KUBERNETES_SERVICE_HOST": "127.0.0.1", "KUBERNETES_SERVICE_PORT": self.api_server.rpartition(":")[2]}
        self.serve(["n1", "n2"], {**os.environ, **address}, before_exec=mount_the_account, scheduler="kubernetes")
        self.remediate("arm", "cordon")
        self.report("n1")
        self.plan("n1", reached="cordoned")
        self.assertEqual(self.writes(), [("patch", "n1", 200)])

    def test_an_agent_that_tolerates_one_taint_of_three(self):
        taints = [{"key": key, "value": "gpu", "effect": "NoSchedule"} for key in ("nvidia.com/gpu", "dedicated", "sku")]
        pools = [taints[:1]] * 15 + [taints[:2]] * 60 + [taints] * 55
        self.start_cluster([node(f"n{i:03}", pool) for i, pool in enumerate(pools)], "daemonset")
        spec = {"containers": [{"name": "agent", "image": "none"}], "tolerations": [{"key": "nvidia.com/gpu", "operator": "Exists"}]}
        self.create({"apiVersion": "apps/v1", "kind": "DaemonSet", "metadata": {"name": "walkdown-agent"},
                     "spec": {"selector": {"matchLabels": {"a": "b"}}, "template": {"metadata": {"labels": {"a": "b"}}, "spec": spec}}})

        def placed():
            return self.kubectl("get", "pods", "-o", "jsonpath={.items[*]..matchFields[0].values[0]}").split()

        eventually(lambda: len(placed()) == 15, "the controller chose other nodes")
        # A credential plugin in place of the token.
        credential = json.dumps({"status": {"token": (self.scratch / "token").read_text()}})
        self.connect({"exec": {"apiVersion": "client.authentication.k8s.io/v1", "command": "printenv", "args": ["ANSWER"], "env": [{"name": "ANSWER", "value": credential}]}})
        self.watch(placed())

        doctor = run("walkdown", "doctor", "--server", self.server.url, "--kubernetes", env=self.environment).decode()
        self.assertIn("15 of 130 hosts have GPU telemetry", doctor)
        self.assertIn("n[015-074]: DaemonSet default/walkdown-agent does not tolerate the taint dedicated=gpu:NoSchedule\n", doctor)
        self.assertIn("n[075-129]: DaemonSet default/walkdown-agent does not tolerate the taints dedicated=gpu:NoSchedule and sku=gpu:NoSchedule\n", doctor)
        refused = self.order("arm", "cordon")
        self.assertEqual(refused.returncode, 2)
        self.assertIn(b"arming is refused: 15 of 130 nodes", refused.stderr)
        self.assertIn("Dry run", self.remediate("status"))
