"""Starts real servers, on loopback only, and loads simulated incidents into them."""
import contextlib
import ctypes
import json
import os
import socket
import subprocess
import tempfile
import time
import unittest
import urllib.parse
import urllib.request
from pathlib import Path

LOCAL = urllib.request.build_opener(urllib.request.ProxyHandler({}))
CLONE_NEWNET = 0x40000000
EVERYTHING = '{__name__=~".+"}'
START_OF_INCIDENT = "2026-03-02T13:45:00Z"
END_OF_INCIDENT = "2026-03-02T14:30:00Z"


def attempt(*command, **options):
    if "input" not in options:
        options["stdin"] = subprocess.DEVNULL
    return subprocess.run(list(map(str, command)), capture_output=True, timeout=120, **options)


def run(*command, **options):
    done = attempt(*command, **options)
    assert done.returncode == 0, f"{command}: {done.stderr.decode()}"
    return done.stdout


def verdict_of(*arguments, **options):
    done = attempt("walkdown", "explain", "--json", *arguments, **options)
    assert done.stdout, done.stderr.decode()
    return json.loads(done.stdout)


def explain(*arguments, **options):
    """The verdict without the places that its evidence came from."""
    verdict = verdict_of(*arguments, **options)
    findings = [(f["role"], f["cause"], f["part"], f["confidence"], f["onset"]) for f in verdict["findings"]]
    return verdict["summary"], findings, verdict["drain"], verdict["unread"]


def fetch(url, data=None, **query):
    with LOCAL.open(f"{url}?{urllib.parse.urlencode(query)}", data, timeout=60) as answer:
        return answer.read()


def eventually(check, what, pause=0.1):
    deadline = time.monotonic() + 90
    while time.monotonic() < deadline:
        with contextlib.suppress(OSError):
            if result := check():
                return result
        time.sleep(pause)
    raise TimeoutError(what)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def as_lines(series):
    return "".join(json.dumps(one) + "\n" for one in series)


def labelled(series, label, value_of):
    """Gives the GPUs of the job's four hosts the label that dcgm-exporter would."""
    for one in series:
        host = one["metric"].get("Hostname", "node99")
        if host <= "node04":
            one["metric"][label] = value_of(int(host[4:]))
    return series


def ending_at(series, seconds_ago):
    shift = int(time.time() - seconds_ago) * 1000 - max(one["timestamps"][-1] for one in series)
    moved = [{**one, "timestamps": [stamp + shift for stamp in one["timestamps"]]} for one in series]
    for one in moved:
        if one["metric"]["__name__"] in ("node_time_seconds", "node_boot_time_seconds"):
            one["values"] = [value + shift / 1000 for value in one["values"]]
    return moved


class Incident(unittest.TestCase):
    maxDiff = None

    def setUp(self):
        self.scratch = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.folder = self.scratch / "incident"

    def start(self, *command, **options):
        process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **options)
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)

    def enter_a_network_namespace(self):
        """Fixed ports are free there. It has an address besides loopback's, without which Slurm resolves no name."""
        libc, home = ctypes.CDLL(None), os.open("/proc/thread-self/ns/net", os.O_RDONLY)
        self.assertEqual(libc.unshare(CLONE_NEWNET), 0)
        self.addCleanup(os.close, home)
        self.addCleanup(libc.setns, home, CLONE_NEWNET)
        run("ip", "link", "set", "lo", "up")
        run("ip", "address", "add", "192.0.2.1/32", "dev", "lo")

    def simulate(self, fault, encoding="export"):
        self.folder = Path(tempfile.mkdtemp(dir=self.scratch))
        run("walkdown", "sim", "--out", self.folder, "--fault", fault, "--hosts", 4, "--gpus-per-host", 4, "--metrics", encoding)
        expected = explain(self.folder)
        self.assertEqual(expected[1][0][:2], ("root_cause", fault))
        return expected

    def take_series(self):
        metrics = self.folder / "metrics.jsonl"
        series = [json.loads(line) for line in metrics.read_text().splitlines()]
        metrics.unlink()
        return [one for one in series if one["values"]]

    def backfill(self, series=None):
        """Moves the folder's metrics, or these series, into a new Prometheus database."""
        metrics = self.folder / "metrics.txt"
        if series:
            lines = []
            for one in series:
                labels = ",".join(f"{key}={json.dumps(value)}" for key, value in one["metric"].items() if key != "__name__")
                lines += [f"{one['metric']['__name__']}{{{labels}}} {value} {stamp / 1000}\n"
                          for value, stamp in zip(one["values"], one["timestamps"])]
            metrics.write_text("".join(lines) + "# EOF\n")
        database = Path(tempfile.mkdtemp(dir=self.scratch))
        run("promtool", "tsdb", "create-blocks-from", "openmetrics", metrics, database)
        metrics.unlink()
        return database

    def prometheus(self, series=None, *flags, scheme="http", prefix="", curl=(), config=None):
        address = f"127.0.0.1:{free_port()}"
        (self.scratch / "backfilled.yml").write_text(json.dumps(config or {}))
        self.start("prometheus", f"--config.file={self.scratch}/backfilled.yml", f"--storage.tsdb.path={self.backfill(series)}",
                   "--storage.tsdb.retention.time=100y", f"--web.listen-address={address}", f"--web.route-prefix={prefix or '/'}", *flags)
        url = f"{scheme}://{address}{prefix}"
        eventually(lambda: attempt("curl", "--fail", "--noproxy", "*", *curl, f"{url}/-/ready").returncode == 0, "Prometheus did not start")
        return url

    def victoriametrics(self, series, *flags):
        address = f"127.0.0.1:{free_port()}"
        self.start("victoria-metrics", f"-storageDataPath={tempfile.mkdtemp(dir=self.scratch)}", "-retentionPeriod=100y", f"-httpListenAddr={address}", *flags)
        url = f"http://{address}"
        eventually(lambda: fetch(f"{url}/health"), "VictoriaMetrics did not start")
        fetch(f"{url}/api/v1/import", as_lines(series).encode())

        def all_visible():
            fetch(f"{url}/internal/force_flush")
            export = fetch(f"{url}/api/v1/export", **{"match[]": EVERYTHING, "start": 1}).splitlines()
            return sum(len(json.loads(line)["values"]) for line in export) >= sum(len(one["values"]) for one in series)

        eventually(all_visible, "the imported series did not all appear")
        return url
