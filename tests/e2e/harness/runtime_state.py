"""What tracing can change in a live runtime, read without any of clrbpf's code."""

import contextlib
import functools
import io
import os
import struct
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Dict, List, NamedTuple, Sequence, Set, Tuple

from elftools.elf.elffile import ELFFile

from devkit import dotnet

from .workload import HIDDEN_SECTION, Workload, install

PROVIDER_NAME = "Microsoft-Windows-DotNETRuntime\0".encode("utf-16le")
PF_X, PF_W = 1, 2
INT3 = 0xCC
TRACEPOINT_SIZE = 56  # in Microsoft's builds
# By section: where a tracepoint has its name and its state.
TRACEPOINT_LAYOUTS = {"__tracepoints": (0, 8), HIDDEN_SECTION.decode(): (0, 8),
                      "lttng_ust_tracepoints": (16, 24)}


class Provider(NamedTuple):
    level: int
    enabled: int
    keywords: int


@dataclass(frozen=True)
class State:
    patched: List[int]  # where its code differs from the file
    semaphores: Dict[str, int]  # those that are not zero
    provider: Provider
    event_log: List[int]
    kernel_mappings: List[str]


class Runtime:
    """The runtime of a process. Addresses are those of its file."""

    def __init__(self, pid: int, event_log: Sequence[int] = ()):
        self.pid = pid
        self._event_log = event_log
        maps = [line.split() for line in self._maps()]
        named = ([m for m in maps if m[5:] and m[5].endswith("/libcoreclr.so")]
                 or [m for m in maps if m[5:] == [os.readlink(f"/proc/{pid}/exe")]])
        span, _, offset = next(m for m in named if "x" in m[1])[:3]
        path = self._mapped_file(span)
        self._file = path.read_bytes()
        with path.open("rb") as stream:
            elf = ELFFile(stream)
            self._segments = [s.header for s in elf.iter_segments() if s["p_type"] == "PT_LOAD"]
            section: Any = next(filter(None, map(elf.get_section_by_name, TRACEPOINT_LAYOUTS)))
            self._table, self._layout = section.header, TRACEPOINT_LAYOUTS[section.name]
        code = next(s for s in self._segments if s.p_flags & PF_X)
        start_of_file = int(span.split("-")[0], 16) - int(offset, 16)
        self._bias: int = start_of_file - code.p_vaddr + code.p_offset

    def _maps(self) -> List[str]:
        return Path(f"/proc/{self.pid}/maps").read_text().splitlines()

    def _mapped_file(self, span: str) -> Path:
        return Path(f"/proc/{self.pid}/map_files/{span}")

    def export(self, name: str) -> int:
        """Its address in the process."""
        symbols: Any = ELFFile(io.BytesIO(self._file)).get_section_by_name(".dynsym")
        return self._bias + int(symbols.get_symbol_by_name(name)[0]["st_value"])

    def read(self, address: int, size: int) -> bytes:
        with open(f"/proc/{self.pid}/mem", "rb", 0) as memory:
            return os.pread(memory.fileno(), size, self._bias + address)

    def write(self, address: int, data: bytes) -> None:
        with open(f"/proc/{self.pid}/mem", "wb", 0) as memory:
            os.pwrite(memory.fileno(), data, self._bias + address)

    def _number(self, address: int, size: int) -> int:
        return int.from_bytes(self.read(address, size), "little")

    def writable_words(self, size: int) -> Dict[int, int]:
        words: Dict[int, int] = {}
        for segment in (s for s in self._segments if s.p_flags & PF_W):
            start = (segment.p_vaddr + 7) & ~7
            data = memoryview(self.read(start, (segment.p_vaddr + segment.p_memsz - start) & ~7))
            words.update(zip(range(start, start + len(data), size),
                             data.cast("Q" if size == 8 else "I")))
        return words

    @functools.cached_property
    def state_addresses(self) -> Dict[str, int]:
        """The `state` of each tracepoint, by event name."""
        addresses = {}
        first = self._table.sh_addr
        name_at, state_at = self._layout
        for tracepoint in range(first, first + self._table.sh_size, TRACEPOINT_SIZE):
            name = self.read(self._number(tracepoint + name_at, 8) - self._bias, 128)
            event = name.split(b"\0")[0].decode().removeprefix("DotNETRuntime:")
            addresses[event] = tracepoint + state_at
        assert len(addresses) > 300, "these are not a runtime's tracepoints"
        return addresses

    @functools.cached_property
    def _contexts(self) -> Set[int]:
        """The many structs that begin with the provider's name."""
        words = {at: word - self._bias for at, word in self.writable_words(8).items() if word}
        end = max(s.p_vaddr + s.p_memsz for s in self._segments)
        names = {to for to in set(words.values())
                 if 0 <= to < end and self._file_bytes(to, len(PROVIDER_NAME)) == PROVIDER_NAME}
        return {at for at, to in words.items() if to in names}

    @functools.cached_property
    def provider_address(self) -> int:
        """Of LTTng's contexts, the one that another points to."""
        pointed_to = {self._number(at + 24, 8) - self._bias for at in self._contexts}
        (live,) = pointed_to & self._contexts
        return live

    def event_pipe(self) -> Dict[int, Any]:
        """Every context that is on, and each of EventPipe's events whose mask is not 0."""
        def heap(address: int) -> Tuple[int, ...]:
            try:
                return struct.unpack("<5Q", self.read(address - self._bias, 40))
            except (OSError, OverflowError, struct.error):
                return (0,) * 5

        name = struct.unpack("<4Q", PROVIDER_NAME.decode("utf-16le").encode())
        pointed = {word: heap(word) for word in set(self.writable_words(8).values())}
        (provider,) = (at for at, words in pointed.items() if heap(words[2])[:4] == name)
        masks = {at: words[1] for at, words in pointed.items() if provider in words[3:]}
        assert len(masks) > 100, "these are not a runtime's events"
        return {**{at: mask for at, mask in masks.items() if mask}, **self.contexts_that_are_on()}

    def contexts_that_are_on(self) -> Dict[int, Provider]:
        contexts = {at: self._context(at) for at in self._contexts
                    if not self._number(at + 10, 6)}  # a context has padding there
        return {at: context for at, context in contexts.items() if context.enabled}

    def _context(self, address: int) -> Provider:
        return Provider(*struct.unpack("<8xBB6xQ", self.read(address, 24)))

    def _file_bytes(self, address: int, size: int) -> bytes:
        for segment in self._segments:
            if 0 <= address - segment.p_vaddr < segment.p_filesz:
                start = address - segment.p_vaddr + segment.p_offset
                return self._file[start:start + size]
        return b""

    def patched(self) -> List[int]:
        changed: Dict[int, int] = {}
        for segment in (s for s in self._segments if s.p_flags & PF_X):
            live = self.read(segment.p_vaddr, segment.p_filesz)
            for block in range(0, len(live), 4096):
                address, now = segment.p_vaddr + block, live[block:block + 4096]
                original = self._file_bytes(address, len(now))
                if now != original:
                    changed.update((address + i, byte) for i, byte in enumerate(now)
                                   if byte != original[i])
        if b"@(#)Version 6." not in self._file:
            return list(changed)
        # .NET 6 rewrites its own write barrier in place. A breakpoint stands alone.
        return [at for at in changed
                if all(changed.get(near, INT3) == INT3 for near in range(at - 8, at + 9))]

    def semaphores(self) -> Dict[str, int]:
        values = {name: self._number(at, 4) for name, at in self.state_addresses.items()}
        return {name: value for name, value in values.items() if value}

    def provider(self) -> Provider:
        return self._context(self.provider_address)

    def event_log(self) -> List[int]:
        """Each cached copy of the EnableEventLog setting."""
        return [self._number(address, 4) for address in self._event_log]

    def state(self) -> State:
        return State(self.patched(), self.semaphores(), self.provider(), self.event_log(),
                     [line.split()[-1] for line in self._maps() if "[uprobes" in line])


@functools.cache
def event_log_addresses(version: dotnet.Version) -> List[int]:
    """Finds where a runtime caches EnableEventLog, by setting it to a value that stands out."""
    marker = 0x5EED1E55
    with tempfile.TemporaryDirectory(prefix="clrbpf-") as folder:
        app = Workload(install(Path(folder), "basic", version, "marked"), "marked", Path(folder),
                       {"DOTNET_EnableEventLog": f"{marker:x}"})
        with contextlib.closing(app):
            app.wait_until_ready()
            app.ask("collect")
            words = Runtime(app.pid).writable_words(4)
    found = [address for address, word in words.items() if word == marker]
    assert found
    return found
