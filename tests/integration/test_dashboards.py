"""The rules and dashboards of deploy/, in a real Prometheus that the demo fleet feeds."""
import json
import re
import runpy
import subprocess
import sys
from pathlib import Path

from support import Incident, attempt, eventually, fetch, free_port, run

ROOT = Path(__file__).parents[2]
GRAFANA, RULES = ROOT / "deploy/grafana", ROOT / "deploy/prometheus"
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
        run(sys.executable, "-B", GRAFANA / "source/dashboards.py", self.scratch)
        self.assertEqual(len(dashboards()), 7)
        self.assertEqual(dashboards(), dashboards(self.scratch))
        documented = re.findall(r"```promql\n(.*?)\n```", (ROOT / "docs/grafana.md").read_text(), re.S)
        self.assertEqual(documented, [PATTERNS["plain"](pattern) for pattern in PATTERNS["ALL"]])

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
        config = {"global": {"scrape_interval": "1s", "evaluation_interval": "1s"}, "rule_files": [str(RULES / "recording.yml"), str(RULES / "alerts.yml")],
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

        pods, links, reads, bound, slow = (answered(PATTERNS["plain"](pattern)) for pattern in PATTERNS["ALL"])
        self.assertEqual([(one["metric"]["pod"], round(float(one["value"][1]), 2)) for one in pods], [("p2p-test-0", 0.22)])
        self.assertEqual(len(links), 18 * 18)
        self.assertEqual({one["metric"]["ci_job_id"] for one in reads}, {"run-4471", "88231"})
        self.assertEqual([one["metric"]["ci_job_id"] for one in bound], ["88231"])
        hot = answered('walkdown_incident_info{cause="gpu.thermal"}')[0]["metric"]["part"]
        eventually(lambda: ["gpu/" + one["metric"]["gpu_uuid"] for one in ask(PATTERNS["plain"](PATTERNS["SLOW_RANK"]))] == [hot], f"the slow rank is not on {hot}", pause=1)
        self.assertRegex("{rank} {ibdev} {switch} {port}".format(**slow[0]["metric"]), r"\d+ mlx5_\d leaf\d+ swp\d+")
        rules = [rule for group in json.loads(fetch(f"{api}/rules"))["data"]["groups"] for rule in group["rules"]]
        self.assertEqual({rule["health"] for rule in rules}, {"ok"})
