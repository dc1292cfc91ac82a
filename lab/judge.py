"""Watches the server's incidents, and scores them against what was done."""
import json
import time
from dataclasses import dataclass, field
from typing import Any, Callable, Optional, TypeVar

from cluster import JOB, Cluster

PATIENCE = 90
T = TypeVar("T")


@dataclass
class Score:
    expected: str = "nothing"
    seconds: Optional[float] = None
    step_before: float = 0
    step_during: float = 0
    missed: list[str] = field(default_factory=list)
    wrong: list[str] = field(default_factory=list)
    verdict: str = ""


class Judge:
    def __init__(self, cluster: Cluster) -> None:
        self.cluster, self.score = cluster, Score()
        self.allowed: set[str] = set()
        self.incidents: list[dict[str, Any]] = []

    def allow(self, *parts: str) -> None:
        self.allowed.update(parts)

    def accuse(self, cause: str, part: str) -> None:
        if part not in self.allowed and f"{cause} {part}" not in self.score.wrong:
            self.score.wrong.append(f"{cause} {part}")

    def until(self, check: Callable[[], Optional[T]], seconds: float) -> Optional[T]:
        """Any root cause with another part counts as a wrong accusation, however briefly it stands."""
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            self.incidents = self.cluster.incidents()
            for incident in self.incidents:
                if incident["role"] == "root_cause":
                    self.accuse(incident["cause"], incident["part"])
            if found := check():
                return found
            time.sleep(0.5)
        return None

    def watch(self, seconds: float) -> None:
        self.until(lambda: None, seconds)

    def time_to(self, what: str, check: Callable[[], Optional[T]]) -> Optional[T]:
        began = time.monotonic()
        self.score.expected = what
        found = self.until(check, PATIENCE)
        self.score.seconds = round(time.monotonic() - began, 1) if found else None
        self.score.step_during = round(self.cluster.step_seconds(), 2)
        if not found:
            self.score.missed.append(what)
        return found

    def expect(self, cause: str, part: str) -> Optional[dict[str, Any]]:
        self.allow(part)
        wanted = {"cause": cause, "part": part, "role": "root_cause", "resolved": None}.items()
        return self.time_to(f"{cause} {part}", lambda: next((incident for incident in self.incidents if wanted <= incident.items()), None))

    def expect_resolved(self, incident: Optional[dict[str, Any]]) -> None:
        if incident is None:
            return
        number = incident["id"]
        if not self.until(lambda: any(one["id"] == number and one["resolved"] for one in self.incidents), 2 * PATIENCE):
            self.score.missed.append(f"the end of {incident['cause']} {incident['part']}")

    def expect_unchanged(self, incident: Optional[dict[str, Any]], part: str) -> None:
        if incident and json.loads(self.cluster.get(f"/api/v1/incidents/{incident['id']}"))["part"] != part:
            self.score.missed.append(f"the earlier incident to keep {part}")

    def expect_blind(self, host: str) -> None:
        def is_blind() -> bool:
            verdict = self.cluster.verdict()
            return bool(verdict["verdict"] == "inconclusive" and f"host/{host}" in verdict["blind"])

        self.time_to(f"host/{host} blind", is_blind)
        self.watch(20)

    def expect_healthy(self) -> None:
        self.watch(45)
        self.score.step_during = round(self.cluster.step_seconds(), 2)
        if self.cluster.verdict()["verdict"] != "healthy":
            self.score.missed.append(f"job/{JOB} healthy")

    def close(self, skewed: Optional[str]) -> Score:
        """Waits for second thoughts, and then asks for the verdict as a person would."""
        self.watch(8)
        verdict = self.cluster.verdict()
        self.score.verdict = verdict["verdict"]
        for finding in verdict["findings"]:
            if finding["role"] == "root_cause":
                self.accuse(finding["cause"], finding["part"])
        clocks = [finding["part"] for finding in verdict["findings"] if finding["cause"] == "host.clock"]
        if skewed and f"host/{skewed}" not in clocks:
            self.score.missed.append(f"host.clock host/{skewed}")
        self.score.wrong += [f"host.clock {part}" for part in clocks if part != f"host/{skewed}"]
        return self.score
