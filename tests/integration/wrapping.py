"""Runs `walkdown run` and `walkdown compare` on a small real program."""
import json
import os
from pathlib import Path

from support import Incident, attempt, run

# Without those of the CI system that may be running these tests.
PLAIN = {"PATH": os.environ["PATH"]}


class Wrapping(Incident):
    def setUp(self):
        super().setUp()
        self.runs, self.workload, self.commits = self.scratch / "runs", self.scratch / "workload", 0
        run("gcc", "-O0", "-fno-omit-frame-pointer", "-o", self.workload, Path(__file__).with_name("workload.c"))

    def wrapper(self, *command, flags=()):
        return list(map(str, ["walkdown", "run", "--test", "t", "--runs", self.runs, *flags, "--", *command]))

    def record(self, *command, flags=(), env=None, times=1):
        for _ in range(times):
            self.commits += 1
            done = attempt(*self.wrapper(*command, flags=flags), env={**PLAIN, "CI_COMMIT_SHA": f"c{self.commits}", **(env or {})})
            self.assertEqual(done.stderr, b"")
        return done

    def compare(self, *flags):
        done = attempt("walkdown", "compare", "--test", "t", "--runs", self.runs, "--json", *flags, env=PLAIN)
        self.assertTrue(done.stdout, done.stderr)
        return {**json.loads(done.stdout), "status": done.returncode}

    def manifests(self):
        return sorted((json.loads(path.read_text()) for path in self.runs.glob("*/run.json")), key=lambda one: one["start_unix"])

    def export(self, name):
        return run("walkdown", "runs", "--runs", self.runs, "--run", self.manifests()[-1]["id"], "--export", name)

    def assert_verdict(self, verdict, cause=None):
        comparison = self.compare()
        found = (comparison["verdict"], comparison["causes"][0]["cause"] if cause and comparison["causes"] else None)
        self.assertEqual(found, (verdict, cause), json.dumps([comparison, [one["conditions"] for one in self.manifests()]], indent=1))
        return comparison
