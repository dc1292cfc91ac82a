"""PostgreSQL, VictoriaMetrics and SeaweedFS on loopback, each of which a test can stop and start again."""
import json
import os
import signal
import subprocess

from support import attempt, eventually, fetch, free_port

KEY, SECRET = "walkdown", "a-secret/with+signs"


class Store:
    def __init__(self, test, name, command, ready, last_signal=signal.SIGKILL):
        self.command, self.ready, self.log = list(map(str, command)), ready, test.scratch / f"{name}.log"
        self.launch()
        test.addCleanup(self.stop, last_signal)

    def launch(self):
        with open(self.log, "ab") as log:
            self.process = subprocess.Popen(self.command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, cwd=self.log.parent)

    def wait(self):
        eventually(lambda: self.process.poll() is not None or self.ready(), f"{self.log.stem} did not start")
        assert self.process.poll() is None, self.log.read_text()

    def start(self):
        self.launch()
        self.wait()

    def stop(self, how):
        self.process.send_signal(how)
        self.process.wait(60)


class Stores:
    def __init__(self, test):
        self.scratch = scratch = test.scratch
        (scratch / "s3.key").write_text(f"{KEY}\n{SECRET}\n")
        (scratch / "s3.json").write_text(json.dumps({"identities": [{"name": KEY, "credentials": [{"accessKey": KEY, "secretKey": SECRET}], "actions": ["Admin"]}]}))
        (scratch / "weed").mkdir()
        ports = {name: free_port() for part in ("master", "volume", "filer", "s3") for name in (f"{part}.port", f"{part}.port.grpc")}
        self.bucket = f"http://127.0.0.1:{ports['s3.port']}/cold"
        self.s3 = Store(test, "weed", ["weed", f"-logdir={scratch}", "server", "-s3", "-ip=127.0.0.1", f"-dir={scratch}/weed", f"-s3.config={scratch}/s3.json",
                                       "-master.telemetry=false", "-master.volumeSizeLimitMB=64", "-master.electionTimeout=1s", "-volume.max=32",
                                       "-volume.preStopSeconds=0", "-s3.port.iceberg=0", f"-filer.localSocket={scratch}/filer.sock",
                                       f"-s3.localSocket={scratch}/s3.sock", *(f"-{name}={port}" for name, port in ports.items())], self.takes_objects)

        address = f"127.0.0.1:{free_port()}"
        self.samples_url = f"http://{address}"
        self.samples = Store(test, "victoria", ["victoria-metrics", f"-storageDataPath={scratch}/victoria", f"-httpListenAddr={address}"],
                             lambda: fetch(f"{self.samples_url}/health"))

        # It refuses to be root, and must still reach a checkout that only root may read.
        as_nobody = ["unshare", "--map-user=65534", "--map-group=65534"] if os.geteuid() == 0 else []
        made = attempt(*as_nobody, "initdb", "--no-sync", "--auth=trust", "--username=walkdown", "--no-locale", "--encoding=UTF8", scratch / "postgres")
        assert made.returncode == 0, made.stderr
        port = free_port()
        self.connection = f"postgresql://walkdown@127.0.0.1:{port}/postgres"
        self.postgres = Store(test, "postgres", [*as_nobody, "postgres", "-D", scratch / "postgres", "-h", "127.0.0.1", "-p", port, "-k", ""],
                              lambda: attempt("pg_isready", "-d", self.connection).returncode == 0, signal.SIGQUIT)
        for store in (self.postgres, self.samples, self.s3):
            store.wait()

    def s3_call(self, path, *flags):
        return attempt("curl", "--fail", "--max-time", 5, "--noproxy", "*", "--aws-sigv4", "aws:amz:us-east-1:s3", "--user", f"{KEY}:{SECRET}",
                       "-H", "x-amz-content-sha256: UNSIGNED-PAYLOAD", *flags, self.bucket + path)

    def takes_objects(self):
        self.s3_call("", "-X", "PUT")
        return self.s3_call("/probe", "-X", "PUT", "-H", "Content-Type: text/plain", "-d", "x").returncode == 0

    def config(self, name="walkdown", **cluster):
        return {"cluster": {"name": name, "postgres": self.connection, "lease": "3s", "remote_write": {"url": f"{self.samples_url}/api/v1/write"},
                            "query": {"url": self.samples_url}, **cluster},
                "cold": {"s3": {"url": f"{self.bucket}/{name}", "credentials_file": str(self.scratch / "s3.key")}}}
