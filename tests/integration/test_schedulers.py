"""`doctor` against a real Slurm controller, and a real Kubernetes API server with its DaemonSet controller."""
import json

from clusters import Clusters
from support import eventually, run


class Schedulers(Clusters):
    def missing(self, flag, environment):
        (self.scratch / "metrics").write_text('DCGM_FI_DEV_GPU_TEMP{Hostname="seen",gpu="0"} 40\n')
        coverage = json.loads(run("walkdown", "doctor", self.scratch / "metrics", flag, "--json", env=environment))["coverage"]
        self.assertEqual(coverage["seen"], 1)
        return {entry["host"]: entry["why"] for entry in coverage["missing"]}

    def test_slurm(self):
        environment = self.start_slurm("""
            GresTypes=gpu
            NodeName=seen,dark NodeAddr=127.0.0.1,127.0.0.1 Gres=gpu:8
            NodeName=broken NodeAddr=127.0.0.1 Gres=gpu:8 State=DRAIN Reason=replace
            PartitionName=all Nodes=ALL""")
        missing = self.missing("--slurm", environment)
        self.assertEqual(sorted(missing), ["broken", "dark"])
        self.assertRegex(missing["broken"], r"Slurm has it as drained.? \(replace\)")

    def test_kubernetes_puts_pods_exactly_where_doctor_says_nothing_is_in_the_way(self):
        environment = self.start_kubernetes()
        nodes = {"seen": ({}, []),
                 "tolerated": ({}, [{"key": "nvidia.com/gpu", "effect": "NoSchedule"}]),
                 "cordoned": ({}, [{"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"}]),
                 "preferring": ({}, [{"key": "team", "value": "a", "effect": "PreferNoSchedule"}]),
                 "tainted": ({}, [{"key": "team", "value": "a", "effect": "NoSchedule"}]),
                 "other-effect": ({}, [{"key": "nvidia.com/gpu", "effect": "NoExecute"}]),
                 "unlabelled": ({"exporter": "off"}, []),
                 "excluded": ({"pool": "spot"}, [])}
        items = [{"apiVersion": "v1", "kind": "Node", "metadata": {"name": name, "labels": {"exporter": "on", **labels}},
                  "spec": {"taints": taints}, "status": {"capacity": {"nvidia.com/gpu": "8"}}} for name, (labels, taints) in nodes.items()]
        terms = [{"matchExpressions": [{"key": "pool", "operator": "NotIn", "values": ["spot"]}]}]
        pod = {"containers": [{"name": "exporter", "image": "none"}], "nodeSelector": {"exporter": "on"},
               "tolerations": [{"key": "nvidia.com/gpu", "operator": "Exists", "effect": "NoSchedule"}],
               "affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}}}
        items.append({"apiVersion": "apps/v1", "kind": "DaemonSet", "metadata": {"name": "dcgm-exporter"},
                      "spec": {"selector": {"matchLabels": {"a": "b"}}, "template": {"metadata": {"labels": {"a": "b"}}, "spec": pod}}})
        run("kubectl", "create", "-f", "-", input=json.dumps({"apiVersion": "v1", "kind": "List", "items": items}).encode(), env=environment)

        missing = self.missing("--kubernetes", environment)
        self.assertEqual(missing["tainted"], "DaemonSet default/dcgm-exporter does not tolerate the taint team=a:NoSchedule")
        unhindered = {"seen"} | {name for name, why in missing.items() if why.startswith("nothing keeps")}
        self.assertEqual(len(unhindered), 4)

        def placed():
            names = "jsonpath={.items[*]..matchFields[0].values[0]}"
            return set(run("kubectl", "get", "pods", "-o", names, env=environment).decode().split())

        eventually(lambda: placed() == unhindered, "the controller chose other nodes")
