"""The .deb, the .rpm and the container image in a bare Debian 12, through buildah. `./dev installed` runs these.

    installed.py DEBIAN_ROOT NEW_DEB OLD_DEB"""
import json
import shutil
import subprocess
import sys
import time
import unittest
from pathlib import Path

from serving import labels_bytes, series_bytes, snappy
from support import Incident, attempt, eventually, fetch, run

SOURCE = Path(__file__).parents[2]
SERVER = "http://127.0.0.1:9476"
DEBIAN, NEW, OLD = (Path(path).resolve() for path in sys.argv[1:4])


class Installed(Incident):
    def setUp(self):
        super().setUp()
        self.buildah = ["buildah", "--storage-driver=vfs", f"--root={self.scratch}/storage", f"--runroot={self.scratch}/run"]
        self.debian = self.build("from", "scratch")
        self.build("add", "--quiet", self.debian, DEBIAN, "/")

    def build(self, *words):
        done = subprocess.run([*self.buildah, *map(str, words)], capture_output=True, text=True, timeout=900)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        return done.stdout.strip()

    def inside(self, container, *command, user="0"):
        return ["run", "--isolation=chroot", f"--user={user}", f"--volume={self.scratch}/given:/given:ro", container, "--", *command]

    def give(self, *files):
        (self.scratch / "given").mkdir(exist_ok=True)
        for name, path in files:
            shutil.copy(path, self.scratch / "given" / name)

    def serve(self, container, user, *flags):
        server = subprocess.Popen([*self.buildah, *self.inside(container, "walkdown", "serve", *flags, user=user)], stderr=subprocess.DEVNULL)
        self.addCleanup(server.wait)
        self.addCleanup(server.terminate)
        eventually(lambda: fetch(f"{SERVER}/healthz"), "the server did not start")
        return server

    def test_the_image_explains_a_log_and_serves_as_its_own_user(self):
        self.build("commit", "--quiet", self.debian, "docker.io/library/debian:12-slim")
        # The first stage would only make this package again.
        (packages := self.scratch / "built/source/build/packages").mkdir(parents=True)
        shutil.copy(NEW, packages)
        self.build("bud", "--isolation=chroot", "--pull-never", f"--build-context=build={self.scratch}/built", "-t", "walkdown", "-f", SOURCE / "deploy/Containerfile", self.scratch / "built")
        settings = json.loads(self.build("inspect", "--type=image", "walkdown"))["OCIv1"]["config"]
        self.assertEqual(settings["Entrypoint"], ["walkdown"])
        container = self.build("from", "--pull-never", "walkdown")
        self.give(("job.log", SOURCE / "examples/failed-job.log"))
        # buildah may drop the output of a command that exits with 1, as a fault does.
        explained = self.build(*self.inside(container, "sh", "-c", "walkdown explain /given/job.log; echo status $?", user=settings["User"]))
        self.assertRegex(explained, r"(?s)Cause   job\.exception.*status 1$")
        self.enter_a_network_namespace()
        self.serve(container, settings["User"])
        self.assertEqual(Path(self.build("mount", container), "var/lib/walkdown/walkdown-data/state.db").stat().st_uid, 9476)

    def test_the_rpms_scripts_add_the_user_and_its_removal_leaves_the_store(self):
        self.give(("new.rpm", next(NEW.parent.glob("*.x86_64.rpm"))))
        root = Path(self.build("mount", self.debian))
        self.build(*self.inside(self.debian, "sh", "-c", "apt-get update -qq && apt-get install -qq -y --no-install-recommends systemd rpm"))
        rpm = ["rpm", "--force-debian", "--nodeps"]
        self.build(*self.inside(self.debian, *rpm, "--install", "/given/new.rpm"))
        self.assertIn("is valid", self.build(*self.inside(self.debian, "walkdown", "serve", "--config", "/etc/walkdown/server.yml", "--check", user="walkdown")))
        (store := root / "var/lib/walkdown").mkdir()
        self.build(*self.inside(self.debian, *rpm, "--erase", "walkdown"))
        self.assertEqual(((root / "usr/lib/walkdown").exists(), store.exists()), (False, True))

    def test_an_upgrade_keeps_the_configuration_and_the_data(self):
        self.give(("old.deb", OLD), ("new.deb", NEW))
        root = Path(self.build("mount", self.debian))
        self.build(*self.inside(self.debian, "sh", "-c", "apt-get update -qq && apt-get install -qq -y --no-install-recommends systemd /given/old.deb && install -d -o walkdown /var/lib/walkdown"))
        edited = root / "etc/walkdown/server.yml"
        edited.write_text(settings := edited.read_text() + "resolve_after: 7m\n")
        self.enter_a_network_namespace()
        server = self.serve(self.debian, "walkdown", "--config", "/etc/walkdown/server.yml")
        labels = labels_bytes({"__name__": "DCGM_FI_DEV_POWER_USAGE", "Hostname": "node01", "gpu": "0"})
        fetch(f"{SERVER}/api/v1/write", snappy(b"".join(series_bytes(labels, 300, int(time.time() - ago) * 1000) for ago in (30, 20, 10))))
        upload = json.loads(fetch(f"{SERVER}/api/v1/evidence", b"[1.5] NVRM: Xid (PCI:0000:91:00): 79, GPU has fallen off the bus.\n", host="node07"))
        server.terminate()
        server.wait()
        eventually(lambda: attempt("curl", "--noproxy", "*", SERVER).returncode == 7, "the old server did not stop")

        self.build(*self.inside(self.debian, "apt-get", "install", "-qq", "-y", "-o", "Dpkg::Options::=--force-confdef", "/given/new.deb"))
        self.assertIn("history", self.build(*self.inside(self.debian, "walkdown", "--help")))
        self.assertEqual(edited.read_text(), settings)
        self.serve(self.debian, "walkdown", "--config", "/etc/walkdown/server.yml")
        self.assertEqual(json.loads(fetch(f"{SERVER}/api/v1/explain", upload=upload["id"]))["drain"], ["node07"])
        self.assertEqual(json.loads(run(*self.buildah, *self.inside(self.debian, "walkdown", "inspect", "--json", "--server", SERVER, "--host", "node01")))["counts"]["samples"], 3)


if __name__ == "__main__":
    unittest.main(argv=[sys.argv[0], "-v", *sys.argv[4:]])
