"""A cache outside the checkout, which several processes may fill at once."""

import fcntl
import os
import shutil
import subprocess
from pathlib import Path
from typing import Callable, Mapping, Optional, Sequence, Union

from . import SetupError

ROOT = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "clrbpf"


def entry(name: str, fill: Callable[[Path], None]) -> Path:
    """The folder `name`. The first caller fills it, in place, while the others wait."""
    folder = ROOT / name
    complete = folder / ".complete"
    if complete.exists():
        return folder
    folder.parent.mkdir(parents=True, exist_ok=True)
    with open(f"{folder}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not complete.exists():
            shutil.rmtree(folder, ignore_errors=True)
            fill(folder)
            complete.touch()
    return folder


def run(*command: Union[str, Path], env: Optional[Mapping[str, str]] = None) -> None:
    """Runs one step of filling an entry, in silence unless it fails."""
    words: Sequence[str] = [str(word) for word in command]
    done = subprocess.run(words, env={**os.environ, **(env or {})}, stdin=subprocess.DEVNULL,
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if done.returncode:
        raise SetupError(f"{' '.join(words[:3])} ... failed:\n{done.stdout.strip()}")
