"""Debian's Linux 6.1, unpacked into the cache for QEMU. Nothing is installed."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import List, Optional

from . import SetupError, cache
from .debian import apt_options, extract

PACKAGES = r"^linux-image-6\.1\.0-[0-9]+-cloud-{}-unsigned$"
OVERRIDE = "CLRBPF_TEST_KERNEL"


def _override(architecture: Optional[str]) -> str:
    return f"{OVERRIDE}_{architecture.upper()}" if architecture else OVERRIDE


def _newest_package(architecture: Optional[str], options: List[str]) -> str:
    found = shutil.which("apt-cache") and subprocess.run(
        ["apt-cache", *options, "search", "--names-only", PACKAGES.format(architecture or "amd64")],
        capture_output=True, text=True).stdout
    names: List[str] = re.findall(r"^\S+", found or "", re.M)
    if not names:
        raise SetupError("apt knows of no Debian 6.1 kernel. On Debian 12, run 'apt-get update'. "
                         f"Elsewhere, set {_override(architecture)} to the vmlinuz of one.")
    return max(names, key=lambda name: int(name.split("-")[3]))


def _download(architecture: Optional[str], folder: Path) -> None:
    folder.mkdir()
    with tempfile.TemporaryDirectory() as scratch:
        options = apt_options(Path(scratch), architecture)
        package = _newest_package(architecture, options)
        print(f"Getting {package}", file=sys.stderr)
        extract(Path(scratch), options, package)
        shutil.copy(next(Path(scratch).glob("boot/vmlinuz-*")), folder / "kernel")


def debian(architecture: Optional[str] = None) -> Path:
    """What to give to QEMU's -kernel. `architecture` is Debian's name for one that is not x86."""
    name = f"linux-6.1-{architecture}" if architecture else "linux-6.1"
    return Path(os.environ.get(_override(architecture))
                or cache.entry(name, partial(_download, architecture)) / "kernel")
