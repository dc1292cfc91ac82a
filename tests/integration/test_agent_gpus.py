"""The agent on a made-up GPU host, whose vendor libraries are fakes that it loads as it would the real ones."""
import json
import os
import re
import signal
import time
from pathlib import Path

from sampling import FAKES, GpuHost, matching, total
from serving import Serve, field
from support import Incident, eventually, fetch, free_port, run, verdict_of

SOURCE = Path(__file__).parents[2]
KUBELET = """
import concurrent.futures, grpc, sys
server = grpc.server(concurrent.futures.ThreadPoolExecutor(1))
methods = {"List": grpc.unary_unary_rpc_method_handler(lambda request, context: bytes.fromhex(sys.argv[2]))}
server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler("v1.PodResourcesLister", methods)])
server.add_insecure_port("unix:" + sys.argv[1])
server.start()
server.wait_for_termination(120)
"""


class OnGpuHost(Incident):
    def setUp(self):
        super().setUp()
        self.host = GpuHost(self.scratch / "host", gpus=4)
        self.addCleanup(self.host.end_job)

    def agent(self, *flags, **config):
        agent = self.host.agent(*flags, **{"interval": "200ms", "push_interval": "400ms", **config})
        self.addCleanup(agent.stop)
        return agent

    def serve(self):
        server = Serve(self.scratch / "server")
        self.addCleanup(server.stop)
        return server

    def scraping(self, *flags, target=None, name="prometheus", **config):
        address = f"127.0.0.1:{free_port()}"
        jobs = [{"job_name": "agent", "scrape_interval": "1s", "static_configs": [{"targets": [target]}]}] if target else []
        (self.scratch / f"{name}.yml").write_text(json.dumps({"scrape_configs": jobs, **config}))
        self.start("prometheus", f"--config.file={self.scratch}/{name}.yml", f"--storage.tsdb.path={self.scratch}/{name}-tsdb",
                   f"--web.listen-address={address}", *flags)
        eventually(lambda: fetch(f"http://{address}/-/ready"), "Prometheus did not start")
        return f"http://{address}"


def query(url, promql):
    return json.loads(fetch(f"{url}/api/v1/query", query=promql))["data"]["result"]


class Nvml(OnGpuHost):
    def test_declarations_agree_with_nvidias_header(self):
        run("g++", "-std=c++23", "-w", f"-I{SOURCE}/src", "-isystem", os.environ["NVML_INCLUDE"], SOURCE / "tests/fakes/nvml_check.cc", "-o", self.scratch / "check")
        compared = [line.split() for line in run(self.scratch / "check").decode().splitlines()]
        self.assertEqual([ours for ours, _ in compared], [theirs for _, theirs in compared])
        self.assertEqual([ours for ours, _ in compared], re.findall(r'"(nvml\w+)"', (SOURCE / "src/collect/gpu/nvml.h").read_text()))

    def test_every_layer_of_a_gpu_is_read_and_promtool_accepts_the_page(self):
        self.host.set(1, reasons=0x40, clock=900)
        self.host.set(2, mig=1, xid=48, uncorrectable_ecc=2)
        self.host.set(3, bad_link=7, utilisation=0)
        self.host.run_job(SLURM_JOB_ID="4471", CI_JOB_ID='a "quoted\\" \x1b name')
        agent = self.agent(prices={"gpu_hour": 3600})
        agent.await_series("walkdown_gpu_health_penalty", gpu=3, reason="nvlink_errors")
        agent.await_series("walkdown_nvlink_utilization_ratio", gpu=0, nvlink_id=3, direction="sent")
        samples = agent.samples()
        self.assertEqual(total(samples, "walkdown_gpu_sm_clock_hertz", gpu_uuid=self.host.uuid(1), rank=1, slurm_job_id=4471), 900e6)
        self.assertEqual(total(samples, "walkdown_gpu_xid_events_total", gpu=2, xid=48), 1)
        self.assertEqual(total(samples, "walkdown_gpu_mig_memory_size_bytes", gpu=2, mig_instance=9), 10 << 30)
        self.assertEqual(total(samples, "walkdown_gpu_cuda_contexts"), 4)
        self.assertEqual(total(samples, "walkdown_nvlink_info", gpu=0, remote_kind="nvswitch"), 18)
        self.assertAlmostEqual(total(samples, "walkdown_nvlink_utilization_ratio", gpu=0, nvlink_id=3, direction="sent"), 0.25, delta=0.2)
        self.assertEqual([labels["nvlink_id"] for labels, value in matching(samples, "walkdown_nvlink_crc_errors_total", gpu=3)
                          if value and "nvlink_id" in labels], ["7"])
        self.assertEqual([total(samples, "walkdown_gpu_health_score", gpu=gpu) for gpu in range(4)], [100, 60, 0, 85])
        self.assertEqual([total(samples, "walkdown_gpu_idle_spend_total", gpu=gpu) > 0 for gpu in range(4)], [False, False, False, True])
        self.assertEqual(run("promtool", "check", "metrics", input=agent.get("/metrics")), b"")

    def test_sm_activity_is_read_where_the_gpu_has_it(self):
        self.host.set(1, sm_activity=75)
        agent = self.agent()
        agent.await_series("walkdown_gpu_sm_activity_ratio", gpu=1)
        self.assertEqual([value for _, value in matching(agent.samples(), "walkdown_gpu_sm_activity_ratio")], [0.75])

    def test_context_follows_jobs_as_they_come_and_go(self):
        agent = self.agent()
        for job in ("first", "second"):
            self.host.run_job(GITHUB_RUN_ID=job, GITHUB_SHA="c0ffee", TEST_RUN_ID="t1", SECRET_TOKEN="hunter2")
            labels, _ = agent.await_series("walkdown_gpu_utilization_ratio", gpu=2, ci_job_id=job)
            self.assertEqual((labels["rank"], labels["commit"], labels["test_run_id"]), ("2", "c0ffee", "t1"))
            self.assertNotIn(b"hunter2", agent.get("/metrics"))
            self.host.end_job()
            agent.await_series("walkdown_gpu_utilization_ratio", gpu=2, ci_job_id="")

    def test_the_kubelets_api_says_whose_a_gpu_is(self):
        def devices(resource, device):
            return field(2, field(1, resource) + field(2, device.encode()))

        container = field(1, b"server") + devices(b"nvidia.com/gpu", self.host.uuid(1) + "::0") + devices(b"rdma/a", self.host.uuid(2))
        socket = self.host.root / "var/lib/kubelet/pod-resources/kubelet.sock"
        socket.parent.mkdir(parents=True)
        self.start(os.environ["OPENTELEMETRY_PYTHON"], "-c", KUBELET, socket, field(1, field(1, b"vllm-0") + field(2, b"ml") + field(3, container)).hex())
        eventually(socket.exists, "no kubelet")
        agent = self.agent()
        agent.await_series("walkdown_nvlink_bytes_total", gpu=1, pod="vllm-0", container="server", namespace="ml")
        self.assertEqual(agent.value("walkdown_gpu_tenant_info"), 1)

    def test_a_hung_call_blocks_nothing_else_and_is_evidence_about_its_gpu(self):
        server = self.serve()
        agent = self.agent("--push", server.url, collectors={"nvidia": {"deadline": "2s"}})
        self.host.set(2, hang=1)
        agent.await_series("walkdown_gpu_responding", lambda value: value == 0, gpu=2)
        energy = agent.value("walkdown_gpu_energy_joules_total", gpu=1)
        agent.await_series("walkdown_gpu_energy_joules_total", lambda value: value > energy, gpu=1)
        self.assertIsNone(agent.value("walkdown_gpu_power_watts", gpu=2))
        self.assertEqual((agent.collector("nvidia")["state"], agent.collector("host")["state"]), ("broken", "ok"))
        agent.await_series("walkdown_gpu_health_score", lambda value: value == 0, gpu=2)
        incident, = eventually(server.incidents, "no incident")
        self.assertEqual(incident["part"], f"gpu/{self.host.uuid(2)}")
        self.assertEqual(agent.stop(signal.SIGTERM), 0)

    def test_a_driver_that_is_absent_or_forbidden_is_told_apart(self):
        for status, state in ((9, "absent"), (4, "denied"), (17, "denied"), (18, "broken")):
            self.host.set(init_status=status)
            agent = self.agent()
            self.assertEqual(agent.collector("nvidia")["state"], state)
            self.assertIsNone(agent.value("walkdown_gpu_health_score"))
            agent.stop()

    def test_xids_that_cannot_be_heard_are_a_gap_and_are_asked_for_again(self):
        self.host.set(1, register_status=999, xid=48)
        self.host.set(2, wait_status=999)
        agent = self.agent()
        agent.await_series("walkdown_gpu_last_xid", lambda value: value == 0, gpu=0)
        self.assertEqual([agent.value("walkdown_gpu_last_xid", gpu=gpu) for gpu in (1, 2)], [None, None])
        self.host.set(1, register_status=0)
        agent.await_series("walkdown_gpu_xid_events_total", lambda value: value == 1, gpu=1, xid=48)
        eventually(lambda: "nvmlEventSetWait" in json.dumps(agent.collector("nvidia")), "the gap was not told")

    def test_nvml_is_loaded_from_the_gpu_operators_driver_root(self):
        del self.host.environment["LD_LIBRARY_PATH"]
        folder = self.host.root / "run/nvidia/driver/usr/lib64"
        folder.mkdir(parents=True)
        (folder / "libnvidia-ml.so.1").write_bytes((FAKES / "nvidia/libnvidia-ml.so.1").read_bytes())
        self.assertGreater(self.agent().await_series("walkdown_gpu_power_watts", gpu=3)[1], 0)

    def test_amd_gives_the_same_signals(self):
        self.host.environment["LD_LIBRARY_PATH"] = str(FAKES / "amd")
        self.host.set(1, uncorrectable_ecc=1)
        agent = self.agent()
        agent.await_series("walkdown_gpu_power_watts", lambda watts: 400 < watts < 600, pci_bus_id="0000:46:00.0")
        self.assertEqual(agent.value("walkdown_gpu_utilization_ratio", gpu=0), 0.87)
        self.assertEqual(agent.value("walkdown_gpu_slowdown_temperature_celsius", gpu=0), 110)
        self.assertEqual([agent.value("walkdown_gpu_health_score", gpu=gpu) for gpu in range(2)], [100, 0])


class Delivery(OnGpuHost):
    def test_prometheus_scrapes_it_and_the_manuals_query_goes_from_a_rank_to_its_switch_port(self):
        self.host.run_job(first_rank=44, SLURM_JOB_ID="4471")
        url = self.scraping(target=self.agent().url.removeprefix("http://"))
        promql = re.search(r"```promql\n(.*?)```", (SOURCE / "docs/agent.md").read_text(), re.S)[1]
        # A series whose labels have just been completed stands beside its old self until the next scrape.
        found, = eventually(lambda: len(answer := query(url, promql)) == 1 and answer, "the query did not find one series")
        self.assertEqual([found["metric"][label] for label in ("rank", "gpu_uuid", "ibdev", "switch", "port")],
                         ["47", self.host.uuid(3), "mlx5_3", "leaf2", "swp11"])

    def test_a_job_of_a_few_seconds_is_found_after_its_series_went_stale(self):
        self.host.run_job(SLURM_JOB_ID="4471")
        url = self.scraping(target=self.agent().url.removeprefix("http://"))
        eventually(lambda: query(url, 'walkdown_gpu_power_watts{slurm_job_id="4471"}'), "no series of the job")
        self.host.end_job()
        eventually(lambda: not query(url, 'walkdown_gpu_power_watts{slurm_job_id="4471"}'), "the job's series did not end")
        self.assertEqual(verdict_of("--prometheus", url, "--job", "4471")["job"], "job/4471")

    def test_remote_write_ends_a_jobs_series_with_the_job(self):
        url = self.scraping("--web.enable-remote-write-receiver")
        self.host.run_job(SLURM_JOB_ID="4471")
        agent = self.agent("--push", f"remote_write={url}/api/v1/write")
        eventually(lambda: len(query(url, 'walkdown_gpu_power_watts{slurm_job_id="4471"}')) == 4, "no series of the job")
        self.host.end_job()
        eventually(lambda: not query(url, '{slurm_job_id="4471"}'), "the job's series stayed")
        self.assertEqual(agent.value("walkdown_agent_dropped_items_total"), 0)

    def test_a_local_prometheus_writes_through_it_and_its_series_gain_the_job(self):
        store = self.scraping("--web.enable-remote-write-receiver")
        self.host.run_job(SLURM_JOB_ID="4471")
        agent = self.agent("--push", f"remote_write={store}/api/v1/write", receive={"remote_write": "127.0.0.1:0"})
        write = f"http://{agent.bound['remote_write']}/api/v1/write"
        # Its own `up` stands for the series of an exporter.
        target = {"targets": [store.removeprefix("http://")], "labels": {"UUID": self.host.uuid(2)}}
        self.scraping(name="local", scrape_configs=[{"job_name": "dcgm", "scrape_interval": "1s", "static_configs": [target]}],
                      remote_write=[{"url": write, "queue_config": {"batch_send_deadline": "200ms"}}])
        found, = eventually(lambda: query(store, 'up{job="dcgm",slurm_job_id="4471"}'), "nothing was relayed")
        self.assertEqual([found["metric"][label] for label in ("hostname", "gpu", "rank")], [self.host.name, "2", "2"])
        refusal = ("curl", "-s", "--noproxy", "*", "-w", "%{http_code}", "--data-binary", "x", write, "-H")
        self.assertRegex(run(*refusal, "Content-Type: application/x-protobuf").decode(), r"not valid snappy.*\n400$")
        self.assertRegex(run(*refusal, "Content-Type: application/x-protobuf;proto=io.prometheus.write.v2.Request").decode(), r"1\.0.*\n415$")
        self.assertEqual(agent.value("walkdown_agent_dropped_items_total"), 0)

    def test_a_fault_in_nvml_comes_out_of_serve_as_the_right_incident(self):
        server = self.serve()
        self.host.run_job(SLURM_JOB_ID="4471", CI_JOB_ID="77")
        self.agent("--push", server.url)
        eventually(lambda: server.metric("walkdown_agent_batches_total") > 5, "nothing was pushed")
        self.assertEqual(server.incidents(), [])
        self.host.set(3, xid=48, uncorrectable_ecc=1)
        incident, = eventually(server.incidents, "no incident")
        self.assertEqual([incident[key] for key in ("cause", "part", "jobs", "ci_run")], ["gpu.memory", f"gpu/{self.host.uuid(3)}", ["job/4471"], "77"])
        # A GPU that was slow to answer at the start gets its place on PCIe at the next pass, ten seconds on.
        topo = ("walkdown", "topo", "--server", server.url, "--job", "4471", "--part", "rank/4471/3")
        eventually(lambda: b"mlx5_3" in run(*topo), "the GPU has no NIC", pause=1)
        for part in (self.host.uuid(3), "leaf2", "swp11"):
            self.assertIn(part, run(*topo).decode())

    def test_otlp_over_http_and_grpc_carries_enough_for_a_verdict(self):
        for protocol in ("otlp_http", "otlp_grpc"):
            self.host.set(1, uncorrectable_ecc=0)
            server = Serve(self.scratch / protocol, "--otlp-grpc", "127.0.0.1:0")
            self.addCleanup(server.stop)
            agent = self.agent("--push", f"{protocol}={server.url if protocol == 'otlp_http' else 'http://' + server.bound['otlp_grpc']}")
            eventually(lambda: server.metric("walkdown_samples_stored_total"), "nothing was pushed")
            self.host.set(1, uncorrectable_ecc=1)
            incident, = eventually(server.incidents, f"no incident over {protocol}")
            self.assertEqual((incident["cause"], incident["part"]), ("gpu.memory", f"gpu/{self.host.uuid(1)}"))
            self.assertEqual(agent.value("walkdown_agent_dropped_items_total"), 0)
            agent.stop()

    def test_otlp_from_a_local_process_gains_its_context(self):
        server = self.serve()
        agent = self.agent("--push", server.url, receive={"otlp_http": "127.0.0.1:0", "otlp_grpc": "127.0.0.1:0"})
        for protocol, endpoint in (("http", "http://" + agent.bound["otlp_http"]), ("grpc", agent.bound["otlp_grpc"])):
            run(os.environ["OPENTELEMETRY_PYTHON"], SOURCE / "tests/integration/otlp_sender.py", protocol, endpoint,
                env={"SLURM_JOB_ID": f"job-{protocol}", "TEST_RUN_ID": "t9"})
            spans = eventually(lambda: server.ask(f"/api/v1/traces?job=job-{protocol}")["spans"], "no span")
            self.assertEqual((spans[0]["attributes"]["test_run_id"], spans[0]["attributes"]["host_name"]), ("t9", protocol))

    def test_a_server_that_stops_for_a_minute_loses_no_sample(self):
        server, witness = self.serve(), Serve(self.scratch / "witness")
        self.addCleanup(witness.stop)
        agent = self.agent("--push", server.url, "--push", witness.url, interval="1s", push_interval="5s", grace="1s")
        eventually(lambda: server.metric("walkdown_agent_batches_total") == 2, "nothing was pushed")
        before = server.metric("walkdown_samples_stored_total")
        server.stop()
        stopped = time.monotonic()
        eventually(lambda: time.monotonic() > stopped + 30, "half a minute")
        self.assertEqual(agent.stop(signal.SIGTERM), 0)
        self.assertIn("waits in the spool", agent.log())
        agent.start()
        eventually(lambda: time.monotonic() > stopped + 60, "a minute")
        server.start()
        eventually(lambda: not json.loads(agent.get("/healthz"))["delivery_problems"], "the agent did not try again")
        self.assertEqual(agent.stop(signal.SIGTERM), 0)
        after = server.metric("walkdown_samples_stored_total")
        self.assertEqual(before + after, witness.metric("walkdown_samples_stored_total"))
        self.assertGreater(after, 55 * self.host.gpus * 15)
        for loss in ("agent_batches_missed", "samples_not_kept", "samples_late"):
            self.assertEqual(server.metric(f"walkdown_{loss}_total"), 0, loss)
