"""A real Kubernetes API server and a real Slurm, on loopback."""
import getpass
import http.server
import json
import os
import shutil
import ssl
import threading
from pathlib import Path

from support import Incident, attempt, eventually, free_port, run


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

    def start_accounting(self):
        """Returns the lines with which Slurm uses it."""
        usr = Path(shutil.which("slurmdbd")).parents[1]
        plugins, database, port = next(usr.glob("lib/*/slurm-wlm")), free_port(), free_port()
        (self.scratch / "db/slurm").mkdir(parents=True)
        self.start("mariadbd", "--no-defaults", f"--user={getpass.getuser()}", f"--datadir={self.scratch}/db", "--skip-grant-tables", f"--port={database}",
                   "--bind-address=127.0.0.1", f"--socket={self.scratch}/db.sock", "--innodb-flush-log-at-trx-commit=0", "--debug-no-sync",
                   "--innodb-log-file-size=8M", f"--lc-messages-dir={usr}/share/mysql")
        eventually((self.scratch / "db.sock").exists, "MariaDB did not start")
        settings = self.scratch / "slurmdbd.conf"
        settings.write_text(f"""
            AuthType=auth/none
            DbdHost=localhost
            DbdAddr=127.0.0.1
            DbdPort={port}
            SlurmUser={getpass.getuser()}
            PluginDir={plugins}
            PidFile={self.scratch}/dbd.pid
            StorageType=accounting_storage/mysql
            StorageHost=127.0.0.1
            StoragePort={database}
            StorageUser=root
            StorageLoc=slurm""")
        settings.chmod(0o600)
        lines = f"""
            AccountingStorageType=accounting_storage/slurmdbd
            AccountingStorageHost=127.0.0.1
            AccountingStoragePort={port}
            AccountingStorageTRES=gres/gpu
            GresTypes=gpu
            FirstJobId=4471"""
        (self.scratch / "slurm.conf").write_text(f"ClusterName=test\nSlurmctldHost=localhost\nAuthType=auth/none\nPluginDir={plugins}{lines}")
        environment = {**os.environ, "SLURM_CONF": f"{self.scratch}/slurm.conf", "LD_LIBRARY_PATH": str(plugins)}
        self.start("slurmdbd", "-D", env=environment)
        eventually(lambda: attempt("sacctmgr", "-i", "add", "cluster", "test", env=environment).returncode == 0, "slurmdbd did not start")
        return lines

    def slurm(self, *command):
        return run(*command, env=self.environment, cwd=self.scratch).decode().strip()

    def state(self, node):
        return self.slurm("sinfo", "--noheader", "--nodes", node, "--partition=main", "--format=%T %E")

    def start_four_nodes(self, start_accounting=None, more=""):
        self.enter_a_network_namespace()
        accounting, gpus = (start_accounting(), "Gres=gpu:2") if start_accounting else ("", "")
        (self.scratch / "gres.conf").write_text("Name=gpu File=/dev/null\nName=gpu File=/dev/zero\n" if gpus else "")
        names = ["n1", "n2", "n3", "n4"]
        (self.scratch / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
        self.environment = self.start_slurm(f"""{accounting}
            {more}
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

    def start_kubelet(self, log_at):
        """It serves only logs, by their path."""
        class Kubelet(http.server.BaseHTTPRequestHandler):
            def do_GET(self):
                self.send_response(200)
                self.end_headers()
                self.wfile.write(log_at(self.path).encode())

            def log_message(self, *_):
                pass

        key, certificate = self.scratch / "kubelet.key", self.scratch / "kubelet.crt"
        run("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-keyout", key, "-out", certificate, "-subj", "/CN=kubelet")
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(certificate, key)
        kubelet = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Kubelet)
        kubelet.socket = context.wrap_socket(kubelet.socket, server_side=True)
        threading.Thread(target=kubelet.serve_forever, daemon=True).start()
        self.addCleanup(kubelet.server_close)
        self.addCleanup(kubelet.shutdown)
        return kubelet.server_port

    def write_kubeconfig(self, path, user, trust):
        path.write_text(json.dumps({
            "current-context": "test",
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "clusters": [{"name": "test", "cluster": {"server": self.api_server, **trust}}],
            "users": [{"name": "test", "user": user}]}))
