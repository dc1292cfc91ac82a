"""Wears a server down on loopback. The exit status is 1 if it lost or let in what it should not have.

    endurance.py [overload] [kills] [soak]
"""
import contextlib
import gzip
import http.client
import json
import os
import random
import signal
import socket
import struct
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path

from reading_back import UNTHINNED, samples_of

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/integration"))
from serving import Serve, field, labels_bytes, otlp_logs, series_bytes, snappy, varint  # noqa: E402

KILLS, SOAK_MINUTES, SOAK_HOSTS = 100, 30, 100


def mebibytes(server: Serve, key: str) -> float:
    return int(Path(f"/proc/{server.process.pid}/status").read_text().split(key + ":")[1].split()[0]) / 1024


def power(host: str, gpu: int, stamp: int) -> bytes:
    return bytes(series_bytes(labels_bytes({"__name__": "DCGM_FI_DEV_POWER_USAGE", "Hostname": host, "gpu": str(gpu)}), 600 + stamp % 7, stamp))


def posting(expected: int, path: str, body: bytes, **headers: str) -> Callable[[Serve], str]:
    def post(server: Serve) -> str:
        status, answer, _ = server.call(path, body, **headers)
        if status != expected:
            sys.exit(f"{path} answered {status} {answer[:300]!r}")
        return f"{status} {json.loads(answer)['error'] if status >= 300 else ''}"
    return post


def slow_clients(server: Serve) -> str:
    host, port = server.address.split(":")
    with contextlib.ExitStack() as stack:
        clients = [stack.enter_context(socket.create_connection((host, int(port)), timeout=60)) for _ in range(500)]
        for client in clients:
            client.sendall(b"POST /api/v1/write HTTP/1.1\r\nHost: 127.0.0.1\r\n")
        began = time.monotonic()
        server.write([power("n1", 0, int(time.time() * 1000))])
        took = time.monotonic() - began
        for client in clients:
            client.recv(4096)
    return f"all were closed, and a write beside them took {took * 1e3:.0f} ms"


def invented_agents(server: Serve) -> str:
    for number in range(50_000):
        server.datagram(struct.pack(">7I", 5, 1, 0x0A000000 + number, 0, 1, 1, 0))
        if number % 1000 == 0:
            time.sleep(0.01)
    time.sleep(1)
    unread = server.metric("walkdown_udp_datagrams_not_read_total")
    if not unread:
        sys.exit("every invented agent was let in")
    return f"{unread:.0f} were counted and not read"


def overload(scratch: Path) -> None:
    gibibyte, as_json = gzip.compress(bytes(64 << 20)) * 16, "application/json"
    line = gzip.compress(b"x" * (64 << 20)) * 48
    nested = b"x"
    for _ in range(2000):
        nested = field(5, field(1, nested))
    archives = b"x"
    for _ in range(50):
        archives = gzip.compress(archives)
    labels = labels_bytes({"__name__": "DCGM_FI_DEV_GPU_TEMP", **{f"l{number}": "x" for number in range(500_000)}})
    cases = {
        "A gibibyte of zeros, gzipped": posting(413, "/v1/logs", gibibyte, Content_Encoding="gzip"),
        "Snappy that claims 4 GiB": posting(413, "/api/v1/write", varint(2**32 - 1) + b"\0x"),
        "JSON a million deep": posting(400, "/v1/logs", b"[" * 10**6 + b"]" * 10**6, Content_Type=as_json),
        "Protobuf 4,000 deep": posting(200, "/v1/logs", field(1, field(2, field(2, field(5, nested)))), Content_Type="application/x-protobuf"),
        "Archives 50 deep": posting(400, "/api/v1/files?host=n1&name=x", archives),
        "A line of 3 GiB, as a posted file": posting(413, "/api/v1/files?host=n1&name=x", line),
        "A line of 3 GiB, as an upload": posting(400, "/api/v1/evidence", line),
        "A series with 500,000 labels": posting(400, "/api/v1/write", snappy(series_bytes(labels, 1, int(time.time() * 1000)))),
        "500 clients that never finish their headers": slow_clients,
        "50,000 invented sFlow agents": invented_agents}
    for number, (name, case) in enumerate(cases.items()):
        server = Serve(scratch / str(number))
        try:
            began = time.monotonic()
            answer = case(server)
            print(f"{name}: {time.monotonic() - began:.2f} s, {mebibytes(server, 'VmHWM'):.0f} MiB at most: {answer}", flush=True)
            server.ask("/healthz")
        finally:
            server.stop()


def kills(scratch: Path) -> None:
    """A third of the kills come while it writes, a third while it seals for a clean stop, and a third while it starts."""
    server, chance = Serve(scratch / "server"), random.Random()
    first = int(time.time() - 3 * 86400) * 1000
    samples: list[int] = []
    lines: list[str] = []
    stamp = first

    def end(stop_first: bool) -> None:
        if stop_first:
            server.process.send_signal(signal.SIGTERM)
            time.sleep(chance.uniform(0, 0.15))
        server.process.kill()

    for number in range(KILLS):
        killer = threading.Timer(chance.uniform(0.02, 0.3), end, [number % 3 != 0])
        killer.start()
        with contextlib.suppress(OSError, AssertionError, http.client.HTTPException):
            while True:
                stamp += 3000
                server.write([power(f"n{host}", gpu, stamp) for host in range(4) for gpu in range(8)])
                samples.append(stamp)
                server.ask("/v1/logs", otlp_logs({("n0", f"{number}.log"): [(stamp / 1000, f"line {stamp}")]}), Content_Type="application/json")
                lines.append(f"line {stamp}")
        killer.join()
        server.stop()
        if number % 3 == 2:
            starting = subprocess.Popen(server.process.args, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
            time.sleep(chance.uniform(0, 0.1))
            starting.kill()
            starting.wait()
        server.start()
    try:
        # A write whose answer was cut off may be there too, so only unbroken runs of acknowledged times are counted.
        runs: list[list[int]] = []
        for one in samples:
            if not runs or one != runs[-1][-1] + 3000 or len(runs[-1]) == UNTHINNED:
                runs.append([])
            runs[-1].append(one)
        kept = sum(samples_of(server.url, f"n{host}", run[0] // 1000 - 1, run[-1] // 1000 + 1) for run in runs for host in range(4))
        stored = {line["text"] for number in range(KILLS)
                  for line in server.ask(f"/api/v1/logs?limit=10000&path=logs/n0/{number}.log&from={first // 1000}")["lines"]}
    finally:
        server.stop()
    print(f"{KILLS} kills: {kept:,} of {32 * len(samples):,} acknowledged samples are there, and {len(stored & set(lines)):,} of {len(lines):,} log lines")
    if kept != 32 * len(samples) or not stored >= set(lines):
        sys.exit(f"something was lost\n{server.log()[-2000:]}")


def soak(scratch: Path) -> None:
    server = Serve(scratch / "server")
    seconds, ports = str(60 * SOAK_MINUTES), [address.rsplit(":", 1)[1] for address in (server.address, server.bound["sflow"])]
    senders = [subprocess.Popen(["walkdown_peer_load", kind, port, str(SOAK_HOSTS), seconds, "0"]) for kind, port in zip(("live", "sflow"), ports)]
    try:
        for minute in range(5, SOAK_MINUTES + 1, 5):
            seen = []
            for _ in range(60):
                time.sleep(5)
                server.ask("/api/v1/fleet")
                seen.append((mebibytes(server, "VmRSS"), len(os.listdir(f"/proc/{server.process.pid}/fd"))))
            print(f"to minute {minute}: {min(seen)[0]:.0f} to {max(seen)[0]:.0f} MiB, at most {max(files for _, files in seen)} descriptors,",
                  f"{server.metric('walkdown_series'):.0f} series, {len(server.incidents())} incidents", flush=True)
        if any(sender.wait() for sender in senders):
            sys.exit("a write was refused")
        print(f"{server.metric('walkdown_samples_stored_total'):.0f} samples stored, {server.metric('walkdown_sflow_samples_total'):.0f} sFlow samples read")
    finally:
        for sender in senders:
            sender.kill()
        server.stop()


if __name__ == "__main__":
    PARTS = {part.__name__: part for part in (overload, kills, soak)}
    for chosen in sys.argv[1:] or PARTS:
        with tempfile.TemporaryDirectory() as temporary:
            PARTS[chosen](Path(temporary))
