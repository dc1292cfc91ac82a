"""Runs the tests in this folder. `./dev integration` puts walkdown and the real programs on the PATH.

The tests of Slurm and Kubernetes mostly wait, so a second process runs them beside the others."""
import io
import sys
import unittest
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from clusters import Clusters

FOLDER = str(Path(__file__).parent)
# They compare the times of real programs, so they run alone.
TIMED = ("test_compare", "test_run")


def tests_in(suite):
    for one in suite:
        yield from tests_in(one) if isinstance(one, unittest.TestSuite) else [one]


def lane_of(test):
    if type(test).__module__ in TIMED:
        return "timed"
    return "clusters" if isinstance(test, Clusters) else "others"


def tally(outcome):
    return outcome.testsRun, len(outcome.failures) + len(outcome.errors) + len(outcome.skipped)


def run_lane(lane, held_back=False):
    stream = io.StringIO() if held_back else sys.stderr
    suite = unittest.TestSuite(test for test in tests_in(unittest.defaultTestLoader.discover(FOLDER)) if lane_of(test) == lane)
    outcome = unittest.TextTestRunner(stream, verbosity=2).run(suite)
    if held_back:
        print(stream.getvalue(), file=sys.stderr)
    return tally(outcome)


def run_all():
    with ProcessPoolExecutor(1) as pool:
        beside = pool.submit(run_lane, "clusters", held_back=True)
        tallies = [run_lane("others"), beside.result()]
    return map(sum, zip(*tallies, run_lane("timed")))


def run_chosen():
    return tally(unittest.main(module=None, argv=["run.py", "discover", "-v", "-s", FOLDER, *sys.argv[1:]], exit=False).result)


if __name__ == "__main__":
    ran, failed = run_chosen() if sys.argv[1:] else run_all()
    print(f"integration: {ran} run, {failed} failed")
    sys.exit(1 if failed or not ran else 0)
