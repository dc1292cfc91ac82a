"""Every command of the manual, its links, and the pages of the reference that come from notes in the source."""
import json
import os
import re
import runpy
import shutil
import sys
import unittest

from checking import XID_48, IdleNode
from guides import ROOT, Guide, blocks_of
from sampling import GpuHost
from serving import Serve
from support import ending_at, eventually, fetch, labelled, run
from workloads import Workloads

PAGES = [path.relative_to(ROOT) for path in [*ROOT.glob("*.md"), *(ROOT / "docs").rglob("*.md")]]
NOTES = runpy.run_path(str(ROOT / "tools/reference_notes.py"))
SERVER = "http://127.0.0.1:9476"
SINFO = "echo 'HOSTNAMES|STATE|GRES|REASON'; for n in 1 2 3 4 5 6; do echo \"node0$n|idle|gpu:4|none\"; done"


class Manual(unittest.TestCase):
    def test_each_page_with_commands_is_followed(self):
        followed = set(re.findall(r'"((?:docs/)?[\w-]+\.md)"', (ROOT / "tests/integration/test_guides.py").read_text()))
        untested = {page.stem for page in PAGES if blocks_of(page, "(?:sh|console)") and str(page) not in followed}
        # Their commands are those that run the tests.
        self.assertEqual(untested, {"CONTRIBUTING", "lab"})

    def test_each_link_leads_to_a_file_and_a_heading(self):
        broken = []
        for page in PAGES:
            for file, anchor in re.findall(r"\]\((?!https:)([^)#\s]*)#?([^)\s]*)\)", (ROOT / page).read_text()):
                target = (ROOT / page).parent / file if file else ROOT / page
                headings = re.findall(r"^#+ (.*)", target.read_text(), re.M) if anchor and target.exists() else []
                if not target.exists() or anchor not in ["", *(re.sub(r"[^\w -]", "", one.lower()).replace(" ", "-") for one in headings)]:
                    broken.append(f"{page}: {file}#{anchor}")
        self.assertEqual(broken, [])

    def test_the_pages_from_notes_are_current(self):
        run(sys.executable, "-B", ROOT / "tools/reference_notes.py", "--check")

    def test_a_note_takes_its_values_from_the_constants(self):
        note = "/// @limits Files\n/// - {kLine bytes}, {kRows}, {kWait} and {kShare percent}.\nconstexpr std::size_t kLine = std::size_t{64} << 10U;\n"
        other = "constexpr int kLine = 1;\nconstexpr int kRows = 200'000;\nconstexpr Duration kWait = 5min;\nconstexpr double kShare = 0.85;\n"
        self.assertIn("## Files\n\n- 64 KiB, 200,000, 5 minutes and 85%.\n", NOTES["pages_from"]({"a.cc": note, "b.h": other})["limits"])
        with self.assertRaisesRegex(NOTES["BadNote"], 'a.cc: the note "Files": kRows is defined in 2 other files'):
            NOTES["pages_from"]({"a.cc": note, "b.h": other, "c.h": other})


class Guides(Guide):
    """Scripts stand in for the site's own programs."""

    def setUp(self):
        super().setUp()
        self.enter_a_network_namespace()
        self.log = str(self.scratch / "examples/failed-job.log")

    def recent_job(self):
        gpu = self.simulate("gpu.thermal")[1][0][2]
        return gpu, self.prometheus(labelled(ending_at(self.take_series(), 60), "hpc_job", lambda _: "4471"))

    def test_a_failed_job(self):
        self.compare_transcript("README.md")
        self.compare_transcript("docs/job-logs.md")
        self.stand_in(kubectl=f"cat {self.log}")
        self.assertIn("Cause   job.exception", self.follow("docs/job-logs.md", POD="train-0"))
        self.assertIn("Cause   job.exception", self.follow("docs/site-rules.md", LOG=self.log))

    def test_a_slow_job(self):
        self.compare_transcript("docs/runbook.md")
        link = self.simulate("link.errors")[1][0][2]
        self.stand_in(scontrol=f"cat {self.folder}/job.txt", pdsh=f'shift 2; exec "$@" --host node05 --root {self.scratch} --interval 0.1s')
        url = self.victoriametrics(self.take_series())
        wiring = self.scratch / "wiring"
        wiring.mkdir()
        for device in self.folder.glob("*/"):
            if device.is_dir() and device.name != "inspector":
                device.rename(wiring / device.name)
        run("walkdown", "sim", "--out", self.scratch / "good", "--hosts", 4, "--gpus-per-host", 4)
        given = {"PROM": url, "JOB": "4471", "NODES": "node[01-04]", "LOG": f"{self.folder}/slurm-4471.out", "GOOD": "good"}
        printed = self.follow("docs/runbook.md", WIRING=str(wiring), PART=link, **given)
        self.assertEqual(printed.count(f"Part    {link}"), 4)
        self.assertIn("Jobs    job/4471", printed)
        self.assertIn("Changed since the baseline", printed)
        self.assertTrue((self.scratch / "incident/node05.tar.gz").exists())
        self.assertEqual(self.follow("docs/runbook.md", PART="node01", **given).count("Cause   link.errors"), 4)

    def test_a_sick_node(self):
        self.compare_transcript("docs/node-pastes.md")
        node = IdleNode(self.scratch / "node")
        node.log(XID_48)
        walkdown = shutil.which("walkdown")
        self.stand_in(dmesg=f"echo '[Mon Mar  2 14:03:10 2026] {XID_48}'", pdsh='shift 2; exec "$@" --host node05', ssh='shift; exec "$@"',
                      walkdown=f"""[ "$1" != explain ] || exec {walkdown} "$@"\n{node.shell_line(f'exec {walkdown} "$@"')}""")
        self.assertEqual(self.follow("docs/node-pastes.md", NODE="node07").count("Cause   gpu.memory"), 2)
        self.follow("docs/collect.md", NODES="node05", NODE="node05", SHARED=str(self.scratch))
        for archive in ("node05.tar.gz", "node.tar.gz"):
            self.assertIn(b"/kernel.txt", run("tar", "-tf", self.scratch / archive))

    def test_a_prometheus(self):
        gpu, url = self.recent_job()
        self.stand_in(sinfo=SINFO)
        printed = self.follow("docs/prometheus.md", PROM=url, JOB="4471", NODE="node01")
        self.assertIn("5 of 6 hosts have GPU telemetry", printed)
        self.assertIn(f"Part    {gpu}", printed)
        self.assertIn(gpu[4:], (self.scratch / "ticket.md").read_text())
        self.assertIn(gpu, (self.scratch / "report.html").read_text())
        printed = self.follow("docs/doctor-and-topo.md", PROM=url, FILES=str(self.folder))
        self.assertIn("0 of 130 hosts have GPU telemetry", printed)
        self.assertIn("Jobs    job/4471", printed)

    def test_a_server_with_an_agent(self):
        self.compare_transcript("docs/serve.md", timed=True)
        gpu, url = self.recent_job()
        self.stand_in(scontrol=f"cat {self.folder}/job.txt")
        self.follow("docs/serve.md", PROM=url, SERVER=SERVER, SLURM_JOB_ID="4471", CI_JOB_ID="7")
        (incident,) = eventually(lambda: json.loads(fetch(f"{SERVER}/api/v1/incidents", cause="gpu.thermal", role="root_cause"))["incidents"], "no incident opened")
        self.assertIn(gpu, self.follow("docs/incidents.md", ID=str(incident["id"])))
        history = json.loads(fetch(f"{SERVER}/api/v1/incidents/{incident['id']}"))["history"]
        self.assertIn("reopened by ana (uid 0)", [event["what"] for event in history])

        self.follow("docs/agent.md", SERVER=SERVER, **GpuHost(self.scratch / "host").environment)
        eventually(lambda: b"walkdown_gpu_temperature_celsius" in fetch("http://127.0.0.1:9477/metrics"), "the agent read no GPU")
        self.assertEqual(self.follow("docs/cardinality.md", AGENT="http://127.0.0.1:9477", PROM=url).count("60s-pruned"), 2)

    def test_dashboards(self):
        self.simulate("gpu.thermal", "openmetrics")
        url = self.prometheus(None, "--web.enable-remote-write-receiver")
        self.follow("docs/grafana.md", PROM=url)
        eventually(lambda: json.loads(fetch(f"{url}/api/v1/query", query="walkdown_gpu_utilization_ratio"))["data"]["result"], "the demo wrote nothing")

    def test_tokens(self):
        self.follow("docs/trust.md")
        (self.scratch / "serve.yml").write_text("tokens: {host_secret_file: host.secret}")
        server = Serve(self.scratch / "server", "--config", self.scratch / "serve.yml")
        self.addCleanup(server.stop)
        token = (self.scratch / "tokens/node1000").read_text().strip()
        self.assertEqual(server.call("/v1/logs", b"{}", Content_Type="application/json", Authorization=f"Bearer {token}")[0], 200)

    def test_fleets_in_ci(self):
        self.compare_transcript("docs/test-fleets.md", timed=True)
        self.stand_in(python="""[ -z "$3" ] || echo '{"step_seconds": 0.41}' >"$3" """, git="true", py_spy="true")
        self.follow("docs/test-fleets.md", GOOD="c1", NEW="c2")
        runs = [json.loads(path.read_text()) for path in self.scratch.glob("runs/*/run.json")]
        self.assertEqual([one["commit"] for one in runs if one.get("accepted")], ["c2"])


class GuidesOnClusters(Guide, Workloads):
    def test_slurm(self):
        self.compare_transcript("docs/history.md")
        nodes = self.start_four_nodes(self.start_accounting)
        self.compare_transcript("docs/remediation.md", timed=True)
        self.stand_in(python="echo 'torch.OutOfMemoryError: CUDA out of memory.'; exit 1")
        (self.scratch / "train.sbatch").write_text("#!/bin/bash\n" + blocks_of("docs/slurm.md", "sh")[0].replace("exit 1", 'echo "$advice"; exit 1'))
        job = self.type("sbatch --parsable --partition=main --gres=gpu:2 train.sbatch", self.environment)[0].strip()
        eventually(lambda: "FAILED" in self.slurm("sacct", "-X", "-j", job), "the job did not end", pause=1)
        self.assertTrue((self.scratch / f"slurm-{job}.out").read_text().endswith("stop\n"))
        printed = self.follow("docs/history.md", **self.environment)
        self.assertIn("Most failures: job.gpu_oom", printed)
        self.assertIn(f"{job}|{job}|FAILED", printed)

        line = f'exec {shutil.which("walkdown")} "$@"'
        cases = "".join(f"{name}) {IdleNode(self.scratch / name, number).shell_line(line)} ;;\n" for number, name in enumerate(["head", *nodes], 1))
        self.stand_in(walkdown=f"case ${{SLURMD_NODENAME:-head}} in\n{cases}esac")
        printed = self.follow("docs/check.md", LENGTH="1s", SALLOC_PARTITION="main", **self.environment)
        self.assertEqual(len(re.findall("^HEALTHY", printed, re.M)), 4, printed)
        self.assertEqual(json.loads((self.scratch / "spec.json").read_text())["gpus"], 8)
        os.remove(self.scratch / "stand-ins/walkdown")

        self.serve(nodes, self.environment, scheduler="slurm")
        self.server.stop()
        self.server.start("127.0.0.1:9476")
        eventually(lambda: self.order("arm", "cordon").returncode == 0, "it cannot be armed", pause=1)
        self.remediate("arm", "dry-run")
        fault = {"node_id": "a", "fault_type": {"Level": "Hardware Failure", "Class": "GPU", "Desc": "GPU Lost"}}
        (self.scratch / "fault_trace.json").write_text(json.dumps([{**fault, "event_time": 1, "event_type": "fault_start"}, {**fault, "event_time": 2, "event_type": "fault_end"}]))
        printed = self.follow("docs/remediation.md")
        self.assertIn("two quiet weeks", printed)
        self.assertIn("1 of 1 faults would have led to a cordon", printed)

    def test_kubernetes(self):
        self.start_cluster()
        self.kubectl("create", "-f", "-", item={"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "metadata": {"name": "nvidia"}, "handler": "nvidia"})
        run("helm", "uninstall", "--namespace=gpu", "walkdown", env={**self.kubernetes, "HOME": str(self.scratch)})
        (self.scratch / "deploy").symlink_to(ROOT / "deploy")
        shutil.copytree(ROOT / "deploy/systemd", self.scratch / "root/usr/lib/systemd/system")
        # No systemd runs here, so the units are only enabled.
        self.stand_in(systemctl=f'exec {shutil.which("systemctl")} --root=root "$1" "$3"')
        self.follow("docs/install.md", **{**self.kubernetes, "REGISTRY": "registry.example.org", "HOME": str(self.scratch)})
        self.assertEqual(len(list(self.scratch.glob("root/etc/systemd/system/*.wants/walkdown-*.service"))), 2)
        self.assertIn("registry.example.org/walkdown:", self.kubectl("get", "daemonset", "-n", "walkdown", "-o", "json"))
        self.run_pods_on(IdleNode(self.scratch / "k1", 1, 2), "walkdown")
        self.assertRegex(self.follow("docs/kubernetes.md", NODE="k1", IMAGE="walkdown:0.1.0", **self.kubernetes), "^HEALTHY")
