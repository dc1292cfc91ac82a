"""A real Kubernetes API server and a real Slurm, on loopback."""
import ctypes
import getpass
import json
import os
import shutil
from pathlib import Path

from support import Incident, attempt, eventually, free_port, run

CLONE_NEWNET = 0x40000000


class Clusters(Incident):
    def start_slurm(self, nodes):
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
            {nodes}
            """)
        environment = {**os.environ, "SLURM_CONF": f"{self.scratch}/slurm.conf", "LD_LIBRARY_PATH": str(plugins)}
        # Its accounting works only under this name.
        self.start("slurmctld", "-D", executable=shutil.which("slurmctld-wlm"), env=environment)
        eventually(lambda: attempt("sinfo", env=environment).returncode == 0, "slurmctld did not start")
        return environment

    def enter_a_network_namespace(self):
        """Slurm resolves no name unless some address is not loopback's."""
        libc, home = ctypes.CDLL(None), os.open("/proc/thread-self/ns/net", os.O_RDONLY)
        self.assertEqual(libc.unshare(CLONE_NEWNET), 0)
        self.addCleanup(os.close, home)
        self.addCleanup(libc.setns, home, CLONE_NEWNET)
        run("ip", "link", "set", "lo", "up")
        run("ip", "address", "add", "192.0.2.1/32", "dev", "lo")

    def slurm(self, *command):
        return run(*command, env=self.environment, cwd=self.scratch).decode().strip()

    def state(self, node):
        return self.slurm("sinfo", "--noheader", "--nodes", node, "--partition=main", "--format=%T %E")

    def start_four_nodes(self, start_accounting=None):
        self.enter_a_network_namespace()
        accounting, gpus = (start_accounting(), "Gres=gpu:2") if start_accounting else ("", "")
        (self.scratch / "gres.conf").write_text("Name=gpu File=/dev/null\nName=gpu File=/dev/zero\n" if gpus else "")
        names = ["n1", "n2", "n3", "n4"]
        (self.scratch / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
        self.environment = self.start_slurm(f"""{accounting}
            SlurmdSpoolDir={self.scratch}/spool-%n
            SlurmdPidFile={self.scratch}/pid-%n
            ProctrackType=proctrack/pgid
            SchedulerParameters=batch_sched_delay=0
            NodeName=n[1-4] NodeHostname=n[1-4] NodeAddr=127.0.0.1,127.0.0.1,127.0.0.1,127.0.0.1 Port=[17001-17004] {gpus}
            PartitionName=main Nodes=ALL
            PartitionName=spot Nodes=ALL""")
        for name in names:
            self.start("slurmd", "-D", "-N", name, "-d", shutil.which("slurmstepd-wlm"), executable=shutil.which("slurmd-wlm"), env=self.environment)
        eventually(lambda: all(self.state(name).startswith("idle ") for name in names), "the nodes did not come up")
        return names

    def start_kubernetes(self, controllers="daemonset"):
        client, peer, port = free_port(), free_port(), free_port()
        key, tokens, config, audit = (self.scratch / name for name in ("key", "tokens", "kubeconfig", "audit.yml"))
        run("openssl", "genrsa", "-out", key)
        run("openssl", "req", "-x509", "-key", key, "-subj", "/CN=clients", "-out", self.scratch / "clients.crt")
        tokens.write_text("secret,admin,1,system:masters\n")
        audit.write_text(json.dumps({"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "omitStages": ["RequestReceived"], "rules": [{"level": "Metadata"}]}))
        self.api_server = f"https://127.0.0.1:{port}"
        self.write_kubeconfig(config, {"token": "secret"}, {"insecure-skip-tls-verify": True})
        self.start("etcd", f"--data-dir={self.scratch}/etcd", f"--listen-client-urls=http://127.0.0.1:{client}", "--unsafe-no-fsync",
                   f"--advertise-client-urls=http://127.0.0.1:{client}", f"--listen-peer-urls=http://127.0.0.1:{peer}")
        self.start("kube-apiserver", f"--etcd-servers=http://127.0.0.1:{client}", f"--cert-dir={self.scratch}/certs",
                   "--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none", f"--secure-port={port}",
                   f"--service-account-key-file={key}", f"--service-account-signing-key-file={key}", f"--client-ca-file={self.scratch}/clients.crt",
                   "--service-account-issuer=https://127.0.0.1", "--service-cluster-ip-range=10.96.0.0/24", f"--token-auth-file={tokens}",
                   "--authorization-mode=RBAC", "--allow-privileged", f"--audit-policy-file={audit}", f"--audit-log-path={self.scratch}/audit.log",
                   "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition")
        environment = {**os.environ, "KUBECONFIG": str(config), "KUBECACHEDIR": f"{self.scratch}/cache"}
        eventually(lambda: attempt("kubectl", "get", "namespace", "default", env=environment).returncode == 0, "kube-apiserver did not start")
        self.start("kube-controller-manager", f"--kubeconfig={config}", f"--controllers={controllers}", "--leader-elect=false", "--secure-port=0")
        return environment

    def write_kubeconfig(self, path, user, trust):
        path.write_text(json.dumps({
            "current-context": "test",
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "clusters": [{"name": "test", "cluster": {"server": self.api_server, **trust}}],
            "users": [{"name": "test", "user": user}]}))
