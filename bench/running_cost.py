"""What a process that still runs has cost so far."""
import os
import time
from pathlib import Path


def cpu_seconds(pid: int) -> float:
    """With that of the commands that it ran. Its own is in nanoseconds, and theirs in ticks."""
    of_commands = sum(map(int, Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()[13:15])) / os.sysconf("SC_CLK_TCK")
    return time.clock_gettime(~pid << 3 | 2) + of_commands  # clock_getcpuclockid, which Python lacks.


def mebibytes(pid: int, key: str = "VmHWM") -> float:
    return int(Path(f"/proc/{pid}/status").read_text().split(key + ":")[1].split()[0]) / 1024
