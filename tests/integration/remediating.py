"""A `walkdown serve` that remediates quickly, with telemetry that keeps coming and hooks that keep a record."""
import json
import sys
import threading
import time
from contextlib import suppress
from datetime import datetime, timezone

from clusters import Clusters
from serving import Serve, labels_bytes, series_bytes
from support import attempt, eventually

# Notes its arguments, waits while a file named after the action says so, and then does what another says.
HOOK = """
import json, pathlib, subprocess, sys, time
folder, action = pathlib.Path(__file__).parent, sys.argv[1]
with open(folder / "hooks.log", "a") as log:
    print(*sys.argv[1:], file=log)
deadline = time.monotonic() + 90
while (folder / f"hold-{action}").exists() and time.monotonic() < deadline:
    time.sleep(0.05)
if (folder / f"do-{action}").exists():
    sys.exit(subprocess.call([word.replace("NODE", sys.argv[2]) for word in json.loads((folder / f"do-{action}").read_text())]))
"""


class Remediating(Clusters):
    def serve(self, heard, environment, hooks=None, before_exec=None, stores=None, **policy):
        (self.scratch / "hook.py").write_text(HOOK)
        (self.scratch / "hooks.log").touch()
        commands = {name: {"command": [sys.executable, str(self.scratch / "hook.py"), name, "{node}", "{gpu}"]} for name in ("reset", "reboot", "ticket", "load_test")}
        roomy = {"cap": {"share": 1}, "rate": {"share": 1}}
        config = {"otlp_grpc": "127.0.0.1:0", **(stores or {}),
                  "remediation": {"interval": "200ms", "gather": "1ms", "settle": "500ms", "fleet": roomy, "hooks": {**commands, **(hooks or {})}, **policy}}
        (self.scratch / "serve.yml").write_text(json.dumps(config))
        self.server = Serve(self.scratch / "server", "--config", self.scratch / "serve.yml", env=environment, preexec_fn=before_exec)
        self.addCleanup(self.server.stop)
        done = threading.Event()

        def write():
            self.server.write(series_bytes(labels_bytes({"__name__": "DCGM_FI_DEV_GPU_TEMP", "Hostname": host, "gpu": "0"}), 40, int(time.time() * 1000)) for host in heard)

        def keep_writing():
            while not done.wait(2):
                with suppress(Exception):
                    write()

        write()
        threading.Thread(target=keep_writing, daemon=True).start()
        self.addCleanup(done.set)

    def order(self, *words):
        return attempt("walkdown", "remediate", *words, "--server", self.server.url, "--owner", "ana")

    def remediate(self, *words):
        done = self.order(*words)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout.decode()

    def report(self, node, action="RESTART_BM", code="79"):
        event = {"agent": "syslog-health-monitor", "componentClass": "GPU", "checkName": "SysLogsXIDError", "isFatal": True, "recommendedAction": action,
                 "errorCode": [code], "entitiesImpacted": [{"entityType": "GPU_UUID", "entityValue": "GPU-1"}], "nodeName": node,
                 "generatedTimestamp": datetime.now(timezone.utc).isoformat()}
        self.server.ask("/api/v1/health-events", json.dumps({"version": 1, "events": [event]}), content_type="application/json")

    def plan(self, node, dry_run=False, **wanted):
        """Waits until the node's newest plan has fields that hold these texts."""
        def plans():
            return sorted(self.server.ask("/api/v1/remediation/plans")["plans"], key=lambda plan: -plan["id"])

        def found():
            plan = next((plan for plan in plans() if plan["host"] == node and plan["dry_run"] == dry_run and plan["outcome"] != "joined"), None)
            return plan if plan and all(text in (plan[field] or "") for field, text in wanted.items()) else None

        try:
            return eventually(found, "")
        except TimeoutError:
            self.fail(f"no plan of {node} has {wanted}\n{self.remediate('history')}\n{self.remediate()}\n{self.server.log()}")

    def hooks_run(self):
        return (self.scratch / "hooks.log").read_text().splitlines()

    def on(self, action, *command):
        (self.scratch / f"do-{action}").write_text(json.dumps(list(map(str, command))))
