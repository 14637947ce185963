"""Real servers for real clients. Each listens on loopback only, and keeps its files in `folder`."""

import signal
import socket
from pathlib import Path
from typing import Any

from devkit import cache, dotnet

from .process import TIMEOUT, Process, descendants, status
from .serving import LOOPBACK

# PostgreSQL refuses to run as root. In this namespace root has another number, and the same files.
NOT_ROOT = ("unshare", "--user", "--map-user=1000", "--map-group=1000")


def reserve_port() -> socket.socket:
    """Until it is closed, only a server that asks for this very port can have it."""
    holder = socket.socket()
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind((LOOPBACK, 0))
    return holder


class Server(Process):
    """For programs that cannot pick a free port themselves."""

    READY = ""

    def __init__(self, *command: Any, port_option: str):
        self._holder = reserve_port()
        self.port: int = self._holder.getsockname()[1]
        super().__init__([*command, port_option, self.port], env={"LC_ALL": "C"})

    def wait_until_ready(self) -> None:
        self.expect(lambda: self.READY in self.stdout + self.stderr, "the server to listen")

    def close(self) -> None:
        self._holder.close()
        super().close()


class Postgres(Server):
    """Trusts the user `postgres`. Its Unix socket is in `folder`."""

    READY = "ready to accept connections"

    def __init__(self, folder: Path):
        programs = dotnet.program("postgres", "postgresql=18.6").resolve().parent
        self.folder = folder
        # The name of the user comes from the password file, which need not have this number.
        users = folder / "passwd"
        users.write_text("postgres:x:1000:1000::/:/bin/false\n")
        as_postgres = ("unshare", "--mount", "sh", "-c",
                       'mount --bind "$0" /etc/passwd && exec "$@"', str(users), *NOT_ROOT)
        cache.run(*as_postgres, programs / "initdb", "--no-sync", "--no-locale", "--auth=trust",
                  folder / "data")
        super().__init__(*as_postgres, programs / "postgres", "-D", folder / "data", "-F",
                         "-h", LOOPBACK, "-k", folder, "-c", "dynamic_shared_memory_type=mmap",
                         port_option="-p")

    def running_queries(self) -> int:
        """By the titles of its processes."""
        titles = [Path(f"/proc/{pid}/cmdline").read_text() for pid in descendants(self.pid)]
        return sum(" SELECT" in title for title in titles)

    def close(self) -> None:
        """Killed, it would leave its shared memory behind."""
        self.signal(signal.SIGQUIT)
        try:
            self.wait()
        finally:
            super().close()


class Redis(Server):
    READY = "Ready to accept connections"

    def __init__(self, folder: Path):
        super().__init__(dotnet.program("redis-server", "redis-server=7.2.8"), "--dir", folder,
                         "--save", "", "--bind", LOOPBACK, port_option="--port")

    def pause(self) -> None:
        self.signal(signal.SIGSTOP)
        self.expect(lambda: status(self.pid)["State"][0] == "T", "Redis to stop")

    def resume(self) -> None:
        self.signal(signal.SIGCONT)

    def ask(self, *words: Any) -> str:
        """The first line of the answer."""
        with socket.create_connection((LOOPBACK, self.port), TIMEOUT) as connection:
            connection.sendall(" ".join(map(str, words)).encode() + b"\r\n")
            return connection.makefile().readline().strip()
