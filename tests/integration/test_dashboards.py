"""The rules and dashboards of deploy/, in a real Prometheus that the demo fleet feeds, or that holds other exporters' series."""
import json
import re
import runpy
import subprocess
import sys
from pathlib import Path

from support import Incident, attempt, ending_at, eventually, fetch, free_port, labelled, run

ROOT = Path(__file__).parents[2]
GRAFANA, RULES = ROOT / "deploy/grafana", ROOT / "deploy/prometheus"
RULE_FILES = [str(RULES / name) for name in ("exporters.yml", "recording.yml", "alerts.yml")]
PATTERNS = runpy.run_path(str(GRAFANA / "source/patterns.py"))


def dashboards(folder=GRAFANA):
    return {path.name: json.loads(path.read_text()) for path in folder.glob("*.json")}


def as_grafana_sends(query, dashboard):
    for variable in dashboard["templating"]["list"][1:]:
        query = query.replace("$" + variable["name"], variable["allValue"])
    return query.replace("$__rate_interval", "1m")


class Dashboards(Incident):
    def test_the_rules_pass_their_tests(self):
        self.assertIn(b"SUCCESS", run("promtool", "test", "rules", RULES / "rules_test.yml"))

    def test_the_files_and_the_docs_are_as_their_source_has_them(self):
        for name in ("grafana", "prometheus"):
            (self.scratch / name).mkdir()
        run(sys.executable, "-B", GRAFANA / "source/dashboards.py", self.scratch)
        self.assertEqual((self.scratch / "prometheus/exporters.yml").read_text(), (RULES / "exporters.yml").read_text())
        self.assertEqual(len(dashboards()), 7)
        self.assertEqual(dashboards(), dashboards(self.scratch / "grafana"))
        self.assertEqual((self.scratch / "promql.md").read_text(), (ROOT / "docs/reference/promql.md").read_text())

    def test_the_agent_or_the_server_exports_every_metric_and_not_only_the_simulator(self):
        source = "".join(path.read_text() for path in (ROOT / "src").rglob("*.*") if path.parent.name != "sim")
        used = "".join(path.read_text() for path in [*GRAFANA.glob("*.json"), *RULES.glob("*.yml")])
        names = {name.removesuffix("_bucket") for name in re.findall(r"walkdown_\w+", used)}
        self.assertGreater(len(names), 30)
        self.assertEqual([name for name in names if f'"{name}"' not in source], [])

    def test_a_fast_demo_refuses_to_write_into_the_future(self):
        done = attempt("walkdown", "demo", "--live", "--listen", "127.0.0.1:0", "--remote-write", "http://127.0.0.1:1/")
        self.assertIn(b"give --speed 1", done.stderr)

    def feed_prometheus(self):
        prometheus, server = f"127.0.0.1:{free_port()}", f"127.0.0.1:{free_port()}"
        config = {"global": {"scrape_interval": "1s", "evaluation_interval": "1s"}, "rule_files": RULE_FILES,
                  "scrape_configs": [{"job_name": "walkdown", "static_configs": [{"targets": [server]}]}]}
        (self.scratch / "prometheus.yml").write_text(json.dumps(config))
        self.start("prometheus", f"--config.file={self.scratch}/prometheus.yml", f"--storage.tsdb.path={self.scratch}/data",
                   f"--web.listen-address={prometheus}", "--web.enable-remote-write-receiver")
        eventually(lambda: fetch(f"http://{prometheus}/-/ready"), "Prometheus did not start")
        demo = subprocess.Popen(["walkdown", "demo", "--live", "--listen", server, "--speed", "1", "--fault", "gpu.thermal",
                                 "--remote-write", f"http://{prometheus}/api/v1/write"], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        self.addCleanup(demo.wait)
        self.addCleanup(demo.terminate)
        return f"http://{prometheus}/api/v1"

    def test_every_query_returns_data(self):
        api = self.feed_prometheus()

        def ask(query):
            results = json.loads(fetch(f"{api}/query", query=query))["data"]["result"]
            return [one for one in results if one["value"][1] != "NaN"]

        def answered(query):
            return eventually(lambda: ask(query), f"no data for {query}", pause=1)

        for name, dashboard in dashboards().items():
            # It is tested where a node has been repaired.
            if name == "remediation.json":
                continue
            for variable in dashboard["templating"]["list"][1:]:
                metric, label = re.fullmatch(r"label_values\((\w+), (\w+)\)", variable["query"]).groups()
                answered(f'{metric}{{{label}!=""}}')
            for panel in dashboard["panels"]:
                answered(as_grafana_sends(panel["targets"][0]["expr"], dashboard))

        pods, links, reads, bound, slow = (answered(PATTERNS["plain"](pattern)) for pattern in PATTERNS["EXPLAINED"])
        self.assertEqual([(one["metric"]["pod"], round(float(one["value"][1]), 2)) for one in pods], [("p2p-test-0", 0.22)])
        self.assertEqual(len(links), 18 * 18)
        self.assertEqual({one["metric"]["ci_job_id"] for one in reads}, {"run-4471", "88231"})
        self.assertEqual([one["metric"]["ci_job_id"] for one in bound], ["88231"])
        hot = answered('walkdown_incident_info{cause="gpu.thermal"}')[0]["metric"]["part"]
        eventually(lambda: ["gpu/" + one["metric"]["gpu_uuid"] for one in ask(PATTERNS["plain"](PATTERNS["SLOW_RANK"]))] == [hot], f"the slow rank is not on {hot}", pause=1)
        self.assertRegex("{rank} {ibdev} {switch} {port}".format(**slow[0]["metric"]), r"\d+ mlx5_\d leaf\d+ swp\d+")
        rules = [rule for group in json.loads(fetch(f"{api}/rules"))["data"]["groups"] for rule in group["rules"]]
        self.assertEqual({rule["health"] for rule in rules}, {"ok"})

    def test_the_panels_work_from_dcgm_exporter_and_node_exporter(self):
        self.simulate("gpu.thermal")
        series = ending_at(labelled(labelled(self.take_series(), "hpc_job", lambda _: "4471"), "exported_pod", lambda host: f"train-{host}"), 5)
        for one in series:
            if "Hostname" in one["metric"]:
                one["metric"]["pod"] = "nvidia-dcgm-exporter-x7"
        hot = next(one for one in series if one["metric"]["__name__"] == "DCGM_FI_DEV_GPU_TEMP")
        hot["values"][-1] = 2147483632
        exporter = f"127.0.0.1:{free_port()}"
        self.start("prometheus-node-exporter", f"--web.listen-address={exporter}")
        url = self.prometheus(series, config={"global": {"scrape_interval": "1s", "evaluation_interval": "1s"}, "rule_files": RULE_FILES,
                                              "scrape_configs": [{"job_name": "real", "static_configs": [{"targets": [exporter]}]}]})

        def ask(query):
            return json.loads(fetch(f"{url}/api/v1/query", query=query))["data"]["result"]

        def values(query):
            return sorted(float(one["value"][1]) for one in eventually(lambda: ask(query), f"no data for {query}", pause=1))

        working = 0
        for dashboard in dashboards().values():
            for panel in dashboard["panels"]:
                query = as_grafana_sends(panel["targets"][0]["expr"], dashboard).replace("$__range", "1h")
                if "It needs" in panel["description"]:
                    self.assertEqual(ask(query), [], query)
                else:
                    # The simulated disks have stopped reading, and the panel of their latency leaves out idle ones.
                    working += bool(ask(query) or values(query.replace(" > 0)", ")")))
        self.assertEqual(working, 19)
        self.assertEqual(values("walkdown_gpu_sm_clock_hertz"), [1e6 * value for value in values("DCGM_FI_DEV_SM_CLOCK")])
        self.assertEqual(values("walkdown_gpu_temperature_celsius"), values("DCGM_FI_DEV_GPU_TEMP")[:-1])
        self.assertEqual({one["metric"].get("pod") for one in ask("walkdown_gpu_power_watts")}, {None, *(f"train-{host}" for host in range(1, 5))})
        self.assertEqual(values('count by (hostname) (walkdown:gpu_job:info{slurm_job_id="4471"})'), [4] * 4)
        self.assertEqual({one["metric"]["hostname"] for one in ask("walkdown_rdma_sequence_errors_total")}, {f"node0{host}" for host in range(1, 6)})
        self.assertEqual({rule["health"] for group in json.loads(fetch(f"{url}/api/v1/rules"))["data"]["groups"] for rule in group["rules"]}, {"ok"})

        # walkdown takes the copies for no agent's.
        copies = self.scratch / "copies.json"
        copies.write_bytes(fetch(f"{url}/api/v1/query", query='{walkdown_copy!=""}'))
        self.assertEqual(json.loads(run("walkdown", "inspect", "--json", copies))["parts"], [])
