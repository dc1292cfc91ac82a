"""Reads what the real programs write: Prometheus, promtool, VictoriaMetrics, editcap and the archivers.

`./dev integration` puts them and walkdown on the PATH. Servers listen on loopback only.
"""
import contextlib
import json
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import unittest
import urllib.parse
import urllib.request
from pathlib import Path

LOCAL = urllib.request.build_opener(urllib.request.ProxyHandler({}))
EVERYTHING = '{__name__=~".+"}'
END_OF_INCIDENT = "2026-03-02T14:30:00Z"


def run(*command, **options):
    return subprocess.run(list(map(str, command)), check=True, capture_output=True, **options).stdout


def explain(*paths, **options):
    done = subprocess.run(["walkdown", "explain", "--json", *map(str, paths)], capture_output=True, **options)
    verdict = json.loads(done.stdout)
    findings = [(f["role"], f["cause"], f["part"], f["confidence"], f["onset"]) for f in verdict["findings"]]
    return verdict["summary"], findings, verdict["drain"], verdict["unread"]


def fetch(url, data=None, **query):
    with LOCAL.open(f"{url}?{urllib.parse.urlencode(query)}", data, timeout=60) as answer:
        return answer.read()


def eventually(attempt, what):
    deadline = time.monotonic() + 60
    while time.monotonic() < deadline:
        with contextlib.suppress(OSError):
            if result := attempt():
                return result
        time.sleep(0.1)
    raise TimeoutError(what)


@contextlib.contextmanager
def server(command, listen_flag, ready_path):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    process = subprocess.Popen([*command, f"{listen_flag}={address}"], stderr=subprocess.DEVNULL)
    try:
        eventually(lambda: fetch(f"http://{address}{ready_path}"), f"{command[0]} did not start")
        yield f"http://{address}"
    finally:
        process.kill()
        process.wait()


class RealPrograms(unittest.TestCase):
    def setUp(self):
        self.scratch = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.folder = self.scratch / "incident"

    def simulate(self, fault, encoding="export"):
        run("walkdown", "sim", "--out", self.folder, "--fault", fault, "--hosts", 4, "--gpus-per-host", 4, "--metrics", encoding)
        expected = explain(self.folder)
        self.assertEqual(expected[1][0][:2], ("root_cause", fault))
        return expected

    def backfill(self):
        run("promtool", "tsdb", "create-blocks-from", "openmetrics", self.folder / "metrics.txt", self.scratch / "tsdb")
        (self.folder / "metrics.txt").unlink()

    def test_prometheus_query_answer(self):
        expected = self.simulate("link.errors", "openmetrics")
        self.backfill()
        (self.scratch / "empty.yml").touch()
        command = ["prometheus", f"--config.file={self.scratch}/empty.yml", f"--storage.tsdb.path={self.scratch}/tsdb",
                   "--storage.tsdb.retention.time=100y"]
        with server(command, "--web.listen-address", "/-/ready") as url:
            answer = fetch(f"{url}/api/v1/query", query=f"{EVERYTHING}[1h]", time=END_OF_INCIDENT)
        (self.folder / "answer").write_bytes(answer)
        self.assertEqual(explain(self.folder), expected)

    def test_promtool_dump(self):
        expected = self.simulate("gpu.thermal", "openmetrics")
        self.backfill()
        (self.scratch / "tsdb" / "wal").mkdir()
        (self.folder / "dump").write_bytes(run("promtool", "tsdb", "dump", self.scratch / "tsdb"))
        self.assertEqual(explain(self.folder), expected)

    def test_victoriametrics_export(self):
        expected = self.simulate("nic.pause_storm")
        metrics = self.folder / "metrics.jsonl"
        series = metrics.read_bytes()
        command = ["victoria-metrics", f"-storageDataPath={self.scratch}/vm", "-retentionPeriod=100y"]
        with server(command, "-httpListenAddr", "/health") as url:
            fetch(f"{url}/api/v1/import", series)

            def export():
                fetch(f"{url}/internal/force_flush")
                lines = fetch(f"{url}/api/v1/export", **{"match[]": EVERYTHING, "start": 1, "end": END_OF_INCIDENT})
                return lines if lines.count(b"\n") >= series.count(b"\n") else None

            metrics.write_bytes(eventually(export, "the imported series did not all appear"))
        self.assertEqual(explain(self.folder), expected)

    def test_pcapng_and_nanosecond_pcap(self):
        expected = self.simulate("fabric.acl")
        original = shutil.move(self.folder / "sflow.pcap", self.scratch)
        for kind in ("pcapng", "nsecpcap"):
            run("editcap", "-F", kind, original, self.folder / "capture")
            self.assertEqual(explain(self.folder), expected, kind)

    def test_archivers_and_standard_input(self):
        expected = self.simulate("gpu.lost")
        for compression in ("--gzip", "--xz", "--zstd"):
            self.assertEqual(explain(input=run("tar", "c", compression, ".", cwd=self.folder)), expected, compression)
        run("zip", "-qr", self.scratch / "incident.zip", ".", cwd=self.folder)
        self.assertEqual(explain(self.scratch / "incident.zip"), expected)


if __name__ == "__main__":
    outcome = unittest.main(exit=False, verbosity=2).result
    failed = len(outcome.failures) + len(outcome.errors) + len(outcome.skipped)
    print(f"integration: {outcome.testsRun - failed} passed, {failed} failed")
    sys.exit(1 if failed or not outcome.testsRun else 0)
