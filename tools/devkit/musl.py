"""Microsoft's builds for musl, as in the Alpine images, on Debian's musl."""

import shutil
import subprocess
from pathlib import Path

from . import cache, dotnet

RUNTIMES = {8: "8.0.34", 10: "10.0.12"}
PLATFORM = "linux-musl-x64"
LIBRARY_FOLDER = "netcoredeps"  # for LD_LIBRARY_PATH
# glibc's libstdc++ and libgcc link against these too. Only the first is ever called.
PLACEHOLDERS = """
void __cpu_indicator_init(void) {}
long __cpu_model[2], arc4random, __strftime_l, __libc_single_threaded;
"""


def _add_cxx_libraries(folder: Path) -> None:
    """Debian's own, made to load by a library that takes the name of glibc's loader."""
    folder.mkdir()
    for name in "libstdc++.so.6", "libgcc_s.so.1":
        path = subprocess.check_output(["cc", f"-print-file-name={name}"], text=True).strip()
        shutil.copy(path, folder / name)
    (folder / "placeholders.c").write_text(PLACEHOLDERS)
    cache.run("musl-gcc", "-shared", "-fPIC", "-O2", Path(__file__).with_name("glibc_on_musl.c"),
              folder / "placeholders.c", "-o", folder / "ld-linux-x86-64.so.2")


def framework(version: int) -> Path:
    """All that a self-contained app has beside itself."""
    def fill(folder: Path) -> None:
        dotnet.copy_runtime_pack(PLATFORM, RUNTIMES[version], folder / RUNTIMES[version])
        _add_cxx_libraries(folder / RUNTIMES[version] / LIBRARY_FOLDER)

    return cache.entry(f"musl-{RUNTIMES[version]}", fill) / RUNTIMES[version]


def apphost() -> Path:
    return dotnet.apphost(PLATFORM)
