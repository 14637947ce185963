"""Compiles a workload ahead of time, with the steps and defaults of `PublishAot`."""

from pathlib import Path
from typing import List, Union

from . import cache, csharp, dotnet

VERSIONS = (8, 9, 10)
COMPILER = "runtime.linux-x64.microsoft.dotnet.ilcompiler"
RUNTIME_PACK = "microsoft.netcore.app.runtime.nativeaot.linux-x64"  # before 10, in the compiler's
INITIALIZED = ("CoreLib", "TypeLoader", "Reflection.Execution")
FEATURES = ("System.Diagnostics.Debugger.IsSupported=false",
            "System.Diagnostics.Tracing.EventSource.IsSupported=false",
            "System.Globalization.Invariant=true",
            "System.Resources.ResourceManager.AllowCustomResourceTypes=false",
            "System.Runtime.CompilerServices.RuntimeFeature.IsDynamicCodeSupported=false")
# Each version has some of these.
LIBRARIES = ("libbootstrapper.o", "libRuntime.WorkstationGC.a", "libeventpipe-disabled.a",
             "libRuntime.VxsortDisabled.a", "libstandalonegc-disabled.a", "libaotminipal.a",
             "libstdc++compat.a", "libSystem.Native.a")


def _runtime_folders(version: int) -> List[Path]:
    full = dotnet.full_version(version)
    if version < 10:
        return [dotnet.nuget_package(COMPILER, full) / part for part in ("sdk", "framework")]
    files = dotnet.nuget_package(RUNTIME_PACK, full) / "runtimes/linux-x64"
    return [files / "native", *files.glob("lib/net*")]


def publish(workload: Union[str, Path], version: int, stack_trace_data: bool = True) -> Path:
    """The stripped executable. Its symbols are beside it, with `.dbg` added to the name."""
    assembly = csharp.build(workload).path
    initialized = [*INITIALIZED, *["StackTraceMetadata"] * stack_trace_data]
    options = ["-O", "-g", "--dehydrate", "--scanreflection", "--resilient", "--notrimwarn",
               "--noaotwarn", "--directpinvoke:libSystem.Native",
               "--generateunmanagedentrypoints:System.Private.CoreLib",
               "--export-dynamic-symbol:DotNetRuntimeDebugHeader",
               *["--stacktracedata"] * stack_trace_data,
               *["--methodbodyfolding:generic"] * (version >= 10),
               *(f"--initassembly:System.Private.{name}" for name in initialized),
               *(f"--{kind}:{feature}" for feature in FEATURES
                 for kind in ("feature", "runtimeknob"))]

    def compile_into(folder: Path) -> None:
        folder.mkdir()
        app, code, exports, symbols = (folder / f"{assembly.stem}{suffix}"
                                       for suffix in ("", ".o", ".exports", ".dbg"))
        runtime = _runtime_folders(version)
        compiler = dotnet.nuget_package(COMPILER, dotnet.full_version(version)) / "tools/ilc"
        compiler.chmod(0o755)
        cache.run(compiler, assembly, f"-o:{code}", f"--exportsfile:{exports}", *options,
                  *(f"-r:{part}/*.dll" for part in runtime), env=dotnet.ENVIRONMENT)
        libraries = [part / name for name in LIBRARIES for part in runtime
                     if (part / name).exists()]
        cache.run("cc", code, "-o", app, "-Wl,--start-group", *libraries, "-Wl,--end-group",
                  f"-Wl,--version-script={exports}", "-Wl,--export-dynamic,--discard-all",
                  "-Wl,--gc-sections,--build-id=sha1,--eh-frame-hdr,-z,relro,-z,now", "-pie",
                  "-pthread", "-ldl", "-lrt", "-lm")
        code.unlink()
        cache.run("objcopy", "--only-keep-debug", app, symbols)
        cache.run("objcopy", "--strip-unneeded", f"--add-gnu-debuglink={symbols}", app)

    key = csharp.digest(assembly, dotnet.full_version(version), *options)
    return cache.entry(f"native-aot/{assembly.stem}-{key}", compile_into) / assembly.stem
