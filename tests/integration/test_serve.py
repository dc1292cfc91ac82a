"""`walkdown serve` among the real programs that send to it and that it sends to."""
import gzip
import http.server
import json
import os
import re
import resource
import signal
import socket
import subprocess
import threading
import time
from pathlib import Path

from serving import Serve, labels_bytes, series_bytes, snappy
from support import Incident, attempt, eventually, fetch, free_port, run, verdict_of

UUID = "GPU-5f8e1c2a-1111-2222-3333-444455556666"
SENDER = Path(__file__).with_name("otlp_sender.py")


class Exporter(http.server.BaseHTTPRequestHandler):
    """One GPU of a CI job, as dcgm-exporter shows it."""

    def do_GET(self):
        labels = f'{{gpu="0",UUID="{UUID}",Hostname="node06",hpc_job="77",ci_run="build-9"}}'
        broken = self.server.broken
        page = f"DCGM_FI_DEV_POWER_USAGE{labels} {70 if broken else 600}\nDCGM_FI_DEV_GPU_UTIL{labels} {0 if broken else 100}\n"
        page += f"DCGM_FI_DEV_ECC_DBE_VOL_TOTAL{labels} {int(broken)}\ngo_goroutines 9\n"
        reads = int(time.time()) % 10**6
        page += f'node_disk_reads_completed_total{{device="nvme0n1"}} {reads}\nnode_disk_read_time_seconds_total{{device="nvme0n1"}} {reads / 4}\n' * self.server.has_disk
        self.send_response(200)
        self.send_header("Content-Type", "text/plain; version=0.0.4")
        self.end_headers()
        self.wfile.write(page.encode())

    def log_message(self, *_):
        pass


def power(host, milliseconds, watts=600.5):
    return series_bytes(labels_bytes({"__name__": "DCGM_FI_DEV_POWER_USAGE", "gpu": "0", "Hostname": host}), watts, milliseconds)


class Serving(Incident):
    def serve(self, config=None, *flags, **options):
        (self.scratch / "walkdown.yml").write_text(json.dumps(config or {}))
        server = Serve(self.scratch / "server", "--config", self.scratch / "walkdown.yml", *flags, **options)
        self.addCleanup(server.stop)
        return server

    def exporter(self):
        exporter = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Exporter)
        exporter.broken, exporter.has_disk, exporter.target = False, False, f"127.0.0.1:{exporter.server_port}"
        threading.Thread(target=exporter.serve_forever, daemon=True).start()
        self.addCleanup(exporter.server_close)
        self.addCleanup(exporter.shutdown)
        return exporter

    def scrape_config(self, exporter, **more):
        path = self.scratch / "scrape.yml"
        path.write_text(json.dumps({"global": {"scrape_interval": "1s"}, "scrape_configs": [{"job_name": "dcgm", "static_configs": [{"targets": [exporter.target]}]}], **more}))
        return path

    def break_gpu(self, server, exporter):
        eventually(lambda: server.metric("walkdown_samples_stored_total") >= 9, "no samples came")
        self.assertEqual(server.incidents(), [])
        exporter.broken = True
        incident, = eventually(server.incidents, "no incident opened")
        self.assertEqual([incident[key] for key in ("cause", "part", "job", "ci_run")], ["gpu.memory", f"gpu/{UUID}", "job/77", "build-9"])
        self.assertGreater(server.metric('walkdown_samples_not_kept_total{reason="not_in_catalogue"}'), 0)
        return incident

    def stored(self, server, host):
        return json.loads(run("walkdown", "inspect", "--json", "--server", server.url, "--host", host))["counts"]["samples"]

    def test_from_prometheus_to_alertmanager(self):
        manager = f"127.0.0.1:{free_port()}"
        (self.scratch / "am.yml").write_text(json.dumps({"route": {"receiver": "none"}, "receivers": [{"name": "none"}]}))
        server, exporter = self.serve({"alertmanagers": [{"url": f"http://{manager}"}]}), self.exporter()
        config = self.scrape_config(exporter, remote_write=[{"url": server.url + "/api/v1/write", "queue_config": {"batch_send_deadline": "200ms"}}])
        self.start("prometheus", f"--config.file={config}", f"--storage.tsdb.path={self.scratch}/tsdb", "--web.listen-address=127.0.0.1:0")
        incident = self.break_gpu(server, exporter)

        # It starts late, and the server has been killed meanwhile.
        server.stop()
        server.start()
        self.start("prometheus-alertmanager", f"--config.file={self.scratch}/am.yml", f"--storage.path={self.scratch}/am", f"--web.listen-address={manager}", "--cluster.listen-address=")

        def alerts():
            return json.loads(fetch(f"http://{manager}/api/v2/alerts"))

        alert, = eventually(alerts, "no alert came")
        self.assertEqual({key: alert["labels"][key] for key in ("cause", "part", "job", "ci_run", "host")},
                         {"cause": "gpu.memory", "part": f"gpu/{UUID}", "job": "77", "ci_run": "build-9", "host": "node06"})
        self.assertIn(b'<div id="app">', fetch(alert["generatorURL"]))
        self.assertIn(UUID.encode(), fetch(alert["generatorURL"].replace("/incidents/", "/api/v1/incidents/")))
        for action, body, check in (("acknowledge", {"for": "1h"}, lambda: alerts()[0]["annotations"].get("acknowledged_by") == "ops"),
                                    ("silence", {"for": "1h"}, lambda: not alerts()), ("silence", {"for": "0s"}, alerts), ("resolve", {}, lambda: not alerts())):
            server.ask(f"/api/v1/incidents/{incident['id']}/{action}", json.dumps({"owner": "ops", **body}).encode())
            eventually(check, f"Alertmanager did not follow {action}")
        self.assertEqual(len(server.incidents()), 1)
        run("promtool", "check", "metrics", input=server.ask("/metrics"))

    def test_from_vmagent(self):
        server, exporter = self.serve(), self.exporter()
        self.start("vmagent", f"-promscrape.config={self.scrape_config(exporter)}", f"-remoteWrite.url={server.url}/api/v1/write",
                   f"-remoteWrite.tmpDataPath={self.scratch}/queue", "-httpListenAddr=127.0.0.1:0")
        self.break_gpu(server, exporter)

    def watch(self, start):
        """The GPU fails while neither the metrics server nor walkdown can reach the other."""
        exporter, address = self.exporter(), f"127.0.0.1:{free_port()}"
        server = self.serve({"prometheus": {"interval": "1s", "slurm": False}}, "--prometheus", f"http://{address}")
        exporter.has_disk = True
        eventually(lambda: "cannot read the watched server" in server.log(), "the outage went unnoticed")
        self.assertEqual(server.metric("walkdown_prometheus_up"), 0)
        start(self.scrape_config(exporter), address)
        eventually(lambda: server.metric("walkdown_samples_stored_total") >= 9, "no samples came")
        self.assertEqual((server.incidents(), server.metric("walkdown_prometheus_up")), ([], 1))
        server.stop()
        exporter.broken = True
        time.sleep(3)
        server.start()
        incident, = eventually(server.incidents, "no incident opened")
        self.assertEqual([incident[key] for key in ("cause", "part", "job", "ci_run")], ["gpu.memory", f"gpu/{UUID}", "job/77", "build-9"])
        self.assertEqual(server.metric('walkdown_samples_not_kept_total{reason="not_in_catalogue"}'), 0)
        # No detector watches a disk's counters, so they are read only when asked for.
        disk, = eventually(lambda: server.ask("/api/v1/storage")["devices"], "the disk was not read")
        self.assertIn("disk/node06/nvme0n1", disk.values())

    def start_prometheus(self, config, address):
        self.start("prometheus", f"--config.file={config}", f"--storage.tsdb.path={self.scratch}/tsdb", f"--web.listen-address={address}")

    def test_watches_prometheus(self):
        self.watch(self.start_prometheus)

    def test_watches_victoriametrics(self):
        self.watch(lambda config, address: self.start(
            "victoria-metrics", f"-promscrape.config={config}", f"-storageDataPath={self.scratch}/vm", f"-httpListenAddr={address}"))

    def test_federated_series_keep_their_hosts(self):
        exporter, address = self.exporter(), f"127.0.0.1:{free_port()}"
        targets = [{"targets": [exporter.target], "labels": {"instance": f"{host}:9100"}} for host in ("node01", "node02")]
        drop = [{"action": "labeldrop", "regex": "Hostname|UUID|hpc_job"}]
        self.start_prometheus(self.scrape_config(exporter, scrape_configs=[{"job_name": "dcgm", "static_configs": targets, "metric_relabel_configs": drop}]), address)
        server = self.serve({"scrape": [{"job": "site", "interval": "1s", "targets": [address], "path": "/federate", "params": {"match[]": ['{job="dcgm"}']}}]})
        eventually(lambda: server.metric("walkdown_hosts_expected") == 2, "the hosts are not apart")
        self.assertEqual(server.metric('walkdown_host_covered{host="node02"}'), 1)

    def test_scrapes_the_targets_of_a_file_until_they_leave_it(self):
        exporter, targets = self.exporter(), self.scratch / "a.json"
        targets.write_text(json.dumps([{"targets": [exporter.target]}]))
        server = self.serve({"scrape": [{"job": "dcgm", "interval": "500ms", "files": ["*.json"]}]})
        self.break_gpu(server, exporter)
        targets.write_text("[{")
        eventually(lambda: "keeping the last targets" in server.log(), "a broken file went unnoticed")
        self.assertEqual((server.metric("walkdown_scrape_up"), server.metric("walkdown_hosts_expected")), (1, 1))
        targets.write_text("[]")
        eventually(lambda: server.metric("walkdown_hosts_expected") == 0, "the host still counts")

    def test_from_the_opentelemetry_sdk(self):
        (self.scratch / "token").write_text("i" * 20)
        server = self.serve({"otlp_grpc": "127.0.0.1:0"})
        for protocol, endpoint in (("http", server.url), ("grpc", server.bound["otlp_grpc"])):
            with self.subTest(protocol):
                run(os.environ["OPENTELEMETRY_PYTHON"], "-B", SENDER, protocol, endpoint, env={"NO_PROXY": "*"})
                verdict = verdict_of("--server", server.url, "--host", protocol)
                self.assertEqual([(f["cause"], f["part"]) for f in verdict["findings"]], [("gpu.lost", f"gpu/{protocol}/0000:91:00.0")])
                self.assertEqual(self.stored(server, protocol), 4)
                spans = server.ask(f"/api/v1/traces?ci_run=run-{protocol}")["spans"]
                self.assertEqual([(span["name"], span["failed"], span["parent"]) for span in spans], [("test", False, None), ("step", True, spans[0]["span"])])
        (self.scratch / "walkdown.yml").write_text("{otlp_grpc: '127.0.0.1:0', tokens: {ingest_file: token}}")
        server.process.send_signal(signal.SIGHUP)
        eventually(lambda: "reloaded" in server.log(), "no reload")
        self.assertIn(b"UNAUTHENTICATED", attempt(os.environ["OPENTELEMETRY_PYTHON"], "-B", SENDER, "grpc", server.bound["otlp_grpc"], env={"NO_PROXY": "*"}).stderr)

    def test_another_local_user_needs_a_token(self):
        server = self.serve({})

        def status(user):
            return run("curl", "-s", "-o", "/dev/null", "-w", "%{http_code}", "--noproxy", "*", server.url + "/api/v1/logs", user=user, cwd="/")

        self.assertEqual([status(0), status(65534)], [b"200", b"401"])

    def test_another_local_user_cannot_send_sflow_as_a_switch(self):
        # A datagram of no samples from the switch 10.0.0.1. The socket stays open, as a relay's does.
        script = """import socket, struct, sys, time
relay = socket.socket(type=socket.SOCK_DGRAM)
relay.sendto(struct.pack(">7I", 5, 1, 0x0A000001, 0, 1, 0, 0), ("127.0.0.1", int(sys.argv[1])))
time.sleep(120)"""
        server = self.serve({"flow_exporters": ["10.0.0.0/24", "127.0.0.0/8"]})
        for user in (0, 65534):
            self.start("/usr/bin/python3", "-c", script, server.bound["sflow"].rsplit(":", 1)[1], user=user, cwd="/")
        eventually(lambda: server.metric("walkdown_udp_datagrams_total") == 2, "a datagram was lost")
        eventually(lambda: server.metric("walkdown_flow_exporters_not_believed") == 1, "the other user was believed")

    def test_tls_tokens_and_reload(self):
        run("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=walkdown", "-addext", "subjectAltName=IP:127.0.0.1",
            "-keyout", self.scratch / "key.pem", "-out", self.scratch / "cert.pem")
        token = self.scratch / "token"
        token.write_text("a" * 20)
        server = self.serve({"tls": {"certificate": "cert.pem", "key": "key.pem"}, "tokens": {"read_file": "token"}})

        def doctor(secret):
            return attempt("walkdown", "doctor", "--server", server.url, "--ca-file", self.scratch / "cert.pem", env={**os.environ, "WALKDOWN_TOKEN": secret})

        self.assertTrue(server.url.startswith("https://"))
        self.assertEqual(doctor("a" * 20).returncode, 0)
        self.assertIn(b"WALKDOWN_TOKEN", doctor("").stderr)
        token.write_text("b" * 20)
        server.process.send_signal(signal.SIGHUP)
        eventually(lambda: doctor("a" * 20).returncode == 2, "the old token still works")
        (self.scratch / "walkdown.yml").write_text("\ntokenz: {}")
        server.process.send_signal(signal.SIGHUP)
        eventually(lambda: "kept the old configuration" in server.log() and "walkdown.yml:2:1" in server.log(), "no complaint")
        self.assertEqual((doctor("b" * 20).returncode, doctor("").returncode), (0, 2))
        self.assertEqual(server.stop(signal.SIGTERM), 0)

    def test_every_acknowledged_write_survives_kill(self):
        server, now, acknowledged = self.serve(), int(time.time() * 1000), []
        for round_ in range(5):
            killer = threading.Timer(0.05 + 0.03 * round_, server.process.kill)
            killer.start()
            try:
                for number in range(100000):
                    server.write([power(f"h{round_}-{number}", now)])
                    acknowledged.append(f"h{round_}-{number}")
            except (OSError, http.client.HTTPException):
                killer.join()
            server.stop()
            server.start()
        coverage = json.loads(run("walkdown", "doctor", "--json", "--server", server.url))["coverage"]
        seen = server.ask("/metrics").decode()
        self.assertGreater(len(acknowledged), 5)
        self.assertEqual(coverage["missing"], [])
        self.assertEqual([host for host in acknowledged if f'covered{{host="{host}"}} 1' not in seen], [])

    def test_a_full_disk_asks_senders_to_wait_and_loses_nothing(self):
        server, now, acknowledged = self.serve(), int(time.time() * 1000), 0
        _, hard = resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (200, hard))
        while (answer := server.call("/api/v1/write", snappy(power("n1", now - acknowledged * 1000))))[0] == 204 and acknowledged < 50:
            acknowledged += 1
        self.assertEqual((answer[0], answer[2]["Retry-After"]), (503, "5"))
        self.assertEqual(server.call("/api/v1/evidence", b"[1.5] NVRM: Xid (PCI:0000:91:00): 79, lost\n" * 9)[0], 503)
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (hard, hard))
        server.write([power("n1", now + 1000)])
        server.stop()
        server.start()
        self.assertGreater(acknowledged, 0)
        self.assertEqual(self.stored(server, "n1"), acknowledged + 1)

    def test_limits_and_socket_drops(self):
        server = self.serve({"limits": {"connections": 4, "unpacked_body": "1MiB"}})
        self.assertEqual(server.call("/v1/logs", gzip.compress(bytes(1 << 24)), Content_Encoding="gzip")[0], 413)
        self.assertEqual(server.call("/v1/logs", gzip.compress(b"{}"), Content_Encoding="gzip", Content_Type="application/json")[:2], (200, b"{}"))
        host, port = server.address.split(":")
        idle = [socket.create_connection((host, int(port))) for _ in range(5)]
        status, _, headers = server.call("/healthz")
        self.assertEqual((status, headers["Retry-After"]), (503, "5"))
        for connection in idle:
            connection.close()
        server.process.send_signal(signal.SIGSTOP)
        for _ in range(600):
            server.datagram(bytes(60000))
        server.process.send_signal(signal.SIGCONT)
        eventually(lambda: server.call("/healthz")[0] == 200, "the connections were not freed")
        self.assertGreater(server.metric("walkdown_udp_socket_drops_total"), 0)
        eventually(lambda: server.metric("walkdown_udp_socket_drops_total") + server.metric("walkdown_udp_datagrams_total") == 600, "a datagram is not accounted for")

    def test_the_live_demo_opens_one_incident_for_each_fault_of_two_rounds(self):
        log = subprocess.run("walkdown demo --live --listen 127.0.0.1:0 --speed 50 --faults 10".split(), capture_output=True, text=True, timeout=600, check=True).stderr
        before, *faults = log.split("(simulator) injecting ")
        self.assertNotRegex(before, r" incident \d")
        self.assertEqual([len(re.findall(r" incident \d+ (?:opened|now hurts|is back)", fault)) for fault in faults], [1] * 10, log)
        # The fleet's one noisy link gets a warning, which may take the first number.
        self.assertRegex(faults[0], r"(?s) incident (\d+) [^\n]*went idle [^\n]*switch leaf01 is dropping.* incident \1 resolved")
