"""Runs the commands of a page of the manual as they stand there."""
import contextlib
import os
import re
import shutil
import subprocess
from pathlib import Path

from support import Incident, attempt, eventually, fetch

ROOT = Path(__file__).parents[2]
# These give a verdict by their status. For any command, 2 is a failure.
JUDGES = re.compile(r"walkdown (explain|check|compare)")


def blocks_of(page, kind):
    return re.findall(rf"```{kind}\n(.*?)```", (ROOT / page).read_text(), re.S)


def without_figures(text):
    return re.sub(r"GPU-[-0-9a-f]+|\d[\d.,]*( m?s\b)?", "#", text)


class Guide(Incident):
    def setUp(self):
        super().setUp()
        shutil.copytree(ROOT / "examples", self.scratch / "examples")
        (self.scratch / "stand-ins").mkdir()

    def stand_in(self, **scripts):
        for name, script in scripts.items():
            path = self.scratch / "stand-ins" / name.replace("_", "-")
            path.write_text(f"#!/bin/sh\n{script}\n")
            path.chmod(0o755)

    def shell(self, variables):
        given = {**os.environ, "USER": "ana", **variables}
        return {"cwd": self.scratch, "env": {**given, "PATH": f"{self.scratch}/stand-ins:{given['PATH']}"}}

    def begin(self, command, variables, until):
        """Starts a server or an agent, which runs until the stack is closed."""
        process = subprocess.Popen(["bash", "-c", "exec " + command.removesuffix("&")], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **self.shell(variables))
        until.callback(process.wait)
        until.callback(process.terminate)
        port = 9477 if command.startswith("walkdown agent") else 9476
        eventually(lambda: process.poll() is not None or fetch(f"http://127.0.0.1:{port}/healthz"), f"{command} did not start")
        self.assertIsNone(process.poll(), command)

    def type(self, command, variables):
        done = attempt("bash", "-o", "pipefail", "-c", command, **self.shell(variables))
        self.assertIn(done.returncode, (0, 1, 3) if JUDGES.search(command) else (0,), f"{command}: {done.stderr.decode()}")
        return done.stdout.decode(), done.stderr.decode()

    def follow(self, page, **variables):
        """Runs each line of its `sh` blocks, and returns what they print. What they start runs until the test ends."""
        printed, until = "", self.enterContext(contextlib.ExitStack())
        for command in "".join(blocks_of(page, "sh")).splitlines():
            if command.endswith("&"):
                self.begin(command, variables, until)
            else:
                printed += self.type(command, variables)[0]
        return printed

    def compare_transcript(self, page, timed=False):
        """Each command must begin to print what its `console` block shows. With `timed`, the figures and ids may differ."""
        mask = without_figures if timed else str
        (block,) = blocks_of(page, "console")
        with contextlib.ExitStack() as until:
            live = False
            for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block, re.M):
                def start_of_output():
                    return mask("".join(self.type(command, {})))[:len(mask(shown))]

                if command.endswith("&"):
                    self.begin(command, {}, until)
                    live = True
                    continue
                with contextlib.suppress(TimeoutError):
                    if live and eventually(lambda: start_of_output() == mask(shown), "", pause=0.5):
                        continue
                self.assertEqual(start_of_output(), mask(shown), command)
