"""
The distribution's packages, unpacked: installing a server would start it, and installing another
architecture's libraries would change the host.
"""

import subprocess
import tempfile
from pathlib import Path
from typing import List, Optional

from . import cache


def apt_options(state: Path, architecture: Optional[str]) -> List[str]:
    """For another architecture than the host's, this fetches its lists into `state`."""
    options = ["-oAcquire::Retries=3"]
    if architecture:
        (state / "lists/partial").mkdir(parents=True)
        options += [f"-oAPT::Architecture={architecture}", f"-oAPT::Architectures={architecture}",
                    f"-oDir::State={state}", f"-oDir::Cache={state}",
                    "-oDir::State::status=/dev/null"]
        cache.run("apt-get", *options, "update")
    return options


def extract(folder: Path, options: List[str], *packages: str) -> None:
    """Without their dependencies."""
    with tempfile.TemporaryDirectory() as downloads:
        cache.run("env", "--chdir", downloads, "apt-get", *options, "download", *packages)
        for archive in Path(downloads).glob("*.deb"):
            cache.run("dpkg-deb", "--extract", archive, folder)


def unpacked(*programs: str) -> Path:
    """A folder with each program, from the package of its name unless an earlier one had it."""
    def unpack(folder: Path) -> None:
        folder.mkdir()
        if not subprocess.run(["apt-cache", "show", programs[0]], capture_output=True).stdout:
            cache.run("apt-get", "update")
        for package in programs:
            if not (folder / "usr/bin" / package).exists():
                extract(folder, apt_options(folder, None), package)

    return cache.entry(programs[0], unpack) / "usr/bin"
