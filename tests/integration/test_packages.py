"""The packages, installed under a scratch folder and used from there."""
import json
import os
import pty
import re
import select
import shutil
import signal
import tempfile
from pathlib import Path

from support import Incident, attempt, eventually, run

SOURCE = Path(__file__).parents[2]
BUILD = Path(shutil.which("walkdown")).parent


class Packages(Incident):
    @classmethod
    def setUpClass(cls):
        folder = cls.enterClassContext(tempfile.TemporaryDirectory())
        cls.deb, cls.tarball = run(SOURCE / "tools/package", BUILD, folder).decode().splitlines()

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
        self.assertIn("libcurl4", run("dpkg-deb", "--field", self.deb, "Depends").decode())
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

    def test_the_tarball_needs_only_the_c_and_cpp_runtimes(self):
        run("tar", "-xf", self.tarball, "--strip-components=1", "-C", self.scratch)
        self.assert_demo(self.scratch / "bin/walkdown")
        loaded = re.findall(r"(\S+)\.so\S* => (\S+)", run("ldd", self.scratch / "bin/walkdown").decode())
        outside = {name for name, path in loaded if not path.startswith(str(self.scratch))}
        self.assertLessEqual(outside, {"libc", "libm", "libresolv", "libgcc_s", "libstdc++"})
        self.assertTrue(list(self.scratch.glob("share/doc/walkdown/libraries/libcurl4_*")))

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
