"""The agent on this machine's own kernel. These need root, for eBPF, the kernel's log and network namespaces."""
import json
import os
import shutil
import signal
import sys
import tempfile
from pathlib import Path

from sampling import Agent, matching, parse, total
from serving import Serve
from support import Incident, eventually, fetch, free_port, run

DIRECT_READS = """
import mmap, os, signal, sys
file, buffer = os.open(sys.argv[1], os.O_RDONLY | os.O_DIRECT), mmap.mmap(-1, 4096)
for block in range(500):
    os.preadv(file, [buffer], block * 4096)
signal.pause()
"""
LOSSY_TRANSFER = """
import socket, time
listener = socket.create_server(("127.0.0.1", 5000))
sender = socket.create_connection(("127.0.0.1", 5000))
receiver, _ = listener.accept()
sender.setblocking(False)
receiver.setblocking(False)
for _ in range(20000):
    for call in (lambda: sender.send(bytes(60000)), lambda: receiver.recv(1 << 20)):
        try:
            call()
        except BlockingIOError:
            time.sleep(0.01)
"""


class OnThisKernel(Incident):
    def agent(self, *flags, **options):
        agent = Agent(self.scratch / "agent", "--interval", "200ms", *flags, **options)
        self.addCleanup(agent.stop)
        return agent


class Host(OnThisKernel):
    def test_it_agrees_with_node_exporter(self):
        address = f"127.0.0.1:{free_port()}"
        self.start("prometheus-node-exporter", f"--web.listen-address={address}", "--collector.netdev.device-exclude=^$")
        agent = self.agent(config={"interfaces": ["*"], "collectors": {"sockets": {"interval": "200ms"}}})
        before = parse(eventually(lambda: fetch(f"http://{address}/metrics"), "node_exporter did not start"))
        for _ in range(3):
            switches = agent.value("walkdown_host_context_switches_total")
            agent.await_series("walkdown_host_context_switches_total", lambda value: value > switches)
        ours = agent.samples()
        after = parse(fetch(f"http://{address}/metrics"))

        def compare(name, theirs, slack=1e-6, own=None, **labels):
            with self.subTest(name, **labels):
                bounds = [total(page, theirs, **labels) for page in (before, after)]
                self.assertTrue(min(bounds) - slack <= total(ours, "walkdown_" + name, **(labels if own is None else own)) <= max(bounds) + slack, bounds)

        for mode in ("user", "system", "idle", "iowait", "steal"):
            compare("host_cpu_seconds_total", "node_cpu_seconds_total", 0.01 * os.cpu_count(), mode=mode)
        for name, theirs in {"context_switches_total": "context_switches_total", "interrupts_total": "intr_total", "memory_size_bytes": "memory_MemTotal_bytes",
                             "cpu_waiting_seconds_total": "pressure_cpu_waiting_seconds_total", "io_waiting_seconds_total": "pressure_io_waiting_seconds_total",
                             "oom_kills_total": "vmstat_oom_kill", "major_page_faults_total": "vmstat_pgmajfault",
                             "tcp_retransmits_total": "netstat_Tcp_RetransSegs"}.items():
            compare("host_" + name, "node_" + theirs)
        compare("host_boot_time_seconds", "node_boot_time_seconds", 1)
        compare("host_time_seconds", "node_time_seconds")
        compare("host_memory_available_bytes", "node_memory_MemAvailable_bytes", 512 << 20)
        compare("clock_source_synchronized", "node_timex_sync_status", own={"source": "kernel"})
        disks = matching(ours, "walkdown_storage_reads_total")
        interfaces = matching(ours, "walkdown_link_mtu_bytes")
        self.assertTrue(disks and interfaces)
        for disk in (labels["storage_device"] for labels, _ in disks if "storage_device" in labels):
            for name, theirs in {"reads": "reads_completed", "read_bytes": "read_bytes", "read_seconds": "read_time_seconds", "writes": "writes_completed",
                                 "written_bytes": "written_bytes", "busy_seconds": "io_time_seconds", "queue_seconds": "io_time_weighted_seconds"}.items():
                compare(f"storage_{name}_total", f"node_disk_{theirs}_total", own={"storage_device": disk}, device=disk)
        for netdev in (labels["netdev"] for labels, _ in interfaces):
            for name, theirs in {"sent_bytes_total": "transmit_bytes_total", "received_bytes_total": "receive_bytes_total", "mtu_bytes": "mtu_bytes",
                                 "received_packets_total": "receive_packets_total", "downs_total": "carrier_down_changes_total"}.items():
                compare("link_" + name, "node_network_" + theirs, own={"netdev": netdev, "counted_by": "kernel"}, device=netdev)
        self.assertEqual(run("promtool", "check", "metrics", input=agent.get("/metrics")), b"")

    def test_direct_reads_appear_in_the_histogram_under_their_job(self):
        server = Serve(self.scratch / "server")
        self.addCleanup(server.stop)
        agent = self.agent("--push", server.url, config={"push_interval": "400ms"})
        data = Path(self.enterContext(tempfile.TemporaryDirectory(dir="/var/tmp"))) / "data"
        with open(data, "wb") as file:
            file.write(os.urandom(500 * 4096))
            os.fsync(file.fileno())
        self.start(sys.executable, "-c", DIRECT_READS, data, env={"CI_JOB_ID": "314", "TEST_RUN_ID": "io"})
        labels, count = agent.await_series("walkdown_storage_process_latency_seconds_count", lambda count: count >= 500, ci_job_id=314, operation="read")
        self.assertLess(count, 1000)
        self.assertEqual(labels["test_run_id"], "io")
        samples = agent.samples()
        self.assertGreaterEqual(total(samples, "walkdown_storage_latency_seconds_count", storage_device=labels["storage_device"], operation="read"), count)
        self.assertTrue(1e-6 < total(samples, "walkdown_storage_process_latency_seconds_sum", ci_job_id=314, operation="read") / count < 1)

        def reads_on_the_server():
            status, body, _ = server.call("/api/v1/storage?host=" + labels["hostname"])
            return [row for row in json.loads(body).get("jobs", []) if status == 200 and row["part"] == "job/314" and 500 <= row["requests"] < 1000]

        row = eventually(reads_on_the_server, "the server has no percentiles for the job")[0]
        self.assertTrue(0 < row["p50"] <= row["p99"] < 1)
        self.assertEqual(run("promtool", "check", "metrics", input=agent.get("/metrics")), b"")

    def test_the_kernels_log_goes_on_after_a_restart_with_no_loss_or_repeat(self):
        def say(lines):
            for _ in range(lines):
                Path("/dev/kmsg").write_text("<7>walkdown's tests wrote this line\n")

        def lines_in_all():
            return int(run("dmesg", "--raw").count(b"\n"))

        agent = self.agent("--push", f"http://127.0.0.1:{free_port()}", config={"grace": "100ms"})
        first = agent.value("walkdown_kernel_log_lines_total")
        say(2)
        agent.await_series("walkdown_kernel_log_lines_total", lambda lines: lines >= first + 2)
        agent.stop(signal.SIGTERM)
        known = lines_in_all()
        say(3)
        agent.start()
        self.assertTrue(3 <= agent.value("walkdown_kernel_log_lines_total") <= max(lines_in_all() - known, 3))
        self.assertEqual(agent.value("walkdown_kernel_log_lines_lost_total"), 0)

    def test_without_root_it_does_what_it_can_and_says_what_it_cannot(self):
        self.scratch.chmod(0o755)
        run("cp", shutil.which("walkdown"), self.scratch)
        agent = self.agent(user=65534, env={"PATH": f"{self.scratch}:/usr/bin"})
        self.assertEqual([agent.collector(name)["state"] for name in ("host", "disks", "clock", "block_latency")], ["ok", "ok", "ok", "denied"])
        self.assertIn("falls back", agent.collector("block_latency")["detail"])
        self.assertIsNotNone(agent.value("walkdown_storage_read_seconds_total"))


class Network(OnThisKernel):
    def namespace(self, role):
        name = f"walkdown-test-{os.getpid()}-{role}"
        run("ip", "netns", "add", name)
        self.addCleanup(run, "ip", "netns", "delete", name)
        run("ip", "-n", name, "link", "set", "lo", "up")
        return name, ("ip", "netns", "exec", name)

    def setUp(self):
        super().setUp()
        (self.near, self.inside), (self.far, self.beyond) = self.namespace("near"), self.namespace("far")
        for port in (1, 2):
            run("ip", "link", "add", f"swp{port}", "netns", self.near, "type", "veth", "peer", f"eth{port}", "netns", self.far)
            for namespace, netdev, last in ((self.near, f"swp{port}", 1), (self.far, f"eth{port}", 2)):
                run("ip", "-n", namespace, "address", "add", f"10.0.{port}.{last}/24", "dev", netdev)
                run("ip", "-n", namespace, "link", "set", netdev, "up")

    def switch(self, **config):
        return self.agent(inside=self.inside, config={"hostname": "leaf1", "role": "switch", **config})

    def test_a_rate_limit_shows_as_the_ports_discards_and_a_flap_is_counted(self):
        run(*self.inside, "tc", "qdisc", "add", "dev", "swp1", "root", "tbf", "rate", "100kbit", "burst", "2k", "limit", "3k")
        agent = self.switch()
        run(*self.inside, sys.executable, "-c", "import socket\nfor _ in range(100): socket.socket(type=2).sendto(bytes(1000), ('10.0.1.2', 9))")
        kernel, = json.loads(run(*self.inside, "tc", "-j", "-s", "qdisc", "show", "dev", "swp1"))
        self.assertGreater(kernel["drops"], 0)
        agent.await_series("walkdown_link_egress_discards_total", lambda drops: drops >= kernel["drops"], switch="leaf1", port="swp1")
        self.assertEqual(agent.value("walkdown_link_egress_discards_total", port="swp2"), 0)
        downs = agent.value("walkdown_link_downs_total", port="swp2")
        run("ip", "-n", self.far, "link", "set", "eth2", "down")
        agent.await_series("walkdown_link_up", lambda up: up == 0, port="swp2")
        self.assertEqual(agent.value("walkdown_link_downs_total", port="swp2"), downs + 1)

    def test_a_flap_between_two_samples_is_still_two_events(self):
        self.start(*self.inside, "walkdown", "serve", "--listen", "127.0.0.1:9476", "--data", self.scratch / "data")
        self.switch(push=[{"url": "http://127.0.0.1:9476", "protocol": "otlp_http"}], collectors={"link_events": {"interval": "3s"}})
        run("ip", "-n", self.near, "-batch", "-", input=b"link set swp2 down\nlink set swp2 up\n")

        def logged():
            return run(*self.inside, "curl", "-s", "--retry", 5, "--retry-connrefused", "--noproxy", "*", "http://127.0.0.1:9476/api/v1/logs?host=leaf1")

        eventually(lambda: b"swp2 has its carrier back" in logged(), "no event")
        self.assertIn(b"swp2 was switched off", logged())

    def test_the_ecmp_member_is_the_one_that_the_kernel_takes(self):
        run(*self.inside, "sh", "-c", "echo 1 > /proc/sys/net/ipv4/fib_multipath_hash_policy; echo 1 > /proc/sys/net/ipv4/ip_forward; "
                                      "for f in /proc/sys/net/ipv4/conf/*/rp_filter; do echo 0 > $f; done")
        run("ip", "-n", self.near, "route", "add", "10.9.0.0/16", "nexthop", "via", "10.0.1.2", "nexthop", "via", "10.0.2.2")
        flow = {"src": "10.0.1.7", "dst": "10.9.0.1", "iif": "swp1"}
        agent = self.switch(flows=[{**flow, "sport": 50000}])
        ours = [json.loads(agent.get("/route", **flow, sport=port))["netdev"] for port in range(50000, 50024)]
        theirs = [json.loads(run("ip", "-n", self.near, "-j", "route", "get", "10.9.0.1", "from", "10.0.1.7", "iif", "swp1", "ipproto", "udp",
                                 "sport", port, "dport", 4791))[0]["dev"] for port in range(50000, 50024)]
        self.assertEqual((ours, set(ours)), (theirs, {"swp1", "swp2"}))
        self.assertEqual(agent.value("walkdown_flow_route_info", port=theirs[0], sport=50000), 1)
        self.assertIn("error", json.loads(agent.get("/route", dst="10.8.0.1")))

    def test_retransmits_are_counted_by_socket_under_their_job(self):
        run("ip", "-n", self.near, "link", "set", "lo", "mtu", "1500")
        run(*self.inside, "tc", "qdisc", "add", "dev", "lo", "root", "tbf", "rate", "10mbit", "burst", "4k", "limit", "6k")
        self.start(*self.inside, sys.executable, "-c", LOSSY_TRANSFER, env={**os.environ, "SLURM_JOB_ID": "55"})
        agent = self.switch(collectors={"sockets": {"interval": "200ms"}})
        labels, _ = agent.await_series("walkdown_socket_retransmits_total", lambda count: count > 0, dport=5000)
        self.assertEqual((labels["slurm_job_id"], labels["dst"]), ("55", "127.0.0.1"))

    def test_lldpd_gives_the_port_at_the_far_end(self):
        servers = Path(shutil.which("lldpd")).parents[1]
        libraries = {**os.environ, "LD_LIBRARY_PATH": ":".join(str(path.parent) for path in servers.rglob("liblldpctl.so.*"))}
        # It wants a user and a folder of its own, which exist in its namespace only.
        (self.scratch / "passwd").write_text("root:x:0:0::/:\n_lldpd:x:65534:65534::/:\n")
        (self.scratch / "group").write_text("root:x:0:\n_lldpd:x:65534:\nadm:x:4:\n")
        prepare = 'mount --bind passwd /etc/passwd && mount --bind group /etc/group && mount -t tmpfs none /run && hostname $0 && "$@"; exit'
        self.scratch.chmod(0o755)
        for inside, name in ((self.inside, "near"), (self.beyond, "far")):
            self.start(*inside, "unshare", "--mount", "--uts", "--pid", "--fork", "--kill-child", "sh", "-c", prepare, name,
                       "lldpd", "-d", "-k", "-u", self.scratch / name, "-L", servers / "sbin/lldpcli", env=libraries, cwd=self.scratch)
        agent = self.agent(inside=self.inside, env=libraries, config={
            "hostname": "node01", "interfaces": ["swp*"], "collectors": {"lldp": {"interval": "200ms"}},
            "commands": {"lldpctl": ["lldpctl", "-u", str(self.scratch / "near")]}})
        agent.await_series("walkdown_link_up", netdev="swp2", switch="far", port="eth2")

    def test_chronys_offset_is_held_against_the_limit(self):
        def chronyd(inside, name, *lines):
            self.start(*inside, "chronyd", "-d", "-x", "-u", "root", f"pidfile {self.scratch}/{name}.pid", "bindcmdaddress /", *lines)

        chronyd(self.beyond, "far", "local stratum 1", "allow 10.0.0.0/16")
        chronyd(self.inside, "near", "server 10.0.1.2 iburst minpoll -4 maxpoll -4 offset 0.25", "port 0")
        agent = self.switch(collectors={"clock": {"interval": "200ms"}}, commands={"chronyc": ["chronyc", "-h", "127.0.0.1"]})
        agent.await_series("walkdown_clock_source_offset_seconds", lambda offset: abs(offset + 0.25) < 0.02, source="chrony")
        self.assertEqual([agent.value(f"walkdown_clock_{name}") for name in ("synchronized", "within_limit", "offset_limit_seconds")], [1, 0, 0.01])
