"""Runs the tests in this folder. `./dev integration` puts walkdown and the real programs on the PATH."""
import sys
import unittest
from pathlib import Path

if __name__ == "__main__":
    arguments = ["run.py", "discover", "-v", "-s", str(Path(__file__).parent), *sys.argv[1:]]
    outcome = unittest.main(module=None, argv=arguments, exit=False).result
    failed = len(outcome.failures) + len(outcome.errors) + len(outcome.skipped)
    print(f"integration: {outcome.testsRun} run, {failed} failed")
    sys.exit(1 if failed or not outcome.testsRun else 0)
