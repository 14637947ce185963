"""Container images, built with buildah from this machine's packages. Nothing is pulled."""

import shutil
from pathlib import Path
from typing import Any, Union

from devkit import cache

from . import REPOSITORY

SEARCH_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


def debian_root() -> Path:
    return cache.entry("debian-12-root", lambda folder: cache.run(
        "unshare", "--mount", "--pid", "--fork", "debootstrap", "--variant=minbase", "bookworm",
        folder))


class Images:
    def __init__(self, folder: Path):
        self.folder = folder
        self.busybox_root = folder / "busybox"
        (self.busybox_root / "bin").mkdir(parents=True)
        shutil.copy("/bin/busybox", self.busybox_root / "bin")
        cache.run("chroot", self.busybox_root, "/bin/busybox", "--install", "-s", "/bin")

    def _buildah(self, *arguments: Any) -> None:
        """In a mount namespace, so that no mount outlives it."""
        cache.run("unshare", "--mount", "buildah", "--root", self.folder / "store", "--runroot",
                  self.folder / "state", "--storage-driver", "overlay", *arguments)

    def from_folders(self, name: str, *roots: Path, command: str = "sh") -> None:
        self._buildah("from", "--name", "work", "scratch")
        for root in roots:
            self._buildah("add", "work", root, "/")
        self._buildah("config", "--cmd", command, "--env", f"PATH={SEARCH_PATH}", "work")
        self._buildah("commit", "--rm", "work", name)

    def from_dockerfile(self, name: str) -> None:
        """The project's, on stand-ins for the two images that it starts from."""
        dockerfile = REPOSITORY / "packaging/docker/Dockerfile"
        build, final = (line.split()[1] for line in dockerfile.read_text().splitlines()
                        if line.startswith("FROM "))
        self.from_folders(build, debian_root())
        self.from_folders(final, self.busybox_root)
        self._buildah("build", "--pull-never", "--isolation", "chroot", "--ignorefile",
                      f"{dockerfile}.dockerignore", "-f", dockerfile, "-t", name, REPOSITORY)

    def from_archive(self, name: str, archive: Union[str, Path]) -> None:
        self._buildah("from", "--name", "work", f"docker-archive:{archive}")
        self._buildah("commit", "--rm", "work", name)

    def save(self, name: str, archive: Path) -> Path:
        self._buildah("push", name, f"docker-archive:{archive}:{name}")
        return archive
