"""Debian's Linux 6.1, unpacked into the cache for QEMU. Nothing is installed."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import List

from . import SetupError, cache

PACKAGES = r"^linux-image-6\.1\.0-[0-9]+-cloud-amd64-unsigned$"
OVERRIDE = "CLRBPF_TEST_KERNEL"


def _newest_package() -> str:
    found = shutil.which("apt-cache") and subprocess.run(
        ["apt-cache", "search", "--names-only", PACKAGES], capture_output=True, text=True).stdout
    names: List[str] = re.findall(r"^\S+", found or "", re.M)
    if not names:
        raise SetupError("apt knows of no Debian 6.1 kernel. On Debian 12, run 'apt-get update'. "
                         f"Elsewhere, set {OVERRIDE} to the vmlinuz of one.")
    return max(names, key=lambda name: int(name.split("-")[3]))


def _download(folder: Path) -> None:
    package = _newest_package()
    print(f"Getting {package}", file=sys.stderr)
    folder.mkdir()
    with tempfile.TemporaryDirectory() as scratch:
        cache.run("env", "--chdir", scratch, "apt-get", "download", "-o", "Acquire::Retries=3",
                  package)
        cache.run("dpkg-deb", "--extract", *Path(scratch).glob("*.deb"), scratch)
        shutil.copy(next(Path(scratch).glob("boot/vmlinuz-*")), folder / "kernel")


def debian() -> Path:
    """What to give to QEMU's -kernel."""
    return Path(os.environ.get(OVERRIDE) or cache.entry("linux-6.1", _download) / "kernel")
