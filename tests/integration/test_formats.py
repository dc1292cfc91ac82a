"""Reads what the real programs write, and gives them what walkdown writes."""
import shutil

from support import END_OF_INCIDENT, EVERYTHING, Incident, explain, fetch, run


class RealPrograms(Incident):
    def test_prometheus_query_answer(self):
        expected = self.simulate("link.errors", "openmetrics")
        answer = fetch(f"{self.prometheus()}/api/v1/query", query=f"{EVERYTHING}[1h]", time=END_OF_INCIDENT)
        (self.folder / "answer").write_bytes(answer)
        self.assertEqual(explain(self.folder), expected)

    def test_promtool_dump(self):
        expected = self.simulate("gpu.thermal", "openmetrics")
        database = self.backfill()
        (database / "wal").mkdir()
        (self.folder / "dump").write_bytes(run("promtool", "tsdb", "dump", database))
        self.assertEqual(explain(self.folder), expected)

    def test_victoriametrics_export(self):
        expected = self.simulate("nic.pause_storm")
        url = self.victoriametrics(self.take_series())
        export = fetch(f"{url}/api/v1/export", **{"match[]": EVERYTHING, "start": 1, "end": END_OF_INCIDENT})
        (self.folder / "export").write_bytes(export)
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

    def test_exports_suit_promtool_and_graphviz(self):
        self.simulate("link.errors")
        (self.folder / "plan.csv").write_text('switch,port,host,interface\nle"a"f\\,swp1,n9,eth0\n')
        series = run("walkdown", "topo", self.folder, "--export", "prometheus")
        self.assertIn(b'switch="leaf01"', series)
        run("promtool", "check", "metrics", input=series)
        self.assertIn(b"leaf01", run("dot", "-Tplain", input=run("walkdown", "topo", self.folder, "--export", "dot")))
