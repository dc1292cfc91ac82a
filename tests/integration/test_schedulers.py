"""`doctor` against a real Slurm controller, and a real Kubernetes API server with its DaemonSet controller."""
import getpass
import json
import os
import shutil
from pathlib import Path

from support import Incident, attempt, eventually, free_port, run


class Schedulers(Incident):
    def missing(self, flag, environment):
        (self.scratch / "metrics").write_text('DCGM_FI_DEV_GPU_TEMP{Hostname="seen",gpu="0"} 40\n')
        coverage = json.loads(run("walkdown", "doctor", self.scratch / "metrics", flag, "--json", env=environment))["coverage"]
        self.assertEqual(coverage["seen"], 1)
        return {entry["host"]: entry["why"] for entry in coverage["missing"]}

    def test_slurm(self):
        plugins = next(Path(shutil.which("slurmctld-wlm")).parents[1].glob("lib/*/slurm-wlm"))
        (self.scratch / "slurm.conf").write_text(f"""
            ClusterName=test
            SlurmctldHost=localhost(127.0.0.1)
            SlurmctldPort={free_port()}
            SlurmdPort={free_port()}
            CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
            AuthType=auth/none
            CredType=cred/none
            SlurmUser={getpass.getuser()}
            PluginDir={plugins}
            StateSaveLocation={self.scratch}
            SlurmctldPidFile={self.scratch}/pid
            SelectType=select/cons_tres
            GresTypes=gpu
            NodeName=seen,dark NodeAddr=127.0.0.1,127.0.0.1 Gres=gpu:8
            NodeName=broken NodeAddr=127.0.0.1 Gres=gpu:8 State=DRAIN Reason=replace
            PartitionName=all Nodes=ALL
            """)
        environment = {**os.environ, "SLURM_CONF": f"{self.scratch}/slurm.conf", "LD_LIBRARY_PATH": str(plugins)}
        self.start("slurmctld-wlm", "-D", env=environment)
        eventually(lambda: attempt("sinfo", env=environment).returncode == 0, "slurmctld did not start")
        missing = self.missing("--slurm", environment)
        self.assertEqual(sorted(missing), ["broken", "dark"])
        self.assertRegex(missing["broken"], r"Slurm has it as drained.? \(replace\)")

    def start_kubernetes(self):
        client, peer, port = free_port(), free_port(), free_port()
        key, tokens, config = self.scratch / "key", self.scratch / "tokens", self.scratch / "kubeconfig"
        run("openssl", "genrsa", "-out", key)
        tokens.write_text("secret,admin,1,system:masters\n")
        config.write_text(json.dumps({
            "current-context": "test",
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "clusters": [{"name": "test", "cluster": {"server": f"https://127.0.0.1:{port}", "insecure-skip-tls-verify": True}}],
            "users": [{"name": "test", "user": {"token": "secret"}}]}))
        self.start("etcd", f"--data-dir={self.scratch}/etcd", f"--listen-client-urls=http://127.0.0.1:{client}",
                   f"--advertise-client-urls=http://127.0.0.1:{client}", f"--listen-peer-urls=http://127.0.0.1:{peer}")
        self.start("kube-apiserver", f"--etcd-servers=http://127.0.0.1:{client}", f"--cert-dir={self.scratch}/certs",
                   "--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none", f"--secure-port={port}",
                   f"--service-account-key-file={key}", f"--service-account-signing-key-file={key}",
                   "--service-account-issuer=https://127.0.0.1", "--service-cluster-ip-range=10.96.0.0/24", f"--token-auth-file={tokens}",
                   "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition")
        environment = {**os.environ, "KUBECONFIG": str(config), "KUBECACHEDIR": f"{self.scratch}/cache"}
        eventually(lambda: attempt("kubectl", "get", "namespace", "default", env=environment).returncode == 0, "kube-apiserver did not start")
        self.start("kube-controller-manager", f"--kubeconfig={config}", "--controllers=daemonset", "--leader-elect=false", "--secure-port=0")
        return environment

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
