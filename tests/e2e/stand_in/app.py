"""Loads runtime.c's library, and fires events as a runtime does: only when they are switched on."""

import ctypes
import sys
import threading

SUSPEND_FOR_GC = INDUCED = 1
EXCEPTION_KEYWORD, CLS_COMPLIANT = 0x8000, 0x10

runtime = ctypes.CDLL(sys.argv[1])
context = (ctypes.c_uint64 * 3).in_dll(runtime, "lttng_context")


def finalizer():
    """A runtime shows that it has started by naming this thread."""
    with open("/proc/thread-self/comm", "w") as name:
        name.write(".NET Finalizer")
    print("ready", flush=True)
    threading.Event().wait()


def fire(event, *payload):
    function = getattr(runtime, f"FireEtXplat{event}")
    function(*(ctypes.c_long(value) if isinstance(value, int) else value for value in payload))


def collect(index):
    enabled = runtime.EventXplatEnabledGCStart()
    fire("GCSuspendEEBegin_V1", SUSPEND_FOR_GC, index - 1, 0)
    fire("GCSuspendEEEnd_V1", 0)
    if enabled:
        fire("GCTriggered", INDUCED, 0)
        fire("GCGlobalHeapHistory_V4", 0, 1, 2, 0, INDUCED, *[0] * 8)
        fire("GCEnd_V1", index, 2, 0)
        fire("GCHeapStats_V2", 0, 0, 0, 0, 4096 * index, *[0] * 11)
    fire("GCRestartEEBegin_V1", 0)
    fire("GCRestartEEEnd_V1", 0)


def throw(number):
    if context[1] >> 8 and context[2] & EXCEPTION_KEYWORD:
        texts = (f"{text}\0".encode("utf-16le") for text in ("Shop.Late", f"order {number}"))
        fire("ExceptionThrown_V1", *texts, 0, 0, CLS_COMPLIANT, 0)


threading.Thread(target=finalizer, daemon=True).start()
for line in sys.stdin:
    command, number = line.split()
    {"collect": collect, "throw": throw}[command](int(number))
    print(runtime.EventXplatEnabledGCStart(), *context[1:], flush=True)
