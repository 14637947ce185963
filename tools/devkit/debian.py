"""Servers from the distribution's packages, unpacked: installing one would start it."""

import subprocess
from pathlib import Path

from . import cache


def unpacked(*programs: str) -> Path:
    """A folder with each program, from the package of its name unless an earlier one had it."""
    def unpack(folder: Path) -> None:
        folder.mkdir()
        if not subprocess.run(["apt-cache", "show", programs[0]], capture_output=True).stdout:
            cache.run("apt-get", "update")
        for package in programs:
            if not (folder / "usr/bin" / package).exists():
                cache.run("env", "-C", folder, "apt-get", "-o", "Acquire::Retries=3", "download",
                          package)
                cache.run("dpkg-deb", "--extract", next(folder.glob(f"{package}_*.deb")), folder)

    return cache.entry(programs[0], unpack) / "usr/bin"
