"""What a container runtime does, with util-linux alone: an overlay root and new namespaces."""

import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any, List, Sequence, Union

from devkit import dotnet

from . import workload
from .enter_chiseled import APP_UID


class Image:
    """A lower layer with an app and its runtime in /app. /usr is the host's, read-only."""

    enter: Sequence[Any] = [Path(__file__).with_name("enter-container")]

    def __init__(self, folder: Path, source: Union[str, Path], version: dotnet.Version, name: str,
                 single_file: bool = False):
        self.name = name
        self.folder = folder
        self.root = folder / "image"
        command = workload.install(self.root / "app", source, version, name,
                                   single_file=single_file, private_runtime=True)
        self.entry_point = ["/" / path.relative_to(self.root) for path in command]

    def command(self) -> List[Any]:
        """Runs the app as PID 1 on a new overlay of this image."""
        layer = tempfile.mkdtemp(prefix="layer-", dir=self.folder)
        return ["unshare", "--mount", "--pid", "--uts", "--ipc", "--fork", "--kill-child",
                *self.enter, self.root, layer, *self.entry_point]


class ChiseledImage(Image):
    """Only the app, its runtime and their libraries: read-only, with no shell, /tmp or root."""

    enter = [sys.executable, "-I", Path(__file__).with_name("enter_chiseled.py")]

    def __init__(self, folder: Path, source: Union[str, Path], version: dotnet.Version, name: str):
        super().__init__(folder, source, version, name)
        for path in "proc", "dev", "sys", "etc", "usr/lib":
            (self.root / path).mkdir(parents=True)
        (self.root / "etc/passwd").write_text(f"app:x:{APP_UID}:{APP_UID}::/home/app:/bin/false\n")
        runtime = (self.root / "app/dotnet").rename(self.root / "usr/lib/dotnet")
        self.entry_point[0] = Path("/usr/lib/dotnet/dotnet")
        needs = subprocess.check_output(
            ["ldd", runtime / "dotnet", *runtime.glob("shared/*/*/libcoreclr.so")], text=True)
        for library in re.findall(r"\s/(\S+) \(0x", needs):
            (self.root / library).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(f"/{library}", self.root / library)
