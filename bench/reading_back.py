"""Counts what a server has stored, through the command that a user would ask with."""
import json
import subprocess

# An answer thins out all but the newest samples of a series, so a window may hold only this many.
UNTHINNED = 40


def samples_of(url: str, host: str, first_second: int, last_second: int) -> int:
    answer = subprocess.check_output(["walkdown", "inspect", "--json", "--server", url, "--host", host, "--from", str(first_second), "--to", str(last_second)])
    return int(json.loads(answer)["counts"]["samples"])
