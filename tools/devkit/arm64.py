"""
What an x86-64 host needs to build for arm64 and to run the result under QEMU.

    python3 -m devkit.arm64    prints the folder of the libraries to link against
"""

import tempfile
from pathlib import Path

from . import cache, debian, dotnet

RUNTIMES = {**dotnet.RUNTIMES, 8: "8.0.34", 9: "9.0.20"}
PLATFORM = "linux-arm64"
# The cross compiler brings its own libc and libstdc++.
LIBRARIES = ("libbpf-dev", "libcapstone-dev", "libdw-dev", "libelf-dev", "libevent-dev",
             "libjansson-dev", "liblzma-dev", "libbz2-dev", "libncurses-dev", "libsqlite3-dev",
             "libzstd-dev", "linux-libc-dev", "uthash-dev", "zlib1g-dev")
GUEST = ("busybox-static", "libc6", "libgcc-s1", "libstdc++6")


def _unpacked(name: str, *packages: str) -> Path:
    def unpack(folder: Path) -> None:
        with tempfile.TemporaryDirectory() as state:
            debian.extract(folder, debian.apt_options(Path(state), "arm64"), *packages)

    return cache.entry(name, unpack)


def libraries() -> Path:
    return _unpacked("arm64-libraries", *LIBRARIES)


def guest_files() -> Path:
    """A shell, and the libraries that a runtime loads."""
    return _unpacked("arm64-guest", *GUEST)


def framework(version: int) -> Path:
    """All that a self-contained app has beside itself."""
    full = RUNTIMES[version]

    def fill(folder: Path) -> None:
        dotnet.copy_runtime_pack(PLATFORM, full, folder / full)

    return cache.entry(f"arm64-{full}", fill) / full


def apphost() -> Path:
    return dotnet.apphost(PLATFORM)


if __name__ == "__main__":
    print(libraries())
