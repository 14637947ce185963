"""A native program that hosts .NET through hostfxr, so that no Main runs: host.py ROOT ASSEMBLY"""

import ctypes
import sys
from pathlib import Path

LOAD_ASSEMBLY_AND_GET_FUNCTION_POINTER = 5

root, assembly = map(Path, sys.argv[1:])
hostfxr = ctypes.CDLL(str(next(root.glob("host/fxr/*/libhostfxr.so"))))
context, loader, entry = (ctypes.c_void_p() for _ in range(3))
config = bytes(assembly.with_suffix(".runtimeconfig.json"))
assert not hostfxr.hostfxr_initialize_for_runtime_config(config, None, ctypes.byref(context))
assert not hostfxr.hostfxr_get_runtime_delegate(context, LOAD_ASSEMBLY_AND_GET_FUNCTION_POINTER,
                                                ctypes.byref(loader))
load = ctypes.CFUNCTYPE(ctypes.c_int, *[ctypes.c_char_p] * 4, *[ctypes.c_void_p] * 2)(loader.value)
assert not load(bytes(assembly), b"Plugin, hosted", b"Enter", None, None, ctypes.byref(entry))
ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_int)(entry.value)(None, 0)
