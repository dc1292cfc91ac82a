"""One rank of a data-parallel job on Gloo: job.py DISK

A step reads its batch, prepares it on the CPU, waits as if for a GPU, and all-reduces its gradients over many
connections. The rank logs its steps as Megatron does and its collectives as NCCL Inspector does, and dumps PyTorch's
flight recorder when it makes no progress. It knows of no fault but its own bug, which the file `hang` sets off."""
import collections
import datetime
import hashlib
import json
import mmap
import os
import socket
import sys
import threading
import time
from pathlib import Path
from typing import TextIO

import torch
import torch.distributed as dist

RANK, RANKS = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
CHANNELS, GRADIENT_BYTES, READS, COMPUTE_SECONDS, WATCHDOG_SECONDS = 8, 512 << 10, 32, 0.6, 8


class Gpu(threading.Thread):
    """Sets the fake NVML's readings from what the rank did in the last two seconds. Waiting in a collective is busy, at idle power."""

    def __init__(self) -> None:
        super().__init__(daemon=True)
        self.phases = collections.deque([(time.monotonic(), "idle")], maxlen=64)
        self.progress = time.monotonic()

    def enter(self, phase: str) -> None:
        self.phases.append((time.monotonic(), phase))

    def share(self, wanted: str, window: float = 2) -> float:
        now, phases = time.monotonic(), list(self.phases)
        ends = [start for start, _ in phases[1:]] + [now]
        return sum(max(end - max(start, now - window), 0) for (start, phase), end in zip(phases, ends) if phase == wanted) / window

    def run(self) -> None:
        dumped = 0.0
        while True:
            computing, waiting = self.share("compute"), self.share("collective")
            Path("gpus~").write_text(f"gpus 1\nserial {RANK}\npid {os.getpid()}\nutilisation {100 * (computing + waiting):.0f}\nwatts {90 + 610 * computing:.0f}\n")
            Path("gpus~").rename("gpus")
            if time.monotonic() - self.progress > WATCHDOG_SECONDS and dumped != self.progress:
                dumped = self.progress
                Path(f"{os.environ['TORCH_FR_DUMP_TEMP_FILE']}{RANK}").write_bytes(torch._C._distributed_c10d._dump_fr_trace(True, False, False))
            time.sleep(0.5)


def log_collective(log: TextIO, step: int, seconds: float) -> None:
    print(json.dumps({"header": {"id": "0x1", "rank": RANK, "n_ranks": RANKS, "nnodes": RANKS},
                      "metadata": {"dump_timestamp_us": int(time.time() * 1e6), "hostname": socket.gethostname(), "pid": os.getpid()},
                      "coll_perf": {"coll": "AllReduce", "coll_sn": step, "coll_msg_size_bytes": GRADIENT_BYTES, "coll_exec_time_us": int(seconds * 1e6)}}),
          file=log, flush=True)


def train(disk: int, log: TextIO) -> None:
    patience = datetime.timedelta(minutes=10)
    dist.init_process_group("gloo", timeout=patience)
    channels = [dist.new_group(timeout=patience) for _ in range(CHANNELS)]
    gradients = torch.zeros(GRADIENT_BYTES // 4).chunk(CHANNELS)
    batch, gpu = mmap.mmap(-1, 64 << 10), Gpu()
    gpu.start()
    for step in range(1, 10_000):
        began = time.monotonic()
        gpu.enter("idle")
        for block in range(READS):
            os.preadv(disk, [batch], block * len(batch))
        hashlib.pbkdf2_hmac("sha256", batch[:64], b"", 20_000)
        gpu.enter("compute")
        time.sleep(COMPUTE_SECONDS)
        if Path("hang").exists():
            gpu.enter("idle")
            threading.Event().wait()
        gpu.enter("collective")
        entered = time.monotonic()
        dist.all_reduce(torch.zeros(1))
        for work in [dist.all_reduce(part, group=channel, async_op=True) for part, channel in zip(gradients, channels)]:
            work.wait()
        gpu.progress = time.monotonic()
        log_collective(log, step, gpu.progress - entered)
        if RANK == RANKS - 1:
            print(f" [{datetime.datetime.now()}] iteration {step:8}/   10000 | elapsed time per iteration (ms): {1e3 * (gpu.progress - began):.1f} |", flush=True)


if __name__ == "__main__":
    with open(os.environ["WALKDOWN_LOG"], "w") as timings:
        train(os.open(sys.argv[1], os.O_RDONLY | os.O_DIRECT), timings)
