"""Namespaces, cgroups and processes. All of it ends with the trial's own PID namespace."""
import contextlib
import fcntl
import os
import struct
import subprocess
import time
from pathlib import Path
from typing import Callable, Mapping, Optional, TypeVar

CGROUPS = Path("/sys/fs/cgroup")
UNIFIED = (CGROUPS / "cgroup.controllers").exists()
HIERARCHIES = [CGROUPS] if UNIFIED else [CGROUPS / "unified", CGROUPS / "cpu", CGROUPS / "blkio"]
T = TypeVar("T")


def run(*command: object, text: str = "") -> str:
    done = subprocess.run(list(map(str, command)), input=text, capture_output=True, text=True, timeout=60)
    if done.returncode != 0:
        raise RuntimeError(f"{' '.join(map(str, command))}: {done.stderr.strip()}")
    return done.stdout


def wait_for(check: Callable[[], Optional[T]], what: str, seconds: float = 60) -> T:
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with contextlib.suppress(OSError):
            if result := check():
                return result
        time.sleep(0.05)
    raise TimeoutError(f"{what} did not come within {seconds:.0f} s")


def remove_cgroups(pattern: str) -> None:
    """Those that still hold a process stay."""
    for hierarchy in HIERARCHIES:
        for group in hierarchy.glob(pattern):
            with contextlib.suppress(OSError):
                group.rmdir()


class Cgroup:
    def __init__(self, name: str) -> None:
        self.folders = [hierarchy / name for hierarchy in HIERARCHIES]
        for folder in self.folders:
            folder.mkdir()

    def join(self) -> None:
        for folder in self.folders:
            (folder / "cgroup.procs").write_text("0")

    def limit_cpu(self, cores: float) -> None:
        quota = int(cores * 100_000)
        (self.folders[0] / "cpu.max" if UNIFIED else self.folders[1] / "cpu.cfs_quota_us").write_text(str(quota))

    def limit_reads(self, device: int, a_second: int) -> None:
        number = f"{os.major(device)}:{os.minor(device)}"
        if UNIFIED:
            (self.folders[0] / "io.max").write_text(f"{number} riops={a_second}")
        else:
            (self.folders[2] / "blkio.throttle.read_iops_device").write_text(f"{number} {a_second}")


def memory_disk(size: int) -> Path:
    """A loop device, which the kernel takes back when this process ends."""
    get_free, configure, autoclear = 0x4C82, 0x4C0A, 4
    backing = os.memfd_create("disk")
    os.write(backing, os.urandom(size))
    control = os.open("/dev/loop-control", os.O_RDWR)
    for _ in range(20):
        path = Path(f"/dev/loop{fcntl.ioctl(control, get_free)}")
        # Another trial may take it first.
        with contextlib.suppress(OSError):
            fcntl.ioctl(os.open(path, os.O_RDWR), configure, struct.pack("=II52xI240x", backing, 0, autoclear))
            return path
    raise RuntimeError("there is no free loop device")


class Node:
    """A machine: its own network, processes, mounts and name."""

    def __init__(self, name: str, scratch: Path, cgroup: Optional[Cgroup] = None) -> None:
        self.name, self.cgroup, self.folder = name, cgroup, scratch / name
        self.folder.mkdir()
        # OpenMP registers itself in /dev/shm by its pid, which the ranks of different nodes share.
        steps = [f"hostname {name}", "mount -t tmpfs none /run", "mount -t tmpfs none /dev/shm", "ip link set lo up"]
        if cgroup:
            steps += [f"mount --bind {cgroup.folders[0]}/{kind}.pressure /proc/pressure/{kind}" for kind in ("cpu", "io", "memory")]
        steps += ["mount -t sysfs none /sys", "echo ready", "exec sleep infinity"]
        self.holder = subprocess.Popen(["unshare", "--net", "--uts", "--pid", "--fork", "--mount-proc", "sh", "-ec", "\n".join(steps)], stdout=subprocess.PIPE)
        if self.holder.stdout is None or not self.holder.stdout.readline():
            raise RuntimeError(f"the namespaces of {name} could not be made")
        self.pid = int(run("pgrep", "-P", self.holder.pid))
        self.enter = ["nsenter", "-t", str(self.pid), "-n", "-u", "-m", "-p", f"--wd={self.folder}"]

    def run(self, *command: object, text: str = "") -> str:
        return run(*self.enter, *command, text=text)

    def ip(self, *lines: str) -> None:
        self.run("ip", "-batch", "-", text="\n".join(lines) + "\n")

    def sysctl(self, **settings: object) -> None:
        self.run("sysctl", "-q", *(f"net.{name.replace('__', '.')}={value}" for name, value in settings.items()))

    def start(self, log: str, *command: object, environment: Mapping[str, str] = {}, counted: bool = False) -> "subprocess.Popen[bytes]":
        """Only what is `counted` is in the cgroup, whose pressure the node shows as its own."""
        with open(self.folder / f"{log}.log", "ab") as output:
            return subprocess.Popen([*self.enter, *map(str, command)], stdin=subprocess.DEVNULL, stdout=output, stderr=output, start_new_session=True,
                                    env={**os.environ, **environment}, preexec_fn=self.cgroup.join if counted and self.cgroup else None)
