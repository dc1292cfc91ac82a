"""Plays a folder of an incident's files to `walkdown serve --replay` in time order: its metrics by remote write,
its logs by OTLP and its sFlow by UDP. The inventory is posted at the start, and the job's record when it starts
and ends. A shipper knows when it read each line and a file does not, so that is worked out here."""
import collections
import gzip
import json
import math
import re
import struct
import urllib.parse
from datetime import datetime, timezone

from serving import labels_bytes, otlp_logs, series_bytes
from support import eventually

TICK = 5
START_UP = 30  # From the start of a job to that of its progress bar.
PROMPT = re.compile(r"^(?:\w+@([\w.-]+):\S*|\[\w+@([\w.-]+) \S+\])[$#] (.*)$", re.M)
METRICS = ("metrics.jsonl", "metrics.json", "metrics.txt", "prometheus.json", "tsdb-dump.txt")


def read_series(path):
    text = path.read_text()
    if path.suffix == ".jsonl":
        return [(one["metric"], zip(one["timestamps"], one["values"])) for one in map(json.loads, text.splitlines())]
    if path.suffix == ".json":
        return [(one["metric"], [(round(time * 1000), value) for time, value in one["values"]]) for one in json.loads(text)["data"]["result"]]
    series = collections.defaultdict(list)
    for line in text.splitlines():
        if not line.startswith("#"):
            labels, value, stamp = line.rsplit(" ", 2)
            series[labels].append((round(float(stamp) * (1000 if float(stamp) < 1e11 else 1)), value))
    return [({"__name__": labels.partition("{")[0], **dict(re.findall(r'(\w+)="([^"]*)"', labels))}, samples) for labels, samples in series.items()]


def read_datagrams(data):
    order = "<" if data[0] == 0xD4 else ">"
    at = 24
    while at < len(data):
        seconds, microseconds, size, _ = struct.unpack_from(order + "4I", data, at)
        yield seconds + microseconds / 1e6, data[at + 16 + 42:at + 16 + size]
        at += 16 + size


def short(name):
    return name.split(":")[0] if name[0].isdigit() else re.split("[.:]", name)[0]


class Replay:
    def __init__(self, folder):
        self.folder = folder
        self.samples = collections.defaultdict(list)
        self.lines, self.datagrams, self.files = [], [], []
        self.ahead, self.boots = collections.defaultdict(float), {}
        paths = sorted(path for path in folder.rglob("*") if path.is_file())
        self.read_metrics(next(path for path in paths if path.name in METRICS))
        # A job starts within a few minutes of its samples, so its record shows the site's zone.
        self.zone, self.job_start = 0, self.start
        for record in (path for path in paths if path.name == "job.txt"):
            written = self.date(re.search(r"StartTime=(\S+)", record.read_text())[1], None)
            self.zone = round((written - self.start) / 900) * 900
            self.job_start = written - self.zone
        for path in paths:
            if path.name not in METRICS:
                self.read_file(path)

    def read_metrics(self, path):
        series = [(labels, [(time, float(value)) for time, value in samples if value is not None]) for labels, samples in read_series(path)]
        names = {short(labels["instance"]): short(labels["nodename"]) for labels, _ in series if "nodename" in labels}
        self.hosts = set(names.values()) | {short(labels[key]) for labels, _ in series for key in ("Hostname", "hostname") if key in labels}
        for labels, samples in series:
            key = labels_bytes(labels)
            for time, value in samples:
                self.samples[time // 1000 // TICK * TICK].append(series_bytes(key, value, time))
            host = names.get(short(labels.get("instance", "-")))
            if samples and labels["__name__"] == "node_time_seconds":
                self.ahead[host] = round(samples[0][1] - samples[0][0] / 1000)
            if samples and labels["__name__"] == "node_boot_time_seconds":
                self.boots[host] = samples[-1][1]
        self.start, self.end = min(self.samples), max(self.samples)

    def read_file(self, path):
        name, data = str(path.relative_to(self.folder)), path.read_bytes()
        if path.suffix == ".pcap":
            self.datagrams += read_datagrams(data)
            return
        text = (gzip.decompress(data) if path.suffix == ".gz" else data).decode()
        host = max((host for host in self.hosts if host in name), key=len, default="")
        if path.name.endswith("lldp.json"):
            host = path.name.removesuffix("lldp.json").rstrip("_") or path.parent.name
        if path.name == "job.txt":
            self.read_job(text)
        elif path.name.endswith(("kernel.log", "dmesg.txt")):
            self.read_log(host, "/var/log/" + name, text)
        elif path.name.startswith("slurm-") or "inspector" in name:
            self.read_log(host, name.removesuffix(".gz"), text)
        elif prompts := list(PROMPT.finditer(text)):
            inventory = ""
            for prompt, following in zip(prompts, prompts[1:] + [None]):
                section = text[prompt.start():following and following.start()]
                if re.match("dmesg|journalctl", prompt[3]):
                    self.read_log(short(prompt[1] or prompt[2]), "/var/log/kern.log", section.partition("\n")[2])
                elif not re.match("nvidia-smi nvlink|ethtool -m", prompt[3]):
                    inventory += section
            self.files.append((self.start, name, "", inventory))
        elif not re.search("nvlink|optic|notes", path.name):
            # Counters and light levels were saved at the end, and would give the answer away.
            self.files.append((self.start, name, host, text))

    def read_job(self, text):
        start, end = (self.date(re.search(rf"{key}Time=(\S+)", text)[1], None) for key in ("Start", "End"))
        self.files.append((start, "job.txt", "", re.sub(r"JobState=\w+", "JobState=RUNNING", text)))
        if "JobState=RUNNING" not in text:
            self.files.append((end, "job.txt", "", text))

    def date(self, line, host):
        """On its writer's clock."""
        year = datetime.fromtimestamp(self.start, timezone.utc).year
        if found := re.search(r'"dump_timestamp_us":(\d+)', line):
            return int(found[1]) / 1e6
        if found := re.search(r"(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d:\d\d)(?:[.,]\d+)?([-+]\d\d:?\d\d)?", line):
            return datetime.fromisoformat(f"{found[1]}T{found[2]}{found[3] or 'Z'}").timestamp() - (0 if found[3] else self.zone)
        if found := re.search(r"([A-Z][a-z]{2}) +(\d+) (\d\d:\d\d:\d\d)( \d{4})?", line):
            return datetime.strptime(f"{found[1]} {found[2]} {found[3]}{found[4] or f' {year}'} +0000", "%b %d %X %Y %z").timestamp() - self.zone
        if found := re.search(r"\[[EWI](\d\d?)(\d\d) (\d\d:\d\d:\d\d)", line):
            return datetime.strptime(f"{found[1]} {found[2]} {found[3]} {year} +0000", "%m %d %X %Y %z").timestamp() - self.zone
        if found := re.search(r"\d+/\d+ \[(?:(\d+):)?(\d+):(\d+)<", line):
            return self.job_start + START_UP + 3600 * int(found[1] or 0) + 60 * int(found[2]) + int(found[3]) + self.ahead[host]
        if (found := re.match(r"\[ *(\d+\.\d+)\]", line)) and host in self.boots:
            return self.boots[host] + float(found[1])
        return None

    def read_log(self, host, name, text):
        lines = text.removesuffix("\n").split("\n") if text else []
        members = re.findall(r"([\w.-]+):\d+:\d+ \[.* rank (\d+) nranks (\d+) ", text) if "NCCL INFO" in text else []
        world = max((int(size) for _, _, size in members), default=0)
        ranks = {rank: short(member) for member, rank, size in members if int(size) == world}
        times = []
        for line in lines:
            named = re.search(r"([\w.-]+):\d+:\d+ \[\d+\]| ON ([\w.-]+) CANCELLED", line)
            rank = re.search(r"\[rank(\d+)\]", line)
            writer = host or (named and short(named[1] or named[2])) or ranks.get(rank[1] if rank else str(len(ranks) - 1))
            written = self.date(line, writer)
            times.append(written and written - self.ahead[writer])
        # A file is read in order, so a line without a date comes with the one before it. The first come with the next.
        time = next((time for time in times if time), self.start)
        for line, dated in zip(lines, times):
            time = max(time, dated or time)
            self.lines.append((time, host, name, line, time))

    def by_tick(self, timed):
        ticks = collections.defaultdict(list)
        for time, *rest in sorted(timed, key=lambda one: one[0]):
            ticks[min(max(math.ceil(time / TICK) * TICK, self.start), self.end)].append(rest)
        return ticks

    def play(self, server):
        lines, datagrams, files = map(self.by_tick, (self.lines, self.datagrams, self.files))
        clock, sent = labels_bytes({"__name__": "replay_clock"}), 0
        for tick in range(self.start, self.end + 2 * TICK, TICK):
            server.write(self.samples.get(tick - TICK, []) + [series_bytes(clock, 1, tick * 1000)])
            for name, host, text in files[tick]:
                server.ask("/api/v1/files?" + urllib.parse.urlencode({"name": name, "host": host}), text.encode())
            logs = collections.defaultdict(list)
            for host, name, line, written in lines[tick]:
                # An earlier attempt's lines were read when it ran.
                logs[host, name].append(((written if written < self.start - 60 else tick) + self.ahead[host], line))
            if logs:
                server.ask("/v1/logs", otlp_logs(logs), Content_Type="application/json")
            for datagram, in datagrams[tick]:
                server.datagram(datagram)
                sent += 1
            if datagrams[tick]:
                eventually(lambda: server.metric("walkdown_udp_datagrams_total") >= sent, "a datagram was lost", pause=0.001)
