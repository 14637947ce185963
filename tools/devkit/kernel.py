"""Debian's kernels, unpacked into the cache for QEMU. Nothing is installed."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import List, Optional

from . import SetupError, cache
from .debian import apt_options, extract


@dataclass(frozen=True)
class Kernel:
    name: str
    packages: str  # a pattern
    override: str  # the variable that may name a vmlinuz instead
    architecture: Optional[str] = None  # if it is not the host's

    def _newest_package(self, options: List[str]) -> str:
        found = shutil.which("apt-cache") and subprocess.run(
            ["apt-cache", *options, "search", "--names-only", f"^linux-image-{self.packages}$"],
            capture_output=True, text=True).stdout
        names: List[str] = re.findall(r"^\S+", found or "", re.M)
        if not names:
            raise SetupError(f"apt knows of no {self.name}. On Debian 12, run 'apt-get update'. "
                             f"Elsewhere, set {self.override} to the vmlinuz of one.")
        return max(names, key=lambda name: list(map(int, re.findall(r"\d+", name))))

    def _download(self, folder: Path) -> None:
        folder.mkdir()
        with tempfile.TemporaryDirectory() as scratch:
            options = apt_options(Path(scratch), self.architecture)
            package = self._newest_package(options)
            print(f"Getting {package}", file=sys.stderr)
            extract(Path(scratch), options, package)
            shutil.copy(next(Path(scratch).glob("boot/vmlinuz-*")), folder / "kernel")

    def image(self) -> Path:
        """What to give to QEMU's -kernel."""
        return Path(os.environ.get(self.override)
                    or cache.entry(self.name, self._download) / "kernel")


OLD = Kernel("linux-6.1", r"6\.1\.0-[0-9]+-cloud-amd64-unsigned", "CLRBPF_TEST_KERNEL")
ARM64 = Kernel("linux-6.1-arm64", r"6\.1\.0-[0-9]+-cloud-arm64-unsigned",
               "CLRBPF_TEST_KERNEL_ARM64", "arm64")
ARM64_16K = Kernel("linux-6.12-arm64-16k", r"6\.12\.[0-9]+\+deb12-arm64-16k-unsigned",
                   "CLRBPF_TEST_KERNEL_ARM64_16K", "arm64")
