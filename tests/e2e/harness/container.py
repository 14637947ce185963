"""What a container runtime does, with util-linux alone: an overlay root and new namespaces."""

import tempfile
from pathlib import Path
from typing import Any, List, Union

from devkit import dotnet

from . import workload


class Image:
    """A lower layer with an app and its runtime in /app. /usr is the host's, read-only."""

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
                Path(__file__).with_name("enter-container"), self.root, layer, *self.entry_point]
