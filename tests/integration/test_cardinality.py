"""Reduced series, as a real Prometheus and a real `walkdown serve` receive them."""
import gzip
import json
import re
import signal
import time

from sampling import matching, parse
from serving import Serve, labels_bytes, series_bytes, snappy
from support import eventually, run
from test_agent_gpus import SOURCE, OnGpuHost, query


class Cardinality(OnGpuHost):
    def test_a_pruned_agent_exports_fewer_series_whose_identity_can_be_looked_up(self):
        url = self.scraping("--web.enable-remote-write-receiver")
        self.host.run_job(SLURM_JOB_ID="4471")
        agent = self.agent("--push", f"remote_write={url}/api/v1/write", cardinality={"preset": "60s-pruned", "interval": "1s"})
        agent.await_series("walkdown_nvlink_bytes_total", slurm_job_id=4471)
        page = agent.get("/metrics")
        self.assertEqual(run("promtool", "check", "metrics", input=page), b"")
        self.assertEqual(len(matching(parse(page), "walkdown_nvlink_bytes_total", gpu=1, gpu_uuid="", nvlink_id="", rank="")), 2)
        promql = re.search(r"```promql\n(.*?)```", (SOURCE / "docs/cardinality.md").read_text(), re.S)[1]
        eventually(lambda: {one["metric"]["gpu_uuid"] for one in query(url, promql)} == set(map(self.host.uuid, range(4))), "no UUIDs")
        costs = json.loads(run("walkdown", "cardinality", "--prometheus", url, "--json"))
        self.assertEqual((costs["gpus"], costs["preset"]), (4, "none"))

    def test_a_thinned_agents_fault_names_the_gpu_and_brings_the_samples_that_it_kept(self):
        server = self.serve()
        self.host.run_job(SLURM_JOB_ID="4471")
        # A boot, new wiring or this machine's own load would have the server ask for every sample.
        unread = dict.fromkeys(("host", "cgroups", "disks", "block_latency", "clock", "sockets", "lldp", "kernel_log"), False)
        agent = self.agent("--push", server.url, cardinality={"preset": "60s-pruned"}, collectors=unread)
        eventually(lambda: server.metric("walkdown_samples_stored_total"), "nothing was pushed")
        quiet = time.monotonic()
        eventually(lambda: time.monotonic() > quiet + 8, "forty samples")
        thinned = server.metric("walkdown_samples_stored_total")
        self.assertLess(server.metric("walkdown_agent_batches_total"), 8)
        self.host.set(3, uncorrectable_ecc=1)
        incident, = eventually(server.incidents, "no incident")
        self.assertEqual([incident[key] for key in ("cause", "part", "jobs")], ["gpu.memory", f"gpu/{self.host.uuid(3)}", ["job/4471"]])
        self.assertGreater(server.metric("walkdown_samples_stored_total"), 3 * thinned)
        self.assertEqual(agent.value("walkdown_agent_dropped_items_total") or 0, 0)

    def test_the_server_passes_samples_on_within_its_budget_and_says_what_it_shed(self):
        url = self.scraping("--web.enable-remote-write-receiver")
        config = self.scratch / "server.yml"
        config.write_text(json.dumps({"export": [{"url": f"{url}/api/v1/write"}], "cardinality": {"interval": "60s", "budget": 2}}))
        server = Serve(self.scratch / "server", "--config", config)
        self.addCleanup(server.stop)
        minute = (int(time.time()) // 60 - 2) * 60_000
        for step, heat in enumerate((60, 91, 61, 60, 62)):
            values = {"DCGM_FI_DEV_GPU_TEMP": heat, "DCGM_FI_DEV_POWER_USAGE": 100 * step, "fan_ratio": 1}
            server.write([series_bytes(labels_bytes({"__name__": name, "Hostname": "n1", "UUID": "GPU-1"}), value, minute + 15_000 * step)
                          for name, value in values.items()])
        eventually(lambda: server.metric("walkdown_export_shed_series") == 1, "nothing was shed")
        self.assertIn("cardinality.budget sheds series: 1 of fan_ratio", server.log())
        self.assertEqual(server.stop(signal.SIGTERM), 0)
        self.assertEqual({one["metric"]["__name__"]: [value for _, value in one["values"]] for one in query(url, '{Hostname="n1"}[5m]')},
                         {"DCGM_FI_DEV_GPU_TEMP": ["91", "62"], "DCGM_FI_DEV_POWER_USAGE": ["150", "400"]})

    def test_the_server_relays_a_write_whole_whether_it_came_as_snappy_or_not(self):
        url = self.scraping("--web.enable-remote-write-receiver")
        config = self.scratch / "server.yml"
        config.write_text(json.dumps({"export": [{"url": f"{url}/api/v1/write"}]}))
        server = Serve(self.scratch / "server", "--config", config)
        self.addCleanup(server.stop)
        minute = (int(time.time()) // 60 - 2) * 60_000
        for step, (encoding, pack) in enumerate((("snappy", snappy), ("gzip", gzip.compress), ("snappy", snappy))):
            body = b"".join(series_bytes(labels_bytes({"__name__": name, "Hostname": "n1", "UUID": "GPU-1"}), step, minute + 15_000 * step)
                            for name in ("DCGM_FI_DEV_GPU_TEMP", "fan_ratio"))
            server.ask("/api/v1/write", pack(body), **{"Content-Encoding": encoding})
        eventually(lambda: server.metric("walkdown_agent_sent_items_total") == 6, "not all was passed on")
        self.assertEqual([[value for _, value in one["values"]] for one in query(url, '{Hostname="n1"}[5m]')], [["0", "1", "2"]] * 2)

    def test_the_example_for_dcgm_exporter_asks_only_for_fields_that_are_read(self):
        fields = re.findall(r"^(DCGM\w+),", (SOURCE / "deploy/examples/dcgm-exporter.csv").read_text(), re.MULTILINE)
        self.assertIn("DCGM_FI_DEV_XID_ERRORS", fields)
        self.assertEqual(set(fields) - set(re.findall(r"`(\w+)`", run("walkdown", "reference").decode())), set())
