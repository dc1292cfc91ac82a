"""Two servers on PostgreSQL, VictoriaMetrics and SeaweedFS, with senders that take them in turn."""
import http.client
import http.server
import itertools
import json
import os
import signal
import struct
import threading
import time

from replay import read_datagrams
from sampling import Agent
from serving import Serve, labels_bytes, otlp_logs, series_bytes, snappy
from stores import Stores
from support import Incident, attempt, ending_at, eventually, explain, fetch, free_port, labelled, run, verdict_of

HOSTS = [f"node{number:02}" for number in range(1, 13)]
CULPRIT = "node06"


def uuid(host):
    return f"GPU-5f8e1c2a-1111-2222-3333-4444555566{host[4:]}"


class Webhook(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.told.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.send_response(204)
        self.end_headers()

    def log_message(self, *_):
        pass


class Job(threading.Thread):
    """A GPU and a log on each host. Like Prometheus, it sends a request again until some server takes it."""

    def __init__(self, servers):
        super().__init__(daemon=True)
        self.turns, self.done = itertools.cycle(servers), threading.Event()
        self.broken, self.taken = False, []
        self.start()

    def send(self, path, body, **headers):
        while not self.done.is_set():
            try:
                if next(self.turns).call(path, body, **headers)[0] < 300:
                    return True
            except (OSError, http.client.HTTPException):
                pass
            self.done.wait(0.1)
        return False

    def page(self, host, now, broken):
        values = {"POWER_USAGE": 70 if broken else 600, "GPU_UTIL": 0 if broken else 100, "ECC_DBE_VOL_TOTAL": int(broken and host == CULPRIT)}
        return b"".join(series_bytes(labels_bytes({"__name__": f"DCGM_FI_DEV_{name}", "gpu": "0", "UUID": uuid(host), "Hostname": host, "hpc_job": "77"}), value, now)
                        for name, value in values.items())

    def run(self):
        for number in itertools.count():
            now, broken = int(time.time() * 1000), self.broken
            host = HOSTS[number % len(HOSTS)]
            if not (self.send("/api/v1/write", snappy(b"".join(self.page(one, now, broken) for one in HOSTS)))
                    and self.send("/v1/logs", otlp_logs({(host, "train.log"): [(now / 1000, f"line {now}")]}), Content_Type="application/json")):
                return
            self.taken.append((now, broken))
            # An odd number of turns, or each server would get only one kind of request.
            next(self.turns)
            self.done.wait(0.25)

    def go_on(self, rounds):
        wanted = len(self.taken) + rounds
        eventually(lambda: len(self.taken) >= wanted, "the servers take no writes")


class Cluster(Incident):
    def setUp(self):
        super().setUp()
        self.stores = Stores(self)

    def serve(self, name="walkdown", **more):
        path = self.scratch / f"{name}.yml"
        path.write_text(json.dumps({**self.stores.config(name), **more}))
        servers = [Serve(self.scratch / f"{name}-{number}", "--config", path) for number in (1, 2)]
        for server in servers:
            self.addCleanup(server.stop)
        self.await_both(servers)
        return servers

    def await_both(self, servers):
        eventually(lambda: all(server.metric("walkdown_cluster_servers") == 2 for server in servers), "the servers did not meet")

    def test_the_stores_keep_the_contract_of_the_embedded_ones(self):
        prometheus = f"127.0.0.1:{free_port()}"
        (self.scratch / "empty.yml").touch()
        self.start("prometheus", f"--config.file={self.scratch}/empty.yml", f"--storage.tsdb.path={self.scratch}/tsdb", "--web.enable-remote-write-receiver",
                   f"--web.listen-address={prometheus}")
        eventually(lambda: fetch(f"http://{prometheus}/-/ready"), "Prometheus did not start")
        for url, tests in ((self.stores.samples_url, "*"), (f"http://{prometheus}", "Samples*")):
            (self.scratch / "stores.yml").write_text(json.dumps(self.stores.config(remote_write={"url": f"{url}/api/v1/write"}, query={"url": url})))
            done = attempt("walkdown_tests", f"--gtest_filter=StoreContract.{tests}", env={**os.environ, "WALKDOWN_TEST_STORES": str(self.scratch / "stores.yml")})
            self.assertEqual(done.returncode, 0, done.stdout.decode())
            self.assertRegex(done.stdout.decode(), r"PASSED  \] [1-9]")
            self.assertIn(b"walkdown_stored", fetch(f"{url}/api/v1/label/__name__/values"))

    def ride_out(self, name, take_away):
        """`take_away` is called as the fault begins and again once it is told of. It returns what undoes it."""
        webhook = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Webhook)
        webhook.told = told = []
        threading.Thread(target=webhook.serve_forever, daemon=True).start()
        self.addCleanup(webhook.server_close)
        self.addCleanup(webhook.shutdown)
        servers = self.serve(name, webhooks=[{"url": f"http://127.0.0.1:{webhook.server_port}/"}])
        job = Job(servers)
        self.addCleanup(job.done.set)
        job.go_on(12)
        for server in servers:
            self.assertIn(server.metric("walkdown_series"), range(1, 3 * len(HOSTS) + 1))
        self.assertEqual(sum(server.metric("walkdown_cluster_leader") for server in servers), 1)
        upload = servers[0].ask("/api/v1/evidence?host=n9", b"[ 100.0] NVRM: Xid (PCI:0000:18:00): 79, GPU has fallen off the bus.\n")["id"]

        job.broken = True
        eventually(lambda: job.taken[-1][1], "the fault was not taken", pause=0.01)
        bring_back = take_away(servers)
        eventually(lambda: told, "no alert came")
        bring_back()
        self.await_both(servers)
        job.go_on(4)
        bring_back = take_away(servers)
        job.go_on(20)
        bring_back()
        self.await_both(servers)
        job.go_on(8)
        job.done.set()
        job.join()

        self.assertEqual([(one["event"], one["incident"]["id"]) for one in told if one["event"] != "updated"], [("opened", 1)])
        self.assertEqual(len({one["incident"]["revision"] for one in told}), len(told))
        for server in servers:
            self.assertEqual([(one["cause"], one["part"], one["job"], one["drain"]) for one in server.incidents()],
                             [("gpu.memory", f"gpu/{uuid(CULPRIT)}", "job/77", [CULPRIT])])
            self.assertEqual(server.ask(f"/api/v1/explain?upload={upload}")["findings"][0]["cause"], "gpu.lost")
            self.assertEqual(server.metric("walkdown_hosts_expected"), len(HOSTS))
        self.assertLessEqual({f"line {now}" for now, _ in job.taken}, {line["text"] for line in servers[1].ask("/api/v1/logs?limit=10000")["lines"]})

        def all_stored():
            export = fetch(f"{self.stores.samples_url}/api/v1/export", **{"match[]": f'{{walkdown_cluster="{name}"}}'}).splitlines()
            return sum({now for now, _ in job.taken} <= set(json.loads(line)["timestamps"]) for line in export) == 3 * len(HOSTS)

        eventually(all_stored, "an acknowledged sample is lost")
        for server in servers:
            self.assertEqual(server.stop(signal.SIGTERM), 0)

    def test_either_server_is_killed_or_frozen_during_an_incident(self):
        def chosen(servers, leads):
            return eventually(lambda: next((one for one in servers if one.metric("walkdown_cluster_leader") == leads), None), "nobody leads")

        def kill(leads):
            def take_away(servers):
                server = chosen(servers, leads)
                server.stop()
                return server.start
            return take_away

        def freeze(servers):
            server = chosen(servers, 1)
            other, = set(servers) - {server}
            server.process.send_signal(signal.SIGSTOP)
            eventually(lambda: other.metric("walkdown_cluster_leader"), "nobody took over")
            server.process.send_signal(signal.SIGCONT)
            return lambda: None

        for name, take_away in (("leader", kill(1)), ("follower", kill(0)), ("frozen", freeze)):
            with self.subTest(name):
                self.ride_out(name, take_away)

    def test_each_store_restarts_during_an_incident(self):
        # SIGQUIT leaves PostgreSQL to recover as after a crash. SeaweedFS acknowledges what is still in memory.
        for name, how in (("postgres", signal.SIGQUIT), ("samples", signal.SIGTERM), ("s3", signal.SIGTERM)):
            store = getattr(self.stores, name)

            def restart(servers):
                store.stop(how)
                if name == "postgres":
                    eventually(lambda: not any(server.metric("walkdown_cluster_lease_held") for server in servers), "a lease outlived its store")
                store.start()
                return lambda: None

            with self.subTest(name):
                self.ride_out(name, restart)

    def test_samples_outlast_a_crash_of_the_sample_store(self):
        servers = self.serve()
        job = Job(servers)
        self.addCleanup(job.done.set)
        job.go_on(8)
        self.stores.samples.stop(signal.SIGKILL)
        job.done.set()
        job.join()
        self.stores.samples.start()

        def all_stored():
            export = fetch(f"{self.stores.samples_url}/api/v1/export", **{"match[]": "walkdown_stored"}).splitlines()
            stored = {}
            for line in map(json.loads, export):
                stored.setdefault(json.dumps(line["metric"], sort_keys=True), set()).update(line["timestamps"])
            return sum({now for now, _ in job.taken} <= stamps for stamps in stored.values()) == 3 * len(HOSTS)

        eventually(all_stored, "an acknowledged sample is lost", pause=1)
        self.assertGreater(sum(server.metric("walkdown_samples_resent_total") for server in servers), 0)
        eventually(lambda: not any(any((server.folder / "data/unconfirmed").iterdir()) for server in servers), "the copies stay", pause=1)
        self.assertEqual(sum(server.metric("walkdown_samples_abandoned_total") for server in servers), 0)

    def test_a_slow_gpu_among_peers_on_both_servers_and_its_bundle_in_s3(self):
        self.simulate("gpu.thermal")
        part = explain(self.folder)[1][0][2]
        servers = self.serve(store={"full_resolution": "20s"})
        ticks = {}
        for one in labelled(ending_at(self.take_series(), 0), "hpc_job", lambda _: "77"):
            key = labels_bytes(one["metric"])
            for stamp, value in zip(one["timestamps"], one["values"]):
                ticks.setdefault(stamp // 60000, []).append((stamp, series_bytes(key, value, stamp)))
        for server, tick in zip(itertools.cycle(servers), sorted(ticks)):
            server.write(series for _, series in sorted(ticks[tick]))
        self.assertTrue(all(server.metric("walkdown_cluster_relayed_total") > 0 for server in servers))

        incident, = eventually(servers[0].incidents, "no incident opened")
        self.assertEqual((incident["cause"], incident["part"]), ("gpu.thermal", part))
        self.assertEqual(verdict_of("--server", servers[1].url, "--job", "77")["findings"][0]["part"], part)
        bundle = self.scratch / "bundle.tar.gz"
        eventually(lambda: self.stores.s3_call(f"/walkdown/incidents/{incident['id']}.tar.gz", "-o", bundle).returncode == 0, "no bundle was kept")
        self.assertEqual(verdict_of(bundle)["findings"][0]["part"], part)
        self.stores.samples.stop(signal.SIGKILL)
        self.assertEqual(servers[1].ask(f"/api/v1/explain?incident={incident['id']}")["findings"][0]["part"], part)
        self.assertEqual(servers[1].call("/api/v1/explain?job=77")[0], 503)

    def test_a_past_day_is_rolled_up_into_s3(self):
        midnight = int(time.time()) // 86400 * 86400 - 2 * 86400
        server, other = self.serve()
        key = labels_bytes({"__name__": "DCGM_FI_DEV_GPU_TEMP", "gpu": "0", "Hostname": "old"})
        server.write(series_bytes(key, 40 + minute % 7, (midnight + 60 * minute) * 1000) for minute in range(120))
        question = ["--host", "old", "--from", midnight, "--to", midnight + 7200]

        def samples(of):
            return json.loads(attempt("walkdown", "inspect", "--json", "--server", of.url, *question).stdout or "{}").get("counts", {}).get("samples")

        eventually(lambda: samples(server) == samples(other) == 120, "the samples did not come back")
        for one in (server, other):
            one.stop(signal.SIGTERM)
        # As if the samples had come in their time, before their day was done.
        run("psql", self.stores.connection, "-c", "DELETE FROM walkdown_state.documents WHERE kind = 'cold day'")
        server.start()
        day = time.strftime("%Y-%m-%d", time.gmtime(midnight))
        eventually(lambda: day.encode() in self.stores.s3_call("?list-type=2").stdout, "no rollups came")
        fetch(f"{self.stores.samples_url}/api/v1/admin/tsdb/delete_series", **{"match[]": "walkdown_stored"})
        eventually(lambda: samples(server) == 24, "the rollups were not read")

    def test_agents_flows_runs_and_orders_reach_any_server(self):
        (self.scratch / "token").write_text("a" * 20)
        environment = {**os.environ, "WALKDOWN_TOKEN": "a" * 20}
        servers = self.serve()
        agents = [Agent(self.scratch / f"agent-{number}", "--push", server.url) for number, server in enumerate(servers)]
        for agent in agents:
            self.addCleanup(agent.stop)
        eventually(lambda: sum(server.metric("walkdown_agent_batches_total") for server in servers) >= 4 and
                   sum(server.metric("walkdown_cluster_relayed_total") for server in servers) > 0, "no batch was passed on")

        self.simulate("fabric.acl")
        datagrams = [datagram for _, datagram in read_datagrams(next(self.folder.rglob("*.pcap")).read_bytes())][:400]
        for number, datagram in enumerate(datagrams):
            # Forty exporters, so that each server owns some.
            servers[0].datagram(datagram[:8] + struct.pack(">I", 0x0A000001 + number % 40) + datagram[12:])
        eventually(lambda: sum(server.metric("walkdown_udp_datagrams_total") for server in servers) == len(datagrams), "a datagram was lost")
        self.assertTrue(all(server.metric("walkdown_udp_datagrams_total") for server in servers))

        def exporters(server):
            return {flow["device"] for second in server.ask("/api/v1/flows?seconds=300")["seconds"] for flow in second["flows"]}

        eventually(lambda: exporters(servers[0]) and exporters(servers[0]) == exporters(servers[1]), "the servers show different flows")

        for number in range(4):
            run("walkdown", "run", "--test", "t", "--runs", self.scratch / "runs", "--server", servers[number % 2].url, "--", "echo", f"run {number}")
        newest, *earlier = (one["id"] for one in servers[0].ask("/api/v1/runs")["runs"])
        self.assertEqual(len(earlier), 3)
        self.assertEqual(servers[0].ask(f"/api/v1/runs/{newest}/output.log"), b"run 3\n")
        # A run that a busy machine slowed is left out of the baseline.
        self.assertIn(json.loads(attempt("walkdown", "compare", "--json", "--test", "t", "--server", servers[0].url).stdout)["baseline_runs"], (1, 2, 3))

        (self.scratch / "walkdown.yml").write_text(json.dumps({**self.stores.config(), "tokens": {"admin_file": "token"}}))
        for server in servers:
            server.process.send_signal(signal.SIGHUP)
            eventually(lambda: server.call("/api/v1/remediation")[0] == 401, "no reload")
            self.assertEqual(server.call("/peer/samples", b"")[0], 401)
        for server in servers:
            refusal = attempt("walkdown", "remediate", "arm", "cordon", "--server", server.url, "--owner", "ana", env=environment)
            self.assertIn(b"names no remediation.scheduler", refusal.stderr)
        self.assertEqual(run("walkdown", "remediate", "history", "--server", servers[0].url, env=environment).count(b"refused to arm cordon"), 2)
