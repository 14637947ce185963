"""The state of a runtime in a guest, read with the guest's shell."""

import base64
import gzip
import hashlib
from pathlib import Path
from typing import List, Tuple

from .guest import Arm64Guest
from .runtime_state import PF_W, PF_X, Runtime, State

BLOCK = 4096


class GuestRuntime(Runtime):
    def __init__(self, guest: Arm64Guest, pid: int):
        self._guest = guest
        self._copies: List[Tuple[int, bytes]] = []
        super().__init__(pid)

    def _maps(self) -> List[str]:
        return self._guest.run(f"grep -E 'libcoreclr|uprobes' /proc/{self.pid}/maps").splitlines()

    def _mapped_file(self, span: str) -> Path:
        return self._guest.root / self._maps()[0].split()[5].lstrip("/")

    def _dump(self, address: int, size: int) -> str:
        """The command that prints that memory."""
        first, within = divmod(self._bias + address, BLOCK)
        return (f"dd if=/proc/{self.pid}/mem bs={BLOCK} skip={first} "
                f"count={(within + size + BLOCK - 1) // BLOCK} 2>/dev/null")

    def read(self, address: int, size: int) -> bytes:
        """Its data as of the last state(), and its constants from the file."""
        for start, copy in self._copies:
            if 0 <= address - start < len(copy):
                return copy[address - start:address - start + size]
        return self._file_bytes(address, size)

    def patched(self) -> List[int]:
        """The segments of code that differ from the file."""
        changed = []
        for segment in (s for s in self._segments if s.p_flags & PF_X):
            start = segment.p_offset - segment.p_offset % BLOCK
            end = -(-(segment.p_offset + segment.p_filesz) // BLOCK) * BLOCK
            live = self._guest.run(f"{self._dump(segment.p_vaddr, segment.p_filesz)} | md5sum")
            if live.split()[0] != hashlib.md5(self._file[start:end]).hexdigest():
                changed.append(segment.p_vaddr)
        return changed

    def state(self) -> State:
        self._copies = []
        for segment in (s for s in self._segments if s.p_flags & PF_W):
            text = self._guest.run(f"{self._dump(segment.p_vaddr, segment.p_memsz)} | gzip -1 | "
                                   "base64")
            self._copies.append((segment.p_vaddr - segment.p_vaddr % BLOCK,
                                 gzip.decompress(base64.b64decode(text))))
        return super().state()
