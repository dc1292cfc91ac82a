"""Simulates a month of a Slurm cluster's accounting, with up to three lemons and several things that look like one."""
import datetime
import heapq
import random
from collections.abc import Iterator
from dataclasses import dataclass, field

HEADER = "JobID|JobName|User|Account|Partition|State|Start|End|Elapsed|NodeList|AllocTRES"
FIRST_DAY = datetime.datetime(2026, 3, 1)
SIZES, SIZE_WEIGHTS = [1, 2, 4, 8, 16], [50, 20, 15, 10, 5]
NEVER = float("inf")


@dataclass(frozen=True)
class Lemon:
    """Times are in hours."""
    since: float
    way: str
    strength: float  # From 0 to 1.
    node_fail_share: float

    def kills_after(self, length: float, rng: random.Random) -> float:
        if self.way == "steadily":
            return rng.expovariate(1 / (12 - 9 * self.strength))
        if rng.random() > 0.25 + 0.35 * self.strength:
            return NEVER
        return rng.expovariate(20) if self.way == "at the start" else rng.uniform(0, length)


@dataclass(frozen=True)
class Submission:
    user: int
    name: str
    size: int
    broken: bool = False


@dataclass
class Month:
    seed: int
    hosts: int = 0
    days: int = 30
    lemons: dict[int, Lemon] = field(default_factory=dict)

    def __post_init__(self) -> None:
        rng = self.rng = random.Random(self.seed)
        self.hosts = self.hosts or rng.choice([48, 64, 96, 128, 192])
        self.load = rng.uniform(0.8, 1.0)
        self.failure_chances = [rng.betavariate(1.3, 6) for _ in range(rng.randint(8, 60))]
        self.activity = [rng.lognormvariate(0, 1) for _ in self.failure_chances]
        self.usual_lengths = [rng.lognormvariate(0.3, 0.5) for _ in self.failure_chances]
        # Good hosts are not all alike.
        hours_between_faults = rng.uniform(1000, 5000)
        self.fault_rates = [rng.lognormvariate(0, 0.3) / hours_between_faults for _ in range(self.hosts)]
        self.outages = sorted(rng.uniform(0, 24 * self.days) for _ in range(rng.randint(0, 3)))
        reserved, *others = rng.sample(range(self.hosts), 4)
        since = rng.uniform(0, 24 * (self.days - 4))
        self.reserved, self.debugging = reserved, (since, since + rng.uniform(10, 90))
        for host in others[:rng.randint(0, 3)]:
            self.lemons[host] = Lemon(rng.uniform(0, 16 * self.days), rng.choice(["steadily", "at the start", "at any point"]), rng.random(),
                                      rng.choice([0, 0.1, 0.3, 0.6, 1]))

    @staticmethod
    def host_name(host: int) -> str:
        return f"node{host + 1:04}"

    def submit(self) -> list[Submission]:
        rng = self.rng
        user = rng.choices(range(len(self.activity)), self.activity)[0]
        name = f"{rng.choice(['train', 'eval', 'tune'])}-{rng.randrange(12)}"
        if rng.random() < 0.002:
            return [Submission(user, name, 1, broken=rng.random() < 0.5)] * rng.randint(20, 150)
        return [Submission(user, name, rng.choices(SIZES, SIZE_WEIGHTS)[0], broken=rng.random() < self.failure_chances[user])]

    def ending(self, job: Submission, hosts: list[int], start: float) -> tuple[float, str]:
        """How long it ran, and its state."""
        rng = self.rng
        length = min(48, self.usual_lengths[job.user] * rng.lognormvariate(0, 0.9))
        endings = [(length, rng.choices(["COMPLETED", "CANCELLED by 1000", "TIMEOUT", "OUT_OF_MEMORY"], [84, 8, 6, 2])[0])]
        if job.broken:
            endings.append((rng.lognormvariate(-3, 1) if rng.random() < 0.75 else rng.uniform(0, length), "FAILED"))
        endings += [(outage - start + rng.uniform(0, 0.2), "FAILED") for outage in self.outages if outage > start]
        for host in hosts:
            endings.append((rng.expovariate(self.fault_rates[host]), "NODE_FAIL"))
            if (lemon := self.lemons.get(host)) and start >= lemon.since:
                endings.append((lemon.kills_after(length, rng), "NODE_FAIL" if rng.random() < lemon.node_fail_share else "FAILED"))
        return min(endings)

    def runs(self) -> Iterator[tuple[Submission, list[int], float, float, str]]:
        """The scheduler takes the first free hosts."""
        rng, now = self.rng, 0.0
        free = [host for host in range(self.hosts) if host != self.reserved]
        running: list[tuple[float, list[int]]] = []
        queue: list[Submission] = []
        while now < 24 * self.days:
            queue = queue or self.submit()
            job = queue.pop()
            while running and (running[0][0] <= now or len(free) - job.size < (1 - self.load) * self.hosts * rng.random()):
                end, hosts = heapq.heappop(running)
                now, free = max(now, end), sorted(free + hosts)
            hosts, free = free[:job.size], free[job.size:]
            hours, state = self.ending(job, hosts, now)
            heapq.heappush(running, (now + hours, hosts))
            yield job, hosts, now, hours, state
            if state == "FAILED" and rng.random() < 0.4:
                queue.insert(0, job)
        now, until = self.debugging
        user = rng.randrange(len(self.activity))
        while now < until:
            job = Submission(user, f"debug-{rng.randrange(20)}", 1, broken=rng.random() < 0.85)
            hours, state = self.ending(job, [self.reserved], now)
            yield job, [self.reserved], now, hours, state
            now += hours + rng.expovariate(3)

    def rows(self) -> Iterator[str]:
        yield HEADER
        for number, (job, hosts, start, hours, state) in enumerate(self.runs(), 100000):
            began, seconds = FIRST_DAY + datetime.timedelta(seconds=int(3600 * start)), max(1, int(3600 * hours))
            elapsed = f"{seconds // 86400}-{seconds // 3600 % 24:02}:{seconds // 60 % 60:02}:{seconds % 60:02}".removeprefix("0-")
            yield (f"{number}|{job.name}|user{job.user:02}|team{job.user % 5}|main|{state}|{began.isoformat()}|"
                   f"{(began + datetime.timedelta(seconds=seconds)).isoformat()}|{elapsed}|node[{','.join(f'{host + 1:04}' for host in hosts)}]|"
                   f"cpu={112 * job.size},gres/gpu={8 * job.size},node={job.size}")
