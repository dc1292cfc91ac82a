"""The packages, installed under a scratch folder and used from there."""
import json
import os
import pty
import re
import select
import shutil
import signal
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from roots import SYSROOTS, Root, kinds_for
from sampling import Agent, GpuHost
from serving import Serve
from support import Incident, attempt, eventually, run, verdict_of

SOURCE = Path(__file__).parents[2]
BUILD = Path(shutil.which("walkdown")).parent


class Packages(Incident):
    @classmethod
    def setUpClass(cls):
        folder = cls.enterClassContext(tempfile.TemporaryDirectory())
        made = subprocess.run([SOURCE / "tools/package", BUILD, folder], stdout=subprocess.PIPE, text=True, check=True)
        cls.deb, cls.rpm, cls.tarball, cls.single_file = made.stdout.splitlines()

    def assert_demo(self, binary):
        self.assertIn("Cause   link.errors", run(binary, "demo", cwd=self.scratch, env={}).decode())

    def dpkg(self, *words):
        run("dpkg", f"--root={self.scratch}", f"--log={self.scratch}/log", "--force-depends", "--force-script-chrootless", *words)

    def installed(self):
        run("cmake", "--install", BUILD, "--prefix", self.scratch)
        return self.scratch / "share"

    def test_the_deb_installs_keeps_an_edited_configuration_and_leaves_the_store(self):
        self.dpkg("--install", self.deb)
        self.assert_demo(self.scratch / "usr/bin/walkdown")
        self.assertEqual(run("dpkg-deb", "--field", self.deb, "Depends"), b"libc6 (>= 2.28)\n")
        self.assertIn("walkdown:x:", (self.scratch / "etc/passwd").read_text())
        for unit in ("server", "agent"):
            text = (self.scratch / f"lib/systemd/system/walkdown-{unit}.service").read_text()
            command = re.search("ExecStart=(.*)", text)[1].replace("/etc/", f"{self.scratch}/etc/").split()
            self.assertIn(b"is valid", run(*command, "--check"))
            (self.scratch / f"{unit}.service").write_text(text.replace("=walkdown serve", f"={self.scratch}/usr/bin/walkdown serve")
                                                          .replace("=walkdown agent -", f"={self.scratch}/usr/bin/walkdown agent -"))
            verified = attempt("systemd-analyze", "verify", "--man=no", self.scratch / f"{unit}.service")
            self.assertEqual((verified.returncode, verified.stderr), (0, b""))

        edited, store = self.scratch / "etc/walkdown/agent.yml", self.scratch / "var/lib/walkdown"
        edited.write_text("interval: 2s\n")
        store.mkdir()
        self.dpkg("--install", self.deb)
        self.assertEqual(edited.read_text(), "interval: 2s\n")
        self.dpkg("--purge", "walkdown")
        self.assertEqual((edited.exists(), store.exists()), (False, True))

    def test_the_rpm_installs_and_keeps_an_edited_configuration(self):
        needs = run("rpm", "--query", "--package", "--requires", self.rpm).decode().splitlines()
        self.assertEqual({need for need in needs if not need.startswith(("rpmlib(", "/bin/sh"))}, {"glibc >= 2.28"})
        # The root has no shell for the scripts.
        install = ["rpm", f"--root={self.scratch}", "--upgrade", "--replacepkgs", "--nodeps", "--noscripts", "--force-debian", self.rpm]
        run(*install)
        self.assert_demo(self.scratch / "usr/bin/walkdown")
        (self.scratch / "etc/walkdown/agent.yml").write_text("interval: 2s\n")
        run(*install)
        self.assertEqual((self.scratch / "etc/walkdown/agent.yml").read_text(), "interval: 2s\n")

    def test_the_tarball_has_the_licence_and_version_of_all_that_it_bundles(self):
        run("tar", "-xf", self.tarball, "--strip-components=1", "-C", self.scratch)
        folder = self.scratch / "share/doc/walkdown/libraries"
        versions = dict(line.split() for line in (folder / "VERSIONS").read_text().splitlines())
        self.assertLessEqual({"libc6", "libstdc++6", "libcurl4", "libcli11-dev", "uplot"}, set(versions))
        self.assertEqual({path.name for path in folder.iterdir()}, {*versions, "VERSIONS", "common-licenses"})

    def give_a_user_the_single_file(self):
        self.scratch.chmod(0o777)
        shutil.copy(self.single_file, self.scratch / "wd")

    def as_user(self, **variables):
        return {"cwd": self.scratch, "user": 9477, "group": 9477, "env": {"PATH": "/usr/bin:/bin", "HOME": str(self.scratch / "a home"), **variables}}

    def test_the_single_file_unpacks_once_when_many_start_it_together(self):
        self.give_a_user_the_single_file()
        log = (SOURCE / "examples/failed-job.log").read_bytes()
        explain = partial(attempt, "./wd", "explain", "-", input=log, **self.as_user())
        with ThreadPoolExecutor(3) as pool:
            firsts = [pool.submit(explain) for _ in range(3)]
        [copy] = (self.scratch / "a home/.cache/walkdown").iterdir()
        (copy / "mark").touch()
        for done in [*(first.result() for first in firsts), explain()]:
            self.assertEqual((done.returncode, done.stderr), (1, b""))
            self.assertIn(b"Cause   job.exception", done.stdout)
        self.assertTrue((copy / "mark").exists())

    def test_the_single_file_leaves_no_half_copy_and_root_does_not_use_a_users(self):
        self.give_a_user_the_single_file()
        denied = attempt("./wd", "--version", **self.as_user(XDG_CACHE_HOME="/proc"))
        self.assertEqual(denied.returncode, 2)
        self.assertIn(b"cannot unpack and run in /proc/walkdown/", denied.stderr)
        (self.scratch / "cut").write_bytes((self.scratch / "wd").read_bytes()[:-1_000_000])
        self.assertEqual(attempt("sh", "cut", "--version", **self.as_user()).returncode, 2)
        cache = self.scratch / "a home/.cache/walkdown"
        self.assertEqual(list(cache.iterdir()), [])

        (self.scratch / "var-cache").mkdir()
        run("unshare", "--mount", "sh", "-c", "mount --bind var-cache /var/cache && ./wd --version", cwd=self.scratch, env=self.as_user()["env"])
        self.assertEqual((len(list(cache.iterdir())), len(list(self.scratch.glob("var-cache/walkdown/*/bin/walkdown")))), (0, 1))

    def test_the_tarball_works_in_roots_that_hold_only_a_glibc(self):
        tarball = os.environ.get("OTHER_TARBALL") or self.tarball
        for kind in kinds_for(tarball):
            with self.subTest(kind):
                (self.scratch / kind).mkdir()
                root = Root(self.scratch / kind, kind, tarball)
                self.check_reading(root)
                self.check_children(root)
                self.check_server_and_agent(root)

    def check_reading(self, root):
        log = self.scratch / "windows.log"
        log.write_text((SOURCE / "examples/failed-job.log").read_text(), encoding="utf-16")
        self.assertEqual(verdict_of(log, env=root.environment), verdict_of(log))

    def check_children(self, root):
        (root.path / "bin").mkdir()
        root.compile(SOURCE / "tests/fakes/tell.cc", root.path / "bin/ssh", "-static")
        told = self.scratch / "told"
        given = {"PATH": root.environment["PATH"] + ":/bin", "TELL": str(told), "LD_LIBRARY_PATH": "/the/users"}
        attempt("walkdown", "check", "--nodes", "n1", "--via", "ssh", env=given)
        self.assertIn("/opt/any folder/bin/walkdown", told.read_text())
        variables = dict(re.findall(r"^([A-Z_]+)=(.*)", told.read_text(), re.M))
        self.assertEqual({name: value for name, value in variables.items() if name.startswith(("LD_", "GCONV", "SSL_"))}, {"LD_LIBRARY_PATH": "/the/users"})

    def check_server_and_agent(self, root):
        """The agent finds the server through the host's name service, trusts it by the host's certificates, and loads the host's NVML."""
        folder = root.path.parent
        certificates = root.path / ("etc/pki/tls/certs/ca-bundle.crt" if root.kind in SYSROOTS else "etc/ssl/certs/ca-certificates.crt")
        certificates.parent.mkdir(parents=True)
        run("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=head", "-addext", "subjectAltName=DNS:head", "-keyout", folder / "key", "-out", folder / "crt")
        shutil.copy(folder / "crt", certificates)
        root.compile(SOURCE / "tests/fakes/nss.cc", root.libraries / "libnss_site.so.2", "-shared", "-fPIC")
        root.compile(SOURCE / "tests/fakes/nvml.cc", root.libraries / "libnvidia-ml.so.1", "-shared", "-fPIC", "-Wl,--no-as-needed", "-ldl", "-lpthread")
        (folder / "serve.yml").write_text(json.dumps({"external_url": "https://head", "tls": {"certificate": "crt", "key": "key"}}))
        server = Serve(folder / "server", "--config", folder / "serve.yml", "--no-tokens", env=root.environment)
        self.addCleanup(server.stop)
        url = server.url.replace("127.0.0.1", "head")
        host = GpuHost(folder / "host", gpus=2)
        environment = {**root.environment, "FAKE_GPUS": host.environment["FAKE_GPUS"]}
        agent = Agent(folder / "agent", "--push", url, config={**host.config, "commands": {}}, env=environment)
        self.addCleanup(agent.stop)
        agent.await_series("walkdown_gpu_temperature_celsius", gpu=1)
        eventually(lambda: b"host/node01" in attempt("walkdown", "inspect", "--json", "--server", url, "--host", "node01", env=root.environment).stdout, "the server did not hear the agent", pause=1)
        # Only a host that is too old runs on the package's glibc.
        bundled = "/lib/walkdown/glibc/libc.so.6" in Path(f"/proc/{agent.process.pid}/maps").read_text()
        self.assertEqual(bundled, root.kind in (*SYSROOTS, "arm64-bare"))

    def test_a_parent_that_ignores_its_children_does_not_change_which_glibc_is_used(self):
        run("tar", "-xf", self.tarball, "--strip-components=1", "-C", self.scratch)
        loaded = attempt("env", "--ignore-signal=CHLD", "LD_DEBUG=libs", self.scratch / "bin/walkdown", "--version").stderr.decode()
        self.assertRegex(loaded, r"calling init: (/usr)?/lib/x86_64-linux-gnu/libc\.so\.6")

    def test_dev_says_what_to_do_on_another_system(self):
        (self.scratch / "os-release").write_text("ID=rocky\n")
        (self.scratch / "bin").mkdir()
        for program in ("bash", "dirname", "grep"):
            (self.scratch / "bin" / program).symlink_to(shutil.which(program))
        done = attempt("unshare", "--mount", "sh", "-c", f"mount --bind {self.scratch}/os-release /etc/os-release && PATH={self.scratch}/bin {SOURCE}/dev build")
        self.assertEqual(done.returncode, 1)
        self.assertRegex(done.stderr.decode(), r"\A[^\n]*run it in a debian:12 container[^\n]*Missing: g\+\+ [^\n]*\n\Z")

    def test_cmake_installs_a_binary_and_a_manual_of_every_command(self):
        page = self.installed() / "man/man1/walkdown.1"
        self.assert_demo(self.scratch / "bin/walkdown")
        shown = attempt("groff", "-man", "-ww", "-Tascii", "-P-cbou", page)
        self.assertEqual(shown.stderr, b"")
        commands = re.findall(r"^  ([a-z]+) ", run("walkdown", "--help").decode(), re.MULTILINE)
        self.assertEqual(re.findall(r"^   ([a-z]+)$", shown.stdout.decode(), re.MULTILINE), commands)
        self.assertIn("--metrics export|openmetrics|query", shown.stdout.decode())

    def test_bash_and_fish_complete_commands_flags_and_choices(self):
        share = self.installed()
        bash = 'source "$0"; read -ra COMP_WORDS <<<"$1"; COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _walkdown; echo "${COMPREPLY[@]}"'
        for typed, meant in {"walkdown expl": "explain", "walkdown sim --gpus": "--gpus-per-host", "walkdown sim --metrics op": "openmetrics"}.items():
            self.assertEqual(run("bash", "-c", bash, share / "bash-completion/completions/walkdown", typed).decode().split(), [meant])
            offered = run("fish", "--no-config", "-c", "source $argv[1]; complete -C $argv[2]", share / "fish/vendor_completions.d/walkdown.fish",
                          typed, env={**os.environ, "HOME": str(self.scratch)})
            self.assertEqual([line.split()[0] for line in offered.decode().splitlines()], [meant])

    def test_zsh_completes_them_at_its_prompt(self):
        (self.scratch / ".zshrc").write_text(f"fpath+={json.dumps(str(self.installed() / 'zsh/site-functions'))}; autoload compinit; compinit -uD; PS1=ready:")
        child, terminal = pty.fork()
        if child == 0:
            os.execvpe("zsh", ["zsh", "-di"], {"PATH": os.environ["PATH"], "ZDOTDIR": str(self.scratch), "TERM": "vt100"})
        self.addCleanup(os.close, terminal)
        self.addCleanup(os.waitpid, child, 0)
        self.addCleanup(os.kill, child, signal.SIGKILL)
        screen = bytearray()

        def shows(text):
            if select.select([terminal], [], [], 0)[0]:
                screen.extend(os.read(terminal, 4096))
            return text in screen

        eventually(lambda: shows(b"ready:"), "zsh gave no prompt")
        os.write(terminal, b"walkdown si\t--metr\top\t\x01echo \n")
        eventually(lambda: shows(b"\nwalkdown sim --metrics openmetrics"), screen)
