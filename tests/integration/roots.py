"""Roots that hold one glibc and nothing else, in which a package's walkdown runs.

    roots.py TARBALL FOLDER    scores it in each root, on the acceptance cases in FOLDER"""
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from support import run

SOURCE = Path(__file__).parents[2]
# conda-forge takes these two from RHEL's rebuilds.
SYSROOTS = {version: SOURCE / f"build/glibc-{version}/x86_64-conda-linux-gnu/sysroot" for version in ("2.28", "2.34")}
DEBIANS = {"debian-12": ("x86_64", Path("/")), "arm64": ("aarch64", SOURCE / "build/arm64-root")}
AARCH64 = r":arm64:M::\x7fELF\x02\x01\x01\x00\x00\x00\x00\x00\x00\x00\x00\x00\x02\x00\xb7\x00:\xff\xff\xff\xff\xff\xff\xff\x00\xff\xff\xff\xff\xff\xff\xff\xff\xfe\xff\xff\xff:{}:F"


def kinds_for(tarball):
    return ["arm64", "arm64-bare"] if "aarch64" in str(tarball) else [*SYSROOTS, "debian-12"]


class Root:
    """`environment` has a `walkdown` on its PATH that enters the root. The temporary folder is the same inside."""

    def __init__(self, folder, kind, tarball, *shared):
        self.kind, self.path = kind, folder / "root"
        self.prefix = self.path / "opt/any folder"
        self.prefix.mkdir(parents=True)
        run("tar", "-xf", tarball, "--strip-components=1", "-C", self.prefix)
        self.add_glibc()
        (self.path / "etc").mkdir()
        (self.path / "etc/nsswitch.conf").write_text("hosts: files site\npasswd: files sss\n")
        steps = []
        for place in ("/proc", "/dev", "/sys", "/usr/share/zoneinfo", tempfile.gettempdir(), *shared):
            inside = self.path / str(place).lstrip("/")
            inside.mkdir(parents=True, exist_ok=True)
            steps.append(shlex.join(["mount", "--bind" if place == tempfile.gettempdir() else "--rbind", str(place), str(inside)]))
        namespaces = "--mount"
        if kind.startswith("arm64"):
            # A user namespace has a binfmt_misc of its own from Linux 6.7, so the machine's stays as it is.
            namespaces += " --map-root-user"
            (folder / "binfmt").mkdir()
            steps += [f"mount -t binfmt_misc none {folder}/binfmt", f"printf %s {shlex.quote(AARCH64.format(shutil.which('qemu-aarch64-static')))} >{folder}/binfmt/register"]
        steps.append(f"""exec unshare --root={self.path} --wd="$([ -d "{self.path}$PWD" ] && pwd || echo /)" '/opt/any folder/bin/walkdown' "$@" """)
        self.walkdown = folder / "bin/walkdown"
        self.walkdown.parent.mkdir()
        self.walkdown.write_text(f"""#!/bin/bash\nexec unshare {namespaces} bash -c {shlex.quote(" && ".join(steps))} - "$@"\n""")
        self.walkdown.chmod(0o755)
        self.environment = {**os.environ, "PATH": f"{self.walkdown.parent}:{os.environ['PATH']}"}

    def add_glibc(self):
        if self.kind in SYSROOTS:
            self.libraries = self.path / "usr/lib64"
            shutil.copytree(SYSROOTS[self.kind] / "lib64", self.libraries, symlinks=True, ignore=shutil.ignore_patterns("*.a", "gconv"))
            (self.path / "lib64").symlink_to("usr/lib64")
        elif self.kind in DEBIANS:
            machine, system = DEBIANS[self.kind]
            self.libraries = self.path / f"lib/{machine}-linux-gnu"
            self.libraries.mkdir(parents=True)
            for name in ("ld-linux*", "libc.so.6", "libm.so.6", "libresolv.so.2", "libgcc_s.so.1", "libstdc++.so.6", "libdl.so.2", "libpthread.so.0"):
                shutil.copy(next(found for lib in ("lib", "usr/lib") for found in (system / lib / self.libraries.name).glob(name)), self.libraries)
            loader = next(self.libraries.glob("ld-linux*"))
            (self.path / "lib64").mkdir()
            shutil.copy(loader, self.path / ("lib64" if machine == "x86_64" else "lib"))
        else:
            self.libraries = self.path / "usr/lib64"
            self.libraries.mkdir(parents=True)

    def compile(self, source, out, *flags):
        """As a vendor would: against this root's glibc, with the C++ runtime linked in."""
        compiler = ["aarch64-linux-gnu-g++" if self.kind.startswith("arm64") else "g++"]
        if self.kind in SYSROOTS:
            compiler = [SOURCE / "build/glibc-2.28/bin/x86_64-conda-linux-gnu-g++", f"--sysroot={SYSROOTS[self.kind]}"]
        run(*compiler, "-std=c++23", "-w", f"-I{SOURCE}/src", f"-I{SOURCE}/tests", "-static-libstdc++", "-static-libgcc", source, "-o", out, *flags)


def score(tarball, cases):
    failed = []
    for kind in kinds_for(tarball):
        with tempfile.TemporaryDirectory() as folder:
            root = Root(Path(folder), kind, tarball, cases)
            print(f"In the root {kind}:", flush=True)
            failed += [suite for suite in ("incidents", "rough", "captures", "field", "months") if subprocess.call([cases / "score", suite, root.walkdown])]
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(score(sys.argv[1], Path(sys.argv[2]).resolve()))
